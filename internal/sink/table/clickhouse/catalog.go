package clickhouse

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/plainrow/plainrow/internal/sink/table/database"
)

// storage is the table beneath a view, as the server has it. It never changes.
type storage struct {
	definition
	// name is the storage's own, and view is that of its view.
	name, view string
	// statement is the CREATE TABLE that the server shows. It stands for all that follows.
	statement string
	columns   []column
	// tuning has the TTL and the SETTINGS.
	tuning string
	// table is how the package database sees it.
	table *database.Table
}

type column struct {
	database.Column
	// declared is the type with its wrappers.
	declared   string
	isNullable bool
	// kind is empty, DEFAULT, MATERIALIZED, ALIAS or EPHEMERAL.
	kind string
}

// isWritten reports whether an insert gives the column's value, as part of the row.
func (c column) isWritten() bool {
	return (c.kind == "" || c.kind == "DEFAULT") && c.Name != versionColumn && c.Name != removedColumn
}

// column returns the zero value if there is none.
func (s *storage) column(name string) column {
	i := slices.IndexFunc(s.columns, func(c column) bool { return c.Name == name })
	if i < 0 {
		return column{}
	}
	return s.columns[i]
}

func (s *storage) has(name string) bool { return s.column(name).Type != "" }

func (s *storage) typeOf(name string) sqlType { return parseType(s.column(name).Type) }

func (s *storage) written() (names []string) {
	for _, c := range s.columns {
		if c.isWritten() {
			names = append(names, c.Name)
		}
	}
	return names
}

// listing is what the server shows of any table.
type listing struct {
	uuid, comment, statement string
	// tuning is as in a storage.
	tuning string
}

// catalog reads definitions.
type catalog struct {
	session *session
	// known has the last form of each storage, by its view.
	known map[string]*storage
}

func newCatalog(s *session) *catalog { return &catalog{session: s, known: map[string]*storage{}} }

// look returns those of some tables that are there.
func (c *catalog) look(ctx context.Context, names ...string) (map[string]listing, error) {
	rows, err := c.session.rows(ctx, `SELECT name, toString(uuid), comment, create_table_query, engine_full, sorting_key
		FROM system.tables WHERE database = currentDatabase() AND name IN (`+spellAll(names, literal)+")")
	found := map[string]listing{}
	for _, row := range rows {
		found[row[0]] = listing{uuid: row[1], comment: row[2], statement: row[3], tuning: tuningOf(row[4], row[5])}
	}
	return found, err
}

// tuningOf returns the end of an engine's clause. It looks past the order, whose names may hold any word.
func tuningOf(engine, order string) string {
	_, rest, _ := strings.Cut(engine, " ORDER BY ")
	_, rest, _ = strings.Cut(rest, order)
	for _, word := range []string{" TTL ", " SETTINGS "} {
		if i := strings.Index(rest, word); i >= 0 {
			return rest[i+1:]
		}
	}
	return ""
}

// opened is a table as one moment has it.
type opened struct {
	*storage
	uuid string
	// isComplete says that the view and plainrow's indexes are those that the storage asks for.
	isComplete bool
}

// read returns no storage if that or its view is gone.
func (c *catalog) read(ctx context.Context, view string) (opened, error) {
	name := storagePrefix + view
	found, err := c.look(ctx, view, name)
	if err != nil {
		return opened{}, err
	}
	shown, hasView := found[view]
	if hasView && !strings.HasPrefix(shown.comment, viewComment) {
		return opened{}, fmt.Errorf("%s.%s was not made by plainrow, which needs that name for a view; "+
			"drop or rename that table, or use --route to write to another", c.session.config.Database, view)
	}
	stored, hasStorage := found[name]
	if !hasView || !hasStorage {
		return opened{}, nil
	}
	s := c.known[view]
	if s == nil || s.statement != stored.statement {
		if s, err = c.describe(ctx, view, stored); err != nil {
			return opened{}, err
		}
		c.known[view] = s
	}
	_, comment := s.viewClauses()
	return opened{s, stored.uuid, shown.comment == comment && s.indexChanges() == nil}, nil
}

func (c *catalog) describe(ctx context.Context, view string, stored listing) (s *storage, err error) {
	s = &storage{name: storagePrefix + view, view: view, statement: stored.statement, tuning: stored.tuning}
	if s.definition, err = parseDefinition(s.name, stored.comment); err != nil {
		return nil, err
	}
	if s.columns, err = c.columns(ctx, s.name); err != nil {
		return nil, err
	}
	s.table = &database.Table{
		Name:       database.Name{Namespace: c.session.config.Database, Table: view},
		Identity:   database.ByKey,
		Key:        s.Key,
		Overwrites: true,
	}
	if s.HasHashes {
		s.table.Identity = database.ByKeyOrHash
	}
	if len(s.Key) == 0 {
		s.table.Identity = database.ByContent
	}
	for _, column := range s.columns {
		if column.isWritten() {
			s.table.Columns = append(s.table.Columns, column.Column)
		}
	}
	return s, nil
}

func (c *catalog) columns(ctx context.Context, table string) (columns []column, err error) {
	rows, err := c.session.rows(ctx, `SELECT name, type, default_kind, comment FROM system.columns
		WHERE database = currentDatabase() AND table = `+literal(table)+" ORDER BY position")
	for _, row := range rows {
		inner, isNullable := unwrap(row[1])
		columns = append(columns, column{
			Column:     database.Column{Name: row[0], Type: inner, Comment: row[3]},
			declared:   row[1],
			isNullable: isNullable,
			kind:       row[2],
		})
	}
	return columns, err
}
