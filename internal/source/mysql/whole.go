package mysql

import (
	"context"
	"fmt"
	"time"

	"github.com/plainrow/plainrow/internal/source"
	"github.com/plainrow/plainrow/internal/source/mysql/row"
	"github.com/plainrow/plainrow/internal/source/mysql/schema"
	"github.com/plainrow/plainrow/internal/source/mysql/wire"
)

// wholeRead is one query for all rows of a table whose key cannot be ordered, or which has none.
type wholeRead struct {
	name   schema.Name
	layout *row.Layout
	conn   *wire.Conn
	// rows is nil until the query is started.
	rows     *drain
	result   *row.Result
	spillDir string
}

// readWhole streams a table as it stands at the reader's position, so the log waits meanwhile.
func (r *reader) readWhole(ctx context.Context, name schema.Name) (err error) {
	r.readers = append(r.readers, make([]*wire.Conn, r.options.Parallelism-len(r.readers))...)
	w := &wholeRead{name: name, layout: r.scans[name].layout, spillDir: r.options.SpillDir}
	tie := r.tieByFolding
	if len(w.layout.Table.Key) == 0 {
		tie = r.tieByQuiet
	}
	tied, err := tie(ctx, w)
	if err == nil && tied {
		tied, err = r.emitWhole(w)
	}
	w.rows.close()
	if err == nil && tied {
		return nil
	}
	r.dropRowReader(0)
	if !layoutMayHaveChanged(err) && !wire.HasCode(err, wire.TableDenied, wire.ColumnDenied) && err != nil {
		return err
	}
	if err := r.catchUp(ctx); err != nil {
		return err
	}
	return r.setBack(ctx, name, err)
}

func (w *wholeRead) start() error {
	rows, result, err := selectRows(w.conn, w.layout, "")
	if err != nil {
		return err
	}
	w.rows, w.result = startDrain(w.conn, rows, w.spillDir), result
	return nil
}

func (r *reader) tieByFolding(ctx context.Context, w *wholeRead) (tied bool, err error) {
	if w.conn, err = r.rowReader(ctx, 0); err != nil {
		return false, err
	}
	if err := r.openWindow(ctx, []schema.Name{w.name}); err != nil {
		return false, err
	}
	if err := w.start(); err != nil {
		return false, err
	}
	return true, r.catchUp(ctx)
}

// tieByQuiet opens the read again and again, until it is sure which changes the read sees.
func (r *reader) tieByQuiet(ctx context.Context, w *wholeRead) (tied bool, err error) {
	r.window = newWindow([]schema.Name{w.name}, false)
	watched := r.window.tables[w.name]
	watched.lastChange = r.transactions
	patience := 2 * r.options.Timeout
	for began := time.Now(); !tied && !watched.spoiled; {
		if time.Since(began) > patience {
			return false, fmt.Errorf("%s has no key and was written without a pause for %s, so no read of it could be tied to the log; "+
				"give it a primary key, or pause its writers for a moment and run again", w.name, patience)
		}
		if w.conn, err = r.rowReader(ctx, 0); err != nil {
			return false, err
		}
		var expired bool
		if tied, expired, err = r.tryToTie(ctx, w, watched); err != nil {
			return false, err
		}
		if expired {
			began = time.Now()
		}
	}
	if watched.spoiled || w.rows != nil {
		return !watched.spoiled, nil
	}
	// Only the query keeps DDL out, so some may have come since the snapshot was opened.
	if err := w.start(); err != nil {
		return false, err
	}
	err = r.lookAhead(ctx)
	return !r.ahead.touches(w.name, r.at.filePosition), err
}

// tryToTie opens the read once, and follows the log up to it. That may wait for the output, while the
// open snapshot keeps the server from purging old row versions. So the snapshot expires.
func (r *reader) tryToTie(ctx context.Context, w *wholeRead, watched *windowTable) (tied, expired bool, err error) {
	if w.layout.Definition.NoSnapshots {
		tied, err = r.openBetweenMarks(ctx, w, watched)
		return tied, false, err
	}
	expiry := time.AfterFunc(r.options.Timeout, w.conn.Interrupt)
	if r.server.MariaDB {
		tied, err = r.openAtKnownPosition(ctx, w)
	} else {
		tied, err = r.openBetweenMarks(ctx, w, watched)
	}
	if expiry.Stop() {
		return tied, false, err
	}
	r.dropRowReader(0)
	return false, true, err
}

const openSnapshot = "START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY"

func (r *reader) openAtKnownPosition(ctx context.Context, w *wholeRead) (bool, error) {
	if _, err := w.conn.Query(openSnapshot); err != nil {
		return false, err
	}
	seen, err := snapshotPosition(w.conn)
	if err != nil || !seen.reached(r.at.filePosition) {
		return false, err
	}
	return true, r.advanceTo(ctx, seen)
}

// openBetweenMarks takes its marks before it reads the log, to keep them as close as they can be.
func (r *reader) openBetweenMarks(ctx context.Context, w *wholeRead, watched *windowTable) (tied bool, err error) {
	var low visibleMark
	if r.server.MariaDB {
		low.end, err = r.logEnd() // a table without transactions is locked until its change is logged
	} else {
		low, err = r.sampleVisible()
	}
	if err != nil {
		return false, err
	}
	if w.layout.Definition.NoSnapshots {
		err = w.start()
	} else {
		_, err = w.conn.Query(openSnapshot)
	}
	if err != nil {
		return false, err
	}
	high, err := r.logEnd()
	if err != nil {
		return false, err
	}
	visible, err := r.visibleThrough(ctx, low)
	if err == nil {
		err = r.advanceTo(ctx, high)
	}
	if tied = watched.lastChange <= visible; !tied && w.rows != nil {
		w.rows.close()
		r.dropRowReader(0)
		w.rows = nil
	}
	return tied, err
}

func (r *reader) emitWhole(w *wholeRead) (done bool, err error) {
	o, err := r.window.tables[w.name].fold()
	if o == nil || r.tables.pending[w.name] == nil {
		return false, err
	}
	fromLog, complete, err := r.rowsFromLog(o, nil, "", lastKey)
	if !complete {
		return false, err
	}
	// The stored state must owe a t, in case this read does not end.
	before := r.tables.pending[w.name]
	r.tables.setProgress(w.name, &progress{OwesTruncate: true})
	r.moved = true
	if err := r.send(r.options.MayRepeat); err != nil {
		return false, err
	}
	r.tables.setProgress(w.name, before)
	r.torn = true
	read, err := r.beginRead(w.name, o)
	if err == nil {
		err = w.rows.blocks(func(rows *source.RowBlock) error { return r.emitRead(read, w.result, rows) })
	}
	if err != nil {
		r.restartSnapshot(w.name)
		r.torn = !wire.IsLost(err)
		return false, err
	}
	if err := r.endRead(w.name, read, fromLog, nil); err != nil {
		return false, err
	}
	return true, r.flush()
}
