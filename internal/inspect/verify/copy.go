package verify

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/inspect/readback"
)

// These are plainrow's own columns in a copy, as the manual names them.
const (
	rawColumn     = "_raw_values"
	deletedColumn = "_deleted"
)

// Destination is a database or a lake in which a pipeline keeps tables.
type Destination interface {
	// Locate returns nil for a table that the pipeline has not made.
	Locate(ctx context.Context, layout *change.Table) (*Copy, error)
	TableReader
}

// TableReader reads the tables of a Destination.
type TableReader interface {
	// Describe returns nil if there is no such table.
	Describe(ctx context.Context, namespace, name string) (*change.Table, error)
	// ShardRows lends some columns of all rows of the table that was last described.
	// It may leave out the rows of other shards, unless shard is empty.
	ShardRows(ctx context.Context, table *change.Table, shard string, take func(*change.Batch) error) error
}

// Copy is where a Destination has the rows of a table.
type Copy struct {
	Namespace, Name string
	// Columns has the destination's name for each of the layout's.
	Columns map[string]string
	// OfOtherShards are the destination's columns that must be NULL in this shard's rows.
	OfOtherShards []string
}

// storedTable is a Copy as the destination's catalog has it at one moment.
type storedTable struct {
	// selected has a column for each of the layout's, then those of other shards, and then plainrow's own.
	selected *change.Table
	// compared counts the columns before plainrow's own.
	compared int
	// raw and deleted are the places of those columns, or -1.
	raw, deleted int
}

// findTable returns what is missing if it returns no table.
func findTable(ctx context.Context, d Destination, layout *change.Table) (*storedTable, Table, error) {
	copied, err := d.Locate(ctx, layout)
	if err != nil || copied == nil {
		return nil, Table{MissingTable: true}, err
	}
	whole, err := d.Describe(ctx, copied.Namespace, copied.Name)
	if err != nil || whole == nil {
		return nil, Table{MissingTable: true}, err
	}
	selected := *whole
	selected.Columns = nil
	// add returns the column's place, or -1 if there is no such column or it is selected already.
	add := func(name string) int {
		i := columnIndex(whole, name)
		if i < 0 || columnIndex(&selected, name) >= 0 {
			return -1
		}
		selected.Columns = append(selected.Columns, whole.Columns[i])
		return len(selected.Columns) - 1
	}
	var missing []string
	for _, column := range layout.Columns {
		if add(copied.Columns[column.Name]) < 0 {
			missing = append(missing, column.Name)
		}
	}
	if missing != nil {
		return nil, Table{MissingColumns: missing}, nil
	}
	for _, name := range copied.OfOtherShards {
		add(name)
	}
	stored := &storedTable{selected: &selected, compared: len(selected.Columns)}
	stored.raw = add(rawColumn)
	stored.deleted = add(deletedColumn)
	return stored, Table{}, nil
}

func columnIndex(table *change.Table, name string) int {
	return slices.IndexFunc(table.Columns, func(c change.Column) bool { return c.Name == name })
}

// widen adds the columns of other shards to a layout.
func (s *storedTable) widen(layout *change.Table) *change.Table {
	wide := *layout
	wide.Columns = slices.Concat(layout.Columns, s.selected.Columns[len(layout.Columns):s.compared])
	return &wide
}

// readers returns one for each column of a layout from widen.
func (s *storedTable) readers(wide *change.Table) (all []*readback.StoredColumn) {
	for i, column := range wide.Columns {
		all = append(all, readback.NewStoredColumn(column, s.selected.Columns[i], s.selected.System))
	}
	return all
}

func (s *storedTable) isDeleted(row []change.Value) bool {
	if s.deleted < 0 {
		return false
	}
	mark := &row[s.deleted]
	if s.selected.Columns[s.deleted].Type.Kind == change.Decimal {
		return mark.State == change.Present && string(mark.Bytes) != "0"
	}
	return mark.Int != 0
}

// rawValues returns the texts of a row's values that their columns cannot hold, by the destination's names.
func (s *storedTable) rawValues(row []change.Value) (texts map[string]string, _ error) {
	if s.raw < 0 || row[s.raw].State == change.Null {
		return nil, nil
	}
	if json.Unmarshal(row[s.raw].Bytes, &texts) != nil {
		// The decoder's message could quote a value.
		return nil, fmt.Errorf("a value of %s is not a JSON object of strings", rawColumn)
	}
	return texts, nil
}
