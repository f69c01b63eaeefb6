package engine

import (
	"context"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/base/pattern"
	"github.com/plainrow/plainrow/internal/engine/spec"
	"github.com/plainrow/plainrow/internal/format"
	"github.com/plainrow/plainrow/internal/inspect/dbread"
	"github.com/plainrow/plainrow/internal/inspect/readback"
	"github.com/plainrow/plainrow/internal/pipeline"
	"github.com/plainrow/plainrow/internal/pipeline/state"
	"github.com/plainrow/plainrow/internal/sink"
	"github.com/plainrow/plainrow/internal/source"
)

// description is a database and its transforms as a run would find them now. It lasts as long as its session.
// It changes nothing on the server or in the state, and may be used while the pipeline runs.
type description struct {
	database   source.Database
	transforms *transforms
	// resumed is false for a pipeline that has not run.
	resumed bool
	// readAgain matches the tables that a run would read again.
	readAgain pattern.List
	tables    []*change.Table
}

// openDescription leaves the tables to the caller.
func openDescription(ctx context.Context, s *session, stored state.State, stale []pattern.Name) (*description, error) {
	if err := s.reachMetastore(ctx); err != nil {
		return nil, err
	}
	made, err := loadDecisions(stored)
	if err != nil {
		return nil, err
	}
	t, err := newTransforms(s, made, stale)
	if err != nil {
		return nil, err
	}
	database := s.openDatabase(ctx, opening{pipeline: stored.Pipeline, stale: stale})
	s.outputs.OnClose(database.Close)
	return &description{
		database:   database,
		transforms: t,
		resumed:    stored.Position != nil,
		readAgain:  resnapshot(s.spec, stale),
	}, nil
}

func (d *description) listTables(ctx context.Context) error {
	tables, err := d.database.Tables(ctx)
	if err != nil {
		return err
	}
	d.setTables(tables)
	return nil
}

// setTables takes those that would be read again as they are after their t record.
func (d *description) setTables(tables []*change.Table) {
	d.tables = tables
	for _, table := range tables {
		if d.readAgain.Match(table.Namespace(), table.Name) {
			d.transforms.made.SetNamesOpen(table.String(), true)
		}
	}
}

func describe(ctx context.Context, s *session) (*description, error) {
	stored, err := peekState(ctx, s)
	if err != nil {
		return nil, err
	}
	d, err := openDescription(ctx, s, stored, nil)
	if err != nil {
		return nil, err
	}
	if err := d.listTables(ctx); err != nil {
		return nil, err
	}
	if err := d.surveyMasks(); err != nil {
		return nil, err
	}
	return d, d.surveyRoutes(ctx)
}

func (d *description) surveyMasks() error {
	if d.transforms.masker == nil {
		return nil
	}
	return d.transforms.masker.Survey(d.tables, d.resumed)
}

func (d *description) planner() *pipeline.Planner { return d.transforms.planner(d.database) }

// format is that of an output, or nil if it takes no records.
func (d *description) format(output int) format.Format {
	records, _ := d.transforms.encodings[output].(sink.RecordEncoding)
	return records.Format
}

// layouts lists what each output gets. It leaves out a table that cannot be planned, which a run or a check reports.
func (d *description) layouts(ctx context.Context) [][]*change.Table {
	planner := d.planner()
	all := make([][]*change.Table, len(d.transforms.encodings))
	for _, table := range d.tables {
		layouts, err := planner.Layouts(ctx, table)
		if err != nil {
			continue
		}
		for output, layout := range layouts {
			if layout != nil {
				all[output] = append(all[output], layout)
			}
		}
	}
	return all
}

// eachLayout visits the tables that an output gets, each with its layout there.
func (d *description) eachLayout(
	ctx context.Context, planner *pipeline.Planner, output int, visit func(table, layout *change.Table) error,
) error {
	for _, table := range d.tables {
		layouts, err := planner.Layouts(ctx, table)
		if err != nil {
			return err
		}
		if layouts[output] == nil {
			continue
		}
		if err := visit(table, layouts[output]); err != nil {
			return err
		}
	}
	return nil
}

// openReader reaches the database through code that a run does not use.
func openReader(ctx context.Context, s *spec.Spec) (*dbread.Database, error) {
	u := *s.Source.URL
	return dbread.Open(ctx, &u, s.Reading.Timeout)
}

func readOptions(s *spec.Spec) readback.Options {
	r := s.Records
	return readback.Options{
		Decimals:   r.Style.Decimals,
		HexBinary:  r.Style.HexBinary,
		MetaPrefix: r.MetaPrefix,
		NoCSVGuard: r.NoCSVGuard,
	}
}
