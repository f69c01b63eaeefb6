package schema

import (
	"cmp"
	"strings"
	"unicode/utf8"
)

var typeNames = func() map[string]Column {
	names := map[string]Column{}
	for spellings, column := range map[string]*Column{
		"tinyint int1 bool boolean":         {Type: TinyInt},
		"smallint int2":                     {Type: SmallInt},
		"mediumint int3 middleint":          {Type: MediumInt},
		"int integer int4":                  {Type: Int},
		"bigint int8":                       {Type: BigInt},
		"serial":                            {Type: BigInt, Unsigned: true, NotNull: true},
		"decimal dec numeric fixed":         {Type: Decimal, Length: 10},
		"float float4":                      {Type: Float},
		"double float8 real":                {Type: Double},
		"bit":                               {Type: Bit, Length: 1},
		"year sql_tsi_year":                 {Type: Year},
		"date":                              {Type: Date},
		"datetime":                          {Type: DateTime},
		"timestamp":                         {Type: Timestamp},
		"time":                              {Type: Time},
		"char character":                    {Type: Char, Length: 1},
		"nchar":                             {Type: Char, Length: 1, Charset: "utf8mb3"},
		"binary":                            {Type: Char, Length: 1, Charset: Binary},
		"varchar varcharacter":              {Type: Varchar},
		"nvarchar":                          {Type: Varchar, Charset: "utf8mb3"},
		"varbinary":                         {Type: Varchar, Charset: Binary},
		"tinytext text mediumtext longtext": {Type: Text},
		"long":                              {Type: Text},
		"tinyblob blob mediumblob longblob": {Type: Text, Charset: Binary},
		"enum":                              {Type: Enum},
		"set":                               {Type: Set},
		"json":                              {Type: JSON},
		"vector":                            {Type: Vector},
		"uuid":                              {Type: UUID},
		"inet4":                             {Type: Inet4},
		"inet6":                             {Type: Inet6},
		"point":                             {Type: Geometry, Point: true},
		"geometry linestring polygon multipoint multilinestring multipolygon geometrycollection geomcollection": {Type: Geometry},
	} {
		for spelling := range strings.FieldsSeq(spellings) {
			names[spelling] = *column
		}
	}
	return names
}()

// columnDefinition is a column with what its definition adds to the table.
type columnDefinition struct {
	*Column
	indexes     []Index
	foreignKeys []ForeignKey
	versioned   bool
	first       bool
	after       string
}

func (p *parser) columnDefinition(database string) columnDefinition {
	name := p.columnName()
	isSerial := p.at("serial")
	d := columnDefinition{Column: p.columnType()}
	if d.Name = name; isSerial {
		d.addIndex("")
	}
	for !p.atItemEnd() && !p.atPartitioning() {
		p.columnAttribute(&d, database)
	}
	return d
}

func (d *columnDefinition) addIndex(name string) {
	d.indexes = append(d.indexes, Index{Name: name, Columns: []string{d.Name}, Unique: true})
}

func (p *parser) columnType() *Column {
	national := p.accept("national")
	spelling := p.keyword()
	column, known := typeNames[spelling]
	c := &column
	if !known || p.SQLMode&(modeOracle|modeMaxDB) != 0 && (c.Type == Date || c.Type == Timestamp) {
		p.fail("unknown column type")
	}
	p.advance()
	switch {
	case c.Type == Char && p.acceptAny("varying", "varchar", "varcharacter"):
		c.Type, c.Length = Varchar, 0
	case spelling == "long" && p.accept("varbinary"):
		c.Charset = Binary
	case spelling == "real" && p.SQLMode&modeRealAsFloat != 0:
		c.Type = Float
	case c.Type == JSON && p.MariaDB:
		c.Type, c.Charset, c.HoldsJSON = Text, "utf8mb4", true
	case c.Type == Double:
		p.accept("precision")
	}
	if national {
		c.Charset = "utf8mb3"
	}
	if c.Type == Enum || c.Type == Set {
		p.labels(c)
	} else if numbers := p.numbers(); numbers != nil {
		c.setSize(numbers)
	}
	return c
}

func (c *Column) setSize(numbers []int) {
	const floatBits = 24
	switch c.Type {
	case Decimal:
		if c.Length = cmp.Or(numbers[0], c.Length); len(numbers) > 1 {
			c.Scale = numbers[1]
		}
	case Bit:
		c.Length = max(1, numbers[0])
	case Char:
		c.Length = numbers[0]
	case DateTime, Timestamp, Time:
		c.Scale = numbers[0]
	case Float:
		if len(numbers) == 1 && numbers[0] > floatBits {
			c.Type = Double
		}
	default:
	}
}

func (p *parser) labels(c *Column) {
	for p.acceptAny("(", ",") {
		label := p.token.text
		if p.token.kind != text && p.token.kind != hexText {
			p.fail("unknown form of label")
		}
		if p.token.kind == hexText || !utf8.ValidString(label) {
			// These bytes are in the column's character set, so only the server can say what they mean.
			label, c.LossyLabels = "?", true
		}
		p.advance()
		c.Labels = append(c.Labels, label)
	}
	if !p.accept(")") {
		p.fail("expected )")
	}
}

func (p *parser) columnAttribute(d *columnDefinition, database string) {
	if charset, found := p.charsetClause(); found {
		d.Charset = cmp.Or(charset, d.Charset)
		return
	}
	switch {
	case p.acceptAny("unsigned", "zerofill"):
		d.Unsigned = true
	case p.accept("not", "null"), p.accept("auto_increment"):
		d.NotNull = true
	case p.accept("serial", "default", "value"):
		d.NotNull = true
		d.addIndex("")
	case p.accept("primary", "key"), p.accept("key"):
		d.addIndex(primary)
	case p.accept("unique"):
		p.accept("key")
		d.addIndex("")
	case p.accept("comment"):
		d.Comment = strings.ToValidUTF8(p.advance().text, "?")
	case p.accept("ascii"):
		d.Charset = "latin1"
	case p.accept("unicode"):
		d.Charset = "ucs2"
	case p.accept("byte"):
		d.Charset = Binary
	case p.accept("check", "(", "json_valid", "("):
		checked := p.advance().text
		d.HoldsJSON = p.MariaDB && strings.EqualFold(checked, d.Name) && p.accept(")", ")")
		p.leaveGroups(!d.HoldsJSON)
	case p.at("references"):
		// Before version 9, MySQL ignores a reference that is written on the column.
		if key := p.references(database, ForeignKey{Columns: []string{d.Name}}); p.MariaDB || p.Version >= 90000 {
			d.foreignKeys = append(d.foreignKeys, key)
		}
	case p.accept("with", "system", "versioning"):
		d.versioned = true
	case p.accept("first"):
		d.first = true
	case p.accept("after"):
		d.after = p.identifier()
	case p.acceptAny("default", "constraint") && !p.at("check"):
		p.skip() // a value or a name, which must not be taken for an attribute
	case !p.atItemEnd():
		p.skip()
	}
}

// leaveGroups passes the rest of the two groups that CHECK (json_valid( opened.
func (p *parser) leaveGroups(inside bool) {
	for open := 2; inside && open > 0 && !p.done(); {
		if p.accept(")") {
			open--
		} else {
			p.skip()
		}
	}
}

// settle fills in what a column takes from its table.
func (c *Column) settle(tableCharset string) {
	if !c.Type.HasCharset() {
		c.Charset, c.HoldsJSON = "", false
		return
	}
	c.Charset = cmp.Or(c.Charset, tableCharset)
	c.HoldsJSON = c.HoldsJSON && c.Charset != Binary && c.Labels == nil
	for i, label := range c.Labels {
		if c.Charset != Binary {
			c.Labels[i] = strings.TrimRight(label, " ")
		}
	}
}
