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
)

// starter decides where a run starts and what it captures.
type starter struct {
	options  *source.Options
	conns    *connections
	state    *state
	surveyor *surveyor
	out      *output

	// dropped holds the tables that --resnapshot names, but that no longer exist.
	dropped []name
}

// settle fills in the state, and returns the server's present SCN.
func (s *starter) settle(ctx context.Context, saved *source.Saved) (int64, error) {
	findings, err := preflight{s.conns}.checkServer(ctx)
	logWarnings(s.options.Log, findings)
	if err != nil {
		return 0, err
	}
	if refused := failuresOf(findings); refused != nil {
		return 0, refused
	}
	now, err := s.conns.catalog.present(ctx)
	if err != nil {
		return 0, err
	}
	resumed := saved != nil
	if resumed {
		err = s.resume(ctx, saved, now)
	} else {
		err = s.beginAnew(ctx, now)
	}
	if err != nil {
		return 0, err
	}
	if err := s.checkTablePatterns(resumed); err != nil {
		return 0, err
	}
	return now.SCN, s.options.CheckColumns(s.integerColumns(), resumed)
}

func (s *starter) beginAnew(ctx context.Context, now position) (err error) {
	if s.state.at, err = s.locate(ctx, now); err != nil {
		return err
	}
	if err := s.checkStart(ctx, s.state.at); err != nil {
		return err
	}
	if err := s.surveyor.survey(ctx, s.options.Start.ReadsRows()); err != nil {
		return err
	}
	for n := range s.state.tables.known.Captured {
		if s.resnapshots(n) {
			s.state.tables.pending.Set(n, &progress{OwesTruncate: true, NotBefore: s.surveyor.listing.scn})
		}
	}
	if refused := s.surveyor.refusals(); refused != nil {
		return refused
	}
	return nil
}

func (s *starter) resnapshots(n name) bool { return s.options.Resnapshot.Match(n.owner, n.table) }

// locate mines from the oldest log unless it is told where the open transactions began.
func (s *starter) locate(ctx context.Context, now position) (position, error) {
	start, err := offsetAsPosition(s.options.Start)
	if err != nil {
		return position{}, err
	}
	if start.ReadsRows() || start.Mode == source.StartLatest {
		return now, nil
	}
	earliest, earliestMillis, err := s.earliest(ctx)
	if err != nil {
		return position{}, err
	}
	at := position{From: earliest, identity: now.identity}
	first := earliest
	switch start.Mode {
	case source.StartTimestamp:
		at.Since = start.Time.Truncate(time.Second).UnixMilli()
		if at.Since < earliestMillis {
			return at, fmt.Errorf("the logs only go back to %s; use a later time, or --start earliest",
				time.UnixMilli(earliestMillis).UTC().Format(time.RFC3339))
		}
	case source.StartPosition:
		var from int64
		first, from, _ = parsePosition(start.Position) // it has been checked
		at.From = cmp.Or(from, earliest)
		if first < earliest || at.From < earliest || first > now.SCN+1 {
			return at, fmt.Errorf("the logs hold the SCNs from %d to %d, which lack the position %s",
				earliest, now.SCN, start.Position)
		}
	}
	at.SCN, at.Settled = first-1, first-1
	return at, nil
}

// earliest is the first SCN that can be mined, and its Unix time.
func (s *starter) earliest(ctx context.Context) (scn, millis int64, err error) {
	logs, err := s.conns.miner.List(ctx, 0)
	if err != nil {
		return 0, 0, err
	}
	scn, millis = logs.Earliest()
	if s.conns.address.RedoDictionary {
		return s.conns.miner.EarliestDictionary(ctx, logs, scn)
	}
	return scn, millis, nil
}

// checkStart keeps a position out of the state if the transactions that are open there cannot be read.
func (s *starter) checkStart(ctx context.Context, p position) error {
	err := s.conns.checkLogs(ctx, p)
	if errors.As(err, new(miner.GapError)) {
		return fmt.Errorf("an open transaction needs the logs from SCN %d on, but %w; "+
			"restore it, or wait until that transaction ends", p.From, err)
	}
	return explainLogs(err)
}

func (s *starter) resume(ctx context.Context, saved *source.Saved, now position) (err error) {
	if err := s.state.restore(saved); err != nil {
		return err
	}
	tables := &s.state.tables
	// A table that is read again is taken up afresh, with today's definition.
	for n := range tables.known.Captured {
		if !selects(s.options, n) || s.resnapshots(n) {
			tables.release(n)
		}
	}
	kept := len(tables.known.Captured)
	if kept == 0 && len(s.options.Resnapshot) > 0 {
		s.state.at = now // nothing is needed of the old log, which may be gone
		err = s.checkStart(ctx, now)
	} else {
		err = s.conns.checkResumable(ctx, s.state.at)
	}
	if err != nil {
		return err
	}
	s.surveyor.logsHeldBack = true
	if err := s.surveyor.survey(ctx, true); err != nil {
		return err
	}
	// Transactions that are still open may have written to the new tables long before the position.
	hasNewTables := len(tables.known.Captured)+len(s.surveyor.heldBack) > kept
	if hasNewTables && now.From < s.state.at.From {
		if err := s.checkStart(ctx, now); err != nil {
			return err
		}
		s.state.at.From = now.From
	}
	s.endDropped()
	s.refreshRequested(now.SCN)
	return nil
}

func (s *starter) refreshRequested(now int64) {
	tables := &s.state.tables
	for n, t := range tables.known.Captured {
		if !tables.delivers(n) {
			continue
		}
		if degree := s.options.OnRefresh(n.pattern(), t.Key != nil); degree != source.NoRewrite {
			tables.restartAfter(degree, n, now)
		}
	}
}

// endDropped voids the rows of the tables that are to be read again, but no longer exist.
func (s *starter) endDropped() {
	for _, n := range sortedNames(s.state.tables.known.Left) {
		if s.surveyor.listing.tables[n] == nil && selects(s.options, n) && s.resnapshots(n) {
			s.out.addGone(n)
			s.dropped = append(s.dropped, n)
		}
	}
}

func (s *starter) checkTablePatterns(resumed bool) error {
	// A table that was dropped while plainrow was stopped still has its truncate to come.
	names := slices.Concat(s.dropped, slices.Collect(maps.Keys(s.surveyor.departures)))
	for n, t := range s.surveyor.listing.tables {
		if t.visible {
			names = append(names, n)
		}
	}
	var candidates, selected []pattern.Name
	for _, n := range names {
		candidates = append(candidates, n.pattern())
		if selects(s.options, n) {
			selected = append(selected, n.pattern())
		}
	}
	if len(candidates) == 0 && !resumed && len(s.options.Tables) == 0 {
		fix := grant("SELECT ANY TABLE, FLASHBACK ANY TABLE", s.conns.catalog.server.User)
		s.options.Log.Warn("the user sees no table", "fix", fix)
	}
	return s.options.CheckPatterns(candidates, selected, resumed)
}

// integerColumns names each both with and without its table's owner.
func (s *starter) integerColumns() (columns []pattern.Name) {
	for n := range s.state.tables.known.Captured {
		for _, c := range s.state.layout(n).Table.Columns {
			if c.Type.Kind == change.Int {
				columns = append(columns, pattern.Name{Owner: n.table, Name: c.Name})
				columns = append(columns, pattern.Name{Owner: n.String(), Name: c.Name})
			}
		}
	}
	return columns
}
