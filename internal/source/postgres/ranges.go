package postgres

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/plainrow/plainrow/internal/source"
	"github.com/plainrow/plainrow/internal/source/postgres/wire"
)

// keyRange is one reader's share of a round: the keys above low and up to high.
type keyRange struct {
	table     *table
	low, high *bound
	source.Fetched
	err error
}

func (k *keyRange) failed() bool { return k.err != nil || k.Overflowed }

// rangeRead is the ranges of one table that a round can deliver.
type rangeRead struct {
	table  *table
	ranges []*keyRange
	// during is the table's progress while the rows are on their way, and after once they are delivered.
	during, after *progress
}

// readRanges reads the next key ranges in parallel. Their rows wait in memory, so that a lost connection leaves none behind.
func (r *reader) readRanges(ctx context.Context, round *round) error {
	ranges, err := r.fetchRanges(ctx, round)
	if err == nil {
		_, err = round.leader.Query("COMMIT")
	}
	if err != nil {
		return err
	}
	until, err := r.witnessReads()
	if err != nil {
		return err
	}
	var reads []*rangeRead
	for _, t := range round.tables {
		read, err := r.settleRanges(t, slices.DeleteFunc(slices.Clone(ranges), func(k *keyRange) bool { return k.table != t }), fence{Snapshot: round.snapshot, Until: until})
		if err != nil {
			return err
		}
		if read != nil {
			reads = append(reads, read)
		}
	}
	if reads == nil {
		return errSetBack
	}
	return r.emitRanges(reads)
}

func (r *reader) fetchRanges(ctx context.Context, round *round) (ranges []*keyRange, err error) {
	var running sync.WaitGroup
	defer running.Wait()
	for _, t := range round.tables {
		s := r.scans[t.OID]
		for low := r.tables.pending[t.OID].Done; s.order != nil && !low.isLast() && len(ranges) < r.options.Parallelism; {
			k, reader := &keyRange{table: t, low: low}, len(ranges)
			k.high, err = s.rangeEnd(round.leader, t, low)
			if wire.HasCode(err, wire.Locked) {
				r.setBack(t, lockedIndex)
				return nil, errSetBack
			}
			if err != nil {
				return nil, fmt.Errorf("cannot read %s: %w", t, err)
			}
			running.Go(func() {
				conn, err := r.rowReader(ctx, reader)
				if k.err = err; err == nil {
					k.err = k.fetch(conn, round, s, r.options.RangeBytes())
				}
				if k.failed() {
					conn.Close()
					r.readers[reader] = nil
				}
			})
			ranges, low = append(ranges, k), k.high
		}
	}
	return ranges, nil
}

// rangeEnd lets the server count keys, which suits sparse keys and every collation.
func (s *scan) rangeEnd(conn *wire.Conn, t *table, low *bound) (*bound, error) {
	end := &bound{}
	rows, err := conn.Query(fmt.Sprintf("SELECT %s FROM %s%s OFFSET %d LIMIT 1", s.order.columns(), t.from(), s.order.between(low, end), s.step-1))
	for _, text := range slices.Concat(rows...) {
		end.Key = append(end.Key, []byte(text))
	}
	return end, err
}

func (k *keyRange) fetch(conn *wire.Conn, round *round, s *scan, target int) error {
	err := conn.Start(beginRead + "SET TRANSACTION SNAPSHOT " + wire.Text(round.exported) + ";" + lockForRead(k.table) +
		s.query(k.table) + s.order.between(k.low, k.high) + "; COMMIT")
	if err != nil {
		return err
	}
	return k.Fetch(conn.NextRow, target)
}

// settleRanges returns nil if nothing of the table can be delivered in this round.
func (r *reader) settleRanges(t *table, ranges []*keyRange, f fence) (*rangeRead, error) {
	if len(ranges) == 0 {
		return nil, nil
	}
	s, before := r.scans[t.OID], r.tables.pending[t.OID]
	var fetched []*source.Fetched
	for _, k := range ranges {
		if fetched = append(fetched, &k.Fetched); k.err != nil && !wire.HasCode(k.err, wire.Locked) {
			return nil, fmt.Errorf("cannot read %s: %w", t, k.err)
		}
	}
	s.step = source.NextStep(s.step, r.options.RangeBytes(), fetched...)
	switch bad := slices.IndexFunc(ranges, (*keyRange).failed); {
	case bad > 0:
		ranges = ranges[:bad]
	case bad == 0 && ranges[0].Overflowed:
		return nil, nil // nothing is waited for: the next round reads fewer rows
	case bad == 0:
		r.setBack(t, "a lock")
		return nil, nil
	}
	high := ranges[len(ranges)-1].high
	f.Low = before.Done
	read := &rangeRead{
		table: t, ranges: ranges,
		during: &progress{OwesTruncate: before.OwesTruncate, Order: s.order, Done: before.Done, Reach: high},
		after:  &progress{Order: s.order, Done: high, Reach: before.Reach, Fence: &f},
	}
	ahead, err := s.order.above(r.lookups, before.Reach, high)
	if ahead {
		read.during.Reach = before.Reach
	}
	return read, err
}

func (r *reader) emitRanges(reads []*rangeRead) error {
	if r.options.MayRepeat {
		// Should we crash, changes to these keys must reach an output that already holds their rows.
		for _, read := range reads {
			r.tables.setProgress(read.table.OID, read.during)
		}
		if err := r.send(true); err != nil {
			return err
		}
	}
	for _, read := range reads {
		take, err := r.beginRows(read.table, read.during.OwesTruncate)
		for _, k := range read.ranges {
			for i := 0; i < len(k.Blocks) && err == nil; i++ {
				err, k.Blocks[i] = take(k.Blocks[i]), nil
			}
		}
		if err != nil {
			return err
		}
		r.endRows(read.table, read.after)
	}
	return r.flush()
}
