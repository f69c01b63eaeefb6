package mysql

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/source/mysql/binlog"
	"github.com/plainrow/plainrow/internal/source/mysql/row"
	"github.com/plainrow/plainrow/internal/source/mysql/schema"
)

// loggedTable is one distinct table map. Table ids are reused, so it is found by its content.
type loggedTable struct {
	name    schema.Name
	content string
	// matches says that the patterns take its name.
	matches bool
	// id is the one under which the log had it last.
	id       uint64
	compared compared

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
	// notTables have rows in the log, but the server does not know them.
	notTables map[schema.Name]bool
}

// trim keeps endless DDL from growing the caches without bound.
func (l *layouts) trim() {
	const most = 1 << 15
	if l.logged == nil || len(l.logged)+len(l.byName)+len(l.columnless) > most {
		*l = layouts{map[string]*loggedTable{}, map[schema.Name]*row.Layout{}, map[schema.Name]*change.Table{}, map[schema.Name]bool{}}
	}
}

func (l *layouts) forget(name schema.Name) {
	maps.DeleteFunc(l.logged, func(_ string, table *loggedTable) bool { return table.name == name })
	delete(l.byName, name)
	delete(l.columnless, name)
	delete(l.notTables, name)
}

// forgetUnmatched lets go of the tables whose end no effect would tell. They are cheap to find again.
func (l *layouts) forgetUnmatched() {
	maps.DeleteFunc(l.logged, func(_ string, table *loggedTable) bool { return !table.matches })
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
	table.matches = r.matches(table.name)
	r.layouts.trim()
	r.layouts.logged[table.content] = table
	return table, nil
}

// route decides whether a table's rows in the committing transaction are wanted, and prepares to read them.
func (r *reader) route(ctx context.Context, table *loggedTable) error {
	table.emits = false
	if !table.matches {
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
	if err := r.readLayout(ctx, table); err != nil || !table.emits {
		return err
	}
	return r.compareBeforeRows(ctx, table)
}

// adoptStranger captures a table whose creation the log did not show.
func (r *reader) adoptStranger(ctx context.Context, name schema.Name) error {
	if r.layouts.notTables[name] || r.tables.known.Tables[name].IsSequence() || !r.selects(name) {
		return nil
	}
	if err := r.learn(ctx, []schema.Name{name}); err != nil {
		return err
	}
	switch {
	case r.tables.known.Tables[name].IsSequence():
		return nil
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
		return tableError(name, fmt.Errorf("cannot read %s at %s: %w", name, r.at.filePosition, err))
	}
	image, mismatch := r.imageFor(name, m, r.tables.known.Tables[name])
	if mismatch != nil {
		// The history is missing or wrong, as after DDL that was not logged.
		if err := r.relearn(ctx, name); err != nil {
			return err
		}
		image, mismatch = r.imageWithHidden(name, m, r.tables.known.Tables[name])
	}
	table.describesItself = mismatch != nil && m.Named
	if table.describesItself {
		image, mismatch = r.imageByOwnDescription(name, m)
	}
	if mismatch != nil {
		err := fmt.Errorf("cannot tell the columns of %s at %s: %w; --resnapshot reads the table again and goes on, "+
			"and binlog_row_metadata=FULL on the server prevents this", name, r.at.filePosition, mismatch)
		return tableError(name, err)
	}
	table.image, table.madeFor = image, r.tables.known.Tables[name]
	return nil
}

func (r *reader) relearn(ctx context.Context, name schema.Name) error {
	if err := r.learn(ctx, []schema.Name{name}); err != nil {
		return err
	}
	r.window.spoil(name)
	if !r.tables.has(name) {
		return nil
	}
	return r.refuseUnfit([]schema.Name{name})
}

func (r *reader) imageByOwnDescription(name schema.Name, m *binlog.TableMap) (*row.Image, error) {
	today, err := r.describe(name)
	if err != nil {
		return nil, err
	}
	definition, err := row.Describe(m, today, func(collation int) string { return r.server.charsets[collation] }, r.lookups)
	if err != nil {
		return nil, err
	}
	return r.imageFor(name, m, definition)
}

// imageFor fails if the table map cannot belong to the definition.
func (r *reader) imageFor(name schema.Name, m *binlog.TableMap, definition *schema.Table) (*row.Image, error) {
	layout, err := r.layoutFor(name, m, definition)
	if err != nil {
		return nil, err
	}
	sure, _ := r.server.hiddenColumns(definition)
	return layout.Image(m, sure)
}

// imageWithHidden also allows for hidden columns that the definition does not foretell. Since a
// column that was added without DDL in the log looks the same, the server must be asked first.
func (r *reader) imageWithHidden(name schema.Name, m *binlog.TableMap, definition *schema.Table) (*row.Image, error) {
	layout, err := r.layoutFor(name, m, definition)
	if err != nil {
		return nil, err
	}
	_, possible := r.server.hiddenColumns(definition)
	return layout.Image(m, possible)
}

func (r *reader) layoutFor(name schema.Name, m *binlog.TableMap, definition *schema.Table) (*row.Layout, error) {
	if cause := r.tables.known.Unknown[name].Cause; definition == nil && cause != "" {
		return nil, fmt.Errorf("plainrow %s, and the table was changed again later in the log", cause)
	}
	if definition == nil {
		return nil, errors.New("it was changed later in the log, and its earlier layout is not in the state")
	}
	for i, f := range m.Fields[:min(len(m.Fields), len(definition.Columns))] {
		c := definition.Columns[i]
		otherName := m.Named && !strings.EqualFold(f.Name, c.Name)
		otherCharset := c.Type.HasCharset() && f.Collation != 0 && r.server.charsets[f.Collation] != c.Charset
		if otherName || otherCharset {
			return nil, fmt.Errorf("the log's column %d does not have the name or character set of %s", i+1, c.Name)
		}
	}
	return r.layout(name, definition)
}
