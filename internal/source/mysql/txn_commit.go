package mysql

import (
	"context"

	"github.com/plainrow/plainrow/internal/source/mysql/binlog"
	"github.com/plainrow/plainrow/internal/source/mysql/schema"
)

// committer acts on a transaction whose outcome is known.
type committer struct {
	log     *logReader
	tables  *tables
	window  *window
	guard   *guard
	catalog *catalog
	output  *output

	writes   *writeChecker
	ddl      *ddlApplier
	router   *router
	cascades *cascadeFollower
}

// commit does all that may need the server before it hands on the first row,
// so that a lost connection never leaves half a transaction behind.
func (c *committer) commit(ctx context.Context, t *transaction) error {
	if err := c.catalog.learnModels(ctx, t.ddl); err != nil {
		return err
	}
	if err := c.applyWrites(ctx, t); err != nil {
		return err
	}
	for _, statement := range t.ddl {
		if err := c.ddl.apply(statement, &t.origin); err != nil {
			return err
		}
	}
	for _, name := range t.shared {
		if err := c.guard.checkSharers(name, t.origin.start); err != nil {
			return err
		}
	}
	for _, table := range t.tables {
		if err := c.router.route(ctx, table); err != nil {
			return err
		}
	}
	linked, err := c.cascades.prepare(ctx, t)
	if err != nil {
		return err
	}
	return c.emitRows(t, linked)
}

// applyWrites acts on the writes that were logged as statements.
func (c *committer) applyWrites(ctx context.Context, t *transaction) error {
	if t.writes.count == 0 {
		return nil
	}
	emptied, err := c.writes.check(ctx, t)
	if err != nil || emptied == nil {
		return err
	}
	truncate := &schema.Statement{Kind: schema.Truncate, Tables: []schema.Name{*emptied}}
	return c.ddl.apply(loggedStatement{Statement: truncate}, &t.origin)
}

// emitRows looks for cascades if the transaction has rows of linked tables.
func (c *committer) emitRows(t *transaction, linked bool) error {
	for _, table := range t.tables {
		// Since it was routed, a cascade or a comparison may have begun a table's snapshot anew.
		table.progress = c.tables.pending.Get(table.name)
		if table.progress != nil && !c.tables.pending.Delivers(table.name) {
			table.emits = false
		}
		if c.tables.isRefreshing(table.name) {
			table.progress = nil // the output holds all keys, so it takes every change
		}
	}
	c.output.state = inTransaction
	number := c.log.transactions + 1
	return t.rows.each(func(kind binlog.Type, tableNumber int, body []byte) error {
		table := t.tables[tableNumber]
		if linked {
			var err error
			kind, body, err = c.cascades.follow(table, kind, body)
			if body == nil || err != nil {
				return err
			}
		}
		if c.window.isOpen() {
			c.window.record(table, kind, body, number)
		}
		table.emits = table.emits && c.guard.checkInsert(table, kind, body)
		if !table.emits {
			if c.tables.pending.Has(table.name) {
				c.output.markPartial(&t.origin)
			}
			return nil
		}
		if c.tables.isRefreshing(table.name) {
			if err := c.guard.checkMovedRows(table, kind, body); err != nil {
				return err
			}
		}
		return c.output.addRows(table, kind, body, &t.origin)
	})
}
