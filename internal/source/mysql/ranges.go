package mysql

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/source"
	"github.com/plainrow/plainrow/internal/source/mysql/row"
	"github.com/plainrow/plainrow/internal/source/mysql/schema"
	"github.com/plainrow/plainrow/internal/source/mysql/wire"
)

// keyRange is one reader's share of a round: the keys above low and up to high.
type keyRange struct {
	name      schema.Name
	low, high string

	source.Fetched
	result *row.Result
	err    error
}

// readRanges reads the next key ranges in parallel inside one window.
func (r *reader) readRanges(ctx context.Context, names []schema.Name) error {
	if err := r.openWindow(ctx, names); err != nil {
		return err
	}
	ranges := r.fetchRanges(ctx, names)
	if err := r.catchUp(ctx); err != nil {
		return err
	}
	var reads []*rangeRead
	for _, name := range names {
		own := slices.DeleteFunc(slices.Clone(ranges), func(k *keyRange) bool { return k.name != name })
		if len(own) == 0 || r.tables.pending[name] == nil {
			continue
		}
		read, err := r.settleRanges(ctx, name, own)
		if err != nil {
			return err
		}
		if read != nil {
			reads = append(reads, read)
		}
	}
	return r.emitRanges(reads)
}

// fetchRanges has each reader find its range's end and pass it on, before it reads its rows.
func (r *reader) fetchRanges(ctx context.Context, names []schema.Name) (ranges []*keyRange) {
	r.readers = append(r.readers, make([]*wire.Conn, r.options.Parallelism-len(r.readers))...)
	var running sync.WaitGroup
	for _, name := range names {
		if r.window.tables[name].spoiled || r.tables.pending[name] == nil {
			continue
		}
		for low := r.tables.pending[name].Done; low != lastKey && len(ranges) < len(r.readers); {
			k, reader := &keyRange{name: name, low: low}, len(ranges)
			ranges = append(ranges, k)
			conn, err := r.rowReader(ctx, reader)
			if err == nil {
				k.high, err = r.scans[name].rangeEnd(conn, low)
			}
			if k.err = err; err != nil {
				r.dropRowReader(reader)
				break
			}
			running.Go(func() {
				if k.err = k.fetch(conn, r.scans[name], r.options.RangeBytes()); k.err != nil || k.Overflowed {
					r.dropRowReader(reader)
				}
			})
			low = k.high
		}
	}
	running.Wait()
	return ranges
}

// rangeEnd lets the server count keys, which suits sparse keys and every collation.
func (s *scan) rangeEnd(conn *wire.Conn, low string) (string, error) {
	rows, result, err := selectRows(conn, s.layout.KeyLayout(), fmt.Sprintf("%s LIMIT %d, 1", s.order.between(low, lastKey), s.step-1))
	if err != nil {
		return "", err
	}
	packet, err := rows.Next()
	if packet == nil {
		return lastKey, err
	}
	cells := make([]change.Value, len(s.order))
	if err := result.Split(packet, cells); err != nil {
		return "", err
	}
	key, err := result.AppendKey(nil, new(change.Batch), cells)
	if err != nil {
		return "", err
	}
	_, err = rows.Next()
	return string(key), err
}

func (k *keyRange) fetch(conn *wire.Conn, s *scan, target int) error {
	rows, result, err := selectRows(conn, s.layout, s.order.between(k.low, k.high))
	if k.result = result; err != nil {
		return err
	}
	return k.Fetch(rows.Next, target)
}

// rangeRead is the ranges of one table that a round can deliver.
type rangeRead struct {
	name    schema.Name
	ranges  []*keyRange
	overlay overlay
	fromLog []*folded
	// during is the table's progress while the rows are on their way, and after once they are delivered.
	during, after *progress
}

// settleRanges returns nil if nothing of the table can be delivered in this round.
func (r *reader) settleRanges(ctx context.Context, name schema.Name, ranges []*keyRange) (*rangeRead, error) {
	s := r.scans[name]
	var fetched []*source.Fetched
	for _, k := range ranges {
		fetched = append(fetched, &k.Fetched)
	}
	s.step = source.NextStep(s.step, r.options.RangeBytes(), fetched...)
	if bad := slices.IndexFunc(ranges, func(k *keyRange) bool { return k.err != nil || k.Overflowed }); bad == 0 {
		return nil, r.setBack(ctx, name, ranges[0].err)
	} else if bad > 0 {
		ranges = ranges[:bad]
	}
	read := &rangeRead{name: name, ranges: ranges}
	low, high, complete := ranges[0].low, ranges[len(ranges)-1].high, false
	var err error
	if read.overlay, err = r.window.tables[name].fold(); err == nil && read.overlay != nil {
		read.fromLog, complete, err = r.rowsFromLog(read.overlay, s.order, low, high)
	}
	if err != nil {
		return nil, err
	}
	if !complete {
		s.step = max(1, s.step/16) // a shorter round has a smaller window
		return nil, r.setBack(ctx, name, nil)
	}
	before := r.tables.pending[name]
	reach, err := s.order.higher(r.lookups, before.Reach, high)
	read.during = &progress{OwesTruncate: before.OwesTruncate, Order: s.order, Done: low, Reach: reach}
	if high != lastKey {
		if read.after = (&progress{Order: s.order, Done: high}); reach != high {
			read.after.Reach = reach
		}
	}
	return read, err
}

func (r *reader) emitRanges(reads []*rangeRead) error {
	if r.options.MayRepeat && len(reads) > 0 {
		// Should we crash, changes to these keys must reach an output that already holds their rows.
		for _, read := range reads {
			r.tables.setProgress(read.name, read.during)
		}
		if err := r.barrier(); err != nil {
			return err
		}
	}
	for _, read := range reads {
		r.torn = true
		shared, err := r.beginRead(read.name, read.overlay)
		for _, k := range read.ranges {
			for i := 0; i < len(k.Blocks) && err == nil; i++ {
				err, k.Blocks[i] = r.emitRead(shared, k.result, k.Blocks[i]), nil
			}
		}
		if err == nil {
			err = r.endRead(read.name, shared, read.fromLog, read.after)
		}
		if err != nil {
			return err
		}
	}
	return r.flush()
}
