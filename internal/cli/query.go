package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/plainrow/plainrow"
	"github.com/plainrow/plainrow/internal/base/durable"
	"github.com/plainrow/plainrow/internal/base/textfile"
	"github.com/plainrow/plainrow/internal/engine"
)

func queryCommands() []*cobra.Command { return []*cobra.Command{sqlCommand(), schemaCommand()} }

func schemaCommand() *cobra.Command {
	var consumer, folder string
	command := pipelineCommand(&cobra.Command{
		Use:   "schema SOURCE --for flink|hive|avro|protobuf",
		Short: "Print the schema that a consumer needs",
		Example: `  plainrow schema mysql://cdc@localhost/shop --for flink --to kafka://localhost:9092
  plainrow schema -c pipeline.yaml --for hive
  plainrow schema -c pipeline.yaml --for protobuf --out proto`,
	}, func(ctx context.Context, config plainrow.Config) error {
		if folder == "" {
			return plainrow.Schema(ctx, consumer, config)
		}
		files, err := plainrow.SchemaFiles(ctx, consumer, config)
		if err != nil {
			return err
		}
		return writeFiles(files, folder, config.Log)
	})
	command.Flags().StringVar(&folder, "out", "", "write a file for each table into `DIR` instead of printing")
	annotate(command.Flags(), directoryNote, "out")
	withoutDefault("for", "the `CONSUMER`: %s", engine.Consumers).add(command.Flags(), &consumer)
	return command
}

func sqlCommand() *cobra.Command {
	var path, consumer, folder string
	command := pipelineCommand(&cobra.Command{
		Use:               "sql -f FILE",
		ValidArgsFunction: completeFiles,
		Short:             "Run Flink CDC's CREATE TABLE, and SELECT or INSERT INTO on it",
		Example: `  plainrow sql -f orders.sql
  plainrow sql -f revenue.sql --for flink --to kafka://localhost:9092`,
	}, func(ctx context.Context, config plainrow.Config) error {
		script, err := readScript(path)
		switch {
		case err != nil:
		case strings.EqualFold(consumer, "flink"):
			return writeJob(ctx, script, config, folder)
		case consumer != "" || folder != "":
			err = errors.New("--for takes flink, and --out goes with it")
		default:
			script.AsTable = isTerminal(config.Stdout)
			return plainrow.SQL(ctx, script, config)
		}
		return &plainrow.ConfigError{Err: err}
	})
	flags := command.Flags()
	flags.VisitAll(func(flag *pflag.Flag) {
		flag.Hidden = slices.Contains([]string{"tables", "where", "columns", "boolean", "not-boolean"}, flag.Name)
	})
	flags.StringVarP(&path, "file", "f", "", "read the script from `FILE`, or - for standard input")
	flags.StringVar(&consumer, "for", "",
		"with `flink`, write a pipeline file and a Flink job instead of running the script")
	flags.StringVar(&folder, "out", "", "put the files of --for flink into `DIR` (default: the working directory)")
	annotate(flags, fileNote, "file")
	annotate(flags, directoryNote, "out")
	return command
}

func readScript(path string) (script plainrow.Script, err error) {
	switch path {
	case "":
		return script, errors.New("name the script with -f FILE")
	case "-":
		script.Text, err = textfile.Read("/dev/stdin")
	default:
		script.Name = path
		script.Text, err = textfile.Read(path)
	}
	return script, err
}

func writeJob(ctx context.Context, script plainrow.Script, config plainrow.Config, folder string) error {
	files, err := plainrow.FlinkJob(ctx, script, config)
	if err != nil {
		return err
	}
	return writeFiles(files, folder, config.Log)
}

// writeFiles leaves a file alone that says something else, since the user may have edited it.
func writeFiles(files []plainrow.File, folder string, log *slog.Logger) error {
	for _, file := range files {
		path := filepath.Join(folder, file.Name)
		text, err := os.ReadFile(path)
		if err == nil && string(text) != file.Text {
			return fmt.Errorf("%s exists and says something else; "+
				"remove it, or choose another directory with --out", path)
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	if err := os.MkdirAll(filepath.Clean(folder), 0o777); err != nil {
		return err
	}
	for _, file := range files {
		path := filepath.Join(folder, file.Name)
		if err := durable.WriteFile(path, []byte(file.Text)); err != nil {
			return err
		}
		log.Info("wrote " + path)
	}
	return nil
}
