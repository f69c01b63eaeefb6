package iceberg

import (
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/apache/iceberg-go"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/external/iceberg/catalog"
	"github.com/plainrow/plainrow/internal/sink"
	"github.com/plainrow/plainrow/internal/sink/table/iceberg/datafile"
)

func pairs(name string) *change.Table {
	long := change.Type{Kind: change.Int, Precision: 64}
	columns := []change.Column{{ID: 1, Name: "id", Type: long}, {ID: 2, Name: "v", Type: long}}
	return &change.Table{Database: "db", Name: name, Columns: columns, Key: []int{0}}
}

func (d *driver) put(layout *change.Table, op change.Op, values ...int) {
	d.t.Helper()
	var row []change.Value
	for _, n := range values {
		row = append(row, change.Value{Int: int64(n)})
	}
	d.write(layout, new(change.Batch), change.Change{Op: op, Row: row})
}

// started has the table t, with two rows.
func started(t *testing.T, folder string) *driver {
	d := newDriver(t, folder, sink.Options{Name: "first"})
	must(t, d.open())
	d.alter(pairs("t"))
	d.put(pairs("t"), change.Create, 1, 10)
	d.put(pairs("t"), change.Create, 2, 20)
	must(t, d.commit())
	return d
}

func (d *driver) expect(name string, want ...string) {
	d.t.Helper()
	if got := d.look(name).rows(); !slices.Equal(got, want) {
		d.t.Fatalf("%s has %q, want %q", name, got, want)
	}
}

func expectError(t *testing.T, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) {
		t.Fatalf("got %v, want an error with %q", err, words)
	}
}

func TestASecondPipelineIsRefused(t *testing.T) {
	folder := t.TempDir()
	first := started(t, folder)
	second := newDriver(t, folder, sink.Options{Name: "second"})
	must(t, second.open())
	second.alter(pairs("t"))
	expectError(t, second.commit(), "belongs to the pipeline first")

	sameName := newDriver(t, folder, sink.Options{Name: "first"})
	expectError(t, sameName.open(), "another state")
	first.expect("t", "id=1 v=10", "id=2 v=20")
}

func TestAFencedProcessNeverRepeatsItsCommit(t *testing.T) {
	folder := t.TempDir()
	frozen := started(t, folder)
	frozen.put(pairs("t"), change.Create, 3, 30)
	store, err := frozen.prepare()
	must(t, err)
	store()

	successor := newDriver(t, folder, sink.Options{Name: "first"})
	successor.stored = frozen.stored
	must(t, successor.open())
	successor.put(pairs("t"), change.Delete, 3, 30)
	must(t, successor.commit())

	if err := frozen.writer.Publish(t.Context()); err == nil {
		t.Error("the fenced process has published")
	}
	successor.expect("t", "id=1 v=10", "id=2 v=20")
}

func TestALostTableStopsTheRunUntilItIsReadAgain(t *testing.T) {
	for name, lose := range map[string]func(folder, copied string) error{
		"dropped": func(folder, _ string) error { return os.RemoveAll(folder) },
		"restored": func(folder, copied string) error {
			return errors.Join(os.RemoveAll(folder), os.CopyFS(folder, os.DirFS(copied)))
		},
	} {
		t.Run(name, func(t *testing.T) {
			lake, copied := t.TempDir(), t.TempDir()
			d := started(t, lake)
			must(t, os.CopyFS(copied, os.DirFS(filepath.Join(lake, "db", "t"))))
			d.put(pairs("t"), change.Update, 1, 11)
			must(t, d.commit())
			d.crash()
			must(t, lose(filepath.Join(lake, "db", "t"), copied))

			must(t, d.open())
			d.put(pairs("t"), change.Update, 2, 21)
			expectError(t, d.commit(), name)
			d.crash()

			d.readsAgain = true
			must(t, d.open())
			d.truncate(pairs("t"))
			d.alter(pairs("t"))
			d.put(pairs("t"), change.Read, 1, 11)
			must(t, d.commit())
			d.expect("t", "id=1 v=11")
		})
	}
}

func (o *outsider) addColumn(name string) {
	added := iceberg.NestedField{ID: o.remote.LastColumnID + 1, Name: name, Type: iceberg.PrimitiveTypes.String}
	wider := iceberg.NewSchemaWithIdentifiers(0, o.remote.Schema.IdentifierFieldIDs, append(o.remote.Schema.Fields(), added)...)
	_, err := o.remote.Commit(o.t.Context(), catalog.Change{Schema: wider})
	must(o.t, err)
}

// setLastColumn writes all rows again.
func (o *outsider) setLastColumn(text string) {
	writer, err := datafile.Create(o.remote, o.fields, catalog.NewPartition(o.remote.SpecID, nil))
	must(o.t, err)
	o.eachRow(func(_ catalog.File, batch *change.Batch, row []change.Value) {
		row[len(row)-1] = change.Value{Bytes: []byte(text)}
		must(o.t, writer.Write(batch, row))
	})
	file, err := writer.Finish(o.t.Context())
	must(o.t, err)
	_, err = o.remote.Commit(o.t.Context(), catalog.Change{RemovesAll: true, Add: []catalog.File{file}})
	must(o.t, err)
}

func TestAUsersColumnKeepsItsValues(t *testing.T) {
	d := started(t, t.TempDir())
	d.look("t").addColumn("note")
	d.look("t").setLastColumn("mine")

	wider := pairs("t")
	wider.Columns = append(wider.Columns, change.Column{ID: 3, Name: "w", Type: wider.Columns[0].Type, Initial: &change.Value{Int: 7}})
	d.put(pairs("t"), change.Update, 1, 11)
	d.alter(wider)
	d.put(wider, change.Create, 3, 30, 8)
	store, err := d.prepare()
	must(t, err)
	store()
	// This one takes the next ID, while files with the source's new column are waiting.
	d.look("t").addColumn("later")
	must(t, d.writer.Publish(t.Context()))
	d.expect("t", "id=1 note=mine v=11 w=7", "id=2 note=mine v=20 w=7", "id=3 v=30 w=8")
}

func dataPaths(o *outsider) (paths []string) {
	for _, file := range o.files {
		paths = append(paths, file.Path)
	}
	return paths
}

func TestARenameOrAWiderTypeWritesNoFile(t *testing.T) {
	d := newDriver(t, t.TempDir(), sink.Options{})
	must(t, d.open())
	narrow := pairs("t")
	narrow.Columns[0].Type.Precision = 32
	d.alter(narrow)
	d.put(narrow, change.Create, 1, 10)
	d.put(narrow, change.Create, 2, 20)
	d.put(narrow, change.Create, 3, 30)
	must(t, d.commit())
	before := dataPaths(d.look("t"))

	renamed := pairs("t")
	renamed.Columns[1].Name = "w"
	d.alter(renamed)
	must(t, d.commit())
	if after := dataPaths(d.look("t")); !slices.Equal(before, after) {
		t.Errorf("the files were %v, and are %v", before, after)
	}
	d.put(renamed, change.Delete, 2, 20)
	must(t, d.commit())
	d.expect("t", "id=1 w=10", "id=3 w=30")
}

func TestNamesThatEnginesWouldConfuseStayApart(t *testing.T) {
	d := newDriver(t, t.TempDir(), sink.Options{})
	must(t, d.open())
	layout := pairs("t")
	for _, name := range []string{"V", "_pos", "_raw_values"} {
		layout.Columns = append(layout.Columns, change.Column{Name: name, Type: layout.Columns[0].Type})
	}
	d.alter(layout)
	d.put(layout, change.Create, 1, 2, 3, 4, 5)
	must(t, d.commit())
	d.expect("t", "V_de5a6f78=3 _pos_02d8def1=4 _raw_values_1f2044b8=5 id=1 v=2")
}

// Many deletes put their keys into a file, which must serve a later process.
func TestManyDeletesSurviveACompactionWhileStopped(t *testing.T) {
	const rows = 10_000
	d := started(t, t.TempDir())
	for id := 3; id < rows; id++ {
		d.put(pairs("t"), change.Create, id, id)
	}
	must(t, d.commit())
	for id := 2; id < rows; id++ {
		d.put(pairs("t"), change.Delete, id, id)
	}
	store, err := d.prepare()
	must(t, err)
	store()
	if d.writer.lake.pending.Commits[0].Keys.File == nil {
		t.Fatal("the keys are not in a file")
	}
	d.crash()
	d.look("t").compact()
	must(t, d.open())
	d.expect("t", "id=1 v=10")
}

func TestCompactionKeepsFilesFew(t *testing.T) {
	d := started(t, t.TempDir())
	const commits = 60
	for n := range commits {
		d.put(pairs("t"), change.Create, 100+n, 0)
		d.put(pairs("t"), change.Create, 200+n, 0)
		d.put(pairs("t"), change.Update, 1, n)
		must(t, d.commit())
		if files := d.look("t").files; len(files) > 2*mergedAtOnce {
			t.Fatalf("after %d commits there are %d files", n+1, len(files))
		}
	}
	rows := d.look("t").rows()
	if len(rows) != 2+2*commits || !slices.Contains(rows, "id=1 v="+strconv.Itoa(commits-1)) {
		t.Errorf("the rows are %q", rows)
	}
}

func TestALargeFileIsWrittenAgainOnceHalfOfItIsDeleted(t *testing.T) {
	const rows = 400
	d := opened(t, sink.Options{})
	layout := pairs("t")
	layout.Columns[1].Type = change.Type{Kind: change.Binary}
	d.alter(layout)
	noise := rand.NewChaCha8([32]byte{})
	send := func(op change.Op, from, to int) {
		for id := from; id < to; id++ {
			value := make([]byte, 4096)
			_, _ = noise.Read(value) // it never fails
			d.write(layout, new(change.Batch), change.Change{Op: op, Row: []change.Value{{Int: int64(id)}, {Bytes: value}}})
		}
		must(t, d.commit())
	}
	send(change.Create, 0, rows)
	send(change.Delete, 0, rows/2-1)
	if files := d.look("t").files; len(files) != 2 {
		t.Fatalf("before half is deleted, the files are %+v", files)
	}
	send(change.Delete, rows/2-1, rows/2)
	if files := d.look("t").files; len(files) != 1 || files[0].Rows != rows/2 {
		t.Fatalf("the files are %+v", files)
	}
	send(change.Delete, rows/2, rows-1)
	if left := len(d.look("t").rows()); left != 1 {
		t.Errorf("%d rows are left", left)
	}
}

// Rows wait in memory, on disk and in a writer, and must keep the positions that the index has for them.
func TestManyPartitionsGetOneFileEach(t *testing.T) {
	const rows, partitions = 6000, 40
	d := opened(t, sink.Options{PartitionBy: func(string, string) string { return "v" }})
	layout := pairs("t")
	layout.Columns = append(layout.Columns, change.Column{Name: "pad", Type: change.Type{Kind: change.Text}})
	d.alter(layout)
	pad := []byte(strings.Repeat("x", 4000))
	row := func(id int) []change.Value {
		partition := max(id%(2*partitions)-partitions, 0) // half of the rows are in the first
		return []change.Value{{Int: int64(id)}, {Int: int64(partition)}, {Bytes: pad}}
	}
	for id := range rows {
		d.write(layout, new(change.Batch), change.Change{Op: change.Create, Row: row(id)})
	}
	must(t, d.commit())
	if files := len(d.look("t").files); files != partitions {
		t.Errorf("there are %d files", files)
	}
	for id := 0; id < rows; id += 3 {
		d.write(layout, new(change.Batch), change.Change{Op: change.Delete, Row: row(id)})
	}
	must(t, d.commit())
	left := 0
	d.look("t").eachRow(func(_ catalog.File, _ *change.Batch, stored []change.Value) {
		left++
		if stored[0].Int%3 == 0 {
			t.Fatalf("the row %d is still there", stored[0].Int)
		}
	})
	if left != rows*2/3 {
		t.Errorf("%d rows are left", left)
	}
}
