// Package grid shows changes as a table on a terminal.
package grid

import (
	"context"
	"io"
	"log/slog"

	"github.com/plainrow/plainrow/internal/format/jsonvalue"
	"github.com/plainrow/plainrow/internal/sink"
	"github.com/plainrow/plainrow/internal/sink/stdout"
	"github.com/plainrow/plainrow/internal/transform/decisions"
)

// Destination is a terminal. To the state it is standard output.
type Destination struct {
	Terminal io.Writer
	Style    jsonvalue.Style
}

func (Destination) String() string { return stdout.Destination{}.String() }

// Needs implements sink.Destination.
func (Destination) Needs() sink.Needs { return sink.Needs{} }

// Encoding implements sink.Destination.
func (d Destination) Encoding(*decisions.Store, *slog.Logger) (sink.Encoding, error) {
	return encoding{d.Style}, nil
}

// Connect implements sink.Destination.
func (d Destination) Connect(_ context.Context, session *sink.Session) (sink.Connection, error) {
	return connection{d.Terminal, session.Log}, nil
}

type connection struct {
	terminal io.Writer
	log      *slog.Logger
}

func (connection) ID(string) (string, error) { return stdout.ID, nil }

func (c connection) Open(ctx context.Context, run *sink.Run) (sink.Writer, error) {
	return &writer{Writer: stdout.NewWriter(ctx, c.terminal, c.log, run)}, nil
}
