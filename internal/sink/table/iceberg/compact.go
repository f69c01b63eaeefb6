package iceberg

import (
	"context"
	"errors"
	"math/bits"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/external/iceberg/catalog"
	"github.com/plainrow/plainrow/internal/sink/table/iceberg/datafile"
	"github.com/plainrow/plainrow/internal/sink/table/iceberg/index"
)

// Files of a partition are merged once a size class has mergedAtOnce of them. The classes end at 1, 8 and 64 MB, so a
// row is written a few times at most, and a partition has few small files. A file above the first class is also written
// again once half of it is deleted, which costs at most one row for each row that has changed.
const (
	mergedAtOnce = 8
	sizeClasses  = 3
)

// sizeClass is sizeClasses or more for a file that is large enough.
func sizeClass(size int64) int { return (bits.Len64(uint64(size>>20)) + 2) / 3 }

type classOfFiles struct {
	partition catalog.Partition
	size      int
}

// compaction is the files that one commit replaces.
type compaction struct {
	data    []*dataFile
	deletes []*deleteFile
}

// planCompaction reads about budget bytes of rows at most. What is left waits for later commits.
func planCompaction(files *fileSet, budget int64) (c compaction) {
	isChosen := map[string]bool{}
	choose := func(group ...*dataFile) {
		if budget <= 0 && group[0].liveCount() > 0 {
			return
		}
		for _, file := range group {
			c.data = append(c.data, file)
			isChosen[file.Path] = true
			budget -= int64(float64(file.Size) * float64(file.liveCount()) / float64(max(file.Rows, 1)))
		}
	}
	small := map[classOfFiles][]*dataFile{}
	var worn []*dataFile
	for _, file := range files.sorted() {
		class := classOfFiles{file.Partition, sizeClass(file.Size)}
		if 2*file.liveCount() <= file.Rows && class.size > 0 {
			worn = append(worn, file)
		} else if class.size < sizeClasses {
			small[class] = append(small[class], file)
		}
	}
	for _, group := range small {
		if len(group) >= mergedAtOnce {
			choose(group...)
		}
	}
	for _, file := range worn {
		choose(file)
	}

	smallDeletes := map[classOfFiles][]*deleteFile{}
	for _, file := range files.deletes {
		var inUse int64
		for path, count := range file.counts {
			if files.byPath[path] != nil && !isChosen[path] {
				inUse += count
			}
		}
		class := classOfFiles{file.Partition, sizeClass(file.Size)}
		if 2*inUse <= file.Rows {
			c.deletes = append(c.deletes, file)
		} else if class.size < sizeClasses {
			smallDeletes[class] = append(smallDeletes[class], file)
		}
	}
	for _, group := range smallDeletes {
		if len(group) >= mergedAtOnce {
			c.deletes = append(c.deletes, group...)
		}
	}
	return c
}

// compact follows a commit that has added some files. It gives way to any other program's commit.
func (t *liveTable) compact(ctx context.Context, added []catalog.File) error {
	if !t.knowsFiles() {
		return nil
	}
	// This is more than the commits can cause, so compaction keeps up, and yet holds none of them up for long.
	budget := int64(fullFile)
	for _, file := range added {
		budget += 4 * file.Size
	}
	c := planCompaction(t.files, budget)
	if c.data == nil && c.deletes == nil {
		return nil
	}
	if err := t.beginAsLoaded(); err != nil {
		return err
	}
	change, err := t.stageCompaction(ctx, c)
	if err != nil {
		return err
	}

	t.batch.commit = new(pendingCommit) // should the outcome be unknown, the files must stay
	next, err := t.remote.Commit(ctx, change)
	switch {
	case errors.Is(err, catalog.ErrConflict):
		t.files.snapshot = unknownSnapshot // the new files are left to the daily sweep
	case err != nil:
		return err
	default:
		t.noteCommitted(next)
		t.remote = next
	}
	t.endBatch()
	return nil
}

// stageCompaction takes the old files out of t.files, so that the index counts as lacking them should they stay.
func (t *liveTable) stageCompaction(ctx context.Context, c compaction) (staged catalog.Change, err error) {
	if err := t.syncIndex(ctx); err != nil {
		return staged, err
	}
	staged.KeepsRows = true
	staged.Summary = map[string]string{commitProperty: t.stored.Commit}
	if t.specID() == catalog.NewSpec {
		staged.Spec = &t.batch.spec
	}
	for _, file := range c.data {
		staged.Remove = append(staged.Remove, file.Path)
		t.files.drop(file.Path)
	}
	if err := t.moveRows(ctx, c.data); err != nil {
		return staged, err
	}

	inUse := selection{}
	for _, file := range c.deletes {
		staged.Remove = append(staged.Remove, file.Path)
		t.files.drop(file.Path)
		if err := t.files.addDeletesInUse(ctx, t.remote, inUse, file); err != nil {
			return staged, err
		}
	}
	if t.batch.deleteFiles, err = writeDeletes(ctx, t.remote, inUse); err != nil {
		return staged, err
	}
	staged.Add = t.addedFiles()
	return staged, nil
}

// moveRows writes the live rows of some files to new ones.
func (t *liveTable) moveRows(ctx context.Context, files []*dataFile) error {
	form := t.wholeForm()
	keys, entries := newRowKeys(form), t.index()
	move := func(at index.Location, batch *change.Batch, row []change.Value) error {
		if err := keys.forget(entries, batch, row, at); err != nil {
			return err
		}
		return t.batch.output.write(ctx, batch, row)
	}
	if err := readRows(ctx, t.remote, liveRowsOf(files), form, move); err != nil {
		return err
	}
	return t.batch.output.finish(ctx)
}

func (s *fileSet) addDeletesInUse(ctx context.Context, remote *catalog.Table, into selection, file *deleteFile) error {
	isInUse := false
	for path := range file.counts {
		isInUse = isInUse || s.byPath[path] != nil
	}
	if !isInUse {
		return nil
	}
	deletes, err := datafile.ReadDeletes(ctx, remote, file.File)
	for path, rows := range deletes {
		target := s.byPath[path]
		switch {
		case target == nil:
		case into[target] == nil:
			into[target] = rows
		default:
			into[target].Or(rows)
		}
	}
	return err
}
