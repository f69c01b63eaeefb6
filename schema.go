package plainrow

import (
	"context"

	"github.com/plainrow/plainrow/internal/engine"
	"github.com/plainrow/plainrow/internal/engine/spec"
)

// File is a generated file.
type File struct{ Name, Text string }

// Schema writes to config.Stdout what a consumer needs to read the first output of a
// pipeline: statements for "flink" or "hive", or the schemas of "avro" or "protobuf".
// It refuses several .proto files, which cannot be joined.
func Schema(ctx context.Context, consumer string, config Config) error {
	return engine.Schema(ctx, consumer, spec.Config(config))
}

// SchemaFiles is Schema with a file for each table.
func SchemaFiles(ctx context.Context, consumer string, config Config) ([]File, error) {
	files, err := engine.SchemaFiles(ctx, consumer, spec.Config(config))
	return publicFiles(files), err
}

func publicFiles(files []engine.File) (public []File) {
	for _, file := range files {
		public = append(public, File(file))
	}
	return public
}
