package plainrow

import (
	"context"
	"io"

	"github.com/plainrow/plainrow/internal/engine/spec"
)

// Input describes Debezium's or Canal's events for Convert. Each field is the flag of the
// same name. See docs/debezium.md.
type Input struct {
	// Files are read in order. None, or "-", means Stdin. One kafka:// URL stands for the topics that it names.
	Files []string
	// Stdin defaults to os.Stdin.
	Stdin            io.Reader
	Types, JSON, Key []string
	TrustCatalog     []string

	Databases      []string
	MergeDatabases bool
	SourceTable    string

	Flattened bool
	TimeZone  string

	DecimalHandlingMode, TimePrecisionMode, BinaryHandlingMode string
}

// Convert writes Debezium's or Canal's events to the outputs of config, whose Source must be empty.
func Convert(ctx context.Context, input Input, config Config) error {
	return run(ctx, Events{input, config}.request())
}

// Events is Debezium's events as a Source, with the arguments of Convert.
type Events struct {
	Input  Input
	Config Config
}

func (e Events) request() spec.Request {
	return spec.Request{Config: spec.Config(e.Config), Events: new(spec.Input(e.Input))}
}
