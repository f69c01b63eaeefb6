package test

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/plainrow/plainrow/internal/testenv"
)

func TestLakeValues(t *testing.T) {
	t.Parallel()
	eachServer(t, mainKinds, func(t *testing.T, server *testenv.Server) {
		eachLakePlace(t, func(t *testing.T, place lakePlace) {
			m := newLakeMirror(newDatabase(t, server), place)
			for name, cases := range m.playValues() {
				m.requireOwnTypes(name, cases)
			}
		})
	})
}

// lakeTypes gives the first Iceberg type whose pattern matches a source's type. All others are strings.
var lakeTypes = [][2]string{
	{`bit\(1\)|boolean`, "boolean"},
	{`bigint unsigned|bit\(64\)`, "decimal(20, 0)"},
	{`bigint|int unsigned|int\(6\) zerofill|oid`, "long"},
	{`(tiny|medium)?int(\(1\)| unsigned| default 5)?|integer default 5|year|bit\(10\)`, "int"},
	{`(?:decimal|numeric)\((\d|[12]\d),(\d+)\)( zerofill)?`, "decimal($1, $2)"},
	{`numeric\(3,-2\)`, "decimal(5, 0)"},
	{`price`, "decimal(8, 3)"},
	{`money`, "decimal(19, 2)"},
	{`float|real`, "float"},
	{`double( precision)?`, "double"},
	{`binary\(\d+\)|blob|bytea`, "binary"},
	{`date`, "date"},
	{`timestamptz.*|timestamp.* null`, "timestamptz"},
	{`datetime.*|timestamp.*|moment`, "timestamp"},
	{`(integer|grid)\[\]`, "list<int>"},
	{`numeric\(5,2\)\[\]`, "list<decimal(5, 2)>"},
	{`price\[\]`, "list<decimal(8, 3)>"},
	{`money\[\]`, "list<decimal(19, 2)>"},
	{`bytea\[\]`, "list<binary>"},
	{`vector\(2\)`, "list<float>"},
	{`set\(.*|.*\[\]`, "list<string>"},
}

func typeByRules(rules [][2]string, declaration, otherwise string) string {
	for _, rule := range rules {
		if pattern := regexp.MustCompile("(?i)^(?:" + rule[0] + ")$"); pattern.MatchString(declaration) {
			return pattern.ReplaceAllString(declaration, rule[1])
		}
	}
	return otherwise
}

// requireOwnTypes fails for a value that is right only as text: in a string that need not be one, or as a raw value.
func (m lakeMirror) requireOwnTypes(table string, cases [][]string) {
	content := m.read(table)
	row := content.textRows()[0]
	for i, parts := range cases {
		column := content.Columns[i+1]
		if want := typeByRules(lakeTypes, parts[0], "string"); column.Type != want {
			m.t.Errorf("%s is %s, want %s", parts[0], column.Type, want)
		}
		mayBeRaw := len(parts) > 3 || strings.HasPrefix(parts[2], "[[")
		if strings.Contains(row[rawColumn], `"`+column.Name+`":`) && !mayBeRaw {
			m.t.Errorf("%s %s is among the raw values", parts[0], parts[1])
		}
	}
}

// TestLakeScenarios plays them into a folder, from the first server that suits it. The servers take turns at being
// first. -all-pairs plays each from all servers, and into a catalog too.
func TestLakeScenarios(t *testing.T) {
	t.Parallel()
	var sources []*testenv.Server
	for name := range strings.SplitSeq(*serverList, ",") {
		sources = append(sources, servers.Borrow(t, testenv.Kind(name)))
	}
	if !*allPairs {
		playIntoLakes(t, sources, inFolder)
		return
	}
	for _, source := range sources {
		t.Run(string(source.Kind), func(t *testing.T) {
			playIntoLakes(t, []*testenv.Server{source}, inFolder)
			playIntoLakes(t, []*testenv.Server{source}, inCatalogOf(testenv.StartSeaweed(t)))
		})
	}
}

func playIntoLakes(t *testing.T, sources []*testenv.Server, place lakePlace) {
	for n, scenario := range tableScenarios(t) {
		steps := strings.Split(scenario, "\n== ")
		if isLeftToFullRuns(steps[0]) {
			continue
		}
		first := n % len(sources)
		for _, source := range slices.Concat(sources[first:], sources[:first]) {
			if title, fits := fitsPair(steps[0], source.Kind, "iceberg"); fits {
				t.Run(title, func(t *testing.T) {
					m := newLakeMirror(newDatabase(t, source), place)
					m.lookups = 3
					m.play(steps[1:])
				})
				break
			}
		}
	}
}

// copyIntoLake partitions some tables by the column that no DDL touches.
func (c *copyTrial) copyIntoLake(partitioned string) {
	m := newLakeMirror(c.database, inFolder)
	m.flags = []string{"--commit-every", "100ms"}
	m.useSettings("per-table: [{tables: '" + partitioned + "', partition-by: 'bucket(2, n)'}]")
	c.use(m.follower)
}

// TestLakeThroughRewrites has the tables equal the source's after any DDL, whenever plainrow is stopped or killed.
func TestLakeThroughRewrites(t *testing.T) {
	t.Parallel()
	eachServer(t, isLakeSource, func(t *testing.T, source *testenv.Server) {
		eachCopyTrial(t, source, *tableRounds/8, func(c *copyTrial, episodes int) {
			c.copyIntoLake("plain2|keyless2|pairs")
			playRewrites(c, episodes)
		})
	})
}

func TestLakeThroughRetyping(t *testing.T) {
	t.Parallel()
	eachServer(t, isLakeSource, func(t *testing.T, source *testenv.Server) {
		c := newCopyTrial(t, source, 0)
		c.copyIntoLake(`t\d*1`)
		playRetyping(c, *tableRounds)
	})
}

// isLakeSource leaves out MariaDB, whose changes reach a lake as MySQL's do, unless -all-pairs asks for it.
func isLakeSource(kind testenv.Kind) bool { return kind != testenv.MariaDB || *allPairs }
