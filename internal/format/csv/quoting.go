package csv

import (
	"bytes"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// needsQuotes has the separators of other dialects too.
var needsQuotes = [256]bool{',': true, '"': true, '\r': true, '\n': true, ';': true, '\t': true}

// needsGuard also picks text that begins with the guard itself, so that taking one off always gives the text back.
func needsGuard(text []byte) bool {
	switch c := text[0]; {
	case c >= '0' && c < utf8.RuneSelf && c != '=' && c != '@':
		return false
	case c == '\'', c == '\t', c == '\r', c == '\n':
		return true
	}
	first, _ := utf8.DecodeRune(bytes.TrimLeftFunc(text, func(r rune) bool { return r <= ' ' || unicode.IsSpace(r) }))
	return strings.ContainsRune("=+-@＝＋－＠", first)
}

// AppendText appends one cell.
func (o Encoding) AppendText(dst, text []byte) []byte {
	guarded := len(text) > 0 && !o.NoGuard && needsGuard(text)
	if len(text) > 0 && !guarded && !slices.ContainsFunc(text, func(c byte) bool { return needsQuotes[c] }) {
		return append(dst, text...)
	}
	dst = append(dst, '"')
	if guarded {
		dst = append(dst, '\'')
	}
	for at := bytes.IndexByte(text, '"'); at >= 0; at = bytes.IndexByte(text, '"') {
		dst = append(dst, text[:at+1]...)
		dst = append(dst, '"')
		text = text[at+1:]
	}
	return append(append(dst, text...), '"')
}
