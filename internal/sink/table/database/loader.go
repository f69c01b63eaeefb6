package database

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/plainrow/plainrow/internal/sink/table"
)

// loader collapses rows, and sends them table by table.
type loader struct {
	*transaction
	lessons *lessons

	// waiting has the tables with rows to send, in the order of their first.
	waiting  []*tableLoad
	entries  int
	byLayout map[*table.Layout]*tableLoad
	bySource map[string]*tableLoad
	free     []*table.Changes
	bindings map[replicaKey]*binding
}

func newLoader(t *transaction) *loader {
	return &loader{
		transaction: t,
		lessons:     newLessons(),
		byLayout:    map[*table.Layout]*tableLoad{},
		bySource:    map[string]*tableLoad{},
		bindings:    map[replicaKey]*binding{},
	}
}

// discard forgets the rows that wait. It keeps the memory of a few tables, since each may have been large once.
func (l *loader) discard() {
	const keptTables = 8
	for _, load := range l.waiting {
		load.changes.Reset(nil, false)
		if len(l.free) < keptTables {
			l.free = append(l.free, load.changes)
		}
	}
	l.waiting, l.entries = nil, 0
	clear(l.byLayout)
	clear(l.bySource)
	l.lessons.isNew = false
}

// mostEntries bounds the memory for rows that are much smaller than their entries.
const mostEntries = 50_000

// add borrows the step's records until the next flush.
func (l *loader) add(ctx context.Context, s step) error {
	if len(l.lessons.needsOrder) == 0 || !l.lessons.needsOrder[keyOf(l.conn(), s.layout.Table).name] {
		return l.collapse(ctx, s)
	}
	for rest := s.records; len(rest) > 0; {
		s.records, rest = table.CutChange(rest)
		if err := l.collapse(ctx, s); err != nil {
			return err
		}
		if err := l.flush(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (l *loader) collapse(ctx context.Context, s step) error {
	for records := s.records; ; {
		if load := l.loadFor(s); load != nil {
			before := len(load.changes.Entries)
			records = load.changes.Add(records)
			l.entries += len(load.changes.Entries) - before
		}
		if len(records) == 0 && l.entries < mostEntries {
			return nil
		}
		if err := l.flush(ctx); err != nil || len(records) == 0 {
			return err
		}
	}
}

// loadFor returns nil if the table has rows of another layout waiting.
func (l *loader) loadFor(s step) *tableLoad {
	if load := l.byLayout[s.layout]; load != nil {
		return load
	}
	source := s.layout.String()
	load := l.bySource[source]
	if load != nil && load.changes.Layout.Digest != s.layout.Digest {
		return nil
	}
	if load == nil {
		load = &tableLoad{transaction: l.transaction, lessons: l.lessons, keepsDeleted: s.has(keepsDeleted)}
		load.changes = l.newChanges()
		load.changes.Reset(s.layout, load.keepsDeleted)
		l.waiting = append(l.waiting, load)
	}
	l.byLayout[s.layout], l.bySource[source] = load, load
	return load
}

func (l *loader) newChanges() *table.Changes {
	if len(l.free) == 0 {
		return new(table.Changes)
	}
	last := l.free[len(l.free)-1]
	l.free = l.free[:len(l.free)-1]
	return last
}

// flush removes rows before it writes any, since a key or a unique value may pass from one row to another.
func (l *loader) flush(ctx context.Context) error {
	defer l.discard()
	for _, load := range l.waiting {
		if err := l.bind(ctx, load); err != nil {
			return load.explain(err)
		}
	}
	stages := []stage{{(*tableLoad).remove, l.waiting}, {(*tableLoad).write, l.waiting}}
	if slices.ContainsFunc(l.waiting, func(load *tableLoad) bool { return load.table.Parents != nil }) {
		stages = alongForeignKeys(l.waiting)
	}
	for _, s := range stages {
		for _, load := range s.loads {
			if err := s.send(load, ctx); err != nil {
				return l.judge(load, err)
			}
		}
	}
	if l.lessons.isNew {
		return errRestart
	}
	return nil
}

// judge asks for the changes one at a time, if their order may be all that a user's constraint objects to.
func (l *loader) judge(failed *tableLoad, err error) error {
	hasForeignKeys := func(load *tableLoad) bool { return load.table.HasDependents || load.table.Parents != nil }
	mayBeOrder := errors.Is(err, ErrDuplicate) || hasForeignKeys(failed)
	if isCurable(err) || !mayBeOrder || l.lessons.needsOrder[failed.table.Name] {
		return failed.explain(err)
	}
	for _, load := range l.waiting {
		if load == failed || hasForeignKeys(load) {
			l.lessons.needsOrder[load.table.Name] = true
		}
	}
	return errRestart
}

type stage struct {
	send  func(*tableLoad, context.Context) error
	loads []*tableLoad
}

// alongForeignKeys is for those that a user has added: parents are written first, and removed last.
func alongForeignKeys(loads []*tableLoad) []stage {
	depths := map[Name]int{}
	for range loads {
		for _, load := range loads {
			for _, parent := range load.table.Parents {
				if parent != load.table.Name {
					depths[load.table.Name] = max(depths[load.table.Name], depths[parent]+1)
				}
			}
		}
	}
	parentsFirst := slices.SortedStableFunc(slices.Values(loads), func(a, b *tableLoad) int {
		return cmp.Compare(depths[a.table.Name], depths[b.table.Name])
	})
	childrenFirst := slices.Clone(parentsFirst)
	slices.Reverse(childrenFirst)
	return []stage{{(*tableLoad).write, parentsFirst}, {(*tableLoad).remove, childrenFirst}}
}

func (l *loader) bind(ctx context.Context, load *tableLoad) error {
	layout := load.changes.Layout
	key := keyOf(l.conn(), layout.Table)
	r := l.registry.get(key)
	if r == nil {
		return errors.New("rows have come before their table")
	}
	if err := l.addOwnColumnsTo(ctx, key.name); err != nil {
		return err
	}
	into, err := l.open(ctx, key.name)
	if err != nil {
		return err
	}
	// A table that was made again may look just like the old one, so this is asked in every transaction.
	isOutlived, err := l.isOutlived(ctx, r)
	if err != nil {
		return err
	}
	if into == nil || isOutlived {
		return missing("the table " + key.name.String())
	}
	b := l.bindings[key]
	if b == nil || b.table != into || b.replica != r || b.layout.Digest != layout.Digest {
		if b, err = newBinding(ctx, l.transaction, layout, r, into); err != nil {
			return err
		}
		if err := l.arrange(ctx, r); err != nil {
			return err
		}
		l.bindings[key] = b
	}
	load.binding = b
	if l.lessons.isStale[key.name] && !l.rehashed[key.name] {
		return l.rehash(ctx, r)
	}
	return nil
}
