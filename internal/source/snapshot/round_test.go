package snapshot

import (
	"errors"
	"slices"
	"testing"
)

func startWith(count, rowBytes, parallelism int, names ...string) *run {
	db, out := newWorld(count, rowBytes, names...)
	return start(db, out, parallelism)
}

func mustRound(t *testing.T, r *run, names ...string) {
	t.Helper()
	if err := r.round(names...); err != nil {
		t.Fatal(err)
	}
}

func TestOnlyRangesBeforeAFailureAreDelivered(t *testing.T) {
	r := startWith(5*FirstStep, 0, 4, "a")
	r.failFetch = failIn(2)
	mustRound(t, r, "a")
	if want := []Read[int]{{High: 2 * FirstStep, Err: errQuery}}; !slices.Equal(r.reads, want) {
		t.Errorf("settled %v, want %v", r.reads, want)
	}
	if done := r.Tracker.Get("a").p.Done; done != 2*FirstStep || len(r.out.exact) != done {
		t.Errorf("%d rows are delivered, up to key %d", len(r.out.exact), done)
	}
	if r.dropped.Load() != 1 || r.Tracker.Scan("a").step != FirstStep {
		t.Errorf("%d connections were dropped, and the step is %d", r.dropped.Load(), r.Tracker.Scan("a").step)
	}
}

func TestRangesFitTheirRows(t *testing.T) {
	small := startWith(2*FirstStep, 0, 1, "a")
	mustRound(t, small, "a")
	mustRound(t, small, "a")
	if want := []int{FirstStep, mostGrowth * FirstStep}; !slices.Equal(small.steps, want) {
		t.Errorf("small rows had the steps %v, want %v", small.steps, want)
	}

	const rowBytes = 64<<10 - lengthBytes
	large := startWith(FirstStep, rowBytes, 1, "a")
	mustRound(t, large, "a")
	if !slices.Equal(large.reads, []Read[int]{{Empty: true}}) || len(large.out.exact) > 0 || large.dropped.Load() != 1 {
		t.Fatalf("a range that was far too large gave %v", large.reads)
	}
	mustRound(t, large, "a")
	if want := roundBytes / (64 << 10); len(large.out.exact) != want {
		t.Errorf("the next round gave %d rows, want %d", len(large.out.exact), want)
	}
}

func TestSmallTablesShareARound(t *testing.T) {
	r := startWith(3, 0, 2, "a", "b", "c")
	mustRound(t, r, "a", "b", "c")
	if unread := r.Unread(); !slices.Equal(unread, []string{"c"}) || len(r.out.exact) != 6 {
		t.Errorf("%v are unread after %d rows", unread, len(r.out.exact))
	}
}

func TestAbortEndsTheRound(t *testing.T) {
	r := startWith(3, 0, 2, "a", "b")
	r.failEnd = func(slot int) error { return []error{nil, Abort(errQuery)}[slot] }
	if err := r.round("a", "b"); !errors.Is(err, errQuery) || len(r.out.exact) > 0 {
		t.Errorf("got %v after %d rows", err, len(r.out.exact))
	}
}

func TestAReadIsVoidIfTheLogReplacesItsProgress(t *testing.T) {
	r := startWith(3, 0, 2, "dropped", "restarted")
	restarted := &stored{Progress[int]{OwesTruncate: true}}
	delivered, err := r.ReadRanges(t.Context(), r.tables("dropped", "restarted"), func() error {
		r.Tracker.Set("dropped", nil)
		r.Tracker.Set("restarted", restarted)
		return nil
	})
	if delivered || err != nil || len(r.out.exact) > 0 || r.Tracker.Get("restarted") != restarted {
		t.Errorf("got %t, %v and %v", delivered, err, r.out.exact)
	}
}

func TestOnlyAnOutputThatRepeatsCostsABarrier(t *testing.T) {
	for _, name := range []string{"a", wholeTable} {
		for _, mayRepeat := range []bool{false, true} {
			r := startWith(3, 0, 1, name)
			r.Options.MayRepeat = mayRepeat
			hadBarrier := false
			r.Checkpoint = func(barrier bool) error {
				hadBarrier = hadBarrier || barrier
				return nil
			}
			mustRound(t, r, name)
			if hadBarrier != mayRepeat {
				t.Errorf("%s: barrier is %t where MayRepeat is %t", name, hadBarrier, mayRepeat)
			}
		}
	}
}

func TestAFailingTableHoldsNoOtherBack(t *testing.T) {
	r := startWith(3, 0, 2, "a", "b", "c", "d")
	r.Tracker.Scan("a").Fail()
	if next := r.Next(); !slices.Equal(next, []string{"b", "c"}) {
		t.Errorf("next are %v", next)
	}
	mustRound(t, r, "b", "c")
	if next := r.Next(); !slices.Equal(next, []string{"d"}) {
		t.Errorf("then come %v", next)
	}
}

func TestPostShowsTheUnreadTables(t *testing.T) {
	r := startWith(3, 0, 1, "a", "b")
	board := r.Options.Board
	r.Post(t.Context())
	r.Tracker.Set("b", &stored{Progress[int]{Done: lastKey}})
	r.Post(t.Context())
	got := board.Snapshots()
	if len(got) != 2 || got[0].Table != "db.a" || got[0].Expected != 42 || got[0].Done || !got[1].Done {
		t.Errorf("the board shows %+v", got)
	}
	r.Tracker.Restore(nil)
	r.Post(t.Context())
	if board.Snapshotting() {
		t.Error("the board still shows a snapshot")
	}
	if allocations := testing.AllocsPerRun(10, func() { r.Post(t.Context()) }); allocations > 0 {
		t.Errorf("%v allocations with nothing to post", allocations)
	}
}
