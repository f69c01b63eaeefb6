package expr

import (
	"bytes"
	"fmt"
	"strconv"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/transform/sql/syntax"
)

// Declared returns the type that a column has once it is declared as another. A declaration
// never takes away a zone or digits of a second, and it leaves arrays and bits as they are.
func Declared(actual, declared change.Type) change.Type {
	switch {
	case actual.Kind == change.Array && declared.Kind == change.Array,
		actual.Form == change.Bits && declared.Kind == change.Binary:
		return actual
	case isTimestamp(actual) && isTimestamp(declared), actual.Kind == change.Time && declared.Kind == change.Time:
		return change.Type{Kind: max(actual.Kind, declared.Kind), Scale: max(actual.Scale, declared.Scale)}
	}
	return declared
}

// Declare gives e the type of the column that it fills. Unlike a cast, it fails on a value that it would change.
func (s Scope) Declare(e *Expr, column string, line int, declared change.Type) (*Expr, error) {
	to := Declared(e.Type, declared)
	if e.Masked || e.Type.Kind == to.Kind && TypeName(e.Type) == TypeName(to) {
		return e, nil
	}
	if e.Type.Kind == 0 {
		return Constant(to, null), nil
	}
	whole := recovered(e, to)
	convert := s.conversions().exactConverter(whole.Type, to)
	if convert == nil {
		return nil, syntax.Errorf(line, "column %s is declared %s, but its values are %s",
			column, TypeName(declared), TypeName(e.Type))
	}
	problem := fmt.Errorf("column %s is declared %s on line %d, "+
		"which cannot hold one of its values exactly; they are %s",
		column, TypeName(declared), line, TypeName(e.Type))
	result := &Expr{Type: to, column: column, Eval: func(r *Row) change.Value {
		v := whole.Eval(r)
		if v.State != change.Present && v.State != change.List {
			return v
		}
		converted := convert(r, v)
		converted.Reread = v.Reread
		if converted.State == change.Null {
			return r.fail(problem)
		}
		return converted
	}}
	if e.constant {
		return fold(result), nil
	}
	return result, nil
}

func (c conversions) exactConverter(from, to change.Type) converter {
	forth := c.converter(from, to)
	switch {
	case from.Form == change.Set && to.Kind == change.Text:
		return joinLabels
	case isInteger(from) && to.Kind == change.Bool:
		return flagConverter(from)
	case forth == nil, to.Kind == change.Text, to.Kind == change.JSON, isNumber(from) && isFloat(to), isInteger(from):
		return forth
	case isText(from):
		return nil
	case isFloat(from) && to.Kind == change.Decimal:
		// The digits that a FLOAT is printed with are its value, and not those of the DOUBLE that it equals.
		text, parse := c.printer(from), c.parser(to)
		forth = func(r *Row, v change.Value) change.Value { return parse(r, text(r, v)) }
	}
	back, compare := c.converter(to, from), orderOf(from)
	if back == nil {
		return nil
	}
	return func(r *Row, v change.Value) change.Value {
		converted := forth(r, v)
		return orNull(converted, converted.State != change.Null && compare.equal(v, back(r, converted)))
	}
}

// flagConverter follows the flag rule: any other integer goes to raw_values.
func flagConverter(from change.Type) converter {
	return func(_ *Row, v change.Value) change.Value {
		if uint64(v.Int) <= 1 {
			return v
		}
		text := strconv.FormatInt(v.Int, 10)
		if from.Kind == change.Uint {
			text = strconv.FormatUint(uint64(v.Int), 10)
		}
		return change.Value{State: change.Raw, Bytes: []byte(text)}
	}
}

func joinLabels(r *Row, v change.Value) change.Value {
	var labels [][]byte
	for _, item := range r.Batch.Items(&v) {
		labels = append(labels, item.Bytes)
	}
	return change.Value{Bytes: bytes.Join(labels, []byte(","))}
}
