package consumerddl

import (
	"fmt"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/base/decimal"
	"github.com/plainrow/plainrow/internal/transform/sql/expr"
)

// flinkColumn is how one column is read.
type flinkColumn struct {
	// physical is the type that the field is parsed as, and value makes the column of it.
	physical, value string
	// note says what a type does not.
	note string
}

// reading is where a column's value is found.
type reading struct {
	field, raw, op string
	column         string
}

func (t *flinkTable) reading(name, field, rawValues, op string) reading {
	raw := rawValues + "[" + quoteString(name) + "]"
	return reading{field: field, raw: raw, op: op, column: t.String() + "." + name}
}

// unlessRaw fails on a value that would otherwise be taken for NULL, and only in a query that uses the column.
func (r reading) unlessRaw(value string) string {
	return checked(value, r.raw+" IS NULL", failure(r.column+" has a value in raw_values", r.op))
}

func (r reading) orRaw(value string) string { return "COALESCE(" + r.raw + ", " + value + ")" }

// plainType is the type that holds all of a flat value. Flink's DECIMAL ends at 38 digits,
// and its TIME is whole seconds of one day.
func plainType(t change.Type) string {
	switch {
	case isArrayOfBytes(t):
		return namesType
	case t.Kind == change.Array:
		return "ARRAY<" + plainType(*t.Element) + ">"
	case t.Kind == change.JSON, t.Kind == change.Time, isWide(t):
		return "STRING"
	}
	return typeName(t)
}

// isArrayOfBytes picks a type that stays in its spelling as text, since Flink makes broken code for it in a long query.
func isArrayOfBytes(t change.Type) bool {
	return t.Kind == change.Array && t.Element.Kind == change.Binary
}

func isWide(t change.Type) bool {
	return t.Kind == change.Decimal && (t.Precision == 0 || t.Precision > expr.MostDigits)
}

func (t *flinkTable) flatColumn(of change.Type, r reading) flinkColumn {
	c := flinkColumn{physical: plainType(of), value: r.field}
	switch {
	case of.Kind == change.Int, of.Kind == change.Uint:
		return flinkColumn{physical: "STRING", value: r.exactInteger(of)}
	case of.Kind == change.Float32 && t.Kafka == nil: // on Kafka, the header shows a DOUBLE
		return flinkColumn{physical: "STRING", value: r.exactFloat(of)}
	case of.Kind == change.DateTime, of.Kind == change.Instant:
		c = r.exactTimestamp(of, of.Scale)
	case of.Kind == change.Float32, of.Kind == change.Float64, of.Kind == change.Time, of.Form == change.Set:
		return c
	case of.Kind == change.Binary && t.HexBinary:
		return flinkColumn{physical: "STRING", value: "UNHEX(" + r.field + ")"}
	case of.Kind == change.Binary:
		return c
	case of.Kind == change.JSON:
		// Flink takes the quotes off a document that is a string.
		c.value = r.orRaw(fmt.Sprintf("IF(%s IS JSON, %[1]s, JSON_QUOTE(%[1]s))", r.field))
		return c
	case of.Kind == change.Decimal && t.Decimals == decimal.AsDouble:
		c.physical = "DOUBLE"
	case isWide(of):
		return flinkColumn{physical: "STRING", value: r.orRaw(r.field), note: "is a number that DECIMAL cannot hold"}
	case of.Kind == change.Decimal:
		c.physical, c.value = "STRING", exactDecimal(r.field, of, r.column, r.op)
	case of.Kind == change.Bool:
		// As a BOOLEAN, any number would be read as false.
		c.physical, c.value = "STRING", cast(r.field, "BOOLEAN")
	case of.Kind == change.Array:
		c = t.flatArray(of, r)
	}
	c.value = r.unlessRaw(c.value)
	return c
}

// flatArray reads items as text where it can, so that an array of more dimensions only stops a query that uses it.
func (t *flinkTable) flatArray(of change.Type, r reading) flinkColumn {
	switch kind := of.Element.Kind; {
	case kind == change.Decimal && t.Decimals == decimal.AsDouble:
		return flinkColumn{physical: namesType, value: r.field}
	case kind == change.Bool:
		return flinkColumn{physical: namesType, value: cast(r.field, plainType(of))}
	case kind > change.Bool && kind <= change.Decimal && plainType(of) != namesType:
		return flinkColumn{physical: namesType, value: r.exactNumbers(of)}
	case kind == change.DateTime, kind == change.Instant:
		return r.exactTimestamp(of, of.Element.Scale)
	}
	return flinkColumn{physical: plainType(of), value: r.field}
}
