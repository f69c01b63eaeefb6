package mysql

import (
	"context"
	"time"

	"github.com/plainrow/plainrow/internal/source"
	"github.com/plainrow/plainrow/internal/source/mysql/binlog"
)

// follower moves the position through the log. Nothing else moves it while the log is open.
type follower struct {
	options *source.Options
	session *session
	log     *logReader
	tables  *tables
	window  *window
	output  *output

	assembler *assembler
	prepared  *preparedXA
	committer *committer
	cascades  *cascadeFollower
}

// step reads the log to the next point between transactions.
func (f *follower) step(ctx context.Context) error {
	if err := f.cascades.prepareLog(ctx); err != nil {
		return err
	}
	for {
		// Handing on what there is before waiting, or before a large transaction, keeps a quiet stream prompt.
		if f.output.mayReport() && (!f.log.stream.Buffered() || f.assembler.isInLargeTransaction()) {
			if err := f.output.flush(); err != nil {
				return err
			}
		}
		e, start, err := f.log.next()
		if err != nil {
			return err
		}
		if e.Type == binlog.Incident && len(f.tables.delivering()) > 0 {
			return source.Unusable("the server reports at %s that changes are missing from its log", start)
		}
		if e.Type == binlog.Incident {
			f.cascades.outdateAll()
		}
		ended, err := f.assembler.add(e, start)
		if err != nil {
			return err
		}
		if ended {
			return f.finish(ctx, &f.assembler.current)
		}
		if !f.assembler.inside {
			return f.passLoneEvent(e)
		}
	}
}

func (f *follower) passLoneEvent(e *binlog.Event) error {
	f.moveOn()
	// The server only sends a heartbeat when it has nothing else. One with more behind it is old.
	if e.Type == binlog.Heartbeat && !f.log.stream.Buffered() {
		return f.output.postIdle()
	}
	return nil
}

func (f *follower) moveOn() {
	if f.log.moveOn() {
		f.output.stateChanged()
	}
}

func (f *follower) advanceTo(ctx context.Context, target filePosition) error {
	for !f.log.at.reached(target) {
		if err := f.step(ctx); err != nil {
			return err
		}
	}
	return nil
}

// catchUp reads the log to where it ends at the time of the call.
func (f *follower) catchUp(ctx context.Context) error {
	asked := time.Now()
	end, err := f.session.logEnd()
	if err != nil {
		return err
	}
	if err := f.advanceTo(ctx, end); err != nil {
		return err
	}
	f.output.through = max(f.output.through, asked.UnixMilli())
	return nil
}

// finish acts on a transaction that has ended, and moves past it.
func (f *follower) finish(ctx context.Context, t *transaction) (err error) {
	// A prepared transaction is taken out of t.
	id, millis, temporary := t.origin.ID, t.origin.Millis, t.temporary
	switch t.outcome {
	case committed:
		err = f.committer.commit(ctx, t)
	case rolledBack:
		err = f.committer.applyWrites(ctx, t) // a table without transactions keeps what a statement wrote
	case xaPrepared:
		err = f.prepared.keep(f.assembler.take())
	case xaCommitted:
		err = f.commitPrepared(ctx, t)
	case xaRolledBack:
		f.prepared.forget(t.xaID)
	case undecided:
	}
	if err != nil {
		return err
	}
	f.log.pass(id, temporary)
	f.cascades.recent.endTransaction(f.log.transactions)
	f.moveOn()
	return f.output.endTransaction(millis)
}

// commitPrepared gives the rows of an XA transaction the position of its commit.
func (f *follower) commitPrepared(ctx context.Context, end *transaction) error {
	if !f.prepared.has(end.xaID) && len(f.tables.delivering()) == 0 {
		f.window.spoilAll() // only a read that is under way could have wanted its rows
		f.cascades.outdateAll()
		return nil
	}
	t, err := f.prepared.find(ctx, end)
	if err != nil {
		return err
	}
	t.origin = end.origin
	if err := f.committer.commit(ctx, t); err != nil {
		return err
	}
	f.prepared.forget(end.xaID)
	return nil
}
