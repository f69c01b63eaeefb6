package oracle

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/source"
	"github.com/plainrow/plainrow/internal/source/oracle/row"
	"github.com/plainrow/plainrow/internal/source/oracle/wire"
)

// keyRange is one reader's share of a round: the keys above low and up to high.
type keyRange struct {
	layout    *row.Layout
	low, high *bound
	source.Fetched
	err error
}

// rangeRead is the ranges of one table in a round.
type rangeRead struct {
	table  name
	ranges []*keyRange
	// before is the table's progress when the round began.
	before *progress
}

// readRanges reads the next key ranges in parallel. Their rows wait in memory, so that a lost connection leaves none behind.
func (r *reader) readRanges(ctx context.Context, waiting []name) error {
	reads, err := r.fetchRanges(ctx, waiting)
	if err != nil {
		return err
	}
	for _, read := range reads {
		if err := r.settleRanges(read); err != nil {
			return err
		}
	}
	reads = slices.DeleteFunc(reads, func(read *rangeRead) bool { return len(read.ranges) == 0 })
	if r.options.MayRepeat && len(reads) > 0 {
		// Should we crash, changes to these keys must reach an output that already holds their rows.
		for _, read := range reads {
			if during := *read.before; read.high().isAbove(r.layout(read.table), during.Reach) {
				during.Reach = read.high()
				r.tables.setProgress(read.table, &during)
			}
		}
		if err := r.send(source.Unit{Barrier: true}); err != nil {
			return err
		}
	}
	for _, read := range reads {
		take, err := r.beginRows(read.table, read.before.OwesTruncate)
		for _, k := range read.ranges {
			for i := 0; i < len(k.Blocks) && err == nil; i++ {
				err, k.Blocks[i] = take(k.Blocks[i]), nil
			}
		}
		if err != nil {
			return err
		}
		r.tables.setProgress(read.table, read.before.advanced(r.layout(read.table), read.high(), r.at.SCN))
	}
	return r.send(source.Unit{})
}

func (read *rangeRead) high() *bound { return read.ranges[len(read.ranges)-1].high }

func (r *reader) fetchRanges(ctx context.Context, waiting []name) (reads []*rangeRead, err error) {
	var running sync.WaitGroup
	defer running.Wait()
	count := 0
	for _, n := range waiting {
		layout := r.layout(n)
		if count == r.options.Parallelism || !layout.Ordered() {
			break
		}
		read, from := &rangeRead{table: n, before: r.tables.pending[n]}, r.asOf(n)
		reads = append(reads, read)
		for low := read.before.Done; !low.isLast() && count < r.options.Parallelism; count++ {
			k := &keyRange{layout: layout, low: low}
			if read.ranges, k.err = append(read.ranges, k), k.findEnd(ctx, r.conn, from, r.scan(n).step); k.err != nil {
				break
			}
			id, err := r.rowReader(ctx, count, layout)
			if err != nil {
				return nil, err
			}
			conn := r.readers[id]
			running.Go(func() { k.err = k.fetch(ctx, conn, from, r.options.RangeBytes()) })
			low = k.high
		}
	}
	return reads, nil
}

func (k *keyRange) between() string {
	var terms []string
	if k.low != nil {
		terms = append(terms, k.layout.Above(k.low.Key))
	}
	if !k.high.isLast() {
		terms = append(terms, k.layout.UpTo(k.high.Key))
	}
	order := " ORDER BY " + k.layout.KeyNames()
	if terms == nil {
		return order
	}
	return " WHERE " + strings.Join(terms, " AND ") + order
}

// findEnd lets the server count keys, which suits sparse ones.
func (k *keyRange) findEnd(ctx context.Context, conn *wire.Conn, from string, step int) error {
	k.high = &bound{}
	key := k.layout.Table.Key
	return conn.Each(ctx, func(result [][]byte) error {
		cells := k.layout.Unknown()
		k.layout.Fill(cells, key, result)
		k.high = &bound{k.layout.Key(cells)}
		return nil
	}, fmt.Sprintf("SELECT /*+ FIRST_ROWS(1) */ %s%s%s OFFSET %d ROWS FETCH NEXT 1 ROWS ONLY", k.layout.Selection(key), from, k.between(), step-1))
}

var errOrder = errors.New("the server orders its keys in an unexpected way")

func (k *keyRange) fetch(ctx context.Context, conn *wire.Conn, from string, target int) error {
	// Changes in the log are placed by our comparison of keys, so it must agree with the server's.
	within := func(cells []change.Value) error {
		if key := k.layout.Key(cells); key == nil || k.low.admits(k.layout, key) || !k.high.admits(k.layout, key) {
			return errOrder
		}
		return nil
	}
	return conn.Read(ctx, func(next wire.Next) error { return k.Fetch(packed(k.layout, next, within), target) },
		"SELECT "+k.layout.Selection(k.layout.All())+from+k.between())
}

// settleRanges keeps the ranges before the first that failed.
func (r *reader) settleRanges(read *rangeRead) error {
	s := r.scan(read.table)
	var fetched []*source.Fetched
	for _, k := range read.ranges {
		fetched = append(fetched, &k.Fetched)
	}
	bad := slices.IndexFunc(read.ranges, func(k *keyRange) bool { return k.err != nil || k.Overflowed })
	if bad != 0 {
		s.setbacks = 0
	}
	if bad < 0 || read.ranges[bad].err == nil {
		s.step = source.NextStep(s.step, r.options.RangeBytes(), fetched...)
	}
	if bad < 0 {
		return nil
	}
	cause := read.ranges[bad].err
	if read.ranges = read.ranges[:bad]; cause != nil {
		return r.setBack(read.table, cause)
	}
	return nil
}
