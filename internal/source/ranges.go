package source

import (
	"encoding/binary"
	"iter"
	"sync"
)

const (
	// roundBytes is what one round of a snapshot aims to read. It waits in memory until all its readers are done.
	roundBytes = 8 << 20
	// FirstStep is the rows in a key range while their size is unknown.
	FirstStep = 1000
)

// RangeBytes is what one reader aims to read in a round.
func (o *Options) RangeBytes() int { return max(roundBytes/o.Parallelism, 4*BlockSize) }

// RowBlock is undecoded rows of a query.
type RowBlock struct{ data []byte }

var rowBlocks = sync.Pool{New: func() any { return &RowBlock{make([]byte, 0, BlockSize)} }}

// NewRowBlock returns an empty block.
func NewRowBlock() *RowBlock { return rowBlocks.Get().(*RowBlock) }

// Add copies a row, unless the block is too full for it.
func (b *RowBlock) Add(row []byte) bool {
	if len(b.data) > 0 && len(b.data)+4+len(row) > BlockSize {
		return false
	}
	b.data = append(binary.LittleEndian.AppendUint32(b.data, uint32(len(row))), row...)
	return true
}

// All lends the rows in order.
func (b *RowBlock) All() iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for rest := b.data; len(rest) > 0; {
			end := 4 + int(binary.LittleEndian.Uint32(rest))
			if !yield(rest[4:end]) {
				return
			}
			rest = rest[end:]
		}
	}
}

// Weight implements Rows.
func (b *RowBlock) Weight() int { return cap(b.data) }

// Release implements Rows.
func (b *RowBlock) Release() {
	if cap(b.data) <= 4*BlockSize {
		b.data = b.data[:0]
		rowBlocks.Put(b)
	}
}

// StreamRows hands on blocks of all the rows that next gives, up to its nil.
func StreamRows(next func() ([]byte, error), emit func(*RowBlock) error) error {
	for block := NewRowBlock(); ; {
		row, err := next()
		if err != nil {
			return err
		}
		if row == nil {
			return emit(block)
		}
		if !block.Add(row) {
			if err := emit(block); err != nil {
				return err
			}
			block = NewRowBlock()
			block.Add(row)
		}
	}
}

// Fetched is the rows of one key range.
type Fetched struct {
	Blocks []*RowBlock
	// Overflowed says that the rows were far larger than expected, and were given up.
	Overflowed  bool
	rows, bytes int
}

// Fetch gathers all the rows that next gives, up to its nil.
func (f *Fetched) Fetch(next func() ([]byte, error), target int) error {
	for {
		row, err := next()
		if row == nil {
			return err
		}
		if f.Overflowed = f.bytes > 4*target; f.Overflowed {
			return nil
		}
		if len(f.Blocks) == 0 || !f.Blocks[len(f.Blocks)-1].Add(row) {
			f.Blocks = append(f.Blocks, NewRowBlock())
			f.Blocks[len(f.Blocks)-1].Add(row)
		}
		f.rows, f.bytes = f.rows+1, f.bytes+4+len(row)
	}
}

// NextStep fits the rows of the next ranges to the size of those just seen.
func NextStep(step, target int, seen ...*Fetched) int {
	const mostGrowth = 8
	next := step * mostGrowth
	for _, f := range seen {
		if f.rows > 0 {
			next = min(next, int(int64(target)*int64(f.rows)/int64(f.bytes)))
		}
	}
	return min(max(1, next), target)
}
