// Package spec compiles a user's Config into a Spec: typed, checked, and never changed afterwards.
// It touches no server. The sources, formats and destinations that users can name are registered here.
package spec

import (
	"cmp"
	"io"
	"log/slog"

	"github.com/plainrow/plainrow/internal/base/pattern"
	"github.com/plainrow/plainrow/internal/external/hive"
	"github.com/plainrow/plainrow/internal/sink"
	"github.com/plainrow/plainrow/internal/sink/program"
	"github.com/plainrow/plainrow/internal/source"
	"github.com/plainrow/plainrow/internal/transform/route"
)

// Request is a Config with what a command adds to it.
type Request struct {
	Config Config
	// Events, if set, are read in place of a database.
	Events *Input
	// Program, if set, is the only output.
	Program *program.Program
	// Format, if set, is that of each output that names none.
	Format *program.Format
	// DeclaresFlags turns the flag rule off, for a script that declares its booleans.
	DeclaresFlags bool

	// script has the queries of each of Config.To.
	script *routedScript
}

// Spec is all that is known of a pipeline before anything is reached.
type Spec struct {
	Name   string
	Source Source
	// Reading is the source's options, as far as the configuration decides them.
	Reading source.Options
	// GivenStart is --start, or empty if the user has left it out.
	GivenStart string

	ZeroDates ZeroDates
	// Masks and Metastore may be nil.
	Masks     *Masks
	Metastore *hive.Catalog
	// Boolean and NotBoolean are for the flag rule.
	Boolean, NotBoolean pattern.List

	// PerTable has an entry for each of Config.PerTable.
	PerTable []TableFilter
	Routes   route.Rules

	Records Records
	Outputs []Output
	// Needs is the union of those of the outputs.
	Needs sink.Needs
	// CommitsOnTime says that changes wait for Needs.CommitEvery, since the user or an output has asked for that.
	CommitsOnTime bool
	// KeepsDeleted is --deletes keep.
	KeepsDeleted bool

	// StateDir is where the state is if no output holds it. It is empty if there is no such place.
	StateDir    string
	Reconfigure bool
	NewOutputs  NewOutputs

	SchemaRegistry string
	DeadLetter     string
	Metrics        string
	Terminal       io.Writer
	Log            *slog.Logger

	// given is the Config with its defaults, for the texts that the state remembers.
	given Config
	// script is nil unless the command is sql.
	script *routedScript
	// request is what it was compiled from.
	request Request
}

// Compile fails with a *ConfigError.
func Compile(request Request) (*Spec, error) {
	s, err := compile(request)
	if err != nil {
		return nil, &ConfigError{err}
	}
	return s, nil
}

// compile goes from the source to the outputs. Each step reads only what the steps before it have set.
func compile(request Request) (s *Spec, err error) {
	c, err := withDefaults(request.Config)
	if err != nil {
		return nil, err
	}
	chosen, err := parseChoices(c)
	if err != nil {
		return nil, err
	}
	s = &Spec{
		GivenStart:     request.Config.Start,
		ZeroDates:      chosen.zeroDates,
		Records:        newRecords(c, chosen),
		KeepsDeleted:   chosen.deletes == KeepDeleted,
		Reconfigure:    c.Reconfigure,
		NewOutputs:     chosen.newOutputs,
		SchemaRegistry: c.SchemaRegistry,
		DeadLetter:     c.DeadLetter,
		Metrics:        c.Metrics,
		Terminal:       c.Terminal,
		Log:            c.Log,
		given:          c,
		script:         request.script,
		request:        request,
	}
	if s.Reading, err = readingOptions(c, chosen); err != nil {
		return nil, err
	}
	s.Boolean, s.NotBoolean = s.Reading.Boolean, s.Reading.NotBoolean
	if request.DeclaresFlags {
		if s.NotBoolean, err = pattern.Compile("", []string{".*"}); err != nil {
			return nil, err
		}
	}

	if request.Events != nil {
		s.Source, err = eventSource(*request.Events, c, chosen, s.Reading.Start)
	} else {
		s.Source, err = databaseSource(c, s.Reading.Start)
	}
	if err != nil {
		return nil, err
	}
	s.Name = cmp.Or(c.Name, s.Source.defaultName)

	if s.Routes, err = compileRoutes(c, s.Name); err != nil {
		return nil, err
	}
	if s.PerTable, err = compileTableFilters(c.PerTable); err != nil {
		return nil, err
	}
	if s.Masks, err = compileMasks(c); err != nil {
		return nil, err
	}
	if s.Outputs, err = s.compileOutputs(request, chosen.format); err != nil {
		return nil, err
	}
	s.Needs = needsOf(s.Outputs)
	s.Needs.CommitEvery = cmp.Or(c.CommitEvery, s.Needs.CommitEvery)
	s.CommitsOnTime = c.CommitEvery != 0 || s.Needs.CommitsOnTime || s.Needs.CostlyCommits
	s.StateDir = cmp.Or(c.State, defaultStateDir(s.Outputs))

	if s.Metastore, err = compileMetastore(c); err != nil {
		return nil, err
	}
	return s, nil
}
