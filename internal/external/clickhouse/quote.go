package clickhouse

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

// Name quotes an identifier.
func Name(s string) string { return quote(s, '`') }

// Text quotes a string literal, which may hold any bytes.
func Text(s string) string { return quote(s, '\'') }

// quote escapes control characters and invalid UTF-8 too, so that a statement is always valid text.
func quote(s string, mark rune) string {
	var quoted strings.Builder
	quoted.WriteRune(mark)
	for i, r := range s {
		switch {
		case r == mark, r == '\\':
			quoted.WriteByte('\\')
			quoted.WriteRune(r)
		case r < ' ', r == utf8.RuneError && !strings.HasPrefix(s[i:], string(utf8.RuneError)):
			fmt.Fprintf(&quoted, `\x%02X`, s[i])
		default:
			quoted.WriteRune(r)
		}
	}
	quoted.WriteRune(mark)
	return quoted.String()
}
