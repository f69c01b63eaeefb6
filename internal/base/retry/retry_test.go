package retry

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

func TestDelaysDoubleUpToTheCap(t *testing.T) {
	const first, longest = 100 * time.Millisecond, 5 * time.Second
	b := New(first, longest)
	for range 2 {
		limit := first
		atCap := map[time.Duration]bool{}
		for attempt := range 200 {
			delay := b.Next()
			if delay > limit || delay < limit*3/5 {
				t.Fatalf("delay %d is %v, want three fifths to all of %v", attempt, delay, limit)
			}
			if limit == longest {
				atCap[delay] = true
			}
			limit = min(2*limit, longest)
		}
		if len(atCap) < 2 {
			t.Error("the delays at the cap have no jitter")
		}
		b.Reset()
	}
}

func TestTheCapHoldsBelowTheFirstDelay(t *testing.T) {
	for _, longest := range []time.Duration{0, time.Millisecond} {
		if delay := New(time.Second, longest).Next(); delay > longest+time.Nanosecond {
			t.Errorf("a delay of %v under a cap of %v", delay, longest)
		}
	}
}

func TestAWaitEndsWithItsContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		began := time.Now()
		err := New(time.Hour, time.Hour).Wait(ctx)
		if !errors.Is(err, context.DeadlineExceeded) || time.Since(began) != time.Second {
			t.Errorf("got %v after %v", err, time.Since(began))
		}
	})
}
