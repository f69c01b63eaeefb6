package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/engine/spec"
	"github.com/plainrow/plainrow/internal/pipeline/state"
	"github.com/plainrow/plainrow/internal/sink"
	"github.com/plainrow/plainrow/internal/transform/decisions"
)

// contents is what a warehouse holds.
type contents struct {
	// statements is all that was done to its tables.
	statements []string
	layouts    map[string]*change.Table
	files      map[string][]byte
}

func (c contents) clone() contents {
	return contents{slices.Clone(c.statements), maps.Clone(c.layouts), maps.Clone(c.files)}
}

// warehouse is a destination that holds tables and the state, and that the engine knows only by the contracts.
type warehouse struct {
	committed, open contents
	takeovers       int
}

func newWarehouse() *warehouse {
	return &warehouse{committed: contents{layouts: map[string]*change.Table{}, files: map[string][]byte{}}}
}

func (*warehouse) String() string    { return "the warehouse" }
func (*warehouse) System() string    { return "a warehouse" }
func (*warehouse) Needs() sink.Needs { return sink.Needs{} }

func (*warehouse) Encoding(*decisions.Store, *slog.Logger) (sink.Encoding, error) {
	return inserts{}, nil
}

func (w *warehouse) Connect(context.Context, *sink.Session) (sink.Connection, error) { return w, nil }
func (*warehouse) ID(string) (string, error)                                         { return "warehouse", nil }

func (w *warehouse) Open(context.Context, *sink.Run) (sink.Writer, error) { return tableWriter{w}, nil }

func (w *warehouse) Home(context.Context, *sink.Session) (state.Home, error) { return w, nil }
func (*warehouse) Check(context.Context) error                               { return nil }

func (w *warehouse) Peek(context.Context) (state.View, error) {
	return stateTable{w, new(w.committed.clone())}, nil
}

func (w *warehouse) Take(context.Context) (state.Lease, error) {
	w.takeovers++
	w.open = w.committed.clone()
	return stateTable{w, &w.open}, nil
}

type stateTable struct {
	*warehouse
	seen *contents
}

func (s stateTable) Names() ([]string, error) { return slices.Collect(maps.Keys(s.seen.files)), nil }
func (stateTable) IsLive() bool               { return false }
func (stateTable) CommitsRows() bool          { return true }
func (stateTable) TakenOver() bool            { return false }
func (stateTable) Release()                   {}

func (s stateTable) Read(name string) ([]byte, error) {
	if s.seen.files[name] == nil {
		return nil, fs.ErrNotExist
	}
	return s.seen.files[name], nil
}

func (s stateTable) Write(name string, data []byte) error {
	s.seen.files[name] = data
	return nil
}

func (s stateTable) Remove(name string) error {
	delete(s.seen.files, name)
	return nil
}

func (s stateTable) Commit() error {
	s.committed = s.seen.clone()
	return nil
}

// inserts encodes each change as a statement.
type inserts struct{}

type statements []string

func (inserts) InfersFlags() bool                        { return true }
func (inserts) NewPayload() sink.Payload                 { return new(statements) }
func (inserts) Bind(*change.Table) (sink.Encoder, error) { return inserts{}, nil }

func (inserts) Encode(into sink.Payload, _ *change.Batch, changes []change.Change) error {
	all := into.(*statements)
	for _, c := range changes {
		if c.Op == change.Truncate {
			*all = append(*all, "truncate")
			continue
		}
		*all = append(*all, fmt.Sprintf("insert %s of %d values", c.Row[0].Bytes, len(c.Row)))
	}
	return nil
}

func (s *statements) Recycle() bool {
	*s = nil
	return true
}

type tableWriter struct{ warehouse *warehouse }

func (tableWriter) ID() string                                       { return "warehouse" }
func (tableWriter) Prepare(context.Context) (json.RawMessage, error) { return nil, nil }
func (tableWriter) Publish(context.Context) error                    { return nil }
func (tableWriter) Due() bool                                        { return false }
func (tableWriter) MayRepeat() bool                                  { return false }
func (tableWriter) Close() error                                     { return nil }
func (w tableWriter) Layout(table string) *change.Table              { return w.warehouse.open.layouts[table] }

func (w tableWriter) Restore(context.Context, json.RawMessage) error {
	w.warehouse.open = w.warehouse.committed.clone()
	return nil
}

func (w tableWriter) Write(_ context.Context, payload sink.Payload) error {
	open := &w.warehouse.open
	open.statements = append(open.statements, *payload.(*statements)...)
	return nil
}

func (w tableWriter) Alter(_ context.Context, c change.SchemaChange) error {
	open := &w.warehouse.open
	open.layouts[cmp.Or(c.After, c.Before).String()] = c.After
	open.statements = append(open.statements, fmt.Sprint("alter ", columnNames(c.Before), " to ", columnNames(c.After)))
	return nil
}

func columnNames(table *change.Table) (names []string) {
	if table == nil {
		return nil
	}
	for _, c := range table.Columns {
		names = append(names, c.Name)
	}
	return names
}

// convertInto runs a file of events, which gains the given rows first. If to is nil, the Config names the output.
func convertInto(t *testing.T, to sink.Destination, path string, c spec.Config, rows ...string) error {
	t.Helper()
	file, err := os.OpenFile(path, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		t.Fatal(err)
	}
	for _, row := range rows {
		if _, err := fmt.Fprintf(file, `{"op":"c","after":%s,"source":{"db":"shop","table":"t"}}`+"\n", row); err != nil {
			t.Fatal(err)
		}
	}
	if err := file.Close(); err != nil {
		t.Fatal(err)
	}
	c.Log = silent
	s, err := spec.Compile(spec.Request{Config: c, Events: &spec.Input{Files: []string{path}}})
	if err != nil {
		t.Fatal(err)
	}
	if to != nil {
		s.Outputs[0].Destination = to
	}
	return Run(t.Context(), s)
}

func TestADestinationOfTablesNeedsOnlyTheContracts(t *testing.T) {
	w, events := newWarehouse(), filepath.Join(t.TempDir(), "events.jsonl")
	config := spec.Config{MaskKey: "../transform/mask/testdata/format1.json", Mask: []string{"secret=drop"}}
	if err := convertInto(t, w, events, config, `{"id":1,"secret":"s"}`); err != nil {
		t.Fatal(err)
	}
	if err := convertInto(t, w, events, config, `{"id":2,"secret":"s"}`, `{"id":3,"secret":"s","more":0}`); err != nil {
		t.Fatal(err)
	}
	want := []string{
		"alter [] to [id]",
		"insert 1 of 1 values",
		"insert 2 of 1 values",
		"alter [id] to [id more]",
		"insert 3 of 2 values",
	}
	if !slices.Equal(w.committed.statements, want) {
		t.Errorf("got %q, want %q", w.committed.statements, want)
	}

	config.Where = "id > 5"
	err := convertInto(t, w, events, config)
	if err == nil || !strings.Contains(err.Error(), "has run with other settings") {
		t.Errorf("other settings gave %v", err)
	}
	if w.takeovers != 2 {
		t.Errorf("the state was taken %d times, though the last start was refused", w.takeovers)
	}
}

// stager is a destination that, unlike a warehouse, keeps only what its Prepare has counted.
type stager struct {
	sink.Destination
	sink.Writer
	staged []string
}

func (s *stager) Connect(context.Context, *sink.Session) (sink.Connection, error) {
	return stagerConnection{s}, nil
}

type stagerConnection struct{ stager *stager }

func (stagerConnection) ID(string) (string, error) { return "stager", nil }

func (c stagerConnection) Open(context.Context, *sink.Run) (sink.Writer, error) { return c.stager, nil }

func (s *stager) Write(_ context.Context, payload sink.Payload) error {
	s.staged = append(s.staged, *payload.(*statements)...)
	return nil
}

func (s *stager) Prepare(context.Context) (json.RawMessage, error) { return json.Marshal(s.staged) }

func (s *stager) Restore(_ context.Context, unfinished json.RawMessage) error {
	s.staged = nil
	if unfinished == nil {
		return nil
	}
	return json.Unmarshal(unfinished, &s.staged)
}

func TestARunWithNoStateStillPrepares(t *testing.T) {
	s := &stager{Destination: newWarehouse(), Writer: tableWriter{}}
	if err := convertInto(t, s, filepath.Join(t.TempDir(), "events.jsonl"), spec.Config{}, `{"id":1}`); err != nil {
		t.Fatal(err)
	}
	if want := []string{"insert 1 of 1 values"}; !slices.Equal(s.staged, want) {
		t.Errorf("got %q, want %q", s.staged, want)
	}
}

func TestConvertAnnouncesEachLayoutOnce(t *testing.T) {
	events := filepath.Join(t.TempDir(), "events.jsonl")
	var out strings.Builder
	config := spec.Config{
		IncludeSchemaChanges: true, Meta: []string{"op"}, State: t.TempDir(), Stdout: &out,
		MaskKey: "../transform/mask/testdata/format1.json", Mask: []string{"secret=drop"},
	}
	for _, row := range []string{`{"id":1,"secret":"s"}`, `{"id":2,"secret":"s"}`, `{"id":3,"secret":"s","more":0}`} {
		if err := convertInto(t, nil, events, config, row); err != nil {
			t.Fatal(err)
		}
	}
	const want = `{"op":"s","schema_change":{"action":"create","columns":[{"name":"id","type":"any"}],"key":[]}}
{"id":1,"op":"c"}
{"id":2,"op":"c"}
{"op":"s","schema_change":{"action":"alter","columns":[{"name":"id","type":"any"},{"name":"more","type":"any"}],"key":[],"added":["more"]}}
{"id":3,"more":0,"op":"c"}
`
	if out.String() != want {
		t.Errorf("got\n%s", &out)
	}
}
