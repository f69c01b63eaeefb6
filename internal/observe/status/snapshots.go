package status

import (
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
)

// Snapshot is how far this run has come with the existing rows of one table.
type Snapshot struct {
	Table string
	// Expected is an estimate, which is never below Read, and equals it once the table is Done.
	Read, Expected int64
	Done           bool

	// before is the table's count of r records when this snapshot began.
	before int64
}

type snapshots struct {
	mutex   sync.Mutex
	byTable map[string]Snapshot
	active  atomic.Bool
}

// Snapshotting reports whether the last SetSnapshots named a table. It is cheap enough for every transaction.
func (b *Board) Snapshotting() bool { return b.snapshots.active.Load() }

// SetSnapshots names all the tables whose rows are still to be read; the others are done. If some are new and the
// board is watched, it calls estimate once, for the server's count of rows under each qualified name.
func (b *Board) SetSnapshots(pending []string, estimate func() map[string]int64) {
	s := &b.snapshots
	s.mutex.Lock()
	earlier := s.byTable
	s.mutex.Unlock()
	next := map[string]Snapshot{}
	if b.Snapshotting() || len(pending) == 0 {
		for name, snapshot := range earlier {
			snapshot.Done = true
			next[name] = snapshot
		}
	}
	estimates := sync.OnceValue(estimate)
	for _, name := range pending {
		snapshot, listed := earlier[name]
		if !listed || snapshot.Done {
			snapshot = Snapshot{Table: name, before: b.rowsRead(name)}
			if b.Watched {
				snapshot.Expected = estimates()[name]
			}
		}
		next[name] = snapshot
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.byTable = next
	s.active.Store(len(pending) > 0)
}

// Snapshots returns the tables of the latest snapshot, sorted by name.
func (b *Board) Snapshots() []Snapshot {
	b.snapshots.mutex.Lock()
	byTable := b.snapshots.byTable
	b.snapshots.mutex.Unlock()
	all := slices.SortedFunc(maps.Values(byTable), func(a, b Snapshot) int { return strings.Compare(a.Table, b.Table) })
	for i := range all {
		s := &all[i]
		s.Read = max(0, b.rowsRead(s.Table)-s.before)
		if s.Done || s.Read > s.Expected {
			s.Expected = s.Read
		}
	}
	return all
}

// rowsRead makes no counts for a table that has none.
func (b *Board) rowsRead(name string) int64 {
	if table, found := b.tables.Load(name); found {
		return table.(*Table).Records[0].Load()
	}
	return 0
}
