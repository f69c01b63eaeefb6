package debezium

import (
	"reflect"
	"slices"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/plainrow/plainrow/change"
)

const (
	// A table varies once its columns have changed so often with no steady run of rows in between.
	// Up to then a change is taken for DDL, which begins a new file.
	changesToVary = 4
	steadyRows    = 1000

	// These bound what widening adds to a row. A union that would pass them starts again.
	mostUnionColumns   = 1024
	mostUnionNameBytes = 32 << 10

	// mostHistories and mostViews bound what is remembered. To forget costs only a few more files.
	mostHistories = 1 << 14
	mostViews     = 1 << 10
)

// variety keeps a table whose events differ in their members from beginning a file with each. It needs the turn.
//
// Where records describe themselves, they stay as they came, and their table only says that it varies.
// Where a file has fixed columns, rows are widened to the union of the table's columns. What an event
// lacks is then Missing and not Null, since the event has not said what the value is.
type variety struct {
	widens    bool
	histories *simplelru.LRU[[2]string, *history]
	views     *simplelru.LRU[*change.Table, view]
}

// history is how the columns of one table have changed.
type history struct {
	last *change.Table
	// changes counts them since the last steady run, and rows since the last change.
	changes, rows int
	union         *change.Table
}

// view is how the outputs see one layout of a table that varies.
type view struct {
	table *change.Table
	// places holds each column's place in union. Both are nil if rows stay as they are.
	union  *change.Table
	places []int
}

func newVariety(widens bool) variety {
	return variety{
		widens:    widens,
		histories: newLRU[[2]string, *history](mostHistories),
		views:     newLRU[*change.Table, view](mostViews),
	}
}

// converge rewrites the changes of the tables that vary.
func (y *variety) converge(b *change.Batch) {
	// Most batches alternate between a few tables, which are found here without hashing their names.
	var recent [4]*history
	for i := range b.Changes {
		c := &b.Changes[i]
		if len(c.Table.Columns) == 0 {
			continue
		}
		at := slices.IndexFunc(recent[:], func(h *history) bool { return h != nil && h.last == c.Table })
		if at < 0 {
			copy(recent[1:], recent[:])
			at = 0
			recent[0] = y.historyOf(c.Table)
			recent[0].follow(c.Table)
		}
		h := recent[at]
		h.rows++
		if h.changes < changesToVary {
			continue
		}
		seen := y.viewOf(h, c.Table)
		c.Table = seen.table
		c.Row = seen.widen(b, c.Row)
		c.Before = seen.widen(b, c.Before)
	}
}

func (y *variety) historyOf(t *change.Table) *history {
	name := nameOf(t)
	h, found := y.histories.Get(name)
	if !found {
		h = &history{last: t}
		y.histories.Add(name, h)
	}
	return h
}

// follow notes the layout of a table's next row.
func (h *history) follow(t *change.Table) {
	if h.changes < changesToVary && h.last != t && !slices.EqualFunc(h.last.Columns, t.Columns, sameColumn) {
		if h.rows >= steadyRows {
			h.changes = 0
		}
		h.changes++
		h.rows = 0
	}
	h.last = t
}

func sameColumn(a, b change.Column) bool {
	return a.Name == b.Name && a.MaybeFlag == b.MaybeFlag && a.Comment == b.Comment && reflect.DeepEqual(a.Type, b.Type)
}

func (y *variety) viewOf(h *history, t *change.Table) view {
	seen, known := y.views.Get(t)
	if known && seen.union == h.union {
		return seen
	}
	if !y.widens {
		seen = view{table: varying(t)}
	} else if seen, known = viewIn(h.union, t); !known {
		// A row with a new column passes once as it is. Masks can then tell which columns are gone,
		// and so whether the new one may be a masked one under another name.
		h.union = grow(h.union, t)
		return view{table: varying(t)}
	}
	y.views.Add(t, seen)
	return seen
}

func varying(t *change.Table) *change.Table {
	marked := *t
	marked.Varies = true
	return &marked
}

// viewIn reports whether a union holds all columns of t.
func viewIn(union, t *change.Table) (seen view, holds bool) {
	places, agrees := placesIn(union, t)
	if !agrees || slices.Contains(places, -1) {
		return view{}, false
	}
	if len(places) < len(union.Columns) && isTooLarge(union) {
		return view{}, false // one very wide event has begun this union
	}
	seen = view{table: union, union: union, places: places}
	if ownerOf(t) != ownerOf(union) || t.System != union.System {
		// The rows of merged databases keep their own source.
		seen.table = varying(t)
		seen.table.Columns, seen.table.Key = union.Columns, union.Key
	}
	return seen, true
}

// placesIn returns where a union has each column of t, or -1. They agree unless a type or the key differs.
func placesIn(union, t *change.Table) (places []int, agrees bool) {
	if union == nil {
		return nil, false
	}
	byName := make(map[string]int, len(union.Columns))
	for i, c := range union.Columns {
		byName[c.Name] = i
	}
	for _, c := range t.Columns {
		place, has := byName[c.Name]
		if !has {
			place = -1
		} else if !sameColumn(c, union.Columns[place]) {
			return nil, false
		}
		places = append(places, place)
	}
	return places, slices.EqualFunc(t.Key, union.Key, func(own, united int) bool { return places[own] == united })
}

// grow returns a union with the columns of t. It starts again from t if they disagree, or if it gets too large.
func grow(union, t *change.Table) *change.Table {
	places, agrees := placesIn(union, t)
	if !agrees {
		return varying(t)
	}
	grown := *union
	grown.Columns = slices.Clone(union.Columns)
	for i, place := range places {
		if place < 0 {
			grown.Columns = append(grown.Columns, t.Columns[i])
		}
	}
	if isTooLarge(&grown) {
		return varying(t)
	}
	return &grown
}

func isTooLarge(union *change.Table) bool {
	nameBytes := 0
	for _, c := range union.Columns {
		nameBytes += len(c.Name)
	}
	return len(union.Columns) > mostUnionColumns || nameBytes > mostUnionNameBytes
}

func (w view) widen(b *change.Batch, row []change.Value) []change.Value {
	if w.union == nil || row == nil {
		return row
	}
	wide := b.NewRow(len(w.union.Columns))
	for i := range wide {
		wide[i] = change.Value{State: change.Missing}
	}
	for i, place := range w.places {
		wide[place] = row[i]
	}
	return wide
}
