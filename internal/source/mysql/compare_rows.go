package mysql

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/plainrow/plainrow/internal/source/mysql/schema"
)

// rowsComparer compares the definition by which a transaction's rows are about to be read.
type rowsComparer struct {
	session    *session
	dictionary *dictionary
	log        *logReader
	ahead      *lookahead
	tables     *tables
	plan       *comparisonPlan
	guard      *guard
	catalog    *catalog
	images     *images
	output     *output

	// paidAt is when the time that comparisons have taken is within their share again.
	paidAt time.Time
}

// compared is the last comparison that was made for a table map.
type compared struct {
	definition *schema.Table
	id         uint64
	// until is where the log ended when the server was asked.
	until filePosition
}

// compare needs a table whose image is prepared, and may replace that.
func (c *rowsComparer) compare(ctx context.Context, table *loggedTable) error {
	last := &table.compared
	stillHolds := last.definition == table.madeFor && (last.id == table.id || !c.log.at.reached(last.until))
	if stillHolds || table.describesItself {
		last.id = table.id
		return nil
	}
	// After DDL in the same transaction, a lost connection would have that applied twice.
	if c.output.state != atPosition || !c.mayDelayRows() {
		c.plan.overdue[table.name] = true
		return nil
	}
	began := time.Now()
	end, err := c.session.logEnd()
	if err != nil {
		return err
	}
	today, answered, err := c.dictionary.describeForComparison(table.name)
	if err != nil {
		return err
	}
	c.charge(began)
	if !answered {
		c.plan.overdue[table.name] = true
	} else if err := c.reconcile(ctx, table, today); err != nil {
		return err
	}
	*last = compared{table.madeFor, table.id, end}
	return nil
}

func (c *rowsComparer) mayDelayRows() bool {
	return time.Until(c.paidAt) < comparisonShare*comparisonBurst
}

func (c *rowsComparer) charge(began time.Time) {
	if c.paidAt.Before(began) {
		c.paidAt = began
	}
	c.paidAt = c.paidAt.Add(comparisonShare * time.Since(began))
}

// reconcile takes nil for a table that is gone.
func (c *rowsComparer) reconcile(ctx context.Context, table *loggedTable, today *schema.Table) error {
	stored, name := table.madeFor, table.name
	if today != nil {
		today = stored.UpdatedTo(today)
		if (schema.Transition{Before: stored, After: today, Unlogged: true}).Judge().Cause != "" {
			c.plan.overdue[name] = true // earlier rows may be stale, even if these can be read
		}
		if slices.Equal(stored.Columns, today.Columns) && slices.Equal(stored.KeyColumns(), today.KeyColumns()) {
			if !maps.Equal(stored.Details, today.Details) {
				c.plan.overdue[name] = true // no value depends on these, so the rows need not wait
			}
			return nil
		}
	}
	m, err := c.images.tableMap(table)
	if err != nil {
		return err
	}
	_, mismatch := c.images.byDefinition(name, m, today)
	fitsToday := mismatch == nil
	if !fitsToday && today != nil && today.Extends(stored) {
		return nil // these rows are from before columns were added
	}
	if err := c.ahead.extend(ctx); err != nil {
		return err
	}
	switch {
	case c.ahead.reshapes(name):
		return c.checkForecast(ctx, name, m.Named)
	case today == nil, !fitsToday && m.Named:
		return nil
	case !fitsToday:
		// These rows are from before the last change, but columns may have moved in an earlier one.
		return c.guard.doubtColumns(name, stored.Conflict(stored.InOrderOf(today)), c.log.at.filePosition)
	case c.ahead.touches(name) && stored.Conflict(today) == "":
		return nil
	}
	if err := c.catalog.reconcile(name, today); err != nil {
		return err
	}
	return c.images.prepare(ctx, table)
}

// checkForecast finds DDL that was not logged on a table that the log ahead changes too: the logged DDL
// then does not lead to the server's definition. With named, the log has the names of the table's columns.
func (c *rowsComparer) checkForecast(ctx context.Context, name schema.Name, named bool) error {
	const attempts = 5
	if !c.log.at.reached(c.ahead.foreseen[name]) {
		return nil
	}
	for range attempts {
		end := c.ahead.until
		forecast := c.ahead.forecast(c.tables.known.Catalog, name)
		finalName, expected := forecast.Result()
		if expected == nil {
			return nil
		}
		today, _, err := c.dictionary.describeForComparison(finalName)
		if err != nil {
			return err
		}
		if today == nil {
			break
		}
		conflict := forecastConflict(expected, today, named)
		if conflict == "" {
			if forecast.Stayed {
				c.ahead.foreseen[name] = end
			}
			return nil
		}
		// The server's answer may hold DDL that was logged after end.
		if err := c.ahead.extend(ctx); err != nil {
			return err
		}
		if !c.ahead.touchesFrom(finalName, end) {
			return c.guard.doubtColumns(name, conflict, c.log.at.filePosition)
		}
	}
	c.plan.overdue[name] = true
	return nil
}

// forecastConflict says how rows may have been misread, or nothing. With names in the log, no order can mislead.
func forecastConflict(expected, today *schema.Table, named bool) string {
	if named {
		return expected.Reinterpreted(today)
	}
	if conflict := expected.Conflict(today); conflict != "" {
		return conflict
	}
	if conflict := expected.Reinterpreted(today); conflict != "" {
		return conflict
	}
	return expected.Moved(today)
}
