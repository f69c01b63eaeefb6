package test

import (
	"bufio"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/plainrow/plainrow/internal/testenv"
)

const ledgerRows = 20_000

func newLedgers(t *testing.T, server *testenv.Server) *database {
	d := newDatabase(t, server)
	for _, l := range ledgers(server.Kind) {
		l.create(d, ledgerRows)
	}
	return d
}

func snapshotUnderWrites(d *database, written []ledger, gap time.Duration) {
	writers := startWriters(d, written, ledgerRows, gap)
	var records []record
	for _, flags := range [][]string{{"--parallelism", "1"}, {"--resnapshot", ".*"}, {"--resnapshot", "texts|keyless", "--parallelism", "9"}} {
		records = append(records, d.catchUp(flags...).records()...)
	}
	writers.stop()
	replayed, _ := replay(d.t, append(records, d.catchUp().records()...), true)
	replayed.mustEqual(d, ledgers(d.server.Kind))
}

func TestSnapshotUnderWrites(t *testing.T) {
	t.Parallel()
	eachServer(t, mainKinds, func(t *testing.T, server *testenv.Server) {
		all := ledgers(server.Kind)
		snapshotUnderWrites(newLedgers(t, server), all, 0)
		if isMySQL(server.Kind) || *serverList != usualServers {
			snapshotUnderWrites(newLedgers(t, server), all[len(all)-1:], 0)
		}
	})
}

// TestSnapshotWhileCommitsLag starts when a transaction is in the log but not yet visible.
func TestSnapshotWhileCommitsLag(t *testing.T) {
	t.Parallel()
	eachKind(t, func(k testenv.Kind) bool { return isMySQL(k) && k != testenv.MariaDB }, func(t *testing.T, kind testenv.Kind) {
		for _, gtids := range []string{"OFF", "ON"} {
			d := oneRow(t, ownServer(t, kind, "--sync-binlog=0", "--enforce-gtid-consistency=ON", "--gtid-mode="+gtids))
			d.exec("SET GLOBAL binlog_group_commit_sync_delay = 1000000")
			before, committed := d.position(), make(chan error)
			go func() { committed <- d.server.Exec(d.name, "INSERT INTO t VALUES (2)") }()
			for d.position() == before {
				time.Sleep(time.Millisecond)
			}
			d.catchUp().expect(`{"id":1,"op":"r"}`, `{"id":2,"op":"r"}`)
			must(t, <-committed)
			if gtids == "OFF" && *serverList == usualServers {
				continue // the long part is left to runs that choose their servers
			}

			d.exec("SET GLOBAL binlog_group_commit_sync_delay = 0")
			busy := newLedgers(t, d.server)
			d.exec("SET GLOBAL binlog_group_commit_sync_delay = 20000")
			snapshotUnderWrites(busy, ledgers(kind), 5*time.Millisecond)
		}
	})
}

// killAfter reads so many records through a pipe, which keeps the process from running far ahead, and kills it.
func killAfter(d *database, records int) string {
	p := prepare(d.t, "run", d.url(), "--state", d.state)
	reader, writer, err := os.Pipe()
	must(d.t, err)
	p.Stdout = writer
	p.start()
	must(d.t, writer.Close())
	var printed strings.Builder
	for lines := bufio.NewReader(reader); records > 0; records-- {
		line, err := lines.ReadString('\n')
		must(d.t, err)
		printed.WriteString(line)
	}
	p.signal(os.Kill)
	must(d.t, reader.Close())
	return printed.String()
}

func TestKilledSnapshotReadsOnlyTheRest(t *testing.T) {
	t.Parallel()
	const rows, before = 300_000, 280_000
	eachServer(t, mainKinds, func(t *testing.T, server *testenv.Server) {
		d, tables := newDatabase(t, server), ledgers(server.Kind)[1:2]
		tables[0].create(d, rows)
		printed := parseRecords(t, killAfter(d, before))
		// This row was printed after the last checkpoint, and no later read will find it.
		d.exec("DELETE FROM texts WHERE n = " + printed[before-1].field("n"))
		rest := d.catchUp().records()
		if len(rest) > rows/4 {
			t.Errorf("read %d rows after %d of %d", len(rest), before, rows)
		}
		replayed, truncates := replay(t, append(printed, rest...), false)
		if replayed.mustEqual(d, tables); len(truncates) > 0 {
			t.Error("the snapshot began again")
		}
	})
}

func TestKeyChangesInMidSnapshot(t *testing.T) {
	t.Parallel()
	eachServer(t, mainKinds, func(t *testing.T, server *testenv.Server) {
		d, tables := newDatabase(t, server), ledgers(server.Kind)[:1]
		tables[0].create(d, 100_000)
		printed := killAfter(d, 50_000)
		d.exec("UPDATE sparse SET k = -k WHERE n % 1000 < 2")
		printed += killAfter(d, 10_000)
		if isMySQL(server.Kind) {
			d.exec("ALTER TABLE sparse MODIFY k VARCHAR(20)")
		} else {
			d.exec("ALTER TABLE sparse ALTER k TYPE VARCHAR(20)")
		}
		byKey := map[string]string{}
		for _, r := range append(parseRecords(t, printed), d.catchUp().records()...) {
			switch r.text("op") {
			case "t":
				clear(byKey)
			case "d":
				delete(byKey, r.text("k"))
			default:
				byKey[r.text("k")] = r.field("n")
			}
		}
		rows := d.rows("SELECT k, n FROM sparse")
		for _, row := range rows {
			if byKey[*row[0]] != *row[1] || len(byKey) != len(rows) {
				t.Fatalf("key %s has n %q, want %s; %d rows, want %d", *row[0], byKey[*row[0]], *row[1], len(byKey), len(rows))
			}
		}
	})
}

// TestRowsOfVeryDifferentSizes makes a key range far larger than the ones before it foretold.
func TestRowsOfVeryDifferentSizes(t *testing.T) {
	t.Parallel()
	eachServer(t, isMySQL, func(t *testing.T, server *testenv.Server) {
		d, l := newDatabase(t, server), ledgers(server.Kind)[0]
		l.create(d, 5000)
		d.exec("ALTER TABLE sparse MODIFY pad LONGTEXT; UPDATE sparse SET pad = REPEAT('y', 1000000) WHERE n > 4940 AND k > 0;" +
			"UPDATE sparse SET pad = REPEAT('z', 20000000) WHERE n = 4001")
		records := d.catchUp().records()
		d.exec("UPDATE sparse SET version = 1 WHERE n = 4001")
		records = append(records, d.catchUp().records()...)
		replayed, _ := replay(t, records, true)
		if replayed.mustEqual(d, []ledger{l}); records[len(records)-1].text("pad") != strings.Repeat("z", 20_000_000) {
			t.Error("the large value has changed")
		}
	})
}
