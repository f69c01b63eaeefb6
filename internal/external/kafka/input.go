package kafka

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	fetchWait = 200 * time.Millisecond
	// discoverEvery is how soon a new topic or partition is noticed.
	discoverEvery = 5 * time.Second
	polledRecords = 10_000
)

// Input reads an Origin's topics: alone from the offsets that it is given, or as a member of a Group.
type Input struct {
	*Cluster
	Origin Origin
	// Group is nil for a process that reads all partitions.
	Group *Group
	// Adopt takes the decisions of the Group, as JSON, whenever partitions have moved to this member.
	Adopt func(decisions []byte) error

	consumer     *kgo.Client
	assigned     Offsets
	discoveredAt time.Time
	// goal is the end of each partition that was not empty at the start.
	goal Offsets
}

func consumerOptions() []kgo.Opt {
	return []kgo.Opt{
		kgo.FetchIsolationLevel(kgo.ReadCommitted()),
		kgo.KeepControlRecords(),
		kgo.ConsumeResetOffset(kgo.NoResetOffset()),
		kgo.ConsumeStartOffset(kgo.NewOffset().AtStart()),
		kgo.FetchMaxWait(fetchWait),
		kgo.FetchMaxBytes(2 << 20),
	}
}

// fetchError returns the first error that another poll would not get past.
func fetchError(fetches kgo.Fetches) (first error) {
	fetches.EachError(func(topic string, partition int32, err error) {
		if first == nil {
			first = partitionError(topic, partition, err)
		}
	})
	return first
}

func partitionError(topic string, partition int32, err error) error {
	_, lostData := errors.AsType[*kgo.ErrDataLoss](err)
	_, rejoins := errors.AsType[*kgo.ErrGroupSession](err)
	switch {
	case errors.Is(err, context.DeadlineExceeded), rejoins && !errors.Is(err, kerr.GroupAuthorizationFailed):
		return nil
	case lostData, errors.Is(err, kerr.OffsetOutOfRange):
		return fmt.Errorf("partition %d of %s no longer holds the next record to read, so changes are missing; "+
			"have Debezium make a new snapshot, and start again under another --name and state", partition, topic)
	case errors.Is(err, kerr.GroupAuthorizationFailed):
		return explain(err)
	case errors.Is(err, kerr.TopicAuthorizationFailed):
		return fmt.Errorf("the user lacks Read on the topic %s", topic)
	case topic == "":
		return err
	}
	return fmt.Errorf("partition %d of %s: %w", partition, topic, err)
}

func (in *Input) topics() (names []string, partitions map[string]int, err error) {
	var listed kadm.TopicDetails
	err = in.retry(func() (err error) {
		listed, err = in.admin.ListTopics(in.graceCtx)
		return err
	})
	partitions = map[string]int{}
	for name, topic := range listed {
		if in.Origin.Reads(name) {
			names = append(names, name)
			partitions[name] = len(topic.Partitions)
		}
	}
	return names, partitions, err
}

// Start fails if no topic matches.
func (in *Input) Start() error {
	topics, _, err := in.topics()
	if err != nil {
		return err
	}
	if len(topics) == 0 {
		return fmt.Errorf("no topic of %s matches %s as a whole", in.Cluster, in.Origin.topics)
	}
	starts, err := in.offsets(in.admin.ListStartOffsets, topics...)
	if err != nil {
		return err
	}
	if in.goal, err = in.offsets(in.admin.ListEndOffsets, topics...); err != nil {
		return err
	}
	for topic, ends := range in.goal {
		maps.DeleteFunc(ends, func(partition int32, end int64) bool { return starts[topic][partition] >= end })
	}
	in.assigned = Offsets{}
	if in.Group != nil {
		in.consumer = in.Group.client
		return nil
	}
	in.consumer, err = kgo.NewClient(in.options(consumerOptions()...)...)
	return err
}

// discover takes up the partitions that are not being read, at their offsets in from or else at their start.
func (in *Input) discover(from Offsets) error {
	_, partitions, err := in.topics()
	for topic, count := range partitions {
		for partition := range int32(count) {
			if _, known := in.assigned[topic][partition]; known {
				continue
			}
			start := kgo.NewOffset().AtStart()
			if next, stored := from[topic][partition]; stored {
				start = kgo.NewOffset().At(next)
			}
			in.assigned.Set(topic, partition, 0)
			in.consumer.AddConsumePartitions(map[string]map[int32]kgo.Offset{topic: {partition: start}})
		}
	}
	in.discoveredAt = time.Now()
	return err
}

// Poll waits a moment for committed records, and for the marks between transactions.
// from counts for a process that reads alone.
func (in *Input) Poll(ctx context.Context, from Offsets) ([]*kgo.Record, error) {
	if in.Group == nil && time.Since(in.discoveredAt) > discoverEvery {
		if err := in.discover(from); err != nil {
			return nil, err
		}
	}
	brief, cancel := context.WithTimeout(ctx, 2*fetchWait)
	defer cancel()
	fetches := in.consumer.PollRecords(brief, polledRecords)
	if err := fetchError(fetches); err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", in.Cluster, err)
	}
	if in.Group != nil {
		if err := in.Group.membersLost.Load(); err != nil {
			return nil, *err
		}
		if err := in.Group.catchUpOnDecisions(ctx, in.Adopt); err != nil {
			return nil, err
		}
	}
	return fetches.Records(), nil
}

// CaughtUp reports whether all that the topics held at the start is delivered, by this process or by its group.
func (in *Input) CaughtUp(delivered Offsets) (_ bool, err error) {
	if in.Group != nil {
		if delivered, err = in.Group.committed(); err != nil {
			return false, err
		}
	}
	for topic, ends := range in.goal {
		for partition, end := range ends {
			if delivered[topic][partition] < end {
				return false, nil
			}
		}
	}
	if in.Group != nil {
		return true, in.Group.checkMembers(in.Owners())
	}
	return true, nil
}

// Stop leaves the cluster and the group to their owner.
func (in *Input) Stop() {
	if in.Group == nil && in.consumer != nil {
		in.consumer.Close()
	}
}
