package oracle

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/plainrow/plainrow/internal/source"
	"github.com/plainrow/plainrow/internal/source/oracle/wire"
)

// findings is what the last survey of the catalog found.
type findings struct {
	all map[name]*listed
	// scn is from just after it.
	scn int64
	// stale says that the log has shown a change since.
	stale bool
	// departures holds the captured tables that have lost their name, each with an SCN by which that happened.
	departures map[name]int64
	heldBack   map[name]refusal
	// filter lets the server leave out the rows of most other tables.
	filter string
}

func (f *findings) estimates() map[string]int64 {
	rows := map[string]int64{}
	for n, t := range f.all {
		rows[n.String()] = t.rows
	}
	return rows
}

func (f *findings) checkHeldBack() error {
	var all refusal
	for _, n := range slices.SortedFunc(maps.Keys(f.heldBack), name.compare) {
		all = append(all, f.heldBack[n]...)
	}
	if all == nil {
		return nil
	}
	return fmt.Errorf("the other tables are caught up, but these are held back:\n%w", all)
}

func (r *reader) look(ctx context.Context) error {
	all, err := r.list(ctx)
	if err != nil {
		return err
	}
	scn, err := r.currentSCN(ctx)
	if err == nil {
		r.found.all, r.found.scn = all, scn
	}
	return err
}

func (r *reader) selected() []name {
	names := slices.SortedFunc(maps.Keys(r.found.all), name.compare)
	return slices.DeleteFunc(names, func(n name) bool { return !r.found.all[n].visible || !r.selects(n) })
}

// candidate is a table that may be captured.
type candidate struct {
	name
	definition *table
	findings   []source.Finding
}

func (r *reader) examine(ctx context.Context, names []name, readsRows bool) (candidates []candidate, err error) {
	definitions, err := r.describe(ctx, names)
	if err != nil {
		return nil, err
	}
	for _, n := range names {
		if d := definitions[n]; d != nil {
			d.Objects = r.found.all[n].objects
			findings, err := r.checkTable(ctx, n, r.found.all[n], d, readsRows)
			if err != nil {
				return nil, err
			}
			candidates = append(candidates, candidate{n, &d.table, findings})
		}
	}
	return candidates, nil
}

// survey compares the catalog with the captured tables. It captures the new ones, and holds back those that are unfit.
func (r *reader) survey(ctx context.Context, readsRows bool) error {
	if err := r.look(ctx); err != nil {
		return err
	}
	captured := r.tables.known.Captured
	candidates, err := r.examine(ctx, slices.DeleteFunc(r.selected(), func(n name) bool { return captured[n] != nil }), readsRows)
	if err != nil {
		return err
	}
	// This one is from after the definitions were read, so the snapshot can rely on them.
	now, err := r.currentSCN(ctx)
	if err != nil {
		return err
	}
	departures, heldBack := map[name]int64{}, map[name]refusal{}
	for n, t := range captured {
		if today := r.found.all[n]; today == nil || today.objects[0] != t.Objects[0] {
			departures[n] = cmp.Or(r.found.departures[n], now)
		} else {
			r.adopt(n, today.objects...)
		}
	}
	for _, c := range candidates {
		if heldBack[c.name] = slices.DeleteFunc(slices.Clone(c.findings), func(f source.Finding) bool { return !f.Fails() }); len(heldBack[c.name]) > 0 {
			if r.resumed && !slices.Equal(heldBack[c.name], r.found.heldBack[c.name]) {
				r.options.Log.Error("a table is held back until it is fixed", "cause", heldBack[c.name].Error())
			}
			continue
		}
		delete(heldBack, c.name)
		_ = r.heed(c.findings) // there are only warnings
		if readsRows {
			r.restartSnapshot(c.name, now)
		}
		r.tables.define(c.name, c.definition)
	}
	r.found.departures, r.found.heldBack, r.found.stale = departures, heldBack, false
	r.options.Board.HeldBack.Store(int64(len(heldBack)))
	return r.buildFilter(ctx)
}

// adopt notes further ids under which the log shows a table.
func (r *reader) adopt(n name, objects ...int64) {
	wider := *r.tables.known.Captured[n]
	all := slices.Concat(wider.Objects[1:], objects)
	slices.Sort(all)
	if all = slices.DeleteFunc(slices.Compact(all), func(id int64) bool { return id == wider.Objects[0] }); len(all) >= len(wider.Objects) {
		wider.Objects = append([]int64{wider.Objects[0]}, all...)
		r.tables.define(n, &wider)
	}
}

// buildFilter names what to leave out, since a list of wanted names would hide the rows of a table that has lost its name.
func (r *reader) buildFilter(ctx context.Context) error {
	const longestList, mostNames = 1000, 10_000
	rows, err := r.conn.Query(ctx, "SELECT USERNAME FROM ALL_USERS WHERE ORACLE_MAINTAINED = 'Y'")
	if err != nil {
		r.found.stale = true
		return err
	}
	var others []string
	for n, t := range r.found.all {
		if _, isCaptured := r.tables.owning(t.objects[0]); !isCaptured && t.visible && !r.selects(n) && !strings.Contains(n.String(), ":") {
			others = append(others, n.String())
		}
	}
	slices.Sort(others)
	filter := "(OPERATION_CODE = 6 OR NVL(SEG_OWNER, '-') NOT IN " + textList(append(slices.Concat(rows...), "SYS")) + ")"
	for some := range slices.Chunk(others[:min(len(others), mostNames)], longestList) {
		filter += " AND (OPERATION_CODE IN (5, 6) OR SEG_OWNER || '.' || TABLE_NAME NOT IN " + textList(some) + ")"
	}
	if r.server.IsCDB {
		filter += " AND SRC_CON_NAME = " + wire.Text(r.server.Database)
	}
	r.found.filter = filter
	return nil
}

// depart ends the tables that are known to be gone at the position.
func (r *reader) depart() {
	for _, n := range slices.SortedFunc(maps.Keys(r.found.departures), name.compare) {
		if r.found.departures[n] > r.seen.SCN {
			continue
		}
		if r.tables.hasOutput(n) {
			r.addTruncate(n, r.here())
		}
		r.forget(n)
		delete(r.found.departures, n)
		r.found.stale = true // another table may have its name
	}
}
