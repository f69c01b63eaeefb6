package plainrow

import (
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/plainrow/plainrow/internal/format"
	"github.com/plainrow/plainrow/internal/format/debezium"
	"github.com/plainrow/plainrow/internal/format/flat"
	"github.com/plainrow/plainrow/internal/format/jsonvalue"
	"github.com/plainrow/plainrow/internal/pipeline"
	"github.com/plainrow/plainrow/internal/sink/dir"
	"github.com/plainrow/plainrow/internal/sink/stdout"
)

var (
	formats = []string{"flat", "debezium"}
	// formatPrefix leaves a path such as ./day=1 alone.
	formatPrefix = regexp.MustCompile(`^([A-Za-z]+)=(.*)$`)
)

// addOutputs also settles where the state lives, and what the formats need of the source.
func (r *prepared) addOutputs(c *Config) error {
	r.stateDir = c.State
	for _, destination := range c.To {
		name := c.Format
		if match := formatPrefix.FindStringSubmatch(destination); match != nil {
			if err := choose("--to: the format", &match[1], formats...); err != nil {
				return fmt.Errorf("%w, or write a directory with = in its name as ./%s", err, destination)
			}
			name, destination = match[1], match[2]
		}
		encoding, err := r.format(c, name)
		output := pipeline.Output{Format: encoding}
		switch {
		case err != nil:
			return err
		case destination == "", strings.Contains(destination, "://"):
			return errors.New("--to takes - or a directory")
		case destination == "-":
			output.Sink = stdout.New(c.Stdout)
		default:
			output.Sink = dir.New(dir.Options{Path: destination, Extension: ".jsonl", MaxSize: c.FileSize, MaxAge: c.FileAge})
			if r.stateDir == "" {
				r.stateDir = filepath.Join(destination, ".plainrow")
			}
		}
		r.pipeline.Outputs = append(r.pipeline.Outputs, output)
	}
	if !r.options.Before && (c.IncludeSchema || c.IncludeKeys || c.IncludeSchemaChanges) {
		return errors.New("--include-schema, --include-keys and --include-schema-changes need an output in the debezium format")
	}
	return nil
}

func (r *prepared) format(c *Config, name string) (format.Format, error) {
	style := jsonvalue.Style{Decimals: c.Decimals, HexBinary: c.Binary == "hex"}
	if name == "debezium" {
		r.options.Details, r.options.Before, r.options.Definitions = true, true, c.IncludeSchemaChanges
		return &debezium.Format{
			SourceName: c.Name, Style: style, IncludeSchema: c.IncludeSchema, IncludeKeys: c.IncludeKeys, Truncates: c.Truncates, Details: r.kind.details,
		}, nil
	}
	return flat.New(flat.Options{
		SourceName: c.Name, Style: style, OmitNulls: c.OmitNulls, Meta: c.Meta, MetaPrefix: c.MetaPrefix, Details: r.kind.details, Log: c.Log,
	}, r.pipeline.Shaper.Decisions)
}
