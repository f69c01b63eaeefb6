package table

import (
	"crypto/sha256"
	"encoding/json"
	"slices"

	"github.com/plainrow/plainrow/change"
)

// Digest tells layouts apart by their content. A source may give the same layout under many pointers.
type Digest [sha256.Size]byte

// Layout is a table's layout, with all that is needed to pack its rows. It never changes.
type Layout struct {
	*change.Table
	Digest Digest
	// JSON is what ParseLayout takes.
	JSON []byte
	// isNumber has the columns whose values are just an Int.
	isNumber []bool
}

func newLayout(table *change.Table, text []byte) *Layout {
	layout := &Layout{Table: table, Digest: sha256.Sum256(text), JSON: text}
	for _, column := range table.Columns {
		kind := column.Type.Kind
		layout.isNumber = append(layout.isNumber, !hasBytes(kind) && !hasNanos(kind))
	}
	return layout
}

// NewLayout prepares a table's layout.
func NewLayout(table *change.Table) (*Layout, error) {
	text, err := json.Marshal(table)
	if err != nil {
		return nil, err
	}
	return newLayout(table, text), nil
}

// ParseLayout returns the layout that had this JSON, with the same Digest.
func ParseLayout(text []byte) (*Layout, error) {
	table := new(change.Table)
	if err := json.Unmarshal(text, table); err != nil {
		return nil, err
	}
	return newLayout(table, text), nil
}

// WithoutIDs is for a table whose rows are gone. A later one of that name may number its columns afresh.
func WithoutIDs(layout *change.Table) *change.Table {
	next := *layout
	next.Columns = slices.Clone(layout.Columns)
	for i := range next.Columns {
		next.Columns[i].ID = 0
	}
	return &next
}
