package kafka

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// ledger is a topic of plainrow's own, such as a pipeline's state: one compacted partition,
// in which a key's last value counts.
type ledger struct {
	cluster *Cluster
	topic   string
	// writtenAt is the time of the last record that was read.
	writtenAt time.Time
}

func (l *ledger) String() string { return fmt.Sprintf("the topic %s of %s", l.topic, l.cluster) }

// ledgerSpec keeps segments small, so that compaction keeps up and a start reads little.
func (c *Cluster) ledgerSpec() topicSpec {
	return topicSpec{
		partitions: 1,
		replicas:   int16(min(c.brokers, 3)),
		settings:   map[string]*string{"cleanup.policy": new("compact")},
		tuning:     map[string]*string{"segment.bytes": new("8388608"), "min.cleanable.dirty.ratio": new("0.1")},
	}
}

func (l *ledger) create() (*Topic, error) {
	topic, err := l.cluster.ensureTopic(l.topic, l.cluster.ledgerSpec())
	if err == nil && topic.Cleanup != "compact" && topic.Cleanup != "" {
		err = fmt.Errorf("%s would let the state expire; set its cleanup.policy to compact", l)
	}
	return topic, err
}

// The ends up to which a ledger is read.
type reach int

const (
	// stable stops before any open transaction.
	stable reach = iota
	// settled waits for open transactions.
	settled
)

// read returns the value of each key, and nothing if there is no topic.
func (l *ledger) read(upTo reach) (map[string][]byte, error) {
	values := map[string][]byte{}
	_, err := l.scan(0, upTo, func(record *kgo.Record) error {
		l.writtenAt = record.Timestamp
		if record.Value == nil {
			delete(values, string(record.Key))
		} else {
			values[string(record.Key)] = record.Value
		}
		return nil
	})
	return values, err
}

// scan shows visit the records from an offset on, and returns the offset after them.
func (l *ledger) scan(from int64, upTo reach, visit func(*kgo.Record) error) (int64, error) {
	end, err := l.end(upTo)
	if err == nil && from < end {
		err = l.consume(from, end, visit)
	}
	if err != nil {
		// A cancelled context must not pass for a clean stop.
		return from, fmt.Errorf("cannot read %s: %s", l, explain(err).Error())
	}
	return end, nil
}

func (l *ledger) end(upTo reach) (int64, error) {
	c := l.cluster
	if partitions, err := c.Partitions(l.topic); partitions == 0 {
		return 0, err
	}
	list := c.admin.ListEndOffsets
	if upTo == stable {
		list = c.admin.ListCommittedOffsets
	}
	ends, err := c.offsets(list, l.topic)
	return ends[l.topic][0], err
}

func (l *ledger) consume(from, end int64, visit func(*kgo.Record) error) error {
	c := l.cluster
	start := kgo.NewOffset().AtStart()
	if from > 0 {
		start = kgo.NewOffset().At(from)
	}
	client, err := kgo.NewClient(c.options(
		kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.KeepControlRecords(), kgo.FetchMaxWait(fetchWait),
		kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{l.topic: {0: start}}))...)
	if err != nil {
		return err
	}
	defer client.Close()
	for next := from; next < end; {
		brief, cancel := context.WithTimeout(c.graceCtx, c.timeout)
		fetches := client.PollFetches(brief)
		cancel()
		if errors.Is(fetches.Err0(), context.DeadlineExceeded) {
			if err := l.refuseOpenTransaction(next); err != nil {
				return err
			}
		}
		if err := fetchError(fetches); err != nil {
			return err
		}
		for record := range fetches.RecordsAll() {
			next = record.Offset + 1
			// A fetch may end amid a later transaction's records.
			if record.Attrs.IsControl() || record.Offset >= end {
				continue
			}
			if err := visit(record); err != nil {
				return err
			}
		}
	}
	return nil
}

// refuseOpenTransaction tells why nothing came from an offset on. A broker that is only slow or away is waited for.
func (l *ledger) refuseOpenTransaction(offset int64) error {
	stableEnd, err := l.end(stable)
	if err != nil || stableEnd > offset {
		return err
	}
	return fmt.Errorf("nothing came past offset %d for %s, since a transaction is still open there; "+
		"start again, and if that fails too, look for it with "+
		"kafka-transactions.sh find-hanging --topic %s --max-transaction-timeout 0", offset, l.cluster.timeout, l.topic)
}

// put writes a value in the producer's transaction. nil removes the key.
func (l *ledger) put(p *Producer, key string, value []byte) error {
	if err := p.Begin(); err != nil {
		return err
	}
	p.Produce(&kgo.Record{Topic: l.topic, Key: []byte(key), Value: value}, p.Settle)
	return nil
}
