package postgres

import (
	"fmt"
	"slices"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/source"
	"github.com/plainrow/plainrow/internal/source/postgres/pgoutput"
	"github.com/plainrow/plainrow/internal/source/postgres/row"
)

// dispatcher decides what a change in the stream means for its table, and puts it in the outbox if it is wanted.
type dispatcher struct {
	options     *source.Options
	publication *publication
	relations   *relations
	tables      *tables
	outbox      *outbox

	scratch change.Batch
}

func (d *dispatcher) add(in *transaction, kind byte, body []byte) error {
	switch kind {
	case pgoutput.InsertMessage, pgoutput.UpdateMessage, pgoutput.DeleteMessage:
		return d.addRow(in, kind, body)
	case pgoutput.TruncateMessage:
		// A TRUNCATE may stop the run, so all earlier transactions are stored first, if they still can be.
		if in.atFirstChange() {
			if err := d.outbox.flush(); err != nil {
				return err
			}
		}
		return d.truncate(in, body)
	}
	return fmt.Errorf("the stream has a message of the unknown type %q", kind)
}

func (d *dispatcher) addRow(in *transaction, kind byte, body []byte) error {
	from := in.origin
	oid, tuples, err := pgoutput.RelationOf(body)
	if err != nil {
		return err
	}
	rel, t, err := d.relations.route(oid)
	if err != nil || t == nil {
		return err
	}
	if oid != t.OID {
		t = d.notePartition(t, oid, kind, from.XID)
	}
	p := d.tables.pending.Get(t.OID)
	if p != nil {
		d.tables.await(t.OID, from.XID)
		if !d.tables.pending.Delivers(t.OID) {
			d.outbox.markPartial(in)
			return nil
		}
	}
	layout, err := d.relations.layoutOf(rel, t, from.XID)
	if err != nil {
		return err
	}
	if rel.hasOtherKey && d.truncatesFirst(t) {
		d.options.Log.Info("the key has changed, so the table is read again", "table", t.String())
		d.tables.restartSnapshot(t.OID)
		rel.idsChecked = false // the next survey may find this key, and yet the same table
		d.outbox.markPartial(in)
		return nil
	}
	if layout.HasEnums() {
		d.sightLabels(t, layout, tuples, from.XID)
	}
	if p.refreshes() {
		p = nil // all changes are delivered
	}
	if p != nil && !p.Order.fits(layout) {
		d.tables.restartSnapshot(t.OID) // its progress no longer means the same rows
		d.outbox.markPartial(in)
		return nil
	}
	return d.outbox.addRow(blockEvent{
		layout: layout, formula: rel.formula, progress: p, origin: from, kind: kind, hasOldRow: rel.described.Full,
	}, tuples, in)
}

// truncatesFirst reports whether the outputs hold the table's rows under its key, and so can take another only
// after a truncate. Streams get the changes with the new key at once, and the truncate after the next survey.
func (d *dispatcher) truncatesFirst(t *table) bool {
	return takesAlters(d.options, t.name) && d.options.Rewrites.For(t.forPatterns()) != source.IgnoreRewrites
}

// notePartition keeps track of a partition's rows. It returns the table, which that may replace.
func (d *dispatcher) notePartition(t *table, oid uint32, kind byte, xid uint32) *table {
	if kind == pgoutput.DeleteMessage {
		delete(d.tables.filled, oid)
	} else {
		d.tables.setEmpty(oid, false)
	}
	p := t.Parts[oid]
	if !p.Unsurveyed || p.FirstWriter != 0 && int32(p.FirstWriter-xid) <= 0 {
		return t
	}
	p.FirstWriter = xid
	d.tables.editParts(t, func(parts map[uint32]part) { parts[oid] = p })
	return d.tables.get(t.OID)
}

// sightLabels notes new labels of enums, which may be renamed before a survey has seen them.
func (d *dispatcher) sightLabels(t *table, layout *row.Layout, tuples []byte, xid uint32) {
	d.scratch.Reset()
	layout.UnknownLabels(&d.scratch, tuples, func(column, label string) {
		if len(d.tables.known.Sightings[t.OID]) >= mostSightings {
			label = impossibleLabel
		}
		d.tables.sight(t.OID, sighting{XID: xid, LabelOf: column, Label: label})
	})
}

func (d *dispatcher) truncate(in *transaction, body []byte) error {
	emptied, err := pgoutput.ParseTruncate(body)
	if err != nil {
		return err
	}
	var roots []uint32
	for _, oid := range emptied {
		_, t, err := d.relations.route(oid)
		if err != nil {
			return err
		}
		if t != nil && !slices.Contains(roots, t.OID) {
			roots = append(roots, t.OID)
		}
	}
	for _, oid := range roots {
		if err := d.truncateTable(in, d.tables.get(oid), emptied); err != nil {
			return err
		}
	}
	return nil
}

func (d *dispatcher) truncateTable(in *transaction, t *table, emptied []uint32) error {
	if d.tables.pending.Has(t.OID) && !d.tables.pending.Get(t.OID).refreshes() {
		d.outbox.markPartial(in)
	}
	from := in.origin
	takesRows, leavesRows := d.emptyPartitions(t, emptied)
	p := d.tables.pending.Get(t.OID)
	readAfter := p != nil && !p.Refreshes && p.Fence != nil && p.Fence.Snapshot.sees(from.XID)
	switch {
	case readAfter && p.Fence.Low == nil && p.Reach == nil:
		return nil // all rows so far were read after it
	case leavesRows && takesRows:
		return d.tables.meetUnlogged(d.options, t, "a TRUNCATE of only some partitions")
	case leavesRows:
		return nil
	}
	if d.publication.viaRoot && t.Parts != nil {
		d.tables.editParts(t, acceptAnyFile)
	}
	switch {
	case readAfter:
		d.tables.restartSnapshot(t.OID)
	case p.refreshes():
		// The refresh goes on, since this transaction may also have written values from before the DDL.
		d.outbox.addTruncate(t.name, from)
		d.tables.await(t.OID, from.XID)
	case d.tables.pending.Delivers(t.OID):
		d.outbox.addTruncate(t.name, from)
		d.tables.endSnapshot(t.OID) // an empty table has nothing left to read
	default:
		d.tables.await(t.OID, from.XID)
	}
	return nil
}

// emptyPartitions notes a TRUNCATE of partitions. It reports whether those, and whether the others, may have had rows.
func (d *dispatcher) emptyPartitions(t *table, emptied []uint32) (takesRows, leavesRows bool) {
	if slices.Contains(emptied, t.OID) {
		return true, false
	}
	for oid, part := range t.Parts {
		switch {
		case !part.Leaf, d.tables.known.Empty[oid]:
		case slices.Contains(emptied, oid):
			takesRows = true
			d.tables.setEmpty(oid, true)
			delete(d.tables.filled, oid)
		default:
			leavesRows = true
		}
	}
	return takesRows, leavesRows
}

// acceptAnyFile keeps the next survey from taking this TRUNCATE for one that the stream has not reported.
func acceptAnyFile(parts map[uint32]part) {
	for oid, p := range parts {
		p.File = 0
		parts[oid] = p
	}
}
