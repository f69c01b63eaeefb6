package iceberg

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/external/iceberg/catalog"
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

// storedStamp returns an empty one if the content of the index is unknown.
func storedStamp(entries *index.Index) (known stamp, _ error) {
	stored := entries.Stamp()
	if stored == nil {
		return stamp{}, nil
	}
	if err := json.Unmarshal(stored, &known); err != nil || known.Version != stampVersion {
		return stamp{}, err
	}
	return known, nil
}

func (s *fileSet) stamp() stamp {
	known := stamp{Version: stampVersion, LastNumber: s.lastNumber, Numbers: map[string]uint32{}}
	for path, file := range s.byPath {
		if file.isIndexed {
			known.Numbers[path] = file.number
		}
	}
	return known
}

// storeStamp lets the next run use the index.
func (s *fileSet) storeStamp() error {
	stored, err := json.Marshal(s.stamp())
	if err != nil {
		return err
	}
	if err := s.index.Flush(); err != nil {
		return err
	}
	s.index.SetStamp(stored)
	return nil
}

// unindexed lists the files whose rows the index lacks, and counts those rows.
func (s *fileSet) unindexed() (files []*dataFile, rows int64) {
	for _, file := range s.byPath {
		if !file.isIndexed {
			files = append(files, file)
			rows += file.liveCount()
		}
	}
	return files, rows
}

// addToIndex takes committed files, and the schema by which their rows are found.
func (s *fileSet) addToIndex(ctx context.Context, remote *catalog.Table, by *schema.Table, files []*dataFile) error {
	form := newRowForm(by, fileFields(identityFields(by)))
	keys := newRowKeys(form)
	put := func(at index.Location, batch *change.Batch, row []change.Value) error {
		return keys.put(s.index, batch, row, at)
	}
	if err := readRows(ctx, remote, liveRowsOf(files), form, put); err != nil {
		return err
	}
	for _, file := range files {
		file.isIndexed = true
	}
	return nil
}

// eachLiveRow visits the rows whose index keys have a prefix.
func (s *fileSet) eachLiveRow(prefix []byte, visit func(file *dataFile, row uint32)) error {
	cursor, err := s.index.Read()
	if err != nil {
		return err
	}
	defer cursor.Close()
	return cursor.Scan(prefix, func(_ []byte, at index.Location) bool {
		if file := s.live(at); file != nil {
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
