package kafka

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"
)

// ended is the transactions of one producer id before an epoch. One that a partition still holds open is hanging: the partition
// never learned how it ended (KAFKA-20734). The id's next transaction there would decide it, and so lose committed records or show aborted ones.
type ended struct {
	id     int64
	before int16
}

func (e ended) openIn(described kadm.DescribedProducersTopics) (hanging []kadm.DescribedProducer) {
	for _, d := range described.SortedProducers() {
		if d.ProducerID == e.id && d.ProducerEpoch < e.before && d.CurrentTxnStartOffset >= 0 {
			hanging = append(hanging, d)
		}
	}
	return hanging
}

// refuseHanging looks at one topic, and if it finds something, at all, so that one round mends them.
func (p *Producer) refuseHanging(topic *Topic) error {
	partitions := kadm.TopicsSet{}
	for n := range topic.Partitions {
		partitions.Add(topic.Name, int32(n))
	}
	var described kadm.DescribedProducersTopics
	// Brokers that are too old to answer do not have the defect, and a user without Read may not ask.
	_ = p.retry(func() (err error) {
		described, err = p.admin.DescribeProducers(p.patience, partitions)
		described.EachPartition(func(d kadm.DescribedProducersPartition) { err = errors.Join(err, d.Err) })
		return err
	})
	hanging := p.earlier.openIn(described)
	if hanging == nil {
		return nil
	} else if all := p.hangingAnywhere(p.earlier); all != nil {
		hanging = all
	}
	return p.hangingError(hanging)
}

// CheckTransactions fails if a run of the pipeline would meet a hanging transaction. It disturbs no process that runs it.
func (c *Cluster) CheckTransactions(name string) error {
	if partitions, err := c.Partitions(StateTopic(name)); partitions == 0 {
		return err
	}
	brief, cancel := context.WithTimeout(c.patience, c.timeout)
	defer cancel()
	described, _ := c.admin.DescribeTransactions(brief, StateTopic(name)) // as in refuseHanging
	last, found := described[StateTopic(name)]
	if !found || last.Err != nil {
		return nil
	}
	earlier := ended{last.ProducerID, last.ProducerEpoch}
	if strings.HasPrefix(last.State, "Prepare") {
		earlier.before-- // the epoch rises as a transaction begins to end
	}
	return c.hangingError(c.hangingAnywhere(earlier))
}

// hangingAnywhere passes over partitions that do not answer, since most are not the pipeline's.
func (c *Cluster) hangingAnywhere(e ended) []kadm.DescribedProducer {
	brief, cancel := context.WithTimeout(c.patience, c.timeout)
	defer cancel()
	described, _ := c.admin.DescribeProducers(brief, nil)
	return e.openIn(described)
}

func (c *Cluster) hangingError(hanging []kadm.DescribedProducer) error {
	if hanging == nil {
		return nil
	}
	var commands []string
	for _, d := range hanging {
		commands = append(commands, fmt.Sprintf("kafka-transactions.sh --bootstrap-server %s abort --topic %s --partition %d --start-offset %d",
			c.Brokers[0], d.Topic, d.Partition, d.CurrentTxnStartOffset))
	}
	return fmt.Errorf("the brokers have lost the end of a transaction, as Kafka 4.3 and 4.4 may when a broker crashes (KAFKA-20734); "+
		"start with --resnapshot '.*' after running: %s", strings.Join(commands, " && "))
}
