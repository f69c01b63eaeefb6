package postgres

import (
	"context"
	"fmt"
	"sync/atomic"

	"github.com/plainrow/plainrow/internal/external/postgres/wire"
	"github.com/plainrow/plainrow/internal/source/postgres/pgoutput"
)

// follower reads the stream, and is the only part that moves the position along it.
type follower struct {
	at *position
	// stream is nil while there is none. It stays open after the last session, to report the last stored position.
	stream *stream
	// shared shows the stream to other goroutines.
	shared      *atomic.Pointer[stream]
	timeout     *streamTimeout
	transaction transaction
	// hastened is the last position that was stored early because the server waited for it.
	hastened wire.LSN

	relations *relations
	changes   *dispatcher
	columnIDs *columnIDs
	outbox    *outbox
	monitor   *monitor
}

// attach takes a stream that starts at the position.
func (f *follower) attach(s *stream) {
	f.stream = s
	f.shared.Store(s)
	s.received.Store(uint64(f.at.LSN))
	f.outbox.confirmed = s.confirmed
	f.relations.reset()
}

// detach closes the stream, and confirms nothing more.
func (f *follower) detach() {
	f.stream.close()
	f.stream = nil
}

// advanceTo reads the stream up to a position that it is sure to reach.
func (f *follower) advanceTo(ctx context.Context, target wire.LSN) error {
	for f.at.LSN < target {
		if err := f.step(ctx); err != nil {
			return err
		}
	}
	return nil
}

// step reads the stream to the next point between transactions. The end of ctx does not cut a transaction short.
func (f *follower) step(ctx context.Context) error {
	conn := f.stream.conn
	if !f.transaction.open {
		if err := ctx.Err(); err != nil {
			return err
		}
		// Handing on what there is before waiting keeps a quiet stream prompt, with no timer.
		if !conn.Buffered() {
			if err := f.outbox.flush(); err != nil {
				return err
			}
		}
	}
	for {
		frame, err := conn.NextFrame()
		switch {
		case err != nil:
			return explainStreamError(f.at, err)
		case len(frame.Data) > 0:
			err = f.handle(frame)
		case !f.transaction.open:
			err = f.keepAlive(frame)
		}
		if err != nil || !f.transaction.open {
			return err
		}
	}
}

func (f *follower) moveTo(lsn wire.LSN) {
	if lsn > f.at.LSN {
		f.at.LSN = lsn
		f.outbox.noteChange()
		f.stream.received.Store(uint64(lsn))
	}
}

// keepAlive also comes while the server works through log that has nothing for us.
func (f *follower) keepAlive(frame wire.Frame) error {
	f.stream.conn.SetBehind(false)
	f.moveTo(frame.Sent)
	// We report often enough, so the server asks only when it shuts down. It then waits until all is confirmed,
	// and the next commit may be a minute away.
	if frame.Waits && f.hastened != f.at.LSN && f.outbox.state == described {
		f.hastened = f.at.LSN
		return f.outbox.checkpoint(true)
	}
	if !f.monitor.isEndOfLog(f.at.LSN) || f.stream.conn.Buffered() {
		return nil
	}
	return f.outbox.reportCaughtUp()
}

func (f *follower) handle(frame wire.Frame) error {
	kind, body := frame.Data[0], frame.Data[1:]
	switch kind {
	case pgoutput.BeginMessage:
		return f.begin(body, frame.Clock)
	case pgoutput.RelationMessage:
		return f.relations.describe(body, f.transaction.origin.XID)
	case pgoutput.TypeMessage:
		return f.relations.announceType(body)
	case pgoutput.OriginMessage, pgoutput.CustomMessage:
		return nil
	}
	switch {
	case !f.transaction.open:
		return fmt.Errorf("the stream has a message of type %q outside a transaction", kind)
	case kind == pgoutput.CommitMessage:
		return f.commit(body)
	case !f.transaction.admit():
		return nil
	}
	return f.changes.add(&f.transaction, kind, body)
}

func (f *follower) begin(body []byte, serverClock int64) error {
	const behindMicros = 250_000
	begin, err := pgoutput.ParseBegin(body)
	if err != nil {
		return err
	}
	f.stream.conn.SetBehind(serverClock-begin.Clock > behindMicros)
	if err := f.transaction.begin(originOf(begin)); err != nil {
		return err
	}
	f.at.raiseWitness(witnessOf(begin))
	f.columnIDs.reach(wire.LSN(begin.Commit))
	return nil
}

func (f *follower) commit(body []byte) error {
	end, err := pgoutput.ParseCommit(body)
	if err != nil {
		return err
	}
	f.transaction.commit()
	f.timeout.reset()
	f.moveTo(wire.LSN(end))
	f.at.IdleFrom = f.at.LSN
	return f.outbox.endTransaction(f.transaction.origin)
}
