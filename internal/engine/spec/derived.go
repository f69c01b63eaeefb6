package spec

import (
	"log/slog"
	"slices"

	"github.com/plainrow/plainrow/internal/base/pattern"
	"github.com/plainrow/plainrow/internal/source"
)

// Apart returns a Spec with no log, and with outputs of its own under a name. Another goroutine may use it
// beside a run.
func (s *Spec) Apart(name string) (*Spec, error) {
	chosen, err := parseChoices(s.given)
	if err != nil {
		return nil, err
	}
	apart := *s
	apart.Name = name
	apart.Log = slog.New(slog.DiscardHandler)
	apart.Outputs, err = apart.compileOutputs(s.request, chosen.format)
	return &apart, err
}

// ReadingAgain returns a Spec that also reads some tables again after a truncate, and refreshes others.
func (s *Spec) ReadingAgain(resnapshot, refresh []pattern.Name) *Spec {
	next := *s
	if len(resnapshot) > 0 {
		next.Reading.Resnapshot = append(slices.Clone(s.Reading.Resnapshot), pattern.Exactly(resnapshot))
	}
	if len(refresh) > 0 {
		next.Reading.Refresh = pattern.List{pattern.Exactly(refresh)}
	}
	return &next
}

// Continued returns a Spec for a later run of the same process. It lacks the flags that the first has acted on.
func (s *Spec) Continued() *Spec {
	next := *s
	next.Reading.Resnapshot = nil
	next.Reconfigure = false
	next.NewOutputs = RefuseNewOutputs
	next.GivenStart = ""
	return &next
}

// StartingAt returns a Spec with another --start. It fails with a *ConfigError.
func (s *Spec) StartingAt(start string) (_ *Spec, err error) {
	next := *s
	if next.Reading.Start, err = source.ParseStart(start); err == nil {
		next.Source, err = databaseSource(s.given, next.Reading.Start)
	}
	if err != nil {
		return nil, &ConfigError{err}
	}
	return &next, nil
}
