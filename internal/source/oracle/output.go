package oracle

import (
	"strconv"
	"time"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/source"
	"github.com/plainrow/plainrow/internal/source/oracle/miner"
)

// logBlock is committed changes. The reader decodes them itself, since it needs their keys, and is far faster than LogMiner.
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

// output is the changes that are not handed on yet.
type output struct {
	block *logBlock
	// exact is the checkpoint after the block's first kept changes. It is nil if some from beyond it are handed on.
	exact *checkpoint
	kept  int
	// millis is the time of the last commit.
	millis int64
	// dropped names the tables that are gone after the block.
	dropped []string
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
	b.Changes, b.size = append(b.Changes, c), b.size+perChange
	for _, cells := range [][]change.Value{c.Row, c.Before} {
		for i := range cells {
			b.size += perValue + 2*len(cells[i].Bytes)
		}
	}
}

func (r *reader) emitBlock(unit source.Unit) error {
	if r.out.block != nil {
		unit.Rows = r.out.block
	}
	unit.Dropped = r.out.dropped
	r.out = output{millis: r.out.millis}
	return r.emit(unit)
}

// send hands on a checkpoint. A barrier has it stored before anything later is written.
func (r *reader) send(unit source.Unit) error {
	unit.Checkpoint = r.checkpoint()
	return r.emitBlock(unit)
}

// markExact notes that the position describes the output.
func (r *reader) markExact() error {
	if r.out.open().size >= source.BlockSize || r.out.exact == nil {
		if err := r.send(source.Unit{Through: r.out.millis}); err != nil {
			return err
		}
	}
	r.out.exact, r.out.kept = r.checkpoint(), len(r.out.open().Changes)
	return nil
}

// settle hands on all that precedes a transaction which stops the run.
func (r *reader) settle() error {
	if r.out.exact == nil {
		return nil
	}
	r.out.block.Changes = r.out.block.Changes[:r.out.kept]
	return r.emitBlock(source.Unit{Checkpoint: r.out.exact})
}

// relieve hands on a part of a large transaction.
func (r *reader) relieve() error {
	if r.out.open().size < 4*source.BlockSize {
		return nil
	}
	if r.out.exact != nil && r.out.kept > 0 {
		rest := &logBlock{size: r.out.block.size}
		rest.Changes = r.out.block.Changes[r.out.kept:]
		if err := r.settle(); err != nil {
			return err
		}
		r.out.block = rest
	}
	return r.emitBlock(source.Unit{})
}

func (r *reader) addTruncate(n name, from *change.Origin) {
	r.out.add(change.Change{Op: change.Truncate, Table: new(n.columnless(r.at.Database)), Origin: from})
}

// forget lets go of a table that no longer has its name, and has the rest of the pipeline do so after its t.
func (r *reader) forget(n name) {
	r.tables.define(n, nil)
	delete(r.tables.known.Left, n)
	delete(r.scans, n)
	gone := n.columnless(r.at.Database)
	r.out.dropped = append(r.out.dropped, gone.String())
}

// here is the origin of what stands at the position.
func (r *reader) here() *change.Origin {
	o := &change.Origin{Position: r.at.text(r.at.SCN + 1), Millis: time.Now().UnixMilli()}
	if r.options.Details {
		null := change.Value{State: change.Null}
		o.Details = []change.Value{null, {Bytes: strconv.AppendInt(nil, r.at.SCN, 10)}, null, null, null, null}
	}
	return o
}

// originOf gives a row of a transaction its own details, if any are wanted.
func (d *delivery) originOf(row *miner.Row) *change.Origin {
	if !d.options.Details {
		return d.origin
	}
	o := *d.origin
	o.Details = []change.Value{
		{Bytes: d.end.XID}, {Bytes: strconv.AppendInt(nil, row.SCN, 10)}, {Bytes: strconv.AppendInt(nil, d.end.SCN, 10)},
		{Bytes: row.Record}, {Bytes: row.RowID}, {Int: row.Thread},
	}
	return &o
}
