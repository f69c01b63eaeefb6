package test

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/plainrow/plainrow/internal/testenv"
)

var allPairs = flag.Bool("all-pairs", false, "let the tests of table destinations run from every chosen server into every other")

// mirror is a source, and a database that must hold the same tables.
type mirror struct {
	*follower
	databaseCopy
}

// databaseCopy is a database as a tableDestination.
type databaseCopy struct {
	target *database
	// namespace is the source's. A PostgreSQL destination has a schema of that name.
	namespace string
}

func (d databaseCopy) family() string { return familyOf(d.target.server.Kind) }

func (d databaseCopy) address() string { return d.target.url() }

func (databaseCopy) environment() []string { return nil }

func (d databaseCopy) place() string {
	if d.target.server.Kind.IsPostgres() {
		return d.namespace
	}
	return d.target.name
}

func (d databaseCopy) eachReader(_ []string, judge func(name string, tables tableSet)) {
	reader := openTableReader(d.target, d.namespace)
	defer reader.close()
	judge(string(d.target.server.Kind), reader)
}

// newTarget is a database in which plainrow's account may write.
func newTarget(t *testing.T, server *testenv.Server) *database {
	d := newDatabase(t, server)
	if isMySQL(server.Kind) {
		d.exec("GRANT ALL ON " + d.name + ".* TO " + testenv.User + "@'%'")
	}
	return d
}

func newMirror(source *database, destination *testenv.Server) *mirror {
	copied := databaseCopy{newTarget(source.t, destination), namespaceOf(source)}
	return &mirror{newFollower(source, copied), copied}
}

func namespaceOf(source *database) string {
	if isMySQL(source.server.Kind) {
		return source.name
	}
	return "public"
}

// otherFamily is the kind that a test pairs with a chosen one.
func otherFamily(kind testenv.Kind) testenv.Kind {
	if kind.IsPostgres() {
		return testenv.MySQL
	}
	return testenv.Postgres
}

// eachDestination gives each chosen kind as a destination, with a source of the other family.
func eachDestination(t *testing.T, test func(*testing.T, *mirror)) {
	eachServer(t, anyKind, func(t *testing.T, destination *testenv.Server) {
		source := newDatabase(t, servers.Borrow(t, otherFamily(destination.Kind)))
		test(t, newMirror(source, destination))
	})
}

// eachPair gives each chosen kind as a source, with a destination of its own kind and one of the other family.
// A pair of one kind shares its server.
func eachPair(t *testing.T, test func(t *testing.T, source, destination *testenv.Server)) {
	eachServer(t, anyKind, func(t *testing.T, source *testenv.Server) {
		kinds := []testenv.Kind{source.Kind, otherFamily(source.Kind)}
		for name := range strings.SplitSeq(*serverList, ",") {
			if *allPairs && !slices.Contains(kinds, testenv.Kind(name)) {
				kinds = append(kinds, testenv.Kind(name))
			}
		}
		for _, kind := range kinds {
			t.Run("to-"+string(kind), func(t *testing.T) {
				destination := source
				if kind != source.Kind {
					destination = servers.Borrow(t, kind)
				}
				test(t, source, destination)
			})
		}
	})
}

func (d databaseCopy) exec(statements string) {
	d.target.t.Helper()
	if d.target.server.Kind.IsPostgres() {
		statements = "CREATE SCHEMA IF NOT EXISTS " + d.namespace + "; SET search_path = " + d.namespace + "; " + statements
	}
	d.target.exec(statements)
}

func (d databaseCopy) lines(query string) (lines []string) {
	d.target.t.Helper()
	reader := openTableReader(d.target, d.namespace)
	defer reader.close()
	rows, err := testenv.Rows(reader.db, query)
	if err != nil {
		d.target.t.Fatalf("%s: %v", query, err)
	}
	for _, row := range rows {
		var cells []string
		for _, cell := range row {
			if cell == nil {
				cell = new("NULL")
			}
			cells = append(cells, *cell)
		}
		lines = append(lines, strings.Join(cells, " | "))
	}
	return lines
}

func (d databaseCopy) hasValue(table, column string) bool {
	reader := openTableReader(d.target, d.namespace)
	defer reader.close()
	rows, _ := testenv.Rows(reader.db, "SELECT 1 FROM "+table+" WHERE "+column+" IS NOT NULL LIMIT 1")
	return len(rows) > 0
}

// userSession is one in the destination, whose transaction may span calls.
type userSession struct {
	exec  func(statements string) error
	close func()
}

func (m *mirror) openSession() userSession {
	reader := openTableReader(m.target, m.namespace)
	conn, err := reader.db.Conn(m.t.Context())
	must(m.t, err)
	exec := func(statements string) error {
		_, err := conn.ExecContext(m.t.Context(), statements)
		return err
	}
	return userSession{exec, func() {
		must(m.t, conn.Close())
		reader.close()
	}}
}

// lock keeps writers out of a table of the destination, and lets readers in.
func (m *mirror) lock(table string) (unlock func()) {
	m.t.Helper()
	statement := "LOCK TABLES " + table + " READ"
	if m.target.server.Kind.IsPostgres() {
		statement = "BEGIN; LOCK TABLE " + table + " IN EXCLUSIVE MODE"
	}
	user := m.openSession()
	must(m.t, user.exec(statement))
	return user.close
}

// isWaiting reports whether a session waits for a lock in the destination.
func (m *mirror) isWaiting() bool {
	query := `SELECT 1 FROM information_schema.processlist WHERE db = DATABASE() AND (state LIKE 'Waiting for table%'
		OR id IN (SELECT trx_mysql_thread_id FROM information_schema.innodb_trx WHERE trx_state = 'LOCK WAIT'))`
	if m.target.server.Kind.IsPostgres() {
		query = "SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'"
	} else {
		time.Sleep(110 * time.Millisecond) // InnoDB renews its table only when nobody has read it for a tenth of a second
	}
	return len(m.target.rows(query)) > 0
}

// fullIdentity is the statement that lets PostgreSQL change a table with no key. It is empty on MySQL.
func fullIdentity(kind testenv.Kind, table string) string {
	if isMySQL(kind) {
		return ""
	}
	return "; ALTER TABLE " + table + " REPLICA IDENTITY FULL"
}

// numberedRows is the list after VALUES, with each number from 0 in place of the format's first argument.
func numberedRows(count int, format string) string {
	rows := make([]string, count)
	for n := range rows {
		rows[n] = "(" + fmt.Sprintf(format, n) + ")"
	}
	return strings.Join(rows, ", ")
}
