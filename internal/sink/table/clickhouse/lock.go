package clickhouse

import (
	"context"
	"fmt"
	"time"

	"github.com/plainrow/plainrow/internal/base/retry"
	"github.com/plainrow/plainrow/internal/sink/table/database"
)

const (
	// A lock is renewed so often, and others remove one that was not renewed for lockLifetime.
	lockRenewal  = 5 * time.Second
	lockLifetime = 30 * time.Second
	// lockWait bounds the wait for another pipeline, so that the log says why the run waits.
	lockWait = 10 * time.Second
)

var errLocked = fmt.Errorf("%w: another pipeline is changing a table's definition", database.ErrBusy)

// layoutsLock keeps the pipelines of a database from changing definitions at once. A session makes a table and
// then looks for those of others. Of two that try together at least one sees the other, and steps back.
type layoutsLock struct {
	session *session
	// name is that of the table. It is empty while there is none.
	name string
	// stopRenewing is nil unless the lock is held.
	stopRenewing context.CancelFunc
}

func (l *layoutsLock) isHeld() bool { return l.stopRenewing != nil }

func (l *layoutsLock) take(ctx context.Context) error {
	if l.session.prefix == "" {
		return errNoClaim
	}
	for !l.isHeld() {
		if err := l.awaitOthers(ctx); err != nil {
			return err
		}
		if err := l.try(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (l *layoutsLock) try(ctx context.Context) error {
	l.name = l.session.newName(lockRole)
	if err := l.session.exec(ctx, "CREATE TABLE "+quote(l.name)+" (unused UInt8) ENGINE = Null"); err != nil {
		return err
	}
	isFree, err := l.isFree(ctx)
	if err != nil {
		return err
	}
	if !isFree {
		return l.release(ctx)
	}
	ctx, l.stopRenewing = context.WithCancel(context.WithoutCancel(ctx))
	go l.renew(ctx, l.name)
	return nil
}

func (l *layoutsLock) renew(ctx context.Context, name string) {
	for retry.Sleep(ctx, lockRenewal) == nil {
		// The answer is not counted, since it says nothing of the statement that the holder waits for.
		renewal := "ALTER TABLE " + quote(name) + " MODIFY COMMENT " + literal(time.Now().UTC().String())
		_ = l.session.client.Exec(ctx, renewal) // the holder finds out before its next change if the lock is gone
	}
}

func (l *layoutsLock) release(ctx context.Context) error {
	if l.isHeld() {
		l.stopRenewing()
		l.stopRenewing = nil
	}
	if l.name == "" {
		return nil
	}
	err := l.session.drop(ctx, l.name)
	if err == nil {
		l.name = ""
	}
	return err
}

// awaitOthers returns once no other session has the lock.
func (l *layoutsLock) awaitOthers(ctx context.Context) error {
	backoff := retry.New(10*time.Millisecond, 500*time.Millisecond)
	for start := time.Now(); !l.isHeld(); {
		if isFree, err := l.isFree(ctx); isFree || err != nil {
			return err
		}
		if time.Since(start) > lockWait {
			return errLocked
		}
		if err := backoff.Wait(ctx); err != nil {
			return err
		}
	}
	return nil
}

// isFree also removes the lock of a process that has died.
func (l *layoutsLock) isFree(ctx context.Context) (bool, error) {
	tables, err := l.session.list(ctx, sessionPrefix)
	if err != nil {
		return false, err
	}
	isFree := true
	for _, table := range tables {
		if table.role != lockRole || table.prefix == l.session.prefix {
			continue
		}
		isFree = false
		if time.Duration(table.age)*time.Second > lockLifetime {
			return false, l.breakLock(ctx, table)
		}
	}
	return isFree, nil
}

// breakLock then drops the holder's drafts, so that it cannot install one should it wake up.
func (l *layoutsLock) breakLock(ctx context.Context, lock sessionTable) error {
	if err := l.session.dropLater(ctx, lock.name); err != nil {
		return err
	}
	drafts, err := l.session.list(ctx, lock.prefix+string(draftRole))
	for _, draft := range drafts {
		if err := l.session.dropLater(ctx, draft.name); err != nil {
			return err
		}
	}
	return err
}
