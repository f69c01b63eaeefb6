package verify

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/inspect/readback"
)

var integer = change.Type{Kind: change.Int, Precision: 64}

// nullV stands for NULL in the rows of a script.
const nullV = -1

// script is a database that changes between the steps of a verification, and its output.
type script struct {
	// records and rows hold what each read gives.
	records [][]string
	rows    []map[int64]int64
}

func (s *script) Read(_ context.Context, reader *readback.Reader, visit Visit) error {
	for _, line := range s.records[0] {
		var stream int32
		if line[0] != '{' {
			stream, line = int32(line[0]-'0'), line[1:]
		}
		r, err := reader.Message(nil, []byte(line))
		if err == nil && r != nil {
			err = visit(stream, r)
		}
		if err != nil {
			return err
		}
	}
	s.records = append(s.records[1:], nil)
	return nil
}

func (s *script) verify(t *testing.T, key []int, progress Progress) Table {
	table := &change.Table{Database: "d", Name: "t", Columns: []change.Column{{Name: "id", Type: integer}, {Name: "v", Type: integer}}, Key: key}
	job := Job{
		Open: func(*change.Table) Records { return s }, SpillDir: t.TempDir(),
		Rows: func(_ context.Context, _ *change.Table, take func(*change.Batch, []change.Value) error) (err error) {
			for id, v := range s.rows[0] {
				row := []change.Value{{Int: id}, {Int: v}}
				if v == nullV {
					row[1] = change.Value{State: change.Null}
				}
				err = cmp.Or(err, take(nil, row))
			}
			s.rows = s.rows[min(1, len(s.rows)-1):]
			return err
		},
		Mark: func(context.Context, *change.Table) (func() (Progress, error), error) {
			return func() (Progress, error) { return progress, nil }, nil
		},
	}
	result, err := job.Table(t.Context(), table, table)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func line(op string, id, v int64) string { return fmt.Sprintf(`{"id":%d,"v":%d,"op":%q}`, id, v, op) }

func withoutV(op string, id int64) string {
	return fmt.Sprintf(`{"id":%d,"op":%q,"missing_columns":["v"]}`, id, op)
}

func TestVerdicts(t *testing.T) {
	type rows = []map[int64]int64
	first := []string{line("r", 1, 1)}
	for name, c := range map[string]struct {
		script
		want string
	}{
		"equal":                          {script{[][]string{first}, rows{{1: 1}}}, "0 0 0 0"},
		"stale":                          {script{[][]string{first}, rows{{1: 2}}}, "0 0 1 0"},
		"lost and extra":                 {script{[][]string{first}, rows{{2: 1}}}, "1 1 0 0"},
		"on its way":                     {script{[][]string{first, {line("u", 1, 2), line("u", 1, 3)}}, rows{{1: 2}}}, "0 0 0 0"},
		"overtaken":                      {script{[][]string{first, {line("u", 1, 3)}}, rows{{1: 2}, {1: 3}}}, "0 0 0 1"},
		"changed and changed back":       {script{[][]string{first, {line("u", 1, 3)}, {line("u", 1, 2)}}, rows{{1: 2}}}, "0 0 0 0"},
		"refreshed":                      {script{[][]string{{line("r", 1, 1), line("r", 1, 2)}}, rows{{1: 2}}}, "0 0 0 0"},
		"a refresh on its way":           {script{[][]string{{`{"id":1,"op":"r"}`}, {line("r", 1, 2)}}, rows{{1: 2}}}, "0 0 0 0"},
		"a refresh that is wrong":        {script{[][]string{first, {line("r", 1, 3)}}, rows{{1: 2}}}, "0 0 1 0"},
		"a new key on its way":           {script{[][]string{{`{"old":1,"v":1,"op":"r"}`}, {`{"op":"t"}`, line("r", 1, 1)}}, rows{{1: 1}}}, "0 0 0 0"},
		"no op before a t":               {script{[][]string{{`{"id":1}`, `{"op":"t"}`, line("r", 1, 1)}}, rows{{1: 1}}}, "0 0 0 0"},
		"a schema record":                {script{[][]string{{line("r", 1, 1), `{"op":"s","columns":[]}`}}, rows{{1: 1}}}, "0 0 0 0"},
		"older than a NULL":              {script{[][]string{{`{"id":1,"op":"r"}`}}, rows{{1: nullV}}}, "0 0 0 0"},
		"never known":                    {script{[][]string{{withoutV("u", 1), withoutV("c", 2)}}, rows{{1: 1, 2: nullV}}}, "0 0 2 0"},
		"a cascade":                      {script{[][]string{{line("r", 1, 1), line("r", 2, 2), withoutV("u", 1), withoutV("d", 2)}}, rows{{1: 1}}}, "0 0 0 0"},
		"values follow their key":        {script{[][]string{{line("r", 1, 7), withoutV("d", 1), withoutV("c", 2), withoutV("u", 2), withoutV("d", 2), withoutV("c", 3)}}, rows{{3: 7}}}, "0 0 0 0"},
		"a stale value follows its key":  {script{[][]string{{line("r", 1, 7), withoutV("d", 1), withoutV("c", 2)}}, rows{{2: 8}}}, "0 0 1 0"},
		"output ahead":                   {script{[][]string{first}, rows{{1: 0}, {1: 1}}}, "0 0 0 1"},
		"older than a column":            {script{[][]string{{`{"id":1,"op":"r"}`, line("c", 2, 1)}}, rows{{1: 5, 2: 1}}}, "0 0 1 0"},
		"rounded by a retyping":          {script{[][]string{{`{"id":1,"v":1.5,"op":"r"}`}}, rows{{1: 2}}}, "0 0 1 0"},
		"altered, not rounded":           {script{[][]string{{`{"id":1,"v":1.4,"op":"r"}`}}, rows{{1: 2}}}, "0 0 1 0"},
		"gains digits":                   {script{[][]string{{line("c", 2, 1), `{"id":1,"v":1.5,"op":"c"}`}}, rows{{1: 2, 2: 1}}}, "0 0 1 0"},
		"loses a column":                 {script{[][]string{{line("c", 2, 1), `{"id":1,"op":"c"}`}}, rows{{1: 5, 2: 1}}}, "0 0 1 0"},
		"keeps a missing value":          {script{[][]string{{line("r", 1, 1), `{"id":1,"op":"u","missing_columns":["v"]}`}}, rows{{1: 2}}}, "0 0 1 0"},
		"t voids only its own partition": {script{[][]string{{"1" + line("r", 1, 1), `1{"op":"t"}`, "1" + line("c", 2, 1), "2" + line("r", 3, 1), `2{"op":"t"}`}}, rows{{2: 1}}}, "0 0 0 0"},
		"a key moves partition":          {script{[][]string{{`2{"id":1,"v":2,"op":"u","source_seq":2}`, `1{"id":1,"v":1,"op":"r","source_seq":1}`}}, rows{{1: 2}}}, "0 0 0 0"},
	} {
		r := c.verify(t, []int{0}, Passed)
		if got := fmt.Sprint(r.Missing, r.Extra, r.Different, r.InFlight); got != c.want || r.Error+r.Doubt != "" {
			t.Errorf("%s: got %+v, want %s", name, r, c.want)
		}
	}
	for _, progress := range []Progress{Running, Stopped, Unknown} {
		if r := (&script{[][]string{first}, rows{{1: 2}}}).verify(t, []int{0}, progress); r.Doubt == "" || r.Different != 1 {
			t.Errorf("%d: %+v", progress, r)
		}
	}
}

func TestVerdictsWithNoKey(t *testing.T) {
	type rows = []map[int64]int64
	const older = `{"id":1,"gone":5,"op":"r"}`
	for name, c := range map[string]struct {
		script
		want string
	}{
		"older than a NULL":          {script{[][]string{{older}}, rows{{1: nullV}}}, "0 0"},
		"deleted in its new shape":   {script{[][]string{{older, older, `{"id":1,"v":null,"op":"d"}`}}, rows{{1: nullV}}}, "0 0"},
		"older than a value":         {script{[][]string{{older}}, rows{{1: 5}}}, "1 1"},
		"rounded by a retyping":      {script{[][]string{{`{"id":1,"v":1.5,"op":"r"}`}}, rows{{1: 2}}}, "1 1"},
		"a delete that names no row": {script{[][]string{{line("r", 1, 1), withoutV("d", 1)}}, rows{{}}}, "0 1"},
		"read again with no t":       {script{[][]string{{line("r", 1, 1), line("r", 1, 1)}}, rows{{1: 1}}}, "0 1"},
	} {
		r := c.verify(t, nil, Passed)
		if got := fmt.Sprint(r.Missing, r.Extra); got != c.want || r.Error+r.Doubt != "" {
			t.Errorf("%s: got %+v, want %s", name, r, c.want)
		}
	}
}

// TestRandomHistories is large enough to go through the disk, and to split its buckets.
func TestRandomHistories(t *testing.T) {
	defer func(before int64) { groupBytes = before }(groupBytes)
	groupBytes = 40 << 10
	for _, key := range [][]int{{0}, nil} {
		rng, rows := rand.New(rand.NewPCG(1, uint64(len(key)))), map[int64]int64{}
		var records []string
		for range 100_000 {
			id := rng.Int64N(50_000)
			if v, exists := rows[id]; exists {
				records = append(records, line("d", id, v))
				delete(rows, id)
			}
			if rng.IntN(4) > 0 {
				rows[id] = rng.Int64()
				records = append(records, line("c", id, rows[id]))
			}
		}
		ids := slices.Sorted(maps.Keys(rows))
		for i := range 30 {
			delete(rows, ids[i])
			rows[int64(-1-i)] = 0
		}
		rows[ids[30]]++
		r := (&script{[][]string{records}, []map[int64]int64{rows}}).verify(t, key, Passed)
		altered := int64(len(key))
		if r.Rows != int64(len(rows)) || r.Missing != 31-altered || r.Extra != 31-altered || r.Different != altered || len(r.Differences) != 2*mostNamed+len(key) {
			t.Errorf("key %v: %+v", key, r)
		}
	}
}
