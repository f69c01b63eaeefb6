package mysql

import (
	"fmt"
	"time"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/source"
	"github.com/plainrow/plainrow/internal/source/mysql/binlog"
	"github.com/plainrow/plainrow/internal/source/mysql/schema"
)

// outputState says whether the tables and the rows that were handed on agree with the position.
type outputState int

const (
	// atPosition is the only state in which a checkpoint may be made.
	atPosition outputState = iota
	// inTransaction lasts from a transaction's first DDL or row until the position has passed it.
	// If the connection is lost in between, it lasts until the transaction has been read again.
	inTransaction
	// inRead lasts from the first row of a snapshot's read until the table's progress covers the last.
	inRead
)

// output gathers rows into units for the pipeline, and gives those their checkpoints.
type output struct {
	options  *source.Options
	lookups  *lookups
	log      *logReader
	tables   *tables
	layouts  *layoutCache
	cascades *cascades
	emit     func(source.Unit) error

	state outputState
	// stale says that the last checkpoint is not the present one.
	stale bool

	// reported holds the definitions whose layouts have been handed on.
	reported map[schema.Name]*schema.Table

	// These wait for the next checkpoint.
	block    *logBlock
	dropped  []string
	initials map[schema.Name]schema.Initials
	// through is the Unix time in milliseconds up to which the log is read, or 0 if that has been reported.
	through int64
}

// stateChanged notes that the position or the tables have changed.
func (o *output) stateChanged() { o.stale = true }

// mayReport reports whether a checkpoint is possible, and would say something new.
func (o *output) mayReport() bool { return o.stale && o.state == atPosition }

func (o *output) openBlock() *logBlock {
	if o.block == nil {
		o.block = newLogBlock(o.options, o.lookups)
	}
	return o.block
}

// addRows hands a large transaction on in pieces, of which only the last has a checkpoint.
func (o *output) addRows(table *loggedTable, kind binlog.Type, body []byte, from *origin) error {
	b := o.openBlock()
	b.add(blockEvent{image: table.image, progress: table.progress, kind: kind}, from, body)
	if b.size < 2*source.BlockSize {
		return nil
	}
	if o.tables.pending.Withholds() {
		o.markPartial(from) // the later pieces may lose rows
	}
	o.block = nil
	o.openBlock().continues = true
	return o.emit(source.Unit{Rows: b})
}

// markPartial notes that the snapshot may stand in for some rows of the transaction that is being committed.
func (o *output) markPartial(from *origin) {
	from.isPartial = true
	if o.block != nil && o.block.endsIn(from) {
		o.block.origins[len(o.block.origins)-1].isPartial = true
	}
}

func (o *output) addTruncate(name schema.Name, from *origin) {
	o.openBlock().add(blockEvent{truncated: o.layouts.columnless(name)}, from, nil)
	o.stateChanged()
}

func (o *output) addDefinition(definition *change.Definition, from *origin) {
	o.openBlock().add(blockEvent{defined: definition}, from, nil)
}

func (o *output) addDropped(name schema.Name) {
	o.dropped = append(o.dropped, name.String())
	o.stateChanged()
}

// endTransaction follows the position's move past a transaction, which was committed at a time.
func (o *output) endTransaction(millis int64) error {
	o.state = atPosition
	o.through = millis
	blockIsDue := o.block != nil && (o.block.continues || o.block.size >= source.BlockSize)
	if blockIsDue || o.dropped != nil || o.owesLayouts() {
		return o.flush()
	}
	return nil
}

// now is the origin of what no transaction has caused.
func (o *output) now() *origin {
	return &origin{Begin: binlog.Begin{Millis: time.Now().UnixMilli()}, start: o.log.at.filePosition, isOwn: true}
}

// beginRead hands on all that must precede the rows of a snapshot, and returns what their blocks share.
// No checkpoint comes with it: the one before the read, or the one after, is what counts.
func (o *output) beginRead(name schema.Name, truncate bool, changed overlay) (*snapshotRead, error) {
	o.state = inRead
	if truncate {
		o.addTruncate(name, o.now())
	}
	read := &snapshotRead{details: o.options.Details, origin: *o.now(), overlay: changed}
	if o.block == nil {
		return read, nil
	}
	block := o.block
	o.block = nil
	return read, o.emit(source.Unit{Rows: block})
}

func (o *output) addRead(block *snapshotBlock) error { return o.emit(source.Unit{Rows: block}) }

// endRead needs the table's progress to cover all rows of the read before the next checkpoint, or to owe a truncate.
func (o *output) endRead() { o.state = atPosition }

// flush hands on what there is, if there is anything.
func (o *output) flush() error {
	if !o.stale && o.block == nil && !o.owesLayouts() {
		return nil
	}
	o.truncateBeforeLayouts()
	return o.checkpoint(false)
}

// checkpoint hands on what there is. A barrier has the checkpoint stored before anything later is written.
func (o *output) checkpoint(barrier bool) error {
	checkpoint, err := o.cascades.checkpoint(o.log)
	if err != nil {
		return err
	}
	unit := source.Unit{
		Checkpoint: checkpoint,
		Barrier:    barrier,
		Through:    o.through,
		Dropped:    o.dropped,
		Layouts:    o.newLayouts(),
	}
	if o.block != nil {
		unit.Rows = o.block
	}
	o.block, o.dropped, o.initials, o.through = nil, nil, nil, 0
	o.stale = false
	if err := o.emit(unit); err != nil {
		return fmt.Errorf("the output has stopped: %w", err)
	}
	return nil
}

// postIdle has the board say that the run has caught up, unless something is still to be handed on.
func (o *output) postIdle() error {
	if o.stale || o.state != atPosition || o.block != nil {
		return nil
	}
	return o.emit(source.Unit{Written: o.options.Board.CaughtUp})
}
