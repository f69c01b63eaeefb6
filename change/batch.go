package change

import (
	"cmp"
	"math"
)

// Op is the kind of a change.
type Op byte

// The kinds of change, spelled as in the records.
const (
	Create   Op = 'c'
	Update   Op = 'u'
	Delete   Op = 'd'
	Read     Op = 'r'
	Truncate Op = 't'
	// Define announces DDL, and only to formats that ask for it.
	Define Op = 's'
)

// UnknownTime is the time of a change that states none.
const UnknownTime = math.MinInt64

// Definition is the content of a Define.
type Definition struct {
	Statement string
	// Action is CREATE, ALTER or DROP. Table has no columns if it is dropped or its layout is unknown.
	Action string
	Table  *Table
	// Event replaces the rest if the input was a Debezium event.
	Event []byte
}

// Origin is where and when the source made a change.
type Origin struct {
	// Position is nil if it is not known.
	Position []byte
	// Millis is Unix time, or UnknownTime.
	Millis int64
	// HandledMillis is set if another tool has handled the change before.
	HandledMillis int64
	Definition    *Definition
	// Details holds a value for each of the source's own metadata fields.
	Details []Value
	// Transaction tells the log's transaction from those beside it. It is nil for what none has caused.
	Transaction []byte
	// Partial says that a snapshot may stand in for some changes of the transaction.
	Partial bool
}

// Change is one record.
type Change struct {
	Op Op
	// Tentative marks a change that only matters to an output that may hold
	// records from beyond its last checkpoint. Exactly-once outputs skip it.
	Tentative bool
	// TransactionRow counts, from 1, the records that one output gets of a transaction, and TransactionLast marks
	// the last of them. The pipeline sets them for an output that asks, and else the number is 0.
	TransactionLast bool
	TransactionRow  uint32
	Table           *Table
	// Row is the new row, or the old row of a Delete. A Truncate has none.
	Row []Value
	// Before is the old row of an Update, if a format has asked for it and the log has it.
	Before []Value
	Origin *Origin
	// Seq rises along each key's history.
	Seq int64
}

// Batch is a run of changes and the memory behind them. It is reused, so
// nothing taken from it outlives Reset.
type Batch struct {
	Changes []Change
	// Millis is the Unix time at which the batch was handled.
	Millis int64
	// Scratch holds decoded bytes. Decoders only append to it.
	Scratch []byte
	// Memo is for encoders.
	Memo Memo

	values  []Value
	items   []Value
	origins []Origin
}

// Memo is what an encoder has made of an Origin, for the changes that share it.
type Memo struct {
	Maker  any
	Origin *Origin
	Bytes  []byte
}

const keptScratch = 4 << 20

// Reset empties the batch and lets go of memory that one large row inflated.
func (b *Batch) Reset() {
	if cap(b.Scratch) > keptScratch {
		*b = Batch{}
		return
	}
	b.Changes, b.Scratch, b.Memo = b.Changes[:0], b.Scratch[:0], Memo{Bytes: b.Memo.Bytes[:0]}
	b.values, b.items, b.origins = b.values[:0], b.items[:0], b.origins[:0]
}

// NewRow returns room for n values. The caller sets every one of them.
func (b *Batch) NewRow(n int) []Value {
	start := len(b.values)
	if start+n > cap(b.values) {
		b.values, start = make([]Value, 0, 2*cap(b.values)+n), 0
	}
	b.values = b.values[:start+n]
	return b.values[start : start+n : start+n]
}

// NewOrigin keeps o for the life of the batch.
func (b *Batch) NewOrigin(o Origin) *Origin {
	b.origins = append(b.origins, o)
	return &b.origins[len(b.origins)-1]
}

// NewList returns an array value and room for its n items.
func (b *Batch) NewList(n int) (Value, []Value) {
	start := len(b.items)
	b.items = append(b.items, make([]Value, n)...)
	return Value{State: List, Int: int64(start), Nanos: int32(n)}, b.items[start:]
}

// Items returns the items of an array value.
func (b *Batch) Items(v *Value) []Value { return b.items[v.Int : v.Int+int64(v.Nanos)] }

// Keep adopts grown, which is Scratch with more appended, and returns the appended part.
func (b *Batch) Keep(grown []byte) []byte {
	start := len(b.Scratch)
	b.Scratch = grown
	return grown[start:len(grown):len(grown)]
}

// Handled is when a change was first handled, in Unix time.
func (b *Batch) Handled(c *Change) int64 { return cmp.Or(c.Origin.HandledMillis, b.Millis) }
