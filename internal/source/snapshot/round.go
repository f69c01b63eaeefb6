package snapshot

import (
	"context"
	"errors"
	"slices"
	"sync"
)

// RangeTable is a Table whose keys have an order, so that it can be read in ranges.
type RangeTable[Name, Key comparable, P any] interface {
	Table[Name, Key, P]
	// RangeEnd returns the key that lies so many rows above low, or the last bound if there are fewer.
	// The range will be fetched in slot. An error fails this range alone, unless [Abort] has made it.
	RangeEnd(ctx context.Context, slot int, low Key, rows int) (Key, error)
	// Fetch runs the range's query and gives its rows to r.Fill. It has a goroutine of its own.
	Fetch(ctx context.Context, r *Range[Key]) error
	// Settle judges what the round has read, once that is tied to the log. It reports whether to deliver it,
	// which counts for nothing if the read is Empty. It calls [Scan.Fail] for a round that is to be tried again.
	Settle(ctx context.Context, read Read[Key]) (deliver bool, err error)
	// Above reports whether key a is higher than b. Neither is the zero Key or the last bound.
	Above(a, b Key) (bool, error)
}

// Range is one slot's share of a round: the keys above Low and up to High.
type Range[Key any] struct {
	Slot      int
	Low, High Key

	target  int
	fetched Fetched
	err     error
}

// Fill takes the rows that next gives, up to its nil. It gives up on a range that is far larger than expected.
func (r *Range[Key]) Fill(next func() ([]byte, error)) error { return r.fetched.Fetch(next, r.target) }

func (r *Range[Key]) failed() bool { return r.err != nil || r.fetched.Overflowed }

// Read is what a round has read of a table: its ranges before the first that failed.
type Read[Key any] struct {
	// The keys above Low and up to High can be delivered, unless the first range failed and left the read Empty.
	Low, High Key
	Empty     bool
	// Err is that of the first range that failed. It is nil if that was only too large: the next ones are shorter.
	Err error
}

type abortError struct{ error }

// Abort makes an error of RangeEnd end the whole round. ReadRanges then returns err.
func Abort(err error) error { return abortError{err} }

// share is one table's part of a round.
type share[Name, Key comparable, P any] struct {
	table RangeTable[Name, Key, P]
	// before is the table's progress when its ranges were planned.
	before P
	ranges []*Range[Key]
	// during is the progress while the rows are on their way, and after once they are handed on.
	during, after Progress[Key]
}

// ReadRanges runs one round over pending tables, which get the slots in their order.
// It calls tie when all queries have ended, to tie what they saw to the log.
// If it delivers anything, it ends with a checkpoint.
func (m *Machine[Name, Key, P]) ReadRanges(
	ctx context.Context, tables []RangeTable[Name, Key, P], tie func() error,
) (delivered bool, err error) {
	shares, err := m.fetch(ctx, tables)
	if err != nil {
		return false, err
	}
	if err := tie(); err != nil {
		return false, err
	}
	var ready []*share[Name, Key, P]
	for _, s := range shares {
		deliver, err := m.settle(ctx, s)
		if err != nil {
			return false, err
		}
		if deliver {
			ready = append(ready, s)
		}
	}
	if len(ready) == 0 {
		return false, nil
	}
	return true, m.deliver(ready)
}

// fetch starts each range's query as soon as its end is known, and waits for them all.
// The rows stay in memory, so that a lost connection leaves none of them in the output.
func (m *Machine[Name, Key, P]) fetch(
	ctx context.Context, tables []RangeTable[Name, Key, P],
) (shares []*share[Name, Key, P], err error) {
	var running sync.WaitGroup
	defer running.Wait()
	slot := 0
	for _, table := range tables {
		s := &share[Name, Key, P]{table: table, before: m.Tracker.Get(table.Name())}
		step := m.Tracker.Scan(table.Name()).step
		low := s.before.Progress().Done
		for slot < m.Options.Parallelism && !m.IsLast(low) {
			r := &Range[Key]{Slot: slot, Low: low, target: RangeBytes(m.Options.Parallelism)}
			s.ranges = append(s.ranges, r)
			slot++
			r.High, r.err = table.RangeEnd(ctx, r.Slot, low, step)
			if abort, aborted := errors.AsType[abortError](r.err); aborted {
				return nil, abort.error
			}
			if r.err != nil {
				m.DropSlot(r.Slot)
				break
			}
			running.Go(func() {
				r.err = table.Fetch(ctx, r)
				if r.failed() {
					m.DropSlot(r.Slot)
				}
			})
			low = r.High
		}
		if len(s.ranges) > 0 {
			shares = append(shares, s)
		}
	}
	return shares, nil
}

// settle keeps the ranges before the first that failed, and reports whether they are to be delivered.
func (m *Machine[Name, Key, P]) settle(ctx context.Context, s *share[Name, Key, P]) (bool, error) {
	name := s.table.Name()
	if !m.Tracker.Has(name) {
		return false, nil // the log has dropped the table meanwhile
	}
	m.resize(m.Tracker.Scan(name), s.ranges)
	read := Read[Key]{Low: s.ranges[0].Low}
	if bad := slices.IndexFunc(s.ranges, (*Range[Key]).failed); bad >= 0 {
		read.Err = s.ranges[bad].err
		s.ranges = s.ranges[:bad]
	}
	read.Empty = len(s.ranges) == 0
	if !read.Empty {
		read.High = s.ranges[len(s.ranges)-1].High
	}
	deliver, err := s.table.Settle(ctx, read)
	if err != nil {
		return false, err
	}
	if !deliver || read.Empty || m.Tracker.Get(name) != s.before {
		return false, nil
	}

	before := s.before.Progress()
	s.during = before
	s.during.Reach = read.High
	s.after = Progress[Key]{Refreshes: before.Refreshes, Done: read.High}
	reachIsAhead, err := m.above(s.table, before.Reach, read.High)
	if err != nil {
		return false, err
	}
	if reachIsAhead {
		s.during.Reach = before.Reach
		s.after.Reach = before.Reach
	}
	return true, nil
}

// resize fits the next ranges to the rows just seen. After an error they never grow, since little may have been seen.
func (m *Machine[Name, Key, P]) resize(scan *Scan, ranges []*Range[Key]) {
	var seen []*Fetched
	for _, r := range ranges {
		seen = append(seen, &r.fetched)
	}
	next := NextStep(scan.step, RangeBytes(m.Options.Parallelism), seen...)
	if slices.ContainsFunc(ranges, func(r *Range[Key]) bool { return r.err != nil }) {
		next = min(next, scan.step)
	}
	if !slices.ContainsFunc(seen, func(f *Fetched) bool { return f.rows > 0 }) {
		next = min(next, max(scan.step, longestBlindStep))
	}
	scan.step = next
}

// above reports whether a stored reach is higher than the end of a range.
func (m *Machine[Name, Key, P]) above(table RangeTable[Name, Key, P], reach, high Key) (bool, error) {
	var lowest Key
	switch {
	case reach == lowest, m.IsLast(high):
		return false, nil
	case m.IsLast(reach):
		return true, nil
	}
	return table.Above(reach, high)
}

// deliver stores the reach, hands on the rows, and stores that they are done.
func (m *Machine[Name, Key, P]) deliver(shares []*share[Name, Key, P]) error {
	if m.Options.MayRepeat {
		// Should we crash, changes to these keys must reach an output that already holds their rows.
		for _, s := range shares {
			m.Tracker.Set(s.table.Name(), s.table.Store(s.during))
		}
		if err := m.Checkpoint(true); err != nil {
			return err
		}
	}
	for _, s := range shares {
		if err := s.emit(); err != nil {
			return err
		}
		if err := m.end(s.table, s.after); err != nil {
			return err
		}
	}
	return m.Checkpoint(false)
}

func (s *share[Name, Key, P]) emit() error {
	if err := s.table.Begin(s.during.OwesTruncate); err != nil {
		return err
	}
	for _, r := range s.ranges {
		for i, block := range r.fetched.Blocks {
			r.fetched.Blocks[i] = nil // so that its memory is free as soon as it is written
			if err := s.table.Emit(r.Slot, block); err != nil {
				return err
			}
		}
	}
	return nil
}
