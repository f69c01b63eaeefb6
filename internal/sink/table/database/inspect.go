package database

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/sink"
	"github.com/plainrow/plainrow/internal/sink/table"
)

// ColumnTypes returns those that a new table would get.
func (c *connection) ColumnTypes(layout *change.Table) ([]string, error) {
	design, err := c.link.conn.Design(layout)
	return design.Types, err
}

// Inspect implements sink.Inspector.
func (c *connection) Inspect(run *sink.Run) (subject string, refusals []error) {
	const tables = "tables"
	if _, err := c.ID(run.State.Pipeline); err != nil {
		return tables, []error{err}
	}
	var layouts []*change.Table
	if run.Layouts != nil {
		layouts = run.Layouts()
	}
	var t *transaction
	err := c.link.look(c.ctx, func(ctx context.Context) error {
		if err := c.link.conn.CheckRights(ctx); err != nil {
			return err
		}
		replicas, err := readReplicas(ctx, c.link.ledger())
		t = &transaction{link: c.link, registry: newRegistry(replicas)}
		if err != nil {
			return err
		}
		return c.requireOtherThanSource(ctx, run.Source, layouts)
	})
	if err != nil {
		return tables, []error{err}
	}

	claims := map[Name]*replica{}
	for _, layout := range layouts {
		err := c.link.look(c.ctx, func(ctx context.Context) error {
			t.forget()
			if err := c.inspectTable(ctx, t, layout, claims); err != nil {
				return fmt.Errorf("%s: %w", layout, err)
			}
			return nil
		})
		if err != nil {
			refusals = append(refusals, err)
		}
	}
	return tables, refusals
}

// inspectTable goes by a table's present layout, which the log may reach only later. So it judges the place of a
// table only if the pipeline has not written it yet, and if no other table of the pipeline may still leave it.
func (c *connection) inspectTable(
	ctx context.Context, t *transaction, layout *change.Table, claims map[Name]*replica,
) error {
	key := keyOf(t.conn(), layout)
	claim := &replica{Name: key.name, Layout: layout}
	if earlier := claims[key.name]; earlier != nil && claim.conflictWith([]*replica{earlier}) != nil {
		return fmt.Errorf("%s would also hold the rows of %s; "+
			"use --route to give one of them another name, or --merge for both", key.name, earlier)
	}
	claims[key.name] = claim
	if _, err := t.conn().Design(layout); err != nil {
		return err
	}
	if len(t.registry.lookUp(t.registry.byName[key.name])) > 0 {
		return nil
	}
	if err := t.conn().CheckTable(ctx, key.name); err != nil {
		return err
	}
	s := step{layout: &table.Layout{Table: layout}}
	p, err := newPlan(ctx, t, s, layout)
	if err != nil {
		return err
	}
	if p.table == nil {
		_, err = c.link.arrangement(p.creation())
		return err
	}
	_, err = p.extension(ctx)
	return err
}

// requireOtherThanSource fails if the source would read what is written here. No address proves two servers to be
// different, so it takes a lock on the one, and looks for it on the other.
func (c *connection) requireOtherThanSource(ctx context.Context, source *sink.Source, layouts []*change.Table) error {
	locks, canBeSource := c.link.conn.(Locks)
	if source == nil || !canBeSource {
		return nil
	}
	server, err := c.destination.parse(source.URL)
	if err != nil || server == nil {
		return nil // the source is of another kind, or says itself what is wrong with its URL
	}
	if server.Database() != "" && server.Database() != c.link.server.Database() {
		return nil
	}
	i := slices.IndexFunc(layouts, func(layout *change.Table) bool {
		name := keyOf(c.link.conn, layout).name
		return source.Selects(name.Namespace, name.Table)
	})
	if i < 0 {
		return nil
	}

	lock := "plainrow probe " + rand.Text()
	if _, err := locks.TryLock(ctx, lock); err != nil {
		return err
	}
	conn, err := server.Dial(ctx)
	if err != nil {
		return fmt.Errorf("cannot tell whether it is the source itself: %s", err.Error())
	}
	defer conn.Close()
	holder, err := conn.(Locks).Holder(ctx, lock)
	if err != nil || holder == 0 {
		return err
	}
	return fmt.Errorf("it is the source itself, and %s would be read again as a source table; write to another "+
		"database, or --route the tables to names that --tables leaves out", keyOf(c.link.conn, layouts[i]).name)
}
