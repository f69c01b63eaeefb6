package test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// The tables of a copyTrial have a column n, which numbers their rows and which no DDL touches.

var (
	copiedMySQLTypes = []string{
		"TINYINT", "SMALLINT UNSIGNED", "INT", "INT", "INT UNSIGNED", "BIGINT", "DECIMAL(6,2)", "DECIMAL(8,1)", "DECIMAL(12,4)",
		"FLOAT", "DOUBLE", "BIT(1)", "BIT(9)", "YEAR", "CHAR(4)", "VARCHAR(2)", "VARCHAR(12)", "VARCHAR(12)", "TEXT",
		"VARCHAR(12) CHARACTER SET latin1", "VARCHAR(12) CHARACTER SET ascii", "VARCHAR(12) COLLATE utf8mb4_bin",
		"BINARY(3)", "BINARY(5)", "VARBINARY(8)", "BLOB", "DATE", "DATETIME", "DATETIME(3)", "TIMESTAMP(2)", "TIME", "TIME(3)",
		"ENUM('a','b','c')", "ENUM('c','a','b')", "ENUM('A','b')", "SET('a','b','c')", "SET('c','b','a')", "JSON",
		"TINYINT UNSIGNED", "MEDIUMINT", "BIGINT UNSIGNED", "INT(4) ZEROFILL", "DECIMAL(12,0)", "DECIMAL(6,2) UNSIGNED", "DECIMAL(6,4)",
		"FLOAT(5,1)", "DOUBLE(6,1)", "DOUBLE UNSIGNED", "BIT(4)", "CHAR(12)", "TINYTEXT", "TINYBLOB", "VARBINARY(2)",
		"VARCHAR(12) CHARACTER SET utf8", "VARCHAR(12) CHARACTER SET gbk", "TEXT CHARACTER SET latin1", "TINYTEXT CHARACTER SET utf16",
		"DATETIME(6)", "TIMESTAMP", "TIMESTAMP(6)", "TIME(1)", "ENUM('2','1','0')", "ENUM('a','b','c','é')", "SET('a','b')",
	}
	copiedPostgresTypes = []string{
		"smallint", "integer", "integer", "bigint", "numeric", "numeric(6,2)", "numeric(8,1)", "real", "double precision", "boolean",
		"char(4)", "varchar(4)", "varchar(12)", "text", "text", "bytea", "date", "timestamp", "timestamp(0)", "timestamptz", "time",
		"time(0)", "uuid", "json", "jsonb", "integer[]", "mood", "mood", "mood[]", "humour", "pair",
		"numeric(12,2)", "numeric(12,4)", "char(12)", "timestamp(2)", "timestamptz(0)", "bigint[]", "text[]",
	}
	typeFamilies = []*regexp.Regexp{
		regexp.MustCompile(`int|dec|num|bit|year`), regexp.MustCompile(`float|real|double`),
		regexp.MustCompile(`char|text`), regexp.MustCompile(`binary|blob`),
		regexp.MustCompile(`date|time`), regexp.MustCompile(`enum|set|mood|humour`),
	}
	quotedLabel = regexp.MustCompile(`'[^']*'`)
)

func (c *copyTrial) anyType() string {
	if c.isPostgres() {
		return pick(c.rng, copiedPostgresTypes...)
	}
	return pick(c.rng, copiedMySQLTypes...)
}

// nearType mostly returns a type of the same family, which is the likeliest to be taken for harmless.
func (c *copyTrial) nearType(column servedColumn) string {
	const attempts = 30
	kindOf := func(declaration string) int {
		base := strings.ToLower(firstWord.FindString(declaration))
		return slices.IndexFunc(typeFamilies, func(family *regexp.Regexp) bool { return family.MatchString(base) })
	}
	declaration := c.anyType()
	for range attempts * min(1, c.rng.IntN(4)) {
		if kindOf(declaration) != kindOf(column.declaration) {
			declaration = c.anyType()
		}
	}
	return declaration
}

// anyMood is a label of PostgreSQL's enum.
func (c *copyTrial) anyMood() string {
	return *pick(c.rng, c.query("SELECT enumlabel FROM pg_enum ORDER BY enumsortorder")...)[0]
}

// literal returns a value for a type. Many can be turned into other types, with or without a loss.
func (c *copyTrial) literal(declaration string) string {
	switch base := strings.ToLower(firstWord.FindString(declaration)); {
	case declaration == "mood[]":
		return "'{" + c.anyMood() + ",NULL}'"
	case strings.HasSuffix(declaration, "[]"):
		return pick(c.rng, "'{}'", "'{1,2}'", "'{NULL,3}'")
	case base == "mood", base == "humour":
		return "'" + c.anyMood() + "'"
	case base == "pair":
		return "'(1," + c.anyMood() + ")'"
	case base == "enum", base == "set":
		labels := quotedLabel.FindAllString(declaration, -1)
		if base == "set" && c.oneIn(2) {
			return strings.ReplaceAll(strings.Join(labels, ","), "','", ",")
		}
		return pick(c.rng, labels...)
	default:
		return c.plainLiteral(base)
	}
}

func (c *copyTrial) plainLiteral(base string) string {
	// MySQL's INSERT IGNORE cuts a value to the most that its column holds.
	if !c.isPostgres() && c.oneIn(3) {
		switch {
		case strings.HasSuffix(base, "int"), base == "decimal", base == "double", base == "bit":
			return pick(c.rng, "-1", "300", "-99999999999", "18446744073709551615")
		case strings.HasSuffix(base, "char"), strings.HasSuffix(base, "text"):
			return pick(c.rng, "'中😀'", "'  '", "'"+strings.Repeat("é", 140)+"'")
		}
	}
	switch base {
	case "decimal", "numeric", "float", "real", "double":
		return pick(c.rng, "0", "1.1", "1.25", "-2.5", "3.14159", "99.99")
	case "bit":
		return pick(c.rng, "0", "1")
	case "boolean":
		return pick(c.rng, "true", "false")
	case "year":
		return pick(c.rng, "1999", "2024")
	case "char", "character", "varchar", "tinytext", "text", "mediumtext", "longtext":
		return pick(c.rng, "''", "'a'", "'B'", "'a '", "'7'", "'02'", "'é'", "'abcd'")
	case "binary", "varbinary", "tinyblob", "blob", "bytea":
		return pick(c.rng, "''", "'a'", "'12'", "'abc'")
	case "date":
		return pick(c.rng, "'2024-02-29'", "'1999-12-31'")
	case "datetime", "timestamp", "timestamptz":
		return pick(c.rng, "'2024-01-02 03:04:05.678'", "'1999-12-31 23:59:59.5'", "'2024-02-29 00:00:00'")
	case "time":
		return pick(c.rng, "'03:04:05.678'", "'12:00:00'")
	case "uuid":
		return fmt.Sprintf("'00000000-0000-0000-0000-%012d'", c.rng.IntN(9))
	case "json", "jsonb":
		return pick(c.rng, `'1'`, `'"a"'`, `'[1, "b"]'`, `'{"b": 1,  "a": [true]}'`)
	}
	return pick(c.rng, "0", "1", "2", "7", "100")
}

// valueFor returns what to write to a column of the row with a number.
func (c *copyTrial) valueFor(column servedColumn, n int) string {
	switch {
	case column.name == "n":
		return fmt.Sprint(n)
	case column.isKey && strings.Contains(column.declaration, "char"):
		return fmt.Sprintf("'%s%d'", pick(c.rng, "", "a", "B"), n)
	case column.isKey && column.base != "mood" && column.base != "enum":
		return fmt.Sprint(n)
	case !column.isKey && c.oneIn(6):
		return "NULL"
	case column.declaration == "text" && c.isPostgres() && c.oneIn(4):
		// This is too large for the row, so the log leaves it out of an update.
		return fmt.Sprintf("(SELECT string_agg(md5(i::text), '') FROM generate_series(%d, %d) i)", n, n+200)
	}
	return c.literal(column.declaration)
}

func columnList(columns []servedColumn) string {
	var names []string
	for _, column := range columns {
		names = append(names, column.name)
	}
	return strings.Join(names, ", ")
}

func (c *copyTrial) insertion(table servedTable, count int) string {
	var rows []string
	for range count {
		c.serial++
		var values []string
		for _, column := range table.writable() {
			values = append(values, c.valueFor(column, c.serial))
		}
		rows = append(rows, "("+strings.Join(values, ", ")+")")
		if table.key() == nil && c.oneIn(3) {
			rows = append(rows, rows[len(rows)-1])
		}
	}
	insert := c.dialect("INSERT IGNORE", "INSERT")
	return fmt.Sprintf("%s INTO %s (%s) VALUES %s", insert, table.name, columnList(table.writable()), strings.Join(rows, ", "))
}

// someRows is a condition for a part of a table. In the large table, they are spread over all of its keys.
func (c *copyTrial) someRows(table servedTable, share int) string {
	if table.name == largeTable {
		share *= 41
	}
	return fmt.Sprintf("n %% %d = %d", share, c.rng.IntN(share))
}

// writeRows makes a few changes to the rows of a table, sometimes in one transaction.
func (c *copyTrial) writeRows(table servedTable) {
	var statements []string
	for range 1 + c.rng.IntN(3) {
		statements = append(statements, c.anyWrite(table))
	}
	if c.oneIn(4) {
		c.do("BEGIN")
		defer c.do(pick(c.rng, "COMMIT", "COMMIT", "ROLLBACK"))
	}
	for _, statement := range statements {
		c.try(statement)
	}
}

func (c *copyTrial) anyWrite(table servedTable) string {
	column := pick(c.rng, table.writable()...)
	update := fmt.Sprintf("%s %s SET %s = ", c.dialect("UPDATE IGNORE", "UPDATE"), table.name, column.name)
	switch kind := c.rng.IntN(5); {
	case kind == 0:
		return fmt.Sprintf("DELETE FROM %s WHERE %s", table.name, c.someRows(table, 7))
	case kind == 1 || column.name == "n":
		return c.insertion(table, 3)
	case column.isKey:
		return update + column.name + " + 100000 WHERE " + c.someRows(table, 5)
	}
	return update + c.valueFor(column, 0) + " WHERE " + c.someRows(table, 4)
}
