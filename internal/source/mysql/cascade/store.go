package cascade

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"sync"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"
)

// openStore sets Pebble up for little memory, and for keys and values that look random.
func openStore(path string, exists bool, watch *watchdog) (*pebble.DB, error) {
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
			BackgroundError: watch.fail,
			DataCorruption:  func(pebble.DataCorruptionInfo) {}, // the read that has met it fails
		},
	}
	options.ApplyCompressionSettings(func() pebble.DBCompressionSettings { return pebble.DBCompressionNone })
	var db *pebble.DB
	err := watch.call(func() (err error) {
		db, err = pebble.Open(path, options)
		return err
	})
	if err != nil {
		return nil, err
	}
	_ = os.Remove(filepath.Join(path, loadFile)) // a crash may have left one
	return db, nil
}

// watchdog ends the wait for a store that cannot write its files, as on a full disk. Pebble would retry for ever.
type watchdog struct {
	once sync.Once
	// failed is closed once cause is set.
	failed chan struct{}
	cause  error
}

func newWatchdog() *watchdog { return &watchdog{failed: make(chan struct{})} }

func (w *watchdog) fail(cause error) {
	w.once.Do(func() {
		w.cause = cause
		close(w.failed)
	})
	time.Sleep(time.Second) // Pebble retries with no pause of its own
}

// call abandons an operation if the store fails in the background.
func (w *watchdog) call(operation func() error) error {
	done := make(chan error, 1)
	go func() { done <- catchFatal(operation) }()
	select {
	case err := <-done:
		return err
	case <-w.failed:
		return w.cause
	}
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
