package engine

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/plainrow/plainrow/internal/base/pattern"
	"github.com/plainrow/plainrow/internal/base/retry"
	"github.com/plainrow/plainrow/internal/external/kafka"
	"github.com/plainrow/plainrow/internal/pipeline"
	"github.com/plainrow/plainrow/internal/pipeline/state"
	"github.com/plainrow/plainrow/internal/sink"
	kafkasink "github.com/plainrow/plainrow/internal/sink/kafka"
	"github.com/plainrow/plainrow/internal/transform/decisions"
)

// heldState is the state of a run whose settings were accepted.
type heldState struct {
	state state.State
	made  *decisions.Store
	// store and comparison are nil for a run that keeps nothing.
	store      pipeline.Store
	comparison *comparison
	// A run that keeps something has a lease, or else is a member of a group.
	lease state.Lease
	group *kafka.Group
	// directory is set if the state is in one.
	directory string
	// unrepeatable is the tables to read again after a rewind.
	unrepeatable []pattern.Name
}

func (h *heldState) commitsRows() bool {
	return h.group != nil || h.lease != nil && h.lease.CommitsRows()
}

func (h *heldState) opening() opening {
	o := opening{pipeline: h.state.Pipeline, stateless: h.store == nil, spillDir: h.directory}
	if h.comparison != nil {
		o.stale = append(staleTables(h.comparison.differences), h.unrepeatable...)
	}
	return o
}

// starter takes the state for a run. A start that is going to be refused must not fence another process,
// move a state or store its settings. So each way of taking the state tries the start first.
type starter struct {
	session     *session
	connections []sink.Connection
}

// take is given the cluster of the topics that the run reads, or nil.
func (s starter) take(ctx context.Context, input *kafka.Cluster) (*heldState, error) {
	if input != nil {
		if cluster := kafkasink.CommonCluster(input, s.connections); cluster != nil {
			return s.joinGroup(ctx, cluster)
		}
	}
	if holder := s.session.spec.StateHolder(); holder != nil {
		return s.takeOver(ctx, holder)
	}
	if s.session.spec.StateDir != "" {
		return s.takeDirectory(ctx)
	}
	fresh := state.New(s.session.spec.Source.Identity)
	made, err := loadDecisions(fresh)
	return &heldState{state: fresh, made: made}, err
}

func (s starter) directory() state.Folder { return state.Folder{Path: s.session.spec.StateDir} }

func (s starter) takeDirectory(ctx context.Context) (*heldState, error) {
	taken, err := takeHome(ctx, s.session, s.directory())
	if err != nil {
		return nil, err
	}
	// The id is stored before anything on the server is named after it.
	if !taken.found {
		if err := taken.store.Save(taken.state); err != nil {
			return nil, err
		}
	}
	c, err := s.try(ctx, taken.state, false)
	if err != nil {
		return nil, err
	}
	held := newHeldState(taken, c)
	held.directory = s.directory().Path
	return held, accept(s.session, c)
}

func newHeldState(taken takenState, c *comparison) *heldState {
	return &heldState{state: taken.state, made: c.made, store: taken.store, comparison: c, lease: taken.lease}
}

// takeOver takes the state from an output, and fences any process that has it.
func (s starter) takeOver(ctx context.Context, holder sink.StateHolder) (*heldState, error) {
	home, err := holder.Home(ctx, s.session.outputs)
	if err != nil {
		return nil, err
	}
	if err := s.tryBeforeFencing(ctx, home); err != nil {
		return nil, err
	}
	taken, err := takeHome(ctx, s.session, home)
	if err != nil {
		return nil, err
	}
	if !taken.found {
		if taken.state, err = s.stateToMove(ctx, holder); err != nil {
			return nil, err
		}
		if err := taken.store.Save(taken.state); err != nil {
			return nil, err
		}
	}
	if err := s.discardMoved(taken.state); err != nil {
		return nil, err
	}
	// The process that was fenced may have stored more since the start was tried.
	c, err := s.compare(ctx, taken.state)
	if err != nil {
		return nil, err
	}
	return newHeldState(taken, c), accept(s.session, c)
}

func (s starter) tryBeforeFencing(ctx context.Context, home state.Home) error {
	view, err := home.Peek(ctx)
	if err != nil {
		return err
	}
	stored, _, err := newStore(s.session.spec, view).Load(s.session.spec.Source.Identity)
	if err != nil {
		return err
	}
	if err := s.requireOwnServer(ctx, stored, view); err != nil {
		return err
	}
	_, err = s.try(ctx, stored, seemsLive(s.session.spec, view))
	return err
}

// requireOwnServer is needed because databases of the same name on two servers give their pipelines the same name.
func (s starter) requireOwnServer(ctx context.Context, stored state.State, view state.View) error {
	saved := pipeline.Saved(stored)
	isLive := seemsLive(s.session.spec, view) && stored.Running
	replaces := s.session.spec.Reading.Resnapshot.MatchesAll() && !isLive
	if saved == nil || !s.session.spec.Source.IsDatabase() || replaces {
		return nil
	}
	database := s.session.openDatabase(ctx, opening{pipeline: stored.Pipeline})
	defer database.Close()
	own, err := database.Recognizes(ctx, saved)
	if err != nil || own {
		return err
	}
	replace := "run with --resnapshot '.*'"
	if isLive {
		wait := longestSilence(s.session.spec)
		if s.session.spec.Needs.CostlyCommits {
			wait = max(wait, 2*time.Minute) // a sign of life costs a commit there, so it is rare
		}
		replace = fmt.Sprintf("stop the process that runs it (if it was killed, wait %.0f seconds), and %s",
			wait.Seconds(), replace)
	}
	return fmt.Errorf("%s holds the position of another server; if that is another pipeline, "+
		"give this one its own --name; if this server replaces that one, %s", view, replace)
}

// stateToMove is the directory's state, for a pipeline that gains an output which holds it. Otherwise it is new.
func (s starter) stateToMove(ctx context.Context, holder sink.StateHolder) (state.State, error) {
	_, err := os.Stat(s.directory().Path)
	if errors.Is(err, fs.ErrNotExist) {
		return state.New(s.session.spec.Source.Identity), nil
	}
	if err != nil {
		return state.State{}, fmt.Errorf("cannot tell whether there is a local state: %w", err)
	}
	local, err := takeHome(ctx, s.session, s.directory())
	if err != nil {
		return state.State{}, err
	}
	if _, err := s.try(ctx, local.state, false); err != nil {
		return state.State{}, err
	}
	return local.state, admission(s.session.spec).CheckNew(local.state, holder.String())
}

// discardMoved keeps a later run with only the directory from going on at an old position.
func (s starter) discardMoved(moved state.State) error {
	if s.directory().Path == "" {
		return nil
	}
	local := newStore(s.session.spec, s.directory())
	old, found, _ := local.Load(s.session.spec.Source.Identity) // one that cannot be read is not this pipeline's
	if !found || old.Pipeline != moved.Pipeline {
		return nil
	}
	return local.Discard()
}

func (s starter) compare(ctx context.Context, stored state.State) (*comparison, error) {
	made, err := loadDecisions(stored)
	if err != nil {
		return nil, err
	}
	return compare(ctx, s.session, s.connections, stored, made)
}

// try refuses other settings, and tables that cannot land. It also makes a dry run if a failure would end
// a live process, or leave the state with settings that do not work.
func (s starter) try(ctx context.Context, stored state.State, isLive bool) (*comparison, error) {
	c, err := s.compare(ctx, stored)
	if err != nil {
		return nil, err
	}
	if err := refuse(s.session.spec, c.differences); err != nil {
		return nil, err
	}
	stale := staleTables(c.differences)
	if err := newForecast(ctx, s.session.spec, stored, stale).requireTablesCanLand(s.connections); err != nil {
		return nil, err
	}
	if !isLive && stale == nil {
		return c, nil
	}
	err = dryRun(ctx, s.session.spec, stale)
	if err == nil || !isLive {
		return c, err
	}
	// A process that has just died may have a last commit that shows only a moment later.
	if err := retry.Sleep(ctx, time.Second); err != nil {
		return nil, err
	}
	return c, dryRun(ctx, s.session.spec, stale)
}
