package postgres

import (
	"context"
	"fmt"
	"time"

	"github.com/plainrow/plainrow/internal/source"
	"github.com/plainrow/plainrow/internal/source/postgres/pgoutput"
	"github.com/plainrow/plainrow/internal/source/postgres/wire"
)

// origin is what records say about their transaction.
type origin struct {
	at     wire.LSN
	millis int64
	XID    uint32
}

// transaction is committed before its first message is sent, so its changes go on at once.
type transaction struct {
	origin
	// seen counts its changes on this connection, and handled those on any, which are not handled again.
	seen, handled int
}

func (r *reader) now() origin { return origin{at: r.at.LSN, millis: time.Now().UnixMilli()} }

// step reads the stream to the next point between transactions.
func (r *reader) step(ctx context.Context) error {
	if r.current == nil && ctx.Err() != nil {
		return ctx.Err()
	}
	for {
		// Handing on what there is before waiting keeps a quiet stream prompt, with no timer.
		if r.current == nil && !r.stream.Buffered() {
			if err := r.flush(); err != nil {
				return err
			}
		}
		frame, err := r.stream.NextFrame()
		switch {
		case err != nil:
			return r.explainStreamError(err)
		case len(frame.Data) > 0:
			err = r.handle(frame)
		case r.current == nil:
			r.stream.SetBehind(false)
			r.moveTo(frame.Sent)
			err = r.postIdle()
		}
		if err != nil || r.current == nil {
			return err
		}
	}
}

func (r *reader) moveTo(at wire.LSN) {
	if at > r.at.LSN {
		r.at.LSN, r.moved = at, true
		r.stream.received.Store(uint64(at))
	}
}

func (r *reader) advanceTo(ctx context.Context, target wire.LSN) error {
	for r.at.LSN < target {
		if err := r.step(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (r *reader) catchUp(ctx context.Context) error {
	end, err := r.logEnd()
	if err != nil {
		return err
	}
	return r.advanceTo(ctx, end)
}

func (r *reader) handle(frame wire.Frame) error {
	switch kind, body := frame.Data[0], frame.Data[1:]; kind {
	case pgoutput.BeginMessage:
		return r.beginTransaction(body, frame.Clock)
	case pgoutput.RelationMessage:
		return r.addRelation(body)
	case pgoutput.TypeMessage:
		announced, err := pgoutput.ParseType(body)
		r.announcing = append(r.announcing, announced)
		return err
	case pgoutput.OriginMessage, pgoutput.CustomMessage:
		return nil
	default:
		if r.current == nil {
			return fmt.Errorf("the stream has a message of type %q outside a transaction", kind)
		}
		if kind == pgoutput.CommitMessage {
			return r.commit(body)
		}
		if r.current.seen++; r.current.seen <= r.current.handled {
			return nil
		}
		r.current.handled++
		return r.addChange(kind, body)
	}
}

func (r *reader) beginTransaction(body []byte, serverClock int64) error {
	const epochMillis, behind = 946684800e3, 250_000
	begin, err := pgoutput.ParseBegin(body)
	if err != nil {
		return err
	}
	r.stream.SetBehind(serverClock-begin.Clock > behind)
	if r.current != nil {
		if r.current.seen = 0; r.current.at != wire.LSN(begin.Commit) {
			return fmt.Errorf("the server did not go on with the transaction at %s", r.current.at)
		}
		return nil
	}
	r.begun = transaction{origin: origin{wire.LSN(begin.Commit), begin.Clock/1000 + epochMillis, begin.XID}}
	r.current = &r.begun
	r.at.raiseWitness(witnessOf(begin))
	return nil
}

func (r *reader) commit(body []byte) error {
	end, err := pgoutput.ParseCommit(body)
	if err != nil {
		return err
	}
	r.current, r.patience, r.through = nil, r.options.Timeout, r.current.millis
	r.moveTo(wire.LSN(end))
	r.at.IdleFrom = r.at.LSN
	if r.block != nil && (r.block.continues || len(r.block.data) >= source.BlockSize) {
		return r.flush()
	}
	return nil
}

// settleBefore stores all earlier transactions before the current one may stop the run.
func (r *reader) settleBefore() error {
	if r.current.handled > 1 {
		return nil
	}
	return r.flush()
}

func (r *reader) addChange(kind byte, body []byte) error {
	switch kind {
	case pgoutput.TruncateMessage:
		if err := r.settleBefore(); err != nil {
			return err
		}
		return r.truncate(body)
	case pgoutput.InsertMessage, pgoutput.UpdateMessage, pgoutput.DeleteMessage:
	default:
		return fmt.Errorf("the stream has a message of the unknown type %q", kind)
	}
	oid, tuples, err := pgoutput.RelationOf(body)
	if err != nil {
		return err
	}
	rel, t, err := r.route(oid)
	if t == nil {
		return err
	}
	p := r.tables.pending[t.OID]
	if p != nil {
		r.scans[t.OID].await(r.current.XID)
	}
	if !p.delivers() {
		return nil
	}
	layout, err := r.layoutOf(rel, t)
	if err != nil {
		return err
	}
	if p != nil && !p.Order.fits(layout) {
		r.restartSnapshot(t.OID) // its progress no longer means the same rows
		return nil
	}
	b := r.openBlock()
	// Only an update without its whole old row can lack a value.
	b.add(blockEvent{layout: layout, progress: p, kind: kind, mayLack: kind == pgoutput.UpdateMessage && !rel.Full}, r.current.origin, tuples)
	if len(b.data) < 2*source.BlockSize {
		return nil
	}
	err = r.emitBlock()
	r.openBlock().continues = true
	return err
}

func (r *reader) addTruncate(n name, from origin) {
	r.openBlock().add(blockEvent{truncated: new(r.columnless(n))}, from, nil)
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

// send hands on a checkpoint. A barrier has it stored before anything later is written.
func (r *reader) send(barrier bool) error {
	// The re-read comes first, since the checkpoint must hold what it finds.
	rows, err := r.closeBlock()
	if err != nil {
		return err
	}
	if r.unwitnessed && r.control != nil {
		if _, err := r.witnessReads(); err != nil {
			r.control.Close() // the rows must go on all the same; its next use starts a new session
		}
	}
	unit := source.Unit{
		Rows: rows, Checkpoint: r.checkpoint(), Barrier: barrier,
		Dropped: r.dropped, Through: r.through,
	}
	r.moved, r.through, r.dropped = false, 0, nil
	return r.emit(unit)
}

// emitBlock hands on the open block with no checkpoint.
func (r *reader) emitBlock() error {
	rows, err := r.closeBlock()
	if err != nil {
		return err
	}
	return r.emit(source.Unit{Rows: rows})
}

// closeBlock takes the open block, if there is one, and fills in the values that it lacks.
func (r *reader) closeBlock() (source.Rows, error) {
	block := r.block
	r.block = nil
	if block == nil {
		return nil, nil
	}
	if r.config.NoReread {
		return block, nil
	}
	block, err := r.reread(block)
	if err != nil {
		r.torn = true
		return nil, err
	}
	return block, nil
}
