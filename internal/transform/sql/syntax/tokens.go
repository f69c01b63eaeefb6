package syntax

import (
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// deepest bounds the nesting of expressions and types, and the length of a chain of operators.
const deepest = 500

// tokenReader hands out the tokens of one statement or expression.
// It keeps its first error, and then sees only the end of its input.
type tokenReader struct {
	source string
	tokens []token
	at     int
	depth  int
	err    *Error
	// inOptions says that any token may be part of a password.
	inOptions bool
}

func (r *tokenReader) peekAt(ahead int) token {
	if r.err == nil && r.at+ahead < len(r.tokens) {
		return r.tokens[r.at+ahead]
	}
	if len(r.tokens) == 0 {
		return token{line: 1}
	}
	return token{line: r.tokens[min(r.at, len(r.tokens)-1)].line}
}

func (r *tokenReader) peek() token { return r.peekAt(0) }

func (r *tokenReader) next() token {
	t := r.peek()
	if t.kind != endToken {
		r.at++
	}
	return t
}

// accept passes over the words if all of them come next.
func (r *tokenReader) accept(words ...string) bool {
	for i, word := range words {
		if !r.peekAt(i).is(word) {
			return false
		}
	}
	r.at += len(words)
	return true
}

// acceptAny returns the first of the words that comes next.
func (r *tokenReader) acceptAny(words ...string) string {
	if i := slices.IndexFunc(words, r.peek().is); i >= 0 {
		r.at++
		return words[i]
	}
	return ""
}

func (r *tokenReader) expect(words ...string) {
	if !r.accept(words...) {
		r.expected(strings.Join(words, " "))
	}
}

func (r *tokenReader) fail(message string) {
	if r.err == nil {
		r.err = &Error{Line: r.peek().line, Message: message}
	}
}

func (r *tokenReader) needsFlink(what string) {
	if r.err == nil {
		r.err = &Error{Line: r.peek().line, Message: what + " is Flink's job", NeedsFlink: true}
	}
}

// expected never quotes a string, which may be a password.
func (r *tokenReader) expected(what string) {
	switch t := r.peek(); {
	case t.kind == endToken:
		r.fail("expected " + what + " before the end")
	case t.kind == stringToken:
		r.fail("expected " + what + ", not a string")
	case t.is(`"`):
		r.fail("expected " + what + `, not "; put a string in 'single quotes' and a name in ` + "`backticks`")
	case r.inOptions:
		r.fail("expected " + what + "; write each option as 'key' = 'value', with '' for a quote in it")
	case t.is(hint):
		r.needsFlink("a hint")
	case strings.ContainsFunc(t.text, func(c rune) bool { return !unicode.IsPrint(c) }):
		r.fail("expected " + what + ", not " + strconv.Quote(t.text))
	default:
		r.fail("expected " + what + ", not " + t.text)
	}
}

func (r *tokenReader) finish() error {
	if r.peek().kind != endToken {
		r.expected("the end")
	}
	if r.err == nil {
		return nil
	}
	return r.err
}

func (r *tokenReader) descend() {
	r.depth++
	if r.depth > deepest {
		r.fail("this has more than " + strconv.Itoa(deepest) + " levels or operators; IN takes a list of any length")
	}
}

func (r *tokenReader) name() string {
	if kind := r.peek().kind; kind != wordToken && kind != quotedToken {
		r.expected("a name")
	}
	return r.next().text
}

// tableName leaves out the catalog and the database.
func (r *tokenReader) tableName() string {
	_, name := r.qualifiedName()
	return name
}

// qualifiedName returns the last two parts of a name. The first may be empty.
func (r *tokenReader) qualifiedName() (owner, name string) {
	name = r.name()
	for r.accept(".") {
		owner = name
		name = r.name()
	}
	return owner, name
}

func (r *tokenReader) text() string {
	if r.peek().kind != stringToken {
		r.expected("a 'string'")
	}
	return r.next().text
}

func (r *tokenReader) integer() int {
	n, err := strconv.ParseInt(r.peek().text, 10, 32)
	if err != nil || r.peek().kind != numberToken {
		r.expected("a whole number")
	}
	r.next()
	return int(n)
}

func (r *tokenReader) list(item func()) {
	item()
	for r.accept(",") {
		item()
	}
}

func (r *tokenReader) names() (names []string) {
	r.expect("(")
	r.list(func() { names = append(names, r.name()) })
	r.expect(")")
	return names
}

// skipGroup passes over brackets and all that is in them.
func (r *tokenReader) skipGroup() {
	for open := 0; r.err == nil; {
		switch t := r.peek(); {
		case t.is("<"), t.is("("):
			open++
		case t.is(">"), t.is(")"):
			open--
		case t.kind == endToken:
			r.expected("a closing bracket")
		}
		r.next()
		if open <= 0 {
			return
		}
	}
}
