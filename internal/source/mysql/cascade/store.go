package cascade

import (
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"regexp"
	"sync"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"
)

// openStore sets Pebble up for little memory, and for keys and values that look random.
func openStore(path string, exists bool, log *slog.Logger) (db *pebble.DB, err error) {
	var warned sync.Once
	warn := func(err error) {
		warned.Do(func() { log.Warn("the index of cascades cannot be written for now", "path", path, "error", err) })
	}
	options := &pebble.Options{
		ErrorIfNotExists:   exists,
		FormatMajorVersion: pebble.FormatVirtualSSTables,
		// The cache includes the tables in memory.
		CacheSize:             24 << 20,
		MemTableSize:          4 << 20,
		MaxOpenFiles:          128,
		L0StopWritesThreshold: 24,
		Logger:                storeLogger{},
		EventListener: &pebble.EventListener{
			BackgroundError: warn,
			DataCorruption:  func(pebble.DataCorruptionInfo) {}, // the read that has met it fails
		},
	}
	options.ApplyCompressionSettings(func() pebble.DBCompressionSettings { return pebble.DBCompressionNone })
	err = catchFatal(func() (err error) {
		db, err = pebble.Open(path, options)
		return err
	})
	if err == nil {
		_ = os.Remove(filepath.Join(path, loadFile)) // a crash may have left one
	}
	return db, err
}

// storeLogger keeps Pebble from writing to standard error, and from ending the process.
type storeLogger struct{}

type fatalError struct{ error }

func (storeLogger) Infof(string, ...any)  {}
func (storeLogger) Errorf(string, ...any) {}

// Fatalf must not return. A full disk leads here.
func (storeLogger) Fatalf(format string, arguments ...any) {
	panic(fatalError{fmt.Errorf(format, arguments...)})
}

// catchFatal returns the errors with which Pebble panics.
func catchFatal(call func() error) (err error) {
	defer func() {
		switch caught := recover().(type) {
		case nil:
		case error:
			err = caught
		default:
			panic(caught)
		}
	}()
	return call()
}

// isIndexID matches what rand.Text gives, so that no folder of the user's is taken for an index.
var isIndexID = regexp.MustCompile(`^[A-Z2-7]{26,}$`)

// RemoveUnused removes the indexes under home that no process has open. What it cannot remove only takes room.
func RemoveUnused(home string) {
	entries, _ := os.ReadDir(home)
	for _, entry := range entries {
		if !isIndexID.MatchString(entry.Name()) {
			continue
		}
		path := filepath.Join(home, entry.Name())
		lock, err := pebble.LockDirectory(path, vfs.Default)
		if err != nil {
			continue
		}
		_ = lock.Close()
		_ = os.RemoveAll(path)
	}
}
