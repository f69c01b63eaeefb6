package engine

import (
	"context"
	"slices"
	"time"

	"github.com/plainrow/plainrow/internal/engine/spec"
	"github.com/plainrow/plainrow/internal/observe/status"
	"github.com/plainrow/plainrow/internal/pipeline/notes"
	"github.com/plainrow/plainrow/internal/pipeline/settings"
	"github.com/plainrow/plainrow/internal/pipeline/state"
)

const requestsWait = "requests to read tables again have to wait"

// requests brings one run what the command resnapshot has asked for.
//
// A run takes requests up as it starts, just as it does --resnapshot, and its first position says so. That makes each
// count once, through any crash. For a later request, the run ends and its process begins another.
type requests struct {
	board *status.Board
	// home is nil for a run that takes none.
	home    state.Home
	release func()
	// waiting has those for this run.
	waiting notes.Notes
	// hindrance is why it leaves them to a later one.
	hindrance error

	// restart is closed once there are more.
	restart chan struct{}
	// ctx ends with the run. ended is nil unless a goroutine watches, which then has the home to itself.
	ctx    context.Context
	cancel context.CancelFunc
	ended  chan struct{}
}

// openRequests must be followed by close, even if it fails.
func openRequests(ctx context.Context, s *spec.Spec, board *status.Board) (r *requests, err error) {
	r = &requests{board: board, restart: make(chan struct{})}
	r.ctx, r.cancel = context.WithCancel(ctx)
	if !hasNotes(s) {
		return r, nil
	}
	if r.home, r.release, err = reachNotes(r.ctx, s); err != nil {
		return r, err
	}
	// If they cannot be read, the start goes on. It names a cause that concerns it too, and watch names any other.
	if found, err := notes.Peek(r.ctx, r.home); err == nil && found.IsAsking() {
		waiting, stored, _ := notTakenUp(r.ctx, s, found)
		if r.hindrance = requireServable(r.ctx, s, stored, waiting); r.hindrance == nil {
			r.waiting = waiting
		}
	}
	return r, nil
}

// notTakenUp leaves out the requests that the stored position knows of.
func notTakenUp(ctx context.Context, s *spec.Spec, found notes.Notes) (notes.Notes, state.State, error) {
	quiet := newSession(s, silent)
	defer quiet.close()
	stored, err := peekState(ctx, quiet)
	if err != nil {
		return notes.Notes{}, stored, err
	}
	return found.Of(stored), stored, nil
}

func withRequests(s *spec.Spec, waiting notes.Notes) *spec.Spec {
	return s.ReadingAgain(waiting.Tables(false), waiting.Tables(true))
}

func (r *requests) applyTo(s *spec.Spec) *spec.Spec {
	if r.hindrance != nil {
		s.Log.Warn(requestsWait, "cause", r.hindrance)
	}
	for _, request := range r.waiting.Requests {
		if len(request.Tables) > 0 {
			tables := settings.List(slices.Clone(request.Tables))
			s.Log.Info("tables are read again on request", "tables", tables, "refresh", request.Refresh)
		}
	}
	return withRequests(s, r.waiting)
}

// watch looks for later requests until close. next is what the next run would be given.
func (r *requests) watch(next *spec.Spec) {
	if r.home == nil {
		return
	}
	r.ended = make(chan struct{})
	w := &watcher{next: next, home: r.home, board: r.board, began: time.Now(), seen: r.waiting}
	if r.hindrance != nil {
		w.warned = r.hindrance.Error()
	}
	go func() {
		defer close(r.ended)
		defer r.release()
		if w.await(r.ctx) {
			close(r.restart)
		}
	}()
}

func (r *requests) hasRestarted() bool {
	select {
	case <-r.restart:
		return true
	default:
		return false
	}
}

func (r *requests) close() {
	const longestWait = time.Second // a home that is down may go on waiting
	r.cancel()
	switch {
	case r.ended != nil:
		select {
		case <-r.ended:
		case <-time.After(longestWait):
		}
	case r.home != nil:
		r.release()
	}
}
