package format_test

import (
	"slices"
	"testing"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/format"
	"github.com/plainrow/plainrow/internal/format/record"
)

var orders = tableOf("mysql", []sample{
	{name: "total", of: sized(change.Decimal, 10, 2)},
	{name: "due", of: kind(change.Date)},
	{name: "note", of: text},
})

func TestRecordsInFiles(t *testing.T) {
	const envelope = `"source":{"version":"plainrow","connector":"mysql","name":"test","ts_ms":1700000000000,` +
		`"snapshot":"false","db":"shop","sequence":null,"ts_us":1700000000000000,"ts_ns":1700000000000000000,` +
		`"table":"orders","server_id":0,"gtid":null,"file":"binlog.000002","pos":154,"row":0,"thread":null,"query":null},` +
		`"transaction":null,"op":"u","ts_ms":1700000000123,"ts_us":1700000000123000,"ts_ns":1700000000123000000`
	const notes = `"raw_values":{"due":"0000-00-00"},"missing_columns":["note"],"reread_columns":["total"]`
	for name, want := range map[format.Name]string{
		format.Flat: `{"id":1,"total":12.50,"due":"1970-01-03","note":"=\"a\"","op":"u","source_seq":1}` + "\n" +
			`{"id":2,"total":null,"due":null,"note":"","op":"u","source_seq":2}` + "\n" +
			`{"id":3,"total":-0.01,"due":null,"op":"u","source_seq":3,` + notes + "}\n",
		format.CSV: "id,total,due,note,op,source_seq,raw_values,missing_columns,reread_columns\r\n" +
			`1,12.50,1970-01-03,"'=""a""",u,1,,,` + "\r\n" +
			`2,,,"",u,2,,,` + "\r\n" +
			`3,-0.01,,,u,3,"{""due"":""0000-00-00""}","[""note""]","[""total""]"` + "\r\n",
		format.Debezium: `{"before":null,"after":{"id":1,"total":12.50,"due":2,"note":"=\"a\""},` + envelope + "}\n" +
			`{"before":null,"after":{"id":2,"total":null,"due":null,"note":""},` + envelope + "}\n" +
			`{"before":null,"after":{"id":3,"total":-0.01,"due":null,"note":"__debezium_unavailable_value"},` +
			envelope + "," + notes + "}\n",
	} {
		var batch change.Batch
		add(&batch, orders, change.Update, "12.50", 2, `="a"`)
		add(&batch, orders, change.Update, nil, nil, "")
		add(&batch, orders, change.Update, reread{"-0.01"}, raw("0000-00-00"), missing{})
		set := output{name: name, style: usualStyle, meta: []string{"op", "source_seq"}}.encode(t, &batch)
		if got := string(set.Runs[0].Layout.Header) + string(set.Data); got != want {
			t.Errorf("%s: got\n%s\nwant\n%s", name, got, want)
		}
	}
}

func TestUntypedValuesStayAsTheyCame(t *testing.T) {
	table := tableOf("mysql", []sample{untyped})
	var batch change.Batch
	for _, value := range untyped.values {
		add(&batch, table, change.Create, value)
	}
	const want = "1,1.50,,,\r\n" + `2,"'=a""b",,,` + "\r\n" + `3,"{""a"":[1]}",,,` + "\r\n4,true,,,\r\n"
	if got := (output{name: format.CSV, meta: []string{"none"}}).encode(t, &batch).Data; string(got) != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

// parts returns each message's key and then its value.
func parts(set *record.Set) (all []string) {
	start := 0
	for _, m := range set.Messages {
		all = append(all, string(set.Data[start:m.KeyEnd]), string(set.Data[m.KeyEnd:m.End]))
		start = m.End
	}
	return all
}

// The bytes of a key choose its partition, and consumers' code holds Protobuf's field numbers. Neither may change.
func TestMessagesOfADelete(t *testing.T) {
	for name, want := range map[format.Name]struct{ key, value string }{
		format.Flat: {`{"id":1}`, `{"id":1,"total":12.50,"due":null,"note":"a","op":"d"}`},
		format.Avro: {
			"\x02\x02" + "\x00",
			"\x02\x02" + "\x02\x04\x04\xe2" + "\x00" + "\x02\x02a" + "\x02\x02d" + "\x00\x00\x00",
		},
		format.Protobuf: {
			"\xc0\xcc\x98\x83\x04\x02",
			"\xc0\xcc\x98\x83\x04\x02" + "\x82\xd7\x83\xce\x01\x0512.50" + "\xe2\xc5\x81\xf0\x01\x01a" + "\x0a\x01d",
		},
	} {
		var batch change.Batch
		add(&batch, orders, change.Delete, "12.50", nil, "a")
		framing := format.Framing{Keyed: true, Tombstones: true}
		set := output{name: name, style: usualStyle, framing: framing, meta: []string{"op"}}.encode(t, &batch)
		if got := parts(set); !slices.Equal(got, []string{want.key, want.value, want.key, ""}) {
			t.Fatalf("%s: got %q, want %q and a tombstone", name, got, want)
		}
		if set.Messages[0].Tombstone || !set.Messages[1].Tombstone {
			t.Errorf("%s: only the second of %+v must be a tombstone", name, set.Messages)
		}
	}
}

func TestATruncateGoesToEveryPartition(t *testing.T) {
	table := &change.Table{System: "mysql", Database: "shop", Name: "orders"}
	for _, name := range []format.Name{format.Flat, format.Debezium} {
		batch := change.Batch{Changes: []change.Change{{Op: change.Truncate, Table: table, Origin: origin}}}
		set := output{name: name, framing: format.Framing{Keyed: true}}.encode(t, &batch)
		if len(set.Messages) != 1 || !set.Messages[0].Everywhere || parts(set)[0] != "{}" {
			t.Errorf("%s: got %+v in %s", name, set.Messages, set.Data)
		}
	}
}
