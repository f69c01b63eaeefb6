package kafka

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/plainrow/plainrow/internal/base/pattern"
	"github.com/plainrow/plainrow/internal/pipeline/settings"
	"github.com/plainrow/plainrow/internal/transform/decisions"
)

// audit is how the topics that earlier runs wrote to were found at the start.
type audit struct {
	// partitions has each topic's count, which decides the partition of each key. The run keeps to it even if
	// the topic grows meanwhile, since another count would split a key's history.
	partitions map[string]int
	// changed has the topics that differ from the state, by topicKey. One that is gone is zero.
	changed map[string]decisions.Topic
}

// topicKey names a topic in the decisions. No topic has a space in its name.
func topicKey(topic, outputID string) string { return topic + " " + outputID }

func (c *connection) Audit(made *decisions.Store, captured map[string]pattern.Name) ([]settings.Difference, error) {
	earlier := earlierTopics(c.id(), made, captured)
	names := slices.Sorted(maps.Keys(earlier))
	today, err := c.cluster.Identify(names)
	if err != nil {
		return nil, err
	}
	c.audit = audit{partitions: map[string]int{}, changed: map[string]decisions.Topic{}}
	var differences []settings.Difference
	for _, name := range names {
		is := decisions.Topic{Partitions: today[name].Partitions, ID: today[name].ID}
		if is.Partitions > 0 {
			c.audit.partitions[name] = is.Partitions
		}
		if text := topicDifference(name, earlier[name].was, is); text != "" {
			c.audit.changed[topicKey(name, c.id())] = is
			differences = append(differences, settings.Difference{Text: text, Stale: earlier[name].tables})
		}
	}
	return differences, nil
}

func topicDifference(name string, was, is decisions.Topic) string {
	hadID := strings.Trim(was.ID, "0") != "" // brokers that are upgraded give their topics ids
	switch {
	case is.Partitions == 0:
		return fmt.Sprintf("the topic %s is gone, with the rows that were written to it", name)
	case hadID && is.ID != was.ID:
		return fmt.Sprintf("the topic %s was deleted and made again, so it lacks the earlier rows", name)
	case is.Partitions != was.Partitions:
		return fmt.Sprintf("the partition count of the topic %s was %d, and is now %d",
			name, was.Partitions, is.Partitions)
	}
	return ""
}

// earlierTopic is what the state knows of one topic.
type earlierTopic struct {
	was decisions.Topic
	// tables are the captured ones that went to it.
	tables []pattern.Name
}

// earlierTopics returns the topics of one output, but not those of tables that have left the pipeline.
func earlierTopics(outputID string, made *decisions.Store, captured map[string]pattern.Name) map[string]earlierTopic {
	earlier := map[string]earlierTopic{}
	for table, topics := range made.Topics() {
		name, isCaptured := captured[table]
		if !isCaptured && captured != nil {
			continue
		}
		for key, stored := range topics {
			topic, id, _ := strings.Cut(key, " ")
			if id != outputID {
				continue
			}
			tables := earlier[topic].tables
			if isCaptured {
				tables = append(tables, name)
			}
			earlier[topic] = earlierTopic{stored, tables}
		}
	}
	return earlier
}

// written says that a table has gone to a topic.
type written struct {
	table, name string
	topic       decisions.Topic
}

// Record implements sink.Recorder.
func (w *Writer) Record(made *decisions.Store) {
	if len(w.audit.changed) > 0 {
		acceptChanges(made, w.audit.changed)
		w.audit.changed = nil
	}
	for _, each := range w.written {
		made.SetTopic(each.table, topicKey(each.name, w.id), each.topic)
	}
	w.written = nil
}

// acceptChanges stores the topics that have changed in place of the old ones.
func acceptChanges(made *decisions.Store, changed map[string]decisions.Topic) {
	for table, topics := range made.Topics() {
		for key := range topics {
			if topic, hasChanged := changed[key]; hasChanged {
				made.SetTopic(table, key, topic)
			}
		}
	}
}
