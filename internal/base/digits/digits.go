// Package digits spells integers eight digits at a time. It stands in for package strconv on the hot path.
package digits

import (
	"encoding/binary"
	"math/bits"
	"slices"
)

const zeros = 0x3030303030303030

// eight puts each digit of a number below 10^8 in a byte, the first lowest.
// It halves the lanes three times, dividing by multiplication.
func eight(n uint64) uint64 {
	high := n / 10000
	lanes := high | (n-high*10000)<<32
	high = lanes * 10486 >> 20 & 0x0000007f0000007f
	lanes = high | (lanes-high*100)<<16
	high = lanes * 103 >> 10 & 0x000f000f000f000f
	return high | (lanes-high*10)<<8
}

// Eight spells a number below 10^8 with leading zeros, the first digit in the lowest byte.
func Eight(n uint64) uint64 { return eight(n) | zeros }

var pairs = func() (all [256]uint16) {
	for n := range all {
		all[n] = uint16(n/10%10|n%10<<8) | zeros&0xffff
	}
	return all
}()

// Pair spells a number below 100 in the same way.
func Pair(n uint32) uint64 { return uint64(pairs[uint8(n)]) }

// AppendUint appends a number.
func AppendUint(dst []byte, n uint64) []byte {
	if n >= 1e8 || cap(dst)-len(dst) < 8 {
		return appendLong(dst, n)
	}
	var all uint64
	if n < 1e4 {
		all = (Pair(uint32(n)/100)<<32 | Pair(uint32(n)%100)<<48) &^ zeros
	} else {
		all = eight(n)
	}
	unused := bits.TrailingZeros64(all|1<<56) &^ 7
	binary.LittleEndian.PutUint64(dst[len(dst):len(dst)+8], (all|zeros)>>(unused&63))
	return dst[:len(dst)+8-unused/8]
}

func appendLong(dst []byte, n uint64) []byte {
	if n < 1e8 {
		return AppendUint(slices.Grow(dst, 8), n)
	}
	return binary.LittleEndian.AppendUint64(AppendUint(dst, n/1e8), Eight(n%1e8))
}

// AppendInt appends a number with its sign.
func AppendInt(dst []byte, n int64) []byte {
	if n < 0 {
		return AppendUint(append(dst, '-'), -uint64(n))
	}
	return AppendUint(dst, uint64(n))
}
