package kafka

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// ledger is a pipeline's state topic: one compacted partition, in which a key's last value counts.
type ledger struct {
	cluster *Cluster
	topic   string
	// writtenAt is the time of the last record that was read.
	writtenAt time.Time
}

func (l *ledger) String() string { return fmt.Sprintf("the topic %s of %s", l.topic, l.cluster) }

// create keeps segments small, so that compaction keeps up and a start reads little.
func (l *ledger) create(p *Producer) error {
	topic, err := p.Topic(l.topic, 1, int16(min(l.cluster.brokers, 3)),
		map[string]*string{"cleanup.policy": new("compact"), "segment.bytes": new("8388608"), "min.cleanable.dirty.ratio": new("0.1")})
	if err == nil && topic.Cleanup != "compact" && topic.Cleanup != "" {
		err = fmt.Errorf("%s would let the state expire; set its cleanup.policy to compact", l)
	}
	return err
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
	if err := l.readInto(values, upTo); err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", l, explain(err))
	}
	return values, nil
}

func (l *ledger) readInto(values map[string][]byte, upTo reach) error {
	c := l.cluster
	if partitions, err := c.Partitions(l.topic); partitions == 0 {
		return err
	}
	list := c.admin.ListEndOffsets
	if upTo == stable {
		list = c.admin.ListCommittedOffsets
	}
	ends, err := c.offsets(list, l.topic)
	if err != nil || ends[l.topic][0] == 0 {
		return err
	}
	client, err := kgo.NewClient(c.options(kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.KeepControlRecords(), kgo.FetchMaxWait(fetchWait),
		kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{l.topic: {0: kgo.NewOffset().AtStart()}}))...)
	if err != nil {
		return err
	}
	defer client.Close()
	for next := int64(0); next < ends[l.topic][0]; {
		brief, cancel := context.WithTimeout(c.patience, c.timeout)
		fetches := client.PollFetches(brief)
		if cancel(); errors.Is(fetches.Err0(), context.DeadlineExceeded) {
			return fmt.Errorf("nothing came past offset %d for %s, most likely since a transaction is still open there; "+
				"start again, and if that fails too, look for it with kafka-transactions.sh find-hanging --topic %s --max-transaction-timeout 0", next, c.timeout, l.topic)
		}
		if err := fetchError(fetches); err != nil {
			return errors.New(err.Error()) // a cancelled context must not pass for a clean stop
		}
		for record := range fetches.RecordsAll() {
			// A fetch may end amid a later transaction's records.
			if next = record.Offset + 1; record.Attrs.IsControl() || record.Offset >= ends[l.topic][0] {
				continue
			}
			l.writtenAt = record.Timestamp
			if values[string(record.Key)] = record.Value; record.Value == nil {
				delete(values, string(record.Key))
			}
		}
	}
	return nil
}

// put writes a value in the producer's transaction. nil removes the key.
func (l *ledger) put(p *Producer, key string, value []byte) error {
	if err := p.Begin(); err != nil {
		return err
	}
	p.Produce(&kgo.Record{Topic: l.topic, Key: []byte(key), Value: value}, p.Settle)
	return nil
}
