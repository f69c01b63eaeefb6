package postgres

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/source/postgres/pgoutput"
	"github.com/plainrow/plainrow/internal/source/postgres/row"
	"github.com/plainrow/plainrow/internal/source/postgres/wire"
)

// relation is a table or a partition as the stream last described it.
type relation struct {
	pgoutput.Relation
	types []pgoutput.Type
	// describedIn is the transaction that brought the description.
	describedIn uint32
	// goneBy, if set, is a position after which the stream has no more changes to it, since it is dropped.
	goneBy wire.LSN
	// root is the captured table that it belongs to, or 0. It is valid while routing is the session's.
	root    uint32
	routing int
	// layout was made while the root was known as madeFor.
	layout  *row.Layout
	madeFor *table
}

func (r *reader) addRelation(body []byte) error {
	const unrouted = -1
	types := r.announcing
	r.announcing = nil
	described, err := pgoutput.ParseRelation(body)
	if err != nil {
		return err
	}
	rel := r.relations[described.OID]
	if rel == nil || !reflect.DeepEqual(rel.Relation, described) {
		rel = &relation{Relation: described, types: types, routing: unrouted}
		r.relations[described.OID] = rel
	}
	rel.describedIn, rel.goneBy = r.begun.XID, 0
	return nil
}

// forgetDropped lets go of the relations that a listing lacks, once the stream can bring no more changes to them.
func (r *reader) forgetDropped(all []*listed) error {
	exists := map[uint32]bool{}
	for _, t := range all {
		exists[t.OID] = true
		for _, p := range t.parts {
			exists[p.OID] = true
		}
	}
	var unlisted []uint32
	for oid, rel := range r.relations {
		if rel.goneBy == 0 && !exists[oid] {
			unlisted = append(unlisted, oid)
		} else if rel.goneBy != 0 && rel.goneBy <= r.at.LSN {
			delete(r.relations, oid)
		}
	}
	if unlisted == nil {
		return nil
	}
	rows, err := r.control.Query("SELECT pg_current_snapshot(), pg_current_wal_insert_lsn(), " +
		"array_to_string(ARRAY(SELECT unnest(" + oidArray(unlisted) + ") EXCEPT SELECT oid FROM pg_class), ' ')")
	if err != nil {
		return err
	}
	seen := parseSnapshot(rows[0][0])
	end, err := wire.ParseLSN(rows[0][1])
	for oid := range strings.FieldsSeq(rows[0][2]) {
		// A new table is in the stream a moment before queries see it.
		if rel := r.relations[parseOID(oid)]; seen.sees(rel.describedIn) {
			rel.goneBy = end
		}
	}
	return err
}

// route returns a relation and its captured table, which is nil if its changes are not wanted.
func (r *reader) route(oid uint32) (*relation, *table, error) {
	rel := r.relations[oid]
	if rel == nil {
		return nil, nil, fmt.Errorf("the stream has a change to the undescribed table %d", oid)
	}
	if rel.routing != r.routing {
		var err error
		if rel.root, err = r.findRoot(rel); err != nil {
			return nil, nil, err
		}
		rel.routing = r.routing
	}
	return rel, r.tables.known.Captured[rel.root], nil
}

func (r *reader) findRoot(rel *relation) (uint32, error) {
	captured := r.tables.known.Captured
	if captured[rel.OID] != nil {
		return rel.OID, nil
	}
	for _, t := range captured {
		if _, has := t.Parts[rel.OID]; has {
			return t.OID, nil
		}
	}
	rows, err := r.query(fmt.Sprintf("SELECT pg_partition_root(oid)::oid FROM pg_class WHERE oid = %d", rel.OID))
	if err != nil {
		return 0, err
	}
	if len(rows) == 0 {
		return 0, r.checkVanishedPartition(rel)
	}
	root := captured[parseOID(rows[0][0])]
	if root == nil {
		return 0, nil
	}
	r.editParts(root, func(parts map[uint32]part) { parts[rel.OID] = part{Leaf: true, Unsurveyed: true} })
	return root.OID, nil
}

func (r *reader) editParts(t *table, edit func(map[uint32]part)) {
	edited := *t
	edited.Parts = map[uint32]part{}
	maps.Copy(edited.Parts, t.Parts)
	edit(edited.Parts)
	r.tables.set(&edited)
}

// checkVanishedPartition meets a table that was made, written and dropped between two surveys.
// In our own publication that can only have been a partition.
func (r *reader) checkVanishedPartition(rel *relation) error {
	for _, t := range r.tables.known.Captured {
		alike := t.Columns != nil && !slices.ContainsFunc(rel.Columns, func(c pgoutput.Column) bool { return !slices.Contains(t.Columns, c.Name) })
		if alike && r.owns(r.at.Publication) {
			if err := r.unlogged(t, "a partition that was made and dropped again"); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *reader) unlogged(t *table, cause string) error {
	if !r.tables.pending[t.OID].delivers() {
		return nil
	}
	resnapshot, err := r.options.OnUnlogged(t.name, cause)
	if resnapshot {
		r.restartSnapshot(t.OID)
	}
	return err
}

func (s *Source) columnless(n name) change.Table {
	return change.Table{System: "postgresql", Database: s.config.Connection.Database, Schema: n.Schema, Name: n.Table}
}

func (r *reader) newLayout(t *table, columns []pgoutput.Column, order, key []string) (*row.Layout, error) {
	return row.NewLayout(r.columnless(t.name), columns, order, key, r.lookups)
}

func (r *reader) layoutOf(rel *relation, t *table) (_ *row.Layout, err error) {
	if rel.madeFor == t {
		return rel.layout, nil
	}
	key, order := t.Key, t.Columns
	if !rel.Full && !slices.Equal(slices.Sorted(slices.Values(key)), slices.Sorted(slices.Values(rel.Identity))) {
		key = rel.Identity
	}
	if rel.OID == t.OID {
		order = nil
	}
	r.types.announced = rel.types
	if rel.layout, err = r.newLayout(t, rel.Columns, order, key); err == nil {
		rel.madeFor = t
	}
	return rel.layout, err
}

func (r *reader) truncate(body []byte) error {
	oids, err := pgoutput.ParseTruncate(body)
	var roots []uint32
	for i := 0; i < len(oids) && err == nil; i++ {
		var t *table
		if _, t, err = r.route(oids[i]); t != nil && !slices.Contains(roots, t.OID) {
			roots = append(roots, t.OID)
		}
	}
	for i := 0; i < len(roots) && err == nil; i++ {
		err = r.truncateTable(r.tables.known.Captured[roots[i]], oids)
	}
	return err
}

func (r *reader) truncateTable(t *table, emptied []uint32) error {
	p := r.tables.pending[t.OID]
	readAfter := p != nil && p.Fence != nil && p.Fence.Snapshot.sees(r.current.XID)
	if readAfter && p.Fence.Low == nil && p.Reach == nil {
		return nil // all rows so far were read after it
	}
	for oid, part := range t.Parts {
		if part.Leaf && !slices.Contains(emptied, oid) && !slices.Contains(emptied, t.OID) {
			return r.unlogged(t, "a TRUNCATE of only some partitions")
		}
	}
	if r.publication.viaRoot && t.Parts != nil {
		r.editParts(t, func(parts map[uint32]part) {
			for oid, p := range parts {
				p.File = 0
				parts[oid] = p
			}
		})
	}
	switch {
	case readAfter:
		r.restartSnapshot(t.OID)
	case p.delivers():
		r.addTruncate(t.name, r.current.origin)
		r.tables.setProgress(t.OID, nil)
		delete(r.scans, t.OID)
	default:
		r.scans[t.OID].await(r.current.XID)
	}
	return nil
}
