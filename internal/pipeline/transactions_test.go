package pipeline

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/format"
	"github.com/plainrow/plainrow/internal/format/record"
	"github.com/plainrow/plainrow/internal/sink"
	"github.com/plainrow/plainrow/internal/source"
	"github.com/plainrow/plainrow/internal/testenv/contract"
	"github.com/plainrow/plainrow/internal/transform"
)

// fate is what becomes of an entry of the log.
type fate struct {
	// transaction is 0 for an entry that has none.
	transaction int
	isPartial   bool
	// copies counts the records that a query makes of it.
	copies int
}

// fates has the number of each entry as its key. As a query, it gives each entry its copies.
type fates map[int]fate

func (f fates) Bind(table *change.Table) (transform.Rewrite, error) { return copier{f, table}, nil }

type copier struct {
	fates fates
	table *change.Table
}

func (c copier) Table() *change.Table { return c.table }

func (c copier) Append(dst []change.Change, _ *change.Batch, changes []change.Change) ([]change.Change, error) {
	for _, each := range changes {
		dst = append(dst, slices.Repeat([]change.Change{each}, c.fates[int(each.Origin.Millis)].copies)...)
	}
	return dst, nil
}

// fatedSource gives the entries of a log their transactions.
type fatedSource struct {
	source.Source
	fates fates
}

func (s fatedSource) Run(ctx context.Context, saved *source.Saved, emit func(source.Unit) error) error {
	return s.Source.Run(ctx, saved, func(unit source.Unit) error {
		if unit.Rows != nil {
			unit.Rows = fatedRows{unit.Rows, s.fates}
		}
		return emit(unit)
	})
}

type fatedRows struct {
	source.Rows
	fates fates
}

func (r fatedRows) Decode(into *change.Batch) error {
	err := r.Rows.Decode(into)
	for _, c := range into.Changes {
		if f := r.fates[int(c.Origin.Millis)]; f.transaction != 0 {
			c.Origin.Transaction, c.Origin.Partial = fmt.Append(nil, f.transaction), f.isPartial
		}
	}
	return err
}

// placeLines is lines with a record's place in its transaction for its cells.
type placeLines struct{ lines }

func (placeLines) Encoder(table *change.Table) (format.Encoder, error) {
	appendLine := func(dst []byte, _ *change.Batch, c *change.Change) []byte {
		return fmt.Appendln(dst, table.Name, c.Origin.Millis, c.Seq, c.TransactionRow, c.TransactionLast)
	}
	return format.Stream{Layout: &record.Layout{Table: table}, Record: appendLine}, nil
}

// randomTransactions cuts a log at any entry. Between two transactions, a cut may have a checkpoint.
func randomTransactions(rng *rand.Rand) (log []step, f fates) {
	f = fates{}
	tables := []*change.Table{layout("a", "id"), layout("b", "id")}
	var entries []entry
	cut := func(open bool) {
		log = append(log, step{entries: entries, open: open, barrier: !open})
		entries = nil
	}
	add := func(e entry, of fate) {
		e.number, of.copies = len(f)+1, rng.IntN(3)
		f[e.number], entries = of, append(entries, e)
		for rng.IntN(3) == 0 {
			cut(true)
		}
	}
	for transaction := 1; transaction <= 12; transaction++ {
		of := fate{transaction: transaction, isPartial: rng.IntN(6) == 0}
		for range rng.IntN(7) {
			add(entry{table: tables[rng.IntN(2)]}, of)
			if rng.IntN(6) == 0 {
				add(entry{table: layout("c", "")}, fate{}) // a t record of plainrow's own
			}
		}
		if rng.IntN(4) == 0 {
			add(entry{table: tables[0], isRead: true}, fate{})
		}
		if rng.IntN(3) == 0 {
			cut(false)
		}
	}
	cut(false)
	return log, f
}

// places spells each record as its entry, its number in the transaction and whether it is the last.
func (f fates) places(hasQuery bool) (want []string) {
	var entries []int
	sizes := map[int]int{}
	for number := 1; number <= len(f); number++ {
		copies := 1
		if hasQuery {
			copies = f[number].copies
		}
		entries = append(entries, slices.Repeat([]int{number}, copies)...)
		sizes[f[number].transaction] += copies
	}
	counts := map[int]int{}
	for _, number := range entries {
		of := f[number]
		if of.transaction != 0 && !of.isPartial {
			counts[of.transaction]++
		}
		row := counts[of.transaction]
		want = append(want, fmt.Sprint(number, []any{row, row == sizes[of.transaction]}))
	}
	return want
}

func TestEachOutputHasItsTransactionsNumbered(t *testing.T) {
	errCut := errors.New("cut off")
	for seed := range uint64(200) {
		rng := rand.New(rand.NewPCG(seed, 0))
		log, f := randomTransactions(rng)
		filtered, whole := &twoPhase{id: "filtered"}, &twoPhase{id: "whole"}
		w := newWorld(t, log, filtered, whole)
		w.adjust = func(p *Pipeline) {
			p.Source = fatedSource{p.Source, f}
			encoding := sink.RecordEncoding{Format: placeLines{}}
			p.Planner.Branches[0] = Branch{Encoding: encoding, NumbersTransactions: true, Query: f}
			p.Planner.Branches[1] = Branch{Encoding: encoding, NumbersTransactions: true}
		}

		run := func() error { return w.build(t, new(contract.Faults)).Run(t.Context()) }
		failing := &log[rng.IntN(len(log))]
		failing.failure = errCut
		if err := run(); !errors.Is(err, errCut) {
			t.Fatalf("seed %d: the first run ended with %v", seed, err)
		}
		failing.failure = nil
		must(t, run())

		for _, o := range []*twoPhase{filtered, whole} {
			var got []string
			for _, r := range o.visible() {
				got = append(got, fmt.Sprint(r.number, r.cells))
			}
			if want := f.places(o == filtered); !slices.Equal(got, want) {
				t.Fatalf("seed %d, %s:\ngot  %v\nwant %v", seed, o.id, got, want)
			}
		}
	}
}
