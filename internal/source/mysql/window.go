package mysql

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/source"
	"github.com/plainrow/plainrow/internal/source/mysql/binlog"
	"github.com/plainrow/plainrow/internal/source/mysql/row"
	"github.com/plainrow/plainrow/internal/source/mysql/schema"
	"github.com/plainrow/plainrow/internal/source/mysql/wire"
)

const (
	windowBytes = 8 << 20
	windowKeys  = 100_000
)

// window is a stretch of the log around a snapshot read. The read sees all that
// came before it and nothing after it, but any part of what is inside.
// Its methods accept nil, which is no window.
type window struct {
	tables map[schema.Name]*windowTable
	bytes  int
}

type windowTable struct {
	// keeps says that events are wanted for folding.
	keeps  bool
	events []windowEvent
	// lastChange is the number of the last transaction that changed rows.
	lastChange int
	// spoiled says that the table changed in a way that cannot be folded in.
	spoiled bool
}

type windowEvent struct {
	image *row.Image
	kind  binlog.Type
	body  []byte
}

func newWindow(names []schema.Name, keeps bool) *window {
	w := &window{tables: map[schema.Name]*windowTable{}}
	for _, name := range names {
		w.tables[name] = &windowTable{keeps: keeps}
	}
	return w
}

func (w *window) folds(name schema.Name) bool {
	return w != nil && w.tables[name] != nil && w.tables[name].keeps && !w.tables[name].spoiled
}

func (w *window) spoil(name schema.Name) {
	if w != nil && w.tables[name] != nil {
		w.tables[name].spoiled, w.tables[name].events = true, nil
	}
}

func (w *window) spoilAll() {
	if w != nil {
		for name := range w.tables {
			w.spoil(name)
		}
	}
}

func (w *window) record(table *loggedTable, kind binlog.Type, body []byte, transaction int) {
	t := w.tables[table.name]
	if t == nil {
		return
	}
	if t.lastChange = transaction; !w.folds(table.name) {
		return
	}
	if w.bytes += len(body); w.bytes > windowBytes {
		w.spoil(table.name)
		return
	}
	t.events = append(t.events, windowEvent{table.image, kind, bytes.Clone(body)})
}

// committing counts the transactions that MySQL may have logged but not yet made visible.
// Each holds a GTID, or the right to have none, from before the first until after the second.
func (r *reader) committing() (int, error) {
	rows, err := r.control.Query("SHOW GLOBAL STATUS LIKE 'Ongoing_anonymous_transaction_count'")
	if err != nil {
		return 0, err
	}
	if len(rows) == 0 {
		return 0, errors.New("the server does not report Ongoing_anonymous_transaction_count, without which a snapshot cannot be tied to its log")
	}
	anonymous, err := strconv.Atoi(rows[0][1])
	if err != nil {
		return 0, err
	}
	owned, err := r.control.Value("SELECT @@GLOBAL.gtid_owned")
	return anonymous + strings.Count(owned, "#"), err
}

// visibleMark is a sample of how much of MySQL's log a new read is sure to see.
type visibleMark struct {
	end        filePosition
	committing int
}

func (r *reader) sampleVisible() (m visibleMark, err error) {
	if m.end, err = r.logEnd(); err == nil {
		m.committing, err = r.committing()
	}
	return m, err
}

// visibleThrough reads the log up to a mark, and returns the number of the last transaction that was visible at it.
func (r *reader) visibleThrough(ctx context.Context, m visibleMark) (int, error) {
	if err := r.advanceTo(ctx, m.end); err != nil {
		return 0, err
	}
	if m.committing > 0 && r.server.variables["binlog_order_commits"] != "ON" {
		return -1, nil // any transaction may be the one that lags
	}
	return r.transactions - m.committing, nil
}

// snapshotPosition is the place in MariaDB's log that a connection's reads see exactly.
func snapshotPosition(conn *wire.Conn) (filePosition, error) {
	rows, err := conn.Query("SHOW SESSION STATUS LIKE 'Binlog_snapshot_%'")
	if err != nil {
		return filePosition{}, err
	}
	if len(rows) != 2 {
		return filePosition{}, errors.New("the server does not report Binlog_snapshot_position")
	}
	return parseFilePosition(rows[0][1] + ":" + rows[1][1])
}

// openWindow starts a window at the reader's position, and waits until the server shows all that precedes it.
func (r *reader) openWindow(ctx context.Context, names []schema.Name) error {
	r.window = newWindow(names, true)
	start, startNumber := r.at.filePosition, r.transactions
	for attempt := 0; ; attempt++ {
		if r.server.MariaDB {
			if seen, err := snapshotPosition(r.control); err != nil || seen.reached(start) {
				return err
			}
		} else if mark, err := r.sampleVisible(); err != nil || mark.committing == 0 {
			return err
		} else if through, err := r.visibleThrough(ctx, mark); err != nil || through >= startNumber {
			return err
		}
		if attempt == 200 {
			r.options.Log.Warn("the snapshot waits for the server to finish commits that it has logged")
		}
		if err := source.Sleep(ctx, time.Duration(min(attempt, 100))*time.Millisecond); err != nil {
			return err
		}
	}
}

// overlay is the state, at a window's end, of each key that changed in it.
type overlay map[string]*folded

type folded struct {
	image *row.Image
	// cells is nil for a deleted row.
	cells []change.Value
	// patches says that the row existed throughout, so that what cells lacks can come from the read.
	patches bool
}

func (f *folded) incomplete() bool {
	return slices.ContainsFunc(f.cells, func(v change.Value) bool { return v.State == change.Missing })
}

// fold returns nil if the window cannot be folded into a read.
func (t *windowTable) fold() (overlay, error) {
	if t.spoiled {
		return nil, nil
	}
	o, batch, count := overlay{}, new(change.Batch), 0
	for _, e := range t.events {
		rows, err := e.image.Rows(e.kind, e.body)
		for ; err == nil && rows.More() && count < windowKeys; count++ {
			var before, after []change.Value
			if before, after, err = rows.Next(batch); err == nil {
				err = o.apply(e.image, batch, before, after)
			}
		}
		if err != nil || count == windowKeys {
			return nil, err
		}
	}
	return o, nil
}

func (o overlay) apply(image *row.Image, batch *change.Batch, before, after []change.Value) error {
	next := &folded{image: image, cells: after}
	if before != nil {
		key, err := image.AppendKey(nil, batch, before)
		if err != nil {
			return err
		}
		earlier := o[string(key)]
		for i := 0; earlier != nil && i < min(len(after), len(earlier.cells)); i++ {
			if after[i].State == change.Missing {
				after[i] = earlier.cells[i]
			}
		}
		keepsKey := after != nil && !row.Differ(before, after, image.Table.Key)
		next.patches = keepsKey && (earlier == nil || earlier.patches) && next.incomplete()
		o[string(key)] = &folded{}
	}
	if after == nil {
		return nil
	}
	key, err := image.AppendKey(nil, batch, after)
	o[string(key)] = next
	return err
}
