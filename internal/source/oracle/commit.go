package oracle

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/source"
	"github.com/plainrow/plainrow/internal/source/oracle/miner"
	"github.com/plainrow/plainrow/internal/source/oracle/redo"
	"github.com/plainrow/plainrow/internal/source/oracle/row"
	"github.com/plainrow/plainrow/internal/source/oracle/wire"
)

// delivery turns the rows of one committed transaction into changes.
type delivery struct {
	options  *source.Options
	side     *source.Side[*wire.Conn]
	tables   *tables
	surveyor *surveyor
	out      *output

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

func (f *follower) newDelivery(ctx context.Context, commit *miner.Row) *delivery {
	return &delivery{
		options: f.options, side: f.side, tables: &f.state.tables, surveyor: f.surveyor, out: f.out,
		ctx:    context.WithoutCancel(ctx),
		end:    commit,
		origin: &change.Origin{Position: f.state.at.text(commit.SCN), Millis: commit.Millis, Transaction: commit.XID},
	}
}

func (d *delivery) layout(n name) *row.Layout { return d.out.state.layout(n) }

func (d *delivery) deliver(t *miner.Transaction) error {
	undos, err := findUndos(t, d.surveyor)
	if err != nil {
		return err
	}
	d.undone = undos.tables
	index := 0
	for row, err := range t.All() {
		if err != nil {
			return err
		}
		if row.Undo == 0 && !undos.cancelled[index] {
			if err := d.take(row); err != nil {
				return err
			}
		}
		index++
	}
	d.out.millis = d.end.Millis
	if err := d.finishLast(); err != nil {
		return err
	}
	if err := d.checkStrays(); err != nil {
		return err
	}
	return d.releaseMoves()
}

func (d *delivery) take(row *miner.Row) (err error) {
	if row.Operation == miner.DDL {
		if err := d.finishLast(); err != nil {
			return err
		}
		return d.applyDDL(row)
	}
	n, isCaptured := d.surveyor.route(row)
	if !isCaptured {
		return nil
	}
	if !d.tables.delivers(n) {
		d.markPartial()
		return nil
	}
	isDML := row.Operation <= miner.Update
	switch {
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
	if errors.Is(err, errMismatch) && d.options.Unlogged.For(n.pattern()) == source.UnloggedResnapshot {
		d.options.Log.Warn("a dictionary mismatch, so the table is read again", "table", n.String(), "scn", row.SCN)
		d.tables.restartSnapshot(n, d.end.SCN)
		return nil
	}
	return blame(n, row, err)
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
	if d.last.mergeLOBs(c) {
		return nil
	}
	if err := d.finishLast(); err != nil {
		return err
	}
	d.last = c
	if len(c.layout.Large) == 0 {
		return d.finishLast()
	}
	return nil
}

// meetColumn makes sure that the definition knows a column. It reports whether the table's changes are still wanted.
func (d *delivery) meetColumn(n name, column []byte) (wanted bool, err error) {
	if _, known := d.layout(n).Column(column); known {
		return true, nil
	}
	if err := d.surveyor.learnColumn(d.ctx, n, string(column)); err != nil {
		return false, err
	}
	return d.tables.delivers(n), nil
}

// newChange returns nil if the statement has shown that the table must be read again.
func (d *delivery) newChange(n name, from *miner.Row, statement redo.Statement) (*rowChange, error) {
	for _, pairs := range [][]redo.Pair{statement.Set, statement.Where} {
		for _, pair := range pairs {
			if wanted, err := d.meetColumn(n, pair.Column); !wanted {
				return nil, err
			}
		}
	}
	c := &rowChange{table: n, layout: d.layout(n), row: from, op: change.Update}
	c.before = c.layout.Unknown()
	if err := c.fill(c.before, statement.Where); err != nil {
		return nil, err
	}
	c.after = slices.Clone(c.before)
	switch from.Operation {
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
		i, isColumn := c.layout.Column(pair.Column)
		if !isColumn {
			continue
		}
		if cells[i], err = c.layout.Cell(i, pair.Value); err != nil {
			return err
		}
	}
	return nil
}

func isMissing(v change.Value) bool { return v.State == change.Missing }

// finishLast writes the change to which no more LOBs can come.
func (d *delivery) finishLast() error {
	c := d.last
	d.last = nil
	if c == nil || !d.tables.delivers(c.table) {
		return nil
	}
	if changed := c.closeLOBs(d.undone[c.table]); !changed {
		return nil
	}
	return blame(c.table, c.row, d.write(c))
}

// checkIdentified fails unless the log says which row has changed.
func (c *rowChange) checkIdentified() error {
	isAmbiguous := func(i int) bool { return slices.Contains(c.doubtful, i) && isMissing(c.after[i]) }
	if slices.ContainsFunc(c.layout.Table.Key, isAmbiguous) {
		return errors.New("its key cannot be found among strings whose quotes LogMiner has not doubled")
	}
	identifies := func(cells []change.Value) bool {
		if len(c.layout.Table.Key) == 0 {
			return c.op == change.Create || !slices.ContainsFunc(cells, isMissing)
		}
		return cells == nil || c.layout.Key(cells) != nil
	}
	if !identifies(c.before) || !identifies(c.after) {
		return fmt.Errorf("the log does not say which row it is; run: %s then", logAllColumns(c.table))
	}
	return nil
}

func (d *delivery) write(c *rowChange) error {
	if err := c.checkIdentified(); err != nil {
		return err
	}
	switch {
	case c.op == change.Create:
		return d.add(c, change.Create, c.after)
	case len(c.layout.Table.Key) > 0:
		return d.writeKeyed(c)
	case c.op == change.Delete:
		return d.add(c, change.Delete, c.before)
	}
	// Without a key, only the old row tells a consumer which row has changed.
	if err := d.add(c, change.Delete, c.before); err != nil {
		return err
	}
	return d.add(c, change.Create, c.after)
}

// add decodes cells in place.
func (d *delivery) add(c *rowChange, op change.Op, cells []change.Value) error {
	wanted, tentative := d.tables.pending.Get(c.table).place(c.layout, c.layout.Key(cells), d.end.SCN)
	if !wanted || tentative {
		d.markPartial()
	}
	if !wanted {
		return nil
	}
	if op != change.Delete {
		exists, err := d.rereadLOBs(c)
		if err != nil {
			return passOn(err)
		}
		if !exists && c.onlyLOBs {
			return nil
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
	if d.out.isLarge() && d.snapshotMayStandIn() {
		d.markPartial() // the later parts may lose rows
	}
	return passOn(d.out.emitIfLarge())
}

// snapshotMayStandIn reports whether a read of any table shows the transaction, or will show it.
func (d *delivery) snapshotMayStandIn() bool {
	for _, p := range d.tables.pending.All() {
		if !p.Refreshes && !p.standsBefore(d.end.SCN) {
			return true
		}
	}
	return false
}

// markPartial notes that the snapshot may stand in for some rows of the transaction.
// It copies the origins, which changes that were handed on may share.
func (d *delivery) markPartial() {
	if d.origin.Partial {
		return
	}
	asPartial := func(o change.Origin) *change.Origin {
		o.Partial = true
		return &o
	}
	d.origin = asPartial(*d.origin)
	changes := d.out.open().Changes
	for i := len(changes) - 1; i >= 0 && bytes.Equal(changes[i].Origin.Transaction, d.end.XID); i-- {
		changes[i].Origin = asPartial(*changes[i].Origin)
	}
}

// originOf gives a row of the transaction its own details, if any are wanted.
func (d *delivery) originOf(row *miner.Row) *change.Origin {
	if !d.options.Details {
		return d.origin
	}
	o := *d.origin
	o.Details = []change.Value{
		{Bytes: d.end.XID},
		{Bytes: strconv.AppendInt(nil, row.SCN, 10)},
		{Bytes: strconv.AppendInt(nil, d.end.SCN, 10)},
		{Bytes: row.Record},
		{Bytes: row.RowID},
		{Int: row.Thread},
	}
	return &o
}
