package oracle

import (
	"fmt"
	"maps"
	"slices"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/source"
	"github.com/plainrow/plainrow/internal/source/oracle/row"
	"github.com/plainrow/plainrow/internal/source/snapshot"
)

// table is a captured table's definition. It never changes once it is known.
type table struct {
	// Objects holds the ids by which the log knows it: its own first, then those of its partitions.
	Objects []int64      `json:"objects"`
	Columns []row.Column `json:"columns"`
	Key     []string     `json:"key,omitempty"`
	// Ignored names the hidden and virtual columns.
	Ignored []string `json:"ignored,omitempty"`
	// Former holds columns that the catalog has lost since, though the log ahead may still have them.
	Former []row.Column `json:"former,omitempty"`
}

// keyForm differs if the key's values may read or sort differently. A wider number or string does neither.
func (t *table) keyForm() string {
	layout := row.NewLayout(change.Table{}, t.Columns, t.Key)
	form := fmt.Sprint(layout.Ordered())
	for _, i := range layout.Table.Key {
		form += fmt.Sprintf(" %q %s %d", t.Columns[i].Name, t.Columns[i].Type, layout.Table.Columns[i].Type.Scale)
	}
	return form
}

// hasLayoutOf reports whether one layout serves both definitions.
func (t *table) hasLayoutOf(other *table) bool {
	return slices.EqualFunc(t.Columns, other.Columns, row.Column.Equal) && slices.Equal(t.Key, other.Key)
}

// knownTables is the large part of a checkpoint, which only DDL changes.
type knownTables struct {
	Captured map[name]*table `json:"captured"`
	// Left holds the tables that left the selection, whose old rows the output may still have.
	Left map[name]bool `json:"left,omitempty"`
}

// tables is what is known of all tables at the position. Only captured tables are pending.
type tables struct {
	known   knownTables
	pending snapshot.Tracker[name, *bound, *progress]
	// unannounced holds the captured tables whose present layout the pipeline may not know. It is not stored.
	unannounced map[name]bool

	// These are derived from known when they are needed.
	schemas  source.SchemasCache
	layouts  map[name]*row.Layout
	byObject map[int64]name
}

func newTables() tables {
	return tables{
		known:       knownTables{Captured: map[name]*table{}, Left: map[name]bool{}},
		unannounced: map[name]bool{},
		layouts:     map[name]*row.Layout{},
	}
}

func (t *tables) changed() {
	t.schemas.Changed()
	t.byObject = nil
}

func (t *tables) freezeKnown() source.Schemas {
	return t.schemas.Freeze(func() any { return knownTables{maps.Clone(t.known.Captured), maps.Clone(t.known.Left)} })
}

// has reports whether a table is captured.
func (t *tables) has(n name) bool { return t.known.Captured[n] != nil }

// define captures a table, or replaces its definition.
func (t *tables) define(n name, definition *table) {
	if old := t.known.Captured[n]; old == nil || !definition.hasLayoutOf(old) {
		delete(t.layouts, n)
	}
	t.known.Captured[n] = definition
	t.unannounced[n] = true
	delete(t.known.Left, n)
	t.changed()
}

// addObjects notes further ids under which the log shows a captured table.
func (t *tables) addObjects(n name, objects ...int64) {
	wider := *t.known.Captured[n]
	own, others := wider.Objects[0], wider.Objects[1:]
	all := slices.DeleteFunc(sortedUnion(others, objects), func(id int64) bool { return id == own })
	if len(all) > len(others) {
		wider.Objects = append([]int64{own}, all...)
		t.define(n, &wider)
	}
}

// release stops capturing a table, but remembers if the output may hold its rows.
func (t *tables) release(n name) {
	hasOutput := t.hasOutput(n)
	t.forget(n)
	if hasOutput {
		t.known.Left[n] = true
	}
}

// forget lets go of all that is known of a table.
func (t *tables) forget(n name) {
	delete(t.known.Captured, n)
	delete(t.known.Left, n)
	delete(t.layouts, n)
	delete(t.unannounced, n)
	t.pending.Set(n, nil)
	t.changed()
}

// delivers reports whether the log's changes to a table may be wanted.
func (t *tables) delivers(n name) bool { return t.has(n) && t.pending.Delivers(n) }

// hasOutput reports whether the output may hold rows of the table.
func (t *tables) hasOutput(n name) bool { return t.known.Left[n] || t.has(n) && t.pending.HasOutput(n) }

// restartSnapshot has a table read from its first row, once the log is read up to an SCN.
func (t *tables) restartSnapshot(n name, notBefore int64) {
	if before := t.pending.Get(n); before != nil {
		notBefore = max(notBefore, before.NotBefore)
	}
	t.pending.Set(n, &progress{OwesTruncate: t.hasOutput(n), NotBefore: notBefore})
}

// restartAfter has a table read again after a rewrite, once the log is read up to an SCN.
func (t *tables) restartAfter(rewrite source.Rewrite, n name, notBefore int64) {
	t.endIfRead(n)
	p := t.pending.AfterRewrite(n, rewrite)
	t.pending.Set(n, &progress{OwesTruncate: p.OwesTruncate, Refreshes: p.Refreshes, NotBefore: notBefore})
}

// endIfRead ends the snapshot of a table that only waits for the log to pass its fences. It is for after DDL,
// which waits for the table's transactions, so that none of the commits behind those fences is still to come.
func (t *tables) endIfRead(n name) {
	if p := t.pending.Get(n); p != nil && p.Done.isLast() {
		t.pending.Set(n, nil)
	}
}

// forgetKeys is for a table with a new key. A read that is under way cannot go on from a value of the old one.
func (t *tables) forgetKeys(n name, notBefore int64) {
	t.endIfRead(n)
	if t.pending.Has(n) && t.pending.Delivers(n) {
		t.restartSnapshot(n, notBefore)
	}
}

// delay keeps a pending table from being read before an SCN.
func (t *tables) delay(n name, notBefore int64) {
	later := *t.pending.Get(n)
	later.NotBefore = max(later.NotBefore, notBefore)
	t.pending.Set(n, &later)
}

// owning finds the captured table that has an object id.
func (t *tables) owning(object int64) (name, bool) {
	if t.byObject == nil {
		t.byObject = map[int64]name{}
		for n, definition := range t.known.Captured {
			for _, id := range definition.Objects {
				t.byObject[id] = n
			}
		}
	}
	n, found := t.byObject[object]
	return n, found
}

func (t *tables) layout(database string, n name) *row.Layout {
	if t.layouts[n] == nil {
		definition := t.known.Captured[n]
		t.layouts[n] = row.NewLayout(n.columnless(database), definition.Columns, definition.Key)
	}
	return t.layouts[n]
}

// sortedUnion returns a new slice with each item of the lists once.
func sortedUnion[T int64 | string](lists ...[]T) []T {
	all := slices.Concat(lists...)
	slices.Sort(all)
	return slices.Compact(all)
}
