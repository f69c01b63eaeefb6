package bucket

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/plainrow/plainrow/internal/base/grace"
	"github.com/plainrow/plainrow/internal/base/retry"
	"github.com/plainrow/plainrow/internal/external/s3"
	"github.com/plainrow/plainrow/internal/sink"
)

const (
	hiddenFolder = ".plainrow/"
	// warnEvery keeps many uploads that wait for one store from filling the log.
	warnEvery = 10 * time.Second
)

// store is a Destination as one session reaches it.
type store struct {
	client *s3.Client
	root   s3.Location
	log    *slog.Logger
	// retriesForEver is set once the run has started. Before that, a store that is down is reported.
	retriesForEver atomic.Bool
	// warnedAt is nil unless the store is down.
	warnedAt atomic.Pointer[time.Time]
	// isChecked says that checkWrites has passed.
	isChecked bool
}

// stores lets an output and the home of its state share one.
type stores struct{ of map[*Destination]*store }

func (d *Destination) storeFor(session *sink.Session) (*store, error) {
	shared := sink.Shared[stores](session)
	if shared.of[d] != nil {
		return shared.of[d], nil
	}
	client, err := d.client()
	if err != nil {
		return nil, err
	}
	if shared.of == nil {
		shared.of = map[*Destination]*store{}
	}
	shared.of[d] = &store{client: client, root: d.root, log: session.Log}
	return shared.of[d], nil
}

// try repeats a step while the store is down. The step must bear that, also after it has taken effect.
func (s *store) try(ctx context.Context, step func() error) error {
	backoff := retry.New(100*time.Millisecond, 10*time.Second)
	for {
		err := step()
		if err == nil {
			s.reportUp()
			grace.Renew(ctx)
			return nil
		}
		if !s.retriesForEver.Load() {
			return err
		}
		if ctx.Err() != nil {
			return s.stopped()
		}
		if !s3.Retryable(err) {
			return err
		}
		s.reportDown(err)
		if backoff.Wait(ctx) != nil {
			return err
		}
	}
}

// stopped stands for the error of a context, which would pass for a clean stop.
func (s *store) stopped() error {
	return fmt.Errorf("%s did not answer in time for the stop; the next run goes on from the last commit", s.root)
}

func (s *store) reportDown(err error) {
	last := s.warnedAt.Load()
	isDue := last == nil || time.Since(*last) >= warnEvery
	if isDue && s.warnedAt.CompareAndSwap(last, new(time.Now())) {
		s.log.Warn("the store has failed; trying again", "error", err)
	}
}

func (s *store) reportUp() {
	if s.warnedAt.Swap(nil) != nil {
		s.log.Info("the store answers again", "output", s.root.String())
	}
}

// firstObject returns nil if no key begins so.
func (s *store) firstObject(ctx context.Context, prefix s3.Location) (*s3.Object, error) {
	for object, err := range s.client.List(ctx, prefix) {
		return &object, err
	}
	return nil, nil
}

// checkWrites tries on an object of its own, which it removes, all that a run does to the store.
func (s *store) checkWrites(ctx context.Context) error {
	if s.isChecked {
		return nil
	}
	probe := s.root.Join(hiddenFolder + "probe-" + rand.Text())
	heeds, err := s.heedsConditions(ctx, probe)
	removal := s.client.Delete(ctx, probe)
	if err != nil && !errors.Is(err, s3.ErrUnsupported) && !errors.Is(err, s3.ErrCondition) {
		return err
	}
	if !heeds {
		return fmt.Errorf("the store of %s does not support conditional writes (If-Match and If-None-Match), "+
			"without which records could be doubled or lost; upgrade it, or write to a directory", s.root)
	}
	s.isChecked = removal == nil
	return removal
}

func (s *store) heedsConditions(ctx context.Context, probe s3.Location) (bool, error) {
	first, err := s.client.PutBytes(ctx, probe, []byte("1"), s3.Condition{Absent: true})
	if err != nil {
		return false, err
	}
	if _, err := s.client.PutBytes(ctx, probe, []byte("2"), s3.Condition{ETag: first}); err != nil {
		return false, err
	}
	for _, broken := range []s3.Condition{{Absent: true}, {ETag: first}} {
		if _, err := s.client.PutBytes(ctx, probe, []byte("3"), broken); !errors.Is(err, s3.ErrCondition) {
			return false, err
		}
	}
	return true, nil
}
