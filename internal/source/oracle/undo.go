package oracle

import (
	"errors"
	"hash/maphash"
	"slices"

	"github.com/plainrow/plainrow/internal/source/oracle/miner"
	"github.com/plainrow/plainrow/internal/source/oracle/redo"
	"github.com/plainrow/plainrow/internal/source/oracle/row"
)

// step is a row of a transaction that may take part in an undo.
type step struct {
	index          int
	operation, scn int64
	// rowID is empty for a placeholder, which matches any.
	rowID    string
	onlyLOBs bool
	// writesStart marks a write to the start of a LOB.
	writesStart bool
	// restored sums up the values that undoing an UPDATE brings back.
	restored uint64
}

func (s step) sameRow(other step) bool {
	return s.rowID == other.rowID || s.rowID == "" || other.rowID == ""
}

func (s step) undoes(original step) bool {
	inverse := [...]int64{miner.Insert: miner.Delete, miner.Delete: miner.Insert, miner.Update: miner.Update}
	return original.operation == inverse[s.operation] && !original.onlyLOBs && s.sameRow(original)
}

// history is the steps of one table that still stand. Work is taken back newest first.
type history struct {
	steps []step
	// early is an undo that fits none of them well, and so may belong to the next.
	early     *step
	cancelled map[int]bool
}

// undos is what failed statements and rollbacks to savepoints took back of a transaction.
type undos struct {
	// cancelled holds the indexes of those rows.
	cancelled map[int]bool
	tables    map[name]bool
}

func findUndos(t *miner.Transaction, s *surveyor) (undos, error) {
	if !t.Undoes {
		return undos{}, nil
	}
	found := undos{cancelled: map[int]bool{}, tables: map[name]bool{}}
	histories := map[name]*history{}
	// A first pass finds the rows of tables that have an undo, so that only their steps are kept in memory.
	rowIDs := map[string]bool{"": true}
	for row, err := range t.All() {
		if err != nil {
			return undos{}, err
		}
		n, isCaptured := s.route(row)
		if !isCaptured || row.Undo == 0 || !s.state.tables.delivers(n) {
			continue
		}
		rowIDs[row.RealRowID()] = true
		if !found.tables[n] {
			found.tables[n] = true
			histories[n] = &history{cancelled: found.cancelled}
		}
	}
	index := -1
	for row, err := range t.All() {
		if err != nil {
			return undos{}, err
		}
		index++
		n, isCaptured := s.route(row)
		if !isCaptured || !found.tables[n] || !rowIDs[row.RealRowID()] || row.Operation == miner.DDL {
			continue
		}
		if lost := histories[n].add(newStep(index, row, s.state.layout(n)), row.Undo != 0); lost != nil {
			return undos{}, unreadable{n, lost.scn, errNoOriginal}
		}
	}
	for n, h := range histories {
		if lost := h.settleEarly(); lost != nil {
			return undos{}, unreadable{n, lost.scn, errNoOriginal}
		}
	}
	return found, nil
}

var (
	errNoOriginal = errors.New("it takes back a change that the log does not show")
	undoSeed      = maphash.MakeSeed()
)

func newStep(index int, from *miner.Row, layout *row.Layout) step {
	s := step{index: index, operation: from.Operation, scn: from.SCN, rowID: from.RealRowID()}
	s.onlyLOBs = from.Operation > miner.Update
	if from.Operation == miner.WriteLOB {
		lob, _ := layout.ParseLOB(from.SQL) // if it stands, it fails later
		s.writesStart = len(lob.Edits) > 0 && lob.Edits[0].Offset == 1
	}
	if from.Operation != miner.Update {
		return s
	}
	statement, _ := layout.Parse(from.SQL) // if it stands, it fails later
	s.onlyLOBs = statement.Set != nil
	for _, pair := range statement.Set {
		if i, isColumn := layout.Column(pair.Column); isColumn && layout.IsLarge(i) {
			continue
		}
		isSame := func(p redo.Pair) bool { return string(p.Column) == string(pair.Column) }
		if i := slices.IndexFunc(statement.Where, isSame); i >= 0 && from.Undo == 0 {
			pair = statement.Where[i]
		}
		s.onlyLOBs = false
		s.restored += maphash.Bytes(undoSeed, slices.Concat(pair.Column, []byte{0}, pair.Text))
	}
	return s
}

// add returns an undo that has turned out to have no original.
func (h *history) add(s step, isUndo bool) (lost *step) {
	if !isUndo && h.early != nil && h.early.undoes(s) && (h.early.restored == s.restored || h.latest(*h.early) < 0) {
		h.cancelled[s.index] = true
		h.early = nil
		return nil
	}
	if lost := h.settleEarly(); lost != nil {
		return lost
	}
	switch {
	case !isUndo:
		h.steps = append(h.steps, s)
	case s.onlyLOBs:
		h.cancelLOB(s)
	default:
		if at := h.latest(s); at >= 0 && h.steps[at].restored == s.restored {
			h.cancelFrom(at, s)
		} else {
			h.early = &s
		}
	}
	return nil
}

func (h *history) settleEarly() (lost *step) {
	undo := h.early
	if undo == nil {
		return nil
	}
	h.early = nil
	at := h.latest(*undo)
	if at < 0 {
		return undo
	}
	h.cancelFrom(at, *undo)
	return nil
}

func (h *history) latest(undo step) int {
	for at, s := range slices.Backward(h.steps) {
		if undo.undoes(s) {
			return at
		}
	}
	return -1
}

// cancelFrom also cancels the later rows of that row's LOBs, since one undo stands for them all.
func (h *history) cancelFrom(at int, undo step) {
	first := h.steps[at].index
	if undo.operation == miner.Delete {
		at = h.earlyWritesFrom(at, undo)
	}
	standing := slices.DeleteFunc(h.steps[at:], func(s step) bool {
		cancels := s.index == first || s.onlyLOBs && s.sameRow(undo)
		if cancels {
			h.cancelled[s.index] = true
		}
		return cancels
	})
	h.steps = h.steps[:at+len(standing)]
}

// earlyWritesFrom returns where the steps of an INSERT begin.
// The writes of a BasicFile come before their INSERT, with no row that chooses the LOB.
func (h *history) earlyWritesFrom(insert int, undo step) int {
	at := insert
	for i, s := range slices.Backward(h.steps[:insert]) {
		if s.operation != miner.WriteLOB || !s.sameRow(undo) {
			break
		}
		if s.writesStart && (i == 0 || h.steps[i-1].operation != miner.ChooseLOB) {
			at = i
		}
	}
	return at
}

// cancelLOB cancels no more than is sure. What it leaves only has a value read from the table.
func (h *history) cancelLOB(undo step) {
	for at, s := range slices.Backward(h.steps) {
		if undo.operation != miner.Update || !s.onlyLOBs || !s.sameRow(undo) {
			return
		}
		beginsLOB := s.operation == miner.ChooseLOB || s.operation >= miner.BeginXML
		isLastUpdate := s.operation == miner.Update && at == len(h.steps)-1
		if beginsLOB || isLastUpdate {
			h.cancelFrom(at, undo)
			return
		}
		if s.operation == miner.Update {
			return
		}
	}
}
