// Package icebergread reads Iceberg tables as a query engine would, so that verify can judge their writer.
// It takes only the list of files from the catalog, and shares no code with the writer of rows and deletes.
package icebergread

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/apache/iceberg-go"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/external/iceberg/catalog"
)

// Lake reads the tables of one catalog. It is for one goroutine.
type Lake struct {
	catalog *catalog.Catalog
	// described is the version that the last Describe has seen, so that the rows fit its columns.
	described *catalog.Table
}

// New touches nothing.
func New(c *catalog.Catalog) *Lake { return &Lake{catalog: c} }

// Describe returns a table's current schema, with no key. A column's ID is that of its field.
// It is nil if there is no such table.
func (l *Lake) Describe(ctx context.Context, namespace, name string) (_ *change.Table, err error) {
	l.described, err = l.catalog.Load(ctx, catalog.Name{Namespace: namespace, Table: name})
	if err != nil || l.described == nil {
		return nil, err
	}
	table := &change.Table{System: "iceberg", Schema: namespace, Name: name}
	for _, field := range l.described.Schema.Fields() {
		table.Columns = append(table.Columns, change.Column{
			ID:     field.ID,
			Name:   field.Name,
			Type:   typeOf(field.Type),
			Native: field.Type.String(),
		})
	}
	return table, nil
}

// typeOf has no Kind for a type that plainrow does not write.
func typeOf(t iceberg.Type) change.Type {
	switch t := t.(type) {
	case iceberg.BooleanType:
		return change.Type{Kind: change.Bool}
	case iceberg.Int32Type:
		return change.Type{Kind: change.Int, Precision: 32}
	case iceberg.Int64Type:
		return change.Type{Kind: change.Int, Precision: 64}
	case iceberg.Float32Type:
		return change.Type{Kind: change.Float32}
	case iceberg.Float64Type:
		return change.Type{Kind: change.Float64}
	case iceberg.DecimalType:
		return change.Type{Kind: change.Decimal, Precision: t.Precision(), Scale: t.Scale()}
	case iceberg.StringType:
		return change.Type{Kind: change.Text}
	case iceberg.BinaryType:
		return change.Type{Kind: change.Binary}
	case iceberg.DateType:
		return change.Type{Kind: change.Date}
	case iceberg.TimestampType:
		return change.Type{Kind: change.DateTime, Scale: 6}
	case iceberg.TimestampTzType:
		return change.Type{Kind: change.Instant, Scale: 6}
	case *iceberg.ListType:
		return change.Type{Kind: change.Array, Element: new(typeOf(t.Element))}
	}
	return change.Type{}
}

// ShardRows lends some columns of the table of the last Describe, in the rows of all shards.
func (l *Lake) ShardRows(ctx context.Context, table *change.Table, _ string, take func(*change.Batch) error) error {
	err := readTable(ctx, l.described, table.Columns, take)
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%w; if its snapshot has expired meanwhile, give the run a longer --keep-snapshots", err)
	}
	return err
}

func readTable(
	ctx context.Context, table *catalog.Table, columns []change.Column, take func(*change.Batch) error,
) error {
	files, err := table.Files(ctx)
	if err != nil {
		return err
	}
	deleted, err := readDeletes(ctx, table, files)
	if err != nil {
		return err
	}
	for _, file := range files {
		if file.Content != catalog.Data {
			continue
		}
		if err := readFile(ctx, table, file, columns, without(deleted[file.Path], take)); err != nil {
			return err
		}
	}
	return nil
}

// readFile lends all rows of a file, in order.
func readFile(
	ctx context.Context, table *catalog.Table, file catalog.File, columns []change.Column,
	take func(*change.Batch) error,
) error {
	opened, err := table.Open(ctx, file.Path, file.Size)
	if err != nil {
		return err
	}
	defer func() { _ = opened.Close() }() // it was only read
	rows, err := readParquet(opened, file.Size, columns, func(batch *change.Batch) error {
		if err := ctx.Err(); err != nil {
			return err
		}
		return take(batch)
	})
	if err != nil {
		return fmt.Errorf("%s: %w", file.Path, err)
	}
	// Engines count rows by the manifest alone.
	if rows != file.Rows {
		return fmt.Errorf("%s has %d rows, but its manifest says %d", file.Path, rows, file.Rows)
	}
	return nil
}
