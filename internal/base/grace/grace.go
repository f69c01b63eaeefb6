// Package grace lets work go on for a bounded time after a stop, or for as long as it makes progress.
package grace

import (
	"context"
	"sync/atomic"
	"time"
)

// Context returns a context that ends a period after ctx does, or when it is cancelled.
// If ctx is Renewable, each Renew begins the period again.
func Context(ctx context.Context, period time.Duration) (context.Context, context.CancelFunc) {
	late, cancel := context.WithCancel(context.WithoutCancel(ctx))
	unwatch := context.AfterFunc(ctx, func() {
		defer cancel()
		for wait := period; wait > 0; wait = period - time.Since(renewedAt(ctx)) {
			select {
			case <-time.After(wait):
			case <-late.Done():
				return
			}
		}
	})
	return late, func() {
		unwatch()
		cancel()
	}
}

type renewalKey struct{}

// renewal holds the time of the last Renew.
type renewal = atomic.Pointer[time.Time]

// Renewable returns a context whose descendants share their progress. So work that waits for its turn
// does not lose its grace while other work goes on.
func Renewable(ctx context.Context) context.Context {
	return context.WithValue(ctx, renewalKey{}, new(renewal))
}

// Unrenewable returns a context in which Renew does nothing. It is for work that may be tried without end.
func Unrenewable(ctx context.Context) context.Context {
	return context.WithValue(ctx, renewalKey{}, nil)
}

// Renew reports that a piece of work is done, such as an upload. It does nothing unless ctx is Renewable.
func Renew(ctx context.Context) {
	if last, isRenewable := ctx.Value(renewalKey{}).(*renewal); isRenewable {
		last.Store(new(time.Now()))
	}
}

// renewedAt is the zero time if there was no Renew.
func renewedAt(ctx context.Context) time.Time {
	last, isRenewable := ctx.Value(renewalKey{}).(*renewal)
	if !isRenewable || last.Load() == nil {
		return time.Time{}
	}
	return *last.Load()
}
