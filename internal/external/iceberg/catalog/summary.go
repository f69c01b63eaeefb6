package catalog

import (
	"maps"
	"strconv"

	"github.com/apache/iceberg-go"

	"github.com/plainrow/plainrow/internal/external/iceberg/metadata"
)

// The summary of each of our snapshots names the program.
const (
	engineKey  = "engine-name"
	engineName = "plainrow"
)

// tally counts the files that a snapshot adds, or those that it removes. The arrays go by Content.
type tally struct {
	files, rows [3]int64
	size        int64
}

func (t *tally) count(file iceberg.DataFile) {
	t.files[file.ContentType()]++
	t.rows[file.ContentType()] += file.Count()
	t.size += file.FileSizeBytes()
}

func (t *tally) deleteFiles() int64 { return t.files[PositionDeletes] + t.files[EqualityDeletes] }

// summarize returns the summary of a snapshot. Its parent may be nil.
func summarize(change Change, parent *metadata.Snapshot, added, removed tally) map[string]string {
	summary := map[string]string{}
	maps.Copy(summary, change.Summary)
	summary["operation"] = operation(change, added, removed)
	summary[engineKey] = engineName

	difference := func(what, removedWord string, plus, minus int64) {
		if plus > 0 {
			summary["added-"+what] = strconv.FormatInt(plus, 10)
		}
		if minus > 0 {
			summary[removedWord+"-"+what] = strconv.FormatInt(minus, 10)
		}
	}
	// Engines answer count(*) from the totals, so one that cannot be known is left out.
	total := func(what, removedWord string, plus, minus int64) {
		difference(what, removedWord, plus, minus)
		sum, isKnown := plus, true
		if parent != nil && !change.RemovesAll {
			before, err := strconv.ParseInt(parent.Summary["total-"+what], 10, 64)
			sum = before + plus - minus
			isKnown = err == nil && sum >= 0
		}
		if isKnown {
			summary["total-"+what] = strconv.FormatInt(sum, 10)
		}
	}
	total("data-files", "deleted", added.files[Data], removed.files[Data])
	total("records", "deleted", added.rows[Data], removed.rows[Data])
	total("delete-files", "removed", added.deleteFiles(), removed.deleteFiles())
	total("position-deletes", "removed", added.rows[PositionDeletes], removed.rows[PositionDeletes])
	total("equality-deletes", "removed", added.rows[EqualityDeletes], removed.rows[EqualityDeletes])
	total("files-size", "removed", added.size, removed.size)
	difference("position-delete-files", "removed", added.files[PositionDeletes], removed.files[PositionDeletes])
	difference("equality-delete-files", "removed", added.files[EqualityDeletes], removed.files[EqualityDeletes])
	return summary
}

func operation(change Change, added, removed tally) string {
	switch {
	case change.KeepsRows:
		return "replace"
	case removed == tally{} && added.deleteFiles() == 0:
		return "append"
	case added.files[Data] == 0:
		return "delete"
	}
	return "overwrite"
}
