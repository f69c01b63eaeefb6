package engine

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/plainrow/plainrow/internal/base/pattern"
	"github.com/plainrow/plainrow/internal/base/retry"
	"github.com/plainrow/plainrow/internal/engine/spec"
	"github.com/plainrow/plainrow/internal/observe/status"
	"github.com/plainrow/plainrow/internal/pipeline/notes"
	"github.com/plainrow/plainrow/internal/pipeline/settings"
	"github.com/plainrow/plainrow/internal/pipeline/state"
)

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
		waiting, _, _ := notTakenUp(r.ctx, s, found)
		if requireTruncates(s, waiting.Tables(false)) == nil {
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

// watcher finds the moment at which a run should make way for the next.
type watcher struct {
	next  *spec.Spec
	home  state.Home
	board *status.Board
	began time.Time

	// seen is the notes in which no request was found to be waiting.
	seen notes.Notes
	// warned is the last cause that was logged.
	warned string
}

// await reports false if ctx has ended first.
func (w *watcher) await(ctx context.Context) bool {
	const afterFailure = 15 * time.Second
	usual := min(max(4*w.next.Needs.CommitEvery, time.Second), 15*time.Second)
	for pause := usual; retry.Sleep(ctx, pause) == nil; {
		// A start is not tried again, and the flags that act once must have been stored.
		if !w.board.Ready() || w.board.CheckpointMillis.Load() < w.began.UnixMilli() {
			continue
		}
		isDue, err := w.look(ctx)
		if isDue {
			return true
		}
		pause = usual
		if err != nil && ctx.Err() == nil {
			w.warn(err)
			pause = afterFailure
		}
	}
	return false
}

func (w *watcher) look(ctx context.Context) (isDue bool, err error) {
	found, err := notes.Peek(ctx, w.home)
	isSeen := found.Pipeline == w.seen.Pipeline && found.Last() <= w.seen.Last()
	if err != nil || isSeen || !found.IsAsking() {
		return false, err
	}
	apart, err := w.next.Apart(w.next.Name)
	if err != nil {
		return false, err
	}
	waiting, stored, err := notTakenUp(ctx, apart, found)
	if err != nil {
		return false, err
	}
	if !waiting.IsAsking() {
		w.seen = found
		return false, nil
	}
	if err := requireTruncates(w.next, waiting.Tables(false)); err != nil {
		return false, err
	}
	err = tryStart(ctx, withRequests(apart, waiting), stored)
	return err == nil, err
}

// requireTruncates fails if a run would stop at the t record of one of the tables, and so would every later run.
func requireTruncates(s *spec.Spec, tables []pattern.Name) error {
	stopping := slices.DeleteFunc(slices.Clone(tables), func(t pattern.Name) bool { return !s.StopsAtTruncate(t) })
	if len(stopping) == 0 {
		return nil
	}
	return fmt.Errorf("the run would stop at the t record of %s, on which many readers of its format fail; "+
		"give it --truncates skip, or emit unless tables are merged", settings.List(stopping))
}

// tryStart keeps a run from ending for a start that would be refused, as after a change to an output.
func tryStart(ctx context.Context, s *spec.Spec, stored state.State) error {
	quiet := newSession(s, silent)
	defer quiet.close()
	connections, err := quiet.connect(ctx)
	if err != nil {
		return err
	}
	_, err = starter{session: quiet, connections: connections}.try(ctx, stored, true)
	return err
}

func (w *watcher) warn(cause error) {
	if cause.Error() != w.warned {
		w.warned = cause.Error()
		w.next.Log.Warn("requests to read tables again have to wait", "cause", cause)
	}
}
