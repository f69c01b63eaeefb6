package mysql

import (
	"context"
	"maps"
	"slices"

	"github.com/plainrow/plainrow/internal/base/pattern"
	"github.com/plainrow/plainrow/internal/source"
	"github.com/plainrow/plainrow/internal/source/mysql/schema"
)

// starter decides where a run starts and what it captures. It hands nothing on, so a check can use it too.
type starter struct {
	options   *source.Options
	session   *session
	log       *logReader
	ahead     *lookahead
	tables    *tables
	plan      *comparisonPlan
	selection *selection
	guard     *guard
	catalog   *catalog
}

// settle leaves the log open at the position. saved is nil on a first run.
func (s *starter) settle(ctx context.Context, saved *source.Saved) (err error) {
	resumed := saved != nil
	if resumed {
		err = s.resume(ctx, saved)
	} else {
		err = s.beginAnew(ctx, s.options.Start, resumed)
	}
	if err != nil {
		return err
	}
	if err := s.checkColumns(resumed); err != nil {
		return err
	}
	if err := s.catalog.learnParents(ctx); err != nil || resumed {
		return err // a later run is refused by the reader, which first stores what has gone stale
	}
	return s.guard.cascades.refuseBlind()
}

func (s *starter) beginAnew(ctx context.Context, start source.Start, resumed bool) error {
	at, err := locate(ctx, s.log, start)
	if err != nil {
		return err
	}
	s.log.startAt(at)
	s.tables.reset()
	if err := s.log.open(ctx); err != nil {
		return err
	}
	present, err := s.selection.list()
	if err != nil {
		return err
	}
	if err := s.catalog.load(ctx, present); err != nil {
		return err
	}
	// Tables that the log ahead creates count as matches too.
	if err := s.checkPatterns(slices.AppendSeq(present, maps.Keys(s.ahead.touched)), resumed); err != nil {
		return err
	}
	s.captureSelected(start.ReadsRows())
	return s.guard.refuseUnfit(s.tables.captured()...)
}

func (s *starter) resume(ctx context.Context, saved *source.Saved) error {
	if err := restoreCheckpoint(saved, s.log, s.tables); err != nil {
		return err
	}
	if err := s.log.mendEncryptedPosition(); err != nil {
		return err
	}
	s.tables.known.Identify(s.log.at.place())
	s.tables.changed()
	s.releaseUnselected()
	s.guard.cascades.graph() // by which later changes to definitions are found

	// delivered are the selected tables of which the output may hold rows.
	delivered := slices.AppendSeq(s.tables.captured(), maps.Keys(s.tables.known.Left))
	delivered = slices.DeleteFunc(delivered, func(n schema.Name) bool { return !s.selection.selects(n) })
	// A pattern that takes any name at all leaves nothing in the log that is still wanted.
	if s.options.Resnapshot.MatchesAll() {
		return s.startOver(ctx, delivered)
	}
	err := s.log.open(ctx)
	if isUnusable(err) && s.resnapshotsAll(delivered) {
		return s.startOver(ctx, delivered)
	}
	if err != nil {
		return err
	}
	return s.resumeSelection(ctx)
}

func (s *starter) releaseUnselected() {
	for name := range s.tables.known.Captured {
		if s.selection.selects(name) {
			continue
		}
		if s.tables.hasOutput(name) {
			s.tables.known.Left[name] = true
		}
		s.tables.release(name)
	}
}

func (s *starter) resnapshotsAll(names []schema.Name) bool {
	isKept := func(name schema.Name) bool { return !s.selection.resnapshots(name) }
	return len(s.options.Resnapshot) > 0 && !slices.ContainsFunc(names, isKept)
}

// startOver gives up the stored position, and reads all tables again from the log's end.
func (s *starter) startOver(ctx context.Context, delivered []schema.Name) error {
	left := s.tables.known.Left
	if err := s.beginAnew(ctx, source.Start{Mode: source.StartInitial}, true); err != nil {
		return err
	}
	s.tables.known.Left = left
	s.tables.changed()
	for _, name := range delivered {
		s.guard.restartSnapshot(name) // one that is gone meanwhile gets only its truncate
	}
	return nil
}

func (s *starter) resumeSelection(ctx context.Context) error {
	present, err := s.selection.list()
	if err != nil {
		return err
	}
	if err := s.checkPatterns(present, true); err != nil {
		return err
	}
	s.captureSelected(true)
	s.refreshRequested()
	if err := s.catalog.learnSpecialTables(ctx); err != nil {
		return err
	}
	s.selection.noteUncaptured(present)
	s.plan.beginRound(s.tables.known.Captured)
	for name := range s.tables.known.Edits {
		s.plan.overdue[name] = true // its last DDL is yet to be judged
	}
	return s.guard.refuseUnfit(s.tables.delivering()...)
}

// checkPatterns finds a pattern that matches neither a known table nor one of the others.
func (s *starter) checkPatterns(others []schema.Name, resumed bool) error {
	names := slices.AppendSeq(slices.Clone(others), maps.Keys(s.tables.known.Tables))
	slices.SortFunc(names, schema.Name.Compare)
	var candidates, selected []pattern.Name
	for _, name := range slices.Compact(names) {
		if s.session.follows(name.Database) {
			candidates = append(candidates, patternName(name))
		}
		if s.selection.selects(name) {
			selected = append(selected, patternName(name))
		}
	}
	return s.options.CheckPatterns(candidates, selected, resumed)
}

func patternName(name schema.Name) pattern.Name {
	return pattern.Name{Owner: name.Database, Name: name.Table}
}

// captureSelected brings the captured tables in line with the flags.
func (s *starter) captureSelected(readsRows bool) {
	for _, name := range s.tables.captured() {
		if s.selection.resnapshots(name) {
			s.guard.cascades.outdateWithAncestors(name)
		}
	}
	for name := range s.tables.known.Left {
		if s.selection.selects(name) {
			s.guard.restartSnapshot(name)
		}
	}
	for name, definition := range s.tables.known.Tables {
		switch {
		case !s.selection.selects(name), definition.IsSequence():
		case s.selection.resnapshots(name):
			s.guard.restartSnapshot(name)
		case s.tables.isCaptured(name):
		case readsRows:
			s.tables.captureWithRows(name)
		default:
			s.tables.capture(name)
		}
	}
}

func (s *starter) refreshRequested() {
	for _, name := range s.tables.delivering() {
		switch s.options.OnRefresh(patternName(name), s.tables.hasKey(name)) {
		case source.ValuesRewritten:
			s.guard.refresh(name)
		case source.RowsRewritten:
			s.guard.restartSnapshot(name)
		case source.NoRewrite:
		}
	}
}

// checkColumns finds a pattern for flags that matches nothing, if all definitions are known.
func (s *starter) checkColumns(resumed bool) error {
	var columns []pattern.Name
	for name := range s.tables.known.Captured {
		definition := s.tables.definition(name)
		if definition == nil {
			return nil
		}
		for _, c := range definition.Columns {
			if c.Type.IsInteger() {
				columns = append(columns,
					pattern.Name{Owner: name.Table, Name: c.Name},
					pattern.Name{Owner: name.String(), Name: c.Name})
			}
		}
	}
	return s.options.CheckColumns(columns, resumed)
}
