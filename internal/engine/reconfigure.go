package engine

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/plainrow/plainrow/internal/base/pattern"
	"github.com/plainrow/plainrow/internal/engine/spec"
	"github.com/plainrow/plainrow/internal/pipeline"
	"github.com/plainrow/plainrow/internal/pipeline/settings"
	"github.com/plainrow/plainrow/internal/sink"
	"github.com/plainrow/plainrow/internal/source"
)

// isAccepted reports whether --reconfigure or --resnapshot accepts a difference.
func isAccepted(s *spec.Spec, d settings.Difference) bool {
	return s.Reconfigure || d.SettledBy(s.Reading.Resnapshot)
}

// refuse fails if the start would change what the pipeline has written, and the user has not said so.
func refuse(s *spec.Spec, differences []settings.Difference) error {
	open := slices.DeleteFunc(slices.Clone(differences), func(d settings.Difference) bool { return isAccepted(s, d) })
	if len(open) == 0 {
		return nil
	}
	var lines strings.Builder
	for _, d := range open {
		fmt.Fprintf(&lines, "  - %s\n", d.Text)
	}
	return fmt.Errorf("this pipeline has run with other settings or outputs:\n%s%s", lines.String(), waysOn(s, open...))
}

func waysOn(s *spec.Spec, differences ...settings.Difference) string {
	reconfigure := "add --reconfigure to accept this"
	if stale := staleTables(differences); stale != nil {
		reconfigure += " and read " + settings.List(stale) + " again"
	} else if !s.Source.IsDatabase() {
		reconfigure += " for later events only"
	}
	if s.StateHolder() != nil {
		return reconfigure + ", or start a separate pipeline with another --name"
	}
	return reconfigure + ", or start a separate pipeline with another --name and its own --state and --to"
}

func staleTables(differences []settings.Difference) (stale []pattern.Name) {
	for _, d := range differences {
		stale = append(stale, d.Stale...)
	}
	return stale
}

// accept refuses the settings of a run, or else logs what they change.
func accept(s *session, c *comparison) error {
	if err := refuse(s.spec, c.differences); err != nil {
		return err
	}
	for _, d := range c.differences {
		s.log.Warn("the settings of the pipeline change", "change", d.Text)
	}
	if stale := staleTables(c.differences); stale != nil {
		s.log.Info("these tables are read again", "tables", settings.List(stale))
	}
	notice, ignored := c.ignoredStart()
	if ignored && notice.Severity == source.Warning {
		s.log.Warn(notice.Message + "; " + notice.Fix)
	} else if ignored {
		s.log.Info(notice.Message)
	}
	return nil
}

// ignoredStart tells that --start has no effect. That is a warning unless the first run had the same.
func (c *comparison) ignoredStart() (_ source.Finding, ignored bool) {
	given := c.session.spec.GivenStart
	if c.before == nil || given == "" {
		return source.Finding{}, false
	}
	notice := source.Finding{
		Severity: source.Fine,
		Subject:  "start",
		Message:  "--start " + given + " is for a first run, and this one goes on from the stored position",
	}
	if !strings.EqualFold(given, c.before.Start) {
		notice.Severity = source.Warning
		notice.Fix = "use --resnapshot to read tables again, or a new state to start elsewhere"
	}
	return notice, true
}

// remember returns the pipeline's Remember. It makes the settings of this run those of the pipeline, with the run's
// first position, which is also the first to say that the stale tables are to be read again.
func remember(s *spec.Spec, held *heldState, outputs []pipeline.Output) func() error {
	rememberOnce := sync.OnceValue(func() error { return rememberSettings(s, held, outputs) })
	return func() error {
		if err := rememberOnce(); err != nil {
			return err
		}
		for _, output := range outputs {
			if recorder, records := output.Writer.(sink.Recorder); records {
				recorder.Record(held.made)
			}
		}
		return nil
	}
}

func rememberSettings(s *spec.Spec, held *heldState, outputs []pipeline.Output) error {
	// A new directory has its id only once it is opened, so these may differ from the comparison's.
	var ids []string
	for _, output := range outputs {
		ids = append(ids, output.Writer.ID())
	}
	now := s.Settings(ids)
	if before := held.comparison.before; before != nil {
		now.Start = before.Start
	}
	text, err := now.Marshal(s.Cipher())
	if err != nil {
		return err
	}
	held.made.SetSettings(text)
	return nil
}
