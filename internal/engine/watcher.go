package engine

import (
	"context"
	"time"

	"github.com/plainrow/plainrow/internal/base/retry"
	"github.com/plainrow/plainrow/internal/engine/spec"
	"github.com/plainrow/plainrow/internal/observe/status"
	"github.com/plainrow/plainrow/internal/pipeline/notes"
	"github.com/plainrow/plainrow/internal/pipeline/state"
)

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
	if err := requireServable(ctx, apart, stored, waiting); err != nil {
		return false, err
	}
	err = tryStart(ctx, withRequests(apart, waiting), stored)
	return err == nil, err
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
		w.next.Log.Warn(requestsWait, "cause", cause)
	}
}
