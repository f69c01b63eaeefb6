package metadata

import (
	"errors"
	"slices"

	"github.com/apache/iceberg-go"
)

// IsIn says whether the update has been applied to a version.
func (u *Update) IsIn(t *Table) bool {
	if u.Snapshot != nil {
		return t.Snapshot(u.Snapshot.ID) != nil
	}
	return !slices.ContainsFunc(u.Expired, func(id int64) bool { return t.Snapshot(id) != nil })
}

// WasNeverIn says whether a version without the update proves that no version before it had it.
// A snapshot may have been committed, and have expired since.
func (u *Update) WasNeverIn(t *Table) bool {
	if u.Snapshot == nil || t.LastSequence < u.Snapshot.Sequence {
		return true
	}
	return slices.ContainsFunc(t.Snapshots, func(s Snapshot) bool { return s.Sequence == u.Snapshot.Sequence })
}

// Result checks that a version has all of an update with a snapshot, and returns the table as the update left it.
// The version may be a later one. An update that is made for the result then does not fit, and so the writer never
// builds on a snapshot that it has not seen.
func (u *Update) Result(t *Table) (*Table, error) {
	planned := u.Apply(u.Base)
	if !u.IsIn(t) || t.UUID != planned.UUID {
		return nil, errors.New("the catalog has accepted the snapshot, but does not have it")
	}
	if !t.hasShapeOf(planned) {
		return nil, errors.New("the catalog has the snapshot, but not its schema or its partition spec")
	}
	if t.SnapshotID != planned.SnapshotID {
		if t.SnapshotID == u.Base.SnapshotID && t.LastSequence == planned.LastSequence {
			return nil, errors.New("the catalog has the snapshot, but not as the current one")
		}
		return planned, nil
	}
	if t.SchemaID != planned.SchemaID || t.SpecID != planned.SpecID {
		if t.SchemaID == u.Base.SchemaID && t.SpecID == u.Base.SpecID {
			return nil, errors.New("the catalog has the snapshot, but has not changed the schema or the partition spec")
		}
		return planned, nil
	}
	for key := range u.Properties {
		if _, isSet := t.Properties[key]; !isSet {
			return nil, errors.New("the catalog has the snapshot, but not the property " + key)
		}
	}
	return t, nil
}

// hasShapeOf says whether the table has the current schema and spec of another, under the same IDs.
func (t *Table) hasShapeOf(other *Table) bool {
	schema, errSchema := t.Schema(other.SchemaID)
	wantedSchema, errWantedSchema := other.Schema(other.SchemaID)
	spec, errSpec := t.Spec(other.SpecID)
	wantedSpec, errWantedSpec := other.Spec(other.SpecID)
	if errors.Join(errSchema, errWantedSchema, errSpec, errWantedSpec) != nil {
		return false
	}
	sameColumn := func(a, b iceberg.NestedField) bool {
		return a.ID == b.ID && a.Name == b.Name && a.Type.Equals(b.Type)
	}
	sameField := func(a, b SpecField) bool { return a.SameAs(b) && a.ID == b.ID }
	return slices.EqualFunc(schema.Fields(), wantedSchema.Fields(), sameColumn) &&
		slices.EqualFunc(spec.Fields, wantedSpec.Fields, sameField)
}
