// Package charset turns text in any of the server's character sets into UTF-8.
// Tables for legacy sets come from the server itself, since published ones
// differ from MySQL's in many characters.
package charset

import (
	"encoding/binary"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/plainrow/plainrow/internal/base/cursor"
)

// Charset is one character set.
type Charset struct {
	// next decodes one character; size 0 means bad bytes. It is nil for UTF-8.
	next         func(text []byte) (r rune, size int)
	extendsASCII bool
}

// Unicode returns a character set that needs no table, or nil.
func Unicode(name string) *Charset {
	switch name {
	case "utf8mb3", "utf8mb4", "binary":
		return &Charset{}
	case "ucs2":
		return &Charset{next: fixedWidth(2)}
	case "utf32":
		return &Charset{next: fixedWidth(4)}
	case "utf16":
		return &Charset{next: utf16In(binary.BigEndian)}
	case "utf16le":
		return &Charset{next: utf16In(binary.LittleEndian)}
	}
	return nil
}

// Decode returns text itself where it can, or else a copy appended to scratch.
func (c *Charset) Decode(scratch *[]byte, text []byte) (decoded []byte, ok bool) {
	if c.next == nil {
		return text, utf8.Valid(text)
	}
	if c.extendsASCII && isASCII(text) {
		return text, true
	}
	out := *scratch
	for len(text) > 0 {
		r, size := c.next(text)
		if size == 0 || !utf8.ValidRune(r) {
			return nil, false
		}
		out, text = utf8.AppendRune(out, r), text[size:]
	}
	decoded, *scratch = out[len(*scratch):len(out):len(out)], out
	return decoded, true
}

func isASCII(text []byte) bool {
	var all byte
	for _, c := range text {
		all |= c
	}
	return all < utf8.RuneSelf
}

func fixedWidth(width int) func([]byte) (rune, int) {
	return func(text []byte) (rune, int) {
		if len(text) < width {
			return 0, 0
		}
		return rune(cursor.Big(text[:width])), width
	}
}

func utf16In(order binary.ByteOrder) func([]byte) (rune, int) {
	return func(text []byte) (rune, int) {
		if len(text) < 2 {
			return 0, 0
		}
		first := rune(order.Uint16(text))
		if utf16.IsSurrogate(first) && len(text) >= 4 {
			if r := utf16.DecodeRune(first, rune(order.Uint16(text[2:]))); r != utf8.RuneError {
				return r, 4
			}
		}
		return first, 2
	}
}

// DecodeLossy converts a statement, whose binary literals need not be text. Bytes that are not stay as they are.
func (c *Charset) DecodeLossy(text []byte) (decoded []byte) {
	if c.next == nil {
		return text
	}
	for len(text) > 0 {
		if r, size := c.next(text); size > 0 {
			decoded, text = utf8.AppendRune(decoded, r), text[size:]
		} else {
			decoded, text = append(decoded, text[0]), text[1:]
		}
	}
	return decoded
}
