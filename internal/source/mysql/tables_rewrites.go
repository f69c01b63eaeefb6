package mysql

import (
	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/source"
	"github.com/plainrow/plainrow/internal/source/mysql/binlog"
	"github.com/plainrow/plainrow/internal/source/mysql/row"
	"github.com/plainrow/plainrow/internal/source/mysql/schema"
)

// checkTransition reads a table again if its new definition has made the rows in the output stale.
// It fills in Former. A definition that is unknown is judged once the server has given it.
func (g *guard) checkTransition(name schema.Name, t schema.Transition) {
	if t.Before != nil || t.After == nil {
		g.checkKeyKept(name, t.Before)
	}
	if t.After == nil || !g.tables.delivers(name) {
		return
	}
	t.Former = g.tables.known.Former[name]
	g.tables.setFormer(name, t.FormerAfter())

	found := t.Judge()
	if found.Cause == "" {
		return
	}
	degree := source.ValuesRewritten
	if found.Rows || g.tables.lacksRows(name) {
		degree = source.RowsRewritten
	}
	hasKey := len(t.After.KeyColumns()) > 0
	switch g.options.OnRewrite(patternName(name), degree, hasKey, found.Cause) {
	case source.ValuesRewritten:
		g.refresh(name)
	case source.RowsRewritten:
		g.restartSnapshot(name)
	case source.NoRewrite:
	}
}

// refresh has a table with a key read from its first row. There is no truncate, unless it is in mid-snapshot.
func (g *guard) refresh(name schema.Name) {
	p := g.tables.pending.AfterRewrite(name, source.ValuesRewritten)
	g.tables.pending.Set(name, &progress{OwesTruncate: p.OwesTruncate, Refreshes: p.Refreshes})
	g.window.spoil(name)
}

// checkMovedRows begins a refresh anew if an update gives a row another key, but has only some of its columns.
// Consumers take the others along, and the new key may be one that the refresh has passed.
func (g *guard) checkMovedRows(table *loggedTable, kind binlog.Type, body []byte) error {
	if kind.Action() != binlog.Update || g.tables.pending.Get(table.name).Done == "" {
		return nil
	}
	rows, err := table.image.Rows(kind, body)
	if err != nil {
		return err
	}
	var batch change.Batch
	for rows.More() {
		before, after, err := rows.Next(&batch)
		if err != nil {
			return err
		}
		if row.Differ(before, after, table.image.Table.Key) && (&folded{cells: after}).incomplete() {
			g.refresh(table.name)
			return nil
		}
	}
	return nil
}

// isRefreshing reports whether the table is being read again while the output holds all its rows.
func (t *tables) isRefreshing(name schema.Name) bool {
	p := t.pending.Get(name)
	return p != nil && p.Refreshes
}

// lacksRows reports whether the table is in a snapshot that is no refresh.
func (t *tables) lacksRows(name schema.Name) bool {
	return t.pending.Has(name) && !t.isRefreshing(name)
}

func (t *tables) setFormer(name schema.Name, columns []string) {
	if len(columns) == 0 {
		delete(t.known.Former, name)
	} else {
		t.known.Former[name] = columns
	}
	t.changed()
}

// keepEdits notes what DDL did to a table until that can be judged.
func (t *tables) keepEdits(name schema.Name, edits schema.Edits) {
	t.known.Edits[name] = t.known.Edits[name].Then(edits)
	t.changed()
}

// takeEdits returns what keepEdits has noted. A working table keeps it until it takes another table's place.
func (t *tables) takeEdits(name schema.Name) schema.Edits {
	edits := t.known.Edits[name]
	if !shadowName.MatchString(name.Table) {
		delete(t.known.Edits, name)
		t.changed()
	}
	return edits
}
