// Package packed reads MySQL's packed decimals and times, which occur both in
// row images and inside JSON.
package packed

import (
	"errors"

	"github.com/plainrow/plainrow/internal/base/cursor"
	"github.com/plainrow/plainrow/internal/base/digits"
)

const (
	groupDigits = 9
	mostDigits  = 81
)

var (
	bytesForDigits = [groupDigits + 1]int{0, 1, 1, 2, 2, 3, 3, 4, 4, 4}
	errDecimal     = errors.New("a DECIMAL is damaged")
)

// DecimalSize is the bytes that a DECIMAL takes, or 0 if there is no such type.
func DecimalSize(precision, scale int) int {
	if precision > mostDigits || scale > precision {
		return 0
	}
	size := func(digits int) int { return digits/groupDigits*4 + bytesForDigits[digits%groupDigits] }
	return size(precision-scale) + size(scale)
}

// AppendDecimal appends all digits at the given scale.
func AppendDecimal(dst, data []byte, precision, scale int) ([]byte, error) {
	if len(data) == 0 || len(data) != DecimalSize(precision, scale) {
		return dst, errDecimal
	}
	if whole := precision - scale; whole <= 2*groupDigits && scale <= groupDigits && len(data) <= 8 {
		return appendShort(dst, data, whole, scale)
	}
	return appendLong(dst, data, precision, scale)
}

func appendLong(dst, data []byte, precision, scale int) ([]byte, error) {
	// The first bit is set for a positive number, and a negative one has all bits inverted.
	var plain [mostDigits / 2]byte
	var invert byte
	if data[0]&0x80 == 0 {
		invert = 0xff
	}
	for i, b := range data {
		plain[i] = b ^ invert
	}
	plain[0] ^= 0x80

	var text [mostDigits]byte
	rest, whole, allZero := plain[:len(data)], precision-scale, true
	for at := 0; at < precision; {
		count := min(groupDigits, precision-at)
		if at == 0 && whole%groupDigits != 0 {
			count = whole % groupDigits
		}
		group := uint32(cursor.Big(rest[:bytesForDigits[count]]))
		rest, allZero = rest[bytesForDigits[count]:], allZero && group == 0
		for i := at + count - 1; i >= at; i-- {
			text[i], group = byte('0'+group%10), group/10
		}
		if group != 0 {
			return dst, errDecimal
		}
		at += count
	}
	return appendDigits(dst, invert != 0 && !allZero, text[:whole], text[whole:precision]), nil
}

var powers = [...]uint64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9}

// appendShort is for the usual decimal, all of whose bytes fit one word.
func appendShort(dst, data []byte, whole, scale int) ([]byte, error) {
	all, negative := cursor.Big(data)^0x80<<(8*len(data)-8), data[0]&0x80 == 0
	if negative {
		all ^= 1<<(8*len(data)) - 1
	}
	fractionBits := 8 * bytesForDigits[scale]
	fraction := all & (1<<fractionBits - 1)
	high, low := all>>fractionBits>>32, all>>fractionBits&(1<<32-1)
	highDigits, lowDigits := max(whole-groupDigits, 0), min(whole, groupDigits)
	if fraction >= powers[scale] || low >= powers[lowDigits] || high >= powers[highDigits] {
		return dst, errDecimal
	}
	if negative && all != 0 {
		dst = append(dst, '-')
	}
	dst = digits.AppendUint(dst, high*1e9+low)
	if scale > 0 {
		point := len(dst) // the 1 keeps the fraction's zeros, and gives way to the point
		dst = digits.AppendUint(dst, powers[scale]+fraction)
		dst[point] = '.'
	}
	return dst, nil
}

func appendDigits(dst []byte, negative bool, whole, fraction []byte) []byte {
	if negative {
		dst = append(dst, '-')
	}
	for len(whole) > 0 && whole[0] == '0' {
		whole = whole[1:]
	}
	if len(whole) == 0 {
		dst = append(dst, '0')
	}
	dst = append(dst, whole...)
	if len(fraction) > 0 {
		dst = append(append(dst, '.'), fraction...)
	}
	return dst
}
