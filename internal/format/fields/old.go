package fields

import (
	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/format"
)

// The names of the fields that --include-before adds, unless they are prefixed.
const (
	Before         = "before"
	ChangedColumns = "changed_columns"
)

// Old is the fields that tell of an update's old row.
type Old struct {
	// Name is that of the field with the row, and Changed that of the list of columns.
	Name, Changed string
	// Layout is that of the row: a record with no metadata, so that it has notes of its own.
	Layout *Layout
	// Comparer tells which columns are listed.
	format.Comparer
}

func newOld(l *Layout, name, changed string) *Old {
	row := &Layout{Table: l.Table, Raw: l.Raw, Missing: l.Missing, Reread: l.Reread}
	return &Old{Name: name, Changed: changed, Layout: row, Comparer: format.NewComparer(l.Table)}
}

// Lists reports whether changed_columns has a column: one that the update has changed, or may have.
// The change must have an old row.
func (o *Old) Lists(batch *change.Batch, c *change.Change, column int) bool {
	outcome := o.Compare(batch, c, column)
	if likeness := c.Before[column].Likeness; outcome != format.Unknown && likeness != change.AsShown {
		return likeness == change.Different
	}
	return outcome != format.Unchanged
}

// OfOldRow turns what appends a row into what appends the old one.
func OfOldRow(encode format.Append) format.Append {
	return func(dst []byte, batch *change.Batch, c *change.Change) []byte {
		row := c.Row
		c.Row = c.Before // a copy of the change would be allocated
		dst = encode(dst, batch, c)
		c.Row = row
		return dst
	}
}

// AppendChanged appends changed_columns as an array.
func (k JSONKeys) AppendChanged(dst []byte, old *Old, batch *change.Batch, c *change.Change) []byte {
	start := len(dst)
	for i, key := range k {
		if old.Lists(batch, c, i) {
			dst = append(dst, key[:len(key)-1]...)
		}
	}
	if len(dst) == start {
		return append(dst, "[]"...)
	}
	return enclose(dst, start, '[', ']')
}
