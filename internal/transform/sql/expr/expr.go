// Package expr evaluates SQL expressions on rows, with Flink's types and results.
// Where Flink would wrap a number around or turn it into NULL, it fails instead.
package expr

import (
	"fmt"
	"slices"
	"time"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/transform/mask"
	"github.com/plainrow/plainrow/internal/transform/sql/syntax"
)

// Row is what an expression is evaluated on.
type Row struct {
	// Batch holds the memory of results.
	Batch  *change.Batch
	Values []change.Value
	// Event gives the metadata. Old says that Values is its old row.
	Event change.Change
	Old   bool
	// Err is the first failure. Results mean nothing once it is set.
	Err error

	arguments []change.Value
}

// MissingError says that a value was needed which the log does not carry.
type MissingError struct{ Column string }

func (e *MissingError) Error() string { return "the log lacks column " + e.Column }

var null = change.Value{State: change.Null}

func (r *Row) fail(err error) change.Value {
	if r.Err == nil {
		r.Err = err
	}
	return null
}

// failf must never be given a row's values, which may be personal.
func (r *Row) failf(format string, arguments ...any) change.Value {
	return r.fail(fmt.Errorf(format, arguments...))
}

func (r *Row) keep(grown []byte) change.Value { return change.Value{Bytes: r.Batch.Keep(grown)} }

func (r *Row) text(s string) change.Value { return r.keep(append(r.Batch.Scratch, s...)) }

func integer[T int | int64](n T) change.Value { return change.Value{Int: int64(n)} }

func boolean(b bool) change.Value {
	if b {
		return change.Value{Int: 1}
	}
	return change.Value{}
}

// Expr is a compiled expression. It is safe for concurrent use.
type Expr struct {
	Type change.Type
	// Eval gives Raw and Missing values only for a column that is used as it is.
	Eval func(*Row) change.Value
	// Masked says that the value is a mask's ciphertext.
	Masked bool
	// Method is the mask of the column or the member of a document that the expression is.
	Method mask.Method

	// column is the name of the column that the expression is, if it is one.
	column   string
	constant bool
	// member is the name of the masked member that the expression is, if it is one.
	member string
}

// Column returns the column at an index of Row.Values.
func Column(index int, c change.Column) *Expr {
	eval := func(r *Row) change.Value { return r.Values[index] }
	return &Expr{Type: c.Type, Masked: c.Masked, column: c.Name, Eval: eval}
}

// Constant returns an expression whose value is known now.
func Constant(t change.Type, v change.Value) *Expr {
	return &Expr{Type: t, constant: true, Eval: func(*Row) change.Value { return v }}
}

// get returns a value that can be computed with, or a null.
func (e *Expr) get(r *Row) change.Value {
	switch v := e.Eval(r); v.State {
	case change.Raw:
		return r.failf("column %s holds a value that is not a %s, such as a zero date or NaN; "+
			"select the column as it is to get the value in raw_values, or use TRY_CAST to take it as NULL",
			e.column, TypeName(e.Type))
	case change.Missing:
		return r.fail(&MissingError{e.column})
	default:
		v.Reread = false
		return v
	}
}

// Holds reports whether a condition is TRUE.
func (e *Expr) Holds(r *Row) bool {
	v := e.get(r)
	return v.State == change.Present && v.Int != 0
}

// Never reports whether a condition is known not to hold for any row.
func (e *Expr) Never() bool { return e.constant && !e.Holds(nil) }

// value returns that of a constant.
func (e *Expr) value() change.Value { return e.Eval(nil) }

// Scope gives meaning to the names in an expression.
type Scope struct {
	Column func(*syntax.Node) (*Expr, error)
	// MemberMethod gives the mask of a member in a column's documents. It is nil without masks.
	MemberMethod func(column, member string) mask.Method
	// Zone is where an instant has its date and its time of day.
	Zone *time.Location
}

// Compile checks an expression's types and chooses its code.
func (s Scope) Compile(n *syntax.Node) (*Expr, error) {
	c := compiler{Scope: s}
	e := c.compile(n)
	return e, c.err
}

// Condition compiles an expression that must be a BOOLEAN.
func (s Scope) Condition(n *syntax.Node) (*Expr, error) {
	c := compiler{Scope: s, node: n}
	e := c.as(c.unmasked(c.compile(n)), booleanType)
	return e, c.err
}

// compiler keeps its first error, and goes on with NULL in place of what failed.
type compiler struct {
	Scope
	// node is the call that is being compiled.
	node *syntax.Node
	err  error
}

var nullLiteral = Constant(change.Type{}, null)

func (c *compiler) fail(err error) *Expr {
	if c.err == nil {
		c.err = err
	}
	return nullLiteral
}

func (c *compiler) failf(format string, arguments ...any) *Expr {
	return c.fail(syntax.Errorf(c.node.Line, "%s: %s", c.source(), fmt.Sprintf(format, arguments...)))
}

func (c *compiler) needsFlink(what string) *Expr {
	return c.fail(&syntax.Error{Line: c.node.Line, Message: what + " is not built in", NeedsFlink: true})
}

// source is the start of the call's text, for errors.
func (c *compiler) source() string { return fmt.Sprintf("%.80s", c.node.Source) }

func (c *compiler) compile(n *syntax.Node) *Expr {
	defer func(outer *syntax.Node) { c.node = outer }(c.node)
	c.node = n
	switch n.Kind {
	case syntax.Column:
		e, err := c.Column(n)
		if err != nil {
			return c.fail(err)
		}
		return e
	case syntax.Number:
		return c.number(n.Name)
	case syntax.String:
		return Constant(textType, change.Value{Bytes: []byte(n.Name)})
	case syntax.Keyword:
		return keyword(n.Name)
	default:
		return c.call(n)
	}
}

// CheckCalls finds the mistakes that show without a table. n may be nil.
func CheckCalls(n *syntax.Node) error {
	var c compiler
	n.Walk(func(n *syntax.Node) {
		c.node = n
		if n.Kind == syntax.Call {
			c.function()
		}
	})
	return c.err
}

func (c *compiler) function() compile {
	n := c.node
	f, known := functions[n.Name]
	if !known {
		c.needsFlink("the function " + n.Name)
	} else if len(n.Arguments) < f.least || len(n.Arguments) > f.most {
		c.failf("%s does not take %d arguments here", n.Name, len(n.Arguments))
	}
	return f.compile
}

func (c *compiler) call(n *syntax.Node) *Expr {
	compile := c.function()
	var arguments []*Expr
	constant := len(n.Arguments) > 0
	for _, argument := range n.Arguments {
		e := c.compile(argument)
		if n.Name != "IS NULL" {
			e = c.unmasked(e)
		}
		// A table that the first operand rules out need not have the columns of the second.
		if len(arguments) == 0 && e.decides(n.Name) {
			return e
		}
		arguments = append(arguments, e)
		constant = constant && e.constant
	}
	if c.err != nil {
		return nullLiteral
	}
	e := compile(c, arguments)
	if constant && c.err == nil {
		return fold(e)
	}
	return e
}

// decides reports whether e, as the first operand, settles an AND or an OR for all rows.
func (e *Expr) decides(operator string) bool {
	if !e.constant || e.Type.Kind != change.Bool || e.value().State != change.Present {
		return false
	}
	return operator == "AND" && e.Never() || operator == "OR" && !e.Never()
}

// fold leaves a failure for the rows that reach it, and an array for their batch.
func fold(e *Expr) *Expr {
	r := Row{Batch: new(change.Batch)}
	v := e.Eval(&r)
	if r.Err == nil && e.Type.Kind != change.Array {
		return Constant(e.Type, v)
	}
	return e
}

func (c *compiler) unmasked(e *Expr) *Expr {
	if e.Masked {
		return c.failf("column %s is masked, so it can only be selected or tested with IS NULL", e.column)
	} else if e.member == "" {
		return e
	}
	// Only each value can tell whether the member is a flag, which stays in the clear.
	return mapped(e.Type, e, func(r *Row, v change.Value) change.Value {
		if !slices.Contains([]string{"true", "false", "0", "1"}, string(v.Bytes)) {
			return r.fail(maskedMember(e.member))
		}
		return v
	})
}

func maskedMember(name string) error {
	return fmt.Errorf("the JSON member %s is masked, so it can only be selected whole or tested with IS NULL; "+
		"--no-mask leaves it in the clear", name)
}

// strict applies a function to values that are all present. Otherwise the result is NULL.
func strict(t change.Type, arguments []*Expr, apply func(r *Row, v []change.Value) change.Value) *Expr {
	return &Expr{Type: t, Eval: func(r *Row) change.Value {
		start, result := len(r.arguments), change.Value{}
		for _, argument := range arguments {
			v := argument.get(r)
			r.arguments = append(r.arguments, v)
			if v.State == change.Null {
				result = null
			}
		}
		if result.State != change.Null {
			result = apply(r, r.arguments[start:])
		}
		r.arguments = r.arguments[:start]
		return result
	}}
}

// mapped is strict for one argument.
func mapped(t change.Type, e *Expr, apply converter) *Expr {
	return &Expr{Type: t, Eval: func(r *Row) change.Value {
		if v := e.get(r); v.State != change.Null {
			return apply(r, v)
		}
		return null
	}}
}
