package plainrow

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/base/decimal"
	"github.com/plainrow/plainrow/internal/base/pattern"
	"github.com/plainrow/plainrow/internal/external/kafka"
	"github.com/plainrow/plainrow/internal/inspect/check"
	"github.com/plainrow/plainrow/internal/inspect/dbread"
	"github.com/plainrow/plainrow/internal/inspect/readback"
	"github.com/plainrow/plainrow/internal/pipeline"
	"github.com/plainrow/plainrow/internal/pipeline/state"
	"github.com/plainrow/plainrow/internal/sink"
	"github.com/plainrow/plainrow/internal/sink/files"
	"github.com/plainrow/plainrow/internal/source"
	"github.com/plainrow/plainrow/internal/transform/sql/query"
)

// CheckReport is what a run would meet. Its Err is nil unless the run would fail. See docs/operations.md.
type CheckReport = check.Report

// Check inspects the source and the outputs of config, and changes neither. What it finds wrong with them is in the report, not in the error.
func Check(ctx context.Context, config Config) (*CheckReport, error) {
	config.Log = slog.New(slog.DiscardHandler) // what a run would log is in the report
	r, err := prepare(config, (*Config).database)
	if err != nil {
		return nil, &ConfigError{err}
	}
	defer r.close()
	report := &CheckReport{Formats: []string{}, Tables: []check.Table{}}
	err = r.check(ctx, report)
	if ctx.Err() != nil {
		return nil, errors.New("the check was stopped")
	} else if err != nil {
		report.Add(source.Judge("source", "", err))
	}
	return report, nil
}

// rehearse keeps a process that could not start from fencing one that runs, or from storing its settings.
// stale is the tables that it would read again.
func (r *prepared) rehearse(ctx context.Context, stale []pattern.Name) error {
	trial, err := r.trial()
	if err != nil {
		return err
	}
	defer trial.close()
	if stale != nil {
		trial.readAgain(stale)
	}
	report := new(CheckReport)
	report.Add(trial.checkOutputs(ctx)...)
	var tables []*change.Table
	if r.config.Source != "" {
		if tables, err = trial.checkSource(ctx, report); err != nil {
			return err
		}
	}
	report.Add(trial.checkTopics(tables)...)
	if report.Err() != nil {
		first := report.Findings[0]
		return errors.New(strings.TrimSuffix(first.Message+"; "+first.Fix, "; "))
	}
	return trial.tryLayouts(ctx, tables, stale)
}

// trial is a copy of this run that shares nothing with it, and logs nothing.
func (r *prepared) trial() (*prepared, error) {
	config := r.config
	config.Log, config.topics = slog.New(slog.DiscardHandler), nil
	trial, err := prepare(config, func(*Config, source.Options) (sourceKind, error) { return r.kind, nil })
	if err != nil {
		return nil, err
	}
	// These are set after prepare, by a script or a program.
	trial.pipeline.Shaper.NotBoolean = r.pipeline.Shaper.NotBoolean
	for i, output := range r.pipeline.Outputs {
		if _, isProgram := output.Sink.(*delivery); isProgram {
			trial.pipeline.Outputs[i].Sink = output.Sink
		}
		if queries, isScript := output.Query.(query.Several); isScript {
			var copies query.Several
			for _, q := range queries {
				copies = append(copies, new(*q))
			}
			trial.serve(copies...)
			trial.pipeline.Outputs[i].Query = copies
		}
	}
	return &trial, nil
}

// tryLayouts fails where the first row of one of the chosen tables would.
func (r *prepared) tryLayouts(ctx context.Context, tables []*change.Table, chosen []pattern.Name) error {
	isChosen := pattern.Exactly(chosen)
	for _, table := range tables {
		if !isChosen.Match(table.Namespace(), table.Name) {
			continue
		}
		if _, err := r.pipeline.Layouts(ctx, table); err != nil {
			return err
		}
	}
	return nil
}

// checkSource leaves the source open until r.close.
func (r *prepared) checkSource(ctx context.Context, report *CheckReport) ([]*change.Table, error) {
	if err := r.openSource(ctx); err != nil {
		return nil, err
	}
	database := r.pipeline.Source.(source.Database)
	r.closeLater(database.Close)
	if inspector, canTell := database.(source.Inspector); canTell {
		findings, err := inspector.Inspect(ctx, r.pipeline.Saved())
		if err != nil {
			return nil, err
		}
		report.Add(findings...)
	}
	tables, err := database.Tables(ctx)
	if err != nil {
		return nil, err
	} else if len(tables) == 0 {
		report.Add(source.Finding{Severity: source.Warning, Subject: "tables", Message: "none is selected, or the user may see none"})
	}
	if masker := r.pipeline.Masker; masker != nil {
		report.Add(source.Judge("masks", "each rule matches a column", masker.Survey(tables, r.pipeline.Saved() != nil)))
	}
	return tables, nil
}

func (r *prepared) check(ctx context.Context, report *CheckReport) error {
	report.Add(r.checkOutputs(ctx)...)
	if report.Err() == nil {
		report.Add(r.checkResume(ctx)...)
	}
	if r.config.SpillDir != "" {
		report.Add(source.Judge("spill", "large data waits in "+r.config.SpillDir, check.Writable(r.config.SpillDir)))
	}
	tables, err := r.checkSource(ctx, report)
	if err != nil {
		return err
	}
	report.Add(r.checkTopics(tables)...)
	reader, err := r.openDirect(ctx)
	if err != nil {
		return err
	}
	defer reader.Close()
	job := check.Job{Pipeline: &r.pipeline, DatabaseTypes: reader.Types}
	for i, o := range r.outputs {
		checked := check.Output{
			Name: o.format, Extension: extensions[o.format], Format: r.pipeline.Outputs[i].Format, Options: r.readOptions(),
			Details: len(r.kind.details), IsDirectory: o.directory != "",
		}
		if o.kafka != nil {
			checked.Topic = func(table *change.Table) string { return o.kafka.Destination.Topic(r.config.Name, table) }
		}
		job.Outputs = append(job.Outputs, checked)
	}
	if job.NotPersonal, err = pattern.Compile("--no-mask", r.config.NoMask); err != nil {
		return err
	}
	return job.Tables(ctx, tables, report)
}

// checkOutputs also reads the state. Where it cannot, the rest is checked as for a first run.
func (r *prepared) checkOutputs(ctx context.Context) (findings []source.Finding) {
	clusters, err := r.connectKafka(ctx)
	subject := "Kafka"
	if err == nil {
		subject = "state"
		_, err = r.peekState(ctx)
	}
	if err == nil && clusters != nil {
		err = clusters[0].CheckTransactions(r.config.Name)
	}
	if err != nil {
		r.pipeline.State = state.New(r.kind.identity)
		return []source.Finding{source.Judge(subject, "", err)}
	}
	if r.stateDir != "" && clusters == nil {
		findings = append(findings, source.Judge("state", "is kept in "+r.stateDir, check.Writable(r.stateDir)))
	}
	roster, admitted := pipeline.Roster{Pipeline: &r.pipeline}, true
	for i, o := range r.outputs {
		sink := r.pipeline.Outputs[i].Sink
		if o.kafka != nil {
			o.kafka.Producer, clusters = &kafka.Producer{Cluster: clusters[0]}, clusters[1:] // one that fences nobody
		}
		id, err := r.tryClaim(o, sink)
		if err == nil {
			err = roster.Add(id, sink)
		}
		admitted, findings = admitted && err == nil, append(findings, source.Judge("output", fmt.Sprint(sink, " can be reached"), err))
	}
	if err := roster.CheckLeftOut(); err != nil && admitted {
		findings = append(findings, source.Judge("output", "", err))
	}
	return findings
}

// tryClaim neither makes a directory nor locks one.
func (r *prepared) tryClaim(o output, s sink.Sink) (id string, err error) {
	if o.directory != "" {
		if err := check.Writable(o.directory); err != nil {
			return "", err
		} else if _, err := os.Stat(o.directory); err != nil {
			return filepath.Abs(o.directory)
		}
		s = files.New(files.Options{Path: o.directory})
	}
	return s.Claim(r.pipeline.State.Pipeline)
}

func (r *prepared) openDirect(ctx context.Context) (*dbread.Database, error) {
	u, err := r.config.sourceURL()
	if err != nil {
		return nil, err
	}
	return dbread.Open(ctx, u, r.config.Timeout)
}

func (r *prepared) readOptions() readback.Options {
	c := &r.config
	return readback.Options{Decimals: decimal.Form(c.Decimals), HexBinary: c.Binary == "hex", MetaPrefix: c.MetaPrefix, NoCSVGuard: c.NoCSVGuard}
}
