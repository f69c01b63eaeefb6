package mysql

import (
	"bytes"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/source/mysql/binlog"
	"github.com/plainrow/plainrow/internal/source/mysql/row"
	"github.com/plainrow/plainrow/internal/source/mysql/schema"
)

// A window that would hold more spoils the read.
const (
	windowBytes = 8 << 20
	windowKeys  = 100_000
)

// window is a stretch of the log around a read of the server: of rows, or of definitions. The read sees all that
// came before it and nothing after it, but any part of what is inside. At most one is open at a time.
// While none is, and for tables that it does not cover, its methods do nothing.
type window struct {
	// tables is nil while no window is open.
	tables map[schema.Name]*windowTable
	bytes  int
}

// windowState is what a window does for one table.
type windowState int

const (
	// watching only notes when the table changes.
	watching windowState = iota
	// folding also keeps the row events, to fold them into the read.
	folding
	// spoiled says that the table has changed in a way that cannot be folded in. No state follows it.
	spoiled
)

type windowTable struct {
	state  windowState
	events []windowEvent
	// lastChange is the number of the last transaction that changed rows.
	lastChange int
	// tiesRead says that rows are being read although none is folded.
	tiesRead bool
}

type windowEvent struct {
	image *row.Image
	kind  binlog.Type
	body  []byte
}

// open starts a window at the position.
func (w *window) open(names []schema.Name, state windowState) {
	*w = window{tables: map[schema.Name]*windowTable{}}
	for _, name := range names {
		w.tables[name] = &windowTable{state: state}
	}
}

func (w *window) close() { *w = window{} }

func (w *window) isOpen() bool { return w.tables != nil }

func (w *window) folds(name schema.Name) bool {
	return w.tables[name] != nil && w.tables[name].state == folding
}

// isReading reports whether rows of the table may be handed on at the window's end.
func (w *window) isReading(name schema.Name) bool {
	return w.folds(name) || w.tables[name] != nil && w.tables[name].tiesRead
}

func (w *window) isSpoiled(name schema.Name) bool {
	return w.tables[name] != nil && w.tables[name].state == spoiled
}

func (w *window) spoil(name schema.Name) {
	if t := w.tables[name]; t != nil {
		t.state = spoiled
		t.events = nil
	}
}

func (w *window) spoilAll() {
	for name := range w.tables {
		w.spoil(name)
	}
}

// record takes a row event of the transaction with a number.
func (w *window) record(table *loggedTable, kind binlog.Type, body []byte, transaction int) {
	t := w.tables[table.name]
	if t == nil {
		return
	}
	t.lastChange = transaction
	if t.state != folding {
		return
	}
	w.bytes += len(body)
	if w.bytes > windowBytes {
		w.spoil(table.name)
		return
	}
	t.events = append(t.events, windowEvent{table.image, kind, bytes.Clone(body)})
}

// fold returns nil if the window cannot be folded into a read of the table, which it must cover.
func (w *window) fold(name schema.Name) (overlay, error) {
	if w.isSpoiled(name) {
		return nil, nil
	}
	o := overlay{}
	batch := new(change.Batch)
	count := 0
	for _, e := range w.tables[name].events {
		rows, err := e.image.Rows(e.kind, e.body)
		if err != nil {
			return nil, err
		}
		for rows.More() {
			before, after, err := rows.Next(batch)
			if err != nil {
				return nil, err
			}
			if err := o.apply(e.image, batch, before, after); err != nil {
				return nil, err
			}
			count++
			if count == windowKeys {
				return nil, nil
			}
		}
	}
	return o, nil
}
