package expr

import (
	"math"

	"github.com/cockroachdb/apd/v3"

	"github.com/plainrow/plainrow/change"
)

// operator is one operation for each kind of number.
type operator struct {
	// integers reports whether the result fits 64 bits.
	integers func(a, b int64) (int64, bool)
	floats   func(a, b float64) float64
	decimals func(context *apd.Context, result, a, b *apd.Decimal) (apd.Condition, error)
	// digits gives those of the exact result before and after the point.
	digits  func(a, b change.Type) (whole, scale int)
	divides bool
}

func wholeDigits(t change.Type) int { return t.Precision - t.Scale }

func sumDigits(a, b change.Type) (whole, scale int) {
	return max(wholeDigits(a), wholeDigits(b)) + 1, max(a.Scale, b.Scale)
}

var (
	plus = operator{
		integers: func(a, b int64) (int64, bool) { return a + b, a+b > a == (b > 0) },
		floats:   func(a, b float64) float64 { return a + b },
		decimals: (*apd.Context).Add,
		digits:   sumDigits,
	}
	minus = operator{
		integers: func(a, b int64) (int64, bool) { return a - b, a-b < a == (b > 0) },
		floats:   func(a, b float64) float64 { return a - b },
		decimals: (*apd.Context).Sub,
		digits:   sumDigits,
	}
	times = operator{
		integers: func(a, b int64) (int64, bool) {
			return a * b, a == 0 || a*b/a == b && (a != -1 || b != math.MinInt64)
		},
		floats:   func(a, b float64) float64 { return a * b },
		decimals: (*apd.Context).Mul,
		digits: func(a, b change.Type) (int, int) {
			return wholeDigits(a) + wholeDigits(b) + 1, a.Scale + b.Scale
		},
	}
	divide = operator{
		integers: func(a, b int64) (int64, bool) { return a / b, a != math.MinInt64 || b != -1 },
		floats:   func(a, b float64) float64 { return a / b },
		decimals: quotient,
		divides:  true,
		digits: func(a, b change.Type) (int, int) {
			return wholeDigits(a) + b.Scale, max(6, a.Scale+b.Precision+1)
		},
	}
	modulo = operator{
		integers: func(a, b int64) (int64, bool) { return a % b, true },
		floats:   math.Mod,
		decimals: remainder,
		divides:  true,
		digits: func(a, b change.Type) (int, int) {
			return min(wholeDigits(a), wholeDigits(b)), max(a.Scale, b.Scale)
		},
	}
)

func quotient(context *apd.Context, result, a, b *apd.Decimal) (apd.Condition, error) {
	condition, err := context.WithPrecision(uint32(max(MostDigits, a.NumDigits()))).Quo(result, a, b)
	result.Reduce(result)
	return condition, err
}

func remainder(context *apd.Context, result, a, b *apd.Decimal) (apd.Condition, error) {
	shift := int64(max(a.Exponent-b.Exponent, b.Exponent-a.Exponent))
	return context.WithPrecision(uint32(a.NumDigits()+b.NumDigits()+shift)).Rem(result, a, b)
}

// resultType gives up digits of the fraction beyond the sixth to stay within 38, as Flink does.
func (o operator) resultType(a, b change.Type) change.Type {
	if isWide(a) || isWide(b) {
		return numericType
	}
	whole, scale := o.digits(a, b)
	if whole+scale <= MostDigits {
		return decimalType(max(whole+scale, 1), scale)
	}
	return decimalType(MostDigits, max(MostDigits-whole, min(scale, 6)))
}

func (o operator) compile(c *compiler, a []*Expr) *Expr {
	if e := c.temporalArithmetic(a); e != nil {
		return e
	}
	a = []*Expr{c.numeric(a[0]), c.numeric(a[1])}
	t, _ := commonType(a[0].Type, a[1].Type)
	source := c.source()
	switch t.Kind {
	case change.Int:
		return c.checked(t, a, func(r *Row, v []change.Value) change.Value {
			if o.divides && v[1].Int == 0 {
				return r.failf("%s: division by zero", source)
			}
			n, ok := o.integers(v[0].Int, v[1].Int)
			return orNull(integer(n), ok && fits(n, t.Precision))
		})
	case change.Decimal:
		t = o.resultType(asDecimalType(a[0].Type), asDecimalType(a[1].Type))
		return c.checked(t, c.allAs(a, numericType), func(r *Row, v []change.Value) change.Value {
			x, y := parseDecimal(v[0]), parseDecimal(v[1])
			if o.divides && y.IsZero() {
				return r.failf("%s: division by zero", source)
			}
			var result apd.Decimal
			if _, err := o.decimals(&apd.BaseContext, &result, x, y); err != nil {
				return null
			}
			return r.decimal(&result, t)
		})
	default:
		return strict(t, c.allAs(a, t), func(_ *Row, v []change.Value) change.Value {
			return floatValue(o.floats(v[0].Float(), v[1].Float()), t)
		})
	}
}

// checked is strict for a function whose null means that the result is out of range.
func (c *compiler) checked(t change.Type, arguments []*Expr, apply func(*Row, []change.Value) change.Value) *Expr {
	source := c.source()
	return strict(t, arguments, func(r *Row, v []change.Value) change.Value {
		if result := apply(r, v); result.State != change.Null {
			return result
		}
		return r.failf("%s: the result does not fit %s", source, TypeName(t))
	})
}

// numberFunction applies a function of one number. Integers take the way of decimals.
func (c *compiler) numberFunction(
	e *Expr, t change.Type, floats func(float64) float64, decimals func(*apd.Decimal) *apd.Decimal,
) *Expr {
	if isFloat(t) {
		return mapped(t, e, func(_ *Row, v change.Value) change.Value { return floatValue(floats(v.Float()), t) })
	}
	exact := asDecimalType(t)
	return c.cast(c.checked(exact, []*Expr{c.as(e, numericType)}, func(r *Row, v []change.Value) change.Value {
		return r.decimal(decimals(parseDecimal(v[0])), exact)
	}), t)
}

func sameType(floats func(float64) float64, decimals func(d, x *apd.Decimal) *apd.Decimal) compile {
	return func(c *compiler, a []*Expr) *Expr {
		e := c.numeric(a[0])
		return c.numberFunction(e, e.Type, floats, func(d *apd.Decimal) *apd.Decimal { return decimals(d, d) })
	}
}

func floatSign(f float64) float64 {
	if f == 0 || math.IsNaN(f) {
		return f
	}
	return math.Copysign(1, f)
}

func decimalSign(d, x *apd.Decimal) *apd.Decimal { return d.SetInt64(int64(x.Sign())) }

// toWhole is FLOOR and CEIL.
func toWhole(floats func(float64) float64, mode apd.Rounder) compile {
	return func(c *compiler, a []*Expr) *Expr {
		e := c.numeric(a[0])
		t := e.Type
		t.Scale = 0
		return c.numberFunction(e, t, floats, func(d *apd.Decimal) *apd.Decimal { return round(d, 0, mode) })
	}
}

// toDigits is ROUND and TRUNCATE. A float is rounded by the digits that it is printed with.
func toDigits(mode apd.Rounder) compile {
	return func(c *compiler, a []*Expr) *Expr {
		const furthest = 1000
		e, scale := c.numeric(a[0]), 0
		if len(a) > 1 {
			scale = int(max(-furthest, min(c.literal(a[1], bigintType).Int, furthest)))
		}
		t := e.Type
		if t.Kind == change.Decimal && t.Precision > 0 && scale < t.Scale {
			t = decimalType(wholeDigits(t)+1+max(scale, 0), max(scale, 0))
		}
		return c.numberFunction(e, t, func(f float64) float64 {
			d, err := new(apd.Decimal).SetFloat64(f)
			if err != nil || d.Form != apd.Finite {
				return f
			}
			if f, _ = round(d, scale, mode).Float64(); f == 0 { // too large a result is an infinity
				return 0
			}
			return f
		}, func(d *apd.Decimal) *apd.Decimal { return round(d, scale, mode) })
	}
}

func ofDouble(f func(float64) float64) function {
	apply := func(_ *Row, v []change.Value) change.Value { return change.FloatValue(f(v[0].Float())) }
	return typed(doubleType, apply, doubleType)
}

func power(_ *Row, v []change.Value) change.Value {
	return change.FloatValue(math.Pow(v[0].Float(), v[1].Float()))
}
