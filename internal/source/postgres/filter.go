package postgres

import (
	"fmt"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/base/predicate"
	"github.com/plainrow/plainrow/internal/external/postgres/wire"
	"github.com/plainrow/plainrow/internal/source"
	"github.com/plainrow/plainrow/internal/source/postgres/row"
	"github.com/plainrow/plainrow/internal/source/snapshot"
)

// newFilter takes the database's encoding.
func newFilter(options *source.Options, layout *row.Layout, encoding string) snapshot.Filter {
	return snapshot.NewFilter(options, layout.Table, func(column int, test *predicate.Predicate) string {
		return spellTest(layout.Table.Columns[column], test, encoding)
	})
}

var momentTypes = map[change.Kind]string{
	change.Date: "date", change.DateTime: "timestamp", change.Instant: "timestamptz",
}

// spellTest casts a column to a built-in type, since a domain may have operators of its own.
func spellTest(c change.Column, test *predicate.Predicate, encoding string) string {
	name := wire.Identifier(c.Name)
	// IS NULL would look into the fields of a composite value.
	isNull := "pg_catalog.num_nulls(" + name + ") = 1"
	switch test.Op {
	case predicate.IsNull:
		return isNull
	case predicate.IsNotNull:
		return "NOT " + isNull
	}
	var value, constant string
	isRaw := predicate.False
	switch t := c.Type; {
	case t.Kind == change.Bool:
		value, constant = name+"::bool::int4", test.Value
	case t.Kind == change.Int:
		value, constant = name+"::int8", test.Value
	case t.Kind == change.Decimal && t.Form != change.Money:
		value, constant = name+"::numeric", test.Value
		isRaw = value + " IN ('NaN', 'Infinity', '-Infinity')"
	case momentTypes[t.Kind] != "":
		value, constant = name+"::"+momentTypes[t.Kind], wire.Text(test.Value)
		isRaw = fmt.Sprintf("%[1]s < '0001-01-01' OR %[1]s >= '10000-01-01'", value)
	case t.Kind == change.Text && t.Form != change.ZonedTime && encoding == "UTF8":
		// Unlike a cast, concat gives the text that a query sends, such as a char with its padding.
		value = "NOT " + isNull + " AND pg_catalog.concat(" + name + `) COLLATE pg_catalog."C"`
		constant = wire.Text(test.Value)
	default:
		return predicate.True
	}
	if test.Op == predicate.IsRaw {
		return isRaw
	}
	return value + " " + string(test.Op) + " " + constant
}
