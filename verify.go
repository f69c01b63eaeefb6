package plainrow

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/base/pattern"
	"github.com/plainrow/plainrow/internal/inspect/dbread"
	"github.com/plainrow/plainrow/internal/inspect/verify"
	"github.com/plainrow/plainrow/internal/sink/files"
	kafkasink "github.com/plainrow/plainrow/internal/sink/kafka"
	"github.com/plainrow/plainrow/internal/source"
)

// VerifyOptions are what only Verify takes. See docs/verify.md.
type VerifyOptions struct {
	// Output is a directory or a Kafka URL. The default is each of Config.To that is one.
	Output string
	// Wait is how long a running pipeline may take to deliver rows that differ. The default is a minute.
	Wait time.Duration
}

// VerifyReport is how an output differs from its database. Its Err is nil if they agree.
type VerifyReport = verify.Report

// Verify replays an output of the pipeline that config describes, which may be running, and compares it with the database.
func Verify(ctx context.Context, config Config, options VerifyOptions) (*VerifyReport, error) {
	outputs, err := config.chooseOutputs(options.Output)
	if err != nil {
		return nil, &ConfigError{err}
	}
	all := &VerifyReport{Tables: []verify.Table{}}
	for _, output := range outputs {
		r, err := prepare(config, (*Config).database)
		if err != nil {
			return nil, &ConfigError{err}
		}
		report, err := (&verification{prepared: &r, output: output}).run(ctx, cmp.Or(options.Wait, time.Minute))
		if ctx.Err() != nil {
			return nil, errors.New("the verification was stopped")
		} else if err != nil {
			return nil, err
		}
		for _, table := range report.Tables {
			if len(outputs) > 1 {
				table.Output = r.pipeline.Outputs[output].Sink.String()
			}
			all.Tables = append(all.Tables, table)
		}
	}
	return all, nil
}

// chooseOutputs returns their places in To, and adds a named one that is not there. The others stay, since they decide where the state is.
func (c *Config) chooseOutputs(text string) (places []int, _ error) {
	destination := func(to string) string {
		if match := formatPrefix.FindStringSubmatch(to); match != nil {
			to = match[2]
		}
		return filepath.Clean(to)
	}
	for i, to := range c.To {
		if destination(to) != "-" && (text == "" || destination(to) == destination(text)) {
			places = append(places, i)
		}
	}
	switch {
	case places != nil:
		return places, nil
	case text == "", destination(text) == "-":
		return nil, errors.New("name the output to verify: a directory, or kafka://host:port")
	}
	c.To = append(slices.Clone(c.To), text)
	return []int{len(c.To) - 1}, nil
}

type verification struct {
	*prepared
	output int
	reader *dbread.Database
}

func (v *verification) run(ctx context.Context, wait time.Duration) (*VerifyReport, error) {
	job := &verify.Job{
		Options: v.readOptions(), OmitNulls: v.config.OmitNulls, Rows: v.rows, Mark: v.mark, Wait: wait, SpillDir: v.config.SpillDir,
	}
	if job.Tolerant = true; v.pipeline.Masker != nil {
		job.Keys = v.pipeline.Masker.Keys
	}
	var err error
	if job.Open, err = v.opener(); err != nil {
		return nil, err
	}
	d, err := v.describe(ctx)
	if err != nil {
		return nil, err
	}
	defer d.Close()
	if err := v.requireTables(d.tables); err != nil {
		return nil, err
	}
	if v.reader, err = v.openDirect(ctx); err != nil {
		return nil, err
	}
	defer v.reader.Close()
	report := &VerifyReport{Tables: []verify.Table{}}
	for _, table := range d.tables {
		layouts, err := v.pipeline.Layouts(ctx, table)
		if err != nil {
			return nil, err
		} else if layouts[v.output] == nil {
			continue
		}
		notice := time.AfterFunc(5*time.Second, func() { v.config.Log.Info("verifying", "table", table.String()) })
		result, err := job.Table(ctx, table, layouts[v.output])
		if notice.Stop(); err != nil {
			return nil, err
		}
		report.Tables = append(report.Tables, result)
	}
	return report, nil
}

// requireTables keeps a mistyped pattern from passing as a success.
func (v *verification) requireTables(tables []*change.Table) error {
	var names []pattern.Name
	for _, table := range tables {
		names = append(names, pattern.Name{Owner: table.Namespace(), Name: table.Name})
	}
	if len(names) == 0 {
		return errors.New("no table is selected, or the user may see none; plainrow check tells why")
	}
	return v.options.Tables.RequireMatches("--tables", "selected table", names)
}

func (v *verification) opener() (func(*change.Table) verify.Records, error) {
	o, c := v.outputs[v.output], &v.config
	if o.kafka == nil {
		if _, err := os.ReadDir(o.directory); err != nil {
			return nil, fmt.Errorf("there is no output to verify: %w", err)
		}
		return func(layout *change.Table) verify.Records {
			return &verify.Folder{Path: filepath.Join(o.directory, files.FolderName(layout.Namespace(), layout.Name))}
		}, nil
	}
	topic := verify.Topic{Options: o.kafka.Destination.Options(), Timeout: c.Timeout}
	if c.SchemaRegistry != "" {
		registry, err := kafkasink.NewRegistry(c.SchemaRegistry, c.Timeout, c.Log)
		if err != nil {
			return nil, &ConfigError{err}
		}
		topic.Registry = registry.Client()
	}
	return func(layout *change.Table) verify.Records {
		own := topic
		own.Name = o.kafka.Destination.Topic(c.Name, layout)
		return &own
	}, nil
}

func (v *verification) rows(ctx context.Context, table *change.Table, take func(*change.Batch, []change.Value) error) error {
	origin := &change.Origin{Millis: change.UnknownTime, Details: slices.Repeat([]change.Value{{State: change.Null}}, len(v.kind.details))}
	return v.reader.Rows(ctx, table, origin, func(batch *change.Batch) error {
		changes, err := v.pipeline.Rewrite(ctx, batch, v.output)
		for i := 0; i < len(changes) && err == nil; i++ {
			err = take(batch, changes[i].Row)
		}
		return err
	})
}

func (v *verification) mark(ctx context.Context, table *change.Table) (func() (verify.Progress, error), error) {
	marker, canTell := v.pipeline.Source.(source.Marker)
	if !canTell {
		return func() (verify.Progress, error) { return verify.Unknown, nil }, nil
	}
	passed, err := marker.Mark(ctx, table.Namespace(), table.Name)
	return func() (verify.Progress, error) {
		now := *v.prepared
		now.closers = nil
		defer now.close()
		_, err := now.peekState(ctx)
		if err != nil {
			_, err = now.peekState(ctx) // a checkpoint may have replaced a file amid the first try
		}
		if err != nil || now.pipeline.Saved() == nil {
			return verify.Unknown, err
		}
		switch hasPassed, err := passed(now.pipeline.Saved()); {
		case hasPassed || err != nil:
			return verify.Passed, err
		case now.pipeline.State.Running:
			return verify.Running, nil
		}
		return verify.Stopped, nil
	}, err
}
