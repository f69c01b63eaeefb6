package postgres

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/external/postgres/wire"
	"github.com/plainrow/plainrow/internal/source/postgres/row"
	"github.com/plainrow/plainrow/internal/source/snapshot"
)

// key is the text of a key's columns.
type key [][]byte

// bound is the end of a range of keys. nil is below all keys, and one with no Key above.
type bound struct {
	Key key `json:"key,omitempty"`
}

func (b *bound) isLast() bool { return b != nil && b.Key == nil }

// keyOrder is how the server orders a table's key. It is empty for a table that is read in one piece.
type keyOrder []keyPart

type keyPart struct {
	Column string `json:"column"`
	Type   uint32 `json:"type"`
	// Cast is the base type with its collation, as SQL.
	Cast string `json:"cast"`
}

// fits reports whether a layout of the stream identifies rows by this key.
func (o keyOrder) fits(layout *row.Layout) bool {
	for _, part := range o {
		i := layout.Column(part.Column)
		if i < 0 || layout.Columns[i].Type != part.Type || !slices.Contains(layout.Table.Key, i) {
			return false
		}
	}
	return true
}

func (o keyOrder) keyOf(layout *row.Layout, cells []change.Value) (k key) {
	for _, part := range o {
		k = append(k, cells[layout.Column(part.Column)].Bytes)
	}
	return k
}

func (o keyOrder) columns() string {
	var names []string
	for _, part := range o {
		names = append(names, wire.Identifier(part.Column)+"::"+part.Cast)
	}
	return strings.Join(names, ", ")
}

func (o keyOrder) literals(k key) string {
	var literals []string
	for i, part := range o {
		literals = append(literals, wire.Text(string(k[i]))+"::"+part.Cast)
	}
	return "(" + strings.Join(literals, ", ") + ")"
}

// between is the end of a query for the keys above low and up to high, in order, that pass a filter.
func (o keyOrder) between(low, high *bound, filter snapshot.Filter) string {
	conditions := []string{filter.InRange()}
	if low != nil {
		conditions = append(conditions, "("+o.columns()+") > "+o.literals(low.Key))
	}
	if !high.isLast() {
		conditions = append(conditions, "("+o.columns()+") <= "+o.literals(high.Key))
	}
	return " WHERE " + strings.Join(conditions, " AND ") + " ORDER BY " + o.columns()
}

// atMost reports for each key whether it is at or below limit. Only integers are compared without the server.
func (o keyOrder) atMost(server querier, keys []key, limit *bound) (answers []bool, err error) {
	if limit == nil || limit.isLast() {
		return slices.Repeat([]bool{limit != nil}, len(keys)), nil
	}
	if !slices.ContainsFunc(o, func(p keyPart) bool { return !row.IsInteger(p.Type) }) {
		for _, k := range keys {
			answers = append(answers, slices.CompareFunc(k, limit.Key, compareIntegers) <= 0)
		}
		return answers, nil
	}
	const keysPerQuery = 500
	for some := range slices.Chunk(keys, keysPerQuery) {
		var comparisons []string
		for _, k := range some {
			comparisons = append(comparisons, o.literals(k)+" <= "+o.literals(limit.Key))
		}
		rows, err := server.query("SELECT " + strings.Join(comparisons, ", "))
		if err != nil {
			return nil, fmt.Errorf("cannot compare keys: %w; --resnapshot reads the table again and goes on", err)
		}
		for _, answer := range rows[0] {
			answers = append(answers, answer == "t")
		}
	}
	return answers, nil
}

func compareIntegers(a, b []byte) int {
	// Text that is no number fails when its row is decoded.
	x, _ := strconv.ParseInt(string(a), 10, 64)
	y, _ := strconv.ParseInt(string(b), 10, 64)
	return cmp.Compare(x, y)
}

// above reports whether a is higher than b.
func (o keyOrder) above(server querier, a, b *bound) (bool, error) {
	if a == nil || a.isLast() {
		return a != nil && !b.isLast(), nil
	}
	atMost, err := o.atMost(server, []key{a.Key}, b)
	if err != nil {
		return false, err
	}
	return !atMost[0], nil
}
