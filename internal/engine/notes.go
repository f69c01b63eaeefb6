package engine

import (
	"context"
	"errors"
	"path/filepath"
	"syscall"
	"time"

	"github.com/plainrow/plainrow/internal/base/retry"
	"github.com/plainrow/plainrow/internal/engine/spec"
	"github.com/plainrow/plainrow/internal/observe/status"
	"github.com/plainrow/plainrow/internal/pipeline"
	"github.com/plainrow/plainrow/internal/pipeline/notes"
	"github.com/plainrow/plainrow/internal/pipeline/state"
)

// In an output, the notes are kept like the state of a pipeline whose name ends so. In a directory they get a folder.
const (
	notesSuffix = "._notes"
	notesFolder = "notes"
)

func hasNotes(s *spec.Spec) bool {
	return s.Source.IsDatabase() && (s.StateHolder() != nil || s.StateDir != "")
}

// reachNotes shares no connection with a run.
func reachNotes(ctx context.Context, s *spec.Spec) (_ state.Home, release func(), _ error) {
	if s.StateHolder() == nil {
		return state.Folder{Path: filepath.Join(s.StateDir, notesFolder)}, func() {}, nil
	}
	apart, err := s.Apart(s.Name + notesSuffix)
	if err != nil {
		return nil, nil, err
	}
	own := newSession(apart, silent)
	home, err := apart.StateHolder().Home(ctx, own.outputs)
	if err != nil {
		own.close()
		return nil, nil, err
	}
	return home, own.close, nil
}

// peekNotes returns those that concern a state.
func peekNotes(ctx context.Context, s *spec.Spec, stored state.State) (notes.Notes, error) {
	home, release, err := reachNotes(ctx, s)
	if err != nil {
		return notes.Notes{}, err
	}
	defer release()
	found, err := notes.Peek(ctx, home)
	return found.Of(stored), err
}

func editNotes(ctx context.Context, s *spec.Spec, edit func(*notes.Notes)) error {
	reach := func() (state.Home, func(), error) { return reachNotes(ctx, s) }
	return notes.Edit(ctx, reach, edit)
}

// noteFailure keeps an error for status, if that can be done at once. The state's home may be what has failed.
func noteFailure(ctx context.Context, s *spec.Spec, stored state.State, cause error) {
	const longestWait = 3 * time.Second
	if !hasNotes(s) || errors.Is(cause, syscall.EPIPE) {
		return
	}
	failure, err := notes.NewFailure(cause, s.Cipher())
	if err != nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), longestWait)
	defer cancel()
	go func() {
		defer cancel()
		_ = editNotes(ctx, s, func(n *notes.Notes) {
			n.Adopt(stored)
			n.Failure = failure
		})
	}()
	<-ctx.Done() // some homes go on waiting after it
}

// signLife notes that the run is alive whenever its commits are overdue, as in a long transaction, until ctx ends.
// Some homes tell a live run only by its last commit, and a command must not take that one for dead.
func signLife(ctx context.Context, s *spec.Spec, stored state.State, board *status.Board) {
	const lookEvery, signEvery = time.Second, 8 * time.Second
	overdue := max(pipeline.ReportEvery, s.Needs.CommitEvery) + 2*time.Second
	last := time.Now()
	for retry.Sleep(ctx, lookEvery) == nil {
		if time.Since(last) < signEvery || time.Since(time.UnixMilli(board.CheckpointMillis.Load())) < overdue {
			continue
		}
		last = time.Now()
		// If the home is down, no command can reach the state either.
		_ = editNotes(ctx, s, func(n *notes.Notes) {
			n.Adopt(stored)
			n.AliveAt = time.Now().UTC()
		})
	}
}
