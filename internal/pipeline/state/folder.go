package state

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"

	"github.com/plainrow/plainrow/internal/base/durable"
)

// Folder is a Home in a directory. Every change is durable at once.
type Folder struct {
	Path string
	lock *flock.Flock
}

// Lock makes the directory, and keeps other runs out until Close.
func (f *Folder) Lock() error {
	if err := os.MkdirAll(f.Path, 0o750); err != nil {
		return fmt.Errorf("cannot keep state: %w", err)
	}
	f.lock = flock.New(filepath.Join(f.Path, "lock"))
	locked, err := f.lock.TryLock()
	if err != nil {
		return fmt.Errorf("cannot lock the state in %s: %w", f, err)
	} else if !locked {
		return fmt.Errorf("another run is using the state in %s; stop it, or give this run its own --state", f)
	}
	return nil
}

// Close releases the lock.
func (f *Folder) Close() error { return f.lock.Unlock() }

func (f *Folder) String() string { return f.Path }

// Names implements Home.
func (f *Folder) Names() (names []string, err error) {
	entries, err := os.ReadDir(f.Path)
	if errors.Is(err, os.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names, err
}

// Read implements Home.
func (f *Folder) Read(name string) ([]byte, error) { return os.ReadFile(filepath.Join(f.Path, name)) }

// Write implements Home.
func (f *Folder) Write(name string, data []byte) error {
	return durable.WriteFile(filepath.Join(f.Path, name), data)
}

// Remove implements Home.
func (f *Folder) Remove(name string) error { return os.Remove(filepath.Join(f.Path, name)) }

// Commit implements Home.
func (*Folder) Commit() error { return nil }
