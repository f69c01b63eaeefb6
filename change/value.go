package change

import (
	"bytes"
	"math"
)

// State says whether a Value has content of its column's type.
type State uint8

// The states of a value.
const (
	Present State = iota
	Null
	// Raw is a value that the column's type cannot hold. Bytes is the database's own text.
	Raw
	// Missing is a value that the log does not carry.
	Missing
	// List is a present Array, or an array nested in one.
	List
)

// Likeness is how a masked value of an old row compared with the new one while both were in the clear.
type Likeness uint8

// The likenesses.
const (
	// AsShown says that the two values tell it themselves.
	AsShown Likeness = iota
	Same
	Different
)

// Value is one cell. Its column's Kind says which fields count. Bytes is
// borrowed from the Batch and is valid only as long as the Batch is.
type Value struct {
	State State
	// Reread says that the log left the value out, and that it is the row's present one.
	Reread   bool
	Likeness Likeness
	Nanos    int32
	Int      int64
	Bytes    []byte
}

// Lend makes v a present value of some bytes. It is for hot paths, where assigning a whole Value stalls the processor.
func (v *Value) Lend(bytes []byte) {
	v.State, v.Reread, v.Likeness, v.Nanos, v.Int, v.Bytes = Present, false, AsShown, 0, 0, bytes
}

// FloatValue returns the Value of a Float32 or Float64 column.
func FloatValue(f float64) Value { return Value{Int: int64(math.Float64bits(f))} }

// Float returns the content of a Float32 or Float64 value.
func (v *Value) Float() float64 { return math.Float64frombits(uint64(v.Int)) }

// Equal reports whether two values of a type have the same state and the same content.
func (b *Batch) Equal(t *Type, x, y *Value) bool {
	switch {
	case x.State != y.State:
		return false
	case x.State == Null, x.State == Missing:
		return true
	case x.State == Raw:
		return bytes.Equal(x.Bytes, y.Bytes)
	case x.State == List:
		return b.equalItems(t, b.Items(x), b.Items(y))
	}
	switch t.Kind {
	case Array: // these are items
		return b.Equal(t.Element, x, y)
	case Decimal, Text, Binary, JSON:
		return bytes.Equal(x.Bytes, y.Bytes)
	case DateTime, Instant:
		return x.Int == y.Int && x.Nanos == y.Nanos
	default:
		return x.Int == y.Int
	}
}

func (b *Batch) equalItems(array *Type, x, y []Value) bool {
	if len(x) != len(y) {
		return false
	}
	for i := range x {
		if !b.Equal(array, &x[i], &y[i]) {
			return false
		}
	}
	return true
}

// FillMissing gives a row the values of an older one in place of its Missing ones.
func FillMissing(row, older []Value) {
	for i := range row {
		if row[i].State == Missing {
			row[i] = older[i]
		}
	}
}
