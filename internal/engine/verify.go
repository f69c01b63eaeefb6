package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/engine/spec"
	"github.com/plainrow/plainrow/internal/inspect/dbread"
	"github.com/plainrow/plainrow/internal/inspect/verify"
	"github.com/plainrow/plainrow/internal/pipeline"
	"github.com/plainrow/plainrow/internal/pipeline/settings"
	"github.com/plainrow/plainrow/internal/sink"
	"github.com/plainrow/plainrow/internal/sink/files"
	kafkasink "github.com/plainrow/plainrow/internal/sink/kafka"
	"github.com/plainrow/plainrow/internal/source"
)

// Verify compares an output with the database, or each one that lasts if named is empty.
// wait is how long a running pipeline may take to deliver rows that differ, or 0 for the usual time.
func Verify(ctx context.Context, c spec.Config, named string, wait time.Duration) (*verify.Report, error) {
	to, chosen, err := chooseOutputs(c.To, named)
	if err != nil {
		return nil, &spec.ConfigError{Err: err}
	}
	c.To = to
	s, err := spec.Compile(spec.Request{Config: c})
	if err != nil {
		return nil, err
	}
	wait = cmp.Or(wait, usualWait(s))
	report := &verify.Report{Tables: []verify.Table{}}
	for _, output := range chosen {
		tables, err := verifyOutput(ctx, s, output, wait)
		if ctx.Err() != nil {
			return nil, errors.New("the verification was stopped")
		}
		if err != nil {
			return nil, err
		}
		for _, table := range tables {
			if len(chosen) > 1 {
				table.Output = s.Outputs[output].Destination.String()
			}
			report.Tables = append(report.Tables, table)
		}
	}
	return report, nil
}

// usualWait allows for several commits, since each comparison of a busy table waits for one.
func usualWait(s *spec.Spec) time.Duration {
	return time.Minute + 3*s.Needs.CommitEvery.Truncate(time.Second)
}

// chooseOutputs returns the places in to of those to verify, and adds a named one that is not there.
// The others stay, since they decide where the state is.
func chooseOutputs(to []string, named string) (all []string, chosen []int, _ error) {
	address := func(text string) string {
		_, address := spec.SplitTo(text)
		return filepath.Clean(address)
	}
	for i, text := range to {
		if address(text) != "-" && (named == "" || address(text) == address(named)) {
			chosen = append(chosen, i)
		}
	}
	if chosen != nil {
		return to, chosen, nil
	}
	if named == "" || address(named) == "-" {
		return nil, nil, errors.New("name the output to verify: a directory, s3://bucket/prefix, kafka://host:port, " +
			"or the postgres://, mysql://, clickhouse:// or iceberg= of --to")
	}
	return append(slices.Clone(to), named), []int{len(to)}, nil
}

func verifyOutput(ctx context.Context, compiled *spec.Spec, output int, wait time.Duration) ([]verify.Table, error) {
	s := newSession(compiled, compiled.Log)
	defer s.close()
	job, err := newVerifyJob(ctx, s, compiled.Outputs[output], wait)
	if err != nil {
		return nil, err
	}
	d, err := describe(ctx, s)
	if err != nil {
		return nil, err
	}
	// A mistyped pattern must not pass as a success.
	if len(d.tables) == 0 {
		return nil, errors.New("no table is selected, or the user may see none; plainrow check tells why")
	}
	if err := compiled.Reading.Tables.RequireMatches("--tables", "selected table", namesOf(d.tables)); err != nil {
		return nil, err
	}
	reader, err := openReader(ctx, compiled)
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	v := &verification{spec: compiled, description: d, planner: d.planner(), output: output, reader: reader}
	v.otherSettings = sync.OnceValue(func() []settings.Difference {
		found, _ := otherSettings(ctx, s, d, output) // without them, the differences of rows stand
		return found
	})
	return v.run(ctx, job)
}

// newVerifyJob picks the reader of an output. It is verify's own, so that it judges the writer.
func newVerifyJob(
	ctx context.Context, s *session, output spec.Output, wait time.Duration,
) (job *verify.Job, err error) {
	job = &verify.Job{Options: readOptions(s.spec), Wait: wait, SpillDir: s.spec.Reading.SpillDir}
	job.Tolerant = true
	if s.spec.Masks != nil {
		job.Keys = s.spec.Masks.Keys
	}
	destination := output.Destination
	if held := heldTables(s.spec, output); held != nil {
		job.Destination, err = openCopies(ctx, s, destination, held)
		return job, err
	}
	switch d := destination.(type) {
	case *files.Destination:
		job.Open, err = folderOpener(s.spec, d)
	case sink.Browser:
		job.Open, err = bucketOpener(ctx, s, d)
	case *kafkasink.Destination:
		job.Open, err = topicOpener(s.spec, d)
	default:
		err = fmt.Errorf("verify cannot read %s", destination)
	}
	return job, err
}

// icebergLedgers is the namespace in which a lake has the pipelines' own entries.
const icebergLedgers = "_plainrow"

func folderOpener(s *spec.Spec, d *files.Destination) (func(*change.Table) verify.Records, error) {
	if _, err := os.ReadDir(d.Directory()); err != nil {
		return nil, fmt.Errorf("there is no output to verify: %w", err)
	}
	_, err := os.Stat(filepath.Join(d.Directory(), icebergLedgers))
	if err == nil && !slices.ContainsFunc(s.Outputs, func(o spec.Output) bool { return o.IsIceberg }) {
		return nil, &spec.ConfigError{Err: fmt.Errorf("%s holds Iceberg tables; name it as iceberg=%[1]s", d)}
	}
	return func(layout *change.Table) verify.Records {
		return &verify.Folder{Files: verify.Directory(d.Folder(layout))}
	}, nil
}

func bucketOpener(ctx context.Context, s *session, d sink.Browser) (func(*change.Table) verify.Records, error) {
	folderOf, err := d.Browse(ctx, s.outputs, func(ctx context.Context, id string) (json.RawMessage, error) {
		return storedShare(ctx, s.spec, id)
	})
	return func(layout *change.Table) verify.Records { return &verify.Folder{Files: folderOf(layout)} }, err
}

// storedShare reads the state anew, since a pipeline may be running.
func storedShare(ctx context.Context, compiled *spec.Spec, id string) (json.RawMessage, error) {
	s := newSession(compiled, compiled.Log)
	defer s.close()
	stored, err := peekState(ctx, s)
	for _, output := range stored.Outputs {
		if output.ID == id {
			return output.Unfinished, err
		}
	}
	return nil, err
}

func topicOpener(s *spec.Spec, d *kafkasink.Destination) (func(*change.Table) verify.Records, error) {
	topic := verify.Topic{Options: d.Address().Options(), Timeout: s.Reading.Timeout}
	if s.SchemaRegistry != "" {
		registry, err := kafkasink.NewRegistry(s.SchemaRegistry, s.Reading.Timeout, s.Log)
		if err != nil {
			return nil, &spec.ConfigError{Err: err}
		}
		topic.Registry = registry.Client()
	}
	return func(layout *change.Table) verify.Records {
		own := topic
		own.Name = d.Topic(layout)
		return &own
	}, nil
}

// verification is the database's side of comparing one output.
type verification struct {
	spec        *spec.Spec
	description *description
	planner     *pipeline.Planner
	output      int
	reader      *dbread.Database
	// otherSettings is asked only once a table has failed, since other flags may well do, such as fewer --columns.
	otherSettings func() []settings.Difference
}

func (v *verification) run(ctx context.Context, job *verify.Job) (results []verify.Table, err error) {
	job.Rows = v.rows
	job.Mark = v.mark
	err = v.description.eachLayout(ctx, v.planner, v.output, func(table, layout *change.Table) error {
		notice := time.AfterFunc(5*time.Second, func() { v.spec.Log.Info("verifying", "table", table.String()) })
		defer notice.Stop()
		result, err := job.Table(ctx, table, layout)
		if err != nil {
			return err
		}
		results = append(results, v.explain(table, result))
		return nil
	})
	return results, err
}

// explain puts the cause in place of the differences that come of other flags than the run's.
func (v *verification) explain(table *change.Table, result verify.Table) verify.Table {
	if !result.Failed() {
		return result
	}
	if cause := blameSettings(v.otherSettings(), table); cause != "" {
		return verify.Table{Name: result.Name, Error: cause}
	}
	return result
}

// rows gives a table's rows as the output should have them.
func (v *verification) rows(
	ctx context.Context, table *change.Table, take func(*change.Batch, []change.Value) error,
) error {
	details := slices.Repeat([]change.Value{{State: change.Null}}, len(v.spec.Source.Details))
	origin := &change.Origin{Millis: change.UnknownTime, Details: details}
	return v.reader.Rows(ctx, table, origin, func(batch *change.Batch) error {
		changes, err := v.planner.Preview(ctx, batch, v.output)
		if err != nil {
			return err
		}
		for i := range changes {
			if err := take(batch, changes[i].Row); err != nil {
				return err
			}
		}
		return nil
	})
}

// mark returns a test of whether the pipeline has delivered all that the table holds by now.
func (v *verification) mark(ctx context.Context, table *change.Table) (func() (verify.Progress, error), error) {
	marker, canTell := v.description.database.(source.Marker)
	if !canTell {
		return func() (verify.Progress, error) { return verify.Unknown, nil }, nil
	}
	passed, err := marker.Mark(ctx, table.Namespace(), table.Name)
	held := heldTables(v.spec, v.spec.Outputs[v.output])
	return func() (verify.Progress, error) { return v.progress(ctx, passed, held) }, err
}

// progress takes no held tables for an output of records.
func (v *verification) progress(
	ctx context.Context, passed func(*source.Saved) (bool, error), held HeldTables,
) (verify.Progress, error) {
	s := newSession(v.spec, v.spec.Log)
	defer s.close()
	found, err := peekHomes(ctx, s)
	if err != nil {
		found, err = peekHomes(ctx, s) // a checkpoint may have replaced a file amid the first try
	}
	if err != nil || found.state.Position == nil {
		return verify.Unknown, err
	}
	hasPassed, err := passed(pipeline.Saved(found.state))
	if err != nil {
		return verify.Unknown, err
	}
	// The position is stored before the tables are committed.
	if held != nil && hasPassed {
		hasPassed, err = held.HasPublished(ctx)
	}
	switch {
	case hasPassed || err != nil:
		return verify.Passed, err
	case found.isRunning(v.spec):
		return verify.Running, nil
	case found.state.Running || found.state.Stop != nil:
		return verify.Failed, nil
	}
	return verify.Stopped, nil
}
