package kafka

import (
	"context"
	"fmt"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/external/kafka"
	"github.com/plainrow/plainrow/internal/format/record"
)

// mostRoutes are kept, since a run may see any number of layouts.
const mostRoutes = 1 << 14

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

// room is the most bytes that a record's key and value may have together.
func (r *route) room() int { return r.Largest - r.headerBytes - batchOverhead }

// routeOf comes before each write to a route.
func (w *Writer) routeOf(ctx context.Context, layout *record.Layout) (r *route, err error) {
	r, known := w.routes.Get(layout)
	if !known {
		if r, err = w.newRoute(ctx, layout); err != nil {
			return nil, err
		}
		w.routes.Add(layout, r)
		w.noteWritten(r)
	}
	w.unchecked[r.Name] = r.ID
	return r, nil
}

func (w *Writer) newRoute(ctx context.Context, layout *record.Layout) (r *route, err error) {
	table := layout.Table
	r = &route{table: table}
	if r.Topic, err = w.topicOf(table); err != nil {
		return nil, err
	}
	if r.partitions, err = w.claimTopic(r.Topic, table); err != nil {
		return nil, err
	}
	hasRows := len(table.Columns) > 0
	if hasRows && len(table.Key) == 0 && strings.Contains(r.Cleanup, "compact") {
		return nil, fmt.Errorf("%s has no key, which its compacted topic %s needs; "+
			"set the topic's cleanup.policy to delete", table, r.Name)
	}
	if layout.Value != nil {
		if r.keyPrefix, err = w.destination.registry.keyPrefix(ctx, r.Name, layout.Key); err != nil {
			return nil, err
		}
		if r.valuePrefix, err = w.destination.registry.valuePrefix(ctx, r.Name, layout.Value); err != nil {
			return nil, err
		}
	} else if hasRows {
		columns := kafka.Columns(table)
		r.headers = []kgo.RecordHeader{{Key: kafka.ColumnsHeader, Value: columns}}
		r.headerBytes = len(kafka.ColumnsHeader) + len(columns)
	}
	return r, nil
}

// topicOf makes a table's topic if there is none.
func (w *Writer) topicOf(table *change.Table) (*kafka.Topic, error) {
	url := &w.destination.url
	name := w.destination.Topic(table)
	if err := w.admit(name); err != nil {
		return nil, err
	}
	isNamedAfterTable := strings.Contains(url.Template, "{table}") && !table.HoldsDefinitions()
	if isNamedAfterTable && !strings.Contains(name, table.Destination().Name) {
		w.log.Info("a table's name is altered for Kafka", "table", table.String(), "topic", name)
	}
	return w.producer.Topic(name, w.destination.newTopic(table))
}
