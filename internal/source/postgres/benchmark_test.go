package postgres

import (
	"context"
	"testing"

	"github.com/plainrow/plainrow/internal/source"
	"github.com/plainrow/plainrow/internal/source/postgres/row"
	"github.com/plainrow/plainrow/internal/source/snapshot"
)

const benchmarkTransactions, rowsPerTransaction = 500, 10

// newBenchmark returns a reader that decodes its output and drops it, and a stream for it.
func newBenchmark(t testing.TB) (*offline, []byte) {
	o := newOffline(t)
	o.read(begin(1), description(), insert(1), commit(1))
	o.outbox.emit = func(unit source.Unit) error {
		if unit.Rows == nil {
			return nil
		}
		defer unit.Rows.Release()
		o.batch.Reset()
		return unit.Rows.Decode(&o.batch)
	}
	var messages [][]byte
	for xid := range uint32(benchmarkTransactions) {
		messages = append(messages, begin(xid+1))
		for id := range rowsPerTransaction / 2 {
			messages = append(messages, insert(id), moveKey(id, id))
		}
		messages = append(messages, commit(xid+1))
	}
	return o, frames(messages...)
}

func (o *offline) replay(transactions []byte) {
	o.server.at.LSN = 0
	o.network.sent.Write(transactions)
	must(o.t, o.follower.advanceTo(context.Background(), 10*benchmarkTransactions))
	must(o.t, o.outbox.flush())
}

// BenchmarkStream goes from the connection's bytes to values.
func BenchmarkStream(b *testing.B) {
	o, transactions := newBenchmark(b)
	b.SetBytes(int64(len(transactions)))
	b.ReportAllocs()
	for b.Loop() {
		o.replay(transactions)
	}
}

// BenchmarkSnapshotRows goes from a query's rows to values.
func BenchmarkSnapshotRows(b *testing.B) {
	const rows = 5000
	o, _ := newBenchmark(b)
	layout, err := o.starter.types.newLayout(row.Definition{Columns: tableColumns}, nil)
	must(b, err)
	result := pack(uint16(2), cell("123456"), cell("some text"))
	emit := func(block *snapshot.RowBlock) error { return o.outbox.emitTableRows(block, layout, origin{}) }
	b.SetBytes(int64(rows * len(result)))
	b.ReportAllocs()
	for b.Loop() {
		packer := snapshot.NewPacker(emit)
		for range rows {
			if err := packer.Add(result); err != nil {
				b.Fatal(err)
			}
		}
		must(b, packer.Finish())
	}
}
