package test

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/plainrow/plainrow/internal/testenv"
)

func kafkaClient(t *testing.T, broker *testenv.Kafka, options ...kgo.Opt) *kgo.Client {
	client, err := kgo.NewClient(append(options, kgo.SeedBrokers(broker.Address))...)
	must(t, err)
	t.Cleanup(client.Close)
	return client
}

// readTopics returns the messages of the topics whose names begin with prefix, partition after partition.
func readTopics(t *testing.T, broker *testenv.Kafka, prefix string, isolation kgo.IsolationLevel) (messages []*kgo.Record) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	client := kafkaClient(t, broker, kgo.FetchIsolationLevel(isolation), kgo.KeepControlRecords(), kgo.FetchMaxWait(100*time.Millisecond))
	defer client.Close()
	listed, err := kadm.NewClient(client).ListTopics(ctx)
	must(t, err)
	names := slices.DeleteFunc(listed.Names(), func(name string) bool { return !strings.HasPrefix(name, prefix) })
	if len(names) == 0 {
		return nil
	}
	var ends kadm.ListedOffsets
	eventually(t, func() bool { // a topic is listed a moment before it has leaders
		ends, err = kadm.NewClient(client).ListEndOffsets(ctx, names...)
		err = cmp.Or(err, ends.Error())
		return !kerr.IsRetriable(err)
	})
	must(t, err)
	unread := map[string]int64{}
	ends.Each(func(end kadm.ListedOffset) {
		if end.Offset > 0 {
			unread[fmt.Sprint(end.Topic, " ", end.Partition)] = end.Offset
			client.AddConsumePartitions(map[string]map[int32]kgo.Offset{end.Topic: {end.Partition: kgo.NewOffset().AtStart()}})
		}
	})
	for len(unread) > 0 {
		fetches := client.PollFetches(ctx)
		must(t, fetches.Err())
		fetches.EachPartition(func(p kgo.FetchTopicPartition) {
			if name := fmt.Sprint(p.Topic, " ", p.Partition); len(p.Records) > 0 && p.Records[len(p.Records)-1].Offset+1 >= unread[name] {
				delete(unread, name)
			}
			messages = append(messages, slices.DeleteFunc(p.Records, func(r *kgo.Record) bool { return r.Attrs.IsControl() })...)
		})
	}
	slices.SortStableFunc(messages, func(a, b *kgo.Record) int {
		return cmp.Or(strings.Compare(a.Topic, b.Topic), cmp.Compare(a.Partition, b.Partition))
	})
	return messages
}

func committed(t *testing.T, broker *testenv.Kafka, prefix string) []*kgo.Record {
	t.Helper()
	return readTopics(t, broker, prefix, kgo.ReadCommitted())
}

// expectMessages compares lines of partition, key and value.
func expectMessages(t *testing.T, messages []*kgo.Record, want ...string) {
	t.Helper()
	var got []string
	for _, m := range messages {
		spelled := [2]string{string(m.Key), string(m.Value)}
		for i, part := range [][]byte{m.Key, m.Value} {
			if part == nil {
				spelled[i] = "null"
			}
		}
		got = append(got, fmt.Sprintf("%d %s %.200s", m.Partition, spelled[0], spelled[1]))
	}
	if !slices.Equal(got, want) {
		t.Fatalf("got\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

// replayTopics replays each partition by itself, since a t record voids the rows of its own partition.
func replayTopics(t *testing.T, messages []*kgo.Record) replica {
	t.Helper()
	partitions, all := map[string][]record{}, replica{}
	for _, m := range messages {
		name := fmt.Sprint(m.Topic, " ", m.Partition)
		partitions[name] = append(partitions[name], parseRecords(t, string(m.Value))...)
	}
	for _, records := range partitions {
		tables, _ := replay(t, records, true)
		for name, rows := range tables {
			if all[name] == nil {
				all[name] = map[string]int{}
			}
			for n, version := range rows {
				if _, twice := all[name][n]; twice {
					t.Fatalf("row %s of %s is in two partitions", n, name)
				}
				all[name][n] = version
			}
		}
	}
	return all
}

// produce makes a topic if there is none, and writes lines of key, tab and value.
func produce(t *testing.T, broker *testenv.Kafka, topic string, lines ...string) {
	client := kafkaClient(t, broker, kgo.UnknownTopicRetries(-1), kgo.MetadataMinAge(100*time.Millisecond))
	defer client.Close()
	_, _ = kadm.NewClient(client).CreateTopic(t.Context(), -1, -1, nil, topic) // it may exist
	var messages []*kgo.Record
	for _, line := range lines {
		key, value, _ := strings.Cut(line, "\t")
		if messages = append(messages, &kgo.Record{Topic: topic, Key: []byte(key)}); value != "null" {
			messages[len(messages)-1].Value = []byte(value)
		}
	}
	must(t, client.ProduceSync(t.Context(), messages...).FirstErr())
}
