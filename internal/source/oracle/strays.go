package oracle

import (
	"errors"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/source/oracle/miner"
	"github.com/plainrow/plainrow/internal/source/oracle/redo"
)

// stray is writes to a table's LOBs that name no row. Those of a BasicFile come directly before their INSERT.
// Any other stray is a change to an unknown row, which must not be forgotten or given to another.
type stray struct {
	// first is the row of the first write.
	first *miner.Row
	// certain says that they do not belong to the LOB that was chosen before them.
	certain bool
	// rowsNamed counts the rows whose LOBs were chosen since.
	rowsNamed int
}

var errUnknownRow = errors.New("the log does not say which row's LOB was written")

// maySameRow is false only if both ROWIDs are real and differ.
func maySameRow(a, b *miner.Row) bool {
	first, second := a.RealRowID(), b.RealRowID()
	return first == "" || second == "" || first == second
}

// addStray keeps an edit until its INSERT comes. mayBeChosen says that it may belong to the chosen LOB instead.
func (d *delivery) addStray(n name, from *miner.Row, edit redo.Edit, mayBeChosen bool) error {
	earlier := d.strays[n]
	switch {
	case earlier != nil && earlier.certain && !maySameRow(earlier.first, from):
		return d.loseLOB(n, earlier.first)
	case earlier != nil && (earlier.certain || mayBeChosen):
		return nil
	case !mayBeChosen && (!edit.Writes || edit.Offset != 1):
		return d.loseLOB(n, from) // the LOB of a new row is written from its start
	}
	if d.strays == nil {
		d.strays = map[name]*stray{}
	}
	d.strays[n] = &stray{first: from, certain: !mayBeChosen}
	return nil
}

// claimStray settles the strays before the table's next change. wasNamed says that they include a write that names it.
func (d *delivery) claimStray(c *rowChange, wasNamed bool) error {
	s := d.strays[c.table]
	if s == nil {
		return nil
	}
	delete(d.strays, c.table)
	isNext := s.rowsNamed == 0 || s.rowsNamed == 1 && wasNamed
	isInsert := c.op == change.Create && isNext && maySameRow(s.first, c.row)
	isUpdate := c.op == change.Update && c.row.RealRowID() != "" && c.row.RealRowID() == s.first.RealRowID()
	if s.certain && !isInsert && !isUpdate {
		return d.loseLOB(c.table, s.first)
	}
	if c.op != change.Delete {
		c.doubtLOBs()
	}
	return nil
}

// checkStrays finds the strays for which no INSERT came.
func (d *delivery) checkStrays() error {
	for n, s := range d.strays {
		if !s.certain || !d.tables.delivers(n) {
			continue
		}
		if err := d.loseLOB(n, s.first); err != nil {
			return err
		}
	}
	return nil
}

// loseLOB handles a write to an unknown row. Beside work that was taken back, that is no sign of an unknown form.
func (d *delivery) loseLOB(n name, from *miner.Row) error {
	if !d.undone[n] {
		return unreadable{n, from.SCN, errUnknownRow}
	}
	d.options.Log.Warn(errUnknownRow.Error()+", so the table is read again", "table", n.String(), "scn", from.SCN)
	d.tables.restartSnapshot(n, d.end.SCN)
	return nil
}
