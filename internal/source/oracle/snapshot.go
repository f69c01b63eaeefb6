package oracle

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/plainrow/plainrow/internal/base/spill"
	"github.com/plainrow/plainrow/internal/source"
	"github.com/plainrow/plainrow/internal/source/oracle/row"
	"github.com/plainrow/plainrow/internal/source/oracle/wire"
	"github.com/plainrow/plainrow/internal/source/snapshot"
)

// snapshotter reads existing rows AS OF the position's SCN. So nothing of the log is folded into them,
// and a fence is only for the commits up to that SCN that reach the log late.
type snapshotter struct {
	options  *source.Options
	catalog  *catalog
	state    *state
	surveyor *surveyor
	out      *output

	machine snapshot.Machine[name, *bound, *progress]
	// lobSlots is for the tables with LOBs, of which a connection fetches fewer rows at a time.
	slots, lobSlots *snapshot.Slots[*wire.Conn]
	// failed holds the tables that could not be read as of the SCN failedAt. They wait for the position to move.
	failed   map[name]bool
	failedAt int64
}

func newSnapshotter(conns *connections, surveyor *surveyor, out *output) *snapshotter {
	s := &snapshotter{options: conns.options, catalog: &conns.catalog, state: out.state, surveyor: surveyor, out: out}
	s.failed = map[name]bool{}
	newSlots := func(purpose wire.Purpose) *snapshot.Slots[*wire.Conn] {
		dial := func(ctx context.Context) (*wire.Conn, error) { return conns.dial(ctx, purpose) }
		return snapshot.NewSlots(s.options.Parallelism, dial)
	}
	s.slots, s.lobSlots = newSlots(wire.Reading), newSlots(wire.ReadingLOBs)
	s.machine = snapshot.Machine[name, *bound, *progress]{
		Options:    s.options,
		Tracker:    &s.state.tables.pending,
		Compare:    name.compare,
		Last:       &bound{},
		IsLast:     (*bound).isLast,
		Checkpoint: func(barrier bool) error { return out.send(source.Unit{Barrier: barrier}) },
		DropSlot:   s.dropSlot,
		Label:      name.String,
		Estimate:   func(context.Context) map[string]int64 { return surveyor.listing.estimates() },
	}
	return s
}

// unread counts the tables that have rows still to be read.
func (s *snapshotter) unread() int { return len(s.machine.Unread()) }

func (s *snapshotter) post(ctx context.Context) { s.machine.Post(ctx) }

func (s *snapshotter) slotsFor(layout *row.Layout) *snapshot.Slots[*wire.Conn] {
	if layout.Large != nil {
		return s.lobSlots
	}
	return s.slots
}

func (s *snapshotter) dropSlot(slot int) {
	s.slots.Drop(slot)
	s.lobSlots.Drop(slot)
}

func (s *snapshotter) closeConnections() {
	s.slots.Close()
	s.lobSlots.Close()
}

// read runs rounds for about so long, and reports whether it got on. The log must be mined up to the position.
func (s *snapshotter) read(ctx context.Context, span time.Duration) (progressed bool, err error) {
	waiting := s.machine.Unread()
	if len(waiting) == 0 {
		return false, nil
	}
	s.post(ctx)
	if s.failedAt != s.state.at.SCN {
		clear(s.failed)
		s.failedAt = s.state.at.SCN
	}
	for began := time.Now(); time.Since(began) < span; {
		waiting = slices.DeleteFunc(waiting, func(n name) bool { return !s.canRead(n) })
		if len(waiting) == 0 {
			break
		}
		delivered, err := s.round(ctx, waiting)
		if err != nil {
			return false, err
		}
		progressed = progressed || delivered
	}
	if s.unread() == 0 {
		s.options.Log.Info("snapshot complete", "scn", s.state.at.SCN)
	}
	return progressed, nil
}

// canRead reports whether a table has rows to be read as of the position.
func (s *snapshotter) canRead(n name) bool {
	p := s.state.tables.pending.Get(n)
	if p == nil || p.Done.isLast() {
		return false
	}
	return p.NotBefore <= s.state.at.SCN && !s.surveyor.isDeparting(n) && !s.failed[n]
}

// round reads the next ranges of the first tables, or the first table whole.
func (s *snapshotter) round(ctx context.Context, waiting []name) (delivered bool, err error) {
	var tables []snapshot.RangeTable[name, *bound, *progress]
	for _, n := range waiting {
		if len(tables) == s.options.Parallelism || !s.state.layout(n).Ordered() {
			break
		}
		tables = append(tables, s.newTableRead(n))
	}
	if len(tables) == 0 {
		return s.readWhole(ctx, s.newTableRead(waiting[0]))
	}
	return s.machine.ReadRanges(ctx, tables, func() error { return nil }) // AS OF has tied them to the log
}

// readWhole reads a table with no key that can be ordered, so the log waits meanwhile.
// Its rows wait until the query has ended, so that a slow output never keeps that open.
func (s *snapshotter) readWhole(ctx context.Context, t *tableRead) (delivered bool, err error) {
	conn, err := t.slots.Get(ctx, 0)
	if err != nil {
		return false, err
	}
	rows := spill.NewRows(s.options.SpillDir)
	defer rows.Close()
	fill := func(next wire.Next) error { return rows.Fill(packed(t.layout, next, nil)) }
	if err := conn.Read(ctx, fill, t.selectAll()); err != nil {
		return false, s.fail(t.name, err)
	}
	return true, s.machine.EmitWhole(t, func(emit snapshot.EmitFunc) error {
		return snapshot.StreamRows(rows.Reader(), emit)
	})
}

// mayPassLater reports whether a read may succeed at a later SCN, or once the log has shown some DDL.
func mayPassLater(err error) bool {
	return wire.HasCode(err, wire.SnapshotTooOld, wire.DefinitionChanged, wire.InvalidSCN, wire.NoSnapshotAtTime,
		wire.ObjectGone, wire.NoSuchTable, wire.NoSuchColumn)
}

// fail postpones a table of which a round has read nothing, unless that has long been of no use.
func (s *snapshotter) fail(n name, cause error) error {
	const leastFailures = 3
	scan := s.state.tables.pending.Scan(n)
	scan.Fail()
	switch {
	case !scan.HasFailed(leastFailures, max(s.options.QueryTimeout(), time.Minute)):
		return s.postpone(n, cause)
	case wire.HasCode(cause, wire.SnapshotTooOld):
		return fmt.Errorf("cannot read %s: %w; raise UNDO_RETENTION above the time that the read takes", n, cause)
	}
	return fmt.Errorf("cannot read %s: %w", n, cause)
}

// postpone leaves a table alone until the position has moved, if that can help.
func (s *snapshotter) postpone(n name, cause error) error {
	s.failed[n] = true
	if !mayPassLater(cause) {
		return fmt.Errorf("cannot read %s: %w", n, cause)
	}
	return nil
}
