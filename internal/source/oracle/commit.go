package oracle

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/source"
	"github.com/plainrow/plainrow/internal/source/oracle/miner"
	"github.com/plainrow/plainrow/internal/source/oracle/redo"
	"github.com/plainrow/plainrow/internal/source/oracle/row"
)

// delivery turns the rows of one committed transaction into changes.
type delivery struct {
	*reader
	// ctx never ends, since a transaction is delivered whole.
	ctx    context.Context
	end    *miner.Row
	origin *change.Origin
	// last is the change to which further rows may add LOBs.
	last  *rowChange
	moves moves
	// undone holds the tables on which work was taken back, and strays those with a LOB's write that names no row.
	undone map[name]bool
	strays map[name]*stray
	// unnamed holds the tables in which a LOB was chosen by a row that does not say which.
	unnamed map[name]bool
}

// rowChange is a change whose cells still hold text.
type rowChange struct {
	table         name
	layout        *row.Layout
	op            change.Op
	before, after []change.Value
	row           *miner.Row
	lobs
}

func (r *reader) commit(ctx context.Context, t *miner.Transaction, end *miner.Row) error {
	d := &delivery{reader: r, ctx: context.WithoutCancel(ctx), end: end, origin: &change.Origin{Position: r.at.text(end.SCN), Millis: end.Millis}}
	cancelled, err := d.findCancelled(t)
	if err != nil {
		return err
	}
	index := -1
	for row, err := range t.All() {
		if index++; err == nil && row.Undo == 0 && !cancelled[index] {
			err = d.take(row)
		}
		if err != nil {
			return err
		}
	}
	r.out.millis = end.Millis
	if err := d.finishLast(); err != nil {
		return err
	}
	if err := d.checkStrays(); err != nil {
		return err
	}
	return d.releaseMoves()
}

var errMismatch = errors.New("LogMiner reports a dictionary mismatch, since the table was altered or dropped after this change; " +
	"with ?dictionary=redo in the URL it can follow DDL, if a dictionary was written to the logs before; otherwise")

func (d *delivery) take(row *miner.Row) (err error) {
	if row.Operation == miner.DDL {
		if err := d.finishLast(); err != nil {
			return err
		}
		return d.applyDDL(row)
	}
	n, isCaptured := d.route(row)
	if !isCaptured || !d.tables.delivers(n) {
		return nil
	}
	switch isDML := row.Operation <= miner.Update; {
	case row.Operation == miner.Unsupported:
		err = fmt.Errorf("LogMiner does not support it (%s)", cmp.Or(string(row.Info), "it gives no reason"))
	case isDML && row.Status != 0 && len(row.Info) > 0:
		err = errMismatch
	case isDML && len(bytes.TrimSpace(row.SQL)) == 0:
		// Servers give such rows for no known reason, and nothing shows whether a value has changed.
		return d.unlogged(n, "a statement with no SQL_REDO")
	case isDML:
		err = d.takeDML(n, row)
	default:
		err = d.takeLOB(n, row)
	}
	if errors.Is(err, errMismatch) && d.options.Unlogged == source.UnloggedResnapshot {
		d.options.Log.Warn("a dictionary mismatch, so the table is read again", "table", n.String(), "scn", row.SCN)
		d.restartSnapshot(n, d.end.SCN)
		return nil
	}
	return blame(n, row, err)
}

// blame leaves alone the errors that are not the row's.
func blame(n name, row *miner.Row, err error) error {
	if err == nil || errors.As(err, new(passedOn)) || errors.As(err, new(unreadable)) {
		return err
	}
	return unreadable{n, row.SCN, err}
}

// passedOn is a failure of the output or of a question to the server.
type passedOn struct{ error }

func (e passedOn) Unwrap() error { return e.error }

func passOn(err error) error {
	if err == nil {
		return nil
	}
	return passedOn{err}
}

func (d *delivery) takeDML(n name, row *miner.Row) error {
	layout := d.layout(n)
	statement, err := layout.Parse(row.SQL)
	if err != nil {
		return err
	}
	c, err := d.newChange(n, row, statement)
	if c == nil {
		return err
	}
	if c.layout != layout {
		return d.takeDML(n, row) // the columns that were just learnt decide how their strings are read
	}
	if err := d.takeEarlyWrites(c); err != nil {
		return err
	}
	if d.mergeLOBs(c) {
		return nil
	}
	if err := d.finishLast(); err != nil {
		return err
	}
	if d.last = c; len(c.layout.Large) == 0 {
		return d.finishLast()
	}
	return nil
}

// newChange returns nil if the statement has shown that the table must be read again.
func (d *delivery) newChange(n name, from *miner.Row, statement redo.Statement) (*rowChange, error) {
	for _, pairs := range [][]redo.Pair{statement.Set, statement.Where} {
		for _, pair := range pairs {
			if _, known := d.layout(n).Column(pair.Column); !known {
				if err := d.learnColumn(n, string(pair.Column)); err != nil || !d.tables.delivers(n) {
					return nil, err
				}
			}
		}
	}
	c := &rowChange{table: n, layout: d.layout(n), row: from, op: change.Update}
	c.before = c.layout.Unknown()
	if err := c.fill(c.before, statement.Where); err != nil {
		return nil, err
	}
	switch c.after = slices.Clone(c.before); from.Operation {
	case miner.Insert:
		c.op, c.before = change.Create, nil
	case miner.Delete:
		c.op, c.after = change.Delete, nil
	}
	c.noteSet(statement.Set)
	return c, c.fill(c.after, statement.Set)
}

func (c *rowChange) fill(cells []change.Value, pairs []redo.Pair) (err error) {
	for _, pair := range pairs {
		if i, isColumn := c.layout.Column(pair.Column); isColumn && err == nil {
			cells[i], err = c.layout.Cell(i, pair.Value)
		}
	}
	return err
}

func isMissing(v change.Value) bool { return v.State == change.Missing }

// finishLast writes the change to which no more LOBs can come.
func (d *delivery) finishLast() error {
	c := d.last
	if d.last = nil; c == nil || !d.tables.delivers(c.table) || !c.closeLOBs(d.undone[c.table]) {
		return nil
	}
	return blame(c.table, c.row, d.write(c))
}

func (d *delivery) write(c *rowChange) error {
	isKeyless := len(c.layout.Table.Key) == 0
	isAmbiguous := func(i int) bool { return slices.Contains(c.doubtful, i) && isMissing(c.after[i]) }
	if slices.ContainsFunc(c.layout.Table.Key, isAmbiguous) {
		return errors.New("its key cannot be found among strings whose quotes LogMiner has not doubled")
	}
	for _, cells := range [][]change.Value{c.before, c.after} {
		if cells != nil && (isKeyless && c.op != change.Create && slices.ContainsFunc(cells, isMissing) || !isKeyless && c.layout.Key(cells) == nil) {
			return fmt.Errorf("the log does not say which row it is; run: ALTER TABLE %s ADD SUPPLEMENTAL LOG DATA (ALL) COLUMNS; then", c.table.quoted())
		}
	}
	switch {
	case c.op == change.Create:
		return d.add(c, change.Create, c.after)
	case isKeyless && c.op == change.Update:
		// Only the old row tells a consumer which row has changed.
		if err := d.add(c, change.Delete, c.before); err != nil {
			return err
		}
		return d.add(c, change.Create, c.after)
	case isKeyless:
		return d.add(c, change.Delete, c.before)
	}
	return d.writeKeyed(c)
}

// add decodes cells in place.
func (d *delivery) add(c *rowChange, op change.Op, cells []change.Value) error {
	wanted, tentative := d.tables.pending[c.table].place(c.layout, c.layout.Key(cells), d.end.SCN)
	if !wanted {
		return nil
	}
	if op != change.Delete {
		if exists, err := d.rereadLOBs(c); err != nil || !exists && c.onlyLOBs {
			return passOn(err)
		}
	}
	out := change.Change{Op: op, Table: c.layout.Table, Row: cells, Origin: d.originOf(c.row), Tentative: tentative}
	if op == change.Update && d.options.Before {
		out.Before = c.before
	}
	for _, cells := range [][]change.Value{out.Row, out.Before} {
		if cells == nil {
			continue
		}
		if err := c.layout.Decode(&d.out.open().Batch, cells); err != nil {
			return err
		}
	}
	d.out.add(out)
	return passOn(d.relieve())
}
