// Package syntax parses the part of Flink's SQL that needs no state, and tells it from the rest.
package syntax

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Error is a mistake at one line of a text.
type Error struct {
	Line    int
	Message string
	// NeedsFlink says that the text may be right, but that only Flink can run it.
	NeedsFlink bool
}

func (e *Error) Error() string { return fmt.Sprintf("line %d: %s", e.Line, e.Message) }

// Errorf returns an *Error.
func Errorf(line int, format string, arguments ...any) error {
	return &Error{Line: line, Message: fmt.Sprintf(format, arguments...)}
}

// Quote spells a name so that it stays a name.
func Quote(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }

// QuoteString spells a string literal.
func QuoteString(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

type tokenKind uint8

const (
	endToken tokenKind = iota
	wordToken
	quotedToken
	stringToken
	numberToken
	symbolToken
)

type token struct {
	kind tokenKind
	// text is without quotes.
	text             string
	line, start, end int
}

func (t token) is(word string) bool {
	return (t.kind == wordToken || t.kind == symbolToken) && strings.EqualFold(t.text, word)
}

var (
	wordPattern   = regexp.MustCompile(`^[\pL_$][\pL\pN\pM_$]*`)
	numberPattern = regexp.MustCompile(`^(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?`)
	symbolPattern = regexp.MustCompile(`^(<>|<=|>=|!=|\|\||=>|(?s:.))`)
)

func lex(text string) (tokens []token, err error) {
	line := 1
	for each := range strings.Lines(text) {
		if !utf8.ValidString(each) || strings.Contains(each, "\x00") { // UTF-16 with no mark has zeros
			return nil, Errorf(line, "the text is not UTF-8; save it as that")
		}
		line++
	}
	line = 1
	for at := 0; at < len(text); {
		t := token{line: line, start: at}
		length, problem := t.read(text[at:])
		if problem != "" {
			return nil, Errorf(line, "%s", problem)
		}
		t.end = at + length
		if t.kind != endToken {
			tokens = append(tokens, t)
		}
		line += strings.Count(text[at:t.end], "\n")
		at = t.end
	}
	return tokens, nil
}

// read leaves the kind alone for spaces and comments.
func (t *token) read(rest string) (length int, problem string) {
	first, size := utf8.DecodeRuneInString(rest)
	switch {
	case unicode.IsSpace(first), first == '\ufeff':
		return size, ""
	case strings.HasPrefix(rest, "--"):
		if length = strings.IndexAny(rest, "\r\n"); length < 0 {
			length = len(rest)
		}
		return length, ""
	case strings.HasPrefix(rest, "/*"):
		if length = strings.Index(rest[2:], "*/") + 4; length < 4 {
			return 0, "this comment has no end"
		}
		if rest[2] == '+' {
			t.kind, t.text = symbolToken, hint
		}
		return length, ""
	case first == '\'':
		t.kind = stringToken
		return t.readQuoted(rest, "'")
	case first == '`':
		t.kind = quotedToken
		return t.readQuoted(rest, "`")
	}
	if word := wordPattern.FindString(rest); word != "" {
		t.kind, t.text = wordToken, word
	} else if number := numberPattern.FindString(rest); number != "" {
		t.kind, t.text = numberToken, number
	} else {
		t.kind, t.text = symbolToken, symbolPattern.FindString(rest)
	}
	return len(t.text), ""
}

// hint stands for a comment that changes what a query means.
const hint = "/*+"

func (t *token) readQuoted(rest, quote string) (length int, problem string) {
	for length = 1; ; length++ {
		next := strings.Index(rest[length:], quote)
		if next < 0 {
			return 0, "this " + quote + " is never closed"
		}
		length += next + 1
		if !strings.HasPrefix(rest[length:], quote) {
			t.text = strings.ReplaceAll(rest[1:length-1], quote+quote, quote)
			return length, ""
		}
	}
}
