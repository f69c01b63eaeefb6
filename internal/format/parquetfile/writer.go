package parquetfile

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/plainrow/plainrow/change"
)

// All columns end their pages together, so that one limit bounds the memory of a table of any width.
const (
	pageRows           = 20_000
	pageBytesPerColumn = 48 << 10
	leastPagesBytes    = 512 << 10
	mostPagesBytes     = 4 << 20

	defaultRowGroupBytes = 8 << 20
	outputBytes          = 256 << 10
)

// createdBy has the form that Parquet's Java library must find before it trusts the statistics of text.
const createdBy = "plainrow version 1.0.0 (build parquetfile)"

var errClosed = errors.New("the Parquet file is closed")

// Writer writes one file. It ends a row group by itself before that takes more than some megabytes.
// After an error, every call fails.
type Writer struct {
	// Codec and RowGroupBytes may be set before the first row. The size is that after compression.
	Codec         Codec
	RowGroupBytes int

	out     output
	columns []column
	footer  format.FileMetaData
	// indexes has the page indexes of each column of each row group, which go just before the footer.
	indexes []pageIndexes
	// pages is for the pages that are being filled, and group for those that are compressed.
	pages, group extent
	pagesLimit   int
	err          error
}

type extent struct{ rows, bytes int }

// Summary describes a file that was written.
type Summary struct {
	// Columns has one for each field.
	Columns []ColumnSummary
	// RowGroups has the offset of each.
	RowGroups []int64
}

// ColumnSummary is about the items, for an array. There, an array that is NULL or empty counts as one NULL.
type ColumnSummary struct {
	// Values includes the Nulls and the NaNs.
	Size, Values, Nulls, NaNs int64
	// Min and Max are exact, and leave NaN out. They are Null where they are not known, as above 1,024 bytes.
	Min, Max change.Value
}

// NewWriter writes nothing yet.
func NewWriter(to io.Writer, fields []Field) (*Writer, error) {
	if len(fields) == 0 {
		return nil, errors.New("a Parquet file needs a column")
	}
	if err := checkMaps(fields); err != nil {
		return nil, err
	}
	w := &Writer{
		RowGroupBytes: defaultRowGroupBytes,
		out:           output{to: to},
		columns:       make([]column, len(fields)),
		pagesLimit:    min(max(len(fields)*pageBytesPerColumn, leastPagesBytes), mostPagesBytes),
		footer:        format.FileMetaData{Version: 1, CreatedBy: createdBy, RowGroups: []format.RowGroup{}},
	}
	// Without this, Hive shifts dates before 1582.
	w.footer.KeyValueMetadata = []format.KeyValue{{Key: "writer.date.proleptic", Value: "true"}}
	if err := w.define(fields); err != nil {
		return nil, err
	}
	w.out.write([]byte(magic))
	return w, nil
}

// define gives the columns their types, and the footer its schema.
func (w *Writer) define(fields []Field) error {
	schema := []format.SchemaElement{{Name: "table", NumChildren: thrift.New[int32](0)}}
	// parent is the place in schema of the root, or of the struct that is open.
	parent := 0
	for i, field := range fields {
		elements, err := w.columns[i].define(field)
		if err != nil {
			return fmt.Errorf("column %s: %w", field.Name, err)
		}
		if field.Group == "" {
			parent = 0
		} else if i == 0 || fields[i-1].Group != field.Group {
			schema[0].NumChildren.V++
			parent = len(schema)
			schema = append(schema, groupElement(field.Group))
		}
		if field.Part == MapValues { // the keys have declared the map
			elements = elements[2:]
		} else {
			schema[parent].NumChildren.V++
		}
		schema = append(schema, elements...)
		w.footer.ColumnOrders = append(w.footer.ColumnOrders, format.ColumnOrder{Value: &format.TypeDefinedOrder{}})
	}
	w.footer.Schema = schema
	return nil
}

// Write copies a row, whose values are Present, List or Null. See also Field.Group.
func (w *Writer) Write(batch *change.Batch, row []change.Value) error {
	if w.err != nil {
		return w.err
	}
	if len(row) != len(w.columns) {
		w.err = fmt.Errorf("a row has %d values for %d Parquet columns", len(row), len(w.columns))
		return w.err
	}
	size := 0
	for i := range row {
		c := &w.columns[i]
		if !c.add(batch, &row[i]) {
			w.err = fmt.Errorf("column %s: a value does not fit its Parquet type", c.path[0])
			return w.err
		}
		size += len(c.values) + len(c.definitions)
	}
	w.pages.rows++
	w.pages.bytes = size
	if size < w.pagesLimit && w.pages.rows < pageRows {
		return nil
	}
	w.err = w.endPages()
	if w.err == nil && w.group.bytes >= w.RowGroupBytes {
		w.err = w.endRowGroup()
	}
	return w.err
}

// Buffered returns about how many bytes the rows take that Flush would write.
func (w *Writer) Buffered() int { return w.pages.bytes + w.group.bytes }

// Flush ends the row group, and lets go of most of the writer's memory.
func (w *Writer) Flush() error {
	if w.err == nil {
		w.err = w.endPages()
	}
	if w.err == nil {
		w.err = w.endRowGroup()
	}
	for i := range w.columns {
		w.columns[i].release()
	}
	return w.err
}

// Close writes the footer.
func (w *Writer) Close() (Summary, error) {
	if err := w.Flush(); err != nil {
		return Summary{}, err
	}
	w.err = errClosed
	w.writeIndexes()
	footer, err := thrift.Marshal(&thrift.CompactProtocol{}, &w.footer)
	if err != nil {
		return Summary{}, err
	}
	footer = binary.LittleEndian.AppendUint32(footer, uint32(len(footer)))
	w.out.write(append(footer, magic...))
	if err := w.out.flush(); err != nil {
		return Summary{}, err
	}
	return w.summary(), nil
}

func (w *Writer) endPages() error {
	if w.pages.rows == 0 {
		return nil
	}
	encoder := pageEncoders.Get().(*pageEncoder)
	defer encoder.release()
	encoder.codec = w.Codec
	for i := range w.columns {
		size, err := w.columns[i].endPage(encoder, w.group.rows)
		if err != nil {
			return fmt.Errorf("column %s: %w", w.columns[i].path[0], err)
		}
		w.group.bytes += size
	}
	w.group.rows += w.pages.rows
	w.pages = extent{}
	return nil
}

func (w *Writer) endRowGroup() error {
	if w.group.rows == 0 {
		return nil
	}
	encoder := pageEncoders.Get().(*pageEncoder)
	defer encoder.release()
	encoder.codec = w.Codec
	group := format.RowGroup{
		Columns:    make([]format.ColumnChunk, len(w.columns)),
		NumRows:    int64(w.group.rows),
		FileOffset: w.out.offset,
		Ordinal:    int16(min(len(w.footer.RowGroups), math.MaxInt16)),
	}
	for i := range w.columns {
		metadata := &group.Columns[i].MetaData
		indexes, err := w.columns[i].endChunk(&w.out, encoder, metadata)
		if err != nil {
			return fmt.Errorf("column %s: %w", w.columns[i].path[0], err)
		}
		w.indexes = append(w.indexes, indexes)
		group.TotalByteSize += metadata.TotalUncompressedSize
		group.TotalCompressedSize += metadata.TotalCompressedSize
	}
	w.footer.RowGroups = append(w.footer.RowGroups, group)
	w.footer.NumRows += group.NumRows
	w.group = extent{}
	return w.out.flush()
}

// writeIndexes keeps each kind of index together, so that a reader fetches it in one piece.
func (w *Writer) writeIndexes() {
	chunk := func(i int) *format.ColumnChunk {
		return &w.footer.RowGroups[i/len(w.columns)].Columns[i%len(w.columns)]
	}
	for i, indexes := range w.indexes {
		if indexes.bounds != nil {
			chunk(i).ColumnIndexOffset = w.out.offset
			chunk(i).ColumnIndexLength = int32(len(indexes.bounds))
			w.out.write(indexes.bounds)
		}
	}
	for i, indexes := range w.indexes {
		chunk(i).OffsetIndexOffset = w.out.offset
		chunk(i).OffsetIndexLength = int32(len(indexes.offsets))
		w.out.write(indexes.offsets)
	}
}

func (w *Writer) summary() Summary {
	var summary Summary
	for i := range w.footer.RowGroups {
		summary.RowGroups = append(summary.RowGroups, w.footer.RowGroups[i].FileOffset)
	}
	for i := range w.columns {
		c := &w.columns[i]
		summary.Columns = append(summary.Columns, ColumnSummary{
			Size:   c.size,
			Values: c.total.values,
			Nulls:  c.total.nulls,
			NaNs:   c.total.nans,
			Min:    c.exactBound(c.total.min),
			Max:    c.exactBound(c.total.max),
		})
	}
	return summary
}

// output counts what is written, gathers small writes, and keeps the first error.
type output struct {
	to      io.Writer
	pending []byte
	offset  int64
	err     error
}

func (o *output) write(data []byte) {
	o.offset += int64(len(data))
	if len(o.pending)+len(data) > outputBytes {
		o.send(o.pending)
		o.pending = o.pending[:0]
	}
	if len(data) > outputBytes {
		o.send(data)
		return
	}
	o.pending = append(o.pending, data...)
}

func (o *output) flush() error {
	o.send(o.pending)
	o.pending = nil
	return o.err
}

func (o *output) send(data []byte) {
	if o.err == nil && len(data) > 0 {
		_, o.err = o.to.Write(data)
	}
}
