// Package rawjson appends JSON text without building values.
package rawjson

import (
	"encoding/binary"
	"math/bits"
	"slices"
)

const (
	ones     = 0x0101010101010101
	highBits = 0x8080808080808080
	hexDigit = "0123456789abcdef"
)

// special sets the high bit of a word's first byte that needs an escape, and perhaps those of later ones.
func special(w uint64) uint64 {
	// The flipped bit moves the quote next to the control characters, so that one subtraction finds both.
	return ((w ^ ones*2 - ones*'!') | (w ^ ones*'\\' - ones)) &^ w & highBits
}

func isPlain(c byte) bool { return c >= ' ' && c != '"' && c != '\\' }

// plainPrefix counts the leading bytes of s that need no escape, eight at a time.
func plainPrefix(s []byte) int {
	i := 0
	for ; i+8 <= len(s); i += 8 {
		if found := special(binary.LittleEndian.Uint64(s[i:])); found != 0 {
			return i + bits.TrailingZeros64(found)/8
		}
	}
	for i < len(s) && isPlain(s[i]) {
		i++
	}
	return i
}

// copyPlain is plainPrefix that also copies those bytes, and perhaps more, to a slice as long as s.
func copyPlain(to, s []byte) int {
	to = to[:len(s)]
	last := len(s) - 8
	if last < 0 {
		for i, c := range s {
			to[i] = c
			if !isPlain(c) {
				return i
			}
		}
		return len(s)
	}
	for i := 0; i < last; i += 8 {
		w := binary.LittleEndian.Uint64(s[i : i+8])
		binary.LittleEndian.PutUint64(to[i:i+8], w)
		if special(w) != 0 {
			return i + bits.TrailingZeros64(special(w))/8
		}
	}
	w := binary.LittleEndian.Uint64(s[last:]) // it may overlap the word before
	binary.LittleEndian.PutUint64(to[last:], w)
	return last + bits.TrailingZeros64(special(w))/8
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
	start := len(dst) + 1
	end := start + len(s)
	if end >= cap(dst) {
		return appendEscaped(append(dst, '"'), s)
	}
	dst = dst[:end+1]
	dst[start-1] = '"'
	if n := copyPlain(dst[start:end], s); n < len(s) {
		return appendEscaped(dst[:start+n], s[n:])
	}
	dst[end] = '"'
	return dst
}

// appendEscaped appends the rest of a string, and the closing quote.
func appendEscaped(dst, s []byte) []byte {
	for len(s) > 0 {
		if !isPlain(s[0]) {
			dst, s = appendEscape(dst, s[0]), s[1:]
			continue
		}
		dst = slices.Grow(dst, len(s))
		n := copyPlain(dst[len(dst):cap(dst)], s)
		dst, s = dst[:len(dst)+n], s[n:]
	}
	return append(dst, '"')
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
