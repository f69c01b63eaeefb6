package mysql

import (
	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/source"
	"github.com/plainrow/plainrow/internal/source/mysql/row"
)

// snapshotBlock is rows of a table as they stood at one position. It implements source.Rows.
type snapshotBlock struct {
	*source.RowBlock
	*snapshotRead
	result *row.Result
	// fromLog is rows that the window has replaced or added.
	fromLog []*folded
}

// snapshotRead is what the blocks of one read share.
type snapshotRead struct {
	source  *Source
	origin  origin
	overlay overlay
}

func (b *snapshotBlock) Decode(into *change.Batch) error {
	origin := b.source.newOrigin(into, &b.origin)
	var key []byte
	for packet := range b.All() {
		cells := into.NewRow(len(b.result.Table.Columns))
		err := b.result.Split(packet, cells)
		if err == nil && len(b.overlay) > 0 {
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
