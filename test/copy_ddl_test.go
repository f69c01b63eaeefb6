package test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/plainrow/plainrow/internal/testenv"
)

// TestCopyThroughRewrites has the copy equal the database after any DDL, whenever plainrow is stopped or killed.
func TestCopyThroughRewrites(t *testing.T) {
	t.Parallel()
	eachServer(t, anyKind, func(t *testing.T, server *testenv.Server) {
		eachCopyTrial(t, server, *rounds/8, playRewrites)
	})
}

func playRewrites(c *copyTrial, episodes int) {
	c.createTables()
	c.createLargeTable()
	c.compare()
	kinds := slices.Concat(c.rewrites(), c.rewrites(), c.harmlessChanges())
	for episode := range episodes {
		// Few changes meet in one table, since a refresh would hide that an earlier one is missing.
		for range len(c.tables) {
			c.disturb()
			table := pick(c.rng, c.tables...)
			c.change(table, kinds)
			for range c.rng.IntN(3) {
				c.writeRows(c.table(pick(c.rng, table, pick(c.rng, c.tables...)).name))
			}
		}
		if episode == episodes-1 {
			c.compare()
			c.stopInRefresh(kinds)
		}
		c.compare()
	}
	c.verify()
}

// TestCopyThroughRetyping gives many tables one new type each, so that no refresh hides the lack of another.
func TestCopyThroughRetyping(t *testing.T) {
	t.Parallel()
	eachServer(t, anyKind, func(t *testing.T, server *testenv.Server) {
		playRetyping(newCopyTrial(t, server, 0), *rounds)
	})
}

func playRetyping(c *copyTrial, tables int) {
	retype := retypeOnMySQL
	if c.isPostgres() {
		c.do(postgresUserTypes)
		retype = retypeOnPostgres
	}
	for range tables {
		c.do(fmt.Sprintf("CREATE TABLE %s (n INT PRIMARY KEY, v %s NULL)", c.newName("t"), c.anyType()))
	}
	c.tables = c.describe()
	for _, table := range c.tables {
		c.do(c.insertion(table, 20))
	}
	c.compare()
	for _, table := range c.tables {
		retype(c, table)
	}
	c.tables = c.describe()
	c.compare()
	c.verify()
}

// TestCopyThroughHarmlessDDL also requires that no row is read again.
func TestCopyThroughHarmlessDDL(t *testing.T) {
	t.Parallel()
	eachServer(t, anyKind, func(t *testing.T, server *testenv.Server) {
		eachCopyTrial(t, server, *rounds/10, func(c *copyTrial, episodes int) {
			c.createTables()
			c.compare()
			for range episodes {
				// Each table has one change at a time: PostgreSQL cannot tell some pairs of them from a rewrite.
				for _, table := range slices.Clone(c.tables) {
					c.disturb()
					c.change(table, c.harmlessChanges())
					c.writeRows(c.table(table.name))
				}
				if readAgain := c.compare(); len(readAgain) > 0 {
					c.t.Fatalf("these tables had r or t records: %v", readAgain)
				}
			}
			c.verify()
		})
	})
}

const (
	largeTable        = "large"
	partitionedTable  = "parts"
	postgresUserTypes = "CREATE TYPE mood AS ENUM ('a', 'b', 'c'); CREATE DOMAIN humour AS mood; CREATE TYPE pair AS (n int, m mood)"
)

func (c *copyTrial) createTables() {
	if c.isPostgres() {
		c.do(postgresUserTypes)
	}
	c.createTable("plain1", "id INT PRIMARY KEY", "")
	c.createTable("plain2", "id INT PRIMARY KEY", "")
	c.createTable("texts", "id VARCHAR(12) PRIMARY KEY", "")
	c.createTable("pairs", "kind "+c.dialect("ENUM('a','b','c')", "mood")+", id DECIMAL(12,2), PRIMARY KEY (kind, id)", "")
	c.createTable("keyless1", "id INT", "")
	c.createTable("keyless2", "id INT", "")
	const mysqlParts = "(PARTITION p0 VALUES LESS THAN (20), PARTITION p1 VALUES LESS THAN (1000000))"
	c.createTable(partitionedTable, "id INT PRIMARY KEY", "PARTITION BY RANGE (id) "+c.dialect(mysqlParts, ""))
	if c.isPostgres() {
		c.do("CREATE TABLE parts_0 PARTITION OF parts FOR VALUES FROM (0) TO (100000)")
		c.do("CREATE TABLE parts_1 PARTITION OF parts FOR VALUES FROM (100000) TO (1000000)")
	}
	c.tables = c.describe()
	for _, table := range c.tables {
		c.do(c.insertion(table, 12))
	}
}

func (c *copyTrial) createTable(name, key, options string) {
	definitions := []string{"n INT NOT NULL"}
	for range 5 {
		definitions = append(definitions, c.newName("c")+" "+c.anyType()+" NULL")
	}
	create := fmt.Sprintf("CREATE TABLE %s (%s, %s) %s", name, strings.Join(definitions, ", "), key, options)
	if c.isPostgres() && !strings.Contains(key, "PRIMARY") {
		create += "; ALTER TABLE " + name + " REPLICA IDENTITY FULL"
	}
	c.do(create)
}

// createLargeTable makes one that is read in several rounds.
func (c *copyTrial) createLargeTable() {
	const rows = 6000
	c.do("CREATE TABLE " + largeTable + " (id INT PRIMARY KEY, n INT NOT NULL, v INT, w VARCHAR(12))")
	var values []string
	for range rows {
		c.serial++
		values = append(values, fmt.Sprintf("(%d, %[1]d, 1, 'a')", c.serial))
	}
	c.do("INSERT INTO " + largeTable + " VALUES " + strings.Join(values, ", "))
	c.tables = c.describe()
}

// stopInRefresh ends plainrow when the first rows of a refresh are written, and changes the table meanwhile.
func (c *copyTrial) stopInRefresh(kinds []changeKind) {
	written := func() (size int64) {
		for _, path := range glob(c.t, c.folder, "*."+largeTable, "*part-*") {
			if info, err := os.Stat(path); err == nil {
				size += info.Size()
			}
		}
		return size
	}
	c.try(c.insertion(c.table(largeTable), 1))
	before := written()
	c.startRun()
	added := c.newName("c")
	c.do("ALTER TABLE " + largeTable + " ADD " + added + " INT DEFAULT 5")
	c.tables = c.describe()
	c.writeRows(c.table(largeTable))
	rows := len(c.query("SELECT n FROM " + largeTable + " LIMIT 500"))
	if c.follower == nil {
		c.process.await(func() bool { return written() >= before+int64(200*rows) })
	} else {
		c.process.awaitSlowly(func() bool { return c.follower.destination.hasValue(largeTable, added) })
	}
	c.stopRun()
	c.writeRows(c.table(largeTable))
	if c.oneIn(2) {
		c.change(c.table(largeTable), kinds)
	}
	c.startRun()
	for range 5 {
		c.writeRows(c.table(largeTable))
	}
}

func (c *copyTrial) alter(table servedTable, clauses string, arguments ...any) bool {
	return c.try("ALTER TABLE " + table.name + " " + fmt.Sprintf(clauses, arguments...))
}

// anyColumn picks one that is not n, nor in the key. It returns one that does not exist if there is none.
func (c *copyTrial) anyColumn(table servedTable, bases ...string) servedColumn {
	columns := table.filter(func(column servedColumn) bool {
		fits := bases == nil || slices.Contains(bases, column.base)
		return fits && column.name != "n" && !column.isKey && !column.isGenerated
	})
	if columns == nil {
		return servedColumn{name: "absent", declaration: "int", base: "int"}
	}
	return pick(c.rng, columns...)
}

func (c *copyTrial) anyKeyColumn(table servedTable) servedColumn {
	columns := table.filter(func(column servedColumn) bool { return column.isKey && column.name != "n" })
	if columns == nil {
		return c.anyColumn(table)
	}
	return pick(c.rng, columns...)
}

func (c *copyTrial) anyPlace() string {
	return c.dialect(pick(c.rng, "", "", " FIRST", " AFTER n"), "")
}

// renaming is the clause that gives a column another name.
func (c *copyTrial) renaming(column servedColumn, name string) string {
	if c.server.Kind == testenv.MySQL57 || !c.isPostgres() && c.oneIn(2) {
		return fmt.Sprintf("CHANGE %s %s %s", column.name, name, column.declaration)
	}
	return fmt.Sprintf("RENAME COLUMN %s TO %s", column.name, name)
}

// harmlessChanges leave every value as it was.
func (c *copyTrial) harmlessChanges() []changeKind {
	kinds := []changeKind{
		{"add nullable", func(c *copyTrial, t servedTable) {
			c.alter(t, "ADD %s %s NULL%s%s", c.newName("c"), c.anyType(), pick(c.rng, "", " DEFAULT NULL"), c.anyPlace())
		}},
		{"drop column", func(c *copyTrial, t servedTable) { c.alter(t, "DROP %s", c.anyColumn(t).name) }},
		{"index", func(c *copyTrial, t servedTable) {
			c.try(fmt.Sprintf("CREATE INDEX %s ON %s (%s)", c.newName("i"), t.name, c.anyColumn(t).name))
		}},
		{"set default", func(c *copyTrial, t servedTable) {
			column := c.anyColumn(t)
			c.alter(t, "ALTER %s SET DEFAULT %s", column.name, c.literal(column.declaration))
		}},
	}
	if c.isPostgres() {
		return append(kinds, harmlessOnPostgres...)
	}
	return append(kinds, harmlessOnMySQL...)
}

// rewrites may change values, keys or the set of rows.
func (c *copyTrial) rewrites() []changeKind {
	kinds := []changeKind{
		{"add with value", func(c *copyTrial, t servedTable) {
			name, declaration := c.newName("c"), c.anyType()
			c.alter(t, "ADD %s %s %s DEFAULT %s%s", name, declaration, pick(c.rng, "NULL", "NOT NULL"), c.literal(declaration), c.anyPlace())
			if c.oneIn(3) {
				c.alter(t, "ALTER %s DROP DEFAULT", name)
			}
		}},
		{"add generated", func(c *copyTrial, t servedTable) {
			storage := c.dialect(pick(c.rng, "STORED", "VIRTUAL"), "STORED")
			c.alter(t, "ADD %s BIGINT GENERATED ALWAYS AS (n * %d) %s", c.newName("g"), 2+c.rng.IntN(9), storage)
			if c.oneIn(2) {
				c.tables = c.describe()
				c.compare()
				newExpression(c, c.table(t.name))
			}
		}},
		{"new expression", newExpression},
		{"rename column", func(c *copyTrial, t servedTable) { c.alter(t, "%s", c.renaming(c.anyColumn(t), c.newName("c"))) }},
		{"rename key column", func(c *copyTrial, t servedTable) { c.alter(t, "%s", c.renaming(c.anyKeyColumn(t), c.newName("k"))) }},
		{"rename and back", renameAndBack},
		{"trade names", tradeNames},
		{"drop and add", func(c *copyTrial, t servedTable) {
			column := c.anyColumn(t)
			between := pick(c.rng, ", ", "; ALTER TABLE "+t.name+" ")
			c.alter(t, "DROP %s%sADD %[1]s %[3]s NULL", column.name, between, column.declaration)
		}},
		{"other key", otherKey},
		{"truncate", func(c *copyTrial, t servedTable) {
			if t.name != largeTable {
				c.try("TRUNCATE " + t.name)
				c.try(c.insertion(t, 8))
			}
		}},
	}
	if c.isPostgres() {
		return append(kinds, rewritesOnPostgres...)
	}
	return append(kinds, rewritesOnMySQL...)
}

func newExpression(c *copyTrial, t servedTable) {
	generated := t.filter(func(column servedColumn) bool { return column.isGenerated })
	if generated == nil || c.server.Kind == testenv.Postgres14 {
		return
	}
	name, addend := pick(c.rng, generated...).name, c.rng.IntN(99)
	if c.isPostgres() {
		c.alter(t, "ALTER %s SET EXPRESSION AS (n + %d)", name, addend)
		return
	}
	for _, storage := range []string{"STORED", "VIRTUAL"} {
		c.alter(t, "MODIFY %s BIGINT AS (n + %d) %s", name, addend, storage)
	}
}

// renameAndBack leaves the table as it was, but for records that lack the column.
func renameAndBack(c *copyTrial, t servedTable) {
	column := c.anyColumn(t)
	away := column
	away.name = c.newName("c")
	if c.alter(t, "%s", c.renaming(column, away.name)) {
		c.tables = c.describe()
		c.writeRows(c.table(t.name))
		c.alter(t, "%s", c.renaming(away, column.name))
	}
}

func tradeNames(c *copyTrial, t servedTable) {
	first, second := c.anyColumn(t), c.anyColumn(t)
	if !c.isPostgres() {
		c.alter(t, "%s, %s", c.renaming(first, second.name), c.renaming(second, first.name))
		return
	}
	c.alter(t, "RENAME %[1]s TO spare; ALTER TABLE %[3]s RENAME %[2]s TO %[1]s; ALTER TABLE %[3]s RENAME spare TO %[2]s",
		first.name, second.name, t.name)
}

// otherKey drops the key, adds one, or does both.
func otherKey(c *copyTrial, t servedTable) {
	if t.name == partitionedTable {
		return
	}
	var clauses []string
	if t.key() != nil {
		clauses = append(clauses, c.dialect("DROP PRIMARY KEY", "REPLICA IDENTITY FULL, DROP CONSTRAINT "+t.name+"_pkey"))
	}
	if t.key() == nil || !c.oneIn(3) {
		clauses = append(clauses, "ADD PRIMARY KEY ("+pick(c.rng, "n", "n, "+c.anyKeyColumn(t).name)+")")
	}
	c.alter(t, "%s", strings.Join(clauses, ", "))
}
