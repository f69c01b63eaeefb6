// Package plainrow turns database changes into plain rows: flat, readable, and
// exactly the values that the database holds.
package plainrow

import (
	"context"

	"github.com/plainrow/plainrow/internal/engine"
	"github.com/plainrow/plainrow/internal/engine/spec"
	"github.com/plainrow/plainrow/internal/sink/program"
)

// Source is where changes come from: a Config, or Events.
type Source interface{ request() spec.Request }

// Run reads the source's rows and then its changes, and writes them to the
// outputs. When ctx ends, it delivers what it has read, stores its position and
// returns nil.
func Run(ctx context.Context, config Config) error { return run(ctx, config.request()) }

// Format is a program's own encoding for plainrow's outputs.
type Format interface {
	// Append appends a change's record to dst, with whatever parts it from the next.
	// On Kafka it is a message's value.
	// It is called from many goroutines and in no order, and must not keep dst. An error stops the run.
	Append(dst []byte, c Change[Row]) ([]byte, error)
	// Extension ends the names of files, as in ".txt".
	Extension() string
}

// RunWithFormat is Run or Convert with own as the format of each output that names none.
// Tables, directories and Kafka stay exactly-once.
func RunWithFormat(ctx context.Context, source Source, own Format) error {
	request := source.request()
	request.Format = &program.Format{
		Append:    func(dst []byte, c program.Change) ([]byte, error) { return own.Append(dst, publicChange(c)) },
		Extension: own.Extension(),
	}
	return run(ctx, request)
}

func run(ctx context.Context, request spec.Request) error {
	compiled, err := spec.Compile(request)
	if err != nil {
		return err
	}
	return engine.Run(ctx, compiled)
}
