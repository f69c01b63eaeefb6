package syntax

import (
	"slices"
	"strings"
)

// Kind is the sort of a Node.
type Kind uint8

// The kinds, with what Name holds.
const (
	Column  Kind = iota + 1 // its name
	Number                  // the digits
	String                  // the content
	Keyword                 // NULL, TRUE, FALSE, or a unit of time
	Call                    // a function or an operator, in upper case
)

// Node is an expression. Special forms, such as CASE and x IS NULL, are calls too.
type Node struct {
	Kind Kind
	Name string
	// Table qualifies a Column.
	Table     string
	Arguments []*Node
	// Type is the target of a cast.
	Type *Type
	Line int
	// Source is the text of the node, which begins at byte Start of the whole.
	Source string
	Start  int
}

// Walk visits n, which may be nil, and all nodes under it.
func (n *Node) Walk(visit func(*Node)) {
	if n != nil {
		visit(n)
		for _, argument := range n.Arguments {
			argument.Walk(visit)
		}
	}
}

// Replace returns the text of n with other text in place of each column.
func (n *Node) Replace(column func(*Node) string) string {
	var columns []*Node
	n.Walk(func(each *Node) {
		if each.Kind == Column {
			columns = append(columns, each)
		}
	})
	slices.SortFunc(columns, func(a, b *Node) int { return a.Start - b.Start })
	var text strings.Builder
	done := 0
	for _, c := range columns {
		text.WriteString(n.Source[done:c.Start-n.Start] + column(c))
		done = c.Start - n.Start + len(c.Source)
	}
	return text.String() + n.Source[done:]
}

// expressionParser reads expressions and types.
type expressionParser struct{ tokenReader }

// ParseExpression parses a text that is one expression.
func ParseExpression(text string) (*Node, error) {
	tokens, err := lex(text)
	if err != nil {
		return nil, err
	}
	p := expressionParser{tokenReader{source: text, tokens: tokens}}
	n := p.expression()
	return n, p.finish()
}

// node covers the tokens from the one at index from to the last that was read.
func (p *expressionParser) node(from int, kind Kind, name string, arguments ...*Node) *Node {
	n := &Node{Kind: kind, Name: name, Arguments: arguments}
	if p.err == nil {
		first := p.tokens[from]
		n.Line, n.Start = first.line, first.start
		n.Source = p.source[first.start:p.tokens[p.at-1].end]
	}
	return n
}

// The operators of each level of precedence, from the loosest. Between them stand NOT and the comparisons.
var (
	logical    = [][]string{{"OR"}, {"AND"}}
	arithmetic = [][]string{{"+", "-"}, {"*", "/", "%", "||"}}
)

func (p *expressionParser) expression() *Node { return p.chain(logical, p.negation) }

func (p *expressionParser) sum() *Node { return p.chain(arithmetic, p.signed) }

func (p *expressionParser) chain(levels [][]string, operand func() *Node) *Node {
	if len(levels) == 0 {
		return operand()
	}
	defer func(depth int) { p.depth = depth }(p.depth)
	from := p.at
	n := p.chain(levels[1:], operand)
	for operator := p.acceptAny(levels[0]...); operator != ""; operator = p.acceptAny(levels[0]...) {
		p.descend()
		n = p.node(from, Call, operator, n, p.chain(levels[1:], operand))
	}
	return n
}

func (p *expressionParser) negation() *Node {
	defer func(depth int) { p.depth = depth }(p.depth)
	from := p.at
	p.descend()
	if p.accept("NOT") {
		return p.node(from, Call, "NOT", p.negation())
	}
	n := p.sum()
	for {
		name, negated, others := p.predicate()
		if name == "" {
			return n
		}
		n = p.node(from, Call, name, append([]*Node{n}, others...)...)
		if negated {
			n = p.node(from, Call, "NOT", n)
		}
		p.descend()
	}
}

// predicate reads what may follow the first operand of a comparison.
func (p *expressionParser) predicate() (name string, negated bool, others []*Node) {
	if name = p.acceptAny("=", "<>", "!=", "<", "<=", ">", ">="); name != "" {
		return strings.Replace(name, "!=", "<>", 1), false, []*Node{p.sum()}
	}
	if p.accept("IS") {
		negated = p.accept("NOT")
		if p.accept("DISTINCT", "FROM") {
			return "IS DISTINCT FROM", negated, []*Node{p.sum()}
		}
		name = p.acceptAny("NULL", "TRUE", "FALSE", "UNKNOWN")
		if p.peek().is("JSON") {
			p.needsFlink("IS JSON")
		} else if name == "" {
			p.expected("NULL, TRUE, FALSE or DISTINCT FROM")
		}
		return "IS " + strings.Replace(name, "UNKNOWN", "NULL", 1), negated, nil
	}
	if slices.ContainsFunc([]string{"BETWEEN", "IN", "LIKE", "SIMILAR"}, p.peekAt(1).is) {
		negated = p.accept("NOT")
	}
	switch name = p.acceptAny("BETWEEN", "IN", "LIKE", "SIMILAR"); name {
	case "BETWEEN":
		others = append(others, p.sum())
		p.expect("AND")
		others = append(others, p.sum())
	case "IN":
		p.expect("(")
		others = p.arguments(")")
	case "LIKE":
		others = append(others, p.sum())
		if p.accept("ESCAPE") {
			others = append(others, p.sum())
		}
	case "SIMILAR":
		p.needsFlink("SIMILAR TO")
	}
	return name, negated, others
}

func (p *expressionParser) signed() *Node {
	defer func(depth int) { p.depth = depth }(p.depth)
	from := p.at
	if sign := p.acceptAny("+", "-"); sign == "-" && p.peek().kind == numberToken {
		return p.node(from, Number, sign+p.next().text)
	} else if sign != "" {
		p.descend()
		return p.node(from, Call, "UNARY "+sign, p.signed())
	}
	n := p.primary()
	for ; p.accept("["); p.descend() {
		index := p.expression()
		p.expect("]")
		n = p.node(from, Call, "[]", n, index)
	}
	return n
}

func (p *expressionParser) arguments(closer string) (all []*Node) {
	if !p.accept(closer) {
		p.list(func() { all = append(all, p.expression()) })
		p.expect(closer)
	}
	return all
}

// reserved words end an expression, and so are neither a column nor an alias unless quoted.
var reserved = strings.Fields("AND AS BETWEEN CROSS ELSE END EXCEPT FETCH FOR FROM FULL GROUP HAVING " +
	"IN INNER INTERSECT IS JOIN LEFT LIKE LIMIT MATCH_RECOGNIZE NATURAL NOT OFFSET ON OR ORDER QUALIFY " +
	"RIGHT SELECT THEN UNION WHEN WHERE WINDOW")

func (t token) isName() bool {
	return t.kind == quotedToken || t.kind == wordToken && !slices.ContainsFunc(reserved, t.is)
}

func (p *expressionParser) primary() *Node {
	from, t := p.at, p.peek()
	switch {
	case t.kind == numberToken:
		return p.node(from, Number, p.next().text)
	case t.kind == stringToken:
		return p.node(from, String, p.next().text)
	case t.is("SELECT"), t.is("EXISTS") && p.peekAt(1).is("("):
		p.needsFlink("a subquery")
	case p.accept("("):
		n := p.expression()
		p.expect(")")
		return n
	case t.kind == wordToken:
		if n := p.specialForm(strings.ToUpper(t.text)); n != nil {
			return n
		}
	}
	if !t.isName() {
		p.expected("a value")
	}
	table, name := "", p.name()
	if p.accept(".") {
		table, name = name, p.name()
	}
	n := p.node(from, Column, name)
	n.Table = table
	return n
}
