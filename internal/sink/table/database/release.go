package database

import (
	"context"

	"github.com/plainrow/plainrow/internal/sink"
)

// Release is for a pipeline that has ended for good. Others may then have its tables, once those are empty.
// Its shards stay in the ledger, so that a merged table keeps the columns and types that their rows need.
func (d *Destination) Release(ctx context.Context, session *sink.Session, pipeline string) error {
	c, err := d.connect(ctx, session)
	if err != nil {
		return err
	}
	l := c.link
	var found storedMark
	err = l.look(ctx, func(ctx context.Context) (err error) {
		found, err = readMark(ctx, l.ledger())
		return err
	})
	if err != nil || found.Pipeline != pipeline {
		return err
	}
	if err := l.take(ctx); err != nil {
		return err
	}
	next := l.mark.mark
	next.Pending, next.Segments = nil, 0
	return l.retire(ctx, next, func(r *replica) bool { return !r.isMerged() })
}

// retire commits a mark with some replicas retired, and with no pending batch.
func (l *link) retire(ctx context.Context, next mark, goes func(*replica) bool) error {
	return l.retry(ctx, func() error {
		replicas, err := readReplicas(ctx, l.ledger())
		if err != nil {
			return err
		}
		t := &transaction{link: l, registry: newRegistry(replicas)}
		for _, r := range replicas {
			if goes(r) {
				t.registry.retire(r)
			}
		}
		return t.commit(ctx, next, func(ctx context.Context, l ledger) error { return l.remove(ctx, pendingPrefix) })
	})
}
