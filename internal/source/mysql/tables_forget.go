package mysql

import (
	"github.com/plainrow/plainrow/internal/source/mysql/schema"
)

// caches knows every part that remembers something of tables, and when that has to go.
type caches struct {
	ahead     *lookahead
	tables    *tables
	plan      *comparisonPlan
	selection *selection
	layouts   *layoutCache
	ways      *hiddenWays
}

// forgetTable lets go of all that is kept for a table which is gone.
func (c *caches) forgetTable(name schema.Name) {
	c.tables.forget(name)
	c.layouts.forget(name)
	delete(c.selection.listed, name)
	delete(c.plan.overdue, name)
}

// expire precedes each DDL statement.
func (c *caches) expire(s *schema.Statement) {
	if c.ahead.isPassed() {
		c.ahead.forget()
	}
	if s.Reshapes {
		// No effect would tell the end of these tables, and they are cheap to find again.
		c.layouts.forgetLogged(func(table *loggedTable) bool { return !table.matches })
		c.ways.forget()
	}
}

// forgetServer follows a lost connection.
func (c *caches) forgetServer() {
	c.ahead.forget()
	c.ways.forget()
	c.layouts.logged.Purge() // a server that has restarted gives out the same table ids again
}
