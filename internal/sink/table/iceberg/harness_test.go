package iceberg

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/external/iceberg/catalog"
	"github.com/plainrow/plainrow/internal/pipeline/state"
	"github.com/plainrow/plainrow/internal/sink"
	"github.com/plainrow/plainrow/internal/sink/table"
	"github.com/plainrow/plainrow/internal/sink/table/iceberg/datafile"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// driver plays a pipeline whose state is elsewhere.
type driver struct {
	t           testing.TB
	ctx         context.Context
	destination *Destination
	stored      state.State
	// readsAgain stands for --resnapshot '.*'.
	readsAgain bool

	session *sink.Session
	writer  *writer
}

func newDriver(t testing.TB, folder string, options sink.Options) *driver {
	options.Log, options.Timeout = slog.New(slog.DiscardHandler), time.Minute
	if options.KeepSnapshots == 0 {
		options.KeepSnapshots = time.Hour
	}
	destination, err := Parse(folder, options)
	must(t, err)
	d := &driver{t: t, ctx: t.Context(), destination: destination.(*Destination), stored: state.New("test")}
	t.Cleanup(d.crash)
	return d
}

func (d *driver) open() error {
	d.session = &sink.Session{Log: d.destination.options.Log}
	connection, err := d.destination.Connect(d.ctx, d.session)
	if err != nil {
		return err
	}
	source := &sink.Source{
		ReadsAgain:      func(string, string) bool { return d.readsAgain },
		ReadsAllAgain:   d.readsAgain,
		FollowsRewrites: func(string, string) bool { return true },
	}
	opened, err := connection.Open(d.ctx, &sink.Run{State: d.stored, Source: source, Tables: func() []*change.Table { return nil }})
	if err != nil {
		return err
	}
	d.writer = opened.(*writer)
	return d.writer.Restore(d.ctx, d.share())
}

func (d *driver) share() json.RawMessage {
	if d.stored.Outputs == nil {
		return nil
	}
	return d.stored.Outputs[0].Unfinished
}

// crash leaves the lake as it is. The index is kept, as after a stop, only where no batch is open.
func (d *driver) crash() {
	if d.writer != nil {
		must(d.t, d.writer.Close())
	}
	if d.session != nil {
		d.session.Close()
	}
	d.writer, d.session = nil, nil
}

// prepare returns what stores the position.
func (d *driver) prepare() (store func(), _ error) {
	unfinished, err := d.writer.Prepare(d.ctx)
	share := state.Output{ID: d.writer.ID(), Unfinished: unfinished, Mark: d.writer.Mark()}
	return func() { d.stored.Outputs = []state.Output{share} }, err
}

func (d *driver) commit() error {
	store, err := d.prepare()
	if err != nil {
		return err
	}
	store()
	return d.writer.Publish(d.ctx)
}

// alter tells of a layout, as the pipeline would.
func (d *driver) alter(layout *change.Table) {
	d.t.Helper()
	must(d.t, d.writer.Alter(d.ctx, change.SchemaChange{Before: d.writer.Layout(layout.String()), After: layout}))
}

var origin = &change.Origin{Position: []byte("1")}

func (d *driver) write(layout *change.Table, batch *change.Batch, changes ...change.Change) {
	d.t.Helper()
	encoding := table.Encoding{KeepsDeleted: d.destination.KeepsDeleted()}
	encoder, err := encoding.Bind(layout)
	must(d.t, err)
	for i := range changes {
		changes[i].Origin = origin
	}
	payload := encoding.NewPayload()
	must(d.t, encoder.Encode(payload, batch, changes))
	must(d.t, d.writer.Write(d.ctx, payload))
}

func (d *driver) truncate(layout *change.Table) {
	bare := *layout
	bare.Columns, bare.Key = nil, nil
	d.write(&bare, new(change.Batch), change.Change{Op: change.Truncate})
}

// outsider is another program's view of a table.
type outsider struct {
	t      testing.TB
	remote *catalog.Table
	fields []datafile.Field
	files  []catalog.File
}

// look returns nil if there is no such table.
func (d *driver) look(name string) *outsider {
	d.t.Helper()
	tables, err := d.destination.Catalog(d.ctx)
	must(d.t, err)
	o := &outsider{t: d.t}
	o.remote, err = tables.Load(d.ctx, tables.Place("db", name))
	must(d.t, err)
	if o.remote == nil {
		return nil
	}
	for _, held := range o.remote.Schema.Fields() {
		field, err := datafile.FieldOf(held)
		must(d.t, err)
		o.fields = append(o.fields, field)
	}
	o.files, err = o.remote.Files(d.ctx)
	must(d.t, err)
	return o
}

// eachRow applies deletes by the rules of the specification: within a partition, and to files that are not newer.
func (o *outsider) eachRow(visit func(catalog.File, *change.Batch, []change.Value)) {
	deleted := map[string]*roaring.Bitmap{}
	for _, file := range o.files {
		if file.Content == catalog.Data {
			deleted[file.Path] = roaring.New()
		}
	}
	for _, file := range o.files {
		if file.Content == catalog.Data {
			continue
		}
		deletes, err := datafile.ReadDeletes(o.t.Context(), o.remote, file)
		must(o.t, err)
		for _, target := range o.files {
			if rows := deletes[target.Path]; rows != nil && target.Partition == file.Partition && target.Sequence <= file.Sequence {
				deleted[target.Path].Or(rows)
			}
		}
	}
	for _, file := range o.files {
		if file.Content != catalog.Data {
			continue
		}
		reader, err := datafile.Open(o.t.Context(), o.remote, file, o.fields)
		must(o.t, err)
		for position := range file.Rows {
			if deleted[file.Path].Contains(uint32(position)) {
				continue
			}
			batch, row := new(change.Batch), make([]change.Value, len(o.fields))
			must(o.t, reader.Read(position, batch, row))
			visit(file, batch, row)
		}
		reader.Close()
	}
}

// rows spells each, in order. It leaves NULL out, and gives a raw value its place back.
func (o *outsider) rows() (all []string) {
	if o == nil {
		return nil
	}
	o.eachRow(func(_ catalog.File, batch *change.Batch, row []change.Value) {
		cells := map[string]string{}
		for i, field := range o.fields {
			switch {
			case row[i].State == change.Null:
				if slices.Contains(o.remote.Schema.IdentifierFieldIDs, field.ID) {
					o.t.Errorf("the identifier field %s is NULL", field.Name)
				}
			case field.Name == table.RawColumn:
				must(o.t, json.Unmarshal(row[i].Bytes, &cells))
			default:
				cells[field.Name] = string(table.AppendText(nil, field.Type, batch, &row[i]))
			}
		}
		all = append(all, spellRow(cells))
	})
	slices.Sort(all)
	return all
}

func spellRow(cells map[string]string) string {
	var text strings.Builder
	for _, name := range slices.Sorted(maps.Keys(cells)) {
		fmt.Fprintf(&text, "%s=%s ", name, cells[name])
	}
	return strings.TrimSpace(text.String())
}

// compact moves all rows to new files.
func (o *outsider) compact() {
	if o == nil {
		return
	}
	rewrite := catalog.Change{RemovesAll: true, KeepsRows: true}
	writers := map[catalog.Partition]*datafile.Writer{}
	partitioner, err := datafile.NewPartitioner(o.remote.SpecID, o.remote.Specs[o.remote.SpecID], o.fields)
	must(o.t, err)
	o.eachRow(func(_ catalog.File, batch *change.Batch, row []change.Value) {
		partition := partitioner.Partition(row)
		if writers[partition] == nil {
			writers[partition], err = datafile.Create(o.remote, o.fields, partition)
			must(o.t, err)
		}
		must(o.t, writers[partition].Write(batch, row))
	})
	for _, writer := range writers {
		file, err := writer.Finish(o.t.Context())
		must(o.t, err)
		rewrite.Add = append(rewrite.Add, file)
	}
	_, err = o.remote.Commit(o.t.Context(), rewrite)
	must(o.t, err)
}
