// Package pipeline moves units from a source through the transforms to the outputs.
// Units are decoded and encoded on all cores, and written in order:
//
//	source ─► jobs ─► worker (on every core) ─► writer ─► checkpointer
//
// A Planner chooses the work for each layout of a table. checkpoint.go states what makes delivery exactly-once.
package pipeline

import (
	"context"
	"errors"
	"log/slog"
	"runtime"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/plainrow/plainrow/internal/base/grace"
	"github.com/plainrow/plainrow/internal/observe/status"
	"github.com/plainrow/plainrow/internal/pipeline/state"
	"github.com/plainrow/plainrow/internal/sink"
	"github.com/plainrow/plainrow/internal/source"
)

const (
	// queuedBytes bounds the undecoded data between the source and the outputs.
	queuedBytes = 2 << 20
	queuedUnits = 1024
	mostWorkers = 8
)

// Store keeps the state.
type Store interface{ Save(state.State) error }

// Output is one output, opened.
type Output struct {
	// Name is for messages.
	Name   string
	Writer sink.Writer
	// Hastens says that the writer gets a checkpoint when it is Due, and does not wait for Needs.CommitEvery.
	Hastens bool
}

// Pipeline is the parts of one run.
type Pipeline struct {
	Source  source.Source
	Planner *Planner
	// Outputs are in the order of the planner's branches. Run closes them.
	Outputs []Output
	// Needs is the union of theirs.
	Needs     sink.Needs
	Admission Admission

	// ReadsEvents says that the source is no database, so that no table can be read again.
	ReadsEvents bool

	// State is where the run begins.
	State state.State
	// Store is nil for a run that keeps nothing.
	Store Store
	// CommitsRows says that a Save also commits records, which nobody sees until then.
	CommitsRows bool
	// CommitsOnTime says that even those wait for Needs.CommitEvery.
	CommitsOnTime bool
	// Remember, if set, may add to the decisions just before they are stored with a new position.
	Remember func() error
	// Request becomes that of the state with the run's first position.
	Request int64
	// Restart, once it is closed, ends the run for the next to begin. Unlike a stop, it puts no limit on the outputs.
	Restart <-chan struct{}

	// Grace is how long outputs may still take once the run is asked to stop, or after their last grace.Renew.
	Grace time.Duration
	Board *status.Board
	Log   *slog.Logger
}

// Saved is the source's share of a state, or nil before the first checkpoint.
func Saved(s state.State) *source.Saved {
	if s.Position == nil {
		return nil
	}
	return &source.Saved{Position: s.Position, Schemas: s.Schemas}
}

// Run ends when the source does. When ctx ends, all that the source has handed over is still delivered.
func (p *Pipeline) Run(ctx context.Context) error {
	delivering, cancel := grace.Context(ctx, p.Grace)
	defer cancel()

	checkpoints := newCheckpointer(p)
	cause := checkpoints.begin(delivering)
	if cause == nil {
		cause = p.flow(ctx, delivering, checkpoints)
	}
	err := checkpoints.end(delivering, p.reasonToEnd(ctx, cause), cause)
	for _, output := range p.Outputs {
		err = errors.Join(err, output.Writer.Close())
	}
	if cause == nil {
		return err
	}
	if err != nil && err.Error() != cause.Error() {
		p.Log.Warn("the run could not end cleanly after its error", "cause", err)
	}
	return cause
}

// flow runs the source, the workers and the writer, and returns once all have ended.
func (p *Pipeline) flow(ctx, delivering context.Context, checkpoints *checkpointer) error {
	// failed ends only on a failure downstream of the source.
	failed, fail := context.WithCancel(context.WithoutCancel(ctx))
	defer fail()
	reading, stopReading := context.WithCancel(ctx)
	defer context.AfterFunc(failed, stopReading)()
	defer stopReading()
	go func() {
		select {
		case <-p.Restart:
			stopReading()
		case <-reading.Done():
		}
	}()

	workers := min(runtime.GOMAXPROCS(0), mostWorkers)
	room := semaphore.NewWeighted(max(queuedBytes, p.Needs.ReadAhead))
	queue := make(chan *job, queuedUnits)
	work := make(chan *job, workers)
	ordered := make(chan *job, 2*workers)
	turns := newTurns(firstSeq(p.State))
	numbering := newNumbering(len(p.Outputs))
	jobs := new(jobPool)
	pool := &encodedPool{branches: p.Planner.Branches}

	var running sync.WaitGroup
	var sourceErr error
	running.Go(func() {
		defer close(queue)
		sourceErr = p.read(reading, failed, jobs, room, queue)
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
		w := newWorker(p, turns, numbering, pool)
		running.Go(func() {
			for j := range work {
				j.done <- w.process(failed, j)
			}
		})
	}

	w := &writer{pipeline: p, checkpoints: checkpoints, jobs: jobs, pool: pool, room: room}
	err := w.run(ctx, delivering, ordered)
	fail()
	for range ordered { // draining lets the other goroutines end
	}
	running.Wait()

	if err == nil {
		err = sourceErr
	}
	// A stop that was asked for is no failure, even if rows that needed a lost server stay for the next run.
	if ctx.Err() != nil && errors.Is(err, ctx.Err()) {
		return nil
	}
	if p.restarts() && errors.Is(err, context.Canceled) {
		return nil
	}
	return err
}

func (p *Pipeline) read(ctx, failed context.Context, jobs *jobPool, room *semaphore.Weighted, queue chan<- *job) error {
	var count int64
	return p.Source.Run(ctx, Saved(p.State), func(unit source.Unit) error {
		j := jobs.get(unit, count)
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
