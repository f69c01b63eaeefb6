package plainrow

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/plainrow/plainrow/internal/base/pattern"
	"github.com/plainrow/plainrow/internal/external/kafka"
	"github.com/plainrow/plainrow/internal/pipeline/settings"
	"github.com/plainrow/plainrow/internal/transform/decisions"
)

// topicCounts is the partition counts that the pipeline's earlier topics have now.
// The count decides the partition of each key, so another count would split a key's history.
type topicCounts struct {
	// byOutput has the ids of outputs and then the names of topics as its keys.
	byOutput map[string]map[string]int
	// changed has those that differ from the state, by topicKey. One that is gone is zero.
	changed map[string]decisions.Topic
}

// topicKey names a topic in the decisions. No topic has a space in its name.
func topicKey(topic, outputID string) string { return topic + " " + outputID }

// writtenTopic is what the state knows of one topic.
type writtenTopic struct {
	decisions.Topic
	stale []pattern.Name
}

func (r *prepared) compareTopics(c *comparison, clusters []*kafka.Cluster, made *decisions.Store) error {
	c.topics = topicCounts{byOutput: map[string]map[string]int{}, changed: map[string]decisions.Topic{}}
	for i, sink := range r.kafkaSinks() {
		id := sink.ID(clusters[i])
		written := r.writtenTopics(id, c.staying, made)
		names := slices.Sorted(maps.Keys(written))
		today, err := clusters[i].Identify(names)
		if err != nil {
			return err
		}
		c.topics.byOutput[id] = map[string]int{}
		for _, name := range names {
			is := decisions.Topic{Partitions: today[name].Partitions, ID: today[name].ID}
			if is.Partitions > 0 {
				c.topics.byOutput[id][name] = is.Partitions
			}
			if text := topicDifference(name, written[name].Topic, is); text != "" {
				c.topics.changed[topicKey(name, id)] = is
				c.add(settings.Difference{Text: text, Stale: written[name].stale})
			}
		}
	}
	return nil
}

func topicDifference(name string, was, is decisions.Topic) string {
	hadID := strings.Trim(was.ID, "0") != "" // brokers that are upgraded give their topics ids
	switch {
	case is.Partitions == 0:
		return fmt.Sprintf("the topic %s is gone, with the rows that were written to it", name)
	case hadID && is.ID != was.ID:
		return fmt.Sprintf("the topic %s was deleted and made again, so it lacks the earlier rows", name)
	case is.Partitions != was.Partitions:
		return fmt.Sprintf("the partition count of the topic %s was %d, and is now %d", name, was.Partitions, is.Partitions)
	}
	return ""
}

// writtenTopics returns the topics of one output, but not those of tables that are no longer captured.
func (r *prepared) writtenTopics(id string, staying []pattern.Name, made *decisions.Store) map[string]writtenTopic {
	captured := map[string]pattern.Name{}
	for _, table := range staying {
		captured[table.String()] = table
	}
	written := map[string]writtenTopic{}
	for table, topics := range made.Topics() {
		name, isCaptured := captured[table]
		if !isCaptured && r.config.Source != "" {
			continue
		}
		for key, stored := range topics {
			topic, outputID, _ := strings.Cut(key, " ")
			if outputID != id {
				continue
			}
			stale := written[topic].stale
			if isCaptured {
				stale = append(stale, name)
			}
			written[topic] = writtenTopic{stored, stale}
		}
	}
	return written
}

// keep has the run spread keys by the counts that were compared, even if a topic grows meanwhile.
func (t topicCounts) keep(outputs []output, ids []string) {
	for i, id := range ids {
		if outputs[i].kafka != nil {
			outputs[i].kafka.KeepPartitions(t.byOutput[id])
		}
	}
}

// accept stores the counts that have changed in place of the old ones.
func (t topicCounts) accept(made *decisions.Store) {
	for table, topics := range made.Topics() {
		for key := range topics {
			if topic, hasChanged := t.changed[key]; hasChanged {
				made.SetTopic(table, key, topic)
			}
		}
	}
}

// rememberTopics adds the topics that this run has written to.
func rememberTopics(made *decisions.Store, outputs []output, ids []string) {
	for i, o := range outputs {
		if o.kafka == nil {
			continue
		}
		for _, written := range o.kafka.TakeWritten() {
			topic := decisions.Topic{Partitions: written.Partitions, ID: written.TopicID}
			made.SetTopic(written.Table, topicKey(written.Topic, ids[i]), topic)
		}
	}
}
