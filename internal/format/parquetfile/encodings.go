package parquetfile

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"

	"github.com/parquet-go/parquet-go/format"
)

// The decoders here are told how many values to expect. Those of parquet-go take their counts from the data,
// so that one damaged byte can make them allocate gigabytes.

// plainValues gives the values of a page by their numbers, as PLAIN has them.
type plainValues struct {
	count int
	// data is the page's own content, or else decoded.
	data, decoded []byte
	// spans is for values with no fixed width.
	spans []span
	// lengths and prefixes are for the delta encodings.
	lengths, prefixes []int64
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

func (v *plainValues) decode(src []byte, encoding format.Encoding, physical format.Type, width, count int) error {
	v.count = count
	v.spans = v.spans[:0]
	v.decoded = v.decoded[:0]
	var err error
	switch {
	case encoding == format.Plain && physical == format.Boolean:
		err = v.unpackBooleans(src)
	case encoding == format.Plain:
		return v.findPlain(src, width)
	case encoding == format.RLE && physical == format.Boolean:
		if src, _, err = cutCounted(src); err == nil {
			v.decoded, err = decodeRuns(v.decoded, src, 1, count, 2)
		}
	case encoding == format.DeltaBinaryPacked && (physical == format.Int32 || physical == format.Int64):
		v.lengths, _, err = decodeDeltas(v.lengths, src, count)
		for _, number := range v.lengths {
			end := len(v.decoded) + width
			v.decoded = binary.LittleEndian.AppendUint64(v.decoded, uint64(number))[:end]
		}
	case encoding == format.DeltaLengthByteArray && physical == format.ByteArray:
		v.prefixes = v.prefixes[:0]
		err = v.joinSuffixes(src, width)
	case encoding == format.DeltaByteArray && (physical == format.ByteArray || physical == format.FixedLenByteArray):
		if v.prefixes, src, err = decodeDeltas(v.prefixes, src, count); err == nil {
			err = v.joinSuffixes(src, width)
		}
	case encoding == format.ByteStreamSplit && width > 0:
		err = v.joinStreams(src, width)
	default:
		return fmt.Errorf("plainrow does not read Parquet's %s encoding of %s", encoding, physical)
	}
	v.data = v.decoded
	return err
}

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

// joinSuffixes reads lengths and then bytes. Each value begins with some of the one before, if there are prefixes.
func (v *plainValues) joinSuffixes(src []byte, width int) (err error) {
	if v.lengths, src, err = decodeDeltas(v.lengths, src, v.count); err != nil {
		return err
	}
	var last []byte
	for i, length := range v.lengths {
		suffix, shared := int(int32(length)), 0
		if len(v.prefixes) > 0 {
			shared = int(int32(v.prefixes[i]))
		}
		start := len(v.decoded)
		inRange := suffix >= 0 && suffix <= len(src) && shared >= 0 && shared <= len(last)
		if !inRange || start+shared+suffix > math.MaxInt32 || width > 0 && shared+suffix != width {
			return damaged("a value has the wrong length")
		}
		v.decoded = append(v.decoded, last[:shared]...)
		v.decoded = append(v.decoded, src[:suffix]...)
		v.spans = append(v.spans, span{int32(start), int32(len(v.decoded))})
		last, src = v.decoded[start:], src[suffix:]
	}
	return nil
}

// joinStreams reads the first bytes of all values, then the second bytes, and so on.
func (v *plainValues) joinStreams(src []byte, width int) error {
	if len(src) != v.count*width {
		return errCutShort()
	}
	for i := range v.count {
		for stream := range width {
			v.decoded = append(v.decoded, src[stream*v.count+i])
		}
	}
	return nil
}

// decodeRuns reads count numbers below limit from the hybrid of run lengths and packed bits.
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

// bitsAt returns up to 64 bits from a bit's position on. The least significant bits come first.
func bitsAt(src []byte, position, width int) uint64 {
	src = src[position/8:]
	shift := position % 8
	if len(src) < 9 {
		var padded [9]byte
		copy(padded[:], src)
		src = padded[:]
	}
	word := binary.LittleEndian.Uint64(src)>>shift | uint64(src[8])<<(64-shift)
	return word & (1<<width - 1)
}

// decodeDeltas reads DELTA_BINARY_PACKED, and returns what follows. The low half of a sum is right for an INT32.
func decodeDeltas(dst []int64, src []byte, count int) (_ []int64, rest []byte, err error) {
	var header [3]uint64
	for i := range header {
		var n int
		if header[i], n = binary.Uvarint(src); n <= 0 || header[i] > mostEntries {
			return nil, nil, errCutShort()
		}
		src = src[n:]
	}
	blockSize, miniblocks, total := int(header[0]), int(header[1]), int(header[2])
	number, n := binary.Varint(src)
	if n <= 0 || total != count || blockSize == 0 || miniblocks == 0 || blockSize%(8*miniblocks) != 0 {
		return nil, nil, damaged("a header of deltas is not valid")
	}
	src = src[n:]
	perMiniblock := blockSize / miniblocks
	dst = append(dst[:0], number)
	for len(dst) < count {
		least, n := binary.Varint(src)
		if n <= 0 || miniblocks > len(src)-n {
			return nil, nil, errCutShort()
		}
		widths := src[n : n+miniblocks]
		src = src[n+miniblocks:]
		for _, width := range widths {
			length := min(perMiniblock, count-len(dst))
			if length == 0 {
				break
			}
			if width > 64 || length*int(width) > 8*len(src) {
				return nil, nil, errCutShort()
			}
			for i := range length {
				number += least + int64(bitsAt(src, i*int(width), int(width)))
				dst = append(dst, number)
			}
			src = src[min(perMiniblock*int(width)/8, len(src)):]
		}
	}
	return dst, src, nil
}
