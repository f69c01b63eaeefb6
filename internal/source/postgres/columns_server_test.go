package postgres

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/base/pattern"
	"github.com/plainrow/plainrow/internal/source"
	"github.com/plainrow/plainrow/internal/testenv"
)

// TestColumnsOnAServer checks what layouts say of their columns, above all while the catalog is ahead of the log.
func TestColumnsOnAServer(t *testing.T) {
	for _, kind := range []testenv.Kind{testenv.Postgres, testenv.Postgres14} {
		t.Run(string(kind), func(t *testing.T) {
			server := testenv.StartServer(t, kind)
			runCases(t, server, "columns_", ignoreRewrites, map[string]func(*pipeline){
				"facts":      testLengthsAndNativeTypes,
				"nulls":      testNotNullHoldsForAllRows,
				"renames":    testRenamesWhileStopped,
				"replaced":   testColumnThatIsDroppedAndAdded,
				"live":       testColumnsWhileRunning,
				"partitions": testPartitionsShareTheIDsOfTheirRoot,
				"remade":     testTableThatIsMadeAgain,
				"generated":  testColumnThatStopsBeingGenerated,
				"again":      testBeginningAgainSharesNoID,
				"random":     testRandomDDLGivesNoWrongID,
			})
		})
	}
}

// ignoreRewrites leaves one change for each row that a test writes.
func ignoreRewrites(_ *Config, options *source.Options) {
	options.Rewrites.Usual = source.IgnoreRewrites
}

// catchUp runs each statement as a transaction while the pipeline is stopped, and then the pipeline.
func (p *pipeline) catchUp(statements ...string) {
	p.t.Helper()
	for _, statement := range statements {
		p.exec(statement)
	}
	must(p.t, p.run(true, nil))
}

// mustHaveIDs takes the columns of each change. IDs are numbered as they first appear, and ? is none.
func (p *pipeline) mustHaveIDs(want ...string) {
	p.t.Helper()
	labels := map[int]string{0: "?"}
	var got []string
	for _, layout := range p.layouts {
		var columns []string
		for _, c := range layout.Columns {
			if labels[c.ID] == "" {
				labels[c.ID] = strconv.Itoa(len(labels))
			}
			columns = append(columns, c.Name+labels[c.ID])
		}
		if columns != nil {
			got = append(got, strings.Join(columns, " "))
		}
	}
	if !slices.Equal(got, want) {
		p.t.Errorf("got  %q\nwant %q", got, want)
	}
}

func testLengthsAndNativeTypes(p *pipeline) {
	p.catchUp(`CREATE DOMAIN code AS varchar(5); CREATE TABLE t (id int PRIMARY KEY, a varchar(20), b char(3), c text,
		d numeric(10, 2), e varchar(7)[], f code, g timestamptz(3), h varbit(9)); INSERT INTO t VALUES (1)`)
	p.catchUp("INSERT INTO t VALUES (2)")
	want := []string{
		"integer 0", "character varying(20) 20", "character(3) 3", "text 0", "numeric(10,2) 0",
		"character varying(7)[] 0", "code 5", "timestamp(3) with time zone 0", "bit varying(9) 9",
	}
	for _, layout := range []*change.Table{p.layouts[0], p.layouts[1], p.describe("t")} {
		var got []string
		for _, c := range layout.Columns {
			got = append(got, fmt.Sprint(c.Native, " ", c.Length))
		}
		if !slices.Equal(got, want) {
			p.t.Errorf("got %q", got)
		}
	}
}

func (p *pipeline) describe(table string) *change.Table {
	s := p.newSource(p.t.Context(), true)
	defer s.Close()
	described, err := s.Describe(p.t.Context(), "", "", table)
	must(p.t, err)
	return described
}

func notNull(layout *change.Table) (names string) {
	for _, c := range layout.Columns {
		if c.NotNull {
			names += c.Name
		}
	}
	return names
}

func testNotNullHoldsForAllRows(p *pipeline) {
	p.catchUp(`CREATE TABLE t (k int, j int, a int NOT NULL, b int, PRIMARY KEY (j, k) INCLUDE (a));
		INSERT INTO t VALUES (1, 1, 1, 1)`)
	p.catchUp("INSERT INTO t VALUES (2, 1, 1, NULL)", "ALTER TABLE t ALTER a DROP NOT NULL",
		"INSERT INTO t VALUES (3, 1, NULL, 1)", "UPDATE t SET a = 1, b = 1",
		"ALTER TABLE t ALTER a SET NOT NULL, ALTER b SET NOT NULL")
	for i, layout := range p.layouts {
		if got := notNull(layout); got != "kj" {
			p.t.Errorf("change %d has %q", i, got)
		}
	}
	if p.layouts[1] != p.layouts[2] {
		p.t.Error("dropping NOT NULL has made a new layout")
	}
	if got := notNull(p.describe("t")); got != "kjab" {
		p.t.Errorf("the catalog has %q", got)
	}
}

func testRenamesWhileStopped(p *pipeline) {
	p.catchUp(`CREATE TABLE t (k int PRIMARY KEY, gone int, a int, b int); ALTER TABLE t DROP gone;
		INSERT INTO t VALUES (1)`)
	p.catchUp("INSERT INTO t VALUES (2)", "ALTER TABLE t RENAME a TO x", "INSERT INTO t VALUES (3)",
		"ALTER TABLE t RENAME b TO a; ALTER TABLE t RENAME x TO b; INSERT INTO t VALUES (4)",
		"ALTER TABLE t ADD c int", "INSERT INTO t VALUES (5)", "ALTER TABLE t RENAME c TO d")
	p.catchUp("INSERT INTO t VALUES (6)", "ALTER TABLE t DROP b", "INSERT INTO t VALUES (7)")
	p.mustHaveIDs("k1 a2 b3", "k1 a2 b3", "k1 x2 b3", "k1 b2 a3", "k1 b2 a3 c4", "k1 b2 a3 d4", "k1 a3 d4")
}

func testColumnThatIsDroppedAndAdded(p *pipeline) {
	p.catchUp("CREATE TABLE t (k int PRIMARY KEY, a int); INSERT INTO t VALUES (1)")
	p.catchUp("INSERT INTO t VALUES (2)", "ALTER TABLE t DROP a, ADD a int", "INSERT INTO t VALUES (3)")
	p.catchUp("INSERT INTO t VALUES (4)")
	p.mustHaveIDs("k1 a2", "k1 a?", "k1 a?", "k1 a3")
}

// testColumnsWhileRunning makes each step once the change before it is delivered.
func testColumnsWhileRunning(p *pipeline) {
	p.catchUp("CREATE TABLE t (k int PRIMARY KEY, a int, b int)")
	steps := []string{
		"SELECT", "ALTER TABLE t ALTER a SET DEFAULT 1", "ANALYZE t", "ALTER TABLE t RENAME a TO x",
		"ALTER TABLE t ADD c int", "ALTER TABLE t DROP c, ADD c int",
	}
	made := 0
	p.runUntil(func(*reader) bool {
		if len(p.events) == made && made < len(steps) {
			p.exec(steps[made])
			p.exec(fmt.Sprintf("INSERT INTO t VALUES (%d)", made))
			made++
		}
		return len(p.events) == len(steps)
	})
	if p.layouts[0] != p.layouts[1] || p.layouts[0] != p.layouts[2] {
		p.t.Error("a description of the same columns has made a new layout")
	}
	// The last column has an ID only if a survey came between the DDL and the row.
	replaced, last := p.layouts[4].Columns[3].ID, p.layouts[5].Columns[3].ID
	if replaced == last {
		p.t.Errorf("two columns have the ID %d", last)
	}
	p.layouts = p.layouts[:5]
	p.mustHaveIDs("k1 a2 b3", "k1 a2 b3", "k1 a2 b3", "k1 x2 b3", "k1 x2 b3 c4")
}

func testPartitionsShareTheIDsOfTheirRoot(p *pipeline) {
	p.catchUp(`CREATE TABLE t (k int PRIMARY KEY, a int, b int) PARTITION BY LIST (k);
		CREATE TABLE other (gone int, b int, a int, k int NOT NULL); ALTER TABLE other DROP gone`,
		"ALTER TABLE t ATTACH PARTITION other FOR VALUES IN (1, 2, 3); INSERT INTO t VALUES (1)")
	p.catchUp("INSERT INTO t VALUES (2)", "CREATE TABLE young PARTITION OF t DEFAULT", "INSERT INTO t VALUES (4)")
	p.catchUp("INSERT INTO t VALUES (5)",
		"ALTER TABLE t RENAME a TO x; ALTER TABLE t RENAME b TO a; ALTER TABLE t RENAME x TO b",
		"INSERT INTO t VALUES (3)")
	p.mustHaveIDs("k1 a2 b3", "k1 a2 b3", "k1 a2 b3", "k1 a2 b3", "k1 a3 b2")
}

func testTableThatIsMadeAgain(p *pipeline) {
	p.catchUp("CREATE TABLE t (k int PRIMARY KEY, a int); INSERT INTO t VALUES (1)")
	p.catchUp("INSERT INTO t VALUES (2)",
		"DROP TABLE t; CREATE TABLE t (k int PRIMARY KEY, b int); INSERT INTO t VALUES (1)")
	p.mustHaveIDs("k1 a2", "k? a?", "k3 b4")
}

// testColumnThatStopsBeingGenerated has a column that version 14 starts to send in the middle of the others.
func testColumnThatStopsBeingGenerated(p *pipeline) {
	p.catchUp("CREATE TABLE t (k int PRIMARY KEY, g int GENERATED ALWAYS AS (k) STORED, a int); INSERT INTO t VALUES (1)")
	p.catchUp("INSERT INTO t VALUES (2)", "ALTER TABLE t ALTER g DROP EXPRESSION", "INSERT INTO t VALUES (3)")
	p.mustHaveIDs("k1 g2 a3", "k1 g2 a3", "k1 g2 a3")
}

func testBeginningAgainSharesNoID(p *pipeline) {
	p.catchUp("CREATE TABLE t (k int PRIMARY KEY, a int); INSERT INTO t VALUES (1)")
	everything, err := pattern.Compile("--resnapshot", []string{".*"})
	must(p.t, err)
	p.resnapshot = everything
	p.catchUp("SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots WHERE database = current_database()")
	p.resnapshot = nil
	p.catchUp("INSERT INTO t VALUES (2)")
	p.mustHaveIDs("k1 a2", "k3 a4", "k3 a4")
}

// testRandomDDLGivesNoWrongID keeps its own account of which column is which, and reuses names as much as it can.
func testRandomDDLGivesNoWrongID(p *pipeline) {
	type column struct {
		name   string
		serial int
	}
	random := rand.New(rand.NewPCG(1, 2))
	columns := []column{{"k", 1}}
	made := 1
	var accounts [][]column
	p.catchUp("CREATE TABLE t (k int PRIMARY KEY)")
	for row := range 120 {
		name := string(rune('a' + random.IntN(5)))
		place := slices.IndexFunc(columns, func(c column) bool { return c.name == name })
		switch {
		case place >= 0:
			p.exec("ALTER TABLE t DROP " + name)
			columns = slices.Delete(columns, place, place+1)
		case len(columns) > 1 && random.IntN(2) == 0:
			renamed := &columns[1+random.IntN(len(columns)-1)]
			p.exec("ALTER TABLE t RENAME " + renamed.name + " TO " + name)
			renamed.name = name
		default:
			p.exec("ALTER TABLE t ADD " + name + " int")
			made++
			columns = append(columns, column{name, made})
		}
		if random.IntN(3) > 0 {
			p.exec(fmt.Sprintf("INSERT INTO t VALUES (%d)", row))
			accounts = append(accounts, slices.Clone(columns))
		}
		if random.IntN(5) == 0 {
			p.catchUp()
		}
	}
	p.catchUp()
	serialOf, idOf := map[int]int{}, map[int]int{}
	for i, account := range accounts {
		for place, c := range account {
			id := p.layouts[i].Columns[place].ID
			if id == 0 {
				continue
			}
			if cmp.Or(serialOf[id], c.serial) != c.serial || cmp.Or(idOf[c.serial], id) != id {
				p.t.Fatalf("change %d gives the ID %d to %v", i, id, c)
			}
			serialOf[id], idOf[c.serial] = c.serial, id
		}
	}
	if len(idOf) < made/3 {
		p.t.Errorf("only %d of %d columns ever had an ID", len(idOf), made)
	}
}
