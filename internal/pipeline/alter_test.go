package pipeline

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/transform/mask"
	"github.com/plainrow/plainrow/internal/transform/sql/query"
	"github.com/plainrow/plainrow/internal/transform/sql/syntax"
)

// spell is the reverse of layout. A ! marks a column that forbids NULL, and a * one that is masked.
func spell(table *change.Table) string {
	if table == nil {
		return "nothing"
	}
	var columns []string
	for _, c := range table.Columns {
		text := c.Name
		if c.ID != 0 {
			text += fmt.Sprint(":", c.ID)
		}
		if c.NotNull {
			text += "!"
		}
		if c.Masked {
			text += "*"
		}
		columns = append(columns, text)
	}
	return table.Name + "(" + strings.Join(columns, " ") + ")"
}

// history lists an output's schema changes and the numbers of its rows.
func history(o output) (events []string) {
	for _, r := range o.visible() {
		if r.alteration == nil {
			events = append(events, fmt.Sprint(r.number))
		} else {
			events = append(events, spell(r.alteration.Before)+" to "+spell(r.alteration.After))
		}
	}
	return events
}

func requireHistory(t *testing.T, o output, want ...string) {
	t.Helper()
	if got := history(o); !slices.Equal(got, want) {
		t.Errorf("the output got\n%s\nand not\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func TestSchemaChangesStandAmongTheRows(t *testing.T) {
	renamed, wider := layout("orders", "id:1 remark:2"), layout("orders", "id:1 remark:2 city:3")
	tables, stream := new(altering), new(repeating)
	must(t, newWorld(t, numbered(
		step{entries: rowsOf(orders, users, orders, renamed, users, renamed)},
		step{entries: rowsOf(wider)},
		step{entries: rowsOf(users, orders)},
	), tables, stream).run())
	requireHistory(t, tables,
		"nothing to orders(id:1 note:2)", "1",
		"nothing to users(id:1 name:2)", "2", "3",
		"orders(id:1 note:2) to orders(id:1 remark:2)", "4", "5", "6",
		"orders(id:1 remark:2) to orders(id:1 remark:2 city:3)", "7", "8",
		"orders(id:1 remark:2 city:3) to orders(id:1 note:2)", "9")
	requireNumbers(t, stream, 1, 2, 3, 4, 5, 6, 7, 8, 9)
}

func TestAnEqualLayoutIsNoSchemaChange(t *testing.T) {
	equal, rekeyed := layout("orders", "id:1 note:2"), layout("orders", "id:1 note:2")
	rekeyed.Key = []int{0, 1}
	log := numbered(
		step{entries: rowsOf(orders, equal, layout("orders", ""), orders)},
		step{entries: rowsOf(equal, rekeyed)},
	)
	tables := new(altering)
	w := newWorld(t, log[:1], tables)
	must(t, w.run())
	w.log = log
	must(t, w.run())
	requireHistory(t, tables,
		"nothing to orders(id:1 note:2)", "1", "2", "3", "4", "5",
		"orders(id:1 note:2) to orders(id:1 note:2)", "6")
}

func TestDrops(t *testing.T) {
	const made, dropped = "nothing to orders(id:1 note:2)", "orders(id:1 note:2) to nothing"
	truncate, gone := layout("orders", ""), []string{"db.orders", "db.unknown"}
	for name, c := range map[string]struct {
		log  []step
		want []string
	}{
		"after the rows of its unit": {
			[]step{{entries: rowsOf(orders, truncate), dropped: gone}, {entries: rowsOf(orders)}},
			[]string{made, "1", "2", dropped, made, "3"},
		},
		"in a unit with no rows": {
			[]step{{entries: rowsOf(orders, truncate)}, {dropped: gone}, {dropped: gone}},
			[]string{made, "1", "2", dropped},
		},
		"of a table that is back within the unit": {
			[]step{{entries: rowsOf(orders, truncate, layout("orders", "id:3")), dropped: gone}},
			[]string{made, "1", "2", "orders(id:1 note:2) to orders(id:3)", "3"},
		},
		"of one that is back before its drop is reported": {
			[]step{{entries: rowsOf(orders, truncate, orders), open: true}, {dropped: gone}},
			[]string{made, "1", "2", "3"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			tables := new(altering)
			must(t, newWorld(t, numbered(c.log...), tables).run())
			requireHistory(t, tables, c.want...)
		})
	}
}

func TestATableThatVariesOnlyGainsColumns(t *testing.T) {
	varying := func(columns string) *change.Table {
		table := layout("events", columns)
		table.Varies = true
		for i := range table.Columns {
			table.Columns[i].NotNull = true
		}
		return table
	}
	a, b := varying("id a"), varying("id b")
	log := numbered(
		step{entries: rowsOf(layout("events", "id a"), b, a, b, varying("id b a"))},
		// After a restart a source takes a while to find that the table varies.
		step{entries: rowsOf(layout("events", "id a"), layout("events", "id c"))},
	)
	tables := new(altering)
	w := newWorld(t, log[:1], tables)
	must(t, w.run())
	w.log = log
	must(t, w.run())
	requireHistory(t, tables,
		"nothing to events(id a)", "1",
		"events(id a) to events(id a b)", "2", "3", "4", "5", "6",
		"events(id a b) to events(id a b c)", "7")
}

func TestSchemaChangesLeakNothing(t *testing.T) {
	keys, err := mask.Load("../transform/mask/testdata/format1.json")
	must(t, err)
	rules, err := mask.ParseRules("--mask", []string{"hidden=drop", "shown=redact"})
	must(t, err)
	statements, err := syntax.ParseScript("SELECT id, shown AS alias FROM orders")
	must(t, err)

	before := layout("orders", "id:1 hidden:2 shown:3")
	after := layout("orders", "id:1 hidden:2 shown:3 added:4")
	all, chosen := new(altering), &altering{twoPhase{id: "chosen"}}
	w := newWorld(t, numbered(step{entries: rowsOf(before, users, after)}), all, chosen)
	w.adjust = func(p *Pipeline) {
		p.Planner.Masker = &mask.Masker{Keys: keys, Columns: rules, Memory: p.Planner.Shaper.Decisions, Log: p.Log}
		isOrders := func(table *change.Table) bool { return table.Name == "orders" }
		p.Planner.Branches[1].Query = &query.Query{Query: *statements[0].Query, Reads: isOrders, Zone: time.UTC}
	}
	must(t, w.run())

	requireHistory(t, all,
		"nothing to orders(id:1 shown:3*)", "1",
		"nothing to users(id:1 name:2)", "2",
		"orders(id:1 shown:3*) to orders(id:1 shown:3* added:4)", "3")
	requireHistory(t, chosen, "nothing to orders(id:1 alias:3*)", "1", "3")
	for _, r := range chosen.visible() {
		if strings.Contains(fmt.Sprint(r.cells), "secret") {
			t.Errorf("change %d has %q", r.number, r.cells)
		}
	}
}
