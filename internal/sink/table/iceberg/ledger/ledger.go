// Package ledger keeps a pipeline's own entries in a lake, as the rows of a small Iceberg table.
//
// A property of the table names the process that owns it. Every commit is conditional on the last snapshot, and a
// process takes the ledger with a snapshot of its own. So the former owner's next commit fails, and it then finds
// another's name. The owner is not in a snapshot's summary, which another program's compaction would not carry on.
package ledger

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/plainrow/plainrow/internal/base/retry"
	"github.com/plainrow/plainrow/internal/external/iceberg/catalog"
)

// Namespace is that of all ledgers.
const Namespace = "_plainrow"

// ErrFenced says that another process has taken the ledger.
var ErrFenced = errors.New("another process has taken this pipeline over")

var errNotTaken = errors.New("this process does not have the pipeline's ledger")

// Entries are the content of a ledger. The names that begin with "state/" are Home's.
type Entries map[string][]byte

// Ledger is that of one pipeline. It is for one goroutine at a time, but for IsFenced.
type Ledger struct {
	ctx  context.Context
	lake *catalog.Catalog
	name catalog.Name
	// owner is this process's name in the ledger.
	owner    string
	presence presence
	isFenced atomic.Bool
	// committing is a lock whose wait can be given up. It keeps a sign of life apart from other commits, since
	// some catalogs lose one of two commits that overlap.
	committing chan struct{}

	// table is the last version that this process has made. It is nil unless the ledger is taken.
	table      *catalog.Table
	entries    Entries
	hasChanges bool
	isClosed   bool
	stopWatch  func()
	// orphansRemoved is when that was last done.
	orphansRemoved time.Time
}

// New touches nothing. ctx is for the calls that take none.
func New(ctx context.Context, lake *catalog.Catalog, pipeline string) *Ledger {
	return &Ledger{
		ctx:        ctx,
		lake:       lake,
		name:       lake.Place(Namespace, pipeline),
		owner:      rand.Text(),
		presence:   presence{lakeDir: lake.Directory()},
		committing: make(chan struct{}, 1),
	}
}

// Peek reads the committed entries, and disturbs no process. There are none if there is no ledger.
func (l *Ledger) Peek(ctx context.Context) (Entries, error) {
	_, entries, err := l.read(ctx)
	return entries, err
}

// Take makes the ledger if there is none, and fences any process that has it. A second call does nothing.
func (l *Ledger) Take(ctx context.Context) error {
	if l.isClosed {
		return errNotTaken
	}
	if l.table != nil {
		return nil
	}
	l.presence.lock(l.owner)
	if err := retryOn(ctx, catalog.ErrConflict, func() error { return l.tryTake(ctx) }); err != nil {
		l.presence.unlock()
		return fmt.Errorf("cannot take the state in %s: %w", l.name, err)
	}
	l.tidy(ctx)
	l.startWatch()
	return nil
}

func (l *Ledger) tryTake(ctx context.Context) error {
	found, entries, err := l.read(ctx)
	if err != nil {
		return err
	}
	var taken *catalog.Table
	if found == nil {
		taken, err = l.lake.Create(ctx, l.name, newSchema(), nil, l.properties())
	} else {
		taken, err = found.Commit(ctx, catalog.Change{Properties: l.properties()})
	}
	if err != nil {
		return err
	}
	if found != nil && ownerOf(found) != l.owner {
		l.presence.forget(ownerOf(found))
	}
	l.table = taken
	l.entries = entries
	return nil
}

// properties go with every commit of an owner that runs.
func (l *Ledger) properties() map[string]string {
	return map[string]string{formatProperty: format, ownerProperty: l.owner, aliveProperty: l.presence.sign()}
}

// Entries has those of a ledger that is taken, with the changes that are not committed. It must not be changed.
func (l *Ledger) Entries() Entries { return l.entries }

// Set removes the entry if data is nil.
func (l *Ledger) Set(name string, data []byte) {
	old, exists := l.entries[name]
	switch {
	case data == nil && exists:
		delete(l.entries, name)
		l.hasChanges = true
	case data != nil && (!exists || !bytes.Equal(old, data)):
		l.entries[name] = bytes.Clone(data)
		l.hasChanges = true
	}
}

// Commit stores all changes at once, if there are any. It fails with ErrFenced.
func (l *Ledger) Commit(ctx context.Context) error {
	switch {
	case l.IsFenced():
		return ErrFenced
	case !l.hasChanges:
		return nil
	case l.table == nil:
		return errNotTaken
	}
	select {
	case l.committing <- struct{}{}:
		defer func() { <-l.committing }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	files, err := writeEntries(ctx, l.table, l.entries)
	if err == nil {
		err = l.commit(ctx, catalog.Change{Add: files, RemovesAll: true, Properties: l.properties()})
	}
	if errors.Is(err, ErrFenced) {
		return err
	}
	if err != nil {
		return fmt.Errorf("cannot write the state in %s: %w", l.name, err)
	}
	l.hasChanges = false
	l.tidy(ctx)
	return nil
}

// commit tries again after a commit that has left the owner as it was, such as a compaction.
func (l *Ledger) commit(ctx context.Context, change catalog.Change) error {
	table := l.table
	return retryOn(ctx, catalog.ErrConflict, func() (err error) {
		if table == nil {
			table, err = l.loadOwned(ctx)
			if err != nil {
				return err
			}
		}
		committed, err := table.Commit(ctx, change)
		if err != nil {
			table = nil
			return err
		}
		l.table = committed
		return nil
	})
}

// loadOwned fails with ErrFenced. It may be called from any goroutine.
func (l *Ledger) loadOwned(ctx context.Context) (*catalog.Table, error) {
	table, err := l.lake.Load(ctx, l.name)
	if err != nil {
		return nil, err
	}
	if table == nil {
		return nil, errors.New("another program has removed it")
	}
	if ownerOf(table) != l.owner {
		l.isFenced.Store(true)
		return nil, ErrFenced
	}
	return table, nil
}

// IsFenced asks no server. It becomes true within seconds of a takeover.
func (l *Ledger) IsFenced() bool { return l.isFenced.Load() }

// closeTimeout is short, since without the commit the process only seems to run for a while longer.
const closeTimeout = 5 * time.Second

// Close commits no entry, and lets later processes see that this one is gone. A second call does nothing.
func (l *Ledger) Close() {
	l.isClosed = true
	if l.table == nil {
		return
	}
	l.stopWatch()
	if !l.presence.isLocked() && !l.IsFenced() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(l.ctx), closeTimeout)
		defer cancel()
		_ = l.commit(ctx, catalog.Change{Properties: map[string]string{aliveProperty: signOfClosed}})
	}
	l.presence.unlock()
	l.table = nil
}

// retryOn repeats an attempt that has lost a race. The second try comes at once.
func retryOn(ctx context.Context, lost error, attempt func() error) error {
	const mostTries = 20
	backoff := retry.New(5*time.Millisecond, 250*time.Millisecond)
	for try := 1; ; try++ {
		err := attempt()
		if !errors.Is(err, lost) || try == mostTries {
			return err
		}
		if try == 1 {
			continue
		}
		if err := backoff.Wait(ctx); err != nil {
			return err
		}
	}
}
