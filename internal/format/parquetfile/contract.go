// Package parquetfile writes and reads Parquet files of the model's values.
package parquetfile

import (
	"io"

	"github.com/plainrow/plainrow/change"
)

// Field is a column of a file. Iceberg uses these types, and a Present value must fit its own:
//
//	Bool, Float32, Float64, Text, Binary, Date
//	Int                  with Precision 32 or 64
//	Decimal              with a Precision from 1 to 38; Bytes has exactly Scale digits after the point
//	DateTime, Instant    with Scale 6; the microseconds fit an int64
//	Array                of one of those, whose items may be NULL
type Field struct {
	// ID and ElementID are left out of the file if they are 0.
	ID, ElementID int
	Name          string
	Type          change.Type
	Required      bool
}

// Writer writes one file. It ends a row group by itself before that takes more than some megabytes.
type Writer struct{}

// NewWriter writes nothing yet.
func NewWriter(to io.Writer, fields []Field) (*Writer, error) { panic("unwritten") }

// Write copies a row, whose values are Present, List or Null.
func (w *Writer) Write(batch *change.Batch, row []change.Value) error { panic("unwritten") }

// Flush ends the row group, and lets go of most of the writer's memory.
func (w *Writer) Flush() error { panic("unwritten") }

// Close writes the footer.
func (w *Writer) Close() (Summary, error) { panic("unwritten") }

// Summary describes a file that was written.
type Summary struct {
	// Columns has one for each field.
	Columns []ColumnSummary
	// RowGroups has the offset of each.
	RowGroups []int64
}

// ColumnSummary is about the items, for an array.
type ColumnSummary struct {
	Size, Values, Nulls, NaNs int64
	// Min and Max are exact, and leave NaN out. They are Null where they are not known.
	Min, Max change.Value
}

// Reader reads a file that any program may have written.
type Reader struct{}

// NewReader finds the fields by their IDs. One that the file lacks is NULL. A narrower integer, float or decimal
// is widened, and any other difference in type is an error.
func NewReader(from io.ReaderAt, size int64, fields []Field) (*Reader, error) { panic("unwritten") }

// Read sets a value for each field. They borrow from the reader and from batch until the next call.
// Positions must ascend, and pages with no wanted row are passed over.
func (r *Reader) Read(position int64, batch *change.Batch, row []change.Value) error { panic("unwritten") }

// Close frees the buffers.
func (r *Reader) Close() { panic("unwritten") }
