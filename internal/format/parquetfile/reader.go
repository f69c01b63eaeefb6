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

const (
	// tailBytes is read first. It mostly has the whole footer, and all of a small file.
	tailBytes = 256 << 10
	// readBytes is about how much of a row group is in memory at once, over all columns.
	readBytes      = 12 << 20
	leastReadBytes = 32 << 10
)

var errDamaged = errors.New("the Parquet file is damaged")

func damaged(what string) error { return fmt.Errorf("%w: %s", errDamaged, what) }

func asDamage(err error) error {
	if errors.Is(err, errDamaged) {
		return err
	}
	return fmt.Errorf("%w: %w", errDamaged, err)
}

// recoverAsDamage is deferred, because the library panics on some damaged data.
func recoverAsDamage(err *error) {
	if failure := recover(); failure != nil {
		*err = damaged(fmt.Sprint(failure))
	}
}

// Reader reads a file that any program may have written. After an error, every call fails.
type Reader struct {
	file *window
	// groups has the row groups that are not begun.
	groups []rowGroup
	// cursors has nil for a field that the file lacks.
	cursors []*cursor
	// The current row group has the rows from first to before end. next is the least position that may be read.
	first, end, next int64
	rows             int64
	err              error
}

// rowGroup is what a Reader keeps of the footer.
type rowGroup struct {
	rows int64
	// chunks has one for each field.
	chunks []chunkPlace
}

type chunkPlace struct {
	start, end           int64
	values, uncompressed int64
	codec                format.CompressionCodec
}

// NewReader finds the fields by their IDs. One that the file lacks is NULL. A narrower integer, float or decimal
// is widened, and any other difference in type is an error.
func NewReader(from io.ReaderAt, size int64, fields []Field) (*Reader, error) {
	r := &Reader{file: &window{from: from, end: size}}
	footer, err := readFooter(r.file, size)
	if err != nil {
		return nil, err
	}
	stored, leaves, err := storedFields(footer.Schema)
	if err != nil {
		return nil, err
	}
	r.cursors = make([]*cursor, len(fields))
	for i, field := range fields {
		found, ok := stored[field.ID]
		if !ok {
			continue
		}
		if r.cursors[i], err = newCursor(field, found); err != nil {
			return nil, fmt.Errorf("column %s: %w", field.Name, err)
		}
	}
	for i := range footer.RowGroups {
		if err := r.addGroup(&footer.RowGroups[i], leaves, size); err != nil {
			return nil, err
		}
	}
	if r.rows != footer.NumRows {
		return nil, damaged("its counts of rows disagree")
	}
	return r, nil
}

func readFooter(file *window, size int64) (*format.FileMetaData, error) {
	const trailerBytes = 8
	if size < int64(len(magic))+trailerBytes {
		return nil, damaged("it is too short")
	}
	tailSize := min(size, tailBytes)
	tail, err := file.read(size-tailSize, tailSize)
	if err != nil {
		return nil, err
	}
	trailer := tail[tailSize-trailerBytes:]
	if string(trailer[4:]) != magic {
		return nil, errors.New("the file is not Parquet, or is cut short or encrypted")
	}
	length := int64(binary.LittleEndian.Uint32(trailer))
	data, err := file.read(size-trailerBytes-length, length)
	if err != nil {
		return nil, err
	}
	footer := new(format.FileMetaData)
	if _, err := decodeThrift(data[:length], footer); err != nil {
		return nil, err
	}
	for _, pair := range footer.KeyValueMetadata {
		if pair.Key == "org.apache.spark.legacyDateTime" || pair.Key == "org.apache.spark.legacyINT96" {
			return nil, errors.New("plainrow does not read Parquet files in Spark's legacy calendar")
		}
	}
	return footer, nil
}

// decodeThrift returns how many bytes the structure took.
func decodeThrift(data []byte, into any) (n int, err error) {
	defer recoverAsDamage(&err)
	reader := new(thrift.CompactProtocol).NewReaderFromBytes(data)
	if err := thrift.NewDecoder(reader).Decode(into); err != nil {
		return 0, asDamage(err)
	}
	return reader.BytesRead(), nil
}

func (r *Reader) addGroup(stored *format.RowGroup, leaves int, size int64) error {
	if stored.NumRows < 0 || stored.NumRows > math.MaxInt64-r.rows || len(stored.Columns) != leaves {
		return damaged("a row group does not match the schema")
	}
	if stored.NumRows == 0 {
		return nil
	}
	group := rowGroup{rows: stored.NumRows, chunks: make([]chunkPlace, len(r.cursors))}
	for i, c := range r.cursors {
		if c == nil {
			continue
		}
		chunk := &stored.Columns[c.leaf]
		metadata := &chunk.MetaData
		start := metadata.DataPageOffset
		if metadata.DictionaryPageOffset > 0 && metadata.DictionaryPageOffset < start {
			start = metadata.DictionaryPageOffset
		}
		inside := start >= 0 && metadata.TotalCompressedSize >= 0 && metadata.TotalCompressedSize <= size-start
		if !inside || chunk.FilePath != "" || metadata.Type != c.physical {
			return damaged("a column is not where the footer says")
		}
		group.chunks[i] = chunkPlace{
			start:        start,
			end:          start + metadata.TotalCompressedSize,
			values:       metadata.NumValues,
			uncompressed: metadata.TotalUncompressedSize,
			codec:        metadata.Codec,
		}
	}
	r.groups = append(r.groups, group)
	r.rows += group.rows
	return nil
}

// Rows returns the number of rows in the file.
func (r *Reader) Rows() int64 { return r.rows }

// Read sets a value for each field. They borrow from the reader and from batch until the next call.
// Positions must ascend, and pages with no wanted row are passed over.
func (r *Reader) Read(position int64, batch *change.Batch, row []change.Value) error {
	if r.err == nil {
		r.err = r.read(position, batch, row)
	}
	return r.err
}

func (r *Reader) read(position int64, batch *change.Batch, row []change.Value) error {
	if position < r.next || position >= r.rows {
		return fmt.Errorf("row %d was asked of a Parquet file that has rows %d to %d left", position, r.next, r.rows-1)
	}
	r.next = position + 1
	if position >= r.end {
		if err := r.beginGroup(position); err != nil {
			return err
		}
	}
	for i, c := range r.cursors {
		if c == nil {
			row[i] = change.Value{State: change.Null}
			continue
		}
		if err := c.read(position-r.first, batch, &row[i]); err != nil {
			return fmt.Errorf("column %s: %w", c.name, err)
		}
	}
	return nil
}

// beginGroup moves to the row group with a position. It is read in one piece if it is small and mostly wanted.
func (r *Reader) beginGroup(position int64) error {
	var group rowGroup
	for position >= r.end {
		group, r.groups = r.groups[0], r.groups[1:]
		r.first = r.end
		r.end += group.rows
	}
	start, end := int64(math.MaxInt64), int64(0)
	var wanted int64
	for i, place := range group.chunks {
		if r.cursors[i] != nil {
			start, end = min(start, place.start), max(end, place.end)
			wanted += place.end - place.start
		}
	}
	if wanted > 0 && end-start <= min(readBytes, 2*wanted+tailBytes) {
		if _, err := r.file.read(start, end-start); err != nil {
			return err
		}
	}
	for i, place := range group.chunks {
		c := r.cursors[i]
		if c == nil {
			continue
		}
		source := r.file
		if !r.file.holds(place.start, place.end-place.start) {
			share := float64(place.end-place.start) / float64(max(wanted, 1))
			c.window = window{from: r.file.from, end: place.end, data: c.window.data[:0]}
			c.window.ahead = max(int64(share*readBytes), leastReadBytes)
			source = &c.window
		}
		c.begin(source, place, group.rows)
	}
	return nil
}

// Close frees the buffers.
func (r *Reader) Close() { *r = Reader{rows: r.rows, err: errClosed} }

// window keeps the piece of a file that was read last.
type window struct {
	from io.ReaderAt
	// A read takes at least ahead bytes, and none from end on.
	ahead, end int64
	start      int64
	data       []byte
}

func (w *window) holds(offset, size int64) bool {
	return offset >= w.start && offset+size <= w.start+int64(len(w.data))
}

// read returns at least size bytes, which are valid until the next call.
func (w *window) read(offset, size int64) ([]byte, error) {
	if offset < 0 || size < 0 || size > w.end-offset {
		return nil, damaged("it points outside itself")
	}
	if w.holds(offset, size) {
		return w.data[offset-w.start:], nil
	}
	size = min(max(size, w.ahead), w.end-offset)
	if int64(cap(w.data)) < size {
		w.data = make([]byte, size)
	}
	w.start, w.data = offset, w.data[:size]
	n, err := w.from.ReadAt(w.data, offset)
	if n == len(w.data) {
		return w.data, nil
	}
	w.data = w.data[:0]
	if err == nil || errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	return nil, fmt.Errorf("reading a Parquet file: %w", err)
}
