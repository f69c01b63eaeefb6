package oracle

import (
	"strconv"
	"time"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/source"
)

// logBlock is committed changes. They are decoded before they are handed on,
// since their keys are needed here, and decoding is far faster than LogMiner.
type logBlock struct {
	change.Batch
	size int
}

func (b *logBlock) Weight() int { return b.size }

func (b *logBlock) Decode(into *change.Batch) error {
	into.Changes = append(into.Changes, b.Changes...)
	return nil
}

func (*logBlock) Release() {}

// output gathers changes, and hands them on in units.
type output struct {
	options *source.Options
	state   *state
	emit    func(source.Unit) error

	// block is the changes that are not handed on yet, and dropped names the tables that are gone after them.
	block   *logBlock
	dropped []string
	// exact is the last point in block that a checkpoint describes, if there is one.
	exact exactPoint
	// millis is the time of the last commit.
	millis int64
}

// exactPoint is a checkpoint that follows the first changes of a block.
type exactPoint struct {
	checkpoint *checkpoint
	changes    int
}

func (o *output) open() *logBlock {
	if o.block == nil {
		o.block = new(logBlock)
	}
	return o.block
}

func (o *output) add(c change.Change) {
	const perChange, perValue = 200, 40
	b := o.open()
	b.Changes = append(b.Changes, c)
	b.size += perChange
	for _, cells := range [][]change.Value{c.Row, c.Before} {
		for i := range cells {
			b.size += perValue + 2*len(cells[i].Bytes)
		}
	}
}

func (o *output) addTruncate(n name, from *change.Origin) {
	o.add(change.Change{Op: change.Truncate, Table: new(n.columnless(o.state.at.Database)), Origin: from})
}

// addGone voids the rows of a table that no longer has its name, and has the state and the pipeline forget it.
func (o *output) addGone(n name) {
	if o.state.tables.hasOutput(n) {
		o.addTruncate(n, o.here())
	}
	o.state.tables.forget(n)
	gone := n.columnless(o.state.at.Database)
	o.dropped = append(o.dropped, gone.String())
}

// emitBlock hands on all that is gathered, in a unit that may have more to say.
func (o *output) emitBlock(unit source.Unit) error {
	if o.block != nil {
		unit.Rows = o.block
	}
	unit.Dropped = o.dropped
	o.block, o.dropped, o.exact = nil, nil, exactPoint{}
	return o.emit(unit)
}

// send is emitBlock with a checkpoint, and with the layouts that are new.
func (o *output) send(unit source.Unit) error {
	unit.Checkpoint = o.state.checkpoint()
	unannounced := o.state.tables.unannounced
	if o.options.Layouts {
		for _, n := range sortedNames(unannounced) {
			unit.Layouts = append(unit.Layouts, o.state.layout(n).Table)
		}
	}
	clear(unannounced)
	return o.emitBlock(unit)
}

// markExact notes that the state describes the output.
func (o *output) markExact() error {
	if o.open().size >= source.BlockSize || o.exact.checkpoint == nil {
		if err := o.send(source.Unit{Through: o.millis}); err != nil {
			return err
		}
	}
	o.exact = exactPoint{checkpoint: o.state.checkpoint(), changes: len(o.open().Changes)}
	return nil
}

// sendExact hands on the changes up to the exact point, and drops the others.
func (o *output) sendExact() error {
	if o.exact.checkpoint == nil {
		return nil
	}
	o.block.Changes = o.block.Changes[:o.exact.changes]
	return o.emitBlock(source.Unit{Checkpoint: o.exact.checkpoint})
}

func (o *output) isLarge() bool { return o.open().size >= 4*source.BlockSize }

// emitIfLarge hands on a part of a large transaction. What precedes that goes first, with its checkpoint.
func (o *output) emitIfLarge() error {
	if !o.isLarge() {
		return nil
	}
	if o.exact.changes > 0 {
		rest := &logBlock{size: o.block.size}
		rest.Changes = o.block.Changes[o.exact.changes:]
		if err := o.sendExact(); err != nil {
			return err
		}
		o.block = rest
	}
	return o.emitBlock(source.Unit{})
}

// here is the origin of what stands at the position.
func (o *output) here() *change.Origin {
	at := &o.state.at
	origin := &change.Origin{Position: at.text(at.SCN + 1), Millis: time.Now().UnixMilli()}
	if o.options.Details {
		null := change.Value{State: change.Null}
		origin.Details = []change.Value{null, {Bytes: strconv.AppendInt(nil, at.SCN, 10)}, null, null, null, null}
	}
	return origin
}
