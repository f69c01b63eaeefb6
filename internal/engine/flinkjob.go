package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/goccy/go-yaml"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/engine/spec"
	"github.com/plainrow/plainrow/internal/format"
	"github.com/plainrow/plainrow/internal/inspect/consumerddl"
	kafkasink "github.com/plainrow/plainrow/internal/sink/kafka"
	"github.com/plainrow/plainrow/internal/transform/sql/script"
	"github.com/plainrow/plainrow/internal/transform/sql/syntax"
)

// FlinkJob splits a script into a pipeline file for each database, and a Flink job, which comes last.
func FlinkJob(ctx context.Context, text spec.Script, c spec.Config) (made []File, err error) {
	parsed, err := parseForJob(text, c)
	if err != nil {
		return nil, &spec.ConfigError{Err: text.Locate(err)}
	}
	zone, err := parsed.JobZone()
	if err != nil {
		return nil, &spec.ConfigError{Err: text.Locate(err)}
	}
	job := flinkJob{script: parsed, to: usualKafka, standins: map[*syntax.Table]string{}}
	if len(c.To) > 0 {
		job.to = c.To[0]
	}
	base := strings.TrimSuffix(filepath.Base(cmp.Or(text.Name, "job")), filepath.Ext(text.Name))
	databases := script.Databases(parsed.Sources)
	for i, database := range databases {
		suffix := ""
		if len(databases) > 1 {
			suffix = fmt.Sprint("-", i+1)
		}
		reading := spec.ForDatabase(c, database)
		reading.Name = cmp.Or(c.Name, base) + suffix
		reading.To = nil // the pipeline is yet to run, so Kafka need not be reached
		file, err := job.addPipeline(ctx, reading, database)
		if err != nil {
			return nil, text.Locate(err)
		}
		made = append(made, File{base + suffix + ".pipeline.yaml", file})
	}
	return append(made, File{base + ".flink.sql", parsed.Job(zone, job.standins)}), nil
}

func parseForJob(text spec.Script, c spec.Config) (*script.Script, error) {
	parsed, err := text.Parse(c)
	if err != nil {
		return nil, err
	}
	// What the pipeline file would not carry, such as a mask, must not be lost in silence.
	taken := spec.Config{
		To: c.To, Name: c.Name, Start: c.Start, Timeout: c.Timeout, ZeroDates: c.ZeroDates,
		Password: c.Password, PasswordCommand: c.PasswordCommand, KafkaPassword: c.KafkaPassword,
		Log: c.Log, Stdout: c.Stdout, Terminal: c.Terminal,
	}
	if !reflect.DeepEqual(c, taken) || len(c.To) > 1 {
		return nil, errors.New("--for flink takes only one --to, --name, --start, --timeout and --zero-dates; " +
			"add other settings to the pipeline file that it writes")
	}
	if len(parsed.Sources) == 0 {
		return nil, errors.New("the script has no table of the connectors mysql-cdc, postgres-cdc and oracle-cdc")
	}
	for _, source := range parsed.Sources {
		if source.AppendOnly {
			return nil, syntax.Errorf(source.Table.Line, "flat records have no old rows to read as append-only; "+
				"plainrow schema --for flink gives a view of the changes")
		}
	}
	return parsed, nil
}

type flinkJob struct {
	script *script.Script
	// to is the Kafka that stands between the pipelines and Flink.
	to string
	// standins has the statements that take the place of each source table of the script.
	standins map[*syntax.Table]string
}

// addPipeline adds the stand-ins for the tables of one database, and returns its pipeline file.
func (j flinkJob) addPipeline(ctx context.Context, c spec.Config, database *script.Database) (string, error) {
	compiled, err := spec.Compile(spec.Request{Config: c, DeclaresFlags: true})
	if err != nil {
		return "", err
	}
	output, err := compiled.ParseOutput(j.to, compiled.Format(format.Flat))
	if err != nil {
		return "", &spec.ConfigError{Err: err}
	}
	if _, isKafka := output.Destination.(*kafkasink.Destination); !isKafka || output.Format.Name != format.Flat {
		return "", &spec.ConfigError{Err: errors.New("--for flink needs --to kafka://host:port, in the flat format")}
	}
	spec.ReportUnused(j.script, compiled.Log)

	s := newSession(compiled, compiled.Log)
	defer s.close()
	tables, err := ddlTables(ctx, s, 0, output.Destination)
	if err != nil {
		return "", err
	}
	for _, source := range database.Sources {
		isOther := func(t consumerddl.Table) bool { return !source.Reads(t.Table) }
		behind := slices.DeleteFunc(slices.Clone(tables), isOther)
		if j.standins[source.Table], err = ddlOutput(compiled, output).Standin(source.Table, behind); err != nil {
			return "", err
		}
	}
	return j.pipelineFile(c, tables)
}

var kafkaPassword = regexp.MustCompile(`(://[^:/@]*):[^/?]*@`)

type pipelineFile struct {
	Source      string   `yaml:"source"`
	Name        string   `yaml:"name"`
	Tables      []string `yaml:"tables"`
	Start       string   `yaml:"start"`
	Slot        string   `yaml:"slot,omitempty"`
	Publication string   `yaml:"publication,omitempty"`
	NotBoolean  []string `yaml:"not-boolean,omitempty"`
	ZeroDates   string   `yaml:"zero-dates,omitempty"`
	To          string   `yaml:"to"`
}

func (j flinkJob) pipelineFile(c spec.Config, tables []consumerddl.Table) (string, error) {
	const header = "# Run this with plainrow run -c, and the password in PLAINROW_PASSWORD or --password-file.\n"
	file := pipelineFile{
		Source:      c.Source,
		Name:        c.Name,
		Tables:      c.Tables,
		Start:       c.Start,
		Slot:        c.Slot,
		Publication: c.Publication,
		ZeroDates:   c.ZeroDates,
		To:          kafkaPassword.ReplaceAllString(j.to, "$1@"),
	}
	for _, table := range tables {
		if slices.ContainsFunc(table.Columns, func(c change.Column) bool { return c.MaybeFlag }) {
			file.NotBoolean = []string{".*"} // the job declares its booleans
		}
	}
	text, err := yaml.Marshal(file)
	return header + string(text), err
}
