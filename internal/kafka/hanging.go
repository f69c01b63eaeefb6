package kafka

import (
	"errors"
	"fmt"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"
)

// refuseHanging fails if a partition never learned how a transaction of an earlier run ended (KAFKA-20734).
// This run's next transaction there would decide it, and so lose committed records or show aborted ones.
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
	var commands []string
	for _, d := range described.SortedProducers() {
		if d.ProducerID == p.id && d.ProducerEpoch < p.firstEpoch && d.CurrentTxnStartOffset >= 0 {
			commands = append(commands, fmt.Sprintf("kafka-transactions.sh --bootstrap-server %s abort --topic %s --partition %d --start-offset %d",
				p.Brokers[0], d.Topic, d.Partition, d.CurrentTxnStartOffset))
		}
	}
	if commands == nil {
		return nil
	}
	return fmt.Errorf("the brokers have lost the end of a transaction in the topic %s, as Kafka 4.3 and 4.4 may when a broker crashes (KAFKA-20734); "+
		"run %s, and then start with --resnapshot '.*'", topic.Name, strings.Join(commands, " and "))
}
