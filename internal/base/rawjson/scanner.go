package rawjson

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// Deepest is the nesting past which a Scanner refuses.
const Deepest = 200

// Scanner checks JSON and lends the text of its parts. After a failure it only returns nothing.
type Scanner struct {
	Data []byte
	At   int
	Err  error
}

// Member is a name, still escaped but without its quotes, and the text of its value.
type Member struct{ Name, Value []byte }

func (s *Scanner) fail(expected string) {
	if s.Err != nil {
		return
	}
	if s.At >= len(s.Data) {
		s.Err = fmt.Errorf("the JSON ends where %s should be", expected)
	} else {
		s.Err = fmt.Errorf("the JSON has %q where %s should be", s.Data[s.At:s.At+1], expected)
	}
}

// Peek passes space and returns the next byte, or 0 at the end.
func (s *Scanner) Peek() byte {
	for ; s.At < len(s.Data) && s.Err == nil; s.At++ {
		if c := s.Data[s.At]; c > ' ' || c != ' ' && c != '\n' && c != '\r' && c != '\t' {
			return c
		}
	}
	return 0
}

// Value passes one value, which lies inside depth others.
func (s *Scanner) Value(depth int) []byte {
	first := s.Peek()
	start := s.At
	switch {
	case first == '"':
		s.text()
	case first == '-' || first >= '0' && first <= '9':
		s.number()
	case first != '{' && first != '[':
		s.literal()
	case depth >= Deepest:
		s.Err = fmt.Errorf("the JSON is nested more than %d deep", Deepest)
	case first == '{':
		for _, more := s.Name(true); more; _, more = s.Name(false) {
			s.Value(depth + 1)
		}
	default:
		for more := s.Item(true); more; more = s.Item(false) {
			s.Value(depth + 1)
		}
	}
	if s.Err != nil {
		return nil
	}
	return s.Data[start:s.At]
}

// next passes the opener if first is set, and else a comma. It reports false after the closer.
func (s *Scanner) next(first bool, closer byte) bool {
	if first {
		s.At++
	}
	switch c := s.Peek(); {
	case c == closer:
		s.At++
		return false
	case first:
	case c == ',':
		s.At++
	default:
		s.fail("a comma or " + string(closer))
	}
	return s.Err == nil
}

// Item moves to an array's next item. The first call is made at the bracket.
func (s *Scanner) Item(first bool) bool { return s.next(first, ']') }

// Name moves to the value of an object's next member. The first call is made at the brace.
func (s *Scanner) Name(first bool) (name []byte, more bool) {
	if !s.next(first, '}') {
		return nil, false
	}
	if s.Peek() != '"' {
		s.fail("a name")
		return nil, false
	}
	start := s.At + 1
	s.text()
	end := s.At - 1
	if s.Peek() != ':' {
		s.fail("a colon")
		return nil, false
	}
	s.At++
	return s.Data[start:end], true
}

// Members appends the members of the object at which the scanner stands.
func (s *Scanner) Members(dst []Member, depth int) []Member {
	for name, more := s.Name(true); more; name, more = s.Name(false) {
		dst = append(dst, Member{name, s.Value(depth + 1)})
	}
	return dst
}

func (s *Scanner) text() {
	for s.At++; s.Err == nil; {
		s.At += plainPrefix(s.Data[s.At:])
		switch rest := s.Data[s.At:]; {
		case len(rest) > 0 && rest[0] == '"':
			s.At++
			return
		case len(rest) < 2 || rest[0] != '\\':
			s.fail("a closing quote")
		case strings.IndexByte(escapeLetters, rest[1]) >= 0:
			s.At += 2
		case escapedRune(rest) >= 0:
			s.At += len(`\u0000`)
		default:
			s.fail("a valid escape")
		}
	}
}

const escapeLetters, escapeMeanings = `"\/bfnrt`, "\"\\/\b\f\n\r\t"

// escapedRune reads \uXXXX, or returns -1.
func escapedRune(text []byte) rune {
	if len(text) >= 6 && text[0] == '\\' && text[1] == 'u' {
		if n, err := strconv.ParseUint(string(text[2:6]), 16, 16); err == nil {
			return rune(n)
		}
	}
	return -1
}

func (s *Scanner) digits() {
	at := s.At
	for at < len(s.Data) && s.Data[at]-'0' <= 9 {
		at++
	}
	if at == s.At {
		s.fail("a digit")
	}
	s.At = at
}

func (s *Scanner) accept(c byte) bool {
	found := s.At < len(s.Data) && s.Data[s.At] == c
	if found {
		s.At++
	}
	return found
}

func (s *Scanner) number() {
	s.accept('-')
	if !s.accept('0') {
		s.digits()
	}
	if s.accept('.') {
		s.digits()
	}
	if s.accept('e') || s.accept('E') {
		if !s.accept('+') {
			s.accept('-')
		}
		s.digits()
	}
}

func (s *Scanner) literal() {
	for _, word := range [...]string{"null", "true", "false"} {
		if rest := s.Data[s.At:]; len(rest) >= len(word) && string(rest[:len(word)]) == word {
			s.At += len(word)
			return
		}
	}
	s.fail("a value")
}

// Valid reports whether text is one document within the limit of nesting.
func Valid(text []byte) bool {
	s := Scanner{Data: text}
	s.Value(0)
	return s.Peek() == 0 && s.At == len(text) && s.Err == nil && utf8.Valid(text)
}

// Unescape returns the content of a string that a Scanner has passed, given
// without its quotes: itself, or a copy appended to scratch. It fails on half a surrogate pair.
func Unescape(scratch *[]byte, text []byte) (content []byte, ok bool) {
	out := *scratch
	for {
		at := bytes.IndexByte(text, '\\')
		if at < 0 && len(out) == len(*scratch) {
			return text, true
		} else if at < 0 {
			out = append(out, text...)
			content, *scratch = out[len(*scratch):len(out):len(out)], out
			return content, true
		}
		out, text = append(out, text[:at]...), text[at:]
		if text[1] != 'u' {
			out, text = append(out, escapeMeanings[strings.IndexByte(escapeLetters, text[1])]), text[2:]
			continue
		}
		r := escapedRune(text)
		text = text[6:]
		if utf16.IsSurrogate(r) {
			if r = utf16.DecodeRune(r, escapedRune(text)); r == utf8.RuneError {
				return nil, false
			}
			text = text[6:]
		}
		out = utf8.AppendRune(out, r)
	}
}
