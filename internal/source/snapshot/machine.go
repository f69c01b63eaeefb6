package snapshot

import (
	"cmp"
	"context"
	"slices"

	"github.com/plainrow/plainrow/internal/source"
)

// Machine runs the rounds of a snapshot. A source fills in all its fields, once.
type Machine[Name, Key comparable, P Stored[Key]] struct {
	Options *source.Options
	Tracker *Tracker[Name, Key, P]

	// Compare gives the order in which tables are read.
	Compare func(a, b Name) int
	// Last is the bound above all keys, and IsLast knows it, also once it has been stored and read back.
	Last   Key
	IsLast func(Key) bool

	// Checkpoint hands on what the source holds, with a checkpoint that has the Tracker's present state.
	// A barrier has it stored before anything later is written.
	Checkpoint func(barrier bool) error
	// DropSlot closes a slot's connection, on which a query has failed or was given up. See [Slots].
	DropSlot func(slot int)

	// Label gives a table's qualified name, and Estimate the server's count of rows under each such name.
	Label    func(Name) string
	Estimate func(context.Context) map[string]int64
}

// Table is a source's side of handing on one table's rows. It serves one round.
type Table[Name, Key comparable, P any] interface {
	Name() Name
	// Store returns the progress to store before any row is handed on.
	Store(Progress[Key]) P
	// Begin hands on all that must precede the rows, with no checkpoint. That ends with a truncate if one is owed.
	Begin(truncate bool) error
	// Emit hands on rows that were read in a slot, with no checkpoint.
	Emit(slot int, rows *RowBlock) error
	// End hands on any rows of the source's own. It returns the progress to store, or nil to end the snapshot.
	End(Progress[Key]) (P, error)
}

// Unread lists the pending tables that have rows still to be read, in order.
func (m *Machine[Name, Key, P]) Unread() []Name {
	var names []Name
	for name, p := range m.Tracker.All() {
		if !m.IsLast(p.Progress().Done) {
			names = append(names, name)
		}
	}
	slices.SortFunc(names, m.Compare)
	return names
}

// Next chooses the tables of a round: those that have failed least, so that a blocked table holds no other back.
func (m *Machine[Name, Key, P]) Next() []Name {
	names := m.Unread()
	if len(names) == 0 {
		return nil
	}
	failures := func(name Name) int { return m.Tracker.Scan(name).failures }
	least := failures(slices.MinFunc(names, func(a, b Name) int { return cmp.Compare(failures(a), failures(b)) }))
	names = slices.DeleteFunc(names, func(name Name) bool { return failures(name) > least })
	return names[:min(len(names), m.Options.Parallelism)]
}

// Post tells the board which tables are still to be read. With none, it is cheap enough for every transaction.
func (m *Machine[Name, Key, P]) Post(ctx context.Context) {
	board := m.Options.Board
	if m.Tracker.Len() == 0 && !board.Snapshotting() {
		return
	}
	var labels []string
	for name, p := range m.Tracker.All() {
		if !m.IsLast(p.Progress().Done) {
			labels = append(labels, m.Label(name))
		}
	}
	if labels != nil || board.Snapshotting() {
		board.SetSnapshots(labels, func() map[string]int64 { return m.Estimate(ctx) })
	}
}

// EmitWhole hands on a table that one query has read in slot 0. blocks must give all its rows to emit.
// After a failure the table owes a truncate, which voids the rows that were handed on.
// A refresh just begins again.
func (m *Machine[Name, Key, P]) EmitWhole(table Table[Name, Key, P], blocks func(emit EmitFunc) error) error {
	name := table.Name()
	before := m.Tracker.Get(name).Progress()
	m.Tracker.Set(name, table.Store(Progress[Key]{OwesTruncate: !before.Refreshes, Refreshes: before.Refreshes}))
	if err := m.Checkpoint(m.Options.MayRepeat); err != nil {
		return err
	}
	if err := table.Begin(before.OwesTruncate); err != nil {
		return err
	}
	if err := blocks(func(rows *RowBlock) error { return table.Emit(0, rows) }); err != nil {
		return err
	}
	if err := m.end(table, Progress[Key]{Refreshes: before.Refreshes, Done: m.Last}); err != nil {
		return err
	}
	return m.Checkpoint(false)
}

// end moves a table's progress past the rows that were handed on.
func (m *Machine[Name, Key, P]) end(table Table[Name, Key, P], after Progress[Key]) error {
	stored, err := table.End(after)
	if err != nil {
		return err
	}
	m.Tracker.Scan(table.Name()).succeed()
	m.Tracker.Set(table.Name(), stored)
	return nil
}
