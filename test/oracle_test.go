package test

import (
	"context"
	"crypto/tls"
	"database/sql"
	"database/sql/driver"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sijms/go-ora/v2/configurations"

	"github.com/plainrow/plainrow/internal/cli"
	"github.com/plainrow/plainrow/internal/source/oracle"
	"github.com/plainrow/plainrow/internal/source/oracle/wire"
	"github.com/plainrow/plainrow/internal/testenv"
	"github.com/plainrow/plainrow/internal/testenv/simulator"
)

// liveOracle is a server on which the tests run instead of the simulator, as far as SQL can set them up.
var liveOracle = os.Getenv("PLAINROW_TEST_ORACLE")

// simulatedCommand makes the test binary the plainrow command, with the simulator's driver for go-ora's.
const simulatedCommand = "PLAINROW_TEST_SIMULATED_COMMAND"

var realLogin = wire.Login

func init() {
	if os.Getenv(simulatedCommand) != "" {
		wire.Login = simulator.Login
		os.Exit(cli.Main())
	}
	wire.Login = func(ctx context.Context, dsn string, dialer configurations.DialerContext, secure *tls.Config) (driver.Conn, error) {
		if strings.Contains(dsn, testenv.Password) {
			return simulator.Login(ctx, dsn, dialer, secure)
		}
		return realLogin(ctx, dsn, dialer, secure)
	}
}

// oracleDatabase is some tables of one user, with a state of their own.
type oracleDatabase struct {
	t *testing.T
	// simulator is nil on a live server.
	simulator *simulator.Server
	url       string
	db        *sql.DB
	state     string
	// tables is the pattern for all that the test makes.
	tables string
}

// anyOracle is the live server if there is one, where tests take turns since they share a schema.
func anyOracle(t *testing.T, settings simulator.Settings, tables string) *oracleDatabase {
	if liveOracle == "" {
		return simulatedOracle(t, settings, tables)
	}
	return (&oracleDatabase{t: t, url: liveOracle, state: t.TempDir(), tables: tables}).connect()
}

func simulatedOracle(t *testing.T, settings simulator.Settings, tables string) *oracleDatabase {
	t.Parallel()
	settings.Seed, settings.Password = settings.Seed+*seed<<8, testenv.Password
	server, err := simulator.Start(settings)
	must(t, err)
	t.Cleanup(func() { must(t, server.Close()) })
	u := url.URL{Scheme: "oracle", User: url.UserPassword(simulator.User, testenv.Password), Host: server.Address(), Path: simulator.RootService}
	if settings.CDB {
		u.RawQuery = "pdb=" + simulator.PDB
	}
	return (&oracleDatabase{t: t, simulator: server, url: u.String(), state: t.TempDir(), tables: tables}).connect()
}

func (d *oracleDatabase) connect() *oracleDatabase {
	u, err := url.Parse(d.url)
	must(d.t, err)
	d.db, err = oracle.Open(u, time.Minute)
	must(d.t, err)
	d.db.SetMaxIdleConns(8)
	d.t.Cleanup(func() { _ = d.db.Close() }) // the server may have been restarted
	return d
}

func (d *oracleDatabase) with(parameter string) *oracleDatabase {
	other := *d
	other.url += map[bool]string{false: "?", true: "&"}[strings.Contains(d.url, "?")] + parameter
	return &other
}

var madeTable = regexp.MustCompile(`^(?:CREATE TABLE|ALTER TABLE \S+ RENAME TO) ("[^"]+"|\w+)`)

// exec commits each statement. The tables that it makes are dropped in the end.
func (d *oracleDatabase) exec(statements ...string) {
	d.t.Helper()
	for _, statement := range statements {
		if _, err := d.db.Exec(statement); err != nil {
			d.t.Fatalf("%.2000s: %v", statement, err)
		}
		if made := madeTable.FindStringSubmatch(statement); made != nil {
			d.t.Cleanup(func() { _, _ = d.db.Exec("DROP TABLE " + made[1] + " PURGE") }) // the test may have done so
		}
	}
}

func (d *oracleDatabase) create(table, columns string) {
	d.t.Helper()
	d.exec("CREATE TABLE " + table + " (" + columns + ", SUPPLEMENTAL LOG DATA (ALL) COLUMNS)")
}

// begin returns the function that commits.
func (d *oracleDatabase) begin(statements ...string) (commit func(more ...string)) {
	d.t.Helper()
	tx, err := d.db.Begin()
	must(d.t, err)
	d.t.Cleanup(func() { _ = tx.Rollback() }) // it is committed unless the test has failed
	run := func(statements []string) {
		for _, statement := range statements {
			statement, mustFail := strings.CutPrefix(statement, "failing ")
			if _, err := tx.Exec(statement); (err != nil) != mustFail {
				d.t.Fatalf("%.2000s: %v", statement, err)
			}
		}
	}
	run(statements)
	return func(more ...string) {
		run(more)
		must(d.t, tx.Commit())
	}
}

// inRoot runs what a PDB may not.
func (d *oracleDatabase) inRoot(statement string) {
	d.t.Helper()
	root := *d
	root.url = regexp.MustCompile(`pdb=[^&]*&?`).ReplaceAllString(d.url, "")
	root.connect().exec(statement)
}

func (d *oracleDatabase) switchLogs() { d.inRoot("ALTER SYSTEM ARCHIVE LOG CURRENT") }

func (d *oracleDatabase) prepare(flags ...string) *process {
	if !slices.Contains(flags, "--tables") {
		flags = append(flags, "--tables", d.tables)
	}
	p := prepare(d.t, append([]string{"run", d.url}, flags...)...)
	if d.simulator != nil {
		p.Path, p.Env = os.Args[0], append(p.Env, simulatedCommand+"=1")
	}
	return p
}

func (d *oracleDatabase) run(flags ...string) result {
	d.t.Helper()
	return d.begun(flags...).wait()
}

// begun returns a run that has started, or has failed for a reason of its own.
func (d *oracleDatabase) begun(flags ...string) *process {
	return startWithShortTimeout(func() *process { return d.prepare(flags...) })
}

// catchUp runs with the database's state until all that was committed is delivered.
func (d *oracleDatabase) catchUp(flags ...string) result {
	d.t.Helper()
	return d.run(append([]string{"--state", d.state, "--until", "caught-up"}, flags...)...)
}

// oneRow has delivered a table t with the row (1, 'a').
func (d *oracleDatabase) oneRow() *oracleDatabase {
	d.t.Helper()
	d.create("t", "id NUMBER(9) PRIMARY KEY, v VARCHAR2(20)")
	d.exec("INSERT INTO t VALUES (1, 'a')")
	d.catchUp().expect(`{"ID":1,"V":"a","op":"r"}`)
	return d
}
