package engine

import (
	"context"
	"errors"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/base/pattern"
	"github.com/plainrow/plainrow/internal/engine/spec"
	"github.com/plainrow/plainrow/internal/format/fields"
	"github.com/plainrow/plainrow/internal/pipeline"
	"github.com/plainrow/plainrow/internal/sink"
	"github.com/plainrow/plainrow/internal/source"
	"github.com/plainrow/plainrow/internal/transform"
	"github.com/plainrow/plainrow/internal/transform/decisions"
	"github.com/plainrow/plainrow/internal/transform/flags"
	"github.com/plainrow/plainrow/internal/transform/mask"
	"github.com/plainrow/plainrow/internal/transform/sql/query"
)

// transforms builds all that stands between a source and the outputs, on one set of decisions.
type transforms struct {
	session *session
	made    *decisions.Store
	// masker is nil if nothing is masked.
	masker *mask.Masker
	// encodings has one for each output.
	encodings []sink.Encoding
	// surveyed is the tables that the routers were shown at the start.
	surveyed []*change.Table
}

// newTransforms takes the tables that are to be read again, whose masks may change.
func newTransforms(s *session, made *decisions.Store, stale []pattern.Name) (*transforms, error) {
	t := &transforms{session: s, made: made, masker: newMasker(s, made, stale)}
	for _, output := range s.spec.Outputs {
		encoding, err := output.Destination.Encoding(made, s.log)
		if err != nil {
			return nil, err
		}
		t.encodings = append(t.encodings, encoding)
	}
	return t, nil
}

func newMasker(s *session, made *decisions.Store, stale []pattern.Name) *mask.Masker {
	masks := s.spec.Masks
	if masks == nil {
		return nil
	}
	return &mask.Masker{
		Keys:         masks.Keys,
		Columns:      masks.Columns,
		Members:      masks.Members,
		Clear:        masks.Clear,
		Flags:        s.spec.Boolean,
		Resnapshot:   resnapshot(s.spec, stale),
		DeclaredKeys: declaredKeys(s.spec),
		Details:      s.spec.Source.Details,
		Memory:       made,
		Log:          s.log,
	}
}

// declaredKeys are the columns that a script names as keys.
func declaredKeys(s *spec.Spec) (keys []string) {
	for _, q := range s.Queries() {
		if q.Source != nil {
			keys = append(keys, q.Source.Key...)
		}
		if q.Target != nil {
			keys = append(keys, q.Target.Key...)
		}
	}
	return keys
}

// planner asks from about the rows of possible flags.
func (t *transforms) planner(from source.Source) *pipeline.Planner {
	return t.plannerFor(from, t.encodings)
}

// plannerFor is planner with other encodings for the outputs.
func (t *transforms) plannerFor(from source.Source, encodings []sink.Encoding) *pipeline.Planner {
	var branches []pipeline.Branch
	for i, output := range t.session.spec.Outputs {
		branch := pipeline.Branch{Query: t.query(output), Router: t.router(i), Encoding: encodings[i]}
		branch.NumbersTransactions = output.Destination.Needs().Transactions
		if output.Announces() {
			branch.Announcer, _ = encodings[i].(sink.Announcer)
		}
		branches = append(branches, branch)
	}
	return t.newPlanner(t.shaper(from), branches)
}

// unroutedPlanner gives the layouts that reach the routers.
func (t *transforms) unroutedPlanner(shaper *flags.Shaper) *pipeline.Planner {
	var branches []pipeline.Branch
	for i, output := range t.session.spec.Outputs {
		branches = append(branches, pipeline.Branch{Query: t.query(output), Encoding: noEncoders{t.encodings[i]}})
	}
	return t.newPlanner(shaper, branches)
}

// noEncoders is an encoding that takes every layout, and no change.
type noEncoders struct{ sink.Encoding }

func (noEncoders) Bind(*change.Table) (sink.Encoder, error) { return nil, nil }

// scratch returns transforms that log nothing and work on a copy of the decisions.
func (t *transforms) scratch() (*transforms, error) {
	made, err := t.made.Clone()
	if err != nil {
		return nil, err
	}
	return newTransforms(newSession(t.session.spec, silent), made, nil)
}

func (t *transforms) newPlanner(shaper *flags.Shaper, branches []pipeline.Branch) *pipeline.Planner {
	planner := pipeline.NewPlanner(t.masker, shaper, branches, t.session.board)
	planner.NullsZeroDates = t.session.spec.ZeroDates == spec.NullZeroDates
	return planner
}

func (t *transforms) shaper(from source.Source) *flags.Shaper {
	s := t.session.spec
	shaper := &flags.Shaper{Boolean: s.Boolean, NotBoolean: s.NotBoolean, Decisions: t.made, Log: t.session.log}
	shaper.Merges = mergedFlags(s, t.surveyed)
	if sampler, canSample := from.(source.FlagSampler); canSample {
		shaper.HoldsOtherThanFlags = sampler.HoldsOtherThanFlags
	}
	if s.Metastore != nil {
		shaper.Describe = func(ctx context.Context, table *change.Table) (*change.Table, error) {
			return s.Metastore.Describe(ctx, table.Database, table.Schema, table.Name)
		}
	}
	return shaper
}

// query returns nil for an output that takes all changes as they are.
func (t *transforms) query(output spec.Output) transform.Query {
	if t.session.spec.HasTableFilters() {
		return tableFilters{t}
	}
	if output.Filter != nil {
		return t.copyQuery(output.Filter)
	}
	if output.Script == nil {
		return nil
	}
	var several query.Several
	for _, q := range output.Script {
		several = append(several, t.copyQuery(q))
	}
	return several
}

// copyQuery gives a parsed query the parts of this run.
func (t *transforms) copyQuery(parsed *query.Query) *query.Query {
	s := t.session.spec
	q := *parsed
	q.SourceName = s.Name
	q.Truncates = s.Records.Truncates
	q.KeepBefore = s.Needs.OldRows
	q.Memory = t.made
	q.CanResnapshot = s.Source.IsDatabase()
	q.Masker = t.masker
	return &q
}

// tryLayouts fails where the first row of one of the chosen tables would.
func tryLayouts(ctx context.Context, planner *pipeline.Planner, tables []*change.Table, chosen []pattern.Name) error {
	isChosen := pattern.Exactly(chosen)
	for _, table := range tables {
		if !isChosen.Match(table.Namespace(), table.Name) {
			continue
		}
		_, err := planner.Layouts(ctx, table)
		// Names can change only after the t record.
		if err != nil && !errors.Is(err, fields.ErrTakesOver) {
			return err
		}
	}
	return nil
}
