package schema

import (
	"cmp"
	"errors"
	"slices"
	"strings"
)

// ParseDefinition reads the answer to SHOW CREATE TABLE.
func ParseDefinition(sql string, d Dialect) (*Table, error) {
	d.ImplicitTimestamps = false // the server spells NOT NULL out
	s := Parse(sql, d)
	if s.Kind != CreateTable || s.Like != nil {
		return nil, errors.New("it is not a table's definition")
	}
	s.rest.described = true
	t, err := parseTableBody(s.rest, s.Tables[0], "")
	if err != nil {
		return nil, err
	}
	for _, c := range t.Columns {
		// The server describes tables in utf8mb3, and writes ? for what that cannot hold.
		holdsMore := slices.Contains([]string{"utf8mb4", "utf16", "utf16le", "utf32", "gb18030", Binary}, c.Charset)
		c.LossyLabels = c.LossyLabels || holdsMore && strings.Contains(strings.Join(c.Labels, ""), "?")
	}
	return t, nil
}

// parseTableBody reads all that follows the name in CREATE TABLE.
func parseTableBody(start parser, name Name, databaseCharset string) (*Table, error) {
	database := name.Database
	p := &start // a copy, since a statement may be applied more than once
	t := &Table{HasTraits: true}
	var added constraints
	var defined []columnDefinition
	p.expect("(")
	for more := true; more; more = p.err == nil && p.accept(",") {
		if !parseConstraint(p, &added, database) {
			d := parseColumnDefinition(p, database)
			defined = append(defined, d)
			t.Columns = append(t.Columns, d.Column)
			added.extend(d.constraints)
		}
	}
	p.expect(")")
	if len(t.Columns) == 0 {
		p.fail("expected columns")
	}
	for !p.done() && !p.atPartitioning() {
		if !p.acceptAny(",", ";") && !parseTableOption(p, t, database) {
			p.unknownWord()
		}
	}
	if p.err != nil {
		return nil, p.err
	}
	nameForeignKeys(p.Dialect, name, nil, added.foreignKeys)
	addConstraints(t, added)
	if err := settleTable(p, t, t.Columns, databaseCharset); err != nil {
		return nil, err
	}
	for _, d := range defined {
		setDetail(t, d.Name, Detail{Native: nativeType(p, d.Column, d.declared)})
		setTraits(t, d.Name, d.traitsIn(t))
	}
	return t, nil
}

func (p *parser) atPartitioning() bool {
	ahead := *p
	return ahead.accept("partition", "by") || ahead.accept("remove", "partitioning")
}

// findQuery returns a parser at the query that fills a new table, if there is one.
func findQuery(p parser) (query parser, found bool) {
	for depth := 0; !p.done(); p.advance() {
		switch {
		case p.at("select"), depth == 0 && p.at("as", "table", "values"):
			return p, true
		case p.at("("):
			depth++
		case p.at(")"):
			depth--
		}
	}
	return p, false
}

// settleTable completes a table and the columns that a statement defined in it, once all of the statement is read.
func settleTable(p *parser, t *Table, defined []*Column, databaseCharset string) error {
	if t.Charset == "" || t.Charset == "default" {
		t.Charset = databaseCharset
		t.Collation = cmp.Or(t.Collation, databaseCollation)
	}
	for _, c := range defined {
		c.settle(t.Charset)
		if c.Type.HasCharset() && c.Charset == "" {
			return errors.New("the default character set is unknown")
		}
	}
	requirePrimaryKey(t)
	if t.Engine != Merge {
		t.Union = nil
	}
	if p.described {
		return nil
	}
	if t.NoSnapshots {
		t.ForeignKeys = nil // these engines accept foreign keys, and forget them
	}
	if p.MariaDB {
		markLongKeys(t)
	}
	sortIndexes(t)
	return nil
}

func requirePrimaryKey(t *Table) {
	i := t.index(primary)
	if i < 0 {
		return
	}
	for _, name := range t.Indexes[i].Columns {
		if at := t.Column(name); at >= 0 && !t.Columns[at].NotNull {
			required := *t.Columns[at]
			required.NotNull = true
			t.Columns[at] = &required
		}
	}
}
