package overview

import (
	"testing"
	"time"

	"github.com/plainrow/plainrow/internal/pipeline/state"
)

func TestBehind(t *testing.T) {
	now := time.Date(2024, 1, 2, 3, 4, 5, 0, time.UTC)
	stored := func(ago, lag time.Duration) state.Report {
		return state.Report{StoredAt: now.Add(-ago), Through: now.Add(-ago - lag)}
	}
	for _, c := range []struct {
		name    string
		running bool
		backlog *int64
		stored  state.Report
		want    string
	}{
		{"a run that keeps up", true, new(int64(100)), stored(9*time.Second, 0), "0s, 100 B of log"},
		{"a run in a backlog", true, nil, stored(time.Second, time.Hour), "1h0m0s"},
		{"a run that is stuck", true, new(int64(2048)), stored(time.Minute, time.Second), "1m1s, 2.0 KiB of log"},
		{"stopped", false, new(int64(100)), stored(9*time.Second, 0), "9s, 100 B of log"},
		{"stopped, with nothing new", false, new(int64(0)), stored(time.Hour, 0), "0s, 0 B of log"},
		{"a state of the first version", false, nil, state.Report{}, "not known"},
	} {
		r := Report{Running: c.running, BacklogBytes: c.backlog}
		r.SetLag(c.stored, now, 20*time.Second)
		if got := r.behindText(); got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}
