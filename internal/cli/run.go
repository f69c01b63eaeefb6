package cli

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/plainrow/plainrow"
)

func runCommand() *cobra.Command {
	return pipelineCommand(&cobra.Command{
		Use:   "run SOURCE",
		Short: "Read the existing rows, then follow the log",
		Example: `  plainrow run mysql://cdc:password@localhost:3306/shop
  plainrow run postgres://cdc@localhost/shop --tables 'orders|customers' --to ./changes
  plainrow run -c pipeline.yaml`,
	}, plainrow.Run)
}

func dropCommand() *cobra.Command {
	command := pipelineCommand(&cobra.Command{
		Use:   "drop SOURCE",
		Short: "Remove the slot and the publication that one pipeline made",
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
	// The others are accepted, so that the command line or the file of a run serves here too.
	command.Flags().VisitAll(func(flag *pflag.Flag) {
		flag.Hidden = !slices.Contains([]string{"config", "password-file", "state", "to", "slot"}, flag.Name)
	})
	command.Flags().Lookup("slot").Usage = "the `NAME` of the slot that the pipeline made, if its state is lost"
	return command
}

// pipelineCommand completes a command that takes a pipeline's settings.
func pipelineCommand(command *cobra.Command, act func(context.Context, plainrow.Config) error) *cobra.Command {
	var config plainrow.Config
	var configFile, passwordFile string
	flags := command.Flags()
	flags.SortFlags = false
	flags.StringVarP(&configFile, "config", "c", "", "read settings from this YAML `FILE`; flags win over it")
	flags.StringVar(&passwordFile, "password-file", "", "read the password from this `FILE`")
	sourceFlags(flags, &config)
	outputFlags(flags, &config)
	command.Args = cobra.MaximumNArgs(1)
	command.RunE = func(command *cobra.Command, arguments []string) (err error) {
		if configFile != "" {
			if err := loadYAML(configFile, flags, map[string]*string{"source": &config.Source, "password": &config.Password}); err != nil {
				return err
			}
		}
		if len(arguments) > 0 {
			config.Source = arguments[0]
		}
		if passwordFile != "" {
			if config.Password, err = readText(passwordFile); err != nil {
				return fmt.Errorf("--password-file: %w", err)
			}
			config.Password = strings.Trim(config.Password, "\r\n")
		}
		config.Password = cmp.Or(config.Password, os.Getenv("PLAINROW_PASSWORD"))
		config.Stdout, config.Log = command.OutOrStdout(), slog.New(slog.NewTextHandler(command.ErrOrStderr(), nil))
		if err := act(command.Context(), config); err != nil {
			return failure{err}
		}
		return nil
	}
	return command
}

func sourceFlags(flags *pflag.FlagSet, c *plainrow.Config) {
	flags.StringVar(&c.Name, "name", "", "the pipeline's `NAME` (default: the database's, else the host's)")
	flags.StringArrayVar(&c.Tables, "tables", nil, "capture tables whose whole name or db.table matches `REGEX` (default: all)")
	flags.StringArrayVar(&c.ExcludeTables, "exclude-tables", nil, "leave out tables that match `REGEX`")
	flags.StringVar(&c.Start, "start", "", "`MODE` of a first run: initial (default), snapshot, earliest, latest, timestamp:RFC3339, position:P")
	flags.StringVar(&c.Until, "until", "", "`WHEN` to exit: stopped (default), or caught-up with all that was committed before the run")
	flags.StringArrayVar(&c.Resnapshot, "resnapshot", nil, "read tables that match `REGEX` again, each after a t record")
	flags.StringVar(&c.UnloggedChanges, "unlogged-changes", "", "`ACTION` on a change that the log lacks: stop (default), resnapshot, ignore")
	flags.IntVar(&c.Parallelism, "parallelism", 0, "`N` snapshot readers (default 4)")
	flags.Uint32Var(&c.ServerID, "server-id", 0, "read MySQL's log under server id `N` (default: a random one, kept in the state)")
	flags.DurationVar(&c.Timeout, "timeout", 0, "reconnect after the server has been silent this long (default 30s)")
	flags.StringVar(&c.SpillDir, "spill-dir", "", "hold large transactions in `DIR` (default: the state's, else the temporary directory)")
	flags.StringVar(&c.Slot, "slot", "", "read PostgreSQL through this existing slot `NAME` (default: make one)")
	flags.StringVar(&c.Publication, "publication", "", "read this existing publication `NAME` (default: make one)")
	flags.BoolVar(&c.NoReread, "no-reread", false, "list unchanged TOAST values in missing_columns instead of reading them back")
}

func outputFlags(flags *pflag.FlagSet, c *plainrow.Config) {
	flags.StringArrayVar(&c.To, "to", nil, "write to `[FORMAT=]DEST`: - (default) or a directory")
	flags.StringVar(&c.State, "state", "", "keep the position in `DIR` (default: .plainrow in the first directory)")
	flags.StringVar(&c.NewOutputs, "new-outputs", "", "`ACTION` on an output that the state does not know: refuse (default), changes")
	flags.Var((*byteSize)(&c.FileSize), "file-size", "complete a file at this size (default 128MiB)")
	flags.DurationVar(&c.FileAge, "file-age", 0, "complete a file at this age (default 1m)")
	flags.StringVar(&c.Format, "format", "", "the records' `FORMAT`: flat (default)")
	flags.StringVar(&c.Decimals, "decimals", "", "`FORM` of decimals: number (default), string, double, precise")
	flags.StringVar(&c.Binary, "binary", "", "`FORM` of bytes: base64 (default), hex")
	flags.StringArrayVar(&c.Boolean, "boolean", nil, "make integer columns whose name or table.column matches `REGEX` booleans")
	flags.StringArrayVar(&c.NotBoolean, "not-boolean", nil, "keep columns that match `REGEX` integers")
	flags.BoolVar(&c.OmitNulls, "omit-nulls", false, "leave out columns that are null")
	flags.StringSliceVar(&c.Meta, "meta", nil, "metadata `FIELDS`, separated by commas, or all, or none")
	flags.StringVar(&c.MetaPrefix, "meta-prefix", "", "put `TEXT` before the names of metadata fields")
}

type byteSize int64

func (s *byteSize) Set(text string) error {
	n, err := humanize.ParseBytes(text)
	*s = byteSize(n)
	return err
}

func (s *byteSize) String() string { return fmt.Sprint(int64(*s)) }

func (*byteSize) Type() string { return "size" }
