package cli

import (
	"context"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/plainrow/plainrow"
)

// operatingCommands are about a pipeline that has run.
func operatingCommands() []*cobra.Command {
	return []*cobra.Command{statusCommand(), resnapshotCommand(), rewindCommand(), dropCommand()}
}

// showOnly hides the flags that do not help to find the state, but for some. They are still accepted,
// so that the command line or the file of a run serves here too.
func showOnly(command *cobra.Command, own ...string) *cobra.Command {
	finding := []string{
		"config", "state", "to", "name", "mask-key",
		"password-file", "to-password-file", "password-command", "to-password-command",
	}
	shown := slices.Concat(own, finding)
	command.Flags().VisitAll(func(flag *pflag.Flag) { flag.Hidden = !slices.Contains(shown, flag.Name) })
	return command
}

func statusCommand() *cobra.Command {
	command := reportCommand(&cobra.Command{
		Use:   "status SOURCE",
		Short: "Say whether a pipeline runs, how far behind it is, and why it last stopped",
		Example: `  plainrow status mysql://cdc@localhost/shop --to ./changes
  plainrow status -c pipeline.yaml --json`,
	}, func(ctx context.Context, config plainrow.Config) (report, error) { return plainrow.Status(ctx, config) })
	return showOnly(command, "json")
}

func resnapshotCommand() *cobra.Command {
	var options plainrow.ResnapshotOptions
	command := &cobra.Command{
		Use:   "resnapshot SOURCE --only REGEX",
		Short: "Ask a pipeline to read some tables again",
		Long: `Ask the running pipeline, or else its next run, to read some tables again, once.
The changes of the other tables keep flowing.`,
		Example: `  plainrow resnapshot mysql://cdc@localhost/shop --to ./changes --only orders
  plainrow resnapshot -c pipeline.yaml --only 'customer_.*' --refresh`,
	}
	command.Flags().StringArrayVar(&options.Only, "only", nil, "read the tables that match `REGEX` again")
	command.Flags().BoolVar(&options.Refresh, "refresh", false,
		"send the rows with no t record, so that no table is emptied first")
	command.Flags().BoolVar(&options.Cancel, "cancel", false, "take back the requests for these tables that still wait")
	pipelineCommand(command, func(ctx context.Context, config plainrow.Config) error {
		_, err := plainrow.Resnapshot(ctx, config, options)
		return err
	})
	return showOnly(command, "only", "refresh", "cancel")
}

func rewindCommand() *cobra.Command {
	command := pipelineCommand(&cobra.Command{
		Use:   "rewind SOURCE --start PLACE",
		Short: "Move a stopped pipeline back, so that its next run sends changes again",
		Example: `  plainrow rewind mysql://cdc@localhost/shop --to ./changes --start position:binlog.000002:1534
  plainrow rewind -c pipeline.yaml --start timestamp:2024-01-02T03:04:05Z`,
	}, func(ctx context.Context, config plainrow.Config) error {
		_, err := plainrow.Rewind(ctx, config)
		return err
	})
	// The key start of a YAML file is about the first run.
	_ = command.MarkFlagRequired("start") // it fails only for a flag that is not there
	start := command.Flags().Lookup("start")
	start.Usage = "the `PLACE` to go back to: position:P, timestamp:TIME, gtid:SET or earliest"
	return showOnly(command, "start")
}

func dropCommand() *cobra.Command {
	command := pipelineCommand(&cobra.Command{
		Use:   "drop SOURCE",
		Short: "End a stopped pipeline for good, and leave its data",
		Long: `End a stopped pipeline for good. This removes its slot and publication on PostgreSQL, and its
state from Kafka, a database, a lake or a bucket. Tables, topics and files stay.`,
		Example: `  plainrow drop postgres://cdc@localhost/shop --to ./changes
  plainrow drop postgres://cdc@localhost/shop --slot shop_plainrow_k3vq7m2xw5ha
  plainrow drop -c pipeline.yaml`,
	}, func(ctx context.Context, config plainrow.Config) error {
		removed, err := plainrow.Drop(ctx, config)
		for _, what := range removed {
			config.Log.Info("removed " + what)
		}
		if err == nil && removed == nil {
			config.Log.Info("this pipeline has nothing on the server")
		}
		return err
	})
	command.Flags().Lookup("slot").Usage = "the `NAME` of the slot that the pipeline made, if its state is lost"
	return showOnly(command, "slot")
}
