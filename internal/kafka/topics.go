package kafka

import (
	"errors"
	"fmt"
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
}

const (
	brokersLargest = 1048588
	clientsLargest = 99 << 20
)

// Partitions counts a topic's partitions, of which one that does not exist has none. It asks the broker every time.
func (c *Cluster) Partitions(topic string) (count int, err error) {
	request := kmsg.MetadataRequest{Topics: []kmsg.MetadataRequestTopic{{Topic: &topic}}}
	err = c.retry(func() error {
		response, err := request.RequestWith(c.patience, c.client)
		if err != nil || len(response.Topics) != 1 {
			return errors.Join(err, errors.New("the broker did not describe the topic"))
		}
		if count, err = len(response.Topics[0].Partitions), kerr.ErrorForCode(response.Topics[0].ErrorCode); errors.Is(err, kerr.UnknownTopicOrPartition) {
			return nil
		}
		return err
	})
	return count, err
}

// PartitionCounts counts the partitions of those topics that exist. It makes none.
func (c *Cluster) PartitionCounts(topics []string) (map[string]int, error) {
	counts := map[string]int{}
	if len(topics) == 0 {
		return counts, nil // the request would ask for all
	}
	request := kmsg.NewPtrMetadataRequest()
	for _, name := range topics {
		request.Topics = append(request.Topics, kmsg.MetadataRequestTopic{Topic: &name})
	}
	err := c.retry(func() error {
		response, err := request.RequestWith(c.patience, c.client)
		if err != nil {
			return err
		}
		for _, topic := range response.Topics {
			err := kerr.ErrorForCode(topic.ErrorCode)
			if errors.Is(err, kerr.UnknownTopicOrPartition) || topic.Topic == nil {
				continue
			}
			if err != nil {
				return fmt.Errorf("the topic %s: %w", *topic.Topic, err)
			}
			counts[*topic.Topic] = len(topic.Partitions)
		}
		return nil
	})
	return counts, explain(err)
}

// Topic describes a topic, which it first makes if there is none.
func (c *Cluster) Topic(name string, partitions int32, replicas int16, settings map[string]*string) (t *Topic, err error) {
	t = &Topic{Name: name, Largest: brokersLargest}
	err = c.retry(func() (err error) {
		if t.Partitions, err = c.Partitions(name); err != nil {
			return err
		} else if t.Partitions > 0 {
			return c.readSettings(t)
		}
		if made, err := c.admin.CreateTopic(c.patience, partitions, replicas, settings, name); err != nil && !errors.Is(err, kerr.TopicAlreadyExists) {
			return fmt.Errorf("cannot make it: %w %s", err, made.ErrMessage)
		}
		return kerr.UnknownTopicOrPartition // until the broker shows it
	})
	if err != nil {
		return nil, fmt.Errorf("the topic %s: %w", name, explain(err))
	}
	return t, nil
}

func (c *Cluster) readSettings(t *Topic) error {
	described, err := c.admin.DescribeTopicConfigs(c.patience, t.Name)
	if _, denied := errors.AsType[*kadm.AuthError](err); denied {
		return nil
	} else if err != nil {
		return err
	}
	for _, resource := range described {
		if resource.Err != nil {
			return resource.Err
		}
		for _, setting := range resource.Configs {
			if size, err := strconv.Atoi(setting.MaybeValue()); setting.Key == "max.message.bytes" && err == nil {
				t.Largest = min(size, clientsLargest)
			} else if setting.Key == "cleanup.policy" {
				t.Cleanup = setting.MaybeValue()
			}
		}
	}
	return nil
}

// ErrFenced says that the brokers no longer take this producer's transactions.
var ErrFenced = errors.New("another process of the same --name has taken over, or a transaction outlasted its time; what was not committed will be read again")

func explain(err error) error {
	is := func(target *kerr.Error) bool { return errors.Is(err, target) }
	switch {
	case is(kerr.ProducerFenced), is(kerr.InvalidProducerEpoch), is(kerr.InvalidTxnState), is(kerr.InvalidProducerIDMapping):
		return ErrFenced
	case is(kerr.TopicAuthorizationFailed), is(kerr.TransactionalIDAuthorizationFailed), is(kerr.GroupAuthorizationFailed):
		return fmt.Errorf("%w; the user needs Create, Write and DescribeConfigs on its topics, and Read, Write and Create on the topics and transactional ids that begin with %s", err, statePrefix)
	}
	return err
}
