package mysql

import (
	"slices"
	"strings"

	"github.com/plainrow/plainrow/internal/source"
	"github.com/plainrow/plainrow/internal/source/mysql/schema"
)

// cascades knows the foreign keys through which InnoDB changes captured tables without logging it.
type cascades struct {
	options *source.Options
	session *session
	tables  *tables
}

// cascade says that a change to some columns of a parent reaches a captured table.
type cascade struct {
	child   schema.Name
	columns []string
}

// matter reports whether the run has to watch for cascades at all.
func (c *cascades) matter() bool {
	return !c.session.server.logsCascades() &&
		c.options.Unlogged.Usual != source.UnloggedIgnore &&
		c.options.Start.Mode != source.StartSnapshot
}

func (c *cascades) from(parent schema.Name) []cascade { return c.byParent()[parent] }

func (c *cascades) byParent() map[schema.Name][]cascade {
	derived := &c.tables.derived
	if derived.cascades != nil {
		return derived.cascades
	}
	derived.cascades = map[schema.Name][]cascade{}
	if c.matter() {
		for name := range c.tables.known.Captured {
			c.addParents(derived.cascades, name, name, nil)
		}
	}
	return derived.cascades
}

// addParents follows the keys through which columns of table can change; nil means any column.
func (c *cascades) addParents(found map[schema.Name][]cascade, child, table schema.Name, columns []string) {
	definition := c.tables.definition(table)
	if definition == nil {
		return
	}
	for _, key := range definition.ForeignKeys {
		leadsOn := columns == nil || slices.ContainsFunc(key.Columns, func(name string) bool {
			return slices.ContainsFunc(columns, func(other string) bool { return strings.EqualFold(name, other) })
		})
		seen := slices.ContainsFunc(found[key.Parent], func(other cascade) bool {
			return other.child == child && slices.Equal(other.columns, key.ParentColumns)
		})
		if key.OnUpdate && leadsOn && !seen {
			found[key.Parent] = append(found[key.Parent], cascade{child, key.ParentColumns})
			c.addParents(found, child, key.Parent, key.ParentColumns)
		}
	}
}
