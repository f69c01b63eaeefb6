package syntax

import "strings"

// Type is a type as it was written.
type Type struct {
	// Name is in upper case, and is TIMESTAMP_LTZ for the long form too.
	Name       string
	Parameters []int
	// Element is that of an ARRAY.
	Element *Type
}

func (p *expressionParser) sqlType() *Type {
	defer func(depth int) { p.depth = depth }(p.depth)
	p.descend()
	t := &Type{Name: strings.ToUpper(p.name())}
	switch {
	case t.Name == "DOUBLE":
		p.accept("PRECISION")
	case t.Name == "ARRAY":
		p.expect("<")
		t.Element = p.sqlType()
		p.expect(">")
	case t.Name == "ROW" || p.peek().is("<"):
		p.skipGroup()
	case p.accept("("):
		p.list(func() { t.Parameters = append(t.Parameters, p.integer()) })
		p.expect(")")
	}
	if p.accept("WITH", "LOCAL", "TIME", "ZONE") {
		t.Name += "_LTZ"
	}
	p.accept("WITHOUT", "TIME", "ZONE")
	if p.accept("ARRAY") {
		t = &Type{Name: "ARRAY", Element: t}
	}
	if !p.accept("NOT", "NULL") {
		p.accept("NULL")
	}
	return t
}
