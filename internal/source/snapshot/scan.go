package snapshot

import (
	"context"
	"time"

	"github.com/plainrow/plainrow/internal/base/retry"
)

const (
	// A table whose rounds keep failing is worth a warning after warnAfter, and again each warnEvery.
	warnAfter = 4 * time.Second
	warnEvery = time.Minute
)

// Scan is how reading one table goes in this run: the size of its ranges, and the rounds that gave nothing.
type Scan struct {
	// step is the rows in a key range.
	step int

	// failures counts the rounds in a row that gave nothing. The rest counts only while it is above 0.
	failures     int
	failingSince time.Time
	nextWarning  time.Time
	backoff      *retry.Backoff
}

// Fail notes a round that gave nothing, and reports whether it is time to tell the user that the snapshot waits.
func (s *Scan) Fail() (warn bool) {
	now := time.Now()
	if s.failures == 0 {
		s.failingSince = now
		s.nextWarning = now.Add(warnAfter)
	}
	s.failures++
	if now.Before(s.nextWarning) {
		return false
	}
	s.nextWarning = now.Add(warnEvery)
	return true
}

// HasFailed reports whether at least so many rounds in a row gave nothing, for longer than a time.
func (s *Scan) HasFailed(rounds int, longerThan time.Duration) bool {
	return s.failures >= max(rounds, 1) && time.Since(s.failingSince) > longerThan
}

// Wait pauses before the next round, if the last failed. Most causes pass at once, so it takes ten failures
// to reach the longest pause.
func (s *Scan) Wait(ctx context.Context, longest time.Duration) error {
	if s.failures == 0 {
		return ctx.Err()
	}
	if s.backoff == nil {
		s.backoff = retry.New(longest>>10, longest)
	}
	return s.backoff.Wait(ctx)
}

// Shrink makes the next ranges far shorter, for a round that was too long to be tied to the log.
func (s *Scan) Shrink() { s.step = max(1, s.step/16) }

func (s *Scan) succeed() { *s = Scan{step: s.step} }
