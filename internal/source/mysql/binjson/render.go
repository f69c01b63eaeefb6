// Package binjson turns MySQL's binary JSON into the text that the server
// would print, without the spaces.
package binjson

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"math"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/plainrow/plainrow/internal/base/calendar"
	"github.com/plainrow/plainrow/internal/base/cursor"
	"github.com/plainrow/plainrow/internal/base/digits"
	"github.com/plainrow/plainrow/internal/base/rawjson"
	"github.com/plainrow/plainrow/internal/source/mysql/binlog"
	"github.com/plainrow/plainrow/internal/source/mysql/packed"
)

const (
	smallObject = iota
	largeObject
	smallArray
	largeArray
	literal
	int16Type
	uint16Type
	int32Type
	uint32Type
	int64Type
	uint64Type
	doubleType
	stringType
	opaqueType = 15

	// deepest is above the server's own limit of 100.
	deepest = 128
	// largestDocument is the server's limit, and keeps sums within an int of 32 bits.
	largestDocument = 1 << 30
)

// ErrDamaged is any document or edit that the server cannot have written.
var ErrDamaged = errors.New("a JSON value is damaged")

// Style is how one server prints JSON.
type Style struct {
	// BareDoubles prints 1 for the double 1.0, as early releases of 5.7 do.
	BareDoubles bool
}

type renderer struct {
	Style
	out []byte
	// budget stops offsets that point at the same bytes from multiplying the work.
	budget  int
	damaged bool
}

// Append appends a document as compact text.
func (s Style) Append(dst, doc []byte) ([]byte, error) {
	if len(doc) == 0 {
		return append(dst, "null"...), nil // what a NOT NULL column holds if it was given nothing
	}
	r := renderer{Style: s, out: dst, budget: len(doc)}
	r.value(doc[0], doc[1:], 0)
	if r.damaged {
		return dst, ErrDamaged
	}
	return r.out, nil
}

func (r *renderer) require(ok bool) bool {
	r.damaged = r.damaged || !ok
	return !r.damaged
}

func (r *renderer) spend(n int) bool {
	r.budget -= n
	return r.require(r.budget >= 0)
}

func (r *renderer) value(kind byte, data []byte, depth int) {
	c := cursor.New(data)
	switch kind {
	case smallObject, largeObject, smallArray, largeArray:
		r.container(data, kind <= largeObject, 2+2*int(kind&1), depth+1)
	case literal:
		if which := c.Byte(); r.require(which <= 2) {
			r.out = append(r.out, [...]string{"null", "true", "false"}[which]...)
		}
	case int16Type, int32Type, int64Type:
		size := 2 << ((kind - int16Type) / 2)
		r.out = digits.AppendInt(r.out, int64(c.Little(size)<<(64-8*size))>>(64-8*size))
	case uint16Type, uint32Type, uint64Type:
		r.out = digits.AppendUint(r.out, c.Little(2<<((kind-uint16Type)/2)))
	case doubleType:
		r.double(math.Float64frombits(c.Little(8)))
	case stringType:
		r.text(sized(&c))
	case opaqueType:
		r.opaque(c.Byte(), sized(&c))
	default:
		r.damaged = true
	}
	r.require(c.Err() == nil)
}

// sized reads bytes whose length comes first, seven bits to a byte.
func sized(c *cursor.Cursor) []byte {
	length := 0
	for shift := 0; shift < 35; shift += 7 {
		b := c.Byte()
		length |= int(b&0x7f) << shift
		if b < 0x80 {
			break
		}
	}
	return c.Bytes(length)
}

func (r *renderer) text(s []byte) {
	if r.spend(len(s)) {
		r.out = rawjson.AppendString(r.out, s)
	}
}

// number reads a count, a size or an offset, which takes two bytes in a small container and four in a large one.
func number(data []byte, at, width int) int {
	if width == 2 {
		return int(binary.LittleEndian.Uint16(data[at : at+2]))
	}
	return int(min(binary.LittleEndian.Uint32(data[at:at+4]), largestDocument))
}

// container reads a count and a size, an entry for each key, and then one for each value.
func (r *renderer) container(data []byte, isObject bool, width, depth int) {
	if !r.require(depth <= deepest && len(data) >= 2*width) {
		return
	}
	count, size := number(data, 0, width), number(data, width, width)
	key, entry, brackets := 2*width, 2*width, "[]"
	if isObject {
		entry, brackets = entry+count*(width+2), "{}"
	}
	if !r.spend(count) || !r.require(size <= len(data) && entry+count*(width+1) <= size) {
		return
	}
	data, r.out = data[:size], append(r.out, brackets[0])
	for i := 0; i < count && !r.damaged; i, key, entry = i+1, key+width+2, entry+width+1 {
		if i > 0 {
			r.out = append(r.out, ',')
		}
		if isObject {
			start := number(data, key, width)
			if end := start + number(data, key+width, 2); r.require(end <= size) {
				r.text(data[start:end])
				r.out = append(r.out, ':')
			}
		}
		switch kind, offset := data[entry], number(data, entry+1, width); {
		case kind >= literal && (kind <= uint16Type || kind <= uint32Type && width == 4):
			r.value(kind, data[entry+1:], depth) // it stands in the offset's place
		case !r.require(offset < size):
		case kind == stringType && int(data[offset]) < min(0x80, size-offset):
			r.text(data[offset+1:][:data[offset]])
		default:
			r.value(kind, data[offset:], depth)
		}
	}
	r.out = append(r.out, brackets[1])
}

func (r *renderer) double(f float64) {
	if !r.require(!math.IsNaN(f) && !math.IsInf(f, 0)) {
		return
	}
	if size := math.Abs(f); size != 0 && size < 1e-15 || size >= 1e15 && f == math.Trunc(f) {
		var buffer [32]byte
		mantissa, exponent, _ := bytes.Cut(strconv.AppendFloat(buffer[:0], f, 'e', -1, 64), []byte("e"))
		r.out = append(append(append(r.out, mantissa...), 'e'), bytes.TrimPrefix(exponent, []byte("+"))...)
		return
	}
	r.out = strconv.AppendFloat(r.out, f, 'f', -1, 64)
	if f == math.Trunc(f) && !r.BareDoubles {
		r.out = append(r.out, ".0"...)
	}
}

func (r *renderer) opaque(fieldType byte, data []byte) {
	const varString = 253
	if !r.spend(len(data)) {
		return
	}
	switch fieldType {
	case binlog.TypeDecimal:
		if r.require(len(data) > 2) {
			var err error
			r.out, err = packed.AppendDecimal(r.out, data[2:], int(data[0]), int(data[1]))
			r.require(err == nil)
		}
	case binlog.TypeDate, binlog.TypeDateTime, binlog.TypeTimestamp, binlog.TypeTime:
		if r.require(len(data) == 8) {
			r.out = append(appendTemporal(append(r.out, '"'), fieldType, int64(cursor.Little(data))), '"')
		}
	default:
		if fieldType == varString && !r.BareDoubles && utf8.Valid(data) {
			r.out = rawjson.AppendString(r.out, data)
			return
		}
		r.base64(fieldType, data)
	}
}

func appendTemporal(dst []byte, fieldType byte, bits int64) []byte {
	const fractionBits, scale = 24, 6
	size := max(bits, -bits)
	fields, micros := size>>fractionBits, size&(1<<fractionBits-1)
	switch fieldType {
	case binlog.TypeDate:
		return packed.NewMoment(fields, 0).AppendDate(dst)
	case binlog.TypeTime:
		if bits < 0 {
			dst = append(dst, '-')
		}
		return calendar.AppendTime(dst, packed.Seconds(fields)*1e9+micros*1e3, scale)
	}
	return packed.NewMoment(fields, micros).Append(dst, scale)
}

// base64 breaks its lines where the server does.
func (r *renderer) base64(fieldType byte, data []byte) {
	const bytesPerLine = 57
	r.out = strconv.AppendInt(append(r.out, `"base64:type`...), int64(fieldType), 10)
	r.out = append(r.out, ':')
	separator := ""
	for line := range slices.Chunk(data, bytesPerLine) {
		r.out, separator = base64.StdEncoding.AppendEncode(append(r.out, separator...), line), `\n`
	}
	r.out = append(r.out, '"')
}
