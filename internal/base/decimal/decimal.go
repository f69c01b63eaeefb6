// Package decimal converts between the plain text of a decimal and other exact forms.
package decimal

import (
	"bytes"
	"math/big"
	"strconv"
)

// MostDigits is above what any database holds before or after the point.
const MostDigits = 150_000

// Unscaled returns a decimal's digits as the shortest big-endian two's complement number.
func Unscaled(text []byte) []byte {
	n, _ := new(big.Int).SetString(string(bytes.Replace(text, []byte("."), nil, 1)), 10)
	if n.Sign() >= 0 {
		return n.FillBytes(make([]byte, n.BitLen()/8+1))
	}
	n.Not(n)
	out := n.FillBytes(make([]byte, n.BitLen()/8+1))
	for i := range out {
		out[i] = ^out[i]
	}
	return out
}

// AppendUnscaled is the inverse of Unscaled, and reports whether the number is within limits.
func AppendUnscaled(dst, unscaled []byte, scale int) ([]byte, bool) {
	if len(unscaled) == 0 || len(unscaled) > MostDigits/2 {
		return dst, false
	}
	var buffer [24]byte
	var text []byte
	if len(unscaled) <= 8 {
		n := int64(int8(unscaled[0]))
		for _, b := range unscaled[1:] {
			n = n<<8 | int64(b)
		}
		text = strconv.AppendInt(buffer[:0], n, 10)
	} else {
		n := new(big.Int).SetBytes(unscaled)
		if unscaled[0] >= 0x80 {
			n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(unscaled))))
		}
		text = n.Append(nil, 10)
	}
	digits, negative := bytes.CutPrefix(text, []byte("-"))
	return appendDigits(dst, negative, digits, scale, 0)
}

// AppendPlain appends a number without its exponent, and with at least so many digits of fraction. It never rounds.
func AppendPlain(dst, number []byte, leastScale int) ([]byte, bool) {
	number, negative := bytes.CutPrefix(number, []byte("-"))
	exponent := 0
	if at := bytes.IndexAny(number, "eE"); at >= 0 {
		parsed, err := strconv.ParseInt(string(number[at+1:]), 10, 32)
		if err != nil {
			return dst, false
		}
		number, exponent = number[:at], int(parsed)
	}
	var buffer [48]byte
	whole, fraction, _ := bytes.Cut(number, []byte("."))
	digits := append(append(buffer[:0], whole...), fraction...)
	for _, c := range digits {
		if c < '0' || c > '9' {
			return dst, false
		}
	}
	return appendDigits(dst, negative, digits, len(fraction)-exponent, leastScale)
}

func appendDigits(dst []byte, negative bool, digits []byte, scale, leastScale int) ([]byte, bool) {
	if len(digits) == 0 || max(scale, -scale, leastScale) > MostDigits {
		return dst, false
	}
	for len(digits) > 0 && digits[0] == '0' {
		digits = digits[1:]
	}
	if negative && len(digits) > 0 {
		dst = append(dst, '-')
	}
	point := min(max(len(digits)-scale, 0), len(digits))
	dst = append(dst, digits[:point]...)
	if point == 0 {
		dst = append(dst, '0')
	} else {
		dst = appendZeros(dst, -scale)
	}
	if max(scale, leastScale) <= 0 {
		return dst, true
	}
	dst = append(appendZeros(append(dst, '.'), scale-len(digits)), digits[point:]...)
	return appendZeros(dst, leastScale-max(scale, 0)), true
}

func appendZeros(dst []byte, n int) []byte {
	for range n {
		dst = append(dst, '0')
	}
	return dst
}
