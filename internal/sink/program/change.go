package program

import (
	"cmp"
	"log/slog"
	"slices"
	"time"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/format/jsonvalue"
)

// Options say how a program sees rows.
type Options struct {
	// Name is the pipeline's.
	Name       string
	Style      jsonvalue.Style
	OmitNulls  bool
	MetaPrefix string
	// Details are the source's own metadata fields, or nil if the program has not asked for them.
	Details []change.Column
	// Transactions says that the program has asked for the numbers of changes in their transactions.
	Transactions bool
	Log          *slog.Logger
}

// Change is a change that is copied out of its batch. plainrow.Change describes its fields.
type Change struct {
	Op                 change.Op
	After, Before, Key *Row
	Table              *change.Table
	Time               time.Time
	Position           string
	Seq                int64
	TransactionRow     int64
	TransactionLast    bool
	Reread             []string
	Details            *Row
}

// changeMaker copies the changes of one layout.
type changeMaker struct {
	table      *change.Table
	rows, keys rowMaker
	// details is nil if the program has not asked for them.
	details *rowMaker
}

func newChangeMaker(table *change.Table, o Options) changeMaker {
	// The program gets a table of its own, with which it cannot upset the pipeline.
	own := *table
	own.Columns = slices.Clone(table.Columns)
	own.Key = slices.Clone(table.Key)
	if table.Target != nil {
		own.Target = new(*table.Target)
	}
	own.SourceName = cmp.Or(o.Name, table.SourceName)

	m := changeMaker{
		table: &own,
		rows:  newRowMaker(table, o),
		keys:  newRowMaker(withColumns(table, pickKey(table, table.Columns)), o),
	}
	if o.Details != nil {
		m.details = new(newRowMaker(withColumns(table, o.Details), o))
	}
	return m
}

func withColumns(table *change.Table, columns []change.Column) *change.Table {
	other := *table
	other.Columns = columns
	other.Key = nil
	return &other
}

// pickKey returns nil for a table with no key, and for a t record.
func pickKey[T any](table *change.Table, columns []T) (key []T) {
	if len(columns) == 0 {
		return nil
	}
	for _, i := range table.Key {
		key = append(key, columns[i])
	}
	return key
}

func (m changeMaker) change(batch *change.Batch, c *change.Change) Change {
	made := Change{Op: c.Op, Table: m.table, Position: string(c.Origin.Position), Seq: c.Seq}
	made.TransactionRow, made.TransactionLast = int64(c.TransactionRow), c.TransactionLast
	if c.Origin.Millis != change.UnknownTime {
		made.Time = time.UnixMilli(c.Origin.Millis).UTC()
	}
	if m.details != nil {
		made.Details = m.details.row(batch, c.Origin.Details)
	}
	if c.Op == change.Truncate {
		return made
	}
	if c.Op == change.Delete {
		made.Before = m.rows.row(batch, c.Row)
	} else {
		made.After = m.rows.row(batch, c.Row)
		made.Before = m.rows.row(batch, c.Before)
	}
	table := m.rows.layout.Table
	made.Key = m.keys.row(batch, pickKey(table, c.Row))
	for i := range c.Row {
		if c.Row[i].Reread {
			made.Reread = append(made.Reread, table.Columns[i].Name)
		}
	}
	return made
}
