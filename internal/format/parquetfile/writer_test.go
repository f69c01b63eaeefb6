package parquetfile

import (
	"bytes"
	"errors"
	"io"
	"math"
	"runtime"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/parquet-go/parquet-go/format"

	"github.com/plainrow/plainrow/change"
)

func TestValuesThatDoNotFitAreRefused(t *testing.T) {
	var batch change.Batch
	nested, _ := batch.NewList(1)
	batch.Items(&nested)[0].State = change.List
	moment := change.Type{Kind: change.Instant, Scale: 6}
	for _, c := range []struct {
		of change.Type
		v  change.Value
	}{
		{textType, change.Value{State: change.Null}},
		{textType, change.Value{State: change.Raw}},
		{textType, change.Value{State: change.Missing}},
		{int32Type, change.Value{Int: 1 << 31}},
		{decimalType(3, 1), change.Value{Bytes: []byte("100.0")}},
		{decimalType(3, 1), change.Value{Bytes: []byte("1.00")}},
		{decimalType(5, 0), change.Value{Bytes: []byte("1.5")}},
		{decimalType(5, 0), change.Value{}},
		{moment, change.Value{Nanos: 1}},
		{moment, change.Value{Int: math.MaxInt64 / 1_000_000, Nanos: 999e6}},
		{moment, change.Value{Int: 1 << 60}},
		{arrayOf(textType), nested},
	} {
		w, err := NewWriter(io.Discard, []Field{{Name: "a", Type: c.of, Required: true}})
		must(t, err)
		err = w.Write(&batch, []change.Value{c.v})
		if _, closing := w.Close(); err == nil || closing == nil {
			t.Errorf("%+v took %+v", c.of, c.v)
		}
	}
}

func TestAFailedWriteIsReported(t *testing.T) {
	reader, to := io.Pipe()
	must(t, reader.Close())
	w, err := NewWriter(to, numbered(textType))
	must(t, err)
	if _, err := w.Close(); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("got %v", err)
	}
}

func TestAHugeValue(t *testing.T) {
	huge := change.Value{Bytes: bytes.Repeat([]byte("0123456789"), 4<<20)}
	s := &sample{fields: numbered(textType), rows: [][]change.Value{{{Bytes: []byte("a")}}, {huge}, {{}}}}
	file, _ := s.write(t, Zstd)
	s.check(t, file, 1)
}

// A reader passes over each page whose bounds leave out what it looks for.
func TestThePageIndexTakesInEveryValue(t *testing.T) {
	fields := slices.DeleteFunc(everyField(), func(f Field) bool { return f.Type.Kind == change.Array })
	s := newSample(5, fields, 3000)
	file, _ := s.write(t, Zstd)
	footer, err := readFooter(&window{from: bytes.NewReader(file), end: int64(len(file))}, int64(len(file)))
	must(t, err)
	rows, indexed, withDictionary := s.rows, 0, 0
	for _, group := range footer.RowGroups {
		for i, chunk := range group.Columns {
			if chunk.MetaData.DictionaryPageOffset > 0 {
				withDictionary++
			}
			if chunk.ColumnIndexOffset == 0 {
				continue
			}
			indexed++
			var bounds format.ColumnIndex
			var offsets format.OffsetIndex
			_, err = decodeThrift(file[chunk.ColumnIndexOffset:], &bounds)
			must(t, err)
			_, err = decodeThrift(file[chunk.OffsetIndexOffset:], &offsets)
			must(t, err)
			end := group.NumRows
			for page, place := range slices.Backward(offsets.PageLocations) {
				var header format.PageHeader
				n, err := decodeThrift(file[place.Offset:], &header)
				if err != nil || int32(n)+header.CompressedPageSize != place.CompressedPageSize {
					t.Fatalf("no page is at %+v: %v", place, err)
				}
				checkBounds(t, fields[i].Type, &bounds, page, rows[place.FirstRowIndex:end], i)
				end = place.FirstRowIndex
			}
		}
		rows = rows[group.NumRows:]
	}
	if indexed < len(fields) || withDictionary == 0 {
		t.Errorf("%d chunks have an index, and %d a dictionary", indexed, withDictionary)
	}
}

func checkBounds(t *testing.T, of change.Type, bounds *format.ColumnIndex, page int, rows [][]change.Value, i int) {
	t.Helper()
	l, err := leafOf(of)
	must(t, err)
	var nulls int64
	for _, row := range rows {
		if row[i].State == change.Null {
			nulls++
			continue
		}
		lower, upper := l.exactBound(bounds.MinValues[page]), l.exactBound(bounds.MaxValues[page])
		if order(of, row[i], lower) < 0 || order(of, row[i], upper) > 0 {
			t.Fatalf("%+v: %v is not between %v and %v", of, row[i], lower, upper)
		}
		if of.Kind == change.Text && (!utf8.Valid(lower.Bytes) || !utf8.Valid(upper.Bytes)) {
			t.Fatalf("%q or %q is not text", lower.Bytes, upper.Bytes)
		}
	}
	if nulls != bounds.NullCounts[page] || bounds.NullPages[page] != (nulls == int64(len(rows))) {
		t.Fatalf("%+v: the index miscounts the %d NULLs of page %d", of, nulls, page)
	}
}

func TestLongBoundsAreCut(t *testing.T) {
	for _, c := range []struct {
		kind                change.Kind
		value, lower, upper string
	}{
		{change.Text, "abcd", "abcd", "abcd"},
		{change.Text, "abcde", "abcd", "abce"},
		{change.Text, "abcé", "abc", "abd"},
		{change.Text, "a\uD7FFb", "a\uD7FF", "b"},
		{change.Text, "\U0010FFFFa", "\U0010FFFF", ""},
		{change.Binary, "a\xff\xff\xff\xff", "a\xff\xff\xff", "b"},
		{change.Binary, "\xff\xff\xff\xff\xff", "\xff\xff\xff\xff", ""},
	} {
		l, err := leafOf(change.Type{Kind: c.kind})
		must(t, err)
		lower, upper, ok := l.publicBounds(&statistics{min: []byte(c.value), max: []byte(c.value)}, 4)
		if string(lower) != c.lower || string(upper) != c.upper || ok != (c.upper != "") {
			t.Errorf("%q: got %q, %q, %t", c.value, lower, upper, ok)
		}
	}
}

// usualRows has 30 columns of the kinds that most tables have.
func usualRows() *sample {
	moment := change.Type{Kind: change.DateTime, Scale: 6}
	kinds := []change.Type{int64Type, int32Type, textType, textType, decimalType(12, 2), moment}
	s := newSample(1, numbered(slices.Repeat(kinds, 5)...), 8192)
	s.rows = s.rows[4096:]
	for n, row := range s.rows {
		for i := 2; i < len(row); i += len(kinds) {
			row[i].Lend([]byte([]string{"paid", "shipped", "cancelled"}[n*i%3]))
			row[i+1].Lend([]byte(strings.Repeat(string(row[i+2].Bytes), 2)))
		}
	}
	return s
}

func TestRowsAllocateNothing(t *testing.T) {
	s := usualRows()
	w, err := NewWriter(io.Discard, s.fields)
	must(t, err)
	n := 0
	allocations := testing.AllocsPerRun(30_000, func() {
		must(t, w.Write(&s.batch, s.rows[n%len(s.rows)]))
		n++
	})
	if allocations != 0 {
		t.Errorf("a row allocates %v times", allocations)
	}
}

func TestAWideTableTakesLittleMemory(t *testing.T) {
	heap := func() int {
		runtime.GC()
		runtime.GC() // which empties the pools
		var stats runtime.MemStats
		runtime.ReadMemStats(&stats)
		return int(stats.HeapAlloc)
	}
	s := newSample(1, numbered(slices.Repeat([]change.Type{int64Type, textType}, 500)...), 200)
	s.write(t, Zstd) // makes the shared encoder
	before := heap()
	w, err := NewWriter(io.Discard, s.fields)
	must(t, err)
	for n := range 2000 {
		must(t, w.Write(nil, s.rows[n%len(s.rows)]))
	}
	busy := heap() - before
	must(t, w.Flush())
	idle := heap() - before
	if busy > 25<<20 || idle > 10<<20 {
		t.Errorf("a writer of 1,000 columns takes %d bytes, and %d after Flush", busy, idle)
	}
	runtime.KeepAlive(w)
	runtime.KeepAlive(s)
}

func BenchmarkWrite(b *testing.B) {
	s := usualRows()
	w, err := NewWriter(io.Discard, s.fields)
	must(b, err)
	for n := 0; b.Loop(); n++ {
		if err := w.Write(&s.batch, s.rows[n%len(s.rows)]); err != nil {
			b.Fatal(err)
		}
	}
}
