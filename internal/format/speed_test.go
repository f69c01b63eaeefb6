package format_test

import (
	"slices"
	"testing"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/format"
	"github.com/plainrow/plainrow/internal/format/record"
)

const rowsInBatch = 200

// encodeAgain returns a function that encodes the same batch of ordinary rows, in memory that is reused as in a run.
// It also returns the size of the records.
func (o output) encodeAgain(t testing.TB, columns []sample) (encode func(), size int) {
	t.Helper()
	table := tableOf("mysql", columns)
	var row list
	for _, s := range columns {
		row = append(row, s.values[0])
	}
	var batch, filled change.Batch
	var set record.Set
	encoder := o.encoder(t, table)
	encode = func() {
		batch = filled
		set = record.Set{Data: set.Data[:0], Runs: set.Runs[:0], Messages: set.Messages[:0]}
		if err := encoder.Encode(&set, &batch, batch.Changes); err != nil {
			t.Fatal(err)
		}
	}
	for range 3 { // until the batch has grown to what the encoder borrows from it
		batch.Reset()
		for range rowsInBatch {
			add(&batch, table, change.Create, row...)
			if c := &batch.Changes[len(batch.Changes)-1]; o.includeMore || o.name == format.Canal {
				c.Op, c.Before = change.Update, batch.Changes[0].Row
			}
		}
		filled = batch
		encode()
	}
	return encode, len(set.Data)
}

// isRebuilt picks the rare forms that Debezium's format parses and builds anew, which allocates.
func isRebuilt(s sample) bool {
	forms := []change.Form{change.Point, change.Geometry, change.Interval, change.ZonedTime}
	return slices.Contains(forms, s.of.Form) || s.of.Form == change.Bits && s.of.Kind == change.Text
}

func TestEncodingAllocatesNothing(t *testing.T) {
	for _, o := range everyOutput() {
		if o.style != usualStyle {
			continue
		}
		columns := slices.Clone(samples)
		if o.name == format.Debezium {
			columns = slices.DeleteFunc(columns, isRebuilt)
		}
		encode, _ := o.encodeAgain(t, columns)
		if allocations := testing.AllocsPerRun(3, encode); allocations > 0 {
			t.Errorf("%+v: %v allocations for %d rows", o, allocations, rowsInBatch)
		}
	}
}

func BenchmarkEncode(b *testing.B) {
	usual := []string{"bool", "next bool", "int64", "float64", "decimal", "text", "enum", "json", "date", "datetime6"}
	columns := slices.DeleteFunc(slices.Clone(samples), func(s sample) bool { return !slices.Contains(usual, s.name) })
	for _, name := range allFormats {
		b.Run(string(name), func(b *testing.B) {
			encode, size := output{name: name, style: usualStyle}.encodeAgain(b, columns)
			b.SetBytes(int64(size))
			b.ReportAllocs()
			for b.Loop() {
				encode()
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*rowsInBatch), "ns/row")
		})
	}
}
