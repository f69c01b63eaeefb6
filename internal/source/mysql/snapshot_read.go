package mysql

import (
	"context"
	"fmt"
	"slices"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/source/mysql/row"
	"github.com/plainrow/plainrow/internal/source/mysql/schema"
	"github.com/plainrow/plainrow/internal/source/snapshot"
)

// tableRead is one table's part in one round. It implements snapshot.RangeTable.
type tableRead struct {
	tables *tables
	window *window
	output *output
	scans  *scans
	slots  *slots

	name schema.Name
	scan *scan
	// results read the rows of each slot.
	results []*row.Result

	// fold sets these.
	overlay overlay
	fromLog []*folded
	// Begin sets shared.
	shared *snapshotRead
}

func (r *tableRead) Name() schema.Name { return r.name }

// RangeEnd lets the server count keys, which suits sparse keys and every collation.
// It counts those that the filter leaves out too, so that no query searches for long.
func (r *tableRead) RangeEnd(ctx context.Context, slot int, low string, count int) (string, error) {
	conn, err := r.slots.Get(ctx, slot)
	if err != nil {
		return "", err
	}
	lastOfRange := fmt.Sprintf("%s LIMIT %d, 1", r.scan.order.between(low, lastKey, ""), count-1)
	rows, result, err := selectRows(conn, r.scan.layout.KeyLayout(), lastOfRange)
	if err != nil {
		return "", err
	}
	packet, err := rows.Next()
	if packet == nil {
		return lastKey, err
	}
	cells := make([]change.Value, len(r.scan.order))
	if err := result.Split(packet, cells); err != nil {
		return "", err
	}
	key, err := result.AppendKey(nil, new(change.Batch), cells)
	if err != nil {
		return "", err
	}
	_, err = rows.Next() // the end of the answer
	return string(key), err
}

func (r *tableRead) Fetch(ctx context.Context, keys *snapshot.Range[string]) error {
	conn, err := r.slots.Get(ctx, keys.Slot)
	if err != nil {
		return err
	}
	rows, result, err := selectRows(conn, r.scan.layout, r.scan.order.between(keys.Low, keys.High, r.scan.filter))
	if err != nil {
		return err
	}
	r.results[keys.Slot] = result
	return keys.Fill(rows.Next)
}

func (r *tableRead) Settle(ctx context.Context, read snapshot.Read[string]) (deliver bool, err error) {
	if read.Empty {
		return false, r.scans.fail(ctx, r.name, read.Err)
	}
	complete, err := r.fold(read.Low, read.High)
	if err != nil {
		return false, err
	}
	if !complete {
		r.tables.pending.Scan(r.name).Shrink() // a shorter round has a smaller window
		return false, r.scans.fail(ctx, r.name, nil)
	}
	return true, nil
}

// fold works out what the window does to the keys above low and up to high. It reports false if that cannot be told.
func (r *tableRead) fold(low, high string) (complete bool, err error) {
	r.overlay, err = r.window.fold(r.name)
	if err != nil || r.overlay == nil {
		return false, err
	}
	if r.scan.filter != "" && r.overlay.hasPatches() {
		r.scan.filter = "" // it may have left out a row that its patch would let pass
		return false, nil
	}
	r.fromLog, complete, err = r.overlay.rowsBetween(r.output.lookups, r.scan.order, low, high)
	return complete, err
}

func (r *tableRead) Above(a, b string) (bool, error) {
	atMost, err := r.scan.order.atMost(r.output.lookups, []string{a}, b)
	if err != nil {
		return false, err
	}
	return !atMost[0], nil
}

func (r *tableRead) Store(p snapshot.Progress[string]) *progress {
	return &progress{
		OwesTruncate: p.OwesTruncate, Refreshes: p.Refreshes,
		Order: r.scan.order, Done: p.Done, Reach: p.Reach,
	}
}

func (r *tableRead) Begin(truncate bool) (err error) {
	r.shared, err = r.output.beginRead(r.name, truncate, r.overlay)
	return err
}

func (r *tableRead) Emit(slot int, rows *snapshot.RowBlock) error {
	return r.output.addRead(&snapshotBlock{read: r.shared, rows: rows, result: r.results[slot]})
}

// End hands on the rows that came from the log.
func (r *tableRead) End(after snapshot.Progress[string]) (*progress, error) {
	const rowsPerBlock = 256
	for some := range slices.Chunk(r.fromLog, rowsPerBlock) {
		block := &snapshotBlock{read: r.shared, rows: snapshot.NewRowBlock(), fromLog: some}
		if err := r.output.addRead(block); err != nil {
			return nil, err
		}
	}
	r.output.endRead()
	if after.Done == lastKey {
		delete(r.scans.byName, r.name)
		return nil, nil
	}
	r.scan.unexplained = 0
	return r.Store(after), nil
}
