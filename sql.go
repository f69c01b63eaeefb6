package plainrow

import (
	"context"

	"github.com/plainrow/plainrow/internal/engine"
	"github.com/plainrow/plainrow/internal/engine/spec"
)

// Script is Flink SQL: tables of Flink CDC's connectors, and queries on them. See docs/sql.md.
type Script struct {
	Text string
	// Name is that of its file, for errors.
	Name string
	// AsTable shows what goes to Config.Stdout as a table instead of flat JSON.
	AsTable bool
}

// SQL runs a script as Run does a pipeline. The script names the source, the
// tables and the outputs of INSERT INTO. The results of a SELECT go to config.To.
func SQL(ctx context.Context, s Script, config Config) error {
	compiled, err := spec.CompileScript(spec.Script(s), spec.Config(config))
	if err != nil {
		return err
	}
	return engine.Run(ctx, compiled)
}

// FlinkJob splits a script into a pipeline file for each database, which writes its tables to
// Kafka, and a Flink job that runs the script on those topics. The job comes last.
// Of config, only To, Name, Start, the passwords, Timeout and Log may be set.
func FlinkJob(ctx context.Context, s Script, config Config) ([]File, error) {
	files, err := engine.FlinkJob(ctx, spec.Script(s), spec.Config(config))
	return publicFiles(files), err
}
