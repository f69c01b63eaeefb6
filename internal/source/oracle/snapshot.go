package oracle

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/base/spill"
	"github.com/plainrow/plainrow/internal/source"
	"github.com/plainrow/plainrow/internal/source/oracle/row"
	"github.com/plainrow/plainrow/internal/source/oracle/wire"
)

// scan is what this run knows about reading one table.
type scan struct {
	// step is the rows in a key range.
	step int
	// failedAt is the SCN of the last setback, and setbacks counts those in a row since failingSince.
	failedAt     int64
	setbacks     int
	failingSince time.Time
}

// isSetback reports whether a read may succeed at a later SCN, or once the log has shown some DDL.
func isSetback(err error) bool {
	return wire.HasCode(err, wire.SnapshotTooOld, wire.DefinitionChanged, wire.InvalidSCN, wire.NoSnapshotAtTime, wire.ObjectGone, wire.NoSuchTable, wire.NoSuchColumn)
}

// snapshot reads rows as of the position for about so long, and reports whether it got on.
func (r *reader) snapshot(ctx context.Context, span time.Duration) (progressed bool, err error) {
	waiting := r.tables.unread()
	if len(waiting) == 0 || r.seen.SCN < r.at.SCN {
		return false, nil
	}
	r.postSnapshots()
	for began := time.Now(); time.Since(began) < span; {
		waiting = slices.DeleteFunc(waiting, func(n name) bool {
			p := r.tables.pending[n]
			return p.Done.isLast() || p.NotBefore > r.at.SCN || r.found.departures[n] != 0 || r.scan(n).failedAt == r.at.SCN
		})
		if len(waiting) == 0 {
			break
		}
		before := r.tables.pending[waiting[0]].Done
		if r.layout(waiting[0]).Ordered() {
			err = r.readRanges(ctx, waiting)
		} else {
			err = r.readWhole(ctx, waiting[0])
		}
		if err != nil {
			return false, err
		}
		progressed = progressed || r.tables.pending[waiting[0]].Done != before
	}
	if len(r.tables.unread()) == 0 {
		r.options.Log.Info("snapshot complete", "scn", r.at.SCN)
	}
	return progressed, nil
}

func (r *reader) scan(n name) *scan {
	if r.scans[n] == nil {
		r.scans[n] = &scan{step: source.FirstStep}
	}
	return r.scans[n]
}

// setBack leaves a table alone until the position has moved, unless that has long been of no use.
func (r *reader) setBack(n name, cause error) error {
	const leastSetbacks = 3
	s := r.scan(n)
	if s.setbacks == 0 {
		s.failingSince = time.Now()
	}
	s.failedAt, s.setbacks = r.at.SCN, s.setbacks+1
	switch givesUp := s.setbacks >= leastSetbacks && time.Since(s.failingSince) > max(r.options.QueryTimeout(), time.Minute); {
	case givesUp && wire.HasCode(cause, wire.SnapshotTooOld):
		return fmt.Errorf("cannot read %s: %w; raise UNDO_RETENTION above the time that the read takes", n, cause)
	case givesUp, !isSetback(cause):
		return fmt.Errorf("cannot read %s: %w", n, cause)
	}
	return nil
}

type readerID struct {
	number  int
	purpose wire.Purpose
}

func (r *reader) rowReader(ctx context.Context, number int, layout *row.Layout) (_ readerID, err error) {
	id := readerID{number, wire.Reading}
	if layout.Large != nil {
		id.purpose = wire.ReadingLOBs
	}
	if r.readers == nil {
		r.readers = map[readerID]*wire.Conn{}
	}
	if r.readers[id] == nil {
		r.readers[id], err = r.dialPatiently(ctx, id.purpose)
	}
	return id, err
}

func (r *reader) asOf(n name) string {
	return fmt.Sprintf(" FROM %s AS OF SCN %d", n.quoted(), r.at.SCN)
}

// packed turns a query's rows into those of a source.RowBlock.
func packed(layout *row.Layout, next wire.Next, check func([]change.Value) error) func() ([]byte, error) {
	cells, all := layout.Unknown(), layout.All()
	var data []byte
	return func() ([]byte, error) {
		result, err := next()
		if result == nil || err != nil {
			return nil, err
		}
		layout.Fill(cells, all, result)
		if err := check(cells); err != nil {
			return nil, err
		}
		data = row.Pack(data[:0], cells)
		return data, nil
	}
}

// beginRows hands on all that must precede a table's rows, and returns the function that takes them.
func (r *reader) beginRows(n name, owesTruncate bool) (func(*source.RowBlock) error, error) {
	from, layout := r.here(), r.layout(n)
	if owesTruncate {
		r.addTruncate(n, from)
	}
	return func(rows *source.RowBlock) error {
		return r.emit(source.Unit{Rows: &snapshotBlock{rows, layout, from}})
	}, r.emitBlock(source.Unit{})
}

// readWhole reads a table with no key that can be ordered, so the log waits meanwhile.
// Its rows wait until the query has ended, so that a slow output never keeps that open.
func (r *reader) readWhole(ctx context.Context, n name) error {
	layout, before := r.layout(n), r.tables.pending[n]
	id, err := r.rowReader(ctx, 0, layout)
	if err != nil {
		return err
	}
	rows := spill.NewRows(r.options.SpillDir)
	defer rows.Close()
	err = r.readers[id].Read(ctx, func(next wire.Next) error {
		return rows.Fill(packed(layout, next, func([]change.Value) error { return nil }))
	}, "SELECT "+layout.Selection(layout.All())+r.asOf(n))
	if err != nil {
		return r.setBack(n, err)
	}
	// The stored state must owe a t, in case these rows are not all written.
	r.tables.setProgress(n, &progress{OwesTruncate: true})
	if err := r.send(source.Unit{Barrier: r.options.MayRepeat}); err != nil {
		return err
	}
	take, err := r.beginRows(n, before.OwesTruncate)
	if err != nil {
		return err
	}
	if err := source.StreamRows(rows.Reader(), take); err != nil {
		return err
	}
	r.tables.setProgress(n, new(progress).advanced(layout, &bound{}, r.at.SCN))
	r.scan(n).setbacks = 0
	return r.send(source.Unit{})
}

// snapshotBlock is rows of a table at one SCN. It implements source.Rows.
type snapshotBlock struct {
	*source.RowBlock
	layout *row.Layout
	origin *change.Origin
}

func (b *snapshotBlock) Decode(into *change.Batch) error {
	for data := range b.All() {
		cells := into.NewRow(len(b.layout.Table.Columns))
		row.Unpack(cells, data)
		if err := b.layout.Decode(into, cells); err != nil {
			return fmt.Errorf("cannot read %s: %w", b.layout.Table, err)
		}
		into.Changes = append(into.Changes, change.Change{Op: change.Read, Table: b.layout.Table, Row: cells, Origin: b.origin})
	}
	return nil
}
