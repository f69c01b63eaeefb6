package iceberg

import (
	"context"
	"encoding/binary"
	"fmt"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/base/grace"
	"github.com/plainrow/plainrow/internal/external/iceberg/catalog"
	"github.com/plainrow/plainrow/internal/sink/table"
	"github.com/plainrow/plainrow/internal/sink/table/iceberg/datafile"
	"github.com/plainrow/plainrow/internal/sink/table/iceberg/index"
)

const (
	// fullFile is the bytes at which a data file ends.
	fullFile = 128 << 20
	// mostOpenFiles, of all tables, stay open so that later rows of their batch can join them.
	mostOpenFiles = 32
	// mostRows is for rows that are nearly all alike, and take almost no room. Their positions must still fit.
	mostRows = 50_000_000
	// mostWaiting is the bytes of a partitioned table's rows that wait in memory.
	mostWaiting = 8 << 20
)

// output writes a batch's rows to the files of their partitions, and adds them to the index.
// Call finish before the table's fields or its spec change.
type output struct {
	table *liveTable
	open  map[catalog.Partition]*openFile

	// These are nil until the first row.
	form        *rowForm
	keys        *rowKeys
	index       *index.Index
	partitioner *datafile.Partitioner
	// packer is nil unless the table is partitioned. Rows then wait, so that one file at a time is written.
	packer      *table.Layout
	waitingSize int

	raw    table.RawValues
	stored []change.Value
}

// openFile is a data file that still takes rows. They are in its writer, then parked, and then waiting.
type openFile struct {
	*dataFile
	// writer is nil until the first rows are encoded.
	writer *datafile.Writer
	// These rows are packed, each after its size.
	parked  parked
	waiting []byte
}

const sizeLength = 4

func (o *output) bind() (err error) {
	t := o.table
	form := t.wholeForm()
	if o.partitioner, err = datafile.NewPartitioner(t.specID(), t.batch.spec, form.fields); err != nil {
		return err
	}
	o.packer = nil
	if len(t.batch.spec) > 0 {
		packed := new(change.Table)
		for _, field := range form.fields {
			packed.Columns = append(packed.Columns, change.Column{Type: field.Type})
		}
		if o.packer, err = table.NewLayout(packed); err != nil {
			return err
		}
	}
	o.form, o.keys, o.index = form, newRowKeys(form), t.index()
	o.open = map[catalog.Partition]*openFile{}
	return nil
}

// write takes a row of the table's wholeForm, and makes its Missing values NULL.
func (o *output) write(ctx context.Context, batch *change.Batch, row []change.Value) error {
	hasRaw := false
	for i := range row {
		if row[i].State == change.Missing {
			row[i].State = change.Null
		}
		hasRaw = hasRaw || row[i].State == change.Raw
	}
	if hasRaw && o.table.schema.RawID == 0 {
		if err := o.addRawField(ctx); err != nil {
			return err
		}
	}
	if o.form == nil {
		if err := o.bind(); err != nil {
			return err
		}
	}
	o.checkIdentifier(row)

	file := o.fileOf(o.partitioner.Partition(row))
	if err := o.keys.put(o.index, batch, row, index.Location{File: file.number, Row: uint32(file.Rows)}); err != nil {
		return err
	}
	file.Rows++
	if o.packer == nil {
		if err := o.encode(file, batch, row); err != nil || !file.isFull() {
			return err
		}
		return o.finishFile(ctx, file)
	}

	start := len(file.waiting)
	file.waiting = o.packer.AppendRow(append(file.waiting, make([]byte, sizeLength)...), batch, row)
	binary.LittleEndian.PutUint32(file.waiting[start:], uint32(len(file.waiting)-start))
	o.waitingSize += len(file.waiting) - start
	if o.waitingSize < mostWaiting {
		return nil
	}
	return o.rest(ctx)
}

func (o *output) fileOf(partition catalog.Partition) *openFile {
	file := o.open[partition]
	if file == nil {
		file = &openFile{dataFile: &dataFile{isStaged: true, isIndexed: true, isOpen: true}}
		file.Partition = partition
		o.table.files.add(file.dataFile)
		o.open[partition] = file
	}
	return file
}

func (f *openFile) isFull() bool { return f.writer.Size() >= fullFile || f.Rows >= mostRows }

// rebind is for a schema that has other replicas, and the same fields.
func (o *output) rebind() {
	if o.form != nil {
		o.form = o.table.wholeForm()
		o.keys = newRowKeys(o.form)
	}
}

func (o *output) addRawField(ctx context.Context) error {
	if err := o.finish(ctx); err != nil {
		return err
	}
	t := o.table
	t.log.Warn("a value that its column cannot hold is NULL there, and its text is in "+table.RawColumn,
		"table", t.stored.Name.String())
	t.schema = t.schema.WithRaw(t.lastUsersID())
	return nil
}

// checkIdentifier gives up the identifier fields for a row that has no value in one, since they are required.
func (o *output) checkIdentifier(row []change.Value) {
	for _, id := range o.table.schema.Identifier {
		if row[o.form.places[id]].State != change.Present {
			o.table.schema = o.table.schema.WithoutIdentifier()
			return
		}
	}
}

func (o *output) encode(file *openFile, batch *change.Batch, row []change.Value) (err error) {
	if file.writer == nil {
		if file.writer, err = datafile.Create(o.table.remote, o.form.inFiles(), file.Partition); err != nil {
			return err
		}
		o.table.openFiles.Add(1)
	}
	if err := file.writer.Write(batch, o.foldRaw(batch, row)); err != nil {
		return fmt.Errorf("cannot write %s: %w", file.writer.Path(), err)
	}
	return nil
}

// encodeWaiting is for those that are parked too.
func (o *output) encodeWaiting(file *openFile) error {
	older, err := file.parked.take(nil, &o.table.parking)
	if err != nil {
		return err
	}
	var batch change.Batch
	row := make([]change.Value, len(o.form.fields))
	for _, rows := range [][]byte{older, o.takeWaiting(file)} {
		for len(rows) > 0 {
			size := binary.LittleEndian.Uint32(rows)
			batch.Reset()
			o.packer.UnpackRow(row, &batch, rows[sizeLength:size])
			if err := o.encode(file, &batch, row); err != nil {
				return err
			}
			rows = rows[size:]
		}
	}
	return nil
}

func (o *output) takeWaiting(file *openFile) []byte {
	rows := file.waiting
	file.waiting = nil
	o.waitingSize -= len(rows)
	return rows
}

// foldRaw lends a row as a file has it.
func (o *output) foldRaw(batch *change.Batch, row []change.Value) []change.Value {
	if o.form.schema.RawID == 0 {
		return row
	}
	o.stored = append(o.stored[:0], row...)
	for i := range o.stored {
		if o.stored[i].State == change.Raw {
			o.raw.Add(o.form.fields[i].Name, o.form.fields[i].Type, batch, &o.stored[i])
			o.stored[i] = change.Value{State: change.Null}
		}
	}
	o.stored = append(o.stored, o.raw.Take())
	return o.stored
}

// rest lets go of most memory.
func (o *output) rest(ctx context.Context) error {
	for _, file := range o.open {
		if err := o.restFile(ctx, file); err != nil {
			return err
		}
	}
	return nil
}

func (o *output) restFile(ctx context.Context, file *openFile) error {
	if o.packer != nil && file.parked.size+len(file.waiting) < leastLoad {
		return file.parked.add(&o.table.parking, o.takeWaiting(file))
	}
	if err := o.encodeWaiting(file); err != nil {
		return err
	}
	if file.isFull() || o.table.openFiles.Load() > mostOpenFiles {
		return o.finishFile(ctx, file)
	}
	return file.writer.Flush()
}

func (o *output) finishFile(ctx context.Context, file *openFile) error {
	if err := o.encodeWaiting(file); err != nil {
		return err
	}
	written, err := file.writer.Finish(ctx)
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", file.writer.Path(), err)
	}
	delete(o.open, file.Partition)
	o.table.openFiles.Add(-1)
	o.table.files.finish(file.dataFile, written)
	grace.Renew(ctx)
	return nil
}

// makeReadable finishes a file if it is open.
func (o *output) makeReadable(ctx context.Context, file *dataFile) error {
	if !file.isOpen {
		return nil
	}
	return o.finishFile(ctx, o.open[file.Partition])
}

// finish ends all files. Tables may do this side by side.
func (o *output) finish(ctx context.Context) error {
	for _, file := range o.open {
		if err := o.finishFile(ctx, file); err != nil {
			return err
		}
	}
	o.form = nil
	return nil
}

func (o *output) abort() {
	for _, file := range o.open {
		if file.writer != nil {
			file.writer.Abort()
			o.table.openFiles.Add(-1)
		}
	}
	clear(o.open)
}
