package readback

import (
	"encoding/base64"
	"encoding/json"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/base/decimal"
	"github.com/plainrow/plainrow/internal/base/geometry"
	"github.com/plainrow/plainrow/internal/format/fields"
)

func (r *Reader) readDebezium() (*Record, error) {
	op, _ := spelling(r.members["op"])
	image := "after"
	if op == "d" {
		image = "before"
	}
	var source struct{ DB, Schema, Table any }
	if len(op) != 1 || json.Unmarshal(r.members["source"], &source) != nil {
		return nil, errForm
	}
	var row map[string]json.RawMessage
	if json.Unmarshal(r.members[image], &row) != nil {
		return nil, errForm
	}
	r.isDebezium, r.isCanal = true, false
	r.record.Op = change.Op(op[0])
	r.record.OfOtherTable = r.isOther(source.DB, source.Schema, source.Table)
	r.record.Seq, _ = strconv.ParseInt(string(r.members["ts_us"]), 10, 64) // none is 0
	s := style{Options: r.options, textual: true, debezium: true, system: r.table.System}
	for i, c := range r.table.Columns {
		r.record.Cells[i] = s.cell(c.Type, row[c.Name])
		if row[c.Name] == nil {
			r.record.Cells[i].Fit = Foreign
		}
	}
	return &r.record, r.applyNotes(s, r.members[fields.RawValues], r.members[fields.MissingColumns])
}

// infinities are Debezium's spellings of what plainrow's other formats have in raw_values.
var infinities = map[change.Kind]map[string]rawText{
	change.Date:     {"2146033979": "infinity", "-2147472691": "-infinity"},
	change.DateTime: {"9223372036854775807": "infinity", "-9223372036854775808": "-infinity"},
	change.Instant:  {"infinity": "infinity", "-infinity": "-infinity"},
	change.Decimal:  {"NAN": "NaN", "POSITIVE_INFINITY": "Infinity", "NEGATIVE_INFINITY": "-Infinity"},
}

// fromDebezium undoes Debezium's type mapping. It leaves a value alone that the type does not give.
func (s style) fromDebezium(t change.Type, value json.RawMessage) any {
	text, isString := spelling(value)
	if raw, special := infinities[t.Kind][text]; special {
		return raw
	}
	if count, err := strconv.ParseInt(string(value), 10, 64); err == nil {
		return s.fromCount(t, count, value)
	}
	switch {
	case t.Form == change.Point, t.Form == change.Geometry:
		var shape struct {
			WKB  []byte
			SRID int32
		}
		if json.Unmarshal(value, &shape) == nil {
			text, _ := geometry.AppendText(nil, uint32(shape.SRID), shape.WKB)
			return string(text)
		}
	case t.Form == change.Bits && t.Kind != change.Bool:
		return fromBits(t, text)
	case !isString:
	case t.Kind == change.JSON:
		return text
	case t.Form == change.Set:
		return splitLabels(text)
	case t.Kind == change.Uint && s.Decimals == decimal.AsPrecise:
		digits, _ := precise(change.Type{}, text)
		return digits
	}
	return value
}

func splitLabels(text string) []any {
	labels := []any{}
	for label := range strings.SplitSeq(text, ",") {
		if text != "" {
			labels = append(labels, label)
		}
	}
	return labels
}

func (s style) fromCount(t change.Type, count int64, otherwise json.RawMessage) any {
	digits := max(3, (t.Scale+2)/3*3)
	if t.Kind == change.Time && (s.system == "mysql" || s.system == "mariadb") {
		digits = 6
	}
	perSecond := int64(math.Pow10(digits))
	switch {
	case t.Kind == change.Date:
		return time.Unix(0, 0).UTC().AddDate(0, 0, int(count))
	case t.Kind == change.DateTime:
		return time.Unix(count/perSecond, count%perSecond*(1e9/perSecond))
	case t.Kind == change.Time:
		return time.Duration(count * (1e9 / perSecond))
	case t.Form == change.Interval:
		return intervalText(count)
	}
	return otherwise
}

// fromBits reads a little-endian number, or a boolean for a single bit.
func fromBits(t change.Type, text string) string {
	if bit, isBit := map[string]string{"true": "1", "false": "0"}[text]; isBit {
		return bit
	}
	data, err := base64.StdEncoding.DecodeString(text)
	if err != nil {
		return text
	}
	slices.Reverse(data)
	number := new(big.Int).SetBytes(data)
	if t.Kind == change.Uint {
		return number.String()
	}
	bits := strings.TrimLeft(number.Text(2), "0")
	if t.Precision < math.MaxInt32 {
		bits = strings.Repeat("0", max(0, t.Precision-len(bits))) + bits
	}
	return bits
}
