// Package status is what a running pipeline says of itself.
package status

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/plainrow/plainrow/change"
)

// Ops is the order of Table.Records.
var Ops = [...]change.Op{change.Read, change.Create, change.Update, change.Delete, change.Truncate}

// Board is written by the parts of a run and read from any goroutine. Its zero value is ready.
type Board struct {
	// Watched is set before the run if anything shows the board.
	// Otherwise a source need not ask its server for figures.
	Watched bool
	// CheckpointMillis is the Unix time of the last checkpoint, or 0 before the first.
	CheckpointMillis atomic.Int64
	// SourceMillis is the database's time up to which its log is written, and WrittenMillis when that was.
	SourceMillis, WrittenMillis atomic.Int64
	DeadLetters                 atomic.Int64
	// Disconnected is set from the loss of the source's connection until it is back.
	Disconnected atomic.Bool
	// HeldBack counts the selected tables that cannot be captured until they are fixed.
	HeldBack atomic.Int64
	// RetainedBytes is the log that the server keeps for this pipeline, or nil if that is not known.
	RetainedBytes atomic.Pointer[int64]

	tables sync.Map
	// total also counts the tables that are forgotten.
	total     Table
	snapshots snapshots
}

// Table is the counts of one table.
type Table struct {
	// Records counts the changes that were written, before any filter, for each of Ops.
	Records [len(Ops)]atomic.Int64
	// RawValues counts values that their column's type could not hold.
	RawValues atomic.Int64
}

// Table returns the counts under a qualified name.
func (b *Board) Table(name string) *Table {
	found, ok := b.tables.Load(name)
	if !ok {
		found, _ = b.tables.LoadOrStore(name, new(Table))
	}
	return found.(*Table)
}

// Add counts what was written of a table.
func (b *Board) Add(table *Table, records [len(Ops)]int64, rawValues int64) {
	for _, counts := range [...]*Table{table, &b.total} {
		for op, n := range records {
			if n > 0 {
				counts.Records[op].Add(n)
			}
		}
		counts.RawValues.Add(rawValues)
	}
}

// Forget removes the counts of a table that is long gone. The totals stay.
func (b *Board) Forget(name string) { b.tables.Delete(name) }

// Tables yields each table that has counts.
func (b *Board) Tables(yield func(string, *Table) bool) {
	b.tables.Range(func(name, table any) bool { return yield(name.(string), table.(*Table)) })
}

// Totals is the counts of all tables.
type Totals struct {
	ByOp               [len(Ops)]int64
	Records, RawValues int64
}

// Totals returns the counts of the whole run.
func (b *Board) Totals() (t Totals) {
	for op := range Ops {
		t.ByOp[op] = b.total.Records[op].Load()
		t.Records += t.ByOp[op]
	}
	t.RawValues = b.total.RawValues.Load()
	return t
}

// Through notes that the log is written up to a Unix time.
func (b *Board) Through(millis int64) {
	b.SourceMillis.Store(millis)
	b.WrittenMillis.Store(time.Now().UnixMilli())
}

// CaughtUp is the Written of a unit after which the source has found its log at an end.
// An idle source sends one every second or so.
func (b *Board) CaughtUp() error {
	now := time.Now().UnixMilli()
	b.SourceMillis.Store(now)
	b.WrittenMillis.Store(now)
	return nil
}

// freshFor is how long a measurement of the lag holds. Without news for longer, the lag grows with the clock.
const freshFor = 5 * time.Second

// Lag is how far the outputs are behind the database. It is not known until the log has been read.
func (b *Board) Lag(now time.Time) (lag time.Duration, known bool) {
	written := b.WrittenMillis.Load()
	if written == 0 {
		return 0, false
	}
	if now.Sub(time.UnixMilli(written)) < freshFor {
		now = time.UnixMilli(written)
	}
	return max(0, now.Sub(time.UnixMilli(b.SourceMillis.Load()))), true
}

// Ready reports whether the run has started and reaches its source.
func (b *Board) Ready() bool { return b.CheckpointMillis.Load() != 0 && !b.Disconnected.Load() }
