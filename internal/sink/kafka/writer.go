// Package kafka writes records to a topic for each table, in transactions.
package kafka

import (
	"context"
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

// Writer implements sink.Writer.
type Writer struct {
	destination *Destination
	id          string
	log         *slog.Logger
	// deadLetters may be nil.
	deadLetters *deadletter.File

	// producer is shared by all outputs on one cluster.
	producer *kafka.Producer
	// holdsState says that the state's commit ends the producer's transactions.
	holdsState bool
	// admit fails if the topic is not this output's to write.
	admit func(topic string) error
	// owners is that of the producer's cluster, and owner is this output as it is known there.
	owners *kafka.Owners
	owner  kafka.Writer
	// inGroup says that other processes of the pipeline write to the same topics.
	inGroup bool

	routes     map[*record.Layout]*route
	room       *semaphore.Weighted
	preparedAt time.Time
	probe      kgo.Record

	// audit is how the topics of earlier runs were found at the start.
	audit audit
	// written lists where each layout went that was first written since the last Record.
	written        []written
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

// ID implements sink.Writer.
func (w *Writer) ID() string { return w.id }

// Restore implements sink.Writer.
func (w *Writer) Restore(context.Context, json.RawMessage) error { return w.producer.Abort() }

func (w *Writer) routeOf(ctx context.Context, layout *record.Layout) (r *route, err error) {
	const mostRoutes = 1 << 14
	if r = w.routes[layout]; r != nil {
		w.unchecked[r.Name] = r.ID
		return r, nil
	}
	name := w.destination.Topic(layout.Table)
	if err := w.admit(name); err != nil {
		return nil, err
	}
	if !strings.Contains(name, layout.Table.Name) && strings.Contains(w.destination.url.Template, "{table}") && !layout.Table.HoldsDefinitions() {
		w.log.Info("a table's name is altered for Kafka", "table", layout.Table.String(), "topic", name)
	}
	r = &route{table: layout.Table}
	if r.Topic, err = w.producer.Topic(name, w.destination.url.Partitions, w.destination.url.Replicas); err != nil {
		return nil, err
	}
	if r.partitions, err = w.claimTopic(r.Topic); err != nil {
		return nil, err
	}
	if len(layout.Table.Key) == 0 && len(layout.Table.Columns) > 0 && strings.Contains(r.Cleanup, "compact") {
		return nil, fmt.Errorf("%s has no key, which its compacted topic %s needs; set the topic's cleanup.policy to delete", layout.Table, name)
	}
	if layout.Value != nil {
		if r.keyPrefix, err = w.destination.registry.keyPrefix(ctx, name, layout.Key); err != nil {
			return nil, err
		}
		if r.valuePrefix, err = w.destination.registry.valuePrefix(ctx, name, layout.Value); err != nil {
			return nil, err
		}
	}
	if layout.Value == nil && len(layout.Table.Columns) > 0 {
		columns := kafka.Columns(layout.Table)
		r.headers = []kgo.RecordHeader{{Key: kafka.ColumnsHeader, Value: columns}}
		r.headerBytes = len(kafka.ColumnsHeader) + len(columns)
	}
	if len(w.routes) >= mostRoutes {
		clear(w.routes)
	}
	w.routes[layout] = r
	w.noteWritten(r)
	w.unchecked[r.Name] = r.ID
	return r, nil
}

// Prepare implements sink.Writer. A cluster that does not hold the state commits first, so that a crash repeats and never skips.
func (w *Writer) Prepare(context.Context) (json.RawMessage, error) {
	if err := w.checkTopics(); err != nil {
		return nil, err
	}
	w.preparedAt = time.Now()
	if w.holdsState {
		return nil, nil
	}
	return nil, w.producer.Commit()
}

// Publish implements sink.Writer.
func (*Writer) Publish(context.Context) error { return nil }

// Due implements sink.Writer.
func (w *Writer) Due() bool { return time.Since(w.preparedAt) > kafka.Pulse }

// MayRepeat implements sink.Writer.
func (w *Writer) MayRepeat() bool { return !w.holdsState }

// Close implements sink.Writer. The session closes the producer.
func (w *Writer) Close() error { return w.producer.Confirm() }
