package change

import "math"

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

// Value is one cell. Its column's Kind says which fields count. Bytes is
// borrowed from the Batch and is valid only as long as the Batch is.
type Value struct {
	State State
	// Reread says that the log left the value out, and that it is the row's present one.
	Reread bool
	Nanos  int32
	Int    int64
	Bytes  []byte
}

// Lend makes v a present value of some bytes. It is for hot paths, where assigning a whole Value stalls the processor.
func (v *Value) Lend(bytes []byte) {
	v.State, v.Reread, v.Nanos, v.Int, v.Bytes = Present, false, 0, 0, bytes
}

// FloatValue returns the Value of a Float32 or Float64 column.
func FloatValue(f float64) Value { return Value{Int: int64(math.Float64bits(f))} }

// Float returns the content of a Float32 or Float64 value.
func (v *Value) Float() float64 { return math.Float64frombits(uint64(v.Int)) }

// FillMissing gives a row the values of an older one in place of its Missing ones.
func FillMissing(row, older []Value) {
	for i := range row {
		if row[i].State == Missing {
			row[i] = older[i]
		}
	}
}
