package plainrow

import (
	"context"
	"time"

	"github.com/plainrow/plainrow/internal/engine"
	"github.com/plainrow/plainrow/internal/engine/spec"
	"github.com/plainrow/plainrow/internal/inspect/check"
	"github.com/plainrow/plainrow/internal/inspect/verify"
)

// CheckReport is what a run would meet. Its Err is nil unless the run would fail. See docs/operations.md.
type CheckReport = check.Report

// Check inspects the source and the outputs of config, and changes neither.
// What it finds wrong with them is in the report, not in the error.
func Check(ctx context.Context, config Config) (*CheckReport, error) {
	return engine.Check(ctx, spec.Config(config))
}

// VerifyOptions are what only Verify takes. See docs/verify.md.
type VerifyOptions struct {
	// Output is spelled as in Config.To. The default is each of those, but for standard output.
	Output string
	// Wait is how long a running pipeline may take to deliver rows that differ. The default is a minute,
	// and three times the time between commits.
	Wait time.Duration
}

// VerifyReport is how an output differs from its database. Its Err is nil if they agree.
type VerifyReport = verify.Report

// Verify replays an output of the pipeline that config describes, which may be running,
// and compares it with the database.
func Verify(ctx context.Context, config Config, options VerifyOptions) (*VerifyReport, error) {
	return engine.Verify(ctx, spec.Config(config), options.Output, options.Wait)
}
