package mysql

import (
	"fmt"
	"slices"
	"sync"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/source"
	"github.com/plainrow/plainrow/internal/source/mysql/binlog"
	"github.com/plainrow/plainrow/internal/source/mysql/row"
)

// logBlock is committed row events. It implements source.Rows.
type logBlock struct {
	options *source.Options
	lookups *lookups

	data    []byte
	events  []blockEvent
	origins []origin
	// size adds up the weights of the events.
	size int
	// continues says that the block begins inside a transaction.
	continues bool
}

// blockEvent has one of image, truncated and defined.
type blockEvent struct {
	image *row.Image
	// progress is set while only some of the table's keys are delivered.
	progress  *progress
	truncated *change.Table
	defined   *change.Definition
	kind      binlog.Type
	// end and origin are places in the block's data and origins.
	end    int
	origin int
}

var logBlocks = sync.Pool{New: func() any { return &logBlock{data: source.NewLogBuffer()} }}

func newLogBlock(options *source.Options, lookups *lookups) *logBlock {
	b := logBlocks.Get().(*logBlock)
	b.options, b.lookups = options, lookups
	return b
}

// endsIn reports whether the latest event has an origin. One of plainrow's own has the start of the next transaction.
func (b *logBlock) endsIn(from *origin) bool {
	if len(b.origins) == 0 {
		return false
	}
	last := &b.origins[len(b.origins)-1]
	return last.start == from.start && last.isOwn == from.isOwn
}

func (b *logBlock) add(e blockEvent, from *origin, body []byte) {
	if !b.endsIn(from) {
		b.origins = append(b.origins, *from)
	}
	b.data = append(b.data, body...)
	b.size += binlog.Weigh(e.kind, body)
	e.end, e.origin = len(b.data), len(b.origins)-1
	b.events = append(b.events, e)
}

// Weight counts the whole buffer, since many small blocks may wait in line.
func (b *logBlock) Weight() int { return cap(b.data) }

func (b *logBlock) Release() {
	if source.WorthReusing(b.data) {
		clear(b.events)
		*b = logBlock{data: b.data[:0], events: b.events[:0], origins: b.origins[:0]}
		logBlocks.Put(b)
	}
}

func (b *logBlock) Decode(into *change.Batch) error {
	d := blockDecoder{batch: into, wantsBefore: b.options.Before}
	start, origin := 0, -1
	for i := range b.events {
		e := &b.events[i]
		if e.origin != origin {
			origin = e.origin
			d.origin = b.origins[origin].decode(into, b.options.Details)
		}
		if err := d.decodeEvent(e, b.data[start:e.end]); err != nil {
			err = fmt.Errorf("in the transaction at %s: %w; --resnapshot reads the table again and goes on",
				d.origin.Position, err)
			return tableError(e.image.Name, err)
		}
		start = e.end
	}
	return d.dropUndelivered(b.lookups)
}

// decode gives the values of Details too, if they are wanted.
func (o *origin) decode(into *change.Batch, details bool) *change.Origin {
	decoded := change.Origin{Position: into.Keep(o.start.appendText(into.Scratch)), Millis: o.Millis}
	if !o.isOwn {
		decoded.Transaction, decoded.Partial = decoded.Position, o.isPartial
	}
	if !details {
		return into.NewOrigin(decoded)
	}
	decoded.Details = into.NewRow(len(Details))
	for i, number := range [...]uint64{uint64(o.ServerID), o.ID.Number, o.xid} {
		decoded.Details[i] = change.Value{Int: int64(number)}
		if number == 0 {
			decoded.Details[i].State = change.Null
		}
	}
	decoded.Details[1].Bytes = into.Keep(append(into.Scratch, o.ID.String()...))
	return into.NewOrigin(decoded)
}

// blockDecoder turns the events of one block into changes.
type blockDecoder struct {
	batch       *change.Batch
	origin      *change.Origin
	wantsBefore bool
	// inSnapshot holds the changes to tables in mid-snapshot, whose keys must be compared with its progress.
	inSnapshot map[*progress]*keyedChanges
}

type keyedChanges struct {
	keys []string
	// changes are places in the batch.
	changes []int
}

func (d *blockDecoder) decodeEvent(e *blockEvent, body []byte) error {
	b := d.batch
	switch {
	case e.truncated != nil:
		b.Changes = append(b.Changes, change.Change{Op: change.Truncate, Table: e.truncated, Origin: d.origin})
		return nil
	case e.defined != nil:
		origin := b.NewOrigin(*d.origin)
		origin.Definition = e.defined
		table := change.Definitions(e.defined.Table.System, e.defined.Table.Database)
		b.Changes = append(b.Changes, change.Change{Op: change.Define, Table: table, Origin: origin})
		return nil
	}
	return d.decodeRows(e, body)
}

func (d *blockDecoder) decodeRows(e *blockEvent, body []byte) error {
	rows, err := e.image.Rows(e.kind, body)
	if err != nil {
		return err
	}
	key := e.image.Table.Key
	for rows.More() {
		before, after, err := rows.Next(d.batch)
		switch {
		case err != nil:
		case before == nil:
			err = d.add(e, change.Create, after)
		case after == nil:
			err = d.add(e, change.Delete, before)
		case len(key) > 0 && !row.Differ(before, after, key):
			err = d.addUpdate(e, before, after)
		default:
			err = d.addReplacement(e, before, after)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (d *blockDecoder) addUpdate(e *blockEvent, before, after []change.Value) error {
	if err := d.add(e, change.Update, after); err != nil {
		return err
	}
	if !d.wantsBefore {
		return nil
	}
	d.batch.Changes[len(d.batch.Changes)-1].Before = before
	return e.image.Decode(d.batch, before)
}

// addReplacement is for an update of the key, or with no key. Only the old row then tells which row has changed.
func (d *blockDecoder) addReplacement(e *blockEvent, before, after []change.Value) error {
	if err := d.add(e, change.Delete, before); err != nil {
		return err
	}
	return d.add(e, change.Create, after)
}

func (d *blockDecoder) add(e *blockEvent, op change.Op, cells []change.Value) error {
	if e.progress != nil {
		if err := d.noteKey(e, cells); err != nil {
			return err
		}
	}
	b := d.batch
	b.Changes = append(b.Changes, change.Change{}) // copying a whole Change that was just built stalls the processor
	c := &b.Changes[len(b.Changes)-1]
	c.Op, c.Table, c.Row, c.Origin = op, e.image.Table, cells, d.origin
	return e.image.Decode(b, cells)
}

// noteKey is for the change that is appended next.
func (d *blockDecoder) noteKey(e *blockEvent, cells []change.Value) error {
	key, err := e.image.AppendKey(nil, d.batch, cells)
	if err != nil {
		return err
	}
	if d.inSnapshot == nil {
		d.inSnapshot = map[*progress]*keyedChanges{}
	}
	if d.inSnapshot[e.progress] == nil {
		d.inSnapshot[e.progress] = &keyedChanges{}
	}
	k := d.inSnapshot[e.progress]
	k.keys = append(k.keys, string(key))
	k.changes = append(k.changes, len(d.batch.Changes))
	return nil
}

// dropUndelivered removes the changes to keys that the snapshot has yet to read.
// Those within its reach stay as tentative, for an output that a crash may have left with their rows.
func (d *blockDecoder) dropUndelivered(server *lookups) error {
	if d.inSnapshot == nil {
		return nil
	}
	changes := d.batch.Changes
	for p, k := range d.inSnapshot {
		done, err := p.Order.atMost(server, k.keys, p.Done)
		if err != nil {
			return err
		}
		reached, err := p.Order.atMost(server, k.keys, p.Reach)
		if err != nil {
			return err
		}
		for n, i := range k.changes {
			changes[i].Tentative = !done[n]
			if !done[n] {
				changes[i].Origin.Partial = true
			}
			if !done[n] && !reached[n] {
				changes[i].Table = nil // which marks it for the deletion below
			}
		}
	}
	d.batch.Changes = slices.DeleteFunc(changes, func(c change.Change) bool { return c.Table == nil })
	return nil
}
