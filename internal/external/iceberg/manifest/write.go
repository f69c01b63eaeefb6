package manifest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/apache/iceberg-go"

	"github.com/plainrow/plainrow/internal/external/iceberg/metadata"
)

// fullSize is that at which the next manifest is begun. It bounds memory, and the cost of removing one file.
const fullSize = 4 << 20

// Layout is the form of the manifests of one partition spec.
type Layout struct {
	spec   iceberg.PartitionSpec
	schema *iceberg.Schema
	fields []iceberg.NestedField
}

// NewLayout fails for a spec whose values could not be written.
func NewLayout(table *metadata.Table, specID int) (*Layout, error) {
	spec, err := table.Spec(specID)
	if err != nil {
		return nil, err
	}
	schema, err := table.SchemaFor(spec)
	if err != nil {
		return nil, err
	}
	fields := make([]iceberg.PartitionField, len(spec.Fields))
	for i, field := range spec.Fields {
		transform, err := iceberg.ParseTransform(field.Transform)
		if err != nil {
			return nil, err
		}
		fields[i] = iceberg.PartitionField{
			SourceIDs: []int{field.SourceID},
			FieldID:   field.ID,
			Name:      metadata.AvroName(field.Name),
			Transform: transform,
		}
	}
	l := &Layout{spec: iceberg.NewPartitionSpecID(specID, fields...), schema: schema}
	l.fields = l.spec.PartitionType(schema).FieldList
	for i, field := range l.fields {
		_, isUnknown := field.Type.(iceberg.UnknownType)
		if isUnknown && spec.Fields[i].Transform != "void" {
			return nil, fmt.Errorf("no schema has the column of the partition field %s", field.Name)
		}
	}
	return l, nil
}

// Check tries to begin a manifest.
func (l *Layout) Check() error {
	decimals := 0
	for _, field := range l.fields {
		if _, isDecimal := field.Type.(iceberg.DecimalType); isDecimal {
			decimals++
		}
	}
	if decimals > 1 { // the library gives their Avro types one name
		return errors.New("it can be partitioned by the value of only one decimal column; use bucket for the others")
	}
	if _, err := iceberg.NewManifestWriter(2, io.Discard, l.spec, l.schema, 0); err != nil {
		return fmt.Errorf("it cannot be partitioned by these columns together: %w", err)
	}
	return nil
}

// hasCommonOrder says whether all readers order the partition's values alike. Java takes a UUID for signed, and -0.0
// for less than 0.0, and would skip a manifest by bounds that are right for others.
func (l *Layout) hasCommonOrder() bool {
	for _, field := range l.fields {
		switch field.Type.(type) {
		case iceberg.UUIDType, iceberg.Float32Type, iceberg.Float64Type:
			return false
		}
	}
	return true
}

// NewFile begins the entry of a Parquet file. The partition's values are as FormatValues spells them.
func (l *Layout) NewFile(
	content iceberg.ManifestEntryContent, location, partition string, rows, size int64,
) (*iceberg.DataFileBuilder, error) {
	values, err := parseValues(partition, l.fields)
	if err != nil {
		return nil, err
	}
	return iceberg.NewDataFileBuilder(l.spec, content, location, iceberg.ParquetFile, values, nil, nil, rows, size)
}

// Writer writes a snapshot's new manifests of one kind and one spec.
type Writer struct {
	Layout     *Layout
	Content    iceberg.ManifestContent
	SnapshotID int64
	// Save stores a file, and returns its location.
	Save func(ctx context.Context, data []byte) (string, error)

	buffer  bytes.Buffer
	open    *iceberg.ManifestWriter
	written []iceberg.ManifestFile
}

// Add records a file that is new in the snapshot. It inherits the snapshot's sequence number.
func (w *Writer) Add(ctx context.Context, file iceberg.DataFile) error {
	entry := iceberg.NewManifestEntry(iceberg.EntryStatusADDED, &w.SnapshotID, nil, nil, file)
	return w.write(ctx, (*iceberg.ManifestWriter).Add, entry)
}

// Keep carries a file over from another manifest.
func (w *Writer) Keep(ctx context.Context, entry iceberg.ManifestEntry) error {
	return w.write(ctx, (*iceberg.ManifestWriter).Existing, entry)
}

// Delete records that the snapshot removes a file.
func (w *Writer) Delete(ctx context.Context, entry iceberg.ManifestEntry) error {
	return w.write(ctx, (*iceberg.ManifestWriter).Delete, entry)
}

func (w *Writer) write(
	ctx context.Context, as func(*iceberg.ManifestWriter, iceberg.ManifestEntry) error, entry iceberg.ManifestEntry,
) (err error) {
	if w.open == nil {
		content := iceberg.WithManifestWriterContent(w.Content)
		w.open, err = iceberg.NewManifestWriter(2, &w.buffer, w.Layout.spec, w.Layout.schema, w.SnapshotID, content)
		if err != nil {
			return err
		}
	}
	if err := as(w.open, entry); err != nil {
		return err
	}
	if w.buffer.Len() < fullSize {
		return nil
	}
	return w.flush(ctx)
}

func (w *Writer) flush(ctx context.Context) error {
	if w.open == nil {
		return nil
	}
	if err := w.open.Close(); err != nil {
		return err
	}
	location, err := w.Save(ctx, w.buffer.Bytes())
	if err != nil {
		return err
	}
	file, err := w.open.ToManifestFile(location, int64(w.buffer.Len()))
	if err != nil {
		return err
	}
	if !w.Layout.hasCommonOrder() {
		file = withBounds(file, nil)
	}
	w.written = append(w.written, file)
	w.open = nil
	w.buffer = bytes.Buffer{}
	return nil
}

// Finish returns the manifests.
func (w *Writer) Finish(ctx context.Context) ([]iceberg.ManifestFile, error) {
	err := w.flush(ctx)
	return w.written, err
}
