package mysql

import (
	"context"
	"slices"
	"strings"

	"github.com/plainrow/plainrow/internal/source/mysql/schema"
	"github.com/plainrow/plainrow/internal/source/mysql/wire"
)

// A statement that writes to a database which is not followed may still reach captured tables, if its
// target is no plain table. The catalog does not describe such databases, so the server is asked.

// objectKind is what a name stands for.
type objectKind int

const (
	// unseenObject is gone, or hidden from the user.
	unseenObject objectKind = iota
	plainTable
	triggeredTable
	mergeTable
	view
)

// wayFromOutside names the first target in another database that may lead to a captured table, or nothing.
func (r *reader) wayFromOutside(ctx context.Context, targets []schema.Name) (string, error) {
	for _, target := range targets {
		if target.Table == "" || r.follows(target.Database) {
			continue // checkTarget has dealt with it
		}
		kind, err := r.kindOutside(ctx, target)
		if err != nil {
			return "", err
		}
		switch kind {
		case plainTable:
		case unseenObject:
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

// kindOutside tells what a name stood for at the reader's position.
func (r *reader) kindOutside(ctx context.Context, name schema.Name) (objectKind, error) {
	if r.tables.known.Views[name] {
		return view, nil
	}
	if r.plainOutside[name] {
		return plainTable, nil
	}
	kind, err := r.kindToday(name)
	if err != nil {
		return kind, err
	}
	if !isToolTable(name) {
		kind, err = r.kindBeforeDDL(ctx, name, kind)
	} else if kind == unseenObject {
		kind = plainTable
	}
	if kind == plainTable && err == nil {
		if r.plainOutside == nil {
			r.plainOutside = map[schema.Name]bool{}
		}
		r.plainOutside[name] = true
	}
	return kind, err
}

// isToolTable knows the tables of pt-table-checksum and pt-heartbeat, and the database in which managed
// services keep their heartbeats. All are written with statements, and are often hidden from the user.
func isToolTable(name schema.Name) bool {
	return name.Database == "mysql" || name.Table == "checksums" || name.Table == "heartbeat"
}

func (r *reader) kindToday(name schema.Name) (objectKind, error) {
	rows, err := r.control.Query("SELECT table_type, COALESCE(engine, '') FROM information_schema.tables " +
		"WHERE table_schema = " + wire.Text(name.Database) + " AND table_name = " + wire.Text(name.Table))
	switch {
	case err != nil || len(rows) == 0:
		return unseenObject, err
	case rows[0][0] == "VIEW":
		return view, nil
	case strings.EqualFold(rows[0][1], schema.Merge):
		return mergeTable, nil
	}
	triggered, err := r.listsTrigger(name)
	if triggered {
		return triggeredTable, err
	}
	return plainTable, err
}

// kindBeforeDDL corrects what the server shows today by the DDL in the log ahead.
func (r *reader) kindBeforeDDL(ctx context.Context, name schema.Name, today objectKind) (kind objectKind, err error) {
	if err := r.lookAhead(ctx); err != nil {
		return today, err
	}
	finalName := name
	// DROP TABLE IF EXISTS is logged for a view too, so it counts only if nothing shows a view after it.
	ifGone := unseenObject
	for _, s := range r.ahead.statements {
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
		today, err = r.kindToday(finalName)
	}
	if today == unseenObject {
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
