package snapshot

import (
	"encoding/binary"
	"iter"
	"sync"

	"github.com/plainrow/plainrow/internal/source"
)

// lengthBytes is the size of the length before each row of a block.
const lengthBytes = 4

// RowBlock is undecoded rows of a query. With a Decode method, it makes a source.Rows.
type RowBlock struct{ data []byte }

var rowBlocks = sync.Pool{New: func() any { return &RowBlock{make([]byte, 0, source.BlockSize)} }}

// NewRowBlock returns an empty block.
func NewRowBlock() *RowBlock { return rowBlocks.Get().(*RowBlock) }

// Add copies a row, unless the block is too full for it. An empty block takes a row of any size.
func (b *RowBlock) Add(row []byte) bool {
	if len(b.data) > 0 && len(b.data)+lengthBytes+len(row) > source.BlockSize {
		return false
	}
	b.data = binary.LittleEndian.AppendUint32(b.data, uint32(len(row)))
	b.data = append(b.data, row...)
	return true
}

// All lends the rows in order.
func (b *RowBlock) All() iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for rest := b.data; len(rest) > 0; {
			end := lengthBytes + int(binary.LittleEndian.Uint32(rest))
			if !yield(rest[lengthBytes:end]) {
				return
			}
			rest = rest[end:]
		}
	}
}

// Weight implements source.Rows.
func (b *RowBlock) Weight() int { return cap(b.data) }

// Release implements source.Rows.
func (b *RowBlock) Release() {
	if source.WorthReusing(b.data) {
		b.data = b.data[:0]
		rowBlocks.Put(b)
	}
}

// EmitFunc takes a block for good.
type EmitFunc = func(*RowBlock) error

// Packer gathers rows into blocks, and hands on each that is full.
type Packer struct {
	emit  EmitFunc
	block *RowBlock
}

// NewPacker returns a Packer that gives its blocks to emit.
func NewPacker(emit EmitFunc) *Packer { return &Packer{emit: emit, block: NewRowBlock()} }

// Add copies a row.
func (p *Packer) Add(row []byte) error {
	if p.block.Add(row) {
		return nil
	}
	full := p.block
	p.block = NewRowBlock()
	p.block.Add(row)
	return p.emit(full)
}

// Finish hands on the last block, even an empty one.
func (p *Packer) Finish() error { return p.emit(p.block) }

// StreamRows hands on blocks of all the rows that next gives, up to its nil.
func StreamRows(next func() ([]byte, error), emit EmitFunc) error {
	packer := NewPacker(emit)
	for {
		row, err := next()
		if err != nil {
			return err
		}
		if row == nil {
			return packer.Finish()
		}
		if err := packer.Add(row); err != nil {
			return err
		}
	}
}
