package plainrow

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/plainrow/plainrow/internal/external/kafka"
	"github.com/plainrow/plainrow/internal/format/protobuf"
	kafkasink "github.com/plainrow/plainrow/internal/sink/kafka"
)

func (c *Config) kafkaSink(url, format string) (s *kafkasink.Sink, err error) {
	s = &kafkasink.Sink{Name: c.Name, Log: c.Log}
	switch s.Destination, err = kafka.ParseDestination(url, c.KafkaPassword); {
	case err != nil:
	case c.Name == "":
		err = errors.New("writing to Kafka needs a --name, which begins the topics' names and tells this pipeline from others")
	case kafka.StateTopic(c.Name) == kafka.OwnersTopic:
		err = fmt.Errorf("the --name %s is reserved on Kafka; choose another", c.Name)
	case format == "csv":
		err = errors.New("CSV needs its header, which a Kafka message has no place for; write it to a directory")
	case format != "avro" && format != "protobuf":
	case c.SchemaRegistry == "":
		err = fmt.Errorf("%s on Kafka needs --schema-registry URL", format)
	default:
		s.Registry, err = kafkasink.NewRegistry(c.SchemaRegistry, c.Timeout, c.Log)
		if err == nil {
			s.Registry.WithAllLists = protobuf.WithAllLists
		}
	}
	return s, err
}

// kafkaSinks begins with the one whose cluster holds the state.
func (r *prepared) kafkaSinks() (sinks []*kafkasink.Sink) {
	for _, o := range r.outputs {
		if o.kafka != nil {
			sinks = append(sinks, o.kafka)
		}
	}
	return sinks
}

// connect returns a cluster that lasts until r.close.
func (r *prepared) connect(ctx context.Context, address kafka.Address) (*kafka.Cluster, error) {
	cluster, err := kafka.Connect(ctx, address, r.config.Timeout, r.config.Log)
	if err == nil {
		r.closeLater(cluster.Close)
	}
	return cluster, err
}

// connectKafka reaches the input's cluster, and each output's cluster and registry. It writes nothing.
func (r *prepared) connectKafka(ctx context.Context) (outputs []*kafka.Cluster, err error) {
	if input := r.config.topics; input != nil {
		if input.Cluster, err = r.connect(ctx, input.Origin.Address); err != nil {
			return nil, err
		}
	}
	for _, sink := range r.kafkaSinks() {
		cluster, err := r.connect(ctx, sink.Destination.Address)
		if err == nil && sink.Registry != nil {
			err = sink.Registry.Reach(ctx)
		}
		if err != nil {
			return nil, err
		}
		outputs = append(outputs, cluster)
	}
	return outputs, nil
}

// scalesOut reports whether one transaction can hold the input's offsets and all records.
func (r *prepared) scalesOut(outputs []*kafka.Cluster) bool {
	return r.config.topics != nil && len(outputs) == len(r.outputs) &&
		!slices.ContainsFunc(outputs, func(c *kafka.Cluster) bool { return c.ID != r.config.topics.ID })
}

// transactionalID is for a cluster that does not hold the state. The pipeline's id keeps it from fencing
// a pipeline of the same name whose state is there.
func (r *prepared) transactionalID() string {
	return kafka.StateTopic(r.config.Name) + "." + r.pipeline.State.Pipeline
}

// attachKafka gives the outputs on each cluster one producer. home is that of the state.
func (r *prepared) attachKafka(clusters []*kafka.Cluster, home *kafka.Producer) (err error) {
	producers, writers := map[string]*kafka.Producer{home.ID: home}, map[[2]string]*kafkasink.Sink{}
	for i, sink := range r.kafkaSinks() {
		id := clusters[i].ID
		if producers[id] == nil {
			if producers[id], err = clusters[i].Fence(r.transactionalID()); err != nil {
				return err
			}
			r.closeLater(producers[id].Close)
		}
		sink.Producer, sink.HoldsState = producers[id], id == home.ID
		sink.Admit = func(topic string) error {
			if input := r.config.topics; input != nil && input.ID == id && input.Origin.Reads(topic) {
				return fmt.Errorf("the topic %s is both an input and an output; choose another --name, or ?topic= in the output's URL", topic)
			}
			if other := writers[[2]string{id, topic}]; other != nil && other != sink {
				return fmt.Errorf("two outputs would write to the topic %s; give one of them another ?topic= in its URL", topic)
			}
			writers[[2]string{id, topic}] = sink
			return nil
		}
	}
	r.pipeline.Transactional = true
	return r.enrollKafka(home.Patience())
}
