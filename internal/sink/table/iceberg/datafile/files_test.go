package datafile

import (
	"log/slog"
	"maps"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/apache/iceberg-go"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/external/iceberg/catalog"
)

func newTable(t testing.TB) *catalog.Table {
	t.Helper()
	address, err := catalog.Parse(t.TempDir(), catalog.Options{Timeout: time.Minute})
	must(t, err)
	lake, err := address.Connect(t.Context(), slog.New(slog.DiscardHandler))
	must(t, err)
	schema := iceberg.NewSchema(0, iceberg.NestedField{ID: 1, Name: "id", Type: iceberg.Int64Type{}})
	table, err := lake.Create(t.Context(), catalog.Name{Namespace: "n", Table: "t"}, schema, nil, nil)
	must(t, err)
	return table
}

func writeFile(t *testing.T, table *catalog.Table, fields []Field, rows ...[]change.Value) catalog.File {
	t.Helper()
	writer, err := Create(table, fields, catalog.Partition{})
	must(t, err)
	defer writer.Abort()
	for _, row := range rows {
		must(t, writer.Write(new(change.Batch), row))
	}
	file, err := writer.Finish(t.Context())
	must(t, err)
	return file
}

func TestRowsComeBackThroughATable(t *testing.T) {
	fields := []Field{fieldOf(t, 1, iceberg.Int64Type{})}
	table := newTable(t)
	written := writeFile(t, table, fields, []change.Value{{Int: 5}}, []change.Value{{Int: -7}})
	table, err := table.Commit(t.Context(), catalog.Change{Add: []catalog.File{written}})
	must(t, err)
	files, err := table.Files(t.Context())
	must(t, err)

	reader, err := Open(t.Context(), table, files[0], fields)
	must(t, err)
	defer reader.Close()
	row := make([]change.Value, 1)
	must(t, reader.Read(1, new(change.Batch), row))
	if row[0].Int != -7 || files[0].Rows != 2 || len(written.RowGroups) != 1 {
		t.Errorf("got %v from %+v", row, written)
	}

	written.Rows++
	if _, err := Open(t.Context(), table, written, fields); err == nil {
		t.Error("a file with too few rows is read")
	}
}

func TestDeletesAreSortedAndComeBack(t *testing.T) {
	table := newTable(t)
	long := "s3://bucket/" + strings.Repeat("folder/", 200)
	many := roaring.New()
	many.AddRange(10, 100_000)
	want := Deletes{long + "b": many, long + "a": roaring.BitmapOf(math.MaxUint32, 0), long + "c": roaring.BitmapOf(3)}
	given := maps.Clone(want)
	given["empty"] = roaring.New()
	file, err := WriteDeletes(t.Context(), table, catalog.Partition{}, given)
	must(t, err)
	paths := file.Columns[0]
	if file.Content != catalog.PositionDeletes || paths.ID != 2147483546 || file.Columns[1].ID != 2147483545 {
		t.Errorf("got %+v", file)
	}
	if string(paths.Lower) != long+"a" || string(paths.Upper) != long+"c" {
		t.Errorf("the bounds are %q and %q", paths.Lower, paths.Upper)
	}

	got, err := ReadDeletes(t.Context(), table, file)
	must(t, err)
	if !maps.EqualFunc(got, want, func(a, b *roaring.Bitmap) bool { return a.Equals(b) }) {
		t.Error("other deletes have come back")
	}

	reader, err := Open(t.Context(), table, file, deleteFields())
	must(t, err)
	defer reader.Close()
	row := make([]change.Value, 2)
	for n, position := range []int64{0, math.MaxUint32, 10, 11} {
		must(t, reader.Read(int64(n), new(change.Batch), row))
		if row[1].Int != position {
			t.Errorf("row %d has the position %d", n, row[1].Int)
		}
	}
}

func TestDeletesOfOtherPrograms(t *testing.T) {
	table := newTable(t)
	row := func(path string, position int64) []change.Value {
		return []change.Value{{Bytes: []byte(path)}, {Int: position}}
	}
	unsorted := writeFile(t, table, deleteFields(), row("b", 2), row("a", 1), row("b", 0))
	got, err := ReadDeletes(t.Context(), table, unsorted)
	if err != nil || len(got) != 2 || !got["b"].Equals(roaring.BitmapOf(0, 2)) {
		t.Errorf("got %v, %v", got, err)
	}
	for name, file := range map[string]catalog.File{
		"past 32 bits": writeFile(t, table, deleteFields(), row("a", 1<<32)),
		"negative":     writeFile(t, table, deleteFields(), row("a", -1)),
		"no position":  writeFile(t, table, deleteFields()[:1], row("a", 0)[:1]),
	} {
		if _, err := ReadDeletes(t.Context(), table, file); err == nil {
			t.Errorf("%s: no error", name)
		}
	}
}

func BenchmarkAMillionDeletes(b *testing.B) {
	table := newTable(b)
	positions := roaring.New()
	for n := range uint32(1_000_000) {
		positions.Add(3 * n)
	}
	deletes := Deletes{strings.Repeat("folder/", 17): positions}
	b.ReportAllocs()
	for b.Loop() {
		file, err := WriteDeletes(b.Context(), table, catalog.Partition{}, deletes)
		must(b, err)
		_, err = ReadDeletes(b.Context(), table, file)
		must(b, err)
	}
}
