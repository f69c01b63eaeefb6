package engine

import (
	"context"
	"errors"
	"strings"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/base/durable"
	"github.com/plainrow/plainrow/internal/base/pattern"
	"github.com/plainrow/plainrow/internal/engine/spec"
	"github.com/plainrow/plainrow/internal/format"
	"github.com/plainrow/plainrow/internal/inspect/check"
	"github.com/plainrow/plainrow/internal/pipeline"
	"github.com/plainrow/plainrow/internal/pipeline/state"
	"github.com/plainrow/plainrow/internal/sink"
	kafkasink "github.com/plainrow/plainrow/internal/sink/kafka"
	"github.com/plainrow/plainrow/internal/source"
)

// Check inspects the source and the outputs, and changes neither. What it finds wrong is in the report.
func Check(ctx context.Context, c spec.Config) (*check.Report, error) {
	c.Log = silent // what a run would log is in the report
	s, err := spec.Compile(spec.Request{Config: c})
	if err != nil {
		return nil, err
	}
	// What keeps the requests from being read is in the report too.
	requests, _ := openRequests(ctx, s, nil)
	requests.close()
	checker := newChecker(withRequests(s, requests.waiting))
	defer checker.session.close()
	if cause := requests.hindrance; cause != nil {
		checker.report.Add(source.Finding{Severity: source.Warning, Subject: requestsWait, Message: cause.Error()})
	}
	err = checker.checkAll(ctx)
	if ctx.Err() != nil {
		return nil, errors.New("the check was stopped")
	}
	if err != nil {
		checker.report.Add(source.Judge("source", "", err))
	}
	return checker.report, nil
}

// dryRun fails where a run that reads the stale tables again would fail to start. It logs nothing.
func dryRun(ctx context.Context, s *spec.Spec, stale []pattern.Name) error {
	c := newChecker(s)
	defer c.session.close()
	c.checkOutputs(ctx)
	if !s.Source.IsDatabase() {
		c.inspectOutputs(newForecast(ctx, s, c.stored, stale))
		return firstFailure(c.report)
	}
	d, err := c.checkSource(ctx, stale)
	if err != nil {
		return err
	}
	c.inspectOutputs(d.forecast(ctx, c.stored, stale))
	if err := firstFailure(c.report); err != nil {
		return err
	}
	return tryLayouts(ctx, d.planner(), d.tables, stale)
}

func firstFailure(report *check.Report) error {
	if report.Err() == nil {
		return nil
	}
	first := report.Findings[0]
	return errors.New(strings.TrimSuffix(first.Message+"; "+first.Fix, "; "))
}

// checker fills a report. Its checkOutputs comes first.
type checker struct {
	session *session
	report  *check.Report
	// If the outputs or the state cannot be reached, there are no connections,
	// and the rest is checked as for a first run.
	connections []sink.Connection
	stored      state.State
}

func newChecker(s *spec.Spec) *checker {
	return &checker{
		session: newSession(s, silent),
		report:  check.NewReport(),
		stored:  state.New(s.Source.Identity),
	}
}

func (c *checker) checkAll(ctx context.Context) error {
	c.checkOutputs(ctx)
	var stale []pattern.Name
	if c.report.Err() == nil {
		stale = c.checkResume(ctx)
	}
	if spillDir := c.session.spec.Reading.SpillDir; spillDir != "" {
		c.report.Add(source.Judge("spill", "large data waits in "+spillDir, durable.CheckWritable(spillDir)))
	}
	d, err := c.checkSource(ctx, stale)
	if err != nil {
		return err
	}
	// The tables come first, since the reason for a flag is known only where it is first decided.
	if err := c.checkTables(ctx, d); err != nil {
		return err
	}
	c.inspectOutputs(d.forecast(ctx, c.stored, stale))
	return nil
}

func (c *checker) checkSource(ctx context.Context, stale []pattern.Name) (*description, error) {
	d, err := openDescription(ctx, c.session, c.stored, stale)
	if err != nil {
		return nil, err
	}
	if inspector, canTell := d.database.(source.Inspector); canTell {
		findings, err := inspector.Inspect(ctx, pipeline.Saved(c.stored))
		if err != nil {
			return nil, err
		}
		c.report.Add(findings...)
	}
	if err := d.listTables(ctx); err != nil {
		return nil, err
	}
	if len(d.tables) == 0 {
		c.report.Add(source.Finding{
			Severity: source.Warning,
			Subject:  "tables",
			Message:  "none is selected, or the user may see none",
		})
	}
	if c.session.spec.Masks != nil {
		c.report.Add(source.Judge("masks", "each rule matches a column", d.surveyMasks()))
	}
	if len(c.session.spec.Routes.List)+len(c.session.spec.PerTable) > 0 {
		c.report.Add(source.Judge("table rules", "routes and per-table settings fit the tables", d.surveyRoutes(ctx)))
	}
	return d, nil
}

// checkTables finds what each column would become in each format.
func (c *checker) checkTables(ctx context.Context, d *description) error {
	s := c.session.spec
	reader, err := openReader(ctx, s)
	if err != nil {
		return err
	}
	defer reader.Close()
	job := check.Job{Planner: d.planner(), DatabaseTypes: reader.Types}
	if s.Masks != nil {
		job.NotPersonal = s.Masks.Clear
	}
	for i := range s.Outputs {
		job.Outputs = append(job.Outputs, c.describeOutput(d, i))
	}
	return job.Tables(ctx, d.tables, c.report)
}

// tableDesigner is a connection that can tell the types in which it would hold a layout's columns.
type tableDesigner interface {
	ColumnTypes(layout *change.Table) ([]string, error)
}

func (c *checker) describeOutput(d *description, i int) check.Output {
	s := c.session.spec
	output := s.Outputs[i]
	described := check.Output{
		Name:        output.Format.Name,
		Extension:   output.Format.Extension,
		Format:      d.format(i),
		InfersFlags: d.transforms.encodings[i].InfersFlags(),
		Options:     readOptions(s),
		Details:     len(s.Source.Details),
	}
	_, described.IsDirectory = output.Destination.(sink.Local)
	if topics, isKafka := output.Destination.(*kafkasink.Destination); isKafka {
		described.Topic = topics.Topic
	}
	if server, isServer := output.Destination.(sink.StateHolder); isServer && output.HoldsTables() {
		described.Name = format.Name(strings.ToLower(server.System()))
	}
	if c.connections != nil {
		if designer, canTell := c.connections[i].(tableDesigner); canTell {
			described.ColumnTypes = designer.ColumnTypes
		}
	}
	return described
}
