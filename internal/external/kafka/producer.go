package kafka

import (
	"context"
	"errors"
	"fmt"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
)

// longestTransaction is the most that brokers allow by default. A transaction of the source goes into one of Kafka's.
const longestTransaction = 15 * time.Minute

// Producer writes in transactions, each of which begins with its first record. One goroutine uses it.
type Producer struct {
	*Cluster
	client *kgo.Client
	// id is the transactional id.
	id string
	// life ends at Close, so that the client waits for no broker then.
	life   context.Context
	hangUp func()
	// session is set if the transactions also hold a consumer group's offsets.
	session *kgo.GroupTransactSession
	// earlier is the transactions before the present epoch.
	earlier ended
	topics  sync.Map
	open    bool
	failure atomic.Pointer[error]

	touched footprint
	// confirming gives the outcome of the check on the last transaction's end, which unconfirmed then keeps.
	confirming  <-chan error
	unconfirmed error
}

func (c *Cluster) newProducer(id string) *Producer {
	p := &Producer{Cluster: c, id: id, touched: footprint{written: map[string][]bool{}}}
	p.life, p.hangUp = context.WithCancel(context.Background())
	return p
}

func (p *Producer) clientOptions(longest time.Duration) []kgo.Opt {
	compression, _ := p.Compression()
	return p.options(
		kgo.ProducerBatchCompression(codecs[compression]),
		kgo.TransactionalID(p.id),
		kgo.TransactionTimeout(longest),
		kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.MaxBufferedRecords(math.MaxInt32),
		kgo.UnknownTopicRetries(100),
		kgo.ConcurrentTransactionsBackoff(2*time.Millisecond),
		kgo.StopProducerOnDataLossDetected(),
		kgo.WithContext(p.life),
		kgo.ProducerBatchMaxBytesFn(p.largestBatch),
	)
}

func (p *Producer) largestBatch(name string) int32 {
	if topic, known := p.topics.Load(name); known {
		return int32(max(topic.(*Topic).Largest, 512))
	}
	return brokersLargest
}

// Fence returns the producer of an id, and ends the transactions of any that had it before.
func (c *Cluster) Fence(id string) (p *Producer, err error) {
	p = c.newProducer(id)
	for longest := longestTransaction; ; longest /= 2 {
		if p.client, err = kgo.NewClient(p.clientOptions(longest)...); err != nil {
			return nil, err
		}
		if err = p.identify(); err == nil {
			return p, nil
		}
		p.client.Close()
		if !errors.Is(err, kerr.InvalidTransactionTimeout) || longest < time.Second {
			return nil, err
		}
	}
}

// identify notes the producer's id and epoch.
func (p *Producer) identify() error {
	err := p.retry(func() error {
		id, epoch, err := p.client.ProducerID(p.graceCtx)
		if err == nil {
			p.earlier = ended{id, epoch}
		}
		return err
	})
	if err != nil {
		return fmt.Errorf("%s takes no transactions: %w", p, explain(err))
	}
	return nil
}

// Topic is Cluster.Topic for a topic that is written to. It asks once.
func (p *Producer) Topic(name string, like NewTopic) (*Topic, error) {
	if topic, known := p.topics.Load(name); known {
		return topic.(*Topic), nil
	}
	topic, err := p.Cluster.Topic(name, like)
	if err != nil {
		return nil, err
	}
	return topic, p.admit(topic)
}

// admit comes before the first record for a topic.
func (p *Producer) admit(topic *Topic) error {
	if err := p.RefuseHanging(map[string]int{topic.Name: topic.Partitions}); err != nil {
		return err
	}
	p.topics.Store(topic.Name, topic)
	return nil
}

// Begin comes before Produce. It fails if a record of the open transaction has.
func (p *Producer) Begin() error {
	if !p.open {
		if err := p.Confirm(); err != nil {
			return err
		}
		if err := p.client.BeginTransaction(); err != nil {
			return p.Failed(err)
		}
		p.open = true
	}
	return p.firstFailure()
}

// Produce lends a record until the promise is called, which must hand its arguments to Settle.
func (p *Producer) Produce(record *kgo.Record, promise func(*kgo.Record, error)) {
	p.touched.add(record.Topic, record.Partition)
	p.client.Produce(context.Background(), record, promise)
}

// Settle takes the outcome of a record.
func (p *Producer) Settle(record *kgo.Record, err error) {
	if err == nil {
		return
	}
	size := len(record.Key) + len(record.Value)
	failure := fmt.Errorf("a record of %d bytes for the topic %s: %w", size, record.Topic, err)
	p.failure.CompareAndSwap(nil, &failure)
}

func (p *Producer) firstFailure() error {
	if err := p.failure.Load(); err != nil {
		return p.Failed(*err)
	}
	return nil
}

// Flush waits for the brokers to take all records.
func (p *Producer) Flush() error {
	if err := p.client.Flush(p.graceCtx); err != nil {
		return p.Failed(err)
	}
	return p.firstFailure()
}

// Commit makes all records since the last one visible.
func (p *Producer) Commit() error {
	if err := p.Flush(); err != nil {
		return err
	}
	return p.end(p.graceCtx, kgo.TryCommit)
}

// Abort takes them back.
func (p *Producer) Abort() error {
	if !p.open {
		return nil
	}
	ctx, cancel := context.WithTimeout(p.graceCtx, p.timeout)
	defer cancel()
	if err := p.client.AbortBufferedRecords(ctx); err != nil {
		return p.Failed(err)
	}
	// After a failure the client could get a new epoch, and so fence the process that has taken over.
	if err := p.failure.Load(); err != nil && errors.Is(explain(*err), ErrFenced) {
		return p.Failed(*err)
	}
	p.failure.Store(nil)
	return p.end(ctx, kgo.TryAbort)
}

func (p *Producer) end(ctx context.Context, commit kgo.TransactionEndTry) (err error) {
	if !p.open {
		return nil
	}
	if p.session != nil {
		// If the group has moved the partitions, the session aborts instead, and their new owner reads them again.
		_, err = p.session.End(ctx, commit)
	} else {
		err = p.client.EndTransaction(ctx, commit)
	}
	if errors.Is(err, kerr.UnknownServerError) { // a commit that meets a takeover may get this answer
		err = fmt.Errorf("the broker failed to end the transaction (%s), most likely since %w",
			kerr.UnknownServerError.Message, ErrFenced)
	}
	if err != nil {
		p.failure.CompareAndSwap(nil, &err)
		return p.Failed(err)
	}
	p.open = false
	p.startConfirming()
	return nil
}

// Close aborts what is open, if it can; the brokers do so otherwise.
func (p *Producer) Close() {
	_ = p.Abort()
	if p.session != nil {
		ctx, cancel := context.WithTimeout(p.graceCtx, p.timeout)
		defer cancel()
		_ = p.client.LeaveGroupContext(ctx) // the group drops a silent member by itself
	}
	p.hangUp()
	p.client.Close()
}
