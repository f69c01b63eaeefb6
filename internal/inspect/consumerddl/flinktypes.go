package consumerddl

import (
	"fmt"
	"math"
	"strings"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/base/calendar"
	"github.com/plainrow/plainrow/internal/base/decimal"
	"github.com/plainrow/plainrow/internal/external/kafkaconnect"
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
	return reading{field: field, raw: rawValues + "[" + quoteString(name) + "]", op: op, column: t.String() + "." + name}
}

// unlessRaw fails on a value that would otherwise be taken for NULL, and only in a query that uses the column.
func (r reading) unlessRaw(value string) string {
	return checked(value, r.raw+" IS NULL", failure(r.column+" has a value in raw_values", r.op))
}

func (r reading) orRaw(value string) string { return "COALESCE(" + r.raw + ", " + value + ")" }

// plainType is the type that holds all of a flat value. Flink's DECIMAL ends at 38 digits, and its TIME is whole seconds of one day.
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

func (t *flinkTable) debeziumColumn(of change.Type, r reading) flinkColumn {
	modes := kafkaconnect.Modes{Decimals: t.Decimals, HexBinary: t.HexBinary}
	digits := modes.Digits(of, t.System)
	c := flinkColumn{physical: t.debeziumType(of), value: r.field}
	unit := map[int]string{3: "milliseconds", 6: "microseconds", 9: "nanoseconds"}
	switch {
	case of.Kind == change.JSON, of.Form == change.ZonedTime:
		c.value = r.orRaw(r.field)
		return c
	case of.Form == change.Set:
		c.note = "holds its labels joined by commas"
	case of.Form == change.Interval:
		c.note = "counts microseconds"
	case of.Form == change.Bits:
		if c.physical == "BYTES" {
			c.note = "holds its bits in little-endian order"
		} else {
			c.physical, c.value = "STRING", cast(r.field, "BOOLEAN") // as a BOOLEAN, more bits would be read as false
		}
	case of.Kind == change.Time:
		c.note = "counts " + unit[digits]
	case of.Kind == change.Date:
		c.value = r.date(r.field)
	case of.Kind == change.DateTime:
		c.value = r.timestamp(digits, of)
	case of.Kind == change.Instant && t.System == "postgresql":
		c.physical, c.value = "STRING", r.fitting(r.instant(of.Scale), of, r.field, longerFraction(of.Scale))
	case of.Kind == change.Array && c.physical == plainType(of):
		c = t.flatArray(of, r)
	case of.Kind == change.Array, of.Form == change.Point, of.Form == change.Geometry:
	default:
		return t.flatColumn(of, r)
	}
	c.value = r.unlessRaw(c.value)
	return c
}

func (t *flinkTable) debeziumType(of change.Type) string {
	switch {
	case of.Form == change.Set:
		return "STRING"
	case of.Kind == change.Array && !isArrayOfBytes(of):
		return "ARRAY<" + t.debeziumType(*of.Element) + ">"
	case of.Form == change.Point, of.Form == change.Geometry:
		return "ROW<wkb BYTES, srid INT>"
	case of.Form == change.Bits && (of.Kind == change.Bool || of.Precision == 1):
		return "BOOLEAN"
	case of.Form == change.Bits:
		return "BYTES"
	case of.Form == change.Interval, of.Kind == change.Time, of.Kind == change.DateTime, of.Kind == change.Date:
		return "BIGINT"
	case of.Kind == change.Binary && t.HexBinary:
		return "STRING"
	case of.Kind == change.Decimal && t.Decimals == decimal.AsDouble:
		return "DOUBLE"
	}
	return plainType(of)
}

// date converts days from 1970. Debezium spells infinity as a day far away.
func (r reading) date(days string) string {
	inRange := fmt.Sprintf("%s IS NULL OR %s BETWEEN %d AND %d", r.field, days, calendar.Days(1, 1, 1), calendar.Days(9999, 12, 31))
	return checked("TIMESTAMPADD(DAY, "+cast(days, "INT")+", DATE '1970-01-01')", inRange, failure(r.column+" has an infinite value", r.op))
}

// timestamp converts a count from 1970. It goes by way of text, since no function of Flink's adds less than a millisecond.
func (r reading) timestamp(digits int, t change.Type) string {
	perSecond := int64(math.Pow10(digits))
	perDay := perSecond * calendar.SecondsPerDay
	days := fmt.Sprintf("%s / %d - IF(MOD(%[1]s, %[2]d) < 0, 1, 0)", r.field, perDay)
	rest := fmt.Sprintf("MOD(MOD(%s, %d) + %[2]d, %[2]d)", r.field, perDay)
	seconds := fmt.Sprintf("TIMESTAMPADD(SECOND, CAST(%s / %d AS INT), CAST(%s AS TIMESTAMP(0)))", rest, perSecond, r.date(days))
	fraction := fmt.Sprintf("LPAD(CAST(MOD(%s, %d) AS STRING), %d, '0')", rest, perSecond, digits)
	value := cast(strings.Join([]string{cast(seconds, "STRING"), "'.'", fraction}, " || "), typeName(t))
	if digits <= t.Scale {
		return value
	}
	fits := fmt.Sprintf("%s IS NULL OR MOD(%[1]s, %d) = 0", r.field, int64(math.Pow10(digits-t.Scale)))
	return checked(value, fits, unfit(r.column, t, r.op))
}

// instant converts text that may say infinity, on which Flink's own parser would fail for all columns. A cast
// goes by the session's zone, so it only makes the fraction, on a day whose offset is then taken off again.
func (r reading) instant(scale int) string {
	const day = "1970-01-02"
	part := func(start int) string { return cast(fmt.Sprintf("SUBSTRING(%s, %d, 2)", r.field, start), "INT") }
	fraction := fmt.Sprintf("CAST('%s 00:00:00' || RTRIM(SUBSTRING(%s, 20), 'Z') AS TIMESTAMP_LTZ(%d))", day, r.field, scale)
	seconds := fmt.Sprintf("3600 * %s + 60 * %s + %s + 86400 - CAST(UNIX_TIMESTAMP('%s 00:00:00') AS INT)", part(12), part(15), part(18), day)
	days := fmt.Sprintf("TIMESTAMPDIFF(DAY, DATE '%s', CAST(LEFT(%s, 10) AS DATE))", day, r.field)
	value := fmt.Sprintf("TIMESTAMPADD(DAY, %s, TIMESTAMPADD(SECOND, %s, %s))", days, seconds, fraction)
	return checked(cast(value, fmt.Sprintf("TIMESTAMP_LTZ(%d)", scale)), r.field+" IS NULL OR "+r.field+" LIKE '%Z'", failure(r.column+" has an infinite value", r.op))
}
