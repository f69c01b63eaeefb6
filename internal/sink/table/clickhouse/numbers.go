package clickhouse

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"
	"strconv"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/base/decimal"
)

// integerWriter appends so many of the low bytes of Value.Int.
func integerWriter(size int) func([]byte, *change.Batch, *change.Value) []byte {
	return func(dst []byte, _ *change.Batch, v *change.Value) []byte {
		return binary.LittleEndian.AppendUint64(dst, uint64(v.Int))[:len(dst)+size]
	}
}

func integerCodec(from change.Kind, to sqlType) codec {
	lowest, highest := int64(0), uint64(1)
	switch to.family {
	case signed:
		lowest, highest = -1<<(to.bits-1), 1<<(to.bits-1)-1
	case unsigned:
		highest = math.MaxUint64 >> (64 - to.bits)
	}
	size := max(to.bits/8, 1)
	fits := func(_ *change.Batch, v *change.Value) bool {
		if v.Int < 0 && from != change.Uint {
			return v.Int >= lowest
		}
		return uint64(v.Int) <= highest
	}
	return codec{fits: fits, write: integerWriter(size), nullSize: size}
}

// decimalSize is the bytes that the server gives a precision.
func decimalSize(precision int) int {
	switch {
	case precision <= 9:
		return 4
	case precision <= 18:
		return 8
	case precision <= 38:
		return 16
	}
	return 32
}

func decimalCodec(from change.Type, to sqlType) codec {
	s := &scaler{from: from, scale: to.scale}
	size := decimalSize(to.precision)
	fits := func(_ *change.Batch, v *change.Value) bool {
		whole, fraction, _ := bytes.Cut(s.digits(v), []byte("."))
		for len(whole) > 0 && (whole[0] == '-' || whole[0] == '0') {
			whole = whole[1:]
		}
		return len(whole) <= to.wholeDigits() && len(fraction) == to.scale
	}
	write := func(dst []byte, _ *change.Batch, v *change.Value) []byte {
		if size > 16 {
			return appendWide(dst, s.digits(v), size)
		}
		high, low, _ := decimal.Int128(s.digits(v), to.precision, to.scale)
		end := len(dst) + size
		dst = binary.LittleEndian.AppendUint64(dst, low)
		return binary.LittleEndian.AppendUint64(dst, high)[:end]
	}
	return codec{fits: fits, write: write, nullSize: size}
}

func appendWide(dst, digits []byte, size int) []byte {
	unscaled := decimal.Unscaled(digits)
	sign := byte(int8(unscaled[0]) >> 7)
	slices.Reverse(unscaled)
	dst = append(dst, unscaled...)
	for range size - len(unscaled) {
		dst = append(dst, sign)
	}
	return dst
}

// scaler spells exact numbers at a column's scale.
type scaler struct {
	from          change.Type
	scale         int
	whole, scaled []byte
}

// digits lends the text until the next call. It has a longer fraction if the scale would round it.
func (s *scaler) digits(v *change.Value) []byte {
	spelled := v.Bytes
	switch {
	case s.from.Kind == change.Uint:
		s.whole = strconv.AppendUint(s.whole[:0], uint64(v.Int), 10)
		spelled = s.whole
	case s.from.Kind != change.Decimal:
		s.whole = strconv.AppendInt(s.whole[:0], v.Int, 10)
		spelled = s.whole
	case s.from.Precision > 0 && s.from.Scale == s.scale:
		return spelled
	case bytes.Contains(spelled, []byte(".")):
		spelled = bytes.TrimSuffix(bytes.TrimRight(spelled, "0"), []byte("."))
	}
	s.scaled, _ = decimal.AppendPlain(s.scaled[:0], spelled, s.scale) // the model's digits are always a number
	return s.scaled
}
