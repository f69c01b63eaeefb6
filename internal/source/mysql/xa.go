package mysql

import (
	"context"
	"slices"

	"github.com/plainrow/plainrow/internal/source"
	"github.com/plainrow/plainrow/internal/source/mysql/binlog"
)

// keepPrepared holds an XA transaction until its outcome. Nothing of it is
// stored in the state: after a restart it is found again in the log.
func (r *reader) keepPrepared(t *transaction) (err error) {
	held := len(t.rows.memory)
	for _, other := range r.prepared {
		held += len(other.rows.memory)
	}
	if held > 2*spoolMemory && len(t.rows.memory) > 0 {
		err, t.rows.memory = t.rows.spill(nil), nil
	}
	r.forgetPrepared(t.xaID)
	r.prepared[t.xaID] = t
	return err
}

func (r *reader) forgetPrepared(id string) {
	if t := r.prepared[id]; t != nil {
		t.rows.reset()
		delete(r.prepared, id)
	}
}

func (r *reader) discardPrepared() {
	for id := range r.prepared {
		r.forgetPrepared(id)
	}
}

func (r *reader) finishPrepared(ctx context.Context, end *transaction) error {
	if end.outcome == xaRolledBack {
		r.forgetPrepared(end.xaID)
		return nil
	}
	if r.prepared[end.xaID] == nil {
		if len(r.tables.delivering()) == 0 {
			r.window.spoilAll()
			return nil
		}
		if err := r.findPrepared(ctx, end); err != nil {
			return err
		}
	}
	t := r.prepared[end.xaID]
	t.origin = end.origin
	if err := r.commit(ctx, t); err != nil {
		return err
	}
	r.forgetPrepared(end.xaID)
	return nil
}

// findPrepared goes back through the log, a file at a time.
func (r *reader) findPrepared(ctx context.Context, end *transaction) error {
	files, err := r.logFiles()
	if err != nil {
		return err
	}
	for _, until := range slices.Backward(files) {
		from := filePosition{until.File, binlog.FirstOffset}
		if until.reached(end.start) {
			until = end.start
		}
		if err := r.collectPrepared(ctx, from, until); err != nil || r.prepared[end.xaID] != nil {
			return err
		}
	}
	return source.Unusable("the XA transaction %s, committed at %s, was prepared in a log that is purged", end.xaID, end.start)
}

// collectPrepared keeps all transactions that are still prepared at until, so that one pass serves them all.
func (r *reader) collectPrepared(ctx context.Context, from, until filePosition) error {
	a, found := assembler{reader: r, onlyXA: true}, map[string]*transaction{}
	defer a.discard()
	err := r.scanLog(ctx, from, until, func(e *binlog.Event, _ *binlog.Stream, at filePosition) (bool, error) {
		ended, err := a.add(e, at)
		if id := a.current.xaID; ended && id != "" {
			if earlier := found[id]; earlier != nil {
				earlier.rows.reset()
				delete(found, id)
			}
			if a.current.outcome == xaPrepared {
				found[id] = a.take()
			}
		}
		return true, err
	})
	for id, t := range found {
		if err == nil && r.prepared[id] == nil {
			err = r.keepPrepared(t)
		} else {
			t.rows.reset()
		}
	}
	return err
}
