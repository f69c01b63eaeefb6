package test

import (
	"fmt"
	"slices"
	"strings"
)

var harmlessOnMySQL = []changeKind{
	{"widen", func(c *copyTrial, t servedTable) { c.alter(t, "%s", c.widening(t)) }},
	{"widen", func(c *copyTrial, t servedTable) { c.alter(t, "%s", c.widening(t)) }},
	{"widen key", func(c *copyTrial, t servedTable) {
		if column := c.anyKeyColumn(t); column.base == "int" && t.name != partitionedTable {
			c.alter(t, "MODIFY %s BIGINT", column.name)
		}
	}},
	{"move column", func(c *copyTrial, t servedTable) {
		column := c.anyColumn(t, "int", "bigint", "decimal", "date", "datetime", "time", "enum", "blob", "double")
		c.alter(t, "MODIFY %s %s COMMENT 'moved'%s", column.name, column.declaration, c.anyPlace())
	}},
	{"rebuild", func(c *copyTrial, t servedTable) {
		c.try(fmt.Sprintf(pick(c.rng, "OPTIMIZE TABLE %s", "ALTER TABLE %s FORCE", "ALTER TABLE %s ENGINE = InnoDB",
			"ALTER TABLE %s COMMENT 'c', ROW_FORMAT = COMPACT", "ANALYZE TABLE %s"), t.name))
	}},
	{"empty partition", func(c *copyTrial, _ servedTable) {
		name := c.newName("p")
		c.alter(c.table(partitionedTable), "ADD PARTITION (PARTITION %s VALUES LESS THAN (%d))", name, 1000000+c.serial)
	}},
	{"harmless swap", func(c *copyTrial, t servedTable) {
		c.swapIn(t, pick(c.rng, "ADD "+c.newName("c")+" INT", "ADD INDEX (n)", "DROP "+c.anyColumn(t).name, c.widening(t)))
	}},
}

var rewritesOnMySQL = []changeKind{
	{"retype", retypeOnMySQL},
	{"retype", retypeOnMySQL},
	{"retype", retypeOnMySQL},
	{"retype key", func(c *copyTrial, t servedTable) {
		declaration := pick(c.rng, "INT", "SMALLINT", "BIGINT UNSIGNED", "DECIMAL(12,1)", "VARCHAR(20)", "VARBINARY(20)", "CHAR(9) COLLATE utf8mb4_bin")
		c.alterLoosely(t, "MODIFY %s %s", c.anyKeyColumn(t).name, declaration)
	}},
	{"add not null", func(c *copyTrial, t servedTable) {
		c.alterLoosely(t, "ADD %s %s NOT NULL%s", c.newName("c"), c.anyType(), c.anyPlace())
	}},
	{"not null", func(c *copyTrial, t servedTable) {
		column := c.anyColumn(t)
		c.alterLoosely(t, "MODIFY %s %s NOT NULL", column.name, column.declaration)
	}},
	{"auto increment", func(c *copyTrial, t servedTable) {
		name := c.anyColumn(t, "int", "bigint").name
		c.alter(t, pick(c.rng, "MODIFY %[1]s BIGINT AUTO_INCREMENT, ADD KEY (%[1]s)", "ADD %[2]s BIGINT AUTO_INCREMENT, ADD KEY (%[2]s)"), name, c.newName("c"))
	}},
	{"labels", func(c *copyTrial, t servedTable) {
		column := pick(c.rng, c.anyColumn(t, "enum", "set"), c.anyColumn(t, "enum", "set"), c.anyKeyColumn(t))
		if labels := quotedLabel.FindAllString(column.declaration, -1); labels != nil {
			label := pick(c.rng, labels...)
			renamed := pick(c.rng, strings.ToUpper(label), "'"+c.newName("l")+"'")
			c.alterLoosely(t, "MODIFY %s %s", column.name, strings.Replace(column.declaration, label, renamed, 1))
		}
	}},
	{"character set", func(c *copyTrial, t servedTable) {
		c.alterLoosely(t, "CONVERT TO CHARACTER SET %s", pick(c.rng, "latin1", "ascii", "utf8mb4", "utf8mb4 COLLATE utf8mb4_bin"))
	}},
	{"swap", func(c *copyTrial, t servedTable) {
		column := c.anyColumn(t)
		c.swapIn(t, pick(c.rng, "ADD "+c.newName("c")+" INT DEFAULT 3", "MODIFY "+column.name+" "+c.anyType()+" NULL",
			c.renaming(column, c.newName("c")), "MODIFY "+column.name+" "+column.declaration+" NOT NULL"))
	}},
	{"unique swap", func(c *copyTrial, t servedTable) {
		if t.name != largeTable {
			c.swapIn(t, "ADD UNIQUE ("+c.anyColumn(t).name+")")
		}
	}},
	{"trade tables", func(c *copyTrial, _ servedTable) {
		c.try(fmt.Sprintf("RENAME TABLE %[1]s1 TO spare, %[1]s2 TO %[1]s1, spare TO %[1]s2", pick(c.rng, "plain", "keyless")))
	}},
}

func retypeOnMySQL(c *copyTrial, t servedTable) {
	column := c.anyColumn(t)
	c.alterLoosely(t, "MODIFY %s %s NULL%s", column.name, c.nearType(column), c.anyPlace())
}

// alterLoosely mostly lets the server cut the values that do not fit.
func (c *copyTrial) alterLoosely(table servedTable, clauses string, arguments ...any) {
	if !c.oneIn(4) {
		c.do("SET sql_mode = ''")
		defer c.do("SET sql_mode = DEFAULT")
	}
	c.alter(table, clauses, arguments...)
}

// widening is a clause that gives a column a type that holds all its values.
// More digits of fraction are left out: records spell them, so such a table is refreshed.
func (c *copyTrial) widening(table servedTable) string {
	column := c.anyColumn(table, "tinyint", "smallint", "int", "decimal", "varchar", "varbinary", "text", "enum", "set")
	wider := "BIGINT"
	switch column.base {
	case "decimal":
		_, scale, _ := strings.Cut(column.declaration, ",")
		wider = "DECIMAL(30," + scale
	case "varchar":
		wider = pick(c.rng, "VARCHAR(300)", "TEXT")
	case "varbinary":
		wider = "VARBINARY(300)"
	case "text":
		wider = "MEDIUMTEXT"
	case "enum", "set":
		wider = strings.TrimSuffix(column.declaration, ")") + ",'" + c.newName("l") + "')"
	}
	return "MODIFY " + column.name + " " + wider
}

// swapIn alters a table as gh-ost and pt-online-schema-change do.
func (c *copyTrial) swapIn(table servedTable, clause string) {
	suffixes := pick(c.rng, [2]string{"_gho", "_del"}, [2]string{"_new", "_old"})
	shadow, old := "_"+table.name+suffixes[0], "_"+table.name+suffixes[1]
	c.do("CREATE TABLE " + shadow + " LIKE " + table.name)
	defer c.do("DROP TABLE IF EXISTS " + shadow + ", " + old)
	if !c.alter(servedTable{name: shadow}, "%s", clause) {
		return
	}
	c.disturb()
	c.tables = c.describe()
	shared := columnList(table.filter(func(column servedColumn) bool {
		return slices.ContainsFunc(c.table(shadow).writable(), func(other servedColumn) bool { return other.name == column.name })
	}))
	if c.try(fmt.Sprintf("INSERT IGNORE INTO %s (%s) SELECT %[2]s FROM %s ORDER BY n", shadow, shared, table.name)) {
		c.do(fmt.Sprintf("RENAME TABLE %s TO %s, %s TO %[1]s", table.name, old, shadow))
	}
}
