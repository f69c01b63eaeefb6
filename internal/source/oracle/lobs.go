package oracle

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/source/oracle/miner"
	"github.com/plainrow/plainrow/internal/source/oracle/redo"
	"github.com/plainrow/plainrow/internal/source/oracle/wire"
)

// lobs is what the log has said of a change's LOBs. A value is taken from
// the log if it is there whole. Any other that was written is read from the table.
type lobs struct {
	// written and doubtful list columns. onlyLOBs says that no others have changed.
	written, doubtful []int
	onlyLOBs          bool
	chosen            *chosenLOB
}

// hiddenColumn is the column of a chosen LOB that is none of the table's own.
const hiddenColumn = -1

// chosenLOB is one that is written in pieces.
type chosenLOB struct {
	column int
	data   []byte
	// row is the one that chose it.
	row *miner.Row
	// length counts as the offsets do. whole says that nothing of an older value lies past it.
	length        int
	whole, edited bool
	// closed says that no further write can be told from one to the next new row.
	closed bool
}

func (c *rowChange) noteSet(set []redo.Pair) {
	c.onlyLOBs = c.op == change.Update
	for _, pair := range set {
		i, isColumn := c.layout.Column(pair.Column)
		switch {
		case !isColumn:
		case c.layout.IsLarge(i):
			c.written = append(c.written, i)
		case pair.Form == redo.Ambiguous:
			c.doubt(i)
			c.onlyLOBs = false
		default:
			c.onlyLOBs = false
		}
	}
	// With no LOB in it, an update of a hidden column is a change like any other.
	c.onlyLOBs = c.onlyLOBs && (c.written != nil || set == nil)
}

func (c *rowChange) sameRowAs(other *rowChange, cells []change.Value) bool {
	if c == nil || c.layout != other.layout || c.after == nil {
		return false
	}
	key := c.layout.Key(c.after)
	return key != nil && slices.EqualFunc(key, c.layout.Key(cells), bytes.Equal)
}

// takeEarlyWrites gives a change the writes to its LOBs that came before it.
func (d *delivery) takeEarlyWrites(c *rowChange) error {
	delete(d.unnamed, c.table)
	wasNamed := c.op == change.Create && d.last.sameRowAs(c, c.after) && d.last.onlyLOBs
	if wasNamed {
		d.last = nil
		c.doubtLOBs()
	}
	return d.claimStray(c, wasNamed)
}

// mergeLOBs takes the LOBs of the next change, and reports whether that brings nothing else. It accepts nil.
func (c *rowChange) mergeLOBs(next *rowChange) bool {
	if len(next.layout.Large) == 0 || next.op == change.Delete {
		return false
	}
	if !next.onlyLOBs || next.doubtful != nil || !c.sameRowAs(next, next.before) {
		return false
	}
	c.closeChosen()
	if slices.ContainsFunc(next.written, func(i int) bool { return len(c.after[i].Bytes) > 0 }) {
		return false
	}
	for _, i := range next.written {
		c.after[i] = next.after[i]
		c.written = append(c.written, i)
	}
	return true
}

func (d *delivery) takeLOB(n name, from *miner.Row) error {
	if bytes.Contains(from.Info, []byte("Dictionary Mismatch")) {
		return errMismatch
	}
	lob, err := d.layout(n).ParseLOB(from.SQL)
	if err != nil {
		return err
	}
	begins := from.Operation == miner.ChooseLOB || from.Operation >= miner.BeginXML
	if begins && d.last != nil {
		d.last.closeChosen()
	}
	switch {
	case lob.Column != nil:
		delete(d.unnamed, n)
		if err := d.choose(n, from, lob); err != nil || !d.tables.delivers(n) {
			return err
		}
	case from.Operation == miner.ChooseLOB && lob.Edits == nil:
		// On 23 this row is empty, and each write names the LOB itself.
		if d.unnamed == nil {
			d.unnamed = map[name]bool{}
		}
		d.unnamed[n] = true
		return nil
	case begins, d.unnamed[n]:
		return d.loseLOB(n, from)
	}
	if from.Operation != miner.ChooseLOB && (begins || lob.Edits == nil) {
		lob.Edits = []redo.Edit{{}} // XML and long strings are always read from the table
	}
	for _, edit := range lob.Edits {
		last := d.last
		isChosen := last != nil && last.table == n && last.chosen != nil
		isChosen = isChosen && (lob.Column != nil || maySameRow(last.chosen.row, from))
		if isChosen && (last.edit(edit) || !edit.Writes) {
			continue
		}
		if err := d.addStray(n, from, edit, isChosen); err != nil {
			return err
		}
	}
	return nil
}

func (d *delivery) choose(n name, from *miner.Row, lob redo.LOB) error {
	if wanted, err := d.meetColumn(n, lob.Column); !wanted {
		return err
	}
	c, err := d.newChange(n, from, redo.Statement{Where: lob.Where})
	if c == nil || err != nil {
		return err
	}
	if !d.last.sameRowAs(c, c.before) {
		if err := d.finishLast(); err != nil {
			return err
		}
		d.last = c
		if s := d.strays[n]; s != nil {
			s.rowsNamed++
		}
	}
	c = d.last
	column, isColumn := c.layout.Column(lob.Column)
	if !isColumn || !c.layout.IsLarge(column) {
		c.closeChosen()
		c.doubtLOBs() // a hidden column stores one of them
		c.chosen = &chosenLOB{column: hiddenColumn, row: from}
		return nil
	}
	if c.chosen == nil || c.chosen.column != column {
		c.closeChosen()
		isEmpty := c.after[column].State == change.Present && len(c.after[column].Bytes) == 0
		c.chosen = &chosenLOB{column: column, row: from, whole: isEmpty}
	}
	return nil
}

// edit reports whether the value is still known from its start.
func (c *rowChange) edit(e redo.Edit) bool {
	l := c.chosen
	if l.column == hiddenColumn {
		return false
	}
	cell, _ := c.layout.Cell(l.column, e.Data) // it is missing if the form is wrong
	length := len(cell.Bytes)
	if e.Data.Form == redo.Text {
		length = utf8.RuneCount(cell.Bytes)
	}
	l.edited = true
	switch {
	case e.Writes && !l.closed && e.Offset == l.length+1 && e.Amount == length && cell.State == change.Present:
		l.data = append(l.data, cell.Bytes...)
		l.length += length
	case e.Trims && e.Amount == l.length:
		l.whole, l.closed = true, true
	default:
		l.closed = true
		c.doubt(l.column)
		return false
	}
	return true
}

func (c *rowChange) doubt(column int) {
	if !slices.Contains(c.doubtful, column) {
		c.doubtful = append(slices.Clip(c.doubtful), column)
	}
}

func (c *rowChange) doubtLOBs() {
	for _, i := range c.layout.Large {
		c.doubt(i)
	}
}

func (c *rowChange) closeChosen() {
	if l := c.chosen; l != nil && l.edited {
		c.after[l.column] = change.Value{Bytes: l.data}
		c.written = append(c.written, l.column)
		if !l.whole {
			c.doubt(l.column)
		}
	}
	c.chosen = nil
}

// closeLOBs reports whether anything has changed.
// Where work was taken back, the log does not show exactly which LOBs that covers.
func (c *rowChange) closeLOBs(undone bool) bool {
	c.closeChosen()
	for _, i := range c.written {
		if undone || isMissing(c.after[i]) {
			c.doubt(i)
		}
	}
	if c.op == change.Create {
		c.doubtUnwritten()
	}
	return !c.onlyLOBs || c.written != nil || c.doubtful != nil
}

// doubtUnwritten is for a row that is new to the consumer, which has no old values to keep.
func (c *rowChange) doubtUnwritten() {
	for _, i := range c.layout.Large {
		if isMissing(c.after[i]) {
			c.doubt(i)
		}
	}
}

// rereadLOBs reads as of the commit, or else as the row is now.
// If the row is gone, a delete follows, and the values stay missing.
func (d *delivery) rereadLOBs(c *rowChange) (exists bool, err error) {
	if c.doubtful == nil {
		return true, nil
	}
	key := c.layout.Key(c.after)
	if key == nil {
		cause := errors.New("the log lacks a LOB, and the table has no primary key by which to find it")
		return false, unreadable{c.table, c.row.SCN, cause}
	}
	for _, i := range c.doubtful {
		c.after[i] = change.Value{State: change.Missing}
	}
	selection := "SELECT " + c.layout.Selection(c.doubtful) + " FROM " + c.table.quoted()
	for _, asOf := range []string{fmt.Sprint(" AS OF SCN ", d.end.SCN), ""} {
		query := selection + asOf + " WHERE " + c.layout.Equal(key)
		err = d.side.Use(func(conn *wire.Conn) error {
			return conn.Each(d.ctx, func(result [][]byte) error {
				c.layout.Fill(c.after, c.doubtful, result)
				exists = true
				return nil
			}, query)
		})
		if !mayPassLater(err) {
			break
		}
	}
	if err != nil && !d.surveyor.isDeparting(c.table) {
		cause := fmt.Errorf("the log lacks a LOB, which cannot be read from the table: %w", err)
		return false, unreadable{c.table, c.row.SCN, cause}
	}
	for _, i := range c.doubtful {
		c.after[i].Reread = exists
	}
	return exists, nil
}
