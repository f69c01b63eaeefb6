package status

import (
	"slices"
	"testing"
	"time"
)

func TestLagHoldsAndThenGrows(t *testing.T) {
	var b Board
	if _, known := b.Lag(time.Now()); known {
		t.Error("a lag is known before anything was read")
	}
	written := time.UnixMilli(1e12)
	b.WrittenMillis.Store(written.UnixMilli())
	b.SourceMillis.Store(written.Add(-2 * time.Second).UnixMilli())
	for after, want := range map[time.Duration]time.Duration{0: 2 * time.Second, 4 * time.Second: 2 * time.Second, time.Minute: 62 * time.Second} {
		if lag, _ := b.Lag(written.Add(after)); lag != want {
			t.Errorf("after %s the lag is %s, want %s", after, lag, want)
		}
	}
}

func TestSnapshotsCountFromTheirOwnStart(t *testing.T) {
	b := Board{Watched: true}
	expect := func(want ...Snapshot) {
		t.Helper()
		if got := b.Snapshots(); !slices.EqualFunc(got, want, func(a, b Snapshot) bool { a.before = 0; return a == b }) {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
	estimate := func() map[string]int64 { return map[string]int64{"a": 10, "b": 5} }
	b.SetSnapshots([]string{"b", "a"}, estimate)
	b.Table("a").Records[0].Add(8)
	b.Table("b").Records[0].Add(7)
	expect(Snapshot{Table: "a", Read: 8, Expected: 10}, Snapshot{Table: "b", Read: 7, Expected: 7})
	b.SetSnapshots(nil, nil)
	expect(Snapshot{Table: "a", Read: 8, Expected: 8, Done: true}, Snapshot{Table: "b", Read: 7, Expected: 7, Done: true})
	b.SetSnapshots([]string{"a"}, estimate)
	expect(Snapshot{Table: "a", Expected: 10})
}
