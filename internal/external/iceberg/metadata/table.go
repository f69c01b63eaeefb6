// Package metadata reads, changes and writes the JSON that describes an Iceberg table in format 2.
// What it does not understand, it writes back as it was.
package metadata

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/google/uuid"
)

// Main is the branch that readers see.
const Main = "main"

// NoSnapshot is the current snapshot of a table that has none.
const NoSnapshot = -1

// Table is one version of a table's metadata. Nothing in it is changed once it is shared.
type Table struct {
	FormatVersion   int               `json:"format-version"`
	UUID            string            `json:"table-uuid"`
	Location        string            `json:"location"`
	LastSequence    int64             `json:"last-sequence-number"`
	LastUpdated     int64             `json:"last-updated-ms"`
	LastColumnID    int               `json:"last-column-id"`
	SchemaID        int               `json:"current-schema-id"`
	Schemas         []Schema          `json:"schemas"`
	SpecID          int               `json:"default-spec-id"`
	Specs           []Spec            `json:"partition-specs"`
	LastPartitionID int               `json:"last-partition-id"`
	SortOrderID     int               `json:"default-sort-order-id"`
	SortOrders      []SortOrder       `json:"sort-orders"`
	Properties      map[string]string `json:"properties"`
	SnapshotID      int64             `json:"current-snapshot-id"`
	Refs            map[string]Ref    `json:"refs"`
	Snapshots       []Snapshot        `json:"snapshots"`
	SnapshotLog     []SnapshotLogItem `json:"snapshot-log"`
	MetadataLog     []FileLogItem     `json:"metadata-log"`

	// File is the location of the file that has this version.
	File string `json:"-"`
	// Checksum is that of the file, if it is in a folder.
	Checksum [32]byte `json:"-"`

	unknown map[string]json.RawMessage
}

// Ref is a branch or a tag.
type Ref struct {
	SnapshotID     int64  `json:"snapshot-id"`
	Type           string `json:"type"`
	MinSnapshots   int    `json:"min-snapshots-to-keep,omitempty"`
	MaxSnapshotAge int64  `json:"max-snapshot-age-ms,omitempty"`
	MaxRefAge      int64  `json:"max-ref-age-ms,omitempty"`
}

// Branch is the type of a Ref that is not a tag.
const Branch = "branch"

// SnapshotLogItem says when a snapshot became the current one.
type SnapshotLogItem struct {
	Time       int64 `json:"timestamp-ms"`
	SnapshotID int64 `json:"snapshot-id"`
}

// FileLogItem names the file of an earlier version.
type FileLogItem struct {
	Time int64  `json:"timestamp-ms"`
	File string `json:"metadata-file"`
}

// Decode refuses formats other than 2, and metadata that contradicts itself.
func Decode(data []byte) (*Table, error) {
	t := &Table{SnapshotID: NoSnapshot}
	if err := json.Unmarshal(data, &t.unknown); err != nil {
		return nil, fmt.Errorf("its metadata is damaged: %w", err)
	}
	if version := string(t.unknown["format-version"]); version != "2" {
		return nil, fmt.Errorf("it has Iceberg's format version %.10q, and plainrow works only with version 2", version)
	}
	if err := json.Unmarshal(data, t); err != nil {
		return nil, fmt.Errorf("its metadata is damaged: %w", err)
	}
	known, err := new(Table).members()
	if err != nil {
		return nil, err
	}
	for name := range known {
		delete(t.unknown, name)
	}
	t.fillIn()
	if err := t.validate(); err != nil {
		return nil, fmt.Errorf("its metadata is damaged: %w", err)
	}
	return t, nil
}

// fillIn gives a value to what a writer may leave out.
func (t *Table) fillIn() {
	if t.Properties == nil {
		t.Properties = map[string]string{}
	}
	if t.Refs == nil {
		t.Refs = map[string]Ref{}
	}
	main, hasMain := t.Refs[Main]
	switch {
	case hasMain && t.SnapshotID == NoSnapshot:
		t.SnapshotID = main.SnapshotID
	case !hasMain && t.SnapshotID != NoSnapshot:
		t.Refs[Main] = Ref{SnapshotID: t.SnapshotID, Type: Branch}
	}
	t.Snapshots = orEmpty(t.Snapshots)
	t.SnapshotLog = orEmpty(t.SnapshotLog)
	t.MetadataLog = orEmpty(t.MetadataLog)
}

// orEmpty keeps null out of the JSON, where readers want a list.
func orEmpty[T any](list []T) []T {
	if list == nil {
		return []T{}
	}
	return list
}

func (t *Table) validate() error {
	if err := uuid.Validate(t.UUID); err != nil {
		return fmt.Errorf("table-uuid: %w", err)
	}
	if t.Location == "" {
		return errors.New("it has no location")
	}
	if _, err := t.Schema(t.SchemaID); err != nil {
		return err
	}
	if _, err := t.Spec(t.SpecID); err != nil {
		return err
	}
	if main, found := t.Refs[Main]; found && main.SnapshotID != t.SnapshotID {
		return errors.New("the current snapshot is not that of the branch main")
	}
	for name, ref := range t.Refs {
		if t.Snapshot(ref.SnapshotID) == nil {
			return fmt.Errorf("snapshot %d of %q is missing", ref.SnapshotID, name)
		}
	}
	return nil
}

func (t *Table) members() (map[string]json.RawMessage, error) {
	data, err := json.Marshal(t)
	if err != nil {
		return nil, err
	}
	var members map[string]json.RawMessage
	err = json.Unmarshal(data, &members)
	return members, err
}

// Encode returns the content of a metadata file.
func (t *Table) Encode() ([]byte, error) {
	known, err := json.Marshal(t)
	if err != nil || len(t.unknown) == 0 {
		return known, err
	}
	unknown, err := json.Marshal(t.unknown)
	if err != nil {
		return nil, err
	}
	known[len(known)-1] = ',' // joins the two objects
	return append(known, unknown[1:]...), nil
}

// clone returns a copy whose lists and maps may be changed.
func (t *Table) clone() *Table {
	c := *t
	c.Schemas = slices.Clone(t.Schemas)
	c.Specs = slices.Clone(t.Specs)
	c.SortOrders = slices.Clone(t.SortOrders)
	c.Properties = maps.Clone(t.Properties)
	c.Refs = maps.Clone(t.Refs)
	c.Snapshots = slices.Clone(t.Snapshots)
	c.SnapshotLog = slices.Clone(t.SnapshotLog)
	c.MetadataLog = slices.Clone(t.MetadataLog)
	return &c
}

// The properties that bound the number of metadata files.
const (
	deleteOldVersions = "write.metadata.delete-after-commit.enabled"
	maxOldVersions    = "write.metadata.previous-versions-max"

	defaultOldVersions = 10
)

// Number returns a property that is a whole number above 0, or else 0.
func (t *Table) Number(property string) int64 {
	n, err := strconv.ParseInt(strings.TrimSpace(t.Properties[property]), 10, 64)
	if err != nil {
		return 0
	}
	return max(n, 0)
}

// Allows reads a property that is true unless it is set. As in Java, all but "true" is false.
func (t *Table) Allows(property string) bool {
	value, isSet := t.Properties[property]
	return !isSet || strings.EqualFold(value, "true")
}

// OldVersions is the number of earlier metadata files that the table keeps.
func (t *Table) OldVersions() int {
	if n := t.Number(maxOldVersions); n > 0 {
		return int(min(n, 1<<30))
	}
	return defaultOldVersions
}

// DeletesOldVersions says whether the metadata files before those may be removed.
func (t *Table) DeletesOldVersions() bool { return t.Allows(deleteOldVersions) }

// VersionsDroppedSince returns the metadata files that have left the log since an earlier version, if the table
// asks for their removal.
func (t *Table) VersionsDroppedSince(earlier *Table) []string {
	if t.Properties[deleteOldVersions] == "" || !t.DeletesOldVersions() || t.UUID != earlier.UUID {
		return nil
	}
	var dropped []string
	for _, old := range earlier.MetadataLog {
		isLogged := slices.ContainsFunc(t.MetadataLog, func(item FileLogItem) bool { return item.File == old.File })
		if !isLogged && old.File != t.File && strings.HasSuffix(old.File, ".metadata.json") {
			dropped = append(dropped, old.File)
		}
	}
	return dropped
}

// DataFolder is the location for new files of rows and of deletes.
func (t *Table) DataFolder() string { return t.folder("write.data.path", "data") }

// MetadataFolder is the location for new manifests and manifest lists.
func (t *Table) MetadataFolder() string { return t.folder("write.metadata.path", "metadata") }

func (t *Table) folder(property, name string) string {
	if chosen := t.Properties[property]; chosen != "" {
		return strings.TrimRight(chosen, "/")
	}
	return strings.TrimRight(t.Location, "/") + "/" + name
}
