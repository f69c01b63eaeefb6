// Package parquetread reads plainrow's Parquet files as a consumer would: with parquet-go's own reader,
// which the writer does not use.
package parquetread

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/parquet-go/parquet-go"

	spool "github.com/plainrow/plainrow/internal/format/parquet"
	"github.com/plainrow/plainrow/internal/inspect/readback"
)

// errForm does not quote the file, which may hold personal data.
var errForm = errors.New("the Parquet file is damaged, or is not plainrow's")

// file implements readback.ParquetFile.
type file struct {
	fields []field
	groups []parquet.RowGroup
	// rows reads the current row group.
	rows parquet.Rows
	// buffer has the rows that were read last, and pending those of them that Next has not given.
	buffer, pending []parquet.Row
	// columns has the values of the current row.
	columns [][]parquet.Value
	record  map[string]any
	// end follows the last record.
	end error
}

// Open reads the footer. An unfinished file may be a spool, whose whole blocks it first turns into Parquet.
func Open(from io.Reader, unfinished bool) (_ readback.ParquetFile, err error) {
	defer recoverAsDamage(&err)
	content, err := randomAccess(from)
	if err != nil {
		return nil, err
	}
	f := &file{buffer: make([]parquet.Row, 16), record: map[string]any{}, end: io.EOF}
	if unfinished && !isParquet(content) {
		var converted bytes.Buffer
		if err := spool.Preview(&converted, content); err != nil {
			if !errors.Is(err, spool.ErrCutShort) || converted.Len() == 0 {
				return nil, err
			}
			f.end = err
		}
		content = inMemory(converted.Bytes())
	}
	opened, err := parquet.OpenFile(content, content.Size(), parquet.SkipPageIndex(true))
	if err != nil {
		return nil, fmt.Errorf("%w: %v", errForm, err) //nolint:errorlint // an io.EOF in it is no good end
	}
	if f.fields, err = fieldsOf(opened.Root(), 0); err != nil {
		return nil, err
	}
	f.groups = opened.RowGroups()
	return f, nil
}

func randomAccess(from io.Reader) (*io.SectionReader, error) {
	if onDisk, ok := from.(*os.File); ok {
		info, err := onDisk.Stat()
		if err != nil {
			return nil, err
		}
		return io.NewSectionReader(onDisk, 0, info.Size()), nil
	}
	data, err := io.ReadAll(from)
	return inMemory(data), err
}

func inMemory(data []byte) *io.SectionReader {
	return io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data)))
}

func isParquet(content io.ReaderAt) bool {
	var magic [4]byte
	_, err := content.ReadAt(magic[:], 0)
	return err == nil && string(magic[:]) == "PAR1"
}

// recoverAsDamage is deferred, because the library panics on some damaged files.
func recoverAsDamage(err *error) {
	if recover() != nil {
		*err = errForm
	}
}

// Types implements readback.ParquetFile.
func (f *file) Types() map[string]string {
	types := map[string]string{}
	for _, field := range f.fields {
		types[field.name] = field.typeName
	}
	return types
}

// Next implements readback.ParquetFile.
func (f *file) Next() (_ map[string]any, err error) {
	defer recoverAsDamage(&err)
	for len(f.pending) == 0 {
		if err := f.readRows(); err != nil {
			return nil, err
		}
	}
	f.columns = f.columns[:0]
	f.pending[0].Range(func(_ int, values []parquet.Value) bool {
		f.columns = append(f.columns, values)
		return true
	})
	f.pending = f.pending[1:]
	for _, field := range f.fields {
		f.record[field.name] = field.read(f.columns)
	}
	return f.record, nil
}

func (f *file) readRows() error {
	if f.rows == nil {
		if len(f.groups) == 0 {
			return f.end
		}
		f.rows, f.groups = f.groups[0].Rows(), f.groups[1:]
	}
	n, err := f.rows.ReadRows(f.buffer)
	f.pending = f.buffer[:n]
	switch {
	case err != nil && err != io.EOF: //nolint:errorlint // a wrapped one tells of a page that is cut short
		return fmt.Errorf("%w: %v", errForm, err) //nolint:errorlint // as above
	case n == 0: // closing frees the memory of the rows, so it waits until they are used
		err = f.rows.Close()
		f.rows = nil
		return err
	}
	return nil
}
