package consumerddl

import (
	"fmt"
	"math"
	"strings"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/base/calendar"
	"github.com/plainrow/plainrow/internal/external/kafkaconnect"
)

func (t *flinkTable) modes() kafkaconnect.Modes {
	return kafkaconnect.Modes{Decimals: t.Decimals, HexBinary: t.HexBinary}
}

func (t *flinkTable) debeziumColumn(of change.Type, r reading) flinkColumn {
	digits := t.modes().Digits(of, t.System)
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

// debeziumType is the type that parses a field, as the schema of the event describes it.
func (t *flinkTable) debeziumType(of change.Type) string {
	node := t.modes().Node(of, t.System)
	isInteger := of.Kind == change.Int || of.Kind == change.Uint
	switch {
	case node.Items != nil && !isArrayOfBytes(of):
		return "ARRAY<" + t.debeziumType(*of.Element) + ">"
	case node.Child("wkb") != nil:
		return "ROW<wkb BYTES, srid INT>"
	case node.Name == kafkaconnect.Bits:
		return "BYTES"
	case node.Type == "boolean":
		return "BOOLEAN"
	case node.Type == "double":
		return "DOUBLE"
	case strings.HasPrefix(node.Type, "int") && !isInteger: // a count of days or of parts of a second
		return "BIGINT"
	case node.Type == "string" && (of.Kind == change.Array || of.Kind == change.Binary): // joined labels, or hex
		return "STRING"
	}
	return plainType(of)
}

// date converts days from 1970. Debezium spells infinity as a day far away.
func (r reading) date(days string) string {
	first, last := calendar.Days(1, 1, 1), calendar.Days(9999, 12, 31)
	inRange := fmt.Sprintf("%s IS NULL OR %s BETWEEN %d AND %d", r.field, days, first, last)
	return checked("TIMESTAMPADD(DAY, "+cast(days, "INT")+", DATE '1970-01-01')", inRange, r.infinite())
}

func (r reading) infinite() string { return failure(r.column+" has an infinite value", r.op) }

// timestamp converts a count from 1970. It goes by way of text,
// since no function of Flink's adds less than a millisecond.
func (r reading) timestamp(digits int, t change.Type) string {
	perSecond := int64(math.Pow10(digits))
	perDay := perSecond * calendar.SecondsPerDay
	days := fmt.Sprintf("%s / %d - IF(MOD(%[1]s, %[2]d) < 0, 1, 0)", r.field, perDay)
	rest := fmt.Sprintf("MOD(MOD(%s, %d) + %[2]d, %[2]d)", r.field, perDay)
	seconds := fmt.Sprintf("TIMESTAMPADD(SECOND, CAST(%s / %d AS INT), CAST(%s AS TIMESTAMP(0)))",
		rest, perSecond, r.date(days))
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
	fraction := fmt.Sprintf("CAST('%s 00:00:00' || RTRIM(SUBSTRING(%s, 20), 'Z') AS TIMESTAMP_LTZ(%d))",
		day, r.field, scale)
	seconds := fmt.Sprintf("3600 * %s + 60 * %s + %s + 86400 - CAST(UNIX_TIMESTAMP('%s 00:00:00') AS INT)",
		part(12), part(15), part(18), day)
	days := fmt.Sprintf("TIMESTAMPDIFF(DAY, DATE '%s', CAST(LEFT(%s, 10) AS DATE))", day, r.field)
	value := fmt.Sprintf("TIMESTAMPADD(DAY, %s, TIMESTAMPADD(SECOND, %s, %s))", days, seconds, fraction)
	isFinite := r.field + " IS NULL OR " + r.field + " LIKE '%Z'"
	return checked(cast(value, fmt.Sprintf("TIMESTAMP_LTZ(%d)", scale)), isFinite, r.infinite())
}
