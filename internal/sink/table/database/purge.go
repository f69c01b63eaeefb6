package database

import (
	"context"
	"maps"
	"slices"
	"time"
)

// purgeGrace is how long the end of a run waits for a purge, so that short runs purge too.
const purgeGrace = 2 * time.Second

// startPurging has a Purger look after the pipeline's tables, beside the run.
func startPurging(l *link) (stop func()) {
	purger, purges := l.server.(Purger)
	if !purges || purger.PurgeEvery() == 0 {
		return func() {}
	}
	ctx, cancel := context.WithCancel(context.Background())
	running, askToStop := context.WithCancel(ctx)
	done := make(chan struct{})
	go func() {
		defer close(done)
		for {
			err := purge(ctx, l.server, purger, l.pipeline)
			if err != nil && ctx.Err() == nil {
				l.log.Warn("deleted rows could not be purged, which is tried again later",
					"output", l.name, "cause", err)
			}
			select {
			case <-running.Done():
				return
			case <-time.After(purger.PurgeEvery()):
			}
		}
	}()
	return func() {
		askToStop()
		defer time.AfterFunc(purgeGrace, cancel).Stop()
		<-done
		cancel()
	}
}

func purge(ctx context.Context, server Server, purger Purger, pipeline string) error {
	conn, err := server.Dial(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	replicas, err := readReplicas(ctx, ledger{conn, pipeline})
	if err != nil {
		return err
	}
	names := map[Name]bool{}
	for _, r := range replicas {
		names[r.Name] = true
	}
	// The order is random, so that runs which are too short for all tables still reach each in time.
	return purger.Purge(ctx, slices.Collect(maps.Keys(names)))
}
