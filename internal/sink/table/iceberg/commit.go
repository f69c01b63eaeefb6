package iceberg

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"reflect"
	"slices"

	"github.com/plainrow/plainrow/internal/base/grace"
	"github.com/plainrow/plainrow/internal/external/iceberg/catalog"
)

// prepare makes the batch's files durable, and describes its commit. It leaves the index alone.
func (t *liveTable) prepare(ctx context.Context) (err error) {
	b := t.batch
	if err := b.output.finish(ctx); err != nil {
		return err
	}
	commit := &pendingCommit{After: t.stored, RemovesAll: b.replacesAll, Base: currentSnapshot(t.remote)}
	commit.After.Schema, commit.After.Commit = t.schema, rand.Text()
	if t.specID() == catalog.NewSpec {
		commit.Spec = new(append([]catalog.PartitionField{}, b.spec...)) // JSON would turn a nil list into none
	}
	if b.deleteFiles, err = writeDeletes(ctx, t.remote, b.deletes); err != nil {
		return err
	}
	if commit.Keys, err = b.keys.finish(ctx); err != nil {
		return err
	}
	commit.Add, commit.Targets = t.addedFiles(), b.deletes.committedPaths()
	b.commit = commit
	return nil
}

func (t *liveTable) addedFiles() (added []catalog.File) {
	if t.files == nil {
		return nil
	}
	for _, file := range t.files.sorted() {
		if file.isStaged {
			added = append(added, file.File)
		}
	}
	for _, file := range t.batch.deleteFiles {
		added = append(added, file.File)
	}
	return added
}

// publish makes a pending commit, unless the table has it already.
func (t *liveTable) publish(ctx context.Context, commit *pendingCommit) error {
	for t.remote == nil || lastCommit(t.remote) != commit.After.Commit {
		err := t.tryCommit(ctx, commit)
		if err == nil {
			break
		}
		if !errors.Is(err, catalog.ErrConflict) {
			return err
		}
		if err := t.reload(ctx); err != nil {
			return err
		}
	}
	if commit.Keys.File != nil {
		t.remote.Discard(ctx, []string{commit.Keys.File.Path})
	}
	t.stored, t.schema = commit.After, commit.After.Schema
	t.endBatch()
	grace.Renew(ctx)
	return nil
}

// publishIfWhole is publish for a commit that may have waited for days.
func (t *liveTable) publishIfWhole(ctx context.Context, commit *pendingCommit) error {
	if err := commit.requireFiles(ctx, t.catalog, t.remote); err != nil {
		return err
	}
	return t.publish(ctx, commit)
}

// replay passes over a table that cannot take its commit. That one stays lost, and is dealt with like any other.
func (t *liveTable) replay(ctx context.Context, commit *pendingCommit) error {
	err := t.publishIfWhole(ctx, commit)
	loss, isLost := errors.AsType[*lostTable](err)
	if !isLost {
		return err
	}
	t.log.Warn("a table cannot take its last commit", "table", t.stored.Name.String(), "cause", loss)
	t.stored, t.schema = commit.After, commit.After.Schema
	return nil
}

// requireFiles fails with a *lostTable if a table still needs the commit, and one of its files is gone.
// To another program that looks after the table, they seem to be orphans.
func (c *pendingCommit) requireFiles(ctx context.Context, tables *catalog.Catalog, remote *catalog.Table) error {
	if remote == nil || remote.UUID != c.After.UUID || lastCommit(remote) == c.After.Commit {
		return nil
	}
	files := c.Add
	if c.Keys.File != nil {
		files = append(slices.Clip(files), *c.Keys.File)
	}
	err := inParallel(ctx, files, func(ctx context.Context, file catalog.File) error {
		opened, err := remote.Open(ctx, file.Path, file.Size)
		if err != nil {
			return err
		}
		_, err = opened.ReadAt(make([]byte, 1), 0)
		return errors.Join(err, opened.Close())
	})
	if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	// Another process of the pipeline may just have made the commit, and removed what only that needed.
	remote, err = tables.Load(ctx, c.After.Name)
	if err != nil || c.After.lossIn(remote) == nil {
		return err
	}
	return &lostTable{"has lost files that were waiting for their commit"}
}

// endBatch is for one whose files have become the table's, or are gone.
func (t *liveTable) endBatch() {
	t.batch = nil
	if t.files == nil {
		return
	}
	for _, file := range t.files.byPath {
		file.isStaged = false
	}
}

func (t *liveTable) tryCommit(ctx context.Context, commit *pendingCommit) error {
	if loss := t.stored.lossIn(t.remote); loss != nil {
		return loss
	}
	change := t.changeOf(commit)
	if change.Schema != nil {
		if err := requireNamesFree(change.Schema, commit.After.Schema); err != nil {
			return err
		}
	}
	isOnBase := currentSnapshot(t.remote) == commit.Base
	var unused []string
	if !isOnBase {
		hasMoved, err := lacksAny(ctx, t.remote, commit.Targets)
		if err != nil {
			return err
		}
		if hasMoved {
			if change.Add, unused, err = t.findDeletesAgain(ctx, commit); err != nil {
				return err
			}
		}
	}
	next, err := t.remote.Commit(ctx, change)
	if err != nil {
		return err
	}
	next.Discard(ctx, unused)
	if isOnBase && t.batch != nil && t.knowsFiles() {
		t.noteCommitted(next)
	}
	t.remote = next
	return nil
}

func (t *liveTable) changeOf(commit *pendingCommit) catalog.Change {
	before, after := t.stored.Schema, commit.After.Schema
	change := catalog.Change{
		Add: commit.Add, RemovesAll: commit.RemovesAll, Spec: commit.Spec,
		Summary:    map[string]string{commitProperty: commit.After.Commit},
		Properties: map[string]string{commitProperty: commit.After.Commit, fieldsProperty: listFields(after.OwnIDs())},
	}
	hasSameFields := reflect.DeepEqual(ownFields(before), ownFields(after))
	if !hasSameFields || !slices.Equal(before.Identifier, after.Identifier) || t.isNew() {
		change.Schema = icebergSchema(after, before, t.remote.Schema)
	}
	return change
}

// noteCommitted spares listing the files again, after a commit on the very snapshot that they were listed from.
func (t *liveTable) noteCommitted(next *catalog.Table) {
	settle := func(file *catalog.File) {
		file.Columns, file.RowGroups = nil, nil
		if file.Partition.Spec == catalog.NewSpec {
			file.Partition.Spec = next.SpecID
		}
	}
	for _, file := range t.files.byPath {
		settle(&file.File)
	}
	for _, file := range t.batch.deleteFiles {
		settle(&file.File)
		t.files.deletes[file.Path] = file
	}
	t.files.snapshot = currentSnapshot(next)
}
