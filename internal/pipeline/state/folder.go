package state

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/plainrow/plainrow/internal/base/durable"
)

// Folder is a Home in a directory. Every change is durable at once. It fences nobody: a second run is refused.
type Folder struct{ Path string }

func (f Folder) String() string { return f.Path }

// Peek implements Home.
func (f Folder) Peek(context.Context) (View, error) { return f, nil }

// IsLive implements View. It holds the lock for an instant, which Take waits out. It is true where it cannot tell.
func (f Folder) IsLive() bool {
	lock := flock.New(f.lockPath(), flock.SetFlag(os.O_RDONLY))
	isFree, err := lock.TryRLock()
	_ = lock.Unlock() // the lock ends with the process too
	return !isFree && !errors.Is(err, os.ErrNotExist)
}

func (f Folder) lockPath() string { return filepath.Join(f.Path, "lock") }

// Check implements Home.
func (f Folder) Check(context.Context) error { return durable.CheckWritable(f.Path) }

// Take implements Home. It makes the directory.
func (f Folder) Take(ctx context.Context) (Lease, error) {
	if err := os.MkdirAll(f.Path, 0o750); err != nil {
		return nil, fmt.Errorf("cannot keep state: %w", err)
	}
	lock := flock.New(f.lockPath())
	briefly, cancel := context.WithTimeout(context.WithoutCancel(ctx), 200*time.Millisecond)
	defer cancel()
	locked, err := lock.TryLockContext(briefly, 10*time.Millisecond)
	if err != nil && !errors.Is(err, context.DeadlineExceeded) {
		return nil, fmt.Errorf("cannot lock the state in %s: %w", f, err)
	}
	if !locked {
		return nil, fmt.Errorf("another run is using the state in %s; stop it, or give this run its own --state", f)
	}
	return lockedFolder{f, lock}, nil
}

// Names implements Files.
func (f Folder) Names() (names []string, err error) {
	entries, err := os.ReadDir(f.Path)
	if errors.Is(err, os.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names, err
}

// Read implements Files.
func (f Folder) Read(name string) ([]byte, error) { return os.ReadFile(filepath.Join(f.Path, name)) }

// Write implements Files.
func (f Folder) Write(name string, data []byte) error {
	return durable.WriteFile(filepath.Join(f.Path, name), data)
}

// Remove implements Files.
func (f Folder) Remove(name string) error { return os.Remove(filepath.Join(f.Path, name)) }

// Commit implements Files.
func (Folder) Commit() error { return nil }

// lockedFolder is the Lease of a Folder.
type lockedFolder struct {
	Files
	lock *flock.Flock
}

func (lockedFolder) CommitsRows() bool { return false }

func (lockedFolder) TakenOver() bool { return false }

func (f lockedFolder) Release() {
	_ = f.lock.Unlock() // the lock ends with the process too
}
