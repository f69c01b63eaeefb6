package schema

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// constraints are the keys that a statement adds, in its order. The table gives names to the indexes that have none.
type constraints struct {
	indexes     []Index
	foreignKeys []ForeignKey
	versioned   bool
	checks      bool
}

func (c *constraints) extend(more constraints) {
	c.indexes = append(c.indexes, more.indexes...)
	c.foreignKeys = append(c.foreignKeys, more.foreignKeys...)
	c.checks = c.checks || more.checks
	c.versioned = c.versioned || more.versioned
}

// parseConstraint reads an index, a foreign key or a check, if one comes next.
func parseConstraint(p *parser, into *constraints, database string) bool {
	var name string
	isNamed := p.accept("constraint", "if", "not", "exists") || p.accept("constraint")
	if isNamed && !p.at("primary", "unique", "foreign", "check") {
		name = p.identifier()
	}
	switch {
	case p.accept("primary", "key"):
		index := parseIndexDefinition(p, Index{Unique: true})
		index.Name, index.Hashed = primary, false
		into.indexes = append(into.indexes, index)
	case p.accept("foreign", "key"):
		into.foreignKeys = append(into.foreignKeys, parseForeignKey(p, database, name))
	case p.at("unique", "key", "index", "fulltext", "spatial") || atVectorIndex(p):
		unique := p.at("unique")
		p.acceptAny("unique", "fulltext", "spatial", "vector")
		p.acceptAny("key", "index")
		into.indexes = append(into.indexes, parseIndexDefinition(p, Index{Name: name, Unique: unique}))
	case p.accept("check"):
		into.checks = true
		p.group()
		_ = p.accept("enforced") || p.accept("not", "enforced")
	case p.accept("period", "for"), p.accept("period", "if", "not", "exists", "for"):
		p.identifier()
		p.group()
	case !isNamed:
		return false
	}
	p.endItem()
	return true
}

func atVectorIndex(p *parser) bool {
	ahead := *p
	return p.MariaDB && ahead.accept("vector") && ahead.at("key", "index", "(")
}

func parseIndexDefinition(p *parser, index Index) Index {
	optional := p.accept("if", "not", "exists")
	if !p.at("(", "using") {
		index.Name = p.identifier()
	}
	parseIndexOptions(p, &index)
	parseIndexColumns(p, &index)
	parseIndexOptions(p, &index)
	if optional && index.Name == "" && len(index.Columns) > 0 {
		index.Name = index.Columns[0]
	}
	return index
}

func parseIndexOptions(p *parser, index *Index) {
	for {
		switch {
		case p.acceptAny("using", "type"):
			index.Hashed = strings.EqualFold(p.value(), "hash") && p.MariaDB && index.Unique
		case p.acceptAny("key_block_size", "comment", "engine_attribute", "secondary_engine_attribute"),
			p.accept("with", "parser"):
			p.optionValue()
		case p.acceptAny("visible", "invisible", "ignored"), p.accept("not", "ignored"):
		default:
			return
		}
	}
}

func parseIndexColumns(p *parser, index *Index) {
	descending := 0
	p.expect("(")
	for more := true; more; more = p.accept(",") {
		name := "" // an expression, which no column matches
		if p.atIdentifier() {
			name = p.identifier()
		}
		index.Columns = append(index.Columns, name)
		if p.at("(") {
			index.Parts += expressionWord(name) + "(" + readExpression(p) + ")"
			index.Unordered = true
			index.Prefixed = index.Prefixed || name != ""
		}
		if p.accept("desc") {
			descending++
		}
		p.accept("asc")
		if p.accept("without", "overlaps") {
			index.Unordered = true
		}
	}
	p.expect(")")
	index.Unordered = index.Unordered || descending > 0 && descending < len(index.Columns)
}

func addConstraints(t *Table, added constraints) {
	for _, index := range added.indexes {
		addIndex(t, index)
	}
	for _, key := range added.foreignKeys {
		hasItsName := func(k ForeignKey) bool { return strings.EqualFold(k.Name, key.Name) }
		if key.isUnnamed() || !slices.ContainsFunc(t.ForeignKeys, hasItsName) {
			t.ForeignKeys = append(t.ForeignKeys, key)
		}
	}
	t.Versioned = t.Versioned || added.versioned
}

func addIndex(t *Table, index Index) {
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

// sortIndexes gives the server's order, which decides the unique key that stands in for a primary one.
func sortIndexes(t *Table) {
	slices.SortStableFunc(t.Indexes, func(a, b Index) int { return cmp.Compare(t.rank(a), t.rank(b)) })
}

func (t *Table) rank(index Index) int {
	const primaryKey, required, nullable, hashed, other, prefixed = 0, 2, 4, 6, 10, 1
	isLong := index.Hashed && t.Engine != Memory
	mayBeNull := slices.ContainsFunc(index.Columns, func(name string) bool {
		i := t.Column(name)
		return i < 0 || !t.Columns[i].NotNull
	})
	rank := required
	switch {
	case index.Name == primary:
		return primaryKey
	case !index.Unique:
		return other
	case isLong && mayBeNull:
		rank = hashed + nullable - required
	case isLong:
		rank = hashed
	case mayBeNull:
		rank = nullable
	}
	if index.Prefixed {
		rank += prefixed
	}
	return rank
}

// markLongKeys finds the unique keys on whole texts, which MariaDB keeps as a hash.
func markLongKeys(t *Table) {
	isText := func(name string) bool {
		i := t.Column(name)
		return i >= 0 && t.Columns[i].Type == Text
	}
	for i, index := range t.Indexes {
		if index.Unique && index.Name != primary && !index.Prefixed && slices.ContainsFunc(index.Columns, isText) {
			t.Indexes[i].Hashed = true
		}
	}
}
