package iceberg

import (
	"bytes"
	"context"
	"math"
	"slices"

	"github.com/plainrow/plainrow/internal/external/iceberg/catalog"
	"github.com/plainrow/plainrow/internal/sink/table/iceberg/datafile"
	"github.com/plainrow/plainrow/internal/sink/table/iceberg/index"
)

func lacksAny(ctx context.Context, remote *catalog.Table, paths []string) (bool, error) {
	if len(paths) == 0 {
		return false, nil
	}
	listed, err := remote.Files(ctx)
	isLive := map[string]bool{}
	for _, file := range listed {
		isLive[file.Path] = true
	}
	return slices.ContainsFunc(paths, func(path string) bool { return !isLive[path] }), err
}

// findDeletesAgain is for a pending commit whose deleted rows another program has moved to other files.
// It returns the files to add, and the commit's files that they replace.
func (t *liveTable) findDeletesAgain(
	ctx context.Context, commit *pendingCommit,
) (add []catalog.File, replaced []string, err error) {
	t.indexLock.Lock()
	defer t.indexLock.Unlock()
	t.log.Info("another program has compacted a table, so the rows to delete are looked up again",
		"table", t.stored.Name.String())

	// The index has run ahead of the table, and no longer knows those rows.
	t.files = newFileSet(t.index(), unknownSnapshot)
	if err := t.syncIndex(ctx); err != nil {
		return nil, nil, err
	}
	// The rows that are about to be marked as deleted are so only once the commit is made.
	defer func() { t.files.snapshot = unknownSnapshot }()
	deletes, err := t.files.lookUp(ctx, t.remote, commit.Keys)
	if err != nil {
		return nil, nil, err
	}

	added := map[string]*dataFile{}
	for _, file := range commit.Add {
		if file.Content == catalog.Data {
			add = append(add, file)
			added[file.Path] = &dataFile{File: file}
			continue
		}
		replaced = append(replaced, file.Path)
		old, err := datafile.ReadDeletes(ctx, t.remote, file)
		if err != nil {
			return nil, nil, err
		}
		// Data files come first in the list, so these are the deletes of the commit's own rows.
		for path, rows := range old {
			if added[path] != nil {
				deletes[added[path]] = rows
			}
		}
	}
	files, err := writeDeletes(ctx, t.remote, deletes)
	for _, file := range files {
		add = append(add, file.File)
	}
	return add, replaced, err
}

// lookUp marks the rows of a key log as deleted, and returns them.
func (s *fileSet) lookUp(ctx context.Context, remote *catalog.Table, keys storedKeys) (selection, error) {
	cursor, err := s.index.Read()
	if err != nil {
		return nil, err
	}
	defer cursor.Close()

	// Equal rows of a table with no key follow each other, and are found in one pass.
	found := selection{}
	var last []byte
	count := 0
	take := func() error {
		if count == 0 {
			return nil
		}
		return cursor.Scan(last, func(_ []byte, at index.Location) bool {
			if file := s.live(at); file != nil {
				file.deleted.Add(at.Row)
				found.add(file, at.Row)
				count--
			}
			return count > 0
		})
	}
	err = keys.each(ctx, remote, func(key []byte, r reach) error {
		if r == oneRow && bytes.Equal(key, last) {
			count++
			return nil
		}
		err := take()
		last, count = append(last[:0], key...), 1
		if r == allRows {
			count = math.MaxInt
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return found, take()
}
