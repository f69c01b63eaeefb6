package test

import (
	"bufio"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/plainrow/plainrow/internal/source/snapshot"
	"github.com/plainrow/plainrow/internal/testenv/simulator"
)

func TestOracleOpenTransactions(t *testing.T) {
	d := anyOracle(t, simulator.Settings{}, "t")
	d.create("t", "id NUMBER(9) PRIMARY KEY, v VARCHAR2(20)")
	d.create("u", "id NUMBER(9) PRIMARY KEY")
	early, later := d.begin("INSERT INTO t VALUES (1, 'early')"), d.begin("INSERT INTO u VALUES (7)")
	d.switchLogs()
	d.catchUp().expect()
	d.exec("INSERT INTO t VALUES (2, 'between')")
	d.switchLogs()
	d.catchUp().expect(`{"ID":2}`)
	early("SAVEPOINT s", "UPDATE t SET v = 'undone'", "DELETE FROM t", "INSERT INTO t VALUES (3, 'undone')", "ROLLBACK TO s",
		"failing INSERT INTO t VALUES (1, 'twice')", "INSERT INTO t VALUES (4, 'late')")
	d.switchLogs()
	d.catchUp().expect(`{"ID":1,"V":"early","op":"c"}`, `{"ID":4}`)
	d.catchUp().expect()

	// The position has long passed this transaction's write, since its table was not wanted then.
	d.catchUp("--tables", "t|u").expect()
	later()
	d.catchUp("--tables", "t|u").expect(`{"ID":7,"op":"c","source_table":"U"}`)
	d.catchUp("--reconfigure").expect()
	d.catchUp("--tables", "t|u").expect(`{"op":"t","source_table":"U"}`, `{"ID":7,"op":"r"}`)
}

func TestOracleKeys(t *testing.T) {
	d := anyOracle(t, simulator.Settings{}, "t|keyless").oneRow()
	d.create("keyless", "v NUMBER(9)")
	d.exec("INSERT INTO keyless VALUES (1)", "INSERT INTO t VALUES (2, 'b')")
	d.catchUp().expect(`{"ID":2,"op":"c"}`, `{"V":1,"op":"r"}`)
	d.exec("UPDATE keyless SET v = 2", "UPDATE t SET id = id + 1")
	d.catchUp().expect(`{"V":1,"op":"d"}`, `{"V":2,"op":"c"}`,
		`{"ID":1,"op":"d"}`, `{"ID":2,"V":"b","op":"d"}`, `{"ID":2,"V":"a","op":"c"}`, `{"ID":3,"V":"b","op":"c"}`)
	d.begin("UPDATE t SET id = 8 WHERE id = 2", "UPDATE t SET id = 9 WHERE id = 8", "UPDATE t SET v = 'z' WHERE id = 9")()
	d.catchUp().expect(`{"ID":2,"op":"d"}`, `{"ID":8,"op":"c"}`, `{"ID":8,"op":"d"}`, `{"ID":9,"V":"a","op":"c"}`, `{"ID":9,"V":"z","op":"u"}`)
	d.exec("ALTER TABLE t DROP PRIMARY KEY")
	if records := d.catchUp().records(); len(records) != 3 || records[0].text("op") != "t" {
		t.Errorf("after the key was dropped: %s", records)
	}
}

func TestOracleTablesComeAndGo(t *testing.T) {
	d := anyOracle(t, simulator.Settings{CDB: true}, "t|u").oneRow()
	d.exec("INSERT INTO t VALUES (2, 'b')", "TRUNCATE TABLE t", "INSERT INTO t VALUES (3, 'c')")
	d.catchUp().expect(`{"ID":2}`, `{"op":"t"}`, `{"ID":3,"op":"c"}`)
	d.exec("ALTER TABLE t ADD (w NUMBER(4,1))", "UPDATE t SET w = 1")
	d.catchUp().expect(`{"V":"c","W":1.0}`)

	// By today's names, the rows of other would seem to be those of t.
	d.create("other", "id NUMBER(9) PRIMARY KEY")
	d.exec("INSERT INTO other VALUES (50)", "UPDATE t SET w = 2", "ALTER TABLE t RENAME TO gone", "ALTER TABLE other RENAME TO t")
	d.catchUp().expect(`{"W":2.0,"source_table":"T"}`, `{"op":"t"}`, `{"ID":50,"op":"r"}`)

	d.exec("CREATE TABLE u (id NUMBER(9) PRIMARY KEY)", "INSERT INTO u VALUES (1)")
	d.catchUp().fails(1, "held back", `"U" ADD SUPPLEMENTAL LOG DATA (ALL) COLUMNS;`)
	d.exec("ALTER TABLE u ADD SUPPLEMENTAL LOG DATA (ALL) COLUMNS")
	d.catchUp().expect(`{"ID":1,"op":"r","source_table":"U"}`)
	d.exec("INSERT INTO gone VALUES (9, 'x', 0)", "DROP TABLE gone PURGE", "DROP TABLE u PURGE")
	d.catchUp().expect(`{"op":"t","source_table":"U"}`)
	d.catchUp().expect()
}

func TestOracleDictionaryMismatch(t *testing.T) {
	d := anyOracle(t, simulator.Settings{}, "t|u").oneRow()
	d.create("u", "id NUMBER(9) PRIMARY KEY")
	d.catchUp().expect()
	d.exec("INSERT INTO u VALUES (1)", "INSERT INTO t VALUES (2, 'b')", "ALTER TABLE t DROP COLUMN v")
	if r := d.catchUp(); r.status != 1 || strings.Count(r.stdout, "\n") != 1 || !strings.Contains(r.stdout, `"source_table":"U"`) {
		t.Fatalf("what precedes the mismatch: status %d: %s", r.status, r.stdout)
	}
	d.catchUp().fails(1, "dictionary mismatch", ".T at SCN", "dictionary=redo", "--resnapshot")
	d.catchUp("--unlogged-changes", "resnapshot").expect(`{"op":"t"}`, `{"ID":1,"op":"r"}`, `{"ID":2}`)

	d.exec("INSERT INTO u VALUES (2)", "DROP TABLE u PURGE")
	d.catchUp().fails(1, "dictionary mismatch", ".U at SCN")
	d.catchUp("--resnapshot", "u").expect(`{"op":"t","source_table":"U"}`)
	d.catchUp().expect()
}

func TestOracleRedoDictionary(t *testing.T) {
	d := anyOracle(t, simulator.Settings{CDB: true}, "t").with("dictionary=redo")
	if d.simulator != nil {
		d.catchUp().fails(1, "DBMS_LOGMNR_D.BUILD")
	}
	d.inRoot("BEGIN DBMS_LOGMNR_D.BUILD(OPTIONS => DBMS_LOGMNR_D.STORE_IN_REDO_LOGS); END;")
	d.switchLogs()
	d.oneRow()
	d.exec("INSERT INTO t VALUES (2, 'b')", "ALTER TABLE t ADD (w NUMBER(4,1))", "INSERT INTO t VALUES (3, 'c', 1)",
		"ALTER TABLE t DROP COLUMN v", "INSERT INTO t VALUES (4, 2)")
	d.catchUp().expect(`{"ID":2,"V":"b"}`, `{"V":"c","W":1.0}`, `{"V":"<absent>","W":2.0}`)
	d.exec("INSERT INTO t VALUES (5, 3)", "DROP TABLE t PURGE")
	d.catchUp("--tables", "t").expect(`{"ID":5}`, `{"op":"t"}`)
}

func TestOracleUnloggedChanges(t *testing.T) {
	d := anyOracle(t, simulator.Settings{}, "t")
	d.exec("CREATE TABLE t (id NUMBER(9) PRIMARY KEY, SUPPLEMENTAL LOG DATA (ALL) COLUMNS) PARTITION BY RANGE (id) (PARTITION p VALUES LESS THAN (MAXVALUE))")
	d.catchUp().expect()
	d.exec("INSERT INTO t VALUES (1)")
	d.catchUp().expect(`{"ID":1,"op":"c"}`)
	const truncate = "ALTER TABLE t TRUNCATE PARTITION p UPDATE INDEXES"
	d.exec(truncate, "INSERT INTO t VALUES (2)")
	d.catchUp().fails(1, "TRUNCATE PARTITION", "--unlogged-changes")
	d.catchUp("--unlogged-changes", "ignore").expect(`{"ID":2,"op":"c"}`)
	d.exec(truncate, "INSERT INTO t VALUES (3)")
	d.catchUp("--unlogged-changes", "resnapshot").expect(`{"op":"t"}`, `{"ID":3,"op":"r"}`)
}

func TestOracleStartModes(t *testing.T) {
	d := anyOracle(t, simulator.Settings{}, "t").oneRow()
	from := func(start string) result { return d.run("--start", start, "--until", "caught-up") }
	long := d.begin("INSERT INTO t VALUES (2, 'long')")
	d.switchLogs()
	d.exec("INSERT INTO t VALUES (3, 'short')")
	d.switchLogs()
	time.Sleep(1100 * time.Millisecond)
	since := time.Now().Format(time.RFC3339)
	from("latest").expect()
	long()
	position := d.catchUp().records()[1].text("source_position")
	scn, _, _ := strings.Cut(position, ":")
	from("position:" + position).expect(`{"ID":2}`)
	from("position:" + scn).expect(`{"ID":2}`)
	from("timestamp:" + since).expect(`{"ID":2}`)
	if d.simulator != nil { // a live server's logs hold the tables of earlier tests
		from("earliest").expect(`{"ID":1,"op":"c"}`, `{"ID":3}`, `{"ID":2}`)
	}
	from("position:5").fails(1, "lack the position")
	from("timestamp:2001-01-01T00:00:00Z").fails(1, "only go back to")
	from("position:0/16B3748").fails(2, "give an SCN")
}

// TestOracleLargeTransaction passes the limit of memory both in one window and in one transaction.
func TestOracleLargeTransaction(t *testing.T) {
	const rows = 1100
	d := anyOracle(t, simulator.Settings{}, "t")
	d.create("t", "id NUMBER(9) PRIMARY KEY, v VARCHAR2(4000), w VARCHAR2(4000), x VARCHAR2(4000), y VARCHAR2(4000)")
	d.catchUp().expect()
	var statements []string
	for id := range rows {
		statements = append(statements, fmt.Sprintf("INSERT INTO t VALUES (%d%s)", id, strings.Repeat(", RPAD('a', 4000, 'b')", 4)))
	}
	d.begin(statements...)("SAVEPOINT s", "UPDATE t SET v = 'undone' WHERE id >= 1000", "ROLLBACK TO s", "DELETE FROM t WHERE id = 3")
	records := d.catchUp("--spill-dir", t.TempDir()).records()
	for id, r := range records[:min(rows, len(records))] {
		if r.field("ID") != fmt.Sprint(id) || len(r.text("V")) != 4000 {
			t.Fatalf("record %d is %.100s", id, r)
		}
	}
	if len(records) != rows+1 || records[rows].text("op") != "d" {
		t.Errorf("got %d records", len(records))
	}

	// Too many new keys wait for the end of this statement.
	d.exec("UPDATE t SET id = id + 10000")
	records = d.catchUp().records()
	if at := slices.IndexFunc(records, func(r record) bool { return r.text("op") != "d" }); at < 0 || records[at].text("op") != "t" || len(records)-at != rows {
		t.Errorf("got %d records, and %d before the t", len(records), at)
	}
}

// TestOracleKilledSnapshot is cut off when its state holds most, so it also makes the sample of that.
func TestOracleKilledSnapshot(t *testing.T) {
	const rows, before = 9000, 4000
	d, tables := anyOracle(t, simulator.Settings{}, "texts|a"), oracleLedgers()[1:2]
	d.create("a", "id NUMBER(9) PRIMARY KEY, is_open NUMBER(1), c CLOB")
	d.exec("INSERT INTO a VALUES (1, 1, NULL)")
	d.createLedgers(tables, rows)
	p := d.prepare("--state", d.state, "--parallelism", "1")
	reader, writer, err := os.Pipe()
	must(t, err)
	p.Stdout = writer
	p.start()
	must(t, writer.Close()) // so that the reading ends if the run does
	var printed strings.Builder
	for lines, n := bufio.NewScanner(reader), 0; n < before && lines.Scan(); n++ {
		printed.WriteString(lines.Text() + "\n")
	}
	p.signal(os.Kill)
	must(t, reader.Close())
	if *storeSamples != "" {
		must(t, os.CopyFS(filepath.Join(*storeSamples, "oracle"), os.DirFS(d.state)))
	}
	// This row was printed after the last checkpoint, and no later read will find it.
	records := parseRecords(t, printed.String())
	d.exec(`DELETE FROM "texts" WHERE "n" = ` + records[before-1].field("n"))
	rest := d.catchUp().records()
	if len(rest) > rows-snapshot.FirstStep {
		t.Errorf("the restart wrote %d records", len(rest))
	}
	replayed, truncates := replay(t, append(records[1:], rest...), false)
	if d.mustHold(replayed, tables); len(truncates) > 0 {
		t.Error("the snapshot began again")
	}
}

func TestOracleUnusualTables(t *testing.T) {
	d := anyOracle(t, simulator.Settings{}, "t|u")
	d.exec("CREATE TABLE t (id NUMBER(9) PRIMARY KEY, v NUMBER(9), SUPPLEMENTAL LOG DATA (ALL) COLUMNS) ORGANIZATION INDEX",
		"CREATE TABLE u (id NUMBER(9) PRIMARY KEY, v NUMBER(9), derived AS (v + 1), SUPPLEMENTAL LOG DATA (ALL) COLUMNS) ROW ARCHIVAL")
	d.exec("INSERT INTO t VALUES (1, 1)", "INSERT INTO t VALUES (2, 2)", "INSERT INTO u (id, v) VALUES (1, 1)")
	first := d.catchUp()
	if first.expect(`{"ID":1}`, `{"ID":2}`, `{"DERIVED":"<absent>"}`); !strings.Contains(first.stderr, "left out: DERIVED") {
		t.Errorf("the log is %s", first.stderr)
	}
	d.begin("UPDATE u SET v = 5", "UPDATE t SET id = id + 1", "SAVEPOINT s", "DELETE FROM t WHERE id = 2", "ROLLBACK TO s")()
	d.catchUp().expect(`{"V":5,"ORA_ARCHIVE_STATE":"<absent>"}`,
		`{"ID":1,"op":"d"}`, `{"ID":2,"op":"d"}`, `{"ID":2,"V":1,"op":"c"}`, `{"ID":3,"V":2,"op":"c"}`)
	d.exec("UPDATE t SET v = 7", "DROP TABLE t PURGE")
	d.catchUp().fails(1, "dictionary mismatch")
}
