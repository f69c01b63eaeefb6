package catalog

import (
	"fmt"
	"time"

	"github.com/apache/iceberg-go"

	"github.com/plainrow/plainrow/internal/external/iceberg/metadata"
	"github.com/plainrow/plainrow/internal/external/iceberg/storage"
)

// Table is one version of a table. It never changes.
type Table struct {
	Name         Name
	UUID         string
	Schema       *iceberg.Schema
	LastColumnID int
	// Specs has all partition specs by their IDs, and SpecID is that of the present one.
	Specs      map[int][]PartitionField
	SpecID     int
	Properties map[string]string
	// History has the current snapshot of the main branch, and then its ancestors that are kept. It may be empty.
	History []Snapshot

	catalog *Catalog
	version *metadata.Table
	store   storage.Store
}

// PartitionField is a part of a partition spec. The catalog chooses its ID and its name.
type PartitionField struct {
	SourceID int `json:"source"`
	// Transform is as Iceberg spells it, such as day or bucket[16].
	Transform string `json:"transform"`
}

// Snapshot is part of a table's history.
type Snapshot struct {
	ID, Sequence int64
	// Parent is 0 if there is none. It may have expired.
	Parent  int64
	Time    time.Time
	Summary map[string]string
}

func (c *Catalog) newTable(name Name, version *metadata.Table, store storage.Store) (*Table, error) {
	schema, err := version.Schema(version.SchemaID)
	if err != nil {
		return nil, fmt.Errorf("cannot load the Iceberg table %s: %w", name, err)
	}
	t := &Table{
		Name:         name,
		UUID:         version.UUID,
		Schema:       schema,
		LastColumnID: version.LastColumnID,
		Specs:        map[int][]PartitionField{},
		SpecID:       version.SpecID,
		Properties:   version.Properties,
		catalog:      c,
		version:      version,
		store:        store,
	}
	for _, spec := range version.Specs {
		var fields []PartitionField
		for _, field := range spec.Fields {
			fields = append(fields, PartitionField{SourceID: field.SourceID, Transform: field.Transform})
		}
		t.Specs[spec.ID] = fields
	}
	for _, s := range version.Ancestry(version.SnapshotID) {
		snapshot := Snapshot{ID: s.ID, Sequence: s.Sequence, Time: time.UnixMilli(s.Time), Summary: s.Summary}
		if s.Parent != nil && *s.Parent != metadata.NoSnapshot {
			snapshot.Parent = *s.Parent
		}
		t.History = append(t.History, snapshot)
	}
	return t, nil
}

func specFields(spec []PartitionField) []metadata.SpecField {
	fields := make([]metadata.SpecField, len(spec))
	for i, field := range spec {
		fields[i] = metadata.SpecField{SourceID: field.SourceID, Transform: field.Transform}
	}
	return fields
}

// current is nil for a table without snapshots.
func (t *Table) current() *metadata.Snapshot { return t.version.Snapshot(t.version.SnapshotID) }
