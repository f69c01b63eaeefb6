package schema

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

var testDialect = Dialect{Version: 80400, Database: "d", ServerCharset: "utf8mb4"}

func catalogAfter(statements ...string) Catalog {
	c := NewCatalog()
	for _, sql := range append([]string{"CREATE DATABASE d"}, statements...) {
		c.Apply(Parse(sql, testDialect), func(string) bool { return true })
	}
	return c
}

// TestUnknownWordsAreNeverPassed puts new syntax at every place after the table's name.
func TestUnknownWordsAreNeverPassed(t *testing.T) {
	const create = "CREATE TABLE t ( id INT PRIMARY KEY , a INT DEFAULT 1 , " +
		"UNIQUE KEY u ( a DESC ) USING BTREE ) ENGINE = InnoDB"
	for _, sql := range []string{
		create,
		"ALTER TABLE t MODIFY a INT COLUMN_FORMAT DEFAULT FIRST , ADD KEY ( id ) , DROP KEY u , CHARSET latin1 , FORCE",
		"ALTER TABLE t ALTER a SET DEFAULT 2 , ADD FOREIGN KEY ( a ) REFERENCES p ( id ) ON DELETE CASCADE",
	} {
		if catalogAfter(create, sql).Tables[Name{"d", "t"}] == nil {
			t.Fatal("cannot follow", sql)
		}
		words := strings.Fields(sql)
		for at := 3; at <= len(words); at++ {
			changed := strings.Join(slices.Insert(slices.Clone(words), at, "NOVEL", "NOVEL"), " ")
			c := catalogAfter(create, changed)
			cause := c.Unknown[Name{"d", "t"}].Cause
			if c.Tables[Name{"d", "t"}] != nil || !strings.Contains(cause, changed) {
				t.Errorf("%s: the cause is %q", changed, cause)
			}
			if !Parse(changed, testDialect).Reshapes {
				t.Errorf("%s is taken to keep the layout", changed)
			}
		}
	}
}

func TestRenameAfterAnUnknownClause(t *testing.T) {
	c := catalogAfter("CREATE TABLE t (id INT)", "ALTER TABLE t NOVEL (1, 2), RENAME TO u")
	if _, found := c.Tables[Name{"d", "t"}]; found || c.Unknown[Name{"d", "u"}].Before == nil {
		t.Error(c)
	}
}

func TestMentions(t *testing.T) {
	for _, c := range []struct{ sql, want string }{
		{"INSERT INTO t (a) VALUES (NOW(), 'f(1)') ON DUPLICATE KEY UPDATE a = VALUES(a), b = 1", "{[] []}"},
		{"INSERT t VALUES (f(1), e.now(), `abs`(1))", "{[] [d.f e.now d.abs]}"},
		{"INSERT INTO t SELECT x.*, EXTRACT(DAY FROM a), b FROM x, (y JOIN e.z ON g(a)), w", "{[d.x d.y e.z d.w] [d.g]}"},
		{"UPDATE t SET a = (SELECT 1 FROM x USE INDEX FOR ORDER BY (i), y ORDER BY a, b), c = 2", "{[d.x d.y] []}"},
		{"CREATE TABLE t (a VARCHAR(5)) SELECT f() FROM (SELECT a, b FROM x) s, dual", "{[d.x] [d.f]}"},
		{"REPLACE INTO t TABLE v", "{[d.v] []}"},
	} {
		if got := fmt.Sprint(Parse(c.sql, testDialect).Mentions()); got != c.want {
			t.Errorf("%s: got %s, want %s", c.sql, got, c.want)
		}
	}
}
