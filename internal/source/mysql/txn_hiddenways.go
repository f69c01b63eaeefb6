package mysql

import (
	"context"
	"slices"

	"github.com/plainrow/plainrow/internal/source/mysql/schema"
)

// hiddenWays finds the triggers, functions and views through which a statement may write to captured tables.
type hiddenWays struct {
	session    *session
	dictionary *dictionary
	ahead      *lookahead
	tables     *tables

	// plainOutside holds the tables in other databases that were found to lead nowhere else.
	plainOutside map[schema.Name]bool
}

func (h *hiddenWays) forget() { h.plainOutside = nil }

// find names what may lead from the writes to a captured table, or nothing.
func (h *hiddenWays) find(ctx context.Context, w *statementWrites) (string, error) {
	isNear := func(name schema.Name) bool { return h.tables.capturesIn(name.Database) }
	writesNear := slices.ContainsFunc(w.targets, isNear)
	for _, function := range w.mentions.Functions {
		if writesNear || isNear(function) {
			return "the function " + function.Table, nil
		}
	}
	for _, read := range w.mentions.Reads {
		if !h.tables.exists(read) && (writesNear || isNear(read)) {
			return "a function in " + read.String() + ", which may be a view", nil
		}
	}
	if i := slices.IndexFunc(w.unnamed, h.tables.capturesIn); i >= 0 {
		return "a trigger or function that opened the database " + w.unnamed[i], nil
	}
	triggers := h.tables.known.Triggers
	for _, target := range w.targets {
		hasAny := triggers[target] || triggers[schema.Name{Database: target.Database}]
		if !isNear(target) && !hasAny {
			continue
		}
		ruledOut, err := h.rulesOutTriggers(ctx, target)
		if err != nil {
			return "", err
		}
		if !ruledOut {
			return "a trigger on " + target.String() + " (the TRIGGER privilege shows whether it has one)", nil
		}
	}
	if w.openedAny || slices.ContainsFunc(w.opened, h.tables.capturesIn) {
		return h.fromOutside(ctx, w.targets)
	}
	return "", nil
}

// rulesOutTriggers reports whether a table surely has no trigger at the position.
func (h *hiddenWays) rulesOutTriggers(ctx context.Context, name schema.Name) (bool, error) {
	if h.tables.known.Untriggered[name] {
		return true, nil
	}
	if sees, err := h.dictionary.seesTriggers(name); err != nil || !sees {
		return false, err
	}
	if triggered, err := h.dictionary.listsTrigger(name); err != nil || triggered {
		return false, err
	}
	if err := h.ahead.extend(ctx); err != nil {
		return false, err
	}
	if h.ahead.dropsTrigger() || h.ahead.reshapes(name) {
		return false, nil
	}
	h.tables.known.Untriggered[name] = true
	h.tables.changed()
	return true, nil
}

// fromOutside names the first target in another database that may lead to a captured table, or nothing.
// Any may that is no plain table. Nothing is known of such databases, so the server is asked.
func (h *hiddenWays) fromOutside(ctx context.Context, targets []schema.Name) (string, error) {
	for _, target := range targets {
		if target.Table == "" || h.session.follows(target.Database) {
			continue // checkTarget has dealt with it
		}
		kind, err := h.kindOutside(ctx, target)
		if err != nil {
			return "", err
		}
		switch kind {
		case plainTable:
		case unknownObject:
			return "a write to " + target.String() + ", which may be a view (the SELECT privilege shows that),", nil
		case triggeredTable:
			return "a trigger on " + target.String(), nil
		case mergeTable:
			return "a write to the MERGE table " + target.String(), nil
		case view:
			return "a write to the view " + target.String(), nil
		}
	}
	return "", nil
}

// kindOutside tells what a name stood for at the position.
func (h *hiddenWays) kindOutside(ctx context.Context, name schema.Name) (objectKind, error) {
	if h.tables.known.Views[name] {
		return view, nil
	}
	if h.plainOutside[name] {
		return plainTable, nil
	}
	kind, err := h.dictionary.kindOf(name)
	if err != nil {
		return kind, err
	}
	if !isToolTable(name) {
		kind, err = h.kindBeforeDDL(ctx, name, kind)
	} else if kind == unknownObject {
		kind = plainTable
	}
	if err != nil || kind != plainTable {
		return kind, err
	}
	if h.plainOutside == nil {
		h.plainOutside = map[schema.Name]bool{}
	}
	h.plainOutside[name] = true
	return plainTable, nil
}

// isToolTable knows the tables of pt-table-checksum and pt-heartbeat, and the database in which managed
// services keep their heartbeats. All are written with statements, and are often hidden from the user.
func isToolTable(name schema.Name) bool {
	return name.Database == "mysql" || name.Table == "checksums" || name.Table == "heartbeat"
}

// kindBeforeDDL corrects what the server shows today by the DDL in the log ahead.
func (h *hiddenWays) kindBeforeDDL(ctx context.Context, name schema.Name, today objectKind) (_ objectKind, err error) {
	if err := h.ahead.extend(ctx); err != nil {
		return today, err
	}
	finalName := name
	// DROP TABLE IF EXISTS is logged for a view too, so it counts only if nothing shows a view after it.
	ifGone := unknownObject
	for _, s := range h.ahead.statements {
		switch {
		case s.Kind == schema.DropDatabase && s.Name == finalName.Database:
			return ifGone, nil
		case !slices.Contains(s.Tables, finalName):
		case s.Kind == schema.CreateView, s.Kind == schema.DropView:
			return view, nil
		case s.Kind == schema.DropTables:
			ifGone = plainTable
		case s.Kind == schema.AlterTable && len(s.Tables) == 1:
			ifGone = plainTable
		case s.Kind == schema.RenameTables, s.Kind == schema.AlterTable && s.Reshapes:
			finalName = renamed(finalName, s.Tables)
		}
	}
	if finalName != name {
		today, err = h.dictionary.kindOf(finalName)
	}
	if today == unknownObject {
		return ifGone, err
	}
	return today, err
}

func renamed(name schema.Name, pairs []schema.Name) schema.Name {
	for pair := range slices.Chunk(pairs, 2) {
		if pair[0] == name {
			name = pair[len(pair)-1]
		}
	}
	return name
}
