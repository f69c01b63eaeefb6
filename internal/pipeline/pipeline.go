// Package pipeline moves units from a source through shape and format to the
// sinks. Units are decoded and encoded on all cores, and written in order.
package pipeline

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"runtime"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/plainrow/plainrow/internal/format"
	"github.com/plainrow/plainrow/internal/observe/status"
	"github.com/plainrow/plainrow/internal/pipeline/state"
	"github.com/plainrow/plainrow/internal/sink"
	"github.com/plainrow/plainrow/internal/source"
	"github.com/plainrow/plainrow/internal/transform"
	"github.com/plainrow/plainrow/internal/transform/flags"
	"github.com/plainrow/plainrow/internal/transform/mask"
)

const (
	// queuedBytes bounds the undecoded data between the source and the sinks.
	queuedBytes = 2 << 20
	queuedUnits = 1024
	mostWorkers = 8
)

// Output is a sink with its encoding.
type Output struct {
	// Query is nil to write all changes as they are.
	Query  transform.Query
	Format format.Format
	Sink   sink.Sink
}

// Store keeps the state.
type Store interface{ Save(state.State) error }

// Pipeline is the parts of one run.
type Pipeline struct {
	Source source.Source
	// Masker is nil if nothing is masked.
	Masker  *mask.Masker
	Shaper  *flags.Shaper
	Outputs []Output
	Board   *status.Board
	// Store is nil for a run that keeps nothing.
	Store Store
	State state.State
	// AcceptNewOutputs lets an output join a state that has run without it.
	AcceptNewOutputs bool
	// ReadsAllAgain lets one leave with unfinished files, whose rows will come again.
	ReadsAllAgain bool
	// Transactional says that a Save also commits records, which nobody sees until then.
	Transactional bool
	// StopsEarly ends a stopped run at its next checkpoint, and leaves what was read beyond it to the next run.
	StopsEarly bool
	// Remember, if set, may add to the decisions just before they are stored with a new position.
	Remember func(outputs []state.Output) error
	Log      *slog.Logger

	plans *plans
}

// Saved is the source's share of the state, or nil before the first checkpoint.
func (p *Pipeline) Saved() *source.Saved {
	if p.State.Position == nil {
		return nil
	}
	return &source.Saved{Position: p.State.Position, Schemas: p.State.Schemas}
}

// Run ends when the source does. When ctx ends, all that the source has handed
// over is still delivered.
func (p *Pipeline) Run(ctx context.Context) error {
	writer, err := newWriter(p)
	if err != nil {
		return writer.finish(err)
	}
	// failed ends only on a failure downstream of the source.
	failed, fail := context.WithCancel(context.WithoutCancel(ctx))
	defer fail()
	reading, stopReading := context.WithCancel(ctx)
	defer context.AfterFunc(failed, stopReading)()
	defer stopReading()

	workers := min(runtime.GOMAXPROCS(0), mostWorkers)
	room := semaphore.NewWeighted(queuedBytes)
	queue, work, ordered := make(chan *job, queuedUnits), make(chan *job, workers), make(chan *job, 2*workers)
	plans, turns := p.planner(), newTurns(firstSeq(p.State))

	var running sync.WaitGroup
	var sourceErr error
	running.Go(func() {
		defer close(queue)
		sourceErr = p.read(reading, failed, room, queue)
	})
	running.Go(func() {
		defer close(work)
		defer close(ordered)
		for j := range queue {
			ordered <- j
			work <- j
		}
	})
	for range workers {
		running.Go(func() {
			w := worker{plans: plans, turns: turns}
			for j := range work {
				j.done <- w.process(failed, j)
			}
		})
	}
	err = writer.run(ctx, ordered, room)
	fail()
	for range ordered { // draining lets the other goroutines end
	}
	running.Wait()
	// A stop that was asked for is no failure, even if rows that needed a lost server stay for the next run.
	if err = cmp.Or(err, sourceErr); ctx.Err() != nil && errors.Is(err, ctx.Err()) {
		err = nil
	}
	return writer.finish(err)
}

func (p *Pipeline) read(ctx, failed context.Context, room *semaphore.Weighted, queue chan<- *job) error {
	var count int64
	return p.Source.Run(ctx, p.Saved(), func(unit source.Unit) error {
		j := newJob(unit, count)
		if unit.Rows != nil {
			j.weight = min(int64(unit.Rows.Weight()), queuedBytes)
		}
		if err := room.Acquire(failed, j.weight); err != nil {
			return err
		}
		count++
		queue <- j
		return nil
	})
}

// firstSeq leaves room for the numbers that a crashed run used after its last checkpoint.
func firstSeq(s state.State) int64 {
	const uncommitted = 1 << 23
	if s.Running {
		return s.Seq + uncommitted
	}
	return s.Seq
}
