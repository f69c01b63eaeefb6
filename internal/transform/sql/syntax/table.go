package syntax

import "slices"

// Table is a CREATE TABLE.
type Table struct {
	Name string
	// Database is the one that its name or a USE gives. It may be empty.
	Database string
	Line     int
	Columns  []Declaration
	Key      []string
	// Watermark is nil unless EventTime names a column.
	EventTime     string
	Watermark     *Node
	Options       []Option
	PartitionedBy []string
	Like          *Like
}

// Declaration is a column. It has either a Type or a Value.
type Declaration struct {
	Name string
	Line int
	Type *Type
	// Metadata is the key of a METADATA column.
	Metadata string
	Virtual  bool
	Value    *Node
}

// Like names a table to copy, and the parts of it to leave out.
type Like struct {
	Table    string
	Excluded map[string]bool
}

// Option returns the zero Option if the table does not have it.
func (t *Table) Option(key string) Option {
	for _, o := range slices.Backward(t.Options) {
		if o.Key == key {
			return o
		}
	}
	return Option{}
}

func (p *statementParser) table() *Table {
	p.accept("IF", "NOT", "EXISTS")
	t := &Table{Line: p.peek().line}
	t.Database, t.Name = p.qualifiedName()
	if p.accept("(") {
		p.list(func() { p.element(t) })
		p.expect(")")
	}
	p.comment()
	if p.accept("PARTITIONED", "BY") {
		t.PartitionedBy = p.names()
	}
	if p.inOptions = p.accept("WITH", "("); p.inOptions {
		p.list(func() { t.Options = append(t.Options, p.option()) })
		p.expect(")")
	}
	if p.accept("LIKE") {
		t.Like = p.like()
	} else if p.peek().is("AS") {
		p.needsFlink("CREATE TABLE AS")
	}
	return t
}

func (p *statementParser) comment() {
	if p.accept("COMMENT") {
		p.text()
	}
}

func (p *statementParser) element(t *Table) {
	if p.accept("WATERMARK", "FOR") {
		t.EventTime = p.name()
		p.expect("AS")
		t.Watermark = p.expression()
		return
	}
	if p.primaryKey() {
		t.Key = p.names()
		p.accept("NOT", "ENFORCED")
		return
	}
	d := Declaration{Line: p.peek().line, Name: p.name()}
	if p.accept("AS") {
		d.Value = p.expression()
	} else {
		d.Type = p.sqlType()
		p.afterType(t, &d)
	}
	p.comment()
	t.Columns = append(t.Columns, d)
}

// afterType reads the METADATA or the PRIMARY KEY that may follow a column's type.
func (p *statementParser) afterType(t *Table, d *Declaration) {
	if p.accept("METADATA") {
		d.Metadata = d.Name
		if p.accept("FROM") {
			d.Metadata = p.text()
		}
		d.Virtual = p.accept("VIRTUAL")
	} else if p.primaryKey() {
		t.Key = []string{d.Name}
		p.accept("NOT", "ENFORCED")
	}
}

func (p *statementParser) primaryKey() bool {
	if p.peek().is("CONSTRAINT") && p.peekAt(2).is("PRIMARY") {
		p.at += 2
	}
	return p.accept("PRIMARY", "KEY")
}

func (p *statementParser) like() *Like {
	like := &Like{Table: p.tableName(), Excluded: map[string]bool{}}
	if !p.accept("(") {
		return like
	}
	parts := []string{"CONSTRAINTS", "GENERATED", "METADATA", "OPTIONS", "WATERMARKS", "PARTITIONS", "DISTRIBUTION"}
	for p.err == nil && !p.accept(")") {
		action := p.acceptAny("INCLUDING", "OVERWRITING", "EXCLUDING")
		chosen := p.acceptAny(append(parts, "ALL")...)
		if action == "" || chosen == "" {
			p.expected("INCLUDING or EXCLUDING, and a part of the table")
		}
		for _, part := range parts {
			if chosen == part || chosen == "ALL" {
				like.Excluded[part] = action == "EXCLUDING"
			}
		}
	}
	return like
}
