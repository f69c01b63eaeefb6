// Package schema decides which fields an Iceberg table has, and what a schema change does to its stored rows.
// It touches no file.
package schema

import (
	"slices"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/sink/table"
)

// Table is plainrow's part of an Iceberg table's schema. It is stored as JSON, and never changes.
type Table struct {
	// Fields has those of the sources' columns, and then the one that marks deleted rows.
	Fields []Field `json:"fields"`
	// DeletedID and RawID are 0 until they are needed. The field of raw values is not among Fields.
	DeletedID int `json:"deleted,omitempty"`
	RawID     int `json:"raw,omitempty"`
	// Identifier has the IDs of the key's fields, as long as Iceberg allows them as identifier fields.
	Identifier []int `json:"identifier,omitempty"`
	// LastID is the highest that was given to a field.
	LastID   int        `json:"last_id"`
	Replicas []*Replica `json:"replicas"`
}

// Field is a column of the table. Its Type is one that StoredType gives.
type Field struct {
	ID        int         `json:"id"`
	ElementID int         `json:"element_id,omitempty"`
	Name      string      `json:"name"`
	Type      change.Type `json:"type"`
	Comment   string      `json:"comment,omitempty"`
}

// Replica is one source table in the table. The shards of a merged table have one each, and no two have one Shard.
type Replica struct {
	// Layout is the last one that the table was given.
	Layout  *change.Table `json:"layout"`
	Columns []Column      `json:"columns"`
	// IsRetired says that the source has dropped the table, or that it goes elsewhere now.
	IsRetired bool `json:"retired,omitempty"`
}

// Column says in which field a column of the source is.
type Column struct {
	Field int           `json:"field"`
	From  change.Column `json:"from"`
	// IsKept says that the source no longer has the column.
	IsKept bool `json:"kept,omitempty"`
}

// Source is the qualified name of the source's table.
func (r *Replica) Source() string { return r.Layout.String() }

// Shard is empty unless the table is merged.
func (r *Replica) Shard() string { return r.Layout.Destination().Shard }

// ColumnFrom finds a present column by the source's name for it. It returns nil if there is none.
func (r *Replica) ColumnFrom(name string) *Column {
	return find(r.Columns, func(c Column) bool { return !c.IsKept && c.From.Name == name })
}

// ColumnIn returns nil if the replica has no column in a field.
func (r *Replica) ColumnIn(field int) *Column {
	return find(r.Columns, func(c Column) bool { return c.Field == field })
}

func find[T any](all []T, isWanted func(T) bool) *T {
	i := slices.IndexFunc(all, isWanted)
	if i < 0 {
		return nil
	}
	return &all[i]
}

// Key lists the IDs of the key's fields.
func (r *Replica) Key() (fields []int) {
	for _, i := range r.Layout.Key {
		if column := r.ColumnFrom(r.Layout.Columns[i].Name); column != nil {
			fields = append(fields, column.Field)
		}
	}
	return fields
}

// Identity lists the fields by which a row is found: the key's, or else all that the source has, by their IDs.
func (r *Replica) Identity() (fields []int) {
	if len(r.Layout.Key) > 0 {
		return r.Key()
	}
	for _, column := range r.Columns {
		if !column.IsKept {
			fields = append(fields, column.Field)
		}
	}
	slices.Sort(fields)
	return fields
}

func (r *Replica) clone() *Replica {
	clone := *r
	clone.Columns = slices.Clone(r.Columns)
	return &clone
}

// withoutIDs is for a table whose rows are gone. A later one of that name may number its columns afresh.
func (r *Replica) withoutIDs() *Replica {
	next := r.clone()
	next.Layout = table.WithoutIDs(r.Layout)
	for i := range next.Columns {
		next.Columns[i].From.ID = 0
	}
	return next
}

// Field returns nil if there is none with an ID.
func (t *Table) Field(id int) *Field {
	return find(t.Fields, func(f Field) bool { return f.ID == id })
}

// OwnIDs lists those of all fields that plainrow writes.
func (t *Table) OwnIDs() (ids []int) {
	for _, field := range t.Fields {
		ids = append(ids, field.ID)
	}
	if t.RawID != 0 {
		ids = append(ids, t.RawID)
	}
	return ids
}

// Replica returns that of a layout's table, or nil.
func (t *Table) Replica(layout *change.Table) *Replica {
	held := t.ReplicaOf(layout.Destination().Shard)
	if held == nil || held.Source() != layout.String() {
		return nil
	}
	return held
}

// ReplicaOf returns nil if no replica has a shard's rows.
func (t *Table) ReplicaOf(shard string) *Replica {
	for _, r := range t.Replicas {
		if r.Shard() == shard {
			return r
		}
	}
	return nil
}

// Active lists the replicas that are not retired.
func (t *Table) Active() []*Replica {
	return slices.DeleteFunc(slices.Clone(t.Replicas), func(r *Replica) bool { return r.IsRetired })
}

func (t *Table) clone() *Table {
	clone := *t
	clone.Fields = slices.Clone(t.Fields)
	clone.Replicas = slices.Clone(t.Replicas)
	return &clone
}

// put is for a clone.
func (t *Table) put(r *Replica) {
	i := slices.IndexFunc(t.Replicas, func(held *Replica) bool { return held.Shard() == r.Shard() })
	if i < 0 {
		t.Replicas = append(t.Replicas, r)
		return
	}
	t.Replicas[i] = r
}

// newID is for a clone.
func (t *Table) newID() int {
	t.LastID++
	return t.LastID
}

// Emptied returns the table after a Truncate of a replica.
func (t *Table) Emptied(r *Replica) *Table {
	next := t.clone()
	next.put(r.withoutIDs())
	return next
}

// Retired returns the table after a replica's source has left it.
func (t *Table) Retired(r *Replica) *Table {
	gone := r.withoutIDs()
	gone.IsRetired = true
	next := t.clone()
	next.put(gone)
	return next
}

// WithRaw returns the table with a field for raw values, whose ID is above lastID.
func (t *Table) WithRaw(lastID int) *Table {
	next := t.clone()
	next.LastID = max(t.LastID, lastID)
	next.RawID = next.newID()
	return next
}

// withDeleted is like WithRaw, for the field that marks deleted rows.
func (t *Table) withDeleted(lastID int) *Table {
	next := t.clone()
	next.LastID = max(t.LastID, lastID)
	next.DeletedID = next.newID()
	marks := Field{ID: next.DeletedID, Name: table.DeletedColumn, Type: change.Type{Kind: change.Bool}}
	next.Fields = append(next.Fields, marks)
	return next
}

// WithoutIdentifier is for a table with a NULL in its key.
func (t *Table) WithoutIdentifier() *Table {
	next := t.clone()
	next.Identifier = nil
	return next
}
