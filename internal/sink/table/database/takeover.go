package database

import (
	"context"
	"crypto/rand"
)

// take fences any other process of the pipeline.
func (l *link) take(ctx context.Context) error {
	if l.mark.Owner != "" {
		return nil
	}
	owner := rand.Text()
	return l.retry(ctx, func() error {
		return l.watch(ctx, func(ctx context.Context) error { return l.takeAs(ctx, owner) })
	})
}

func (l *link) takeAs(ctx context.Context, owner string) error {
	if err := l.conn.MakeLedger(ctx); err != nil {
		return err
	}
	if err := l.conn.Claim(ctx, l.pipeline); err != nil {
		return err
	}
	found, err := readMark(ctx, l.ledger())
	if err != nil {
		return err
	}
	found.Owner = owner
	found.Commits++
	next := newStoredMark(found.mark)
	if err := l.ledger().write(ctx, file{name: markName, data: next.data}); err != nil {
		return err
	}
	if err := l.conn.Commit(ctx); err != nil {
		return err
	}
	l.mark = next
	return nil
}

// isTakenOver asks through a connection of its own, since this one may be amid a transaction.
func (l *link) isTakenOver(ctx context.Context) bool {
	if l.isFenced {
		return true
	}
	ctx, cancel := context.WithTimeout(ctx, l.watchdog.timeout)
	defer cancel()
	conn, err := l.server.Dial(ctx)
	if err != nil {
		return false
	}
	defer conn.Close()
	found, err := readMark(ctx, ledger{conn, l.pipeline})
	return err == nil && found.Owner != l.mark.Owner && found.Commits > l.mark.Commits
}
