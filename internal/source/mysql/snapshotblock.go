package mysql

import (
	"encoding/binary"
	"sync"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/source/mysql/row"
)

// snapshotBlock is rows of a table as they stood at one position. It implements source.Rows.
type snapshotBlock struct {
	*snapshotRead
	result *row.Result
	// data is rows of a result, each with its length in front.
	data []byte
	// fromLog is rows that the window has replaced or added.
	fromLog []*folded
}

// snapshotRead is what the blocks of one read share.
type snapshotRead struct {
	source  *Source
	origin  origin
	overlay overlay
}

var snapshotBlocks = sync.Pool{New: func() any { return &snapshotBlock{data: make([]byte, 0, blockSize)} }}

func newSnapshotBlock(result *row.Result) *snapshotBlock {
	b := snapshotBlocks.Get().(*snapshotBlock)
	b.result = result
	return b
}

func (b *snapshotBlock) hasRoom(packet []byte) bool {
	return len(b.data) == 0 || len(b.data)+4+len(packet) <= blockSize
}

func (b *snapshotBlock) add(packet []byte) {
	b.data = append(binary.LittleEndian.AppendUint32(b.data, uint32(len(packet))), packet...)
}

func (b *snapshotBlock) Weight() int { return cap(b.data) }

func (b *snapshotBlock) Release() {
	if cap(b.data) <= 4*blockSize {
		*b = snapshotBlock{data: b.data[:0]}
		snapshotBlocks.Put(b)
	}
}

func (b *snapshotBlock) Decode(into *change.Batch) error {
	origin := b.source.newOrigin(into, &b.origin)
	var key []byte
	for rest := b.data; len(rest) > 0; {
		size := 4 + int(binary.LittleEndian.Uint32(rest))
		cells := into.NewRow(len(b.result.Table.Columns))
		err := b.result.Split(rest[4:size], cells)
		if rest = rest[size:]; err == nil && len(b.overlay) > 0 {
			key, err = b.result.AppendKey(key[:0], into, cells)
		}
		changed := b.overlay[string(key)]
		if err == nil && changed != nil && !changed.patches {
			continue
		}
		if err == nil {
			err = b.result.Decode(into, cells)
		}
		if err == nil && changed != nil {
			err = changed.decodeOver(into, cells)
		}
		if err != nil {
			return err
		}
		into.Changes = append(into.Changes, change.Change{Op: change.Read, Table: b.result.Table, Row: cells, Origin: origin})
	}
	for _, f := range b.fromLog {
		cells := into.NewRow(len(f.cells))
		if err := f.decodeOver(into, cells); err != nil {
			return err
		}
		into.Changes = append(into.Changes, change.Change{Op: change.Read, Table: f.image.Table, Row: cells, Origin: origin})
	}
	return nil
}

// decodeOver replaces the values that the log has.
func (f *folded) decodeOver(b *change.Batch, values []change.Value) error {
	cells := b.NewRow(len(f.cells))
	copy(cells, f.cells)
	if err := f.image.Decode(b, cells); err != nil {
		return err
	}
	for i, v := range cells {
		if v.State != change.Missing {
			values[i] = v
		}
	}
	return nil
}
