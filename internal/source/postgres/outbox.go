package postgres

import (
	"sync/atomic"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/source"
	"github.com/plainrow/plainrow/internal/source/postgres/row"
	"github.com/plainrow/plainrow/internal/source/snapshot"
)

// outputState says whether the position and the tables describe all that was handed on or is in the open block.
// An open transaction is another reason why they may not, and the follower knows of that.
type outputState uint8

const (
	// described is the only state in which there may be a checkpoint.
	described outputState = iota
	// inTableRows lasts from before a round's first row of a table until its progress covers them all.
	inTableRows
	// blockLost says that a block before the position could not be handed on. It ends the run.
	blockLost
)

// outbox gathers changes into blocks, and hands those on with the checkpoints. All output goes through it.
type outbox struct {
	emit     func(source.Unit) error
	decoding *decoding
	database string
	at       *position
	tables   *tables
	history  *history
	// computer and rereader are nil if missing values stay missing.
	computer *computer
	rereader *rereader
	// emitPiece is handOnPiece, which would be allocated for each block.
	emitPiece func(source.Unit) error
	// confirmed is that of the present stream.
	confirmed *atomic.Uint64

	state outputState
	// block is the open block, or nil.
	block *logBlock
	// changed says that the position or the tables are not those of the last checkpoint.
	changed bool
	// through, dropped and layouts are for the next checkpoint's unit.
	through int64
	dropped []string
	layouts []*change.Table
	spare   []checkpoint
	// cut is the transaction in which the last piece of the block that is being filled has ended, or 0.
	cut uint32
}

// noteChange makes the next flush hand on a checkpoint.
func (o *outbox) noteChange() { o.changed = true }

func (o *outbox) hasBlock() bool { return o.block != nil }

func (o *outbox) openBlock() *logBlock {
	if o.block == nil {
		o.block = newLogBlock(o.decoding)
	}
	return o.block
}

// addRow cuts a block inside a transaction only once it is twice the usual size.
func (o *outbox) addRow(e blockEvent, tuples []byte, in *transaction) error {
	block := o.openBlock()
	block.add(e, tuples)
	if len(block.data) < 2*source.BlockSize {
		return nil
	}
	if o.tables.pending.Withholds() {
		o.markPartial(in) // the later blocks may lose rows
	}
	err := o.emitBlock()
	o.openBlock().continues = true
	return err
}

// markPartial notes that the snapshot may stand in for some changes of the open transaction.
func (o *outbox) markPartial(in *transaction) {
	if in.origin.isPartial {
		return
	}
	if o.block != nil && o.block.endsIn(in.origin.XID) {
		o.block.markPartial(in.origin.XID)
	}
	in.origin.isPartial = true
}

func (o *outbox) addTruncate(n name, from origin) {
	o.openBlock().add(blockEvent{truncated: new(n.in(o.database)), origin: from}, nil)
	o.noteChange()
}

// reportDropped tells later stages that they may forget a table.
func (o *outbox) reportDropped(n name) {
	table := n.in(o.database)
	o.dropped = append(o.dropped, table.String())
}

func (o *outbox) addLayout(table *change.Table) {
	o.layouts = append(o.layouts, table)
	o.noteChange()
}

// endTransaction flushes a block that is full, or that ends a transaction of several blocks.
func (o *outbox) endTransaction(ended origin) error {
	o.through = ended.millis
	if o.block != nil && (o.block.continues || len(o.block.data) >= source.BlockSize) {
		return o.flush()
	}
	return nil
}

// reportCaughtUp tells the board, once all before is written, that the log has no more.
func (o *outbox) reportCaughtUp() error {
	o.through = 0
	if err := o.flush(); err != nil {
		return err
	}
	return o.emit(source.Unit{Written: o.decoding.options.Board.CaughtUp})
}

// beginTableRows hands on all that must precede the rows of a round.
func (o *outbox) beginTableRows(n name, truncate bool, from origin) error {
	o.state = inTableRows
	if truncate {
		o.addTruncate(n, from)
	}
	return o.emitBlock()
}

func (o *outbox) emitTableRows(rows *snapshot.RowBlock, layout *row.Layout, from origin) error {
	return o.emit(source.Unit{Rows: &snapshotBlock{RowBlock: rows, decoding: o.decoding, layout: layout, origin: from}})
}

// endTableRows is for when the table's progress covers the rows that were handed on, or owes a truncate for them.
func (o *outbox) endTableRows() {
	o.state = described
	o.noteChange()
}

// flush hands on the open block with a checkpoint, unless nothing is new.
func (o *outbox) flush() error {
	if !o.changed && o.block == nil {
		return nil
	}
	return o.checkpoint(false)
}

// checkpoint is flush in any case. A barrier has it stored before anything later is written.
func (o *outbox) checkpoint(barrier bool) error {
	// The re-read comes first, since the checkpoint must hold what it finds.
	rows, err := o.closeBlock()
	if err != nil {
		return err
	}
	o.history.witnessOwedReads()
	unit := source.Unit{
		Rows: rows, Checkpoint: o.newCheckpoint(), Barrier: barrier,
		Dropped: o.dropped, Layouts: o.layouts, Through: o.through,
	}
	o.changed = false
	o.through = 0
	o.dropped = nil
	o.layouts = nil
	return o.emit(unit)
}

func (o *outbox) newCheckpoint() *checkpoint {
	// A quiet stream has a checkpoint for each transaction, so they are allocated many at a time.
	if len(o.spare) == 0 {
		o.spare = make([]checkpoint, 64)
	}
	c := &o.spare[0]
	o.spare = o.spare[1:]
	*c = o.tables.checkpoint(*o.at)
	c.confirmed = o.confirmed
	return c
}

// emitBlock hands on the open block with no checkpoint.
func (o *outbox) emitBlock() error {
	rows, err := o.closeBlock()
	if err != nil {
		return err
	}
	return o.emit(source.Unit{Rows: rows})
}

// closeBlock takes the open block, if there is one, and fills in the values that it lacks.
func (o *outbox) closeBlock() (source.Rows, error) {
	block := o.block
	o.block = nil
	if block == nil {
		return nil, nil
	}
	if o.rereader == nil {
		return block, nil
	}
	block, err := o.fill(block)
	if err != nil {
		o.state = blockLost
		return nil, err
	}
	return block, nil
}

// fill returns the last piece of a block, and hands on those before it.
func (o *outbox) fill(block *logBlock) (*logBlock, error) {
	last, err := o.computer.fill(block, func(piece *logBlock) error {
		piece, err := o.rereader.fill(piece, o.emitPiece)
		if err != nil {
			return err
		}
		return o.emitPiece(source.Unit{Rows: piece})
	})
	if err == nil {
		last, err = o.rereader.fill(last, o.emitPiece)
	}
	if err != nil {
		return nil, err
	}
	last.markPartial(o.cut)
	o.cut = 0
	return last, nil
}

// handOnPiece hands on a piece of a block. A snapshot may take rows of a transaction from either side of the cut.
func (o *outbox) handOnPiece(unit source.Unit) error {
	piece := unit.Rows.(*logBlock)
	if len(piece.events) > 0 && o.tables.pending.Withholds() {
		piece.markPartial(o.cut)
		o.cut = piece.events[len(piece.events)-1].origin.XID
		piece.markPartial(o.cut)
	}
	return o.emit(unit)
}
