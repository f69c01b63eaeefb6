package table

import (
	"bytes"
	"fmt"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/sink"
)

// Encoding packs changes into a *Payload.
type Encoding struct {
	// KeepsDeleted says that the values of a deleted row are needed.
	KeepsDeleted bool
}

// Payload is packed changes, in their order.
type Payload struct {
	data []byte
	runs []payloadRun
}

type payloadRun struct {
	layout   *Layout
	end      int
	hasReads bool
}

// Run is consecutive changes of one layout.
type Run struct {
	Layout *Layout
	// Records is for Changes.Add. It is empty for a Truncate.
	Records []byte
	// HasReads says that it begins with a row of a snapshot or a refresh.
	HasReads bool
}

// Runs lends each run in turn.
func (p *Payload) Runs(visit func(Run) bool) {
	start := 0
	for _, run := range p.runs {
		if !visit(Run{Layout: run.layout, Records: p.data[start:run.end], HasReads: run.hasReads}) {
			return
		}
		start = run.end
	}
}

// Recycle implements sink.Payload.
func (p *Payload) Recycle() bool {
	const keptBytes = 4 << 20
	clear(p.runs)
	p.data, p.runs = p.data[:0], p.runs[:0]
	return cap(p.data) <= keptBytes
}

// NewPayload implements sink.Encoding.
func (Encoding) NewPayload() sink.Payload { return new(Payload) }

// InfersFlags implements sink.Encoding.
func (Encoding) InfersFlags() bool { return true }

// Bind implements sink.Encoding.
func (e Encoding) Bind(table *change.Table) (sink.Encoder, error) {
	if table.HoldsDefinitions() {
		return ignorer{}, nil
	}
	layout, err := NewLayout(table)
	if err != nil {
		return nil, err
	}
	return &encoder{layout: layout, keepsDeleted: e.KeepsDeleted}, nil
}

// ignorer passes over the statements that another output has asked for.
type ignorer struct{}

func (ignorer) Encode(sink.Payload, *change.Batch, []change.Change) error { return nil }

type encoder struct {
	layout       *Layout
	keepsDeleted bool
}

func (e *encoder) Encode(into sink.Payload, batch *change.Batch, changes []change.Change) error {
	p := into.(*Payload)
	start := len(p.data)
	for i := range changes {
		var err error
		switch {
		case changes[i].Op == change.Truncate:
			e.endRun(p, start, changes)
			p.runs = append(p.runs, payloadRun{layout: e.layout, end: len(p.data)})
			start = len(p.data)
		case len(e.layout.Key) == 0:
			p.data, err = e.appendKeyless(p.data, batch, changes, i)
		default:
			p.data, err = e.appendKeyed(p.data, batch, changes, i)
		}
		if err != nil {
			return err
		}
	}
	e.endRun(p, start, changes)
	return nil
}

func (e *encoder) endRun(p *Payload, start int, changes []change.Change) {
	if len(p.data) > start {
		p.runs = append(p.runs, payloadRun{e.layout, len(p.data), changes[0].Op == change.Read})
	}
}

func (e *encoder) appendKeyed(dst []byte, batch *change.Batch, changes []change.Change, i int) ([]byte, error) {
	c := &changes[i]
	for _, column := range e.layout.Key {
		if c.Row[column].State == change.Missing {
			return dst, fmt.Errorf("%s: the log lacks the column %s of a changed row, and it is part of the key",
				e.layout, e.layout.Columns[column].Name)
		}
	}
	switch {
	case c.Op == change.Update:
		return e.layout.appendRecord(dst, update, batch, c.Row, true), nil
	case c.Op != change.Delete:
		return e.layout.appendRecord(dst, insert, batch, c.Row, true), nil
	case e.takesOldValues(changes, i+1):
		return e.layout.appendRecord(dst, leave, batch, c.Row, true), nil
	}
	return e.layout.appendRecord(dst, remove, batch, c.Row, e.keepsDeleted), nil
}

// takesOldValues reports whether a change is the second half of an update, and lacks values that the old row has.
func (e *encoder) takesOldValues(changes []change.Change, i int) bool {
	if i == 0 || i == len(changes) || e.layout.Varies {
		return false
	}
	old, now := &changes[i-1], &changes[i]
	if old.Op != change.Delete || now.Op != change.Create || !hasMissing(now.Row) {
		return false
	}
	return bytes.Equal(old.Origin.Position, now.Origin.Position)
}

// appendKeyless knows a row only by all its values.
func (e *encoder) appendKeyless(dst []byte, batch *change.Batch, changes []change.Change, i int) ([]byte, error) {
	c := &changes[i]
	if c.Op == change.Update {
		return dst, fmt.Errorf("%s has no key, and an update does not say which row it changes; "+
			"name the key, on convert with --key", e.layout)
	}
	if c.Op == change.Delete {
		for column := range c.Row {
			if c.Row[column].State == change.Missing {
				return dst, fmt.Errorf("%s has no key, and the log lacks the column %s of a changed row, "+
					"so that row cannot be found; give the table a key", e.layout, e.layout.Columns[column].Name)
			}
		}
		return e.layout.appendRecord(dst, remove, batch, c.Row, true), nil
	}
	row := c.Row
	if hasMissing(row) {
		row = batch.NewRow(len(c.Row))
		copy(row, c.Row)
		if e.takesOldValues(changes, i) {
			change.FillMissing(row, changes[i-1].Row)
		}
		nullMissing(row)
	}
	return e.layout.appendRecord(dst, insert, batch, row, true), nil
}

func nullMissing(row []change.Value) {
	for i := range row {
		if row[i].State == change.Missing {
			row[i] = change.Value{State: change.Null}
		}
	}
}
