package debezium

import (
	"bytes"
	"log/slog"
	"testing"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/source"
)

func BenchmarkDecode(b *testing.B) {
	const (
		schema = `{"fields":[{"field":"after","fields":[{"field":"id","type":"int64"},{"field":"note","type":"string"},` +
			`{"field":"total","type":"bytes","name":"org.apache.kafka.connect.data.Decimal","parameters":{"scale":"2"}},` +
			`{"field":"at","type":"int64","name":"io.debezium.time.Timestamp"}]}]}`
		row     = `{"id":1001,"note":"leave it at the \"back\" door","total":"LxI=","at":1700000000123}`
		origin  = `{"connector":"mysql","ts_ms":1700000000000,"file":"binlog.000003","pos":154,"db":"shop","table":`
		order   = `{"before":null,"after":` + row + `,"source":` + origin + `"orders"},"op":"c","ts_ms":1700000000456}`
		refund  = `{"before":null,"after":` + row + `,"source":` + origin + `"refunds"},"op":"c","ts_ms":1700000000456}`
		repeats = 200
	)
	for _, c := range []struct{ name, lines string }{
		{"with a schema", `{"schema":` + schema + `,"payload":` + order + "}\n"},
		{"with none", order + "\n"},
		{"two tables", order + "\n" + refund + "\n"},
		{"flattened", row[:len(row)-1] + `,"__table":"orders","__deleted":"false"}` + "\n"},
		{"Canal", `{"database":"shop","table":"orders","type":"UPDATE","isDdl":false,"es":1,"ts":2,"pkNames":["id"],` +
			`"mysqlType":{"id":"bigint","total":"decimal(9,2)","at":"datetime(3)","state":"enum('a','b')"},` +
			`"data":[{"id":"1001","total":"120.5","at":"2023-11-14 22:13:20.123","state":"2"}],"old":[{"state":"1"}]}` + "\n"},
	} {
		b.Run(c.name, func(b *testing.B) {
			s := New(Config{}, source.Options{Log: slog.New(slog.DiscardHandler)})
			if err := s.owners.load(nil); err != nil {
				b.Fatal(err)
			}
			data := bytes.Repeat([]byte(c.lines), repeats)
			events := bytes.Count(data, []byte("\n"))
			var batch change.Batch
			b.SetBytes(int64(len(data)))
			b.ReportAllocs()
			for b.Loop() {
				batch.Reset()
				unit := chunk{outcome: s.newOutcome(false), input: new(input), data: data, end: new(checkpoint)}
				if err := unit.Decode(&batch); err != nil || len(batch.Changes) != events {
					b.Fatalf("%d changes: %v", len(batch.Changes), err)
				}
			}
		})
	}
}
