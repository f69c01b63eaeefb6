// Package kafka writes records to a topic for each table, in transactions.
package kafka

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/semaphore"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/external/kafka"
	"github.com/plainrow/plainrow/internal/format/record"
	"github.com/plainrow/plainrow/internal/observe/deadletter"
)

// Sink implements sink.Sink. The fields down to Log are set at once, and the rest before Claim.
type Sink struct {
	Destination kafka.Destination
	// Name is the pipeline's.
	Name string
	// These two may be nil.
	Registry    *Registry
	DeadLetters *deadletter.File
	Log         *slog.Logger

	// Producer is shared by all outputs on one cluster.
	Producer *kafka.Producer
	// HoldsState says that the state's commit ends the producer's transactions.
	HoldsState bool
	// Admit fails if the topic is not this output's to write.
	Admit func(topic string) error
	// Owners is that of the producer's cluster, and Writer is this output as it is known there.
	Owners *kafka.Owners
	Writer kafka.Writer
	// InGroup says that other processes of the pipeline write to the same topics.
	InGroup bool

	routes     map[*record.Layout]*route
	room       *semaphore.Weighted
	preparedAt time.Time
	probe      kgo.Record

	keptPartitions map[string]int
	written        []Written
	usedPartitions map[string]int
	// unchecked holds the ids of the topics that were written since checkedAt.
	unchecked map[string]string
	checkedAt time.Time
}

// route is where the records of one layout go.
type route struct {
	*kafka.Topic
	table *change.Table
	// partitions is the count by which keys are spread. It never changes in a run.
	partitions int
	// These precede a key and a value in a schema registry's wire format.
	keyPrefix, valuePrefix []byte
	// headers go with each value, and add headerBytes to its size.
	headers     []kgo.RecordHeader
	headerBytes int
}

func (s *Sink) String() string { return s.Destination.String() + "?topic=" + s.Destination.Template }

// Claim implements sink.Sink.
func (s *Sink) Claim(string) (string, error) {
	s.routes, s.room = map[*record.Layout]*route{}, semaphore.NewWeighted(unsentBytes)
	s.usedPartitions, s.unchecked = map[string]int{}, map[string]string{}
	return s.ID(s.Producer.Cluster), nil
}

// Restore implements sink.Sink.
func (s *Sink) Restore(json.RawMessage) error { return s.Producer.Abort() }

func (s *Sink) routeOf(layout *record.Layout) (r *route, err error) {
	const mostRoutes = 1 << 14
	if r = s.routes[layout]; r != nil {
		s.unchecked[r.Name] = r.ID
		return r, nil
	}
	name := s.Destination.Topic(s.Name, layout.Table)
	if err := s.Admit(name); err != nil {
		return nil, err
	}
	if !strings.Contains(name, layout.Table.Name) && strings.Contains(s.Destination.Template, "{table}") && !layout.Table.HoldsDefinitions() {
		s.Log.Info("a table's name is altered for Kafka", "table", layout.Table.String(), "topic", name)
	}
	r = &route{table: layout.Table}
	if r.Topic, err = s.Producer.Topic(name, s.Destination.Partitions, s.Destination.Replicas); err != nil {
		return nil, err
	}
	if r.partitions, err = s.claimTopic(r.Topic); err != nil {
		return nil, err
	}
	if len(layout.Table.Key) == 0 && len(layout.Table.Columns) > 0 && strings.Contains(r.Cleanup, "compact") {
		return nil, fmt.Errorf("%s has no key, which its compacted topic %s needs; set the topic's cleanup.policy to delete", layout.Table, name)
	}
	if layout.Value != nil {
		if r.keyPrefix, err = s.Registry.keyPrefix(s.Producer.Patience(), name, layout.Key); err != nil {
			return nil, err
		}
		if r.valuePrefix, err = s.Registry.valuePrefix(s.Producer.Patience(), name, layout.Value); err != nil {
			return nil, err
		}
	}
	if layout.Value == nil && len(layout.Table.Columns) > 0 {
		columns := kafka.Columns(layout.Table)
		r.headers = []kgo.RecordHeader{{Key: kafka.ColumnsHeader, Value: columns}}
		r.headerBytes = len(kafka.ColumnsHeader) + len(columns)
	}
	if len(s.routes) >= mostRoutes {
		clear(s.routes)
	}
	s.routes[layout] = r
	s.noteWritten(r)
	s.unchecked[r.Name] = r.ID
	return r, nil
}

// Prepare implements sink.Sink. A cluster that does not hold the state commits first, so that a crash repeats and never skips.
func (s *Sink) Prepare() (json.RawMessage, error) {
	if err := s.checkTopics(); err != nil {
		return nil, err
	}
	s.preparedAt = time.Now()
	if s.HoldsState {
		return nil, nil
	}
	return nil, s.Producer.Commit()
}

// Publish implements sink.Sink.
func (*Sink) Publish() error { return nil }

// Due implements sink.Sink.
func (s *Sink) Due() bool { return time.Since(s.preparedAt) > kafka.Pulse }

// MayRepeat implements sink.Sink.
func (s *Sink) MayRepeat() bool { return !s.HoldsState }

// Close implements sink.Sink. The producer has another owner.
func (s *Sink) Close() error {
	if s.Producer == nil {
		return nil
	}
	return s.Producer.Confirm()
}
