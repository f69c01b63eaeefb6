package engine

import (
	"context"
	"errors"
	"sync"
	"syscall"
	"time"

	"github.com/plainrow/plainrow/internal/observe/metrics"
	"github.com/plainrow/plainrow/internal/observe/progress"
)

// observe shows the board while run runs, and sums it up afterwards.
func observe(ctx context.Context, s *session, run func(context.Context) error) error {
	began := time.Now()
	if s.spec.Metrics != "" {
		server, err := metrics.Serve(ctx, s.spec.Metrics, s.spec.Name, s.board)
		if err != nil {
			return err
		}
		defer func() { _ = server.Close() }() // a scrape that is cut short is tried again
		s.log.Info("serving metrics", "url", "http://"+server.Address+"/metrics")
	}
	// A run goes on delivering after ctx has ended.
	running, stop := context.WithCancel(context.WithoutCancel(ctx))
	var showing sync.WaitGroup
	if s.spec.Terminal != nil {
		showing.Go(func() { progress.Show(running, progress.NewScreen(s.spec.Terminal), s.board) })
	}
	err := run(ctx)
	stop()
	showing.Wait()
	if !errors.Is(err, syscall.EPIPE) {
		summarize(s, time.Since(began), err)
	}
	return err
}

// summarize leaves the error of a run that did nothing to speak for itself.
func summarize(s *session, took time.Duration, failure error) {
	totals := s.board.Totals()
	if failure != nil && totals.Records == 0 {
		return
	}
	fields := []any{"records", totals.Records}
	add := func(name string, n int64) {
		if n > 0 {
			fields = append(fields, name, n)
		}
	}
	for i, name := range [len(totals.ByOp)]string{"read", "created", "updated", "deleted", "truncated"} {
		add(name, totals.ByOp[i])
	}
	add("raw_values", totals.RawValues)
	add("dead_letters", s.board.DeadLetters.Load())
	s.log.Info("summary", append(fields, "took", took.Round(time.Millisecond))...)
}
