package debezium

import (
	"math"
	"strconv"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/base/decimal"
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
		key:     rawjson.Key(c.Name),
		append:  f.appender(c.Type, system),
		plain:   jsonvalue.Style{}.Appender(c.Type),
		special: f.specialValues(c.Type),
		isText:  c.Type.Kind == change.Text,
	}
	switch {
	case f.modes().Node(c.Type, system).Type == "string" && c.Type.Kind != change.Decimal:
		out.placeholder = rawjson.Quote(kafkaconnect.Placeholder)
	case c.Type.Kind == change.Binary:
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
	nanosPerUnit := int64(math.Pow10(9 - f.modes().Digits(t, system)))
	switch {
	case t.Kind == change.Uint && t.Precision == 64:
		return f.unsigned64Appender()
	case t.Kind == change.JSON && t.Form != change.Untyped:
		return always(f.Appender(change.Type{Kind: change.Text}))
	case t.Kind == change.Date:
		return always(f.Appender(change.Type{Kind: change.Int}))
	case t.Kind == change.Time:
		return func(dst []byte, _ *change.Batch, v *change.Value) ([]byte, fit) {
			return strconv.AppendInt(dst, v.Int/nanosPerUnit, 10), exact
		}
	case t.Kind == change.DateTime:
		return dateTimeAppender(nanosPerUnit)
	case t.Kind == change.Array:
		return arrayAppender(f.appender(*t.Element, system))
	}
	return always(f.Appender(t))
}

func (f *Format) unsigned64Appender() appender {
	asDecimal := jsonvalue.Style{}.Appender(kafkaconnect.Unsigned64)
	if f.Decimals == decimal.AsPrecise {
		asDecimal = f.Appender(kafkaconnect.Unsigned64)
	}
	return func(dst []byte, batch *change.Batch, v *change.Value) ([]byte, fit) {
		digits := &batch.NewRow(1)[0]
		*digits = change.Value{Bytes: batch.Keep(strconv.AppendUint(batch.Scratch, uint64(v.Int), 10))}
		return asDecimal(dst, batch, digits), exact
	}
}

// dateTimeAppender counts units since 1970, and finds a value unfit whose count overflows.
func dateTimeAppender(nanosPerUnit int64) appender {
	perSecond := 1e9 / nanosPerUnit
	return func(dst []byte, _ *change.Batch, v *change.Value) ([]byte, fit) {
		fraction := int64(v.Nanos) / nanosPerUnit
		count := v.Int*perSecond + fraction
		overflows := (count-fraction)/perSecond != v.Int || (count < 0) != (v.Int < 0)
		return strconv.AppendInt(dst, count, 10), fitIf(!overflows)
	}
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
