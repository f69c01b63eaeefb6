package database

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/plainrow/plainrow/internal/sink/table"
)

// tableLoad sends the collapsed rows of one source table.
type tableLoad struct {
	*binding
	transaction  *transaction
	lessons      *lessons
	changes      *table.Changes
	keepsDeleted bool
	hasMoved     bool
}

func (l *tableLoad) explain(err error) error { return fmt.Errorf("%s: %w", l.changes.Layout, err) }

// group is entries that one call can take.
type group struct {
	form
	entries []*table.Entry
}

type form struct {
	isHashed, wasHashed bool
	// missing has a 1 for each column that the rows lack. It is empty for whole rows.
	missing string
}

// groups sorts the chosen entries by their form.
func (l *tableLoad) groups(isChosen func(*table.Entry) bool) (all []*group) {
	keys := newKeyReader(l.binding)
	byForm := map[form]*group{}
	var last *group
	for i := range l.changes.Entries {
		e := &l.changes.Entries[i]
		if !isChosen(e) {
			continue
		}
		f := form{isHashed: keys.isHashed(e.Key), wasHashed: e.From != nil && keys.isHashed(e.From)}
		if e.IsPartial {
			f.missing = keys.missingOf(e.Row)
		}
		if last == nil || last.form != f {
			last = byForm[f]
		}
		if last == nil {
			last = &group{form: f}
			byForm[f] = last
			all = append(all, last)
		}
		last.entries = append(last.entries, e)
	}
	return all
}

// identity returns the cells by which a row is found.
func (l *tableLoad) identity(isHashed bool) (cells []cell) {
	if isHashed {
		return []cell{hashCell}
	}
	for _, i := range l.layout.Key {
		cells = append(cells, cell(i))
	}
	return cells
}

// values returns the cells that follow the given ones, with all that a group's rows set.
func (l *tableLoad) values(first []cell, g *group) []cell {
	cells := slices.Clone(first)
	for i := range l.fields {
		isMissing := g.missing != "" && g.missing[i] == 1
		if !isMissing && !slices.Contains(first, cell(i)) {
			cells = append(cells, cell(i))
		}
	}
	if l.keepsDeleted && len(l.layout.Key) > 0 {
		cells = append(cells, deletedCell)
	}
	if l.table.Column(RawColumn) != nil {
		cells = append(cells, rawCell)
	}
	return cells
}

func (l *tableLoad) reader(g *group, entries []*table.Entry, cells []cell) *rowReader {
	return &rowReader{
		keyReader: newKeyReader(l.binding),
		old:       newKeyReader(l.binding),
		entries:   entries,
		cells:     cells,
		isHashed:  g.isHashed,
	}
}

// sendRows gives whole or partial rows to a call, and learns whether they need RawColumn.
func (l *tableLoad) sendRows(g *group, cells []cell, call func(Rows) error) error {
	reader := l.reader(g, g.entries, cells)
	reader.readsRows = true
	err := call(reader.rows())
	if reader.unfit == nil {
		return err
	}
	if err != nil {
		return fmt.Errorf("%s, which is then NULL: %w", reader.describeUnfit(), err)
	}
	if !slices.Contains(cells, rawCell) {
		l.lessons.learn(l.lessons.lacksRaw, l.table.Name)
	}
	return nil
}

// lacksHash reports whether a group's rows need HashColumn, and the table has none. It then holds none of them.
func (l *tableLoad) lacksHash(g *group) bool { return g.isHashed && l.table.Identity == ByKey }

// askForHash is for a group that lacks it. A user's key gets none: if they made its column wider later on,
// the hashed rows would fit it, and not be found.
func (l *tableLoad) askForHash(g *group) error {
	if !l.hasUsersKey {
		l.lessons.learn(l.lessons.lacksHash, l.table.Name)
		return nil
	}
	reader := l.reader(g, g.entries, l.identity(false))
	reader.rows().At(0)
	if reader.unfit == nil {
		return errors.New("the table's own key cannot hold that of a row; drop the table and use --resnapshot")
	}
	return fmt.Errorf("%s; give that column a wider type, or drop the table and use --resnapshot",
		reader.describeUnfit())
}

func (l *tableLoad) delete(ctx context.Context, g *group, entries []*table.Entry, cells []cell) error {
	if len(entries) == 0 || l.lacksHash(g) {
		return nil
	}
	return l.transaction.change().Delete(ctx, l.table, l.reader(g, entries, cells).rows())
}

// remove sends the deletes.
func (l *tableLoad) remove(ctx context.Context) error {
	if len(l.layout.Key) == 0 {
		return nil
	}
	if err := l.move(ctx); err != nil {
		return err
	}
	isGone := func(e *table.Entry) bool { return e.IsDeleted && (l.keepsDeleted || !e.HasMoved) }
	for _, g := range l.groups(isGone) {
		if l.keepsDeleted {
			if err := l.writeGroup(ctx, g); err != nil {
				return err
			}
			continue
		}
		cells := l.identity(g.isHashed)
		// Another shard may have the key by now.
		if l.shard >= 0 {
			cells = append(cells, cell(l.shard))
		}
		if err := l.delete(ctx, g, g.entries, cells); err != nil {
			return err
		}
	}
	return nil
}

// move gives stored rows their new keys, before all else.
func (l *tableLoad) move(ctx context.Context) error {
	if l.hasMoved {
		return nil
	}
	l.hasMoved = true
	for _, g := range l.groups(func(e *table.Entry) bool { return e.From != nil }) {
		if l.table.Identity == ByKey && (g.isHashed || g.wasHashed) {
			if err := l.askForHash(g); err != nil {
				return err
			}
			continue
		}
		old := []cell{oldHashCell}
		if !g.wasHashed {
			old = nil
			for n := range l.layout.Key {
				old = append(old, oldKeyCells-cell(n))
			}
		}
		now := l.identity(g.isHashed)
		cells := slices.Concat(old, now)
		if l.table.Identity != ByKey {
			cells = append(cells, l.identity(!g.isHashed)...)
		}
		rows := l.reader(g, g.entries, cells).rows()
		if err := l.transaction.change().Move(ctx, l.table, rows, len(old), len(now)); err != nil {
			return err
		}
	}
	return nil
}

// write sends the rows that stay.
func (l *tableLoad) write(ctx context.Context) error {
	if len(l.layout.Key) == 0 {
		return l.writeKeyless(ctx)
	}
	if err := l.move(ctx); err != nil {
		return err
	}
	for _, g := range l.groups(func(e *table.Entry) bool { return !e.IsDeleted }) {
		if err := l.writeGroup(ctx, g); err != nil {
			return err
		}
	}
	return nil
}

func (l *tableLoad) writeGroup(ctx context.Context, g *group) error {
	if l.lacksHash(g) {
		return l.askForHash(g)
	}
	if l.replaces && g.missing == "" {
		return l.replace(ctx, g)
	}
	// A row that takes the key of a deleted one must not take its values.
	identity := l.identity(g.isHashed)
	if g.missing != "" || !l.table.HasDependents {
		replaced := choose(g.entries, func(e *table.Entry) bool { return e.IsReplaced })
		if err := l.delete(ctx, g, replaced, identity); err != nil {
			return err
		}
	}
	return l.sendRows(g, l.values(identity, g), func(rows Rows) error {
		return l.transaction.change().Upsert(ctx, l.table, rows, len(identity))
	})
}

func choose(entries []*table.Entry, isChosen func(*table.Entry) bool) (chosen []*table.Entry) {
	for _, e := range entries {
		if isChosen(e) {
			chosen = append(chosen, e)
		}
	}
	return chosen
}

// replace deletes and inserts. It trusts that a new row's key is free, until the table has once shown otherwise.
func (l *tableLoad) replace(ctx context.Context, g *group) error {
	stored := g.entries
	switch {
	case l.table.Overwrites:
		stored = nil
	case !l.lessons.hadDuplicates[l.table.Name]:
		stored = choose(g.entries, func(e *table.Entry) bool { return !e.IsNew })
	}
	identity := l.identity(g.isHashed)
	if err := l.delete(ctx, g, stored, identity); err != nil {
		return err
	}
	var first []cell
	if g.isHashed {
		first = identity
	}
	err := l.sendRows(g, l.values(first, g), func(rows Rows) error {
		return l.transaction.change().Insert(ctx, l.table, rows)
	})
	if errors.Is(err, ErrDuplicate) && len(stored) < len(g.entries) {
		l.lessons.hadDuplicates[l.table.Name] = true
		return errRestart
	}
	return err
}

// writeKeyless inserts first, since a delete may be of one of those rows.
func (l *tableLoad) writeKeyless(ctx context.Context) error {
	var inserted, deleted group
	for i := range l.changes.Entries {
		e := &l.changes.Entries[i]
		inserted.entries = append(inserted.entries, slices.Repeat([]*table.Entry{e}, e.Inserts)...)
		deleted.entries = append(deleted.entries, slices.Repeat([]*table.Entry{e}, e.Deletes)...)
	}
	cells := l.values(nil, &inserted)
	if len(inserted.entries) > 0 {
		insert := func(rows Rows) error { return l.transaction.change().Insert(ctx, l.table, rows) }
		if err := l.sendRows(&inserted, cells, insert); err != nil {
			return err
		}
	}
	if len(deleted.entries) == 0 {
		return nil
	}
	return l.sendRows(&deleted, cells, func(rows Rows) error {
		found, err := l.transaction.change().DeleteEqual(ctx, l.table, rows, l.keepsDeleted)
		// The hashes may be from before DDL, an upgrade of the server, or a user's change.
		name := l.table.Name
		if err == nil && found < rows.Count && !l.transaction.rehashed[name] && !l.lessons.wasRehashed[name] {
			l.lessons.learn(l.lessons.isStale, name)
		}
		return err
	})
}
