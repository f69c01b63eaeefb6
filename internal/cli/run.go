package cli

import (
	"github.com/spf13/cobra"

	"github.com/plainrow/plainrow"
	"github.com/plainrow/plainrow/internal/engine/spec"
	"github.com/plainrow/plainrow/internal/source/debezium"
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

func convertCommand() *cobra.Command {
	var s settings
	var input plainrow.Input
	command := &cobra.Command{
		Use:               "convert [FILE... | kafka://HOST:PORT/TOPICS]",
		ValidArgsFunction: completeFiles,
		Short:             "Turn Debezium's or Canal's events into plain rows",
		Example: `  plainrow convert events.jsonl
  plainrow convert 'kafka://localhost:9092/debezium\.shop\..*' --to kafka://localhost:9092 --name plain
  kcat -C -b localhost -t shop.shop.orders -K '\t' | plainrow convert --catalog mysql://cdc@localhost/shop`,
		RunE: func(command *cobra.Command, files []string) error {
			if err := s.complete(command); err != nil {
				return err
			}
			input.Files, input.Stdin = files, command.InOrStdin()
			return failed(plainrow.Convert(command.Context(), input, s.Config))
		},
	}
	flags := command.Flags()
	s.addFlags(flags)
	flags.StringArrayVar(&input.Types, "types", nil, "give columns a type by hand, as `REGEX=TYPE`")
	flags.StringArrayVar(&input.JSON, "json", nil, "nest the JSON text of columns that match `REGEX`")
	flags.StringArrayVar(&input.Key, "key", nil, "name the key, as `[TABLE=]COLUMN,COLUMN`")
	flags.StringArrayVar(&input.TrustCatalog, "trust-catalog", nil,
		"confirm that the events of columns that match `REGEX` were made with the catalog's scale or precision")
	flags.StringArrayVar(&input.Databases, "databases", nil,
		"take only the events whose database, or server.database, matches `REGEX`")
	flags.BoolVar(&input.MergeDatabases, "merge-databases", false,
		"let tables of the same name from several databases or servers share a folder or a topic")
	flags.StringVar(&input.SourceTable, "source-table", "",
		"the table of events that name none, as `[DB.]TABLE` (default the name of the topic or the file)")
	flags.BoolVar(&input.Flattened, "flattened", false,
		"the events are rows from Debezium's ExtractNewRecordState, and a tombstone is a delete")
	flags.StringVar(&input.TimeZone, "time-zone", "",
		"the `ZONE` of a TIMESTAMP that comes as text with none, such as Asia/Shanghai or +08:00")
	withDefault("until", "`WHEN` to exit on Kafka input: %s (with all that the topics held at the start)",
		spec.UntilChoices).add(flags, &s.Until)
	flags.DurationVar(&s.Timeout, "timeout", 0,
		"how long a broker, or a member of the group, may be silent (default 30s)")
	withoutDefault("decimal-handling-mode", "the connector's `MODE`, for events without a schema: %s",
		debezium.DecimalModes).add(flags, &input.DecimalHandlingMode)
	withoutDefault("time-precision-mode", "the connector's `MODE`, for events without a schema: %s",
		debezium.TimeModes).add(flags, &input.TimePrecisionMode)
	withoutDefault("binary-handling-mode", "the connector's `MODE`: %s", debezium.BinaryModes).
		add(flags, &input.BinaryHandlingMode)
	annotate(flags, pairsNote, "types", "key")
	outputFlags(flags, &s.Config)
	flags.Lookup("schema-registry").Usage = "the `URL` of the schemas of Avro input, and of Avro and Protobuf on Kafka"
	return command
}
