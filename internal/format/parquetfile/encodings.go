package parquetfile

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"

	"github.com/parquet-go/parquet-go/encoding/bytestreamsplit"
	"github.com/parquet-go/parquet-go/encoding/delta"
	"github.com/parquet-go/parquet-go/format"
)

// plainValues gives the values of a page by their numbers, as PLAIN has them.
type plainValues struct {
	count int
	// data is the page's own content, or else decoded.
	data, decoded []byte
	// spans is for values with no fixed width.
	spans []span
	// These are where the library decodes to.
	offsets []uint32
	int32s  []int32
	int64s  []int64
}

type span struct{ start, end int32 }

func (v *plainValues) at(number, width int) []byte {
	if width > 0 {
		end := (number + 1) * width
		return v.data[end-width : end : end]
	}
	s := v.spans[number]
	return v.data[s.start:s.end:s.end]
}

func (v *plainValues) decode(src []byte, encoding format.Encoding, physical format.Type, width, count int) (err error) {
	defer recoverAsDamage(&err)
	v.count = count
	v.spans = v.spans[:0]
	v.decoded = v.decoded[:0]
	switch {
	case encoding == format.Plain && physical == format.Boolean:
		err = v.unpackBooleans(src)
	case encoding == format.Plain:
		return v.findPlain(src, width)
	case encoding == format.RLE && physical == format.Boolean:
		if src, _, err = cutCounted(src); err == nil {
			v.decoded, err = decodeRuns(v.decoded, src, 1, count, 2)
		}
	case encoding == format.DeltaBinaryPacked && physical == format.Int32:
		v.int32s, err = new(delta.BinaryPackedEncoding).DecodeInt32(v.int32s, src)
		v.decoded, _ = binary.Append(v.decoded, binary.LittleEndian, v.int32s) // only a type makes it fail
	case encoding == format.DeltaBinaryPacked && physical == format.Int64:
		v.int64s, err = new(delta.BinaryPackedEncoding).DecodeInt64(v.int64s, src)
		v.decoded, _ = binary.Append(v.decoded, binary.LittleEndian, v.int64s)
	case encoding == format.DeltaLengthByteArray && physical == format.ByteArray:
		v.decoded, v.offsets, err = new(delta.LengthByteArrayEncoding).DecodeByteArray(v.decoded, src, v.offsets)
	case encoding == format.DeltaByteArray && physical == format.ByteArray:
		v.decoded, v.offsets, err = new(delta.ByteArrayEncoding).DecodeByteArray(v.decoded, src, v.offsets)
	case encoding == format.DeltaByteArray && physical == format.FixedLenByteArray:
		v.decoded, err = new(delta.ByteArrayEncoding).DecodeFixedLenByteArray(v.decoded, src, width)
	case encoding == format.ByteStreamSplit && width > 0:
		v.decoded, err = new(bytestreamsplit.Encoding).DecodeFixedLenByteArray(v.decoded, src, width)
	default:
		return fmt.Errorf("plainrow does not read Parquet's %s encoding of %s", encoding, physical)
	}
	if err != nil {
		return asDamage(err)
	}
	return v.findDecoded(width)
}

// findDecoded checks the number of values, which the library takes from the data.
func (v *plainValues) findDecoded(width int) error {
	v.data = v.decoded
	if width > 0 {
		if len(v.data) != v.count*width {
			return errValueCount()
		}
		return nil
	}
	if len(v.offsets) != v.count+1 || len(v.data) > math.MaxInt32 {
		return errValueCount()
	}
	for i := range v.count {
		v.spans = append(v.spans, span{int32(v.offsets[i]), int32(v.offsets[i+1])})
	}
	return nil
}

func errValueCount() error { return damaged("a page has the wrong number of values") }

func (v *plainValues) findPlain(src []byte, width int) error {
	v.data = src
	if width > 0 {
		if v.count > len(src)/width {
			return errCutShort()
		}
		return nil
	}
	rest := src
	for range v.count {
		value, after, err := cutCounted(rest)
		if err != nil {
			return err
		}
		rest = after
		end := len(src) - len(rest)
		v.spans = append(v.spans, span{int32(end - len(value)), int32(end)})
	}
	return nil
}

func (v *plainValues) unpackBooleans(src []byte) error {
	if v.count > 8*len(src) {
		return errCutShort()
	}
	for i := range v.count {
		v.decoded = append(v.decoded, src[i/8]>>(i%8)&1)
	}
	return nil
}

// decodeRuns reads count numbers below limit from the hybrid of run lengths and packed bits.
// The library's decoder cannot be told the count, so a damaged length of a run would make it allocate gigabytes.
func decodeRuns[T byte | uint32](dst []T, src []byte, bitWidth, count, limit int) ([]T, error) {
	if bitWidth > 32 {
		return nil, damaged("a number is too wide")
	}
	dst = slices.Grow(dst[:0], count)[:count]
	var highest uint64
	for rest := dst; len(rest) > 0; {
		header, n := binary.Uvarint(src)
		if n <= 0 || header > math.MaxUint32 {
			return nil, errCutShort()
		}
		src = src[n:]
		isPacked := header&1 == 1
		length := int(header >> 1)
		if isPacked {
			length *= 8
		}
		run := rest[:min(length, len(rest))]
		rest = rest[len(run):]

		size := (bitWidth + 7) / 8
		if isPacked {
			size = (len(run)*bitWidth + 7) / 8
		}
		if size > len(src) {
			return nil, errCutShort()
		}
		if isPacked {
			for i := range run {
				number := bitsAt(src, i*bitWidth, bitWidth)
				highest = max(highest, number)
				run[i] = T(number)
			}
		} else {
			number := bitsAt(src, 0, 8*size)
			highest = max(highest, number)
			for i := range run {
				run[i] = T(number)
			}
		}
		src = src[size:]
	}
	if count > 0 && highest >= uint64(limit) {
		return nil, damaged("a number is out of range")
	}
	return dst, nil
}

// bitsAt returns up to 32 bits from a bit's position on. The least significant bits come first.
func bitsAt(src []byte, position, width int) uint64 {
	src = src[position/8:]
	if len(src) < 8 {
		var padded [8]byte
		copy(padded[:], src)
		src = padded[:]
	}
	return binary.LittleEndian.Uint64(src) >> (position % 8) & (1<<width - 1)
}
