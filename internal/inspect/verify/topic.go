package verify

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sr"

	"github.com/plainrow/plainrow/internal/format/record"
	"github.com/plainrow/plainrow/internal/inspect/readback"
)

// Topic is Records in a Kafka topic, as a reader of committed records sees them.
type Topic struct {
	Name    string
	Options []kgo.Opt
	// Registry is nil if the user gave none.
	Registry *sr.Client
	// Timeout is how long the brokers may give nothing.
	Timeout time.Duration

	next    map[int32]int64
	schemas map[uint32]*record.Schema
}

// Read implements Records.
func (t *Topic) Read(ctx context.Context, reader *readback.Reader, visit Visit) error {
	if t.next == nil {
		t.next = map[int32]int64{}
		t.schemas = map[uint32]*record.Schema{}
	}
	options := append(slices.Clone(t.Options),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()),
		kgo.KeepControlRecords(),
		kgo.FetchMaxWait(100*time.Millisecond),
		kgo.FetchMaxBytes(2<<20),
		kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{}))
	client, err := kgo.NewClient(options...)
	if err != nil {
		return err
	}
	defer client.Close()
	err = t.consume(ctx, client, reader, visit)
	if errors.Is(err, kerr.TopicAuthorizationFailed) {
		return fmt.Errorf("verify needs Read on the topic %s, which the user lacks", t.Name)
	}
	if err != nil {
		return fmt.Errorf("the topic %s: %w", t.Name, err)
	}
	return nil
}

func (t *Topic) offsets(ctx context.Context, list listOffsets) (map[int32]int64, error) {
	listed, err := list(ctx, t.Name)
	if err == nil {
		err = listed.Error()
	}
	if errors.Is(err, kerr.UnknownTopicOrPartition) {
		return nil, nil // a table with no record has no topic
	}
	offsets := map[int32]int64{}
	listed.Each(func(o kadm.ListedOffset) { offsets[o.Partition] = o.Offset })
	return offsets, err
}

// commitTime is how long a commit may take to reach all partitions.
const commitTime = 2 * time.Second

func (t *Topic) reached(ends map[int32]int64) bool {
	for partition, end := range ends {
		if t.next[partition] < end {
			return false
		}
	}
	return true
}

// consume reads to the ends, since a commit reaches the partitions one by one.
// A transaction that stays open is not waited for.
func (t *Topic) consume(ctx context.Context, client *kgo.Client, reader *readback.Reader, visit Visit) error {
	admin := kadm.NewClient(client)
	starts, err := t.offsets(ctx, admin.ListStartOffsets)
	if err != nil {
		return err
	}
	stable, err := t.offsets(ctx, admin.ListCommittedOffsets)
	if err != nil {
		return err
	}
	ends, err := t.offsets(ctx, admin.ListEndOffsets)
	if err != nil {
		return err
	}
	for partition := range ends {
		t.next[partition] = max(t.next[partition], starts[partition])
		from := kgo.NewOffset().At(t.next[partition])
		client.AddConsumePartitions(map[string]map[int32]kgo.Offset{t.Name: {partition: from}})
	}
	heard := time.Now()
	for !t.reached(ends) && (!t.reached(stable) || time.Since(heard) < commitTime) {
		fetches, err := poll(ctx, client)
		if err != nil {
			return err
		}
		if fetches.NumRecords() == 0 && time.Since(heard) > t.Timeout {
			return fmt.Errorf("the brokers gave nothing for %s", t.Timeout)
		}
		for message := range fetches.RecordsAll() {
			if err := t.take(ctx, message, reader, visit); err != nil {
				return fmt.Errorf("partition %d, offset %d: %w", message.Partition, message.Offset, err)
			}
			t.next[message.Partition] = message.Offset + 1
			heard = time.Now()
		}
	}
	return nil
}

// poll returns no records and no error if none come within commitTime.
func poll(ctx context.Context, client *kgo.Client) (kgo.Fetches, error) {
	brief, cancel := context.WithTimeout(ctx, commitTime)
	defer cancel()
	fetches := client.PollFetches(brief)
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if err := fetches.Err(); err != nil && !errors.Is(err, context.DeadlineExceeded) {
		return nil, err
	}
	return fetches, nil
}

// take needs no tombstone: either its d record is there, or compaction has removed all of the key's.
func (t *Topic) take(ctx context.Context, message *kgo.Record, reader *readback.Reader, visit Visit) error {
	if message.Attrs.IsControl() || len(message.Value) == 0 {
		return nil
	}
	schema, data, err := t.unframe(ctx, message.Value)
	if err != nil {
		return err
	}
	r, err := reader.Message(schema, data)
	if r == nil || err != nil || r.OfOtherTable {
		return err
	}
	return visit(message.Partition, r)
}

// unframe takes off the head of a schema registry's wire format, if there is one.
func (t *Topic) unframe(ctx context.Context, value []byte) (*record.Schema, []byte, error) {
	const head = 5
	if value[0] != 0 || len(value) <= head {
		return nil, value, nil
	}
	if t.Registry == nil {
		return nil, nil, errors.New("its records need a schema; give --schema-registry")
	}
	id := binary.BigEndian.Uint32(value[1:])
	if t.schemas[id] == nil {
		found, err := t.Registry.SchemaByID(ctx, int(id))
		if err != nil {
			return nil, nil, fmt.Errorf("the schema registry has no schema %d: %w", id, err)
		}
		t.schemas[id] = &record.Schema{Type: found.Type.String(), Text: found.Schema}
	}
	if t.schemas[id].Type == "PROTOBUF" {
		return t.schemas[id], value[head+1:], nil // one more byte names the file's first message
	}
	return t.schemas[id], value[head:], nil
}

type listOffsets func(ctx context.Context, topics ...string) (kadm.ListedOffsets, error)
