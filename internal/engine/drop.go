package engine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/plainrow/plainrow/internal/base/pattern"
	"github.com/plainrow/plainrow/internal/engine/spec"
	"github.com/plainrow/plainrow/internal/pipeline/settings"
	"github.com/plainrow/plainrow/internal/pipeline/state"
	"github.com/plainrow/plainrow/internal/sink"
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
	from := s.openDatabase(ctx, opening{pipeline: stored.Pipeline})
	if cleaner, leavesTraces := from.(source.Cleaner); leavesTraces {
		if removed, err = cleaner.Drop(ctx, slot); err != nil {
			return removed, err
		}
	}
	for _, output := range compiled.Outputs {
		held := heldTables(s.spec, output)
		if held == nil {
			continue
		}
		local, err := held.Drop(ctx, stored.Pipeline)
		removed = append(removed, local...)
		if err != nil {
			return removed, err
		}
		logWhatStays(ctx, s, output.Destination, held)
	}
	return removed, nil
}

func logWhatStays(ctx context.Context, s *session, destination sink.Destination, held HeldTables) {
	fields := []any{"destination", destination.String()}
	// The source is clean by now, so a failure to list the tables is no failure of the command.
	if copied, err := held.Copies(ctx); err == nil && len(copied) > 0 {
		var names []pattern.Name
		for _, source := range slices.Sorted(maps.Keys(copied)) {
			names = append(names, pattern.Name{Owner: copied[source].Namespace, Name: copied[source].Name})
		}
		fields = append(fields, "tables", settings.List(names))
	}
	s.log.Info("the copied tables stay with their rows, and so does the pipeline's state beside them", fields...)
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
