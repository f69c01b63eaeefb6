package schema

import (
	"slices"
	"strings"
	"testing"
)

const (
	nothing = "nothing"
	values  = "values"
	rows    = "rows"
)

func degreeOf(r Rewrite) string {
	switch {
	case r.Cause == "":
		return nothing
	case r.Rows:
		return rows
	}
	return values
}

// transitionOf makes a table with the key id and some columns, and alters it in one statement.
func transitionOf(t *testing.T, d Dialect, columns, clauses string) Transition {
	t.Helper()
	h := newHistory(d, "CREATE TABLE t (id INT PRIMARY KEY, "+columns+") COLLATE utf8mb4_general_ci")
	effect := h.run("ALTER TABLE t " + clauses)[0]
	if h.Tables[tableT] == nil {
		t.Fatal(h.Unknown[tableT].Cause)
	}
	return Transition{Before: effect.Before, After: h.Tables[tableT], Edits: effect.Edits}
}

func TestNewTypesAreJudged(t *testing.T) {
	for want, changes := range map[string][]string{
		nothing: {
			"TINYINT > INT", "INT UNSIGNED > BIGINT", "INT UNSIGNED > INT(9) ZEROFILL",
			"INT NOT NULL > INT DEFAULT 3 COMMENT 'c'", "DECIMAL(5,2) > DECIMAL(9,2)", "FLOAT(5,2) > FLOAT(7,2)",
			"BIT(2) > BIT(9)", "CHAR(2) > CHAR(3)", "CHAR(2) > VARCHAR(2)", "VARCHAR(63) > TINYTEXT",
			"TEXT > LONGTEXT", "BINARY(2) > VARBINARY(2)", "VARBINARY(9) > BLOB", "POINT > POINT",
			"VARCHAR(5) ASCII > VARCHAR(5)", "TEXT CHARSET utf8 > TEXT", "CHAR(2) > CHAR(2) BINARY",
			"ENUM('a') > ENUM('a','b')", "SET('a') > SET('a','b')", "INT AS (id+1) > BIGINT AS ((`ID` + 1)) STORED",
		},
		values: {
			"INT > SMALLINT", "INT UNSIGNED > INT", "INT > BIGINT UNSIGNED", "INT > INT NOT NULL", "INT > VARCHAR(20)",
			"INT > DECIMAL(20)", "TINYINT COMMENT '0: no, 1: yes' > INT", "DECIMAL(5,2) > DECIMAL(9,3)",
			"DECIMAL(5,2) > DECIMAL(4,2)", "DECIMAL(5,2) > DECIMAL(5,2) UNSIGNED", "FLOAT > DOUBLE",
			"DOUBLE > DOUBLE(9,2)", "BIT > BIT(2)", "DATETIME > DATETIME(3)", "DATE > DATETIME",
			"DATETIME > TIMESTAMP NULL", "VARCHAR(2) > CHAR(9)", "VARCHAR(3) > VARCHAR(2)", "VARCHAR(64) > TINYTEXT",
			"TEXT > VARCHAR(999)", "TEXT ASCII > TEXT", "TEXT > BLOB", "TEXT > JSON", "BINARY(2) > BINARY(3)",
			"VARBINARY(2) > BINARY(2)", "CHAR(2) > CHAR(2) CHARSET utf8", "CHAR(2) CHARSET gbk > CHAR(2)",
			"ENUM('a','b') > ENUM('b','a')", "ENUM('a') > ENUM('A')", "SET('a','b') > SET('a')", "ENUM('a') > SET('a')",
			"INT AS (id + 1) > INT AS (id + 2)", "INT > INT AS (id) STORED", "TEXT AS ('a') > TEXT AS ('A')",
			"INT AS ((id + 1) * (2)) > INT AS (id + 1 * 2)", "INT NOT NULL > INT AUTO_INCREMENT UNIQUE",
		},
	} {
		for _, change := range changes {
			before, after, _ := strings.Cut(change, " > ")
			if got := transitionOf(t, testDialect, "c "+before, "MODIFY c "+after).Judge(); degreeOf(got) != want {
				t.Errorf("%s: got %+v, want %s", change, got, want)
			}
		}
	}
}

func TestClausesAreJudged(t *testing.T) {
	const columns = "a INT, b INT, is_on TINYINT, s VARCHAR(5), u VARCHAR(5) UNIQUE, base INT, g INT AS (base + 1)"
	strict, padding := testDialect, testDialect
	strict.SQLMode, padding.SQLMode = modeStrict, modePadChar
	for _, c := range []struct {
		dialect        Dialect
		clauses        string
		direct, online string
	}{
		{testDialect, "ADD n INT, ADD m INT DEFAULT NULL FIRST, DROP a, MODIFY b INT FIRST", nothing, nothing},
		{testDialect, "ALTER a SET DEFAULT 1, ADD INDEX (a), COMMENT 'c', FORCE, ENGINE = InnoDB", nothing, nothing},
		{testDialect, "MODIFY id BIGINT, MODIFY u VARCHAR(9), MODIFY base INT COMMENT 'c'", nothing, nothing},
		{testDialect, "ADD n TIMESTAMP", nothing, nothing},
		{mysql57, "ADD n TIMESTAMP", values, values},
		{testDialect, "ADD n INT DEFAULT 0", values, values},
		{testDialect, "ADD n INT NOT NULL", values, values},
		{testDialect, "ADD n INT AS (a)", values, values},
		{testDialect, "ADD n INT, ALTER n SET DEFAULT 1", values, values},
		{testDialect, "RENAME COLUMN a TO n", values, values},
		{testDialect, "CHANGE a A INT", values, values},
		{testDialect, "CHANGE a b INT, CHANGE b a INT", values, values},
		{mariaDB, "CHANGE IF EXISTS n a INT, ADD IF NOT EXISTS b INT DEFAULT 1", nothing, nothing},
		{testDialect, "DROP a, ADD a INT", values, values},
		{testDialect, "MODIFY is_on INT", values, values},
		{testDialect, "MODIFY base BIGINT", values, values},
		{testDialect, "CHANGE id ID INT", rows, rows},
		{testDialect, "MODIFY id SMALLINT", rows, rows},
		{testDialect, "MODIFY id INT AUTO_INCREMENT", rows, rows},
		{testDialect, "MODIFY id BIGINT UNSIGNED", rows, rows},
		{strict, "MODIFY id BIGINT UNSIGNED", nothing, rows},
		{padding, "MODIFY s VARCHAR(9)", nothing, nothing},
		{testDialect, "MODIFY u VARCHAR(2)", values, rows},
		{testDialect, "ADD UNIQUE (s)", nothing, rows},
		{testDialect, "ADD UNIQUE (u(2))", nothing, rows},
		{testDialect, "ADD UNIQUE (s, u), ADD UNIQUE (a, id), ADD n INT UNIQUE", nothing, nothing},
		{testDialect, "MODIFY u VARCHAR(5) COLLATE utf8mb4_unicode_ci", nothing, rows},
		{testDialect, "CONVERT TO CHARSET utf8mb4 COLLATE utf8mb4_0900_ai_ci", nothing, rows},
		{testDialect, "MODIFY u VARCHAR(5) BINARY, MODIFY s VARCHAR(5) COLLATE utf8mb4_unicode_ci", nothing, nothing},
		{testDialect, "ADD CHECK (a > 0)", nothing, rows},
		{testDialect, "ADD FOREIGN KEY (a) REFERENCES p (id)", nothing, rows},
		{testDialect, "PARTITION BY LIST (id) (PARTITION p VALUES IN (1))", nothing, rows},
		{testDialect, "PARTITION BY KEY (id)", nothing, nothing},
	} {
		transition := transitionOf(t, c.dialect, columns, c.clauses)
		if got := transition.Judge(); degreeOf(got) != c.direct {
			t.Errorf("%s: got %+v, want %s", c.clauses, got, c.direct)
		}
		transition.Edits.SkipsRows = true
		if got := transition.Judge(); degreeOf(got) != c.online {
			t.Errorf("%s, online: got %+v, want %s", c.clauses, got, c.online)
		}
	}
	if got := transitionOf(t, padding, "c CHAR(5)", "MODIFY c VARCHAR(5)").Judge(); degreeOf(got) != values {
		t.Errorf("a CHAR that keeps its padding: got %+v", got)
	}
}

func TestDescriptionsAreJudged(t *testing.T) {
	const key = "id INT PRIMARY KEY, "
	stored := newHistory(testDialect, "CREATE TABLE t ("+key+"a VARCHAR(5), g INT AS (id DIV 2))").Tables[tableT]
	early := &Table{Columns: stored.Columns, Indexes: stored.Indexes}
	for _, c := range []struct {
		before      *Table
		today, want string
	}{
		{stored, "a varchar(9), g int AS (floor(id / 2)), n int DEFAULT NULL", nothing},
		{early, "a varchar(5), g int AS (id)", nothing},
		{stored, "a varchar(4), g int AS (id)", values},
		{stored, "b varchar(5), g int AS (id)", values},
		{stored, "a varchar(5), g int", values},
		{described(t, key+"g int AS (id)"), "g int AS (id + 1)", values},
	} {
		after := c.before.UpdatedTo(described(t, key+c.today))
		if got := (Transition{Before: c.before, After: after, Unlogged: true}).Judge(); degreeOf(got) != c.want {
			t.Errorf("%s: got %+v, want %s", c.today, got, c.want)
		}
	}
}

func TestEditsOfAnUnknownTableAreJudged(t *testing.T) {
	for script, want := range map[string]string{
		"ALTER TABLE t ADD n INT, ADD INDEX (n), DROP a":  nothing,
		"ALTER TABLE t ADD n INT DEFAULT 1":               rows,
		"ALTER TABLE t DROP a; ALTER TABLE t ADD A INT":   rows,
		"ALTER TABLE t RENAME COLUMN a TO b":              rows,
		"ALTER TABLE t MODIFY IF EXISTS a INT, ADD n INT": rows,
	} {
		h := newHistory(mariaDB, "DO 1")
		h.Tables[tableT] = nil
		transition := Transition{After: described(t, "id int")}
		for sql := range strings.SplitSeq(script, "; ") {
			transition.Edits = transition.Edits.Then(h.run(sql)[0].Edits)
		}
		if got := transition.Judge(); degreeOf(got) != want {
			t.Errorf("%s: got %+v, want %s", script, got, want)
		}
	}
}

func TestFormerColumnsAreRemembered(t *testing.T) {
	former := transitionOf(t, testDialect, "a INT, b INT", "DROP A, RENAME COLUMN b TO c").FormerAfter()
	if !slices.Equal(former, []string{"a", "b"}) {
		t.Errorf("got %q", former)
	}
	next := transitionOf(t, testDialect, "c INT", "ADD B INT")
	next.Former = former
	if got := next.Judge(); degreeOf(got) != values || !slices.Equal(next.FormerAfter(), []string{"a"}) {
		t.Errorf("got %+v, and then %q", got, next.FormerAfter())
	}
}
