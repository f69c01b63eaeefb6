package mysql

import (
	"context"
	"fmt"
	"time"

	"github.com/plainrow/plainrow/internal/source"
	"github.com/plainrow/plainrow/internal/source/mysql/binlog"
	"github.com/plainrow/plainrow/internal/source/mysql/row"
	"github.com/plainrow/plainrow/internal/source/mysql/schema"
	"github.com/plainrow/plainrow/internal/source/mysql/wire"
)

// step reads the log to the next point between transactions.
func (r *reader) step(ctx context.Context) error {
	for {
		// Handing on what there is before waiting, or before a large transaction, keeps a quiet stream prompt, with no timer.
		if r.moved && !r.torn && (!r.stream.Buffered() || r.assembler.active && r.assembler.current.rows.size() > source.BlockSize) {
			if err := r.flush(); err != nil {
				return err
			}
		}
		at := streamPosition(r.stream)
		e, err := r.stream.Next()
		if err != nil {
			if err = r.explainLogError(err); r.transactions == 0 && r.options.Start.Mode == source.StartPosition && !wire.IsLost(err) {
				return fmt.Errorf("%w; is the position the source_position of a record?", err)
			}
			return err
		}
		if e.Type == binlog.Incident && len(r.tables.delivering()) > 0 {
			return source.Unusable("the server reports at %s that changes are missing from its log", at)
		}
		if e.MarksServerStart() {
			r.temporary = nil
		}
		if e.Type == binlog.PreviousGTIDs && r.gtids == nil && r.server.hasGTIDs() {
			if err := r.learnGTIDsAtFileStart(e); err != nil {
				return err
			}
		}
		if ended, err := r.assembler.add(e, at); err != nil {
			return err
		} else if ended {
			return r.finish(ctx, &r.assembler.current)
		}
		if !r.assembler.active {
			if r.moveOn(); e.Type == binlog.Heartbeat {
				return r.postIdle()
			}
			return nil
		}
	}
}

func (r *reader) advanceTo(ctx context.Context, target filePosition) error {
	for !r.at.reached(target) {
		if err := r.step(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (r *reader) catchUp(ctx context.Context) error {
	asked := time.Now()
	end, err := r.logEnd()
	if err == nil {
		err = r.advanceTo(ctx, end)
	}
	if err == nil {
		r.through = max(r.through, asked.UnixMilli())
	}
	return err
}

func (r *reader) moveOn() {
	if at := streamPosition(r.stream); at != r.at.filePosition {
		r.at.filePosition, r.at.FileCreated, r.moved = at, r.stream.FileCreated, true
		r.at.ByGTID = r.at.ByGTID && !at.reached(r.byGTIDUntil)
	}
}

// finish acts on a transaction that has ended, and moves past it.
func (r *reader) finish(ctx context.Context, t *transaction) (err error) {
	id, millis, temporary := t.ID, t.Millis, t.temporary
	switch t.outcome {
	case committed:
		err = r.commit(ctx, t)
	case rolledBack:
		err = r.applyWrites(ctx, t) // a table without transactions keeps what a statement wrote
	case xaPrepared:
		err = r.keepPrepared(r.assembler.take())
	default:
		err = r.finishPrepared(ctx, t)
	}
	if err != nil {
		return err
	}
	if id.Number == 0 {
		r.gtids = nil
	} else if r.gtids != nil {
		r.gtids.Add(id)
	}
	r.transactions, r.through = r.transactions+1, millis
	r.temporary = temporary
	r.moveOn()
	r.torn = false
	if r.dropped != nil || r.block != nil && (r.block.continues || r.block.size >= source.BlockSize) {
		return r.flush()
	}
	return nil
}

// commit does all that may need the server before it hands on the first row,
// so that a lost connection never leaves half a transaction behind.
func (r *reader) commit(ctx context.Context, t *transaction) error {
	if err := r.learnModels(ctx, t.ddl); err != nil {
		return err
	}
	if err := r.applyWrites(ctx, t); err != nil {
		return err
	}
	for i, statement := range t.ddl {
		statement.Place = t.place(i)
		if err := r.applyDDL(statement, t); err != nil {
			return err
		}
	}
	for _, name := range t.shared {
		if err := r.checkSharers(name, r.tables.sharers(name), t.start); err != nil {
			return err
		}
	}
	for _, table := range t.tables {
		if err := r.route(ctx, table); err != nil {
			return err
		}
	}
	if err := r.checkCascades(ctx, t); err != nil {
		return err
	}
	for _, table := range t.tables {
		// A cascade may have begun a table's snapshot anew.
		table.progress = r.tables.pending[table.name]
		table.emits = table.emits && table.progress.delivers()
	}
	r.torn = true
	return t.rows.each(func(kind binlog.Type, number int, body []byte) error {
		table := t.tables[number]
		if r.window != nil {
			r.window.record(table, kind, body, r.transactions+1)
		}
		if !table.emits {
			return nil
		}
		return r.addRows(t, table.image, table.progress, kind, body)
	})
}

func (r *reader) addRows(t *transaction, image *row.Image, p *progress, kind binlog.Type, body []byte) error {
	b := r.openBlock()
	b.add(blockEvent{image: image, progress: p, kind: kind}, &t.origin, body)
	if b.size < 2*source.BlockSize {
		return nil
	}
	r.block = nil
	r.openBlock().continues = true
	return r.emit(source.Unit{Rows: b})
}

func (r *reader) addTruncate(name schema.Name, at *origin) {
	r.openBlock().add(blockEvent{truncated: r.layouts.truncated(r.System(), name)}, at, nil)
	r.moved = true
}

func (r *reader) openBlock() *logBlock {
	if r.block == nil {
		r.block = newLogBlock(r.Source)
	}
	return r.block
}

func (r *reader) flush() error {
	if !r.moved && r.block == nil {
		return nil
	}
	return r.send(false)
}

// barrier flushes, and has the checkpoint stored before anything later is written.
func (r *reader) barrier() error { return r.send(true) }

func (r *reader) send(barrier bool) error {
	unit := source.Unit{Checkpoint: r.checkpoint(), Barrier: barrier, Through: r.through}
	if r.block != nil {
		unit.Rows = r.block
	}
	unit.Dropped, r.dropped = r.dropped, nil
	r.block, r.moved, r.through = nil, false, 0
	if err := r.emit(unit); err != nil {
		return fmt.Errorf("the output has stopped: %w", err)
	}
	return nil
}
