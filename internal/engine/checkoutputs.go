package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/plainrow/plainrow/internal/base/pattern"
	"github.com/plainrow/plainrow/internal/pipeline"
	"github.com/plainrow/plainrow/internal/pipeline/state"
	"github.com/plainrow/plainrow/internal/sink"
	"github.com/plainrow/plainrow/internal/source"
)

// checkOutputs reaches the outputs and reads the state.
func (c *checker) checkOutputs(ctx context.Context) {
	s := c.session.spec
	connections, err := c.session.connect(ctx)
	if err != nil {
		subject := "output"
		if holder, holds := s.Outputs[len(connections)].Destination.(sink.StateHolder); holds {
			subject = holder.System()
		}
		c.report.Add(source.Judge(subject, "", err))
		return
	}
	stored, err := c.checkState(ctx)
	if err != nil {
		c.report.Add(source.Judge("state", "", err))
		return
	}
	c.connections, c.stored = connections, stored
	c.checkRoster()
}

// checkState fails if the rest cannot go by the state.
func (c *checker) checkState(ctx context.Context) (state.State, error) {
	s := c.session.spec
	stored, err := peekState(ctx, c.session)
	if err != nil {
		return stored, err
	}
	if holder := s.StateHolder(); holder != nil {
		home, err := holder.Home(ctx, c.session.outputs)
		if err != nil {
			return stored, err
		}
		return stored, home.Check(ctx)
	}
	if s.StateDir != "" {
		directory := state.Folder{Path: s.StateDir}
		c.report.Add(source.Judge("state", "is kept in "+s.StateDir, directory.Check(ctx)))
	}
	return stored, nil
}

func (c *checker) checkRoster() {
	s := c.session.spec
	roster := pipeline.NewRoster(c.stored, admission(s))
	allAdmitted := true
	for i, connection := range c.connections {
		name := s.Outputs[i].Destination.String()
		id, err := connection.ID(c.stored.Pipeline)
		if err == nil {
			err = roster.Add(id, name)
		}
		allAdmitted = allAdmitted && err == nil
		c.report.Add(source.Judge("output", name+" can be reached", err))
	}
	if err := roster.CheckLeftOut(); err != nil && allAdmitted {
		c.report.Add(source.Judge("output", "", err))
	}
}

// inspectOutputs asks the outputs whether the tables could be written.
func (c *checker) inspectOutputs(coming *forecast) {
	const mostShown = 10
	for i, connection := range c.connections {
		inspector, canTell := connection.(sink.Inspector)
		if !canTell {
			continue
		}
		subject, refusals := inspector.Inspect(coming.run(i))
		if len(refusals) == 0 {
			name := c.session.spec.Outputs[i].Destination.String()
			c.report.Add(source.Judge(subject, "those of "+name+" can be written", nil))
		}
		if more := len(refusals) - mostShown; more > 0 {
			refusals = append(refusals[:mostShown], fmt.Errorf("%d more %s cannot be written", more, subject))
		}
		for _, refusal := range refusals {
			c.report.Add(source.Judge(subject, "", refusal))
		}
	}
}

// checkResume tells what a run would meet in the state. It returns the tables that the run would read again.
func (c *checker) checkResume(ctx context.Context) (stale []pattern.Name) {
	if c.stored.Position == nil {
		return nil
	}
	s := c.session.spec
	compared, err := starter{c.session, c.connections}.compare(ctx, c.stored)
	if err != nil {
		c.report.Add(source.Judge("settings", "", err))
		return nil
	}
	for _, d := range compared.differences {
		finding := source.Finding{Severity: source.Warning, Subject: "settings", Message: d.Text}
		if !isAccepted(s, d) {
			finding.Severity = source.Failure
			finding.Fix = waysOn(s, d)
		}
		c.report.Add(finding)
	}
	if refuse(s, compared.differences) == nil {
		stale = staleTables(compared.differences)
	}
	if notice, ignored := compared.ignoredStart(); ignored {
		c.report.Add(notice)
	}
	if stop := c.stored.Stop; stop != nil && c.wouldStopAgain(stop, compared.staying, stale) {
		c.report.Add(source.Judge(stop.Table, "", stopError(stop)))
	}
	return stale
}

// wouldStopAgain reports whether a run would stop at the same change as the last one.
func (c *checker) wouldStopAgain(stop *state.Stop, tables, stale []pattern.Name) bool {
	s := c.session.spec
	readAgain := resnapshot(s, stale)
	return slices.ContainsFunc(tables, func(table pattern.Name) bool {
		isPassed := slices.Contains(stop.PassedBy, string(s.Reading.Unlogged.For(table)))
		return table.String() == stop.Table && !readAgain.Match(table.Owner, table.Name) && !isPassed
	})
}

func stopError(stop *state.Stop) error {
	if stop.Message == "" {
		return errors.New("the pipeline is stopped at a change of this table; " +
			"start it to see the cause and the ways on")
	}
	return errors.New("the pipeline is stopped: " + stop.Message)
}
