package engine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/plainrow/plainrow/internal/base/pattern"
	"github.com/plainrow/plainrow/internal/engine/spec"
	"github.com/plainrow/plainrow/internal/pipeline"
	"github.com/plainrow/plainrow/internal/pipeline/settings"
	"github.com/plainrow/plainrow/internal/pipeline/state"
	"github.com/plainrow/plainrow/internal/sink"
	"github.com/plainrow/plainrow/internal/sink/table/database"
	"github.com/plainrow/plainrow/internal/source"
)

// Drop ends a pipeline for good, and returns what it has removed. The state goes last, so a failure can be repeated.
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
	d := &dropper{session: newSession(compiled, compiled.Log)}
	defer d.session.close()
	if hasState {
		if err := d.takeState(ctx, c.Name != ""); err != nil {
			return nil, err
		}
	}
	if err := d.cleanSource(ctx, slot); err != nil {
		return d.removed, err
	}
	if err := d.releaseTables(ctx); err != nil {
		return d.removed, err
	}
	if d.isInOutput {
		err = d.removeState(ctx)
	} else if hasState {
		d.session.log.Info("the state stays in its directory, which you may delete", "state", d.taken.lease.String())
	}
	return d.removed, err
}

type dropper struct {
	session *session
	// taken is zero for a pipeline that is known only by its slot.
	taken      takenState
	isInOutput bool
	removed    []string
}

// takeState fences only a process that seems to be gone.
func (d *dropper) takeState(ctx context.Context, isNamed bool) error {
	s := d.session
	found, err := peekExisting(ctx, s)
	if err != nil {
		return err
	}
	if err := found.requireStopped(s.spec); err != nil {
		return err
	}
	_, isLocal := found.home.(state.Folder)
	d.isInOutput = !isLocal
	if d.isInOutput && !isNamed {
		if err := d.requireOwnServer(ctx, found); err != nil {
			return err
		}
	}
	if found.state.Running {
		s.log.Warn("the last run did not end cleanly, so the outputs may lack some of what it read")
	}
	d.taken, err = takeHome(ctx, s, found.home)
	return err
}

// requireOwnServer is needed because databases of the same name on two servers give their pipelines the same name.
func (d *dropper) requireOwnServer(ctx context.Context, found peekedState) error {
	saved := pipeline.Saved(found.state)
	if saved == nil {
		return nil
	}
	from := d.session.openDatabase(ctx, opening{pipeline: found.state.Pipeline})
	defer from.Close()
	own, err := from.Recognizes(ctx, saved)
	if err == nil && !own {
		err = errors.New("it holds the position of another server")
	}
	if err != nil {
		return fmt.Errorf("the state in %s may be another pipeline's (%w); to drop it all the same, add --name %s",
			found.home, err, d.session.spec.Name)
	}
	return nil
}

func (d *dropper) cleanSource(ctx context.Context, slot string) error {
	from := d.session.openDatabase(ctx, opening{pipeline: d.taken.state.Pipeline})
	defer from.Close()
	cleaner, leavesTraces := from.(source.Cleaner)
	if !leavesTraces {
		return nil
	}
	removed, err := cleaner.Drop(ctx, slot)
	d.removed = append(d.removed, removed...)
	return err
}

func (d *dropper) releaseTables(ctx context.Context) error {
	s, id := d.session, d.taken.state.Pipeline
	for _, output := range s.spec.Outputs {
		held := heldTables(s.spec, output)
		if held == nil {
			continue
		}
		local, err := held.Drop(ctx, id)
		d.removed = append(d.removed, local...)
		if err != nil {
			return err
		}
		logWhatStays(ctx, s, output.Destination, held)
		if tables, isDatabase := output.Destination.(*database.Destination); isDatabase && id != "" {
			if err := tables.Release(ctx, s.outputs, id); err != nil {
				return err
			}
		}
	}
	return nil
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
	s.log.Info("the copied tables stay with their rows", fields...)
}

func (d *dropper) removeState(ctx context.Context) error {
	if err := d.removeNotes(ctx); err != nil {
		return err
	}
	if err := state.Erase(d.taken.lease); err != nil {
		return err
	}
	d.removed = append(d.removed, "the state in "+d.taken.lease.String())
	return nil
}

func (d *dropper) removeNotes(ctx context.Context) error {
	home, release, err := reachNotes(ctx, d.session.spec)
	if err != nil {
		return err
	}
	defer release()
	// Taking a home would make it.
	view, err := home.Peek(ctx)
	if err != nil {
		return err
	}
	if names, err := view.Names(); len(names) == 0 {
		return err
	}
	lease, err := home.Take(ctx)
	if err != nil {
		return err
	}
	defer lease.Release()
	return state.Erase(lease)
}
