package avro

import (
	"encoding/binary"
	"math"
	"strconv"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/base/decimal"
	"github.com/plainrow/plainrow/internal/format"
)

// appender appends a value that is present, and reports whether the type holds it exactly.
type appender func(dst []byte, batch *change.Batch, v *change.Value) ([]byte, bool)

// sparkDigits is the widest decimal that Spark, Flink and Hive hold.
const sparkDigits = 38

var timestampTypes = map[change.Kind]string{
	change.DateTime: "local-timestamp-micros",
	change.Instant:  "timestamp-micros",
}

// CountsMicros reports whether a type is a timestamp that is written as microseconds since 1970.
// One with more digits is written as text.
func CountsMicros(t change.Type) bool { return timestampTypes[t.Kind] != "" && t.Scale <= 6 }

func fitsDecimalType(t change.Type) bool {
	return t.Precision != 0 && t.Precision <= sparkDigits && t.Scale >= 0 && t.Scale <= t.Precision
}

func logical(base, name string) map[string]any {
	return map[string]any{"type": base, "logicalType": name}
}

func decimalType(precision, scale int) any {
	schema := logical("bytes", "decimal")
	schema["precision"], schema["scale"] = precision, scale
	return schema
}

func (o Encoding) typeOf(t change.Type) (schema any, _ appender) {
	switch t.Kind {
	case change.Bool:
		return "boolean", func(dst []byte, _ *change.Batch, v *change.Value) ([]byte, bool) {
			return append(dst, byte(v.Int)), true
		}
	case change.Int, change.Uint:
		return integerType(t)
	case change.Float32:
		return "float", func(dst []byte, _ *change.Batch, v *change.Value) ([]byte, bool) {
			return binary.LittleEndian.AppendUint32(dst, math.Float32bits(float32(v.Float()))), true
		}
	case change.Float64:
		return "double", func(dst []byte, _ *change.Batch, v *change.Value) ([]byte, bool) {
			return binary.LittleEndian.AppendUint64(dst, uint64(v.Int)), true
		}
	case change.Decimal:
		return o.decimalType(t)
	case change.Text, change.JSON:
		if t.Form != change.Untyped {
			return "string", appendBytes
		}
	case change.Binary:
		return "bytes", appendBytes
	case change.Date:
		return logical("int", "date"), appendLong
	case change.DateTime, change.Instant:
		if CountsMicros(t) {
			return logical("long", timestampTypes[t.Kind]), appendMicros
		}
	case change.Array:
		items, appendItem := o.typeOf(*t.Element)
		schema := map[string]any{"type": "array", "items": []any{"null", items}}
		return schema, arrayAppender(appendItem, t.Element.Kind == change.Array)
	default:
	}
	text := o.Text(t)
	return "string", func(dst []byte, batch *change.Batch, v *change.Value) ([]byte, bool) {
		return counted(text(dst, batch, v), len(dst)), true
	}
}

func integerType(t change.Type) (any, appender) {
	bits := t.Precision
	if t.Kind == change.Uint {
		bits++
	}
	switch {
	case t.Precision > 0 && bits <= 32:
		return "int", func(dst []byte, _ *change.Batch, v *change.Value) ([]byte, bool) {
			return binary.AppendVarint(dst, v.Int), v.Int == int64(int32(v.Int))
		}
	case t.Kind == change.Int, t.Precision > 0 && bits <= 64:
		return "long", appendLong
	}
	return decimalType(20, 0), func(dst []byte, _ *change.Batch, v *change.Value) ([]byte, bool) {
		return counted(decimal.AppendInt128(dst, 0, uint64(v.Int)), len(dst)), true
	}
}

func (o Encoding) decimalType(t change.Type) (any, appender) {
	switch {
	case o.Decimals == decimal.AsDouble:
		return "double", func(dst []byte, _ *change.Batch, v *change.Value) ([]byte, bool) {
			f, _ := strconv.ParseFloat(string(v.Bytes), 64) // out of range gives an infinity, as a double would
			return binary.LittleEndian.AppendUint64(dst, math.Float64bits(f)), true
		}
	case o.Decimals == decimal.AsString, !fitsDecimalType(t):
		return "string", appendBytes
	}
	return decimalType(t.Precision, t.Scale), func(dst []byte, _ *change.Batch, v *change.Value) ([]byte, bool) {
		high, low, fits := decimal.Int128(v.Bytes, t.Precision, t.Scale)
		return counted(decimal.AppendInt128(dst, high, low), len(dst)), fits
	}
}

func appendString[Text string | []byte](dst []byte, text Text) []byte {
	return append(binary.AppendVarint(dst, int64(len(text))), text...)
}

// counted puts its length before dst[start:].
func counted(dst []byte, start int) []byte {
	var room [binary.MaxVarintLen64]byte
	return format.Prefix(dst, start, binary.AppendVarint(room[:0], int64(len(dst)-start)))
}

func appendBytes(dst []byte, _ *change.Batch, v *change.Value) ([]byte, bool) {
	return appendString(dst, v.Bytes), true
}

func appendLong(dst []byte, _ *change.Batch, v *change.Value) ([]byte, bool) {
	return binary.AppendVarint(dst, v.Int), true
}

func appendMicros(dst []byte, _ *change.Batch, v *change.Value) ([]byte, bool) {
	return binary.AppendVarint(dst, v.Int*1e6+int64(v.Nanos)/1e3), v.Nanos%1e3 == 0
}

// arrayAppender finds that an array with more dimensions than its type does not fit.
func arrayAppender(appendItem appender, holdsArrays bool) appender {
	return func(dst []byte, batch *change.Batch, v *change.Value) (_ []byte, fits bool) {
		items := batch.Items(v)
		if len(items) > 0 {
			dst = binary.AppendVarint(dst, int64(len(items)))
		}
		for i := range items {
			if items[i].State == change.List && !holdsArrays {
				return dst, false
			}
			if dst, fits = appendOptional(dst, batch, &items[i], appendItem); !fits {
				return dst, false
			}
		}
		return append(dst, endOfBlocks), true
	}
}
