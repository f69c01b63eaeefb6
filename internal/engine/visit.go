package engine

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/plainrow/plainrow/internal/base/pattern"
	"github.com/plainrow/plainrow/internal/engine/spec"
	"github.com/plainrow/plainrow/internal/format"
	"github.com/plainrow/plainrow/internal/pipeline"
	"github.com/plainrow/plainrow/internal/pipeline/notes"
	"github.com/plainrow/plainrow/internal/pipeline/settings"
	"github.com/plainrow/plainrow/internal/source"
)

// visitedPipeline is a pipeline that has run, as a command finds it. Its state is not taken.
type visitedPipeline struct {
	*session
	peekedState
	database source.Database
}

func visitPipeline(ctx context.Context, c spec.Config) (*visitedPipeline, error) {
	c.Start, c.Resnapshot = "", nil // they are about a run
	compiled, err := spec.Compile(spec.Request{Config: c})
	if err != nil {
		return nil, err
	}
	s := newSession(compiled, compiled.Log)
	found, err := peekExisting(ctx, s)
	if err != nil {
		s.close()
		return nil, err
	}
	database := s.openDatabase(ctx, opening{pipeline: found.state.Pipeline})
	s.outputs.OnClose(database.Close)
	return &visitedPipeline{s, found, database}, nil
}

var errNoPosition = errors.New("this pipeline has stored no position yet; its next run is its first")

func (p *visitedPipeline) standing() (source.Standing, error) {
	saved := pipeline.Saved(p.state)
	if saved == nil {
		return source.Standing{}, errNoPosition
	}
	return p.database.Standing(saved)
}

// requireFlagsFor fails if the run has settings that bear on a request, and the command was not given them.
// A script cannot be given, so only its run can judge a request.
func (p *visitedPipeline) requireFlagsFor(request notes.Request) error {
	made, err := loadDecisions(p.state)
	if err != nil {
		return err
	}
	run, err := settings.Unmarshal(made.Settings(), p.spec.Cipher())
	if err != nil || run == nil || len(request.Tables) == 0 {
		return err
	}
	given := p.spec.Settings(slices.Repeat([]string{""}, len(p.spec.Outputs)))
	switch {
	case request.Refresh && run.HasFilters() && !given.HasFilters():
		return errors.New("this pipeline filters rows or columns, which bears on a refresh; " +
			"give this command the run's --where and --columns too, or its file")
	case !request.Refresh && hasForeignFormat(run) && !p.spec.HasForeignFormat():
		return errors.New("this pipeline writes a format in which a t record needs a choice; " +
			"give this command the run's --format and --truncates too, or its file")
	}
	return nil
}

func hasForeignFormat(run *settings.Settings) bool {
	for _, output := range run.Outputs {
		if name := output.Values[settings.Format].Text; !format.Name(name).IsFlatRecord() {
			return true
		}
	}
	return false
}

func sortedTables(standing source.Standing) []pattern.Name {
	byName := func(a, b pattern.Name) int { return strings.Compare(a.String(), b.String()) }
	return slices.SortedFunc(maps.Keys(standing.Phases), byName)
}

func qualified(tables []pattern.Name) (names []string) {
	for _, table := range tables {
		names = append(names, table.String())
	}
	return names
}
