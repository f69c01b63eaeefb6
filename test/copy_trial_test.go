package test

import (
	"database/sql"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/plainrow/plainrow/internal/testenv"
)

var (
	chosenChanges = flag.String("changes", "", "a pattern for the kinds of change that the tests of the copy make")
	showsStory    = flag.Bool("story", false, "let the tests of the copy log their statements even if they pass")
)

// copyTrial is a database that changes at random, and a pipeline that must keep a copy of it.
// Its statements are made from what the server says of the tables. The server may refuse them.
type copyTrial struct {
	*database
	rng     *rand.Rand
	session *sql.Conn
	tables  []servedTable
	// serial makes new names and keys.
	serial int

	// The copy is in the follower's destination if there is one, and else in the folder.
	follower *follower
	folder   string
	flags    []string
	// process is nil while plainrow is stopped.
	process *process
	// leftOut is a table that is not captured, or empty.
	leftOut string

	seenFiles     map[string]bool
	sinceTruncate map[string][]record
	// story is the statements that the server took and, as comments, what happened to plainrow.
	story []string
}

// changeKind makes one kind of change to a table.
type changeKind struct {
	name  string
	apply func(*copyTrial, servedTable)
}

// eachCopyTrial deals out episodes to new databases, so that each begins with other tables and no story grows long.
func eachCopyTrial(t *testing.T, server *testenv.Server, episodes int, play func(c *copyTrial, episodes int)) {
	const perDatabase = 5
	for first := 0; first < episodes; first += perDatabase {
		t.Run(fmt.Sprint(first/perDatabase), func(t *testing.T) {
			play(newCopyTrial(t, server, uint64(first)), min(perDatabase, episodes-first))
		})
	}
}

func newCopyTrial(t *testing.T, server *testenv.Server, stream uint64) *copyTrial {
	c := &copyTrial{
		database: newDatabase(t, server), rng: random(stream), folder: t.TempDir(),
		seenFiles: map[string]bool{}, sinceTruncate: map[string][]record{},
	}
	c.flags = []string{"--to", c.folder}
	db, err := server.Open(c.name)
	must(t, err)
	c.session, err = db.Conn(t.Context())
	must(t, err)
	t.Cleanup(func() {
		must(t, errors.Join(c.session.Close(), db.Close()))
		if t.Failed() || *showsStory {
			t.Logf("seed %d:\n%s", *seed, strings.Join(c.story, "\n"))
		}
	})
	c.do(c.dialect("SET time_zone = '+00:00'", "SET timezone = 'UTC'"))
	return c
}

func (c *copyTrial) isPostgres() bool { return c.server.Kind.IsPostgres() }

func (c *copyTrial) dialect(mysql, postgres string) string {
	if c.isPostgres() {
		return postgres
	}
	return mysql
}

func (c *copyTrial) oneIn(n int) bool { return c.rng.IntN(n) == 0 }

func (c *copyTrial) newName(prefix string) string {
	c.serial++
	return fmt.Sprint(prefix, c.serial)
}

// query returns a result as text, with nil for NULL.
func (c *copyTrial) query(text string) (all [][]*string) {
	rows, err := c.session.QueryContext(c.t.Context(), text)
	if err != nil {
		c.t.Fatalf("%s: %v", text, err)
	}
	defer func() { must(c.t, rows.Close()) }()
	columns, err := rows.Columns()
	must(c.t, err)
	for rows.Next() {
		row, targets := make([]*string, len(columns)), make([]any, len(columns))
		for i := range row {
			targets[i] = &row[i]
		}
		must(c.t, rows.Scan(targets...))
		all = append(all, row)
	}
	must(c.t, rows.Err())
	return all
}

// try reports whether the server took a statement.
func (c *copyTrial) try(statement string) bool { return c.send(statement) == nil }

// do is for a statement that the server must take.
func (c *copyTrial) do(statement string) {
	if err := c.send(statement); err != nil {
		c.t.Fatalf("%.2000s: %v", statement, err)
	}
}

var syntaxError = regexp.MustCompile(`^Error 1064|syntax error at`)

func (c *copyTrial) send(statement string) error {
	_, err := c.session.ExecContext(c.t.Context(), statement)
	if err == nil {
		c.story = append(c.story, fmt.Sprintf("%.1000s;", statement))
	} else if syntaxError.MatchString(err.Error()) {
		c.t.Fatalf("%.2000s: %v", statement, err)
	}
	return err
}

func (c *copyTrial) tell(what string) { c.story = append(c.story, "-- "+what) }

// change makes one of the kinds that -changes allows.
func (c *copyTrial) change(table servedTable, kinds []changeKind) {
	chosen := regexp.MustCompile(*chosenChanges)
	kinds = slices.DeleteFunc(slices.Clone(kinds), func(k changeKind) bool { return !chosen.MatchString(k.name) })
	if len(kinds) > 0 {
		pick(c.rng, kinds...).apply(c, table)
		c.tables = c.describe()
	}
}

// table returns what the server last said of a table.
func (c *copyTrial) table(name string) servedTable {
	return c.tables[slices.IndexFunc(c.tables, func(t servedTable) bool { return t.name == name })]
}

func (c *copyTrial) startRun() {
	if c.process == nil {
		c.tell("plainrow starts")
		c.process = start(c.t, append([]string{"run", c.url(), "--state", c.state}, c.flags...)...)
		c.process.awaitLog("msg=started")
	}
}

// stopRun ends plainrow cleanly, or with kill -9.
func (c *copyTrial) stopRun() {
	signal := pick(c.rng, os.Interrupt, os.Kill)
	if c.process == nil {
		return
	}
	r := c.process.signal(signal)
	c.process = nil
	c.tellLog(r.stderr)
	c.tell("plainrow gets the signal " + signal.String())
	if r.status != 0 && signal == os.Interrupt || r.status > 0 {
		c.t.Fatalf("exit status %d: %s", r.status, r.stderr)
	}
}

// tellLog keeps what plainrow said of single tables, but for their snapshots, and its summary.
func (c *copyTrial) tellLog(log string) {
	for line := range strings.Lines(log) {
		_, message, _ := strings.Cut(strings.TrimSpace(line), "msg=")
		if strings.Contains(message, " table=") && !strings.HasPrefix(message, `"snapshot`) || strings.HasPrefix(message, "summary") {
			c.tell("  it said: " + message)
		}
	}
}

// disturb sometimes starts or stops plainrow, or gives it a moment.
func (c *copyTrial) disturb() {
	switch c.rng.IntN(10) {
	case 0:
		c.stopRun()
	case 1, 2:
		c.startRun()
	case 3:
		time.Sleep(time.Duration(c.rng.IntN(100)) * time.Millisecond)
	}
}

// compare lets plainrow catch up, and requires that the copy equals the database.
// It returns how many r and t records each table has had since the last time.
func (c *copyTrial) compare() (readAgain map[string]int) {
	if c.oneIn(3) && c.process != nil {
		c.verify()
	}
	c.stopRun()
	c.tell("plainrow runs until it has caught up")
	r := c.catchUp(c.flags...)
	c.tellLog(r.stderr)
	r.expect()
	if c.follower != nil {
		c.compareDestination()
		return nil
	}
	readAgain = c.readNewFiles()
	for _, table := range c.tables {
		if table.name == c.leftOut {
			continue
		}
		replayed, selected := c.replayRows(table), c.selectRows(table)
		extra, lacking := surplusRows(replayed, selected), surplusRows(selected, replayed)
		if extra != nil || lacking != nil {
			c.t.Errorf("%s differs. Only in the copy:\n%s\nonly in the database:\n%s", table.name, extra, lacking)
		}
	}
	if c.t.Failed() {
		c.t.FailNow()
	}
	return readAgain
}

func (c *copyTrial) verify() {
	c.tell("plainrow verify")
	output := c.folder
	if c.follower != nil {
		output = c.follower.destination.address()
	}
	if lines, _ := c.verdicts(output, c.flags...); lines != nil {
		c.t.Errorf("verify says:\n%.2000s", strings.Join(lines, "\n"))
	}
}
