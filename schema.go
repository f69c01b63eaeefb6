package plainrow

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/base/decimal"
	"github.com/plainrow/plainrow/internal/format"
	"github.com/plainrow/plainrow/internal/format/fields"
	"github.com/plainrow/plainrow/internal/format/jsonvalue"
	"github.com/plainrow/plainrow/internal/inspect/consumerddl"
	"github.com/plainrow/plainrow/internal/sink/files"
)

// Schema writes to config.Stdout what a consumer needs to read the first output of a
// pipeline: statements for "flink" or "hive", or the schemas of "avro" or "protobuf".
// It refuses several .proto files, which cannot be joined.
func Schema(ctx context.Context, consumer string, config Config) error {
	made, err := SchemaFiles(ctx, consumer, config)
	if err != nil {
		return err
	}
	if len(made) > 1 && strings.EqualFold(consumer, "protobuf") {
		return &ConfigError{fmt.Errorf("each of the %d tables needs a .proto file of its own; write them with --out DIR, or choose one with --tables", len(made))}
	}
	var texts []string
	for _, file := range made {
		texts = append(texts, file.Text)
	}
	between := "\n"
	if strings.EqualFold(consumer, "avro") { // one to a line
		between = ""
	}
	_, err = io.WriteString(cmp.Or[io.Writer](config.Stdout, os.Stdout), strings.Join(texts, between))
	return err
}

// SchemaFiles is Schema with a file for each table.
func SchemaFiles(ctx context.Context, consumer string, config Config) ([]File, error) {
	if consumer == "" {
		return nil, &ConfigError{errors.New("say what the schema is for, with --for flink, hive, avro or protobuf")}
	}
	err := choose("--for", &consumer, "flink", "hive", "avro", "protobuf")
	if err != nil {
		return nil, &ConfigError{err}
	}
	if consumer == "hive" && len(config.To) == 0 {
		config.Format = cmp.Or(config.Format, "avro") // the one in which Hive reads every type
	}
	r, err := prepare(config, (*Config).database)
	if err != nil {
		return nil, &ConfigError{err}
	}
	defer r.close()
	if consumer == "avro" || consumer == "protobuf" {
		return r.schemaFiles(ctx, consumer)
	}
	return r.statementFiles(ctx, consumer)
}

// The outputs that statements are written for if the user names none. Neither is touched.
const usualKafka, usualDirectory = "kafka://localhost:9092", "changes"

// outputFor returns the first output that a consumer can read, and its index.
func (r *prepared) outputFor(consumer string) (i int, o output, err error) {
	if i = slices.IndexFunc(r.outputs, func(o output) bool { return o.directory != "" || o.kafka != nil && consumer == "flink" }); i >= 0 {
		return i, r.outputs[i], nil
	}
	usual := usualKafka
	if consumer == "hive" {
		usual = usualDirectory
	}
	if r.kafkaSinks() != nil {
		return 0, o, errors.New("--for hive needs a directory in --to")
	}
	usual = r.outputs[0].format + "=" + usual
	r.config.Log.Info("--to names no directory and no Kafka, so the statements are for --to " + usual)
	o, err = r.config.parseOutput(usual)
	return 0, o, err
}

func (r *prepared) statementFiles(ctx context.Context, consumer string) (made []File, err error) {
	i, o, err := r.outputFor(consumer)
	if err != nil {
		return nil, &ConfigError{err}
	}
	described := r.ddlOutput(o)
	statements, check := described.Flink, described.CheckForFlink
	if consumer == "hive" {
		statements, check = described.Hive, described.CheckForHive
	}
	if err := check(); err != nil {
		return nil, &ConfigError{err}
	}
	tables, err := r.ddlTables(ctx, i, o)
	if err != nil {
		return nil, err
	}
	for _, table := range tables {
		text, err := statements(table)
		if err != nil {
			return nil, err
		}
		made = append(made, File{files.FolderName(table.Namespace(), table.Name) + ".sql", text})
	}
	return made, nil
}

// requireTables keeps a misspelt pattern from giving an empty schema.
func (r *prepared) requireTables(d *description) error {
	for _, p := range r.options.Tables {
		if !slices.ContainsFunc(d.tables, func(t *change.Table) bool { return p.Match(t.Namespace(), t.Name) }) {
			return fmt.Errorf("%s matches no table that the user sees (it must match a whole name)", p.Text)
		}
	}
	return nil
}

func (r *prepared) ddlOutput(o output) consumerddl.Output {
	c := &r.config
	described := consumerddl.Output{Format: format.Name(o.format), Style: jsonvalue.Style{Decimals: decimal.Form(c.Decimals), HexBinary: c.Binary == "hex"}, IncludeSchema: c.IncludeSchema}
	if o.kafka != nil {
		described.Kafka = &o.kafka.Destination.Address
	}
	return described
}

// ddlTables describes the selected tables as the output at an index writes them to the place o.
func (r *prepared) ddlTables(ctx context.Context, index int, o output) (tables []consumerddl.Table, err error) {
	d, err := r.describe(ctx)
	if err != nil {
		return nil, err
	}
	defer d.Close()
	if err := r.requireTables(d); err != nil {
		return nil, err
	}
	for _, table := range d.tables {
		layouts, err := r.pipeline.Layouts(ctx, table)
		if err != nil {
			return nil, err
		} else if layouts[index] == nil {
			continue
		}
		t := consumerddl.Table{Table: layouts[index]}
		if f, isFlat := r.pipeline.Outputs[index].Format.(fields.Format); isFlat {
			if t.Layout, err = f.Record.Layout(t.Table); err == nil {
				_, t.Avro, err = f.Encoding.Bare(t.Layout)
			}
		}
		if o.kafka != nil {
			t.Place = o.kafka.Destination.Topic(r.config.Name, t.Table)
		} else if err == nil {
			t.Place, err = filepath.Abs(filepath.Join(o.directory, files.FolderName(t.Namespace(), t.Name)))
		}
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(tables, func(other consumerddl.Table) bool { return other.Place == t.Place }) {
			return nil, fmt.Errorf("%s shares the topic %s with another table; put {namespace} and {table} into ?topic=", t.Table, t.Place)
		}
		tables = append(tables, t)
	}
	consumerddl.Name(tables)
	return tables, nil
}
