package schema

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// parser reads tokens as it needs them, so a long INSERT costs only its first words.
// It is small enough to copy for looking ahead. The grammar is in the functions that take it.
type parser struct {
	lexer
	token token
	// err is the first thing that was not understood.
	err error
	// described says that the server wrote the text. It gives types and keys in one fixed form.
	described bool
}

func newParser(sql string, d Dialect) *parser {
	p := &parser{lexer: lexer{d, sql}}
	p.advance()
	return p
}

func (p *parser) advance() token {
	current := p.token
	p.token = p.next()
	return current
}

func (p *parser) fail(what string) {
	if p.err == nil {
		p.err = fmt.Errorf("%s near %q", what, p.token.text)
	}
}

// unknownWord fails, since the word may change what follows it. Only the server's own
// description is known to hold nothing of that kind.
func (p *parser) unknownWord() {
	if !p.described {
		p.fail("unknown syntax")
	}
	p.skip()
}

func (p *parser) expect(keyword string) {
	if !p.accept(keyword) {
		p.fail("expected " + strings.ToUpper(keyword))
	}
}

func (p *parser) done() bool { return p.token.kind == endToken }

// keyword returns the current token in lower case, or nothing if it is quoted.
func (p *parser) keyword() string {
	if p.token.kind != word && p.token.kind != symbol {
		return ""
	}
	return strings.ToLower(p.token.text)
}

func (p *parser) at(keywords ...string) bool { return slices.Contains(keywords, p.keyword()) }

// accept consumes the whole sequence of keywords, or nothing.
func (p *parser) accept(sequence ...string) bool {
	ahead := *p
	for _, keyword := range sequence {
		if ahead.keyword() != keyword {
			return false
		}
		ahead.advance()
	}
	*p = ahead
	return true
}

func (p *parser) acceptAny(keywords ...string) bool {
	found := p.at(keywords...)
	if found {
		p.advance()
	}
	return found
}

func (p *parser) skipAll(keywords ...string) {
	for p.at(keywords...) {
		p.advance()
	}
}

// skip passes one token, or one group in parentheses.
func (p *parser) skip() {
	for depth := 0; !p.done(); {
		if p.at("(") {
			depth++
		} else if p.at(")") {
			depth--
		}
		p.advance()
		if depth <= 0 {
			return
		}
	}
}

func (p *parser) atItemEnd() bool { return p.done() || p.at(",", ")", ";") }

// endItem expects the end of an item in a list, and goes there.
func (p *parser) endItem() {
	for !p.atItemEnd() && !p.atPartitioning() {
		p.unknownWord()
	}
}

// group passes the parentheses that must come next.
func (p *parser) group() {
	if !p.at("(") {
		p.fail("expected (")
		return
	}
	p.skip()
}

func (p *parser) atString() bool { return p.token.kind == text || p.token.kind == hexText }

// value reads one word, number or string.
func (p *parser) value() string {
	if p.atString() {
		return p.advance().text
	}
	return p.identifier()
}

func (p *parser) optionValue() string {
	p.accept("=")
	return p.value()
}

func (p *parser) atIdentifier() bool { return p.token.kind == word || p.token.kind == quotedName }

func (p *parser) identifier() string {
	if !p.atIdentifier() {
		p.fail("expected a name")
		return ""
	}
	return p.advance().text
}

// columnName drops the table that old servers allow in front.
func (p *parser) columnName() string {
	name := p.identifier()
	for p.accept(".") {
		name = p.identifier()
	}
	return name
}

func (p *parser) tableName() Name { return p.tableNameIn(p.Database) }

func (p *parser) tableNameIn(database string) Name {
	p.accept(".")
	first := p.identifier()
	if p.accept(".") {
		return p.Name(first, p.identifier())
	}
	return p.Name(database, first)
}

func (p *parser) skipWait() {
	if p.accept("wait") {
		p.advance()
	}
	p.accept("nowait")
}

// numbers reads an optional (n) or (n, m).
func (p *parser) numbers() (found []int) {
	if !p.accept("(") {
		return nil
	}
	for more := true; more; more = p.accept(",") {
		n, err := strconv.Atoi(p.advance().text)
		if err != nil {
			p.fail("expected a number")
		}
		found = append(found, n)
	}
	p.expect(")")
	return found
}

// charsetClause reads CHARACTER SET or COLLATE if one comes next. DEFAULT gives "default".
func (p *parser) charsetClause() (charset string, found bool) {
	charset, _, found = p.charsetOrCollation()
	return charset, found
}

// charsetOrCollation is charsetClause, and gives the collation too if the clause names one.
func (p *parser) charsetOrCollation() (charset, collation string, found bool) {
	if p.accept("charset") || p.accept("character", "set") || p.accept("char", "set") {
		return CharsetName(strings.ToLower(p.optionValue())), "", true
	}
	if !p.accept("collate") {
		return "", "", false
	}
	collation = strings.ToLower(p.optionValue())
	if servesAnyCharset(collation) {
		return "", collation, true
	}
	charset, rules, _ := strings.Cut(collation, "_")
	charset = CharsetName(charset)
	return charset, charset + "_" + rules, true
}

// CharsetName gives one spelling to a character set that has two.
func CharsetName(name string) string {
	if name == "utf8" {
		return "utf8mb3"
	}
	return name
}
