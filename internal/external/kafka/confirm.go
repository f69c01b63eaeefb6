package kafka

import (
	"errors"
	"math"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
)

// footprint is the partitions that the open transaction has touched.
type footprint struct {
	written map[string][]bool
	// A run of records for one topic needs one lookup.
	lastTopic string
	last      []bool
	// consumed is the partitions whose offsets a group's member has put in the transaction.
	consumed kadm.TopicsSet
}

func (f *footprint) add(topic string, partition int32) {
	if topic != f.lastTopic {
		f.lastTopic, f.last = topic, f.written[topic]
	}
	if missing := int(partition) + 1 - len(f.last); missing > 0 {
		f.last = append(f.last, make([]bool, missing)...)
		f.written[topic] = f.last
	}
	f.last[partition] = true
}

func (f *footprint) partitions() kadm.TopicsSet {
	set := kadm.TopicsSet{}
	for topic, partitions := range f.written {
		for n, written := range partitions {
			if written {
				set.Add(topic, int32(n))
			}
		}
	}
	return set
}

// startConfirming follows the end of a transaction to its partitions, while the next one is being prepared.
// It does so every time, since a partition can be without a leader for a moment in which this client loses no
// connection and gets no error.
func (p *Producer) startConfirming() {
	touched := p.touched
	own := ended{p.earlier.id, math.MaxInt16}
	p.touched = footprint{written: map[string][]bool{}}
	if err := p.identify(); err != nil {
		p.unconfirmed = err
		return
	}
	if p.earlier.id == own.id {
		own.before = p.earlier.before + 1 // later epochs are a successor's
	}
	outcome := make(chan error, 1)
	p.confirming = outcome
	go func() {
		time.Sleep(time.Millisecond) // the end is never there at once
		outcome <- p.confirm(own, touched)
	}()
}

func (p *Producer) confirm(own ended, touched footprint) error {
	lost, err := p.watchRecords(p.id, 0).hanging(touched.partitions(), own.pick)
	switch {
	case err != nil:
		return err
	case p.session == nil:
		return p.hangingError(lost, resnapshotAdvice)
	case lost != nil:
		return p.hangingError(lost, groupAdvice)
	}
	return p.awaitOffsets(touched.consumed)
}

// Confirm waits until the last transaction's end has reached all its partitions.
// Once it has failed it always does, and no transaction begins.
func (p *Producer) Confirm() error {
	if p.confirming != nil {
		p.unconfirmed = <-p.confirming
		p.confirming = nil
	}
	if p.unconfirmed == nil || errors.Is(p.unconfirmed, errLostEnd) {
		return p.unconfirmed
	}
	return p.Failed(p.unconfirmed)
}
