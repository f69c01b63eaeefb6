package plainrow

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"time"

	"github.com/plainrow/plainrow/internal/kafka"
	"github.com/plainrow/plainrow/internal/pipeline"
	"github.com/plainrow/plainrow/internal/source"
	"github.com/plainrow/plainrow/internal/state"
)

func (r *prepared) store(home state.Home) *state.Store {
	store := &state.Store{Home: home}
	if r.pipeline.Masker != nil {
		store.Cipher = r.pipeline.Masker.Keys
	}
	return store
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
	switch clusters, err := r.connectKafka(ctx); {
	case err != nil:
		return err
	case r.scalesOut(clusters):
		return r.joinGroup(clusters)
	case clusters != nil:
		return r.takeKafkaState(ctx, clusters)
	case r.stateDir == "":
		return nil
	}
	store, found, err := r.takeFolder()
	if p.Store, r.options.SpillDir = store, cmp.Or(r.options.SpillDir, r.stateDir); err != nil || found {
		return err
	}
	return store.Save(p.State) // the id is stored before anything on the server is named after it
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
	// A process that has just died may have a last commit that shows only a moment later, so a failure is asked about twice.
	if home.IsLive() && r.rehearse(ctx) != nil {
		if err := source.Sleep(ctx, time.Second); err != nil {
			return err
		}
		if err := r.rehearse(ctx); err != nil {
			return err
		}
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
		if stored, err = r.localState(); err == nil {
			err = store.Save(stored)
		}
	}
	if p.Store, p.State = store, stored; err != nil {
		return err
	}
	if err := r.retireLocalState(); err != nil {
		return err
	}
	return r.attachKafka(clusters, home.Producer)
}

// localState is that of a pipeline which gains its first Kafka output, or else a new one.
func (r *prepared) localState() (state.State, error) {
	if _, err := os.Stat(r.stateDir); err != nil {
		return state.New(r.kind.identity), nil //nolint:nilerr // with Kafka, no directory is needed
	}
	_, _, err := r.takeFolder()
	if err == nil {
		err = (&pipeline.Roster{Pipeline: &r.pipeline}).Add("", r.kafkaSinks()[0]) // a local state knows no Kafka output
	}
	return r.pipeline.State, err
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
func (r *prepared) requireOwnState(ctx context.Context, home state.Home) error {
	saved := r.pipeline.Saved()
	if saved == nil || r.options.Resnapshot.MatchesAll() || r.config.Source == "" {
		return nil
	}
	database := r.kind.open(ctx, r.options).(source.Database)
	defer database.Close()
	own, err := database.Recognizes(ctx, saved)
	if err == nil && !own {
		err = fmt.Errorf("%s holds the position of another server; if that is another pipeline, give this one its own --name; "+
			"if this server replaces that one, run with --resnapshot '.*'", home)
	}
	return err
}

func (r *prepared) joinGroup(clusters []*kafka.Cluster) (err error) {
	input := r.config.topics
	if input.Group, err = clusters[0].Join(r.config.Name, input.Origin, r.pipeline.Shaper.Decisions.Load); err != nil {
		return err
	}
	r.closeLater(input.Group.Close)
	r.pipeline.Store = groupStore{input.Group}
	return r.attachKafka(clusters, input.Group.Producer)
}

// groupStore keeps only what a group's members need of a state.
type groupStore struct{ group *kafka.Group }

func (s groupStore) Save(next state.State) error { return s.group.Save(next.Seq, next.Decisions) }
