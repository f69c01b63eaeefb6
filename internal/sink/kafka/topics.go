package kafka

import (
	"fmt"
	"slices"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/kafka"
)

// Topic is a topic that an output has written to.
type Topic struct {
	// Partitions is the count by which keys were spread.
	Partitions int
	// Tables is sorted.
	Tables []string
}

// Topics lists the topics that this run has written to. The caller may keep the result.
func (s *Sink) Topics() map[string]Topic {
	s.writtenChanged = false
	topics := make(map[string]Topic, len(s.written))
	for name, topic := range s.written {
		topic.Tables = slices.Clone(topic.Tables)
		topics[name] = topic
	}
	return topics
}

// TopicsChanged reports whether Topics has news since it was last called.
func (s *Sink) TopicsChanged() bool { return s.writtenChanged }

// KeepPartitions gives the counts that earlier runs used, and comes before the first Write.
// Without it, a topic that grows between the start and its first record would be used at its new size.
func (s *Sink) KeepPartitions(counts map[string]int) { s.keptPartitions = counts }

// claimTopic makes a topic this output's, and returns the count by which this run spreads its keys.
func (s *Sink) claimTopic(topic *kafka.Topic) (int, error) {
	if written, found := s.written[topic.Name]; found {
		return written.Partitions, nil
	}
	first, err := s.Owners.Claim(s.Writer, topic)
	if err != nil {
		return 0, err
	}
	kept, found := s.keptPartitions[topic.Name]
	if !found && s.InGroup {
		return first, nil // another member may have begun the topic since this one started
	}
	if !found {
		return topic.Partitions, nil
	}
	if topic.Partitions < kept {
		return 0, fmt.Errorf("the topic %s had %d partitions and now has %d, so it was deleted and made again",
			topic.Name, kept, topic.Partitions)
	}
	return kept, nil
}

func (s *Sink) noteWritten(name string, partitions int, table *change.Table) {
	tables := s.written[name].Tables
	at, found := slices.BinarySearch(tables, table.String())
	if found {
		return
	}
	s.written[name] = Topic{Partitions: partitions, Tables: slices.Insert(tables, at, table.String())}
	s.writtenChanged = true
}
