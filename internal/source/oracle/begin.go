package oracle

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/base/pattern"
	"github.com/plainrow/plainrow/internal/source"
	"github.com/plainrow/plainrow/internal/source/oracle/miner"
	"github.com/plainrow/plainrow/internal/source/oracle/wire"
)

// begin settles where the run starts and what it captures, and stores the result.
func (r *reader) begin(ctx context.Context, saved *source.Saved) error {
	findings, err := r.checkServer(ctx)
	if err = cmp.Or(err, r.heed(findings)); err != nil {
		return err
	}
	now, err := r.present(ctx)
	if err != nil {
		return err
	}
	if r.goal = now.SCN; saved == nil {
		err = r.beginAnew(ctx, now)
	} else {
		err = r.resume(ctx, saved, now)
	}
	if err == nil {
		err = r.checkPatterns()
	}
	if err != nil {
		return err
	}
	r.seen, r.resumed = miner.NewCursor(r.at.From, r.at.Open), true
	r.options.Log.Info("started", "database", r.at.Database, "scn", r.at.SCN, "mining_from", r.at.From,
		"tables", len(r.tables.known.Captured), "to_snapshot", len(r.tables.unread()))
	return r.send(source.Unit{Barrier: true})
}

// present is the position after all commits so far. A transaction that commits
// later either begins after the first SCN here, or is open all through the query between the two.
func (r *reader) present(ctx context.Context) (p position, err error) {
	if p.From, err = r.currentSCN(ctx); err != nil {
		return p, err
	}
	rows, err := r.conn.Query(ctx, "SELECT START_SCN FROM GV$TRANSACTION WHERE START_SCN > 0")
	if err != nil {
		return p, err
	}
	for _, row := range rows {
		p.From = min(p.From, wire.Number(row[0]))
	}
	p.SCN, err = r.currentSCN(ctx)
	p.Settled, p.identity = p.SCN, r.server.identity
	return p, err
}

func (r *reader) beginAnew(ctx context.Context, now position) (err error) {
	if r.at, err = r.locate(ctx, now); err != nil {
		return err
	}
	if err := r.checkStart(ctx, r.at); err != nil {
		return err
	}
	if err := r.survey(ctx, r.options.Start.ReadsRows()); err != nil {
		return err
	}
	for n := range r.tables.known.Captured {
		if r.options.Resnapshot.Match(n.owner, n.table) {
			r.tables.setProgress(n, &progress{OwesTruncate: true, NotBefore: r.found.scn})
		}
	}
	return errors.Unwrap(r.found.checkHeldBack())
}

// locate mines from the oldest log unless it is told where the open transactions began.
func (r *reader) locate(ctx context.Context, now position) (position, error) {
	start := r.options.Start
	if start.ReadsRows() || start.Mode == source.StartLatest {
		return now, nil
	}
	logs, err := r.miner.List(ctx, 0)
	if err != nil {
		return now, err
	}
	earliest, millis := logs.Earliest()
	if r.address.RedoDictionary {
		if earliest, millis, err = r.miner.EarliestDictionary(ctx, logs, earliest); err != nil {
			return now, err
		}
	}
	at, first := position{From: earliest, identity: now.identity}, earliest
	switch start.Mode {
	case source.StartTimestamp:
		if at.Since = start.Time.Truncate(time.Second).UnixMilli(); at.Since < millis {
			return at, fmt.Errorf("the logs only go back to %s; use a later time, or --start earliest", time.UnixMilli(millis).UTC().Format(time.RFC3339))
		}
	case source.StartPosition:
		var from int64
		first, from, _ = parsePosition(start.Position) // it has been checked
		if at.From = cmp.Or(from, earliest); first < earliest || at.From < earliest || first > now.SCN+1 {
			return at, fmt.Errorf("the logs hold the SCNs from %d to %d, which lack the position %s", earliest, now.SCN, start.Position)
		}
	}
	at.SCN, at.Settled = first-1, first-1
	return at, nil
}

func (r *reader) checkLogs(ctx context.Context, p position) error {
	return r.awaitLogs(ctx, func() error { return r.miner.Check(ctx, p.From, max(p.From, p.SCN)) })
}

// checkStart keeps a position out of the state if the transactions that are open there cannot be read.
func (r *reader) checkStart(ctx context.Context, p position) error {
	err := r.checkLogs(ctx, p)
	if errors.As(err, new(miner.GapError)) {
		return fmt.Errorf("an open transaction needs the logs from SCN %d on, but %w; restore it, or wait until that transaction ends", p.From, err)
	}
	return explainLogs(err)
}

func (r *reader) checkResumable(ctx context.Context) error {
	if err := r.at.checkServer(r.server); err != nil {
		return err
	}
	now, err := r.currentSCN(ctx)
	if err != nil {
		return err
	} else if now < r.at.SCN {
		return source.Unusable("the stored SCN %d is ahead of the database's %d", r.at.SCN, now)
	}
	return explainLogs(r.checkLogs(ctx, r.at))
}

func (r *reader) resume(ctx context.Context, saved *source.Saved, now position) (err error) {
	if err := r.restore(saved); err != nil {
		return err
	}
	// A table that is read again is taken up afresh, with today's definition.
	for n := range r.tables.known.Captured {
		if !r.selects(n) || r.options.Resnapshot.Match(n.owner, n.table) {
			hasOutput := r.tables.hasOutput(n)
			if r.tables.define(n, nil); hasOutput {
				r.tables.known.Left[n] = true
			}
		}
	}
	before := len(r.tables.known.Captured)
	if before == 0 && len(r.options.Resnapshot) > 0 {
		r.at = now // nothing is needed of the old log, which may be gone
		err = r.checkStart(ctx, now)
	} else {
		err = r.checkResumable(ctx)
	}
	if err != nil {
		return err
	}
	if err := r.survey(ctx, true); err != nil {
		return err
	}
	// Transactions that are still open may have written to the new tables long before the position.
	if len(r.tables.known.Captured)+len(r.found.heldBack) > before && now.From < r.at.From {
		if err := r.checkStart(ctx, now); err != nil {
			return err
		}
		r.at.From = now.From
	}
	for _, n := range slices.SortedFunc(maps.Keys(r.tables.known.Left), name.compare) {
		if r.found.all[n] == nil && r.selects(n) && r.options.Resnapshot.Match(n.owner, n.table) {
			r.addTruncate(n, r.here())
			r.dropped = append(r.dropped, n)
			r.forget(n)
		}
	}
	return nil
}

func (r *reader) checkPatterns() error {
	var candidates, selected, columns []pattern.Name
	// A table that was dropped while plainrow was stopped still has its t to come.
	names := slices.Concat(r.dropped, slices.Collect(maps.Keys(r.found.departures)))
	for n, t := range r.found.all {
		if t.visible {
			names = append(names, n)
		}
	}
	for _, n := range names {
		if candidates = append(candidates, pattern.Name{Owner: n.owner, Name: n.table}); r.selects(n) {
			selected = append(selected, candidates[len(candidates)-1])
		}
	}
	for n := range r.tables.known.Captured {
		for _, c := range r.layout(n).Table.Columns {
			if c.Type.Kind == change.Int {
				columns = append(columns, pattern.Name{Owner: n.table, Name: c.Name}, pattern.Name{Owner: n.String(), Name: c.Name})
			}
		}
	}
	if len(candidates) == 0 && !r.resumed && len(r.options.Tables) == 0 {
		r.options.Log.Warn("the user sees no table", "fix", grant("SELECT ANY TABLE, FLASHBACK ANY TABLE", r.server.User))
	}
	return cmp.Or(r.options.CheckPatterns(candidates, selected, r.resumed), r.options.CheckColumns(columns, r.resumed))
}
