package engine

import (
	"context"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/engine/spec"
	"github.com/plainrow/plainrow/internal/pipeline"
	"github.com/plainrow/plainrow/internal/pipeline/state"
	"github.com/plainrow/plainrow/internal/sink"
	"github.com/plainrow/plainrow/internal/source"
)

// placingSource tells each sink.Placer of the source's layouts. They pass the pipeline by, unless an output needs
// them there: it would decide a table's flags and names before the table has the rows that these rest on.
type placingSource struct {
	source.Source
	spec    *spec.Spec
	outputs []pipeline.Output
}

func (r *run) withPlaces(from source.Source, outputs []pipeline.Output) source.Source {
	if s := r.session.spec; s.Needs.Places && s.Source.IsDatabase() {
		return placingSource{from, s, outputs}
	}
	return from
}

func (s placingSource) Run(ctx context.Context, saved *source.Saved, emit func(source.Unit) error) error {
	return s.Source.Run(ctx, saved, func(unit source.Unit) error {
		layouts, written := unit.Layouts, unit.Written
		if len(layouts) == 0 {
			return emit(unit)
		}
		if !s.spec.Needs.Layouts {
			unit.Layouts = nil
		}
		// Written is called by the goroutine that has the outputs.
		unit.Written = func() error {
			if err := s.place(ctx, layouts); err != nil || written == nil {
				return err
			}
			return written()
		}
		return emit(unit)
	})
}

// place passes over a table that does not fit its query. Its first row will tell the user.
func (s placingSource) place(ctx context.Context, tables []*change.Table) error {
	none, err := loadDecisions(state.State{})
	if err != nil {
		return err
	}
	scratch, err := newTransforms(newSession(s.spec, silent), none, nil)
	if err != nil {
		return err
	}
	planner := scratch.unroutedPlanner(scratch.shaper(nil))
	for _, table := range tables {
		if ctx.Err() != nil {
			return nil //nolint:nilerr // a stop is no failure, and the next run is told of all tables again
		}
		layouts, _ := planner.Layouts(ctx, table)
		for i, layout := range layouts {
			placer, places := s.outputs[i].Writer.(sink.Placer)
			if !places || layout == nil || len(layout.Columns) == 0 {
				continue
			}
			for _, routed := range withTargets(s.spec, []*change.Table{layout}) {
				placer.Place(routed)
			}
		}
	}
	return nil
}
