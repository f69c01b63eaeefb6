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
	"github.com/plainrow/plainrow/internal/pipeline/notes"
	"github.com/plainrow/plainrow/internal/pipeline/settings"
	"github.com/plainrow/plainrow/internal/source"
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
	if options.Refresh {
		err = p.requireRefreshable(ctx, tables, standing)
	} else if err = requireTruncates(p.spec, tables); err != nil {
		err = fmt.Errorf("%w; or ask for --refresh", err)
	}
	if err != nil {
		return nil, err
	}
	add := func(n *notes.Notes) { n.Add(p.state, notes.Request{Tables: tables, Refresh: options.Refresh}) }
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

func (p *visitedPipeline) cancelRequests(ctx context.Context, tables []pattern.Name) ([]string, error) {
	if err := editNotes(ctx, p.spec, func(n *notes.Notes) { n.Cancel(tables) }); err != nil {
		return nil, fmt.Errorf("cannot cancel the requests: %w", err)
	}
	p.log.Info("no request waits for these tables; one that a run has taken up goes on",
		"tables", settings.List(tables))
	return qualified(tables), nil
}

func (p *visitedPipeline) requireRefreshable(ctx context.Context, tables []pattern.Name, at source.Standing) error {
	layouts, err := p.database.Tables(ctx)
	if err != nil {
		return err
	}
	keyed := map[pattern.Name]bool{}
	for _, layout := range layouts {
		keyed[nameOf(layout)] = len(layout.Key) > 0
	}
	judge := &refreshJudge{spec: p.spec, list: func() []*change.Table { return layouts }}
	var refusals []string
	for _, table := range tables {
		hasKey, isListed := keyed[table]
		switch phase := at.Phases[table]; {
		case !isListed:
			refusals = append(refusals, table.String()+" is gone, or is not selected")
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
	return fmt.Errorf("--refresh cannot replace the rows of every table:\n  - %s\n"+
		"leave those out of --only, or leave out --refresh", strings.Join(refusals, "\n  - "))
}
