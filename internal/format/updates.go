package format

import (
	"log/slog"
	"slices"
	"strings"
	"sync"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/external/kafkaconnect"
)

// Outcome is what an update has done to one column.
type Outcome uint8

// The outcomes.
const (
	Unchanged Outcome = iota
	Changed
	// Unknown says that the log lacks the old value or the new one.
	Unknown
)

// Comparer compares the old and the new rows of one layout.
type Comparer struct {
	columns []change.Column
	// logsAllWrites says that a new row has each value that its update has set.
	logsAllWrites bool
}

// NewComparer returns the Comparer of a layout.
func NewComparer(table *change.Table) Comparer {
	return Comparer{columns: table.Columns, logsAllWrites: kafkaconnect.IsMySQL(table.System)}
}

// Compare goes by the values as the output has them. The change must have an old row.
func (m Comparer) Compare(batch *change.Batch, c *change.Change, column int) Outcome {
	old, now := &c.Before[column], &c.Row[column]
	switch {
	case now.State == change.Missing && old.State == change.Missing && m.logsAllWrites:
		return Unchanged
	case now.State == change.Missing, old.State == change.Missing, now.Reread:
		return Unknown
	case batch.Equal(&m.columns[column].Type, old, now):
		return Unchanged
	}
	return Changed
}

// WarnOfNoOldRow returns an Append that also warns, once, of an update whose old row the log lacks in part or whole.
func WarnOfNoOldRow(table *change.Table, log *slog.Logger, value Append) Append {
	name, fix := table.String(), WholeRowsFix(table)
	warn := sync.OnceFunc(func() {
		log.Warn("the log lacks old values of an update, so its record does too", "table", name, "fix", fix)
	})
	isMissing := func(v change.Value) bool { return v.State == change.Missing }
	return func(dst []byte, batch *change.Batch, c *change.Change) []byte {
		if c.Op == change.Update && (c.Before == nil || slices.ContainsFunc(c.Before, isMissing)) {
			warn()
		}
		return value(dst, batch, c)
	}
}

// WholeRowsFix says how to make a database log all of a table's old rows.
func WholeRowsFix(table *change.Table) string {
	quote := func(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }
	name := quote(table.Schema) + "." + quote(table.Name)
	switch {
	case kafkaconnect.IsMySQL(table.System):
		return "run SET GLOBAL binlog_row_image = FULL"
	case table.System == "postgresql":
		return "run ALTER TABLE " + name + " REPLICA IDENTITY FULL"
	case table.System == "oracle":
		return "run ALTER TABLE " + name + " ADD SUPPLEMENTAL LOG DATA (ALL) COLUMNS"
	}
	return "have the database log whole rows"
}
