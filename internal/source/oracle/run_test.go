package oracle

import (
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/base/pattern"
	"github.com/plainrow/plainrow/internal/base/spill"
	"github.com/plainrow/plainrow/internal/observe/status"
	"github.com/plainrow/plainrow/internal/source"
	"github.com/plainrow/plainrow/internal/source/oracle/wire"
	"github.com/plainrow/plainrow/internal/testenv/simulator"
)

// simulated is a source on a simulator, with what it has stored.
// Its tests take turns, since cursors are counted for all.
type simulated struct {
	t       *testing.T
	db      *sql.DB
	address wire.Address
	saved   *source.Saved
	// layouts holds the table of each change so far.
	layouts []*change.Table
	log     strings.Builder
	// options may be set by a test. catchUp fills in the others.
	options source.Options
	// take, if set, sees each unit and its changes before its checkpoint is stored. An error is a crash.
	take func(source.Unit, []change.Change) error
}

func (s *simulated) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func simulate(t *testing.T) *simulated {
	s := &simulated{t: t}
	wire.Login = simulator.Login
	server, err := simulator.Start(simulator.Settings{Password: "p"})
	s.must(err)
	t.Cleanup(func() { s.must(server.Close()) })
	user := url.UserPassword(simulator.User, "p")
	s.address, err = wire.ParseURL(&url.URL{User: user, Host: server.Address(), Path: simulator.RootService})
	s.must(err)
	s.db = s.address.Open(time.Minute)
	t.Cleanup(func() { s.must(s.db.Close()) })
	return s
}

func (s *simulated) exec(statements ...string) {
	s.t.Helper()
	for _, statement := range statements {
		_, err := s.db.ExecContext(s.t.Context(), statement)
		s.must(err)
	}
}

// catchUp returns each change's op and table, and each table that is gone. No query may be open while it takes a unit.
func (s *simulated) catchUp(resnapshot ...string) (events []string) {
	s.t.Helper()
	patterns, err := pattern.Compile("", resnapshot)
	s.must(err)
	database := New(s.t.Context(), s.address, source.Options{
		Timeout: time.Minute, Parallelism: 2, UntilCaughtUp: true, Resnapshot: patterns, SpillDir: s.t.TempDir(),
		Start: source.Start{Mode: source.StartInitial}, Log: slog.New(slog.NewTextHandler(&s.log, nil)),
		Board: new(status.Board), MayRepeat: s.options.MayRepeat, Layouts: s.options.Layouts,
		Rewrites: s.options.Rewrites, Unlogged: s.options.Unlogged,
	})
	defer database.Close()
	err = database.Run(s.t.Context(), s.saved, func(unit source.Unit) error {
		if open := simulator.OpenCursors(); open != 0 {
			return fmt.Errorf("%d queries wait on the output", open)
		}
		var batch change.Batch
		if unit.Rows != nil {
			s.must(unit.Rows.Decode(&batch))
		}
		for _, c := range batch.Changes {
			events = append(events, fmt.Sprintf("%c %s", c.Op, c.Table.Name))
			s.layouts = append(s.layouts, c.Table)
		}
		for _, table := range unit.Dropped {
			events = append(events, "gone "+table)
		}
		if s.take != nil {
			if err := s.take(unit, batch.Changes); err != nil {
				return err
			}
		}
		if unit.Checkpoint == nil {
			return nil
		}
		saved, err := unit.Checkpoint.Save()
		s.saved = &saved
		return err
	})
	if !errors.Is(err, errCrash) {
		s.must(err)
	}
	return events
}

var errCrash = errors.New("crash")

func (s *simulated) expect(got []string, want ...string) {
	s.t.Helper()
	if !slices.Equal(got, want) {
		s.t.Fatalf("got %d events, %.400s; want %d, %.400s", len(got), fmt.Sprint(got), len(want), fmt.Sprint(want))
	}
}

const logsAll = ", SUPPLEMENTAL LOG DATA (ALL) COLUMNS)"

func TestNoQueryWaitsOnTheOutput(t *testing.T) {
	const rows = spill.RowsInMemory/4000 + 10
	s := simulate(t)
	s.exec("CREATE TABLE keyed (id NUMBER(9) PRIMARY KEY, c CLOB"+logsAll, "INSERT INTO keyed VALUES (1, 'a')")
	s.exec("CREATE TABLE keyless (v VARCHAR2(4000)" + logsAll)
	s.exec(slices.Repeat([]string{"INSERT INTO keyless VALUES (RPAD('a', 4000, 'b'))"}, rows)...)
	s.expect(s.catchUp(), append([]string{"r KEYED"}, slices.Repeat([]string{"r KEYLESS"}, rows)...)...)
	s.exec("UPDATE keyed SET id = 2") // its LOB is read back
	s.expect(s.catchUp(), "d KEYED", "c KEYED")
}

func TestGoneTablesAreNamedAfterTheirTruncate(t *testing.T) {
	s := simulate(t)
	for _, table := range []string{"a", "b", "c"} {
		s.exec("CREATE TABLE "+table+" (id NUMBER(9) PRIMARY KEY"+logsAll, "INSERT INTO "+table+" VALUES (1)")
	}
	s.expect(s.catchUp(), "r A", "r B", "r C")
	s.exec("DROP TABLE a PURGE")
	s.expect(s.catchUp(), "t A", "gone C##CDC.A")
	s.exec("ALTER TABLE b RENAME TO d")
	s.expect(slices.DeleteFunc(s.catchUp(), func(event string) bool { return event == "r D" }), "t B", "gone C##CDC.B")
	s.exec("DROP TABLE c PURGE")
	s.expect(s.catchUp("c"), "t C", "gone C##CDC.C")

	stored := newState()
	s.must(stored.restore(s.saved))
	if known := stored.tables.known; len(known.Captured) != 1 || len(known.Left) != 0 {
		t.Errorf("the state still has %s", s.saved.Schemas)
	}
}
