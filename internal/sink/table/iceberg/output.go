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
	// mostUnsorted is the bytes of rows that wait to be sorted into their partitions.
	mostUnsorted = 16 << 20
)

// output writes a batch's rows to the files of their partitions, and adds them to the index.
// Call finish before the table's fields or its spec change.
type output struct {
	table *liveTable
	open  map[catalog.Partition]*dataFile

	// These are nil until the first row.
	form        *rowForm
	keys        *rowKeys
	index       *index.Index
	partitioner *datafile.Partitioner
	// packer is nil unless the table is partitioned. Rows then wait, so that one file at a time is written.
	packer       *table.Layout
	unsorted     map[catalog.Partition][]byte
	unsortedSize int

	raw    table.RawValues
	stored []change.Value
}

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
	o.open, o.unsorted = map[catalog.Partition]*dataFile{}, map[catalog.Partition][]byte{}
	return nil
}

// write takes a row of the table's wholeForm, and makes its Missing values NULL. The index has it after drain.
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

	partition := o.partitioner.Partition(row)
	if o.packer == nil {
		return o.writeTo(ctx, partition, batch, row)
	}
	start := len(o.unsorted[partition])
	rows := o.packer.AppendRow(append(o.unsorted[partition], 0, 0, 0, 0), batch, row)
	binary.LittleEndian.PutUint32(rows[start:], uint32(len(rows)-start))
	o.unsorted[partition] = rows
	o.unsortedSize += len(rows) - start
	if o.unsortedSize < mostUnsorted {
		return nil
	}
	return o.drain(ctx)
}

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

// drain writes the rows that wait.
func (o *output) drain(ctx context.Context) error {
	if o.unsortedSize == 0 {
		return nil
	}
	var batch change.Batch
	row := make([]change.Value, len(o.form.fields))
	for partition, rows := range o.unsorted {
		for len(rows) > 0 {
			end := binary.LittleEndian.Uint32(rows)
			batch.Reset()
			o.packer.UnpackRow(row, &batch, rows[4:end])
			if err := o.writeTo(ctx, partition, &batch, row); err != nil {
				return err
			}
			rows = rows[end:]
		}
		delete(o.unsorted, partition)
		if err := o.restFile(ctx, o.open[partition]); err != nil {
			return err
		}
	}
	o.unsortedSize = 0
	return nil
}

func (o *output) writeTo(
	ctx context.Context, partition catalog.Partition, batch *change.Batch, row []change.Value,
) error {
	file := o.open[partition]
	if file == nil {
		writer, err := datafile.Create(o.table.remote, o.form.inFiles(), partition)
		if err != nil {
			return err
		}
		file = &dataFile{isStaged: true, isIndexed: true, writer: writer}
		file.Path, file.Partition = writer.Path(), partition
		o.table.files.add(file)
		o.table.openFiles.Add(1)
		o.open[partition] = file
	}
	if err := file.writer.Write(batch, o.foldRaw(batch, row)); err != nil {
		return fmt.Errorf("cannot write %s: %w", file.Path, err)
	}
	at := index.Location{File: file.number, Row: uint32(file.Rows)}
	file.Rows++
	if err := o.keys.put(o.index, batch, row, at); err != nil {
		return err
	}
	// Rows that are nearly all alike take almost no room, and their positions must still fit.
	const mostRows = 50_000_000
	if file.writer.Size() < fullFile && file.Rows < mostRows {
		return nil
	}
	return o.finishFile(ctx, file)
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
	if err := o.drain(ctx); err != nil {
		return err
	}
	for _, file := range o.open {
		if err := o.restFile(ctx, file); err != nil {
			return err
		}
	}
	return nil
}

// restFile may be given nil.
func (o *output) restFile(ctx context.Context, file *dataFile) error {
	if file == nil {
		return nil
	}
	if o.table.openFiles.Load() > mostOpenFiles {
		return o.finishFile(ctx, file)
	}
	return file.writer.Flush()
}

func (o *output) finishFile(ctx context.Context, file *dataFile) error {
	finished, err := file.writer.Finish(ctx)
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", file.Path, err)
	}
	delete(o.open, file.Partition)
	o.table.openFiles.Add(-1)
	file.File, file.writer = finished, nil
	grace.Renew(ctx)
	return nil
}

// finish ends all files. Once the rows are drained, tables may do this side by side.
func (o *output) finish(ctx context.Context) error {
	if err := o.drain(ctx); err != nil {
		return err
	}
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
		file.writer.Abort()
		o.table.openFiles.Add(-1)
	}
	clear(o.open)
}
