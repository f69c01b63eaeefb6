package clickhouse

import (
	"context"
	"fmt"
	"slices"

	"github.com/plainrow/plainrow/internal/sink/table/database"
)

// ownTypes are those of plainrow's columns.
var ownTypes = map[string]string{
	database.RawColumn:     "Nullable(String)",
	database.DeletedColumn: "Bool",
	database.HashColumn:    sqlType{family: hash}.String(),
	database.SerialColumn:  "UInt64",
}

func (d definition) declare(c database.Column) string { return quote(c.Name) + " " + d.describe(c) }

func (d definition) describe(c database.Column) string {
	if c.Type == "" {
		return ownTypes[c.Name]
	}
	return describe(wrap(c.Type, d.allowsNull(c.Name)), c.Comment)
}

const versionColumns = versionColumn + " UInt64, " + removedColumn + " UInt8"

// Create replaces a storage whose view a user has dropped.
func (d *definer) Create(ctx context.Context, t *database.Table) error {
	view, name := t.Name.Table, storagePrefix+t.Name.Table
	if err := d.transaction.lock.take(ctx); err != nil {
		return err
	}
	wanted := definition{}.withIdentity(t.Identity, t.Key)
	made := &storage{definition: wanted, name: name, view: view}
	columns := slices.Clone(t.Columns)
	if len(t.Key) == 0 {
		columns = append(columns, database.Column{Name: database.SerialColumn})
	}
	draft := d.transaction.session.newName(draftRole)
	statement := fmt.Sprintf("CREATE TABLE %s (%s, %s) %s %s COMMENT %s",
		quote(draft), spellAll(columns, wanted.declare), versionColumns,
		wanted.engine(made.typeOf), usualSettings, literal(wanted.String()))
	if err := d.exec(ctx, statement); err != nil {
		return err
	}
	var err error
	if made.columns, err = d.transaction.catalog.columns(ctx, draft); err != nil {
		return err
	}
	if err := d.install(ctx, draft, name); err != nil {
		return err
	}
	delete(d.transaction.tables, view)
	return d.show(ctx, made)
}

// install gives a draft the name of a storage or a view. A session that is fenced has lost its draft by then.
func (d *definer) install(ctx context.Context, draft, name string) error {
	t := d.transaction
	if err := t.requireRights(ctx); err != nil {
		return err
	}
	found, err := t.catalog.look(ctx, name)
	if err != nil {
		return err
	}
	if len(found) == 0 {
		return d.exec(ctx, "RENAME TABLE "+quote(draft)+" TO "+quote(name))
	}
	if err := d.exec(ctx, "EXCHANGE TABLES "+quote(draft)+" AND "+quote(name)); err != nil {
		return err
	}
	return t.session.dropLater(ctx, draft)
}
