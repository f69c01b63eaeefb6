package expr

import (
	"bytes"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/cockroachdb/apd/v3"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/base/decimal"
)

// number types a literal by its spelling.
func (c *compiler) number(text string) *Expr {
	t := doubleType
	if n, err := strconv.ParseInt(text, 10, 64); err == nil && fits(n, 32) {
		return Constant(intType, integer(n))
	} else if err == nil {
		return Constant(bigintType, integer(n))
	} else if !strings.ContainsAny(text, "eE") {
		whole, fraction, _ := strings.Cut(text, ".")
		t = decimalType(max(len(strings.TrimLeft(whole, "-0")), 1)+len(fraction), len(fraction))
	}
	v := numberParser(t)(&Row{Batch: new(change.Batch)}, change.Value{Bytes: []byte(text)})
	if v.State == change.Null {
		return c.failf("the number is too large")
	}
	return Constant(t, v)
}

func fits(n int64, bits int) bool { return n<<(64-bits)>>(64-bits) == n }

func floatBits(t change.Type) int {
	if t.Kind == change.Float32 {
		return 32
	}
	return 64
}

func floatValue(f float64, t change.Type) change.Value {
	if t.Kind == change.Float32 {
		f = float64(float32(f))
	}
	return change.FloatValue(f)
}

var floatText = regexp.MustCompile(`^[-+]?(NaN|Infinity|(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?)$`)

func numberParser(to change.Type) converter {
	fromDecimal := numberConverter(numericType, to)
	return func(r *Row, v change.Value) change.Value {
		text := bytes.TrimSpace(v.Bytes)
		if !floatText.Match(text) || to.Kind == change.Int && bytes.ContainsAny(text, "eE") {
			return null
		}
		if isFloat(to) {
			f, err := strconv.ParseFloat(string(text), floatBits(to))
			return orNull(change.FloatValue(f), err == nil)
		}
		grown, ok := decimal.AppendPlain(r.Batch.Scratch, bytes.TrimPrefix(text, []byte("+")), 0)
		if !ok {
			return null
		}
		return fromDecimal(r, r.keep(grown))
	}
}

func numberConverter(from, to change.Type) converter {
	switch {
	case to.Kind == change.Bool:
		if !isInteger(from) {
			return nil
		}
		return func(_ *Row, v change.Value) change.Value { return boolean(v.Int != 0) }
	case from.Kind == change.Decimal:
		return fromDecimal(from, to)
	case isFloat(from):
		return fromFloat(to)
	case to.Kind == change.Int:
		return func(_ *Row, v change.Value) change.Value {
			return orNull(v, fits(v.Int, to.Precision) && (v.Int >= 0 || from.Kind != change.Uint))
		}
	}
	convert := fromDecimal(numericType, to)
	return func(r *Row, v change.Value) change.Value {
		if from.Kind == change.Uint {
			return convert(r, r.keep(strconv.AppendUint(r.Batch.Scratch, uint64(v.Int), 10)))
		}
		return convert(r, r.keep(strconv.AppendInt(r.Batch.Scratch, v.Int, 10)))
	}
}

func fromFloat(to change.Type) converter {
	if isFloat(to) {
		return func(_ *Row, v change.Value) change.Value {
			narrowed := floatValue(v.Float(), to)
			return orNull(narrowed, math.IsInf(narrowed.Float(), 0) == math.IsInf(v.Float(), 0))
		}
	}
	convert := fromDecimal(numericType, to)
	return func(r *Row, v change.Value) change.Value {
		f := v.Float()
		if math.IsNaN(f) || math.IsInf(f, 0) {
			return null
		}
		if to.Kind == change.Int {
			return orNull(integer(int64(f)), f >= math.MinInt64 && f < math.MaxInt64 && fits(int64(f), to.Precision))
		}
		return convert(r, r.keep(strconv.AppendFloat(r.Batch.Scratch, f, 'f', -1, 64)))
	}
}

func fromDecimal(from, to change.Type) converter {
	switch {
	case isFloat(to):
		return func(_ *Row, v change.Value) change.Value {
			f, err := strconv.ParseFloat(string(v.Bytes), floatBits(to))
			return orNull(change.FloatValue(f), err == nil)
		}
	case to.Kind == change.Int:
		return func(_ *Row, v change.Value) change.Value {
			whole, _ := splitDecimal(v.Bytes)
			n, err := strconv.ParseInt(string(whole), 10, to.Precision)
			return orNull(integer(n), err == nil)
		}
	case to.Precision == 0, from.Precision > 0 && from.Precision <= to.Precision && from.Scale == to.Scale:
		return same
	}
	return func(r *Row, v change.Value) change.Value {
		if _, fraction := splitDecimal(v.Bytes); len(fraction) <= to.Scale {
			return r.decimalText(v.Bytes, to)
		}
		return r.decimal(parseDecimal(v), to)
	}
}

func splitDecimal(text []byte) (whole, fraction []byte) {
	whole, fraction, _ = bytes.Cut(text, []byte("."))
	return whole, fraction
}

// parseDecimal gives NaN for a number beyond the library's exponents, and Row.decimal refuses that.
func parseDecimal(v change.Value) *apd.Decimal {
	d, _, err := apd.NewFromString(string(v.Bytes))
	if err != nil {
		return &apd.Decimal{Form: apd.NaN}
	}
	return d
}

func round(d *apd.Decimal, scale int, mode apd.Rounder) *apd.Decimal {
	if int(d.Exponent) >= -scale {
		return d
	}
	// A number far below the last digit must still move it, when rounding up or down.
	if d.NumDigits()+int64(d.Exponent) < int64(-scale) && !d.IsZero() {
		d.Coeff.SetInt64(1)
		d.Exponent = int32(-scale - 1)
	}
	context := apd.BaseContext.WithPrecision(uint32(d.NumDigits()) + 1)
	context.Rounding = mode
	if _, err := context.Quantize(d, d, int32(-scale)); err != nil {
		d.Form = apd.NaN
	}
	return d
}

// decimal rounds to a type's scale, and gives a null if there are too many digits before the point.
func (r *Row) decimal(d *apd.Decimal, t change.Type) change.Value {
	if t.Precision > 0 {
		d = round(d, t.Scale, apd.RoundHalfUp)
	}
	return r.decimalText(d.Append(nil, 'f'), t)
}

func (r *Row) decimalText(text []byte, t change.Type) change.Value {
	grown, ok := decimal.AppendPlain(r.Batch.Scratch, text, t.Scale)
	v := r.keep(grown)
	whole, _ := splitDecimal(v.Bytes)
	return orNull(v, ok && (t.Precision == 0 || len(bytes.TrimLeft(whole, "-0")) <= t.Precision-t.Scale))
}
