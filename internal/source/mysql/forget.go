package mysql

import (
	"maps"

	"github.com/plainrow/plainrow/internal/source/mysql/schema"
)

// forget lets go of all that is kept for a table which is gone.
func (r *reader) forget(name schema.Name) {
	r.tables.known.Forget(name)
	r.tables.release(name)
	r.layouts.forget(name)
	r.forgetLabels(name)
	delete(r.scans, name)
	delete(r.listed, name)
	delete(r.comparisons.overdue, name)
	r.forgotten++
	if r.forgotten > len(r.tables.known.Captured)+len(r.tables.known.Tables) {
		r.forgotten = 0
		r.shrink()
	}
}

// shrink renews the maps that DDL goes through or copies. A map keeps the size, and so the cost, of its fullest time.
func (r *reader) shrink() {
	known := &r.tables.known
	known.Tables, known.Unknown = refilled(known.Tables), refilled(known.Unknown)
	known.Triggers, known.Untriggered = refilled(known.Triggers), refilled(known.Untriggered)
	known.Captured = refilled(known.Captured)
	if r.layouts.logged != nil {
		r.layouts.logged = refilled(r.layouts.logged)
	}
}

func refilled[K comparable, V any](m map[K]V) map[K]V { return maps.Collect(maps.All(m)) }

// forgetNow is for a captured table that is found to be gone, between transactions.
func (r *reader) forgetNow(name schema.Name) error {
	r.forget(name)
	r.dropped, r.moved = append(r.dropped, name.String()), true
	return r.flush()
}
