package plainrow

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"sync"
	"time"

	"github.com/plainrow/plainrow/internal/external/kafka"
	"github.com/plainrow/plainrow/internal/pipeline"
	"github.com/plainrow/plainrow/internal/pipeline/state"
	"github.com/plainrow/plainrow/internal/source"
	"github.com/plainrow/plainrow/internal/transform/decisions"
)

func (r *prepared) store(home state.Home) *state.Store {
	return &state.Store{Home: home, Cipher: r.cipher()}
}

// cipher is nil if nothing is masked.
func (r *prepared) cipher() state.Cipher {
	if r.pipeline.Masker == nil {
		return nil
	}
	return r.pipeline.Masker.Keys
}

// peekState reads the state, if there is one, without taking it. It returns where it was found.
func (r *prepared) peekState(ctx context.Context) (foundIn state.Home, err error) {
	var homes []state.Home
	if sinks := r.kafkaSinks(); sinks != nil {
		cluster, err := r.connect(ctx, sinks[0].Destination.Address)
		if err != nil {
			return nil, err
		}
		home, err := cluster.Home(r.config.Name)
		if err != nil {
			return nil, err
		}
		homes = append(homes, home)
	}
	if r.stateDir != "" {
		homes = append(homes, &state.Folder{Path: r.stateDir})
	}
	r.pipeline.State = state.New(r.kind.identity)
	for _, home := range homes {
		var found bool
		if r.pipeline.State, found, err = r.store(home).Load(r.kind.identity); found || err != nil {
			return home, err
		}
	}
	return nil, nil
}

// takeState keeps other runs from the state until r.close, and readies the outputs that commit with it.
func (r *prepared) takeState(ctx context.Context) error {
	p := &r.pipeline
	p.State = state.New(r.kind.identity)
	notice := time.AfterFunc(r.config.Timeout, func() { r.config.Log.Warn("the start still waits for Kafka to hand over the state") })
	defer notice.Stop()
	clusters, err := r.connectKafka(ctx)
	switch {
	case err != nil:
		return err
	case r.scalesOut(clusters):
		return r.joinGroup(ctx, clusters)
	case clusters == nil && r.stateDir == "":
		return nil
	case clusters == nil:
		return r.takeLocalState(ctx)
	}
	if err := r.takeKafkaState(ctx, clusters); err != nil {
		return err
	}
	notice.Stop()
	// The process that was fenced may have stored more since tryStart compared.
	comparison, err := r.compareState(ctx, clusters)
	if err != nil {
		return err
	}
	return r.adopt(comparison)
}

func (r *prepared) takeLocalState(ctx context.Context) error {
	store, found, err := r.takeFolder()
	if err != nil {
		return err
	}
	r.pipeline.Store = store
	r.options.SpillDir = cmp.Or(r.options.SpillDir, r.stateDir)
	if !found {
		// The id is stored before anything on the server is named after it.
		if err := store.Save(r.pipeline.State); err != nil {
			return err
		}
	}
	comparison, err := r.tryStart(ctx, nil, false)
	if err != nil {
		return err
	}
	return r.adopt(comparison)
}

func (r *prepared) takeFolder() (_ *state.Store, found bool, err error) {
	folder := &state.Folder{Path: r.stateDir}
	if err := folder.Lock(); err != nil {
		return nil, false, err
	}
	r.closeLater(func() { _ = folder.Close() }) // the lock ends with the process too
	store := r.store(folder)
	r.pipeline.State, found, err = store.Load(r.kind.identity)
	return store, found, err
}

func (r *prepared) takeKafkaState(ctx context.Context, clusters []*kafka.Cluster) (err error) {
	p := &r.pipeline
	home, err := clusters[0].Home(r.config.Name)
	if err != nil {
		return err
	}
	if p.State, _, err = r.store(home).Load(r.kind.identity); err != nil {
		return err
	}
	if err := r.requireOwnState(ctx, home); err != nil {
		return err
	}
	if _, err := r.tryStart(ctx, clusters, home.IsLive()); err != nil {
		return err
	}
	if err = home.Take(); home.Producer != nil {
		r.closeLater(home.Producer.Close)
	}
	if err != nil {
		return err
	}
	store := r.store(home)
	stored, found, err := store.Load(r.kind.identity)
	if err != nil {
		return err
	}
	if !found {
		if stored, err = r.localState(ctx, clusters); err == nil {
			err = store.Save(stored)
		}
	}
	if p.Store, p.State = store, stored; err != nil {
		return err
	}
	if err := r.retireLocalState(); err != nil {
		return err
	}
	r.producer = home.Producer
	return r.attachKafka(clusters, home.Producer)
}

// localState is that of a pipeline which gains its first Kafka output, or else a new one.
func (r *prepared) localState(ctx context.Context, clusters []*kafka.Cluster) (state.State, error) {
	_, err := os.Stat(r.stateDir)
	if errors.Is(err, fs.ErrNotExist) {
		return state.New(r.kind.identity), nil // with Kafka, no directory is needed
	}
	if err != nil {
		return state.State{}, fmt.Errorf("cannot tell whether there is a local state: %w", err)
	}
	if _, _, err := r.takeFolder(); err != nil {
		return state.State{}, err
	}
	if _, err := r.tryStart(ctx, clusters, false); err != nil {
		return state.State{}, err
	}
	// A local state knows no Kafka output, so this refuses one that may not join.
	roster := pipeline.Roster{Pipeline: &r.pipeline}
	return r.pipeline.State, roster.Add("", r.kafkaSinks()[0])
}

// retireLocalState keeps a later run without Kafka from going on at an old position.
func (r *prepared) retireLocalState() error {
	if r.stateDir == "" {
		return nil
	}
	local := r.store(&state.Folder{Path: r.stateDir})
	if old, found, _ := local.Load(r.kind.identity); found && old.Pipeline == r.pipeline.State.Pipeline {
		return local.Discard()
	}
	return nil
}

// requireOwnState comes before fencing, since databases of the same name on two servers give their pipelines the same name.
func (r *prepared) requireOwnState(ctx context.Context, home *kafka.Home) error {
	saved := r.pipeline.Saved()
	isLive := home.IsLive() && r.pipeline.State.Running
	if saved == nil || r.config.Source == "" || r.options.Resnapshot.MatchesAll() && !isLive {
		return nil
	}
	database := r.kind.open(ctx, r.options).(source.Database)
	defer database.Close()
	own, err := database.Recognizes(ctx, saved)
	if err != nil || own {
		return err
	}
	replace := "run with --resnapshot '.*'"
	if isLive {
		replace = "stop the process that runs it (if it was killed, wait 20 seconds), and " + replace
	}
	return fmt.Errorf("%s holds the position of another server; if that is another pipeline, give this one its own --name; "+
		"if this server replaces that one, %s", home, replace)
}

func (r *prepared) joinGroup(ctx context.Context, clusters []*kafka.Cluster) (err error) {
	input, decisions := r.config.topics, r.pipeline.Shaper.Decisions
	// The group hands over its decisions once before this process joins it, and again whenever partitions move.
	adoptSettings := sync.OnceValue(func() error {
		comparison, err := r.compare(ctx, clusters, decisions)
		if err != nil {
			return err
		}
		return r.adopt(comparison)
	})
	adoptDecisions := func(shared []byte) error {
		if err := decisions.Load(shared); err != nil {
			return err
		}
		if r.pipeline.Masker != nil {
			r.pipeline.Masker.Reload()
		}
		return adoptSettings()
	}
	if input.Group, err = clusters[0].Join(r.config.Name, input.Origin, adoptDecisions); err != nil {
		return err
	}
	r.closeLater(input.Group.Close)
	r.pipeline.Store = &groupStore{group: input.Group, decisions: r.pipeline.Shaper.Decisions}
	return r.attachKafka(clusters, input.Group.Producer)
}

// groupStore keeps only what a group's members need of a state.
type groupStore struct {
	group     *kafka.Group
	decisions *decisions.Store
	// all is the decisions in one piece, as of the state last. The group picks out those that are new.
	all  []byte
	last state.State
}

func (s *groupStore) Save(next state.State) (err error) {
	if !bytes.Equal(next.Decisions, s.last.Decisions) || !bytes.Equal(next.RecentDecisions, s.last.RecentDecisions) {
		if s.all, err = s.decisions.Save(); err != nil {
			return err
		}
	}
	s.last = next
	return s.group.Save(next.Seq, s.all)
}
