package plainrow

import (
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/plainrow/plainrow/internal/base/decimal"
	"github.com/plainrow/plainrow/internal/external/kafka"
	"github.com/plainrow/plainrow/internal/format"
	"github.com/plainrow/plainrow/internal/format/avro"
	"github.com/plainrow/plainrow/internal/format/csv"
	"github.com/plainrow/plainrow/internal/format/debezium"
	"github.com/plainrow/plainrow/internal/format/fields"
	"github.com/plainrow/plainrow/internal/format/flat"
	"github.com/plainrow/plainrow/internal/format/jsonvalue"
	"github.com/plainrow/plainrow/internal/format/protobuf"
	"github.com/plainrow/plainrow/internal/pipeline"
	"github.com/plainrow/plainrow/internal/sink/files"
	kafkasink "github.com/plainrow/plainrow/internal/sink/kafka"
	"github.com/plainrow/plainrow/internal/sink/stdout"
)

var (
	formats    = []string{"flat", "debezium", "avro", "protobuf", "csv"}
	extensions = map[string]string{"flat": ".jsonl", "debezium": ".jsonl", "avro": ".avro", "protobuf": ".pb", "csv": ".csv"}
	// formatPrefix leaves a path such as ./day=1 alone.
	formatPrefix = regexp.MustCompile(`^([A-Za-z]+)=(.*)$`)
	brokerLike   = regexp.MustCompile(`^(?i:kafka:|[^/\\]+:\d+($|[,?]))`)
)

// output is one --to. With neither a directory nor Kafka, it is standard output.
type output struct {
	format    string
	directory string
	kafka     *kafkasink.Sink
}

func (c *Config) parseOutput(text string) (o output, err error) {
	o.format = c.Format
	if match := formatPrefix.FindStringSubmatch(text); match != nil {
		if err := choose("--to: the format", &match[1], formats...); err != nil {
			return o, fmt.Errorf("%w, or write a directory with = in its name as ./NAME", err)
		}
		o.format, text = match[1], match[2]
	}
	switch {
	case kafka.IsURL(text):
		o.kafka, err = c.kafkaSink(text, o.format)
	case text == "", strings.Contains(text, "://"):
		err = errors.New("--to takes -, a directory or kafka://host:port")
	case brokerLike.MatchString(text):
		err = errors.New("--to has what looks like a broker; write kafka://host:port, or a directory of that name as ./NAME")
	case text != "-":
		o.directory = text
	}
	return o, err
}

// addOutputs also settles the state's directory, and what the formats need of the source.
func (r *prepared) addOutputs(c *Config) error {
	for _, text := range c.To {
		o, err := c.parseOutput(text)
		if err != nil {
			return err
		}
		r.outputs = append(r.outputs, o)
	}
	r.stateDir = c.State
	for _, o := range r.outputs {
		var next pipeline.Output
		var framing format.Framing
		switch {
		case o.kafka != nil:
			next.Sink, framing = o.kafka, format.Framing{Keyed: true, Tombstones: o.kafka.Destination.Tombstones}
			o.kafka.DeadLetters = r.options.DeadLetters
		case o.directory != "":
			options := files.Options{Path: o.directory, Extension: extensions[o.format], MaxSize: c.FileSize, MaxAge: c.FileAge}
			if r.kafkaSinks() != nil {
				options.LockWait = 2 * c.Timeout
			}
			if next.Sink = files.New(options); r.stateDir == "" {
				r.stateDir = filepath.Join(o.directory, ".plainrow")
			}
		default:
			next.Sink = stdout.New(c.Stdout)
		}
		var err error
		if next.Format, err = r.format(c, o.format, framing); err != nil {
			return err
		}
		r.pipeline.Outputs = append(r.pipeline.Outputs, next)
	}
	if !slices.ContainsFunc(r.outputs, func(o output) bool { return o.format == "debezium" }) && (c.IncludeSchema || c.IncludeKeys || c.IncludeSchemaChanges) {
		return errors.New("--include-schema, --include-keys and --include-schema-changes need an output in the debezium format")
	}
	return nil
}

func (r *prepared) format(c *Config, name string, framing format.Framing) (format.Format, error) {
	style := jsonvalue.Style{Decimals: decimal.Form(c.Decimals), HexBinary: c.Binary == "hex"}
	if name == "debezium" {
		r.options.Details, r.options.Before, r.options.Definitions = true, true, c.IncludeSchemaChanges
		return &debezium.Format{
			SourceName: c.Name, Style: style, IncludeSchema: c.IncludeSchema, IncludeKeys: c.IncludeKeys, Truncates: format.Truncates(c.Truncates),
			Details: r.kind.details, Framing: framing,
		}, nil
	}
	record, err := fields.New(fields.Options{SourceName: c.Name, Meta: c.Meta, MetaPrefix: c.MetaPrefix, Details: r.kind.details, Log: c.Log}, r.pipeline.Shaper.Decisions)
	return fields.Format{Record: record, Framing: framing, Encoding: map[string]fields.Encoding{
		"flat": flat.Encoding{Style: style, OmitNulls: c.OmitNulls}, "avro": avro.Encoding{Style: style},
		"protobuf": protobuf.Encoding{Style: style}, "csv": csv.Encoding{Style: style, NoGuard: c.NoCSVGuard},
	}[name]}, err
}
