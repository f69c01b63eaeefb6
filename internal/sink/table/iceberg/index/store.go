// Package index finds a row's file and position by its key. It is a cache on local disk, with a bound on its memory.
//
// The store has no log, so a crash may leave any part of its changes. Only a file of stamps says that the content
// can be trusted. Close writes that file last, and Open removes it before anything changes.
package index

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/cockroachdb/pebble/v2"

	"github.com/plainrow/plainrow/internal/base/kvstore"
)

// Store holds the indexes of one pipeline's tables. It and they are for one goroutine at a time.
type Store struct {
	path    string
	db      *pebble.DB
	options *pebble.Options
	watch   *kvstore.Watchdog

	indexes map[string]*Index
	// lastNumber is the last that an index got. None is used twice.
	lastNumber uint32
	// gathered is the memory that the changes of all indexes take.
	gathered int
	// failure is the first error. All later calls give it too.
	failure error
}

var errClosed = errors.New("the index of rows is closed")

// Home chooses the folder for an output's store. It makes nothing.
func Home(spillDir, output string) string {
	digest := sha256.Sum256([]byte(output))
	return kvstore.ChooseHome(spillDir, fmt.Sprintf("plainrow-iceberg-%x", digest[:12]))
}

// Remove removes the stores in home that no process has open, and reports whether there were any.
func Remove(home string) (bool, error) {
	found := kvstore.RemoveUnused(home)
	err := os.Remove(home)
	isInUse := errors.Is(err, fs.ErrExist)
	if err != nil && !isInUse && !errors.Is(err, fs.ErrNotExist) {
		return found, fmt.Errorf("cannot remove the index of rows: %w", err)
	}
	return found, nil
}

// Open takes the store in home, or makes another there if that one is damaged or another process has it.
func Open(home string) (*Store, error) {
	s, err := resumeOrCreate(home)
	if err != nil {
		return nil, fmt.Errorf("cannot keep the index of rows in %s: %w; %s", home, err, spaceAdvice)
	}
	return s, nil
}

const spaceAdvice = "make room there, or choose another folder with --spill-dir"

func resumeOrCreate(home string) (*Store, error) {
	if err := os.MkdirAll(home, 0o700); err != nil {
		return nil, err
	}
	// This fails for a folder that another user has made, as anyone can among the temporary files.
	if err := os.Chmod(home, 0o700); err != nil {
		return nil, err
	}
	for _, path := range kvstore.Folders(home) {
		if s, err := resume(path); err == nil {
			kvstore.RemoveUnused(home)
			return s, nil
		}
	}
	id, err := kvstore.NewFolder(home)
	if err != nil {
		return nil, err
	}
	return open(filepath.Join(home, id), false)
}

// resume opens a store that was closed in good order.
func resume(path string) (*Store, error) {
	if _, err := os.Stat(filepath.Join(path, stampsFile)); err != nil {
		return nil, err
	}
	s, err := open(path, true)
	if err != nil {
		return nil, err
	}
	if err := s.takeStamps(); err != nil {
		return nil, errors.Join(err, s.watch.Call(s.db.Close))
	}
	return s, nil
}

func open(path string, exists bool) (*Store, error) {
	options := &pebble.Options{
		ErrorIfNotExists:   exists,
		FormatMajorVersion: pebble.FormatColumnarBlocks,
		DisableWAL:         true,
		// The cache includes the tables in memory.
		CacheSize:    16 << 20,
		MemTableSize: 2 << 20,
		MaxOpenFiles: 128,
		// Each flush of random keys overlaps all others. Merging many at once rewrites the next level less often.
		L0CompactionThreshold: 8,
		L0StopWritesThreshold: 32,
		LBaseMaxBytes:         16 << 20,
	}
	// A sorted run of random keys meets nearly every block, and each block costs far more than its bytes.
	options.Levels[0].BlockSize = 32 << 10
	// Reads must not start compactions, since nearly every key that is read is then written.
	options.Experimental.ReadSamplingMultiplier = -1
	options.Experimental.DisableIngestAsFlushable = func() bool { return true }
	db, watch, err := kvstore.Open(path, options)
	if err != nil {
		return nil, err
	}
	options.EnsureDefaults() // for the files that are written here, and not by Pebble
	return &Store{path: path, db: db, options: options, watch: watch, indexes: map[string]*Index{}}, nil
}

// Index returns the same one for the same name. One that has no stamp from an earlier process is empty.
func (s *Store) Index(table string) *Index {
	x := s.indexes[table]
	if x == nil {
		x = &Index{store: s}
		x.startEmpty()
		s.indexes[table] = x
	}
	return x
}

func (s *Store) flushAll() error {
	for _, x := range s.indexes {
		if err := x.Flush(); err != nil {
			return err
		}
	}
	return nil
}

// write runs an operation that changes the store.
func (s *Store) write(operation func() error) error {
	if s.failure != nil {
		return s.failure
	}
	err := s.watch.Call(operation)
	switch {
	case err == nil:
	case pebble.IsCorruptionError(err):
		return s.unreadable(err)
	default:
		s.failure = fmt.Errorf("cannot write the index of rows in %s: %w; %s", s.path, err, spaceAdvice)
	}
	return s.failure
}

func (s *Store) unreadable(cause error) error {
	if s.failure == nil {
		s.failure = fmt.Errorf("cannot read the index of rows in %s: %w; run again, and it is made anew", s.path, cause)
	}
	return s.failure
}

// Close stores the stamps. Nothing else does, so after a crash no index has one.
func (s *Store) Close() error {
	if errors.Is(s.failure, errClosed) {
		return nil
	}
	err := s.closeAndKeep()
	s.failure = errClosed
	if err != nil {
		_ = os.RemoveAll(s.path) // with no stamps it only takes room
	}
	return err
}

func (s *Store) closeAndKeep() error {
	stamps, err := s.seal()
	if err != nil {
		_ = s.watch.Call(s.db.Close) // the first error says more
		return err
	}
	if err := s.write(s.db.Close); err != nil {
		return err
	}
	if len(stamps.Indexes) == 0 {
		return os.RemoveAll(s.path)
	}
	return s.write(func() error { return stamps.save(s.path) })
}
