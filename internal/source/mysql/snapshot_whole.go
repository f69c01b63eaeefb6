package mysql

import (
	"context"
	"fmt"
	"time"

	"github.com/plainrow/plainrow/internal/external/mysql/wire"
	"github.com/plainrow/plainrow/internal/source"
	"github.com/plainrow/plainrow/internal/source/mysql/row"
	"github.com/plainrow/plainrow/internal/source/mysql/schema"
	"github.com/plainrow/plainrow/internal/source/snapshot"
)

// wholeSlot is the one connection that a whole read takes.
const wholeSlot = 0

// wholeQuery is one query for all rows of a table whose key cannot be ordered, or which has none.
type wholeQuery struct {
	name     schema.Name
	layout   *row.Layout
	filter   snapshot.Filter
	spillDir string

	conn *wire.Conn
	// rows and result are nil unless the query has been started.
	rows   *drain
	result *row.Result
}

func (q *wholeQuery) start() error {
	rows, result, err := selectRows(q.conn, q.layout, q.filter.InWhole("RAND()"))
	if err != nil {
		return err
	}
	q.rows = startDrain(q.conn, rows, q.spillDir)
	q.result = result
	return nil
}

func (q *wholeQuery) isStarted() bool { return q.rows != nil }

// close breaks the connection of a query that still runs.
func (q *wholeQuery) close() {
	if q.isStarted() {
		q.rows.close()
		q.rows, q.result = nil, nil
	}
}

// wholeOpener starts a whole read so that it is tied to the log: its rows, with the window folded in,
// are those at the position.
type wholeOpener struct {
	options    *source.Options
	session    *session
	log        *logReader
	ahead      *lookahead
	window     *window
	follower   *follower
	visibility *visibility
	slots      *slots
}

// open opens the window, starts the query, and moves the position. If it is not tied, another round must try.
func (o *wholeOpener) open(ctx context.Context, q *wholeQuery) (tied bool, err error) {
	if len(q.layout.Table.Key) == 0 {
		return o.tieByQuiet(ctx, q)
	}
	return o.tieByFolding(ctx, q)
}

func (o *wholeOpener) tieByFolding(ctx context.Context, q *wholeQuery) (tied bool, err error) {
	q.conn, err = o.slots.Get(ctx, wholeSlot)
	if err != nil {
		return false, err
	}
	if err := o.visibility.openWindow(ctx, []schema.Name{q.name}); err != nil {
		return false, err
	}
	if err := q.start(); err != nil {
		return false, err
	}
	return true, o.follower.catchUp(ctx)
}

// tieByQuiet is for a table with no key to replace rows by. It opens the read again and again,
// until no change to the table falls among the transactions that the read may or may not see.
func (o *wholeOpener) tieByQuiet(ctx context.Context, q *wholeQuery) (tied bool, err error) {
	o.window.open([]schema.Name{q.name}, watching)
	o.window.tables[q.name].lastChange = o.log.transactions // any earlier one may have changed it
	o.window.tables[q.name].tiesRead = true
	timeout := 2 * o.options.Timeout
	began := time.Now()
	for !tied {
		if time.Since(began) > timeout {
			return false, fmt.Errorf("%s has no key and was written without a pause for %s, "+
				"so no read of it could be tied to the log; "+
				"give it a primary key, or pause its writers for a moment and run again", q.name, timeout)
		}
		q.conn, err = o.slots.Get(ctx, wholeSlot)
		if err != nil {
			return false, err
		}
		var expired bool
		tied, expired, err = o.tryToTie(ctx, q)
		if err != nil || o.window.isSpoiled(q.name) {
			return false, err
		}
		if expired {
			began = time.Now()
		}
	}
	if q.isStarted() {
		return true, nil
	}
	// Only the query keeps DDL out, so some may have come since the snapshot was opened.
	if err := q.start(); err != nil {
		return false, err
	}
	if err := o.ahead.extend(ctx); err != nil {
		return false, err
	}
	return !o.ahead.touches(q.name), nil
}

// tryToTie opens the read once, and follows the log up to it. That may wait for the output, while the
// open snapshot keeps the server from purging old row versions. So the snapshot expires.
func (o *wholeOpener) tryToTie(ctx context.Context, q *wholeQuery) (tied, expired bool, err error) {
	if q.layout.Definition.NoSnapshots {
		tied, err = o.openBetweenMarks(ctx, q)
		return tied, false, err
	}
	expiry := time.AfterFunc(o.options.Timeout, q.conn.Interrupt)
	if o.session.server.MariaDB {
		tied, err = o.openAtKnownPosition(ctx, q)
	} else {
		tied, err = o.openBetweenMarks(ctx, q)
	}
	if expiry.Stop() {
		return tied, false, err
	}
	o.slots.Drop(wholeSlot)
	return false, true, err
}

const openSnapshot = "START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY"

func (o *wholeOpener) openAtKnownPosition(ctx context.Context, q *wholeQuery) (tied bool, err error) {
	if _, err := q.conn.Query(openSnapshot); err != nil {
		return false, err
	}
	seen, err := snapshotPosition(q.conn)
	if err != nil || !seen.reached(o.log.at.filePosition) {
		return false, err
	}
	return true, o.follower.advanceTo(ctx, seen)
}

// openBetweenMarks takes its marks before it reads the log, to keep them as close as they can be.
func (o *wholeOpener) openBetweenMarks(ctx context.Context, q *wholeQuery) (tied bool, err error) {
	var low visibleMark
	if o.session.server.MariaDB {
		low.end, err = o.session.logEnd() // a table without transactions is locked until its change is logged
	} else {
		low, err = o.visibility.mark()
	}
	if err != nil {
		return false, err
	}
	if q.layout.Definition.NoSnapshots {
		err = q.start()
	} else {
		_, err = q.conn.Query(openSnapshot)
	}
	if err != nil {
		return false, err
	}
	high, err := o.session.logEnd()
	if err != nil {
		return false, err
	}

	lastVisible, err := o.visibility.lastVisible(ctx, low)
	if err != nil {
		return false, err
	}
	if err := o.follower.advanceTo(ctx, high); err != nil {
		return false, err
	}
	tied = o.window.tables[q.name].lastChange <= lastVisible
	if !tied && q.isStarted() {
		q.close()
		o.slots.Drop(wholeSlot)
	}
	return tied, nil
}
