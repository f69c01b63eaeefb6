package expr

import (
	"bytes"
	"cmp"
	"math"
	"slices"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/base/decimal"
)

func keyword(name string) *Expr {
	switch name {
	case "NULL":
		return nullLiteral
	case "TRUE", "FALSE":
		return Constant(booleanType, boolean(name == "TRUE"))
	}
	return Constant(change.Type{Kind: unitKind}, change.Value{Bytes: []byte(name)})
}

// unordered is how NaN compares with anything.
const unordered = 2

// order returns -1, 0, 1 or unordered for two values that are present.
type order func(a, b change.Value) int

// orderOf returns nil for a type whose values cannot be compared.
func orderOf(t change.Type) order {
	switch {
	case isFloat(t):
		return func(a, b change.Value) int {
			if math.IsNaN(a.Float()) || math.IsNaN(b.Float()) {
				return unordered
			}
			return cmp.Compare(a.Float(), b.Float())
		}
	case t.Kind == change.Decimal:
		return func(a, b change.Value) int { return decimal.Compare(a.Bytes, b.Bytes) }
	case isText(t), t.Kind == change.Binary:
		return func(a, b change.Value) int { return bytes.Compare(a.Bytes, b.Bytes) }
	case isTimestamp(t):
		return func(a, b change.Value) int { return cmp.Or(cmp.Compare(a.Int, b.Int), cmp.Compare(a.Nanos, b.Nanos)) }
	case t.Kind == change.Array, t.Form == change.Untyped:
		return nil
	}
	return func(a, b change.Value) int { return cmp.Compare(a.Int, b.Int) }
}

func (c *compiler) comparable(all []*Expr) (order, []*Expr) {
	t, all := c.unify(all)
	compare := orderOf(t)
	if compare == nil {
		c.failf("one %s cannot be compared with another", TypeName(t))
	}
	return compare, all
}

func comparison(accepted ...int) function {
	return function{2, 2, func(c *compiler, a []*Expr) *Expr {
		compare, a := c.comparable(a)
		return strict(booleanType, a, func(_ *Row, v []change.Value) change.Value {
			return boolean(slices.Contains(accepted, compare(v[0], v[1])))
		})
	}}
}

// connective is OR if TRUE decides it, and AND if FALSE does.
// An operand that decides it excuses a failure of the other.
func connective(decisive bool) function {
	return function{2, 2, func(c *compiler, a []*Expr) *Expr {
		a = c.allAs(a, booleanType)
		return &Expr{Type: booleanType, Eval: func(r *Row) change.Value {
			earlier := r.Err
			var failure error
			result := connect(decisive, len(a), func(i int) change.Value {
				r.Err = nil
				v := a[i].get(r)
				if failure == nil {
					failure = r.Err
				}
				return orNull(v, r.Err == nil)
			})
			r.Err = earlier
			if failure != nil && result.State == change.Null {
				return r.fail(failure)
			}
			return result
		}}
	}}
}

func connect(decisive bool, n int, operand func(int) change.Value) change.Value {
	result := boolean(!decisive)
	for i := range n {
		if v := operand(i); v.State == change.Null {
			result = null
		} else if v.Int != 0 == decisive {
			return v
		}
	}
	return result
}

func (o order) is(a, b change.Value, accepted ...int) change.Value {
	if a.State == change.Null || b.State == change.Null {
		return null
	}
	return boolean(slices.Contains(accepted, o(a, b)))
}

func (o order) equal(a, b change.Value) bool { return o.is(a, b, 0).Int != 0 }

func in(c *compiler, a []*Expr) *Expr {
	compare, a := c.comparable(a)
	return mapped(booleanType, a[0], func(r *Row, v change.Value) change.Value {
		return connect(true, len(a)-1, func(i int) change.Value { return compare.is(v, a[i+1].get(r), 0) })
	})
}

func between(c *compiler, a []*Expr) *Expr {
	compare, a := c.comparable(a)
	return mapped(booleanType, a[0], func(r *Row, v change.Value) change.Value {
		return connect(false, 2, func(i int) change.Value { return compare.is(v, a[i+1].get(r), 0, 1-2*i) })
	})
}

func isDistinct(c *compiler, a []*Expr) *Expr {
	compare, a := c.comparable(a)
	return &Expr{Type: booleanType, Eval: func(r *Row) change.Value {
		x, y := a[0].get(r), a[1].get(r)
		return boolean(!compare.equal(x, y) && (x.State != change.Null || y.State != change.Null))
	}}
}

// isNull takes a Raw value for what it is, which is not NULL.
func isNull(_ *compiler, a []*Expr) *Expr {
	return &Expr{Type: booleanType, Eval: func(r *Row) change.Value {
		v := a[0].Eval(r)
		if v.State == change.Missing {
			return a[0].get(r)
		}
		return boolean(v.State == change.Null)
	}}
}

func isTruth(truth bool) function {
	return function{1, 1, func(c *compiler, a []*Expr) *Expr {
		e := c.as(a[0], booleanType)
		return &Expr{Type: booleanType, Eval: func(r *Row) change.Value {
			v := e.get(r)
			return boolean(v.State == change.Present && v.Int != 0 == truth)
		}}
	}}
}

// branches takes apart when, then, ... else.
func branches(a []*Expr) (whens, results []*Expr) {
	for ; len(a) > 1; a = a[2:] {
		whens = append(whens, a[0])
		results = append(results, a[1])
	}
	return whens, append(results, a[0])
}

func searchedCase(c *compiler, a []*Expr) *Expr {
	whens, results := branches(a)
	whens = c.allAs(whens, booleanType)
	t, results := c.unify(results)
	return &Expr{Type: t, Eval: func(r *Row) change.Value {
		i := 0
		for i < len(whens) && !whens[i].Holds(r) {
			i++
		}
		return results[i].get(r)
	}}
}

func simpleCase(c *compiler, a []*Expr) *Expr {
	whens, results := branches(a[1:])
	compare, whens := c.comparable(append(whens, a[0]))
	t, results := c.unify(results)
	return &Expr{Type: t, Eval: func(r *Row) change.Value {
		i, last := 0, len(whens)-1
		for v := whens[last].get(r); i < last && !compare.equal(v, whens[i].get(r)); {
			i++
		}
		return results[i].get(r)
	}}
}

func coalesce(c *compiler, a []*Expr) *Expr {
	t, a := c.unify(a)
	return &Expr{Type: t, Eval: func(r *Row) change.Value {
		for _, e := range a {
			if v := e.get(r); v.State != change.Null {
				return v
			}
		}
		return null
	}}
}

func nullIf(c *compiler, a []*Expr) *Expr {
	compare, common := c.comparable(a)
	return c.cast(mapped(common[0].Type, common[0], func(r *Row, v change.Value) change.Value {
		return orNull(v, !compare.equal(v, common[1].get(r)))
	}), nullIfType(a[0].Type, common[0].Type))
}

// nullIfType is that of the first argument, unless the way back from the common type could lose digits.
func nullIfType(first, common change.Type) change.Type {
	if isOpen(first) || isFloat(common) || first.Kind == change.Bool {
		return common
	}
	return Signed(first)
}

// extreme is GREATEST for 1 and LEAST for -1.
func extreme(direction int) function {
	return function{1, many, func(c *compiler, a []*Expr) *Expr {
		compare, a := c.comparable(a)
		return strict(a[0].Type, a, func(_ *Row, all []change.Value) change.Value {
			best := all[0]
			for _, v := range all[1:] {
				if compare(v, best) == direction {
					best = v
				}
			}
			return best
		})
	}}
}
