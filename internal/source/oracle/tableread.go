package oracle

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/source"
	"github.com/plainrow/plainrow/internal/source/oracle/row"
	"github.com/plainrow/plainrow/internal/source/oracle/wire"
	"github.com/plainrow/plainrow/internal/source/snapshot"
)

// tableRead is one table's part in a round of the snapshot. It implements snapshot.RangeTable.
type tableRead struct {
	snapshotter *snapshotter
	slots       *snapshot.Slots[*wire.Conn]
	name        name
	layout      *row.Layout
	scn         int64
	// before is the table's progress when the round began.
	before *progress
	// origin is set by Begin.
	origin *change.Origin
}

func (s *snapshotter) newTableRead(n name) *tableRead {
	layout := s.state.layout(n)
	return &tableRead{
		snapshotter: s, slots: s.slotsFor(layout), name: n, layout: layout,
		scn: s.state.at.SCN, before: s.state.tables.pending.Get(n),
	}
}

func (t *tableRead) Name() name { return t.name }

func (t *tableRead) from() string {
	return fmt.Sprintf(" FROM %s AS OF SCN %d", t.name.quoted(), t.scn)
}

func (t *tableRead) selectAll() string {
	return "SELECT " + t.layout.Selection(t.layout.All()) + t.from()
}

// between is the end of a query for the keys above low and up to high, in order.
func (t *tableRead) between(low, high *bound) string {
	var terms []string
	if low != nil {
		terms = append(terms, t.layout.Above(low.Key))
	}
	if !high.isLast() {
		terms = append(terms, t.layout.UpTo(high.Key))
	}
	order := " ORDER BY " + t.layout.KeyNames()
	if terms == nil {
		return order
	}
	return " WHERE " + strings.Join(terms, " AND ") + order
}

// RangeEnd lets the server count keys, which suits sparse ones.
func (t *tableRead) RangeEnd(ctx context.Context, slot int, low *bound, rows int) (*bound, error) {
	key := t.layout.Table.Key
	high := &bound{}
	query := fmt.Sprintf("SELECT /*+ FIRST_ROWS(1) */ %s%s%s OFFSET %d ROWS FETCH NEXT 1 ROWS ONLY",
		t.layout.Selection(key), t.from(), t.between(low, high), rows-1)
	err := t.snapshotter.catalog.conn.Each(ctx, func(result [][]byte) error {
		cells := t.layout.Unknown()
		t.layout.Fill(cells, key, result)
		high.Key = t.layout.Key(cells)
		return nil
	}, query)
	if err != nil {
		return nil, err
	}
	// A login that fails is no fault of the table's.
	if _, err := t.slots.Get(ctx, slot); err != nil {
		return nil, snapshot.Abort(err)
	}
	return high, nil
}

var errOrder = errors.New("the server orders its keys in an unexpected way")

func (t *tableRead) Fetch(ctx context.Context, r *snapshot.Range[*bound]) error {
	conn, err := t.slots.Get(ctx, r.Slot)
	if err != nil {
		return err
	}
	// Changes in the log are placed by our comparison of keys, so it must agree with the server's.
	checkWithin := func(cells []change.Value) error {
		key := t.layout.Key(cells)
		if key == nil || r.Low.admits(t.layout, key) || !r.High.admits(t.layout, key) {
			return errOrder
		}
		return nil
	}
	fill := func(next wire.Next) error { return r.Fill(packed(t.layout, next, checkWithin)) }
	return conn.Read(ctx, fill, t.selectAll()+t.between(r.Low, r.High))
}

func (t *tableRead) Settle(_ context.Context, read snapshot.Read[*bound]) (deliver bool, err error) {
	switch {
	case read.Err == nil:
		return true, nil
	case read.Empty:
		return false, t.snapshotter.fail(t.name, read.Err)
	}
	return true, t.snapshotter.postpone(t.name, read.Err)
}

func (t *tableRead) Above(a, b *bound) (bool, error) { return t.layout.Compare(a.Key, b.Key) > 0, nil }

func (t *tableRead) Store(p snapshot.Progress[*bound]) *progress {
	during := *t.before
	during.OwesTruncate, during.Done, during.Reach = p.OwesTruncate, p.Done, p.Reach
	return &during
}

func (t *tableRead) Begin(truncate bool) error {
	out := t.snapshotter.out
	t.origin = out.here()
	if truncate {
		out.addTruncate(t.name, t.origin)
	}
	return out.emitBlock(source.Unit{})
}

func (t *tableRead) Emit(_ int, rows *snapshot.RowBlock) error {
	return t.snapshotter.out.emit(source.Unit{Rows: &snapshotBlock{rows, t.layout, t.origin}})
}

// End only ends a refresh, which has no fences. A snapshot ends when the log has passed its last.
func (t *tableRead) End(p snapshot.Progress[*bound]) (*progress, error) {
	if p.Refreshes && p.Done.isLast() {
		return nil, nil
	}
	if p.Refreshes {
		return &progress{Refreshes: true, Done: p.Done}, nil
	}
	return &progress{Done: p.Done, Reach: p.Reach, Fences: t.before.fencesUpTo(p.Done, t.scn)}, nil
}

// packed turns a query's rows into those of a snapshot.RowBlock. check may be nil.
func packed(layout *row.Layout, next wire.Next, check func([]change.Value) error) func() ([]byte, error) {
	cells, all := layout.Unknown(), layout.All()
	var data []byte
	return func() ([]byte, error) {
		result, err := next()
		if result == nil || err != nil {
			return nil, err
		}
		layout.Fill(cells, all, result)
		if check != nil {
			if err := check(cells); err != nil {
				return nil, err
			}
		}
		data = row.Pack(data[:0], cells)
		return data, nil
	}
}

// snapshotBlock is rows of a table at one SCN. It implements source.Rows.
type snapshotBlock struct {
	*snapshot.RowBlock
	layout *row.Layout
	origin *change.Origin
}

func (b *snapshotBlock) Decode(into *change.Batch) error {
	table := b.layout.Table
	for data := range b.All() {
		cells := into.NewRow(len(table.Columns))
		row.Unpack(cells, data)
		if err := b.layout.Decode(into, cells); err != nil {
			return fmt.Errorf("cannot read %s: %w", table, err)
		}
		into.Changes = append(into.Changes, change.Change{Op: change.Read, Table: table, Row: cells, Origin: b.origin})
	}
	return nil
}
