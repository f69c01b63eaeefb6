package kafka

import (
	"github.com/plainrow/plainrow/internal/external/kafka"
	"github.com/plainrow/plainrow/internal/sink"
)

// Inspect judges the user's rights, then the owners of the tables' topics, and then the topics themselves.
func (c *connection) Inspect(run *sink.Run) (subject string, refusals []error) {
	tables := run.Tables()
	topics := c.destination.topics(tables)
	refusals, err := c.refusedRights(run, topics)
	if err == nil && refusals == nil {
		refusals, err = c.destination.refusedTopics(c.cluster.Owners(), c.owner(run), tables)
	}
	if err == nil && refusals == nil {
		err = c.cluster.CheckTopics(topics)
	}
	if err != nil {
		refusals = append(refusals, err)
	}
	return "topics", refusals
}

func (c *connection) refusedRights(run *sink.Run, topics []string) ([]error, error) {
	ledgers := []string{kafka.OwnersTopic}
	if c.holdsState() {
		ledgers = append(ledgers, kafka.StateTopic(c.destination.pipeline))
	}
	refusals, err := c.cluster.CheckLedgers(ledgers)
	if err != nil {
		return nil, err
	}
	if err := c.cluster.CheckTransactionalID(c.transactionalID(run)); err != nil {
		refusals = append(refusals, err)
	}
	more, err := c.cluster.CheckOutput(topics, c.destination.url.NewTopic)
	return append(refusals, more...), err
}
