package metadata

import (
	"cmp"
	"time"
)

// CollectsGarbage is false for a table whose files others may share.
func (t *Table) CollectsGarbage() bool { return t.Allows("gc.enabled") }

// Expirable returns the snapshots that were replaced before a time, and that no tag, branch or setting keeps.
// A setting can only keep a snapshot longer.
func (t *Table) Expirable(before, now time.Time) []*Snapshot {
	if !t.CollectsGarbage() {
		return nil
	}
	tableAge := t.Number("history.expire.max-snapshot-age-ms")
	tableCount := int(t.Number("history.expire.min-snapshots-to-keep"))
	limit := func(age int64) int64 {
		if age <= 0 {
			return before.UnixMilli()
		}
		return min(before.UnixMilli(), now.UnixMilli()-age)
	}

	isKept := map[int64]bool{}
	for _, ref := range t.Refs {
		isKept[ref.SnapshotID] = true
		if ref.Type != Branch {
			continue
		}
		count := cmp.Or(ref.MinSnapshots, tableCount)
		since := limit(cmp.Or(ref.MaxSnapshotAge, tableAge))
		line := t.Ancestry(ref.SnapshotID)
		for i := 1; i < len(line) && (i < count || line[i-1].Time >= since); i++ {
			isKept[line[i].ID] = true
		}
	}
	// Only the log says when a rollback has replaced a snapshot.
	since := limit(tableAge)
	for i := 1; i < len(t.SnapshotLog); i++ {
		if t.SnapshotLog[i].Time >= since {
			isKept[t.SnapshotLog[i-1].SnapshotID] = true
		}
	}
	var expirable []*Snapshot
	for i := range t.Snapshots {
		if s := &t.Snapshots[i]; !isKept[s.ID] && s.Time < since {
			expirable = append(expirable, s)
		}
	}
	return expirable
}
