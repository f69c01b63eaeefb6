package engine

import (
	"context"
	"errors"
	"fmt"

	"github.com/plainrow/plainrow/internal/engine/spec"
	"github.com/plainrow/plainrow/internal/pipeline/state"
	"github.com/plainrow/plainrow/internal/source"
)

// Drop removes what one pipeline made on its server, and returns what that was.
func Drop(ctx context.Context, c spec.Config) (removed []string, err error) {
	// Here --slot names a slot that the pipeline made, and not one to read.
	slot := c.Slot
	c.Slot, c.Start = "", ""
	compiled, err := spec.Compile(spec.Request{Config: c})
	if err != nil {
		return nil, err
	}
	hasState := compiled.StateDir != "" || compiled.StateHolder() != nil
	if !hasState && slot == "" {
		return nil, &spec.ConfigError{Err: errors.New("name the pipeline by its --state or --to, or by its --slot")}
	}
	s := newSession(compiled, compiled.Log)
	defer s.close()
	var stored state.State
	if hasState {
		if stored, err = stateToDrop(ctx, s); err != nil {
			return nil, err
		}
	}
	cleaner, leavesTraces := s.openDatabase(ctx, opening{pipeline: stored.Pipeline}).(source.Cleaner)
	if !leavesTraces {
		return nil, nil
	}
	return cleaner.Drop(ctx, slot)
}

// stateToDrop locks a directory, which fails while the pipeline runs. It fences nobody.
func stateToDrop(ctx context.Context, s *session) (state.State, error) {
	stored, home, err := peekState(ctx, s)
	if err != nil {
		return stored, err
	}
	if home == nil {
		all, err := homes(ctx, s)
		if err != nil {
			return stored, err
		}
		return stored, fmt.Errorf("there is no state in %s", all[len(all)-1])
	}
	if _, isLocal := home.(state.Folder); !isLocal {
		return stored, nil
	}
	taken, err := takeHome(ctx, s, home)
	return taken.state, err
}
