package iceberg

import (
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/apache/iceberg-go"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/base/pattern"
	"github.com/plainrow/plainrow/internal/external/iceberg/catalog"
	"github.com/plainrow/plainrow/internal/sink"
)

func opened(t *testing.T, options sink.Options) *driver {
	t.Parallel()
	d := newDriver(t, t.TempDir(), options)
	must(t, d.open())
	return d
}

// shard is a table of pairs that is merged into t.
func shard(name string, key int) *change.Table {
	layout := pairs(name)
	layout.Columns = append(layout.Columns, change.Column{Name: change.ShardColumn, Type: change.Type{Kind: change.Text}})
	layout.Key = []int{key, 2}
	layout.Target = &change.Target{Namespace: "db", Name: "t", Shard: name}
	return layout
}

// withShards has the shards a and b. The rows of a differ only in their key.
func withShards(t *testing.T) *driver {
	d := opened(t, sink.Options{})
	d.alter(shard("a", 0))
	d.alter(shard("b", 0))
	d.put(shard("a", 0), change.Create, 1, 10, 0)
	d.put(shard("a", 0), change.Create, 2, 10, 0)
	d.put(shard("b", 0), change.Create, 3, 30, 0)
	must(t, d.commit())
	return d
}

func TestAShardsNewKeyMayComeBeforeItsTruncate(t *testing.T) {
	d := withShards(t)
	d.readsAgain = true
	d.alter(shard("a", 1))
	d.truncate(shard("a", 1))
	d.alter(shard("a", 1))
	d.put(shard("a", 1), change.Read, 1, 11, 0)
	must(t, d.commit())
	d.expect("t", "_shard=a id=1 v=11", "_shard=b id=3 v=30")
}

func TestAKeyThatAShardsRowsShareIsRefused(t *testing.T) {
	d := withShards(t)
	d.alter(shard("a", 1))
	expectError(t, d.commit(), "do not suit the new one")
}

func TestAnEmptiedTableTakesAnyKey(t *testing.T) {
	d := opened(t, sink.Options{KeepsDeleted: true})
	d.writer.source.FollowsRewrites = func(string, string) bool { return false }
	d.alter(pairs("t"))
	d.put(pairs("t"), change.Create, 1, 10)

	rekeyed := pairs("t")
	rekeyed.Columns = append(rekeyed.Columns, change.Column{Name: "k", Type: rekeyed.Columns[0].Type})
	rekeyed.Key = []int{2}
	d.truncate(rekeyed)
	d.alter(rekeyed)
	d.put(rekeyed, change.Read, 1, 10, 5)
	must(t, d.commit())
	d.expect("t", "_deleted=false id=1 k=5 v=10", "_deleted=true id=1 v=10")
}

func TestATableNeverInheritsPresentRows(t *testing.T) {
	d := opened(t, sink.Options{KeepsDeleted: true})
	d.alter(pairs("t"))
	d.put(pairs("t"), change.Create, 1, 10)
	must(t, d.writer.Alter(d.ctx, change.SchemaChange{Before: pairs("t")}))
	must(t, d.commit())

	heir := pairs("u")
	heir.Target = &change.Target{Namespace: "db", Name: "t"}
	d.alter(heir)
	expectError(t, d.commit(), "rows that are not those of db.u")

	d.crash()
	must(t, d.open())
	d.truncate(pairs("t"))
	d.alter(heir)
	d.put(heir, change.Read, 2, 20)
	must(t, d.commit())
	d.expect("t", "_deleted=false id=2 v=20", "_deleted=true id=1 v=10")
}

func TestDeletesAreMarkedAsSoonAsTheyAreKept(t *testing.T) {
	d := started(t, t.TempDir())
	d.crash()
	d.destination.options.KeepsDeleted = true
	must(t, d.open())
	d.put(pairs("t"), change.Delete, 1, 10)
	must(t, d.commit())
	d.expect("t", "_deleted=false id=2 v=20", "_deleted=true id=1 v=10")
}

func TestTheCopyOfADroppedTableMayBeDropped(t *testing.T) {
	folder := t.TempDir()
	d := started(t, folder)
	d.truncate(pairs("t"))
	must(t, d.writer.Alter(d.ctx, change.SchemaChange{Before: pairs("t")}))
	must(t, d.commit())
	must(t, os.RemoveAll(filepath.Join(folder, "db", "t")))

	d.truncate(pairs("t"))
	d.alter(pairs("t"))
	d.put(pairs("t"), change.Create, 3, 30)
	must(t, d.commit())
	d.expect("t", "id=3 v=30")
}

func TestAPendingCommitWhoseFilesAreGoneIsNeverMade(t *testing.T) {
	d := started(t, t.TempDir())
	d.put(pairs("t"), change.Create, 3, 30)
	store, err := d.prepare()
	must(t, err)
	store()
	staged, connection := d.writer.lake.pending.Commits[0].Add[0], d.writer.connection
	captured := map[string]pattern.Name{"db.t": {Owner: "db", Name: "t"}}
	if differences, err := connection.Audit(nil, captured); differences != nil || err != nil {
		t.Fatalf("with all files there, the audit gives %v, %v", differences, err)
	}

	d.look("t").remote.Discard(d.ctx, []string{staged.Path})
	differences, err := connection.Audit(nil, captured)
	must(t, err)
	if len(differences) != 1 || !strings.Contains(differences[0].Text, "has lost files") {
		t.Errorf("the audit gives %v", differences)
	}
	d.crash()
	must(t, d.open())
	d.expect("t", "id=1 v=10", "id=2 v=20")
	d.put(pairs("t"), change.Create, 4, 40)
	expectError(t, d.commit(), "--resnapshot")
}

// A key is made from a change in one run, and from a file in the next. The two must agree.
func TestRowsOfEveryTypeAreFoundAfterTheIndexIsLost(t *testing.T) {
	batch := new(change.Batch)
	text := func(s string) change.Value { return change.Value{Bytes: []byte(s)} }
	raw := func(s string) change.Value { return change.Value{State: change.Raw, Bytes: []byte(s)} }
	list := func(values ...change.Value) change.Value {
		made, items := batch.NewList(len(values))
		copy(items, values)
		return made
	}
	null := change.Value{State: change.Null}
	floats := []change.Value{
		{}, change.FloatValue(math.Copysign(0, -1)), change.FloatValue(math.NaN()),
		change.FloatValue(math.Inf(-1)), change.FloatValue(float64(float32(0.1))),
	}
	type sample struct {
		change.Type
		values []change.Value
	}
	samples := map[string]sample{
		"float":  {change.Type{Kind: change.Float32}, floats},
		"double": {change.Type{Kind: change.Float64}, floats},
		"text": {change.Type{Kind: change.Text}, []change.Value{
			null, text(""), text("\x00"), text("a"), text("A"), text("a "), raw("a"), text(strings.Repeat("é", 99)),
		}},
		"bytes":    {change.Type{Kind: change.Binary}, []change.Value{text(""), text("\x00\x01"), text("\xff")}},
		"unsigned": {change.Type{Kind: change.Uint, Precision: 64}, []change.Value{{}, {Int: 10}, {Int: -1}}},
		"decimal": {change.Type{Kind: change.Decimal, Precision: 5, Scale: 2}, []change.Value{
			text("0.00"), text("0.05"), text("0.50"), text("-0.50"), text("7.5"), text("1.005"), raw("NaN"),
		}},
		"time": {change.Type{Kind: change.DateTime, Precision: 6}, []change.Value{
			{Int: -1, Nanos: 1000}, {Int: -1}, {Int: 1, Nanos: 1}, raw("0000-00-00"),
		}},
		"list": {change.Type{Kind: change.Array, Element: &change.Type{Kind: change.Text}}, []change.Value{
			null, list(), list(null), list(text("")), list(text("a"), text("b")), list(list(text("a"))), list(raw("?")),
		}},
	}
	var layouts []*change.Table
	for name, s := range samples {
		keyless := change.Table{Database: "db", Name: name + "_keyless", Columns: []change.Column{{Name: "k", Type: s.Type}}}
		keyed := keyless
		keyed.Name, keyed.Key = name+"_keyed", []int{0}
		layouts = append(layouts, &keyless, &keyed)
	}
	valuesOf := func(layout *change.Table) []change.Value {
		name, _, _ := strings.Cut(layout.Name, "_")
		return samples[name].values
	}
	d := opened(t, sink.Options{})
	send := func(op change.Op, layout *change.Table) {
		for value := range slices.Chunk(valuesOf(layout), 1) {
			d.write(layout, batch, change.Change{Op: op, Row: value})
		}
	}

	for _, layout := range layouts {
		d.alter(layout)
		send(change.Create, layout)
	}
	must(t, d.commit())
	home := d.destination.indexHome(d.writer.ID())
	d.crash()
	must(t, os.RemoveAll(home))
	must(t, d.open())
	for _, layout := range layouts {
		if rows := d.look(layout.Name).rows(); len(rows) != len(valuesOf(layout)) {
			t.Errorf("%s has %q", layout, rows)
		}
		send(change.Delete, layout)
	}
	must(t, d.commit())
	for _, layout := range layouts {
		d.expect(layout.Name)
	}
}

func TestEventsKeepTheValuesThatLaterOnesLack(t *testing.T) {
	d := opened(t, sink.Options{})
	d.writer.source = nil
	d.alter(pairs("t"))
	d.put(pairs("t"), change.Create, 1, 10)

	other := pairs("t")
	other.Columns[1] = change.Column{Name: "w", Type: other.Columns[0].Type}
	d.alter(other)
	d.put(other, change.Update, 1, 5)
	must(t, d.commit())

	texts := pairs("t")
	texts.Columns[0].Type = change.Type{Kind: change.Text}
	d.alter(texts)
	d.write(texts, new(change.Batch), change.Change{Op: change.Update, Row: []change.Value{{Bytes: []byte("1")}, {Int: 11}}})
	must(t, d.commit())
	d.expect("t", "id=1 v=11 w=5")

	texts = pairs("t")
	texts.Key = nil
	d.alter(texts)
	expectError(t, d.commit(), "its key has changed")
}

func TestKeptRowsOfALostTableAreNeverRemoved(t *testing.T) {
	d := opened(t, sink.Options{KeepsDeleted: true})
	d.alter(pairs("t"))
	d.put(pairs("t"), change.Delete, 1, 10)
	must(t, d.commit())
	d.crash()
	remote := d.look("t").remote
	narrower := iceberg.NewSchema(0, slices.Delete(remote.Schema.Fields(), 1, 2)...)
	_, err := remote.Commit(d.ctx, catalog.Change{Schema: narrower})
	must(t, err)

	d.readsAgain = true
	must(t, d.open())
	d.truncate(pairs("t"))
	d.alter(pairs("t"))
	expectError(t, d.commit(), "after saving any rows that you need")
	d.expect("t", "_deleted=true id=1")
}

func TestATableMayBeMadeBeforehandWithPlainrowsOwnColumns(t *testing.T) {
	d := opened(t, sink.Options{KeepsDeleted: true})
	tables := d.writer.connection.catalog
	made := iceberg.NewSchema(0,
		iceberg.NestedField{ID: 1, Name: "_deleted", Type: iceberg.PrimitiveTypes.Bool},
		iceberg.NestedField{ID: 2, Name: "_raw_values", Type: iceberg.PrimitiveTypes.String})
	_, err := tables.Create(d.ctx, tables.Place("db", "t"), made, nil, nil)
	must(t, err)

	d.alter(pairs("t"))
	row := []change.Value{{Int: 1}, {State: change.Raw, Bytes: []byte("x")}}
	d.write(pairs("t"), new(change.Batch), change.Change{Op: change.Create, Row: row})
	must(t, d.commit())
	d.expect("t", "_deleted=false id=1 v=x")
	if fields := d.look("t").fields; len(fields) != 4 {
		t.Errorf("the fields are %v", fields)
	}
}

func TestACommitWaitsUntilTheNameOfItsNewColumnIsFree(t *testing.T) {
	d := started(t, t.TempDir())
	wider := pairs("t")
	wider.Columns = append(wider.Columns, change.Column{Name: "w", Type: wider.Columns[0].Type})
	d.alter(wider)
	d.put(wider, change.Update, 1, 11, 5)
	store, err := d.prepare()
	must(t, err)
	store()
	before := d.look("t").remote.Schema
	d.look("t").addColumn("W")
	expectError(t, d.writer.Publish(d.ctx), "rename or drop that one")

	d.crash()
	_, err = d.look("t").remote.Commit(d.ctx, catalog.Change{Schema: before})
	must(t, err)
	must(t, d.open())
	d.expect("t", "id=1 v=11 w=5", "id=2 v=20")
}

// A key that moves to another shard leaves a marked row in the first.
func TestAKeyThatMarkedRowsMayShareIsNoIdentifier(t *testing.T) {
	d := opened(t, sink.Options{KeepsDeleted: true})
	layout := shard("a", 0)
	layout.Key = []int{0}
	d.alter(layout)
	must(t, d.commit())
	if ids := d.look("t").remote.Schema.IdentifierFieldIDs; len(ids) > 0 {
		t.Errorf("the identifier fields are %v", ids)
	}
}

// No refresh follows where the source cannot tell that the column was a flag.
func TestAFlagThatBecomesANumberGetsItsRawValuesBack(t *testing.T) {
	d := opened(t, sink.Options{})
	keyless := func(name string, kind change.Kind) *change.Table {
		layout := shard(name, 0)
		layout.Key, layout.Columns[1].Type = nil, change.Type{Kind: kind}
		return layout
	}
	two := change.Value{State: change.Raw, Bytes: []byte("2")}
	for _, name := range []string{"a", "b"} {
		d.alter(keyless(name, change.Bool))
		row := []change.Value{{Int: 1}, two, {Bytes: []byte(name)}}
		d.write(keyless(name, change.Bool), new(change.Batch), change.Change{Op: change.Create, Row: row})
	}
	must(t, d.commit())
	for _, name := range []string{"a", "b"} {
		d.alter(keyless(name, change.Int))
		d.put(keyless(name, change.Int), change.Delete, 1, 2, 0)
	}
	must(t, d.commit())
	d.expect("t")
}
