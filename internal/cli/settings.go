package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/plainrow/plainrow"
	"github.com/plainrow/plainrow/internal/base/decimal"
	"github.com/plainrow/plainrow/internal/base/textfile"
	"github.com/plainrow/plainrow/internal/engine/spec"
	"github.com/plainrow/plainrow/internal/format"
	"github.com/plainrow/plainrow/internal/format/compression"
	"github.com/plainrow/plainrow/internal/source"
)

// settings is a pipeline's configuration on its way from flags, the YAML file and the environment.
type settings struct {
	plainrow.Config
	file, passwordFile, toPasswordFile string
}

func (s *settings) addFlags(flags *pflag.FlagSet) {
	flags.SortFlags = false
	flags.StringVarP(&s.file, "config", "c", "", "read settings from this YAML `FILE`; flags win over it")
	flags.StringVar(&s.passwordFile, "password-file", "", "read the password from this `FILE`")
	flags.StringVar(&s.toPasswordFile, "to-password-file", "",
		"read the password of a database in --to, or the secret of an Iceberg catalog, from this `FILE`")
	flags.StringVar(&s.PasswordCommand, "password-command", "",
		"run this shell `COMMAND` at each connect, and use what it prints as the password")
	flags.StringVar(&s.ToPasswordCommand, "to-password-command", "",
		"the same `COMMAND` for a database in --to")
	flags.StringVar(&s.Name, "name", "",
		"the pipeline's `NAME` (default: the database's, else the host's; on convert, the event's)")
	flags.StringArrayVar(&s.Tables, "tables", nil,
		"capture tables whose whole name or db.table matches `REGEX` (default: all)")
	flags.StringArrayVar(&s.ExcludeTables, "exclude-tables", nil, "leave out tables that match `REGEX`")
	flags.StringVar(&s.Catalog, "catalog", "",
		"take types and comments from the Hive Metastore at `URL`; on convert, also from a database")
	flags.StringArrayVar(&s.CatalogTables, "catalog-tables", nil,
		"name a table's counterpart in the catalog, as `REGEX=DB.TABLE`")
	flags.StringVar(&s.Where, "where", "", "keep the rows for which the SQL `CONDITION` holds")
	flags.StringVar(&s.Columns, "columns", "", "write this SQL select `LIST` instead of all columns")
	flags.StringVar(&s.Metrics, "metrics", "", "serve Prometheus metrics, health and readiness on `ADDRESS`")
	annotate(flags, fileNote, "config", "password-file", "to-password-file")
	annotate(flags, pairsNote, "catalog-tables")
}

func (s *settings) complete(command *cobra.Command) (err error) {
	if s.file != "" {
		if err := loadYAML(s.file, command.Flags(), &s.Config); err != nil {
			return err
		}
	}
	if s.Password, err = choosePassword(s.passwordFile, s.Password, "PLAINROW_PASSWORD"); err != nil {
		return fmt.Errorf("--password-file: %w", err)
	}
	if s.ToPassword, err = choosePassword(s.toPasswordFile, s.ToPassword, "PLAINROW_TO_PASSWORD"); err != nil {
		return fmt.Errorf("--to-password-file: %w", err)
	}
	s.KafkaPassword = os.Getenv("PLAINROW_KAFKA_PASSWORD")
	s.Stdout = command.OutOrStdout()
	s.attach(command.ErrOrStderr())
	return nil
}

// choosePassword takes the first that is given: that of a file, of the YAML file, or of the environment.
func choosePassword(path, fromYAML, variable string) (string, error) {
	password := fromYAML
	if path != "" {
		text, err := textfile.ReadSecret(path)
		if err != nil {
			return "", err
		}
		password = strings.Trim(text, "\r\n")
	}
	return cmp.Or(password, os.Getenv(variable)), nil
}

// pipelineCommand completes a command that takes a database's URL and a pipeline's settings.
func pipelineCommand(command *cobra.Command, act func(context.Context, plainrow.Config) error) *cobra.Command {
	var s settings
	s.addFlags(command.Flags())
	sourceFlags(command.Flags(), &s.Config)
	outputFlags(command.Flags(), &s.Config)
	command.Args = cobra.MaximumNArgs(1)
	command.RunE = func(command *cobra.Command, arguments []string) error {
		if err := s.complete(command); err != nil {
			return err
		}
		if len(arguments) > 0 {
			s.Source = arguments[0]
		}
		return failed(act(command.Context(), s.Config))
	}
	return command
}

func sourceFlags(flags *pflag.FlagSet, c *plainrow.Config) {
	withDefault("start", "`MODE` of a first run: %s", source.StartChoices).add(flags, &c.Start)
	withDefault("until", "`WHEN` to exit: %s (with all that was committed before the run)", spec.UntilChoices).
		add(flags, &c.Until)
	flags.StringArrayVar(&c.Resnapshot, "resnapshot", nil,
		"read tables that match `REGEX` again, each after a t record")
	withDefault("unlogged-changes", "`[TABLE=]ACTION` on a change that the log lacks: %s", source.UnloggedPolicies).
		addPerTable(flags, &c.UnloggedChangesIn)
	withDefault("rewrites", "`[TABLE=]ACTION` on a schema change that rewrites rows: %s", source.RewritePolicies).
		addPerTable(flags, &c.Rewrites)
	flags.IntVar(&c.Parallelism, "parallelism", 0, "`N` snapshot readers (default 4)")
	flags.Uint32Var(&c.ServerID, "server-id", 0,
		"read MySQL's log under server id `N` (default: a random one, kept in the state)")
	flags.DurationVar(&c.Timeout, "timeout", 0, "reconnect after the server has been silent this long (default 30s)")
	flags.StringVar(&c.SpillDir, "spill-dir", "",
		"hold large transactions in `DIR` (default: the state's, else the temporary directory)")
	flags.StringVar(&c.Slot, "slot", "", "read PostgreSQL through this existing slot `NAME` (default: make one)")
	flags.StringVar(&c.Publication, "publication", "", "read this existing publication `NAME` (default: make one)")
	flags.BoolVar(&c.NoReread, "no-reread", false,
		"list unchanged TOAST values in missing_columns instead of reading them back")
	flags.BoolVar(&c.SetReplicaIdentity, "set-replica-identity", false,
		"give PostgreSQL tables that lack a replica identity one, now and later")
	annotate(flags, directoryNote, "spill-dir")
}

func outputFlags(flags *pflag.FlagSet, c *plainrow.Config) {
	flags.StringArrayVar(&c.To, "to", nil, "write to `[FORMAT=]DEST`: - (default), a directory, s3://BUCKET/PREFIX, "+
		"kafka://HOST:PORT, or the tables of postgres://USER@HOST/DB, mysql://USER@HOST/DB, "+
		"clickhouse://USER@HOST/DB, iceberg=DIR or iceberg=https://CATALOG")
	flags.Var(routeFlag{routes: &c.Routes}, "route",
		"give tables another name, as `REGEX=NAMESPACE.TABLE`, with {db}, {schema}, {namespace}, {table} and $1")
	flags.Var(routeFlag{routes: &c.Routes, merges: true}, "merge",
		"put tables into one, with the column _shard, as `REGEX=NAMESPACE.TABLE`")
	withDefault("merge-keys", "the `KEYS` of merged tables: %s (_shard is not part of the key)", spec.MergeKeysChoices).
		add(flags, &c.MergeKeys)
	flags.StringVar(&c.State, "state", "",
		"keep the position in `DIR` (default: .plainrow in the first directory; "+
			"an output to Kafka, a database or a lake holds it instead)")
	flags.BoolVar(&c.Reconfigure, "reconfigure", false,
		"accept settings that differ from the state's, and read again the tables that they change")
	withDefault("new-outputs", "`ACTION` on an output that the state does not know: %s", spec.NewOutputsChoices).
		add(flags, &c.NewOutputs)
	withDefault("deletes", "`ACTION` on a deleted row in a table of --to: %s (marked with _deleted)",
		spec.DeletesChoices).add(flags, &c.Deletes)
	flags.DurationVar(&c.CommitEvery, "commit-every", 0,
		"commit changes this often (default: every minute with Iceberg; every 10s with S3; "+
			"every 1s with ClickHouse; promptly to Kafka and other databases; else every 500ms)")
	flags.DurationVar(&c.KeepSnapshots, "keep-snapshots", 0,
		"keep an Iceberg table's earlier snapshots for this long (default 2h)")
	flags.Var((*byteSize)(&c.FileSize), "file-size", "complete a file at this size (default 128MiB)")
	flags.DurationVar(&c.FileAge, "file-age", 0, "complete a file at this age (default 1m)")
	withDefault("format", "the records' `FORMAT`: %s", spec.Formats).add(flags, &c.Format)
	withoutDefault("compression", "the `CODEC` of files: %s (default none; zstd for parquet)", compression.Codecs).
		add(flags, &c.Compression)
	flags.StringVar(&c.SchemaRegistry, "schema-registry", "",
		"register the schemas of Avro and Protobuf on Kafka at `URL`")
	flags.StringVar(&c.DeadLetter, "dead-letter", "",
		"append bad events, and records too large for Kafka, to `FILE` instead of stopping")
	flags.BoolVar(&c.NoCSVGuard, "no-csv-guard", false, "csv: put no ' before text that a spreadsheet would run")
	flags.Var((*keyPath)(&c.MaskKey), "mask-key",
		"encrypt telephone and identity card columns with the keys in `FILE`, from plainrow keygen")
	flags.StringArrayVar(&c.Mask, "mask", nil,
		"also mask columns, as `REGEX[=METHOD]`: encrypt (default), random, hash, redact, drop")
	flags.StringArrayVar(&c.MaskJSON, "mask-json", nil, "also mask members of JSON documents, as `REGEX[=METHOD]`")
	flags.StringArrayVar(&c.NoMask, "no-mask", nil, "leave columns and members that match `REGEX` in the clear")
	withDefault("decimals", "`FORM` of decimals: %s", decimal.Forms).add(flags, &c.Decimals)
	withDefault("binary", "`FORM` of bytes: %s", spec.BinaryChoices).add(flags, &c.Binary)
	withDefault("zero-dates", "`FORM` of a date such as 0000-00-00: %s", spec.ZeroDatesChoices).add(flags, &c.ZeroDates)
	flags.StringArrayVar(&c.Boolean, "boolean", nil,
		"make integer columns whose name or table.column matches `REGEX` booleans")
	flags.StringArrayVar(&c.NotBoolean, "not-boolean", nil, "keep columns that match `REGEX` integers")
	flags.BoolVar(&c.OmitNulls, "omit-nulls", false, "leave out columns that are null")
	flags.StringSliceVar(&c.Meta, "meta", nil, "metadata `FIELDS`, separated by commas, or all, or none")
	flags.StringVar(&c.MetaPrefix, "meta-prefix", "", "put `TEXT` before the names of metadata fields")
	flags.BoolVar(&c.IncludeBefore, "include-before", false,
		"give each update the fields before (the old row) and changed_columns")
	flags.BoolVar(&c.IncludeTransactions, "include-transactions", false,
		"add the fields source_transaction_row and source_transaction_last")
	flags.BoolVar(&c.IncludeSchema, "include-schema", false, "debezium: wrap each event with its schema")
	flags.BoolVar(&c.IncludeKeys, "include-keys", false, "debezium: write key, tab and value, and tombstones")
	flags.BoolVar(&c.IncludeSchemaChanges, "include-schema-changes", false,
		"write an s record for each change of a table's columns; debezium: an event for each DDL statement")
	withDefault("truncates", "debezium, canal, and Kafka input: `ACTION` on a t record: %s",
		format.TruncatePolicies).add(flags, &c.Truncates)
	annotate(flags, fileNote, "dead-letter", "mask-key")
	annotate(flags, directoryNote, "to", "state")
	annotate(flags, pairsNote, "to", "route", "merge", "mask", "mask-json")
}

// keyPath refuses an empty path, as from an empty variable, which would turn masking off.
type keyPath string

func (p *keyPath) Set(text string) error {
	if text == "" {
		return errors.New("the path is empty; to mask nothing, leave it out")
	}
	*p = keyPath(text)
	return nil
}

func (p *keyPath) String() string { return string(*p) }

func (*keyPath) Type() string { return "string" }

type byteSize int64

func (s *byteSize) Set(text string) error {
	n, err := humanize.ParseBytes(text)
	*s = byteSize(n)
	return err
}

func (s *byteSize) String() string { return fmt.Sprint(int64(*s)) }

func (*byteSize) Type() string { return "size" }
