package kafka

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/plainrow/plainrow/internal/external/kafka"
)

// Written says that a table has gone to a topic.
type Written struct {
	Table, Topic string
	// Partitions is the count by which its keys were spread.
	Partitions int
	TopicID    string
}

// TakeWritten lists where each layout went that was first written since the last call.
func (s *Sink) TakeWritten() []Written {
	written := s.written
	s.written = nil
	return written
}

// KeepPartitions gives the counts that earlier runs used, and comes before the first Write.
// Without it, a topic that grows between the start and its first record would be used at its new size.
func (s *Sink) KeepPartitions(counts map[string]int) { s.keptPartitions = counts }

// claimTopic makes a topic this output's, and returns the count by which this run spreads its keys.
func (s *Sink) claimTopic(topic *kafka.Topic) (int, error) {
	if partitions, found := s.usedPartitions[topic.Name]; found {
		return partitions, nil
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

func (s *Sink) noteWritten(r *route) {
	s.usedPartitions[r.Name] = r.partitions
	s.written = append(s.written, Written{r.table.String(), r.Name, r.partitions, r.ID})
}

// checkEvery is how soon a run notices that a topic which it writes to was deleted.
const checkEvery = 5 * time.Second

// checkTopics fails if a topic that was written since the last check has been made anew, as a broker may do by itself.
func (s *Sink) checkTopics() error {
	if len(s.unchecked) == 0 || time.Since(s.checkedAt) < checkEvery {
		return nil
	}
	now, err := s.Producer.Identify(slices.Collect(maps.Keys(s.unchecked)))
	if err != nil {
		return s.Producer.Failed(err)
	}
	for name, topic := range now {
		if topic.ID != s.unchecked[name] {
			return fmt.Errorf("the topic %s was deleted and made again, so it lacks the earlier rows; "+
				"run with --reconfigure to read its tables again", name)
		}
	}
	clear(s.unchecked)
	s.checkedAt = time.Now()
	return nil
}
