// Package source is the contract between a database reader and the pipeline.
package source

import (
	"context"
	"log/slog"
	"time"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/base/pattern"
	"github.com/plainrow/plainrow/internal/base/predicate"
	"github.com/plainrow/plainrow/internal/observe/deadletter"
	"github.com/plainrow/plainrow/internal/observe/status"
)

// Source reads one database.
type Source interface {
	// Run sends units in order until it is done, it fails or ctx ends. It starts
	// from saved, which is nil on the first run.
	Run(ctx context.Context, saved *Saved, emit func(Unit) error) error
	// Close is called once no unit is in use.
	Close()
}

// FlagSampler is a Source whose integer columns may be flags, and that can look at their rows.
type FlagSampler interface {
	// HoldsOtherThanFlags reports, for each given column, whether existing rows
	// hold anything but 0, 1 and NULL. It may be called while Run runs.
	HoldsOtherThanFlags(ctx context.Context, table *change.Table, columns []int) ([]bool, error)
}

// Catalog describes a database's tables as they are now. It is not safe for concurrent use.
type Catalog interface {
	// Describe returns nil if there is no such table.
	Describe(ctx context.Context, database, schema, table string) (*change.Table, error)
	Close()
}

// StopError from Decode ends the run, but only once the changes that were appended are delivered.
type StopError struct {
	Err error
	// Checkpoint is the point after those changes.
	Checkpoint Checkpoint
}

func (e *StopError) Error() string { return e.Err.Error() }

// Unit is one step of a source's output.
type Unit struct {
	// Rows is nil when only the position moves.
	Rows Rows
	// Checkpoint, if set, is where a restart begins once this unit is delivered.
	Checkpoint Checkpoint
	// Barrier asks that Checkpoint be stored before any later unit is written.
	Barrier bool
	// AfterSeq is a sequence number that another process has used for these keys.
	AfterSeq int64
	// Through, unless 0, is the Unix time in milliseconds up to which the log is read with this unit.
	// It keeps the lag low while the log holds only changes that are not captured.
	Through int64
	// Dropped names the tables, as change.Table.String does, that are gone after these rows:
	// dropped, or renamed to another name. What is remembered about them may then be let go.
	Dropped []string
	// Layouts, if Options.Layouts asks for them, are those that captured tables have after these rows:
	// of each table once in a run, even if it is empty, and again after DDL on it. A layout may come twice.
	Layouts []*change.Table
	// Written, if set, is called in order, once the rows are written and before Checkpoint counts.
	Written func() error
}

// Rows is undecoded data, so that decoding can run on all cores.
type Rows interface {
	// Weight is the bytes of memory that it holds.
	Weight() int
	// Decode appends the changes, which borrow memory until Release.
	Decode(into *change.Batch) error
	Release()
}

// Checkpoint is an immutable restart point. Few are stored, so it is only
// serialised on demand.
type Checkpoint interface {
	Save() (Saved, error)
	// Stored says that no restart will need the log before this point.
	Stored()
}

// Saved is a serialised checkpoint.
type Saved struct {
	// Position is small JSON that changes all the time.
	Position []byte
	// Schemas is large JSON that seldom changes.
	Schemas []byte
}

// Options are the settings that all database sources share.
type Options struct {
	Tables        pattern.List
	ExcludeTables pattern.List
	// Boolean and NotBoolean are applied later, not by the source.
	Boolean, NotBoolean pattern.List
	Start               Start
	UntilCaughtUp       bool
	Resnapshot          pattern.List
	Unlogged            Policy[Unlogged]
	Rewrites            Policy[Rewrites]
	// Refresh matches the tables that the user has asked to refresh. See OnRefresh.
	Refresh pattern.List
	// TakesRefresh, if set, reports whether the outputs can take a refresh of a table. Only Run may call it.
	TakesRefresh func(pattern.Name) bool
	// TakesAlters, if set, reports whether the outputs hold a table's rows, and so rename a column that keeps its
	// change.Column.ID and give a new one its Initial. Only Run may call it.
	TakesAlters func(pattern.Name) bool
	// Wanted, if set, is true at least of those rows of a layout that an output wants, so a snapshot may leave out
	// the others. Its columns are the layout's.
	Wanted      func(*change.Table) *predicate.Predicate
	Parallelism int
	// Timeout is how long a connection may stay silent.
	Timeout time.Duration
	// MayRepeat says that an output keeps records from beyond the last checkpoint after a crash.
	MayRepeat bool
	// Name and Pipeline, its random id, name what a source makes on the server.
	Name, Pipeline string
	// Stateless says that no later run will go on from this one.
	Stateless bool
	// These ask for change.Origin.Details, change.Change.Before and change.Define.
	Details, Before, Definitions bool
	// WholeInserts says that an output holds rows, and so cannot take a new one with missing columns.
	WholeInserts bool
	// Layouts asks for Unit.Layouts.
	Layouts bool
	// StateDir is the pipeline's own directory, for files that outlast a run. It is empty if there is none.
	StateDir string
	// SpillDir takes transactions that are too large for memory.
	SpillDir string
	Log      *slog.Logger
	// DeadLetters is nil if what cannot be delivered stops the run.
	DeadLetters *deadletter.File
	Board       *status.Board
}

// A destination that holds tables keeps its ledger in this schema, or in a table of this name.
const (
	ledgerNamespace = "_plainrow"
	ledgerTable     = "_plainrow_state"
)

// Selects applies --tables and --exclude-tables. It leaves out the ledger of a destination that is itself captured.
func (o *Options) Selects(namespace, table string) bool {
	if namespace == ledgerNamespace || table == ledgerTable {
		return false
	}
	if o.ExcludeTables.Match(namespace, table) {
		return false
	}
	return len(o.Tables) == 0 || o.Tables.Match(namespace, table)
}
