package iceberg

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/sink"
	"github.com/plainrow/plainrow/internal/sink/table"
	"github.com/plainrow/plainrow/internal/sink/table/iceberg/ledger"
)

// writer turns payloads and schema changes into the loader's steps. The lake's tables are the loader's
// from the first step of a batch until Prepare or Restore has waited for it.
type writer struct {
	connection *connection
	lake       *lake
	loader     *loader
	source     *sink.Source

	// layouts has the latest of each source table.
	layouts map[string]*change.Table
	// emptied has the tables whose Truncate has come in this run.
	emptied map[string]bool
}

func newWriter(ctx context.Context, c *connection, l *lake, source *sink.Source) *writer {
	return &writer{
		connection: c,
		lake:       l,
		loader:     newLoader(context.WithoutCancel(ctx), newQueues(l)),
		source:     source,
		layouts:    map[string]*change.Table{},
		emptied:    map[string]bool{},
	}
}

func (w *writer) ID() string { return w.lake.output }

// Mark implements sink.Marker.
func (w *writer) Mark() int64 { return w.lake.lastBatch() }

func (*writer) MayRepeat() bool { return false }

// Due is also how a failure in the background comes to end the run.
func (w *writer) Due() bool {
	return w.connection.ledger.IsFenced() || w.loader.hasFailed() || w.lake.isUpkeepDue()
}

// Layout implements sink.Alterer.
func (w *writer) Layout(name string) *change.Table { return w.layouts[name] }

// Alter implements sink.Alterer.
func (w *writer) Alter(ctx context.Context, alteration change.SchemaChange) error {
	if alteration.After == nil {
		delete(w.layouts, alteration.Before.String())
		return w.add(ctx, step{kind: retireTable, table: alteration.Before}, nil)
	}
	layout := alteration.After
	w.layouts[layout.String()] = layout

	s := step{kind: alterTable, table: layout}
	s.situation.IsFromEvents = w.source == nil
	if w.source != nil {
		s.situation.IsReadAgain = w.source.ReadsAgain(layout.Namespace(), layout.Name) && !w.emptied[layout.String()]
		s.situation.FollowsRewrites = w.source.FollowsRewrites(layout.Namespace(), layout.Name)
	}
	// A shard may be told of the others' new key before its own Truncate comes, and its rows need not suit that key.
	isShard := layout.Destination().Shard != ""
	if isShard && s.situation.IsReadAgain && changesKey(alteration) {
		if err := w.add(ctx, step{kind: emptyTable, table: layout}, nil); err != nil {
			return err
		}
	}
	return w.add(ctx, s, nil)
}

func changesKey(c change.SchemaChange) bool {
	isSameColumn := func(old, now int) bool { return c.Before.Columns[old].Name == c.After.Columns[now].Name }
	return c.Before != nil && !slices.EqualFunc(c.Before.Key, c.After.Key, isSameColumn)
}

func (w *writer) Write(ctx context.Context, payload sink.Payload) error {
	for run := range payload.(*table.Payload).Runs {
		s := step{kind: loadRows, table: run.Layout.Table, layout: run.Layout}
		if len(run.Records) == 0 {
			s.kind = emptyTable
			w.noteEmptied(run.Layout.String())
		}
		if err := w.add(ctx, s, run.Records); err != nil {
			return err
		}
	}
	return nil
}

func (w *writer) noteEmptied(name string) {
	if held := w.layouts[name]; held != nil {
		w.layouts[name] = table.WithoutIDs(held)
	}
	w.emptied[name] = true
}

func (w *writer) add(ctx context.Context, s step, records []byte) error {
	if w.connection.ledger.IsFenced() {
		return w.connection.explain(ledger.ErrFenced)
	}
	return w.connection.explain(w.loader.add(ctx, s, records))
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
	w.loader.stop()
	if err := w.lake.restore(ctx, stored.Batch); err != nil {
		return w.connection.explain(err)
	}
	w.layouts = w.lake.layouts()
	return nil
}

func (w *writer) Prepare(ctx context.Context) (json.RawMessage, error) {
	if err := w.prepare(ctx); err != nil {
		return nil, w.connection.explain(err)
	}
	if w.lake.pending == nil {
		return nil, nil
	}
	return json.Marshal(share{Batch: w.lake.pending.Number})
}

func (w *writer) prepare(ctx context.Context) error {
	if w.connection.ledger.IsFenced() {
		return ledger.ErrFenced
	}
	if err := w.loader.finish(ctx); err != nil {
		return err
	}
	if err := w.lake.prepare(ctx); err != nil {
		return err
	}
	if w.connection.holdsState {
		return nil // the state's commit is the ledger's
	}
	return w.connection.ledger.Commit(ctx)
}

func (w *writer) Publish(ctx context.Context) error {
	return w.connection.explain(w.lake.publish(ctx))
}

func (w *writer) Close() error {
	w.loader.stop()
	return w.connection.explain(w.lake.close())
}
