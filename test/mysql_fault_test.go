package test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/plainrow/plainrow/internal/pipeline/state"
	"github.com/plainrow/plainrow/internal/testenv"
)

// moveStoredOffset changes the position in a database's state.
func moveStoredOffset(d *database, by uint64) {
	store := &state.Store{Files: state.Folder{Path: d.state}}
	stored, _, err := store.Load("MySQL's " + d.name)
	must(d.t, err)
	var position map[string]json.RawMessage
	var offset uint64
	must(d.t, json.Unmarshal(stored.Position, &position))
	must(d.t, json.Unmarshal(position["offset"], &offset))
	position["offset"] = fmt.Append(nil, offset+by)
	stored.Position, err = json.Marshal(position)
	must(d.t, err)
	must(d.t, store.Save(stored))
}

func TestEncryptedLog(t *testing.T) {
	t.Parallel()
	eachKind(t, func(k testenv.Kind) bool { return k == testenv.MariaDB }, func(t *testing.T, kind testenv.Kind) {
		testenv.SkipIfShort(t)
		options, err := testenv.EncryptionOptions(t.TempDir())
		must(t, err)
		d := oneRow(t, ownServer(t, kind, options...))
		d.catchUp().expect(`{"id":1}`)
		d.exec("INSERT INTO t VALUES (2)")
		before := d.position()
		// The start of a transaction is where the event before it ended, which shows a miscount.
		d.catchUp().expect(`{"id":2}`)
		d.exec("INSERT INTO t VALUES (3)")
		d.catchUp().expect(`{"id":3,"source_position":"` + before + `"}`)

		// The first release stored positions that were too far by one event.
		moveStoredOffset(d, 40)
		d.catchUp().expect()
		moveStoredOffset(d, 40)
		d.exec("INSERT INTO t VALUES (4)")
		d.catchUp().expect(`{"id":4}`)
		moveStoredOffset(d, 41)
		d.catchUp().fails(1, "resnapshot")
	})
}

// TestWholeReadDoesNotWaitForTheOutput alters tables that are read with one query, while nobody reads the output.
func TestWholeReadDoesNotWaitForTheOutput(t *testing.T) {
	t.Parallel()
	const doublings, rows = 10, 1 << 10 // of 32 KB each, which is more than all buffers hold
	eachServer(t, isMySQL, func(t *testing.T, server *testenv.Server) {
		for _, rest := range []string{")", ", PRIMARY KEY (n))", ") ENGINE = MyISAM"} {
			d := newDatabase(t, server)
			d.exec("CREATE TABLE t (n FLOAT, pad TEXT" + rest + "; INSERT INTO t VALUES (0, REPEAT('x', 32000))")
			for i := range doublings {
				d.exec(fmt.Sprintf("INSERT INTO t SELECT n + %d, pad FROM t", 1<<i))
			}
			p := prepare(t, "run", d.url(), "--until", "caught-up", "--timeout", "5m")
			reader, writer, err := os.Pipe()
			must(t, err)
			p.Stdout = writer
			p.start()
			must(t, writer.Close())
			output := bufio.NewReader(reader)
			_, err = output.Peek(1)
			must(t, err)

			d.exec("SET lock_wait_timeout = 60; DROP TABLE t")

			printed, err := io.ReadAll(output)
			must(t, err)
			must(t, reader.Close())
			p.wait().expect()
			seen := map[string]bool{}
			for _, r := range parseRecords(t, string(printed)) {
				if r.text("op") == "r" && len(r.text("pad")) == 32000 {
					seen[r.field("n")] = true
				}
			}
			if len(seen) != rows {
				t.Errorf("%s: got %d whole rows, want %d", rest, len(seen), rows)
			}
		}
	})
}

func TestUnloggedDDLStopsALiveRunBeforeItsRows(t *testing.T) {
	t.Parallel()
	eachServer(t, isMySQL, func(t *testing.T, server *testenv.Server) {
		d := newDatabase(t, server)
		d.exec("CREATE TABLE t (id INT PRIMARY KEY, a INT, b INT)")
		d.catchUp().expect()
		d.exec("INSERT INTO t VALUES (1, 10, 20)")
		p := start(t, "run", d.url(), "--state", d.state)
		p.awaitRecords(1)
		d.exec("SET sql_log_bin = 0; ALTER TABLE t MODIFY a INT AFTER b; SET sql_log_bin = 1;" +
			"INSERT INTO t (id, a, b) VALUES (2, 10, 20)")
		p.await(func() bool { return !p.running() || strings.Count(p.stdout.String(), "\n") > 1 })
		if p.running() {
			t.Fatal(p.signal(os.Kill).stdout)
		}
		done := p.wait()
		if len(parseRecords(t, done.stdout)) != 1 || !strings.Contains(done.stderr, "column 2 was a and is b") {
			t.Errorf("wrote %s and said %s", done.stdout, done.stderr)
		}
	})
}

func TestTemporaryTablesAreRememberedBetweenRuns(t *testing.T) {
	t.Parallel()
	eachServer(t, isMySQL, func(t *testing.T, server *testenv.Server) {
		d := oneRow(t, server)
		d.catchUp().expect(`{"id":1}`)
		session, err := server.Open(d.name)
		must(t, err)
		defer func() { must(t, session.Close()) }()
		for _, statements := range []string{
			"SET binlog_format = STATEMENT; CREATE TEMPORARY TABLE t (z INT)", "TRUNCATE t; INSERT INTO t VALUES (5)",
		} {
			_, err = session.ExecContext(t.Context(), statements)
			must(t, err)
			d.catchUp().expect()
		}
		d.exec("TRUNCATE t")
		d.catchUp().expect(`{"op":"t"}`)
	})
}

func TestRestartEmptiesAMemoryTable(t *testing.T) {
	t.Parallel()
	eachKind(t, isMySQL, func(t *testing.T, kind testenv.Kind) {
		d := oneRow(t, ownServer(t, kind, "--sync-binlog=1"))
		d.exec("CREATE TABLE m (id INT) ENGINE = MEMORY; CREATE TABLE other LIKE m; INSERT INTO m VALUES (2)")
		d.catchUp("--tables", "t|m").expect(`{"id":2}`, `{"id":1}`)
		d.server.Kill()
		must(t, d.server.Restart())
		d.exec("SELECT * FROM m, other")
		d.catchUp("--tables", "t|m").expect(`{"op":"t","source_table":"m"}`)
	})
}

// TestRetentionOnAmazon gives a real server the table in which RDS keeps the setting.
func TestRetentionOnAmazon(t *testing.T) {
	t.Parallel()
	eachServer(t, isMySQL, func(t *testing.T, server *testenv.Server) {
		d := oneRow(t, server)
		d.exec("CREATE TABLE mysql.rds_configuration (name VARCHAR(100), value VARCHAR(100));" +
			"INSERT INTO mysql.rds_configuration VALUES ('binlog retention hours', NULL)")
		defer d.exec("DROP TABLE mysql.rds_configuration")
		wants := map[string]string{"NULL": "rds_set_configuration", "5": "for 5 hours", "168": "for 168 hours"}
		for value, want := range wants {
			d.exec("UPDATE mysql.rds_configuration SET value = " + value)
			if said := run(t, "check", d.url()).stdout; !strings.Contains(said, want) {
				t.Errorf("with %s, check said:\n%s", value, said)
			}
		}
	})
}
