// Package sink is the contract between the pipeline and an output.
package sink

import (
	"context"
	"encoding/json"
	"log/slog"

	"github.com/plainrow/plainrow/internal/format/record"
)

// Sink is one output. A checkpoint has two phases: every sink prepares, the
// pipeline stores what they return with the position, and every sink publishes.
type Sink interface {
	// Claim returns the id by which the state knows this output. It fails if the
	// output belongs to another pipeline.
	Claim(pipeline string) (string, error)
	// Restore returns to the checkpoint whose Prepare gave unfinished, and marks
	// all that is left as ready to publish.
	Restore(unfinished json.RawMessage) error
	Write(*record.Set) error
	// Prepare makes all that was written durable.
	Prepare() (unfinished json.RawMessage, err error)
	Publish() error
	// Due reports whether the sink wants a checkpoint even if nothing has changed.
	Due() bool
	// MayRepeat reports whether records written after the last checkpoint survive a crash.
	MayRepeat() bool
	Close() error
	String() string
}

// Stopper is a Sink whose Write may wait for a reader without limit.
type Stopper interface {
	// StopWith makes a Write fail that stays blocked after ctx has ended.
	StopWith(ctx context.Context, log *slog.Logger)
}
