package mysql

import (
	"context"
	"fmt"
	"slices"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/source/mysql/binlog"
	"github.com/plainrow/plainrow/internal/source/mysql/row"
)

// cascadeChecker looks for updates of columns that captured children follow.
type cascadeChecker struct {
	tables   *tables
	window   *window
	cascades *cascades
	guard    *guard
	images   *images
}

func (c *cascadeChecker) check(ctx context.Context, t *transaction) error {
	isParent := func(table *loggedTable) bool { return c.cascades.from(table.name) != nil }
	if !slices.ContainsFunc(t.tables, isParent) {
		return nil
	}
	var batch change.Batch
	return t.rows.each(func(kind binlog.Type, number int, body []byte) error {
		if kind.Action() != binlog.Update {
			return nil
		}
		parent := t.tables[number]
		for _, cascade := range c.cascades.from(parent.name) {
			if !c.tables.delivers(cascade.child) && !c.window.isOpen() {
				continue
			}
			if err := c.images.prepare(ctx, parent); err != nil {
				return fmt.Errorf("cannot tell whether an update cascades into %s: %w", cascade.child, err)
			}
			batch.Reset()
			changes, err := updates(parent.image, kind, body, cascade.columns, &batch)
			if err != nil {
				return err
			}
			if !changes {
				continue
			}
			cause := "a cascading key change in " + parent.name.String()
			if err := c.guard.unlogged(cascade.child, cause, t.origin.start); err != nil {
				return err
			}
		}
		return nil
	})
}

// updates reports whether an event may change any of the named columns.
func updates(image *row.Image, kind binlog.Type, body []byte, names []string, batch *change.Batch) (bool, error) {
	var columns []int
	for _, name := range names {
		i := image.Definition.Column(name)
		if i < 0 {
			return true, nil
		}
		columns = append(columns, i)
	}
	rows, err := image.Rows(kind, body)
	if err != nil {
		return false, err
	}
	for rows.More() {
		before, after, err := rows.Next(batch)
		if err != nil {
			return false, err
		}
		if row.Differ(before, after, columns) {
			return true, nil
		}
	}
	return false, nil
}
