// Package packed reads MySQL's packed decimals and times, which occur both in
// row images and inside JSON.
package packed

import (
	"errors"

	"github.com/plainrow/plainrow/internal/cursor"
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

	var digits [mostDigits]byte
	rest, whole, allZero := plain[:len(data)], precision-scale, true
	for at := 0; at < precision; {
		count := min(groupDigits, precision-at)
		if at == 0 && whole%groupDigits != 0 {
			count = whole % groupDigits
		}
		group := uint32(cursor.Big(rest[:bytesForDigits[count]]))
		rest, allZero = rest[bytesForDigits[count]:], allZero && group == 0
		for i := at + count - 1; i >= at; i-- {
			digits[i], group = byte('0'+group%10), group/10
		}
		if at += count; group != 0 {
			return dst, errDecimal
		}
	}
	return appendDigits(dst, invert != 0 && !allZero, digits[:whole], digits[whole:precision]), nil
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
	if dst = append(dst, whole...); len(fraction) > 0 {
		dst = append(append(dst, '.'), fraction...)
	}
	return dst
}
