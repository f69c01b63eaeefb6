package pipeline

import (
	"context"
	"slices"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/format/record"
)

// Layouts returns a table as each output's format sees it, or nil where a query leaves it out.
// It fails where a run would on the table's first change.
func (p *Pipeline) Layouts(ctx context.Context, table *change.Table) (layouts []*change.Table, err error) {
	plan, err := p.planner().of(ctx, table)
	if err != nil {
		return nil, err
	}
	for _, output := range plan.outputs {
		layouts = append(layouts, output.table)
	}
	return layouts, nil
}

// Encode returns what each output would be given for a batch, whose rows it rewrites. It touches no sink.
func (p *Pipeline) Encode(ctx context.Context, batch *change.Batch) ([]record.Set, error) {
	into := &encoded{sets: make([]record.Set, len(p.Outputs))}
	return into.sets, p.try(ctx, batch, func(w *worker, r run) error { return w.encode(into, r) })
}

// Rewrite is Encode for one output, but stops before its format. The changes borrow from the batch.
func (p *Pipeline) Rewrite(ctx context.Context, batch *change.Batch, output int) (all []change.Change, err error) {
	err = p.try(ctx, batch, func(w *worker, r run) error {
		return w.shape(r, func(to int, changes []change.Change) error {
			for i := 0; i < len(changes) && to == output; i++ {
				c := changes[i]
				// A later stage rewrites rows in place.
				c.Table, c.Row, c.Before = r.plan.outputs[to].table, slices.Clone(c.Row), slices.Clone(c.Before)
				all = append(all, c)
			}
			return nil
		})
	})
	return all, err
}

func (p *Pipeline) try(ctx context.Context, batch *change.Batch, each func(*worker, run) error) error {
	w := &worker{plans: p.planner(), batch: *batch}
	defer func() { *batch = w.batch }()
	w.findRuns()
	err := w.planRuns(ctx)
	for i := 0; i < len(w.runs) && err == nil; i++ {
		err = each(w, w.runs[i])
	}
	return err
}
