package mysql

import (
	"context"
	"time"

	"github.com/plainrow/plainrow/internal/source"
	"github.com/plainrow/plainrow/internal/source/mysql/schema"
)

// roundComparer compares the captured tables with the server's, a few at a time, between transactions.
type roundComparer struct {
	options    *source.Options
	dictionary *dictionary
	log        *logReader
	tables     *tables
	window     *window
	plan       *comparisonPlan
	selection  *selection
	guard      *guard
	catalog    *catalog
	caches     *caches
	output     *output
	follower   *follower

	nextBatch time.Time
	// concluded says that the comparisons before the end of the run are done.
	concluded bool
}

// batchIsDue seldom looks at the clock while there is a backlog.
func (c *roundComparer) batchIsDue() bool {
	const lookEvery = 1024
	looks := !c.log.stream.Buffered() || c.log.transactions%lookEvery == 0
	return looks && c.output.state == atPosition && time.Now().After(c.nextBatch)
}

// compareBatch goes on with the round for a while.
func (c *roundComparer) compareBatch(ctx context.Context) error {
	if c.plan.roundIsDue() {
		present, err := c.selection.list()
		if err != nil {
			return err
		}
		c.selection.noteUncaptured(present)
		c.plan.beginRound(c.tables.known.Captured)
	}
	err := c.compareWhile(ctx, func(elapsed time.Duration) bool { return elapsed < batchTime })
	c.nextBatch = time.Now().Add(batchEvery)
	return err
}

// conclude compares what must be compared before the run may say that it has caught up.
func (c *roundComparer) conclude(ctx context.Context) error {
	goesOn := func(elapsed time.Duration) bool { return len(c.plan.overdue) > 0 || elapsed < batchEvery }
	if err := c.compareWhile(ctx, goesOn); err != nil {
		return err
	}
	c.concluded = true
	return nil
}

// adoptUncaptured takes up the tables that the log has not made by now, such as one that the user was just granted.
func (c *roundComparer) adoptUncaptured(ctx context.Context) error {
	if err := c.follower.catchUp(ctx); err != nil {
		return err
	}
	for _, name := range c.selection.uncaptured {
		if !c.tables.isCaptured(name) {
			c.tables.define(name, nil)
			c.tables.captureWithRows(name)
		}
	}
	c.selection.uncaptured = nil
	return nil
}

// difference is a stored definition and the server's, which is nil if the table is gone.
type difference struct {
	name          schema.Name
	stored, today *schema.Table
}

func (c *roundComparer) compareWhile(ctx context.Context, goesOn func(elapsed time.Duration) bool) error {
	if c.plan.isEmpty() {
		return nil
	}
	if err := c.output.flush(); err != nil {
		return err
	}
	var differences []difference
	began := time.Now()
	for !c.plan.isEmpty() && goesOn(time.Since(began)) {
		name := c.plan.next()
		if !c.tables.isCaptured(name) || c.tables.pending.Has(name) {
			continue // a snapshot asks for itself
		}
		today, answered, err := c.dictionary.describeForComparison(name)
		if err != nil {
			c.plan.overdue[name] = true
			return err
		}
		stored := c.tables.definition(name)
		if answered && (stored == nil || today == nil || stored.UpdatedTo(today) != stored) {
			differences = append(differences, difference{name, stored, today})
		}
	}
	if len(differences) == 0 {
		return nil
	}
	return c.settle(ctx, differences)
}

// settle reads the log to its end, and acts on the differences that no DDL in it explains.
func (c *roundComparer) settle(ctx context.Context, differences []difference) error {
	var names []schema.Name
	for _, d := range differences {
		names = append(names, d.name)
	}
	c.window.open(names, watching)
	defer c.window.close()
	if err := c.follower.catchUp(ctx); err != nil {
		c.plan.round = append(c.plan.round, names...)
		return err
	}
	for _, d := range differences {
		if err := c.settleOne(d); err != nil {
			return err
		}
	}
	c.output.stateChanged()
	return c.catalog.learnParents(ctx)
}

func (c *roundComparer) settleOne(d difference) error {
	switch {
	case c.window.isSpoiled(d.name), c.tables.definition(d.name) != d.stored:
		if c.tables.isCaptured(d.name) {
			c.plan.overdue[d.name] = true // the DDL may explain only a part of the difference
		}
		return nil
	case d.today == nil:
		return c.vanished(d.name)
	}
	return c.catalog.reconcile(d.name, d.today)
}

// vanished acts on a table that is gone with no DDL in the log.
func (c *roundComparer) vanished(name schema.Name) error {
	const cause = "a DROP or RENAME that was not logged but was found"
	if err := c.guard.unlogged(name, cause, c.log.at.filePosition); err != nil {
		return err
	}
	if c.options.Unlogged.For(patternName(name)) != source.UnloggedIgnore {
		return nil // the snapshot finds it gone, and writes its truncate
	}
	c.caches.forgetTable(name)
	c.output.addDropped(name)
	return c.output.flush()
}
