package mysql

import (
	"fmt"
	"slices"
	"strings"

	"github.com/plainrow/plainrow/internal/base/decimal"
	"github.com/plainrow/plainrow/internal/external/mysql/wire"
	"github.com/plainrow/plainrow/internal/source/mysql/schema"
	"github.com/plainrow/plainrow/internal/source/snapshot"
)

// Keys are the SQL literals of row.Decoders.AppendKey. As a bound, the empty
// string is below all keys and lastKey above.
const lastKey = "*"

// keyOrder is how the server orders a table's key.
type keyOrder []keyPart

type keyPart struct {
	Column string      `json:"column"`
	Type   schema.Type `json:"type"`
	// Collation is set for text, which only the server can compare.
	Collation string `json:"collation,omitempty"`
}

func (p keyPart) isNumber() bool {
	return slices.Contains(numberTypes, p.Type)
}

var numberTypes = []schema.Type{
	schema.TinyInt, schema.SmallInt, schema.MediumInt, schema.Int, schema.BigInt, schema.Decimal, schema.Year,
}

func (o keyOrder) columns() string {
	var names []string
	for _, part := range o {
		names = append(names, wire.Identifier(part.Column))
	}
	return strings.Join(names, ", ")
}

// between is the end of a query for the keys above low and up to high, in order, that pass a filter.
func (o keyOrder) between(low, high string, filter snapshot.Filter) string {
	conditions := []string{filter.InRange()}
	if low != "" {
		conditions = append(conditions, o.condition(strings.Split(low, ","), ">", ">"))
	}
	if high != lastKey {
		conditions = append(conditions, o.condition(strings.Split(high, ","), "<", "<="))
	}
	return " WHERE " + strings.Join(conditions, " AND ") + " ORDER BY " + o.columns()
}

// condition spells a comparison of rows out, since servers use no index for the short form.
func (o keyOrder) condition(literals []string, strict, last string) string {
	column := wire.Identifier(o[0].Column)
	if len(o) == 1 {
		return column + " " + last + " " + literals[0]
	}
	rest := o[1:].condition(literals[1:], strict, last)
	return fmt.Sprintf("(%[1]s %[2]s %[3]s OR %[1]s = %[3]s AND %[4]s)", column, strict, literals[0], rest)
}

// atMost reports for each key whether it is at or below bound.
func (o keyOrder) atMost(server *lookups, keys []string, bound string) ([]bool, error) {
	answers := make([]bool, 0, len(keys))
	if bound == "" || bound == lastKey {
		return slices.Repeat([]bool{bound == lastKey}, len(keys)), nil
	}
	if !slices.ContainsFunc(o, func(p keyPart) bool { return p.Collation != "" }) {
		for _, key := range keys {
			answers = append(answers, o.compare(key, bound) <= 0)
		}
		return answers, nil
	}
	const keysPerQuery = 200
	for some := range slices.Chunk(keys, keysPerQuery) {
		var comparisons []string
		for _, key := range some {
			comparisons = append(comparisons, o.collated(key)+" <= "+o.collated(bound))
		}
		rows, err := server.query("SELECT " + strings.Join(comparisons, ", "))
		if err != nil {
			return nil, fmt.Errorf("cannot compare keys: %w", err)
		}
		for _, answer := range rows[0] {
			answers = append(answers, answer == "1")
		}
	}
	return answers, nil
}

func (o keyOrder) collated(key string) string {
	literals := strings.Split(key, ",")
	for i, part := range o {
		if part.Collation != "" {
			literals[i] += " COLLATE " + wire.Identifier(part.Collation)
		}
	}
	return "(" + strings.Join(literals, ", ") + ")"
}

// compare orders keys without text. Literals of bytes and of times already sort as their values do.
func (o keyOrder) compare(a, b string) int {
	for _, part := range o {
		var x, y string
		x, a, _ = strings.Cut(a, ",")
		y, b, _ = strings.Cut(b, ",")
		order := strings.Compare(x, y)
		if part.isNumber() {
			order = decimal.Compare(x, y)
		}
		if order != 0 {
			return order
		}
	}
	return 0
}
