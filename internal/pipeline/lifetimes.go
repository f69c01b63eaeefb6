package pipeline

import (
	"cmp"
	"maps"
	"slices"
	"sync"

	"github.com/plainrow/plainrow/internal/observe/status"
	"github.com/plainrow/plainrow/internal/transform/decisions"
)

// lifetime is shared by the plans of one table, from when it appears until it is dropped.
// Only the worker that has the turn touches it.
type lifetime struct {
	ended bool
	// hasRows says that rows have come in this run, and no t record after them.
	hasRows bool
	// latestPlan is the number of the plan of the table's latest layout.
	// It is 0 before the first, and after a t record.
	latestPlan int64
}

// lifetimes lets go of what is kept for tables that are gone. The workers call begin and end
// in the order of the changes, and the writer calls settle.
type lifetimes struct {
	decisions *decisions.Store
	board     *status.Board

	mutex   sync.Mutex
	present map[string]*lifetime
	// gone holds the place of the job that dropped each table, until a checkpoint passes it.
	gone map[string]int64
}

func newLifetimes(made *decisions.Store, board *status.Board) *lifetimes {
	return &lifetimes{decisions: made, board: board, present: map[string]*lifetime{}, gone: map[string]int64{}}
}

func (l *lifetimes) begin(table string) *lifetime {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.present[table] == nil {
		l.present[table] = new(lifetime)
		delete(l.gone, table)
		l.decisions.Keep(table)
	}
	return l.present[table]
}

// end reports whether the table has had rows since its last t record.
func (l *lifetimes) end(table string, place int64) (hasRows bool) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if current := l.present[table]; current != nil {
		current.ended = true
		hasRows = current.hasRows
		delete(l.present, table)
	}
	l.gone[table] = place
	return hasRows
}

// settle takes the drops up to the job of a checkpoint. Later ones must wait: after a crash
// the rows before them come again, and need their masks and flags.
func (l *lifetimes) settle(place int64) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	inOrder := func(a, b string) int { return cmp.Compare(l.gone[a], l.gone[b]) }
	for _, table := range slices.SortedFunc(maps.Keys(l.gone), inOrder) {
		if l.gone[table] > place {
			return
		}
		delete(l.gone, table)
		if forgotten := l.decisions.Drop(table); forgotten != "" {
			l.board.Forget(forgotten)
		}
	}
}
