package consumerddl

import (
	"fmt"
	"strings"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/format/fields"
)

// canalOp is the flat record's op of a message.
const canalOp = "CASE `type` WHEN 'UPDATE' THEN 'u' WHEN 'DELETE' THEN 'd' WHEN 'TRUNCATE' THEN 't' ELSE 'c' END"

// readCanal rests on plainrow's writing one row to a message.
func (t *flinkTable) readCanal() {
	var row []string
	for _, c := range t.Columns {
		r := t.reading(c.Name, "`data`[1]."+quote(c.Name), fields.RawValues, "`type`")
		t.columns = append(t.columns, canalColumn(c.Type, r))
		row = append(row, quote(c.Name)+" STRING")
	}
	rows := "ARRAY<ROW<" + strings.Join(row, ", ") + ">>"
	t.physical = []string{
		"`data` " + rows, "`old` " + rows, "`type` STRING", "es BIGINT", "ts BIGINT",
		fields.RawValues + " " + rawType, fields.MissingColumns + " " + namesType,
	}
	t.selectEnvelope("", canalOp, "ts", "es")
}

// canalColumn converts a string. One that stays text holds a raw value in its place.
func canalColumn(of change.Type, r reading) flinkColumn {
	c := flinkColumn{value: r.field}
	switch {
	case of.Form == change.Set:
		c.note = "holds its labels joined by commas"
		return c
	case isWide(of):
		c.note = "is a number that DECIMAL cannot hold"
		return c
	case of.Kind == change.JSON, of.Kind == change.Time:
		return c
	case of.Kind == change.Int, of.Kind == change.Uint:
		return flinkColumn{value: r.exactInteger(of)}
	case of.Kind == change.Array:
		c.note = "holds an array as JSON"
	case of.Kind == change.Binary:
		c.value = cast("ENCODE("+r.field+", 'ISO-8859-1')", "BYTES")
	case of.Kind == change.Decimal:
		c.value = exactDecimal(r.field, of, r.column, r.op)
	case of.Kind == change.DateTime:
		c.value = r.fitting(cast(r.field, typeName(of)), of, r.field, longerFraction(of.Scale))
	case of.Kind == change.Instant:
		inUTC := r
		inUTC.field = fmt.Sprintf("(%s || 'Z')", r.field)
		c.value = r.fitting(inUTC.instant(of.Scale), of, r.field, longerFraction(of.Scale))
	case of.Kind != change.Text:
		c.value = cast(r.field, typeName(of))
	}
	c.value = r.unlessRaw(c.value)
	return c
}
