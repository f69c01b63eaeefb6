package schema

import (
	"cmp"
	"errors"
	"slices"
	"strconv"
	"strings"
)

// ParseDefinition reads the answer to SHOW CREATE TABLE.
func ParseDefinition(sql string, d Dialect) (*Table, error) {
	s := Parse(sql, d)
	if s.Kind != CreateTable || s.like != nil {
		return nil, errors.New("it is not a table's definition")
	}
	t, err := s.rest.tableBody(s.Tables[0].Database, "")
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

// tableBody reads all that follows the name in CREATE TABLE.
func (p parser) tableBody(database, databaseCharset string) (*Table, error) {
	t := &Table{}
	if !p.at("(") {
		p.fail("expected columns")
	}
	for p.acceptAny("(", ",") && p.err == nil {
		if !p.constraint(t, database) {
			d := p.columnDefinition(database)
			t.Columns = append(t.Columns, d.Column)
			t.adopt(d)
		}
	}
	if !p.accept(")") || len(t.Columns) == 0 {
		p.fail("expected )")
	}
	for !p.done() && !p.atPartitioning() {
		if p.at("select", "as") {
			p.fail("columns come from a query")
		}
		if !p.tableOption(t) {
			p.skip()
		}
	}
	return t, cmp.Or(p.err, t.settle(t.Columns, databaseCharset))
}

func (p *parser) atPartitioning() bool {
	ahead := *p
	return ahead.accept("partition", "by") || ahead.accept("remove", "partitioning")
}

func (t *Table) adopt(d columnDefinition) {
	for _, index := range d.indexes {
		t.addIndex(index)
	}
	for _, key := range d.foreignKeys {
		if key.Name == "" || !slices.ContainsFunc(t.ForeignKeys, func(k ForeignKey) bool { return k.Name == key.Name }) {
			t.ForeignKeys = append(t.ForeignKeys, key)
		}
	}
	t.Versioned = t.Versioned || d.versioned
}

// settle completes the columns that a statement defined, once all of it is read.
func (t *Table) settle(defined []*Column, databaseCharset string) error {
	if t.Charset == "" || t.Charset == "default" {
		t.Charset = databaseCharset
	}
	for _, c := range defined {
		if c.settle(t.Charset); c.Type.HasCharset() && c.Charset == "" {
			return errors.New("the default character set is unknown")
		}
	}
	if i := t.index(primary); i >= 0 {
		for _, name := range t.Indexes[i].Columns {
			if at := t.Column(name); at >= 0 && !t.Columns[at].NotNull {
				required := *t.Columns[at]
				required.NotNull, t.Columns[at] = true, &required
			}
		}
	}
	return nil
}

func (t *Table) addIndex(index Index) {
	if index.Name == "" && len(index.Columns) > 0 {
		index.Name = index.Columns[0]
		for n := 2; t.index(index.Name) >= 0 || strings.EqualFold(index.Name, primary); n++ {
			index.Name = index.Columns[0] + "_" + strconv.Itoa(n)
		}
	}
	if t.index(index.Name) < 0 {
		t.Indexes = append(t.Indexes, index)
	}
}

func (p *parser) tableOption(t *Table) bool {
	if charset, found := p.charsetClause(); found {
		t.Charset = cmp.Or(charset, t.Charset)
		return true
	}
	switch {
	case p.accept("engine"):
		p.accept("=")
		t.NoSnapshots = !strings.EqualFold(p.advance().text, "innodb")
	case p.accept("sequence", "=", "1"):
		t.Sequence = true
	case p.accept("with", "system", "versioning"):
		t.Versioned = true
	default:
		return false
	}
	return true
}

// constraint reads an index, a foreign key or a check, if one comes next.
func (p *parser) constraint(t *Table, database string) bool {
	var name string
	if p.accept("constraint") {
		if p.accept("if", "not", "exists"); !p.at("primary", "unique", "foreign", "check") {
			name = p.identifier()
		}
	}
	switch {
	case p.accept("primary", "key"):
		index := p.indexDefinition(Index{Unique: true})
		index.Name = primary
		t.addIndex(index)
	case p.accept("foreign", "key"):
		columns := p.indexDefinition(Index{}).Columns
		t.ForeignKeys = append(t.ForeignKeys, p.references(database, ForeignKey{Name: name, Columns: columns}))
	case p.at("unique", "key", "index", "fulltext", "spatial") || p.atVectorIndex():
		unique := p.at("unique")
		p.acceptAny("unique", "fulltext", "spatial", "vector")
		p.acceptAny("key", "index")
		t.addIndex(p.indexDefinition(Index{Name: name, Unique: unique}))
	case p.accept("check"), p.accept("period", "for"):
	default:
		return false
	}
	for !p.atItemEnd() && !p.atPartitioning() {
		p.skip()
	}
	return true
}

func (p *parser) atVectorIndex() bool {
	ahead := *p
	return p.MariaDB && ahead.accept("vector") && ahead.at("key", "index", "(")
}

func (p *parser) indexDefinition(index Index) Index {
	if p.accept("if", "not", "exists"); !p.at("(", "using") {
		index.Name = p.identifier()
	}
	for !p.atItemEnd() && !p.at("(") {
		p.advance()
	}
	return p.indexColumns(index)
}

func (p *parser) indexColumns(index Index) Index {
	descending := 0
	for p.acceptAny("(", ",") {
		name := "" // an expression, which no column matches
		if p.atIdentifier() {
			name = p.identifier()
		}
		index.Columns = append(index.Columns, name)
		for ; !p.atItemEnd(); p.skip() {
			if p.at("desc") {
				descending++
			} else if !p.at("asc") {
				index.Unordered = true
			}
		}
	}
	if !p.accept(")") {
		p.fail("expected )")
	}
	index.Unordered = index.Unordered || descending > 0 && descending < len(index.Columns)
	index.Hashed = p.accept("using", "hash") && p.MariaDB && index.Unique
	return index
}

func (p *parser) references(database string, key ForeignKey) ForeignKey {
	if !p.accept("references") {
		p.fail("expected REFERENCES")
	}
	if key.Parent = p.tableNameIn(database); p.at("(") {
		key.ParentColumns = p.indexColumns(Index{}).Columns
	} else {
		p.fail("the parent's columns are implied")
	}
	for {
		switch {
		case p.accept("match"):
			p.advance()
		case p.accept("on", "delete"):
			key.OnDelete = p.referenceAction()
		case p.accept("on", "update"):
			key.OnUpdate = p.referenceAction()
		default:
			return key
		}
	}
}

// referenceAction reports whether the action changes the child.
func (p *parser) referenceAction() bool {
	if p.accept("cascade") || p.accept("set", "null") {
		return true
	}
	_ = p.accept("restrict") || p.accept("no", "action") || p.accept("set", "default")
	return false
}
