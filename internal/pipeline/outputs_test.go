package pipeline

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/format/record"
	"github.com/plainrow/plainrow/internal/pipeline/state"
	"github.com/plainrow/plainrow/internal/sink"
	"github.com/plainrow/plainrow/internal/sink/files"
	"github.com/plainrow/plainrow/internal/testenv/contract"
)

// output outlasts its writers.
type output interface {
	// open begins a run. What an earlier one has not made durable may be gone.
	open(t *testing.T, stored state.State) sink.Writer
	// visible returns what a reader sees.
	visible() []row
	MayRepeat() bool
}

// idle is a writer that does nothing, for others to embed.
type idle struct{}

func (idle) Restore(context.Context, json.RawMessage) error   { return nil }
func (idle) Write(context.Context, sink.Payload) error        { return nil }
func (idle) Prepare(context.Context) (json.RawMessage, error) { return nil, nil }
func (idle) Publish(context.Context) error                    { return nil }
func (idle) Due() bool                                        { return false }
func (idle) MayRepeat() bool                                  { return false }
func (idle) Close() error                                     { return nil }

// journal is rows on a disk.
type journal struct {
	idle
	rows   []row
	synced int
}

func (j *journal) Write(_ context.Context, payload sink.Payload) error {
	j.rows = append(j.rows, parseRows(payload.(*record.Set).Data)...)
	return nil
}

// cutPower loses half of what is not synced.
func (j *journal) cutPower() { j.rows = j.rows[:(j.synced+len(j.rows)+1)/2] }

// repeating shows each row at once.
type repeating struct{ journal }

func (*repeating) ID() string       { return "repeating" }
func (*repeating) MayRepeat() bool  { return true }
func (r *repeating) visible() []row { return r.rows }

func (r *repeating) open(*testing.T, state.State) sink.Writer {
	r.cutPower()
	return r
}

func (r *repeating) Prepare(context.Context) (json.RawMessage, error) {
	r.synced = len(r.rows)
	return nil, nil
}

// twoPhase shows rows once they are published. Its share of a checkpoint is its length.
type twoPhase struct {
	journal
	id        string
	published int
	isDue     bool
}

func (p *twoPhase) ID() string     { return cmp.Or(p.id, "two-phase") }
func (p *twoPhase) Due() bool      { return p.isDue }
func (p *twoPhase) visible() []row { return p.rows[:p.published] }

func (p *twoPhase) open(*testing.T, state.State) sink.Writer {
	p.cutPower()
	return p
}

func (p *twoPhase) Restore(_ context.Context, unfinished json.RawMessage) error {
	length := p.published
	if unfinished != nil {
		length, _ = strconv.Atoi(string(unfinished)) // Prepare gave it
	}
	if length < p.published || length > p.synced {
		return fmt.Errorf("cannot go back to %d rows: %d are published, and %d synced", length, p.published, p.synced)
	}
	p.rows, p.synced = p.rows[:length], length
	return nil
}

func (p *twoPhase) Prepare(context.Context) (json.RawMessage, error) {
	p.synced = len(p.rows)
	if p.synced == p.published {
		return nil, nil
	}
	return json.Marshal(p.synced)
}

func (p *twoPhase) Publish(context.Context) error {
	p.published = p.synced
	return nil
}

// altering is a twoPhase that holds tables. Schema changes stand among its rows.
type altering struct{ twoPhase }

func (a *altering) open(*testing.T, state.State) sink.Writer {
	a.cutPower()
	return a
}

// Layout returns a copy that has been stored, as one is after a restart.
func (a *altering) Layout(table string) (held *change.Table) {
	for _, r := range slices.Backward(a.rows) {
		if r.alteration != nil && r.table == table {
			stored, _ := json.Marshal(r.alteration.After) // a table always can be
			_ = json.Unmarshal(stored, &held)
			return held
		}
	}
	return nil
}

func (a *altering) Alter(_ context.Context, alteration change.SchemaChange) error {
	table := cmp.Or(alteration.After, alteration.Before).String()
	a.rows = append(a.rows, row{table: table, alteration: &alteration})
	return nil
}

// transactional commits its rows with the state. It must be a world's first output.
type transactional struct {
	journal
	commits []time.Time
}

func (*transactional) ID() string       { return "transactional" }
func (x *transactional) visible() []row { return x.rows[:x.synced] }

// open leaves the open transaction for Restore to abort.
func (x *transactional) open(*testing.T, state.State) sink.Writer { return x }

func (x *transactional) Restore(context.Context, json.RawMessage) error {
	x.rows = x.visible()
	return nil
}

// transaction is the state's files as a run sees them in a transactional output.
type transaction struct {
	contract.Memory
	committed contract.Memory
	rows      *transactional
}

func (x *transaction) Commit() error {
	clear(x.committed)
	maps.Copy(x.committed, x.Memory)
	x.rows.synced = len(x.rows.rows)
	x.rows.commits = append(x.rows.commits, time.Now())
	return nil
}

// directory is the real output of files.
type directory struct {
	t    *testing.T
	path string
	// seen holds the content of each file that has been visible.
	seen map[string]string
}

func newDirectory(t *testing.T) *directory { return &directory{t: t, path: t.TempDir()} }

func (*directory) MayRepeat() bool { return false }

func (d *directory) open(t *testing.T, stored state.State) sink.Writer {
	// Some files end by their size, some by their age, and some outlast a checkpoint.
	options := sink.Options{Format: sink.Format{Extension: ".txt"}, FileSize: 150, FileAge: time.Second}
	destination, err := files.Parse(d.path, options)
	must(t, err)
	connection, err := destination.Connect(t.Context(), nil)
	must(t, err)
	writer, err := connection.Open(t.Context(), &sink.Run{State: stored})
	must(t, err)
	return writer
}

// visible merges the tables by their sequence numbers. It fails the test if a file has changed.
func (d *directory) visible() (rows []row) {
	bySeq := func(a, b row) int { return cmp.Compare(a.seq, b.seq) }
	now := map[string]string{}
	byTable := map[string][]row{}
	paths, _ := filepath.Glob(filepath.Join(d.path, "db.*", "part-*")) // the pattern is sound
	for _, path := range paths {
		content, err := os.ReadFile(path)
		if err != nil {
			d.t.Error(err)
		}
		now[path] = string(content)
		folder := filepath.Dir(path)
		byTable[folder] = append(byTable[folder], parseRows(content)...)
	}
	for path, before := range d.seen {
		if now[path] != before {
			d.t.Errorf("%s was visible with %q, and has %q", path, before, now[path])
		}
	}
	d.seen = now
	for folder, ofTable := range byTable {
		if !slices.IsSortedFunc(ofTable, bySeq) {
			d.t.Errorf("the rows of %s are out of order: %v", folder, ofTable)
		}
		rows = append(rows, ofTable...)
	}
	return slices.SortedFunc(slices.Values(rows), bySeq)
}

// faultyWriter passes the calls of a writer through the faults of a world's run.
type faultyWriter struct {
	sink.Writer
	world *world
}

type faultyAlterer struct {
	faultyWriter
	sink.Alterer
}

func withFaults(writer sink.Writer, w *world) sink.Writer {
	if alterer, alters := writer.(sink.Alterer); alters {
		return faultyAlterer{faultyWriter{writer, w}, alterer}
	}
	return faultyWriter{writer, w}
}

func (f faultyWriter) call(name string, call func() error) error {
	return f.world.faults.Call(name, func() error {
		if f.world.afterCall != nil {
			defer f.world.afterCall()
		}
		return call()
	})
}

func (f faultyWriter) Restore(ctx context.Context, unfinished json.RawMessage) error {
	return f.call("Restore", func() error { return f.Writer.Restore(ctx, unfinished) })
}

func (f faultyWriter) Write(ctx context.Context, payload sink.Payload) error {
	return f.call("Write", func() error { return f.Writer.Write(ctx, payload) })
}

func (f faultyWriter) Prepare(ctx context.Context) (unfinished json.RawMessage, err error) {
	err = f.call("Prepare", func() (err error) {
		unfinished, err = f.Writer.Prepare(ctx)
		return err
	})
	return unfinished, err
}

func (f faultyWriter) Publish(ctx context.Context) error {
	return f.call("Publish", func() error { return f.Writer.Publish(ctx) })
}

// Close lets go of descriptors whatever the fault, as the end of a process does.
func (f faultyWriter) Close() error {
	err := f.Writer.Close()
	return f.call("Close", func() error { return err })
}

func (f faultyAlterer) Alter(ctx context.Context, alteration change.SchemaChange) error {
	return f.call("Alter", func() error { return f.Alterer.Alter(ctx, alteration) })
}
