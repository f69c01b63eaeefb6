package pipeline

import (
	"cmp"
	"maps"
	"slices"
	"sync"

	"github.com/plainrow/plainrow/internal/observe/status"
	"github.com/plainrow/plainrow/internal/transform/decisions"
)

// life is shared by the plans of one table, from when it appears until it is dropped.
type life struct{ ended bool }

// lives lets go of what is kept for tables that are gone. The workers call begin and end
// in the order of the changes, and the writer calls settle.
type lives struct {
	decisions *decisions.Store
	board     *status.Board

	mutex   sync.Mutex
	present map[string]*life
	// gone holds the place of the job that dropped each table, until a checkpoint passes it.
	gone map[string]int64
}

func newLives(decisions *decisions.Store, board *status.Board) *lives {
	return &lives{decisions: decisions, board: board, present: map[string]*life{}, gone: map[string]int64{}}
}

func (l *lives) begin(table string) *life {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.present[table] == nil {
		l.present[table] = new(life)
		delete(l.gone, table)
		l.decisions.Keep(table)
	}
	return l.present[table]
}

func (l *lives) end(table string, place int64) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if current := l.present[table]; current != nil {
		current.ended = true
		delete(l.present, table)
	}
	l.gone[table] = place
}

// settle takes the drops up to the job of a checkpoint. Later ones must wait: after a crash
// the rows before them come again, and need their masks and flags.
func (l *lives) settle(place int64) {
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
