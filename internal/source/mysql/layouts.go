package mysql

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/source/mysql/binlog"
	"github.com/plainrow/plainrow/internal/source/mysql/row"
	"github.com/plainrow/plainrow/internal/source/mysql/schema"
)

// loggedTable is one distinct table map. Table ids are reused, so it is found by its content.
type loggedTable struct {
	name     schema.Name
	content  string
	selected bool

	// image was made while the catalog held madeFor.
	image   *row.Image
	madeFor *schema.Table
	// describesItself says that image rests on the table map's own metadata.
	describesItself bool

	// These hold for the transaction that is being committed.
	emits    bool
	progress *progress
}

// layouts caches what is derived from definitions.
type layouts struct {
	logged     map[string]*loggedTable
	byName     map[schema.Name]*row.Layout
	columnless map[schema.Name]*change.Table
	// notTables are logged like tables, but are none: MariaDB's sequences.
	notTables map[schema.Name]bool
}

// trim keeps endless DDL from growing the caches without bound.
func (l *layouts) trim() {
	const most = 1 << 15
	if l.logged == nil || len(l.logged)+len(l.byName)+len(l.columnless) > most {
		*l = layouts{map[string]*loggedTable{}, map[schema.Name]*row.Layout{}, map[schema.Name]*change.Table{}, map[schema.Name]bool{}}
	}
}

func (l *layouts) truncated(system string, name schema.Name) *change.Table {
	if l.trim(); l.columnless[name] == nil {
		l.columnless[name] = row.TableOf(system, name, nil)
	}
	return l.columnless[name]
}

func (r *reader) layout(name schema.Name, definition *schema.Table) (*row.Layout, error) {
	if cached := r.layouts.byName[name]; cached != nil && cached.Definition == definition {
		return cached, nil
	}
	layout, err := row.NewLayout(name, definition, r.lookups)
	if r.layouts.trim(); err == nil {
		r.layouts.byName[name] = layout
	}
	return layout, err
}

func (r *reader) loggedTable(content []byte) (*loggedTable, error) {
	if cached := r.layouts.logged[string(content)]; cached != nil {
		return cached, nil
	}
	database, name, err := binlog.TableName(content)
	if err != nil {
		return nil, fmt.Errorf("cannot read a table map: %w", err)
	}
	table := &loggedTable{name: r.server.Name(database, name), content: string(content)}
	table.selected = r.selects(table.name)
	r.layouts.trim()
	r.layouts.logged[table.content] = table
	return table, nil
}

// route decides whether a table's rows in the committing transaction are wanted, and prepares to read them.
func (r *reader) route(ctx context.Context, table *loggedTable) error {
	if table.emits = false; !table.selected {
		return nil
	}
	if !r.tables.known.Captured[table.name] {
		if err := r.adoptStranger(ctx, table.name); err != nil || !r.tables.known.Captured[table.name] {
			return err
		}
	}
	if table.emits = r.tables.pending[table.name].delivers(); !table.emits && !r.window.folds(table.name) {
		return nil
	}
	return r.readLayout(ctx, table)
}

// adoptStranger captures a table whose creation the log did not show.
func (r *reader) adoptStranger(ctx context.Context, name schema.Name) error {
	if r.layouts.notTables[name] {
		return nil
	}
	if err := r.learn(ctx, []schema.Name{name}); err != nil {
		return err
	}
	switch {
	case r.tables.known.Tables[name] != nil:
		r.tables.setProgress(name, &progress{})
	case r.ahead.reshapes(name, r.at.filePosition):
		r.tables.define(name, nil)
	default:
		r.layouts.notTables[name] = true
		return nil
	}
	r.tables.capture(name)
	return nil
}

// readLayout makes sure that table.image reads rows as they were laid out at this point of the log.
func (r *reader) readLayout(ctx context.Context, table *loggedTable) error {
	name := table.name
	if table.image != nil && table.madeFor == r.tables.known.Tables[name] && (table.madeFor != nil || table.describesItself) {
		return nil
	}
	m, err := binlog.ParseTableMap([]byte(table.content), r.server.MariaDB)
	if err != nil {
		return fmt.Errorf("cannot read %s at %s: %w", name, r.at.filePosition, err)
	}
	mismatch := r.fit(table, m, r.tables.known.Tables[name])
	if mismatch != nil {
		// The history is missing or wrong, as after DDL that was not logged.
		if err := r.learn(ctx, []schema.Name{name}); err != nil {
			return err
		}
		if r.window.spoil(name); table.selected {
			if err := r.refuseUnfit([]schema.Name{name}); err != nil {
				return err
			}
		}
		mismatch = r.fit(table, m, r.tables.known.Tables[name])
	}
	if table.describesItself = mismatch != nil && m.Named; table.describesItself {
		mismatch = r.fitOwnDescription(table, m)
	}
	if mismatch != nil {
		return fmt.Errorf("cannot tell the columns of %s at %s: %w; --resnapshot reads the table again and goes on, "+
			"and binlog_row_metadata=FULL on the server prevents this", name, r.at.filePosition, mismatch)
	}
	table.madeFor = r.tables.known.Tables[name]
	return nil
}

func (r *reader) fitOwnDescription(table *loggedTable, m *binlog.TableMap) error {
	today, err := r.describe(table.name)
	if err != nil {
		return err
	}
	definition, err := row.Describe(m, today, func(collation int) string { return r.server.charsets[collation] }, r.lookups)
	if err != nil {
		return err
	}
	return r.fit(table, m, definition)
}

func (r *reader) fit(table *loggedTable, m *binlog.TableMap, definition *schema.Table) error {
	if definition == nil {
		return errors.New("it was changed later in the log, and its earlier layout is not in the state")
	}
	for i, f := range m.Fields[:min(len(m.Fields), len(definition.Columns))] {
		c := definition.Columns[i]
		if m.Named && !strings.EqualFold(f.Name, c.Name) || c.Type.HasCharset() && f.Collation != 0 && r.server.charsets[f.Collation] != c.Charset {
			return fmt.Errorf("the log's column %d does not have the name or character set of %s", i+1, c.Name)
		}
	}
	layout, err := r.layout(table.name, definition)
	if err != nil {
		return err
	}
	table.image, err = layout.Image(m)
	return err
}
