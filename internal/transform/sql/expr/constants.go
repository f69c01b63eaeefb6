package expr

import (
	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/transform/sql/syntax"
)

// Constant returns the value of an expression that has the same for all rows.
func (e *Expr) Constant() (v change.Value, isConstant bool) {
	if !e.constant {
		return v, false
	}
	return e.value(), true
}

// Operands compiles those of a comparison, an IN or a BETWEEN, and gives them the type in which it compares them.
func (s Scope) Operands(comparison *syntax.Node) (change.Type, []*Expr, error) {
	c := compiler{Scope: s, node: comparison}
	var operands []*Expr
	for _, argument := range comparison.Arguments {
		operands = append(operands, c.unmasked(c.compile(argument)))
	}
	t, operands := c.unify(operands)
	return t, operands, c.err
}

// HoldsAll reports whether a column keeps each of its values as it is when it is declared as another type.
func HoldsAll(actual, declared change.Type) bool {
	actual, declared = Signed(actual), Signed(declared)
	switch {
	case isTimestamp(actual):
		return declared.Kind == actual.Kind && declared.Scale >= actual.Scale
	case actual.Kind == change.Int && declared.Kind == change.Int:
		return declared.Precision >= actual.Precision
	case declared.Kind == change.Decimal && (actual.Kind == change.Int || actual.Kind == change.Decimal):
		actual = asDecimalType(actual)
		hasRoom := declared.Precision-declared.Scale >= actual.Precision-actual.Scale
		return actual.Precision > 0 && hasRoom && declared.Scale >= actual.Scale
	}
	return false
}
