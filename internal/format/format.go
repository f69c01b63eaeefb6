// Package format is the contract between the pipeline and an encoding.
package format

import (
	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/format/record"
)

// Format makes the encoders of one encoding.
type Format interface {
	// Encoder is called once for each layout of a table, in the order of their first changes. An error stops the run.
	Encoder(table *change.Table) (Encoder, error)
	// InfersFlags says whether columns become booleans without the user's naming them.
	InfersFlags() bool
}

// Encoder writes the records of one table layout. It is safe for concurrent use.
type Encoder interface {
	// Encode appends at least one change to a set. An error stops the run.
	Encode(into *record.Set, batch *change.Batch, changes []change.Change) error
}

// Framing is what an output asks of a format.
type Framing struct {
	// Keyed asks for Messages instead of a Stream.
	Keyed      bool
	Tombstones bool
}

// Skip is the Encoder of changes that a format leaves out.
type Skip struct{}

// Encode implements Encoder.
func (Skip) Encode(*record.Set, *change.Batch, []change.Change) error { return nil }
