// Package kvstore runs Pebble stores that are caches on local disk. A store never ends the process, writes nothing
// to standard error, and does not wait for ever on a full disk.
package kvstore

import (
	"fmt"
	"runtime"
	"sync"
	"time"

	"github.com/cockroachdb/pebble/v2"
)

// Open opens a store with no compression. All that writes to the store, and its Close, must go through the watchdog.
func Open(path string, options *pebble.Options) (*pebble.DB, *Watchdog, error) {
	watch := newWatchdog()
	options.Logger = logger{watch}
	options.EventListener = &pebble.EventListener{
		BackgroundError: func(cause error) {
			watch.fail(cause)
			time.Sleep(time.Second) // Pebble retries with no pause of its own
		},
		DataCorruption: func(pebble.DataCorruptionInfo) {}, // the read that has met it fails
	}
	options.ApplyCompressionSettings(func() pebble.DBCompressionSettings { return pebble.DBCompressionNone })
	var db *pebble.DB
	err := watch.Call(func() (err error) {
		db, err = pebble.Open(path, options)
		return err
	})
	if err != nil {
		return nil, nil, err
	}
	return db, watch, nil
}

// Watchdog ends the wait for a store that cannot write its files, as on a full disk. Pebble would retry for ever.
type Watchdog struct {
	once sync.Once
	// failed is closed once cause is set.
	failed chan struct{}
	cause  error
}

func newWatchdog() *Watchdog { return &Watchdog{failed: make(chan struct{})} }

func (w *Watchdog) fail(cause error) {
	w.once.Do(func() {
		w.cause = cause
		close(w.failed)
	})
}

// Err returns the failure, if the store has failed. Pebble may then hold locks that any call would wait for.
func (w *Watchdog) Err() error {
	select {
	case <-w.failed:
		return w.cause
	default:
		return nil
	}
}

// Call abandons an operation if the store fails meanwhile.
func (w *Watchdog) Call(operation func() error) error {
	if err := w.Err(); err != nil {
		return err
	}
	done := make(chan error, 1)
	go func() {
		defer w.catchPanic()
		done <- operation()
	}()
	select {
	case err := <-done:
		return err
	case <-w.failed:
		return w.cause
	}
}

// catchPanic takes the errors with which Pebble panics.
func (w *Watchdog) catchPanic() {
	switch caught := recover().(type) {
	case nil:
	case error:
		w.fail(caught)
	default:
		panic(caught)
	}
}

// logger keeps Pebble from writing to standard error, and from ending the process.
type logger struct{ watch *Watchdog }

func (logger) Infof(string, ...any)  {}
func (logger) Errorf(string, ...any) {}

// Fatalf must not return. A full disk leads here, also in Pebble's own goroutines, where nothing could catch a panic.
func (l logger) Fatalf(format string, arguments ...any) {
	l.watch.fail(fmt.Errorf(format, arguments...))
	runtime.Goexit()
}
