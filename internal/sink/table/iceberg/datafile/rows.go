package datafile

import (
	"context"
	"fmt"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/external/iceberg/catalog"
	"github.com/plainrow/plainrow/internal/format/parquetfile"
)

// Writer writes a file of rows.
type Writer struct {
	*parquetfile.Writer
	upload    *catalog.Upload
	fields    []Field
	partition catalog.Partition
	rows      int64
}

// Create begins a file.
func Create(table *catalog.Table, fields []Field, partition catalog.Partition) (*Writer, error) {
	return create(table, ".parquet", fields, partition)
}

func create(table *catalog.Table, ending string, fields []Field, partition catalog.Partition) (*Writer, error) {
	upload, err := table.NewFile(ending)
	if err != nil {
		return nil, err
	}
	writer, err := parquetfile.NewWriter(upload, fields)
	if err != nil {
		upload.Abort()
		return nil, err
	}
	return &Writer{Writer: writer, upload: upload, fields: fields, partition: partition}, nil
}

// Write copies a row, whose values are Present, List or Null.
func (w *Writer) Write(batch *change.Batch, row []change.Value) error {
	if err := w.Writer.Write(batch, row); err != nil {
		return err
	}
	w.rows++
	return nil
}

// Path is known from the start.
func (w *Writer) Path() string { return w.upload.Path }

// Size counts the bytes of the row groups that have ended.
func (w *Writer) Size() int64 { return w.upload.Size() }

// Finish makes the file durable, and describes it with its metrics.
func (w *Writer) Finish(ctx context.Context) (catalog.File, error) {
	defer w.Abort()
	summary, err := w.Close()
	if err != nil {
		return catalog.File{}, err
	}
	if err := w.upload.Finish(ctx); err != nil {
		return catalog.File{}, err
	}
	return catalog.File{
		Path:      w.Path(),
		Size:      w.Size(),
		Rows:      w.rows,
		Partition: w.partition,
		Columns:   metricsOf(w.fields, summary.Columns, w.rows),
		RowGroups: summary.RowGroups,
	}, nil
}

// Abort does nothing after Finish.
func (w *Writer) Abort() { w.upload.Abort() }

// Reader reads a file of rows.
type Reader struct {
	*parquetfile.Reader
	file catalog.Opened
}

// Open reads for as long as ctx lasts.
func Open(ctx context.Context, table *catalog.Table, file catalog.File, fields []Field) (*Reader, error) {
	opened, err := table.Open(ctx, file.Path, file.Size)
	if err != nil {
		return nil, err
	}
	reader, err := parquetfile.NewReader(opened, file.Size, fields)
	if err != nil {
		_ = opened.Close()
		return nil, fmt.Errorf("cannot read %s: %w", file.Path, err)
	}
	if reader.Rows() != file.Rows {
		_ = opened.Close()
		return nil, fmt.Errorf("%s has %d rows, but its table says %d", file.Path, reader.Rows(), file.Rows)
	}
	return &Reader{Reader: reader, file: opened}, nil
}

// Close closes the file too.
func (r *Reader) Close() {
	r.Reader.Close()
	_ = r.file.Close() // it was only read
}
