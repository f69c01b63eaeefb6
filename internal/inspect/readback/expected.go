package readback

import (
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/base/decimal"
	"github.com/plainrow/plainrow/internal/external/kafkaconnect"
)

// Expected returns the cell that a column's value must come back as, in the format of the last record.
func (r *Reader) Expected(column int, batch *change.Batch, v *change.Value) Cell {
	s := style{Options: r.options, debezium: r.isDebezium}
	if r.isCanal {
		s = r.canalStyle()
	}
	return s.expected(r.table.Columns[column].Type, batch, v)
}

// Earlier returns how the same value would come back if it had been written under a narrower type, which a record
// does not show: one of Debezium's times in milliseconds, or one of Avro's decimals without the zeros at its end.
// It is empty if there is no such form.
func (r *Reader) Earlier(column int, v *change.Value) string {
	t := r.table.Columns[column].Type
	inMicros := r.isDebezium && t.Scale > 3
	switch {
	case v.State != change.Present:
	case t.Kind == change.Decimal && r.hadScale[column]:
		return decimalText(change.Type{Precision: 1}, string(v.Bytes))
	case t.Kind == change.DateTime && inMicros && v.Nanos%1e6 == 0:
		return momentText(t, time.UnixMicro(time.Unix(v.Int, int64(v.Nanos)).UnixMilli()))
	case t.Kind == change.Time && inMicros && v.Int%1e6 == 0:
		return time.Duration(v.Int / 1e3).String()
	}
	return ""
}

func (s style) expected(t change.Type, batch *change.Batch, v *change.Value) Cell {
	switch v.State {
	case change.Null:
		return Cell{Null: true}
	case change.Missing:
		return Cell{Missing: true}
	case change.Raw:
		return s.raw(t, string(v.Bytes))
	case change.List:
		var items []Cell
		for _, item := range batch.Items(v) {
			itemType := *t.Element
			if item.State == change.List {
				itemType = t
			}
			items = append(items, s.expected(itemType, batch, &item))
		}
		return Cell{Text: s.tolerate(t, listText(t, items))}
	default:
		return Cell{Text: s.tolerate(t, s.present(t, v))}
	}
}

func (s style) present(t change.Type, v *change.Value) (text string) {
	const secondsPerDay = 86400
	switch t.Kind {
	case change.Bool, change.Int:
		return strconv.FormatInt(v.Int, 10)
	case change.Uint:
		return strconv.FormatUint(uint64(v.Int), 10)
	case change.Float32, change.Float64:
		return strconv.FormatFloat(v.Float(), 'g', -1, floatBits(t))
	case change.Decimal:
		text = decimalText(t, string(v.Bytes))
		if s.Tolerant && s.Decimals == decimal.AsDouble {
			text, _ = asDouble(text)
		}
	case change.JSON:
		text, _ = document(v.Bytes)
	case change.Date:
		return momentText(t, time.Unix(v.Int*secondsPerDay, 0))
	case change.DateTime, change.Instant:
		return momentText(t, time.Unix(v.Int, int64(v.Nanos)))
	case change.Time:
		return time.Duration(v.Int).String()
	default:
		return formText(t, string(v.Bytes))
	}
	return text
}

var (
	zerosBeforeZone = regexp.MustCompile(`(\.\d*[1-9])0*([+-])|\.0*([+-])`)
	coordinate      = regexp.MustCompile(`-?[\d.]+(e[+-]?\d+)?`)
	lonePoint       = regexp.MustCompile(`([(,])\(([^(),]+)\)`)
)

// formText removes what servers spell differently in equal values.
func formText(t change.Type, text string) string {
	switch t.Form {
	case change.ZonedTime:
		text = strings.Replace(text, "Z", "+00", 1)
		text = zerosBeforeZone.ReplaceAllString(text, "$1$2$3")
		if strings.LastIndexAny(text, "+-") == len(text)-len("+00") {
			text += ":00"
		}
	case change.Point, change.Geometry:
		text = strings.ReplaceAll(text, "()", " EMPTY")
		text = lonePoint.ReplaceAllString(text, "$1$2")
		text = coordinate.ReplaceAllStringFunc(text, func(number string) string {
			f, _ := strconv.ParseFloat(number, 64)
			return strconv.FormatFloat(f, 'g', -1, 64)
		})
	default:
	}
	return text
}

// tolerate removes what Debezium's and Canal's types do not keep.
func (s style) tolerate(t change.Type, text string) string {
	switch {
	case !s.Tolerant:
	case t.Form == change.Set && text == `[""]` && (s.debezium || s.canal):
		return "[]"
	case !s.debezium:
	case t.Form == change.Interval:
		if micros, exact, ok := kafkaconnect.IntervalMicros([]byte(text)); exact && ok {
			return intervalText(micros)
		}
	case t.Form == change.Bits && t.Kind == change.Text:
		return strings.TrimLeft(text, "0")
	}
	return text
}

func intervalText(micros int64) string {
	const minute, hour = 60e6, 3600e6
	parts := [5]int64{3: micros / hour, 4: micros % hour / minute}
	return string(kafkaconnect.AppendInterval(nil, parts, micros%minute*1e3))
}
