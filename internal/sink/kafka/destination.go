package kafka

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/external/kafka"
	"github.com/plainrow/plainrow/internal/format"
	"github.com/plainrow/plainrow/internal/sink"
)

// Destination is the topics that one kafka:// URL names.
type Destination struct {
	sink.Records
	url kafka.Destination
	// pipeline is the pipeline's name.
	pipeline string
	timeout  time.Duration
	// registry is nil for a format that describes itself.
	registry *Registry
}

// Parse implements sink.Parse.
func Parse(address string, o sink.Options) (sink.Destination, error) {
	if !kafka.IsURL(address) {
		return nil, nil
	}
	url, err := kafka.ParseDestination(address, o.KafkaPassword)
	if err != nil {
		return nil, err
	}
	if err := checkName(o.Name); err != nil {
		return nil, err
	}
	registry, err := registryFor(o)
	if err != nil {
		return nil, err
	}
	return &Destination{
		Records:  sink.Records{Format: o.Format, Framing: format.Framing{Keyed: true, Tombstones: url.Tombstones}},
		url:      url,
		pipeline: o.Name,
		timeout:  o.Timeout,
		registry: registry,
	}, nil
}

func checkName(name string) error {
	if name == "" {
		return errors.New("writing to Kafka needs a --name, " +
			"which begins the topics' names and tells this pipeline from others")
	}
	if kafka.StateTopic(name) == kafka.OwnersTopic {
		return fmt.Errorf("the --name %s is reserved on Kafka; choose another", name)
	}
	return nil
}

func registryFor(o sink.Options) (*Registry, error) {
	f := o.Format
	if err := f.RequireStream("Kafka"); err != nil {
		return nil, err
	}
	switch {
	case f.HasHeader:
		return nil, fmt.Errorf("%s needs its header, which a Kafka message has no place for; write it to a directory",
			strings.ToUpper(string(f.Name)))
	case !f.HasSchema:
		return nil, nil
	case o.SchemaRegistry == "":
		return nil, fmt.Errorf("%s on Kafka needs --schema-registry URL", f.Name)
	}
	return NewRegistry(o.SchemaRegistry, o.Timeout, o.Log)
}

func (d *Destination) String() string { return d.url.String() + "?topic=" + d.url.Template }

// Address is that of the brokers.
func (d *Destination) Address() *kafka.Address { return &d.url.Address }

// Topic is where a table's records go.
func (d *Destination) Topic(table *change.Table) string {
	return d.url.Topic(d.pipeline, format.Renamed(table))
}

// newTopic is how a table's topic is made. Compaction would refuse the rows of a table with no key,
// and keep only the last of a database's schema changes.
func (d *Destination) newTopic(table *change.Table) kafka.NewTopic {
	like := d.url.NewTopic
	if table.HoldsDefinitions() || len(table.Columns) > 0 && len(table.Key) == 0 {
		like.Settings = like.Settings.WithoutCompaction()
	}
	return like
}

// Needs implements sink.Destination.
func (d *Destination) Needs() sink.Needs {
	needs := d.Records.Needs()
	needs.TableNames = true
	needs.Places = true
	return needs
}

// Connect implements sink.Destination.
func (d *Destination) Connect(ctx context.Context, session *sink.Session) (sink.Connection, error) {
	shared := sink.Shared[clusters](session)
	cluster, err := shared.connect(ctx, session, d)
	if err != nil {
		return nil, err
	}
	if d.registry != nil {
		if err := d.registry.Reach(ctx); err != nil {
			return nil, err
		}
	}
	return &connection{destination: d, cluster: cluster, shared: shared, session: session}, nil
}

// mergedTopics reports of each topic of the tables whether only merged tables go to it.
func (d *Destination) mergedTopics(tables []*change.Table) map[string]bool {
	merged := map[string]bool{}
	for _, table := range tables {
		topic := d.Topic(table)
		soFar, isKnown := merged[topic]
		merged[topic] = format.IsShard(table) && (soFar || !isKnown)
	}
	return merged
}

// refusedTopics returns why each of the tables' topics is not an owner's to write.
func (d *Destination) refusedTopics(owners *kafka.Owners, owner kafka.Writer, tables []*change.Table) ([]error, error) {
	merged := d.mergedTopics(tables)
	var refusals []error
	for _, merges := range []bool{false, true} {
		topics := slices.DeleteFunc(d.topics(tables), func(topic string) bool { return merged[topic] != merges })
		if merges && len(topics) == 0 {
			continue
		}
		owner.Merges = merges
		more, err := owners.Check(owner, topics)
		if err != nil {
			return nil, err
		}
		refusals = append(refusals, more...)
	}
	return refusals, nil
}

// topics lists those that the tables go to.
func (d *Destination) topics(tables []*change.Table) (names []string) {
	for _, table := range tables {
		names = append(names, d.Topic(table))
	}
	if d.Needs().Definitions {
		names = append(names, kafka.DefinitionsTopic(d.pipeline))
	}
	slices.Sort(names)
	return slices.Compact(names)
}
