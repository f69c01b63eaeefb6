package catalog

import (
	"context"
	"io"

	"golang.org/x/sync/errgroup"

	"github.com/plainrow/plainrow/internal/base/grace"
	"github.com/plainrow/plainrow/internal/external/iceberg/storage"
)

// removalsAtOnce hides some of a store's latency.
const removalsAtOnce = 8

// NewFile begins a file in the table's place for data, under a new name with this ending.
// An ending other than .parquet has - in place of its dot, since some stores refuse unknown extensions.
func (t *Table) NewFile(ending string) (*Upload, error) {
	location := t.version.DataFolder() + "/" + t.version.NewFileName(ending)
	file, err := t.store.Create(location)
	if err != nil {
		return nil, err
	}
	return &Upload{Path: location, file: file}, nil
}

// Upload is a file that is being written. It is for one goroutine at a time.
type Upload struct {
	Path string

	file storage.Writer
	size int64
}

func (u *Upload) Write(data []byte) (int, error) {
	n, err := u.file.Write(data)
	u.size += int64(n)
	return n, err
}

// Size counts the bytes so far.
func (u *Upload) Size() int64 { return u.size }

// Finish makes the file and its name durable.
func (u *Upload) Finish(ctx context.Context) error {
	if err := u.file.Finish(ctx); err != nil {
		return err
	}
	grace.Renew(ctx)
	return nil
}

// Abort does nothing after Finish.
func (u *Upload) Abort() { u.file.Abort() }

// Opened is a file that is being read.
type Opened interface {
	io.ReaderAt
	io.Closer
}

// Open reads a file for as long as ctx lasts. It, or else a read, fails with fs.ErrNotExist if the file is gone.
func (t *Table) Open(ctx context.Context, path string, size int64) (Opened, error) {
	return t.store.Open(ctx, path, size)
}

// Discard removes files that no snapshot has or will have. What it cannot remove is left to RemoveOrphans.
func (t *Table) Discard(ctx context.Context, paths []string) {
	if err := t.remove(ctx, paths); err != nil && ctx.Err() == nil {
		t.catalog.log.Warn("cannot remove files that the table does not need", "table", t.Name.String(), "error", err)
	}
}

// remove passes over files outside the table's own folders, which another table may share.
func (t *Table) remove(ctx context.Context, paths []string) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(removalsAtOnce)
	for _, path := range paths {
		if t.owns(path) && ctx.Err() == nil {
			group.Go(func() error { return t.store.Remove(ctx, path) })
		}
	}
	return group.Wait()
}

func (t *Table) owns(path string) bool {
	return storage.Within(t.version.Location, path) ||
		storage.Within(t.version.DataFolder(), path) ||
		storage.Within(t.version.MetadataFolder(), path)
}
