// Package folder keeps Iceberg tables in a folder, laid out as Hadoop's catalog does it.
//
// The version of a table is its file metadata/vN.metadata.json with the highest N. A commit writes a temporary file
// and links it to the next name, which fails if that name is taken. Many readers look only at
// metadata/version-hint.text, which is written afterwards.
package folder

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/plainrow/plainrow/internal/external/iceberg/metadata"
	"github.com/plainrow/plainrow/internal/external/iceberg/storage"
)

// Catalog is a folder of namespaces.
type Catalog struct {
	// Root is an absolute path.
	Root string
}

func (c Catalog) table(namespace, name string) (tableFolder, error) {
	for _, step := range []string{namespace, name} {
		if !filepath.IsLocal(step) || step == "." || strings.ContainsAny(step, `/\`) {
			return "", fmt.Errorf("%q cannot be the name of a folder", step)
		}
	}
	return tableFolder(filepath.Join(c.Root, namespace, name)), nil
}

// Load returns nil if there is no such table. It changes nothing.
func (c Catalog) Load(ctx context.Context, namespace, name string) (*metadata.Table, storage.Store, error) {
	folder, err := c.table(namespace, name)
	if err != nil {
		return nil, nil, err
	}
	table, _, err := folder.latest(ctx, nil)
	return table, storage.Disk{}, err
}

// Repair finishes a commit that was cut short before it had written the hint.
func (c Catalog) Repair(namespace, name string) error {
	folder, err := c.table(namespace, name)
	if err != nil {
		return err
	}
	return folder.updateHint()
}

// Create is for a table that Load has not found. It fails with metadata.ErrConflict if another writer was first.
func (c Catalog) Create(
	ctx context.Context, namespace, name string, first *metadata.Table,
) (*metadata.Table, storage.Store, error) {
	folder, err := c.table(namespace, name)
	if err != nil {
		return nil, nil, err
	}
	first.Location = storage.LocationOf(string(folder))
	err = folder.publish(ctx, first, 1)
	if errors.Is(err, errTaken) || errors.Is(err, metadata.ErrUnknown) {
		err = metadata.ErrConflict
	}
	return first, storage.Disk{}, err
}

// Commit applies an update to the latest version, or fails with metadata.ErrConflict if it does not fit that.
func (c Catalog) Commit(ctx context.Context, namespace, name string, update *metadata.Update) (*metadata.Table, error) {
	folder, err := c.table(namespace, name)
	if err != nil {
		return nil, err
	}
	for {
		latest, version, err := folder.latest(ctx, update.Base)
		if err != nil {
			return nil, err
		}
		if latest == nil || !update.Fits(latest) {
			return nil, metadata.ErrConflict
		}
		next := update.Apply(latest)
		if err := folder.publish(ctx, next, version+1); !errors.Is(err, errTaken) {
			return next, err
		}
	}
}

// checkLocation refuses a table whose files are named by paths in another place.
func (f tableFolder) checkLocation(location string) error {
	path, err := storage.PathOf(location)
	if err != nil || !sameFile(path, string(f)) {
		return fmt.Errorf("it was moved or copied from %s to %s, and Iceberg names every file by its whole path; "+
			"move it back, or copy the source anew into an empty folder", location, f)
	}
	theirs, ours := lastTwo(path), lastTwo(string(f))
	if theirs != ours && (strings.EqualFold(theirs, ours) || !isASCII(ours)) {
		return fmt.Errorf("this file system takes %s and %s for one folder; give one of the tables another name",
			theirs, ours)
	}
	return nil
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

func lastTwo(path string) string {
	path = filepath.Clean(path)
	return filepath.Join(filepath.Base(filepath.Dir(path)), filepath.Base(path))
}

func isASCII(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r > 127 })
}

func isMissing(err error) bool { return errors.Is(err, fs.ErrNotExist) }
