package debezium

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"math"
	"strconv"
	"time"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/base/calendar"
	"github.com/plainrow/plainrow/internal/base/decimal"
	"github.com/plainrow/plainrow/internal/base/geometry"
	"github.com/plainrow/plainrow/internal/base/rawjson"
	"github.com/plainrow/plainrow/internal/external/kafkaconnect"
	"github.com/plainrow/plainrow/internal/format/jsonvalue"
)

// fit is how well Debezium's type holds a value. All but exact ones are also listed in raw_values.
type fit int

const (
	exact fit = iota
	approximate
	unfit
)

func fitIf(ok bool) fit {
	if ok {
		return exact
	}
	return unfit
}

type appender func(dst []byte, batch *change.Batch, v *change.Value) ([]byte, fit)

type column struct {
	key    []byte
	append appender
	// plain spells the value as the flat format does.
	plain       jsonvalue.Appender
	placeholder []byte
	isText      bool
	// special holds Debezium's spelling of the raw values that it has one for.
	special map[string]string
}

func (f *Format) column(c change.Column, system string) column {
	out := column{
		key: rawjson.Key(c.Name), append: f.appender(c.Type, system), plain: jsonvalue.Style{}.Appender(c.Type),
		special: f.specialValues(c.Type), isText: c.Type.Kind == change.Text,
	}
	if node := f.modes().Node(c.Type, system); node.Type == "string" && c.Type.Kind != change.Decimal {
		out.placeholder = rawjson.Quote(kafkaconnect.Placeholder)
	} else if c.Type.Kind == change.Binary {
		out.placeholder = out.plain(nil, nil, &change.Value{Bytes: []byte(kafkaconnect.Placeholder)})
	}
	return out
}

func (f *Format) specialValues(t change.Type) map[string]string {
	switch {
	case t.Kind == change.JSON && t.Form != change.Untyped:
		return map[string]string{"null": `"null"`}
	case t.Kind == change.Date:
		return map[string]string{"infinity": "2146033979", "-infinity": "-2147472691"}
	case t.Kind == change.DateTime:
		return map[string]string{"infinity": "9223372036854775807", "-infinity": "-9223372036854775808"}
	case t.Kind == change.Instant:
		return map[string]string{"infinity": `"infinity"`, "-infinity": `"-infinity"`}
	case t.Kind == change.Decimal && f.Decimals == decimal.AsString:
		return map[string]string{"NaN": `"NAN"`, "Infinity": `"POSITIVE_INFINITY"`, "-Infinity": `"NEGATIVE_INFINITY"`}
	case t.Kind == change.Decimal && f.Decimals == decimal.AsDouble:
		return map[string]string{"NaN": `"NaN"`, "Infinity": `"Infinity"`, "-Infinity": `"-Infinity"`}
	}
	return nil
}

func always(plain jsonvalue.Appender) appender {
	return func(dst []byte, batch *change.Batch, v *change.Value) ([]byte, fit) {
		return plain(dst, batch, v), exact
	}
}

func (f *Format) appender(t change.Type, system string) appender {
	if special := formAppender(t); special != nil {
		return special
	}
	switch perUnit := int64(math.Pow10(9 - f.modes().Digits(t, system))); {
	case t.Kind == change.Uint && t.Precision == 64:
		asDecimal := jsonvalue.Style{}.Appender(kafkaconnect.Unsigned64)
		if f.Decimals == decimal.AsPrecise {
			asDecimal = f.Appender(kafkaconnect.Unsigned64)
		}
		return func(dst []byte, batch *change.Batch, v *change.Value) ([]byte, fit) {
			digits := &batch.NewRow(1)[0]
			*digits = change.Value{Bytes: batch.Keep(strconv.AppendUint(batch.Scratch, uint64(v.Int), 10))}
			return asDecimal(dst, batch, digits), exact
		}
	case t.Kind == change.JSON && t.Form != change.Untyped:
		return always(f.Appender(change.Type{Kind: change.Text}))
	case t.Kind == change.Date:
		return always(f.Appender(change.Type{Kind: change.Int}))
	case t.Kind == change.Time:
		return func(dst []byte, _ *change.Batch, v *change.Value) ([]byte, fit) {
			return strconv.AppendInt(dst, v.Int/perUnit, 10), exact
		}
	case t.Kind == change.DateTime:
		perSecond := 1e9 / perUnit
		return func(dst []byte, _ *change.Batch, v *change.Value) ([]byte, fit) {
			count := v.Int*perSecond + int64(v.Nanos)/perUnit
			return strconv.AppendInt(dst, count, 10), fitIf((count-int64(v.Nanos)/perUnit)/perSecond == v.Int && count < 0 == (v.Int < 0))
		}
	case t.Kind == change.Array:
		return arrayAppender(f.appender(*t.Element, system))
	}
	return always(f.Appender(t))
}

// arrayAppender finds more than one dimension unfit, since a schema states how many there are.
func arrayAppender(element appender) appender {
	return func(dst []byte, batch *change.Batch, v *change.Value) ([]byte, fit) {
		worst, items := exact, batch.Items(v)
		dst = append(dst, '[')
		for i := range items {
			if i > 0 {
				dst = append(dst, ',')
			}
			how := fitIf(items[i].State == change.Null)
			if items[i].State == change.Present {
				dst, how = element(dst, batch, &items[i])
			} else {
				dst = append(dst, "null"...)
			}
			worst = max(worst, how)
		}
		return append(dst, ']'), worst
	}
}

func formAppender(t change.Type) appender {
	switch {
	case t.Form == change.Set:
		return appendSet
	case t.Form == change.Bits && t.Kind == change.Uint:
		return func(dst []byte, _ *change.Batch, v *change.Value) ([]byte, fit) {
			var bytes [8]byte
			binary.LittleEndian.PutUint64(bytes[:], uint64(v.Int))
			return appendBase64(dst, bytes[:(t.Precision+7)/8]), exact
		}
	case t.Form == change.Bits && t.Kind == change.Text:
		return bitTextAppender(t.Precision)
	case t.Form == change.Point, t.Form == change.Geometry:
		return geometryAppender(t.Form == change.Point)
	case t.Form == change.ZonedTime:
		return appendZonedTime
	case t.Form == change.Interval:
		return func(dst []byte, _ *change.Batch, v *change.Value) ([]byte, fit) {
			micros, isExact, ok := kafkaconnect.IntervalMicros(v.Bytes)
			if ok && !isExact {
				return strconv.AppendInt(dst, micros, 10), approximate
			}
			return strconv.AppendInt(dst, micros, 10), fitIf(ok)
		}
	}
	return nil
}

func appendBase64(dst, data []byte) []byte {
	return append(base64.StdEncoding.AppendEncode(append(dst, '"'), data), '"')
}

func appendSet(dst []byte, batch *change.Batch, v *change.Value) ([]byte, fit) {
	joined := batch.Scratch
	for i, item := range batch.Items(v) {
		if i > 0 {
			joined = append(joined, ',')
		}
		joined = append(joined, item.Bytes...)
	}
	return rawjson.AppendString(dst, batch.Keep(joined)), exact
}

// bitTextAppender writes the bits as a little-endian number, which cannot show leading zeros unless the length is fixed.
func bitTextAppender(length int) appender {
	return func(dst []byte, _ *change.Batch, v *change.Value) ([]byte, fit) {
		if length == 1 {
			return strconv.AppendBool(dst, string(v.Bytes) == "1"), fitIf(len(v.Bytes) == 1)
		}
		number := make([]byte, (len(v.Bytes)+7)/8)
		for i := range v.Bytes {
			number[i/8] |= v.Bytes[len(v.Bytes)-1-i] & 1 << (i % 8)
		}
		if dst = appendBase64(dst, bytes.TrimRight(number, "\x00")); len(v.Bytes) != length && !bytes.HasPrefix(v.Bytes, []byte("1")) {
			return dst, approximate
		}
		return dst, exact
	}
}

func geometryAppender(isPoint bool) appender {
	appendDouble := jsonvalue.Style{}.Appender(change.Type{Kind: change.Float64})
	return func(dst []byte, _ *change.Batch, v *change.Value) ([]byte, fit) {
		const pointSize = 21
		srid, data := geometry.Binary(v.Bytes)
		if dst = append(dst, '{'); isPoint && len(data) != pointSize {
			return dst, unfit
		} else if isPoint {
			dst = appendDouble(append(dst, `"x":`...), nil, &change.Value{Int: int64(binary.LittleEndian.Uint64(data[5:]))})
			dst = append(appendDouble(append(dst, `,"y":`...), nil, &change.Value{Int: int64(binary.LittleEndian.Uint64(data[13:]))}), ',')
		}
		if dst = append(appendBase64(append(dst, `"wkb":`...), data), `,"srid":`...); srid == 0 {
			dst = append(dst, "null"...)
		} else {
			dst = strconv.AppendInt(dst, int64(int32(srid)), 10)
		}
		if !isPoint {
			dst = append(dst, `,"extensions":null`...)
		}
		return append(dst, '}'), exact
	}
}

// appendZonedTime moves the time to UTC, which loses its offset.
func appendZonedTime(dst []byte, _ *change.Batch, v *change.Value) ([]byte, fit) {
	t, err := time.Parse("15:04:05Z07:00", string(v.Bytes))
	_, offset := t.Zone()
	hour, minute, second := t.UTC().Clock()
	dst = calendar.AppendTime(append(dst, '"'), int64(hour*3600+minute*60+second)*1e9+int64(t.Nanosecond()), 9)
	if dst = append(bytes.TrimSuffix(bytes.TrimRight(dst, "0"), []byte(".")), 'Z', '"'); err == nil && offset != 0 {
		return dst, approximate
	}
	return dst, fitIf(err == nil)
}
