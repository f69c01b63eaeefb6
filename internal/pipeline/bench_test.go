package pipeline

import (
	"context"
	"log/slog"
	"testing"
	"time"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/observe/status"
	"github.com/plainrow/plainrow/internal/sink"
	"github.com/plainrow/plainrow/internal/source"
	"github.com/plainrow/plainrow/internal/testenv/contract"
	"github.com/plainrow/plainrow/internal/transform/decisions"
	"github.com/plainrow/plainrow/internal/transform/flags"
)

// unitSource sends one unit over and over.
type unitSource struct {
	unit  source.Unit
	count int
}

func (unitSource) Close() {}

func (s unitSource) Run(_ context.Context, _ *source.Saved, emit func(source.Unit) error) error {
	for range s.count {
		if err := emit(s.unit); err != nil {
			return err
		}
	}
	return nil
}

// nowhere is a checkpoint that is never saved.
type nowhere struct{}

func (nowhere) Save() (source.Saved, error) { return source.Saved{}, errBroken }
func (nowhere) Stored()                     {}

// plainRows is so many rows of orders, which cost no allocation.
type plainRows int

var note = []byte("a note of some usual length")

func (r plainRows) Weight() int { return 50 * int(r) }
func (plainRows) Release()      {}

func (r plainRows) Decode(into *change.Batch) error {
	origin := into.NewOrigin(change.Origin{Millis: 1})
	for id := range int64(r) {
		row := into.NewRow(2)
		row[0] = change.Value{Int: id}
		row[1].Lend(note)
		into.Changes = append(into.Changes, change.Change{Op: change.Create, Table: orders, Row: row, Origin: origin})
	}
	return nil
}

type discarding struct{ idle }

func (discarding) ID() string { return "discarding" }

func BenchmarkUnitsOfOneRow(b *testing.B) { benchmarkUnits(b, 1) }

func BenchmarkUnitsOfManyRows(b *testing.B) { benchmarkUnits(b, 1000) }

func benchmarkUnits(b *testing.B, rows plainRows) {
	log, board, made := slog.New(slog.DiscardHandler), new(status.Board), new(decisions.Store)
	must(b, made.Load(nil))
	encoding, err := sink.Records{Format: contract.Format}.Encoding(made, log)
	must(b, err)
	p := &Pipeline{
		Source:  unitSource{unit: source.Unit{Rows: rows, Checkpoint: nowhere{}}, count: b.N},
		Planner: NewPlanner(nil, &flags.Shaper{Decisions: made}, []Branch{{Encoding: encoding}}, board),
		Outputs: []Output{{Writer: discarding{}}},
		Needs:   sink.Union(sink.Needs{}),
		Grace:   time.Minute,
		Board:   board,
		Log:     log,
	}
	b.ReportAllocs()
	b.ResetTimer()
	must(b, p.Run(b.Context()))
	b.StopTimer()
	total := int64(b.N) * int64(rows)
	if written := board.Totals().Records; written != total {
		b.Fatalf("%d of %d rows were written", written, total)
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(total), "ns/row")
}
