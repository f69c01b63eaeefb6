package parquetfile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go/format"
	"github.com/pierrec/lz4/v4"

	"github.com/plainrow/plainrow/change"
)

var (
	int32Type = change.Type{Kind: change.Int, Precision: 32}
	int64Type = change.Type{Kind: change.Int, Precision: 64}
	textType  = change.Type{Kind: change.Text}
)

func numbered(types ...change.Type) (fields []Field) {
	for i, t := range types {
		fields = append(fields, Field{ID: i + 1, Name: string(rune('a' + i)), Type: t})
	}
	return fields
}

// readAll shows visit each row, if it is set.
func readAll(fields []Field, file []byte, visit func(position int64, batch *change.Batch, row []change.Value)) error {
	r, err := NewReader(bytes.NewReader(file), int64(len(file)), fields)
	if err != nil {
		return err
	}
	var batch change.Batch
	row := make([]change.Value, len(fields))
	for position := range min(r.Rows(), 5000) {
		batch.Reset()
		if err := r.Read(position, &batch, row); err != nil {
			return err
		}
		if visit != nil {
			visit(position, &batch, row)
		}
	}
	return nil
}

func TestFieldsAreFoundByIDAndWidened(t *testing.T) {
	s := &sample{
		fields: numbered(int32Type, change.Type{Kind: change.Float32}, decimalType(4, 2)),
		rows:   [][]change.Value{{{Int: -5}, change.FloatValue(0.5), {Bytes: []byte("-0.07")}}},
	}
	file, _ := s.write(t, Zstd)
	s.fields = append(numbered(int64Type, change.Type{Kind: change.Float64}, decimalType(30, 2)), Field{ID: 9, Type: textType})
	s.rows[0] = append(s.rows[0], change.Value{State: change.Null})
	slices.Reverse(s.fields)
	slices.Reverse(s.rows[0])
	s.check(t, file, 1)
}

func TestOtherTypesAreRefused(t *testing.T) {
	for _, pair := range [][2]change.Type{
		{int64Type, int32Type},
		{{Kind: change.Float64}, {Kind: change.Float32}},
		{decimalType(9, 2), decimalType(8, 2)},
		{decimalType(9, 2), decimalType(12, 3)},
		{decimalType(9, 0), int32Type},
		{{Kind: change.Date}, int32Type},
		{{Kind: change.DateTime}, {Kind: change.Instant}},
		{textType, arrayOf(textType)},
		{arrayOf(textType), textType},
		{arrayOf(arrayOf(textType)), arrayOf(textType)},
	} {
		file, _ := (&sample{fields: numbered(pair[0])}).write(t, Zstd)
		if readAll(numbered(pair[1]), file, nil) == nil {
			t.Errorf("%+v was read as %+v", pair[0], pair[1])
		}
	}
}

func TestAFileWithoutIDsIsRefused(t *testing.T) {
	file, _ := (&sample{fields: []Field{{Name: "a", Type: textType}}}).write(t, Zstd)
	if err := readAll(numbered(textType), file, nil); err == nil || !strings.Contains(err.Error(), "no field IDs") {
		t.Errorf("got %v", err)
	}
}

func TestPositionsMustAscendAndExist(t *testing.T) {
	s := newSample(1, numbered(textType), 3)
	file, _ := s.write(t, Zstd)
	for _, second := range []int64{-1, 0, 1, 3} {
		r, err := NewReader(bytes.NewReader(file), int64(len(file)), s.fields)
		must(t, err)
		row := make([]change.Value, 1)
		must(t, r.Read(1, nil, row))
		if r.Read(second, nil, row) == nil {
			t.Errorf("row %d was read after row 1 of 3", second)
		}
	}
}

type countedReads struct {
	io.ReaderAt
	reads, bytes int
}

func (c *countedReads) ReadAt(p []byte, offset int64) (int, error) {
	c.reads++
	c.bytes += len(p)
	return c.ReaderAt.ReadAt(p, offset)
}

// A read may be a request to S3.
func TestReadsAreFewAndOfWantedColumns(t *testing.T) {
	fields := numbered(int64Type, textType, textType)
	const rows, textBytes = 20_000, 500
	random := rand.NewChaCha8([32]byte{})
	text := make([]byte, textBytes)
	for _, groupBytes := range []int{defaultRowGroupBytes, 1 << 30} {
		var file bytes.Buffer
		w, err := NewWriter(&file, fields)
		must(t, err)
		w.RowGroupBytes = groupBytes
		for i := range rows {
			_, _ = random.Read(text)
			binary.LittleEndian.PutUint64(text, uint64(i))
			must(t, w.Write(nil, []change.Value{{Int: int64(i)}, {Bytes: text}, {Bytes: text}}))
		}
		_, err = w.Close()
		must(t, err)
		for wanted, mostBytes := range map[int]int{1: 1 << 20, 3: file.Len() * 11 / 10} {
			source := &countedReads{ReaderAt: bytes.NewReader(file.Bytes())}
			r, err := NewReader(source, int64(file.Len()), fields[:wanted])
			must(t, err)
			row := make([]change.Value, wanted)
			for i := range int64(rows) {
				must(t, r.Read(i, nil, row))
				if row[0].Int != i || wanted == 3 && integerOf(row[2].Bytes[:8]) != i {
					t.Fatalf("row %d is wrong", i)
				}
			}
			if source.reads > 7 || source.bytes > mostBytes {
				t.Errorf("%d columns took %d reads of %d bytes", wanted, source.reads, source.bytes)
			}
		}
	}
}

func TestLZ4InHadoopsFrames(t *testing.T) {
	part := bytes.Repeat([]byte("abc"), 100)
	block := make([]byte, lz4.CompressBlockBound(len(part)))
	n, err := lz4.CompressBlock(part, block, nil)
	must(t, err)
	size := func(n int) []byte { return binary.BigEndian.AppendUint32(nil, uint32(n)) }
	counted := append(size(n), block[:n]...)
	framed := slices.Concat(size(len(part)), counted, size(2*len(part)), counted, counted)
	got, err := decompress(format.Lz4, nil, framed, 3*len(part))
	if err != nil || !bytes.Equal(got, bytes.Repeat(part, 3)) {
		t.Errorf("got %q, %v", got, err)
	}
}

// readDamaged changes a few bytes at a time. The reader may fail, but must not panic.
func readDamaged(fields []Field, file []byte, times int) {
	random := rand.New(rand.NewPCG(3, 4))
	for range times {
		broken := bytes.Clone(file)
		for range 1 + random.IntN(20) {
			broken[random.IntN(len(broken))] = byte(random.Uint32())
		}
		_ = readAll(fields, broken, nil)
	}
}

func TestDamageInAPageIsNeverRead(t *testing.T) {
	s := newSample(1, numbered(textType, arrayOf(int32Type), decimalType(20, 2)), 40)
	file, _ := s.write(t, Uncompressed)
	footer := len(file) - 8 - int(binary.LittleEndian.Uint32(file[len(file)-8:]))
	for at := range file {
		broken := bytes.Clone(file)
		broken[at] ^= 0x55
		_ = readAll(s.fields, broken, func(position int64, batch *change.Batch, row []change.Value) {
			for i := range row {
				if at < footer && !same(batch, &row[i], &s.batch, &s.rows[position][i]) {
					t.Fatalf("damage at %d changed row %d", at, position)
				}
			}
		})
		if readAll(s.fields, file[:at], nil) == nil {
			t.Fatalf("the first %d bytes were read as a file", at)
		}
	}
}

func FuzzReader(f *testing.F) {
	fields := numbered(textType, arrayOf(int32Type), decimalType(20, 2), change.Type{Kind: change.Bool})
	for codec := range Uncompressed + 1 {
		file, _ := newSample(1, fields, 12).write(f, codec)
		f.Add(file)
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		if err := readAll(fields, file, nil); errors.Is(err, io.ErrUnexpectedEOF) && !errors.Is(err, errDamaged) {
			t.Errorf("a read went past the end of the file: %v", err)
		}
	})
}

// FuzzValues reaches the decoders, which a page's checksum keeps FuzzReader from.
func FuzzValues(f *testing.F) {
	f.Add([]byte("\x80\x01\x04\x02\x02\x02\x00\x00\x00\x00abc"), uint8(format.DeltaLengthByteArray), uint8(6), uint8(2))
	f.Add([]byte("\x80\x01\x04\x03\x02\x02\x01\x00\x00\x00abcd"), uint8(format.DeltaBinaryPacked), uint8(1), uint8(3))
	f.Add([]byte("\x02\x00\x00\x00\x03\x55"), uint8(format.RLE), uint8(0), uint8(8))
	f.Fuzz(func(t *testing.T, data []byte, encoding, physical, count uint8) {
		width := []int{1, 4, 8, 12, 4, 8, 0, 5}[physical%8]
		var v plainValues
		_, _ = decodeRuns([]uint32{}, data, int(encoding), int(count), 100)
		if v.decode(data, format.Encoding(encoding%10), format.Type(physical%8), width, int(count)) != nil {
			return
		}
		for i := range int(count) {
			if got := v.at(i, width); width > 0 && len(got) != width {
				t.Errorf("value %d has %d bytes", i, len(got))
			}
		}
	})
}
