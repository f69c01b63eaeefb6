package engine

import (
	"bytes"
	"context"

	"github.com/plainrow/plainrow/internal/external/kafka"
	"github.com/plainrow/plainrow/internal/pipeline/state"
	kafkasink "github.com/plainrow/plainrow/internal/sink/kafka"
	"github.com/plainrow/plainrow/internal/transform/decisions"
)

// connectInput reaches the cluster of the topics that a run reads. It returns nil for any other source.
func connectInput(ctx context.Context, s *session) (*kafka.Cluster, error) {
	topics := s.spec.Source.Topics
	if topics == nil {
		return nil, nil
	}
	cluster, err := kafka.Connect(ctx, topics.Address, s.spec.Reading.Timeout, s.log)
	if err != nil {
		return nil, err
	}
	s.outputs.OnClose(cluster.Close)
	kafkasink.AvoidInput(s.outputs, cluster, *topics)
	return cluster, nil
}

// joinGroup is for a run that reads and writes one cluster, and so scales out. It has no state to take:
// its position is the group's offsets, and the members share their decisions.
func (s starter) joinGroup(ctx context.Context, cluster *kafka.Cluster) (*heldState, error) {
	compiled := s.session.spec
	group, shared, err := cluster.Group(compiled.Name, *compiled.Source.Topics)
	if err != nil {
		return nil, err
	}
	made := new(decisions.Store)
	if err := made.Load(shared); err != nil {
		return nil, err
	}
	fresh := state.New(compiled.Source.Identity)
	c, err := compare(ctx, s.session, s.connections, fresh, made)
	if err != nil {
		return nil, err
	}
	if err := accept(s.session, c); err != nil {
		return nil, err
	}
	if err := group.Join(); err != nil {
		return nil, err
	}
	s.session.outputs.OnClose(group.Close)
	kafkasink.CommitWithGroup(s.session.outputs, group)
	store := &groupStore{group: group, made: made}
	return &heldState{state: fresh, made: made, store: store, comparison: c, group: group}, nil
}

// adoptDecisions takes those that the other members of a group have made.
func (t *transforms) adoptDecisions(shared []byte) error {
	if err := t.made.Load(shared); err != nil {
		return err
	}
	if t.masker != nil {
		t.masker.Reload()
	}
	return nil
}

// groupStore keeps only what a group's members need of a state.
type groupStore struct {
	group *kafka.Group
	made  *decisions.Store
	// all is the decisions in one piece, as of the state last. The group picks out those that are new.
	all  []byte
	last state.State
}

func (s *groupStore) Save(next state.State) (err error) {
	if !bytes.Equal(next.Decisions, s.last.Decisions) || !bytes.Equal(next.RecentDecisions, s.last.RecentDecisions) {
		if s.all, err = s.made.SaveShared(); err != nil {
			return err
		}
	}
	s.last = next
	return s.group.Save(next.Seq, s.all)
}
