package clickhouse

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/plainrow/plainrow/internal/sink/table/database"
)

// definer makes tables, and changes them.
type definer struct{ transaction *transaction }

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
	if commands := found.indexChanges(); commands != nil {
		statements := []string{alter(found.name, commands...)}
		names, _ := found.wantedIndexes()
		for _, name := range names {
			statements = append(statements, "ALTER TABLE "+quote(found.name)+" MATERIALIZE INDEX "+name+inBackground)
		}
		if err := d.exec(ctx, statements...); err != nil {
			return found, err
		}
		// Until then, an earlier session could still alter the table.
		if found, err = d.transaction.reopen(ctx, view); err != nil || found.isComplete {
			return found, err
		}
	}
	if err := d.show(ctx, found.storage); err != nil {
		return found, err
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
		return explainAlter(found.name, err)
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
	statement, err := d.fencedAlter(ctx, name, m.commands())
	if err != nil {
		return err
	}
	if err = d.exec(ctx, statement); err != nil {
		// Being fenced is the better explanation, if it holds.
		return cmp.Or(d.transaction.requireRights(ctx), err)
	}
	return nil
}

// fencedAlter returns a statement that fails once a later session has opened the table, however late it is sent.
// It drops an index that is added only for that purpose, and Open drops every index that is not wanted.
func (d *definer) fencedAlter(ctx context.Context, storage string, commands []string) (string, error) {
	token := ownPrefix + digest(d.transaction.lock.name)
	addToken := "ADD INDEX IF NOT EXISTS " + token + " " + versionColumn + " TYPE minmax"
	if err := d.exec(ctx, alter(storage, addToken)); err != nil {
		return "", err
	}
	statement := alter(storage, append(commands, "DROP INDEX "+token)...)
	return statement, d.transaction.requireRights(ctx)
}
