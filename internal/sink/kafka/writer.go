// Package kafka writes records to a topic for each table, in transactions.
package kafka

import (
	"context"
	"encoding/json"
	"log/slog"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"
	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/semaphore"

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

	// placed holds the topics that Place has looked for.
	placed map[string]bool

	routes     *simplelru.LRU[*record.Layout, *route]
	room       *semaphore.Weighted
	preparedAt time.Time
	probe      kgo.Record

	// audit is how the topics of earlier runs were found at the start.
	audit audit
	// written lists where each layout went that was first written since the last Record.
	written        []written
	usedPartitions map[string]int
	claims         map[string]topicClaim
	// unchecked holds the ids of the topics that were written since checkedAt.
	unchecked map[string]string
	checkedAt time.Time
}

// ID implements sink.Writer.
func (w *Writer) ID() string { return w.id }

// Restore implements sink.Writer.
func (w *Writer) Restore(context.Context, json.RawMessage) error { return w.producer.Abort() }

// Prepare implements sink.Writer. A cluster that does not hold the state commits first,
// so that a crash repeats and never skips.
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
