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

// Type returns the type that a column has in the file. Beside Iceberg's types, a file has
// small integers, JSON and arrays of arrays.
func (o Encoding) Type(t change.Type) change.Type {
	isInteger := t.Kind == change.Int || t.Kind == change.Uint
	switch {
	case t.Kind == change.Array:
		return change.Type{Kind: change.Array, Element: new(o.Type(*t.Element))}
	case t.Form == change.Untyped, t.Kind == change.Decimal && o.Decimals == decimal.AsString:
		return change.Type{Kind: change.Text}
	case t.Kind == change.Decimal && o.Decimals == decimal.AsDouble:
		return change.Type{Kind: change.Float64}
	case t.Kind == change.JSON:
		return change.Type{Kind: change.JSON}
	case isInteger && parquetfile.SignedBits(t) <= 8:
		return change.Type{Kind: change.Int, Precision: 8}
	case isInteger && parquetfile.SignedBits(t) <= 16:
		return change.Type{Kind: change.Int, Precision: 16}
	}
	return parquetfile.ScalarType(t)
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
		if t.Kind == change.Uint {
			return unsignedAppender(stored.Precision - 1)
		}
		return signedAppender(stored.Precision)
	case change.Date:
		return signedAppender(32)
	case change.Float32, change.Float64:
		if t.Kind == change.Decimal {
			return appendNearestDouble
		}
		return appendFloat
	case change.Decimal:
		if t.Kind == change.Uint {
			return appendUnsignedDigits
		}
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

func appendUnsignedDigits(dst []byte, _ *change.Batch, v *change.Value) ([]byte, bool) {
	var room [20]byte
	return appendString(dst, strconv.AppendUint(room[:0], uint64(v.Int), 10)), true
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
