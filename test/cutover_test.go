package test

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/plainrow/plainrow/internal/testenv"
	"github.com/plainrow/plainrow/internal/testenv/simulator"
)

// cutOver is a first run with no state.
func (d *database) cutOver(start string, flags ...string) result {
	return run(d.t, append([]string{"run", d.url(), "--until", "caught-up", "--start", start}, flags...)...)
}

func (d *database) executedGTIDs() string {
	if d.server.Kind == testenv.MariaDB {
		return *d.rows("SELECT @@gtid_binlog_pos")[0][0]
	}
	return *d.rows("SELECT @@GLOBAL.gtid_executed")[0][0]
}

// binlogOffset takes a position of the form file:offset.
func binlogOffset(position, gtids string) string {
	file, offset, _ := strings.Cut(position, ":")
	return fmt.Sprintf(`debezium:{"file":%q,"pos":%s,"gtids":%q}`, file, offset, gtids)
}

func TestStartAfterGTIDsOrFromAnOffset(t *testing.T) {
	t.Parallel()
	eachKind(t, isMySQL, func(t *testing.T, kind testenv.Kind) {
		d := newDatabase(t, ownServer(t, kind, kind.ReplicationOptions(1)...))
		d.exec("CREATE TABLE t (id INT PRIMARY KEY)")
		beforeAll, oldest := d.executedGTIDs(), d.position()
		d.exec("INSERT INTO t VALUES (1)")
		d.exec("FLUSH BINARY LOGS")
		d.exec("INSERT INTO t VALUES (2)")
		before, begin := d.executedGTIDs(), d.position()
		d.exec("BEGIN; INSERT INTO t VALUES (3); INSERT INTO t VALUES (4); COMMIT")
		after, end := d.executedGTIDs(), d.position()
		d.exec("FLUSH BINARY LOGS")
		d.exec("INSERT INTO t VALUES (5)")
		const one, two, three, four, five = `{"id":1}`, `{"id":2}`, `{"id":3,"op":"c"}`, `{"id":4}`, `{"id":5}`

		d.cutOver("gtid:"+beforeAll).expect(one, two, three, four, five)
		d.cutOver("gtid:"+before).expect(three, four, five)
		d.cutOver("gtid:" + after).expect(five)
		d.cutOver("gtid:" + d.executedGTIDs()).expect()

		// Each event of a transaction is a place at which Debezium may have stopped.
		file, from, _ := strings.Cut(begin, ":")
		for _, event := range d.rows("SHOW BINLOG EVENTS IN '" + file + "' FROM " + from) {
			at := file + ":" + *event[1]
			if at == end {
				break
			}
			if *event[2] == "Table_map" {
				continue // on MariaDB it follows an event that the server does not send
			}
			d.cutOver(binlogOffset(at, "")).expect(three, four, five)
			if *event[2] == "Xid" {
				d.cutOver(binlogOffset(at, before)).expect(three, four, five)
				d.cutOver(binlogOffset(at, after)).expect(three, four, five) // as from a connector that began with no set
			}
		}
		d.cutOver(binlogOffset(end, "")).expect(five)
		d.cutOver(binlogOffset(end, after)).expect(five)
		// On another server, only the GTIDs mean something.
		d.cutOver(binlogOffset("elsewhere.000007:120", before)).expect(three, four, five)
		d.cutOver(binlogOffset(end, beforeAll)).expect(one, two, three, four, five)
		d.cutOver(binlogOffset(file+":5", "")).fails(1, "not of this server")
		d.cutOver(`debezium:{"lsn":7}`).fails(1, "not of a connector for MySQL")
		d.cutOver(`debezium:{"file":"b.1","pos":4,"snapshot":"INITIAL"}`).fails(2, "snapshot")
		d.cutOver("gtid:1-2").fails(2, "0-1-23")

		if kind == testenv.MariaDB {
			d.cutOver("gtid:0-1-99999").fails(1, "lacks transactions")
			d.cutOver("gtid:"+strings.Replace(before, "0-1-", "0-2-", 1)).fails(1, "lacks transactions")
		} else {
			source, _, _ := strings.Cut(after, ":")
			d.cutOver("gtid:"+source+":1-99999").fails(1, "lacks transactions")
			last, err := strconv.Atoi(after[strings.LastIndex(after, "-")+1:])
			must(t, err)
			withHole := d.cutOver(fmt.Sprint("gtid:", before, ":", last+1))
			if withHole.expect(three, four, five); !strings.Contains(withHole.stderr, "delivered again") {
				t.Errorf("the repeat is not told: %s", withHole.stderr)
			}
		}

		// Only a first run needs the file.
		path := filepath.Join(t.TempDir(), "offset.json")
		must(t, os.WriteFile(path, []byte("\ufeff"+strings.TrimPrefix(binlogOffset(end, after), "debezium:")+"\r\n"), 0o600))
		d.catchUp("--start", "debezium:"+path).expect(five)
		must(t, os.Remove(path))
		d.catchUp("--start", "debezium:"+path).expect()
		d.cutOver("debezium:"+path).fails(1, "offset.json")

		// MariaDB keeps a file until its transactions are on disk, and both servers while it is being read.
		for ; *d.rows("SHOW BINARY LOGS")[0][0] != file; time.Sleep(5 * time.Millisecond) {
			d.exec("PURGE BINARY LOGS TO '" + file + "'")
		}
		d.cutOver("gtid:"+beforeAll).fails(1, "purged")
		d.cutOver(binlogOffset(oldest, "")).fails(1, "purged")
		d.cutOver("gtid:"+before).expect(three, four, five)
	})
}

func TestStartFromAnOffsetInPostgres(t *testing.T) {
	t.Parallel()
	eachServer(t, testenv.Kind.IsPostgres, func(t *testing.T, server *testenv.Server) {
		d := newDatabase(t, server)
		d.exec("CREATE TABLE t (id INT PRIMARY KEY); CREATE TABLE u (id INT PRIMARY KEY)")
		d.exec("CREATE PUBLICATION early FOR TABLE t")
		lsn := func() string { return *d.rows("SELECT pg_current_wal_insert_lsn() - '0/0'")[0][0] }
		beforeSlot := lsn()
		d.exec("SELECT pg_create_logical_replication_slot('" + d.name + "', 'pgoutput')")
		d.exec("SELECT pg_create_logical_replication_slot('" + d.name + "_other', 'test_decoding')")
		d.exec("INSERT INTO t VALUES (1)")
		committed := lsn()
		// This transaction has its first change before the other's commit, and its own commit after it.
		db, err := server.Open(d.name)
		must(t, err)
		defer func() { must(t, db.Close()) }()
		open, err := db.Begin()
		must(t, err)
		_, err = open.Exec("INSERT INTO t VALUES (3)")
		must(t, err)
		d.exec("INSERT INTO t VALUES (2)")
		second := lsn()
		must(t, open.Commit())
		d.exec("INSERT INTO u VALUES (9)")

		copies := 0
		from := func(slot, offset string, flags ...string) result {
			copies++
			name := fmt.Sprint(d.name, "_", copies)
			d.exec("SELECT pg_copy_logical_replication_slot('" + slot + "', '" + name + "', false, 'pgoutput')")
			r := d.cutOver("debezium:"+offset, append([]string{"--slot", name, "--publication", "early"}, flags...)...)
			_ = server.Exec(d.name, "SELECT pg_drop_replication_slot('"+name+"')") // the test's end drops one that is still busy
			return r
		}
		inside := `{"lsn":` + committed + `,"lsn_commit":` + second + `}`
		from(d.name, inside).expect(`{"id":3,"op":"c"}`)
		from(d.name+"_other", inside).expect(`{"id":3}`)
		from(d.name, `{"lsn":`+second+`}`).expect(`{"id":1}`, `{"id":2}`, `{"id":3}`)
		from(d.name, `{"lsn":`+beforeSlot+`,"lsn_commit":`+beforeSlot+`}`).fails(1, "only holds the log from", "--start earliest")
		from(d.name, `{"lsn":999999999999999}`).fails(1, "not of this server")
		from(d.name, `{"file":"b.1","pos":4}`).fails(1, "not of a connector for PostgreSQL")
		d.cutOver("debezium:"+inside, "--slot", d.name+"_other", "--publication", "early").fails(1, "pg_copy_logical_replication_slot")
		checked := run(t, "check", d.url(), "--slot", d.name, "--publication", "early", "--start", `debezium:{"lsn":7}`)
		if checked.status != 1 || !strings.Contains(checked.stdout, "--start earliest") {
			t.Errorf("check accepts an offset before the slot: %s", checked.stdout)
		}
		d.cutOver("debezium:"+inside).fails(2, "--slot")
		d.cutOver("gtid:0-1-2").fails(2, "MySQL")

		// The server would leave out what was written before a table was published.
		from(d.name, inside, "--tables", "t|u").fails(1, "is not in the publication")
		d.exec("ALTER PUBLICATION early ADD TABLE u")
		from(d.name, inside).fails(1, "public.u", "--resnapshot")
		reads, changes := from(d.name, inside, "--resnapshot", "u").splitReads()
		reads.expect(`{"id":9}`)
		changes.expect(`{"id":3}`, `{"op":"t","source_table":"u"}`)
		d.exec("CREATE PUBLICATION late FOR TABLE t")
		from(d.name, inside, "--publication", "late").fails(1, "may be newer")
	})
}

func TestOracleStartFromAnOffset(t *testing.T) {
	d := anyOracle(t, simulator.Settings{}, "t").oneRow()
	long := d.begin("INSERT INTO t VALUES (2, 'long')")
	d.exec("INSERT INTO t VALUES (3, 'short')")
	d.switchLogs()
	long()
	scn, _, _ := strings.Cut(d.catchUp().records()[1].text("source_position"), ":")
	from := func(offset string) result { return d.run("--start", "debezium:"+offset, "--until", "caught-up") }
	from(`{"scn":"` + scn + `","commit_scn":"` + scn + `:1:0a001b00","snapshot_scn":"5"}`).expect(`{"ID":2}`)
	from(`{"lsn":7}`).fails(1, "not of a connector for Oracle")
}
