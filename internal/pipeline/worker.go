package pipeline

import (
	"context"
	"errors"
	"runtime"
	"sync"
	"time"
	"weak"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/format"
	"github.com/plainrow/plainrow/internal/shape"
	"github.com/plainrow/plainrow/internal/sink"
	"github.com/plainrow/plainrow/internal/source"
)

// plan is all that is chosen once for a table's layout.
type plan struct {
	once sync.Once
	err  error
	// shapes holds that of the columns which the user chose, and that of all flags. Each is nil if no output has it.
	shapes   [2]*shape.Shape
	encoders []format.Encoder
}

// plans keeps a plan for as long as the source keeps its table.
type plans struct {
	shaper  *shape.Shaper
	outputs []Output
	byTable sync.Map
	// deciding keeps two layouts of one table from deciding a column differently.
	deciding sync.Mutex
}

func (ps *plans) of(ctx context.Context, table *change.Table) (*plan, error) {
	key := weak.Make(table)
	found, ok := ps.byTable.Load(key)
	if !ok {
		found, _ = ps.byTable.LoadOrStore(key, new(plan))
	}
	p := found.(*plan)
	p.once.Do(func() {
		runtime.AddCleanup(table, func(key weak.Pointer[change.Table]) { ps.byTable.Delete(key) }, key)
		p.err = ps.build(ctx, p, table)
	})
	return p, p.err
}

func (ps *plans) build(ctx context.Context, p *plan, table *change.Table) (err error) {
	ps.deciding.Lock()
	defer ps.deciding.Unlock()
	for _, output := range ps.outputs {
		stage := output.stage()
		if p.shapes[stage] == nil {
			if p.shapes[stage], err = ps.shaper.Shape(ctx, table, output.Format.InfersFlags()); err != nil {
				return err
			}
		}
		encoder, err := output.Format.Encoder(p.shapes[stage].Table)
		if err != nil {
			return err
		}
		p.encoders = append(p.encoders, encoder)
	}
	return nil
}

// stage orders outputs, since shapes rewrite rows in place.
func (o Output) stage() int {
	if o.Format.InfersFlags() {
		return 1
	}
	return 0
}

var recordsPool sync.Pool

const keptRecordBytes = 4 << 20

func newRecords(outputs int) *[]sink.Records {
	if all, ok := recordsPool.Get().(*[]sink.Records); ok && len(*all) == outputs {
		return all
	}
	return new(make([]sink.Records, outputs))
}

func releaseRecords(all *[]sink.Records) {
	for i := range *all {
		records := &(*all)[i]
		if cap(records.Data) > keptRecordBytes {
			return
		}
		records.Data, records.Runs = records.Data[:0], records.Runs[:0]
	}
	recordsPool.Put(all)
}

type worker struct {
	plans *plans
	batch change.Batch
}

func (w *worker) process(ctx context.Context, j *job) (err error) {
	defer w.batch.Reset()
	if j.Rows != nil {
		defer j.Rows.Release()
		if err = ctx.Err(); err == nil {
			err = j.Rows.Decode(&w.batch)
		}
	}
	if stop, ok := errors.AsType[*source.StopError](err); ok {
		j.stop, j.Checkpoint, err = stop.Err, stop.Checkpoint, nil
	}
	j.lastSeq = w.number(<-j.seqIn)
	j.seqOut <- j.lastSeq
	if err != nil || len(w.batch.Changes) == 0 {
		return err
	}
	j.records = newRecords(len(w.plans.outputs))
	return w.encode(ctx, *j.records)
}

// number counts in microseconds of the clock, so that numbers also rise across
// runs that share no state. Snapshot rows have distinct keys and share a number.
func (w *worker) number(last int64) int64 {
	if len(w.batch.Changes) == 0 {
		return last
	}
	now := time.Now()
	w.batch.Millis = now.UnixMilli()
	last = max(last, now.UnixMicro()-1)
	var before *change.Change
	for i := range w.batch.Changes {
		c := &w.batch.Changes[i]
		if before == nil || c.Op != change.Read || before.Op != change.Read {
			last++
		}
		c.Seq, before = last, c
	}
	return last
}

func (w *worker) encode(ctx context.Context, all []sink.Records) error {
	for changes := w.batch.Changes; len(changes) > 0; {
		table, n := changes[0].Table, 1
		for n < len(changes) && changes[n].Table == table {
			n++
		}
		plan, err := w.plans.of(ctx, table)
		if err != nil {
			return err
		}
		for stage, shape := range plan.shapes {
			for i := 0; i < n && shape != nil; i++ {
				shape.Apply(&w.batch, changes[i].Row)
				shape.Apply(&w.batch, changes[i].Before)
			}
			for o, output := range w.plans.outputs {
				if output.stage() == stage {
					w.encodeRun(&all[o], plan, o, changes[:n])
				}
			}
		}
		changes = changes[n:]
	}
	return nil
}

func (w *worker) encodeRun(records *sink.Records, plan *plan, output int, changes []change.Change) {
	encoder, mayRepeat := plan.encoders[output], w.plans.outputs[output].Sink.MayRepeat()
	data := records.Data
	for i := range changes {
		if mayRepeat || !changes[i].Tentative {
			data = encoder.Append(data, &w.batch, &changes[i])
		}
	}
	if len(data) > len(records.Data) {
		records.Runs = append(records.Runs, sink.Run{Table: plan.shapes[w.plans.outputs[output].stage()].Table, FirstSeq: changes[0].Seq, End: len(data)})
	}
	records.Data = data
}
