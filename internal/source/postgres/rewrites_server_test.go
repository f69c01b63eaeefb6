package postgres

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/source"
	"github.com/plainrow/plainrow/internal/testenv"
)

// TestRewritesOnAServer has the cases that need a crash at a chosen checkpoint, or a transaction that stays open.
func TestRewritesOnAServer(t *testing.T) {
	server := testenv.StartServer(t, testenv.Postgres14)
	runCases(t, server, "", nil, map[string]func(*pipeline){
		"crashes":  testRefreshThroughCrashes,
		"straddle": testWriterFromBeforeARenamedLabel,
		"older":    testStateWithNoShapes,
		"layouts":  testLayoutsComeWithoutRows,
		"plans":    testInspectionSetsNoIdentity,
		"warns":    testInspectionWarnsOfAUsersFunction,
		"locked":   testIdentityWaitsForALock,
	})
}

// replay keeps the text of each row's last column under the number in its first.
func (p *pipeline) replay() map[int64]string {
	rows := map[int64]string{}
	p.watch = func(c *change.Change) {
		switch c.Op {
		case change.Truncate:
			clear(rows)
		case change.Delete:
			delete(rows, c.Row[0].Int)
		default:
			rows[c.Row[0].Int] = string(c.Row[len(c.Row)-1].Bytes)
		}
	}
	return rows
}

// testRefreshThroughCrashes writes to both ends of the table before each round, and crashes after it.
func testRefreshThroughCrashes(p *pipeline) {
	const count = 20_000
	got, want := p.replay(), map[int64]string{}
	p.catchUp(fmt.Sprintf("CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t SELECT generate_series(1, %d)", count))
	p.exec("ALTER TABLE t ADD v text DEFAULT 'new'")
	for id := range int64(count) {
		want[id+1] = "new"
	}
	p.events = nil
	var step int64
	write := func() {
		step++
		for _, id := range []int64{3 * step, count - 3*step} {
			p.exec(fmt.Sprintf(`DELETE FROM t WHERE id IN (%d, %[1]d + 1); INSERT INTO t VALUES (%[1]d, 'again');
				UPDATE t SET id = -id WHERE id = %[1]d + 2`, id))
			want[id], want[-id-2] = "again", "new"
			delete(want, id+1)
			delete(want, id+2)
		}
	}
	for crash := range 4 {
		before := len(p.events)
		p.runUntil(func(*reader) bool {
			if step <= 2*int64(crash)+1 {
				write()
			}
			return slices.Contains(p.events[before:], "r public.t")
		})
	}
	p.catchUp()
	if !maps.Equal(got, want) {
		p.t.Errorf("the replay has %d rows, and the table %d, or their values differ", len(got), len(want))
	}
	if p.has("t public.t") || len(p.events) > count+100 {
		p.t.Errorf("%d events did not go on from where the refresh had come", len(p.events))
	}
}

// hold runs statements in a transaction, and returns its commit.
func (p *pipeline) hold(statements string) (commit func()) {
	s := p.newSource(p.t.Context(), true)
	conn, err := s.dialer.dial(p.t.Context())
	must(p.t, err)
	p.t.Cleanup(conn.Close)
	_, err = conn.Query("BEGIN;" + statements)
	must(p.t, err)
	return func() {
		_, err := conn.Query("COMMIT")
		must(p.t, err)
	}
}

func testWriterFromBeforeARenamedLabel(p *pipeline) {
	rows := p.replay()
	p.catchUp("CREATE TYPE e AS ENUM ('old'); CREATE TABLE t (id int PRIMARY KEY, v e)")
	commit := p.hold("INSERT INTO t VALUES (1, 'old')")
	p.exec("ALTER TYPE e RENAME VALUE 'old' TO 'new'")
	refreshing := false
	p.runUntil(func(r *reader) bool {
		if !refreshing && r.tables.pending.Len() > 0 {
			refreshing = true
			r.surveyor.postpone(time.Hour)
			commit()
		}
		return refreshing && r.tables.pending.Len() == 0
	})
	if rows[1] != "new" {
		p.t.Errorf("after %q, the row has %q", p.events, rows[1])
	}
}

func testStateWithNoShapes(p *pipeline) {
	p.configure = func(config *Config, _ *source.Options) { config.NoReread = true }
	p.catchUp(`CREATE TYPE e AS ENUM ('a'); CREATE TABLE plain (id int PRIMARY KEY, v e); INSERT INTO plain VALUES (1);
		ALTER TABLE plain ADD n int DEFAULT 1;
		CREATE TABLE gains (id int PRIMARY KEY, g int GENERATED ALWAYS AS (id) STORED); INSERT INTO gains VALUES (1)`)
	var fields map[string]any
	must(p.t, json.Unmarshal(p.saved.Schemas, &fields))
	delete(fields, "shapes")
	delete(fields, "type_shapes")
	older, err := json.Marshal(fields)
	must(p.t, err)
	p.saved.Schemas = older
	p.configure = nil
	p.events = nil
	p.catchUp()
	p.catchUp()
	if !slices.Equal(p.events, []string{"r public.gains"}) {
		p.t.Errorf("got %q", p.events)
	}
}

func testLayoutsComeWithoutRows(p *pipeline) {
	p.configure = func(_ *Config, options *source.Options) { options.Layouts = true }
	p.catchUp(`CREATE TYPE e AS ENUM ('a');
		CREATE TABLE t (id int PRIMARY KEY, g int GENERATED ALWAYS AS (id) STORED, v e NOT NULL)`)
	if len(p.announced) != 1 {
		p.t.Fatalf("an empty table has %d layouts", len(p.announced))
	}
	p.catchUp("INSERT INTO t (id, v) VALUES (1, 'a')")
	if len(p.announced) != 2 || !reflect.DeepEqual(p.announced[1], p.layouts[0]) {
		p.t.Fatalf("the stream has %+v, after %d layouts", *p.layouts[0], len(p.announced))
	}
	p.catchUp("ALTER TABLE t ADD n int DEFAULT 1; ALTER TYPE e ADD VALUE 'b'")
	if last := p.announced[len(p.announced)-1]; !reflect.DeepEqual(last, p.layouts[1]) {
		p.t.Errorf("the refresh has %+v, but the last layout is %+v", *p.layouts[1], *last)
	}
}

func setIdentities(config *Config, _ *source.Options) { config.SetReplicaIdentity = true }

func testInspectionSetsNoIdentity(p *pipeline) {
	p.exec(`CREATE TABLE pairs (n int, a int NOT NULL UNIQUE);
		CREATE TABLE parted (id int) PARTITION BY RANGE (id); CREATE TABLE a PARTITION OF parted (PRIMARY KEY (id)) DEFAULT`)
	p.configure = setIdentities
	s := p.newSource(p.t.Context(), true)
	defer s.Close()
	findings, err := s.Inspect(p.t.Context(), nil)
	must(p.t, err)
	warns := func(f source.Finding) bool {
		return f.Subject == "public.parted" && f.Severity == source.Warning && strings.Contains(f.Message, "dropping")
	}
	if slices.ContainsFunc(findings, source.Finding.Fails) || !slices.ContainsFunc(findings, warns) {
		p.t.Errorf("got %+v", findings)
	}
	tables, err := s.Tables(p.t.Context())
	must(p.t, err)
	keys := fmt.Sprint(tables[0].Key, tables[1].Key)
	if keys != "[1] [0]" {
		p.t.Errorf("the keys are %s", keys)
	}
	p.configure = nil
	const statement = "\n" + `ALTER TABLE "public"."pairs" REPLICA IDENTITY USING INDEX "pairs_a_key";`
	if err := p.run(true, nil); err == nil || !strings.HasSuffix(err.Error(), statement) {
		p.t.Errorf("got %v", err)
	}
}

func testInspectionWarnsOfAUsersFunction(p *pipeline) {
	p.exec(`CREATE FUNCTION f(int) RETURNS int IMMUTABLE LANGUAGE sql AS 'SELECT $1';
		CREATE TABLE keyed (a int PRIMARY KEY, g int GENERATED ALWAYS AS (f(a)) STORED);
		CREATE TABLE keyless (LIKE keyed INCLUDING GENERATED); ALTER TABLE keyless REPLICA IDENTITY FULL`)
	s := p.newSource(p.t.Context(), true)
	defer s.Close()
	findings, err := s.Inspect(p.t.Context(), nil)
	must(p.t, err)
	findings = slices.DeleteFunc(findings, func(f source.Finding) bool { return !strings.Contains(f.Message, "immutable") })
	if len(findings) != 1 || findings[0].Subject != "public.keyless" {
		p.t.Errorf("got %+v", findings)
	}
}

func testIdentityWaitsForALock(p *pipeline) {
	p.configure = setIdentities
	p.catchUp("CREATE TABLE first (id int PRIMARY KEY)")
	p.exec("CREATE TABLE t (n int); INSERT INTO t VALUES (1)")
	commit := p.hold("SELECT FROM t")
	if err := p.run(true, nil); err == nil || !strings.Contains(err.Error(), "public.t") {
		p.t.Errorf("got %v", err)
	}
	commit()
	p.catchUp()
	if !slices.Equal(p.events, []string{"r public.t"}) {
		p.t.Errorf("got %q", p.events)
	}
}
