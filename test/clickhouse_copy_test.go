package test

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/plainrow/plainrow/internal/testenv"
)

func TestClickHouseValues(t *testing.T) {
	t.Parallel()
	eachServer(t, isClickHouseSource, func(t *testing.T, server *testenv.Server) {
		m := newClickHouseMirror(newDatabase(t, server))
		played := m.playValues()
		copies := m.tables()
		for name, cases := range played {
			m.requireOwnTypes(copies[name], cases)
		}
		m.source.expectVerdicts(m.address(), nil, 3*len(played))
	})
}

// clickHouseTypes gives the first type whose pattern matches a source's type. All others are strings.
var clickHouseTypes = [][2]string{
	{`bit\(1\)|boolean`, "Bool"},
	{`tinyint\(1\)`, "Int8"},
	{`tinyint unsigned`, "UInt8"},
	{`year`, "Int16"},
	{`bit\(10\)`, "UInt16"},
	{`mediumint|int(eger)? default 5`, "Int32"},
	{`int unsigned|int\(6\) zerofill|oid`, "UInt32"},
	{`bigint`, "Int64"},
	{`bigint unsigned|bit\(64\)`, "UInt64"},
	{`(?:decimal|numeric)\((\d+),(\d+)\)( zerofill)?`, "Decimal($1, $2)"},
	{`numeric\(3,-2\)`, "Decimal(5, 0)"},
	{`price`, "Decimal(8, 3)"},
	{`money`, "Decimal(19, 2)"},
	{`float|real`, "Float32"},
	{`double( precision)?`, "Float64"},
	{`date`, "Date32"},
	{`(?:datetime|timestamp|timestamptz)\((\d)\)( null)?`, "DateTime64($1, 'UTC')"},
	{`datetime`, "DateTime64(0, 'UTC')"},
	{`moment`, "DateTime64(1, 'UTC')"},
	{`timestamp(tz)?`, "DateTime64(6, 'UTC')"},
	{`uuid`, "UUID"},
}

// requireOwnTypes fails for a value that is right only as text: in a string that need not be one, or as a raw value.
func (m clickHouseMirror) requireOwnTypes(table servedTable, cases [][]string) {
	rows, err := m.read(table)
	must(m.t, err)
	for i, parts := range cases {
		column := table.columns[i+1]
		if want := "Nullable(" + typeByRules(clickHouseTypes, parts[0], "String") + ")"; column.declaration != want {
			m.t.Errorf("%s is %s, want %s", parts[0], column.declaration, want)
		}
		mayBeRaw := len(parts) > 3 || hasFarYear(parts[2])
		if strings.Contains(rows[0][rawColumn], `"`+column.name+`":`) && !mayBeRaw {
			m.t.Errorf("%s %s is among the raw values", parts[0], parts[1])
		}
	}
}

// hasFarYear is true of the JSON of a date that only newer servers can hold.
var hasFarYear = regexp.MustCompile(`^"(0\d|1[0-8]|2[3-9]|[3-9]\d)\d\d-`).MatchString

// addsLittleForClickHouse matches the titles of scenarios that are about a source or another destination, or whose
// ground another one covers.
var addsLittleForClickHouse = regexp.MustCompile(strings.Join([]string{
	"a hidden column", "keys too long", "the source's collation", "must be hashed", "a key is written once",
	"a route gives", "dropped and added again", "rows move between partitions", "a table gets partitions",
	"a partition's column", "an empty table is made", "each transform", "comments are kept",
}, "|")).MatchString

// TestClickHouseScenarios plays most of them, each from the first server that suits it. The servers take turns at
// being first. -all-pairs plays all, from all servers.
func TestClickHouseScenarios(t *testing.T) {
	t.Parallel()
	var sources []*testenv.Server
	for _, kind := range clickHouseSources() {
		sources = append(sources, servers.Borrow(t, kind))
	}
	for n, scenario := range tableScenarios(t) {
		steps := strings.Split(scenario, "\n== ")
		if !*allPairs && addsLittleForClickHouse(steps[0]) || isLeftToFullRuns(steps[0]) {
			continue
		}
		first := n % len(sources)
		for _, source := range slices.Concat(sources[first:], sources[:first]) {
			title, fits := fitsPair(steps[0], source.Kind, "clickhouse")
			if !fits {
				continue
			}
			t.Run(title, func(t *testing.T) { newClickHouseMirror(newDatabase(t, source)).play(steps[1:]) })
			if !*allPairs {
				break
			}
		}
	}
}

// copyIntoClickHouse orders and partitions some tables by the column that no DDL touches.
func (c *copyTrial) copyIntoClickHouse(partitioned string) {
	m := newClickHouseMirror(c.database)
	m.flags = []string{"--commit-every", "100ms"}
	m.useSettings("per-table: [{tables: '" + partitioned + "', order-by: n, partition-by: 'bucket(2, n)'}]")
	c.use(m.follower)
}

// TestClickHouseThroughRewrites has the tables equal the source's after any DDL, through any stop or kill.
func TestClickHouseThroughRewrites(t *testing.T) {
	t.Parallel()
	eachServer(t, isFirstSource, func(t *testing.T, source *testenv.Server) {
		eachCopyTrial(t, source, *tableRounds/16, func(c *copyTrial, episodes int) {
			c.copyIntoClickHouse("plain2|keyless2|pairs")
			playRewrites(c, episodes)
		})
	})
}

func TestClickHouseThroughRetyping(t *testing.T) {
	t.Parallel()
	eachServer(t, isFirstSource, func(t *testing.T, source *testenv.Server) {
		c := newCopyTrial(t, source, 0)
		c.copyIntoClickHouse(`t\d*1`)
		playRetyping(c, *tableRounds/2)
	})
}

func TestClickHouseThroughCascades(t *testing.T) {
	t.Parallel()
	applies := func(kind testenv.Kind) bool { return isMySQL(kind) && isClickHouseSource(kind) }
	eachServer(t, applies, func(t *testing.T, source *testenv.Server) {
		eachCopyTrial(t, source, *tableRounds/16, func(c *copyTrial, episodes int) {
			c.use(newClickHouseMirror(c.database).follower)
			playCascades(c, episodes)
		})
	})
}

func TestTwoServersMergeIntoClickHouse(t *testing.T) {
	t.Parallel()
	withClickHouse(t, func(_ *testing.T, m clickHouseMirror) {
		m.flags = []string{"--commit-every", "100ms"}
		newMergedOrders(m.follower).play("_plainrow_rows_orders")
	})
}
