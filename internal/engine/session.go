// Package engine carries out a spec.Spec: it runs the pipeline, or checks, describes or verifies it.
// With its folder spec, it is the only place that knows every part.
//
// run.go builds a pipeline in one direction, and changes no part once it is built:
//
//	reach the outputs ─► take the state ─► compare settings ─► masks ─► open the outputs ─► the source
package engine

import (
	"cmp"
	"context"
	"log/slog"
	"slices"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/base/pattern"
	"github.com/plainrow/plainrow/internal/engine/spec"
	"github.com/plainrow/plainrow/internal/observe/deadletter"
	"github.com/plainrow/plainrow/internal/observe/status"
	"github.com/plainrow/plainrow/internal/pipeline"
	"github.com/plainrow/plainrow/internal/pipeline/state"
	"github.com/plainrow/plainrow/internal/sink"
	"github.com/plainrow/plainrow/internal/source"
	"github.com/plainrow/plainrow/internal/transform/decisions"
)

// session is one use of a Spec: its log, its counts, and the connections and locks that it holds until close.
type session struct {
	spec    *spec.Spec
	log     *slog.Logger
	board   *status.Board
	outputs *sink.Session
}

var silent = slog.New(slog.DiscardHandler)

func newSession(s *spec.Spec, log *slog.Logger) *session {
	return newSessionOn(s, log, &status.Board{Watched: s.Metrics != "" || s.Terminal != nil})
}

// newSessionOn lets the runs of one process share their counts.
func newSessionOn(s *spec.Spec, log *slog.Logger, board *status.Board) *session {
	outputs := &sink.Session{Log: log}
	if s.DeadLetter != "" {
		outputs.DeadLetters = &deadletter.File{Path: s.DeadLetter, Board: board}
		if s.Masks != nil {
			outputs.DeadLetters.Seal = s.Masks.Keys.SealEvent
		}
	}
	return &session{spec: s, log: log, board: board, outputs: outputs}
}

func (s *session) close() { s.outputs.Close() }

// connect reaches each output, and writes nothing. On a failure it returns the connections before it.
func (s *session) connect(ctx context.Context) (connections []sink.Connection, err error) {
	for _, output := range s.spec.Outputs {
		connection, err := output.Destination.Connect(ctx, s.outputs)
		if err != nil {
			return connections, err
		}
		connections = append(connections, connection)
	}
	return connections, nil
}

// reachMetastore fails at the start, and not at the first table that needs the metastore.
func (s *session) reachMetastore(ctx context.Context) error {
	if s.spec.Metastore == nil {
		return nil
	}
	return s.spec.Metastore.Reach(ctx)
}

// opening is what the state adds to the options of a source.
type opening struct {
	// pipeline is the state's id.
	pipeline string
	// stale is the tables to read again, besides those of --resnapshot.
	stale     []pattern.Name
	stateless bool
	mayRepeat bool
	// spillDir is used unless the user has named one.
	spillDir     string
	takesRefresh func(pattern.Name) bool
}

// sourceOptions is the one place where they are put together.
func (s *session) sourceOptions(o opening) source.Options {
	needs := s.spec.SourceNeeds()
	options := s.spec.Reading
	options.Name = s.spec.Name
	options.Pipeline = o.pipeline
	options.Resnapshot = resnapshot(s.spec, o.stale)
	options.TakesRefresh = o.takesRefresh
	options.TakesAlters = func(table pattern.Name) bool { return takesAlters(s.spec, table) }
	options.Wanted = s.wantedRows
	options.WholeInserts = slices.ContainsFunc(s.spec.Outputs, spec.Output.HoldsTables)
	options.Stateless = o.stateless
	options.MayRepeat = o.mayRepeat
	options.StateDir = s.spec.StateDir
	options.SpillDir = cmp.Or(options.SpillDir, o.spillDir)
	options.Details = needs.Details
	options.Before = needs.OldRows
	options.Definitions = needs.Definitions
	options.Layouts = needs.Layouts || needs.Places
	options.Log = s.log
	options.DeadLetters = s.outputs.DeadLetters
	options.Board = s.board
	return options
}

// openDatabase connects to nothing yet. The caller closes it.
func (s *session) openDatabase(ctx context.Context, o opening) source.Database {
	return s.spec.Source.OpenDatabase(ctx, s.sourceOptions(o))
}

// resnapshot matches the tables of --resnapshot, and the stale ones.
func resnapshot(s *spec.Spec, stale []pattern.Name) pattern.List {
	if len(stale) == 0 {
		return s.Reading.Resnapshot
	}
	return append(slices.Clone(s.Reading.Resnapshot), pattern.Exactly(stale))
}

func admission(s *spec.Spec) pipeline.Admission {
	readsAllAgain := s.Reading.Resnapshot.MatchesAll()
	return pipeline.Admission{
		NewOutputs:    s.NewOutputs == spec.GiveOnlyChanges || s.Reconfigure || readsAllAgain,
		ReadsAllAgain: readsAllAgain,
	}
}

func loadDecisions(stored state.State) (*decisions.Store, error) {
	made := new(decisions.Store)
	return made, made.LoadParts(stored.Decisions, stored.RecentDecisions)
}

func nameOf(table *change.Table) pattern.Name {
	return pattern.Name{Owner: table.Namespace(), Name: table.Name}
}

func namesOf(tables []*change.Table) (names []pattern.Name) {
	for _, table := range tables {
		names = append(names, nameOf(table))
	}
	return names
}
