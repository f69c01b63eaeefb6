package bucket

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/plainrow/plainrow/internal/sink/files"
)

const (
	cachePrefix = "plainrow-s3-"
	lockFile    = "lock"
)

// cache is a directory that lasts as long as one process needs it. No later run reads it.
type cache struct {
	*files.Cache
	path string
	// lock tells it from one that a killed process has left.
	lock *flock.Flock
}

func (d *Destination) newCache() (*cache, error) {
	parent := cmp.Or(d.options.SpillDir, os.TempDir())
	removeLeftCaches(parent)
	path, err := os.MkdirTemp(parent, cachePrefix)
	if err != nil {
		return nil, fmt.Errorf("files for %s grow on the local disk: %w; name a directory in --spill-dir", d, err)
	}
	lock := flock.New(filepath.Join(path, lockFile))
	if err := lock.Lock(); err != nil {
		return nil, errors.Join(err, os.RemoveAll(path))
	}
	options := d.files
	options.Path = path
	return &cache{Cache: files.NewCache(options), path: path, lock: lock}, nil
}

// removeLeftCaches passes over what it cannot remove, which may be another user's.
func removeLeftCaches(parent string) {
	const lockedWithin = 10 * time.Second
	entries, _ := os.ReadDir(parent)
	for _, entry := range entries {
		if !entry.IsDir() || !strings.HasPrefix(entry.Name(), cachePrefix) {
			continue
		}
		path := filepath.Join(parent, entry.Name())
		lock := flock.New(filepath.Join(path, lockFile))
		if info, err := os.Lstat(lock.Path()); err != nil || time.Since(info.ModTime()) < lockedWithin {
			continue
		}
		if isLeft, _ := lock.TryLock(); isLeft {
			_ = lock.Unlock()
			_ = os.RemoveAll(path)
		}
	}
}

func (c *cache) close() error { return errors.Join(c.Close(), c.lock.Unlock(), os.RemoveAll(c.path)) }

// requireWhole matters since other programs clean temporary directories.
func (c *cache) requireWhole(p *files.Part) error {
	info, err := os.Stat(c.GrownPath(p))
	if err == nil && info.Size() != p.Size {
		return fmt.Errorf("another program has changed %s; start the pipeline again", c.GrownPath(p))
	}
	return err
}
