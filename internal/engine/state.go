package engine

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/plainrow/plainrow/internal/engine/spec"
	"github.com/plainrow/plainrow/internal/pipeline/notes"
	"github.com/plainrow/plainrow/internal/pipeline/state"
)

func newStore(s *spec.Spec, files state.Files) *state.Store {
	return &state.Store{Files: files, Cipher: s.Cipher()}
}

// homes lists where the state may be. A directory that follows an output is where the state was
// before the pipeline gained that output.
func homes(ctx context.Context, s *session) (all []state.Home, err error) {
	if holder := s.spec.StateHolder(); holder != nil {
		home, err := holder.Home(ctx, s.outputs)
		if err != nil {
			return nil, err
		}
		all = append(all, home)
	}
	if s.spec.StateDir != "" {
		all = append(all, state.Folder{Path: s.spec.StateDir})
	}
	return all, nil
}

// peekState reads the state without taking it. If there is none, it returns a new one.
func peekState(ctx context.Context, s *session) (state.State, error) {
	found, err := peekHomes(ctx, s)
	return found.state, err
}

// peekedState is a state that another process may be writing.
type peekedState struct {
	state state.State
	// home and view are nil for a new state.
	home state.Home
	view state.View
	// noted is set only by peekExisting.
	noted notes.Notes
}

func peekHomes(ctx context.Context, s *session) (peekedState, error) {
	all, err := homes(ctx, s)
	if err != nil {
		return peekedState{}, err
	}
	for _, home := range all {
		view, err := home.Peek(ctx)
		if err != nil {
			return peekedState{}, err
		}
		stored, found, err := newStore(s.spec, view).Load(s.spec.Source.Identity)
		if found || err != nil {
			return peekedState{state: stored, home: home, view: view}, err
		}
	}
	return peekedState{state: state.New(s.spec.Source.Identity)}, nil
}

// isRunning does not trust the state alone, which a process cannot always correct as it fails.
func (p peekedState) isRunning(s *spec.Spec) bool {
	report := p.state.Report
	isBetweenRuns := report.Restarts && time.Since(report.StoredAt) < longestSilence(s)
	return isBetweenRuns || p.state.Running && seemsLive(s, p.view) || p.isStuck()
}

// isStuck reports whether a run has lately said that it is alive, and has neither committed nor failed since.
func (p peekedState) isStuck() bool {
	const signLifetime = 20 * time.Second
	alive := p.noted.AliveAt
	return time.Since(alive) < signLifetime && alive.After(p.state.Report.StoredAt) && alive.After(p.noted.Failure.At)
}

// hasProcess also counts one that has yet to store its first position, where the home can tell.
func (p peekedState) hasProcess(s *spec.Spec) bool {
	_, goesByTime := p.view.(state.Dated)
	return p.isRunning(s) || !goesByTime && p.view.IsLive()
}

// requireStopped keeps a command that takes the state from fencing a run.
func (p peekedState) requireStopped(s *spec.Spec) error {
	if !p.hasProcess(s) {
		return nil
	}
	return fmt.Errorf("another run is using the state in %s; stop it first "+
		"(if it was killed, that may take up to two minutes to show)", p.home)
}

// peekExisting is for a command about a pipeline that has run.
func peekExisting(ctx context.Context, s *session) (peekedState, error) {
	all, err := homes(ctx, s)
	if err != nil {
		return peekedState{}, err
	}
	if len(all) == 0 {
		return peekedState{}, &spec.ConfigError{Err: errors.New("name the pipeline by the --to or --state of its run")}
	}
	found, err := peekHomes(ctx, s)
	if err != nil {
		return found, err
	}
	if found.home == nil {
		return found, fmt.Errorf("there is no state in %s; give the --to, --state and --name of the run", all[0])
	}
	found.noted, err = peekNotes(ctx, s.spec, found.state)
	return found, err
}

// longestSilence is how long a live process may store nothing, if it commits as seldom as this one would.
func longestSilence(s *spec.Spec) time.Duration {
	return 20*time.Second + s.Needs.CommitEvery.Truncate(time.Second)
}

func seemsLive(s *spec.Spec, view state.View) bool {
	if dated, isDated := view.(state.Dated); isDated && time.Since(dated.WrittenAt()) < longestSilence(s) {
		return true
	}
	return view.IsLive()
}

// takenState is a state that no other process can write until the session ends.
type takenState struct {
	lease state.Lease
	store *state.Store
	// state is a new one unless found.
	state state.State
	found bool
}

func takeHome(ctx context.Context, s *session, home state.Home) (taken takenState, err error) {
	if taken.lease, err = home.Take(ctx); err != nil {
		return taken, err
	}
	s.outputs.OnClose(taken.lease.Release)
	taken.store = newStore(s.spec, taken.lease)
	taken.state, taken.found, err = taken.store.Load(s.spec.Source.Identity)
	return taken, err
}
