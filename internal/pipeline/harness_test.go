package pipeline

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"maps"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/base/retry"
	"github.com/plainrow/plainrow/internal/format"
	"github.com/plainrow/plainrow/internal/format/record"
	"github.com/plainrow/plainrow/internal/observe/status"
	"github.com/plainrow/plainrow/internal/pipeline/state"
	"github.com/plainrow/plainrow/internal/sink"
	"github.com/plainrow/plainrow/internal/source"
	"github.com/plainrow/plainrow/internal/testenv/contract"
	"github.com/plainrow/plainrow/internal/transform/decisions"
	"github.com/plainrow/plainrow/internal/transform/flags"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// layout reads columns such as "id:1 note:2", each with its ID. The first is the key, and one whose name begins
// with is_ may be a flag. The rest are text.
func layout(name, columns string) *change.Table {
	table := &change.Table{Database: "db", Name: name}
	for i, text := range strings.Fields(columns) {
		name, digits, _ := strings.Cut(text, ":")
		id, _ := strconv.Atoi(digits) // none is 0
		column := change.Column{ID: id, Name: name, Type: change.Type{Kind: change.Text}}
		column.MaybeFlag = strings.HasPrefix(name, "is_")
		if i == 0 || column.MaybeFlag {
			column.Type = change.Type{Kind: change.Int, Precision: 32}
		}
		table.Columns = append(table.Columns, column)
		table.Key = []int{0}
	}
	return table
}

// entry is a change in the log. A table without columns makes it a t record.
type entry struct {
	// number rises along the log.
	number    int
	table     *change.Table
	tentative bool
	// isRead makes it a snapshot's row.
	isRead bool
}

// step is a unit of the log. A position counts the steps before it.
type step struct {
	// pause comes before it.
	pause   time.Duration
	entries []entry
	// open says that its transaction goes on, so that it has no checkpoint.
	open    bool
	barrier bool
	dropped []string
	layouts []*change.Table
	// failure is what Decode returns after the entries.
	failure error
}

// rowsOf returns an entry for each table, with no number yet.
func rowsOf(tables ...*change.Table) (entries []entry) {
	for _, table := range tables {
		entries = append(entries, entry{table: table})
	}
	return entries
}

// numbered numbers the entries from 1.
func numbered(log ...step) []step {
	number := 0
	for _, s := range log {
		for i := range s.entries {
			number++
			s.entries[i].number = number
		}
	}
	return log
}

func (s step) Weight() int { return 100 * len(s.entries) }

func (step) Release() {}

func (s step) Decode(into *change.Batch) error {
	for _, e := range s.entries {
		c := change.Change{Op: change.Create, Table: e.table, Tentative: e.tentative}
		c.Origin = into.NewOrigin(change.Origin{Millis: int64(e.number)})
		if e.isRead {
			c.Op = change.Read
		}
		if e.table.Columns == nil {
			c.Op = change.Truncate
		}
		for _, column := range e.table.Columns {
			value := change.Value{Bytes: []byte("secret")}
			if column.Type.Kind == change.Int {
				value = change.Value{Int: int64(e.number % 2)}
			}
			c.Row = append(c.Row, value)
		}
		into.Changes = append(into.Changes, c)
	}
	return s.failure
}

// lines is a format whose records parseRows reads.
type lines struct{}

func (lines) InfersFlags() bool { return true }

func (lines) Encoder(table *change.Table) (format.Encoder, error) {
	appendLine := func(dst []byte, _ *change.Batch, c *change.Change) []byte {
		dst = fmt.Append(dst, table.Name, " ", c.Origin.Millis, " ", c.Seq)
		for i, column := range table.Columns {
			dst = fmt.Append(dst, " ", column.Name, "=")
			if column.Type.Kind == change.Bool {
				dst = append(dst, "flag"...)
			}
			dst = append(dst, c.Row[i].Bytes...)
		}
		return append(dst, '\n')
	}
	return format.Stream{Layout: &record.Layout{Table: table}, Record: appendLine}, nil
}

// row is a record of the format lines, or a schema change.
type row struct {
	table      string
	number     int
	seq        int64
	cells      []string
	alteration *change.SchemaChange
}

// noNumber is that of an s record.
const noNumber = -1

func parseRows(data []byte) (rows []row) {
	for line := range strings.Lines(string(data)) {
		words := strings.Fields(line)
		number, _ := strconv.Atoi(words[1]) // 0 is in no log
		seq, _ := strconv.ParseInt(words[2], 10, 64)
		rows = append(rows, row{table: words[0], number: number, seq: seq, cells: words[3:]})
	}
	return rows
}

func numbersOf(rows []row) (numbers []int) {
	for _, r := range rows {
		if r.alteration == nil && r.number != noNumber {
			numbers = append(numbers, r.number)
		}
	}
	return numbers
}

// world is all that outlasts a run: the source's log, the state's files and the outputs.
type world struct {
	t       *testing.T
	log     []step
	files   contract.Memory
	outputs []output
	// released is the position before which the source has let go of its log.
	released int
	runs     int

	// follows makes the source wait for a stop at the end of its log.
	follows bool
	// adjust, if set, may change each pipeline before it runs.
	adjust func(*Pipeline)
	// faults and handed are those of the latest run. handed is the position after the last unit that was taken.
	faults *contract.Faults
	handed int
	// afterCall, if set, follows each call of a writer.
	afterCall func()
}

func newWorld(t *testing.T, log []step, outputs ...output) *world {
	return &world{t: t, log: log, files: contract.Memory{}, outputs: outputs}
}

// stored returns what a restart would find.
func (w *world) stored() state.State {
	stored, _, err := (&state.Store{Files: w.files}).Load("log")
	if err != nil {
		w.t.Error(err)
	}
	return stored
}

func (w *world) position() int {
	position, _ := strconv.Atoi(string(w.stored().Position)) // none is 0
	return position
}

// numbersBefore lists the changes before a position that an output is to get.
func (w *world) numbersBefore(position int, o output) (numbers []int) {
	for _, s := range w.log[:position] {
		for _, e := range s.entries {
			if !e.tentative || o.MayRepeat() {
				numbers = append(numbers, e.number)
			}
		}
	}
	return numbers
}

// run makes a run on a clock of its own, which begins at the same time for each.
func (w *world) run() (err error) {
	synctest.Test(w.t, func(t *testing.T) { err = w.build(t, new(contract.Faults)).Run(t.Context()) })
	return err
}

// start begins a run on the caller's clock. stop asks it to end, and returns its result.
func (w *world) start(t *testing.T) (stop func() error) {
	w.follows = true
	p := w.build(t, new(contract.Faults))
	ctx, cancel := context.WithCancel(t.Context())
	result := make(chan error, 1)
	go func() { result <- p.Run(ctx) }()
	return func() error {
		cancel()
		return <-result
	}
}

// build puts a run together as the engine does.
func (w *world) build(t *testing.T, faults *contract.Faults) *Pipeline {
	w.runs++
	w.faults = faults
	p := &Pipeline{
		Source: logSource{w},
		Needs:  sink.Union(sink.Needs{}),
		Grace:  time.Minute,
		Board:  new(status.Board),
		Log:    slog.New(slog.DiscardHandler),
	}
	if len(w.files) == 0 {
		must(t, (&state.Store{Files: w.files}).Save(state.New("log")))
	}
	var files state.Files = w.files
	if holder, holds := w.outputs[0].(*transactional); holds {
		files = &transaction{Memory: maps.Clone(w.files), committed: w.files, rows: holder}
		p.CommitsRows = true
	}
	store := &state.Store{Files: faults.Files(files)}
	stored, _, err := store.Load("log")
	must(t, err)
	p.State, p.Store = stored, store

	var branches []Branch
	for i, o := range w.outputs {
		writer := withFaults(o.open(t, stored), w)
		p.Outputs = append(p.Outputs, Output{Name: fmt.Sprint("output ", i), Writer: writer})
		branches = append(branches, Branch{Encoding: sink.RecordEncoding{Format: lines{}}})
	}
	p.Planner = NewPlanner(nil, w.shaper(t, stored), branches, p.Board)
	if w.adjust != nil {
		w.adjust(p)
	}
	return p
}

// shaper makes another decision on flags in each run, so that one which was lost shows.
func (w *world) shaper(t *testing.T, stored state.State) *flags.Shaper {
	made := new(decisions.Store)
	must(t, made.LoadParts(stored.Decisions, stored.RecentDecisions))
	holdsOther := w.runs%2 == 0
	sample := func(context.Context, *change.Table, []int) ([]bool, error) { return []bool{holdsOther}, nil }
	return &flags.Shaper{Decisions: made, HoldsOtherThanFlags: sample}
}

// logSource replays a world's log from the saved position.
type logSource struct{ *world }

func (logSource) Close() {}

func (s logSource) Run(ctx context.Context, saved *source.Saved, emit func(source.Unit) error) error {
	start, _ := strconv.Atoi(string(cmp.Or(saved, new(source.Saved)).Position)) // none is 0
	if start < s.released {
		s.t.Errorf("a run starts at %d, but the log before %d is gone", start, s.released)
	}
	// A run publishes nothing before its first checkpoint, so a source with nothing to read still gives one.
	if start == len(s.log) {
		return emit(source.Unit{Checkpoint: position{s.world, start}})
	}
	for i := start; i < len(s.log); i++ {
		next := s.log[i]
		if err := retry.Sleep(ctx, next.pause); err != nil {
			return err
		}
		unit := source.Unit{Barrier: next.barrier, Dropped: next.dropped, Layouts: next.layouts}
		if next.entries != nil || next.failure != nil {
			unit.Rows = next
		}
		if !next.open {
			unit.Checkpoint = position{s.world, i + 1}
		}
		if err := emit(unit); err != nil {
			return err
		}
		s.handed = i + 1
	}
	if s.follows {
		<-ctx.Done()
		return ctx.Err()
	}
	return nil
}

// position implements source.Checkpoint.
type position struct {
	world *world
	steps int
}

func (p position) Save() (source.Saved, error) {
	saved := source.Saved{Position: fmt.Append(nil, p.steps), Schemas: fmt.Append(nil, p.steps/4)}
	return saved, p.world.faults.Call("source.Save", func() error { return nil })
}

func (p position) Stored() {
	w := p.world
	_ = w.faults.Call("source.Stored", func() error { // the pipeline cannot learn of a fault here
		if stored := w.position(); stored < p.steps {
			w.t.Errorf("the source is told that %d is stored, but the state has %d", p.steps, stored)
		}
		w.released = p.steps
		return nil
	})
}
