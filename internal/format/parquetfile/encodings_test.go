package parquetfile

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/parquet-go/parquet-go/encoding/delta"
	"github.com/parquet-go/parquet-go/encoding/rle"
	"github.com/parquet-go/parquet-go/format"
)

// The library's encoder takes other paths for runs of other lengths.
func TestRunsOfEveryLengthAreReadAsWritten(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 3000 {
		encoding := rle.Encoding{BitWidth: 1 + random.IntN(10)}
		var indexes []int32
		var levels []byte
		for range 1 + random.IntN(30) {
			number := random.Int32N(1 << encoding.BitWidth)
			for range 1 + random.IntN(1<<random.IntN(7)) {
				indexes = append(indexes, number)
				levels = append(levels, byte(number))
			}
		}
		runs, err := encoding.EncodeInt32(nil, indexes)
		must(t, err)
		gotIndexes, err := decodeRuns([]uint32{}, runs, encoding.BitWidth, len(indexes), 1<<encoding.BitWidth)
		if err != nil || !slices.EqualFunc(gotIndexes, indexes, func(a uint32, b int32) bool { return int32(a) == b }) {
			t.Fatalf("%v was read as %v: %v", indexes, gotIndexes, err)
		}
		if encoding.BitWidth > 8 {
			continue
		}
		runs, err = encoding.EncodeLevels(nil, levels)
		must(t, err)
		gotLevels, err := decodeRuns([]byte{}, runs, encoding.BitWidth, len(levels), 1<<encoding.BitWidth)
		if err != nil || !bytes.Equal(gotLevels, levels) {
			t.Fatalf("%v was read as %v: %v", levels, gotLevels, err)
		}
	}
}

// Pages of other programs may have no checksum.
func TestDamagedDeltasFailOrKeepTheirShape(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	var v plainValues
	for round := range 300 {
		width := []int{0, 9, 16}[round%3]
		data, offsets := similarValues(random, width)
		count := len(offsets) - 1
		physical := format.FixedLenByteArray
		if width == 0 {
			physical = format.ByteArray
		}
		page, err := new(delta.ByteArrayEncoding).EncodeByteArray(nil, data, offsets)
		must(t, err)
		must(t, v.decode(page, format.DeltaByteArray, physical, width, count))
		for i := range count {
			if want := data[offsets[i]:offsets[i+1]]; !bytes.Equal(v.at(i, width), want) {
				t.Fatalf("value %d is %x, want %x", i, v.at(i, width), want)
			}
		}
		if err := v.decode(page, format.DeltaByteArray, physical, width, count+1); !errors.Is(err, errDamaged) {
			t.Fatalf("a missing value gave %v", err)
		}
		for range 100 {
			broken := bytes.Clone(page)
			broken[random.IntN(min(len(broken), 200))] = byte(random.Uint32())
			err := v.decode(broken, format.DeltaByteArray, physical, width, count)
			if err != nil && !errors.Is(err, errDamaged) {
				t.Fatal(err)
			}
			if err == nil && !bytes.HasSuffix(v.data, v.at(count-1, width)) {
				t.Fatal("the last value is not at the end")
			}
		}
	}
}

// similarValues each begin with some of the one before. A width of 0 gives them any length.
func similarValues(random *rand.Rand, width int) (data []byte, offsets []uint32) {
	offsets = []uint32{0}
	var last []byte
	for range 1 + random.IntN(300) {
		length := width
		if width == 0 {
			length = random.IntN(1 << random.IntN(9))
		}
		last = last[:random.IntN(min(len(last), length)+1)]
		for len(last) < length {
			last = append(last, byte(random.Uint32()))
		}
		data = append(data, last...)
		offsets = append(offsets, uint32(len(data)))
	}
	return data, offsets
}
