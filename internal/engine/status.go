package engine

import (
	"context"
	"slices"
	"time"

	"github.com/plainrow/plainrow/internal/base/pattern"
	"github.com/plainrow/plainrow/internal/engine/spec"
	"github.com/plainrow/plainrow/internal/inspect/overview"
	"github.com/plainrow/plainrow/internal/pipeline"
	"github.com/plainrow/plainrow/internal/pipeline/state"
	"github.com/plainrow/plainrow/internal/source"
)

// Status tells how a pipeline stands. It needs the source only for the backlog.
func Status(ctx context.Context, c spec.Config) (*overview.Report, error) {
	p, err := visitPipeline(ctx, c)
	if err != nil {
		return nil, err
	}
	defer p.close()
	report := &overview.Report{
		Name:     p.spec.Name,
		State:    p.home.String(),
		Running:  p.hasProcess(p.spec),
		StoredAt: p.state.Report.StoredAt,
		Tables:   []overview.Table{},
		HeldBack: p.state.Report.HeldBack,
	}
	if p.isRunning(p.spec) {
		report.Host, report.Process = p.state.Report.Host, p.state.Report.Process
	}
	report.LastStop = p.lastStop()
	if p.state.Position == nil {
		return report, nil
	}

	standing, err := p.standing()
	if err != nil {
		return nil, err
	}
	report.Position = standing.Position
	report.Tables = p.tables(standing)
	if measurer, measures := p.database.(source.Backlogger); measures {
		if bytes, err := measurer.Backlog(ctx, pipeline.Saved(p.state)); err != nil {
			report.SourceError = err.Error()
		} else {
			report.BacklogBytes = &bytes
		}
	}
	report.SetLag(p.state.Report, time.Now(), longestSilence(p.spec))
	return report, nil
}

// lastStop takes the later of the state's end and the noted failure, since a run that fails may store no state.
func (p *visitedPipeline) lastStop() *overview.Stop {
	end, failure := p.state.End, p.noted.Failure
	if !p.isRunning(p.spec) {
		end = p.state.LastEnd()
	}
	if !failure.At.IsZero() && !failure.At.Before(end.At) {
		return &overview.Stop{At: failure.At, Reason: state.Failed, Error: failure.Text(p.spec.Cipher())}
	}
	if end.Reason == "" {
		return nil
	}
	return &overview.Stop{At: end.At, Reason: end.Reason}
}

func (p *visitedPipeline) tables(standing source.Standing) []overview.Table {
	requested := map[pattern.Name]string{}
	for _, table := range p.noted.Tables(true) {
		requested[table] = "refresh"
	}
	for _, table := range p.noted.Tables(false) {
		requested[table] = "resnapshot"
	}
	tables := []overview.Table{}
	for _, name := range sortedTables(standing) {
		table := overview.Table{Name: name.String(), Phase: standing.Phases[name], Requested: requested[name]}
		if slices.Contains([]source.Phase{source.Snapshotting, source.Refreshing}, table.Phase) {
			table.RowsRead = p.state.Report.RowsRead[table.Name]
		}
		tables = append(tables, table)
	}
	return tables
}
