package pipeline

import (
	"context"
	"errors"
	"slices"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/plainrow/plainrow/internal/pipeline/state"
	"github.com/plainrow/plainrow/internal/source"
)

const (
	checkpointEvery = 500 * time.Millisecond
	// commitEvery bounds the transactions of a stream that has caught up.
	commitEvery = 10 * time.Millisecond
)

// writer delivers jobs in order and stores checkpoints. It alone touches the sinks and the store.
type writer struct {
	*Pipeline
	// stored is what a crash would restart from.
	stored state.State
	// outputs is this run's outputs as of stored.
	outputs  []state.Output
	storedAt time.Time
	// reached is the newest checkpoint that is written but not stored.
	reached source.Checkpoint
	// reachedPlace is the place of its job.
	reachedPlace int64
	// beyond says that records have been written after the newest checkpoint.
	beyond bool
	// unseen says that records wait for a checkpoint, and triedAt is when the last one began.
	unseen  bool
	triedAt time.Time
	// uncertain says that a save failed, so the disk may hold the old state or the new.
	uncertain bool
	mayRepeat bool
	seq       int64
}

func newWriter(p *Pipeline) (*writer, error) {
	w := &writer{Pipeline: p, stored: p.State, seq: firstSeq(p.State)}
	roster := Roster{Pipeline: p}
	for _, output := range p.Outputs {
		id, err := output.Sink.Claim(p.State.Pipeline)
		if err == nil {
			err = roster.Add(id, output.Sink)
		}
		if err != nil {
			return w, err
		}
		w.mayRepeat = w.mayRepeat || output.Sink.MayRepeat()
	}
	if err := roster.CheckLeftOut(); err != nil {
		return w, err
	}
	w.outputs = roster.entries
	return w, w.restoreSinks()
}

func (w *writer) restoreSinks() error {
	for i, output := range w.Outputs {
		if err := output.Sink.Restore(w.outputs[i].Unfinished); err != nil {
			return err
		}
	}
	return nil
}

func (w *writer) run(ctx context.Context, ordered <-chan *job, room *semaphore.Weighted) error {
	ticker, soon := time.NewTicker(checkpointEvery), time.NewTimer(0)
	defer ticker.Stop()
	for {
		now := false
		select {
		case j, open := <-ordered:
			if !open {
				return nil
			}
			if err := w.write(j); err != nil {
				return err
			}
			room.Release(j.weight)
			now = j.Barrier
			j.release()
		case <-ticker.C:
		case <-soon.C:
		}
		if w.Transactional && w.unseen && !w.beyond && len(ordered) == 0 {
			wait := commitEvery - time.Since(w.triedAt)
			if now = now || wait <= 0; !now {
				soon.Reset(wait)
			}
		}
		if now || w.due() {
			if err := w.checkpoint(); err != nil {
				return err
			}
		}
		if w.StopsEarly && !w.beyond && ctx.Err() != nil {
			return ctx.Err()
		}
	}
}

func (w *writer) due() bool {
	if w.beyond || time.Since(w.storedAt) < checkpointEvery {
		return false
	}
	// Until this run's first checkpoint, the stored state may not know its outputs.
	return w.reached != nil || !w.storedAt.IsZero() && slices.ContainsFunc(w.Outputs, func(o Output) bool { return o.Sink.Due() })
}

func (w *writer) write(j *job) error {
	if err := <-j.done; err != nil {
		return err
	}
	if j.records != nil {
		if w.Store != nil && w.mayRepeat && w.Shaper.Decisions.Unsaved() {
			if err := w.saveDecisions(); err != nil {
				return err
			}
		}
		w.beyond, w.unseen = true, true
		for i, output := range w.Outputs {
			if err := output.Sink.Write(&j.records.sets[i]); err != nil {
				return err
			}
		}
		post(w.Board, j.records.tallies)
		j.records.release()
	}
	w.seq = j.lastSeq
	if j.Through != 0 {
		w.Board.Through(j.Through)
	}
	if j.Written != nil {
		if err := j.Written(); err != nil {
			return err
		}
	}
	if j.Checkpoint != nil {
		w.reached, w.reachedPlace, w.beyond = j.Checkpoint, j.place, false
	}
	return j.stop
}

// saveDecisions keeps a record that cannot be taken back from resting on a decision that a crash would undo.
func (w *writer) saveDecisions() error {
	switch {
	case !w.Transactional:
		return w.save(w.stored)
	case w.beyond:
		return nil // a save would commit records without their position
	}
	return w.checkpoint()
}

func (w *writer) save(next state.State) (err error) {
	w.uncertain = true
	if w.Shaper.Decisions.Unsaved() {
		if next.Decisions, next.RecentDecisions, err = w.Shaper.Decisions.SaveParts(); err != nil {
			return err
		}
	}
	next.Seq = w.seq
	if err := w.Store.Save(next); err != nil {
		return err
	}
	w.stored, w.uncertain = next, false
	return nil
}

func (w *writer) checkpoint() error { return w.commit(true) }

func (w *writer) commit(running bool) error {
	reached := w.reached
	w.reached, w.unseen, w.triedAt = nil, false, time.Now()
	if reached != nil {
		w.planner().lives.settle(w.reachedPlace)
	}
	if w.Store != nil {
		if err := w.store(reached, running); err != nil {
			return err
		}
	}
	if w.storedAt = time.Now(); reached != nil {
		reached.Stored()
	}
	w.Board.CheckpointMillis.Store(w.storedAt.UnixMilli())
	for _, output := range w.Outputs {
		if err := output.Sink.Publish(); err != nil {
			return err
		}
	}
	return nil
}

func (w *writer) store(reached source.Checkpoint, running bool) (err error) {
	next := w.stored
	next.Running, next.Outputs = running, slices.Clone(w.outputs)
	if reached != nil {
		saved, err := reached.Save()
		if err != nil {
			return err
		}
		next.Position, next.Schemas, next.Stop = saved.Position, saved.Schemas, nil
	}
	if reached != nil && w.Remember != nil {
		if err := w.Remember(w.outputs); err != nil {
			return err
		}
	}
	for i, output := range w.Outputs {
		if next.Outputs[i].Unfinished, err = output.Sink.Prepare(); err != nil {
			return err
		}
	}
	if err := w.save(next); err != nil {
		return err
	}
	w.outputs = next.Outputs
	return nil
}

// finish stores what can be stored, makes it visible, and returns the run's first error.
func (w *writer) finish(cause error) error {
	err := w.settle()
	if stop, ok := errors.AsType[*source.TableError](cause); ok && err == nil {
		err = w.saveStop(stop, cause.Error())
	}
	for _, output := range w.Outputs {
		err = errors.Join(err, output.Sink.Close())
	}
	if cause == nil {
		return err
	}
	if err != nil && err.Error() != cause.Error() {
		w.Log.Warn("the run could not end cleanly after its error", "cause", err)
	}
	return cause
}

// saveStop lets check tell that the next run would stop too. It stores nothing else.
func (w *writer) saveStop(stop *source.TableError, message string) error {
	if w.Store == nil || w.uncertain || w.stored.Position == nil {
		return nil
	}
	next := w.stored
	next.Stop = &state.Stop{Table: stop.Table}
	for _, policy := range stop.PassedBy {
		next.Stop.PassedBy = append(next.Stop.PassedBy, string(policy))
	}
	if w.Masker == nil {
		next.Stop.Message = message
	}
	return w.Store.Save(next)
}

func (w *writer) settle() error {
	if w.uncertain || w.storedAt.IsZero() {
		return nil
	}
	if w.reached != nil && !w.beyond {
		if err := w.checkpoint(); err != nil {
			return err
		}
	}
	w.reached = nil
	if err := w.restoreSinks(); err != nil {
		return err
	}
	// The first commit publishes the files, and the second records that none is left.
	if err := w.checkpoint(); err != nil {
		return err
	}
	return w.commit(false)
}
