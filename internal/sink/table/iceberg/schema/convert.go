package schema

import (
	"bytes"
	"math"
	"strconv"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/base/decimal"
	"github.com/plainrow/plainrow/internal/format/parquetfile"
	"github.com/plainrow/plainrow/internal/sink/table"
)

// Converter gives a value a field's type, or makes it Raw if that type cannot hold it exactly. A value that is NULL,
// Missing or Raw stays as it is. New bytes go into the batch. It is for one goroutine.
type Converter func(batch *change.Batch, v *change.Value)

// NewConverter returns nil where no value needs one.
func NewConverter(from, to change.Type) Converter {
	if isVerbatim(from, to) {
		return nil
	}
	return orRaw(from, newCast(from, to))
}

func orRaw(from change.Type, try cast) Converter {
	spell := toText(from)
	return func(batch *change.Batch, v *change.Value) {
		if v.State != change.Present && v.State != change.List || try(batch, v) {
			return
		}
		spell(batch, v)
		v.State = change.Raw
	}
}

// cast changes a value that is Present or a List. If it cannot do so exactly, it leaves it and returns false.
type cast func(batch *change.Batch, v *change.Value) bool

func always(*change.Batch, *change.Value) bool { return true }

func never(*change.Batch, *change.Value) bool { return false }

func isVerbatim(from, to change.Type) bool {
	switch to.Kind {
	case change.Text:
		// A string of unknown type loses its quotes, so that it stays the same once it is given a type.
		return from.Kind == change.Text || from.Kind == change.JSON && from.Form != change.Untyped
	case change.Float64:
		return from.Kind == change.Float32 || from.Kind == change.Float64
	case change.Bool, change.Binary, change.Float32:
		return from.Kind == to.Kind
	}
	return false
}

func newCast(from, to change.Type) cast {
	switch {
	case isVerbatim(from, to):
		return always
	case to.Kind == change.Text:
		return toText(from)
	case from.Kind == change.Int && to.Kind == change.Int:
		return func(_ *change.Batch, v *change.Value) bool { return fitsBits(v.Int, to.Precision) }
	case from.Kind == change.Uint && to.Kind == change.Int:
		return func(_ *change.Batch, v *change.Value) bool { return v.Int >= 0 && fitsBits(v.Int, to.Precision) }
	case isExactNumber(from.Kind) && isExactNumber(to.Kind):
		return toNumber(from, to)
	case from.Kind == change.Float64 && to.Kind == change.Float32:
		return isFloat32
	case from.Kind != to.Kind:
		return never
	case to.Kind == change.Date:
		return func(_ *change.Batch, v *change.Value) bool { return fitsBits(v.Int, 32) }
	case to.Kind == change.DateTime, to.Kind == change.Instant:
		return isMicroseconds
	case to.Kind == change.Array && from.Element != nil && to.Element != nil:
		return toList(newCast(*from.Element, *to.Element))
	}
	return never
}

func fitsBits(n int64, bits int) bool {
	return bits == 0 || bits >= 64 || n >= -1<<(bits-1) && n < 1<<(bits-1)
}

func isFloat32(_ *change.Batch, v *change.Value) bool {
	f := v.Float()
	return math.IsNaN(f) || float64(float32(f)) == f
}

func isMicroseconds(_ *change.Batch, v *change.Value) bool {
	const mostSeconds = math.MaxInt64/1_000_000 - 1
	return v.Nanos%1000 == 0 && v.Int <= mostSeconds && v.Int >= -mostSeconds
}

func keep(batch *change.Batch, v *change.Value, text []byte) {
	v.Lend(batch.Keep(append(batch.Scratch, text...)))
}

func toText(from change.Type) cast {
	spell := table.Speller(from)
	var text []byte
	return func(batch *change.Batch, v *change.Value) bool {
		text = spell(text[:0], batch, v)
		keep(batch, v, text)
		return true
	}
}

// toTimeScale is for a time of day that is held as text. It adds or removes only zeros.
func toTimeScale(scale int) Converter {
	var text []byte
	return func(batch *change.Batch, v *change.Value) {
		if v.State != change.Present {
			return
		}
		whole, fraction, _ := bytes.Cut(trimFraction(v.Bytes), []byte("."))
		text = append(text[:0], whole...)
		if scale > 0 || len(fraction) > 0 {
			text = append(append(text, '.'), fraction...)
		}
		for range scale - len(fraction) {
			text = append(text, '0')
		}
		keep(batch, v, text)
	}
}

// toNumber goes by the digits.
func toNumber(from, to change.Type) cast {
	var digits, scaled []byte
	return func(batch *change.Batch, v *change.Value) bool {
		if from.Kind == change.Decimal && to.Kind == change.Decimal && fitsDecimal(v.Bytes, to) {
			return true
		}
		digits = appendDigits(digits[:0], from.Kind, v)
		var isNumber bool
		scaled, isNumber = decimal.AppendPlain(scaled[:0], trimFraction(digits), max(to.Scale, 0))
		switch {
		case !isNumber:
			return false
		case to.Kind != change.Decimal:
			return parseInteger(scaled, to, v)
		case !fitsDecimal(scaled, to):
			return false
		}
		keep(batch, v, scaled)
		return true
	}
}

func appendDigits(dst []byte, kind change.Kind, v *change.Value) []byte {
	switch kind {
	case change.Decimal:
		return append(dst, v.Bytes...)
	case change.Uint:
		return strconv.AppendUint(dst, uint64(v.Int), 10)
	}
	return strconv.AppendInt(dst, v.Int, 10)
}

func trimFraction(digits []byte) []byte {
	if !bytes.Contains(digits, []byte(".")) {
		return digits
	}
	return bytes.TrimSuffix(bytes.TrimRight(digits, "0"), []byte("."))
}

// fitsDecimal also takes a source's type, which may be wider than Iceberg's.
func fitsDecimal(digits []byte, t change.Type) bool {
	if t.Precision == 0 {
		return true
	}
	if t.Precision > parquetfile.MostDigits {
		_, fraction, _ := bytes.Cut(digits, []byte("."))
		return len(fraction) == t.Scale
	}
	_, _, fits := decimal.Int128(digits, t.Precision, t.Scale)
	return fits
}

func parseInteger(digits []byte, to change.Type, v *change.Value) bool {
	if to.Kind == change.Uint {
		n, err := strconv.ParseUint(string(digits), 10, 64)
		if err != nil {
			return false
		}
		*v = change.Value{Int: int64(n)}
		return true
	}
	n, err := strconv.ParseInt(string(digits), 10, 64)
	if err != nil || !fitsBits(n, to.Precision) || to.Kind == change.Bool && uint64(n) > 1 {
		return false
	}
	*v = change.Value{Int: n}
	return true
}

// toList fails for a list in a list, since Iceberg's type says how deep they nest.
func toList(castItem cast) cast {
	return func(batch *change.Batch, v *change.Value) bool {
		list, items := batch.NewList(len(batch.Items(v)))
		copy(items, batch.Items(v))
		for i := range items {
			isNull := items[i].State == change.Null
			if !isNull && (items[i].State != change.Present || !castItem(batch, &items[i])) {
				return false
			}
		}
		*v = list
		return true
	}
}
