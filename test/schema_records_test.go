package test

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/plainrow/plainrow/internal/testenv"
)

func isMySQLOrPostgres(kind testenv.Kind) bool {
	return kind == testenv.MySQL || kind == testenv.Postgres
}

// schemaEvents spells each s record, and each stretch of other records, by table.
func schemaEvents(t *testing.T, records []record) map[string][]string {
	events := map[string][]string{}
	for _, r := range records {
		table, event := r.text("source_table"), "rows"
		if r.text("op") == "s" {
			var s struct {
				Action     string
				Columns    []struct{ Name, Type string }
				Added, Key []string
				Renamed    []struct{ From, To string }
			}
			must(t, json.Unmarshal(r["schema_change"], &s))
			event = fmt.Sprint(s.Action, s.Columns, s.Key, s.Added, s.Renamed)
		}
		if n := len(events[table]); n == 0 || event != "rows" || events[table][n-1] != event {
			events[table] = append(events[table], event)
		}
	}
	return events
}

func TestSchemaRecords(t *testing.T) {
	t.Parallel()
	eachServer(t, isMySQLOrPostgres, func(t *testing.T, server *testenv.Server) {
		d := newDatabase(t, server)
		key := filepath.Join(t.TempDir(), "key")
		run(t, "keygen", key).expect()
		expect := func(statements string, want map[string][]string) {
			t.Helper()
			d.exec(statements)
			got := d.catchUp("--include-schema-changes", "--mask-key", key, "--mask", "hidden=drop", "--mask", "n=hash")
			events := schemaEvents(t, got.records())
			if fmt.Sprint(events) != fmt.Sprint(want) || strings.Contains(got.stdout, "hidden") {
				t.Fatalf("after %s:\ngot  %v\nwant %v\n%s", statements, events, want, got.stdout)
			}
		}
		expect("CREATE TABLE t (id INT PRIMARY KEY, n INT, hidden TEXT); INSERT INTO t VALUES (1, 2, 'x');"+
			"CREATE TABLE e (id BIGINT PRIMARY KEY, a DATE); INSERT INTO e (id) VALUES (1)", map[string][]string{
			"t": {"create[{id int32} {n text}] [id] [] []", "rows"},
			"e": {"create[{id int64} {a date}] [id] [] []", "rows"},
		})
		expect("INSERT INTO t VALUES (2, 2, 'x')", map[string][]string{"t": {"rows"}})
		expect("ALTER TABLE t ADD more DATE; INSERT INTO t (id) VALUES (3);"+
			"ALTER TABLE e RENAME COLUMN a TO b; INSERT INTO e (id) VALUES (2)", map[string][]string{
			"t": {"alter[{id int32} {n text} {more date}] [id] [more] []", "rows"},
			"e": {"alter[{id int64} {b date}] [id] [] [{a b}]", "rows"},
		})
		expect("DROP TABLE e", map[string][]string{"e": {"rows", "drop[] [] [] []"}})
	})
}

func TestSchemaRecordsWithNoRows(t *testing.T) {
	t.Parallel()
	eachServer(t, isMySQLOrPostgres, func(t *testing.T, server *testenv.Server) {
		d := newDatabase(t, server)
		expect := func(statements, want string, flags ...string) {
			t.Helper()
			d.exec(statements)
			got := d.catchUp(append(flags, "--include-schema-changes")...)
			if events := fmt.Sprint(schemaEvents(t, got.records())); events != want {
				t.Fatalf("after %s:\ngot  %s\nwant %s\n%s", statements, events, want, got.stdout)
			}
		}
		expect("CREATE TABLE e (id INT PRIMARY KEY)", "map[e:[create[{id int32}] [id] [] []]]")
		expect("CREATE INDEX i ON e (id)", "map[]")
		expect("ALTER TABLE e ADD a DATE; CREATE TABLE f (id INT PRIMARY KEY)",
			"map[e:[alter[{id int32} {a date}] [id] [a] []] f:[create[{id int32}] [id] [] []]]")
		expect("DROP TABLE e", "map[e:[rows drop[] [] [] []]]")
		expect("SELECT 1", "map[f:[rows alter[{id int32}] [id] [] []]]", "--resnapshot", "f")
	})
}

func TestSchemaRecordsOnKafka(t *testing.T) {
	t.Parallel()
	eachServer(t, isMariaDB, func(t *testing.T, server *testenv.Server) {
		d := newDatabase(t, server)
		for _, statements := range []string{
			"CREATE TABLE t (id INT PRIMARY KEY); INSERT INTO t VALUES (1)",
			"DELETE FROM t",
		} {
			d.exec(statements)
			d.toKafka("?partitions=2", "--include-schema-changes").expect()
		}
		var got []string
		for _, m := range committed(t, sharedKafka(t), d.name+".") {
			if r := parseRecords(t, string(m.Value))[0]; r.text("op") == "s" {
				got = append(got, fmt.Sprintf("%d %d %s", m.Partition, m.Offset, m.Key))
			}
		}
		key := `{"schema_change":"` + d.name + `.t"}`
		if want := []string{"0 0 " + key, "1 0 " + key}; !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}

func TestResnapshotGetsPastAColumnWithAMetadataName(t *testing.T) {
	t.Parallel()
	eachServer(t, isMySQLOrPostgres, func(t *testing.T, server *testenv.Server) {
		d := newDatabase(t, server)
		out := t.TempDir()
		flags := []string{"--to", "-", "--to", filepath.Join(out, "flat"),
			"--to", "avro=" + filepath.Join(out, "avro"), "--to", "csv=" + filepath.Join(out, "csv")}
		check := func(more ...string) result {
			return run(t, slices.Concat([]string{"check", d.url(), "--state", d.state}, flags, more)...)
		}
		d.exec("CREATE TABLE t (id INT PRIMARY KEY); CREATE TABLE u (id INT PRIMARY KEY); INSERT INTO t VALUES (1)")
		d.catchUp(flags...).expect(`{"id":1,"op":"r"}`)

		d.exec("ALTER TABLE t ADD op INT DEFAULT 7; INSERT INTO t VALUES (2, 8)")
		d.catchUp(flags...).fails(1, "column op", "--resnapshot", `\.t'`)
		if got := check(); got.status != 1 || !strings.Contains(got.stdout, "--resnapshot") {
			t.Errorf("check gives %d: %s", got.status, got.stdout)
		}
		if got := check("--resnapshot", "t"); got.status != 0 || !strings.Contains(got.stdout, "__op") {
			t.Errorf("check with --resnapshot gives %d: %s", got.status, got.stdout)
		}

		d.catchUp(append(flags, "--resnapshot", "t")...).
			expect(`{"op":"t"}`, `{"id":1,"op":7,"__op":"r"}`, `{"id":2,"op":8,"__op":"r"}`)
		d.exec("INSERT INTO t VALUES (3, 9); INSERT INTO u VALUES (1)")
		d.catchUp(flags...).expect(`{"id":3,"op":9,"__op":"c"}`, `{"id":1,"op":"c"}`)
		if got := run(t, slices.Concat([]string{"verify", d.url(), "--state", d.state}, flags)...); got.status != 0 {
			t.Errorf("verify gives %d: %s%s", got.status, got.stdout, got.stderr)
		}
	})
}
