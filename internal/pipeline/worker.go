package pipeline

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/sink"
	"github.com/plainrow/plainrow/internal/source"
)

// worker decodes, transforms and encodes one job at a time.
type worker struct {
	planner     *Planner
	turns       *turns
	pool        *encodedPool
	transformer transformer
	// alterers are the outputs that are told of schema changes.
	alterers   []int
	announcers []announcer
	// numberers is nil unless an output has its transactions numbered.
	numberers []*numberer
	numbering *numbering
	log       *slog.Logger

	// These are reused from job to job.
	batch change.Batch
	runs  []run
}

func newWorker(p *Pipeline, turns *turns, numbering *numbering, pool *encodedPool) *worker {
	w := &worker{planner: p.Planner, turns: turns, pool: pool, announcers: newAnnouncers(p), log: p.Log}
	w.numbering, w.numberers = numbering, numbering.newNumberers(p.Planner.Branches)
	w.transformer.branches = p.Planner.Branches
	for i, output := range p.Outputs {
		w.transformer.mayRepeat = append(w.transformer.mayRepeat, output.Writer.MayRepeat())
		if _, alters := output.Writer.(sink.Alterer); alters {
			w.alterers = append(w.alterers, i)
		}
	}
	return w
}

func (w *worker) process(ctx context.Context, j *job) error {
	defer w.batch.Reset()
	if j.Rows != nil {
		defer j.Rows.Release()
	}
	err := w.decode(ctx, j)
	w.runs = w.planner.appendRuns(w.runs[:0], w.batch.Changes)

	// Even a job that has failed takes its turn, since the later ones wait for it.
	lastSeq := w.turns.await(j)
	if err == nil {
		err = w.plan(ctx, j)
	}
	j.lastSeq = w.number(max(lastSeq, j.AfterSeq))
	w.turns.pass(j)

	if err == nil {
		err = w.encodeRuns(j)
	}
	if w.numberers != nil {
		return w.numberTransactions(j, err)
	}
	return err
}

func (w *worker) encodeRuns(j *job) error {
	if len(w.runs) == 0 {
		return nil
	}
	j.encoded = w.pool.get()
	for _, r := range w.runs {
		if err := w.encode(j.encoded, r); err != nil {
			return err
		}
	}
	return nil
}

func (w *worker) decode(ctx context.Context, j *job) error {
	if j.Rows == nil {
		return nil
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	err := j.Rows.Decode(&w.batch)
	stop, stops := errors.AsType[*source.StopError](err)
	if !stops {
		return err
	}
	j.stop = stop.Err
	j.Checkpoint = stop.Checkpoint
	j.Dropped = nil
	j.Layouts = nil
	return nil
}

// number counts in microseconds of the clock, so that numbers also rise across
// runs that share no state. Snapshot rows have distinct keys and share a number.
func (w *worker) number(last int64) int64 {
	if len(w.runs) == 0 {
		return last
	}
	now := time.Now()
	w.batch.Millis = now.UnixMilli()
	last = max(last, now.UnixMicro()-1)
	afterRead := false
	for n := range w.runs {
		r := &w.runs[n]
		if r.announcements != nil {
			last++
			r.announcementSeq = last
			afterRead = false
		}
		if r.beginsLayout {
			afterRead = false // the shards of a merge share a folder, where a number names a file
		}
		for i := range r.changes {
			c := &r.changes[i]
			isRead := c.Op == change.Read
			if !isRead || !afterRead {
				last++
			}
			c.Seq = last
			afterRead = isRead
		}
	}
	return last
}

// plan needs the turn.
func (w *worker) plan(ctx context.Context, j *job) error {
	w.planner.Shaper.Decisions.MoveTo(j.place)
	w.releaseUntruncated(j)
	for i := range w.runs {
		noteMove(j, &w.runs[i])
		if err := w.planner.planRun(ctx, &w.runs[i]); err != nil {
			return err
		}
		if err := w.announceLayout(&w.runs[i]); err != nil {
			return err
		}
	}
	for _, table := range j.Dropped {
		if err := w.planDrop(j, table); err != nil {
			return err
		}
	}
	if err := w.planLayouts(ctx, j); err != nil {
		return err
	}
	w.advanceDrops(j)
	return nil
}

func (w *worker) encode(into *encoded, r run) error {
	if r.drops != nil {
		w.beginAfterDrops(into, r.drops)
	}
	if r.beginsLayout {
		w.beginParts(into, r.plan)
	}
	if r.announcements != nil {
		if err := w.encodeAnnouncements(into, r); err != nil {
			return err
		}
	}
	if len(r.changes) == 0 {
		return nil
	}
	err := w.transformer.apply(&w.batch, r, func(output int, changes []change.Change) error {
		return w.encodeFor(into, output, r.plan.branches[output].encoder, changes)
	})
	if r.plan.counts != nil {
		into.tallies = append(into.tallies, count(r.plan.counts, r.changes))
	}
	return err
}

// encodeFor leaves changes that are yet to be numbered to the job's second turn.
func (w *worker) encodeFor(into *encoded, output int, encoder sink.Encoder, changes []change.Change) error {
	if w.numberers != nil && w.numberers[output] != nil {
		w.numberers[output].add(encoder, changes)
		return nil
	}
	return encoder.Encode(into.payload(output), &w.batch, changes)
}

// beginParts leaves the writer room to alter a table between the changes before a layout and those after.
func (w *worker) beginParts(into *encoded, p *plan) {
	for _, output := range w.alterers {
		layout := p.branches[output].table
		if layout == nil {
			continue
		}
		payload := w.planner.Branches[output].Encoding.NewPayload()
		into.parts[output] = append(into.parts[output], part{layout: layout, payload: payload})
	}
}
