package kafka

import (
	"context"

	"github.com/plainrow/plainrow/internal/external/kafka"
	"github.com/plainrow/plainrow/internal/pipeline/state"
	"github.com/plainrow/plainrow/internal/sink"
)

// System implements sink.StateHolder.
func (*Destination) System() string { return "Kafka" }

// Home implements sink.StateHolder.
func (d *Destination) Home(ctx context.Context, session *sink.Session) (state.Home, error) {
	shared := sink.Shared[clusters](session)
	cluster, err := shared.connect(ctx, session, d)
	if err != nil {
		return nil, err
	}
	shared.homeID = cluster.ID
	return &home{pipeline: d.pipeline, cluster: cluster, shared: shared}, nil
}

// home is a pipeline's state topic. Taking it fences the process that has it.
type home struct {
	pipeline string
	cluster  *kafka.Cluster
	shared   *clusters
	// peeked is the topic as it was last read.
	peeked *kafka.Home
}

func (h *home) String() string { return "the topic " + kafka.StateTopic(h.pipeline) }

func (h *home) Peek(context.Context) (state.View, error) {
	// Reading takes a connection of its own, and some callers peek every few seconds.
	if h.peeked != nil && h.peeked.IsCurrent() {
		return h.peeked, nil
	}
	topic, err := h.cluster.Home(h.pipeline)
	if err != nil {
		return nil, err
	}
	h.peeked = topic
	return topic, nil
}

func (h *home) Check(context.Context) error { return h.cluster.CheckTransactions(h.pipeline) }

func (h *home) Take(ctx context.Context) (state.Lease, error) {
	// A topic that belongs to a group is refused before anything is fenced.
	if h.peeked == nil {
		if _, err := h.Peek(ctx); err != nil {
			return nil, err
		}
	}
	topic := h.peeked
	h.peeked = nil
	if err := topic.Take(); err != nil {
		if topic.Producer != nil {
			topic.Producer.Close()
		}
		return nil, err
	}
	h.shared.addProducer(topic.Producer)
	return lease{topic}, nil
}

type lease struct{ *kafka.Home }

func (lease) CommitsRows() bool { return true }

func (l lease) TakenOver() bool { return l.Producer.TakenOver() }

func (l lease) Release() { l.Producer.Close() }
