package mysql

import (
	"bytes"
	"context"
	"errors"
	"slices"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/source"
	"github.com/plainrow/plainrow/internal/source/mysql/binlog"
	"github.com/plainrow/plainrow/internal/source/mysql/cascade"
	"github.com/plainrow/plainrow/internal/source/mysql/row"
	"github.com/plainrow/plainrow/internal/source/mysql/schema"
)

// cascadeFollower takes the log's rows to the index, and makes the row events that the log lacks.
// It implements cascade.Observer.
type cascadeFollower struct {
	*cascades
	log     *logReader
	ahead   *lookahead
	catalog *catalog
	layouts *layoutCache
	images  *images
	output  *output

	// follower is made for store.
	follower *cascade.Follower
	store    *cascade.Index
	// from is the transaction that is being committed.
	from *origin
	// replaced numbers the rows of the event at hand that are not to be handed on as they were logged.
	replaced []int
	// These are only room to work in.
	batch change.Batch
	rows  []cascade.Row
	event []byte
}

// prepareLog asks the server what is needed to read on after DDL. It is cheap enough for every transaction.
func (f *cascadeFollower) prepareLog(ctx context.Context) error {
	if err := f.learnParents(ctx); err != nil {
		return err
	}
	for name := range f.emptied {
		if err := f.indexEmpty(ctx, f.graph().byName[name]); err != nil {
			return err
		}
		delete(f.emptied, name)
	}
	return nil
}

func (f *cascadeFollower) learnParents(ctx context.Context) error {
	if !f.graph().lacksParents {
		return nil
	}
	return f.catalog.learnParents(ctx)
}

// indexEmpty spares a table with no rows its read. t may be nil.
func (f *cascadeFollower) indexEmpty(ctx context.Context, t *linkedTable) error {
	if t == nil || !t.isIndexable() || t.incomplete || t.Generation != 0 {
		return nil
	}
	collations, err := collationsOf(f.session.control, t)
	if ddlMayExplain(err) {
		return nil
	}
	if err != nil {
		return err
	}
	if len(collations) > 0 {
		if err := f.ahead.extend(ctx); err != nil {
			return err
		}
		if f.ahead.reshapes(t.name) {
			return nil
		}
	}
	store, err := f.index.get()
	if err != nil {
		return err
	}
	f.setIndexed(t, store.NewGeneration(), collations)
	return nil
}

// prepare gives the transaction's parents and children their images. It reports whether it has any.
func (f *cascadeFollower) prepare(ctx context.Context, t *transaction) (linked bool, err error) {
	for _, table := range t.tables {
		if f.graph().byName[table.name] == nil || f.tables.definition(table.name) == nil {
			continue
		}
		err := f.images.prepare(ctx, table)
		if _, unreadable := errors.AsType[*source.TableError](err); unreadable {
			table.image = nil
		} else if err != nil {
			return false, err
		}
	}
	if t.changesOldRows {
		f.noteParentChange()
	}
	f.from = &t.origin
	g := f.graph()
	return slices.ContainsFunc(t.tables, func(table *loggedTable) bool { return g.byName[table.name] != nil }), nil
}

func (f *cascadeFollower) indexFollower() *cascade.Follower {
	if f.follower == nil || f.store != f.index.store {
		f.store = f.index.store
		f.follower = cascade.NewFollower(f.store, f)
	}
	return f.follower
}

// follow hands on what a row event has cascaded to. That must precede the event itself, which may go on to delete a
// row that the cascade has changed. The reverse cannot happen: InnoDB refuses an update that leads back to its table.
// It returns what is left of the event, with a nil body if nothing is.
func (f *cascadeFollower) follow(table *loggedTable, kind binlog.Type, body []byte) (binlog.Type, []byte, error) {
	t := f.graph().byName[table.name]
	if t == nil {
		return kind, body, nil
	}
	f.replaced = f.replaced[:0]
	if err := f.apply(t, table.image, kind, body); err != nil || len(f.replaced) == 0 {
		return kind, body, err
	}
	return table.image.WithoutRows(kind, body, f.replaced)
}

func (f *cascadeFollower) apply(t *linkedTable, image *row.Image, kind binlog.Type, body []byte) error {
	if t.Generation == 0 && t.isIndexable() {
		delete(f.emptied, t.name)
		f.recent.add(t, image, kind, body, f.transaction())
	}
	deletes := kind.Action() == binlog.Delete
	mayCascade := kind.Action() != binlog.Insert && binlog.ChecksForeignKeys(body)
	if mayCascade && t.versioned {
		f.missParent(t.name, t.name.String()+" is system-versioned")
		return nil
	}
	spreads := mayCascade && t.Spreads(deletes)
	if t.Generation == 0 && !spreads {
		return nil
	}
	if !f.split(t, image, kind, body) {
		f.outdate(t.name)
		if spreads {
			cascade.Miss(f, &t.Table, deletes, "the rows of "+t.name.String()+" in the log cannot be read")
		}
		return nil
	}
	if err := t.prefetch(f.rows); err != nil {
		return err
	}
	for n := range len(f.rows) / 2 {
		var err error
		if deletes && t.cascadedIn == f.transaction() && t.Generation != 0 {
			err = f.deleteAfterCascade(t, n, spreads)
		} else {
			err = f.indexFollower().Apply(&t.Table, f.rows[2*n], f.rows[2*n+1], spreads)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// transaction is the number of the one that is being committed.
func (f *cascadeFollower) transaction() int { return f.log.transactions + 1 }

// deleteAfterCascade takes the n-th row of a delete. A DELETE of several tables may read a row first, and then
// MySQL logs it as it was, although a cascade has changed or deleted it in between.
func (f *cascadeFollower) deleteAfterCascade(t *linkedTable, n int, spreads bool) error {
	follower, logged := f.indexFollower(), f.rows[2*n]
	current, same, err := follower.Current(&t.Table, logged)
	switch {
	case err != nil:
		return err
	case same:
		return follower.Apply(&t.Table, logged, nil, spreads)
	case len(t.Key) == 0:
		f.missChild(t.name, "it has no key, and one statement has deleted from both it and its parent")
		return nil
	}
	f.replaced = append(f.replaced, n)
	if current == nil {
		return nil
	}
	if err := follower.Apply(&t.Table, current, nil, spreads); err != nil {
		return err
	}
	return f.Changed(&t.Table, current, nil)
}

// split sets rows to the before and the after of each row that matters, with their kept cells in normal form.
// It reports false if the event cannot be read. If the output wants it, decoding will tell why.
func (f *cascadeFollower) split(t *linkedTable, image *row.Image, kind binlog.Type, body []byte) (ok bool) {
	f.batch.Reset()
	f.rows = f.rows[:0]
	if image == nil || image.Definition != t.definition {
		return false
	}
	rows, err := image.Rows(kind, body)
	if err != nil {
		return false
	}
	for rows.More() {
		before, after, err := rows.Next(&f.batch)
		if err != nil {
			return false
		}
		if before != nil && after != nil && !row.Differ(before, after, t.Kept) {
			continue
		}
		for _, cells := range [...]cascade.Row{before, after} {
			if cells != nil && image.Normalize(&f.batch, cells, t.Kept) != nil {
				return false
			}
			f.rows = append(f.rows, cells)
		}
	}
	return true
}

// Changed implements cascade.Observer.
func (f *cascadeFollower) Changed(table *cascade.Table, before, after cascade.Row) error {
	t := f.graph().byTable[table]
	t.cascadedIn = f.transaction()
	if !t.followed {
		return nil
	}
	if t.cascaded == nil {
		layout, err := f.layouts.layout(t.name, t.definition)
		if err != nil {
			return err
		}
		t.cascaded = &loggedTable{name: t.name, image: layout.NormalImage()}
	}
	var kind binlog.Type
	kind, f.event = row.NormalEvent(f.event[:0], before, after)
	f.window.record(t.cascaded, kind, f.event, f.transaction())
	if !f.tables.delivers(t.name) {
		f.output.markPartial(f.from)
		return nil
	}
	t.cascaded.progress = f.tables.pending.Get(t.name)
	if f.tables.isRefreshing(t.name) {
		t.cascaded.progress = nil // the output holds all keys, so it takes every change
	}
	return f.output.addRows(t.cascaded, kind, f.event, f.from)
}

// recentChanges holds the row events of tables that are not in the index, which a read may or may not see.
type recentChanges struct {
	events []recentEvent
	bytes  int
	// lastUnsafe is the number of the last transaction that the read has to see, since it cannot be applied twice.
	lastUnsafe int
	// doubted says that lastUnsafe is to be the transaction that is being read.
	doubted bool
}

type recentEvent struct {
	windowEvent
	table       schema.Name
	transaction int
}

// doubt notes a change that cannot be applied twice. Like endTransaction and add, it does nothing on nil.
func (r *recentChanges) doubt() {
	if r != nil {
		r.doubted = true
	}
}

func (r *recentChanges) endTransaction(transaction int) {
	if r != nil && r.doubted {
		*r = recentChanges{lastUnsafe: transaction}
	}
}

func (r *recentChanges) add(t *linkedTable, image *row.Image, kind binlog.Type, body []byte, transaction int) {
	if r == nil {
		return
	}
	r.bytes += len(body)
	if len(t.Key) == 0 || r.bytes > windowBytes {
		r.doubt()
		return
	}
	r.events = append(r.events, recentEvent{windowEvent{image, kind, bytes.Clone(body)}, t.name, transaction})
}

// forgetThrough drops the transactions that every later read sees.
func (r *recentChanges) forgetThrough(transaction int) {
	for len(r.events) > 0 && r.events[0].transaction <= transaction {
		r.bytes -= len(r.events[0].body)
		r.events = r.events[1:]
	}
}

// redo applies the events to the rows that were read.
func (f *cascadeFollower) redo(events []recentEvent) error {
	for _, e := range events {
		t := f.graph().byName[e.table]
		if t == nil || t.Generation == 0 {
			continue
		}
		if !f.split(t, e.image, e.kind, e.body) {
			f.outdate(t.name)
			continue
		}
		for pair := range slices.Chunk(f.rows, 2) {
			if err := f.indexFollower().Redo(&t.Table, pair[0], pair[1]); err != nil {
				return err
			}
		}
	}
	return nil
}
