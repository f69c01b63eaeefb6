package syntax

import (
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// deepest bounds the nesting of expressions and types, and the length of a chain of operators.
const deepest = 500

// parser keeps its first error, and then sees only the end of its input.
type parser struct {
	source string
	tokens []token
	at     int
	depth  int
	err    *Error
	// inOptions says that any token may be part of a password.
	inOptions bool
}

func (p *parser) peekAt(ahead int) token {
	if p.err == nil && p.at+ahead < len(p.tokens) {
		return p.tokens[p.at+ahead]
	}
	if len(p.tokens) == 0 {
		return token{line: 1}
	}
	return token{line: p.tokens[min(p.at, len(p.tokens)-1)].line}
}

func (p *parser) peek() token { return p.peekAt(0) }

func (p *parser) next() token {
	t := p.peek()
	if t.kind != endToken {
		p.at++
	}
	return t
}

// accept passes over the words if all of them come next.
func (p *parser) accept(words ...string) bool {
	for i, word := range words {
		if !p.peekAt(i).is(word) {
			return false
		}
	}
	p.at += len(words)
	return true
}

// acceptAny returns the first of the words that comes next.
func (p *parser) acceptAny(words ...string) string {
	if i := slices.IndexFunc(words, p.peek().is); i >= 0 {
		p.at++
		return words[i]
	}
	return ""
}

func (p *parser) expect(words ...string) {
	if !p.accept(words...) {
		p.expected(strings.Join(words, " "))
	}
}

func (p *parser) fail(message string) {
	if p.err == nil {
		p.err = &Error{Line: p.peek().line, Message: message}
	}
}

func (p *parser) needsFlink(what string) {
	if p.err == nil {
		p.err = &Error{Line: p.peek().line, Message: what + " is Flink's job", NeedsFlink: true}
	}
}

// expected never quotes a string, which may be a password.
func (p *parser) expected(what string) {
	switch t := p.peek(); {
	case t.kind == endToken:
		p.fail("expected " + what + " before the end")
	case t.kind == stringToken:
		p.fail("expected " + what + ", not a string")
	case t.is(`"`):
		p.fail("expected " + what + `, not "; put a string in 'single quotes' and a name in ` + "`backticks`")
	case p.inOptions:
		p.fail("expected " + what + "; write each option as 'key' = 'value', with '' for a quote in it")
	case t.is(hint):
		p.needsFlink("a hint")
	case strings.ContainsFunc(t.text, func(r rune) bool { return !unicode.IsPrint(r) }):
		p.fail("expected " + what + ", not " + strconv.Quote(t.text))
	default:
		p.fail("expected " + what + ", not " + t.text)
	}
}

func (p *parser) finish() error {
	if p.peek().kind != endToken {
		p.expected("the end")
	}
	if p.err == nil {
		return nil
	}
	return p.err
}

func (p *parser) descend() {
	if p.depth++; p.depth > deepest {
		p.fail("this has more than " + strconv.Itoa(deepest) + " levels or operators; IN takes a list of any length")
	}
}

func (p *parser) name() string {
	if kind := p.peek().kind; kind != wordToken && kind != quotedToken {
		p.expected("a name")
	}
	return p.next().text
}

// tableName leaves out the catalog and the database.
func (p *parser) tableName() string {
	name := p.name()
	for p.accept(".") {
		name = p.name()
	}
	return name
}

func (p *parser) text() string {
	if p.peek().kind != stringToken {
		p.expected("a 'string'")
	}
	return p.next().text
}

func (p *parser) integer() int {
	n, err := strconv.ParseInt(p.peek().text, 10, 32)
	if err != nil || p.peek().kind != numberToken {
		p.expected("a whole number")
	}
	p.next()
	return int(n)
}

func (p *parser) list(item func()) {
	for item(); p.accept(","); {
		item()
	}
}

func (p *parser) names() (names []string) {
	p.expect("(")
	p.list(func() { names = append(names, p.name()) })
	p.expect(")")
	return names
}

// Type is a type as it was written.
type Type struct {
	// Name is in upper case, and is TIMESTAMP_LTZ for the long form too.
	Name       string
	Parameters []int
	// Element is that of an ARRAY.
	Element *Type
}

func (p *parser) sqlType() *Type {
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
	_ = p.accept("NOT", "NULL") || p.accept("NULL")
	return t
}

// skipGroup passes over brackets and all that is in them.
func (p *parser) skipGroup() {
	for open := 0; p.err == nil; {
		switch t := p.peek(); {
		case t.is("<"), t.is("("):
			open++
		case t.is(">"), t.is(")"):
			open--
		case t.kind == endToken:
			p.expected("a closing bracket")
		}
		if p.next(); open <= 0 {
			return
		}
	}
}
