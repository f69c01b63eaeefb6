package iceberg

import (
	"context"
	"fmt"
	"slices"
	"time"
)

const (
	// expiryRounds in the time for which snapshots are kept. Each costs every busy table a commit.
	expiryRounds = 8
	// sweepEvery is also the age at which a file that no snapshot has is surely part of no batch.
	sweepEvery = 24 * time.Hour
)

func (l *lake) isUpkeepDue() bool { return !l.upkeepAt.IsZero() && time.Now().After(l.upkeepAt) }

// keepUp compacts the tables of a batch, which may be nil, and now and then removes what no table needs any more.
func (l *lake) keepUp(ctx context.Context, published *pendingBatch) error {
	if published != nil {
		for _, commit := range published.Commits {
			if err := l.tables[commit.After.Name].compact(ctx, commit.Add); err != nil {
				return fmt.Errorf("cannot compact %s: %w", commit.After.Name, err)
			}
		}
	}
	if !l.upkeepAt.IsZero() && !l.isUpkeepDue() {
		return nil
	}
	now := time.Now()
	l.upkeepAt = now.Add(max(l.options.KeepSnapshots/expiryRounds, time.Second))
	sweeps := now.Sub(l.mark.SweptAt) > sweepEvery
	own := slices.DeleteFunc(l.all(), func(t *liveTable) bool { return t.stored.lossIn(t.remote) != nil })
	err := inParallel(ctx, own, func(ctx context.Context, t *liveTable) error {
		// The rows are right without this, and a user may lack the right to remove files.
		if err := t.removeOld(ctx, now, sweeps); err != nil && ctx.Err() == nil {
			l.log.Warn("cannot remove old snapshots and their files", "table", t.stored.Name.String(), "cause", err)
		}
		return ctx.Err()
	})
	if err != nil || !sweeps {
		return err
	}
	l.mark.SweptAt = now.UTC()
	return setEntry(l.ledger, markEntry, l.mark)
}

func (t *liveTable) removeOld(ctx context.Context, now time.Time, sweeps bool) error {
	// An idle table may have been compacted by another program, and Expire gives way to that.
	if len(t.remote.History) > 1 {
		if err := t.reload(ctx); err != nil || t.stored.lossIn(t.remote) != nil {
			return err
		}
	}
	next, err := t.remote.Expire(ctx, now.Add(-t.options.KeepSnapshots))
	if err != nil {
		return err
	}
	t.remote = next
	if !sweeps {
		return nil
	}
	return t.remote.RemoveOrphans(ctx, now.Add(-sweepEvery))
}
