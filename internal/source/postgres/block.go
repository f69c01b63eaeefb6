package postgres

import (
	"bytes"
	"slices"
	"sync"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/source"
	"github.com/plainrow/plainrow/internal/source/postgres/pgoutput"
	"github.com/plainrow/plainrow/internal/source/postgres/row"
)

// logBlock is committed changes. It implements source.Rows.
type logBlock struct {
	source *Source
	data   []byte
	events []blockEvent
	// continues says that the block begins inside a transaction.
	continues bool
}

type blockEvent struct {
	layout *row.Layout
	// progress is set while only some of the table's keys are delivered.
	progress  *progress
	truncated *change.Table
	origin    origin
	kind      byte
	mayLack   bool
	// The event's tuples are followed by a row of the values that were read back, if any were.
	start, end, rereadEnd int
}

var logBlocks = sync.Pool{New: func() any { return &logBlock{data: make([]byte, 0, 9*source.BlockSize/4)} }}

func newLogBlock(s *Source) *logBlock {
	b := logBlocks.Get().(*logBlock)
	b.source = s
	return b
}

func (b *logBlock) add(e blockEvent, from origin, tuples []byte) {
	e.origin, e.start = from, len(b.data)
	b.data = append(b.data, tuples...)
	e.end, e.rereadEnd = len(b.data), len(b.data)
	b.events = append(b.events, e)
}

func (b *logBlock) Weight() int { return cap(b.data) }

func (b *logBlock) Release() {
	if cap(b.data) <= 4*source.BlockSize {
		clear(b.events)
		*b = logBlock{data: b.data[:0], events: b.events[:0]}
		logBlocks.Put(b)
	}
}

func (s *Source) newOrigin(into *change.Batch, from origin) *change.Origin {
	o := change.Origin{Position: into.Keep(from.at.Append(into.Scratch)), Millis: from.millis}
	if s.options.Details {
		o.Details = into.NewRow(len(Details))
		if o.Details[0] = (change.Value{Int: int64(from.XID)}); from.XID == 0 {
			o.Details[0].State = change.Null
		}
	}
	return into.NewOrigin(o)
}

func (b *logBlock) Decode(into *change.Batch) error {
	d := blockDecoder{Batch: into, wantsBefore: b.source.options.Before}
	for i := range b.events {
		e := &b.events[i]
		if i == 0 || e.origin != b.events[i-1].origin {
			d.origin = b.source.newOrigin(into, e.origin)
		}
		if e.truncated != nil {
			into.Changes = append(into.Changes, change.Change{Op: change.Truncate, Table: e.truncated, Origin: d.origin})
		} else if err := d.decodeEvent(e, b.data[e.start:e.end], b.data[e.end:e.rereadEnd]); err != nil {
			return err
		}
	}
	for p, changes := range d.unplaced {
		if err := p.place(b.source.lookups, changes, into.Changes); err != nil {
			return err
		}
	}
	if d.unplaced != nil {
		into.Changes = slices.DeleteFunc(into.Changes, func(c change.Change) bool { return c.Table == nil })
	}
	return nil
}

type blockDecoder struct {
	*change.Batch
	origin      *change.Origin
	wantsBefore bool
	// unplaced holds the changes to tables in mid-snapshot.
	unplaced map[*progress][]keyedChange
}

func (d *blockDecoder) decodeEvent(e *blockEvent, tuples, reread []byte) error {
	before, after, err := e.layout.SplitChange(d.Batch, tuples)
	if err == nil && len(reread) > 0 {
		err = fillIn(d.Batch, after, reread)
	}
	if err != nil {
		return err
	}
	if e.kind == pgoutput.UpdateMessage && (before == nil || keepsKey(e.layout.Table.Key, before, after)) {
		if err = d.add(e, change.Update, after); err == nil && d.wantsBefore && before != nil && !e.mayLack {
			d.Changes[len(d.Changes)-1].Before, err = before, e.layout.Decode(d.Batch, before)
		}
		return err
	}
	if before != nil {
		err = d.add(e, change.Delete, before)
	}
	if after != nil && err == nil {
		err = d.add(e, change.Create, after)
	}
	return err
}

// keepsKey is false for a table with no key, where only the old row tells a consumer which row has changed.
func keepsKey(key []int, before, after []change.Value) bool {
	return len(key) > 0 && !slices.ContainsFunc(key, func(i int) bool { return !bytes.Equal(before[i].Bytes, after[i].Bytes) })
}

func (d *blockDecoder) add(e *blockEvent, op change.Op, cells []change.Value) error {
	if p := e.progress; p != nil {
		if d.unplaced == nil {
			d.unplaced = map[*progress][]keyedChange{}
		}
		d.unplaced[p] = append(d.unplaced[p], keyedChange{p.Order.keyOf(e.layout, cells), e.origin.XID, len(d.Changes)})
	}
	d.Changes = append(d.Changes, change.Change{Op: op, Table: e.layout.Table, Row: cells, Origin: d.origin})
	return e.layout.Decode(d.Batch, cells)
}

// snapshotBlock is rows of a table as one snapshot saw them. It implements source.Rows.
type snapshotBlock struct {
	*source.RowBlock
	source *Source
	layout *row.Layout
	origin origin
}

func (b *snapshotBlock) Decode(into *change.Batch) error {
	origin := b.source.newOrigin(into, b.origin)
	for data := range b.All() {
		cells, err := row.SplitResult(into, data, len(b.layout.Columns))
		if err == nil {
			err = b.layout.Decode(into, cells)
		}
		if err != nil {
			return err
		}
		into.Changes = append(into.Changes, change.Change{Op: change.Read, Table: b.layout.Table, Row: cells, Origin: origin})
	}
	return nil
}
