package decimal

import (
	"encoding/binary"
	"math/bits"
)

// Int128 returns a decimal's digits in two's complement, and whether it has exactly
// that scale and at most that precision, which must be 38 or less.
func Int128(text []byte, precision, scale int) (high, low uint64, fits bool) {
	digits, fraction := 0, 0
	for i, c := range text {
		if c == '.' {
			fraction = len(text) - i - 1
		} else if c != '-' && (c != '0' || digits > 0) {
			var over, carry uint64
			over, low = bits.Mul64(low, 10)
			low, carry = bits.Add64(low, uint64(c-'0'), 0)
			high, digits = high*10+over+carry, digits+1
		}
	}
	if text[0] == '-' {
		var borrow uint64
		low, borrow = bits.Sub64(0, low, 0)
		high = -high - borrow
	}
	return high, low, digits <= precision && fraction == scale
}

// AppendInt128 appends the shortest big-endian form of a number in two's complement.
func AppendInt128(dst []byte, high, low uint64) []byte {
	var all [16]byte
	binary.BigEndian.PutUint64(all[:], high)
	binary.BigEndian.PutUint64(all[8:], low)
	sign := uint64(int64(high) >> 63)
	repeated := bits.LeadingZeros64(high ^ sign)
	if repeated == 64 {
		repeated += bits.LeadingZeros64(low ^ sign)
	}
	return append(dst, all[(repeated-1)/8:]...)
}
