package engine

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/base/pattern"
	"github.com/plainrow/plainrow/internal/engine/spec"
	"github.com/plainrow/plainrow/internal/pipeline"
	"github.com/plainrow/plainrow/internal/pipeline/notes"
	"github.com/plainrow/plainrow/internal/pipeline/settings"
	"github.com/plainrow/plainrow/internal/source"
	"github.com/plainrow/plainrow/internal/transform/sql/query"
)

// Rewind moves the position of a stopped pipeline back to c.Start, and returns the new one.
func Rewind(ctx context.Context, c spec.Config) (position string, err error) {
	if err := checkRewindStart(c.Start); err != nil {
		return "", &spec.ConfigError{Err: err}
	}
	p, err := visitPipeline(ctx, c)
	if err != nil {
		return "", err
	}
	defer p.close()
	if _, canRewind := p.database.(source.Rewinder); !canRewind {
		return "", errors.New("PostgreSQL cannot send its log again once the slot has passed it; " +
			"use plainrow resnapshot to read tables again")
	}
	if err := p.requireStopped(p.spec); err != nil {
		return "", err
	}
	before, err := p.standing()
	if err != nil {
		return "", err
	}

	rewound, err := p.findRewound(ctx, c)
	if err != nil {
		if errors.As(err, new(source.UnusableError)) {
			err = errors.New("the server cannot send its log from there; is it the source_position of a record?")
		}
		return "", fmt.Errorf("cannot go back to %s: %w", c.Start, err)
	}
	err = cmp.Or(p.requireFlagsFor(notes.Request{Tables: rewound.ReadAgain}),
		requireTruncates(p.spec, rewound.ReadAgain))
	if err != nil {
		return "", fmt.Errorf("%s must be read again, since its changes lack a key or some columns, but %w",
			settings.List(rewound.ReadAgain), err)
	}
	after, err := p.database.Standing(&rewound.Saved)
	if err != nil {
		return "", err
	}
	if err := p.replacePosition(ctx, rewound.Saved); err != nil {
		return "", err
	}
	p.log.Info("the next run sends the changes from this position again", "position", after.Position,
		"was", before.Position)
	if rewound.ReadAgain != nil {
		p.log.Warn("changes to these tables lack a key or some columns and cannot be repeated, "+
			"so the next run reads them again after a t record", "tables", settings.List(rewound.ReadAgain))
	}
	return after.Position, nil
}

func checkRewindStart(text string) error {
	const choices = "position:P, timestamp:TIME, gtid:SET or earliest"
	if text == "" {
		return errors.New("say where to go back to, with --start " + choices)
	}
	start, err := source.ParseStart(text)
	if err != nil && !slices.Contains([]source.StartMode{source.StartTimestamp, source.StartDebezium}, start.Mode) {
		return fmt.Errorf("--start %s: use %s", text, choices)
	}
	if err == nil && (start.ReadsRows() || start.Mode == source.StartLatest) {
		return fmt.Errorf("--start %s is no place in the past; use %s, or plainrow resnapshot", text, choices)
	}
	return err
}

func (p *visitedPipeline) findRewound(ctx context.Context, c spec.Config) (source.Rewound, error) {
	withStart, err := p.spec.StartingAt(c.Start)
	if err != nil {
		return source.Rewound{}, err
	}
	database := newSession(withStart, p.log).openDatabase(ctx, opening{pipeline: p.state.Pipeline})
	defer database.Close()
	return database.(source.Rewinder).Rewind(ctx, pipeline.Saved(p.state))
}

// replacePosition leaves each output's share as it is, since all that was written stays.
func (p *visitedPipeline) replacePosition(ctx context.Context, saved source.Saved) error {
	// Looking through the log may have taken long.
	found, err := peekExisting(ctx, p.session)
	if err != nil {
		return err
	}
	if err := found.requireStopped(p.spec); err != nil {
		return err
	}
	taken, err := takeHome(ctx, p.session, p.home)
	if err != nil {
		return err
	}
	next := taken.state
	if !bytes.Equal(next.Position, p.state.Position) {
		return errors.New("the pipeline has run meanwhile; try again")
	}
	next.Position, next.Schemas = saved.Position, saved.Schemas
	next.Stop, next.Rewound = nil, true
	next.Report.Through = time.Time{}
	return taken.store.Save(next)
}

// unrepeatable lists the tables that the first run after a rewind must read again, because a query leaves out
// their key. Only a run knows its queries.
func (r *run) unrepeatable(ctx context.Context) (tables []pattern.Name, err error) {
	s, held := r.session, r.held
	if !held.state.Rewound {
		return nil, nil
	}
	judge := r.newRefreshJudge(ctx)
	for _, table := range held.comparison.staying {
		layout := func() *change.Table { return judge.layout(table) }
		losesKey := func(q *query.Query) bool { return !q.TakesRepeats(table.Owner, table.Name, layout) }
		if slices.ContainsFunc(s.spec.QueriesOn(table), losesKey) {
			tables = append(tables, table)
		}
	}
	if tables != nil {
		s.log.Warn("repeated changes would not find their rows, since a query leaves out the key, "+
			"so these tables are read again after a t record", "tables", settings.List(tables))
	}
	return tables, requireTruncates(s.spec, tables)
}
