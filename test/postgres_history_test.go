package test

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/plainrow/plainrow/internal/testenv"
)

// on is the same database and state on a copy of its server.
func (d *database) on(server *testenv.Server) *database {
	return &database{t: d.t, server: server, name: d.name, state: d.state}
}

// copyOfServer restarts the server, and starts another on a copy of its disk.
func (d *database) copyOfServer(start func() (*testenv.Server, error)) *database {
	d.server.Shutdown()
	copied, err := start()
	must(d.t, err)
	d.t.Cleanup(func() { must(d.t, copied.Close()) })
	must(d.t, d.server.Restart())
	return d.on(copied)
}

// awaitTrue polls a condition in SQL.
func (d *database) awaitTrue(condition string) {
	d.t.Helper()
	for deadline := time.Now().Add(time.Minute); len(d.rows("SELECT 1 WHERE "+condition)) == 0; {
		if time.Now().After(deadline) {
			d.t.Fatalf("waited in vain for %s", condition)
		}
		time.Sleep(10 * time.Millisecond)
	}
}

// awaitIdleSlots waits until the server has let go of the database's slots, which it does a moment after a run ends.
func (d *database) awaitIdleSlots() {
	d.t.Helper()
	d.awaitTrue("NOT EXISTS (SELECT FROM pg_replication_slots WHERE active AND database = current_database())")
}

// writePast moves the end of the log past a position, with nothing for plainrow.
func (d *database) writePast(position string) {
	d.exec("DO $$ BEGIN CREATE TABLE filler (text text);" +
		"WHILE pg_current_wal_insert_lsn() < '" + position + "'::pg_lsn + 100000 " +
		"LOOP INSERT INTO filler VALUES (repeat('x', 1000)); END LOOP; DROP TABLE filler; END $$")
}

func (d *database) awaitConfirmed(position string) {
	d.t.Helper()
	d.awaitTrue("(SELECT confirmed_flush_lsn >= '" + position + "' " +
		"FROM pg_replication_slots WHERE database = current_database())")
}

// followByProxy starts a run whose connections can be led to another server.
func (d *database) followByProxy() (*process, *testenv.Proxy) {
	proxy, err := testenv.NewProxy(d.server.Address)
	must(d.t, err)
	d.t.Cleanup(func() { must(d.t, proxy.Close()) })
	p := start(d.t, "run", strings.Replace(d.url(), d.server.Address, proxy.Address(), 1), "--state", d.state)
	p.awaitLog("msg=started")
	return p, proxy
}

// expectLostHistory has check and two runs refuse the server, so that a refusal is seen to leave no trace that passes.
func (d *database) expectLostHistory(cause string) {
	d.t.Helper()
	checked := run(d.t, "check", d.url(), "--state", d.state)
	if said := checked.stdout + checked.stderr; checked.status != 1 || !strings.Contains(said, cause) {
		d.t.Fatalf("check exited %d without %q: %s", checked.status, cause, said)
	}
	for range 2 {
		d.catchUp().fails(1, "restored", cause, "--resnapshot '.*'")
	}
}

func TestRestoredPostgres(t *testing.T) {
	t.Parallel()
	eachKind(t, isPostgres, func(t *testing.T, kind testenv.Kind) {
		server := ownServer(t, kind, "--autovacuum=off") // so that only the test writes to the log
		// Each case starts with a pipeline that has caught up, and a backup from that moment.
		scenario := func(name string, play func(d, backup *database)) {
			t.Run(name, func(t *testing.T) {
				d := oneRow(t, server)
				d.catchUp().expect(`{"id":1}`)
				play(d, d.copyOfServer(server.Copy))
			})
		}
		scenario("a delivered commit is lost", func(d, backup *database) {
			d.exec("INSERT INTO t VALUES (2)")
			d.writePast(d.position())
			d.catchUp().expect(`{"id":2}`)
			backup.expectLostHistory("its log ends")
			backup.exec("INSERT INTO t VALUES (3)")
			backup.writePast(d.position())
			backup.expectLostHistory("its log lacks")
			backup.catchUp("--resnapshot", ".*").expect(`{"op":"t"}`, `{"id":1}`, `{"id":3}`)
			backup.exec("INSERT INTO t VALUES (4)")
			backup.catchUp().expect(`{"id":4,"op":"c"}`)
		})
		scenario("another commit in the same place, while a run goes on", func(d, backup *database) {
			p, proxy := d.followByProxy()
			d.exec("INSERT INTO t VALUES (2)")
			p.awaitRecords(1)
			backup.exec("INSERT INTO t VALUES (3)")
			backup.writePast(d.position())
			proxy.Redirect(backup.server.Address)
			r := p.wait()
			if r.status != 1 || !strings.Contains(r.stderr, "its log lacks") || strings.Count(r.stdout, "\n") != 1 {
				d.t.Fatalf("status %d; wrote %s; said %s", r.status, r.stdout, r.stderr)
			}
		})
		scenario("only a snapshot has the lost rows", func(d, backup *database) {
			d.exec("CREATE TABLE late (id int PRIMARY KEY); INSERT INTO late VALUES (1)")
			d.catchUp().expect(`{"source_table":"late","op":"r"}`)
			backup.writePast(d.position())
			backup.expectLostHistory("its log lacks")
		})
		scenario("nothing delivered is lost, but the position is past the backup", func(d, _ *database) {
			p, _ := d.followByProxy()
			d.exec("INSERT INTO t VALUES (2)")
			p.awaitRecords(1)
			p.signal(os.Interrupt).expect(`{"id":2}`)
			backup := d.copyOfServer(server.Copy)
			p, _ = d.followByProxy()
			// Another database's log is nothing to this pipeline, even on version 14.
			(&database{t: d.t, server: server}).writePast(d.position())
			d.awaitConfirmed(d.position())
			p.signal(os.Interrupt).expect()
			backup.exec("INSERT INTO t VALUES (3)")
			backup.catchUp().expect(`{"id":3,"op":"c"}`)
		})
	})
}

// TestRestartsAreNoRestore has the server forget what was confirmed, so that it must send the last commit again.
func TestRestartsAreNoRestore(t *testing.T) {
	t.Parallel()
	eachKind(t, isPostgres, func(t *testing.T, kind testenv.Kind) {
		d := oneRow(t, ownServer(t, kind))
		d.catchUp().expect(`{"id":1}`)
		p, _ := d.followByProxy()
		var want []string
		for i, end := range []func(){d.server.Kill, d.server.Shutdown} {
			d.exec(fmt.Sprintf("INSERT INTO t VALUES (%d)", 2+i))
			want = append(want, fmt.Sprintf(`{"id":%d}`, 2+i))
			p.awaitRecords(len(want))
			end()
			must(t, d.server.Restart())
		}
		d.exec("INSERT INTO t VALUES (4)")
		p.awaitRecords(3)
		p.signal(os.Interrupt).expect(append(want, `{"id":4}`)...)
		d.server.Kill()
		must(t, d.server.Restart())
		if r := run(t, "check", d.url(), "--state", d.state); r.status != 0 {
			t.Fatalf("check exited %d: %s%s", r.status, r.stdout, r.stderr)
		}
		d.exec("INSERT INTO t VALUES (5)")
		d.catchUp().expect(`{"id":5}`)
	})
}

// standbyWithSlot has the server synchronize the pipeline's slot. Before version 17, it is copied, as Patroni does.
func (d *database) standbyWithSlot(physical string) *database {
	d.exec("SELECT pg_create_physical_replication_slot('" + physical + "', true)")
	standby := d.copyOfServer(func() (*testenv.Server, error) {
		return d.server.Standby("--primary_slot_name="+physical, "--hot_standby_feedback=on")
	})
	if d.server.Kind == testenv.Postgres14 {
		return standby
	}
	standby.exec("SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots")
	must(d.t, standby.server.Exec("", "ALTER SYSTEM SET sync_replication_slots = on"))
	must(d.t, standby.server.Exec("", "SELECT pg_reload_conf()"))
	// The copy is temporary until the original has moved past all that the standby may have let go.
	p, _ := d.followByProxy()
	p.await(func() bool {
		must(d.t, d.server.Exec("", "SELECT pg_log_standby_snapshot(), pg_sleep(0.1)"))
		return len(standby.rows("SELECT 1 FROM pg_replication_slots WHERE synced AND NOT temporary")) > 0
	})
	p.signal(os.Interrupt).expect()
	return standby
}

func TestPostgresFailover(t *testing.T) {
	t.Parallel()
	eachKind(t, isPostgres, func(t *testing.T, kind testenv.Kind) {
		d := oneRow(t, ownServer(t, kind))
		d.catchUp().expect(`{"id":1}`)
		lagging, good := d.standbyWithSlot("lagging"), d.standbyWithSlot("good")
		must(t, lagging.server.Exec("", "SELECT pg_promote()"))

		p, proxy := d.followByProxy()
		d.exec("INSERT INTO t VALUES (2)")
		p.awaitRecords(1)
		proxy.Stall()
		d.exec("INSERT INTO t VALUES (3)")
		good.awaitTrue("pg_last_wal_replay_lsn() >= '" + d.position() + "'")
		d.server.Kill()
		proxy.Redirect(good.server.Address)
		p.awaitLog("is a standby")
		must(t, good.server.Exec("", "SELECT pg_promote()"))
		good.exec("INSERT INTO t VALUES (4)")
		p.awaitRecords(3)
		p.signal(os.Interrupt).expect(`{"id":2}`, `{"id":3}`, `{"id":4}`)

		// Both promotions have made a timeline 2.
		lagging.exec("INSERT INTO t VALUES (5)")
		lagging.writePast(good.position())
		lagging.expectLostHistory("its log lacks")
		must(t, d.server.Restart())
		d.writePast(good.position())
		d.expectLostHistory("timeline 1 does not come from")
	})
}

func TestLaggingStandbyIsPromoted(t *testing.T) {
	t.Parallel()
	eachKind(t, isPostgres, func(t *testing.T, kind testenv.Kind) {
		d := oneRow(t, ownServer(t, kind))
		d.catchUp().expect(`{"id":1}`)
		lagging := d.standbyWithSlot("lagging")
		must(t, lagging.server.Exec("", "SELECT pg_promote()"))
		d.exec("INSERT INTO t VALUES (2)")
		d.catchUp().expect(`{"id":2}`)
		lagging.exec("INSERT INTO t VALUES (3)")
		lagging.writePast(d.position())
		lagging.expectLostHistory("it left timeline 1")
		lagging.catchUp("--resnapshot", ".*").expect(`{"op":"t"}`, `{"id":1}`, `{"id":3}`)
	})
}

func TestOnlyOwnSlotsBecomeFailoverSlots(t *testing.T) {
	t.Parallel()
	isNewest := func(kind testenv.Kind) bool { return kind == testenv.Postgres }
	eachServer(t, isNewest, func(t *testing.T, server *testenv.Server) {
		d := oneRow(t, server)
		slots := func() string {
			return *d.rows(`SELECT string_agg(failover::text, ' ' ORDER BY slot_name = 'given')
				FROM pg_replication_slots WHERE database = current_database()`)[0][0]
		}
		d.exec("CREATE PUBLICATION given FOR TABLE t")
		d.exec("SELECT pg_create_logical_replication_slot('given', 'pgoutput')")
		for _, want := range [][]string{{`{"id":1}`}, nil} {
			run(t, "run", d.url(), "--state", d.state+"/given", "--slot", "given", "--publication", "given",
				"--until", "caught-up").expect(want...)
		}
		d.state += "/own"
		d.catchUp().expect(`{"id":1}`)
		if got := slots(); got != "true false" {
			t.Fatalf("failover is %s", got)
		}
		// As an earlier release made it.
		d.awaitIdleSlots()
		own := *d.rows("SELECT slot_name FROM pg_replication_slots " +
			"WHERE failover AND database = current_database()")[0][0]
		d.exec("SELECT pg_copy_logical_replication_slot('" + own + "', 'plain')")
		d.exec("SELECT pg_drop_replication_slot('" + own + "')")
		d.exec("SELECT pg_copy_logical_replication_slot('plain', '" + own + "'), pg_drop_replication_slot('plain')")
		before := slots()
		d.catchUp().expect()
		if after := slots(); before != "false false" || after != "true false" {
			t.Fatalf("failover was %s, and is %s", before, after)
		}
	})
}
