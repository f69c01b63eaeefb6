package debezium

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/base/calendar"
	"github.com/plainrow/plainrow/internal/base/decimal"
)

// addWarehouseColumn types a column of an event without a schema by its counterpart in a warehouse,
// and reports whether that has said enough. A counterpart's type is what somebody chose for the copy,
// so a value that belies it stops the run.
func (b *layoutBuilder) addWarehouseColumn(name string, trusted bool) bool {
	t, counterpart := b.table, b.described
	i := slices.IndexFunc(counterpart.Columns, func(c change.Column) bool { return strings.EqualFold(c.Name, name) })
	if i < 0 {
		return false
	}
	c := change.Column{Name: name, Type: counterpart.Columns[i].Type}
	r := resolver{Config: &b.source.config, assumed: true, fromCatalog: true, trusted: trusted}
	kind := c.Type.Kind
	var decode decoder
	switch {
	case kind == change.Bool && !b.source.options.NotBoolean.MatchColumn(t.Namespace(), t.Name, name):
		decode = decodeBoolean
	case kind == change.Bool, kind == change.Int:
		c.Type = change.Type{Kind: change.Int, Precision: 64}
		c.MaybeFlag = t.System != "postgresql"
		decode = r.warehouseIntegerDecoder(t.System == "oracle")
	case kind == change.Decimal:
		decode = r.withinPrecision(c.Type, withinScale(c.Type.Scale, r.decimalDecoder(c.Type.Scale, true)))
	case kind == change.Date:
		decode = decodeWarehouseDate
	case kind == change.DateTime:
		// Only the values show whether they have a zone, so the column has no type.
		c.Type = untyped
		decode = warehouseTimestampDecoder(digitsOfMode[r.TimeMode])
	default:
		return false
	}
	b.add(c, func(b *batch, v *change.Value) error {
		if err := decode(b, v); err != nil {
			return notTheEvent{fmt.Errorf("%w; its type is that of %s in the metastore, and --types gives another",
				err, counterpart)}
		}
		return nil
	})
	return true
}

// warehouseIntegerDecoder also takes a whole decimal, as which Oracle's integers come.
func (r resolver) warehouseIntegerDecoder(mayBeBytes bool) decoder {
	asDecimal := withinScale(0, r.decimalDecoder(0, mayBeBytes))
	return func(b *batch, v *change.Value) error {
		if v.Bytes[0] == '{' || v.Bytes[0] == '"' {
			if err := asDecimal(b, v); err != nil || v.State == change.Raw {
				return err
			}
		}
		return decodeInteger(b, v)
	}
}

// withinScale gives a value that has brought its own scale that of its column.
func withinScale(scale int, decode decoder) decoder {
	return func(b *batch, v *change.Value) error {
		if err := decode(b, v); err != nil || v.State != change.Present {
			return err
		}
		whole, fraction, _ := bytes.Cut(v.Bytes, []byte("."))
		if fraction = bytes.TrimRight(fraction, "0"); len(fraction) > scale {
			return fmt.Errorf("its value has more than %d digits of fraction", scale)
		}
		shortest := bytes.TrimSuffix(v.Bytes[:min(len(v.Bytes), len(whole)+1+len(fraction))], []byte("."))
		grown, _ := decimal.AppendPlain(b.Scratch, shortest, scale) // it was a number before
		v.Bytes = b.Keep(grown)
		return nil
	}
}

var isoDay = regexp.MustCompile(`^"\d{4}-\d\d-\d\dZ?"$`)

// decodeWarehouseDate takes nothing that has a time of day, which would be lost.
func decodeWarehouseDate(b *batch, v *change.Value) error {
	if setInfinite(v, infiniteDays) || setInfinite(v, infinities) {
		return nil
	}
	if isoDay.Match(v.Bytes) {
		return decodeDate(b, v)
	}
	const firstDay, endDay = firstSecond / calendar.SecondsPerDay, endSecond / calendar.SecondsPerDay
	if days, err := strconv.ParseInt(string(v.Bytes), 10, 32); err != nil || days < firstDay || days >= endDay {
		return isNot("a date")
	}
	return decodeDate(b, v)
}

// warehouseTimestampDecoder spells a count of the given digits of a second as JSON, and passes text as it came.
func warehouseTimestampDecoder(digits int) decoder {
	decodeCount := timestampDecoder(int64(math.Pow10(9-digits)), digits)
	return func(b *batch, v *change.Value) error {
		switch {
		case setInfinite(v, infinities), v.Bytes[0] == '"':
			return nil
		case !isCount(v.Bytes):
			return isNot("a count or a text")
		case digits == 0:
			return errors.New("its value counts milliseconds for a DATETIME(0) to (3) " +
				"and microseconds for a finer one, which Hive cannot tell; " +
				"add --types COLUMN=timestamp-millis or timestamp-micros, " +
				"or name the connector's --time-precision-mode if it has one unit")
		}
		if err := decodeCount(b, v); err != nil || v.State == change.Raw {
			return err
		}
		if mayBeDays(v) {
			return errMayBeDays
		}
		v.Bytes = b.Keep(append(calendar.AppendDateTime(append(b.Scratch, '"'), v.Int, v.Nanos, digits, 'T'), '"'))
		return nil
	}
}
