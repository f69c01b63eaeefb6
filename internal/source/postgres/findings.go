package postgres

import (
	"maps"
	"reflect"
	"slices"
)

// findings is all that one survey has read of the catalog.
type findings struct {
	all, captured []*listed
	// shapes has one for each captured table. It is the very one that is known unless it was read again.
	shapes map[uint32]*shape
	// seen is the snapshot of the shapes that were read, and judges says whose sightings they can judge.
	seen   visibility
	judges map[uint32]bool
	types  typeShapes
}

// examine adds the shapes of the tables and of their types to a listing.
func examine(server *server, known *tables, all []*listed) (*findings, error) {
	f := &findings{
		all: all, captured: server.selection.captured(all), shapes: map[uint32]*shape{}, judges: map[uint32]bool{},
	}
	for _, t := range f.captured {
		last := known.known.Shapes[t.OID]
		f.shapes[t.OID] = last
		isCurrent := last != nil && last.Version == shapeVersion(t, server.selection.leftOut(t))
		if !isCurrent || known.known.Sightings[t.OID] != nil {
			f.judges[t.OID] = true
		}
	}
	read, seen, err := readShapes(server.control, slices.Collect(maps.Keys(f.judges)))
	if err != nil {
		return nil, err
	}
	f.seen = seen
	for _, t := range f.captured {
		if s := read[t.OID]; s != nil {
			leftOut := server.selection.leftOut(t)
			s.Version = shapeVersion(t, leftOut)
			s.Columns = slices.DeleteFunc(s.Columns, func(c column) bool { return slices.Contains(leftOut, c.Name) })
			f.shapes[t.OID] = s
			continue
		}
		delete(f.judges, t.OID)
		if f.shapes[t.OID] == nil {
			f.shapes[t.OID] = new(shape) // it is dropped, as the next listing will show
		}
	}
	f.types, err = readTypeShapes(server.control, f.shapes)
	return f, err
}

// comparison returns nil if the table's shape is not known.
func (f *findings) comparison(known *tables, t *table) *comparison {
	before := known.known.Shapes[t.OID]
	if before == nil {
		return nil
	}
	c := &comparison{
		before: before, after: f.shapes[t.OID], typesBefore: known.known.TypeShapes, typesAfter: f.types, key: t.Key,
	}
	for _, s := range known.known.Sightings[t.OID] {
		if f.canJudge(t.OID, s) {
			c.sightings = append(c.sightings, s)
		}
	}
	return c
}

func (f *findings) canJudge(oid uint32, s sighting) bool { return f.judges[oid] && s.precedes(f.seen) }

// changesTypesOf reports whether DDL has touched a type of the table's columns.
func (f *findings) changesTypesOf(oid uint32, before typeShapes) bool {
	for _, c := range f.shapes[oid].Columns {
		for _, inner := range f.types.within(c.Type) {
			if !reflect.DeepEqual(before[inner], f.types[inner]) {
				return true
			}
		}
	}
	return false
}
