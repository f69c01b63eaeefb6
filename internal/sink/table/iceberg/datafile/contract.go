// Package datafile writes and reads the Parquet files of an Iceberg table, and says in which partition a row belongs.
package datafile

import (
	"context"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/apache/iceberg-go"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/external/iceberg/catalog"
	"github.com/plainrow/plainrow/internal/format/parquetfile"
)

// Field has one of the types that parquetfile lists for Iceberg.
type Field = parquetfile.Field

// FieldOf fails for a type that a Field cannot have.
func FieldOf(field iceberg.NestedField) (Field, error) { panic("unwritten") }

// TypeOf is the reverse of FieldOf.
func TypeOf(field Field) iceberg.Type { panic("unwritten") }

// Writer writes a file of rows.
type Writer struct{ *parquetfile.Writer }

// Create begins a file.
func Create(table *catalog.Table, fields []Field, partition catalog.Partition) (*Writer, error) {
	panic("unwritten")
}

// Path is known from the start.
func (w *Writer) Path() string { panic("unwritten") }

// Size counts the bytes of the row groups that have ended.
func (w *Writer) Size() int64 { panic("unwritten") }

// Finish makes the file durable, and describes it with its metrics.
func (w *Writer) Finish(ctx context.Context) (catalog.File, error) { panic("unwritten") }

// Abort does nothing after Finish.
func (w *Writer) Abort() { panic("unwritten") }

// Reader reads a file of rows.
type Reader struct{ *parquetfile.Reader }

// Open reads for as long as ctx lasts.
func Open(ctx context.Context, table *catalog.Table, file catalog.File, fields []Field) (*Reader, error) {
	panic("unwritten")
}

// Close closes the file too.
func (r *Reader) Close() { panic("unwritten") }

// Deletes has the positions of deleted rows, by the paths of their files.
type Deletes map[string]*roaring.Bitmap

// WriteDeletes makes a durable file of position deletes, of which there is at least one.
func WriteDeletes(
	ctx context.Context, table *catalog.Table, partition catalog.Partition, deletes Deletes,
) (catalog.File, error) {
	panic("unwritten")
}

// ReadDeletes reads a file of position deletes that any program may have written.
func ReadDeletes(ctx context.Context, table *catalog.Table, file catalog.File) (Deletes, error) {
	panic("unwritten")
}

// Term is a part of partition-by.
type Term struct {
	Column string
	// Transform is as in catalog.PartitionField.
	Transform string
}

// ParsePartitioning reads a list such as: region, day(created_at), bucket(16, id), truncate(3, `zip code`).
func ParsePartitioning(text string) ([]Term, error) { panic("unwritten") }

// Partitioner gives rows their partitions. It is for one goroutine.
type Partitioner struct{}

// NewPartitioner fails if a transform does not suit its column. specID may be catalog.NewSpec.
func NewPartitioner(specID int, spec []catalog.PartitionField, fields []Field) (*Partitioner, error) {
	panic("unwritten")
}

// Partition takes a value for each field, and counts a Raw one as NULL.
func (p *Partitioner) Partition(row []change.Value) catalog.Partition { panic("unwritten") }
