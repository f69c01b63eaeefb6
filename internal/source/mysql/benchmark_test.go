package mysql

import (
	"testing"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/source"
	"github.com/plainrow/plainrow/internal/source/mysql/binlog"
)

func someOrders(count int) []order {
	orders := make([]order, count)
	for i := range orders {
		orders[i] = order{uint32(i / 2), "a note of some length"} // pairs share their key, as in an update
	}
	return orders
}

// benchmarkDecode decodes one block again and again.
func benchmarkDecode(b *testing.B, block source.Rows, changes int) {
	var batch change.Batch
	b.ReportAllocs()
	for b.Loop() {
		batch.Reset()
		if err := block.Decode(&batch); err != nil || len(batch.Changes) != changes {
			b.Fatalf("%d changes: %v", len(batch.Changes), err)
		}
	}
	b.ReportMetric(float64(b.Elapsed())/float64(b.N*changes), "ns/row")
}

func BenchmarkDecodeLog(b *testing.B) {
	const images = 1000
	for _, c := range []struct {
		name    string
		kind    binlog.Type
		changes int
	}{{"insert", insertRows, images}, {"update", updateRows, images / 2}} {
		b.Run(c.name, func(b *testing.B) {
			var block source.Rows
			r, log := withOrders(b, func(unit source.Unit) error {
				block = unit.Rows
				return nil
			})
			log.begin("BEGIN")
			log.rows(c.kind, someOrders(images)...)
			log.commit()
			must(b, readAll(r, log))
			benchmarkDecode(b, block, c.changes)
		})
	}
}

func BenchmarkDecodeSnapshot(b *testing.B) {
	const rows = 1000
	r, _ := withOrders(b, func(source.Unit) error { return nil })
	benchmarkDecode(b, queriedOrders(b, r, nil, someOrders(rows)...), rows)
}

// smallTransactions returns a function that has the reader follow so many, with no decoding.
func smallTransactions(t testing.TB, count int) func() {
	r, log := withOrders(t, func(unit source.Unit) error {
		if unit.Rows != nil {
			unit.Rows.Release()
		}
		return nil
	})
	start := len(log.events)
	for range count {
		log.begin("BEGIN")
		log.rows(insertRows, someOrders(1)...)
		log.commit()
	}
	return func() {
		log.next = start
		must(t, readAll(r, log))
	}
}

// BenchmarkFollow measures the one goroutine that all of the log must pass through.
func BenchmarkFollow(b *testing.B) {
	const transactions = 1000
	follow := smallTransactions(b, transactions)
	b.ReportAllocs()
	for b.Loop() {
		follow()
	}
	b.ReportMetric(float64(b.Elapsed())/float64(b.N*transactions), "ns/transaction")
}

func TestTransactionsCostNoAllocation(t *testing.T) {
	const transactions = 1000
	if allocations := testing.AllocsPerRun(10, smallTransactions(t, transactions)); allocations > transactions/20 {
		t.Errorf("%d transactions take %v allocations", transactions, allocations)
	}
}
