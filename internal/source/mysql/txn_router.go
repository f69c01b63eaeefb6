package mysql

import (
	"context"

	"github.com/plainrow/plainrow/internal/source/mysql/schema"
)

// router decides which tables' rows in the committing transaction are wanted, and prepares to read them.
type router struct {
	ahead     *lookahead
	tables    *tables
	window    *window
	selection *selection
	catalog   *catalog
	layouts   *layoutCache
	images    *images
	comparer  *rowsComparer
}

// route sets table.emits, and gives the table an image if the output or the window wants its rows.
func (r *router) route(ctx context.Context, table *loggedTable) error {
	table.emits = false
	if !table.matches {
		return nil
	}
	if !r.tables.isCaptured(table.name) {
		captured, err := r.adoptUnknown(ctx, table.name)
		if err != nil || !captured {
			return err
		}
	}
	table.emits = r.tables.pending.Delivers(table.name)
	if !table.emits && !r.window.folds(table.name) {
		return nil
	}
	if err := r.images.prepare(ctx, table); err != nil {
		return err
	}
	if !table.emits {
		return nil
	}
	return r.comparer.compare(ctx, table)
}

// adoptUnknown captures a table whose creation the log did not show, if it is a table and is selected.
func (r *router) adoptUnknown(ctx context.Context, name schema.Name) (captured bool, err error) {
	if r.layouts.named(name).notOnServer || r.tables.definition(name).IsSequence() || !r.selection.selects(name) {
		return false, nil
	}
	if err := r.catalog.learn(ctx, name); err != nil {
		return false, err
	}
	definition := r.tables.definition(name)
	switch {
	case definition.IsSequence():
		return false, nil
	case definition != nil:
		r.tables.captureWithRows(name)
	case r.ahead.reshapes(name):
		r.tables.define(name, nil)
		r.tables.capture(name)
	default:
		r.layouts.named(name).notOnServer = true
		return false, nil
	}
	return true, nil
}
