package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/plainrow/plainrow"
	"github.com/plainrow/plainrow/internal/engine/spec"
)

func inspectionCommands() []*cobra.Command { return []*cobra.Command{checkCommand(), verifyCommand()} }

type report interface {
	String() string
	Err() error
}

// reportCommand completes a command that prints a report, and fails if that says so.
func reportCommand(command *cobra.Command, act func(context.Context, plainrow.Config) (report, error)) *cobra.Command {
	var asJSON bool
	command.Flags().BoolVar(&asJSON, "json", false, "print the report as JSON")
	return pipelineCommand(command, func(ctx context.Context, config plainrow.Config) error {
		if os.Getenv("GOGC") == "" {
			debug.SetGCPercent(100) // unlike a run, these allocate for every value
		}
		r, err := act(ctx, config)
		if err != nil {
			return err
		}
		if asJSON {
			encoder := json.NewEncoder(config.Stdout)
			encoder.SetEscapeHTML(false)
			encoder.SetIndent("", "  ")
			err = encoder.Encode(r)
		} else {
			_, err = fmt.Fprint(config.Stdout, r)
		}
		// A reader that leaves early, as head does, must not turn a failure into success.
		if failure := r.Err(); failure != nil {
			return failure
		}
		return err
	})
}

func checkCommand() *cobra.Command {
	return reportCommand(&cobra.Command{
		Use:   "check SOURCE",
		Short: "Say what a run would meet, and what every column would become",
		Long: `Say what a run with the same flags would meet: settings, privileges, outputs, and what
every column would become. It changes nothing, and exits 1 if the run would fail.`,
		Example: `  plainrow check mysql://cdc:password@localhost:3306/shop
  plainrow check postgres://cdc@localhost/shop --to avro=./lake --to kafka://localhost:9092
  plainrow check -c pipeline.yaml --json`,
	}, func(ctx context.Context, config plainrow.Config) (report, error) { return plainrow.Check(ctx, config) })
}

func verifyCommand() *cobra.Command {
	var options plainrow.VerifyOptions
	command := &cobra.Command{
		Use:               "verify SOURCE OUTPUT",
		ValidArgsFunction: completeFiles,
		Short:             "Compare an output with the database, row by row",
		Long: `Compare copied tables, or the replay of a directory or of Kafka, with the database. Give it
the flags or the file of the run, which may be running. It exits 1 unless they agree.`,
		Example: `  plainrow verify mysql://cdc:password@localhost:3306/shop ./changes
  plainrow verify postgres://cdc@localhost/shop kafka://localhost:9092 --tables orders
  plainrow verify mysql://cdc@localhost/shop iceberg=./lake
  plainrow verify -c pipeline.yaml --json`,
	}
	command.Flags().DurationVar(&options.Wait, "wait", 0,
		"give a running pipeline this long to deliver rows that differ (default 1m; 4m for a lake)")
	reportCommand(command, func(ctx context.Context, config plainrow.Config) (report, error) {
		return plainrow.Verify(ctx, config, options)
	})
	withSource := command.RunE
	command.Args = cobra.MaximumNArgs(2)
	command.RunE = func(command *cobra.Command, arguments []string) error {
		// A file may give the source, the output or both.
		if last := len(arguments) - 1; last == 1 || last == 0 && !spec.IsDatabaseURL(arguments[0]) {
			options.Output, arguments = arguments[last], arguments[:last]
		}
		return withSource(command, arguments)
	}
	return command
}
