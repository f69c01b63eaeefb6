package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/base/pattern"
	"github.com/plainrow/plainrow/internal/engine/spec"
	"github.com/plainrow/plainrow/internal/pipeline"
	"github.com/plainrow/plainrow/internal/pipeline/notes"
	"github.com/plainrow/plainrow/internal/pipeline/settings"
	"github.com/plainrow/plainrow/internal/pipeline/state"
	"github.com/plainrow/plainrow/internal/source"
)

// requireServable fails if a run could not read the tables again in the way that was asked for.
func requireServable(ctx context.Context, s *spec.Spec, stored state.State, asked notes.Notes) error {
	if err := requireTruncates(s, asked.Tables(false)); err != nil {
		return err
	}
	truncated := pattern.Exactly(asked.Tables(false))
	refreshed := slices.DeleteFunc(asked.Tables(true), func(t pattern.Name) bool {
		return truncated.Match(t.Owner, t.Name)
	})
	if len(refreshed) == 0 || stored.Position == nil {
		return nil
	}
	database := newSession(s, silent).openDatabase(ctx, opening{pipeline: stored.Pipeline})
	defer database.Close()
	standing, err := database.Standing(pipeline.Saved(stored))
	if err != nil {
		return err
	}
	layouts, err := database.Tables(ctx)
	if err != nil {
		return err
	}
	return requireRefreshable(s, refreshed, layouts, standing)
}

// requireTruncates fails if a run would stop at the t record of one of the tables, and so would every later run.
func requireTruncates(s *spec.Spec, tables []pattern.Name) error {
	stopping := slices.DeleteFunc(slices.Clone(tables), func(t pattern.Name) bool { return !s.StopsAtTruncate(t) })
	if len(stopping) == 0 {
		return nil
	}
	return fmt.Errorf("the run would stop at the t record of %s, on which many readers of its format fail; "+
		"it needs --truncates emit, or --truncates skip, which leaves the earlier rows beside the new ones",
		settings.List(stopping))
}

// requireRefreshable passes over a table that is gone.
func requireRefreshable(s *spec.Spec, tables []pattern.Name, layouts []*change.Table, at source.Standing) error {
	keyed := map[pattern.Name]bool{}
	for _, layout := range layouts {
		keyed[nameOf(layout)] = len(layout.Key) > 0
	}
	judge := &refreshJudge{spec: s, list: func() []*change.Table { return layouts }}
	var refusals []string
	for _, table := range tables {
		hasKey, exists := keyed[table]
		switch phase := at.Phases[table]; {
		case !exists:
		case !hasKey:
			refusals = append(refusals, table.String()+" has no key")
		case phase == source.Waiting || phase == source.Snapshotting:
			refusals = append(refusals, table.String()+" has not finished its snapshot")
		case !judge.takesRefresh(table):
			refusals = append(refusals, table.String()+" is filtered, or its query has another key")
		}
	}
	if refusals == nil {
		return nil
	}
	return errors.New("a refresh cannot replace the rows of every table: " + strings.Join(refusals, "; "))
}
