package schema

import (
	"slices"
	"testing"
)

func FuzzStatement(f *testing.F) {
	for _, sql := range []string{
		"CREATE TABLE u (a SERIAL, b ENUM('x', x'ff') CHARSET latin1 CHECK (json_valid(b)), UNIQUE (b(3)) USING HASH) ENGINE=MyISAM",
		"ALTER TABLE t ADD (c INT, KEY (c)), CHANGE a z DECIMAL(5,2) FIRST, DROP id, CONVERT TO CHARSET gbk, RENAME TO u",
		"ALTER TABLE t ADD FOREIGN KEY (a) REFERENCES t (id) ON DELETE CASCADE /*!50100 PARTITION BY HASH (id) */",
		"ALTER TABLE t EXCHANGE PARTITION p WITH TABLE u", "RENAME TABLE t TO x, x TO t", "CREATE UNIQUE INDEX i ON t (a)",
		"UPDATE t JOIN `u` USING (a), v SET a = 'it''s'", "DROP DATABASE d", "XA COMMIT X'61',X'',1",
	} {
		f.Add(sql, true)
	}
	f.Fuzz(func(t *testing.T, sql string, mariaDB bool) {
		d, c := Dialect{MariaDB: mariaDB, Version: 80400, Database: "d", ServerCharset: "utf8mb4"}, NewCatalog()
		all := func(string) bool { return true }
		c.Apply(Parse("CREATE DATABASE d", d), all)
		c.Apply(Parse("CREATE TABLE t (id INT PRIMARY KEY, a TEXT)", d), all)
		before := c.Tables[Name{"d", "t"}]
		s := Parse(sql, d)
		s.Mentions()
		c.Apply(s, all)
		if len(before.Columns) != 2 || before.Columns[1].Name != "a" || before.Columns[1].Charset != "utf8mb4" || len(before.Indexes) != 1 {
			t.Error("a definition was changed in place")
		}
		for name, table := range c.Tables {
			if table != nil && slices.ContainsFunc(table.Columns, func(c *Column) bool { return c.Type == "" || c.Type.HasCharset() && c.Charset == "" }) {
				t.Errorf("%s has a column with no type or character set", name)
			}
		}
	})
}
