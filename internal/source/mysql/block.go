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
	source  *Source
	data    []byte
	events  []blockEvent
	origins []origin
	// size adds up the weights of the events.
	size int
	// continues says that the block begins inside a transaction.
	continues bool
}

type blockEvent struct {
	image *row.Image
	// progress is set while only some of the table's keys are delivered.
	progress  *progress
	truncated *change.Table
	defined   *change.Definition
	kind      binlog.Type
	end       int
	origin    int
}

var logBlocks = sync.Pool{New: func() any { return &logBlock{data: make([]byte, 0, 2*source.BlockSize+source.BlockSize/4)} }}

func newLogBlock(s *Source) *logBlock {
	b := logBlocks.Get().(*logBlock)
	b.source = s
	return b
}

func (b *logBlock) add(e blockEvent, from *origin, body []byte) {
	if len(b.origins) == 0 || b.origins[len(b.origins)-1].start != from.start {
		b.origins = append(b.origins, *from)
	}
	b.data, b.size = append(b.data, body...), b.size+binlog.Weigh(e.kind, body)
	e.end, e.origin = len(b.data), len(b.origins)-1
	b.events = append(b.events, e)
}

// Weight counts the whole buffer, since many small blocks may wait in line.
func (b *logBlock) Weight() int { return cap(b.data) }

func (b *logBlock) Release() {
	if cap(b.data) <= 4*source.BlockSize {
		clear(b.events)
		*b = logBlock{data: b.data[:0], events: b.events[:0], origins: b.origins[:0]}
		logBlocks.Put(b)
	}
}

func (s *Source) newOrigin(into *change.Batch, from *origin) *change.Origin {
	o := change.Origin{Position: into.Keep(from.start.appendText(into.Scratch)), Millis: from.Millis}
	if s.options.Details {
		o.Details = into.NewRow(len(Details))
		for i, v := range [...]change.Value{{Int: int64(from.ServerID)}, {Int: int64(from.ID.Number)}, {Int: int64(from.xid)}} {
			if o.Details[i] = v; v.Int == 0 {
				o.Details[i].State = change.Null
			}
		}
		o.Details[1].Bytes = into.Keep(append(into.Scratch, from.ID.String()...))
	}
	return into.NewOrigin(o)
}

func (b *logBlock) Decode(into *change.Batch) error {
	d := blockDecoder{Batch: into, wantsBefore: b.source.options.Before}
	start, origin := 0, -1
	for i := range b.events {
		e := &b.events[i]
		if e.origin != origin {
			origin, d.origin = e.origin, b.source.newOrigin(into, &b.origins[e.origin])
		}
		if err := d.decodeEvent(e, b.data[start:e.end]); err != nil {
			err = fmt.Errorf("in the transaction at %s: %w; --resnapshot reads the table again and goes on",
				d.origin.Position, err)
			return tableError(e.image.Name, err)
		}
		start = e.end
	}
	return d.dropUndelivered(b.source.lookups)
}

type blockDecoder struct {
	*change.Batch
	origin      *change.Origin
	wantsBefore bool
	// unplaced holds the changes to tables in mid-snapshot, whose keys must be compared with its progress.
	unplaced map[*progress]*keyedChanges
}

type keyedChanges struct {
	keys    []string
	changes []int
}

func (d *blockDecoder) decodeEvent(e *blockEvent, body []byte) error {
	if e.truncated != nil {
		d.Changes = append(d.Changes, change.Change{Op: change.Truncate, Table: e.truncated, Origin: d.origin})
		return nil
	}
	if e.defined != nil {
		origin := d.NewOrigin(*d.origin)
		origin.Definition = e.defined
		d.Changes = append(d.Changes, change.Change{Op: change.Define, Table: change.Definitions(e.defined.Table.System, e.defined.Table.Database), Origin: origin})
		return nil
	}
	rows, err := e.image.Rows(e.kind, body)
	for err == nil && rows.More() {
		var before, after []change.Value
		if before, after, err = rows.Next(d.Batch); err != nil {
			break
		}
		// Without a key, only the old row tells a consumer which row has changed.
		if key := e.image.Table.Key; before != nil && after != nil && len(key) > 0 && !row.Differ(before, after, key) {
			if err = d.add(e, change.Update, after); err == nil && d.wantsBefore {
				d.Changes[len(d.Changes)-1].Before, err = before, e.image.Decode(d.Batch, before)
			}
			continue
		}
		if before != nil {
			err = d.add(e, change.Delete, before)
		}
		if after != nil && err == nil {
			err = d.add(e, change.Create, after)
		}
	}
	return err
}

func (d *blockDecoder) add(e *blockEvent, op change.Op, cells []change.Value) error {
	if e.progress != nil {
		key, err := e.image.AppendKey(nil, d.Batch, cells)
		if err != nil {
			return err
		}
		if d.unplaced == nil {
			d.unplaced = map[*progress]*keyedChanges{}
		}
		if d.unplaced[e.progress] == nil {
			d.unplaced[e.progress] = &keyedChanges{}
		}
		k := d.unplaced[e.progress]
		k.keys, k.changes = append(k.keys, string(key)), append(k.changes, len(d.Changes))
	}
	d.Changes = append(d.Changes, change.Change{}) // copying a whole Change that was just built stalls the processor
	c := &d.Changes[len(d.Changes)-1]
	c.Op, c.Table, c.Row, c.Origin = op, e.image.Table, cells, d.origin
	return e.image.Decode(d.Batch, cells)
}

// dropUndelivered removes the changes to keys that the snapshot has yet to read.
func (d *blockDecoder) dropUndelivered(server *lookups) error {
	for p, k := range d.unplaced {
		done, err := p.Order.atMost(server, k.keys, p.Done)
		if err != nil {
			return err
		}
		reached, err := p.Order.atMost(server, k.keys, p.Reach)
		if err != nil {
			return err
		}
		for n, i := range k.changes {
			if d.Changes[i].Tentative = !done[n]; !done[n] && !reached[n] {
				d.Changes[i].Table = nil
			}
		}
	}
	if d.unplaced != nil {
		d.Changes = slices.DeleteFunc(d.Changes, func(c change.Change) bool { return c.Table == nil })
	}
	return nil
}
