package iceberg

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/sink/table/iceberg/index"
	"github.com/plainrow/plainrow/internal/sink/table/iceberg/schema"
)

// stamp says of which files an index has all live rows. Raise stampVersion when keys get another form.
type stamp struct {
	Version    int               `json:"version"`
	LastNumber uint32            `json:"last"`
	Numbers    map[string]uint32 `json:"files"`
}

const stampVersion = 1

func (t *liveTable) indexedFiles() (known stamp, _ error) {
	if t.files != nil {
		known = stamp{Version: stampVersion, LastNumber: t.files.lastNumber, Numbers: map[string]uint32{}}
		for path, file := range t.files.byPath {
			if file.isIndexed {
				known.Numbers[path] = file.number
			}
		}
		return known, nil
	}
	stored := t.index().Stamp()
	if stored == nil {
		return stamp{}, nil
	}
	if err := json.Unmarshal(stored, &known); err != nil || known.Version != stampVersion {
		return stamp{}, err
	}
	return known, nil
}

// stampIndex lets the next run use the index.
func (t *liveTable) stampIndex() error {
	if t.files == nil {
		return nil
	}
	known, err := t.indexedFiles()
	if err != nil {
		return err
	}
	stored, err := json.Marshal(known)
	if err != nil {
		return err
	}
	if err := t.index().Flush(); err != nil {
		return err
	}
	t.index().SetStamp(stored)
	return nil
}

// syncIndex adds the rows of the files that it lacks. It comes before a batch adds any of its own.
func (t *liveTable) syncIndex(ctx context.Context) error {
	if err := t.syncFiles(ctx); err != nil {
		return err
	}
	var missing []*dataFile
	var rows int64
	for _, file := range t.files.byPath {
		if !file.isIndexed {
			missing = append(missing, file)
			rows += file.liveCount()
		}
	}
	if missing == nil {
		return nil
	}
	const worthALine = 100_000
	if rows >= worthALine {
		t.log.Info("reading the keys of a table into the local index", "table", t.stored.Name.String(), "rows", rows)
	}
	form := newRowForm(t.stored.Schema, fileFields(identityFields(t.stored.Schema)))
	keys, into := newRowKeys(form), t.index()
	put := func(at index.Location, batch *change.Batch, row []change.Value) error {
		return keys.put(into, batch, row, at)
	}
	if err := t.readRows(ctx, liveRowsOf(missing), form, put); err != nil {
		return err
	}
	for _, file := range missing {
		file.isIndexed = true
	}
	return nil
}

// eachLiveRow visits the rows whose index keys have a prefix.
func (t *liveTable) eachLiveRow(prefix []byte, visit func(file *dataFile, row uint32)) error {
	cursor, err := t.index().Read()
	if err != nil {
		return err
	}
	defer cursor.Close()
	return cursor.Scan(prefix, func(_ []byte, at index.Location) bool {
		if file := t.files.live(at); file != nil {
			visit(file, at.Row)
		}
		return true
	})
}

// identityFields lists those that the index's keys are made of.
func identityFields(t *schema.Table) []schema.Field {
	isNeeded := map[int]bool{t.DeletedID: true, shardField(t): true}
	for _, replica := range t.Replicas {
		for _, id := range replica.Identity() {
			isNeeded[id] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(t.Fields), func(f schema.Field) bool { return !isNeeded[f.ID] })
}
