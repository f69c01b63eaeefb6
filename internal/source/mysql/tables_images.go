package mysql

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/plainrow/plainrow/internal/source/mysql/binlog"
	"github.com/plainrow/plainrow/internal/source/mysql/row"
	"github.com/plainrow/plainrow/internal/source/mysql/schema"
)

// images finds the definition by which the rows of a table map are to be read.
type images struct {
	session    *session
	dictionary *dictionary
	log        *logReader
	tables     *tables
	catalog    *catalog
	layouts    *layoutCache
}

// prepare makes sure that table.image reads rows as they were laid out at this point of the log. It tries the
// stored definition, then the server's, and then the table map's own description.
func (i *images) prepare(ctx context.Context, table *loggedTable) error {
	name := table.name
	stored := i.tables.definition(name)
	if table.image != nil && table.madeFor == stored && (stored != nil || table.describesItself) {
		return nil
	}
	m, err := i.tableMap(table)
	if err != nil {
		return tableError(name, fmt.Errorf("cannot read %s at %s: %w", name, i.log.at.filePosition, err))
	}
	image, mismatch := i.byDefinition(name, m, stored)
	if mismatch != nil {
		// The history is missing or wrong, as after DDL that was not logged.
		if err := i.catalog.relearn(ctx, name); err != nil {
			return err
		}
		image, mismatch = i.withHiddenColumns(name, m, i.tables.definition(name))
	}
	table.describesItself = mismatch != nil && m.Named
	if table.describesItself {
		image, mismatch = i.byOwnDescription(name, m)
	}
	if mismatch != nil {
		err := fmt.Errorf("cannot tell the columns of %s at %s: %w; --resnapshot reads the table again and goes on, "+
			"and binlog_row_metadata=FULL on the server prevents this", name, i.log.at.filePosition, mismatch)
		return tableError(name, err)
	}
	table.image = image
	table.madeFor = i.tables.definition(name)
	return nil
}

func (i *images) tableMap(table *loggedTable) (*binlog.TableMap, error) {
	return binlog.ParseTableMap([]byte(table.content), i.session.server.MariaDB)
}

// byDefinition fails if the table map cannot belong to the definition.
func (i *images) byDefinition(name schema.Name, m *binlog.TableMap, definition *schema.Table) (*row.Image, error) {
	layout, err := i.layoutFor(name, m, definition)
	if err != nil {
		return nil, err
	}
	sure, _ := i.session.server.hiddenColumns(definition)
	return layout.Image(m, sure)
}

// withHiddenColumns also allows for hidden columns that the definition does not foretell. Since a
// column that was added without DDL in the log looks the same, the server must be asked first.
func (i *images) withHiddenColumns(name schema.Name, m *binlog.TableMap, definition *schema.Table) (*row.Image, error) {
	layout, err := i.layoutFor(name, m, definition)
	if err != nil {
		return nil, err
	}
	_, possible := i.session.server.hiddenColumns(definition)
	return layout.Image(m, possible)
}

func (i *images) byOwnDescription(name schema.Name, m *binlog.TableMap) (*row.Image, error) {
	today, err := i.dictionary.describe(name)
	if err != nil {
		return nil, err
	}
	charsetOf := func(collation int) string { return i.session.server.charsets[collation] }
	definition, err := row.Describe(m, today, charsetOf, i.session.lookups)
	if err != nil {
		return nil, err
	}
	return i.byDefinition(name, m, definition)
}

func (i *images) layoutFor(name schema.Name, m *binlog.TableMap, definition *schema.Table) (*row.Layout, error) {
	if definition == nil {
		if cause := i.tables.known.Unknown[name].Cause; cause != "" {
			return nil, fmt.Errorf("plainrow %s, and the table was changed again later in the log", cause)
		}
		return nil, errors.New("it was changed later in the log, and its earlier layout is not in the state")
	}
	for n, f := range m.Fields[:min(len(m.Fields), len(definition.Columns))] {
		c := definition.Columns[n]
		otherName := m.Named && !strings.EqualFold(f.Name, c.Name)
		otherCharset := c.Type.HasCharset() && f.Collation != 0 && i.session.server.charsets[f.Collation] != c.Charset
		if otherName || otherCharset {
			return nil, fmt.Errorf("the log's column %d does not have the name or character set of %s", n+1, c.Name)
		}
	}
	return i.layouts.layout(name, definition)
}
