// Package predicate is a condition on rows that is simple enough for others to test.
//
// It has no NOT. So a test that cannot be made may be taken as true, and that only lets more rows through.
package predicate

import "strings"

// Op is what a Predicate tests.
type Op string

// The connectives, the comparisons with a Value as SQL spells them, and the tests of a column alone.
// A comparison is false for NULL, and may be either for a raw value.
const (
	And Op = "AND"
	Or  Op = "OR"

	Equal    Op = "="
	NotEqual Op = "<>"
	Less     Op = "<"
	AtMost   Op = "<="
	Greater  Op = ">"
	AtLeast  Op = ">="

	IsNull    Op = "IS NULL"
	IsNotNull Op = "IS NOT NULL"
	// IsRaw is true of a value that its type cannot hold, such as a zero date or NaN.
	IsRaw Op = "IS RAW"
)

// Predicate never changes. nil is true of all rows, and an Or with no operands of none.
type Predicate struct {
	Op       Op
	Operands []*Predicate
	Column   string
	// Value is the digits of a number, 0 or 1 for a boolean, a date as 2006-01-02, a timestamp as
	// 2006-01-02 15:04:05.000000 with an instant in UTC, or a text, which compares by the bytes of its UTF-8.
	Value string
}

// AllOf is true where each operand is.
func AllOf(operands ...*Predicate) *Predicate {
	all := &Predicate{Op: And}
	for _, operand := range operands {
		if operand != nil {
			all.add(operand)
		}
	}
	if len(all.Operands) == 0 {
		return nil
	}
	return all.simplest()
}

// AnyOf is true where an operand is.
func AnyOf(operands ...*Predicate) *Predicate {
	some := &Predicate{Op: Or}
	for _, operand := range operands {
		if operand == nil {
			return nil
		}
		some.add(operand)
	}
	return some.simplest()
}

// add keeps a chain of one connective flat.
func (p *Predicate) add(operand *Predicate) {
	if operand.Op == p.Op {
		p.Operands = append(p.Operands, operand.Operands...)
	} else {
		p.Operands = append(p.Operands, operand)
	}
}

func (p *Predicate) simplest() *Predicate {
	if len(p.Operands) == 1 {
		return p.Operands[0]
	}
	return p
}

// Past these limits, a server might refuse the query.
const (
	deepest    = 16
	longestSQL = 256 << 10
)

// True is the SQL of a test that cannot be made, and False that of one which no row passes.
const (
	True  = "TRUE"
	False = "FALSE"
)

// SQL returns a condition that is true at least where p is. spell writes the test of one column.
func (p *Predicate) SQL(spell func(test *Predicate) string) string {
	if sql := p.sql(spell, 0); len(sql) <= longestSQL {
		return sql
	}
	return True
}

func (p *Predicate) sql(spell func(*Predicate) string, depth int) string {
	if p == nil || depth > deepest {
		return True
	}
	if p.Op != And && p.Op != Or {
		return spell(p)
	}
	decisive, neutral := True, False
	if p.Op == And {
		decisive, neutral = False, True
	}
	var parts []string
	for _, operand := range p.Operands {
		switch part := operand.sql(spell, depth+1); part {
		case decisive:
			return decisive
		case neutral:
		default:
			parts = append(parts, "("+part+")")
		}
	}
	if parts == nil {
		return neutral
	}
	return strings.Join(parts, " "+string(p.Op)+" ")
}
