package postgres

import (
	"context"
	"errors"
	"time"

	"github.com/plainrow/plainrow/internal/base/spill"
	"github.com/plainrow/plainrow/internal/external/postgres/wire"
	"github.com/plainrow/plainrow/internal/source"
	"github.com/plainrow/plainrow/internal/source/snapshot"
)

// snapshotter reads the rows that pending tables already hold, in rounds between the stream's transactions.
//
// Nothing of the stream is folded into a round's rows, because the server says which transactions a read sees.
// That rests on two rules:
//
//  1. A round is used only if it sees every transaction whose changes to the table the stream has passed,
//     or will never bring. Those are awaited.
//  2. The rows go out with a fence, which discards the changes that they already show. The stream passes all
//     fences before the next round, so a table has at most one.
//
// A refresh discards nothing. A read cannot show that a row is gone, so deletes must be delivered, and then so must
// all that follows them. A change that the read already shows takes its row back for a moment, and the later ones
// bring it forward again. So a refresh ends only once the stream has passed its last fence. And it reads
// nothing until the stream has brought all changes from before the DDL, which would put stale values back.
//
// Nothing is handed on or logged while a round's transaction is open, since the output
// may block, and the application's DDL would wait for our locks.
type snapshotter struct {
	options  *source.Options
	at       *position
	control  *control
	lookups  querier
	history  *history
	tables   *tables
	scanner  *scanner
	follower *follower
	outbox   *outbox

	machine snapshot.Machine[uint32, *bound, *progress]
	// readers has a slot for each of a round's ranges, and then one for its leader.
	readers *snapshot.Slots[*wire.Conn]
}

// round is one snapshot of the server, which its leader holds and all its readers share.
type round struct {
	leader   *wire.Conn
	seen     visibility
	exported string
	// logEnd is a position that the commits in seen precede.
	logEnd wire.LSN
	// tables are those that can be read in it.
	tables []*table
	// until is set once all its queries have ended. The commits that it has seen are before that.
	until wire.LSN
}

// query implements querier.
func (r *round) query(sql string) ([][]string, error) { return r.leader.Query(sql) }

// errEmptyRound says that a round has delivered nothing, and is to be tried again.
var errEmptyRound = errors.New("the round gave nothing")

// step reads the stream up to the moment of the last round, and then a little more of the pending tables.
func (s *snapshotter) step(ctx context.Context) error {
	if err := s.passFences(ctx); err != nil {
		return err
	}
	var tables []*table
	for _, oid := range s.machine.Next() {
		if err := s.scanner.begin(oid); err != nil {
			return err
		}
		tables = append(tables, s.tables.get(oid))
	}
	if tables == nil {
		return nil
	}
	err := s.readRound(ctx, tables)
	if err != nil && !errors.Is(err, errEmptyRound) {
		return err
	}
	s.scanner.logWaits(tables)
	if err != nil {
		return s.pause(ctx, tables[0])
	}
	return nil
}

// pause keeps the stream going while a table cannot be read.
func (s *snapshotter) pause(ctx context.Context, t *table) error {
	const longest = 200 * time.Millisecond
	end, err := s.control.logEnd()
	if err != nil {
		return err
	}
	if err := s.follower.advanceTo(ctx, end); err != nil {
		return err
	}
	return s.tables.pending.Scan(t.OID).Wait(ctx, longest)
}

// passFences reads the stream until no read is ahead of it.
func (s *snapshotter) passFences(ctx context.Context) error {
	pending := &s.tables.pending
	for oid, p := range pending.All() {
		if p.Fence == nil {
			continue
		}
		if err := s.follower.advanceTo(ctx, p.Fence.Until); err != nil {
			return err
		}
		if pending.Get(oid) != p {
			continue // the stream has ended its snapshot, or started it again
		}
		next, err := p.pastFence(s.lookups)
		if err != nil {
			return err
		}
		if next == nil {
			s.tables.endSnapshot(oid)
		} else {
			pending.Set(oid, next)
		}
		s.outbox.noteChange()
		if pending.Len() == 0 {
			s.options.Log.Info("snapshot complete", "position", s.at.LSN)
		}
	}
	return nil
}

// readRound has ended its transaction if it returns nil or errEmptyRound.
func (s *snapshotter) readRound(ctx context.Context, tables []*table) error {
	leader, err := s.readers.Get(ctx, s.options.Parallelism)
	if err != nil {
		return err
	}
	r := &round{leader: leader}
	err = s.scanner.open(r, tables)
	switch {
	case err != nil:
	case s.tables.scans[r.tables[0].OID].order != nil:
		err = s.readRanges(ctx, r)
	case len(tables) == 1:
		err = s.readWhole(ctx, r)
	default:
		// A whole read may be long, and needs no lock on the other tables.
		if _, err := leader.Query("ROLLBACK"); err != nil {
			return err
		}
		return s.readRound(ctx, r.tables[:1])
	}
	if errors.Is(err, errEmptyRound) {
		if _, err := leader.Query("ROLLBACK"); err != nil {
			return err
		}
	}
	return err
}

// readRanges reads the next key ranges of those of the round's tables whose keys have an order.
func (s *snapshotter) readRanges(ctx context.Context, r *round) error {
	var reads []snapshot.RangeTable[uint32, *bound, *progress]
	for _, t := range r.tables {
		if read := s.newRead(r, t); read.scan.order != nil {
			reads = append(reads, read)
		}
	}
	delivered, err := s.machine.ReadRanges(ctx, reads, func() (err error) {
		if _, err := r.leader.Query("COMMIT"); err != nil {
			return err
		}
		r.until, err = s.history.witnessReads()
		return err
	})
	if err == nil && !delivered {
		return errEmptyRound
	}
	return err
}

// readWhole reads the round's one table, whose keys have no order, in one query. The log waits meanwhile.
func (s *snapshotter) readWhole(ctx context.Context, r *round) error {
	read := s.newRead(r, r.tables[0])
	rows := spill.NewRows(s.options.SpillDir)
	defer rows.Close()
	err := r.leader.Start(read.query() + read.filter.InWhole("pg_catalog.random()") + "; COMMIT")
	if err == nil {
		err = rows.Fill(r.leader.NextRow)
	}
	if err != nil {
		return read.explain(err)
	}
	if r.until, err = s.history.witnessReads(); err != nil {
		return err
	}
	return s.machine.EmitWhole(read, func(emit snapshot.EmitFunc) error {
		return snapshot.StreamRows(rows.Reader(), func(block *snapshot.RowBlock) error {
			if ctx.Err() != nil {
				s.outbox.endTableRows() // the truncate that is owed voids these rows
				return ctx.Err()
			}
			return emit(block)
		})
	})
}

func (s *snapshotter) newRead(r *round, t *table) *tableRead {
	scan, before := s.tables.scans[t.OID], s.tables.pending.Get(t.OID)
	filter := newFilter(s.options, scan.layout, r.leader.Parameters["server_encoding"])
	return &tableRead{snapshotter: s, round: r, table: t, scan: scan, filter: filter, before: before}
}
