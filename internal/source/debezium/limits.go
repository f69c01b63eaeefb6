package debezium

import (
	"errors"

	"github.com/plainrow/plainrow/change"
)

// These keep a small input from taking much memory. The manual states them.
const (
	mostColumns = 4096
	// mostItems counts the items of all arrays and sets of one event.
	mostItems = 4_000_000
	// mostSchemaCommas stands for the parts of a schema, which cannot be counted before they take memory.
	mostSchemaCommas = 500_000

	// A few bytes can stand for a long value, such as 1e100000. The values of a unit
	// may take mostGrowth times the size of its events, and spareBytes more.
	mostGrowth = 4
	spareBytes = 8 << 20
)

var (
	errTooManyColumns = errors.New("the row has more than 4096 columns")
	errTooManyMembers = errors.New("the event, its key or its source has more than 4096 members")
	errTooManyItems   = errors.New("the event's arrays and sets have more than 4,000,000 items")
	errSchemaTooLarge = errors.New("the schema has more than 500,000 parts")
	errGrowsTooMuch   = errors.New("the values of this event and those just before it take over 8 MiB more " +
		"than their JSON, because of very large scales, exponents or lengths")
)

// batch is a change.Batch with limits on what decoders may add to it.
type batch struct {
	*change.Batch
	// mostBytes is the size that Scratch may reach.
	mostBytes int
	itemsLeft int
}

func newBatch(into *change.Batch) batch {
	return batch{Batch: into, mostBytes: len(into.Scratch) + spareBytes}
}

// admit makes room for the values of an event of so many bytes.
func (b *batch) admit(eventBytes int) {
	b.mostBytes += mostGrowth * eventBytes
	b.itemsLeft = mostItems
}

// decode runs a decoder within the limit.
func (b *batch) decode(decode decoder, v *change.Value) error {
	if len(b.Scratch) > b.mostBytes {
		return errGrowsTooMuch
	}
	err := decode(b, v)
	if err == nil && len(b.Scratch) > b.mostBytes {
		return errGrowsTooMuch
	}
	return err
}

// newList is NewList within the limit.
func (b *batch) newList(n int) (change.Value, error) {
	if n > b.itemsLeft {
		return change.Value{}, errTooManyItems
	}
	b.itemsLeft -= n
	list, _ := b.NewList(n)
	return list, nil
}

// extent is how much a batch holds.
type extent struct{ changes, bytes int }

func (b *batch) extent() extent { return extent{len(b.Changes), len(b.Scratch)} }

// cutTo takes back what a bad event has added, so that it does not count against the next.
func (b *batch) cutTo(e extent) {
	b.Changes = b.Changes[:e.changes]
	b.Scratch = b.Scratch[:e.bytes]
}
