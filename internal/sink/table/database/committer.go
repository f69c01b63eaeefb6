package database

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/plainrow/plainrow/internal/sink"
)

// committer takes a batch into the destination, by the invariants in doc.go.
type committer struct {
	link        *link
	transaction *transaction
	applier     *applier
	batch       *batch
	holdsState  bool

	feeder *feeder

	// isPrepared says that the batch ends at the position of the next state.
	isPrepared  bool
	committedAt time.Time
}

func newCommitter(l *link, replicas []*replica, holdsState bool, options sink.Options) *committer {
	t := &transaction{link: l, registry: newRegistry(replicas), arranged: map[Name]bool{}}
	t.forget()
	c := &committer{
		link:        l,
		transaction: t,
		applier:     newApplier(t),
		batch:       newBatch(options.SpillDir),
		holdsState:  holdsState,
	}
	c.feeder = newFeeder(c.applier, c.batch, options)
	c.beginBatch()
	return c
}

func (c *committer) replicas() []*replica { return c.transaction.registry.all() }

// mark is 0 where the rows and the state cannot part.
func (c *committer) mark() int64 {
	if c.holdsState {
		return 0
	}
	return c.link.mark.Batch
}

func (c *committer) add(ctx context.Context, s step) error {
	// DDL that commits must come before the transaction's first row.
	if s.kind == alterTable && c.feeder.isOn && c.applier.commitsDDL {
		c.rollBack(ctx)
	}
	return c.feeder.add(ctx, s)
}

// isCurable reports whether applying the batch again may get past a failure.
func isCurable(err error) bool {
	isCause := func(cause error) bool { return errors.Is(err, cause) }
	return slices.ContainsFunc([]error{ErrLost, ErrBusy, errRestart, errLateDDL}, isCause)
}

// rollBack keeps the batch, which the commit applies from its start.
func (c *committer) rollBack(ctx context.Context) {
	c.feeder.stop(ctx)
	c.link.abort(ctx, nil)
	c.transaction.rolledBack()
}

// retry is link.retry for attempts that use the transaction.
func (c *committer) retry(ctx context.Context, attempt func() error) error {
	return c.link.retry(ctx, func() error {
		err := attempt()
		if err != nil {
			c.transaction.rolledBack()
			c.feeder.stop(ctx)
		}
		return err
	})
}

func (c *committer) prepare(ctx context.Context) (isPending bool, err error) {
	if c.holdsState {
		c.isPrepared = true
		return false, nil
	}
	if c.batch.isEmpty() {
		c.committedAt = time.Now()
		return false, nil
	}
	return true, c.retry(ctx, func() error { return c.commitAsPending(ctx, nil) })
}

// commitWithState is the commit of the state's lease. send writes its files.
func (c *committer) commitWithState(ctx context.Context, send func(context.Context, ledger) error) error {
	if !c.isPrepared {
		c.rollBack(ctx)
		return commitAlone(ctx, c.link, send)
	}
	c.isPrepared = false
	if err := c.feeder.finish(ctx); err != nil {
		return err
	}
	// A new connection has lost the segments that were loaded.
	if c.link.isLost {
		c.rollBack(ctx)
	}
	return c.retry(ctx, func() error {
		err := c.applyRest(ctx)
		if errors.Is(err, errLateDDL) {
			c.rollBack(ctx)
			if err := c.link.reconnect(ctx); err != nil {
				return err
			}
			return c.commitAsPending(ctx, send)
		}
		if err != nil {
			return err
		}
		return c.commit(ctx, c.link.mark.mark, send)
	})
}

func (c *committer) applyRest(ctx context.Context) error {
	if c.feeder.isOn {
		return nil
	}
	return c.applier.applyAll(ctx, c.batch, nil)
}

// commit ends a batch.
func (c *committer) commit(ctx context.Context, next mark, send func(context.Context, ledger) error) error {
	if err := c.transaction.commit(ctx, next, send); err != nil {
		return err
	}
	c.applier.committed()
	c.beginBatch()
	return nil
}

func (c *committer) beginBatch() {
	c.batch.reset()
	c.feeder.begin(c.holdsState)
	c.isPrepared = false
	c.committedAt = time.Now()
}

func (c *committer) commitAsPending(ctx context.Context, send func(context.Context, ledger) error) error {
	if err := storePending(ctx, c.link, c.batch); err != nil {
		return err
	}
	next := c.link.mark.mark
	next.Batch++
	next.Pending = &place{}
	next.Segments = len(c.batch.sealed)
	return c.transaction.commit(ctx, next, send)
}

// publish applies the batch if it is pending.
func (c *committer) publish(ctx context.Context) error {
	if c.link.mark.Pending == nil {
		return nil
	}
	return c.retry(ctx, func() error {
		if err := c.applier.applyAll(ctx, c.batch, c.link.mark.Pending); err != nil {
			return err
		}
		return c.removePending(ctx, c.link.mark.Batch)
	})
}

// removePending takes the number of the last batch whose position is stored, and commits.
func (c *committer) removePending(ctx context.Context, batch int64) error {
	next := c.link.mark.mark
	next.Batch, next.Pending, next.Segments = batch, nil, 0
	return c.commit(ctx, next, func(ctx context.Context, l ledger) error { return l.remove(ctx, pendingPrefix) })
}

// restore drops all that follows the stored position, and applies all that precedes it.
// promised is the pending batch that the position names, or 0.
func (c *committer) restore(ctx context.Context, promised int64) error {
	c.rollBack(ctx)
	c.beginBatch()
	if err := c.settlePending(ctx, promised); err != nil {
		return err
	}
	err := c.arrangeAtStart(ctx)
	c.beginBatch()
	return err
}

// settlePending applies a pending batch that the position has passed, and drops any other.
func (c *committer) settlePending(ctx context.Context, promised int64) error {
	if c.link.mark.Pending == nil {
		return nil
	}
	if !c.holdsState && c.link.mark.Batch != promised {
		return c.retry(ctx, func() error { return c.removePending(ctx, c.link.mark.Batch-1) })
	}
	err := c.retry(ctx, func() error {
		c.batch.reset()
		return loadPending(ctx, c.link, c.batch)
	})
	if err != nil {
		return err
	}
	return c.publish(ctx)
}

func (c *committer) close() {
	c.feeder.close()
	c.batch.reset()
}
