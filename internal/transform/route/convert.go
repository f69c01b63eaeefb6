package route

import (
	"bytes"
	"strconv"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/base/calendar"
	"github.com/plainrow/plainrow/internal/format/jsonvalue"
)

// converter rewrites a value in place.
type converter func(*change.Batch, *change.Value)

// converterFor takes a type that commonType has made of from. It returns nil if values need no change.
func converterFor(from, to change.Type) converter {
	if from.Kind == change.Bool && (isExact(to) || isFloat(to)) {
		return fromFlag(converterFor(flagType, to))
	}
	convert := presentConverter(from, to)
	if convert == nil {
		return nil
	}
	return func(batch *change.Batch, v *change.Value) {
		if v.State == change.Present || v.State == change.List {
			convert(batch, v)
		}
	}
}

// fromFlag gives back the numbers that a boolean could not hold. next may be nil.
func fromFlag(next converter) converter {
	return func(batch *change.Batch, v *change.Value) {
		if v.State == change.Raw {
			if n, err := strconv.ParseInt(string(v.Bytes), 10, flagType.Precision); err == nil {
				*v = change.Value{Int: n, Reread: v.Reread}
			}
		}
		if next != nil {
			next(batch, v)
		}
	}
}

// presentConverter is for values that are there.
func presentConverter(from, to change.Type) converter {
	var style jsonvalue.Style
	switch {
	case to.Form == change.Untyped && from.Kind != change.JSON:
		return spelled(style.Appender(from))
	case to.Kind == change.Decimal && (from.Kind != change.Decimal || to.Precision > 0 && from.Scale != to.Scale):
		return spelled(withScale(style.Text(from), to.Scale))
	case from.Kind == to.Kind:
		return nil
	case to.Kind == change.Text, to.Kind == change.Binary:
		return spelled(style.Text(from))
	case to.Kind == change.Float64 && from.Kind == change.Float32:
		return widenFloat
	case to.Kind == change.Float64:
		return func(_ *change.Batch, v *change.Value) { v.Int = change.FloatValue(float64(v.Int)).Int }
	case to.Kind == change.DateTime:
		return func(_ *change.Batch, v *change.Value) { v.Int, v.Nanos = v.Int*calendar.SecondsPerDay, 0 }
	}
	return nil
}

func spelled(spell jsonvalue.Appender) converter {
	return func(batch *change.Batch, v *change.Value) {
		text := batch.Keep(spell(batch.Scratch, batch, v))
		*v = change.Value{Bytes: text, Reread: v.Reread, Likeness: v.Likeness}
	}
}

// withScale adds zeros up to so many digits of fraction.
func withScale(spell jsonvalue.Appender, scale int) jsonvalue.Appender {
	return func(dst []byte, batch *change.Batch, v *change.Value) []byte {
		start := len(dst)
		dst = spell(dst, batch, v)
		_, fraction, hasPoint := bytes.Cut(dst[start:], []byte("."))
		if !hasPoint && scale > 0 {
			dst = append(dst, '.')
		}
		for range scale - len(fraction) {
			dst = append(dst, '0')
		}
		return dst
	}
}

// widenFloat keeps the digits that the shard's own record would have, so that 0.1 stays 0.1.
func widenFloat(_ *change.Batch, v *change.Value) {
	var room [32]byte
	digits := strconv.AppendFloat(room[:0], v.Float(), 'g', -1, 32)
	wide, _ := strconv.ParseFloat(string(digits), 64) // it reads all that AppendFloat writes
	v.Int = change.FloatValue(wide).Int
}
