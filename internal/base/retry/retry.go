// Package retry spaces out attempts at something that failed. What is worth another attempt is the caller's to say.
package retry

import (
	"context"
	"time"

	"github.com/cenkalti/backoff/v7"
)

// jitter keeps clients that lost one server from all coming back at the same moment.
const jitter = 0.25

// Backoff gives delays that double up to a cap. It is for one goroutine.
type Backoff struct {
	delays  backoff.ExponentialBackOff
	longest time.Duration
}

// New returns a Backoff whose first delay is at most first, and none of whose delays is above longest.
// Jitter takes up to two fifths off each.
func New(first, longest time.Duration) *Backoff {
	// The library spreads a delay both ways, so the middle lies below the limit. It reads 0 as "no limit".
	middle := func(limit time.Duration) time.Duration { return max(1, time.Duration(float64(limit)/(1+jitter))) }
	return &Backoff{backoff.ExponentialBackOff{
		InitialInterval:     middle(first),
		MaxInterval:         middle(longest),
		Multiplier:          2,
		RandomizationFactor: jitter,
	}, longest}
}

// Next returns the next delay, for a caller that logs it before it sleeps.
func (b *Backoff) Next() time.Duration { return min(b.delays.NextBackOff(), b.longest) }

// Wait sleeps for the next delay.
func (b *Backoff) Wait(ctx context.Context) error { return Sleep(ctx, b.Next()) }

// Reset goes back to the first delay, as after a success.
func (b *Backoff) Reset() { b.delays.Reset() }

// Sleep ends early, with the context's error, if the context does.
func Sleep(ctx context.Context, d time.Duration) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}
