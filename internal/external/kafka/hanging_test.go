package kafka

import (
	"encoding/binary"
	"hash/crc32"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/plainrow/plainrow/internal/testenv"
)

// trustProducers has a broker take records and offsets of a transaction that no coordinator knows.
const trustProducers = "transaction.partition.verification.enable=false"

// hang writes a record of a transaction that the coordinator does not know, and so never ends. The protocol of 3.5 allows that.
func hang(t *testing.T, p *Producer, topic string, partition int32) {
	const transactional, afterLength, checksumAt = 0x10, 12, 17
	record := kmsg.Record{Key: []byte("k"), Value: []byte("v")}
	record.Length = int32(len(record.AppendTo(nil)) - 1)
	now := time.Now().UnixMilli()
	batch := (&kmsg.RecordBatch{
		Magic: 2, Attributes: transactional, FirstTimestamp: now, MaxTimestamp: now,
		ProducerID: p.earlier.id, ProducerEpoch: p.earlier.before, NumRecords: 1, Records: record.AppendTo(nil),
	}).AppendTo(nil)
	binary.BigEndian.PutUint32(batch[afterLength-4:], uint32(len(batch)-afterLength))
	binary.BigEndian.PutUint32(batch[checksumAt:], crc32.Checksum(batch[checksumAt+4:], crc32.MakeTable(crc32.Castagnoli)))

	client, err := kgo.NewClient(p.options(kgo.MaxVersions(kversion.V3_5_0()))...)
	must(t, err)
	defer client.Close()
	request := kmsg.ProduceRequest{TransactionID: new("any"), Topics: []kmsg.ProduceRequestTopic{
		{Topic: topic, Partitions: []kmsg.ProduceRequestTopicPartition{{Partition: partition, Records: batch}}},
	}}
	must(t, p.retry(func() error {
		response, err := request.RequestWith(t.Context(), client)
		if err != nil {
			return err
		}
		return kerr.ErrorForCode(response.Topics[0].Partitions[0].ErrorCode)
	}))
}

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Fatalf("got %v, want an error with %q", err, part)
	}
}

func TestHangingTransactionStopsTheRun(t *testing.T) {
	t.Parallel()
	broker, cluster := startCluster(t, testenv.NewestKafka, 2*time.Minute, trustProducers)
	start := func(name string) (*Producer, error) {
		home, err := take(cluster, name)
		if home.Producer != nil {
			t.Cleanup(home.Producer.Close)
		}
		return home.Producer, err
	}
	first, err := start("shop")
	must(t, err)
	_, err = first.Topic("orders", NewTopic{Partitions: 3, Replicas: 1})
	must(t, err)
	hang(t, first, "orders", 2)
	hang(t, first, StateTopic("shop"), 0)
	must(t, cluster.CheckTransactions("shop")) // they might be those of a process that runs

	const both = "abort --topic _plainrow.shop --partition 0 --start-offset 0 && kafka-transactions.sh"
	_, err = start("shop")
	wantError(t, err, both)
	wantError(t, cluster.CheckTransactions("shop"), both)

	// This is what that command sends.
	_, err = cluster.admin.WriteTxnMarkers(t.Context(),
		kadm.TxnMarkers{ProducerID: first.earlier.id, ProducerEpoch: first.earlier.before, Topics: kadm.TopicsSet{StateTopic("shop"): {0: {}}}})
	must(t, err)
	next, err := start("shop")
	must(t, err)
	_, err = next.Topic("orders", NewTopic{Partitions: 3, Replicas: 1})
	wantError(t, err, "abort --topic orders --partition 2 --start-offset 0")

	other, err := start("other")
	must(t, err)
	_, err = other.Topic("orders", NewTopic{Partitions: 3, Replicas: 1})
	must(t, err)
	must(t, cluster.CheckTransactions("other"))

	hang(t, other, StateTopic("shop"), 0)
	impatient := newClient(t, broker, true)
	impatient.timeout = time.Second
	_, err = (&ledger{cluster: impatient, topic: StateTopic("shop")}).read(settled)
	wantError(t, err, "find-hanging")
}
