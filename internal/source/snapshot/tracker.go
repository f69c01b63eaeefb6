package snapshot

import (
	"iter"
	"maps"

	"github.com/plainrow/plainrow/internal/source"
)

// Progress is how far a table's snapshot has come. The zero Key is below all keys.
type Progress[Key comparable] struct {
	// OwesTruncate says that the output may hold older rows, which a truncate must void before the first new one.
	OwesTruncate bool
	// Refreshes says that the output holds the table's rows already, with values that may be stale.
	// They are sent again with no truncate, and all of the log's changes to the table are delivered meanwhile.
	Refreshes bool
	// Done is the highest key that is delivered.
	Done Key
	// Reach is the highest key that a crash may have left in an at-least-once output.
	Reach Key
}

// Stored is a pointer to the struct in which a source stores a Progress, beside what ties it to its log.
// nil stands for a table that is past its snapshot.
type Stored[Key comparable] interface {
	comparable
	// Progress is never called on nil.
	Progress() Progress[Key]
}

// Tracker holds the progress of the pending tables: those that are not past their snapshot. Its zero value is ready.
type Tracker[Name, Key comparable, P Stored[Key]] struct {
	pending map[Name]P
	// frozen is the copy that checkpoints share, or nil if pending has changed since the last.
	frozen map[Name]P
	// scans is not stored. It has entries for pending tables only.
	scans map[Name]*Scan
}

// Get returns nil if the table is not pending.
func (t *Tracker[Name, Key, P]) Get(name Name) P { return t.pending[name] }

// Has reports whether the table is pending.
func (t *Tracker[Name, Key, P]) Has(name Name) bool {
	_, pending := t.pending[name]
	return pending
}

// Len counts the pending tables.
func (t *Tracker[Name, Key, P]) Len() int { return len(t.pending) }

// All yields the pending tables in any order. The loop may call Set.
func (t *Tracker[Name, Key, P]) All() iter.Seq2[Name, P] { return maps.All(t.pending) }

// Set replaces a table's progress. nil ends its snapshot.
func (t *Tracker[Name, Key, P]) Set(name Name, p P) {
	t.frozen = nil
	var none P
	if p == none {
		delete(t.pending, name)
		delete(t.scans, name)
		return
	}
	if t.pending == nil {
		t.pending = map[Name]P{}
	}
	t.pending[name] = p
}

// Withholds reports whether a snapshot may stand in for some of the log's changes to any table.
func (t *Tracker[Name, Key, P]) Withholds() bool {
	for _, stored := range t.pending {
		if !stored.Progress().Refreshes {
			return true
		}
	}
	return false
}

// Delivers reports whether the log's changes to a captured table may be wanted.
func (t *Tracker[Name, Key, P]) Delivers(name Name) bool {
	stored, pending := t.pending[name]
	if !pending {
		return true
	}
	var lowest Key
	p := stored.Progress()
	return p.Refreshes || p.Done != lowest || p.Reach != lowest
}

// HasOutput reports whether the output may hold rows of a captured table.
func (t *Tracker[Name, Key, P]) HasOutput(name Name) bool {
	return t.Delivers(name) || t.pending[name].Progress().OwesTruncate
}

// Phase takes a captured table.
func (t *Tracker[Name, Key, P]) Phase(name Name) source.Phase {
	stored, pending := t.pending[name]
	var lowest Key
	switch {
	case !pending:
		return source.Streaming
	case stored.Progress().Refreshes:
		return source.Refreshing
	case stored.Progress().Done == lowest:
		return source.Waiting
	}
	return source.Snapshotting
}

// AfterRewrite returns the progress from which a captured table is read again after a rewrite.
// rewrite is what source.Options.OnRewrite has answered, and not source.NoRewrite.
func (t *Tracker[Name, Key, P]) AfterRewrite(name Name, rewrite source.Rewrite) Progress[Key] {
	// In mid-snapshot the output lacks some rows, so it cannot take the log's changes to all keys.
	holdsAllRows := !t.Has(name) || t.pending[name].Progress().Refreshes
	if rewrite == source.ValuesRewritten && holdsAllRows {
		return Progress[Key]{Refreshes: true}
	}
	return Progress[Key]{OwesTruncate: t.HasOutput(name)}
}

// Freeze returns all progress for a checkpoint. The map never changes, and is copied only after a Set.
func (t *Tracker[Name, Key, P]) Freeze() map[Name]P {
	if t.frozen == nil {
		t.frozen = maps.Clone(t.pending)
	}
	return t.frozen
}

// Restore replaces everything with what a checkpoint holds.
func (t *Tracker[Name, Key, P]) Restore(stored map[Name]P) {
	*t = Tracker[Name, Key, P]{}
	for name, p := range stored {
		t.Set(name, p)
	}
}

// Scan returns how reading the table goes in this run. It is kept only while the table is pending.
func (t *Tracker[Name, Key, P]) Scan(name Name) *Scan {
	if scan := t.scans[name]; scan != nil {
		return scan
	}
	scan := &Scan{step: FirstStep}
	if !t.Has(name) {
		return scan
	}
	if t.scans == nil {
		t.scans = map[Name]*Scan{}
	}
	t.scans[name] = scan
	return scan
}
