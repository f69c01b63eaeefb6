package schema

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

var (
	mariaDB = Dialect{MariaDB: true, Version: 101100, Database: "d", ServerCharset: "utf8mb4"}
	mysql57 = Dialect{Version: 50744, Database: "d", ServerCharset: "utf8mb4", ImplicitTimestamps: true}
	tableT  = Name{"d", "t"}
)

// history is a catalog with the database d, to which each statement comes at a place of its own.
type history struct {
	Catalog
	dialect    Dialect
	statements int
}

func newHistory(d Dialect, script string) *history {
	h := &history{Catalog: NewCatalog(), dialect: d}
	h.run("CREATE DATABASE d; " + script)
	return h
}

// run returns the effects of the last statement.
func (h *history) run(script string) (effects []Effect) {
	for sql := range strings.SplitSeq(script, "; ") {
		s := Parse(sql, h.dialect)
		h.statements++
		s.Place = fmt.Sprint("statement ", h.statements)
		effects = h.Apply(s, func(database string) bool { return database == "d" })
	}
	return effects
}

// summary spells the columns, with ! for NOT NULL and @ before an unusual character set, and then the key.
func summary(t *Table) string {
	if t == nil {
		return "unknown"
	}
	var parts []string
	for _, c := range t.Columns {
		part := c.Name + " " + t.Native(c)
		if c.NotNull {
			part += "!"
		}
		if !slices.Contains([]string{"", "utf8mb4", Binary}, c.Charset) {
			part += "@" + c.Charset
		}
		parts = append(parts, part)
	}
	for _, c := range t.KeyColumns() {
		parts = append(parts, "key "+c.Name)
	}
	return strings.Join(parts, ", ")
}

func TestColumnTypes(t *testing.T) {
	ansi := testDialect
	ansi.SQLMode = modeRealAsFloat | modeANSIQuotes | modeNoBackslashEscapes
	for _, c := range []struct {
		dialect        Dialect
		declared, want string
		length         int
	}{
		{testDialect, "INTEGER(5)", "int", 0},
		{testDialect, "BOOL NOT NULL", "tinyint(1)!", 0},
		{testDialect, "INT2 ZEROFILL", "smallint(5) unsigned zerofill", 0},
		{testDialect, "SERIAL", "bigint unsigned!, key c", 0},
		{mysql57, "INT UNSIGNED", "int(10) unsigned", 0},
		{mariaDB, "MIDDLEINT", "mediumint(9)", 0},
		{testDialect, "NUMERIC", "decimal(10,0)", 0},
		{testDialect, "DEC(7,2) UNSIGNED", "decimal(7,2) unsigned", 0},
		{testDialect, "FLOAT(24)", "float", 0},
		{testDialect, "FLOAT(25)", "double", 0},
		{testDialect, "REAL(9,2)", "double(9,2)", 0},
		{ansi, "REAL", "float", 0},
		{testDialect, "BIT", "bit(1)", 0},
		{testDialect, "YEAR(4)", "year", 0},
		{mariaDB, "YEAR", "year(4)", 0},
		{testDialect, "DATETIME(0)", "datetime", 0},
		{testDialect, "TIMESTAMP(3) DEFAULT NOW(3) ON UPDATE NOW(3)", "timestamp(3)", 0},
		{mysql57, "TIMESTAMP", "timestamp!", 0},
		{mysql57, "TIMESTAMP NULL", "timestamp", 0},
		{testDialect, "CHAR", "char(1)", 1},
		{testDialect, "CHAR(9) BYTE", "binary(9)", 9},
		{testDialect, "NATIONAL CHAR VARYING(20)", "varchar(20)@utf8mb3", 20},
		{testDialect, "VARCHAR(20) COLLATE latin1_bin", "varchar(20)@latin1", 20},
		{testDialect, "VARBINARY(300)", "varbinary(300)", 300},
		{testDialect, "TEXT(70)", "text", 0},
		{testDialect, "TEXT(70) ASCII", "tinytext@latin1", 0},
		{testDialect, "LONGTEXT CHARSET binary", "longblob", 0},
		{testDialect, "LONG VARBINARY", "mediumblob", 0},
		{testDialect, `ENUM('it''s ', x'62', "c\\")`, `enum('it''s','b','c\\')`, 0},
		{ansi, `SET('a\')`, `set('a\\')`, 0},
		{testDialect, "JSON", "json", 0},
		{mariaDB, "JSON", "longtext", 0},
		{testDialect, "GEOMETRYCOLLECTION", "geomcollection", 0},
		{testDialect, "POINT SRID 4326", "point", 0},
		{testDialect, "VECTOR", "vector(2048)", 0},
		{mariaDB, "INET6", "inet6", 0},
		{testDialect, "INT /*!80000 NOT NULL */ /*!90000 UNSIGNED */ /* UNSIGNED */", "int!", 0},
		{mariaDB, "INT /*M!100100 NOT NULL */ /*!80000 UNSIGNED */", "int(11)!", 0},
	} {
		table := newHistory(c.dialect, "CREATE TABLE t (c "+c.declared+")").Tables[tableT]
		if got := summary(table); got != "c "+c.want {
			t.Errorf("%s: got %s, want c %s", c.declared, got, c.want)
		} else if length := table.DeclaredLength(table.Columns[0]); length != c.length {
			t.Errorf("%s: got the length %d, want %d", c.declared, length, c.length)
		}
	}
}

func TestAlterTable(t *testing.T) {
	const create = "CREATE TABLE t (id INT PRIMARY KEY, a CHAR(2), b TEXT) CHARSET latin1; "
	const id, a, b, key = "id int!", "a char(2)@latin1", "b text@latin1", "key id"
	for clauses, want := range map[string][]string{
		"ADD c DATE":                              {id, a, b, "c date", key},
		"ADD COLUMN c DATE FIRST":                 {"c date", id, a, b, key},
		"ADD (c DATE, KEY (c), d TIME)":           {id, a, b, "c date", "d time", key},
		"ADD c DATE AFTER id, ADD d TIME AFTER c": {id, "c date", "d time", a, b, key},
		"DROP A":                          {id, b, key},
		"DROP id":                         {a, b},
		"MODIFY b BLOB NOT NULL AFTER id": {id, "b blob!", a, key},
		"CHANGE id n BIGINT":              {"n bigint!", a, b, "key n"},
		"RENAME COLUMN a TO b, RENAME COLUMN b TO a":        {id, "b char(2)@latin1", "a text@latin1", key},
		"DROP PRIMARY KEY, ADD PRIMARY KEY (a, id)":         {id, "a char(2)!@latin1", b, "key a", key},
		"DROP PRIMARY KEY, ADD UNIQUE (a), ADD UNIQUE (id)": {id, a, b, key},
		"CHARSET utf8, ADD c CHAR":                          {id, a, b, "c char(1)@utf8mb3", key},
		"CONVERT TO CHARACTER SET utf8mb4":                  {id, "a char(2)", "b mediumtext", key},
		"ALTER a SET DEFAULT 'x', ALGORITHM = COPY":         {id, a, b, key},
		"DROP c":             {"unknown"},
		"ADD c DATE AFTER d": {"unknown"},
		"ADD c NOVEL":        {"unknown"},
	} {
		table := newHistory(testDialect, create+"ALTER TABLE t "+clauses).Tables[tableT]
		if got, want := summary(table), strings.Join(want, ", "); got != want {
			t.Errorf("%s:\n got %s\nwant %s", clauses, got, want)
		}
	}
}

func TestEffects(t *testing.T) {
	outcomes := []string{Altered: "altered", Emptied: "emptied", Dropped: "dropped", Arrived: "arrived", Unlogged: "unlogged"}
	for sql, want := range map[string]string{
		"CREATE TABLE v LIKE t":                            "v emptied",
		"CREATE TABLE IF NOT EXISTS t (z INT)":             "",
		"CREATE TABLE other.v (z INT)":                     "",
		"CREATE TABLE v SELECT 1":                          "v arrived",
		"CREATE INDEX i ON t (a)":                          "t altered",
		"TRUNCATE t":                                       "t emptied",
		"DROP TABLE IF EXISTS t, v":                        "t dropped",
		"DROP TEMPORARY TABLE t":                           "",
		"DROP DATABASE d":                                  "t dropped, u dropped",
		"RENAME TABLE t TO x, x TO t":                      "",
		"RENAME TABLE t TO x, u TO t, x TO u":              "t arrived u, u arrived t",
		"RENAME TABLE t TO other.t":                        "t dropped",
		"ALTER TABLE t RENAME v":                           "t altered, t dropped, v arrived t",
		"ALTER IGNORE TABLE t ADD UNIQUE (a)":              "t altered",
		"ALTER TABLE t TRUNCATE PARTITION p":               "t altered, t unlogged",
		"ALTER TABLE t EXCHANGE PARTITION p WITH TABLE u":  "t altered, t unlogged, u unlogged",
		"ALTER TABLE t REORGANIZE PARTITION p INTO (q, r)": "t altered",
	} {
		var got []string
		for _, e := range newHistory(testDialect, "CREATE TABLE t (a INT); CREATE TABLE u (a INT)").run(sql) {
			got = append(got, strings.TrimSpace(e.Table.Table+" "+outcomes[e.Outcome]+" "+e.From.Table))
		}
		if strings.Join(got, ", ") != want {
			t.Errorf("%s: got %q, want %s", sql, got, want)
		}
	}
}

func TestKindsOfStatements(t *testing.T) {
	for _, c := range []struct {
		sql    string
		kind   Kind
		tables string
	}{
		{"ROLLBACK TO SAVEPOINT `s`", RollbackToSavepoint, "[]"},
		{"XA COMMIT X'61',X'',1", XACommit, "[]"},
		{"/* why */ INSERT IGNORE INTO e.t VALUES (1)", Write, "[e.t]"},
		{"UPDATE t JOIN u USING (a), v SET a = 1", Write, "[d.t d.u d.v]"},
		{"SELECT f()", Write, "[]"},
		{"SET STATEMENT a = 1 FOR DROP TABLE t, `u``v`", DropTables, "[d.t d.u`v]"},
		{"CREATE TEMPORARY TABLE t (a INT)", CreateTemporary, "[d.t]"},
		{"CREATE DEFINER = `a`@`b` TRIGGER e.g AFTER INSERT ON t FOR EACH ROW DO 1", CreateTrigger, "[e.t]"},
		{"ALTER ALGORITHM = MERGE VIEW v AS SELECT 1", CreateView, "[d.v]"},
		{"GRANT SELECT ON t TO u", Other, "[]"},
	} {
		if s := Parse(c.sql, testDialect); s.Kind != c.kind || fmt.Sprint(s.Tables) != c.tables {
			t.Errorf("%s: got the kind %d on %s", c.sql, s.Kind, s.Tables)
		}
	}
}
