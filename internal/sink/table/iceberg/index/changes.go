package index

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/objstorage/objstorageprovider"
	"github.com/cockroachdb/pebble/v2/sstable"
	"github.com/cockroachdb/pebble/v2/vfs"
)

// changes are those of one index that are not written yet.
type changes struct {
	// keys has the key of each entry, as the store has it.
	keys    []byte
	entries []entry
}

type entry struct {
	start, end uint32
	location   Location
	isDelete   bool
}

const entrySize = 20

func (c *changes) memory() int { return cap(c.keys) + cap(c.entries)*entrySize }

// isLarge says that the changes are worth a file of their own, which costs several syncs.
func (c *changes) isLarge() bool { return len(c.keys)+len(c.entries)*entrySize >= 512<<10 }

// growthFor is what add would add to memory.
func (c *changes) growthFor(key []byte) int {
	return growth(c.keys, numberSize+len(key)) + growth(c.entries, 1)*entrySize
}

// growth is what a slice's capacity gains to take more items. Unlike that of append, it is known beforehand.
func growth[T any](items []T, more int) int {
	if len(items)+more <= cap(items) {
		return 0
	}
	return max(cap(items), more)
}

func grow[T any](items []T, more int) []T {
	gain := growth(items, more)
	if gain == 0 {
		return items
	}
	return append(make([]T, 0, cap(items)+gain), items...)
}

func (c *changes) add(number uint32, key []byte, location Location, isDelete bool) {
	start := len(c.keys)
	c.keys = appendKey(grow(c.keys, numberSize+len(key)), number, key)
	c.entries = append(grow(c.entries, 1), entry{uint32(start), uint32(len(c.keys)), location, isDelete})
}

func (c *changes) key(e entry) []byte { return c.keys[e.start:e.end] }

// writeTo gives the last change of each key, in the order of the keys.
func (c *changes) writeTo(set func(key, value []byte) error, remove func(key []byte) error) error {
	slices.SortFunc(c.entries, func(a, b entry) int {
		return cmp.Or(bytes.Compare(c.key(a), c.key(b)), cmp.Compare(a.start, b.start))
	})
	value := make([]byte, 0, locationSize)
	for i, e := range c.entries {
		var err error
		switch {
		case i+1 < len(c.entries) && bytes.Equal(c.key(e), c.key(c.entries[i+1])):
		case e.isDelete:
			err = remove(c.key(e))
		default:
			err = set(c.key(e), e.location.append(value))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// apply writes a few changes, through the store's table in memory.
func (s *Store) apply(c *changes) error {
	batch := s.db.NewBatch()
	set := func(key, value []byte) error { return batch.Set(key, value, nil) }
	remove := func(key []byte) error { return batch.Delete(key, nil) }
	if err := c.writeTo(set, remove); err != nil {
		return err
	}
	if err := batch.Commit(pebble.NoSync); err != nil {
		return err
	}
	return batch.Close()
}

// ingest writes many changes as a file of the store's own kind. If its keys are past all others, as in a
// snapshot, the file is never written again.
func (s *Store) ingest(c *changes) error {
	path := filepath.Join(s.path, "ingest.tmp")
	defer func() { _ = os.Remove(path) }() // it is left only after a failure
	file, err := s.options.FS.Create(path, vfs.WriteCategoryUnspecified)
	if err != nil {
		return err
	}
	options := s.options.MakeWriterOptions(0, s.db.TableFormat())
	writer := sstable.NewWriter(objstorageprovider.NewFileWritable(file), options)
	err = c.writeTo(writer.Set, writer.Delete)
	if err := errors.Join(err, writer.Close()); err != nil {
		return err
	}
	return s.db.Ingest(context.Background(), []string{path})
}
