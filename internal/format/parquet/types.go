package parquet

import (
	"encoding/binary"
	"math"
	"strconv"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/base/decimal"
	"github.com/plainrow/plainrow/internal/format"
	"github.com/plainrow/plainrow/internal/format/parquetfile"
)

// Type returns the type that a column has in the file. It is text where Spark and Hive read no exact type:
// Parquet's TIME, UUID and nanoseconds make them refuse the whole file.
func (o Encoding) Type(t change.Type) change.Type {
	text := change.Type{Kind: change.Text}
	switch t.Kind {
	case change.Int, change.Uint:
		return change.Type{Kind: t.Kind, Precision: integerBits(t.Precision)}
	case change.Decimal:
		hasType := t.Precision > 0 && t.Precision <= parquetfile.MostDigits && t.Scale >= 0 && t.Scale <= t.Precision
		switch {
		case o.Decimals == decimal.AsDouble:
			return change.Type{Kind: change.Float64}
		case o.Decimals == decimal.AsString, !hasType:
			return text
		}
		return change.Type{Kind: change.Decimal, Precision: t.Precision, Scale: t.Scale}
	case change.DateTime, change.Instant:
		if t.Scale > 6 {
			return text
		}
		return change.Type{Kind: t.Kind, Scale: 6}
	case change.Time:
		return text
	case change.Array:
		return change.Type{Kind: change.Array, Element: new(o.Type(*t.Element))}
	default:
		if t.Form == change.Untyped {
			return text
		}
		return change.Type{Kind: t.Kind}
	}
}

func integerBits(precision int) int {
	for _, bits := range []int{8, 16, 32} {
		if precision > 0 && precision <= bits {
			return bits
		}
	}
	return 64
}

// appender appends a value that is present to the spool, and reports whether the file's type holds it exactly.
// Finish must never meet a value that it cannot write, since no later run could get past it.
type appender func(dst []byte, batch *change.Batch, v *change.Value) ([]byte, bool)

func (o Encoding) appender(t change.Type) appender {
	stored := o.Type(t)
	switch stored.Kind {
	case change.Bool:
		return signedAppender(2)
	case change.Int:
		return signedAppender(stored.Precision)
	case change.Date:
		return signedAppender(32)
	case change.Uint:
		return unsignedAppender(stored.Precision)
	case change.Float32, change.Float64:
		if t.Kind == change.Decimal {
			return appendNearestDouble
		}
		return appendFloat
	case change.Decimal:
		return decimalAppender(stored)
	case change.DateTime, change.Instant:
		return appendMicros
	case change.Array:
		return arrayAppender(o.appender(*t.Element), t.Element.Kind == change.Array)
	default:
	}
	hasBytes := t.Kind == change.Text || t.Kind == change.JSON || t.Kind == change.Binary || t.Kind == change.Decimal
	if hasBytes && t.Form != change.Untyped {
		return appendBytes
	}
	text := o.Text(t)
	return func(dst []byte, batch *change.Batch, v *change.Value) ([]byte, bool) {
		start := len(dst)
		dst = text(dst, batch, v)
		var room [binary.MaxVarintLen64]byte
		return format.Prefix(dst, start, binary.AppendUvarint(room[:0], uint64(len(dst)-start))), true
	}
}

func signedAppender(bits int) appender {
	unused := uint(64 - bits)
	return func(dst []byte, _ *change.Batch, v *change.Value) ([]byte, bool) {
		return binary.AppendVarint(dst, v.Int), v.Int<<unused>>unused == v.Int
	}
}

func unsignedAppender(bits int) appender {
	highest := uint64(math.MaxUint64) >> (64 - bits)
	return func(dst []byte, _ *change.Batch, v *change.Value) ([]byte, bool) {
		return binary.AppendVarint(dst, v.Int), uint64(v.Int) <= highest
	}
}

func appendFloat(dst []byte, _ *change.Batch, v *change.Value) ([]byte, bool) {
	return binary.LittleEndian.AppendUint64(dst, uint64(v.Int)), true
}

func appendNearestDouble(dst []byte, _ *change.Batch, v *change.Value) ([]byte, bool) {
	f, _ := strconv.ParseFloat(string(v.Bytes), 64) // out of range gives an infinity, as a double would
	return binary.LittleEndian.AppendUint64(dst, math.Float64bits(f)), true
}

func decimalAppender(t change.Type) appender {
	return func(dst []byte, _ *change.Batch, v *change.Value) ([]byte, bool) {
		// Most values are seen to fit by their length and the place of their point.
		point := len(v.Bytes) - t.Scale - 1
		fits := t.Scale > 0 && point > 0 && v.Bytes[point] == '.' && point+t.Scale <= t.Precision
		if !fits {
			_, _, fits = decimal.Int128(v.Bytes, t.Precision, t.Scale)
		}
		return appendString(dst, v.Bytes), fits
	}
}

func appendMicros(dst []byte, _ *change.Batch, v *change.Value) ([]byte, bool) {
	micros, exact := parquetfile.Micros(v)
	return binary.LittleEndian.AppendUint64(dst, uint64(micros)), exact
}

func appendBytes(dst []byte, _ *change.Batch, v *change.Value) ([]byte, bool) {
	return appendString(dst, v.Bytes), true
}

func appendString[Text string | []byte](dst []byte, text Text) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(text))), text...)
}

// arrayAppender finds that an array with more dimensions than its type does not fit.
func arrayAppender(appendItem appender, holdsArrays bool) appender {
	return func(dst []byte, batch *change.Batch, v *change.Value) (_ []byte, fits bool) {
		items := batch.Items(v)
		dst = binary.AppendUvarint(dst, uint64(len(items)))
		for i := range items {
			item := &items[i]
			isOfType := item.State == change.Present && !holdsArrays || item.State == change.List && holdsArrays
			if item.State != change.Null && !isOfType {
				return dst, false
			}
			if dst, fits = appendOptional(dst, batch, item, appendItem); !fits {
				return dst, false
			}
		}
		return dst, true
	}
}
