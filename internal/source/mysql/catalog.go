package mysql

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/plainrow/plainrow/internal/source/mysql/row"
	"github.com/plainrow/plainrow/internal/source/mysql/schema"
	"github.com/plainrow/plainrow/internal/source/mysql/wire"
)

// inScope is a condition that spares the server from listing other databases.
func (r *reader) inScope(column string) string {
	if r.config.Database == "" {
		return "TRUE"
	}
	return column + " = " + wire.Text(r.server.Name(r.config.Database, "").Database)
}

func (r *reader) queryNames(sql string) (names []schema.Name, err error) {
	rows, err := r.control.Query(sql)
	for _, row := range rows {
		if name := r.server.Name(row[0], row[1]); r.follows(name.Database) {
			names = append(names, name)
		}
	}
	return names, err
}

const isBaseTable = "table_type IN ('BASE TABLE', 'SYSTEM VERSIONED')"

// listTables also keeps the list, by which shadows are told from other tables.
func (r *reader) listTables() ([]schema.Name, error) {
	names, err := r.listWhere(isBaseTable)
	r.listed = map[schema.Name]bool{}
	for _, name := range names {
		r.listed[name] = true
	}
	return names, err
}

func (r *reader) listWhere(condition string) ([]schema.Name, error) {
	return r.queryNames("SELECT table_schema, table_name FROM information_schema.tables WHERE " +
		condition + " AND " + r.inScope("table_schema"))
}

// learnSpecialTables loads what must be known to read the log although it may not be captured: the
// MERGE tables, and MariaDB's sequences, which are logged like tables.
func (r *reader) learnSpecialTables(ctx context.Context) error {
	names, err := r.listWhere("(engine = 'MRG_MyISAM' OR table_type = 'SEQUENCE')")
	names = slices.DeleteFunc(names, func(name schema.Name) bool {
		known := r.tables.known.Tables[name]
		return known.IsSequence() || known.IsMerge()
	})
	if err != nil || len(names) == 0 {
		return err
	}
	return r.learn(ctx, names)
}

// loadCatalog describes the tables as they stood at the reader's position, as far as that can be known.
func (r *reader) loadCatalog(ctx context.Context, present []schema.Name) error {
	if err := r.loadDatabases(); err != nil {
		return err
	}
	wanted := slices.DeleteFunc(slices.Clone(present), func(n schema.Name) bool {
		return !r.selects(n) && !shadowName.MatchString(n.Table)
	})
	if err := r.learn(ctx, wanted); err != nil {
		return err
	}
	if err := r.learnSpecialTables(ctx); err != nil {
		return err
	}
	known := r.tables.known
	for _, name := range slices.AppendSeq(slices.Clone(present), maps.Keys(r.ahead.touched)) {
		if _, listed := known.Tables[name]; !listed && r.follows(name.Database) && !r.ahead.wasAbsent(name) {
			known.Tables[name] = nil
		}
	}
	for database := range r.ahead.databases {
		known.Charsets[database] = ""
	}
	r.tables.changed()
	return r.loadTriggers()
}

func (r *reader) loadDatabases() error {
	rows, err := r.control.Query("SELECT schema_name, default_character_set_name FROM information_schema.schemata WHERE " + r.inScope("schema_name"))
	if err != nil {
		return err
	}
	seesAny := false
	for _, row := range rows {
		database := r.server.Name(row[0], "").Database
		r.tables.known.Charsets[database] = schema.CharsetName(row[1])
		seesAny = seesAny || r.follows(database) || r.config.Database == "" && database == "mysql"
	}
	switch {
	case seesAny:
		return nil
	case r.config.Database == "":
		return r.server.lacks("SELECT", "*.*", errors.New("the user sees no database"))
	}
	return r.server.lacks("SELECT", wire.Identifier(r.config.Database)+".*",
		fmt.Errorf("the database %s does not exist, or the user may not see it", r.config.Database))
}

// loadTriggers finds what it can: our privileges do not list triggers, but the
// performance schema shows the databases in which one has run.
func (r *reader) loadTriggers() error {
	for _, sql := range []string{
		"SELECT event_object_schema, event_object_table FROM information_schema.triggers WHERE " + r.inScope("event_object_schema"),
		"SELECT DISTINCT object_schema, '' FROM performance_schema.events_statements_summary_by_program WHERE object_type = 'TRIGGER'",
	} {
		names, err := r.queryNames(sql)
		if err != nil && !wire.HasCode(err, wire.TableDenied, wire.NoSuchTable) {
			return err
		}
		for _, name := range names {
			r.tables.known.Triggers[name] = true
		}
	}
	return nil
}

// describe returns today's definition, or nil if there is no such table.
func (r *reader) describe(name schema.Name) (*schema.Table, error) {
	definition, err := r.showDefinition(name)
	if definition == nil || definition.Sequence {
		return nil, err
	}
	return definition, r.restoreLabels(name, definition)
}

// showDefinition is one query. It describes sequences too, and leaves doubtful labels as they are.
func (r *reader) showDefinition(name schema.Name) (*schema.Table, error) {
	rows, err := r.control.Query("SHOW CREATE TABLE " + row.Quote(name))
	switch {
	case wire.HasCode(err, wire.NoSuchTable, wire.UnknownDatabase):
		return nil, nil
	case wire.HasCode(err, wire.TableDenied, wire.DatabaseDenied):
		return nil, fmt.Errorf("%w or leave it out with --exclude-tables", r.server.lacks("SELECT", row.Quote(name), fmt.Errorf("the user may not read all of %s", name)))
	case err != nil:
		return nil, err
	case len(rows[0]) > 2:
		return nil, nil // a view
	}
	dialect := r.server.Dialect
	dialect.Database = name.Database
	definition, err := schema.ParseDefinition(rows[0][1], dialect)
	if err != nil {
		return nil, fmt.Errorf("cannot read the definition of %s: %w; leave it out with --exclude-tables", name, err)
	}
	return definition, nil
}

// learn adopts today's definition of each table for which the log ahead holds no change of layout.
func (r *reader) learn(ctx context.Context, names []schema.Name) error {
	today := map[schema.Name]*schema.Table{}
	for _, name := range names {
		definition, err := r.showDefinition(name)
		if definition != nil {
			err = r.restoreLabels(name, definition)
		}
		if err != nil && (r.selects(name) || wire.IsLost(err)) {
			return err
		}
		today[name] = definition
	}
	if err := r.lookAhead(ctx); err != nil {
		return err
	}
	for name, definition := range today {
		if definition != nil && !r.ahead.reshapes(name, r.at.filePosition) {
			r.redefine(name, definition)
		}
	}
	return nil
}
