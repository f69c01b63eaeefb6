package pipeline

import (
	"context"
	"runtime"
	"sync"
	"weak"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/observe/status"
	"github.com/plainrow/plainrow/internal/sink"
	"github.com/plainrow/plainrow/internal/transform"
	"github.com/plainrow/plainrow/internal/transform/flags"
	"github.com/plainrow/plainrow/internal/transform/mask"
	"github.com/plainrow/plainrow/internal/transform/route"
	"github.com/plainrow/plainrow/internal/transform/zerodates"
)

// Branch is the way from the shaped rows to one output.
type Branch struct {
	// Query is nil to write all changes as they are.
	Query transform.Query
	// Router is nil if the pipeline has no routes.
	Router   *route.Router
	Encoding sink.Encoding
	// Announcer is nil unless the output gets s records.
	Announcer sink.Announcer
	// NumbersTransactions is sink.Needs.Transactions. The Encoding must infer flags, since the rows of an
	// earlier stage are rewritten before they could be numbered.
	NumbersTransactions bool
}

// The stages of the flag rule. A shape rewrites rows in place, so branches that want fewer flags go first.
const (
	chosenFlags = iota
	inferredFlags
	stages
)

func (b Branch) stage() int {
	if b.Encoding.InfersFlags() {
		return inferredFlags
	}
	return chosenFlags
}

// Planner chooses masks, flags, queries, routes and encoders once for each layout of a table. It touches no output.
type Planner struct {
	// NullsZeroDates makes zero dates NULL, before all else.
	NullsZeroDates bool
	// Masker is nil if nothing is masked.
	Masker   *mask.Masker
	Shaper   *flags.Shaper
	Branches []Branch
	// BeforeTruncate, if set, may stop the run before a t record that the user has not asked for.
	BeforeTruncate func(ctx context.Context, table *change.Table) error

	board *status.Board
	// byTable keeps a plan for as long as the source keeps its table.
	byTable     sync.Map
	planned     int64
	lifetimes   *lifetimes
	resnapshots *resnapshots
}

// NewPlanner returns a planner that counts each table's records on board.
func NewPlanner(masker *mask.Masker, shaper *flags.Shaper, branches []Branch, board *status.Board) *Planner {
	return &Planner{
		Masker:      masker,
		Shaper:      shaper,
		Branches:    branches,
		board:       board,
		lifetimes:   newLifetimes(shaper.Decisions, board),
		resnapshots: newResnapshots(shaper.Decisions),
	}
}

// plan is all that is chosen once for a table's layout.
type plan struct {
	// number tells the planner's plans apart.
	number int64
	// zeroDates is nil if none are made NULL.
	zeroDates *zerodates.Plan
	// mask is nil if nothing is masked.
	mask *mask.Plan
	// shapes has nil for a stage that no branch is in.
	shapes   [stages]*flags.Shape
	branches []branchPlan
	// counts is nil for the table of definitions.
	counts   *status.Table
	lifetime *lifetime
}

// isCurrent must be asked in the order of the changes. A source may use a layout again for a table
// that has come back, whose decisions may be forgotten by then.
func (p *plan) isCurrent() bool {
	if p == nil || p.lifetime.ended {
		return false
	}
	for i := range p.branches {
		if route := p.branches[i].route; route != nil && !route.IsCurrent() {
			return false
		}
	}
	return true
}

// droppedColumns names those that masks take away.
func (p *plan) droppedColumns() []string {
	if p.mask == nil {
		return nil
	}
	return p.mask.Dropped
}

// branchPlan is zero if the branch's query leaves the table out.
type branchPlan struct {
	// table is the layout that the output sees.
	table   *change.Table
	rewrite transform.Rewrite
	route   *route.Route
	encoder sink.Encoder
}

// known may be called in any order. It returns nil for a layout that is new.
func (p *Planner) known(table *change.Table) *plan {
	found, _ := p.byTable.Load(weak.Make(table))
	known, _ := found.(*plan)
	return known
}

// planOf must be called in the order of the changes, since a decision may rest on the layouts before it.
func (p *Planner) planOf(ctx context.Context, table *change.Table) (*plan, error) {
	if known := p.known(table); known.isCurrent() {
		return known, nil
	}
	made, err := p.newPlan(ctx, table)
	if err != nil {
		return nil, err
	}
	// The plan of a t record follows the table's latest layout, so it is not kept.
	if table.Columns != nil {
		key := weak.Make(table)
		if _, hadPlan := p.byTable.Swap(key, made); !hadPlan {
			runtime.AddCleanup(table, func(key weak.Pointer[change.Table]) { p.byTable.Delete(key) }, key)
		}
	}
	return made, nil
}

func (p *Planner) newPlan(ctx context.Context, table *change.Table) (made *plan, err error) {
	name := table.String()
	p.planned++
	made = &plan{number: p.planned, lifetime: p.lifetimes.begin(name)}
	if !table.HoldsDefinitions() {
		made.counts = p.board.Table(name)
	}
	if p.NullsZeroDates {
		made.zeroDates = zerodates.NewPlan(table)
	}
	if made.zeroDates != nil {
		table = made.zeroDates.Table
	}
	if p.Masker != nil {
		if made.mask, err = p.Masker.Plan(table); err != nil {
			return nil, err
		}
		table = made.mask.Table
	}
	for _, branch := range p.Branches {
		stage := branch.stage()
		if made.shapes[stage] == nil {
			if made.shapes[stage], err = p.Shaper.Shape(ctx, table, stage == inferredFlags); err != nil {
				return nil, err
			}
		}
		bound, err := branch.bind(made.shapes[stage].Table, made.droppedColumns())
		if err != nil {
			return nil, err
		}
		made.branches = append(made.branches, bound)
	}
	return made, nil
}

func (b Branch) bind(table *change.Table, dropped []string) (bound branchPlan, err error) {
	bound.table = table
	if b.Query != nil {
		bound.rewrite, err = b.Query.Bind(table)
		if err != nil || bound.rewrite == nil {
			return branchPlan{}, err
		}
		bound.table = bound.rewrite.Table()
	}
	if b.Router != nil {
		bound.route, err = b.Router.Bind(bound.table, dropped)
		if err != nil || bound.route == nil {
			return branchPlan{}, err
		}
		bound.table = bound.route.Table
	}
	bound.encoder, err = b.Encoding.Bind(bound.table)
	return bound, err
}
