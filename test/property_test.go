package test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/plainrow/plainrow/internal/testenv"
)

// columnType is a random column with the server's own way to state its values.
type columnType struct {
	declaration string
	literal     func() string
	// query is an expression around %s whose text the judge compares with a field.
	query string
	// judge turns that text into the field's JSON, or into its raw text.
	judge func(text string) (spelled, raw string)
	// floatBits is set where the same number may have another spelling.
	floatBits int
}

func verbatim(text string) (spelled, raw string) { return text, "" }

func quoted(text string) (spelled, raw string) {
	out, _ := json.Marshal(text)
	return string(out), ""
}

// canonical undoes the free choices in escaping, and keeps the spelling of numbers and the order of keys.
func canonical(text string) string {
	var out strings.Builder
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	for token, err := decoder.Token(); err == nil; token, err = decoder.Token() {
		fmt.Fprintf(&out, "%T %+q ", token, fmt.Sprint(token))
	}
	return out.String()
}

func (c columnType) check(r record, name string, text *string) string {
	want, wantRaw := "null", ""
	if text != nil {
		want, wantRaw = c.judge(*text)
	}
	var raw map[string]string
	if field, found := r["raw_values"]; found && json.Unmarshal(field, &raw) != nil {
		return "raw_values is no object"
	}
	got := r.field(name)
	if c.floatBits > 0 && text != nil && got[0] != '"' {
		a, _ := strconv.ParseFloat(got, c.floatBits)
		b, _ := strconv.ParseFloat(want, c.floatBits)
		got, want = fmt.Sprint(a), fmt.Sprint(b)
	}
	if canonical(got) != canonical(want) || raw[name] != wantRaw {
		return fmt.Sprintf("%s is %.300s with raw %.100q; the server says %.300s with raw %.100q", c.declaration, got, raw[name], want, wantRaw)
	}
	return ""
}

// randomTable is a table called t with an id and random columns.
type randomTable struct {
	*database
	rng     *rand.Rand
	names   []string
	columns map[string]columnType
	next    int
}

func (r *randomTable) newColumn() (name, definition string) {
	r.next++
	name = fmt.Sprint("c", r.next)
	r.columns[name] = r.randomType()
	return name, name + " " + r.columns[name].declaration
}

func newRandomTable(d *database, rng *rand.Rand, columns int) (table *randomTable, create string) {
	r := &randomTable{database: d, rng: rng, columns: map[string]columnType{}}
	definitions := []string{"id INT PRIMARY KEY"}
	for range columns {
		name, definition := r.newColumn()
		r.names, definitions = append(r.names, name), append(definitions, definition)
	}
	return r, "CREATE TABLE t (" + strings.Join(definitions, ", ") + ")"
}

func (r *randomTable) insert(id int) {
	values := []string{strconv.Itoa(id)}
	for _, name := range r.names {
		if values = append(values, "NULL"); r.rng.IntN(8) > 0 {
			values[len(values)-1] = r.columns[name].literal()
		}
	}
	r.write(fmt.Sprintf("INSERT INTO t (id, %s) VALUES (%s)", strings.Join(r.names, ", "), strings.Join(values, ", ")))
}

// expectation asks the server for a row now, and returns the check of a record of it.
func (r *randomTable) expectation(id int) func(record) {
	queries, columns := []string{"id"}, map[string]columnType{}
	for _, name := range r.names {
		queries, columns[name] = append(queries, strings.ReplaceAll(r.columns[name].query, "%s", name)), r.columns[name]
	}
	names := append([]string(nil), r.names...)
	row := r.rows(fmt.Sprintf("SELECT %s FROM t WHERE id = %d", strings.Join(queries, ", "), id))[0]
	return func(got record) {
		r.t.Helper()
		if got.field("id") != *row[0] {
			r.t.Fatalf("got the row %s, want %s", got.field("id"), *row[0])
		}
		for i, name := range names {
			if fault := columns[name].check(got, name, row[i+1]); fault != "" {
				r.t.Errorf("op %s, column %s: %s", got.text("op"), name, fault)
			}
		}
	}
}

// TestRandomValues has the snapshot, the log and the server's own SELECT agree.
func TestRandomValues(t *testing.T) {
	t.Parallel()
	const rows = 8
	eachServer(t, anyKind, func(t *testing.T, server *testenv.Server) {
		for round := range *rounds {
			rng := random(uint64(round))
			table, create := newRandomTable(newDatabase(t, server), rng, 1+rng.IntN(16))
			// A table from before the run is described by the server, and a later one by its DDL.
			if rng.IntN(2) == 0 && isMySQL(server.Kind) {
				table.catchUp().expect()
				table.exec(create)
			} else {
				table.exec(create)
				table.catchUp().expect()
			}
			restore := table.varyLogging()
			for id := range rows {
				table.insert(id)
			}
			restore()
			logged, read := table.catchUp().records(), run(t, "run", table.url(), "--start", "snapshot").records()
			if len(logged) != rows || len(read) != rows {
				t.Fatalf("round %d: %d rows from the log and %d from the snapshot", round, len(logged), len(read))
			}
			for id := range rows {
				check := table.expectation(id)
				check(logged[id])
				check(read[id])
				for _, name := range table.names {
					if a, b := logged[id].field(name), read[id].field(name); a != b {
						t.Errorf("%s is %.300s from the log and %.300s from the snapshot", table.columns[name].declaration, a, b)
					}
				}
			}
			if t.Failed() {
				t.Fatalf("round %d of seed %d: %s", round, *seed, create)
			}
		}
	})
}

func randomDigits(rng *rand.Rand, n int) string {
	digits, style := make([]byte, n), rng.IntN(4)
	for i := range digits {
		digits[i] = [...]byte{'9', pick(rng, byte('0'), '0', '0', '1'), byte('0' + rng.IntN(10)), byte('0' + rng.IntN(10))}[style]
	}
	return string(digits)
}

func randomBytes(rng *rand.Rand, most int) []byte {
	data := make([]byte, rng.IntN(most+1))
	for i := range data {
		data[i] = pick(rng, 0, ' ', 0xff, byte(rng.Uint32()))
	}
	return data
}

func randomText(rng *rand.Rand, most int) string {
	alphabet := []rune("aZ09 ,:{}[]'\"\\/\n\t\r\b\x01\x7f?%_éß€Жあ中重한\u2028😀")
	text := make([]rune, rng.IntN(most+1))
	for i := range text {
		text[i] = pick(rng, alphabet...)
	}
	return string(text)
}

func randomJSON(rng *rand.Rand, depth int) string {
	var members []string
	switch kind := rng.IntN(8); {
	case kind < 2 && depth > 0:
		for range rng.IntN(5) {
			members = append(members, randomJSON(rng, depth-1))
		}
		return "[" + strings.Join(members, ", ") + "]"
	case kind < 4 && depth > 0:
		for i := range rng.IntN(5) {
			key, _ := quoted(randomText(rng, 3) + strconv.Itoa(i))
			members = append(members, key+": "+randomJSON(rng, depth-1))
		}
		return "{" + strings.Join(members, ", ") + "}"
	case kind == 4:
		text, _ := quoted(randomText(rng, pick(rng, 5, 5, 5, 200, 40_000)))
		return text
	case kind == 5:
		return fmt.Sprintf("%de%d", rng.Int64()>>rng.IntN(64)*pick[int64](rng, 1, -1), rng.IntN(60)-35)
	}
	return pick(rng, "null", "true", "false", fmt.Sprint(rng.Uint64()>>rng.IntN(64)), fmt.Sprint(-1-rng.Int64()>>rng.IntN(64)))
}
