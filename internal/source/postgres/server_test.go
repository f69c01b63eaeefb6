package postgres

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/base/pattern"
	"github.com/plainrow/plainrow/internal/base/retry"
	"github.com/plainrow/plainrow/internal/observe/status"
	"github.com/plainrow/plainrow/internal/source"
	"github.com/plainrow/plainrow/internal/testenv"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// runCases gives each case a database, whose name is the prefix and the case's. configure may be nil.
func runCases(
	t *testing.T, server *testenv.Server, prefix string, configure func(*Config, *source.Options),
	cases map[string]func(*pipeline),
) {
	for name, test := range cases {
		t.Run(name, func(t *testing.T) {
			must(t, server.CreateDatabase(prefix+name))
			test(&pipeline{t: t, server: server, database: prefix + name, configure: configure})
		})
	}
}

// TestOnAServer has the cases that need a look inside the reader, or a crash at a chosen checkpoint.
func TestOnAServer(t *testing.T) {
	server := testenv.StartServer(t, testenv.Postgres)
	runCases(t, server, "", nil, map[string]func(*pipeline){
		"dropped":  testDroppedTablesAreForgotten,
		"snapshot": testSnapshotAheadOfThePosition,
		"reread":   testRereadAheadOfThePosition,
		"older":    testStateWithNoWitness,
		"hidden":   testPartitionThatIsStreamedBeforeItIsVisible,
	})
}

// pipeline stands in for all that follows a source. It stores each checkpoint at once.
type pipeline struct {
	t        *testing.T
	server   *testenv.Server
	database string
	saved    *source.Saved
	// events are the changes as "op table", and "gone table" for each that is dropped.
	events []string
	// layouts holds the table of each change.
	layouts []*change.Table
	// resnapshot is for --resnapshot.
	resnapshot pattern.List
	// configure may change the settings of each run.
	configure func(*Config, *source.Options)
	// watch may look at each change, and announced holds the layouts that came without one.
	watch     func(*change.Change)
	announced []*change.Table
	// order spells the layouts of changes and of units as they came, with t for a truncate.
	order []string
}

var errCrash = errors.New("crash")

func (p *pipeline) exec(statements string) { must(p.t, p.server.Exec(p.database, statements)) }

func (p *pipeline) newSource(ctx context.Context, untilCaughtUp bool) *Source {
	connection, err := pgconn.ParseConfig(p.server.URL(p.database))
	must(p.t, err)
	config := Config{Connection: connection}
	options := source.Options{
		Start: source.Start{Mode: source.StartInitial}, UntilCaughtUp: untilCaughtUp, Unlogged: source.Policy[source.Unlogged]{Usual: source.UnloggedStop},
		Parallelism: 2, Timeout: time.Minute, Name: p.database, Pipeline: "abcdefghijkl", Resnapshot: p.resnapshot,
		Log: slog.New(slog.DiscardHandler), Board: new(status.Board),
	}
	if p.configure != nil {
		p.configure(&config, &options)
	}
	return New(ctx, config, options)
}

// run ends once it has caught up, or else with errCrash at the first checkpoint for which crashes is true.
func (p *pipeline) run(untilCaughtUp bool, crashes func(*reader) bool) error {
	ctx, cancel := context.WithTimeout(p.t.Context(), 2*time.Minute)
	defer cancel()
	s := p.newSource(ctx, untilCaughtUp)
	defer s.Close()
	crashed := false
	return s.Run(ctx, p.saved, func(unit source.Unit) error {
		if !crashed {
			p.deliver(unit)
			crashed = unit.Checkpoint != nil && crashes != nil && crashes(s.reader)
		}
		if crashed {
			return errCrash
		}
		return nil
	})
}

func (p *pipeline) deliver(unit source.Unit) {
	if unit.Rows != nil {
		var batch change.Batch
		must(p.t, unit.Rows.Decode(&batch))
		for _, c := range batch.Changes {
			p.order = append(p.order, cmp.Or(spell(c.Table), "t"))
			p.events = append(p.events, fmt.Sprintf("%c %s", c.Op, c.Table))
			p.layouts = append(p.layouts, c.Table)
			if p.watch != nil {
				p.watch(&c)
			}
		}
	}
	p.announced = append(p.announced, unit.Layouts...)
	for _, layout := range unit.Layouts {
		p.order = append(p.order, spell(layout))
	}
	for _, table := range unit.Dropped {
		p.events = append(p.events, "gone "+table)
	}
	if unit.Checkpoint != nil {
		saved, err := unit.Checkpoint.Save()
		must(p.t, err)
		p.saved = &saved
		unit.Checkpoint.Stored()
	}
}

func (p *pipeline) runUntil(crashes func(*reader) bool) {
	p.t.Helper()
	if err := p.run(false, crashes); !errors.Is(err, errCrash) {
		p.t.Fatal(err)
	}
}

func (p *pipeline) has(event string) bool { return slices.Contains(p.events, event) }

// backUp returns the pipeline as it would be on a copy of the server's disk from now.
func (p *pipeline) backUp() (restore func() *pipeline) {
	p.server.Shutdown()
	copied, err := p.server.Copy()
	must(p.t, err)
	p.t.Cleanup(func() { must(p.t, copied.Close()) })
	must(p.t, p.server.Restart())
	return func() *pipeline {
		restored := &pipeline{t: p.t, server: copied, database: p.database, saved: p.saved}
		restored.exec("CREATE TABLE filler AS SELECT generate_series(1, 20000); DROP TABLE filler")
		return restored
	}
}

func (p *pipeline) mustBeRefused() {
	p.t.Helper()
	if err := p.run(true, nil); err == nil || !strings.Contains(err.Error(), "its log lacks") || len(p.events) > 0 {
		p.t.Fatalf("got %v and %v", p.events, err)
	}
}

func testDroppedTablesAreForgotten(p *pipeline) {
	p.exec("CREATE TABLE kept (id int PRIMARY KEY)")
	must(p.t, p.run(true, nil))
	before := string(p.saved.Schemas)
	p.exec(`CREATE TYPE mood AS ENUM ('ok'); CREATE TABLE a (id mood PRIMARY KEY); CREATE TABLE b (id int PRIMARY KEY);
		CREATE TABLE unfit (id int)`)
	stage := 0
	p.runUntil(func(r *reader) bool {
		r.surveyor.next = time.Time{}
		switch {
		case stage == 0 && len(r.tables.known.Captured) == 3 && r.tables.pending.Len() == 0:
			p.exec("INSERT INTO a VALUES ('ok'); INSERT INTO b VALUES (1);" +
				"DROP TABLE a, unfit; DROP TYPE mood; ALTER TABLE b RENAME TO c")
			stage++
		case stage == 1 && p.has("r public.c"):
			p.exec("DROP TABLE c")
			stage++
		case stage == 2:
			p.exec("SELECT pg_logical_emit_message(true, 'test', '')") // so that there is a next checkpoint
			held := len(r.follower.relations.byOID) + len(r.tables.scans) + len(r.surveyor.heldBack) +
				len(r.starter.types.cached)
			return p.has("gone public.c") && held == 0
		}
		return false
	})
	want := []string{
		"c public.a", "c public.b", "t public.a", "t public.b", "gone public.a", "gone public.b",
		"r public.c", "t public.c", "gone public.c",
	}
	if !slices.Equal(p.events, want) {
		p.t.Errorf("got %q", p.events)
	}
	if after := string(p.saved.Schemas); after != before {
		p.t.Errorf("the state held %s, and now holds %s", before, after)
	}
}

// testSnapshotAheadOfThePosition crashes right after a snapshot's rows, before the stream has reached their moment.
func testSnapshotAheadOfThePosition(p *pipeline) {
	p.exec("CREATE TABLE t (id int PRIMARY KEY)")
	p.runUntil(func(*reader) bool { return true })
	restore := p.backUp()
	p.exec("INSERT INTO t VALUES (1)")
	p.runUntil(func(*reader) bool { return p.has("r public.t") })
	restore().mustBeRefused()
	must(p.t, p.run(true, nil))
	if len(p.events) != 1 {
		p.t.Errorf("got %q", p.events)
	}
}

// testRereadAheadOfThePosition delivers a value that the backup lacks, in the record of a commit that it has.
func testRereadAheadOfThePosition(p *pipeline) {
	p.exec(`CREATE TABLE t (id int PRIMARY KEY, n int, body text); ALTER TABLE t ALTER body SET STORAGE EXTERNAL;
		INSERT INTO t VALUES (1, 0, repeat('x', 3000))`)
	must(p.t, p.run(true, nil))
	// The second commit is large enough to end a block, before the stream brings the third.
	p.exec("UPDATE t SET n = 1")
	p.exec("INSERT INTO t VALUES (2, 0, repeat('x', 70000))")
	restore := p.backUp()
	p.exec("UPDATE t SET body = repeat('y', 3000) WHERE id = 1")
	p.runUntil(func(*reader) bool { return p.has("u public.t") })
	restore().mustBeRefused()
}

func testStateWithNoWitness(p *pipeline) {
	p.exec("CREATE TABLE t (id int PRIMARY KEY)")
	must(p.t, p.run(true, nil))
	var fields map[string]any
	must(p.t, json.Unmarshal(p.saved.Position, &fields))
	for _, newer := range []string{"timeline", "witness", "idle_from"} {
		delete(fields, newer)
	}
	older, err := json.Marshal(fields)
	must(p.t, err)
	p.saved.Position = older
	restore := p.backUp()
	p.exec("INSERT INTO t VALUES (1)")
	must(p.t, p.run(true, nil))
	if !slices.Equal(p.events, []string{"c public.t"}) {
		p.t.Errorf("got %q", p.events)
	}
	restore().mustBeRefused()
}

// testPartitionThatIsStreamedBeforeItIsVisible holds a commit back by a standby that never comes.
func testPartitionThatIsStreamedBeforeItIsVisible(p *pipeline) {
	admin := func(statement string) { must(p.t, p.server.Exec("", statement)) }
	await := func(condition string) {
		for {
			rows, err := testenv.Rows(p.server.Admin, "SELECT 1 FROM pg_stat_activity WHERE "+condition)
			if err != nil || len(rows) > 0 || retry.Sleep(p.t.Context(), 5*time.Millisecond) != nil {
				return
			}
		}
	}
	p.exec("CREATE TABLE t (id int PRIMARY KEY) PARTITION BY RANGE (id)")
	must(p.t, p.run(true, nil))
	admin("ALTER SYSTEM SET synchronous_standby_names = 'absent'")
	p.server.Shutdown()
	must(p.t, p.server.Restart())
	release := func() error {
		return errors.Join(p.server.Exec("", "ALTER SYSTEM RESET synchronous_standby_names"),
			p.server.Exec("", "SELECT pg_reload_conf()"))
	}
	defer func() { must(p.t, release()) }()

	committed, released := make(chan error, 1), make(chan error, 1)
	go func() {
		await("query LIKE 'SELECT NOT pg_is_in_recovery()%' OR query = 'SELECT pg_current_snapshot()'")
		released <- release()
	}()
	var once sync.Once
	p.runUntil(func(r *reader) bool {
		r.surveyor.postpone(time.Hour) // a survey would wait for the commit's locks
		once.Do(func() {
			go func() {
				committed <- p.server.Exec(p.database, "CREATE TABLE a PARTITION OF t DEFAULT; INSERT INTO t VALUES (1)")
			}()
		})
		return p.has("c public.t")
	})
	must(p.t, errors.Join(<-committed, <-released))
}
