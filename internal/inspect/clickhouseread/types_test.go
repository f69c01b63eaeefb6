package clickhouseread

import (
	"testing"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/inspect/readback"
)

func TestStoredValuesEqualTheSources(t *testing.T) {
	of := func(text string) change.Value { return change.Value{Bytes: []byte(text)} }
	for _, c := range []struct {
		source               change.Type
		value                change.Value
		native, equal, other string
	}{
		{change.Type{Kind: change.Bool}, change.Value{Int: 1}, "Nullable(Bool)", "1", "0"},
		{change.Type{Kind: change.Uint}, change.Value{Int: -1}, "UInt64", "18446744073709551615", "-1"},
		{change.Type{Kind: change.Decimal, Precision: 9, Scale: 2}, of("1.50"), "Nullable(Decimal(9, 2))", "1.5", "1.51"},
		{change.Type{Kind: change.Decimal}, of("1.50"), "String", "1.50", "1.5"},
		{change.Type{Kind: change.Float32}, change.FloatValue(0), "Float32", "0", "9223372036854775808"},
		{change.Type{Kind: change.Date}, change.Value{Int: -719162}, "Date32", "-719162", "-25567"},
		{change.Type{Kind: change.Instant}, change.Value{Int: -1, Nanos: 999e6}, "Nullable(DateTime64(3, 'UTC'))", "-1", "1"},
		{change.Type{Kind: change.DateTime}, change.Value{Int: 253402300799}, "DateTime64(0, 'UTC')", "253402300799", "0"},
		{change.Type{Kind: change.Binary}, of("YQ=="), "LowCardinality(Nullable(String))", "YQ==", "WVE9PQ=="},
		{change.Type{Kind: change.Text}, of("é"), "String", "é", "é "},
	} {
		read := readerOf(c.native)
		stored := change.Column{Type: read.as, Native: c.native}
		column := readback.NewStoredColumn(change.Column{Type: c.source}, stored, "clickhouse")
		var batch change.Batch
		want := column.Expected(&batch, &c.value)
		for text, isEqual := range map[string]bool{c.equal: true, c.other: false} {
			value, ok := read.parse(&batch, []byte(text))
			if got := column.Found(&batch, &value); !ok || (got == want) != isEqual {
				t.Errorf("%s of %s gives %+v, and the source %+v", text, c.native, got, want)
			}
		}
	}
}
