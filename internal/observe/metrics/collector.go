package metrics

import (
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/plainrow/plainrow/internal/observe/status"
)

func label(text string) string { return strings.ToValidUTF8(text, "\uFFFD") }

func describe(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc("plainrow_"+name, help, labels, nil)
}

var (
	records       = describe("records_total", "Changes written, before any filter.", "table", "op")
	rawValues     = describe("raw_values_total", "Values that their column's type could not hold.", "table")
	deadLetters   = describe("dead_letters_total", "Events or records set aside.")
	lag           = describe("lag_seconds", "How far the outputs are behind the database.")
	checkpointAge = describe("checkpoint_age_seconds", "Time since the position was stored.")
	ready         = describe("ready", "Whether the run has started and reaches its source.")
	retained      = describe("retained_wal_bytes", "WAL that the server keeps for the slot.")
	heldBack      = describe("held_back_tables", "Selected tables that cannot be captured until they are fixed.")
	pendingTables = describe("snapshot_pending_tables", "Tables whose existing rows are still to be read.")
	rowsRead      = describe("snapshot_read_rows", "Rows that this run has read in the table's latest snapshot.",
		"table")
	rowsExpected = describe("snapshot_expected_rows", "The server's estimate of the table's rows.", "table")
)

// collector reads the board at each scrape, so that the pipeline pays nothing for it.
type collector struct{ board *status.Board }

// Describe names nothing, since some metrics come and go.
func (collector) Describe(chan<- *prometheus.Desc) {}

func (c collector) Collect(out chan<- prometheus.Metric) {
	counter := func(d *prometheus.Desc, value int64, labels ...string) {
		out <- prometheus.MustNewConstMetric(d, prometheus.CounterValue, float64(value), labels...)
	}
	gauge := func(d *prometheus.Desc, value float64, labels ...string) {
		out <- prometheus.MustNewConstMetric(d, prometheus.GaugeValue, value, labels...)
	}
	b := c.board
	now := time.Now()
	for name, table := range b.Tables {
		for i, op := range status.Ops {
			counter(records, table.Records[i].Load(), label(name), string(op))
		}
		counter(rawValues, table.RawValues.Load(), label(name))
	}
	counter(deadLetters, b.DeadLetters.Load())
	if behind, known := b.Lag(now); known {
		gauge(lag, behind.Seconds())
	}
	if millis := b.CheckpointMillis.Load(); millis != 0 {
		gauge(checkpointAge, now.Sub(time.UnixMilli(millis)).Seconds())
	}
	if bytes := b.RetainedBytes.Load(); bytes != nil {
		gauge(retained, float64(*bytes))
	}
	if b.Ready() {
		gauge(ready, 1)
	} else {
		gauge(ready, 0)
	}
	gauge(heldBack, float64(b.HeldBack.Load()))
	var pending float64
	for _, s := range b.Snapshots() {
		if !s.Done {
			pending++
		}
		gauge(rowsRead, float64(s.Read), label(s.Table))
		gauge(rowsExpected, float64(s.Expected), label(s.Table))
	}
	gauge(pendingTables, pending)
}
