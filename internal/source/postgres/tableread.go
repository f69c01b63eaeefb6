package postgres

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/plainrow/plainrow/internal/external/postgres/wire"
	"github.com/plainrow/plainrow/internal/source/snapshot"
)

// tableRead is one table's part in one round. It implements snapshot.RangeTable.
type tableRead struct {
	snapshotter *snapshotter
	round       *round
	table       *table
	scan        *tableScan
	filter      snapshot.Filter
	// before is the table's progress when the round began.
	before *progress
	// origin is set by Begin.
	origin origin
}

func (r *tableRead) Name() uint32 { return r.table.OID }

func (r *tableRead) query() string {
	var names []string
	for _, c := range r.scan.layout.Columns {
		names = append(names, wire.Identifier(c.Name))
	}
	return "SELECT " + strings.Join(names, ", ") + " FROM " + r.rows()
}

// rows leaves out the partitions that are not published yet, since the stream would not keep their rows up to date.
func (r *tableRead) rows() string {
	if !r.snapshotter.scanner.publication.namesPartitionsOf(r.table) {
		return r.table.from()
	}
	published := oidArray(slices.Collect(maps.Keys(r.table.Parts)))
	return "(SELECT * FROM " + r.table.from() + " WHERE tableoid = ANY (" + published + ")) t"
}

// explain takes the error of a query on the leader, which has locked the table itself.
func (r *tableRead) explain(err error) error {
	if wire.HasCode(err, wire.Locked) {
		r.snapshotter.scanner.fail(r.table, "a lock on one of its indexes")
		return errEmptyRound
	}
	return fmt.Errorf("cannot read %s: %w", r.table, err)
}

// RangeEnd lets the server count keys, which suits sparse keys and every collation.
// It counts those that the filter leaves out too, so that no query searches for long.
func (r *tableRead) RangeEnd(_ context.Context, _ int, low *bound, rows int) (*bound, error) {
	order := r.scan.order
	end := &bound{}
	found, err := r.round.leader.Query(fmt.Sprintf("SELECT %s FROM %s%s OFFSET %d LIMIT 1",
		order.columns(), r.rows(), order.between(low, end, ""), rows-1))
	if err != nil {
		return nil, snapshot.Abort(r.explain(err))
	}
	for _, text := range slices.Concat(found...) {
		end.Key = append(end.Key, []byte(text))
	}
	return end, nil
}

func (r *tableRead) Fetch(ctx context.Context, keys *snapshot.Range[*bound]) error {
	conn, err := r.snapshotter.readers.Get(ctx, keys.Slot)
	if err != nil {
		return err
	}
	join := beginRead + "SET TRANSACTION SNAPSHOT " + wire.Text(r.round.exported) + ";" + lockForRead(r.table)
	query := r.query() + r.scan.order.between(keys.Low, keys.High, r.filter)
	if err := conn.Start(join + query + "; COMMIT"); err != nil {
		return err
	}
	return keys.Fill(conn.NextRow)
}

func (r *tableRead) Settle(_ context.Context, read snapshot.Read[*bound]) (deliver bool, err error) {
	if read.Err != nil && !wire.HasCode(read.Err, wire.Locked) {
		return false, fmt.Errorf("cannot read %s: %w", r.table, read.Err)
	}
	if read.Err != nil && read.Empty {
		r.snapshotter.scanner.fail(r.table, "a lock")
	}
	return true, nil
}

func (r *tableRead) Above(a, b *bound) (bool, error) {
	return r.scan.order.above(r.snapshotter.lookups, a, b)
}

func (r *tableRead) Store(p snapshot.Progress[*bound]) *progress {
	return &progress{
		OwesTruncate: p.OwesTruncate, Refreshes: p.Refreshes, Order: r.scan.order, Done: p.Done, Reach: p.Reach,
	}
}

func (r *tableRead) Begin(truncate bool) error {
	r.origin = originOfRead(r.snapshotter.at)
	return r.snapshotter.outbox.beginTableRows(r.table.name, truncate, r.origin)
}

func (r *tableRead) Emit(_ int, rows *snapshot.RowBlock) error {
	return r.snapshotter.outbox.emitTableRows(rows, r.scan.layout, r.origin)
}

// End puts a fence around the rows.
func (r *tableRead) End(p snapshot.Progress[*bound]) (*progress, error) {
	r.snapshotter.outbox.endTableRows()
	after := &progress{Refreshes: p.Refreshes, Order: r.scan.order, Done: p.Done}
	after.Fence = &fence{Snapshot: r.round.seen, Until: r.round.until}
	if r.scan.order != nil {
		after.Fence.Low = r.before.Done
		// Even a reach that Done has passed counts for the changes behind the fence.
		after.Reach = r.before.Reach
	}
	return after, nil
}
