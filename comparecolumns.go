package plainrow

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/base/pattern"
	"github.com/plainrow/plainrow/internal/pipeline/settings"
	"github.com/plainrow/plainrow/internal/source"
	"github.com/plainrow/plainrow/internal/transform/decisions"
	"github.com/plainrow/plainrow/internal/transform/flags"
)

// compareColumns judges the flags that pick columns by their effect. A rule for a new table,
// or one that pins what was decided anyway, is no difference.
func (r *prepared) compareColumns(ctx context.Context, c *comparison, database source.Database, decisions *decisions.Store) error {
	if c.before.HasMaskKey == c.now.HasMaskKey && maps.EqualFunc(c.before.ColumnRules, c.now.ColumnRules, slices.Equal) {
		return nil
	}
	tables, err := database.Tables(ctx)
	if err != nil {
		return err
	}
	before, err := trialShaper(c.before, decisions)
	if err != nil {
		return err
	}
	now, err := trialShaper(c.now, decisions)
	if err != nil {
		return err
	}
	staying := pattern.Exactly(c.staying)
	for _, table := range tables {
		if !staying.Match(table.Namespace(), table.Name) {
			continue
		}
		changes, err := r.changedFlags(ctx, table, before, now)
		if err != nil {
			return err
		}
		if masker := r.pipeline.Masker; masker != nil {
			changes = append(changes, masker.Changes(table, decisions, c.before.HasMaskKey)...)
		}
		for _, text := range changes {
			c.add(settings.Difference{Text: text, Stale: []pattern.Name{{Owner: table.Namespace(), Name: table.Name}}})
		}
	}
	return nil
}

// trialShaper works on a copy of the decisions, and looks at no rows.
func trialShaper(s *settings.Settings, decisions *decisions.Store) (shaper *flags.Shaper, err error) {
	shaper = &flags.Shaper{
		HoldsOtherThanFlags: func(_ context.Context, _ *change.Table, columns []int) ([]bool, error) {
			return make([]bool, len(columns)), nil
		},
	}
	if shaper.Decisions, err = decisions.Clone(); err != nil {
		return nil, err
	}
	if shaper.Boolean, err = pattern.Compile("--boolean", s.ColumnRules["--boolean"]); err != nil {
		return nil, err
	}
	shaper.NotBoolean, err = pattern.Compile("--not-boolean", s.ColumnRules["--not-boolean"])
	return shaper, err
}

func (r *prepared) changedFlags(ctx context.Context, table *change.Table, before, now *flags.Shaper) (changes []string, _ error) {
	for _, output := range r.pipeline.Outputs {
		was, err := before.Shape(ctx, table, output.Format.InfersFlags())
		if err != nil {
			return nil, err
		}
		is, err := now.Shape(ctx, table, output.Format.InfersFlags())
		if err != nil {
			return nil, err
		}
		for i, column := range is.Table.Columns {
			switch column.Type.Kind {
			case was.Table.Columns[i].Type.Kind:
			case change.Bool:
				changes = append(changes, fmt.Sprintf("%s.%s was an integer, and is now a boolean", table, column.Name))
			default:
				changes = append(changes, fmt.Sprintf("%s.%s was a boolean, and is now an integer", table, column.Name))
			}
		}
	}
	slices.Sort(changes)
	return slices.Compact(changes), nil
}
