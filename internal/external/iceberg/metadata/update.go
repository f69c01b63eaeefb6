package metadata

import (
	"errors"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/apache/iceberg-go"
	"github.com/google/uuid"
)

var (
	// ErrConflict says that another writer was first, and that nothing was changed.
	ErrConflict = errors.New("another program has changed the table")
	// ErrUnknown says that an update may have been applied, or may be applied later.
	ErrUnknown = errors.New("the outcome of the commit is unknown")
)

// New returns the first version of a table, without a location. Of each field it takes the source and the transform.
func New(schema *iceberg.Schema, fields []SpecField, properties map[string]string) (*Table, error) {
	t := &Table{
		FormatVersion:   2,
		UUID:            uuid.NewString(),
		LastUpdated:     time.Now().UnixMilli(),
		LastPartitionID: noPartitionID,
		SortOrders:      []SortOrder{Unsorted()},
		SnapshotID:      NoSnapshot,
		Properties: map[string]string{
			deleteOldVersions: "true",
			maxOldVersions:    strconv.Itoa(defaultOldVersions),
		},
	}
	t.fillIn()
	update := NewUpdate(t)
	update.Properties = properties
	if err := update.Reshape(schema, &fields); err != nil {
		return nil, err
	}
	return update.Apply(t), nil
}

// Update is what one commit changes.
type Update struct {
	// Base is the version that the update was made for.
	Base *Table

	// SchemaID and SpecID are the current ones afterwards. NewSchema and NewSpec are nil if the table has them.
	SchemaID     int
	NewSchema    *Schema
	LastColumnID int
	SpecID       int
	NewSpec      *Spec
	// DropsSortOrder is set when a column of the sort order goes, as Java could not open the table then.
	DropsSortOrder bool

	Properties map[string]string
	// Snapshot, unless nil, becomes the current one.
	Snapshot *Snapshot
	Expired  []int64
}

// NewUpdate returns one that changes nothing.
func NewUpdate(base *Table) *Update {
	return &Update{Base: base, SchemaID: base.SchemaID, SpecID: base.SpecID, LastColumnID: base.LastColumnID}
}

// Reshape sets the schema and the partition spec. Either may be nil, and then stays.
func (u *Update) Reshape(schema *iceberg.Schema, fields *[]SpecField) (err error) {
	if schema == nil && fields == nil {
		return nil
	}
	if schema == nil {
		schema, err = u.Base.Schema(u.SchemaID)
	} else {
		err = u.setSchema(schema)
	}
	if err != nil {
		return err
	}
	if fields == nil {
		present, err := u.Base.Spec(u.SpecID)
		if err != nil {
			return err
		}
		return present.check(schema)
	}
	spec, found := u.Base.findSpec(*fields, schema)
	u.SpecID = spec.ID
	if !found {
		u.NewSpec = &spec
	}
	return spec.check(schema)
}

func (u *Update) setSchema(schema *iceberg.Schema) error {
	id, found := u.Base.FindSchema(schema)
	u.SchemaID = id
	u.DropsSortOrder = u.Base.sortsByOtherThan(schema)
	if found {
		return nil
	}
	added, err := NewSchema(id, schema)
	u.NewSchema = &added
	u.LastColumnID = max(u.LastColumnID, schema.HighestFieldID())
	return err
}

// ChangesSpec says whether another spec becomes the present one.
func (u *Update) ChangesSpec() bool { return u.SpecID != u.Base.SpecID }

// Fits says whether the update is still right for a later version than its base.
func (u *Update) Fits(t *Table) bool {
	base := u.Base
	if t.UUID != base.UUID || t.SnapshotID != base.SnapshotID || t.SchemaID != base.SchemaID {
		return false
	}
	if u.SchemaID != base.SchemaID && (t.LastColumnID != base.LastColumnID || len(t.Schemas) != len(base.Schemas)) {
		return false
	}
	if u.ChangesSpec() && (t.LastPartitionID != base.LastPartitionID || len(t.Specs) != len(base.Specs)) {
		return false
	}
	isReshaped := u.ChangesSpec() || u.SchemaID != base.SchemaID
	if isReshaped && (t.SpecID != base.SpecID || t.SortOrderID != base.SortOrderID) {
		return false
	}
	if u.Snapshot != nil && u.Snapshot.Sequence <= t.LastSequence {
		return false // a commit to another branch has taken the number
	}
	return len(u.Expired) == 0 || maps.Equal(t.Refs, base.Refs)
}

// MainRef is the branch main after an update with a snapshot. It keeps the branch's settings.
func (u *Update) MainRef(t *Table) Ref {
	main := t.Refs[Main]
	main.Type = Branch
	main.SnapshotID = u.Snapshot.ID
	return main
}

// Apply returns the version after one that the update fits.
func (u *Update) Apply(previous *Table) *Table {
	t := previous.clone()
	t.File = ""
	t.LastUpdated = max(time.Now().UnixMilli(), previous.LastUpdated)
	maps.Copy(t.Properties, u.Properties)
	u.applyShape(t)
	if s := u.Snapshot; s != nil {
		t.LastUpdated = max(t.LastUpdated, s.Time)
		t.Snapshots = append(t.Snapshots, *s)
		logged := SnapshotLogItem{Time: max(s.Time, previous.LastUpdated), SnapshotID: s.ID}
		t.SnapshotLog = append(t.SnapshotLog, logged)
		t.SnapshotID = s.ID
		t.LastSequence = s.Sequence
		t.Refs[Main] = u.MainRef(previous)
	}
	if len(u.Expired) > 0 {
		t.removeSnapshots(u.Expired)
	}
	if previous.File != "" {
		t.MetadataLog = append(t.MetadataLog, FileLogItem{Time: previous.LastUpdated, File: previous.File})
		t.MetadataLog = t.MetadataLog[max(0, len(t.MetadataLog)-t.OldVersions()):]
	}
	return t
}

func (u *Update) applyShape(t *Table) {
	t.SchemaID = u.SchemaID
	if u.NewSchema != nil {
		t.Schemas = append(t.Schemas, *u.NewSchema)
		t.LastColumnID = u.LastColumnID
	}
	if u.ChangesSpec() {
		t.SpecID = u.SpecID
	}
	if u.NewSpec != nil {
		t.Specs = append(t.Specs, *u.NewSpec)
		for _, field := range u.NewSpec.Fields {
			t.LastPartitionID = max(t.LastPartitionID, field.ID)
		}
	}
	if u.DropsSortOrder {
		t.SortOrderID = 0
		if !slices.ContainsFunc(t.SortOrders, func(order SortOrder) bool { return order.ID == 0 }) {
			t.SortOrders = append(t.SortOrders, Unsorted())
		}
	}
}

func (t *Table) removeSnapshots(ids []int64) {
	isExpired := make(map[int64]bool, len(ids))
	for _, id := range ids {
		isExpired[id] = true
	}
	t.Snapshots = slices.DeleteFunc(t.Snapshots, func(s Snapshot) bool { return isExpired[s.ID] })
	// A gap in the log would give a reader the wrong snapshot for a time, so all before it goes too.
	for i, item := range slices.Backward(t.SnapshotLog) {
		if isExpired[item.SnapshotID] {
			t.SnapshotLog = t.SnapshotLog[i+1:]
			return
		}
	}
}
