package engine

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/plainrow/plainrow/internal/base/pattern"
	"github.com/plainrow/plainrow/internal/engine/spec"
	"github.com/plainrow/plainrow/internal/pipeline"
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
