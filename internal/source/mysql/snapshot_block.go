package mysql

import (
	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/source/mysql/row"
	"github.com/plainrow/plainrow/internal/source/snapshot"
)

// snapshotRead is what the blocks of one read share.
type snapshotRead struct {
	details bool
	origin  origin
	overlay overlay
}

// snapshotBlock is rows of a table as they stood at one position. It implements source.Rows.
type snapshotBlock struct {
	read *snapshotRead
	// rows came from a query, and result reads them.
	rows   *snapshot.RowBlock
	result *row.Result
	// fromLog is rows that the window has replaced or added.
	fromLog []*folded
}

func (b *snapshotBlock) Weight() int { return b.rows.Weight() }

func (b *snapshotBlock) Release() { b.rows.Release() }

func (b *snapshotBlock) Decode(into *change.Batch) error {
	origin := b.read.origin.decode(into, b.read.details)
	if err := b.decodeQueried(into, origin); err != nil {
		return err
	}
	for _, f := range b.fromLog {
		cells := into.NewRow(len(f.cells))
		if err := f.decodeOver(into, cells); err != nil {
			return err
		}
		read := change.Change{Op: change.Read, Table: f.image.Table, Row: cells, Origin: origin}
		into.Changes = append(into.Changes, read)
	}
	return nil
}

// decodeQueried leaves out the rows that the window has replaced or deleted.
func (b *snapshotBlock) decodeQueried(into *change.Batch, origin *change.Origin) (err error) {
	var key []byte
	for packet := range b.rows.All() {
		table := b.result.Table
		cells := into.NewRow(len(table.Columns))
		if err := b.result.Split(packet, cells); err != nil {
			return err
		}
		var changed *folded
		if len(b.read.overlay) > 0 {
			key, err = b.result.AppendKey(key[:0], into, cells)
			if err != nil {
				return err
			}
			changed = b.read.overlay[string(key)]
		}
		if changed != nil && !changed.patches {
			continue
		}
		if err := b.result.Decode(into, cells); err != nil {
			return err
		}
		if changed != nil {
			if err := changed.decodeOver(into, cells); err != nil {
				return err
			}
		}
		into.Changes = append(into.Changes, change.Change{Op: change.Read, Table: table, Row: cells, Origin: origin})
	}
	return nil
}
