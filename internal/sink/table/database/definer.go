package database

import (
	"context"
	"errors"

	"github.com/plainrow/plainrow/change"
)

// definer carries out the steps that are not rows. Each may be begun again at any point, also by another process,
// so it goes by the table and its replica as they are.
type definer struct {
	*transaction
	// unsettled lists the source tables that have become so.
	unsettled []string
}

func (d *definer) apply(ctx context.Context, s step) error {
	held := d.registry.get(keyOf(d.conn(), s.layout.Table))
	switch {
	case s.kind == alterTable:
		return d.alter(ctx, s, s.layout.Table)
	case held == nil:
		return nil
	case s.kind == emptyTable:
		return d.empty(ctx, s, held)
	case s.kind == settleTable:
		return d.settle(ctx, s, held)
	}
	d.registry.retire(held)
	return nil
}

// alter renames columns, then adds and changes them, and then drops them.
func (d *definer) alter(ctx context.Context, s step, layout *change.Table) error {
	if err := d.lockLayouts(ctx); err != nil {
		return err
	}
	p, err := newPlan(ctx, d.transaction, s, layout)
	if err != nil {
		return err
	}
	d.registry.retireOthers(p.replica.key())
	if p.table == nil {
		return d.create(ctx, p)
	}
	if renames := p.renames(); renames != nil {
		return d.rename(ctx, p, renames)
	}
	if err := d.extend(ctx, p); err != nil {
		return err
	}
	return d.dropColumns(ctx, p)
}

// defineEarly makes or extends a table before the batch's first row, if that is all that its layout asks.
// The step itself comes later and has the last word, since the steps before it may change what is to be done.
func (d *definer) defineEarly(ctx context.Context, s step) error {
	if err := d.lockLayouts(ctx); err != nil {
		return err
	}
	p, err := newPlan(ctx, d.transaction, s, s.layout.Table)
	if err != nil {
		return unlessRefusal(err)
	}
	if p.table == nil && p.isNew {
		d.registry.retireOthers(p.replica.key())
		if err := d.create(ctx, p); err != nil {
			return err
		}
		return d.commit(ctx, d.link.mark.mark, nil)
	}
	if p.table == nil || p.renames() != nil {
		return nil
	}
	e, err := p.extension(ctx)
	if err != nil || e.isLate || e.isEmpty() {
		return unlessRefusal(err)
	}
	return d.transaction.alter(ctx, p.table, e.Alteration)
}

// refusal is a layout that cannot land in a table as that is.
type refusal struct{ error }

func unlessRefusal(err error) error {
	if _, isRefusal := errors.AsType[refusal](err); isRefusal {
		return nil
	}
	return err
}

func (d *definer) create(ctx context.Context, p *plan) error {
	// A table that is made again must not pass for the old one, should the position that empties it be lost.
	if !p.isNew || !d.allowsEarlyDDL() {
		if err := d.allowLateDDL(ctx); err != nil {
			return err
		}
	}
	table, replica := p.creation()
	if err := d.ddl(table.Name, d.conn().Create(ctx, table)); err != nil {
		return err
	}
	d.registry.put(replica)
	return d.arrange(ctx, replica)
}

func (d *definer) rename(ctx context.Context, p *plan, renames []rename) error {
	if err := d.allowLateDDL(ctx); err != nil {
		return err
	}
	alteration, next, err := p.renaming(renames)
	if err != nil {
		return err
	}
	if alteration.Rename != nil {
		if err := d.transaction.alter(ctx, p.table, alteration); err != nil {
			return err
		}
	}
	for _, r := range renames {
		if err := d.renameRaw(ctx, next.Name, p.replica.Columns[r.column].Name, r.to); err != nil {
			return err
		}
	}
	if err := d.rehash(ctx, next); err != nil {
		return err
	}
	d.registry.put(next)
	return d.afterLateDDL(ctx)
}

func (d *definer) renameRaw(ctx context.Context, name Name, from, to string) error {
	table, err := d.open(ctx, name)
	if err != nil || table.Column(RawColumn) == nil {
		return err
	}
	return d.change().RenameRaw(ctx, table, from, to)
}

func (d *definer) extend(ctx context.Context, p *plan) error {
	e, err := p.extension(ctx)
	if err != nil {
		return err
	}
	if e.isLate || !e.isEmpty() && !d.allowsEarlyDDL() {
		if err := d.allowLateDDL(ctx); err != nil {
			return err
		}
	}
	if e.emptiesFirst {
		if err := d.change().Empty(ctx, p.table, ""); err != nil {
			return err
		}
		return errAgain
	}
	if !e.isEmpty() {
		if err := d.transaction.alter(ctx, p.table, e.Alteration); err != nil {
			return err
		}
	}
	if err := d.fill(ctx, e.replica, e.fills); err != nil {
		return err
	}
	if e.changesValues {
		if err := d.rehash(ctx, e.replica); err != nil {
			return err
		}
	}
	if e.replica.IsUnsettled {
		d.unsettled = append(d.unsettled, e.replica.source())
	}
	d.registry.put(e.replica)
	p.replica, p.predecessors = e.replica, e.places
	return nil
}

// dropColumns is for those that the layout lacks.
func (d *definer) dropColumns(ctx context.Context, p *plan) error {
	r := p.removal()
	if r == nil {
		return nil
	}
	if r.drop != nil {
		if err := d.allowLateDDL(ctx); err != nil {
			return err
		}
	}
	table, err := d.open(ctx, p.replica.Name)
	if err != nil {
		return err
	}
	if present := existing(table, r.drop); present != nil {
		if err := d.transaction.alter(ctx, table, Alteration{Drop: present}); err != nil {
			return err
		}
	}
	for _, column := range r.drop {
		if err := d.renameRaw(ctx, table.Name, column, ""); err != nil {
			return err
		}
	}
	if err := d.fill(ctx, r.replica, r.fills); err != nil {
		return err
	}
	if err := d.rehash(ctx, r.replica); err != nil {
		return err
	}
	d.registry.put(r.replica)
	if r.drop == nil {
		return nil
	}
	return d.afterLateDDL(ctx)
}

func existing(table *Table, columns []string) (found []string) {
	for _, name := range columns {
		if table.Column(name) != nil {
			found = append(found, name)
		}
	}
	return found
}

// settle gives columns the types of their layout, where no value is in the way.
func (d *definer) settle(ctx context.Context, s step, held *replica) error {
	if !held.IsUnsettled || held.IsRetired {
		return nil
	}
	p, err := newPlan(ctx, d.transaction, s, held.Layout)
	if err != nil {
		return err
	}
	narrowed, isSettled, err := p.narrowing(ctx)
	if err != nil {
		return err
	}
	if narrowed != nil {
		if err := d.allowLateDDL(ctx); err != nil {
			return err
		}
		if err := d.transaction.alter(ctx, p.table, Alteration{Change: narrowed}); err != nil {
			return err
		}
		if err := d.rehash(ctx, held); err != nil {
			return err
		}
	}
	next := held.clone()
	next.IsUnsettled = !isSettled
	d.registry.put(next)
	return nil
}
