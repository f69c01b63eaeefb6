package test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/plainrow/plainrow/internal/testenv"
)

var isPostgres = testenv.Kind.IsPostgres

// traces counts the database's slots and publications.
func (d *database) traces() string {
	return *d.rows(`SELECT (SELECT count(*) FROM pg_replication_slots WHERE database = current_database()) || ' slots, ' ||
		(SELECT count(*) FROM pg_publication) || ' publications'`)[0][0]
}

func (d *database) expectTraces(slots, publications int) {
	d.t.Helper()
	if got, want := d.traces(), fmt.Sprintf("%d slots, %d publications", slots, publications); got != want {
		d.t.Fatalf("the server has %s, want %s", got, want)
	}
}

func TestUnchangedToastValues(t *testing.T) {
	t.Parallel()
	big := func(c string) string { return `"` + strings.Repeat(c, 3000) + `"` }
	eachServer(t, isPostgres, func(t *testing.T, server *testenv.Server) {
		d := newDatabase(t, server)
		d.exec(`CREATE TABLE t (id text PRIMARY KEY, n int, big text, list text[]); ALTER TABLE t ALTER big SET STORAGE EXTERNAL, ALTER list SET STORAGE EXTERNAL;
			CREATE TABLE whole (LIKE t INCLUDING ALL); ALTER TABLE whole REPLICA IDENTITY FULL; CREATE TABLE renamed (LIKE t INCLUDING ALL);
			INSERT INTO t VALUES (E'it''s\\', 0, repeat('x', 3000), ARRAY[repeat('y', 3000)]), ('gone', 0, repeat('z', 3000), NULL);
			INSERT INTO whole SELECT * FROM t WHERE id = 'gone'; INSERT INTO renamed SELECT * FROM whole`)
		d.catchUp("--start", "latest").expect()
		d.exec(`UPDATE renamed SET n = 1; UPDATE t SET n = 1 WHERE id <> 'gone'; UPDATE t SET n = 1 WHERE id = 'gone'; DELETE FROM t WHERE id = 'gone';
			UPDATE whole SET n = 1; ALTER TABLE renamed RENAME big TO other`)
		d.catchUp().expect(
			`{"source_table":"renamed","missing_columns":["big"]}`,
			`{"n":1,"big":`+big("x")+`,"list":[`+big("y")+`],"reread_columns":["big","list"]}`,
			`{"id":"gone","op":"u","missing_columns":["big"]}`,
			`{"op":"d","missing_columns":["n","big","list"]}`,
			`{"source_table":"whole","big":`+big("z")+`}`,
			`{"source_table":"renamed","op":"r","other":`+big("z")+`}`)
		d.exec("UPDATE t SET id = 'new', list = NULL")
		d.catchUp().expect(`{"op":"d","missing_columns":["n","big","list"]}`, `{"op":"c","big":`+big("x")+`,"reread_columns":["big"]}`)
		d.exec("UPDATE t SET n = 2")
		d.catchUp("--no-reread").expect(`{"n":2,"missing_columns":["big"]}`)

		d.exec("INSERT INTO t SELECT n, 0, repeat(n::text, 3000) FROM generate_series(1, 300) n; UPDATE t SET n = 3 WHERE id <> 'new'")
		records := d.catchUp().records()
		for _, r := range records {
			if r.field("big") != big(r.text("id")) || len(records) != 600 {
				t.Fatalf("of %d records, %s has %.20s", len(records), r.field("id"), r.field("big"))
			}
		}
	})
}

func TestLocalesAndEncodings(t *testing.T) {
	t.Parallel()
	eachServer(t, isPostgres, func(t *testing.T, server *testenv.Server) {
		both := func(options, setting, columnType, literal, want string) {
			d := newDatabase(t, server)
			must(t, server.Exec("", "DROP DATABASE "+d.name))
			must(t, server.Exec("", "CREATE DATABASE "+d.name+" OWNER cdc TEMPLATE template0 "+options))
			d.exec("ALTER DATABASE " + d.name + " SET " + setting)
			d.exec(fmt.Sprintf("CREATE TABLE t (id int PRIMARY KEY, v %s); INSERT INTO t VALUES (1, %s)", columnType, literal))
			d.catchUp().expect(want)
			d.exec("INSERT INTO t VALUES (2, " + literal + ")")
			d.catchUp().expect(want)
		}
		for locale, want := range map[string]string{"ja_JP": "-1234568", "de_DE": "-1234567.80", "ar_KW": "-1234567.800"} {
			must(t, server.AddLocale(locale))
			both("", "lc_monetary = '"+locale+".UTF-8'", "money", "(-1234567.8)::money", `{"v":`+want+`}`)
		}
		both("ENCODING 'EUC_JP'", "extra_float_digits = -5", "text", "'商品'", `{"v":"商品"}`)
		both("ENCODING 'LATIN1'", "intervalstyle = 'sql_standard'", "jsonb", `'["é"]'`, `{"v":["é"]}`)
		both("ENCODING 'SQL_ASCII'", "statement_timeout = '1h'", "text", `convert_from('\x61e9', 'SQL_ASCII')`, `{"v":null,"raw_values":{"v":"61e9"}}`)
	})
}

func TestStatelessRunsLeaveNothing(t *testing.T) {
	t.Parallel()
	eachServer(t, isPostgres, func(t *testing.T, server *testenv.Server) {
		d := oneRow(t, server)
		killed, living := start(t, "run", d.url()), start(t, "run", d.url())
		killed.awaitRecords(1)
		living.awaitRecords(1)
		killed.signal(os.Kill)
		living.await(func() bool { return d.traces() == "1 slots, 2 publications" })
		run(t, "run", d.url(), "--start", "snapshot").expect(`{"id":1}`)
		d.expectTraces(1, 1)
		d.exec("INSERT INTO t VALUES (2)")
		living.awaitRecords(2)
		living.signal(os.Interrupt).expect(`{"id":1}`, `{"id":2}`)
		d.expectTraces(0, 0)
	})
}

func TestDropRemovesOnlyItsOwn(t *testing.T) {
	t.Parallel()
	eachServer(t, isPostgres, func(t *testing.T, server *testenv.Server) {
		d, folder := oneRow(t, server), t.TempDir()
		run(t, "run", d.url(), "--to", folder, "--until", "caught-up", "--name", "Über-long "+strings.Repeat("x", 70)).expect()
		p := start(t, "run", d.url(), "--state", d.state)
		p.awaitRecords(1)
		slot := *d.rows("SELECT slot_name FROM pg_replication_slots WHERE active AND database = current_database()")[0][0]
		run(t, "drop", d.url(), "--state", d.state).fails(1, "another run")
		run(t, "drop", d.url(), "--slot", slot).fails(1, "active")
		run(t, "drop", d.url(), "--slot", "theirs").fails(1, "did not make")
		run(t, "drop", d.url()).fails(2, "--state")
		d.expectTraces(2, 2)
		run(t, "drop", d.url(), "--to", folder).expect()
		d.expectTraces(1, 1)
		p.signal(os.Interrupt)
		run(t, "drop", d.url(), "--slot", slot).expect()
		d.expectTraces(0, 0)
	})
}

func TestSlotAdvancesWhileTablesAreIdle(t *testing.T) {
	t.Parallel()
	eachServer(t, isPostgres, func(t *testing.T, server *testenv.Server) {
		d := oneRow(t, server)
		p := start(t, "run", d.url(), "--state", d.state)
		p.awaitRecords(1)
		oneRow(t, server)
		past := "SELECT 1 FROM pg_replication_slots WHERE database = current_database() AND confirmed_flush_lsn >= '" + d.position() + "'"
		p.await(func() bool { return len(d.rows(past)) > 0 })
		p.signal(os.Interrupt).expect(`{"id":1}`)
	})
}

// TestWriterFromBeforePublishing has a change that neither the stream nor an early snapshot would show.
func TestWriterFromBeforePublishing(t *testing.T) {
	t.Parallel()
	eachServer(t, isPostgres, func(t *testing.T, server *testenv.Server) {
		d := oneRow(t, server)
		d.exec("CREATE TABLE late (id int PRIMARY KEY)")
		d.catchUp("--tables", "t").expect(`{"id":1}`)
		d.exec("BEGIN; INSERT INTO late VALUES (7); PREPARE TRANSACTION 'slow'")
		p := start(t, "run", d.url(), "--state", d.state, "--until", "caught-up")
		p.awaitLog("the snapshot waits")
		d.exec("INSERT INTO t VALUES (2)")
		p.awaitRecords(1)
		d.exec("COMMIT PREPARED 'slow'")
		p.wait().expect(`{"id":2}`, `{"id":7,"op":"r"}`)
	})
}

func TestPostgresErrorsGiveTheirFix(t *testing.T) {
	t.Parallel()
	eachKind(t, isPostgres, func(t *testing.T, kind testenv.Kind) {
		oneRow(t, ownServer(t, kind, "--wal_level=replica")).catchUp().fails(1, "ALTER SYSTEM SET wal_level")
		d := oneRow(t, ownServer(t, kind))
		admin, err := d.server.OpenAs("postgres", d.name)
		must(t, err)
		defer func() { must(t, admin.Close()) }()
		as := func(statements string) {
			_, err := admin.Exec(statements)
			must(t, err)
		}
		as("ALTER ROLE cdc NOREPLICATION; ALTER TABLE t OWNER TO postgres; ALTER DATABASE " + d.name + " OWNER TO postgres")
		for _, word := range []string{"REPLICATION", "GRANT SELECT"} {
			r := d.catchUp()
			r.fails(1, word)
			_, fix, _ := strings.Cut(r.stderr, "run: ")
			as(fix[:strings.LastIndex(fix, ";")])
		}
		d.catchUp().fails(1, "not owned", "--publication")
		as("CREATE PUBLICATION everything FOR ALL TABLES")
		run(t, "run", d.url(), "--publication", "everything", "--start", "snapshot").expect(`{"id":1}`)
		as("ALTER TABLE t OWNER TO cdc")
		d.catchUp().fails(1, "GRANT CREATE")
		for _, mode := range []string{"earliest", "position:0/1", "timestamp:2024-01-02T03:04:05Z"} {
			d.catchUp("--start", mode).fails(2, "PostgreSQL")
		}
		run(t, "run", d.url()+"?sslmode=require").fails(1, "TLS")
		run(t, "run", d.url()+"?sslmode=maybe").fails(2, "sslmode")
	})
}

func TestPartitionThatLivesBetweenTwoSurveys(t *testing.T) {
	t.Parallel()
	eachServer(t, isPostgres, func(t *testing.T, server *testenv.Server) {
		d := newDatabase(t, server)
		d.exec("CREATE TABLE t (id int PRIMARY KEY) PARTITION BY RANGE (id)")
		p := start(t, "run", d.url(), "--state", d.state)
		p.awaitLog("snapshot complete")
		d.exec("CREATE TABLE a PARTITION OF t DEFAULT; INSERT INTO t VALUES (1)")
		p.awaitRecords(1)
		d.exec("DROP TABLE a")
		if r := p.wait(); r.status != 1 || !strings.Contains(r.stderr, "dropped or detached") {
			t.Errorf("status %d: %s", r.status, r.stderr)
		}
	})
}

func TestPostgresTLS(t *testing.T) {
	t.Parallel()
	eachKind(t, isPostgres, func(t *testing.T, kind testenv.Kind) {
		d := oneRow(t, ownServer(t, kind))
		certificate, key := selfSigned(t)
		untrusted, _ := selfSigned(t)
		for name, path := range map[string]string{"server.crt": certificate, "server.key": key} {
			content, err := os.ReadFile(path)
			must(t, err)
			// Written by the server itself, which insists on owning its key.
			must(t, d.server.Exec("", fmt.Sprintf("COPY (SELECT unnest(string_to_array('%s', E'\\n'))) TO PROGRAM 'umask 077; cat > %s'", content, name)))
		}
		must(t, d.server.Exec("", "ALTER SYSTEM SET ssl = on"))
		d.server.Kill()
		must(t, d.server.Restart())
		run(t, "run", d.url()+"?sslmode=verify-full&sslrootcert="+untrusted).fails(1, "TLS")
		read := []string{"run", d.url() + "?sslmode=verify-full&sslrootcert=" + certificate, "--state", d.state, "--until", "caught-up"}
		run(t, read...).expect(`{"id":1}`)
		d.exec("INSERT INTO t SELECT generate_series(2, 200001)")
		if records := run(t, read...).records(); len(records) != 200_000 {
			t.Errorf("got %d records", len(records))
		}
	})
}

func TestPartitionThatIsLoadedAndThenAttached(t *testing.T) {
	t.Parallel()
	eachServer(t, isPostgres, func(t *testing.T, server *testenv.Server) {
		for _, flags := range [][]string{nil, {"--publication", "theirs"}} {
			d := newDatabase(t, server)
			d.exec("CREATE TABLE t (id int PRIMARY KEY) PARTITION BY RANGE (id); CREATE PUBLICATION theirs FOR TABLE t")
			p := start(t, append([]string{"run", d.url(), "--state", d.state, "--tables", "t", "--unlogged-changes", "resnapshot"}, flags...)...)
			p.awaitLog("snapshot complete")
			d.exec("CREATE TABLE staged (LIKE t INCLUDING ALL); INSERT INTO staged VALUES (1)")
			d.exec("ALTER TABLE t ATTACH PARTITION staged DEFAULT")
			p.awaitRecords(2)
			d.exec("INSERT INTO t VALUES (2)")
			p.awaitRecords(3)
			p.signal(os.Interrupt).expect(`{"op":"t"}`, `{"id":1,"op":"r"}`, `{"id":2,"op":"c"}`)
		}
	})
}
