package verify

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/inspect/readback"
)

// stream is what is known of one ordered run of records: a folder's files, or a partition. It counts them from 1.
type stream struct {
	// voided is the last t record, and lastUpdate the last u.
	count, voided, lastUpdate int64
	// layoutFrom is the first of the records that are known to share a layout with the last.
	layoutFrom int64
	columns    []columnHistory
}

type columnHistory struct {
	// typedFrom is the record from which the column is known to have had its present type, or 0.
	// Only records before it are forgiven another.
	typedFrom int64
	// firstForeign is the first record that lacks the column or has another kind of value in it, or 0.
	firstForeign int64
	// lacked says that some record has no field for the column.
	lacked bool
}

func (s *stream) note(at Place, r *readback.Record, omitsNulls bool) {
	s.count++
	if !at.SameLayout {
		s.layoutFrom = s.count
	}
	if r.Op == change.Truncate {
		s.voided = s.count
		clear(s.columns)
		return
	}
	if r.Op == change.Update {
		s.lastUpdate = s.count
	}
	for i, cell := range r.Cells {
		c := &s.columns[i]
		if cell.Fit == readback.Foreign && cell.Null {
			c.lacked = true
		}
		switch {
		case cell.Fit == readback.Foreign && (!cell.Null || !omitsNulls):
			c.firstForeign = cmp.Or(c.firstForeign, s.count)
		case cell.Fit == readback.Current && !cell.Null && !cell.Missing:
			c.typedFrom = cmp.Or(c.typedFrom, s.layoutFrom)
		}
	}
}

func (c columnHistory) isEarly(index int64) bool { return c.typedFrom == 0 || index < c.typedFrom }

// admit reports whether a record still counts, and marks its early values.
func (s *stream) admit(e *entry) bool {
	for i, d := range e.digests {
		if d&(foreign|rounded) != 0 && s.columns[i].isEarly(e.index) {
			e.digests[i] |= early
		}
	}
	return e.index > s.voided
}

// olderColumns lists the columns that a keyless table's rows cannot be known by,
// since some records are older than their type.
func (c *comparison) olderColumns() (older []int) {
	if c.keyed() {
		return nil
	}
	for _, i := range c.identifying {
		for _, s := range c.streams {
			if h := s.columns[i]; h.firstForeign > 0 && h.isEarly(h.firstForeign) {
				older = append(older, i)
				break
			}
		}
	}
	return older
}

// checkReplay refuses records that cannot be tied to rows.
func (c *comparison) checkReplay() error {
	for _, s := range c.streams {
		if !c.keyed() && s.lastUpdate > s.voided {
			return errors.New("its records hold updates, but no key says of which row; " +
				"keep the key in --columns, or run with --resnapshot if the table has lost it")
		}
		for _, i := range c.layout.Key {
			if s.columns[i].lacked {
				return fmt.Errorf("some records lack its key column %s; give verify the flags of the run, "+
					"or run with --resnapshot if the key has changed", c.layout.Columns[i].Name)
			}
		}
	}
	return nil
}
