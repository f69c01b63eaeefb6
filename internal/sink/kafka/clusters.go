package kafka

import (
	"context"
	"fmt"

	"github.com/plainrow/plainrow/internal/external/kafka"
	"github.com/plainrow/plainrow/internal/sink"
)

// clusters is what the Kafka outputs of one session share.
type clusters struct {
	reached map[*Destination]*kafka.Cluster
	// compressions has that of the first output on each cluster, by its id.
	compressions map[string]string
	// homeID is that of the cluster which holds the state, once that was looked at.
	homeID string
	// producers has one for each cluster, by its id, so that all outputs there commit together.
	producers map[string]*kafka.Producer
	// writers says which output writes to each topic.
	writers map[topicName]*Destination
	// anyNew says that an output is new to the state. Until one is, those that were opened wait in unchecked.
	anyNew    bool
	unchecked []*Writer

	// input is the cluster of the topics that the run reads, if it reads any.
	input  *kafka.Cluster
	origin kafka.Origin
	// group is set if the run is a member of one.
	group *kafka.Group
}

type topicName struct{ clusterID, topic string }

func (c *clusters) connect(ctx context.Context, session *sink.Session, d *Destination) (*kafka.Cluster, error) {
	if cluster := c.reached[d]; cluster != nil {
		return cluster, nil
	}
	cluster, err := kafka.Connect(ctx, d.url.Address, d.timeout, session.Log)
	if err != nil {
		return nil, err
	}
	session.OnClose(cluster.Close)
	if c.reached == nil {
		c.reached, c.compressions = map[*Destination]*kafka.Cluster{}, map[string]string{}
	}
	if err := c.requireOneCompression(cluster); err != nil {
		return nil, err
	}
	c.reached[d] = cluster
	return cluster, nil
}

// requireOneCompression is needed since the outputs on a cluster share the producer of the first.
func (c *clusters) requireOneCompression(cluster *kafka.Cluster) error {
	own, isNamed := cluster.Compression()
	first, isLater := c.compressions[cluster.ID]
	if !isLater {
		c.compressions[cluster.ID] = own
	} else if isNamed && own != first {
		return fmt.Errorf("the outputs on %s share one compression, and that of the first is %s; "+
			"give compression=%s to the first of them", cluster, first, own)
	}
	return nil
}

func (c *clusters) addProducer(p *kafka.Producer) {
	if c.producers == nil {
		c.producers = map[string]*kafka.Producer{}
	}
	c.producers[p.ID] = p
}

// addWriter keeps a run with a new output from writing some tables before it meets another pipeline's topic.
func (c *clusters) addWriter(w *Writer, run *sink.Run) error {
	c.anyNew = c.anyNew || !w.owner.HasRun
	c.unchecked = append(c.unchecked, w)
	if !c.anyNew {
		return nil
	}
	for _, opened := range c.unchecked {
		if err := opened.requireOwnTopics(run.Tables()); err != nil {
			return err
		}
	}
	c.unchecked = nil
	return nil
}

// admit fails if the run reads the topic, or writes to it through another output.
func (c *clusters) admit(name topicName, d *Destination) error {
	if c.input != nil && c.input.ID == name.clusterID && c.origin.Reads(name.topic) {
		return fmt.Errorf("the topic %s is both an input and an output; "+
			"choose another --name, or ?topic= in the output's URL", name.topic)
	}
	if other := c.writers[name]; other != nil && other != d {
		return fmt.Errorf("two outputs would write to the topic %s; "+
			"give one of them another ?topic= in its URL", name.topic)
	}
	if c.writers == nil {
		c.writers = map[topicName]*Destination{}
	}
	c.writers[name] = d
	return nil
}

// AvoidInput keeps a session's outputs from writing to the topics that its run reads.
func AvoidInput(session *sink.Session, cluster *kafka.Cluster, origin kafka.Origin) {
	shared := sink.Shared[clusters](session)
	shared.input, shared.origin = cluster, origin
}

// CommonCluster returns the cluster of the first output if all outputs are on the input's, and else nil.
// One transaction can then hold the input's offsets and all records.
func CommonCluster(input *kafka.Cluster, outputs []sink.Connection) *kafka.Cluster {
	for _, output := range outputs {
		c, isKafka := output.(*connection)
		if !isKafka || c.cluster.ID != input.ID {
			return nil
		}
	}
	return outputs[0].(*connection).cluster
}

// CommitWithGroup has a session's outputs write in the transactions of a group, which stands in for their home.
func CommitWithGroup(session *sink.Session, group *kafka.Group) {
	shared := sink.Shared[clusters](session)
	shared.group, shared.homeID = group, group.ID
	shared.addProducer(group.Producer)
}
