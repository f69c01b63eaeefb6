package pipeline

import (
	"context"
	"os"
	"sync"
	"time"

	"github.com/plainrow/plainrow/internal/pipeline/state"
)

// ReportEvery is how often an idle run stores its state, unless its commits are rarer.
// That shows other processes that it is alive, and not behind.
const ReportEvery = 10 * time.Second

// These stand for a state.Reason in a commit that does not end the process's work.
const (
	goesOn   state.Reason = ""
	restarts state.Reason = "restarts"
)

var hostname = sync.OnceValue(func() string {
	name, _ := os.Hostname() // it is only shown
	return name
})

// report puts into a state what the run says of itself.
func (p *Pipeline) report(next *state.State, end state.Reason) {
	now := time.Now().UTC().Truncate(time.Millisecond)
	report := state.Report{
		StoredAt: now,
		Host:     hostname(),
		Process:  os.Getpid(),
		Through:  next.Report.Through,
		RowsRead: p.rowsRead(),
		HeldBack: p.Board.HeldBack.Load(),
		Restarts: end == restarts,
	}
	if lag, known := p.Board.Lag(now); known {
		report.Through = now.Add(-lag)
	}
	next.Report = report
	next.Running = end == goesOn
	if !next.IsOpen() {
		next.End = state.End{At: now, Reason: end}
	}
}

func (p *Pipeline) rowsRead() map[string]int64 {
	if !p.Board.Snapshotting() {
		return nil
	}
	rows := map[string]int64{}
	for _, snapshot := range p.Board.Snapshots() {
		if !snapshot.Done && snapshot.Read > 0 {
			rows[snapshot.Table] = snapshot.Read
		}
	}
	return rows
}

// reasonToEnd takes the run's error, or nil.
func (p *Pipeline) reasonToEnd(ctx context.Context, cause error) state.Reason {
	switch {
	case cause != nil:
		return state.Failed
	case ctx.Err() != nil:
		return state.Stopped
	case p.restarts():
		return restarts
	}
	return state.Finished
}

func (p *Pipeline) restarts() bool {
	select {
	case <-p.Restart:
		return true
	default:
		return false
	}
}
