package pipeline

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/plainrow/plainrow/internal/base/grace"
	"github.com/plainrow/plainrow/internal/pipeline/state"
	"github.com/plainrow/plainrow/internal/sink"
	"github.com/plainrow/plainrow/internal/source"
	"github.com/plainrow/plainrow/internal/transform/decisions"
)

// progress is how the written records stand to the source's checkpoints.
type progress int

const (
	// atCheckpoint: no record follows the newest checkpoint, so it describes the outputs exactly.
	atCheckpoint progress = iota
	// pastCheckpoint: records follow the newest checkpoint. Stored with it, they would come twice.
	pastCheckpoint
)

// storage is what is known of the stored state.
type storage int

const (
	// inherited: this run has stored no checkpoint, so the state may not know its outputs.
	// Nothing is published until it has, not even what an earlier run left.
	inherited storage = iota
	// current: the state holds a checkpoint of this run.
	current
	// unknown: a save has failed, so the store may hold the old state or the new.
	unknown
)

// checkpointer stores the position together with each output's share of it. Its invariants:
//
//  1. A position is stored only atCheckpoint, after every output has prepared.
//  2. Outputs publish, and the source may let go of its log, only after the store has the position.
//  3. So after a crash at any step, Restore with the stored share leaves an output that cannot repeat
//     with just the records before the stored position.
//  4. A record that cannot be taken back rests on no decision that a crash would undo. The exception is a decision
//     that holds from a place in the log on. It is stored with the first position after that place, and never before.
//  5. Once storage is unknown, nothing more is stored, restored or published. The next run reads the truth.
//
// TestAFaultAtEveryCall holds them.
type checkpointer struct {
	pipeline  *Pipeline
	decisions *decisions.Store
	// mayRepeat says that some output keeps records from after the last checkpoint.
	mayRepeat bool

	progress progress
	// reached is the newest checkpoint if it is not stored yet, and reachedPlace the place of its job.
	reached      source.Checkpoint
	reachedPlace int64
	// seq is the last sequence number that was written.
	seq int64
	// uncommitted says that records were written since the last commit began, which was at begunAt.
	uncommitted bool
	begunAt     time.Time

	storage storage
	// stored is what a crash would restart from, and shares is this run's outputs as of then.
	stored   state.State
	shares   []state.Output
	storedAt time.Time
}

func newCheckpointer(p *Pipeline) *checkpointer {
	c := &checkpointer{
		pipeline:  p,
		decisions: p.Planner.Shaper.Decisions,
		progress:  atCheckpoint,
		seq:       firstSeq(p.State),
		storage:   inherited,
		stored:    p.State,
	}
	c.mayRepeat = slices.ContainsFunc(p.Outputs, func(o Output) bool { return o.Writer.MayRepeat() })
	return c
}

// begin brings the outputs back to the stored checkpoint.
func (c *checkpointer) begin(ctx context.Context) error {
	roster := NewRoster(c.stored, c.pipeline.Admission)
	for _, output := range c.pipeline.Outputs {
		if err := roster.Add(output.Writer.ID(), output.Name); err != nil {
			return err
		}
	}
	if err := roster.CheckLeftOut(); err != nil {
		return err
	}
	c.shares = roster.entries
	return c.restore(ctx)
}

func (c *checkpointer) restore(ctx context.Context) error {
	for i, output := range c.pipeline.Outputs {
		if err := output.Writer.Restore(ctx, c.shares[i].Unfinished); err != nil {
			return err
		}
		grace.Renew(ctx)
	}
	return nil
}

// beforeWrite must precede all that changes an output.
func (c *checkpointer) beforeWrite(ctx context.Context) error {
	if c.pipeline.Store != nil && c.mayRepeat && c.decisions.Unsaved() {
		if err := c.saveDecisions(ctx); err != nil {
			return err
		}
	}
	c.progress = pastCheckpoint
	c.uncommitted = true
	return nil
}

// saveDecisions keeps invariant 4, as far as invariant 1 allows.
func (c *checkpointer) saveDecisions(ctx context.Context) error {
	if !c.pipeline.CommitsRows {
		return c.save(c.stored)
	}
	if !c.canCommit() {
		return nil // a save would commit records without their position
	}
	return c.commit(ctx)
}

// reach notes that all records before a checkpoint are written.
func (c *checkpointer) reach(checkpoint source.Checkpoint, place int64) {
	c.reached, c.reachedPlace = checkpoint, place
	c.progress = atCheckpoint
}

func (c *checkpointer) canCommit() bool { return c.progress == atCheckpoint }

// hidesRecords reports whether a commit can be made now, and would make records visible at once.
func (c *checkpointer) hidesRecords() bool {
	return c.pipeline.CommitsRows && !c.pipeline.CommitsOnTime && c.uncommitted && c.canCommit()
}

// soonestHastened keeps a writer that stays Due from getting a checkpoint for each transaction.
const soonestHastened = 100 * time.Millisecond

func (c *checkpointer) isDue() bool {
	if !c.canCommit() || c.reached == nil && c.storage != current {
		return false
	}
	waited := time.Since(c.storedAt)
	if waited < c.pipeline.Needs.CommitEvery {
		hastens := func(o Output) bool { return o.Hastens && o.Writer.Due() }
		return waited >= soonestHastened && slices.ContainsFunc(c.pipeline.Outputs, hastens)
	}
	isDue := func(o Output) bool { return o.Writer.Due() }
	owesReport := c.pipeline.Store != nil && !c.pipeline.ReadsEvents && waited >= ReportEvery
	return c.reached != nil || owesReport || slices.ContainsFunc(c.pipeline.Outputs, isDue)
}

// commit stores the checkpoint that was reached, or else the stored one again, and publishes.
func (c *checkpointer) commit(ctx context.Context) error { return c.commitAs(ctx, goesOn) }

func (c *checkpointer) commitAs(ctx context.Context, end state.Reason) error {
	reached := c.reached
	c.reached = nil
	c.uncommitted = false
	c.begunAt = time.Now()

	shares, err := c.prepare(ctx)
	if err != nil {
		return err
	}
	if reached != nil {
		c.pipeline.Planner.lifetimes.settle(c.reachedPlace)
	}
	if c.pipeline.Store != nil {
		if err := c.store(reached, shares, end); err != nil {
			return err
		}
	} else if reached != nil {
		c.decisions.Settle(c.reachedPlace)
	}
	grace.Renew(ctx)
	c.shares = shares
	c.storage = current
	c.storedAt = time.Now()

	if reached != nil {
		reached.Stored()
	}
	c.pipeline.Board.CheckpointMillis.Store(c.storedAt.UnixMilli())
	for _, output := range c.pipeline.Outputs {
		if err := output.Writer.Publish(ctx); err != nil {
			return err
		}
		grace.Renew(ctx)
	}
	return nil
}

// prepare is also for a run that keeps nothing, whose end restores the outputs to these shares.
func (c *checkpointer) prepare(ctx context.Context) (shares []state.Output, err error) {
	shares = slices.Clone(c.shares)
	for i, output := range c.pipeline.Outputs {
		if shares[i].Unfinished, err = output.Writer.Prepare(ctx); err != nil {
			return nil, err
		}
		grace.Renew(ctx)
		if marker, marks := output.Writer.(sink.Marker); marks {
			shares[i].Mark = marker.Mark()
		}
	}
	return shares, nil
}

func (c *checkpointer) store(reached source.Checkpoint, shares []state.Output, end state.Reason) error {
	next := c.stored
	if c.storage != current {
		next.End = next.LastEnd() // which may be known only from what is about to be replaced
	}
	c.pipeline.report(&next, end)
	next.Outputs = shares
	if reached != nil {
		saved, err := reached.Save()
		if err != nil {
			return err
		}
		next.Position, next.Schemas = saved.Position, saved.Schemas
		next.Stop, next.Rewound = nil, false
		next.Request = max(next.Request, c.pipeline.Request)
	}
	if reached != nil && c.pipeline.Remember != nil {
		if err := c.pipeline.Remember(); err != nil {
			return err
		}
	}
	// Nothing may fail between this and the save, or the end of the run would store these with the old position.
	if reached != nil {
		c.decisions.Settle(c.reachedPlace)
	}
	return c.save(next)
}

func (c *checkpointer) save(next state.State) (err error) {
	known := c.storage
	c.storage = unknown
	if c.decisions.Unsaved() {
		if next.Decisions, next.RecentDecisions, err = c.decisions.SaveParts(); err != nil {
			return err
		}
	}
	next.Seq = c.seq
	if err := c.pipeline.Store.Save(next); err != nil {
		return err
	}
	c.stored = next
	c.storage = known
	return nil
}

// end stores what can be stored, and makes it visible. cause is the run's error, or nil.
func (c *checkpointer) end(ctx context.Context, reason state.Reason, cause error) error {
	if c.storage == unknown {
		return nil
	}
	if c.storage == current {
		if err := c.commitLast(ctx, reason); err != nil {
			return err
		}
	}
	if stop, stopped := errors.AsType[*source.TableError](cause); stopped {
		return c.saveStop(stop, cause.Error())
	}
	return nil
}

// commitLast keeps all up to the newest checkpoint, takes back the rest, and leaves no output with work undone.
func (c *checkpointer) commitLast(ctx context.Context, reason state.Reason) error {
	if c.reached != nil && c.canCommit() {
		if err := c.commit(ctx); err != nil {
			return err
		}
	}
	c.reached = nil
	if err := c.restore(ctx); err != nil {
		return err
	}
	c.progress = atCheckpoint
	// The first commit publishes the files, and the second records that none is left.
	if err := c.commit(ctx); err != nil {
		return err
	}
	return c.commitAs(ctx, reason)
}

// saveStop lets check tell that the next run would stop too. It stores nothing else.
func (c *checkpointer) saveStop(stop *source.TableError, message string) error {
	if c.pipeline.Store == nil || c.stored.Position == nil {
		return nil
	}
	next := c.stored
	next.Stop = &state.Stop{Table: stop.Table}
	for _, policy := range stop.PassedBy {
		next.Stop.PassedBy = append(next.Stop.PassedBy, string(policy))
	}
	if c.pipeline.Planner.Masker == nil {
		next.Stop.Message = message
	}
	return c.pipeline.Store.Save(next)
}
