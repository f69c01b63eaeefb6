package clickhouse

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/plainrow/plainrow/internal/sink/table"
	"github.com/plainrow/plainrow/internal/sink/table/database"
)

// definer makes tables, and changes them.
type definer struct {
	dialect     dialect
	transaction *transaction
}

func (d *definer) exec(ctx context.Context, statements ...string) error {
	return d.transaction.session.exec(ctx, statements...)
}

func (d *definer) Open(ctx context.Context, name database.Name) (*database.Table, error) {
	t := d.transaction
	found, err := t.open(ctx, name.Table)
	if err != nil || found.storage == nil {
		return nil, err
	}
	if !found.isComplete && t.isClaimed() {
		if found, err = d.complete(ctx, name.Table); err != nil {
			return nil, err
		}
	}
	return found.table, nil
}

// begin precedes each change of a definition, and returns the table as it is under the lock.
func (d *definer) begin(ctx context.Context, view string) (opened, error) {
	t := d.transaction
	if err := t.lock.take(ctx); err != nil {
		return opened{}, err
	}
	if err := t.requireRights(ctx); err != nil {
		return opened{}, err
	}
	return t.reopen(ctx, view)
}

// complete gives a storage its view and its indexes.
func (d *definer) complete(ctx context.Context, view string) (opened, error) {
	found, err := d.begin(ctx, view)
	if err != nil || found.isComplete {
		return found, err
	}
	statement, _ := found.viewStatement()
	if err := d.exec(ctx, statement); err != nil {
		return found, err
	}
	if commands := found.indexChanges(); commands != nil {
		statements := []string{alter(found.name, commands...)}
		names, _ := found.wantedIndexes()
		for _, name := range names {
			statements = append(statements, "ALTER TABLE "+quote(found.name)+" MATERIALIZE INDEX "+name+inBackground)
		}
		if err := d.exec(ctx, statements...); err != nil {
			return found, err
		}
	}
	return d.transaction.reopen(ctx, view)
}

// The server rewrites parts after it has answered an ALTER, unless it is told to wait.
const (
	toTheEnd     = " SETTINGS mutations_sync = 2, alter_sync = 2"
	inBackground = " SETTINGS mutations_sync = 0, alter_sync = 0"
)

func alter(table string, commands ...string) string {
	// Without the brackets, the server would take the settings for those of the last column.
	enclose := func(command string) string { return "(" + command + ")" }
	return "ALTER TABLE " + quote(table) + " " + spellAll(commands, enclose) + toTheEnd
}

// ownTypes are those of plainrow's columns.
var ownTypes = map[string]string{
	database.RawColumn:     "Nullable(String)",
	database.DeletedColumn: "Bool",
	database.HashColumn:    sqlType{family: hash}.String(),
	database.SerialColumn:  "UInt64",
}

func (d definition) declare(c database.Column) string {
	if c.Type == "" {
		return declaration(c.Name, ownTypes[c.Name], "")
	}
	return declaration(c.Name, wrap(c.Type, d.allowsNull(c.Name)), c.Comment)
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
	statement := fmt.Sprintf("CREATE TABLE %s (%s, %s) %s %s COMMENT %s", quote(draft), spellAll(columns, wanted.declare),
		versionColumns, wanted.engine(made.typeOf), usualSettings, literal(wanted.String()))
	if err := d.exec(ctx, statement); err != nil {
		return err
	}
	var err error
	if made.columns, err = d.transaction.catalog.columns(ctx, draft); err != nil {
		return err
	}
	if err := d.install(ctx, draft, made); err != nil {
		return err
	}
	statement, _ = made.viewStatement()
	delete(d.transaction.tables, view)
	return d.exec(ctx, statement)
}

// install gives an empty or filled draft the place of a storage. A session that is fenced has lost its draft by then.
func (d *definer) install(ctx context.Context, draft string, made *storage) error {
	t := d.transaction
	if err := t.requireRights(ctx); err != nil {
		return err
	}
	found, err := t.catalog.look(ctx, made.name)
	if err != nil {
		return err
	}
	if len(found) == 0 {
		return d.exec(ctx, "RENAME TABLE "+quote(draft)+" TO "+quote(made.name))
	}
	if err := d.exec(ctx, "EXCHANGE TABLES "+quote(draft)+" AND "+quote(made.name)); err != nil {
		return err
	}
	return t.session.dropLater(ctx, draft)
}

func (d *definer) Alter(ctx context.Context, t *database.Table, alteration database.Alteration) error {
	view := t.Name.Table
	if d.transaction.hasStaged(view) {
		return errors.New("a table with uncommitted rows cannot be altered")
	}
	found, err := d.begin(ctx, view)
	if err != nil {
		return err
	}
	if !slices.Equal(found.table.Columns, t.Columns) {
		return errRedefined
	}
	m := newMigration(found.storage, alteration)
	if m.needsRebuild() {
		err = d.rebuild(ctx, m)
	} else {
		err = d.alterInPlace(ctx, m)
	}
	if err != nil {
		return err
	}
	_, err = d.complete(ctx, view)
	return err
}

func (d *definer) alterInPlace(ctx context.Context, m *migration) error {
	name := m.before.name
	// This changes nothing, and ends after the mutations that a crash has left running. One of them may be
	// removing a column whose name comes back now.
	if err := d.exec(ctx, alter(name, "DELETE WHERE 0")); err != nil {
		return err
	}
	if removals := m.before.indexRemovals(); removals != nil && len(m.before.Key) == 0 {
		if err := d.exec(ctx, alter(name, removals...)); err != nil {
			return err
		}
	}
	if err := d.transaction.requireRights(ctx); err != nil {
		return err
	}
	return d.exec(ctx, alter(name, m.commands()...))
}

// rebuild copies the present rows into a new storage. An empty table is altered in between, so that the server
// itself carries a user's columns, codecs, indexes and settings over.
func (d *definer) rebuild(ctx context.Context, m *migration) error {
	t := d.transaction
	model, draft := t.session.newName(draftRole), t.session.newName(draftRole)
	statements := []string{fmt.Sprintf("CREATE TABLE %s AS %s ENGINE = MergeTree PARTITION BY tuple() ORDER BY tuple() %s",
		quote(model), quote(m.before.name), m.before.tuning)}
	for _, command := range slices.Concat(m.before.indexRemovals(), m.modelCommands()) {
		statements = append(statements, alter(model, command))
	}
	if err := d.exec(ctx, statements...); err != nil {
		return err
	}
	found, err := t.catalog.look(ctx, model)
	if err != nil {
		return err
	}
	made := &storage{definition: m.after, name: m.before.name}
	if made.columns, err = t.catalog.columns(ctx, model); err != nil {
		return err
	}
	made.dropUnsuitedTerms()

	statements = []string{fmt.Sprintf("CREATE TABLE %s AS %s %s %s COMMENT %s", quote(draft), quote(model),
		made.engine(made.typeOf), found[model].tuning, literal(made.definition.String()))}
	if commands := made.indexChanges(); commands != nil {
		statements = append(statements, alter(draft, commands...))
	}
	columns, values := m.copied(made)
	statements = append(statements, fmt.Sprintf("INSERT INTO %s (%s) SELECT %s FROM %s FINAL%s",
		quote(draft), quoteAll(columns), selectList(values), quote(m.before.name), forCopies))
	if err := d.exec(ctx, statements...); err != nil {
		return err
	}
	if err := t.session.drop(ctx, model); err != nil {
		return err
	}
	return d.install(ctx, draft, made)
}

// selectList names each value, since the server refuses one whose text is also a column's name.
func selectList(values []string) string {
	var named []string
	for i, value := range values {
		named = append(named, fmt.Sprintf("%s AS %svalue_%d", value, ownPrefix, i))
	}
	return strings.Join(named, ", ")
}

func (s *storage) dropUnsuitedTerms() {
	s.OrderBy = slices.DeleteFunc(s.OrderBy, func(t table.Term) bool { return !suits(t, s.typeOf(t.Column), false) })
	s.PartitionBy = slices.DeleteFunc(s.PartitionBy, func(t table.Term) bool { return !suits(t, s.typeOf(t.Column), true) })
}

// CheckArrangement implements database.Arranger.
func (d *definer) CheckArrangement(t *database.Table, a database.Arrangement) error {
	check := func(setting string, terms []table.Term, isPartition bool) error {
		for _, term := range terms {
			column := t.Column(term.Column)
			if column == nil {
				return fmt.Errorf("%s: the table has no column %s", setting, term.Column)
			}
			if !suits(term, parseType(column.Type), isPartition) {
				return fmt.Errorf("%s: %s does not suit the column %s, of type %s",
					setting, term.Transform, column.Name, column.Type)
			}
		}
		return nil
	}
	return errors.Join(check("order-by", a.OrderBy, false), check("partition-by", a.PartitionBy, true))
}

// Arrange implements database.Arranger.
func (d *definer) Arrange(ctx context.Context, name database.Name, a database.Arrangement) error {
	found, err := d.transaction.opened(ctx, name.Table)
	if err != nil || !found.changesBy(a) || d.transaction.hasStaged(name.Table) {
		return err
	}
	if found, err = d.begin(ctx, name.Table); err != nil {
		return err
	}
	if err := d.CheckArrangement(found.table, a); err != nil {
		return errRedefined
	}
	m := newMigration(found.storage, database.Alteration{})
	m.after = found.arranged(a)
	if err := d.rebuild(ctx, m); err != nil {
		return err
	}
	_, err = d.complete(ctx, name.Table)
	return err
}

func (d definition) arranged(a database.Arrangement) definition {
	d.IsMerged = a.IsMerged
	if a.OrderBy != nil {
		d.OrderBy = a.OrderBy
	}
	if a.PartitionBy != nil {
		d.PartitionBy = a.PartitionBy
	}
	return d
}

func (d definition) changesBy(a database.Arrangement) bool {
	return d.arranged(a).String() != d.String()
}
