package syntax

import (
	"slices"
	"strings"
)

var (
	clocks     = []string{"CURRENT_TIMESTAMP", "CURRENT_DATE", "LOCALTIMESTAMP"}
	aggregates = strings.Fields("AVG COLLECT COUNT FIRST_VALUE LAST_VALUE LISTAGG MAX MIN SUM")
)

// specialForm reads what begins with a word, or returns nil if the word is a column.
func (p *expressionParser) specialForm(word string) *Node {
	from, following := p.at, p.peekAt(1)
	switch {
	case p.acceptAny("NULL", "TRUE", "FALSE") != "":
		return p.node(from, Keyword, word)
	case p.accept("CASE"):
		return p.cases(from)
	case p.accept("ARRAY", "["):
		return p.node(from, Call, "ARRAY", p.arguments("]")...)
	case following.kind == stringToken && p.acceptAny("DATE", "TIME", "TIMESTAMP", "X") != "":
		return p.node(from, Call, word+" LITERAL", p.primary())
	case following.kind == stringToken && p.accept("INTERVAL"):
		amount, unit := p.primary(), p.unit()
		if p.accept("(") {
			p.integer()
			p.expect(")")
		}
		if p.peek().is("TO") {
			p.needsFlink("an interval of several units")
		}
		return p.node(from, Call, "INTERVAL LITERAL", amount, unit)
	case following.is("(") && (p.peek().isName() || word == "LEFT" || word == "RIGHT"):
		p.at += 2
		return p.call(from, word)
	case p.acceptAny(clocks...) != "":
		return p.node(from, Call, word)
	}
	return nil
}

// cases gives CASE the arguments when, then, ... else. CASE OF has its operand before them.
func (p *expressionParser) cases(from int) *Node {
	name, arguments := "CASE", []*Node(nil)
	if !p.peek().is("WHEN") {
		name, arguments = "CASE OF", []*Node{p.expression()}
	}
	p.expect("WHEN")
	for more := true; more; more = p.accept("WHEN") {
		arguments = append(arguments, p.expression())
		p.expect("THEN")
		arguments = append(arguments, p.expression())
	}
	otherwise := &Node{Kind: Keyword, Name: "NULL"}
	if p.accept("ELSE") {
		otherwise = p.expression()
	}
	p.expect("END")
	return p.node(from, Call, name, append(arguments, otherwise)...)
}

func (p *expressionParser) unit() *Node {
	from := p.at
	return p.node(from, Keyword, strings.TrimSuffix(strings.ToUpper(p.name()), "S"))
}

func (p *expressionParser) call(from int, name string) *Node {
	if slices.Contains(aggregates, name) {
		p.needsFlink("an aggregate such as " + name)
	}
	var target *Type
	var arguments []*Node
	switch name {
	case "CAST", "TRY_CAST":
		arguments = []*Node{p.expression()}
		p.expect("AS")
		target = p.sqlType()
	case "EXTRACT", "TIMESTAMPADD", "TIMESTAMPDIFF":
		arguments = []*Node{p.unit()}
	case "POSITION":
		arguments = []*Node{p.sum()}
		p.expect("IN")
		arguments = append(arguments, p.sum())
	case "TRIM":
		name, arguments = p.trim()
	default:
		if !p.peek().is(")") {
			arguments = []*Node{p.expression()}
		}
	}
	for p.acceptAny(",", "FROM", "FOR") != "" {
		arguments = append(arguments, p.expression())
	}
	if name == "FLOOR" && p.accept("TO") {
		name, arguments = "FLOOR TO", append(arguments, p.unit())
	} else if name == "JSON_VALUE" && p.accept("RETURNING") {
		target = p.sqlType()
	}
	p.expect(")")
	if p.peek().is("OVER") {
		p.needsFlink("a window")
	}
	n := p.node(from, Call, name, arguments...)
	n.Type = target
	return n
}

func (p *expressionParser) trim() (name string, arguments []*Node) {
	switch p.acceptAny("BOTH", "LEADING", "TRAILING") {
	case "LEADING":
		name = "LTRIM"
	case "TRAILING":
		name = "RTRIM"
	default:
		name = "BTRIM"
	}
	p.accept("FROM")
	arguments = []*Node{p.expression()}
	if p.accept("FROM") {
		arguments = []*Node{p.expression(), arguments[0]}
	}
	return name, arguments
}
