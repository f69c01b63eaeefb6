package plainrow

import (
	"context"

	"github.com/plainrow/plainrow/internal/engine"
	"github.com/plainrow/plainrow/internal/engine/spec"
	"github.com/plainrow/plainrow/internal/inspect/overview"
)

// These take the Config of a pipeline's run, and find its state by State, To and Name. See docs/operations.md.

// StatusReport is how a pipeline stands.
type StatusReport = overview.Report

// Status disturbs no process that runs the pipeline.
func Status(ctx context.Context, config Config) (*StatusReport, error) {
	return engine.Status(ctx, spec.Config(config))
}

// ResnapshotOptions are what only Resnapshot takes.
type ResnapshotOptions struct {
	// Only holds patterns like those of Config.Tables.
	Only []string
	// Refresh sends the rows with no Truncate before them.
	Refresh bool
	// Cancel takes back the requests for these tables that no run has taken up yet.
	Cancel bool
}

// Resnapshot asks the running pipeline, or else its next run, to read tables again, once.
// It returns their names as soon as the request is stored.
func Resnapshot(ctx context.Context, config Config, options ResnapshotOptions) (tables []string, err error) {
	return engine.Resnapshot(ctx, spec.Config(config), engine.ResnapshotOptions(options))
}

// Rewind moves a stopped pipeline back to config.Start, and returns its new position.
// Its next run sends the changes from there again.
func Rewind(ctx context.Context, config Config) (position string, err error) {
	return engine.Rewind(ctx, spec.Config(config))
}

// Drop ends a stopped pipeline for good, and returns what it has removed: what the pipeline made on its source,
// and a state that an output holds. The data stays. If the state is lost, Config.Slot names the pipeline.
func Drop(ctx context.Context, config Config) (removed []string, err error) {
	return engine.Drop(ctx, spec.Config(config))
}
