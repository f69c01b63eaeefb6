package ledger

import (
	"net/url"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/plainrow/plainrow/internal/external/iceberg/catalog"
)

// A sign is one of these, or else the time of the owner's last commit.
const (
	signOfLock   = "while-locked"
	signOfClosed = "closed"
)

const (
	// signInterval is long, since each sign is a commit.
	signInterval = time.Minute
	// signLifetime leaves room for a slow commit, and for clocks that differ.
	signLifetime = 2 * time.Minute
)

// presence lets other processes see whether the owner runs. That is only for a warning, and never for the fence.
// In a folder the owner locks a file, which tells exactly and costs no commit. Elsewhere it commits the time.
type presence struct {
	// lakeDir is empty for a REST catalog.
	lakeDir string
	held    *flock.Flock
}

func (p *presence) path(owner string) string {
	return filepath.Join(p.lakeDir, Namespace, "."+url.QueryEscape(owner)+".lock")
}

// lock does nothing where files cannot be locked.
func (p *presence) lock(owner string) {
	if p.lakeDir == "" {
		return
	}
	path := p.path(owner)
	_ = os.MkdirAll(filepath.Dir(path), 0o777) // the lock fails too
	lock := flock.New(path, flock.SetPermissions(0o644))
	if isLocked, _ := lock.TryLock(); !isLocked {
		p.forget(owner)
		return
	}
	p.held = lock
}

func (p *presence) isLocked() bool { return p.held != nil }

func (p *presence) unlock() {
	if p.held == nil {
		return
	}
	_ = p.held.Unlock() // the lock ends with the process too
	_ = os.Remove(p.held.Path())
	p.held = nil
}

// forget removes the file that an owner has left.
func (p *presence) forget(owner string) {
	if p.lakeDir != "" {
		_ = os.Remove(p.path(owner))
	}
}

func (p *presence) sign() string {
	if p.isLocked() {
		return signOfLock
	}
	return time.Now().UTC().Format(time.RFC3339)
}

// isLive reports whether the table's owner seems to run.
func (p *presence) isLive(table *catalog.Table) bool {
	if table.Properties[aliveProperty] != signOfLock {
		age, isTime := signAge(table)
		return isTime && age < signLifetime
	}
	if p.lakeDir == "" {
		return false
	}
	lock := flock.New(p.path(ownerOf(table)), flock.SetFlag(os.O_RDONLY))
	defer func() { _ = lock.Close() }()
	isFree, err := lock.TryRLock()
	return err == nil && !isFree
}

func isSignDue(table *catalog.Table) bool {
	age, isTime := signAge(table)
	return isTime && age >= signInterval
}

func signAge(table *catalog.Table) (_ time.Duration, isTime bool) {
	given, err := time.Parse(time.RFC3339, table.Properties[aliveProperty])
	return time.Since(given).Abs(), err == nil
}
