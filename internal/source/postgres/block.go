package postgres

import (
	"bytes"
	"slices"
	"sync"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/source"
	"github.com/plainrow/plainrow/internal/source/postgres/pgoutput"
	"github.com/plainrow/plainrow/internal/source/postgres/row"
	"github.com/plainrow/plainrow/internal/source/snapshot"
)

// decoding is what blocks need on the goroutines that decode them.
type decoding struct {
	options *source.Options
	// lookups compares keys.
	lookups querier
}

func (d *decoding) newOrigin(into *change.Batch, from origin) *change.Origin {
	o := change.Origin{Position: into.Keep(from.at.Append(into.Scratch)), Millis: from.millis}
	if from.XID != 0 {
		o.Transaction, o.Partial = o.Position, from.isPartial
	}
	if d.options.Details {
		o.Details = into.NewRow(len(Details))
		o.Details[0] = change.Value{Int: int64(from.XID)}
		if from.XID == 0 {
			o.Details[0].State = change.Null
		}
	}
	return into.NewOrigin(o)
}

// logBlock is committed changes. It implements source.Rows.
type logBlock struct {
	decoding *decoding
	data     []byte
	events   []blockEvent
	// continues says that the block begins inside a transaction.
	continues bool
}

// blockEvent is a truncate, or else an insert, update or delete.
type blockEvent struct {
	truncated *change.Table
	layout    *row.Layout
	// formula is set if the layout has unsent columns.
	formula *formula
	// progress is set while only some of the table's keys are delivered.
	progress *progress
	origin   origin
	kind     byte
	// hasOldRow says that an update or a delete has all of the old row.
	hasOldRow bool
	// The event's tuples are followed by a row of the values that were read back, if any were.
	start, end, rereadEnd int
}

// needsReread reports whether the event's new row may have values to read back.
func (e *blockEvent) needsReread() bool {
	mayLack := e.kind == pgoutput.UpdateMessage && !e.hasOldRow
	return mayLack || e.formula != nil && e.kind != pgoutput.DeleteMessage && e.layout.SendsKey()
}

// readsBack reports whether a cell of the event's new row is read back.
func (e *blockEvent) readsBack(place int, cell change.Value) bool {
	return isMissing(cell) || slices.Contains(e.layout.Unsent(), place) && e.layout.SendsKey()
}

var logBlocks = sync.Pool{New: func() any { return &logBlock{data: source.NewLogBuffer()} }}

func newLogBlock(d *decoding) *logBlock {
	b := logBlocks.Get().(*logBlock)
	b.decoding = d
	return b
}

func (b *logBlock) add(e blockEvent, tuples []byte) {
	e.start = len(b.data)
	b.data = append(b.data, tuples...)
	e.end = len(b.data)
	e.rereadEnd = e.end
	b.events = append(b.events, e)
}

func (b *logBlock) endsIn(xid uint32) bool {
	return len(b.events) > 0 && b.events[len(b.events)-1].origin.XID == xid
}

// markPartial marks the events of a transaction. 0 is none.
func (b *logBlock) markPartial(xid uint32) {
	for i := 0; xid != 0 && i < len(b.events); i++ {
		if from := &b.events[i].origin; from.XID == xid {
			from.isPartial = true
		}
	}
}

func (b *logBlock) Weight() int { return cap(b.data) }

func (b *logBlock) Release() {
	if source.WorthReusing(b.data) {
		clear(b.events)
		*b = logBlock{data: b.data[:0], events: b.events[:0]}
		logBlocks.Put(b)
	}
}

func (b *logBlock) Decode(into *change.Batch) error {
	d := blockDecoder{batch: into, wantsBefore: b.decoding.options.Before}
	for i := range b.events {
		e := &b.events[i]
		if i == 0 || e.origin != b.events[i-1].origin {
			d.origin = b.decoding.newOrigin(into, e.origin)
		}
		if err := d.decodeEvent(e, b.data[e.start:e.end], b.data[e.end:e.rereadEnd]); err != nil {
			return err
		}
	}
	if d.unjudged == nil {
		return nil
	}
	return d.applyVerdicts(b.decoding.lookups)
}

// blockDecoder turns the events of one block into changes.
type blockDecoder struct {
	batch       *change.Batch
	origin      *change.Origin
	wantsBefore bool
	// unjudged holds the changes to tables in mid-snapshot, so that their keys are compared many at a time.
	unjudged map[*progress]*keyedChanges
}

// keyedChanges has an item in each of its lists for each change.
type keyedChanges struct {
	keys []key
	xids []uint32
	// places are those in the batch.
	places []int
}

func (d *blockDecoder) decodeEvent(e *blockEvent, tuples, reread []byte) error {
	if e.truncated != nil {
		truncate := change.Change{Op: change.Truncate, Table: e.truncated, Origin: d.origin}
		d.batch.Changes = append(d.batch.Changes, truncate)
		return nil
	}
	before, after, err := e.layout.SplitChange(d.batch, tuples)
	if err != nil {
		return err
	}
	if len(reread) > 0 {
		if err := fillIn(d.batch, e, after, reread); err != nil {
			return err
		}
	}
	if e.kind == pgoutput.UpdateMessage && (before == nil || keepsKey(e.layout.Table.Key, before, after)) {
		return d.addUpdate(e, before, after)
	}
	// An update to another key is both of these.
	if before != nil {
		if err := d.add(e, change.Delete, before); err != nil {
			return err
		}
	}
	if after != nil {
		return d.add(e, change.Create, after)
	}
	return nil
}

// keepsKey is false for a table with no key, where only the old row tells a consumer which row has changed.
func keepsKey(key []int, before, after []change.Value) bool {
	for _, i := range key {
		if !bytes.Equal(before[i].Bytes, after[i].Bytes) {
			return false
		}
	}
	return len(key) > 0
}

func (d *blockDecoder) addUpdate(e *blockEvent, before, after []change.Value) error {
	if err := d.add(e, change.Update, after); err != nil {
		return err
	}
	if !d.wantsBefore || before == nil || !e.hasOldRow {
		return nil
	}
	d.batch.Changes[len(d.batch.Changes)-1].Before = before
	return e.layout.Decode(d.batch, before)
}

func (d *blockDecoder) add(e *blockEvent, op change.Op, cells []change.Value) error {
	if e.progress != nil {
		d.noteKey(e, cells)
	}
	c := change.Change{Op: op, Table: e.layout.Table, Row: cells, Origin: d.origin}
	d.batch.Changes = append(d.batch.Changes, c)
	return e.layout.Decode(d.batch, cells)
}

// noteKey takes the next change's cells while they still hold the server's text.
func (d *blockDecoder) noteKey(e *blockEvent, cells []change.Value) {
	if d.unjudged == nil {
		d.unjudged = map[*progress]*keyedChanges{}
	}
	keyed := d.unjudged[e.progress]
	if keyed == nil {
		keyed = new(keyedChanges)
		d.unjudged[e.progress] = keyed
	}
	keyed.keys = append(keyed.keys, e.progress.Order.keyOf(e.layout, cells))
	keyed.xids = append(keyed.xids, e.origin.XID)
	keyed.places = append(keyed.places, len(d.batch.Changes))
}

// applyVerdicts takes out of the batch the changes that the snapshot makes needless.
func (d *blockDecoder) applyVerdicts(server querier) error {
	changes := d.batch.Changes
	verdicts := slices.Repeat([]verdict{deliver}, len(changes))
	for p, keyed := range d.unjudged {
		judged, err := p.judge(server, keyed.keys, keyed.xids)
		if err != nil {
			return err
		}
		for i, place := range keyed.places {
			verdicts[place] = judged[i]
		}
	}
	kept := changes[:0]
	for i, c := range changes {
		if verdicts[i] != deliver {
			c.Origin.Partial = true
		}
		switch verdicts[i] {
		case discard:
			continue
		case deliverTentatively:
			c.Tentative = true
		}
		kept = append(kept, c)
	}
	clear(changes[len(kept):])
	d.batch.Changes = kept
	return nil
}

// snapshotBlock is rows of a table as one snapshot saw them. It implements source.Rows.
type snapshotBlock struct {
	*snapshot.RowBlock
	decoding *decoding
	layout   *row.Layout
	origin   origin
}

func (b *snapshotBlock) Decode(into *change.Batch) error {
	origin := b.decoding.newOrigin(into, b.origin)
	for data := range b.All() {
		cells, err := row.SplitResult(into, data, len(b.layout.Columns))
		if err != nil {
			return err
		}
		if err := b.layout.Decode(into, cells); err != nil {
			return err
		}
		c := change.Change{Op: change.Read, Table: b.layout.Table, Row: cells, Origin: origin}
		into.Changes = append(into.Changes, c)
	}
	return nil
}
