package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/plainrow/plainrow/internal/base/spill"
	"github.com/plainrow/plainrow/internal/source"
	"github.com/plainrow/plainrow/internal/source/postgres/pgoutput"
	"github.com/plainrow/plainrow/internal/source/postgres/row"
	"github.com/plainrow/plainrow/internal/source/postgres/wire"
)

// scan is what this run knows about reading one pending table.
type scan struct {
	// awaited are the transactions that a read must see, since the stream has passed their changes or lacks them.
	awaited []uint32
	layout  *row.Layout
	order   keyOrder
	// step is the rows in a key range, and setbacks counts the rounds in a row that gave nothing.
	step, setbacks int
	// waitsFor is the cause of a setback that is still to be logged.
	waitsFor string
}

// await accepts nil, since a scan begins by asking the server for all writers.
func (s *scan) await(xid uint32) {
	if s != nil && (len(s.awaited) == 0 || s.awaited[len(s.awaited)-1] != xid) {
		s.awaited = append(s.awaited, xid)
	}
}

// round is one snapshot of the server, shared by all readers.
type round struct {
	leader   *wire.Conn
	snapshot snapshot
	exported string
	tables   []*table
}

// snapshotRound reads a little of the pending tables, and then the stream up to that moment.
func (r *reader) snapshotRound(ctx context.Context) error {
	if err := r.passFences(ctx); err != nil || len(r.tables.pending) == 0 {
		return err
	}
	tables, err := r.nextTables()
	if err != nil {
		return err
	}
	err = r.readRound(ctx, tables)
	if err != nil && !errors.Is(err, errSetBack) {
		return err
	}
	r.logSetbacks(tables)
	if err == nil {
		return nil
	}
	if err := r.catchUp(ctx); err != nil {
		return err
	}
	if s := r.scans[tables[0].OID]; s != nil {
		return source.Sleep(ctx, time.Duration(min(s.setbacks*s.setbacks, 200))*time.Millisecond)
	}
	return nil
}

// readRound hands nothing on while its transaction is open, since the output may block, and the
// application's DDL would wait for our locks. The transaction has also ended if it returns errSetBack.
func (r *reader) readRound(ctx context.Context, tables []*table) error {
	round, err := r.openRound(ctx, tables)
	switch {
	case err != nil:
	case len(round.tables) == 0:
		err = errSetBack
	case r.scans[round.tables[0].OID].order != nil:
		err = r.readRanges(ctx, round)
	case len(tables) == 1:
		err = r.readWhole(ctx, round, tables[0])
	default:
		// That read may be long, and needs no lock on the other tables.
		if _, err := round.leader.Query("ROLLBACK"); err != nil {
			return err
		}
		return r.readRound(ctx, round.tables[:1])
	}
	if errors.Is(err, errSetBack) {
		if _, err := round.leader.Query("ROLLBACK"); err != nil {
			return err
		}
	}
	return err
}

var errSetBack = errors.New("the round gave nothing")

func (r *reader) setBack(t *table, cause string) {
	if s := r.scans[t.OID]; s != nil {
		s.setbacks++
		if s.setbacks%300 == 30 {
			s.waitsFor = cause
		}
	}
}

// logSetbacks comes after a round, since the log may go to the same blocked pipe as the records.
func (r *reader) logSetbacks(tables []*table) {
	for _, t := range tables {
		if s := r.scans[t.OID]; s != nil && s.waitsFor != "" {
			r.options.Log.Warn("the snapshot waits", "table", t.String(), "for", s.waitsFor)
			s.waitsFor = ""
		}
	}
}

// passFences reads the stream until no read is ahead of it.
func (r *reader) passFences(ctx context.Context) error {
	for oid, p := range r.tables.pending {
		if p.Fence == nil {
			continue
		}
		if err := r.advanceTo(ctx, p.Fence.Until); err != nil {
			return err
		}
		if r.tables.pending[oid] != p {
			continue
		}
		next := &progress{Order: p.Order, Done: p.Done}
		if ahead, err := p.Order.above(r.lookups, p.Reach, p.Done); err != nil {
			return err
		} else if ahead {
			next.Reach = p.Reach
		}
		if p.Done.isLast() {
			next = nil
			delete(r.scans, oid)
		}
		r.tables.setProgress(oid, next)
		if r.moved = true; len(r.tables.pending) == 0 {
			r.options.Log.Info("snapshot complete", "position", r.at.LSN)
		}
	}
	return nil
}

// nextTables prefers those that have waited in vain least often, so that one blocked table holds no other back.
func (r *reader) nextTables() (tables []*table, err error) {
	setbacks := func(oid uint32) int {
		if s := r.scans[oid]; s != nil {
			return s.setbacks
		}
		return 0
	}
	oids := slices.SortedFunc(maps.Keys(r.tables.pending), func(a, b uint32) int { return cmp.Or(setbacks(a)-setbacks(b), cmp.Compare(a, b)) })
	for _, oid := range oids[:min(len(oids), r.options.Parallelism)] {
		if setbacks(oid) > setbacks(oids[0]) {
			break
		}
		if tables = append(tables, r.tables.known.Captured[oid]); r.scans[oid] != nil {
			continue
		}
		// A writer from before the table was published has changes that the stream will never bring.
		rows, err := r.control.Query(fmt.Sprintf(`WITH locks AS MATERIALIZED (SELECT * FROM pg_locks WHERE granted)
			SELECT DISTINCT x.transactionid FROM locks w JOIN locks x USING (virtualtransaction)
			WHERE x.locktype = 'transactionid' AND x.mode = 'ExclusiveLock' AND w.mode NOT IN ('AccessShareLock', 'RowShareLock')
			AND w.database = (SELECT oid FROM pg_database WHERE datname = current_database()) AND (w.relation = %d OR pg_partition_root(w.relation) = %[1]d)`, oid))
		if err != nil {
			return nil, err
		}
		r.scans[oid] = &scan{step: source.FirstStep}
		for _, row := range rows {
			r.scans[oid].await(parseOID(row[0]))
		}
	}
	return tables, nil
}

const beginRead = "BEGIN ISOLATION LEVEL REPEATABLE READ, READ ONLY;"

// lockForRead takes the lock that any SELECT takes, but never queues behind DDL.
func lockForRead(t *table) string { return "LOCK " + t.from() + " IN ACCESS SHARE MODE NOWAIT;" }

// openRound locks before it takes its snapshot, since a TRUNCATE or a rewrite hides rows from older ones.
func (r *reader) openRound(ctx context.Context, tables []*table) (*round, error) {
	r.readers = append(r.readers, make([]*wire.Conn, 1+r.options.Parallelism-len(r.readers))...)
	leader, err := r.rowReader(ctx, r.options.Parallelism)
	if err != nil {
		return nil, err
	}
	round, begin := &round{leader: leader}, beginRead
	for _, t := range tables {
		if _, err := leader.Query(begin + lockForRead(t)); wire.HasCode(err, wire.Locked, wire.NoSuchTable, wire.NoSuchSchema, wire.Denied) {
			r.setBack(t, err.Error())
			return round, errSetBack
		} else if err != nil {
			return nil, err
		}
		begin = ""
	}
	rows, err := leader.Query("SELECT pg_current_snapshot(), pg_export_snapshot()")
	if err != nil {
		return nil, err
	}
	round.snapshot, round.exported = parseSnapshot(rows[0][0]), rows[0][1]
	for _, t := range tables {
		s := r.scans[t.OID]
		if s.awaited = slices.DeleteFunc(s.awaited, round.snapshot.sees); len(s.awaited) > 0 {
			r.setBack(t, fmt.Sprint("the end of transaction ", s.awaited[0], ", which has written to it"))
		} else if ready, err := r.describe(leader, t, s); err != nil {
			return nil, err
		} else if ready {
			round.tables = append(round.tables, t)
		}
	}
	return round, nil
}

// describeQuery gives a cast for each column by which rows can be ordered with the operators in sight.
const describeQuery = `SELECT attname, atttypid, atttypmod, CASE WHEN attnotnull AND b.typtype <> 'd' AND (b.typtype = 'e' OR pg_type_is_visible(b.oid))
	THEN format_type(b.oid, -1) || CASE WHEN attcollation <> 0 THEN ' COLLATE ' || attcollation::regcollation ELSE '' END END
	FROM pg_attribute JOIN pg_type t ON t.oid = atttypid JOIN pg_type b ON b.oid = CASE t.typtype WHEN 'd' THEN t.typbasetype ELSE t.oid END
	WHERE attrelid = %d AND attnum > 0 AND NOT attisdropped AND (attgenerated = '' OR attgenerated = 's' AND %t) ORDER BY attnum;
	SELECT to_regclass(%s)::oid`

// describe reports whether the table can be read in this round.
func (r *reader) describe(conn *wire.Conn, t *table, s *scan) (ready bool, err error) {
	rows, err := conn.Query(fmt.Sprintf(describeQuery, t.OID, r.publication.generated, wire.Text(t.quoted())))
	if err != nil {
		return false, err
	}
	if parseOID(rows[len(rows)-1][0]) != t.OID {
		r.setBack(t, "the next survey, since another table has its name")
		return false, nil
	}
	var columns []pgoutput.Column
	order := make(keyOrder, len(t.Key))
	for _, row := range rows[:len(rows)-1] {
		columns = append(columns, pgoutput.Column{Name: row[0], Type: parseOID(row[1]), Modifier: int32(parseOID(row[2]))})
		if i := slices.Index(t.Key, row[0]); i >= 0 {
			order[i] = keyPart{row[0], parseOID(row[1]), row[3]}
		}
	}
	if len(order) == 0 || slices.ContainsFunc(order, func(p keyPart) bool { return p.Cast == "" }) {
		order = nil
	}
	if p := r.tables.pending[t.OID]; p.delivers() && !slices.Equal(p.Order, order) {
		r.restartSnapshot(t.OID)
		return false, nil
	}
	if s.layout == nil || !slices.Equal(s.layout.Columns, columns) || !slices.Equal(s.order, order) {
		s.layout, err = r.newLayout(t, columns, nil, t.Key)
	}
	s.order = order
	return err == nil, err
}

func (s *scan) query(t *table) string {
	var names []string
	for _, c := range s.layout.Columns {
		names = append(names, wire.Identifier(c.Name))
	}
	return "SELECT " + strings.Join(names, ", ") + " FROM " + t.from()
}

// rowReader returns the i-th connection for reading rows.
func (r *reader) rowReader(ctx context.Context, i int) (_ *wire.Conn, err error) {
	if r.readers[i] == nil {
		r.readers[i], err = r.dial(ctx)
	}
	return r.readers[i], err
}

// beginRows hands on all that must precede a table's rows, and returns the function that takes them.
func (r *reader) beginRows(t *table, owesTruncate bool) (func(*source.RowBlock) error, error) {
	from, layout := r.now(), r.scans[t.OID].layout
	if r.torn = true; owesTruncate {
		r.addTruncate(t.name, from)
	}
	return func(rows *source.RowBlock) error {
		return r.emit(source.Unit{Rows: &snapshotBlock{rows, r.Source, layout, from}})
	}, r.emitBlock()
}

func (r *reader) endRows(t *table, p *progress) {
	r.tables.setProgress(t.OID, p)
	r.scans[t.OID].setbacks, r.torn, r.moved = 0, false, true
}

// readWhole reads a table with no key that can be ordered in one query, so the log waits meanwhile.
func (r *reader) readWhole(ctx context.Context, round *round, t *table) error {
	rows := spill.NewRows(r.options.SpillDir)
	defer rows.Close()
	err := round.leader.Start(r.scans[t.OID].query(t) + "; COMMIT")
	if err == nil {
		err = rows.Fill(round.leader.NextRow)
	}
	if wire.HasCode(err, wire.Locked) {
		r.setBack(t, lockedIndex)
		return errSetBack
	}
	if err != nil {
		return fmt.Errorf("cannot read %s: %w", t, err)
	}
	until, err := r.witnessReads()
	if err != nil {
		return err
	}
	// The stored state must owe a t, in case not all rows are delivered.
	owed := r.tables.pending[t.OID].OwesTruncate
	r.tables.setProgress(t.OID, &progress{OwesTruncate: true})
	if err := r.send(r.options.MayRepeat); err != nil {
		return err
	}
	take, err := r.beginRows(t, owed)
	if err != nil {
		return err
	}
	err = source.StreamRows(rows.Reader(), func(block *source.RowBlock) error {
		if ctx.Err() != nil {
			r.torn = false // the t that is owed voids these rows
			return ctx.Err()
		}
		return take(block)
	})
	if err != nil {
		return err
	}
	r.endRows(t, &progress{Done: &bound{}, Fence: &fence{Snapshot: round.snapshot, Until: until}})
	return r.flush()
}

// lockedIndex is what stops a query once its table is locked for reading.
const lockedIndex = "a lock on one of its indexes"
