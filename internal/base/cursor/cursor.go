// Package cursor reads binary protocols. Reading past the end gives zeros and
// sets a flag, so that a parser checks once and never panics.
package cursor

import "errors"

// ErrShort is what Err gives after a read past the end.
var ErrShort = errors.New("it ends too early")

// Cursor is a position in a message.
type Cursor struct {
	rest  []byte
	short bool
}

// New starts at the first byte of data.
func New(data []byte) Cursor { return Cursor{rest: data} }

// Err reports whether any read went past the end.
func (c *Cursor) Err() error {
	if c.short {
		return ErrShort
	}
	return nil
}

// Rest returns the unread bytes without consuming them.
func (c *Cursor) Rest() []byte { return c.rest }

// Len counts the unread bytes.
func (c *Cursor) Len() int { return len(c.rest) }

// Bytes lends the next n bytes.
func (c *Cursor) Bytes(n int) []byte {
	if uint(n) > uint(len(c.rest)) {
		c.rest, c.short = nil, true
		return nil
	}
	taken := c.rest[:n:n]
	c.rest = c.rest[n:]
	return taken
}

// Byte reads one byte.
func (c *Cursor) Byte() byte {
	if b := c.Bytes(1); b != nil {
		return b[0]
	}
	return 0
}

// Little reads a little-endian number of n bytes.
func (c *Cursor) Little(n int) uint64 { return Little(c.Bytes(n)) }

// Big reads a big-endian number of n bytes.
func (c *Cursor) Big(n int) uint64 { return Big(c.Bytes(n)) }

// Packed reads MySQL's length-encoded integer.
func (c *Cursor) Packed() uint64 {
	switch first := c.Byte(); first {
	case 0xfc:
		return c.Little(2)
	case 0xfd:
		return c.Little(3)
	case 0xfe:
		return c.Little(8)
	default:
		return uint64(first)
	}
}

// PackedBytes reads MySQL's length-encoded string.
func (c *Cursor) PackedBytes() []byte { return c.Bytes(int(c.Packed())) }

// Little decodes up to eight little-endian bytes.
func Little(b []byte) (n uint64) {
	for i := len(b) - 1; i >= 0; i-- {
		n = n<<8 | uint64(b[i])
	}
	return n
}

// Big decodes up to eight big-endian bytes.
func Big(b []byte) (n uint64) {
	for _, x := range b {
		n = n<<8 | uint64(x)
	}
	return n
}
