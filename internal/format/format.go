// Package format is the contract between the pipeline and an encoding.
package format

import "github.com/plainrow/plainrow/change"

// Format makes the encoders of one encoding.
type Format interface {
	// Encoder is called once for each layout of a table. An error stops the run.
	Encoder(table *change.Table) (Encoder, error)
	// InfersFlags says whether columns become booleans without the user's naming them.
	InfersFlags() bool
}

// Encoder writes the records of one table layout. It is safe for concurrent use.
type Encoder interface {
	// Append appends one framed record.
	Append(dst []byte, batch *change.Batch, c *change.Change) []byte
}

// Skip is the Encoder of changes that a format leaves out.
type Skip struct{}

// Append implements Encoder.
func (Skip) Append(dst []byte, _ *change.Batch, _ *change.Change) []byte { return dst }
