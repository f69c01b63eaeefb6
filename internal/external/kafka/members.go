package kafka

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// A member confirms its own transactions. One that has died cannot, and no successor has its id,
// so the living look at what the whole group has written.

// watchMembers runs until the member is closed or something is found, which the next poll then reports.
func (g *Group) watchMembers() {
	owners := g.Owners()
	for g.life.Err() == nil {
		// Any other trouble passes, or stops the member's own work too.
		if err := g.checkMembers(owners); errors.Is(err, errLostEnd) {
			g.membersLost.Store(&err)
			return
		}
		select {
		case <-g.life.Done():
		case <-time.After(discoverEvery):
		}
	}
}

// checkMembers waits for the transactions that members have open now, and fails if one will never end.
func (g *Group) checkMembers(owners *Owners) error {
	counts, err := owners.TopicsOf(g.Pipeline())
	if err != nil {
		return err
	}
	lost, err := g.watchRecords(g.id, 0).hanging(allPartitions(counts), g.membersPicker())
	if err != nil {
		return err
	}
	if lost != nil {
		return g.hangingError(lost, groupAdvice)
	}
	_, inputs, err := (&Input{Cluster: g.Cluster, Origin: g.origin}).topics()
	if err != nil {
		return err
	}
	return g.awaitOffsets(allPartitions(inputs))
}

// membersPicker picks the members' transactions that are open at its first call, since busy ones always have some.
func (g *Group) membersPicker() picker {
	var first map[stall]bool
	return func(open []kadm.DescribedProducer) (stalls []stall, err error) {
		if first == nil {
			if first, err = g.ofMembers(open); err != nil {
				return nil, err
			}
		}
		for _, d := range open {
			if first[stallOf(d)] {
				stalls = append(stalls, stallOf(d))
			}
		}
		return stalls, nil
	}
}

func (g *Group) ofMembers(open []kadm.DescribedProducer) (map[stall]bool, error) {
	stalls := map[stall]bool{}
	var ids []int64
	for _, d := range open {
		ids = append(ids, d.ProducerID)
	}
	if ids == nil {
		return stalls, nil
	}
	var listed kadm.ListedTransactions
	err := g.retry(func() (err error) {
		listed, err = g.admin.ListTransactions(g.graceCtx, ids, nil)
		return err
	})
	members := map[int64]bool{}
	for _, transaction := range listed {
		members[transaction.ProducerID] = g.isMember(transaction.TxnID)
	}
	for _, d := range open {
		stalls[stallOf(d)] = members[d.ProducerID]
	}
	return stalls, err
}

// isMember reports whether a transactional id is that of a member of this producer's group.
// Those differ only after their last dot.
func (p *Producer) isMember(id string) bool {
	member, found := strings.CutPrefix(id, p.id[:strings.LastIndex(p.id, ".")+1])
	return found && !strings.Contains(member, ".")
}

// awaitOffsets waits for the group's offsets that are in open transactions now, and fails if one will never end.
// The partition of __consumer_offsets that holds them can miss an end like any other.
func (p *Producer) awaitOffsets(partitions kadm.TopicsSet) error {
	if len(partitions) == 0 || !p.mayHang {
		return nil
	}
	group, _ := p.client.OptValue(kgo.ConsumerGroup).(string)
	var first map[stall]bool
	stalls := func() (stalls []stall, err error) {
		pending, err := p.pendingOffsets(group, partitions)
		if first == nil {
			first = pending
		}
		for s := range first {
			if pending[s] {
				stalls = append(stalls, s)
			} else {
				delete(first, s)
			}
		}
		return stalls, err
	}
	mayCause := func(transaction kadm.DescribedTransaction, _ stall) bool { return p.isMember(transaction.TxnID) }
	lost, err := watch{Cluster: p.Cluster, own: p.id, mayCause: mayCause}.lost(stalls)
	if err != nil || lost == nil {
		return err
	}
	return fmt.Errorf("%w, and so the offset of the group %s in partition %d of %s; %s",
		errLostEnd, group, lost[0].partition, lost[0].topic, groupAdvice)
}

// pendingOffsets returns the partitions that have an offset in an open transaction, each with its committed one.
func (c *Cluster) pendingOffsets(group string, partitions kadm.TopicsSet) (map[stall]bool, error) {
	pending := map[stall]bool{}
	_, unstable, err := c.fetchOffsets(group, partitions, true)
	if err != nil || len(unstable) == 0 {
		return pending, err
	}
	committed, _, err := c.fetchOffsets(group, unstable, false)
	unstable.Each(func(topic string, partition int32) {
		pending[stall{topic, partition, committed[topic][partition]}] = true
	})
	return pending, err
}

// fetchOffsets names the partitions, since a request for all leaves out those whose first offset is pending.
func (c *Cluster) fetchOffsets(group string, partitions kadm.TopicsSet, stable bool) (Offsets, kadm.TopicsSet, error) {
	request := kmsg.NewPtrOffsetFetchRequest()
	request.Group, request.RequireStable = group, stable
	for _, t := range partitions.IntoList() {
		request.Topics = append(request.Topics, kmsg.OffsetFetchRequestTopic{Topic: t.Topic, Partitions: t.Partitions})
	}
	var response *kmsg.OffsetFetchResponse
	err := c.retry(func() (err error) {
		if response, err = request.RequestWith(c.graceCtx, c.client); err != nil {
			return err
		}
		return kerr.ErrorForCode(response.ErrorCode)
	})
	offsets, unstable := Offsets{}, kadm.TopicsSet{}
	if errors.Is(err, kerr.GroupIDNotFound) {
		return offsets, unstable, nil
	}
	if err != nil {
		return nil, nil, err
	}
	for _, topic := range response.Topics {
		for _, partition := range topic.Partitions {
			offsets.Set(topic.Topic, partition.Partition, partition.Offset)
			if partition.ErrorCode == kerr.UnstableOffsetCommit.Code {
				unstable.Add(topic.Topic, partition.Partition)
			}
		}
	}
	return offsets, unstable, nil
}
