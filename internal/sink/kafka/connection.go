package kafka

import (
	"context"
	"slices"

	"github.com/hashicorp/golang-lru/v2/simplelru"
	"golang.org/x/sync/semaphore"

	"github.com/plainrow/plainrow/internal/external/kafka"
	"github.com/plainrow/plainrow/internal/format/record"
	"github.com/plainrow/plainrow/internal/pipeline/state"
	"github.com/plainrow/plainrow/internal/sink"
)

// connection implements sink.Connection, sink.Inspector and sink.Auditor.
type connection struct {
	destination *Destination
	cluster     *kafka.Cluster
	shared      *clusters
	session     *sink.Session
	// audit is the result of the last Audit.
	audit audit
}

// id is the same whichever address leads to the cluster.
func (c *connection) id() string { return "kafka " + c.cluster.ID + " " + c.destination.url.Template }

func (c *connection) ID(string) (string, error) { return c.id(), nil }

func (c *connection) holdsState() bool { return c.cluster.ID == c.shared.homeID }

// transactionalID holds the pipeline's id on a cluster that does not hold the state. So it does not fence
// a pipeline of the same name whose state is there.
func (c *connection) transactionalID(run *sink.Run) string {
	id := kafka.StateTopic(c.destination.pipeline)
	if c.holdsState() {
		return id
	}
	return id + "." + run.State.Pipeline
}

// owner is this output as the owners of its cluster's topics know it.
func (c *connection) owner(run *sink.Run) kafka.Writer {
	owner := kafka.Writer{Name: c.destination.pipeline, Shared: c.destination.url.Shared}
	if group := c.shared.group; group != nil {
		owner.Pipeline = group.Pipeline()
		owner.HasRun = group.HasRun // a group does not remember its outputs
		return owner
	}
	owner.Pipeline = run.State.Pipeline
	owner.Template = c.destination.url.Template
	owner.HasRun = slices.ContainsFunc(run.State.Outputs, func(o state.Output) bool { return o.ID == c.id() })
	return owner
}

func (c *connection) Open(_ context.Context, run *sink.Run) (sink.Writer, error) {
	producer, err := c.producer(run)
	if err != nil {
		return nil, err
	}
	routes, err := simplelru.NewLRU[*record.Layout, *route](mostRoutes, nil)
	if err != nil {
		return nil, err
	}
	w := &Writer{
		destination:    c.destination,
		id:             c.id(),
		log:            c.session.Log,
		deadLetters:    c.session.DeadLetters,
		producer:       producer,
		holdsState:     c.holdsState(),
		admit:          c.admit,
		owners:         producer.Owners(),
		owner:          c.owner(run),
		inGroup:        c.shared.group != nil,
		audit:          c.audit,
		placed:         map[string]bool{},
		routes:         routes,
		room:           semaphore.NewWeighted(unsentBytes),
		usedPartitions: map[string]int{},
		claims:         map[string]topicClaim{},
		unchecked:      map[string]string{},
	}
	if err := w.enroll(); err != nil {
		return nil, err
	}
	if err := c.shared.addWriter(w, run); err != nil {
		return nil, err
	}
	return w, nil
}

func (c *connection) admit(topic string) error {
	return c.shared.admit(topicName{c.cluster.ID, topic}, c.destination)
}

func (c *connection) producer(run *sink.Run) (*kafka.Producer, error) {
	if producer := c.shared.producers[c.cluster.ID]; producer != nil {
		return producer, nil
	}
	producer, err := c.cluster.Fence(c.transactionalID(run))
	if err != nil {
		return nil, err
	}
	c.session.OnClose(producer.Close)
	c.shared.addProducer(producer)
	return producer, nil
}
