package simulator

import (
	"fmt"
	"slices"
	"strings"
)

type column struct {
	name, kind, declared, comment string
	precision, scale              value
	length                        int
	// inCharacters says that length does not count bytes.
	inCharacters bool
	// notNull is only shown in the catalog, and not enforced.
	notNull bool
	// slot is its place in a stored row, which a dropped column keeps.
	slot int
	// storedAsCLOB is for an XMLTYPE.
	storedAsCLOB bool
}

func (c *column) isLOB() bool {
	return strings.HasSuffix(c.kind, "LOB") || c.kind == "XMLTYPE" || c.length > 4000
}

func (c *column) isUnsupported() bool { return c.kind == "BOOLEAN" || c.kind == "JSON" }

type table struct {
	name string
	// partition is 0 unless the table has one, and index unless it is organized as one.
	object, partition, index int64
	// archival gives it a hidden column.
	archival         bool
	virtual          []string
	columns          []*column
	slots            int
	key              []string
	logsAll, dropped bool
	// version rises when the columns change.
	version   int
	definedAt int64
	rows      []*storedRow
	keys      map[string]int
}

type version struct {
	scn    int64
	values []value
}

type storedRow struct {
	id string
	// current includes the work of holder. Values are nil where the row does not exist.
	current   []value
	committed []version
	holder    *transaction
}

func (r *storedRow) asOf(scn int64) []value {
	for _, v := range slices.Backward(r.committed) {
		if v.scn <= scn {
			return v.values
		}
	}
	return nil
}

func (t *table) names() (names []string) {
	for _, c := range t.columns {
		names = append(names, c.name)
	}
	return names
}

func (t *table) column(name string) *column {
	at := slices.Index(t.names(), name)
	if at < 0 {
		throw(904, "%s: invalid identifier", name)
	}
	return t.columns[at]
}

func (c *column) of(values []value) value {
	if c.slot >= len(values) {
		return nil
	}
	return values[c.slot]
}

// project gives a stored row in the order of today's columns.
func (t *table) project(values []value) []value {
	if len(values) == t.slots && len(t.columns) == t.slots {
		return values
	}
	row := make([]value, len(t.columns))
	for i, c := range t.columns {
		row[i] = c.of(values)
	}
	return row
}

func (t *table) keyOf(values []value) (key string) {
	for _, name := range t.key {
		key += fmt.Sprint(export(t.column(name).of(values)))
	}
	return key
}

func (t *table) set(r *storedRow, values []value) {
	if r.current != nil {
		t.keys[t.keyOf(r.current)]--
	}
	r.current = values
	if values != nil {
		t.keys[t.keyOf(values)]++
	}
}

func (p *parser) tableName() string {
	name := p.name()
	if p.take(".") {
		if name != User {
			throw(942, "table or view does not exist")
		}
		name = p.name()
	}
	return name
}

func (p *parser) table() *table {
	t := p.tables[p.tableName()]
	if t == nil || p.inRoot {
		throw(942, "table or view does not exist")
	}
	return t
}

// define runs DDL, which is a transaction of its own.
func (p *parser) define() {
	p.commit(false)
	var t *table
	switch {
	case p.take("CREATE TABLE"):
		t = p.create()
	case p.take("COMMENT ON COLUMN"):
		t = p.tables[p.name()]
		p.expect(".")
		c := t.column(p.name())
		p.expect("IS")
		c.comment = p.text(p.primary()(nil))
	case p.take("TRUNCATE TABLE"):
		t = p.idleTable()
		t.rows, t.keys = nil, map[string]int{}
	case p.take("DROP TABLE"):
		t = p.idleTable()
		p.take("PURGE")
		t.dropped = true
		delete(p.tables, t.name)
	default:
		p.expect("ALTER TABLE")
		t = p.idleTable()
		defer p.alter(t)()
	}
	p.begin()
	internal := `ALTER TABLE "` + t.name + `" RENAME TO "BIN$x"`
	p.record(&entry{operation: 5, table: t, name: t.name, sql: internal, info: "INTERNAL DDL (PlSql=0 RecDep=1)"})
	p.record(&entry{operation: 5, table: t, name: t.name, sql: p.sql, info: "USER DDL (PlSql=0 RecDep=0)"})
	p.commit(false)
	t.definedAt = p.scn
}

func (p *parser) idleTable() *table {
	t := p.table()
	p.flushCommits(nil)
	if slices.ContainsFunc(t.rows, func(r *storedRow) bool { return r.holder != nil }) {
		throw(54, "resource busy and acquire with NOWAIT specified")
	}
	return t
}

func (p *parser) create() *table {
	p.objects += 2
	t := &table{name: p.tableName(), object: p.objects, keys: map[string]int{}}
	p.bracketed(func() {
		switch {
		case p.take("PRIMARY KEY"):
			p.bracketed(func() { t.key = append(t.key, p.name()) })
		case p.take("SUPPLEMENTAL LOG DATA ( ALL ) COLUMNS"):
			t.logsAll = true
		default:
			p.addColumn(t)
		}
	})
	for p.take("XMLTYPE COLUMN") {
		t.column(p.name()).storedAsCLOB = true
		p.expect("STORE AS SECUREFILE CLOB")
	}
	if p.take("ORGANIZATION INDEX") {
		t.index = t.object + 1
	}
	t.archival = p.take("ROW ARCHIVAL")
	if p.take("PARTITION BY") {
		t.partition = t.object + 1
		p.at = len(p.tokens)
	}
	if p.tables[t.name] != nil {
		throw(955, "name is already used by an existing object")
	}
	p.tables[t.name] = t
	return t
}

func (p *parser) addColumn(t *table) {
	if p.tokens[p.at+1] == "AS" {
		t.virtual = append(t.virtual, p.name())
		p.columns = t.names()
		p.next()
		p.expression()
		return
	}
	c := &column{name: p.name(), slot: t.slots}
	p.columnType(c)
	if p.take("DEFAULT") { // only existing rows get it
		filler := p.store(c, p.primary()(nil))
		t.rewrite(c, func(value) value { return filler })
	}
	c.notNull = p.take("NOT NULL")
	if p.take("PRIMARY KEY") {
		t.key = []string{c.name}
	}
	t.columns = append(slices.Clip(t.columns), c)
	t.slots++
}

func (p *parser) columnType(c *column) {
	var words, declared []string
	var sizes []value
	for !slices.Contains([]string{",", ")", "NOT", "PRIMARY", "DEFAULT"}, p.peek()) {
		word := p.next()
		words = append(words, word)
		if p.peek() == "(" {
			p.bracketed(func() {
				sizes = append(sizes, p.primary()(nil))
				c.inCharacters = p.take("CHAR")
			})
			if words[0] == timestamp || words[0] == "INTERVAL" {
				word += fmt.Sprintf("(%v)", sizes[len(sizes)-1])
			}
		}
		declared = append(declared, word)
	}
	c.kind = strings.Join(words, " ")
	c.declared = strings.Join(declared, " ")
	switch {
	case c.kind == "INTEGER":
		c.kind, c.declared, c.scale = "NUMBER", "NUMBER", number(0)
	case c.kind == "FLOAT":
		c.precision = number(126)
	case sizes == nil:
	case c.kind == "NUMBER":
		c.precision, c.scale = sizes[0], append(sizes, number(0))[1]
	case words[0] == timestamp:
		c.scale = sizes[0]
	default:
		c.length = int(toInt(sizes[0]))
	}
}
