package kafka

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/plainrow/plainrow/internal/format/record"
	"github.com/plainrow/plainrow/internal/sink"
)

const (
	// unsentBytes bounds the records that the brokers have not yet taken.
	unsentBytes = 8 << 20
	// batchOverhead is above what a batch of one record holds besides its key and value.
	batchOverhead = 100
)

// parcel is the copy of a set that the client holds until the brokers have answered for all its records.
type parcel struct {
	writer  *Writer
	data    []byte
	records []kgo.Record
	weight  int64
	waiting atomic.Int64
	// promise is settle, bound once so that a write allocates nothing.
	promise func(*kgo.Record, error)
}

var parcels sync.Pool

func newParcel() *parcel {
	p, reused := parcels.Get().(*parcel)
	if !reused {
		p = new(parcel)
		p.promise = p.settle
	}
	return p
}

func (p *parcel) settle(r *kgo.Record, err error) {
	p.writer.producer.Settle(r, err)
	if p.waiting.Add(-1) == 0 {
		p.release()
	}
}

func (p *parcel) release() {
	p.writer.room.Release(p.weight)
	if cap(p.data) <= 1<<20 {
		clear(p.records)
		p.data, p.records = p.data[:0], p.records[:0]
		parcels.Put(p)
	}
}

func (p *parcel) keep(prefix, content []byte) []byte {
	start := len(p.data)
	p.data = append(append(p.data, prefix...), content...)
	return p.data[start:]
}

// Write implements sink.Writer.
func (w *Writer) Write(ctx context.Context, payload sink.Payload) error {
	set := payload.(*record.Set)
	if len(set.Messages) == 0 {
		return nil
	}
	p := newParcel()
	p.writer = w
	p.weight = min(int64(len(set.Data)+200*len(set.Messages)), unsentBytes)
	if err := w.room.Acquire(ctx, p.weight); err != nil {
		return w.producer.Failed(err)
	}
	err := w.pack(ctx, p, set)
	if err == nil {
		err = w.producer.Begin()
	}
	if err != nil || len(p.records) == 0 {
		p.release()
		return err
	}
	records, promise := p.records, p.promise
	p.waiting.Store(int64(len(records)))
	for i := range records {
		w.producer.Produce(&records[i], promise)
	}
	return nil
}

func (w *Writer) pack(ctx context.Context, p *parcel, set *record.Set) error {
	now := time.Now()
	messages := set.Messages
	start := 0
	for _, run := range set.Runs {
		r, err := w.routeOf(ctx, run.Layout)
		if err != nil {
			return err
		}
		for _, m := range messages[:run.Messages] {
			key, value := set.Data[start:m.KeyEnd], set.Data[m.KeyEnd:m.End]
			out := kgo.Record{Topic: r.Name, Timestamp: now}
			start = m.End
			if !m.NoKey {
				out.Key = p.keep(r.keyPrefix, key)
				out.Partition = w.partition(key, r.partitions)
			}
			if !m.Tombstone {
				out.Value = p.keep(r.valuePrefix, value)
				out.Headers = r.headers
			}
			switch {
			case len(out.Key)+len(out.Value) > r.room():
				if err := w.setAside(r, out); err != nil {
					return err
				}
			case m.Everywhere:
				for out.Partition = 0; int(out.Partition) < r.partitions; out.Partition++ {
					p.records = append(p.records, out)
				}
			default:
				p.records = append(p.records, out)
			}
		}
		messages = messages[run.Messages:]
	}
	return nil
}

// partitioner makes the Java client's choice for a key.
var partitioner = kgo.StickyKeyPartitioner(nil).ForTopic("")

// partition is given a key without a registry's prefix, so that a new schema id moves no key.
func (w *Writer) partition(key []byte, partitions int) int32 {
	w.probe.Key = key
	return int32(partitioner.Partition(&w.probe, partitions))
}

func (w *Writer) setAside(r *route, out kgo.Record) error {
	size := len(out.Key) + len(out.Value)
	if w.deadLetters == nil {
		return fmt.Errorf("a record of %s has %d bytes, and the topic %s takes %d; "+
			"raise its max.message.bytes, or give --dead-letter FILE to set such records aside",
			r.table, size, r.Name, r.room())
	}
	w.log.Warn("a record is too large for its topic, and is set aside",
		"table", r.table.String(), "bytes", size, "topic", r.Name)
	letter := map[string]any{
		"table":     r.table.String(),
		"topic":     r.Name,
		"partition": out.Partition,
		"key":       out.Key,
		"value":     out.Value,
	}
	if r.valuePrefix == nil && json.Valid(out.Value) {
		letter["key"], letter["value"] = json.RawMessage(out.Key), json.RawMessage(out.Value)
	}
	line, err := json.Marshal(letter)
	if err != nil {
		return err
	}
	return w.deadLetters.Append(line)
}
