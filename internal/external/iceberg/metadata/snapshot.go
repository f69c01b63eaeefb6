package metadata

import (
	"encoding/json"
	"slices"
)

// Snapshot is the state of a table's files after one commit.
type Snapshot struct {
	ID           int64             `json:"snapshot-id"`
	Parent       *int64            `json:"parent-snapshot-id,omitempty"`
	Sequence     int64             `json:"sequence-number"`
	Time         int64             `json:"timestamp-ms"`
	ManifestList string            `json:"manifest-list"`
	Summary      map[string]string `json:"summary"`
	SchemaID     int               `json:"schema-id"`

	raw []byte
}

type plainSnapshot Snapshot

// UnmarshalJSON keeps the text.
func (s *Snapshot) UnmarshalJSON(data []byte) error {
	s.raw = slices.Clone(data)
	return json.Unmarshal(data, (*plainSnapshot)(s))
}

// MarshalJSON returns the text that was read, if there is one.
func (s *Snapshot) MarshalJSON() ([]byte, error) {
	if s.raw != nil {
		return s.raw, nil
	}
	return json.Marshal((*plainSnapshot)(s))
}

// Snapshot returns nil if there is none with this ID.
func (t *Table) Snapshot(id int64) *Snapshot {
	for i := len(t.Snapshots) - 1; i >= 0; i-- {
		if t.Snapshots[i].ID == id {
			return &t.Snapshots[i]
		}
	}
	return nil
}

// Ancestry returns a snapshot, its parent and so on, as far as they are kept.
func (t *Table) Ancestry(id int64) []*Snapshot {
	byID := make(map[int64]*Snapshot, len(t.Snapshots))
	for i := range t.Snapshots {
		byID[t.Snapshots[i].ID] = &t.Snapshots[i]
	}
	var line []*Snapshot
	for s := byID[id]; s != nil; s = byID[*s.Parent] {
		line = append(line, s)
		delete(byID, s.ID) // ends a circle in damaged metadata
		if s.Parent == nil {
			break
		}
	}
	return line
}
