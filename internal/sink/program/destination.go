package program

import (
	"context"
	"log/slog"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/sink"
	"github.com/plainrow/plainrow/internal/transform/decisions"
)

// id is what the state knows a program by.
const id = "program"

// Destination is a Program as an output. It is also its own sink.Connection.
type Destination struct {
	Program *Program
	Options Options
}

func (Destination) String() string { return "the Go program" }

// Needs implements sink.Destination.
func (d Destination) Needs() sink.Needs {
	return sink.Needs{OldRows: true, EarlyStop: true, Transactions: d.Options.Transactions}
}

// Encoding implements sink.Destination.
func (d Destination) Encoding(*decisions.Store, *slog.Logger) (sink.Encoding, error) {
	return changeEncoding{d.Options}, nil
}

// Connect implements sink.Destination.
func (d Destination) Connect(context.Context, *sink.Session) (sink.Connection, error) { return d, nil }

// ID implements sink.Connection.
func (Destination) ID(string) (string, error) { return id, nil }

// Open implements sink.Connection.
func (d Destination) Open(context.Context, *sink.Run) (sink.Writer, error) {
	return &writer{program: d.Program}, d.Program.rollBackEarlierRun()
}

type changeEncoding struct{ options Options }

func (changeEncoding) InfersFlags() bool { return true }

func (changeEncoding) NewPayload() sink.Payload { return new(payload) }

func (e changeEncoding) Bind(table *change.Table) (sink.Encoder, error) {
	return newChangeMaker(table, e.options), nil
}

// payload is changes on their way to the program.
type payload struct{ changes []queued }

type queued struct {
	change    Change
	tentative bool
}

func (p *payload) Recycle() bool {
	clear(p.changes)
	p.changes = p.changes[:0]
	return true
}

// Encode implements sink.Encoder.
func (m changeMaker) Encode(into sink.Payload, batch *change.Batch, changes []change.Change) error {
	p := into.(*payload)
	for i := range changes {
		c := &changes[i]
		p.changes = append(p.changes, queued{m.change(batch, c), c.Tentative})
	}
	return nil
}
