// Package outage decides how long to wait for a catalog or a store that is down.
package outage

import (
	"context"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/plainrow/plainrow/internal/base/retry"
)

const (
	firstDelay   = 100 * time.Millisecond
	longestDelay = 10 * time.Second
	// fewRetries ride out a dropped connection, while a wrong address is still reported within two seconds.
	fewRetries = 4
)

// Policy retries a few times, until it is told to retry for ever. It may be used by many goroutines.
type Policy struct {
	Log     *slog.Logger
	forEver atomic.Bool
}

// RetryForEver makes calls wait until their context ends.
func (p *Policy) RetryForEver() { p.forEver.Store(true) }

// Do repeats a call while it fails in a way that may pass.
func (p *Policy) Do(ctx context.Context, retryable func(error) bool, call func() error) error {
	delays := retry.New(firstDelay, longestDelay)
	for retries := 0; ; retries++ {
		err := call()
		if err == nil || ctx.Err() != nil || !retryable(err) {
			return err
		}
		if retries >= fewRetries && !p.forEver.Load() {
			return err
		}
		delay := delays.Next()
		p.Log.Warn("the lake did not answer as it should; trying again",
			"error", err, "in", delay.Round(time.Millisecond))
		if err := retry.Sleep(ctx, delay); err != nil {
			return err
		}
	}
}
