package test

import (
	"slices"
	"strings"
	"testing"

	"github.com/plainrow/plainrow/internal/testenv"
)

// clickHouseCopy is a database of ClickHouse as a tableDestination. It is read as a user would, with a plain SELECT.
type clickHouseCopy struct {
	target *testenv.ClickHouseDatabase
	// original tells which strings hold bytes, since ClickHouse has one type for those and for text.
	original *database
}

// clickHouseMirror is a source, and a database of ClickHouse that must hold the same tables.
type clickHouseMirror struct {
	*follower
	clickHouseCopy
}

func newClickHouseMirror(source *database) clickHouseMirror {
	return newClickHouseMirrorOn(source, servers.ClickHouse(source.t))
}

func newClickHouseMirrorOn(source *database, server *testenv.ClickHouse) clickHouseMirror {
	copied := clickHouseCopy{server.NewDatabase(source.t), source}
	return clickHouseMirror{newFollower(source, copied), copied}
}

// clickHouseSources gives the first chosen server of each family, or with -all-pairs every one.
func clickHouseSources() (kinds []testenv.Kind) {
	for name := range strings.SplitSeq(*serverList, ",") {
		kind := testenv.Kind(name)
		isRelated := func(other testenv.Kind) bool { return familyOf(other) == familyOf(kind) }
		if *allPairs || !slices.ContainsFunc(kinds, isRelated) {
			kinds = append(kinds, kind)
		}
	}
	return kinds
}

func isClickHouseSource(kind testenv.Kind) bool { return slices.Contains(clickHouseSources(), kind) }

// isFirstSource is for a test in which the source matters little. -all-pairs gives it every chosen server.
func isFirstSource(kind testenv.Kind) bool { return *allPairs || kind == clickHouseSources()[0] }

// withClickHouse gives a new source of the first chosen kind, and a new database to follow it.
func withClickHouse(t *testing.T, test func(*testing.T, clickHouseMirror)) {
	eachServer(t, isFirstSource, func(t *testing.T, server *testenv.Server) {
		test(t, newClickHouseMirror(newDatabase(t, server)))
	})
}

func (clickHouseCopy) family() string { return "clickhouse" }

func (c clickHouseCopy) address() string { return c.target.URL }

func (clickHouseCopy) environment() []string { return nil }

func (c clickHouseCopy) place() string { return c.target.Name }

func (c clickHouseCopy) eachReader(_ []string, judge func(name string, tables tableSet)) {
	judge("clickhouse", c)
}

// exec sends one statement at a time, as the server demands.
func (c clickHouseCopy) exec(statements string) {
	for statement := range strings.SplitSeq(statements, ";") {
		if strings.TrimSpace(statement) != "" {
			c.target.Query(statement)
		}
	}
}

func (c clickHouseCopy) lines(query string) (lines []string) {
	for _, line := range c.target.Query(query) {
		var cells []string
		for _, cell := range parseTabSeparated(line) {
			if cell == nil {
				cell = new("NULL")
			}
			cells = append(cells, *cell)
		}
		lines = append(lines, strings.Join(cells, " | "))
	}
	return lines
}

func (c clickHouseCopy) hasValue(table, column string) bool {
	lines, _ := c.target.Try("SELECT 1 FROM " + table + " WHERE " + column + " IS NOT NULL LIMIT 1")
	return len(lines) > 0
}

// tables leaves out plainrow's own.
func (c clickHouseCopy) tables() map[string]servedTable {
	source := openTableReader(c.original, "public")
	defer source.close()
	originals := source.tables()

	tables := map[string]servedTable{}
	for _, line := range c.target.Query(`SELECT table, name, type FROM system.columns
		WHERE database = currentDatabase() AND NOT startsWith(table, '_plainrow') ORDER BY table, position`) {
		cells := parseTabSeparated(line)
		name, column := *cells[0], servedColumn{name: *cells[1], declaration: *cells[2]}
		if original := originals[name].column(column.name); original != nil && original.isBinary() {
			column.base = original.base
		}
		tables[name] = servedTable{name: name, columns: append(tables[name].columns, column)}
	}
	return tables
}

var escapeClickHouseName = strings.NewReplacer(`\`, `\\`, "`", "\\`").Replace

func (c clickHouseCopy) read(table servedTable) (rows []textRow, err error) {
	var names []string
	for _, column := range table.columns {
		names = append(names, "`"+escapeClickHouseName(column.name)+"`")
	}
	query := "SELECT " + strings.Join(names, ", ") + " FROM `" + escapeClickHouseName(table.name) + "`"
	lines, err := c.target.Try(query)
	for _, line := range lines {
		rows = append(rows, table.textRow(parseTabSeparated(line)))
	}
	return rows, err
}

var unescapeTabSeparated = strings.NewReplacer(
	`\\`, `\`, `\'`, `'`, `\0`, "\x00", `\b`, "\b", `\f`, "\f", `\n`, "\n", `\r`, "\r", `\t`, "\t",
).Replace

// parseTabSeparated gives nil for NULL.
func parseTabSeparated(line string) (cells []*string) {
	for cell := range strings.SplitSeq(line, "\t") {
		if cell == `\N` {
			cells = append(cells, nil)
		} else {
			cells = append(cells, new(unescapeTabSeparated(cell)))
		}
	}
	return cells
}

// addProxy also returns what --to takes to go through it.
func (m clickHouseMirror) addProxy() (*testenv.Proxy, string) {
	proxy, err := testenv.NewProxy(m.target.Server.Address)
	must(m.t, err)
	m.t.Cleanup(func() { must(m.t, proxy.Close()) })
	return proxy, strings.Replace(m.address(), m.target.Server.Address, proxy.Address(), 1)
}
