package kafka

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strconv"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Topic is a topic as it was when the run first wrote to it.
type Topic struct {
	Name       string
	Partitions int
	// Largest is the most bytes in a batch of records.
	Largest int
	// Cleanup is empty if the user may not see the topic's settings.
	Cleanup string
	// ID changes if the topic is deleted and made again. It is all zeros before Kafka 2.8.
	ID string
}

const (
	brokersLargest = 1048588
	clientsLargest = 99 << 20
)

// describeTopics asks the broker every time, and makes no topic. Each topic has an error code of its own.
func (c *Cluster) describeTopics(names []string, withRights bool) (map[string]kmsg.MetadataResponseTopic, error) {
	described := map[string]kmsg.MetadataResponseTopic{}
	if len(names) == 0 {
		return described, nil // the request would ask for all
	}
	request := kmsg.NewPtrMetadataRequest()
	request.IncludeTopicAuthorizedOperations = withRights
	for _, name := range names {
		request.Topics = append(request.Topics, kmsg.MetadataRequestTopic{Topic: &name})
	}
	err := c.retry(func() error {
		response, err := request.RequestWith(c.graceCtx, c.client)
		if err != nil {
			return err
		}
		for _, topic := range response.Topics {
			err := kerr.ErrorForCode(topic.ErrorCode)
			if kerr.IsRetriable(err) && !errors.Is(err, kerr.UnknownTopicOrPartition) {
				return err
			}
			if topic.Topic != nil {
				described[*topic.Topic] = topic
			}
		}
		return nil
	})
	return described, err
}

// existingTopics leaves out those that do not exist, and fails for any other trouble with one.
func (c *Cluster) existingTopics(names []string) (map[string]kmsg.MetadataResponseTopic, error) {
	described, err := c.describeTopics(names, false)
	for name, topic := range described {
		problem := kerr.ErrorForCode(topic.ErrorCode)
		if errors.Is(problem, kerr.UnknownTopicOrPartition) {
			delete(described, name)
		} else if problem != nil {
			return nil, fmt.Errorf("the topic %s: %w", name, explain(problem))
		}
	}
	return described, err
}

// PartitionCounts counts the partitions of those topics that exist. It makes none.
func (c *Cluster) PartitionCounts(topics []string) (map[string]int, error) {
	existing, err := c.Identify(topics)
	counts := map[string]int{}
	for name, topic := range existing {
		counts[name] = topic.Partitions
	}
	return counts, err
}

// Identify gives the name, the partitions and the id of those topics that exist. It makes none.
func (c *Cluster) Identify(names []string) (map[string]Topic, error) {
	described, err := c.existingTopics(names)
	topics := map[string]Topic{}
	for name, topic := range described {
		topics[name] = Topic{Name: name, Partitions: len(topic.Partitions), ID: topicID(topic)}
	}
	return topics, err
}

// Partitions counts a topic's partitions, of which one that does not exist has none.
func (c *Cluster) Partitions(topic string) (int, error) {
	counts, err := c.PartitionCounts([]string{topic})
	return counts[topic], err
}

// NewTopic is how an output's topic is made. A count of -1 is the broker's default.
type NewTopic struct {
	Partitions int32
	Replicas   int16
	Settings   TopicSettings
}

func (n NewTopic) spec() topicSpec {
	spec := topicSpec{partitions: n.Partitions, replicas: n.Replicas, settings: map[string]*string{}}
	for name, value := range n.Settings {
		spec.settings[name] = &value
	}
	return spec
}

// topicSpec is how to make a topic. A count of -1 is the broker's default.
type topicSpec struct {
	partitions int32
	replicas   int16
	settings   map[string]*string
	// tuning is settings that a managed service may forbid, and that the topic can do without.
	tuning map[string]*string
}

type creator func(context.Context, int32, int16, map[string]*string, ...string) (kadm.CreateTopicResponses, error)

// createTopics makes topics, or only tries if create does so.
func (c *Cluster) createTopics(create creator, spec topicSpec, names ...string) (kadm.CreateTopicResponses, error) {
	tuned := map[string]*string{}
	maps.Copy(tuned, spec.settings)
	maps.Copy(tuned, spec.tuning)
	made, err := create(c.graceCtx, spec.partitions, spec.replicas, tuned, names...)
	if err != nil || spec.tuning == nil {
		return made, err
	}
	for name, topic := range made {
		if errors.Is(topic.Err, kerr.PolicyViolation) || errors.Is(topic.Err, kerr.InvalidConfig) {
			plain, err := create(c.graceCtx, spec.partitions, spec.replicas, spec.settings, name)
			if err != nil {
				return nil, err
			}
			made[name] = plain[name]
		}
	}
	return made, nil
}

// Topic describes a topic, which it first makes if there is none.
func (c *Cluster) Topic(name string, like NewTopic) (*Topic, error) {
	return c.ensureTopic(name, like.spec())
}

// MakeTopic makes a topic if there is none, and does not wait until it can be used.
func (c *Cluster) MakeTopic(name string, like NewTopic) error {
	partitions, err := c.Partitions(name)
	if err != nil || partitions > 0 {
		return err
	}
	if err := c.retry(func() error { return c.createTopic(name, like.spec()) }); err != nil {
		return fmt.Errorf("the topic %s: %w", name, explain(err))
	}
	return nil
}

func (c *Cluster) createTopic(name string, spec topicSpec) error {
	made, err := c.createTopics(c.admin.CreateTopics, spec, name)
	if err != nil {
		return err
	}
	return creationError(made[name])
}

func (c *Cluster) ensureTopic(name string, spec topicSpec) (*Topic, error) {
	t := &Topic{Name: name, Largest: brokersLargest}
	err := c.retry(func() error {
		described, err := c.describeTopics([]string{name}, false)
		if err != nil {
			return err
		}
		topic := described[name]
		if len(topic.Partitions) > 0 {
			t.Partitions, t.ID = len(topic.Partitions), topicID(topic)
			return c.readSettings(t)
		}
		if err := kerr.ErrorForCode(topic.ErrorCode); err != nil && !errors.Is(err, kerr.UnknownTopicOrPartition) {
			return err
		}
		if err := c.createTopic(name, spec); err != nil {
			return err
		}
		return kerr.UnknownTopicOrPartition // until the broker shows it
	})
	if err != nil {
		return nil, fmt.Errorf("the topic %s: %w", name, explain(err))
	}
	return t, nil
}

func (c *Cluster) readSettings(t *Topic) error {
	described, err := c.admin.DescribeTopicConfigs(c.graceCtx, t.Name)
	if _, denied := errors.AsType[*kadm.AuthError](err); denied {
		return nil
	}
	if err != nil {
		return err
	}
	for _, resource := range described {
		if resource.Err != nil {
			return resource.Err
		}
		for _, setting := range resource.Configs {
			switch setting.Key {
			case "max.message.bytes":
				if size, err := strconv.Atoi(setting.MaybeValue()); err == nil {
					t.Largest = min(size, clientsLargest)
				}
			case "cleanup.policy":
				t.Cleanup = setting.MaybeValue()
			}
		}
	}
	return nil
}
