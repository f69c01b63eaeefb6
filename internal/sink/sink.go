// Package sink is the contract between a pipeline and the places that it writes to.
//
// An output passes through three stages, and each is a type of its own:
//
//	Destination  a --to that is parsed, and has touched nothing
//	Connection   it has been reached, and nothing is changed there
//	Writer       it is this run's to write
//
// Its Encoding needs no server, so that check and schema can use it too.
// The package testenv/contract has the tests that every destination must pass.
package sink

import (
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"net/url"
	"time"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/base/secret"
	"github.com/plainrow/plainrow/internal/format/compression"
	"github.com/plainrow/plainrow/internal/pipeline/state"
	"github.com/plainrow/plainrow/internal/transform/decisions"
)

// Parse reads an address of --to. It returns nil, and no error, for one of another kind.
type Parse func(address string, options Options) (Destination, error)

// Options are the settings that destinations may heed.
type Options struct {
	// Name is the pipeline's.
	Name string
	// Format is for destinations of records.
	Format  Format
	Timeout time.Duration
	Log     *slog.Logger

	Stdout   io.Writer
	FileSize int64
	FileAge  time.Duration
	// Compression is for files, unless their format has a Finish.
	Compression compression.Codec
	// OtherFormats has those with a Finish, for the files that a run with other settings has left.
	OtherFormats []Format

	KafkaPassword  string
	SchemaRegistry string

	// These are for destinations that hold tables. Password is used if the address has none.
	Password string
	// PasswordCommand, if set, takes the place of Password for a database.
	PasswordCommand secret.Command
	KeepsDeleted    bool
	SpillDir        string

	// These take a source table's name, and give the text of its setting, or "". See table.ParseTerms.
	PartitionBy, OrderBy func(namespace, table string) string
	// KeepSnapshots is for a lake.
	KeepSnapshots time.Duration
}

// Destination is one output. It never changes, so a run and its dry run share it.
type Destination interface {
	Needs() Needs
	// Encoding keeps the choices that must outlast the run in made.
	Encoding(made *decisions.Store, log *slog.Logger) (Encoding, error)
	// Connect fails if the output cannot be reached. The connection lasts as long as the session.
	Connect(ctx context.Context, session *Session) (Connection, error)
	// String names the output in messages, and has no password.
	String() string
}

// Encoding turns changes into what one destination's Writer takes. It touches no server.
type Encoding interface {
	// Bind is called for each layout of a table, in the order of their first changes, and maybe again later.
	// The table of a Truncate has no columns. One that HoldsDefinitions comes if any output needs Definitions.
	// An error stops the run.
	Bind(table *change.Table) (Encoder, error)
	// NewPayload is called from many goroutines at once.
	NewPayload() Payload
	// InfersFlags says whether columns become booleans without the user's naming them.
	InfersFlags() bool
}

// Encoder is an Encoding for one layout. It runs on all cores at once.
type Encoder interface {
	// Encode adds at least one change to a payload. It must copy what it keeps of the batch.
	// An error stops the run.
	Encode(into Payload, batch *change.Batch, changes []change.Change) error
}

// Payload is encoded changes on their way to a Writer, which knows its real type.
type Payload interface {
	// Recycle empties the payload, and reports whether its memory is worth keeping.
	Recycle() bool
}

// Connection is a destination that has been reached.
type Connection interface {
	// ID returns the id by which the state knows the output, and changes nothing.
	// It fails if the output is not the pipeline's to write.
	ID(pipeline string) (string, error)
	// Open makes the output the run's own. It comes after the state was taken.
	// ctx ends when the run is asked to stop.
	Open(ctx context.Context, run *Run) (Writer, error)
}

// Run is what a Connection is told of the run that is to write to it.
type Run struct {
	// State is the stored one, or that of a pipeline that has not run.
	State state.State
	// Stateless says that no later run goes on from this one, so that nothing needs to outlast a crash.
	Stateless bool
	// TakesOver says that the run fences an earlier process, which may be slow to let go of an output.
	TakesOver bool
	// Tables lists the selected tables, with their Targets. It gives none if the source cannot tell.
	Tables func() []*change.Table
	// Layouts lists them as this output gets them, after masks, queries and routes.
	Layouts func() []*change.Table
	// Source is nil unless the run reads a database.
	Source *Source
}

// Source is what an output may know of the database that a run reads.
type Source struct {
	// URL has the password.
	URL *url.URL
	// Selects applies --tables and --exclude-tables.
	Selects func(namespace, table string) bool
	// ReadsAgain reports whether this run begins by reading a table again, after a Truncate.
	ReadsAgain func(namespace, table string) bool
	// ReadsAllAgain says that it does so for every table.
	ReadsAllAgain bool
	// FollowsRewrites reports whether a table is read again when a schema change rewrites its rows.
	FollowsRewrites func(namespace, table string) bool
}

// Writer delivers one run's payloads to one output. Only one goroutine uses it.
//
// A checkpoint has two phases: every writer prepares, the pipeline stores what they return
// with the position, and every writer publishes. A crash may fall between any two calls.
// A run with no state makes the same calls, and keeps the shares in memory.
//
// The contexts end some time after the run is asked to stop, so that a stop can still deliver.
// Where commits are costly or on time, that time begins again after each call, and with each grace.Renew.
type Writer interface {
	// ID is what the state knows the output by.
	ID() string
	// Restore returns to the checkpoint whose Prepare gave unfinished, and marks all that is left as ready
	// to publish. It is called at the start, and at the end to drop what followed the last checkpoint.
	// unfinished is also nil for an output that no checkpoint knows yet.
	Restore(ctx context.Context, unfinished json.RawMessage) error
	// Write must not keep the payload, which may be empty.
	Write(ctx context.Context, payload Payload) error
	// Prepare makes all that was written durable.
	Prepare(ctx context.Context) (unfinished json.RawMessage, err error)
	Publish(ctx context.Context) error
	// Due reports whether the writer wants a checkpoint even if nothing has changed. It is asked after each unit.
	// The checkpoint waits for Needs.CommitEvery, unless the writer's own commits are the costly ones.
	Due() bool
	// MayRepeat reports whether what was written after the last checkpoint survives a crash.
	MayRepeat() bool
	Close() error
}
