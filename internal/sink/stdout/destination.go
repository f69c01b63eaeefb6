package stdout

import (
	"context"
	"io"
	"log/slog"

	"github.com/plainrow/plainrow/internal/sink"
)

// ID is what the state knows standard output by.
const ID = "-"

// Destination is standard output.
type Destination struct {
	sink.Records
	Stream io.Writer
	// header is shared by the runs of one process, which all write to the same stream.
	header *header
}

// Parse implements sink.Parse.
func Parse(address string, o sink.Options) (sink.Destination, error) {
	if address != "-" {
		return nil, nil
	}
	if err := o.Format.RequireStream("standard output"); err != nil {
		return nil, err
	}
	return Destination{Records: sink.Records{Format: o.Format}, Stream: o.Stdout, header: new(header)}, nil
}

func (Destination) String() string { return "standard output" }

// Connect implements sink.Destination.
func (d Destination) Connect(_ context.Context, session *sink.Session) (sink.Connection, error) {
	return connection{d.Stream, d.header, session.Log}, nil
}

type connection struct {
	stream io.Writer
	header *header
	log    *slog.Logger
}

func (connection) ID(string) (string, error) { return ID, nil }

func (c connection) Open(ctx context.Context, run *sink.Run) (sink.Writer, error) {
	w := NewWriter(ctx, c.stream, c.log, run)
	w.header = c.header
	return w, nil
}
