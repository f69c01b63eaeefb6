package simulator

import "slices"

// alter returns what is to be done once the statement is logged.
func (p *parser) alter(t *table) func() {
	switch {
	case p.take("ADD SUPPLEMENTAL LOG DATA ( ALL ) COLUMNS"):
		t.logsAll = true
	case p.take("ADD PRIMARY KEY"):
		var key []string
		p.bracketed(func() { key = append(key, p.name()) })
		t.setKey(key)
	case p.take("ADD"):
		p.bracketed(func() { p.addColumn(t) })
		t.version++
	case p.take("MODIFY"):
		p.bracketed(func() { p.modifyColumn(t) })
	case p.take("DROP COLUMN"), p.take("SET UNUSED COLUMN"):
		t.dropColumn(p.name())
	case p.take("RENAME COLUMN"):
		c := t.column(p.name())
		p.expect("TO")
		name := p.name()
		if i := slices.Index(t.key, c.name); i >= 0 {
			t.key[i] = name
		}
		c.name = name
	case p.take("MOVE"):
	case p.take("DROP PRIMARY KEY"):
		t.setKey(nil)
	case p.take("TRUNCATE PARTITION"):
		p.name()
		p.expect("UPDATE INDEXES")
		t.rows, t.keys = nil, map[string]int{}
	default:
		p.expect("RENAME TO")
		name := p.name()
		return func() {
			delete(p.tables, t.name)
			t.name, p.tables[name] = name, t
		}
	}
	return func() {}
}

func (p *parser) modifyColumn(t *table) {
	c := t.column(p.name())
	switch {
	case p.take("DEFAULT"):
		p.primary()
	case p.take("NOT NULL"):
		c.notNull = true
	case p.take("NULL"):
		c.notNull = false
	default:
		p.columnType(c)
		t.rewrite(c, func(old value) value { return p.store(c, old) }) // as CHAR pads
	}
}

func (t *table) dropColumn(name string) {
	gone := t.column(name)
	t.columns = slices.DeleteFunc(slices.Clone(t.columns), func(c *column) bool { return c == gone })
	t.version++
}

// rewrite replaces a column's value in every row, with no redo.
func (t *table) rewrite(c *column, convert func(old value) value) {
	for _, r := range t.rows {
		if r.current == nil {
			continue
		}
		values := make([]value, max(t.slots, c.slot+1))
		copy(values, r.current)
		values[c.slot] = convert(values[c.slot])
		t.set(r, values)
		r.committed[len(r.committed)-1].values = values
	}
}

func (t *table) setKey(columns []string) {
	t.key = columns
	t.keys = map[string]int{}
	for _, r := range t.rows {
		if r.current != nil {
			t.keys[t.keyOf(r.current)]++
		}
	}
}
