package database

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/sink"
	"github.com/plainrow/plainrow/internal/sink/table"
)

// writer turns payloads and schema changes into the steps of a batch.
type writer struct {
	committer *committer
	source    *sink.Source
	flags     stepFlags

	// layouts has the latest of each source table.
	layouts map[string]*change.Table
	// emptied has the tables whose Truncate has come in this run.
	emptied map[string]bool
	settler *settler
	// stopPurging may be called more than once.
	stopPurging func()
}

func newWriter(c *committer, run *sink.Run, options sink.Options) *writer {
	w := &writer{
		committer: c,
		source:    run.Source,
		layouts:   map[string]*change.Table{},
		emptied:   map[string]bool{},
		settler:   newSettler(),
	}
	w.stopPurging = startPurging(c.link)
	if run.Source == nil {
		w.flags |= isFromEvents
	}
	if options.KeepsDeleted {
		w.flags |= keepsDeleted
	}
	return w
}

func (w *writer) ID() string { return w.committer.link.mark.Output }

// Mark implements sink.Marker.
func (w *writer) Mark() int64 { return w.committer.mark() }

func (*writer) MayRepeat() bool { return false }

// IsBehind implements sink.Pacer.
func (w *writer) IsBehind(ctx context.Context) (bool, error) { return w.committer.feeder.isBehind(ctx) }

func (w *writer) Due() bool {
	// A commit also shows whether this process was taken over.
	const longestSilence = 5 * time.Second
	return w.settler.isDue() || time.Since(w.committer.committedAt) > longestSilence
}

func (w *writer) Layout(name string) *change.Table { return w.layouts[name] }

func (w *writer) step(kind stepKind, layout *table.Layout) step {
	s := step{kind: kind, flags: w.flags, layout: layout}
	if kind == loadRows || w.source == nil {
		return s
	}
	if w.source.ReadsAgain(layout.Namespace(), layout.Name) && !w.emptied[layout.String()] {
		s.flags |= isReadAgain
	}
	if w.source.FollowsRewrites(layout.Namespace(), layout.Name) {
		s.flags |= followsRewrites
	}
	return s
}

func (w *writer) define(ctx context.Context, kind stepKind, of *change.Table) error {
	layout, err := table.NewLayout(of)
	if err != nil {
		return err
	}
	return w.committer.add(ctx, w.step(kind, layout))
}

func (w *writer) Alter(ctx context.Context, alteration change.SchemaChange) error {
	if alteration.After == nil {
		delete(w.layouts, alteration.Before.String())
		return w.define(ctx, retireTable, alteration.Before)
	}
	if err := w.makeWayForKey(ctx, alteration); err != nil {
		return err
	}
	w.layouts[alteration.After.String()] = alteration.After
	return w.define(ctx, alterTable, alteration.After)
}

// makeWayForKey is for the first shard that brings a new key. The others that are to be read again are emptied now,
// since their own Truncates may come only after this one's rows.
func (w *writer) makeWayForKey(ctx context.Context, alteration change.SchemaChange) error {
	target := alteration.After.Destination()
	if target.Shard == "" || w.source == nil || alteration.Before == nil {
		return nil
	}
	if slices.Equal(keyNames(alteration.Before), keyNames(alteration.After)) {
		return nil
	}
	for name, shard := range w.layouts {
		place := shard.Destination()
		isNeighbour := place.Namespace == target.Namespace && place.Name == target.Name
		if !isNeighbour || w.emptied[name] || !w.source.ReadsAgain(shard.Namespace(), shard.Name) {
			continue
		}
		if err := w.define(ctx, emptyTable, shard); err != nil {
			return err
		}
	}
	return nil
}

func keyNames(layout *change.Table) (names []string) {
	for _, i := range layout.Key {
		names = append(names, layout.Columns[i].Name)
	}
	return names
}

func (w *writer) Write(ctx context.Context, payload sink.Payload) error {
	for run := range payload.(*table.Payload).Runs {
		if len(run.Records) == 0 {
			if err := w.truncate(ctx, run.Layout); err != nil {
				return err
			}
			continue
		}
		if run.HasReads {
			w.settler.sawReads(run.Layout.String())
		}
		s := w.step(loadRows, run.Layout)
		s.records, s.hasReads = run.Records, run.HasReads
		if err := w.committer.add(ctx, s); err != nil {
			return err
		}
	}
	return nil
}

func (w *writer) truncate(ctx context.Context, of *table.Layout) error {
	s := w.step(emptyTable, of)
	name := of.String()
	held := w.layouts[name]
	if held != nil {
		w.layouts[name] = table.WithoutIDs(held)
	}
	w.emptied[name] = true
	return w.committer.add(ctx, s)
}

// share is that of a checkpoint whose batch is pending.
type share struct {
	Batch int64 `json:"batch"`
}

func (w *writer) Restore(ctx context.Context, unfinished json.RawMessage) error {
	var stored share
	if unfinished != nil {
		if err := json.Unmarshal(unfinished, &stored); err != nil {
			return err
		}
	}
	if err := w.committer.restore(ctx, stored.Batch); err != nil {
		return err
	}
	clear(w.layouts)
	replicas := w.committer.replicas()
	for _, r := range replicas {
		if !r.IsRetired {
			w.layouts[r.source()] = r.Layout
		}
	}
	w.settler.restart(replicas)
	return nil
}

func (w *writer) Prepare(ctx context.Context) (json.RawMessage, error) {
	for _, name := range w.settler.takeDue() {
		if layout := w.layouts[name]; layout != nil {
			if err := w.define(ctx, settleTable, layout); err != nil {
				return nil, err
			}
		}
	}
	isPending, err := w.committer.prepare(ctx)
	if !isPending || err != nil {
		return nil, err
	}
	return json.Marshal(share{Batch: w.Mark()})
}

func (w *writer) Publish(ctx context.Context) error {
	err := w.committer.publish(ctx)
	w.settler.watch(w.committer.applier.takeUnsettled())
	return err
}

func (w *writer) Close() error {
	w.stopPurging()
	w.committer.close()
	return nil
}
