package kafka

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// A transaction hangs if a partition never learned how it ended (KAFKA-20734). Its producer's next transaction
// there would decide it, and so lose committed records or show aborted ones. So a producer writes to a partition
// only once it has seen that none of its earlier transactions is open there.

// ended is the transactions of one producer id before an epoch.
type ended struct {
	id     int64
	before int16
}

// picker keeps those of the open transactions that matter to its caller.
type picker func(open []kadm.DescribedProducer) ([]stall, error)

func (e ended) pick(open []kadm.DescribedProducer) (stalls []stall, _ error) {
	for _, d := range open {
		if d.ProducerID == e.id && d.ProducerEpoch < e.before {
			stalls = append(stalls, stallOf(d))
		}
	}
	return stalls, nil
}

func stallOf(d kadm.DescribedProducer) stall {
	return stall{d.Topic, d.Partition, d.CurrentTxnStartOffset}
}

func openIn(described kadm.DescribedProducersTopics) (open []kadm.DescribedProducer) {
	for _, d := range described.SortedProducers() {
		if d.CurrentTxnStartOffset >= 0 {
			open = append(open, d)
		}
	}
	return open
}

func includes(transaction kadm.DescribedTransaction, s stall) bool {
	return transaction.Topics.Lookup(s.topic, s.partition)
}

// describesTransactions is false before Kafka 3.0, which is also long before the defect.
func (c *Cluster) describesTransactions() (bool, error) {
	var response *kmsg.ApiVersionsResponse
	request := kmsg.NewPtrApiVersionsRequest()
	request.ClientSoftwareName, request.ClientSoftwareVersion = "plainrow", "1"
	err := c.retry(func() (err error) {
		response, err = request.RequestWith(c.graceCtx, c.client)
		return err
	})
	if err != nil {
		return false, err
	}
	missing := map[kmsg.Key]bool{kmsg.DescribeTransactions: true, kmsg.ListTransactions: true}
	for _, api := range response.ApiKeys {
		delete(missing, kmsg.Key(api.ApiKey))
	}
	return len(missing) == 0, kerr.ErrorForCode(response.ErrorCode)
}

// watchRecords is for transactions that hold records. own and limit may be empty.
func (c *Cluster) watchRecords(own string, limit time.Duration) watch {
	return watch{Cluster: c, own: own, mayCause: includes, limit: limit}
}

// hanging waits until the picked transactions have ended in the partitions, and returns any that never will.
// A user who may not ask whose they are waits for all that are open now.
func (w watch) hanging(partitions kadm.TopicsSet, pick picker) ([]stall, error) {
	if len(partitions) == 0 || !w.mayHang {
		return nil, nil
	}
	if !w.producersHidden.Load() {
		lost, err := w.lost(func() ([]stall, error) { return w.producersIn(partitions, pick) })
		refusal, refused := errors.AsType[*kerr.Error](err)
		if !refused || refusal.Retriable {
			return lost, err
		}
		w.producersHidden.Store(true)
	}
	return w.unstable(partitions)
}

// producersIn needs Read on the topics.
func (c *Cluster) producersIn(partitions kadm.TopicsSet, pick picker) ([]stall, error) {
	var described kadm.DescribedProducersTopics
	err := c.retry(func() (err error) {
		described, err = c.admin.DescribeProducers(c.graceCtx, partitions)
		described.EachPartition(func(d kadm.DescribedProducersPartition) {
			if err == nil {
				err = d.Err
			}
		})
		return err
	})
	if err != nil {
		return nil, err
	}
	return pick(openIn(described))
}

// unstable is hanging by offsets alone: the last stable offset is where the oldest open transaction begins.
func (w watch) unstable(partitions kadm.TopicsSet) ([]stall, error) {
	topics := partitions.Topics()
	ends, err := w.offsets(w.admin.ListEndOffsets, topics...)
	if err != nil {
		return nil, err
	}
	return w.lost(func() (stalls []stall, _ error) {
		stable, err := w.offsets(w.admin.ListCommittedOffsets, topics...)
		partitions.Each(func(topic string, partition int32) {
			if at := stable[topic][partition]; at < ends[topic][partition] {
				stalls = append(stalls, stall{topic, partition, at})
			}
		})
		return stalls, err
	})
}

func allPartitions(counts map[string]int) kadm.TopicsSet {
	partitions := kadm.TopicsSet{}
	for topic, count := range counts {
		for n := range int32(count) {
			partitions.Add(topic, n)
		}
	}
	return partitions
}

// RefuseHanging looks for what earlier runs left in topics, given with their partition counts.
// If it finds something, it looks at all topics, so that one round mends them.
func (p *Producer) RefuseHanging(counts map[string]int) error {
	if p.session != nil {
		return nil // a member's id is new
	}
	var limit time.Duration
	if p.open {
		limit = p.timeout // two producers could wait for each other
	}
	lost, err := p.watchRecords(p.id, limit).hanging(allPartitions(counts), p.earlier.pick)
	if err != nil {
		return p.Failed(err)
	}
	if lost == nil {
		return nil
	}
	if all := p.hangingAnywhere(p.earlier); len(all) > len(lost) {
		lost = all
	}
	return p.hangingError(lost, resnapshotAdvice)
}

// CheckTransactions fails if a run of the pipeline would meet a hanging transaction.
// It disturbs no process that runs it.
func (c *Cluster) CheckTransactions(name string) error {
	id := StateTopic(name)
	if partitions, err := c.Partitions(id); partitions == 0 || !c.mayHang {
		return err
	}
	brief, cancel := context.WithTimeout(c.graceCtx, c.timeout)
	defer cancel()
	described, _ := c.admin.DescribeTransactions(brief, id) // a missing right is reported with the others
	last, found := described[id]
	if !found || last.Err != nil {
		return nil
	}
	earlier := ended{last.ProducerID, last.ProducerEpoch}
	if strings.HasPrefix(last.State, "Prepare") {
		earlier.before-- // the epoch rises as a transaction begins to end
	}
	return c.hangingError(c.hangingAnywhere(earlier), resnapshotAdvice)
}

// CheckTopics is CheckTransactions for the topics of a user who may not read them.
func (c *Cluster) CheckTopics(topics []string) error {
	counts, err := c.PartitionCounts(topics)
	if err != nil {
		return err
	}
	// A user who may read them has had the answer from CheckTransactions.
	none := func([]kadm.DescribedProducer) ([]stall, error) { return nil, nil }
	lost, err := c.watchRecords("", lostAfter).hanging(allPartitions(counts), none)
	if err != nil && !errors.Is(err, errStillOpen) {
		return err
	}
	return c.hangingError(lost, resnapshotAdvice)
}

// hangingAnywhere passes over partitions that do not answer, since most are not the pipeline's.
func (c *Cluster) hangingAnywhere(e ended) []stall {
	brief, cancel := context.WithTimeout(c.graceCtx, c.timeout)
	defer cancel()
	described, _ := c.admin.DescribeProducers(brief, nil)
	stalls, _ := e.pick(openIn(described))
	return stalls
}

var errLostEnd = errors.New("the brokers have lost the end of a transaction, " +
	"as Kafka 4.3 and 4.4 may when a broker crashes (KAFKA-20734)")

const (
	resnapshotAdvice = "start with --resnapshot '.*'"
	groupAdvice      = "convert again under a new --name and into new topics"
)

func (c *Cluster) hangingError(lost []stall, advice string) error {
	if len(lost) == 0 {
		return nil
	}
	const abort = "kafka-transactions.sh --bootstrap-server %s abort --topic %s --partition %d --start-offset %d"
	var commands []string
	for _, s := range lost {
		commands = append(commands, fmt.Sprintf(abort, c.Brokers[0], s.topic, s.partition, s.offset))
	}
	return fmt.Errorf("%w; %s after running: %s", errLostEnd, advice, strings.Join(commands, " && "))
}
