package redo

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"
)

// scanner keeps its first error, after which nothing more matches.
type scanner struct {
	text      []byte
	at        int
	err       error
	unescaped Unescaped
}

// fail gives only an offset, since the text holds a row's values.
func (s *scanner) fail(expected string) {
	if s.err == nil {
		s.err = fmt.Errorf("its SQL_REDO has an unknown form: %s was expected at byte %d", expected, s.at)
	}
	s.at = len(s.text)
}

func (s *scanner) rest() []byte { return s.text[s.at:] }

func (s *scanner) skipSpace() {
	for s.at < len(s.text) {
		if c := s.text[s.at]; c == ' ' || c == '\n' || c == '\t' || c == '\r' {
			s.at++
		} else if end := s.commentLength(); end > 0 {
			s.at += end
		} else {
			return
		}
	}
}

func (s *scanner) commentLength() int {
	for _, pair := range [...][2]string{{"/*", "*/"}, {"--", "\n"}} {
		if inside, found := bytes.CutPrefix(s.rest(), []byte(pair[0])); found {
			_, after, _ := bytes.Cut(inside, []byte(pair[1]))
			return len(s.rest()) - len(after)
		}
	}
	return 0
}

func isWordByte(c byte) bool {
	isLetter := c|0x20 >= 'a' && c|0x20 <= 'z'
	isDigit := c >= '0' && c <= '9'
	return isLetter || isDigit || c == '_' || c == '$' || c == '#' || c >= utf8.RuneSelf
}

// take consumes a keyword or a sign, in any letter case.
func (s *scanner) take(token string) bool {
	s.skipSpace()
	rest, n := s.rest(), len(token)
	if len(rest) < n || !bytes.EqualFold(rest[:n], []byte(token)) {
		return false
	}
	if len(rest) > n && isWordByte(token[n-1]) && isWordByte(rest[n]) {
		return false // it only begins a longer word
	}
	s.at += n
	return true
}

func (s *scanner) expect(tokens ...string) {
	for _, token := range tokens {
		if !s.take(token) {
			s.fail(token)
		}
	}
}

func (s *scanner) ended() bool {
	s.skipSpace()
	return s.at == len(s.text)
}

func (s *scanner) word() []byte {
	s.skipSpace()
	start := s.at
	for s.at < len(s.text) && isWordByte(s.text[s.at]) {
		s.at++
	}
	return s.text[start:s.at]
}

// name reads a name, and drops the owner or alias in front of it.
func (s *scanner) name() (name []byte) {
	for more := true; more; more = s.take(".") {
		if !s.take(`"`) {
			name = s.word()
		} else if end := bytes.IndexByte(s.rest(), '"'); end > 0 {
			name = s.rest()[:end]
			s.at += end + 1
		} else {
			name = nil
		}
		if len(name) == 0 {
			s.fail("a name")
		}
	}
	return name
}

func (s *scanner) integer() int {
	n, err := strconv.Atoi(string(s.word()))
	if err != nil {
		s.fail("a count")
	}
	return n
}

// quoted reads a string in which quotes are doubled.
func (s *scanner) quoted() (text []byte) {
	s.expect("'")
	for {
		end := bytes.IndexByte(s.rest(), '\'')
		if end < 0 {
			s.fail("the end of a string")
			return nil
		}
		part := s.rest()[:end:end]
		s.at += end + 1
		if text == nil {
			text = part
		} else {
			text = append(text, part...)
		}
		if !bytes.HasPrefix(s.rest(), []byte("'")) {
			return text
		}
		s.at++
		text = append(text, '\'')
	}
}

var functions = map[string]Form{
	"HEXTORAW":        Bytes,
	"TO_DATE":         Moment,
	"TO_TIMESTAMP":    Moment,
	"TO_TIMESTAMP_TZ": Moment,
	"TO_YMINTERVAL":   Interval,
	"TO_DSINTERVAL":   Interval,
}

func (s *scanner) value() Value {
	s.skipSpace()
	start := s.at
	if n := len(s.rest()) - len(bytes.TrimLeft(s.rest(), "+-.0123456789Ee")); n > 0 && s.text[start]|0x20 != 'e' {
		s.at += n
		return Value{Form: Text, Text: s.text[start:s.at]}
	}
	switch word := string(s.word()); word {
	case "", "UNISTR":
		s.at = start
		return s.joinedText()
	case "NULL":
		return Value{Form: Null}
	case "Unsupported":
		s.take("Type")
		return Value{Form: Unavailable}
	case emptyString:
		return Value{Form: Ambiguous}
	case "EMPTY_CLOB", "EMPTY_BLOB":
		s.expect("(", ")")
		return Value{Form: Empty}
	default:
		return s.call(functions[word])
	}
}

func (s *scanner) call(form Form) Value {
	if form == 0 {
		s.fail("a value")
	}
	s.expect("(")
	text := s.quoted()
	if s.take(",") {
		s.quoted() // the mask, which the session has set
	}
	s.expect(")")
	if form == Bytes {
		var err error
		if text, err = hex.AppendDecode(nil, text); err != nil {
			s.fail("hexadecimal digits")
		}
	}
	return Value{Form: form, Text: text}
}

// joinedText decodes UTF-16 only at the end, since a surrogate pair may be split between two calls of UNISTR.
func (s *scanner) joinedText() Value {
	v := Value{Form: Text}
	var units []uint16
	for more := true; more; more = s.take("||") {
		national := s.take("UNISTR")
		if national {
			s.expect("(")
		}
		text := s.quoted()
		switch {
		case national:
			units = s.unescape(units, text)
			s.expect(")")
		case v.Text == nil && units == nil:
			v.Text = text
		default:
			v.Text, units = append(appendUnits(v.Text, units), text...), nil
		}
	}
	v.Text = appendUnits(v.Text, units)
	return v
}

func (s *scanner) unescape(units []uint16, text []byte) []uint16 {
	for len(text) > 0 {
		r, size := utf8.DecodeRune(text)
		switch {
		case r != '\\':
			units = utf16.AppendRune(units, r)
		case bytes.HasPrefix(text, []byte(`\\`)):
			units, size = append(units, '\\'), 2
		default:
			size = min(5, len(text))
			unit, err := strconv.ParseUint(string(text[1:size]), 16, 16)
			units = append(units, uint16(unit))
			if err != nil || size < 5 {
				s.fail("four hexadecimal digits")
			}
		}
		text = text[size:]
	}
	return units
}

// appendUnits keeps a lone surrogate as bytes that are not UTF-8, so that it is never taken for a character.
func appendUnits(dst []byte, units []uint16) []byte {
	for i := 0; i < len(units); i++ {
		r := rune(units[i])
		if i+1 < len(units) && utf16.DecodeRune(r, rune(units[i+1])) != utf8.RuneError {
			r = utf16.DecodeRune(r, rune(units[i+1]))
			i++
		}
		if utf16.IsSurrogate(r) {
			dst = append(dst, 0xe0|byte(r>>12), 0x80|byte(r>>6)&0x3f, 0x80|byte(r)&0x3f)
		} else {
			dst = utf8.AppendRune(dst, r)
		}
	}
	return dst
}
