package kafka

import (
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/plainrow/plainrow/internal/testenv"
)

func await(t *testing.T, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !condition(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("waited in vain")
		}
	}
}

// newClient makes a client of its own. One that may not read behaves as the brokers' refusal would make it.
func newClient(t *testing.T, broker *testenv.Kafka, mayRead bool) *Cluster {
	destination, err := ParseDestination(broker.URL(), "")
	must(t, err)
	cluster, err := Connect(t.Context(), destination.Address, 2*time.Minute, slog.New(slog.DiscardHandler))
	must(t, err)
	t.Cleanup(cluster.Close)
	cluster.producersHidden.Store(!mayRead)
	return cluster
}

// placeTopic makes a topic whose only partition is on one broker.
func placeTopic(t *testing.T, c *Cluster, name string, broker int32) {
	request := kmsg.NewPtrCreateTopicsRequest()
	request.Topics = []kmsg.CreateTopicsRequestTopic{{
		Topic: name, NumPartitions: -1, ReplicationFactor: -1,
		ReplicaAssignment: []kmsg.CreateTopicsRequestTopicReplicaAssignment{{Replicas: []int32{broker}}},
	}}
	response, err := request.RequestWith(t.Context(), c.client)
	must(t, err)
	must(t, kerr.ErrorForCode(response.Topics[0].ErrorCode))
	await(t, func() bool { return leaderOf(t, c, name) == broker })
}

func leaderOf(t *testing.T, c *Cluster, name string) int32 {
	request := kmsg.MetadataRequest{Topics: []kmsg.MetadataRequestTopic{{Topic: &name}}}
	response, err := request.RequestWith(t.Context(), c.client.Broker(1))
	must(t, err)
	if len(response.Topics[0].Partitions) == 0 {
		return -1
	}
	return response.Topics[0].Partitions[0].Leader
}

// send leaves a record in the producer's open transaction.
func send(t *testing.T, p *Producer, topic string) {
	t.Helper()
	_, err := p.Topic(topic, NewTopic{Partitions: 1, Replicas: 1})
	must(t, err)
	must(t, p.Begin())
	p.Produce(&kgo.Record{Topic: topic, Value: []byte("v")}, p.Settle)
	must(t, p.Flush())
}

func fence(t *testing.T, c *Cluster, name string) *Producer {
	p, err := c.Fence(StateTopic(name))
	must(t, err)
	t.Cleanup(p.Close)
	return p
}

// join makes a member of a group that reads the topic "in".
func join(t *testing.T, c *Cluster, name string) *Input {
	origin, err := ParseOrigin("kafka://unused/in", "")
	must(t, err)
	group, _, err := c.Group(name, origin)
	must(t, err)
	must(t, group.Join())
	t.Cleanup(group.Close)
	must(t, group.Save(0, nil))
	in := &Input{Cluster: c, Origin: origin, Group: group, Adopt: func([]byte) error { return nil }}
	must(t, in.Start())
	return in
}

// pollUntilError returns what stops a member.
func pollUntilError(t *testing.T, in *Input) (err error) {
	await(t, func() bool {
		_, err = in.Poll(t.Context(), nil)
		return err != nil
	})
	return err
}

// lostEndCase leaves a transaction open on a topic of its own, ends it while that has no leader, and then checks.
type lostEndCase struct {
	end   func() error
	check func(*testing.T)
}

func abortCommand(topic string) string {
	return fmt.Sprintf("abort --topic %s --partition 0 --start-offset 0", topic)
}

func runningCase(t *testing.T, c *Cluster, name string, end func(*Producer) error) lostEndCase {
	p := fence(t, c, name)
	send(t, p, name)
	return lostEndCase{func() error { return end(p) }, func(t *testing.T) {
		wantError(t, p.Begin(), abortCommand(name))
		// This is how a failed run tries to store a last checkpoint.
		must(t, p.Abort())
		wantError(t, p.Begin(), abortCommand(name))

		_, err := fence(t, c, name).Topic(name, NewTopic{Partitions: 1, Replicas: 1})
		wantError(t, err, abortCommand(name))
		if c.producersHidden.Load() {
			wantError(t, c.CheckTopics([]string{name}), abortCommand(name))
		}
	}}
}

func groupCase(t *testing.T, c *Cluster, name string) lostEndCase {
	member := join(t, c, name)
	topic, err := member.Group.Topic(name, NewTopic{Partitions: 1, Replicas: 1})
	must(t, err)
	_, err = c.Owners().Claim(Writer{Name: name, Pipeline: member.Group.Pipeline()}, topic)
	must(t, err)
	await(t, func() bool {
		records, err := member.Poll(t.Context(), nil)
		must(t, err)
		return len(records) > 0
	})
	send(t, member.Group.Producer, name)
	member.Group.Reach(Offsets{"in": {0: 1}})
	return lostEndCase{func() error { return member.Group.Save(1, []byte("{}")) }, func(t *testing.T) {
		wantError(t, member.Group.Begin(), abortCommand(name))
		member.Group.Close()

		successor := join(t, c, name)
		wantError(t, pollUntilError(t, successor), abortCommand(name))
		_, err := successor.CaughtUp(nil)
		wantError(t, err, abortCommand(name))
	}}
}

// TestLostEnd makes the defect happen: a second broker, which alone holds the topics, is down as transactions end.
func TestLostEnd(t *testing.T) {
	t.Parallel()
	first, admin := startCluster(t, testenv.NewestKafka, 2*time.Minute, trustProducers)
	names := []string{"commit", "abort", "group", "commit-unread", "abort-unread", "group-unread"}

	// All that must outlast the crash is made while there is one broker.
	placeTopic(t, admin, "in", 1)
	must(t, admin.client.ProduceSync(t.Context(), &kgo.Record{Topic: "in", Value: []byte("v")}).FirstErr())
	must(t, admin.Owners().Enroll(Writer{}))
	for _, name := range []string{"group", "group-unread", "offsets"} {
		_, err := (&ledger{cluster: admin, topic: StateTopic(name)}).create()
		must(t, err)
	}
	offsetsMember := join(t, admin, "offsets")
	await(t, func() bool {
		records, err := offsetsMember.Poll(t.Context(), nil)
		must(t, err)
		return len(records) > 0
	})
	second, err := first.AddBroker()
	must(t, err)
	t.Cleanup(func() { must(t, second.Close()) })

	cases := map[string]lostEndCase{}
	for i, name := range names {
		placeTopic(t, admin, name, 2)
		c := newClient(t, first, i < 3)
		switch i % 3 {
		case 0:
			cases[name] = runningCase(t, c, name, (*Producer).Commit)
		case 1:
			cases[name] = runningCase(t, c, name, (*Producer).Abort)
		default:
			cases[name] = groupCase(t, c, name)
		}
	}
	placeTopic(t, admin, "spared", 2)
	spared := fence(t, newClient(t, first, true), "spared")
	send(t, spared, "spared")

	second.Kill()
	await(t, func() bool { return leaderOf(t, admin, "spared") < 0 })
	for _, c := range cases {
		must(t, c.end())
	}
	await(t, func() bool {
		live, err := admin.admin.ListTransactions(t.Context(), nil, liveStates)
		must(t, err)
		return len(live) == 1
	})
	must(t, second.Restart())

	cases["spared"] = lostEndCase{check: func(t *testing.T) {
		must(t, spared.Commit())
		must(t, spared.Confirm())
	}}
	cases["offsets"] = lostEndCase{check: func(t *testing.T) { checkLostOffsets(t, offsetsMember) }}
	cases["neighbour"] = lostEndCase{check: func(t *testing.T) { checkNeighbour(t, first) }}
	var checks sync.WaitGroup // they mostly wait, so they are not held to the number of cores
	for name, c := range cases {
		checks.Go(func() { t.Run(name, c.check) })
	}
	checks.Wait()
}

// checkLostOffsets commits an offset in a transaction that no coordinator knows, as the protocol of 3.5 allows.
func checkLostOffsets(t *testing.T, member *Input) {
	g := member.Group
	client, err := kgo.NewClient(g.options(kgo.MaxVersions(kversion.V3_5_0()))...)
	must(t, err)
	defer client.Close()
	request := kmsg.NewPtrTxnOffsetCommitRequest()
	request.TransactionalID, request.Group, request.ProducerID = "any", g.name, 1<<40
	request.MemberID, request.Generation = g.client.GroupMetadata()
	request.Topics = []kmsg.TxnOffsetCommitRequestTopic{
		{Topic: "in", Partitions: []kmsg.TxnOffsetCommitRequestTopicPartition{{Offset: 1}}},
	}
	response, err := request.RequestWith(t.Context(), client)
	must(t, err)
	must(t, kerr.ErrorForCode(response.Topics[0].Partitions[0].ErrorCode))

	const want = "the offset of the group plainrow.offsets in partition 0 of in"
	wantError(t, g.confirm(g.earlier, footprint{consumed: kadm.TopicsSet{"in": {0: {}}}}), want)
	wantError(t, pollUntilError(t, member), want)
}

// checkNeighbour wants another producer's long transaction in the same partition not to pass for a lost one.
func checkNeighbour(t *testing.T, broker *testenv.Kafka) {
	reader, blind := fence(t, newClient(t, broker, true), "reader"), fence(t, newClient(t, broker, false), "blind")
	neighbour := fence(t, newClient(t, broker, true), "neighbour")
	for _, p := range []*Producer{blind, reader, neighbour} {
		_, err := p.Topic("shared", NewTopic{Partitions: 1, Replicas: 1})
		must(t, err)
	}
	for _, p := range []*Producer{neighbour, reader, blind} {
		send(t, p, "shared")
	}
	must(t, reader.Commit())
	must(t, reader.Confirm())
	must(t, blind.Commit())

	_, err := blind.watchRecords("", 2*lostAfter).hanging(allPartitions(map[string]int{"shared": 1}), nil)
	if !errors.Is(err, errStillOpen) {
		t.Fatalf("got %v", err)
	}
	must(t, neighbour.Commit())
	must(t, blind.Confirm())
}
