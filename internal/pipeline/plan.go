package pipeline

import (
	"context"
	"runtime"
	"sync"
	"weak"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/format"
	"github.com/plainrow/plainrow/internal/observe/status"
	"github.com/plainrow/plainrow/internal/transform"
	"github.com/plainrow/plainrow/internal/transform/flags"
	"github.com/plainrow/plainrow/internal/transform/mask"
)

// plan is all that is chosen once for a table's layout.
type plan struct {
	// mask is nil if nothing is masked.
	mask *mask.Plan
	// shapes holds that of the columns which the user chose, and that of all flags. Each is nil if no output has it.
	shapes  [2]*flags.Shape
	outputs []outputPlan
	counts  *status.Table
	life    *life
}

// current must be asked in the order of the changes. A source may use a layout again for a table
// that has come back, whose decisions may be forgotten by then.
func (p *plan) current() bool { return p != nil && !p.life.ended }

type outputPlan struct {
	table   *change.Table
	rewrite transform.Rewrite
	encoder format.Encoder
}

// plans keeps a plan for as long as the source keeps its table.
type plans struct {
	*Pipeline
	byTable sync.Map
	lives   *lives
}

func (p *Pipeline) planner() *plans {
	if p.plans == nil {
		p.plans = &plans{Pipeline: p, lives: newLives(p.Shaper.Decisions, p.Board)}
	}
	return p.plans
}

func (ps *plans) known(table *change.Table) *plan {
	found, _ := ps.byTable.Load(weak.Make(table))
	p, _ := found.(*plan)
	return p
}

// of must be called in the order of the changes, since a decision may rest on the layouts before it.
func (ps *plans) of(ctx context.Context, table *change.Table) (*plan, error) {
	if p := ps.known(table); p.current() {
		return p, nil
	}
	p, err := ps.build(ctx, table)
	// The plan of a t record follows the table's latest layout, so it is not kept.
	if err == nil && table.Columns != nil {
		key := weak.Make(table)
		ps.byTable.Store(key, p)
		runtime.AddCleanup(table, func(key weak.Pointer[change.Table]) { ps.byTable.Delete(key) }, key)
	}
	return p, err
}

func (ps *plans) build(ctx context.Context, table *change.Table) (p *plan, err error) {
	name := table.String()
	p = &plan{outputs: make([]outputPlan, len(ps.Outputs)), life: ps.lives.begin(name)}
	if !table.HoldsDefinitions() {
		p.counts = ps.Board.Table(name)
	}
	if ps.Masker != nil {
		if p.mask, err = ps.Masker.Plan(table); err != nil {
			return nil, err
		}
		table = p.mask.Table
	}
	for i, output := range ps.Outputs {
		stage := output.stage()
		if p.shapes[stage] == nil {
			if p.shapes[stage], err = ps.Shaper.Shape(ctx, table, output.Format.InfersFlags()); err != nil {
				return nil, err
			}
		}
		if p.outputs[i], err = output.plan(p.shapes[stage].Table); err != nil {
			return nil, err
		}
	}
	return p, nil
}

func (o Output) plan(table *change.Table) (p outputPlan, err error) {
	if o.Query != nil {
		if p.rewrite, err = o.Query.Bind(table); p.rewrite == nil || err != nil {
			return outputPlan{encoder: format.Skip{}}, err
		}
		table = p.rewrite.Table()
	}
	p.table = table
	p.encoder, err = o.Format.Encoder(table)
	return p, err
}

// stage orders outputs, since shapes rewrite rows in place.
func (o Output) stage() int {
	if o.Format.InfersFlags() {
		return 1
	}
	return 0
}
