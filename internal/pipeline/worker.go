package pipeline

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/format/record"
	"github.com/plainrow/plainrow/internal/source"
	"github.com/plainrow/plainrow/internal/transform"
)

// encoded is a unit's records for each output.
type encoded struct {
	sets    []record.Set
	tallies []tally
}

var encodedPool sync.Pool

const keptRecordBytes = 4 << 20

func newEncoded(outputs int) *encoded {
	if e, ok := encodedPool.Get().(*encoded); ok && len(e.sets) == outputs {
		return e
	}
	return &encoded{sets: make([]record.Set, outputs)}
}

func (e *encoded) release() {
	for i := range e.sets {
		if cap(e.sets[i].Data) > keptRecordBytes {
			return
		}
		e.sets[i].Reset()
	}
	e.tallies = e.tallies[:0]
	encodedPool.Put(e)
}

// run is consecutive changes of one layout.
type run struct {
	changes []change.Change
	plan    *plan
}

type worker struct {
	plans           *plans
	turns           *turns
	batch           change.Batch
	runs            []run
	certain, passed []change.Change
}

func (w *worker) process(ctx context.Context, j *job) (err error) {
	defer w.batch.Reset()
	if j.Rows != nil {
		defer j.Rows.Release()
		if err = ctx.Err(); err == nil {
			err = j.Rows.Decode(&w.batch)
		}
	}
	if stop, ok := errors.AsType[*source.StopError](err); ok {
		j.stop, j.Checkpoint, j.Dropped, err = stop.Err, stop.Checkpoint, nil, nil
	}
	w.findRuns()
	// Jobs pass through here in order.
	j.lastSeq = w.number(max(w.turns.await(j), j.AfterSeq))
	if err == nil {
		err = w.planRuns(ctx)
	}
	for i := 0; i < len(j.Dropped) && err == nil; i++ {
		w.plans.lives.end(j.Dropped[i], j.place)
	}
	w.turns.pass(j)
	if err != nil || len(w.runs) == 0 {
		return err
	}
	j.records = newEncoded(len(w.plans.Outputs))
	for i := 0; i < len(w.runs) && err == nil; i++ {
		err = w.encode(j.records, w.runs[i])
	}
	return err
}

func (w *worker) planRuns(ctx context.Context) (err error) {
	for i := 0; i < len(w.runs) && err == nil; i++ {
		if r := &w.runs[i]; !r.plan.current() {
			r.plan, err = w.plans.of(ctx, r.changes[0].Table)
		}
	}
	return err
}

func (w *worker) findRuns() {
	w.runs = w.runs[:0]
	for changes := w.batch.Changes; len(changes) > 0; {
		table, n := changes[0].Table, 1
		for n < len(changes) && changes[n].Table == table {
			n++
		}
		w.runs, changes = append(w.runs, run{changes[:n], w.plans.known(table)}), changes[n:]
	}
}

// number counts in microseconds of the clock, so that numbers also rise across
// runs that share no state. Snapshot rows have distinct keys and share a number.
func (w *worker) number(last int64) int64 {
	if len(w.batch.Changes) == 0 {
		return last
	}
	now := time.Now()
	w.batch.Millis = now.UnixMilli()
	last = max(last, now.UnixMicro()-1)
	var before *change.Change
	for i := range w.batch.Changes {
		c := &w.batch.Changes[i]
		if before == nil || c.Op != change.Read || before.Op != change.Read {
			last++
		}
		c.Seq, before = last, c
	}
	return last
}

func (w *worker) encode(into *encoded, r run) error {
	err := w.shape(r, func(output int, changes []change.Change) error {
		return r.plan.outputs[output].encoder.Encode(&into.sets[output], &w.batch, changes)
	})
	if r.plan.counts != nil {
		into.tallies = append(into.tallies, count(r.plan.counts, r.changes))
	}
	return err
}

// shape lends each output the changes as its format is to see them, if there are any.
func (w *worker) shape(r run, deliver func(output int, changes []change.Change) error) error {
	for i := 0; i < len(r.changes) && r.plan.mask != nil; i++ {
		if err := r.plan.mask.Apply(&w.batch, &r.changes[i]); err != nil {
			return err
		}
	}
	for stage, shape := range r.plan.shapes {
		for i := 0; i < len(r.changes) && shape != nil; i++ {
			shape.Apply(&w.batch, r.changes[i].Row)
			shape.Apply(&w.batch, r.changes[i].Before)
		}
		for o, output := range w.plans.Outputs {
			if output.stage() != stage {
				continue
			}
			changes, err := w.filter(r.plan.outputs[o].rewrite, r.changes, output.Sink.MayRepeat())
			if err == nil && len(changes) > 0 {
				err = deliver(o, changes)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

func isTentative(c change.Change) bool { return c.Tentative }

func (w *worker) filter(rewrite transform.Rewrite, changes []change.Change, mayRepeat bool) (_ []change.Change, err error) {
	if !mayRepeat && slices.ContainsFunc(changes, isTentative) {
		w.certain = slices.DeleteFunc(append(w.certain[:0], changes...), isTentative)
		changes = w.certain
	}
	if rewrite == nil {
		return changes, nil
	}
	w.passed, err = rewrite.Append(w.passed[:0], &w.batch, changes)
	return w.passed, err
}
