package database

import (
	"context"
	"fmt"
	"time"

	"github.com/plainrow/plainrow/internal/base/retry"
)

// Locks is a Conn of a server whose sessions can hold locks. A lock's name is any text.
type Locks interface {
	Session() int64
	// TryLock takes a lock for the rest of the session, unless another session has it.
	TryLock(ctx context.Context, name string) (taken bool, err error)
	// Holder returns the session that has a lock of TryLock, or 0. It needs no privilege.
	// A lock shows to every session whose log has this database's changes.
	Holder(ctx context.Context, name string) (session int64, err error)
	// End asks the server to end another session. One that is gone already is no error.
	End(ctx context.Context, session int64) error
}

func pipelineLock(database, pipeline string) string {
	return "plainrow pipeline " + database + "/" + pipeline
}

// ClaimByLock ends the session that has the pipeline's lock, whose open transaction would hold up this one.
func ClaimByLock(ctx context.Context, locks Locks, database, pipeline string) error {
	name := pipelineLock(database, pipeline)
	backoff := retry.New(5*time.Millisecond, time.Second)
	for {
		taken, err := locks.TryLock(ctx, name)
		if taken || err != nil {
			return err
		}
		holder, err := locks.Holder(ctx, name)
		if err != nil {
			return err
		}
		if holder != 0 {
			if err := locks.End(ctx, holder); err != nil {
				return fmt.Errorf("another session runs the pipeline %s, and cannot be ended: %w", pipeline, err)
			}
		}
		if err := backoff.Wait(ctx); err != nil {
			return err
		}
	}
}

// IsClaimedByLock reports whether another session has called ClaimByLock.
func IsClaimedByLock(ctx context.Context, locks Locks, database, pipeline string) (bool, error) {
	holder, err := locks.Holder(ctx, pipelineLock(database, pipeline))
	return holder != 0 && holder != locks.Session(), err
}
