// Package jsontext appends JSON text without building values.
package jsontext

import (
	"encoding/binary"
	"math/bits"
)

const (
	ones     = 0x0101010101010101
	highBits = 0x8080808080808080
	hexDigit = "0123456789abcdef"
)

// plainPrefix counts the leading bytes of s that need no escape, eight at a time.
func plainPrefix(s []byte) int {
	i := 0
	for ; i+8 <= len(s); i += 8 {
		w := binary.LittleEndian.Uint64(s[i:])
		found := ((w - ones*' ') | (w ^ ones*'"' - ones) | (w ^ ones*'\\' - ones)) &^ w & highBits
		if found != 0 {
			return i + bits.TrailingZeros64(found)/8
		}
	}
	for i < len(s) && s[i] >= ' ' && s[i] != '"' && s[i] != '\\' {
		i++
	}
	return i
}

func appendEscape(dst []byte, c byte) []byte {
	switch c {
	case '"', '\\':
		return append(dst, '\\', c)
	case '\b':
		return append(dst, '\\', 'b')
	case '\f':
		return append(dst, '\\', 'f')
	case '\n':
		return append(dst, '\\', 'n')
	case '\r':
		return append(dst, '\\', 'r')
	case '\t':
		return append(dst, '\\', 't')
	}
	return append(dst, '\\', 'u', '0', '0', hexDigit[c>>4], hexDigit[c&15])
}

// AppendString appends valid UTF-8 as a JSON string.
func AppendString(dst, s []byte) []byte {
	dst = append(dst, '"')
	for {
		n := plainPrefix(s)
		dst = append(dst, s[:n]...)
		if n == len(s) {
			return append(dst, '"')
		}
		dst = appendEscape(dst, s[n])
		s = s[n+1:]
	}
}

// QuotedLength returns the length of the quoted string with which text begins, or 0 if it is not closed.
func QuotedLength(text []byte) int {
	for i := 1; i < len(text); i++ {
		switch text[i] {
		case '\\':
			i++
		case '"':
			return i + 1
		}
	}
	return 0
}

// Quote returns s as a JSON string.
func Quote(s string) []byte { return AppendString(nil, []byte(s)) }

// Key returns `,"name":`.
func Key(name string) []byte { return append(AppendString([]byte{','}, []byte(name)), ':') }

// AppendCompact appends a document that a server has already validated, without
// the space between its tokens. It escapes the control characters that some
// servers leave bare inside strings.
func AppendCompact(dst, doc []byte) []byte {
	inString := false
	for i := 0; i < len(doc); i++ {
		switch c := doc[i]; {
		case c == '"':
			inString = !inString
			dst = append(dst, c)
		case c == '\\' && i+1 < len(doc):
			i++
			dst = append(dst, c, doc[i])
		case c > ' ', c == ' ' && inString:
			dst = append(dst, c)
		case inString:
			dst = appendEscape(dst, c)
		}
	}
	return dst
}
