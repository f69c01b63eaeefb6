package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/plainrow/plainrow/internal/base/pattern"
	"github.com/plainrow/plainrow/internal/engine/spec"
	"github.com/plainrow/plainrow/internal/pipeline/notes"
	"github.com/plainrow/plainrow/internal/pipeline/settings"
)

// ResnapshotOptions is plainrow.ResnapshotOptions.
type ResnapshotOptions struct {
	Only            []string
	Refresh, Cancel bool
}

func (o ResnapshotOptions) compile() (pattern.List, error) {
	if len(o.Only) == 0 {
		return nil, errors.New("name the tables with --only REGEX, or all with --only '.*'")
	}
	return pattern.Compile("--only", o.Only)
}

// Resnapshot asks a pipeline to read tables again, and returns their names.
func Resnapshot(ctx context.Context, c spec.Config, options ResnapshotOptions) ([]string, error) {
	patterns, err := options.compile()
	if err != nil {
		return nil, &spec.ConfigError{Err: err}
	}
	p, err := visitPipeline(ctx, c)
	if err != nil {
		return nil, err
	}
	defer p.close()
	standing, err := p.standing()
	if err != nil {
		return nil, err
	}

	captured := sortedTables(standing)
	if err := patterns.RequireMatches("--only", "table of this pipeline", captured); err != nil {
		return nil, err
	}
	tables := slices.DeleteFunc(captured, func(t pattern.Name) bool { return !patterns.Match(t.Owner, t.Name) })
	if options.Cancel {
		return p.cancelRequests(ctx, tables)
	}
	request := notes.Request{Tables: tables, Refresh: options.Refresh}
	if err := p.requireFlagsFor(request); err != nil {
		return nil, err
	}
	if err := requireServable(ctx, p.spec, p.state, notes.Notes{Requests: []notes.Request{request}}); err != nil {
		return nil, err
	}
	add := func(n *notes.Notes) { n.Add(p.state, request) }
	if err := editNotes(ctx, p.spec, add); err != nil {
		return nil, fmt.Errorf("cannot store the request: %w", err)
	}
	when := "its next run will read these tables again"
	if p.hasProcess(p.spec) {
		when = "the pipeline is running, and will soon read these tables again"
	}
	p.log.Info("the request is stored; "+when, "tables", settings.List(tables))
	return qualified(tables), nil
}

// cancelRequests returns the tables for which one was waiting.
func (p *visitedPipeline) cancelRequests(ctx context.Context, tables []pattern.Name) ([]string, error) {
	waiting := pattern.Exactly(slices.Concat(p.noted.Tables(false), p.noted.Tables(true)))
	tables = slices.DeleteFunc(tables, func(t pattern.Name) bool { return !waiting.Match(t.Owner, t.Name) })
	if len(tables) == 0 {
		p.log.Info("no request waits for these tables; one that a run has taken up goes on")
		return nil, nil
	}
	if err := editNotes(ctx, p.spec, func(n *notes.Notes) { n.Cancel(tables) }); err != nil {
		return nil, fmt.Errorf("cannot cancel the requests: %w", err)
	}
	p.log.Info("the requests for these tables are cancelled", "tables", settings.List(tables))
	return qualified(tables), nil
}
