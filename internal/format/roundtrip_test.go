package format_test

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/base/decimal"
	"github.com/plainrow/plainrow/internal/format"
	"github.com/plainrow/plainrow/internal/format/jsonvalue"
	"github.com/plainrow/plainrow/internal/format/record"
	"github.com/plainrow/plainrow/internal/inspect/readback"
)

func TestSamplesCoverEveryKindAndForm(t *testing.T) {
	all := append(slices.Clone(samples), untyped)
	for k := change.Bool; k <= change.Array; k++ {
		if !slices.ContainsFunc(all, func(s sample) bool { return s.of.Kind == k }) {
			t.Errorf("no sample has kind %d", k)
		}
	}
	for form := change.Plain; form <= change.Untyped; form++ {
		if !slices.ContainsFunc(all, func(s sample) bool { return s.of.Form == form }) {
			t.Errorf("no sample has form %d", form)
		}
	}
}

var styles = []jsonvalue.Style{
	usualStyle,
	{Decimals: decimal.AsString, HexBinary: true},
	{Decimals: decimal.AsDouble},
	{Decimals: decimal.AsPrecise},
}

// everyOutput combines the formats with the styles and framings.
func everyOutput() (all []output) {
	for _, name := range allFormats {
		for _, style := range styles {
			all = append(all, output{name: name, style: style})
			if name.IsFlatRecord() && style == usualStyle {
				all = append(all, output{name: name, style: style, includeMore: true})
			}
			if name != format.CSV && name != format.Parquet { // which Kafka does not take
				keyed := format.Framing{Keyed: true}
				all = append(all, output{name: name, style: style, framing: keyed, includeSchema: true})
			}
		}
	}
	return all
}

// everyValue has a change for each value of the longest sample, and two more for NULL and a missing value.
// The other samples go round, so that the unusual states meet present values in one row.
func everyValue(table *change.Table, columns []sample) *change.Batch {
	ops := []change.Op{change.Read, change.Create, change.Update, change.Delete}
	longest := slices.MaxFunc(columns, func(a, b sample) int { return len(a.values) - len(b.values) })
	batch := new(change.Batch)
	for n := range len(longest.values) + 2 {
		var row list
		for _, s := range columns {
			values := slices.Concat(s.values, list{nil, missing{}})
			row = append(row, values[n%len(values)])
		}
		add(batch, table, ops[n%len(ops)], row...)
		if c := &batch.Changes[n]; c.Op == change.Update {
			c.Before = batch.Changes[n-1].Row
		}
	}
	return batch
}

func TestEveryValueComesBack(t *testing.T) {
	for _, system := range []string{"mysql", "postgresql"} {
		for _, o := range everyOutput() {
			t.Run(fmt.Sprintf("%s/%s/%s/keyed=%t", system, o.name, o.style.Decimals, o.framing.Keyed), func(t *testing.T) {
				o.requireRoundTrip(t, everyValue(tableOf(system, samples), samples))
			})
		}
	}
}

func TestUntypedValuesComeBackFromJSON(t *testing.T) {
	columns := []sample{untyped}
	output{name: format.Flat, style: usualStyle}.requireRoundTrip(t, everyValue(tableOf("mysql", columns), columns))
}

func TestSchemasRefuseAnUntypedColumn(t *testing.T) {
	for _, name := range []format.Name{format.Debezium, format.Avro, format.Protobuf, format.Parquet} {
		_, err := output{name: name, includeSchema: true}.format(t).Encoder(tableOf("mysql", []sample{untyped}))
		if err == nil || !strings.Contains(err.Error(), "needs the type of column untyped of shop.orders") {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestWhatTheDatabaseDeclaresOfAColumnChangesNoRecord(t *testing.T) {
	bare, declared := tableOf("mysql", samples), tableOf("mysql", samples)
	for i := range declared.Columns {
		c := &declared.Columns[i]
		c.ID, c.NotNull, c.Length, c.Native = i+1, true, 20, "varchar(20)"
	}
	for _, o := range everyOutput() {
		if o.name == format.Canal {
			continue // its mysqlType is the declaration
		}
		want, got := o.encode(t, everyValue(bare, samples)), o.encode(t, everyValue(declared, samples))
		if !bytes.Equal(got.Data, want.Data) || !want.Runs[0].Layout.SharesFile(got.Runs[0].Layout) {
			t.Errorf("%+v: the records or their layouts differ", o)
		}
	}
}

func (o output) requireRoundTrip(t *testing.T, batch *change.Batch) {
	t.Helper()
	table := batch.Changes[0].Table
	reader := readback.New(table, readback.Options{
		Decimals: o.style.Decimals, HexBinary: o.style.HexBinary, Tolerant: o.style.Decimals == decimal.AsDouble,
	})
	count := 0
	err := o.readBack(reader, o.encode(t, batch), func(r *readback.Record) error {
		written := batch.Changes[count]
		count++
		if o.name == format.Canal && written.Op == change.Read {
			written.Op = change.Create
		}
		if r.Op != written.Op {
			t.Errorf("change %d: got op %c, want %c", count, r.Op, written.Op)
		}
		for i, got := range r.Cells {
			want := reader.Expected(i, batch, &written.Row[i])
			if got.Fit == readback.Equivalent {
				got.Fit = readback.Current
			}
			if got != want {
				t.Errorf("change %d, %s: got %+.80v, want %+.80v", count, table.Columns[i].Name, got, want)
			}
		}
		return nil
	})
	if err != nil || count != len(batch.Changes) {
		t.Fatalf("%d of %d records came back: %v", count, len(batch.Changes), err)
	}
}

var extensions = map[format.Name]string{
	format.Flat: ".jsonl", format.Debezium: ".jsonl", format.Avro: ".avro", format.Protobuf: ".pb", format.CSV: ".csv",
	format.Parquet: ".parquet", format.Canal: ".jsonl",
}

func (o output) readBack(reader *readback.Reader, set *record.Set, visit func(*readback.Record) error) error {
	layout := set.Runs[0].Layout
	if !o.framing.Keyed {
		var schema string
		if layout.Value != nil {
			schema = layout.Value.Text
		}
		file := bytes.NewReader(slices.Concat(layout.Header, set.Data))
		return reader.UnfinishedFile(extensions[o.name], file, schema, visit)
	}
	for _, message := range set.Messages {
		r, err := reader.Message(layout.Value, set.Data[message.KeyEnd:message.End])
		if err != nil {
			return err
		}
		if err := visit(r); err != nil {
			return err
		}
	}
	return nil
}
