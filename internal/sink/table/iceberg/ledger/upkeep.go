package ledger

import (
	"context"
	"time"

	"github.com/plainrow/plainrow/internal/base/retry"
	"github.com/plainrow/plainrow/internal/external/iceberg/catalog"
)

const (
	// Expiry is a commit too, so it waits for mostSnapshots. It keeps a few, for a peek that is under way.
	mostSnapshots = 16
	keptSnapshots = 4

	// orphanAge is also the time between two searches for orphans.
	orphanAge = time.Hour

	watchInterval = 2 * time.Second
)

// tidy follows a commit, when no file of this process is on its way. What fails here only takes room.
func (l *Ledger) tidy(ctx context.Context) {
	if len(l.table.History) < mostSnapshots {
		return
	}
	l.table = expire(ctx, l.table)
	if time.Since(l.orphansRemoved) >= orphanAge {
		l.orphansRemoved = time.Now()
		_ = l.table.RemoveOrphans(ctx, time.Now().Add(-orphanAge))
	}
}

// expire returns a version with the same current snapshot. A later one might be another owner's, and a commit on top
// of that would pass the fence.
func expire(ctx context.Context, table *catalog.Table) *catalog.Table {
	if len(table.History) < mostSnapshots {
		return table
	}
	oldestKept := table.History[keptSnapshots-1]
	expired, err := table.Expire(ctx, oldestKept.Time.Add(time.Millisecond))
	if err != nil || len(expired.History) == 0 || expired.History[0].ID != table.History[0].ID {
		return table
	}
	return expired
}

// startWatch looks for a takeover until Close, also while the pipeline stops.
func (l *Ledger) startWatch() {
	ctx, cancel := context.WithCancel(context.WithoutCancel(l.ctx))
	done := make(chan struct{})
	l.stopWatch = func() {
		cancel()
		<-done
	}
	go func() {
		defer close(done)
		for !l.IsFenced() && retry.Sleep(ctx, watchInterval) == nil {
			l.watch(ctx)
		}
	}()
}

// watch also gives a sign of life if no commit has. It shares no version with Commit, which takes the sign for
// another program's commit. The next look makes up for one that fails.
func (l *Ledger) watch(ctx context.Context) {
	table, err := l.loadOwned(ctx)
	if err != nil || !isSignDue(table) {
		return
	}
	select {
	case l.committing <- struct{}{}:
		defer func() { <-l.committing }()
	default:
		return // that commit is a sign too
	}
	table, err = table.Commit(ctx, catalog.Change{Properties: l.properties()})
	if err == nil {
		expire(ctx, table)
	}
}
