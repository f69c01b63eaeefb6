package mask

import (
	"log/slog"
	"math/rand/v2"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/plainrow/plainrow/change"
)

// identified reads a layout such as "id:1 email:2=hash", in which a column has its ID and the method that it must get.
// The first column is the key.
func identified(layout string) (table *change.Table, methods []Method) {
	table = &change.Table{Database: "shop", Name: "users"}
	for column := range strings.FieldsSeq(layout) {
		column, method, _ := strings.Cut(column, "=")
		name, digits, _ := strings.Cut(column, ":")
		id, _ := strconv.Atoi(digits) // none is 0
		table.Columns = append(table.Columns, change.Column{ID: id, Name: name, Type: change.Type{Kind: change.Text}})
		table.Key = []int{0}
		methods = append(methods, Method(method))
	}
	return table, methods
}

// TestRenamesByIdentity gives steps in order. The first layout's methods come from rules, which no later run has.
// A step is a layout of the log, or "t" for a t record, or "start" and the layout that the server has at a restart.
// A ! marks the step that must ask for a rule.
func TestRenamesByIdentity(t *testing.T) {
	for name, steps := range map[string]string{
		"one column":      "id:1 a:2=hash n:3; id:1 b:2=hash n:3; id:1 n:3 c:2=hash",
		"dropped values":  "id:1 a:2=drop n:3; id:1 b:2=drop n:3",
		"the key":         "id:1=hash n:2; code:1=hash n:2",
		"several":         "id:1 a:2=hash b:3=redact c:4=random; id:1 z:4=random x:2=hash y:3=redact",
		"a swap":          "id:1 a:2=hash b:3=redact; id:1 b:2=hash a:3=redact; id:1 b:2=hash a:3=redact n:4",
		"a name stays":    "id:1 a:2=hash n:3; id:1 n:2=hash a:3=hash",
		"a name is taken": "id:1 a:2=redact; id:1 old:2=redact a:3=redact",
		"with the key":    "id:1 a:2=hash; code:1 b:2=hash",

		"a copy":                  "id:1 a:2=encrypt; id:1 b:3=encrypt",
		"a copy, hashed":          "id:1 a:2=hash; !id:1 b:3",
		"a copy, renamed":         "id:1 a:2=encrypt; id:1 a:2=encrypt b:3; id:1 c:3=encrypt",
		"a copy beside a rename":  "id:1 a:2=hash; id:1 a:2=hash b:3; id:1 old:2=hash c:3=encrypt",
		"a new key":               "id:1 a:2=hash; !code:3 b:2",
		"a table with other IDs":  "id:1 a:2=encrypt n:3; id:4 b:5=encrypt n:6",
		"a table with these IDs":  "id:1 a:2=encrypt n:3; t; id:1 n:2 b:3=encrypt",
		"such a table, hashed":    "id:1 a:2=hash n:3; t; !id:1 b:2 n:3",
		"no IDs before":           "id a=hash; !id:1 b:2",
		"no IDs afterwards":       "id:1 a:2=hash; !id b",
		"IDs come with a release": "id a=hash; start id:1 a:2; id:1 a:2=hash; id:1 b:2=hash",

		"while stopped":          "id:1 a:2=hash; start id:1 c:2; id:1 a:2=hash; id:1 b:2=hash; id:1 c:2=hash",
		"a swap while stopped":   "id:1 a:2=hash b:3=redact; start id:1 b:2 a:3; start id:1 b:2 a:3; id:1 a:2=hash b:3=redact; id:1 b:2=hash a:3=redact",
		"rows before a swap":     "id:1 a:2=hash n:3; start id:1 n:2 a:3; id:1 a:2=hash n:3; id:1 n:2=hash a:3=hash",
		"the key while stopped":  "id:1 a:2=hash; start code:1 b:2; code:1 b:2=hash",
		"only the log has IDs":   "id:1 a:2=hash; start id b; id:1 a:2=hash; id:1 b:2=hash",
		"the key, likewise":      "id:1=hash n:2; start code n; code:1=hash n:2",
		"a clear key, likewise":  "id:1 a:2=hash; start code b; code:1 b:2=hash; code:1",
		"a swap, likewise":       "id:1 a:2=hash n:3; start id n a; id:1 a:2=hash n:3; id:1 n:2=hash a:3=hash",
		"a copy while stopped":   "id:1 a:2=encrypt; start id:1 b:3; id:1 a:2=encrypt b:3=encrypt",
		"a hashed one, likewise": "id:1 a:2=hash; !start id:1 b:3",
		"one that the log shows": "id:1 a:2=hash; start id b; !id:1 a:2 b:3",
	} {
		t.Run(name, func(t *testing.T) {
			var m *Masker
			for step := range strings.SplitSeq(steps, "; ") {
				layout, mustStop := strings.CutPrefix(step, "!")
				layout, isStart := strings.CutPrefix(layout, "start ")
				table, want := identified(layout)
				if layout == "t" {
					table, want = identified("")
				}
				m = restarted(t, m, table, want, isStart)
				var err error
				if isStart {
					want = nil
					err = m.Survey([]*change.Table{table}, true)
				} else {
					_, err = m.Plan(table)
				}
				m.Columns = nil
				if mustStop {
					if err == nil || !strings.Contains(err.Error(), "under a new name") {
						t.Fatalf("%s gave the error %v", step, err)
					}
					return
				}
				must(t, err)
				for i, method := range want {
					if got := m.ColumnMethod(table, table.Columns[i].Name); got != method {
						t.Fatalf("%s: column %s has the mask %q", step, table.Columns[i].Name, got)
					}
				}
			}
		})
	}
}

// restarted returns the masker for a step: the first has rules for the methods, and a start keeps only the memory.
func restarted(t *testing.T, m *Masker, table *change.Table, methods []Method, isStart bool) *Masker {
	if isStart {
		return watching(t, m.Memory)
	}
	if m != nil {
		return m
	}
	var rules []string
	for i, method := range methods {
		if method != "" {
			rules = append(rules, table.Columns[i].Name+"="+string(method))
		}
	}
	return watching(t, nil, rules...)
}

func TestARenameByIdentityIsNoGuess(t *testing.T) {
	var log strings.Builder
	m := newMasker(t)
	m.Log = slog.New(slog.NewTextHandler(&log, nil))
	for _, layout := range []string{"id:1 phone:2", "id:1 contact:2"} {
		table, _ := identified(layout)
		plan, err := m.Plan(table)
		if err != nil || !plan.Table.Columns[1].Masked || log.Len() > 0 {
			t.Errorf("%s gave the error %v and the log %q", layout, err, &log)
		}
	}
}

// TestIDsUncoverNothing gives the same layouts to two maskers. One gets IDs, which are as often wrong as right.
func TestIDsUncoverNothing(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	names := strings.Fields("phone a b c d e")
	for range 150 {
		plain, withIDs := newMasker(t), newMasker(t)
		var steps []string
		for range 6 {
			layout, layoutWithIDs := "id", "id:9"
			ids := rng.Perm(5)
			for i, n := range rng.Perm(len(names))[:1+rng.IntN(4)] {
				layout += " " + names[n]
				layoutWithIDs += " " + names[n] + ":" + strconv.Itoa(ids[i])
			}
			isStart := rng.IntN(4) == 0
			steps = append(steps, layoutWithIDs)
			covered := maskedNames(t, withIDs, layoutWithIDs, isStart)
			for _, name := range maskedNames(t, plain, layout, isStart) {
				if !slices.Contains(covered, name) {
					t.Fatalf("column %s is in the clear after %q", name, steps)
				}
			}
		}
	}
}

func maskedNames(t *testing.T, m *Masker, layout string, isStart bool) (names []string) {
	table, _ := identified(layout)
	if isStart {
		must(t, m.Survey([]*change.Table{table}, true))
		return nil
	}
	plan, err := m.Plan(table)
	must(t, err)
	for _, c := range plan.Table.Columns {
		if c.Masked {
			names = append(names, c.Name)
		}
	}
	return names
}

func TestAShardWithOtherIDsInheritsMasks(t *testing.T) {
	m := watching(t, nil, "users.secret=hash")
	first, _ := identified("id:1 secret:2 note:3")
	shard, _ := identified("id:1 secret:3 note:2")
	shard.Name = "users_2"
	for _, table := range []*change.Table{first, shard} {
		_, err := m.Plan(table)
		must(t, err)
		if m.ColumnMethod(table, "secret") != Hash || m.ColumnMethod(table, "note") != "" {
			t.Errorf("the masks of %s are %s", table, m.Memory.TableMasks(table.String()))
		}
	}
}

func TestAMaskedColumnLosesItsDeclaredType(t *testing.T) {
	text, integer := change.Type{Kind: change.Text}, change.Type{Kind: change.Int}
	m := newMasker(t)
	plan, err := m.Plan(&change.Table{Name: "t", Columns: []change.Column{
		{ID: 1, Name: "id", Type: integer, NotNull: true, Native: "int"},
		{ID: 2, Name: "phone", Type: text, NotNull: true, Native: "char(11)", Length: 11},
		{ID: 3, Name: "note", Type: text, NotNull: true, Native: "varchar(20)", Length: 20},
	}})
	must(t, err)
	want := []change.Column{
		{ID: 1, Name: "id", Type: integer, NotNull: true, Native: "int"},
		{ID: 2, Name: "phone", Type: text, NotNull: true, Masked: true},
		{ID: 3, Name: "note", Type: text, NotNull: true}, // it may hold a document with a masked member
	}
	if !reflect.DeepEqual(plan.Table.Columns, want) {
		t.Errorf("got %+v, want %+v", plan.Table.Columns, want)
	}
}
