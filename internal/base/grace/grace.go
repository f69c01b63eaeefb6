// Package grace lets work go on for a bounded time after a stop.
package grace

import (
	"context"
	"time"
)

// Context returns a context that ends a period after ctx does, or when it is cancelled.
func Context(ctx context.Context, period time.Duration) (context.Context, context.CancelFunc) {
	late, cancel := context.WithCancel(context.WithoutCancel(ctx))
	unwatch := context.AfterFunc(ctx, func() { time.AfterFunc(period, cancel) })
	return late, func() {
		unwatch()
		cancel()
	}
}
