package plainrow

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
func (r *prepared) observe(ctx context.Context, run func(context.Context) error) error {
	c, board, began := &r.config, r.options.Board, time.Now()
	board.Watched = c.Metrics != "" || c.Terminal != nil
	if c.Metrics != "" {
		server, err := metrics.Serve(ctx, c.Metrics, c.Name, board)
		if err != nil {
			return err
		}
		defer func() { _ = server.Close() }() // a scrape that is cut short is tried again
		c.Log.Info("serving metrics", "url", "http://"+server.Address+"/metrics")
	}
	// A run goes on delivering after ctx has ended.
	running, stop := context.WithCancel(context.WithoutCancel(ctx))
	var showing sync.WaitGroup
	if c.Terminal != nil {
		showing.Go(func() { progress.Show(running, progress.NewScreen(c.Terminal), board) })
	}
	err := run(ctx)
	stop()
	showing.Wait()
	if !errors.Is(err, syscall.EPIPE) {
		r.summarize(time.Since(began), err)
	}
	return err
}

// summarize leaves the error of a run that did nothing to speak for itself.
func (r *prepared) summarize(took time.Duration, failure error) {
	board := r.options.Board
	totals := board.Totals()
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
	add("dead_letters", board.DeadLetters.Load())
	r.config.Log.Info("summary", append(fields, "took", took.Round(time.Millisecond))...)
}
