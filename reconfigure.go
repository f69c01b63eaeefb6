package plainrow

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/plainrow/plainrow/internal/base/pattern"
	"github.com/plainrow/plainrow/internal/external/kafka"
	"github.com/plainrow/plainrow/internal/pipeline/settings"
	"github.com/plainrow/plainrow/internal/pipeline/state"
	"github.com/plainrow/plainrow/internal/source"
	"github.com/plainrow/plainrow/internal/transform/decisions"
)

// unaccepted returns the differences that neither --reconfigure nor --resnapshot accepts.
func (r *prepared) unaccepted(differences []settings.Difference) []settings.Difference {
	return slices.DeleteFunc(slices.Clone(differences), func(d settings.Difference) bool {
		return r.config.Reconfigure || d.SettledBy(r.options.Resnapshot)
	})
}

// refuse fails if the start would change what the pipeline has written, and the user has not said so.
func (r *prepared) refuse(differences []settings.Difference) error {
	open := r.unaccepted(differences)
	if len(open) == 0 {
		return nil
	}
	var lines strings.Builder
	for _, d := range open {
		fmt.Fprintf(&lines, "  - %s\n", d.Text)
	}
	return fmt.Errorf("this pipeline has run with other settings:\n%s%s", lines.String(), r.waysOn(open))
}

func (r *prepared) waysOn(differences []settings.Difference) string {
	accept := "add --reconfigure to accept this"
	if stale := staleTables(differences); stale != nil {
		accept += " and read " + settings.List(stale) + " again"
	} else if r.config.Source == "" {
		accept += " for later events only"
	}
	if r.kafkaSinks() != nil {
		return accept + ", or start a separate pipeline with another --name"
	}
	return accept + ", or start a separate pipeline with another --name and its own --state and --to"
}

func staleTables(differences []settings.Difference) (stale []pattern.Name) {
	for _, d := range differences {
		stale = append(stale, d.Stale...)
	}
	return stale
}

// compareState compares this run with the state that was read. It disturbs no process that runs the pipeline.
func (r *prepared) compareState(ctx context.Context, clusters []*kafka.Cluster) (*comparison, error) {
	stored, decisions := r.pipeline.State, new(decisions.Store)
	if err := decisions.LoadParts(stored.Decisions, stored.RecentDecisions); err != nil {
		return nil, err
	}
	return r.compare(ctx, clusters, decisions)
}

// tryStart comes before anything is fenced, moved or stored. It refuses other settings, and rehearses
// the start if a failure would end a live process or leave the state with settings that do not work.
func (r *prepared) tryStart(ctx context.Context, clusters []*kafka.Cluster, isLive bool) (*comparison, error) {
	c, err := r.compareState(ctx, clusters)
	if err != nil {
		return nil, err
	}
	if err := r.refuse(c.differences); err != nil {
		return nil, err
	}
	stale := staleTables(c.differences)
	if !isLive && stale == nil {
		return c, nil
	}
	err = r.rehearse(ctx, stale)
	if err == nil || !isLive {
		return c, err
	}
	// A process that has just died may have a last commit that shows only a moment later.
	if err := source.Sleep(ctx, time.Second); err != nil {
		return nil, err
	}
	return c, r.rehearse(ctx, stale)
}

// adopt makes the settings of this run those of the pipeline. They are stored with the run's
// first position, which is also the first to say that the stale tables are to be read again.
func (r *prepared) adopt(c *comparison) error {
	if err := r.refuse(c.differences); err != nil {
		return err
	}
	for _, d := range c.differences {
		r.config.Log.Warn("the settings of the pipeline change", "change", d.Text)
	}
	if stale := staleTables(c.differences); stale != nil {
		r.config.Log.Info("these tables are read again", "tables", settings.List(stale))
		r.readAgain(stale)
	}
	if notice, ignored := c.ignoredStart(); ignored && notice.Severity == source.Warning {
		r.config.Log.Warn(notice.Message + "; " + notice.Fix)
	} else if ignored {
		r.config.Log.Info(notice.Message)
	}
	c.topics.keep(r.outputs, c.ids)
	r.pipeline.Remember = r.remember(c)
	return nil
}

func (r *prepared) readAgain(tables []pattern.Name) {
	r.options.Resnapshot = append(r.options.Resnapshot, pattern.Exactly(tables))
	if r.pipeline.Masker != nil {
		r.pipeline.Masker.Resnapshot = r.options.Resnapshot
	}
}

// remember returns the pipeline's Remember.
func (r *prepared) remember(c *comparison) func([]state.Output) error {
	decisions := r.pipeline.Shaper.Decisions
	var ids []string
	return func(outputs []state.Output) error {
		if ids == nil {
			// Only now does a new directory have its id.
			for _, o := range outputs {
				ids = append(ids, o.ID)
			}
			now := r.settings(ids)
			if c.before != nil {
				now.Start = c.before.Start
			}
			text, err := now.Marshal(r.cipher())
			if err != nil {
				return err
			}
			decisions.SetSettings(text)
			c.topics.accept(decisions)
		}
		rememberTopics(decisions, r.outputs, ids)
		return nil
	}
}

// checkResume tells what a run would meet in the state that checkOutputs has read.
func (r *prepared) checkResume(ctx context.Context) (findings []source.Finding) {
	if r.pipeline.Saved() == nil {
		return nil
	}
	var clusters []*kafka.Cluster
	for _, sink := range r.kafkaSinks() {
		clusters = append(clusters, sink.Producer.Cluster)
	}
	c, err := r.compareState(ctx, clusters)
	if err != nil {
		return []source.Finding{source.Judge("settings", "", err)}
	}
	for _, d := range c.differences {
		finding := source.Finding{Severity: source.Warning, Subject: "settings", Message: d.Text}
		if open := r.unaccepted([]settings.Difference{d}); len(open) > 0 {
			finding.Severity, finding.Fix = source.Failure, r.waysOn(open)
		}
		findings = append(findings, finding)
	}
	if len(r.unaccepted(c.differences)) == 0 && staleTables(c.differences) != nil {
		r.readAgain(staleTables(c.differences))
	}
	if notice, ignored := c.ignoredStart(); ignored {
		findings = append(findings, notice)
	}
	if stop := r.pipeline.State.Stop; stop != nil && r.meetsAgain(stop, c.staying) {
		findings = append(findings, source.Judge(stop.Table, "", stopError(stop)))
	}
	return findings
}

// meetsAgain reports whether a run would stop at the same change as the last one.
func (r *prepared) meetsAgain(stop *state.Stop, tables []pattern.Name) bool {
	isStopped := func(table pattern.Name) bool {
		return table.String() == stop.Table && !r.options.Resnapshot.Match(table.Owner, table.Name)
	}
	return slices.ContainsFunc(tables, isStopped) && !slices.Contains(stop.PassedBy, string(r.options.Unlogged))
}

func stopError(stop *state.Stop) error {
	if stop.Message == "" {
		return errors.New("the pipeline is stopped at a change of this table; start it to see the cause and the ways on")
	}
	return errors.New("the pipeline is stopped: " + stop.Message)
}
