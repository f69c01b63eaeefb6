package postgres

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/base/cursor"
	"github.com/plainrow/plainrow/internal/source"
	"github.com/plainrow/plainrow/internal/source/postgres/row"
	"github.com/plainrow/plainrow/internal/source/postgres/wire"
)

const (
	// lockWait is how long all tables wait for a locked one's values. After that, its records go without them.
	lockWait = 3 * time.Second
	// lockMemory is how long a lock that is not met again is taken to last.
	lockMemory = time.Minute
)

// rereadState is what one block's re-read passes on to the next.
type rereadState struct {
	// batchSize is how many events' values are asked for at once.
	batchSize int
	locks     map[name]*metLock
}

// metLock is a lock that has kept a table from being read.
type metLock struct {
	first, last time.Time
	givenUp     bool
}

// rereading fetches the unchanged TOAST values that a block's updates lack. The values may be far larger than the
// block, so they are fetched in batches. A batch's query has ended before any of it is handed on, which may block.
type rereading struct {
	*reader
	from, to *logBlock
	// copied counts the events that have gone into to.
	copied int
	// queries is empty for an event that needs none, or whose query has failed.
	queries []string
	// singlyUntil is the end of a batch that failed. Its queries are sent one by one, to find the cause.
	singlyUntil int
}

// reread returns the last piece of a block with its values filled in.
func (r *reader) reread(b *logBlock) (*logBlock, error) {
	job := rereading{reader: r, from: b}
	for i, e := range b.events {
		if !e.mayLack {
			continue
		}
		r.scratch.Reset()
		_, after, err := e.layout.SplitChange(&r.scratch, b.data[e.start:e.end])
		if err != nil || !slices.ContainsFunc(after, isMissing) {
			continue // the decoder reports damage
		}
		if job.queries == nil {
			job.queries = make([]string, len(b.events))
		}
		job.queries[i] = rereadQuery(i, e, after)
	}
	if job.queries == nil {
		return b, nil
	}
	defer b.Release()
	job.to = newLogBlock(r.Source)
	if err := r.rereads.Use(job.awaitVisible); err != nil {
		return nil, err
	}
	for job.copied < len(b.events) {
		if err := job.nextBatch(); err != nil {
			return nil, err
		}
	}
	return job.to, nil
}

func isMissing(v change.Value) bool { return v.State == change.Missing }

func nameOf(layout *row.Layout) name { return name{layout.Table.Schema, layout.Table.Name} }

// rereadHead counts the cells before the values: the event's number, and whether the row is still its transaction's.
const rereadHead = 2

// rereadQuery gives no row if the key is gone, or if a column has another type by now.
func rereadQuery(number int, e blockEvent, cells []change.Value) string {
	if len(e.layout.Table.Key) == 0 {
		return ""
	}
	values := []string{strconv.Itoa(number), fmt.Sprintf("xmin = '%d'::xid", e.origin.XID)}
	var conditions []string
	for i, c := range e.layout.Columns {
		column := wire.Identifier(c.Name)
		switch isKey := slices.Contains(e.layout.Table.Key, i); {
		case isKey && cells[i].State != change.Present:
			return ""
		case isKey:
			conditions = append(conditions, column+" = "+wire.Text(string(cells[i].Bytes)))
		case isMissing(cells[i]):
			values = append(values, column)
			conditions = append(conditions, fmt.Sprintf("pg_typeof(%s)::oid = %d", column, c.Type))
		}
	}
	table := nameOf(e.layout).quoted()
	return fmt.Sprintf("SELECT %s FROM %s WHERE %s AND (tableoid = %[4]s OR pg_partition_root(tableoid) = %[4]s) LIMIT 1;",
		strings.Join(values, ", "), table, strings.Join(conditions, " AND "), wire.Text(table)+"::regclass")
}

// awaitVisible waits out the moment in which a commit is streamed but not yet seen by queries.
func (job *rereading) awaitVisible(conn *wire.Conn) error {
	for pause := time.Millisecond; ; pause = min(2*pause, time.Second) {
		text, err := conn.Value("SELECT pg_current_snapshot()")
		if err != nil {
			return err
		}
		seen := parseSnapshot(text)
		unseen := slices.IndexFunc(job.from.events, func(e blockEvent) bool {
			return e.mayLack && !seen.sees(e.origin.XID)
		})
		if unseen < 0 {
			return nil
		}
		// This connection is opened again by itself, so it may meet a restored server before the stream does.
		xid := job.from.events[unseen].origin.XID
		unknown, err := conn.Value(fmt.Sprintf("SELECT NOT pg_is_in_recovery() AND age('%d'::xid) <= 0", xid))
		if err != nil {
			return err
		}
		if unknown == "t" {
			return lostHistory("it has not had transaction %d", xid)
		}
		if err := source.Sleep(job.Stopping, pause); err != nil {
			return err
		}
	}
}

// nextBatch fetches the values of the next events, and then hands them on.
func (job *rereading) nextBatch() error {
	begin, end := job.copied, min(job.copied+job.batchSize, len(job.queries))
	if begin < job.singlyUntil {
		end = begin + 1
	}
	queries := strings.Join(job.queries[begin:end], "")
	if queries == "" {
		job.copyUntil(end)
		return nil
	}
	fetched, failure := job.fetch(queries)
	if err := job.take(fetched.Blocks); err != nil {
		return err
	}
	locked := wire.HasCode(failure, wire.Locked)
	switch {
	case failure == nil:
		job.batchSize = min(source.NextStep(job.batchSize, job.options.RangeBytes(), &fetched), source.FirstStep)
		if !fetched.Overflowed {
			job.copyUntil(end)
		}
		job.forgetLocks(begin)
		return nil
	case !locked && !cannotReread(failure):
		return failure
	case end > begin+1:
		job.singlyUntil = end
		return nil
	case locked:
		return job.meetLock(nameOf(job.from.events[begin].layout))
	}
	// Its table has changed since, so the same holds for all of that layout.
	for i, e := range job.from.events {
		if e.layout == job.from.events[begin].layout {
			job.queries[i] = ""
		}
	}
	job.singlyUntil = 0
	return nil
}

func cannotReread(err error) bool {
	const badData = "22"
	return wire.HasCode(err, wire.NoSuchColumn, wire.NoSuchTable, wire.NoSuchSchema, wire.NoSuchOperator, badData)
}

// fetch leaves no query open. After a failure or an overflow, it still gives the rows that came before.
func (job *rereading) fetch(queries string) (fetched source.Fetched, err error) {
	err = job.rereads.Use(func(conn *wire.Conn) error {
		fetched = source.Fetched{}
		// To wait for one table's lock would be to hold those of the tables before it.
		if err := conn.Start("SET LOCAL lock_timeout = '1ms';" + queries); err != nil {
			return err
		}
		return fetched.Fetch(conn.NextRow, job.options.RangeBytes())
	})
	if fetched.Overflowed {
		job.rereads.Close()
	}
	return fetched, err
}

// take puts each row after its event, and hands on the pieces that are full.
func (job *rereading) take(blocks []*source.RowBlock) error {
	for _, block := range blocks {
		for data := range block.All() {
			cells := cursor.New(data)
			cells.Bytes(2)
			number := parseOID(string(cells.Bytes(int(cells.Big(4)))))
			if string(cells.Bytes(int(cells.Big(4)))) != "t" {
				job.unwitnessed = true
			}
			job.copyUntil(int(number) + 1)
			job.to.data = append(job.to.data, data...)
			job.to.events[len(job.to.events)-1].rereadEnd = len(job.to.data)
			if len(job.to.data) < source.BlockSize {
				continue
			}
			if err := job.emit(source.Unit{Rows: job.to}); err != nil {
				return err
			}
			job.to = newLogBlock(job.Source)
		}
		block.Release()
	}
	return nil
}

func (job *rereading) copyUntil(end int) {
	for _, e := range job.from.events[job.copied:end] {
		job.to.add(e, e.origin, job.from.data[e.start:e.end])
	}
	job.copied = end
}

// forgetLocks follows the success of the queries from begin on.
func (job *rereading) forgetLocks(begin int) {
	for i := begin; i < job.copied && len(job.locks) > 0; i++ {
		if job.queries[i] != "" {
			delete(job.locks, nameOf(job.from.events[i].layout))
		}
	}
}

// meetLock pauses before the next try, or gives up on the table's values in this block.
func (job *rereading) meetLock(table name) error {
	const pause = 50 * time.Millisecond
	now := time.Now()
	maps.DeleteFunc(job.locks, func(_ name, lock *metLock) bool { return now.Sub(lock.last) > lockMemory })
	lock := job.locks[table]
	if lock == nil {
		lock = &metLock{first: now}
		job.locks[table] = lock
		job.options.Log.Warn("unchanged large values cannot be read while their table is locked",
			"table", table.String(), "waits_at_most", lockWait)
	}
	lock.last = now
	if now.Sub(lock.first) < lockWait {
		return source.Sleep(job.Stopping, pause)
	}
	if !lock.givenUp {
		lock.givenUp = true
		job.options.Log.Warn("the table is still locked, so its records list those values in missing_columns",
			"table", table.String())
	}
	job.giveUp(table)
	return nil
}

// giveUp drops a table's queries. A row keeps a missing value from its earlier
// records, but one with a new key has none, so then the table must be read again.
func (job *rereading) giveUp(table name) {
	for i := job.copied; i < len(job.queries); i++ {
		e := job.from.events[i]
		if job.queries[i] == "" || nameOf(e.layout) != table {
			continue
		}
		job.queries[i] = ""
		job.scratch.Reset()
		before, after, _ := e.layout.SplitChange(&job.scratch, job.from.data[e.start:e.end]) // it was split before
		if before != nil && !keepsKey(e.layout.Table.Key, before, after) {
			job.tables.markIncomplete(table)
		}
	}
	job.singlyUntil = 0
}

// restartIncomplete runs between transactions, since a re-read can come in the middle of any other work.
func (r *reader) restartIncomplete() {
	for _, t := range r.tables.known.Captured {
		if slices.Contains(r.tables.incomplete, t.name) {
			r.options.Log.Warn("a row with a new key lacks a value, so the table is read again", "table", t.String())
			r.restartSnapshot(t.OID)
		}
	}
	r.tables.incomplete = nil
	r.moved = true
}

// fillIn puts the values of a query that rereadQuery made in place of the missing ones.
func fillIn(b *change.Batch, cells []change.Value, result []byte) error {
	count := rereadHead
	for _, v := range cells {
		if isMissing(v) {
			count++
		}
	}
	values, err := row.SplitResult(b, result, count)
	if err != nil {
		return err
	}
	values = values[rereadHead:]
	for i := range cells {
		if isMissing(cells[i]) {
			cells[i] = values[0]
			cells[i].Reread = true
			values = values[1:]
		}
	}
	return nil
}
