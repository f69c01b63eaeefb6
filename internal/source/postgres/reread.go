package postgres

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/cursor"
	"github.com/plainrow/plainrow/internal/source"
	"github.com/plainrow/plainrow/internal/source/postgres/row"
	"github.com/plainrow/plainrow/internal/source/postgres/wire"
)

// rereading fetches the unchanged TOAST values that a block's updates lack. The
// values may be far larger than the block, so it is handed on in pieces as they come.
type rereading struct {
	*reader
	from, to *logBlock
	// copied counts the events that have gone into to.
	copied int
	// queries is empty for an event that needs none, or whose query has failed.
	queries []string
}

// reread returns the last piece of a block with its values filled in.
func (r *reader) reread(b *logBlock) (*logBlock, error) {
	job := rereading{reader: r, from: b}
	for i, e := range b.events {
		if !e.mayLack {
			continue
		}
		r.scratch.Reset()
		if _, after, err := e.layout.SplitChange(&r.scratch, b.data[e.start:e.end]); err == nil && slices.ContainsFunc(after, isMissing) {
			if job.queries == nil {
				job.queries = make([]string, len(b.events))
			}
			job.queries[i] = rereadQuery(i, e.layout, after)
		}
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
		if err := r.rereads.Use(job.fetch); err != nil {
			return nil, err
		}
	}
	return job.to, nil
}

func isMissing(v change.Value) bool { return v.State == change.Missing }

// rereadQuery gives the event's number and the values, or no row if the key is gone or a column has another type by now.
func rereadQuery(event int, layout *row.Layout, cells []change.Value) string {
	values, conditions := []string{strconv.Itoa(event)}, []string(nil)
	for i, c := range layout.Columns {
		column := wire.Identifier(c.Name)
		switch isKey := slices.Contains(layout.Table.Key, i); {
		case isKey && cells[i].State != change.Present:
			return ""
		case isKey:
			conditions = append(conditions, column+" = "+wire.Text(string(cells[i].Bytes)))
		case isMissing(cells[i]):
			values, conditions = append(values, column), append(conditions, fmt.Sprintf("pg_typeof(%s)::oid = %d", column, c.Type))
		}
	}
	if len(layout.Table.Key) == 0 {
		return ""
	}
	table := name{layout.Table.Schema, layout.Table.Name}.quoted()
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
		if !slices.ContainsFunc(job.from.events, func(e blockEvent) bool { return e.mayLack && !seen.sees(e.origin.XID) }) {
			return nil
		}
		if err := source.Sleep(job.Stopping, pause); err != nil {
			return err
		}
	}
}

// fetch sends all remaining queries at once. If one fails, they are sent singly up to and past it.
func (job *rereading) fetch(conn *wire.Conn) error {
	err := job.run(conn, len(job.queries))
	for failed := cannotReread(err); failed && job.copied < len(job.queries); {
		err = job.run(conn, job.copied+1)
		if failed = err == nil; cannotReread(err) {
			// Its table has changed since, so the same holds for all of that layout.
			for i, e := range job.from.events {
				if e.layout == job.from.events[job.copied].layout {
					job.queries[i] = ""
				}
			}
			return nil
		}
	}
	if wire.HasCode(err, wire.Locked) {
		return source.Sleep(job.Stopping, time.Second)
	}
	return err
}

func cannotReread(err error) bool {
	const badData = "22"
	return wire.HasCode(err, wire.NoSuchColumn, wire.NoSuchTable, wire.NoSuchSchema, wire.NoSuchOperator, badData)
}

func (job *rereading) run(conn *wire.Conn, until int) error {
	if err := conn.Start(strings.Join(job.queries[job.copied:until], "")); err != nil {
		return err
	}
	for {
		data, err := conn.NextRow()
		if err != nil {
			return err
		}
		if data == nil {
			job.copyUntil(until)
			return nil
		}
		cells := cursor.New(data)
		cells.Bytes(2)
		job.copyUntil(int(parseOID(string(cells.Bytes(int(cells.Big(4)))))) + 1)
		job.to.data = append(job.to.data, data...)
		if job.to.events[len(job.to.events)-1].rereadEnd = len(job.to.data); len(job.to.data) >= source.BlockSize {
			if err := job.emit(source.Unit{Rows: job.to}); err != nil {
				return err
			}
			job.to = newLogBlock(job.Source)
		}
	}
}

func (job *rereading) copyUntil(end int) {
	for _, e := range job.from.events[job.copied:end] {
		job.to.add(e, e.origin, job.from.data[e.start:e.end])
	}
	job.copied = end
}

// fillIn puts the values of a query that rereadQuery made in place of the missing ones.
func fillIn(b *change.Batch, cells []change.Value, result []byte) error {
	count := 1
	for _, v := range cells {
		if isMissing(v) {
			count++
		}
	}
	values, err := row.SplitResult(b, result, count)
	for i := 0; i < len(cells) && err == nil; i++ {
		if isMissing(cells[i]) {
			values = values[1:]
			cells[i], cells[i].Reread = values[0], true
		}
	}
	return err
}
