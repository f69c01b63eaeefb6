package snapshot

import (
	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/base/predicate"
	"github.com/plainrow/plainrow/internal/source"
)

// Filter is a condition in SQL by which the server leaves out rows that no output wants. The empty one keeps all.
type Filter string

// SpellTest writes the test of the column at an index, or predicate.True if the server might disagree with us.
type SpellTest func(column int, test *predicate.Predicate) string

// NewFilter returns that of a layout.
func NewFilter(o *source.Options, table *change.Table, spell SpellTest) Filter {
	if o.Wanted == nil {
		return ""
	}
	places := map[string]int{}
	for i, c := range table.Columns {
		places[c.Name] = i
	}
	sql := o.Wanted(table).SQL(func(test *predicate.Predicate) string { return spell(places[test.Column], test) })
	if sql == predicate.True {
		return ""
	}
	// No planner looks into a CASE. So each range is still read by its key, and never through another index.
	return Filter("CASE WHEN " + sql + " THEN 1 ELSE 0 END = 1")
}

// InRange is the condition for the query of a key range.
func (f Filter) InRange() string {
	if f == "" {
		return predicate.True
	}
	return string(f)
}

// InWhole is the end of a query for a whole table. random is the server's function for a number from 0 to 1.
// One row in a hundred passes by chance, so that a long search is not taken for a silent server.
func (f Filter) InWhole(random string) string {
	if f == "" {
		return ""
	}
	return " WHERE " + string(f) + " OR " + random + " < 0.01"
}
