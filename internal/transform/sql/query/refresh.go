package query

import (
	"slices"

	"github.com/plainrow/plainrow/change"
)

// TakesRefresh reports whether the results of a table's rows, sent again, replace all its earlier results.
// They do not if a row may have left the results, or if these have another key than the table.
// layout is asked only if that matters, and gives nil if it is not known.
func (q *Query) TakesRefresh(namespace, name string, layout func() *change.Table) bool {
	isRead := q.Reads == nil || q.Reads(&change.Table{Schema: namespace, Name: name})
	switch {
	case !isRead, q.AppendOnly: // a truncate would not reach the output either
		return true
	case q.Where != nil:
		return false
	}
	return q.TakesRepeats(namespace, name, layout)
}

// TakesRepeats reports whether the results of a table's changes, sent again, replace those of the first time.
// They do if they have the table's key.
func (q *Query) TakesRepeats(namespace, name string, layout func() *change.Table) bool {
	isRead := q.Reads == nil || q.Reads(&change.Table{Schema: namespace, Name: name})
	if !isRead || q.AppendOnly || q.Items == nil {
		return true
	}
	table := layout()
	return table != nil && q.keepsKey(table)
}

func (q *Query) keepsKey(table *change.Table) bool {
	b := q.binder(table)
	results, err := b.results()
	if err == nil && q.Target != nil {
		results, err = b.assign(results)
	}
	if err != nil {
		return false
	}
	var inputs []int
	for _, i := range q.key(table, results) {
		inputs = append(inputs, results[i].index)
	}
	slices.Sort(inputs)
	return slices.Equal(inputs, slices.Sorted(slices.Values(table.Key)))
}
