package plainrow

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
	"github.com/plainrow/plainrow/internal/inspect/consumerddl"
	"github.com/plainrow/plainrow/internal/transform/sql/script"
	"github.com/plainrow/plainrow/internal/transform/sql/syntax"
)

// File is a generated file.
type File struct{ Name, Text string }

// FlinkJob splits a script into a pipeline file for each database, which writes its tables to
// Kafka, and a Flink job that runs the script on those topics. The job comes last.
// Of config, only To, Name, Start, the passwords, Timeout and Log may be set.
func FlinkJob(ctx context.Context, s Script, config Config) ([]File, error) {
	parsed, err := s.parse(config)
	if err == nil {
		err = checkForJob(parsed, config)
	}
	if err != nil {
		return nil, &ConfigError{s.named(err)}
	}
	zone, err := parsed.JobZone()
	if err != nil {
		return nil, &ConfigError{s.named(err)}
	}
	base := strings.TrimSuffix(filepath.Base(cmp.Or(s.Name, "job")), filepath.Ext(s.Name))
	name, databases := cmp.Or(config.Name, base), script.Databases(parsed.Sources)
	var files []File
	standins := map[*syntax.Table]string{}
	for i, d := range databases {
		c, suffix := config.reading(d), ""
		if len(databases) > 1 {
			suffix = fmt.Sprint("-", i+1)
		}
		c.Name = name + suffix
		text, err := pipelineFor(ctx, c, d, parsed, standins)
		if err != nil {
			return nil, s.named(err)
		}
		files = append(files, File{base + suffix + ".pipeline.yaml", text})
	}
	return append(files, File{base + ".flink.sql", parsed.Job(zone, standins)}), nil
}

func checkForJob(s *script.Script, c Config) error {
	// What the pipeline file would not carry, such as a mask, must not be lost in silence.
	taken := Config{
		To: c.To, Name: c.Name, Start: c.Start, Password: c.Password, KafkaPassword: c.KafkaPassword, Timeout: c.Timeout,
		Log: c.Log, Stdout: c.Stdout, Terminal: c.Terminal,
	}
	if !reflect.DeepEqual(c, taken) || len(c.To) > 1 {
		return errors.New("--for flink takes only one --to, --name, --start and --timeout; add other settings to the pipeline file that it writes")
	}
	if len(s.Sources) == 0 {
		return errors.New("the script has no table of the connectors mysql-cdc, postgres-cdc and oracle-cdc")
	}
	if i := slices.IndexFunc(s.Sources, func(source *script.Source) bool { return source.AppendOnly }); i >= 0 {
		return syntax.Errorf(s.Sources[i].Table.Line, "flat records have no old rows to read as append-only; "+
			"plainrow schema --for flink gives a view of the changes")
	}
	return nil
}

var kafkaPassword = regexp.MustCompile(`(://[^:/@]*):[^/?]*@`)

// pipelineFor returns the file for one database, and adds the statements for its tables to standins.
func pipelineFor(ctx context.Context, c Config, d *script.Database, s *script.Script, standins map[*syntax.Table]string) (string, error) {
	to := append(c.To, usualKafka)[0]
	c.To = nil // the pipeline is yet to run, so Kafka need not be reached
	r, err := prepare(c, (*Config).database)
	if err != nil {
		return "", &ConfigError{err}
	}
	defer r.close()
	o, err := r.config.parseOutput(to)
	if err == nil && (o.kafka == nil || o.format != "flat") {
		err = errors.New("--for flink needs --to kafka://host:port, in the flat format")
	}
	if err = cmp.Or(err, r.leaveFlags()); err != nil {
		return "", &ConfigError{err}
	}
	r.reportUnused(s)
	tables, err := r.ddlTables(ctx, 0, o)
	if err != nil {
		return "", err
	}
	for _, source := range d.Sources {
		behind := slices.DeleteFunc(slices.Clone(tables), func(t consumerddl.Table) bool { return !source.Reads(t.Table) })
		if standins[source.Table], err = r.ddlOutput(o).Standin(source.Table, behind); err != nil {
			return "", err
		}
	}
	file := struct {
		Source      string   `yaml:"source"`
		Name        string   `yaml:"name"`
		Tables      []string `yaml:"tables"`
		Start       string   `yaml:"start"`
		Slot        string   `yaml:"slot,omitempty"`
		Publication string   `yaml:"publication,omitempty"`
		NotBoolean  []string `yaml:"not-boolean,omitempty"`
		To          string   `yaml:"to"`
	}{Source: c.Source, Name: c.Name, Tables: c.Tables, Start: c.Start, Slot: c.Slot, Publication: c.Publication, To: kafkaPassword.ReplaceAllString(to, "$1@")}
	if slices.ContainsFunc(tables, func(t consumerddl.Table) bool {
		return slices.ContainsFunc(t.Columns, func(c change.Column) bool { return c.MaybeFlag })
	}) {
		file.NotBoolean = []string{".*"} // the job declares its booleans
	}
	text, err := yaml.Marshal(file)
	return "# Run this with plainrow run -c, and the password in PLAINROW_PASSWORD or --password-file.\n" + string(text), err
}
