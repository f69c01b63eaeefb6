package query

import (
	"fmt"
	"slices"

	"github.com/plainrow/plainrow/internal/format/fields"
)

// A name such as op means the table's column if it has one, and else the metadata field. The memory keeps it from
// changing its meaning unnoticed. These are the keys and the marks under which it holds the meanings.
const (
	columnsOf  = "columns of "
	metadataOf = "metadata of "
	lateColumn = "column "
)

func (b *binder) meantColumn(name string) bool {
	table := b.table.String()
	return slices.Contains(b.Memory.MetadataNames(columnsOf+table), name) ||
		slices.Contains(b.Memory.MetadataNames(table), lateColumn+name)
}

func (b *binder) meantMetadata(name string) bool {
	return slices.Contains(b.Memory.MetadataNames(metadataOf+b.table.String()), name)
}

// useAsColumn fails if the name has meant the metadata field, unless the table is just being read again.
func (b *binder) useAsColumn(name string) error {
	if b.Memory == nil || b.meantColumn(name) {
		return nil
	}
	if !b.CanResnapshot || !b.meantMetadata(name) {
		b.Memory.AddMetadataName(columnsOf+b.table.String(), name)
		return nil
	}
	if b.Memory.ReviseMetadataName(b.table.String(), lateColumn+name) {
		return nil
	}
	return fmt.Errorf("column %s %w in the query; change the query, or run with %s to read the table again "+
		"and let the name mean the column", name, fields.ErrTakesOver, fields.ResnapshotFlag(b.table))
}

// useAsMetadata reports whether a name that no column has may mean the metadata field.
func (b *binder) useAsMetadata(name string) bool {
	switch {
	case b.Memory == nil:
		return true
	case b.meantColumn(name):
		return false
	case b.meantMetadata(name):
		return true
	case b.table.Columns != nil:
		b.Memory.AddMetadataName(metadataOf+b.table.String(), name)
		return true
	}
	// A new query may mean a column that no row has shown yet. It must not hold back the t record before those rows.
	return slices.Contains(ofTable, name) || !b.Memory.NamesAreOpen(b.table.String())
}
