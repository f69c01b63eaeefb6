// Package jsonvalue spells plain values as JSON.
package jsonvalue

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"math"
	"strconv"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/base/calendar"
	"github.com/plainrow/plainrow/internal/base/decimal"
	"github.com/plainrow/plainrow/internal/base/digits"
	"github.com/plainrow/plainrow/internal/base/rawjson"
)

// Style is the user's choices.
type Style struct {
	Decimals  decimal.Form
	HexBinary bool
}

// Appender appends a value that is present.
type Appender func(dst []byte, batch *change.Batch, v *change.Value) []byte

// Appender chooses the function for a type.
func (o Style) Appender(t change.Type) Appender {
	scale := t.Scale
	switch t.Kind {
	case change.Bool:
		return func(dst []byte, _ *change.Batch, v *change.Value) []byte { return strconv.AppendBool(dst, v.Int != 0) }
	case change.Int:
		return func(dst []byte, _ *change.Batch, v *change.Value) []byte { return digits.AppendInt(dst, v.Int) }
	case change.Uint:
		return func(dst []byte, _ *change.Batch, v *change.Value) []byte {
			return digits.AppendUint(dst, uint64(v.Int))
		}
	case change.Float32:
		return func(dst []byte, _ *change.Batch, v *change.Value) []byte { return appendFloat(dst, v.Float(), 32) }
	case change.Float64:
		return func(dst []byte, _ *change.Batch, v *change.Value) []byte { return appendFloat(dst, v.Float(), 64) }
	case change.Decimal:
		return o.decimalAppender(t)
	case change.Text:
		return appendText
	case change.Binary:
		return o.binaryAppender()
	case change.JSON:
		return appendVerbatim
	case change.Date:
		return func(dst []byte, _ *change.Batch, v *change.Value) []byte {
			return append(calendar.AppendDate(append(dst, '"'), v.Int), '"')
		}
	case change.DateTime:
		return func(dst []byte, _ *change.Batch, v *change.Value) []byte {
			return append(calendar.AppendDateTime(append(dst, '"'), v.Int, v.Nanos, scale, 'T'), '"')
		}
	case change.Instant:
		return func(dst []byte, _ *change.Batch, v *change.Value) []byte {
			return append(calendar.AppendDateTime(append(dst, '"'), v.Int, v.Nanos, scale, 'T'), 'Z', '"')
		}
	case change.Time:
		return func(dst []byte, _ *change.Batch, v *change.Value) []byte {
			return append(calendar.AppendTime(append(dst, '"'), v.Int, scale), '"')
		}
	case change.Array:
		return arrayAppender(o.Appender(*t.Element))
	}
	panic(fmt.Sprintf("jsonvalue: unknown kind %d", t.Kind))
}

func appendVerbatim(dst []byte, _ *change.Batch, v *change.Value) []byte {
	return append(dst, v.Bytes...)
}

func appendText(dst []byte, _ *change.Batch, v *change.Value) []byte {
	return rawjson.AppendString(dst, v.Bytes)
}

func appendFloat(dst []byte, f float64, bits int) []byte {
	switch size := math.Abs(f); {
	case math.IsNaN(f):
		return append(dst, `"NaN"`...)
	case math.IsInf(f, 1):
		return append(dst, `"Infinity"`...)
	case math.IsInf(f, -1):
		return append(dst, `"-Infinity"`...)
	case size != 0 && (size < 1e-6 || size >= 1e21):
		return strconv.AppendFloat(dst, f, 'e', -1, bits)
	}
	return strconv.AppendFloat(dst, f, 'f', -1, bits)
}

func (o Style) binaryAppender() Appender {
	encode := base64.StdEncoding.AppendEncode
	if o.HexBinary {
		encode = hex.AppendEncode
	}
	return func(dst []byte, _ *change.Batch, v *change.Value) []byte {
		return append(encode(append(dst, '"'), v.Bytes), '"')
	}
}

func (o Style) decimalAppender(t change.Type) Appender {
	switch o.Decimals {
	case decimal.AsString:
		return appendText
	case decimal.AsDouble:
		return func(dst []byte, _ *change.Batch, v *change.Value) []byte {
			f, _ := strconv.ParseFloat(string(v.Bytes), 64) // out of range gives an infinity, as a double would
			return appendFloat(dst, f, 64)
		}
	case decimal.AsPrecise:
		if t.Precision == 0 {
			return appendScaleAndUnscaled
		}
		return appendUnscaled
	}
	return appendVerbatim
}

func appendUnscaled(dst []byte, _ *change.Batch, v *change.Value) []byte {
	return append(base64.StdEncoding.AppendEncode(append(dst, '"'), decimal.Unscaled(v.Bytes)), '"')
}

func appendScaleAndUnscaled(dst []byte, batch *change.Batch, v *change.Value) []byte {
	_, fraction, _ := bytes.Cut(v.Bytes, []byte("."))
	dst = strconv.AppendInt(append(dst, `{"scale":`...), int64(len(fraction)), 10)
	return append(appendUnscaled(append(dst, `,"value":`...), batch, v), '}')
}

func arrayAppender(element Appender) Appender {
	var appendArray Appender
	appendArray = func(dst []byte, batch *change.Batch, v *change.Value) []byte {
		dst = append(dst, '[')
		items := batch.Items(v)
		for i := range items {
			if i > 0 {
				dst = append(dst, ',')
			}
			switch item := &items[i]; item.State {
			case change.Present:
				dst = element(dst, batch, item)
			case change.List:
				dst = appendArray(dst, batch, item)
			default:
				dst = append(dst, "null"...)
			}
		}
		return append(dst, ']')
	}
	return appendArray
}
