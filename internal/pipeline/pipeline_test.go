package pipeline

import (
	"context"
	"errors"
	"maps"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/pipeline/state"
	"github.com/plainrow/plainrow/internal/sink"
	"github.com/plainrow/plainrow/internal/source"
)

var (
	orders = layout("orders", "id:1 note:2")
	users  = layout("users", "id:1 name:2")

	errBroken = errors.New("broken")
)

func requireNumbers(t *testing.T, o output, want ...int) {
	t.Helper()
	if got := numbersOf(o.visible()); !slices.Equal(got, want) {
		t.Fatalf("the output shows %v, not %v", got, want)
	}
}

// singles is a log of transactions of one row each.
func singles(count int, pause time.Duration) (log []step) {
	for range count {
		log = append(log, step{pause: pause, entries: rowsOf(orders)})
	}
	return numbered(log...)
}

func TestWorkersAndUnitsDoNotMatter(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	var entries []entry
	for _, s := range randomLog(rand.New(rand.NewPCG(1, 2)), 400) {
		entries = append(entries, s.entries...)
	}
	var first []string
	for _, workers := range []int{1, 2, mostWorkers} {
		runtime.GOMAXPROCS(workers)
		for _, size := range []int{1, 7, len(entries)} {
			var log []step
			for unit := range slices.Chunk(entries, size) {
				log = append(log, step{entries: unit})
			}
			tables := new(altering)
			w := newWorld(t, log, tables, new(repeating))
			must(t, w.run())
			w.checkAllIsDelivered()
			if first == nil {
				first = history(tables)
			}
			if !slices.Equal(history(tables), first) {
				t.Errorf("%d workers and units of %d give another result", workers, size)
			}
		}
	}
}

func TestRowsOfASnapshotShareANumber(t *testing.T) {
	read, create := entry{table: orders, isRead: true}, entry{table: orders}
	out := new(twoPhase)
	must(t, newWorld(t, numbered(step{entries: []entry{create, read, read, create, read}}), out).run())
	var steps []int64
	for _, r := range out.visible() {
		steps = append(steps, r.seq-out.visible()[0].seq)
	}
	if !slices.Equal(steps, []int64{0, 1, 1, 2, 3}) {
		t.Errorf("the numbers rise by %v", steps)
	}
}

// slow takes a second for each write, unless its context ends.
type slow struct{ sink.Writer }

func (s slow) Write(ctx context.Context, payload sink.Payload) error {
	select {
	case <-time.After(time.Second):
		return s.Writer.Write(ctx, payload)
	case <-ctx.Done():
		return errBroken
	}
}

// stopSlowRun stops a run that has read all its log, and is amid its third write.
func stopSlowRun(t *testing.T, w *world, adjust func(*Pipeline)) (took time.Duration, err error) {
	w.adjust = func(p *Pipeline) {
		p.Outputs[0].Writer = slow{p.Outputs[0].Writer}
		adjust(p)
	}
	synctest.Test(t, func(t *testing.T) {
		stop := w.start(t)
		time.Sleep(2500 * time.Millisecond)
		stopped := time.Now()
		err = stop()
		took = time.Since(stopped)
	})
	if w.handed != len(w.log) {
		t.Fatalf("the source has only handed over %d units", w.handed)
	}
	return took, err
}

func TestAStopDeliversWhatWasRead(t *testing.T) {
	log := singles(7, 0)
	log[6].open = true
	out := new(twoPhase)
	w := newWorld(t, log, out)
	_, err := stopSlowRun(t, w, func(*Pipeline) {})
	must(t, err)
	requireNumbers(t, out, 1, 2, 3, 4, 5, 6)
	if w.position() != 6 || w.stored().Running {
		t.Errorf("the state is %+v", w.stored())
	}
}

func TestAnEarlyStopEndsAtTheNextCheckpoint(t *testing.T) {
	log := singles(7, 0)
	log[2].open = true
	out := new(twoPhase)
	w := newWorld(t, log, out)
	_, err := stopSlowRun(t, w, func(p *Pipeline) { p.Needs.EarlyStop = true })
	must(t, err)
	requireNumbers(t, out, 1, 2, 3, 4)
	if w.position() != 4 {
		t.Errorf("the position is %d", w.position())
	}
}

func TestAStopWaitsOnlyForItsGrace(t *testing.T) {
	const grace = 2 * time.Second
	out := new(twoPhase)
	w := newWorld(t, singles(7, 0), out)
	took, err := stopSlowRun(t, w, func(p *Pipeline) { p.Grace = grace })
	if !errors.Is(err, errBroken) || took != grace {
		t.Errorf("after %s: %v", took, err)
	}
	requireNumbers(t, out, 1, 2, 3, 4)
}

func TestCommitEvery(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		out := new(twoPhase)
		w := newWorld(t, singles(100, 7*time.Second), out)
		w.adjust = func(p *Pipeline) { p.Needs.CommitEvery = time.Minute }
		began := time.Now()
		shownAfter := map[int]time.Duration{}
		w.afterCall = func() {
			if rows := len(out.visible()); rows > 0 && shownAfter[rows] == 0 {
				shownAfter[rows] = time.Since(began)
			}
		}
		stop := w.start(t)
		time.Sleep(130 * time.Second)
		must(t, stop())
		// The first checkpoint is stored at once.
		want := map[int]time.Duration{1: 7 * time.Second, 9: 67 * time.Second, 18: 127 * time.Second}
		if !maps.Equal(shownAfter, want) {
			t.Errorf("so many rows showed after these times: %v", shownAfter)
		}
	})
}

func TestABarrierIsStoredBeforeTheNextWrite(t *testing.T) {
	log := singles(4, 0)
	log[2].barrier = true
	out := new(repeating)
	w := newWorld(t, log, out)
	w.afterCall = func() {
		if len(out.rows) == 4 && w.position() < 3 {
			t.Errorf("a row is written past the barrier, while the position is %d", w.position())
		}
	}
	must(t, w.run())
	requireNumbers(t, out, 1, 2, 3, 4)
}

func TestOnlyAnOutputThatIsDueCommitsWhileNothingHappens(t *testing.T) {
	for _, isDue := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			w := newWorld(t, singles(1, time.Millisecond), &twoPhase{isDue: isDue})
			stop := w.start(t)
			time.Sleep(time.Minute)
			synctest.Wait()
			if calls := len(w.faults.Calls); calls > 100 != isDue {
				t.Errorf("there were %d calls, with an output that is due: %t", calls, isDue)
			}
			must(t, stop())
		})
	}
}

func TestRowsThatWaitForACommitGetOnePromptly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const rows, pause = 100, 997 * time.Microsecond
		out := new(transactional)
		stop := newWorld(t, singles(rows, pause), out).start(t)
		time.Sleep(rows*pause + promptCommit)
		synctest.Wait()
		if len(out.visible()) != rows {
			t.Errorf("%d rows show", len(out.visible()))
		}
		for i := 1; i < len(out.commits); i++ {
			if gap := out.commits[i].Sub(out.commits[i-1]); gap != promptCommit {
				t.Errorf("commit %d came %s after the one before", i, gap)
			}
		}
		must(t, stop())
	})
}

func TestARunThatKeepsNothingMakesBothPhases(t *testing.T) {
	w := newWorld(t, singles(1, 0), new(repeating))
	w.adjust = func(p *Pipeline) {
		p.Store = nil
		p.Source = unitSource{unit: source.Unit{Rows: w.log[0], Checkpoint: nowhere{}}, count: 1}
	}
	must(t, w.run())
	requireNumbers(t, w.outputs[0], 1)
	if !strings.Contains(strings.Join(w.faults.Calls, " "), "Write Prepare Publish") {
		t.Errorf("the calls were %q", w.faults.Calls)
	}
}

func TestAStopErrorDeliversItsRowsFirst(t *testing.T) {
	out := new(twoPhase)
	w := newWorld(t, singles(4, 0), out)
	w.log[2].failure = &source.StopError{Err: errBroken, Checkpoint: position{w, 3}}
	if err := w.run(); !errors.Is(err, errBroken) {
		t.Errorf("the run gave %v", err)
	}
	requireNumbers(t, out, 1, 2, 3)
	if w.position() != 3 {
		t.Errorf("the position is %d", w.position())
	}
}

func TestAStopAtATableIsRememberedUntilTheNextCheckpoint(t *testing.T) {
	w := newWorld(t, singles(3, 0), new(twoPhase))
	w.log[1].failure = &source.TableError{Table: "db.orders", Err: errBroken}
	err := w.run()
	if stop := w.stored().Stop; err == nil || stop == nil || stop.Table != "db.orders" || stop.Message != err.Error() {
		t.Errorf("the run gave %v, and the state has %+v", err, stop)
	}
	w.log[1].failure = nil
	must(t, w.run())
	if stop := w.stored().Stop; stop != nil {
		t.Errorf("the state still has %+v", stop)
	}
}

// failingEncoding fails for the table users, in Bind or else in Encode.
type failingEncoding struct {
	sink.Encoding
	inBind bool
}

func (e failingEncoding) Bind(table *change.Table) (sink.Encoder, error) {
	if table.Name != users.Name {
		return e.Encoding.Bind(table)
	}
	if e.inBind {
		return nil, errBroken
	}
	return e, nil
}

func (failingEncoding) Encode(sink.Payload, *change.Batch, []change.Change) error { return errBroken }

func TestAFailureEndsTheRunBeforeItsTransaction(t *testing.T) {
	for _, where := range []string{"Decode", "Bind", "Encode"} {
		t.Run(where, func(t *testing.T) {
			log := singles(2*queuedUnits, 0) // so many that the source is still at work
			log[2].open = true
			log[3].entries = rowsOf(orders, users)
			log[1].barrier = true
			first, second := new(twoPhase), &twoPhase{id: "second"}
			w := newWorld(t, numbered(log...), first, second)
			if where == "Decode" {
				log[3].failure = errBroken
			} else {
				w.adjust = func(p *Pipeline) {
					branch := &p.Planner.Branches[1]
					branch.Encoding = failingEncoding{branch.Encoding, where == "Bind"}
				}
			}
			if err := w.run(); !errors.Is(err, errBroken) {
				t.Errorf("the run gave %v", err)
			}
			requireNumbers(t, first, 1, 2)
			requireNumbers(t, second, 1, 2)

			log[3].failure, w.adjust = nil, nil
			w.log = log[:6]
			must(t, w.run())
			requireNumbers(t, first, 1, 2, 3, 4, 5, 6, 7)
		})
	}
}

func TestWhichOutputsMayJoinAndLeave(t *testing.T) {
	for name, c := range map[string]struct {
		outputs   string
		admission Admission
		refusal   string
	}{
		"the same":                    {outputs: "done busy"},
		"in another order":            {outputs: "busy done"},
		"one twice":                   {outputs: "busy busy", refusal: "output 1 is given twice"},
		"a new one":                   {outputs: "busy new", refusal: "output 1 is new to this state"},
		"a new one that is accepted":  {outputs: "new busy", admission: Admission{NewOutputs: true}},
		"without one that is done":    {outputs: "busy"},
		"without one that is not":     {outputs: "done", refusal: "the busy one has unfinished files"},
		"without it, from the origin": {outputs: "done", admission: Admission{ReadsAllAgain: true}},
	} {
		t.Run(name, func(t *testing.T) {
			stored := state.New("log")
			stored.Position = []byte("0")
			stored.Outputs = []state.Output{{ID: "done"}, {ID: "busy", Name: "the busy one", Unfinished: []byte("1")}}
			w := newWorld(t, singles(1, 0))
			must(t, (&state.Store{Files: w.files}).Save(stored))
			busy := &twoPhase{id: "busy", journal: journal{rows: []row{{number: 99}}, synced: 1}}
			for id := range strings.FieldsSeq(c.outputs) {
				if id == "busy" {
					w.outputs = append(w.outputs, busy)
				} else {
					w.outputs = append(w.outputs, &twoPhase{id: id})
				}
			}
			w.adjust = func(p *Pipeline) { p.Admission = c.admission }
			err := w.run()
			if c.refusal != "" {
				calls := slices.Compact(w.faults.Calls)
				if err == nil || !strings.Contains(err.Error(), c.refusal) || !slices.Equal(calls, []string{"Close"}) {
					t.Errorf("the run gave %v, after the calls %q", err, calls)
				}
				return
			}
			must(t, err)
			if strings.Contains(c.outputs, "busy") {
				requireNumbers(t, busy, 99, 1)
			}
			if known := w.stored().Outputs; len(known) != len(w.outputs) {
				t.Errorf("the state knows %+v", known)
			}
		})
	}
}
