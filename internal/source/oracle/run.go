package oracle

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/plainrow/plainrow/internal/base/retry"
	"github.com/plainrow/plainrow/internal/source"
	"github.com/plainrow/plainrow/internal/source/oracle/wire"
)

// run is one call of Source.Run. It implements source.Session.
type run struct {
	options *source.Options
	// saved is nil on a pipeline's first run.
	saved *source.Saved

	conns       *connections
	state       *state
	out         *output
	surveyor    *surveyor
	follower    *follower
	snapshotter *snapshotter

	// goal is the server's SCN when the run began.
	goal int64
}

func newRun(s *Source, saved *source.Saved, emit func(source.Unit) error) *run {
	r := &run{options: &s.options, saved: saved, conns: newConnections(s), state: newState()}
	r.out = &output{options: r.options, state: r.state, emit: emit}
	r.surveyor = &surveyor{options: r.options, catalog: &r.conns.catalog, side: &s.side, state: r.state}
	r.follower = &follower{
		options: r.options, conns: r.conns, side: &s.side, state: r.state, surveyor: r.surveyor, out: r.out,
	}
	r.snapshotter = newSnapshotter(r.conns, r.surveyor, r.out)
	return r
}

func (r *run) Open(ctx context.Context, started bool) error {
	if err := r.conns.open(ctx); err != nil {
		return err
	}
	if started {
		return r.state.at.checkServer(r.conns.catalog.server)
	}
	return r.begin(ctx)
}

// begin settles where the run starts and what it captures, and stores the result.
func (r *run) begin(ctx context.Context) error {
	start := starter{options: r.options, conns: r.conns, state: r.state, surveyor: r.surveyor, out: r.out}
	now, err := start.settle(ctx, r.saved)
	if err != nil {
		return err
	}
	r.goal = now
	r.follower.start()
	r.surveyor.logsHeldBack = true
	at := r.state.at
	r.options.Log.Info("started", "database", at.Database, "scn", at.SCN, "mining_from", at.From,
		"tables", len(r.state.tables.known.Captured), "to_snapshot", r.snapshotter.unread())
	return r.out.send(source.Unit{Barrier: true})
}

func (r *run) Follow(ctx context.Context) error {
	for {
		if done, err := r.cycle(ctx); done || err != nil {
			return err
		}
	}
}

// cycle mines one window, and reads some of the snapshot if that was the last for now.
func (r *run) cycle(ctx context.Context) (done bool, err error) {
	const shortestRest, longestRest = 100 * time.Millisecond, 3 * time.Second
	r.snapshotter.post(ctx)
	began := time.Now()
	atEnd, err := r.follower.mineWindow(ctx)
	if err != nil {
		return false, err
	}
	took := time.Since(began)
	busy := !atEnd
	if atEnd && r.follower.hasSeen(r.state.at.SCN) {
		if busy, err = r.snapshotter.read(ctx, max(r.options.Timeout/4, 4*took)); err != nil {
			return false, err
		}
	}
	if r.snapshotter.unread() == 0 {
		r.snapshotter.closeConnections()
		r.snapshotter.post(ctx)
		if r.isCaughtUp() {
			return true, r.surveyor.checkHeldBack()
		}
	}
	if busy {
		return false, nil
	}
	// Each query makes the server read its current log again, so it gets as long a rest.
	return false, retry.Sleep(ctx, min(max(took, shortestRest), longestRest))
}

// isCaughtUp reports whether the run has read all of the log that it was asked for.
func (r *run) isCaughtUp() bool {
	ends := r.options.UntilCaughtUp || r.options.Start.Mode == source.StartSnapshot
	return ends && r.follower.hasSeen(r.goal) && len(r.surveyor.departures) == 0 && !r.surveyor.stale
}

// End has nothing to hand on, since each window and each round ends with a checkpoint.
func (r *run) End(_ context.Context, cause error, _ bool) error {
	r.conns.close()
	r.snapshotter.closeConnections()
	return cause
}

func (r *run) Recover(cause error, started bool) error {
	const mostMinerFailures = 5
	switch {
	case !started, errors.As(cause, new(partialWindowError)):
		return cause
	case wire.IsMinerTrouble(cause):
		r.follower.minerFailures++
		if r.follower.minerFailures > mostMinerFailures {
			return fmt.Errorf("LogMiner fails again and again after SCN %d: %w", r.follower.seen.SCN, cause)
		}
	case !wire.IsLost(cause):
		return cause
	}
	r.conns.queryTimeout = source.ExtendIfSilent(r.conns.queryTimeout, 32*r.options.QueryTimeout(), cause)
	return nil
}

func (r *run) Position() slog.Attr { return slog.Int64("scn", r.state.at.SCN) }
