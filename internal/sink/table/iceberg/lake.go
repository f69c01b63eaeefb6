package iceberg

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/external/iceberg/catalog"
	"github.com/plainrow/plainrow/internal/sink"
	"github.com/plainrow/plainrow/internal/sink/table/iceberg/ledger"
	"github.com/plainrow/plainrow/internal/sink/table/iceberg/schema"
)

// lake is a pipeline's tables, and its ledger. Only define and rest run in the background, and they leave
// the ledger alone.
type lake struct {
	*site
	ledger *ledger.Ledger
	run    *sink.Run
	mark   mark
	// pending is nil but between Prepare and Publish, and at a start.
	pending *pendingBatch

	tables map[catalog.Name]*liveTable
	// bySource has the table in which each source table was last.
	bySource map[string]*liveTable
	isLoaded bool
	// upkeepAt is when snapshots are expired next.
	upkeepAt time.Time
}

func newLake(shared *site, l *ledger.Ledger, found *records, run *sink.Run) *lake {
	made := &lake{
		site: shared, ledger: l, run: run, mark: found.mark, pending: found.pending,
		tables: map[catalog.Name]*liveTable{}, bySource: map[string]*liveTable{},
	}
	for name, stored := range found.tables {
		made.tables[name] = newLiveTable(shared, stored)
	}
	return made
}

func (l *lake) all() []*liveTable { return slices.Collect(maps.Values(l.tables)) }

func (l *lake) lastBatch() int64 {
	if l.pending != nil {
		return l.pending.Number
	}
	return l.mark.Batch
}

func (l *lake) layouts() map[string]*change.Table {
	layouts := map[string]*change.Table{}
	for _, t := range l.tables {
		for _, replica := range t.schema.Active() {
			layouts[replica.Source()] = replica.Layout
		}
	}
	return layouts
}

// define carries out a step that is not rows.
func (l *lake) define(ctx context.Context, s step) error {
	name := l.place(s.table)
	if err := l.defineAt(ctx, name, s); err != nil {
		return fmt.Errorf("%s, the copy of %s: %w", name, s.table, err)
	}
	return l.rest(ctx, s.table)
}

func (l *lake) defineAt(ctx context.Context, name catalog.Name, s step) error {
	if err := l.forgetIfAbandoned(ctx, name); err != nil {
		return err
	}
	t := l.tables[name]
	switch {
	case s.kind == alterTable:
		return l.alter(ctx, name, s)
	case t == nil:
		return nil
	case s.kind == emptyTable:
		return t.empty(ctx, s.table)
	}
	return t.retire(ctx, s.table.String())
}

// forgetIfAbandoned lets a table be taken on afresh that was lost after all its sources had left it.
func (l *lake) forgetIfAbandoned(ctx context.Context, name catalog.Name) error {
	t := l.tables[name]
	if t == nil || t.batch != nil || len(t.schema.Active()) > 0 {
		return nil
	}
	if err := t.reload(ctx); err != nil {
		return err
	}
	if t.stored.lossIn(t.remote) != nil {
		delete(l.tables, name)
	}
	return nil
}

func (l *lake) alter(ctx context.Context, name catalog.Name, s step) (err error) {
	t := l.tables[name]
	if t == nil {
		if t, err = l.takeOn(ctx, name, s.table); err != nil {
			return err
		}
		l.tables[name] = t
	}
	source := s.table.String()
	if last := l.bySource[source]; last != nil && (last != t || t.schema.Replica(s.table) == nil) {
		if err := last.retire(ctx, source); err != nil {
			return err
		}
	}
	l.bySource[source] = t
	return t.alter(ctx, s.table, s.situation)
}

// rest is for a table that gets no more rows for a while.
func (l *lake) rest(ctx context.Context, layout *change.Table) error {
	t := l.tables[l.place(layout)]
	if t == nil || t.batch == nil {
		return nil
	}
	if err := t.batch.keys.rest(); err != nil {
		return err
	}
	return t.batch.output.rest(ctx)
}

// prepare makes the batch pending, if it has changed any table.
func (l *lake) prepare(ctx context.Context) error {
	changed := slices.DeleteFunc(l.all(), func(t *liveTable) bool { return t.batch == nil })
	if len(changed) == 0 {
		return nil
	}
	prepare := func(ctx context.Context, t *liveTable) error { return t.prepare(ctx) }
	if err := inParallel(ctx, changed, prepare); err != nil {
		return err
	}
	pending := &pendingBatch{Number: l.mark.Batch + 1}
	for _, t := range changed {
		pending.Commits = append(pending.Commits, t.batch.commit)
		if !t.isNew() {
			continue
		}
		if err := setEntry(l.ledger, tableEntry(t.stored.Name), t.stored); err != nil {
			return err
		}
	}
	l.pending = pending
	return setEntry(l.ledger, pendingEntry, pending)
}

func (l *lake) publish(ctx context.Context) error {
	defer l.parking.Reset()
	published := l.pending
	if published != nil {
		if err := l.commitPending(ctx, (*liveTable).publish); err != nil {
			return err
		}
	}
	return l.keepUp(ctx, published)
}

// publishStep gives one table its pending commit.
type publishStep func(*liveTable, context.Context, *pendingCommit) error

// commitPending leaves the ledger's next commit to say that it is done.
func (l *lake) commitPending(ctx context.Context, apply publishStep) error {
	err := inParallel(ctx, l.pending.Commits, func(ctx context.Context, commit *pendingCommit) error {
		if err := apply(l.tables[commit.After.Name], ctx, commit); err != nil {
			return fmt.Errorf("%s: %w", commit.After.Name, err)
		}
		return nil
	})
	if err != nil {
		return err
	}
	for _, commit := range l.pending.Commits {
		if err := setEntry(l.ledger, tableEntry(commit.After.Name), commit.After); err != nil {
			return err
		}
	}
	l.mark.Batch = l.pending.Number
	l.dropPending()
	return setEntry(l.ledger, markEntry, l.mark)
}

func (l *lake) dropPending() {
	l.pending = nil
	l.ledger.Set(pendingEntry, nil)
}

// restore returns to the checkpoint with a batch's number, which is 0 if it had none pending.
func (l *lake) restore(ctx context.Context, number int64) error {
	isStart := !l.isLoaded
	for _, t := range l.tables {
		t.abort(ctx)
	}
	l.parking.Reset()
	if isStart {
		load := func(ctx context.Context, t *liveTable) error { return t.reload(ctx) }
		if err := inParallel(ctx, l.all(), load); err != nil {
			return err
		}
		l.isLoaded = true
	}
	if l.pending != nil && l.pending.Number != number {
		l.dropPending()
	}
	if l.pending != nil {
		apply := (*liveTable).replay
		if l.run.Source == nil {
			apply = (*liveTable).publishIfWhole // events cannot come again, so a loss must stop the run
		}
		if err := l.commitPending(ctx, apply); err != nil {
			return err
		}
	}

	clear(l.bySource)
	for name, t := range l.tables {
		if t.isNew() || isStart && l.mayStartOver(t) {
			delete(l.tables, name)
			l.ledger.Set(tableEntry(name), nil)
			continue
		}
		for _, replica := range t.schema.Active() {
			l.bySource[replica.Source()] = t
		}
	}
	return nil
}

// mayStartOver reports whether a table is lost, and all that it should hold will come again.
func (l *lake) mayStartOver(t *liveTable) bool {
	source := l.run.Source
	if source == nil || t.stored.lossIn(t.remote) == nil {
		return false
	}
	isNeeded := func(r *schema.Replica) bool {
		if source.ReadsAgain(r.Layout.Namespace(), r.Layout.Name) {
			return false
		}
		captured := l.run.Tables()
		isSource := func(table *change.Table) bool { return table.String() == r.Source() }
		return len(captured) == 0 || slices.ContainsFunc(captured, isSource)
	}
	return !slices.ContainsFunc(t.schema.Active(), isNeeded)
}

func (l *lake) close() error {
	var failure error
	for _, t := range l.tables {
		failure = errors.Join(failure, t.close())
	}
	l.parking.Reset()
	return errors.Join(failure, l.indexes.Close())
}
