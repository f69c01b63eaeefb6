package pipeline

import (
	"context"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/plainrow/plainrow/internal/base/grace"
	"github.com/plainrow/plainrow/internal/sink"
)

// promptCommit is the least time between the commits of a stream that has caught up, where a commit is what
// makes records visible.
const promptCommit = 10 * time.Millisecond

// backlogGap is the time with no job after which a backlog counts as read.
const backlogGap = 100 * time.Millisecond

// writer delivers jobs in order, and decides when to store a checkpoint.
// Its goroutine alone touches the outputs and the store.
type writer struct {
	pipeline    *Pipeline
	checkpoints *checkpointer
	jobs        *jobPool
	pool        *encodedPool
	room        *semaphore.Weighted
	deliveredAt time.Time
}

// run ends when ordered is closed. stopping ends when the run is asked to stop, and ctx a grace period later.
func (w *writer) run(stopping, ctx context.Context, ordered <-chan *job) error {
	// An output may become due while nothing happens.
	ticker := time.NewTicker(min(w.pipeline.Needs.CommitEvery, sink.UsualCommitEvery))
	defer ticker.Stop()
	soon := time.NewTimer(0)
	for {
		urgent := false
		select {
		case j, open := <-ordered:
			if !open {
				return nil
			}
			if err := w.deliver(ctx, j); err != nil {
				return err
			}
			urgent = j.Barrier
			w.deliveredAt = time.Now()
			w.room.Release(j.weight)
			w.jobs.put(j)
		case <-ticker.C:
		case <-soon.C:
		}

		commits, err := w.wantsCommit(ctx, len(ordered) == 0, soon)
		if err != nil {
			return err
		}
		if urgent || commits {
			if err := w.checkpoints.commit(ctx); err != nil {
				return err
			}
		}
		if w.pipeline.Needs.EarlyStop && w.checkpoints.canCommit() && stopping.Err() != nil {
			return stopping.Err()
		}
	}
}

// wantsCommit sets soon if the answer may change with time alone.
func (w *writer) wantsCommit(ctx context.Context, isIdle bool, soon *time.Timer) (bool, error) {
	wants := w.checkpoints.isDue()
	if isIdle && w.checkpoints.hidesRecords() {
		wait := promptCommit - time.Since(w.checkpoints.begunAt)
		wants = wants || wait <= 0
		if wait > 0 {
			soon.Reset(wait)
		}
	}
	isBehind, err := w.isOutputBehind(ctx)
	if !isBehind || err != nil {
		return wants, err
	}
	soon.Reset(promptCommit)
	readsOn := !w.pipeline.CommitsOnTime && time.Since(w.deliveredAt) < backlogGap
	return wants && !readsOn, nil
}

func (w *writer) isOutputBehind(ctx context.Context) (bool, error) {
	for _, output := range w.pipeline.Outputs {
		pacer, paces := output.Writer.(sink.Pacer)
		if !paces {
			continue
		}
		if isBehind, err := pacer.IsBehind(ctx); isBehind || err != nil {
			return isBehind, err
		}
	}
	return false, nil
}

func (w *writer) deliver(ctx context.Context, j *job) error {
	if err := <-j.done; err != nil {
		return err
	}
	if j.encoded != nil {
		if err := w.write(ctx, j.encoded); err != nil {
			return err
		}
	}
	if len(j.drops) > 0 {
		if err := w.dropTables(ctx, j.drops); err != nil {
			return err
		}
	}
	w.checkpoints.seq = j.lastSeq
	if j.Through != 0 {
		w.pipeline.Board.Through(j.Through)
	}
	if j.Written != nil {
		if err := j.Written(); err != nil {
			return err
		}
	}
	if j.Checkpoint != nil {
		w.checkpoints.reach(j.Checkpoint, j.place)
	}
	return j.stop
}

func (w *writer) write(ctx context.Context, e *encoded) error {
	if err := w.checkpoints.beforeWrite(ctx); err != nil {
		return err
	}
	for i, output := range w.pipeline.Outputs {
		for _, payload := range e.released[i] {
			if err := output.Writer.Write(ctx, payload); err != nil {
				return err
			}
		}
		if err := w.writeParts(ctx, output.Writer, e.parts[i]); err != nil {
			return err
		}
	}
	grace.Renew(ctx)
	post(w.pipeline.Board, e.tallies)
	w.pool.put(e)
	return nil
}

func (w *writer) writeParts(ctx context.Context, output sink.Writer, parts []part) error {
	for _, p := range parts {
		if p.drops != nil {
			if err := drop(ctx, output.(sink.Alterer), p.drops); err != nil {
				return err
			}
		}
		if p.layout != nil {
			if err := w.alter(ctx, output.(sink.Alterer), p.layout); err != nil {
				return err
			}
		}
		if err := output.Write(ctx, p.payload); err != nil {
			return err
		}
	}
	return nil
}

func (w *writer) dropTables(ctx context.Context, tables []string) error {
	for _, output := range w.pipeline.Outputs {
		alterer, alters := output.Writer.(sink.Alterer)
		if !alters {
			continue
		}
		if err := w.checkpoints.beforeWrite(ctx); err != nil {
			return err
		}
		if err := drop(ctx, alterer, tables); err != nil {
			return err
		}
	}
	return nil
}
