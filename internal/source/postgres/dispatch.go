package postgres

import (
	"fmt"
	"slices"

	"github.com/plainrow/plainrow/internal/source"
	"github.com/plainrow/plainrow/internal/source/postgres/pgoutput"
)

// dispatcher decides what a change in the stream means for its table, and puts it in the outbox if it is wanted.
type dispatcher struct {
	options     *source.Options
	publication *publication
	relations   *relations
	tables      *tables
	outbox      *outbox
}

func (d *dispatcher) add(in *transaction, kind byte, body []byte) error {
	switch kind {
	case pgoutput.InsertMessage, pgoutput.UpdateMessage, pgoutput.DeleteMessage:
		return d.addRow(in.origin, kind, body)
	case pgoutput.TruncateMessage:
		// A TRUNCATE may stop the run, so all earlier transactions are stored first, if they still can be.
		if in.atFirstChange() {
			if err := d.outbox.flush(); err != nil {
				return err
			}
		}
		return d.truncate(in.origin, body)
	}
	return fmt.Errorf("the stream has a message of the unknown type %q", kind)
}

func (d *dispatcher) addRow(from origin, kind byte, body []byte) error {
	oid, tuples, err := pgoutput.RelationOf(body)
	if err != nil {
		return err
	}
	rel, t, err := d.relations.route(oid)
	if err != nil || t == nil {
		return err
	}
	p := d.tables.pending.Get(t.OID)
	if p != nil {
		d.tables.await(t.OID, from.XID)
		if !d.tables.pending.Delivers(t.OID) {
			return nil
		}
	}
	layout, err := d.relations.layoutOf(rel, t, from.XID)
	if err != nil {
		return err
	}
	if p != nil && !p.Order.fits(layout) {
		d.tables.restartSnapshot(t.OID) // its progress no longer means the same rows
		return nil
	}
	// Only an update without its whole old row can lack a value.
	mayLack := kind == pgoutput.UpdateMessage && !rel.described.Full
	return d.outbox.addRow(blockEvent{layout: layout, progress: p, origin: from, kind: kind, mayLack: mayLack}, tuples)
}

func (d *dispatcher) truncate(from origin, body []byte) error {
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
		if err := d.truncateTable(from, d.tables.get(oid), emptied); err != nil {
			return err
		}
	}
	return nil
}

func (d *dispatcher) truncateTable(from origin, t *table, emptied []uint32) error {
	p := d.tables.pending.Get(t.OID)
	readAfter := p != nil && p.Fence != nil && p.Fence.Snapshot.sees(from.XID)
	if readAfter && p.Fence.Low == nil && p.Reach == nil {
		return nil // all rows so far were read after it
	}
	for oid, part := range t.Parts {
		if part.Leaf && !slices.Contains(emptied, oid) && !slices.Contains(emptied, t.OID) {
			return d.tables.meetUnlogged(d.options, t, "a TRUNCATE of only some partitions")
		}
	}
	if d.publication.viaRoot && t.Parts != nil {
		d.tables.editParts(t, acceptAnyFile)
	}
	switch {
	case readAfter:
		d.tables.restartSnapshot(t.OID)
	case d.tables.pending.Delivers(t.OID):
		d.outbox.addTruncate(t.name, from)
		d.tables.endSnapshot(t.OID) // an empty table has nothing left to read
	default:
		d.tables.await(t.OID, from.XID)
	}
	return nil
}

// acceptAnyFile keeps the next survey from taking this TRUNCATE for one that the stream has not reported.
func acceptAnyFile(parts map[uint32]part) {
	for oid, p := range parts {
		p.File = 0
		parts[oid] = p
	}
}
