package mysql

import (
	"slices"

	"github.com/plainrow/plainrow/internal/source/mysql/binlog"
	"github.com/plainrow/plainrow/internal/source/mysql/schema"
)

// checkInsert has a table read again if an insert lacks columns that an output needs. A session with minimal row
// images leaves out those that took their defaults. It reports whether the table's rows are still to be handed on.
func (g *guard) checkInsert(table *loggedTable, kind binlog.Type, body []byte) (emits bool) {
	if !g.options.WholeInserts || kind.Action() != binlog.Insert {
		return true
	}
	lacking := table.image.LackingColumns(kind, body)
	if lacking == nil {
		return true
	}
	key := table.image.Table.Key
	if len(key) == 0 || slices.ContainsFunc(key, func(i int) bool { return slices.Contains(lacking, i) }) {
		g.warnOfInsert(table.name)
		g.restartSnapshot(table.name) // no later change could find this row
		return false
	}
	if !g.tables.known.Incomplete[table.name] {
		g.warnOfInsert(table.name)
		g.tables.known.Incomplete[table.name] = true
		g.tables.frozen.Changed()
		g.cascades.needRepair = true
	}
	return true
}

func (g *guard) warnOfInsert(name schema.Name) {
	g.options.Log.Warn("an insert in the log lacks columns, so the table is read again; "+
		"keep binlog_row_image FULL in all sessions", "table", name)
}

// complete reads again a table of which the output has incomplete rows.
func (g *guard) complete(name schema.Name) {
	delete(g.tables.known.Incomplete, name)
	g.tables.frozen.Changed()
	if g.tables.hasKey(name) && (g.options.TakesRefresh == nil || g.options.TakesRefresh(patternName(name))) {
		g.refresh(name)
	} else {
		g.restartSnapshot(name)
	}
}

// toRepair lists the tables that are to be read again, once that is due.
func (k *knownTables) toRepair() (names []schema.Name) {
	for name := range k.Cascades.Stale {
		names = append(names, name)
	}
	for name := range k.Incomplete {
		if !k.Cascades.Stale[name] {
			names = append(names, name)
		}
	}
	return names
}
