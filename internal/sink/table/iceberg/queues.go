package iceberg

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/plainrow/plainrow/internal/base/spill"
	"github.com/plainrow/plainrow/internal/sink/table"
)

// mostEntries bounds the memory that narrow rows take while they are collapsed.
const mostEntries = 150_000

// queues gathers the records of each source table. A lake keeps no order between tables, nor between shards.
type queues struct {
	lake     *lake
	bySource map[sourceName]*queue
	spilled  spill.File

	changes table.Changes
	applier applier
	joined  []byte
}

type sourceName struct{ namespace, name string }

// queue has the records of one layout: first those on disk, and then those in the segment.
type queue struct {
	layout *table.Layout
	older  parked
	parts  [][]byte
	size   int
}

func newQueues(l *lake) *queues {
	return &queues{lake: l, bySource: map[sourceName]*queue{}, spilled: spill.File{Dir: l.options.SpillDir}}
}

func (q *queues) reset() {
	clear(q.bySource)
	q.spilled.Reset()
}

// take keeps nothing of a segment. After the last of a batch, no record waits.
func (q *queues) take(ctx context.Context, from *segment, isLast bool) error {
	start := 0
	for _, s := range from.steps {
		if err := q.takeStep(ctx, s, from.records[start:s.end]); err != nil {
			return err
		}
		start = s.end
	}

	waiting := slices.SortedFunc(maps.Values(q.bySource), compareTargets)
	for i, one := range waiting {
		if !isLast && one.size < leastLoad {
			if err := q.spill(one); err != nil {
				return err
			}
		} else if err := q.load(ctx, one); err != nil {
			return err
		}
		isLastShard := i+1 == len(waiting) || compareTargets(one, waiting[i+1]) != 0
		if isLastShard {
			if err := q.lake.rest(ctx, one.layout.Table); err != nil {
				return err
			}
		}
	}
	if len(q.bySource) == 0 {
		q.spilled.Reset()
	}
	return nil
}

func compareTargets(a, b *queue) int {
	x, y := a.layout.Destination(), b.layout.Destination()
	return cmp.Or(cmp.Compare(x.Namespace, y.Namespace), cmp.Compare(x.Name, y.Name))
}

func (q *queues) takeStep(ctx context.Context, s step, records []byte) error {
	name := sourceName{s.table.Namespace(), s.table.Name}
	earlier := q.bySource[name]
	if earlier != nil && (s.kind != loadRows || earlier.layout.Digest != s.layout.Digest) {
		if err := q.load(ctx, earlier); err != nil {
			return err
		}
	}
	if s.kind != loadRows {
		return q.lake.define(ctx, s)
	}
	one := q.bySource[name]
	if one == nil {
		one = &queue{layout: s.layout}
		q.bySource[name] = one
	}
	one.parts = append(one.parts, records)
	one.size += len(records)
	return nil
}

func (q *queues) spill(one *queue) error {
	q.joined = q.joined[:0]
	for _, part := range one.parts {
		q.joined = append(q.joined, part...)
	}
	one.parts = nil
	return one.older.add(&q.spilled, q.joined)
}

func (q *queues) load(ctx context.Context, one *queue) error {
	delete(q.bySource, sourceName{one.layout.Namespace(), one.layout.Name})
	name := q.lake.place(one.layout.Table)
	if err := q.loadInto(ctx, q.lake.tables[name], one); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

func (q *queues) loadInto(ctx context.Context, t *liveTable, one *queue) error {
	if t == nil {
		return fmt.Errorf("it has a row of %s, and was not told of that table", one.layout)
	}
	var err error
	if q.joined, err = one.older.take(q.joined[:0], &q.spilled); err != nil {
		return err
	}
	keepsDeleted := q.lake.options.KeepsDeleted
	q.changes.Reset(one.layout, keepsDeleted)
	for _, records := range slices.Insert(one.parts, 0, q.joined) {
		for len(records) > 0 {
			records = q.changes.Add(records)
			if len(records) == 0 && len(q.changes.Entries) < mostEntries {
				break
			}
			if err := q.applier.apply(ctx, t, &q.changes); err != nil {
				return err
			}
			q.changes.Reset(one.layout, keepsDeleted)
		}
	}
	return q.applier.apply(ctx, t, &q.changes)
}
