package kafka

import (
	"fmt"

	"github.com/twmb/franz-go/pkg/kgo"
)

// tail follows a ledger to which several processes append outside any transaction. All of them see its records
// in one order, which settles a race without a lock. One goroutine uses it.
type tail struct {
	ledger
	// visit is shown each record once, in that order.
	visit func(*kgo.Record) error
	// next is the offset up to which the topic has been read.
	next int64
}

func (t *tail) refresh() (err error) {
	t.next, err = t.scan(t.next, settled, t.visit)
	return err
}

// append writes a value, and then has visited it and all that came before.
func (t *tail) append(key string, value []byte) error {
	record := &kgo.Record{Topic: t.topic, Key: []byte(key), Value: value}
	if err := t.cluster.client.ProduceSync(t.cluster.graceCtx, record).FirstErr(); err != nil {
		return t.cluster.Failed(fmt.Errorf("the topic %s: %w", t.topic, err))
	}
	if record.Offset != t.next {
		return t.refresh()
	}
	t.next++
	return t.visit(record)
}
