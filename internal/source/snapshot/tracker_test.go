package snapshot

import (
	"context"
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

func TestWhatTheOutputMayHold(t *testing.T) {
	for _, c := range []struct {
		progress            *stored
		delivers, hasOutput bool
	}{
		{nil, true, true},
		{&stored{}, false, false},
		{&stored{Progress[int]{OwesTruncate: true}}, false, true},
		{&stored{Progress[int]{Done: 1}}, true, true},
		{&stored{Progress[int]{Reach: 1}}, true, true},
	} {
		var tracker Tracker[string, int, *stored]
		tracker.Set("a", c.progress)
		if tracker.Delivers("a") != c.delivers || tracker.HasOutput("a") != c.hasOutput {
			t.Errorf("%+v: delivers is %t, has output %t", c.progress, tracker.Delivers("a"), tracker.HasOutput("a"))
		}
	}
}

func TestAFrozenCopyStaysAndIsShared(t *testing.T) {
	var tracker Tracker[string, int, *stored]
	first := &stored{}
	tracker.Set("a", first)
	frozen := tracker.Freeze()
	tracker.Scan("a")
	tracker.Set("a", nil)
	tracker.Scan("a")
	if frozen["a"] != first || len(tracker.Freeze()) > 0 || len(tracker.scans) > 0 {
		t.Errorf("the copy is %v, the next %v, and the scans %v", frozen, tracker.Freeze(), tracker.scans)
	}
	if allocations := testing.AllocsPerRun(10, func() { tracker.Freeze() }); allocations > 0 {
		t.Errorf("%v allocations with no change", allocations)
	}
}

func TestALongWaitIsWarnedOfNowAndThen(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var scan Scan
		var warned []time.Duration
		began := time.Now()
		for time.Since(began) < 2*time.Minute {
			if scan.Fail() {
				warned = append(warned, time.Since(began).Truncate(time.Second))
			}
			if err := scan.Wait(t.Context(), 200*time.Millisecond); err != nil {
				t.Fatal(err)
			}
		}
		if want := []time.Duration{warnAfter, warnAfter + warnEvery}; !slices.Equal(warned, want) {
			t.Errorf("warned after %v, want %v", warned, want)
		}
		if !scan.HasFailed(3, time.Minute) || scan.HasFailed(3, time.Hour) || scan.HasFailed(1e6, 0) {
			t.Errorf("HasFailed misjudges %d failures in two minutes", scan.failures)
		}
		scan.succeed()
		if scan.HasFailed(1, 0) || scan.Fail() {
			t.Error("a success does not end the failures")
		}
	})
}

type conn struct{ closed bool }

func (c *conn) Close() { c.closed = true }

func TestASlotKeepsItsConnectionUntilItIsDropped(t *testing.T) {
	var refusal error
	slots := NewSlots(2, func(context.Context) (*conn, error) { return new(conn), refusal })
	first, _ := slots.Get(t.Context(), 0)
	other, _ := slots.Get(t.Context(), 1)
	if again, _ := slots.Get(t.Context(), 0); again != first || other == first {
		t.Error("a slot has no connection of its own")
	}
	slots.Drop(0)
	refusal = errQuery
	if _, err := slots.Get(t.Context(), 0); !errors.Is(err, errQuery) || !first.closed || other.closed {
		t.Errorf("after a drop: %v, %v and %v", err, first, other)
	}
	slots.Close()
	if !other.closed {
		t.Error("a connection is left open")
	}
}
