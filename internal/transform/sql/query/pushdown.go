package query

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/base/predicate"
	"github.com/plainrow/plainrow/internal/transform/sql/expr"
	"github.com/plainrow/plainrow/internal/transform/sql/syntax"
)

// Pushdown says what happens to a table's values between the source and a query.
type Pushdown struct {
	// IsFlag reports whether the user has made an integer column a boolean.
	IsFlag func(column string) bool
	// MasksText says that any text may change, since it may hold a document with masked members.
	MasksText bool
}

// Wanted returns a predicate for the rows of a table that a source must read. It is true of each row that passes the
// condition, and of each on which the condition fails, since that must stop the run. The table is as masks leave it.
func (q *Query) Wanted(table *change.Table, before Pushdown) *predicate.Predicate {
	if q.Where == nil {
		return nil
	}
	alone := *q
	alone.Memory, alone.Masker = nil, nil
	if _, err := alone.bind(table); err != nil {
		return nil // the first row tells the user
	}
	p := pusher{binder: alone.binder(table), before: before}
	return p.rows(q.Where, outcome{truth: true})
}

// outcome is what a condition gives: a truth, perhaps or NULL, and always or a failure.
type outcome struct{ truth, orNull bool }

// pusher finds predicates that are true at least where a condition has an outcome. Where in doubt, it gives nil.
type pusher struct {
	*binder
	before Pushdown
}

func (p pusher) rows(n *syntax.Node, want outcome) *predicate.Predicate {
	if n.Kind == syntax.Call {
		switch n.Name {
		case "NOT":
			return p.rows(n.Arguments[0], outcome{!want.truth, want.orNull})
		case "AND", "OR":
			return p.connective(n, want)
		case "IS TRUE", "IS FALSE":
			asked := n.Name == "IS TRUE"
			return p.rows(n.Arguments[0], outcome{truth: asked == want.truth, orNull: !want.truth})
		}
	}
	condition, err := p.scope().Condition(n)
	if err != nil {
		return nil // it follows an operand that rules the table out
	}
	if v, isConstant := condition.Constant(); isConstant {
		if v.State == change.Null && want.orNull || v.State == change.Present && v.Int != 0 == want.truth {
			return nil
		}
		return predicate.AnyOf()
	}
	switch {
	case n.Kind == syntax.Column:
		return p.flag(n, want)
	case n.Name == "IS NULL":
		return p.isNull(n.Arguments[0], want)
	case n.Name == "LIKE":
		return p.like(n, want)
	case n.Name == "IN", n.Name == "BETWEEN", opposites[predicate.Op(n.Name)] != "":
		return p.comparison(n, want)
	}
	return nil
}

func (p pusher) connective(n *syntax.Node, want outcome) *predicate.Predicate {
	if needsBoth := n.Name == "AND" == want.truth; needsBoth {
		want.orNull = true // a NULL does not excuse a failure of the other operand
		return predicate.AllOf(p.rows(n.Arguments[0], want), p.rows(n.Arguments[1], want))
	}
	return predicate.AnyOf(p.rows(n.Arguments[0], want), p.rows(n.Arguments[1], want))
}

// operand is a column that reaches the condition with the source's values.
type operand struct {
	change.Column
	// isFlag says that an integer other than 0 and 1 may make the condition fail.
	isFlag bool
}

// operandOf reports false for any other expression.
func (p pusher) operandOf(n *syntax.Node) (o operand, ok bool) {
	if n.Kind != syntax.Column {
		return o, false
	}
	f, err := p.column(n)
	if err != nil || f.index < 0 {
		return o, false
	}
	o.Column = p.table.Columns[f.index]
	o.isFlag = isInteger(o.Type) && (f.Type.Kind == change.Bool || p.before.IsFlag(o.Name))
	keepsValues := !f.isConverted || expr.HoldsAll(o.Type, f.Type) || o.isFlag && f.Type.Kind == change.Bool
	return o, keepsValues && !o.Masked
}

func (o operand) test(op predicate.Op, value string) *predicate.Predicate {
	return &predicate.Predicate{Op: op, Column: o.Name, Value: value}
}

// orOthers adds the rows on which a test of the value fails, and those where it is NULL if they are wanted.
func (o operand) orOthers(tested *predicate.Predicate, want outcome) *predicate.Predicate {
	all := []*predicate.Predicate{tested, o.test(predicate.IsRaw, "")}
	if o.isFlag {
		all = append(all, o.test(predicate.Less, "0"), o.test(predicate.Greater, "1"))
	}
	if want.orNull {
		all = append(all, o.test(predicate.IsNull, ""))
	}
	return predicate.AnyOf(all...)
}

// flag is for a column that is a condition by itself.
func (p pusher) flag(n *syntax.Node, want outcome) *predicate.Predicate {
	o, ok := p.operandOf(n)
	if !ok || !isInteger(o.Type) && o.Type.Kind != change.Bool {
		return nil
	}
	o.isFlag = isInteger(o.Type)
	if want.truth {
		return o.orOthers(o.test(predicate.Equal, "1"), want)
	}
	return o.orOthers(o.test(predicate.Equal, "0"), want)
}

func (p pusher) isNull(n *syntax.Node, want outcome) *predicate.Predicate {
	o, ok := p.operandOf(n)
	switch {
	case !ok:
		return nil
	case !want.truth:
		return o.test(predicate.IsNotNull, "")
	case hasDate(o.Type): // --zero-dates may make a raw value NULL
		return predicate.AnyOf(o.test(predicate.IsNull, ""), o.test(predicate.IsRaw, ""))
	}
	return o.test(predicate.IsNull, "")
}

// like goes by what precedes the pattern's first wildcard.
func (p pusher) like(n *syntax.Node, want outcome) *predicate.Predicate {
	o, ok := p.operandOf(n.Arguments[0])
	pattern := n.Arguments[1]
	isSimple := len(n.Arguments) == 2 && pattern.Kind == syntax.String
	if !ok || !want.truth || !isSimple || o.Type.Kind != change.Text || p.before.MasksText {
		return nil
	}
	prefix := pattern.Name
	if end := strings.IndexAny(prefix, `%_\`); end >= 0 {
		prefix = prefix[:end]
	}
	last, size := utf8.DecodeLastRuneInString(prefix)
	if prefix == "" || !isPlainText(prefix) || !utf8.ValidRune(last+1) {
		return nil
	}
	above := prefix[:len(prefix)-size] + string(last+1)
	return o.orOthers(predicate.AllOf(o.test(predicate.AtLeast, prefix), o.test(predicate.Less, above)), want)
}

var (
	opposites = map[predicate.Op]predicate.Op{
		predicate.Equal: predicate.NotEqual, predicate.NotEqual: predicate.Equal,
		predicate.Less: predicate.AtLeast, predicate.AtLeast: predicate.Less,
		predicate.Greater: predicate.AtMost, predicate.AtMost: predicate.Greater,
	}
	mirrored = strings.NewReplacer("<>", "<>", "<", ">", ">", "<")
)

// comparison is for one column and constants.
func (p pusher) comparison(n *syntax.Node, want outcome) *predicate.Predicate {
	name, place := n.Name, 0
	o, ok := p.operandOf(n.Arguments[0])
	if !ok && opposites[predicate.Op(name)] != "" {
		name, place = mirrored.Replace(name), 1
		o, ok = p.operandOf(n.Arguments[1])
	}
	if !ok || o.Type.Kind == change.Text && p.before.MasksText {
		return nil
	}
	values, ok := p.constants(n, place, o)
	if !ok {
		return nil
	}
	// The flag rule may yet make this column a boolean, whose other values only an integer is compared with.
	o.isFlag = o.isFlag || o.MaybeFlag && !hasOnlyIntegers(n)

	ops, join := []predicate.Op{predicate.Op(name)}, predicate.AnyOf
	switch name {
	case "IN":
		ops = slices.Repeat([]predicate.Op{predicate.Equal}, len(values))
	case "BETWEEN":
		ops = []predicate.Op{predicate.AtLeast, predicate.AtMost}
	}
	if needsAll := name == "BETWEEN" == want.truth; needsAll {
		join = predicate.AllOf
	}
	var tests []*predicate.Predicate
	for i, op := range ops {
		if !want.truth {
			op = opposites[op]
		}
		tests = append(tests, o.test(op, values[i]))
	}
	return o.orOthers(join(tests...), want)
}

// hasOnlyIntegers reports whether all the constants of a comparison are written as small integers.
func hasOnlyIntegers(n *syntax.Node) bool {
	return !slices.ContainsFunc(n.Arguments, func(argument *syntax.Node) bool {
		isInteger := argument.Kind == syntax.Number && !strings.ContainsAny(argument.Name, ".eE")
		return argument.Kind != syntax.Column && !isInteger
	})
}

// constants spells all operands but the column, which is the one at place.
func (p pusher) constants(n *syntax.Node, place int, o operand) (values []string, ok bool) {
	common, operands, err := p.scope().Operands(n)
	if err != nil {
		return nil, false
	}
	for _, e := range slices.Delete(operands, place, place+1) {
		v, isConstant := e.Constant()
		if !isConstant || v.State != change.Present {
			return nil, false
		}
		text, ok := spellConstant(v, common, o.Type)
		if !ok {
			return nil, false
		}
		values = append(values, text)
	}
	return values, true
}
