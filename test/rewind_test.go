package test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/plainrow/plainrow/internal/testenv"
	"github.com/plainrow/plainrow/internal/testenv/simulator"
)

var earliestStart = regexp.MustCompile(`the earliest start after it is (\S+)`)

func TestRewind(t *testing.T) {
	t.Parallel()
	eachServer(t, anyKind, func(t *testing.T, server *testenv.Server) {
		d := newDatabase(t, server)
		o := operated{database: d, flags: []string{"--state", d.state, "--exclude-tables", "other"}}
		d.exec("CREATE TABLE t (id INT PRIMARY KEY); CREATE TABLE other (id INT)")
		o.catchUp()
		o.do("rewind").fails(2, "start")
		o.do("rewind", "--start", "latest").fails(2, "no place in the past")
		if server.Kind.IsPostgres() {
			o.do("rewind", "--start", "position:0/1").fails(1, "resnapshot")
			return
		}

		first := d.position()
		d.exec(`INSERT INTO t VALUES (1); ALTER TABLE t ADD v INT; INSERT INTO t VALUES (2, 2); FLUSH BINARY LOGS;
			ALTER TABLE other ADD v INT; CREATE TABLE IF NOT EXISTS t (id INT); TRUNCATE t; INSERT INTO t VALUES (3, 3)`)
		sent := o.catchUp().records()
		refusal := o.do("rewind", "--start", "position:"+first)
		refusal.fails(1, "DDL on "+d.name+".t")
		o.succeed("rewind", "--start", earliestStart.FindStringSubmatch(refusal.stderr)[1])
		again := o.catchUp()
		again.expect(`{"id":2,"v":2,"op":"c"}`, `{"op":"t"}`, `{"id":3,"v":3,"op":"c"}`)
		last, repeated := sent[len(sent)-1], again.records()[2]
		if repeated.text("source_position") != last.text("source_position") || repeated.text("source_seq") <= last.text("source_seq") {
			t.Errorf("%s has come again as %s", last, repeated)
		}

		d.exec("INSERT INTO t VALUES (4, 4)")
		o.do("rewind", "--start", "position:"+d.position()).fails(1, "changes would be lost")
		file, _, _ := strings.Cut(last.text("source_position"), ":")
		for _, event := range d.rows("SHOW BINLOG EVENTS IN '" + file + "'") {
			if *event[2] == "Table_map" {
				o.do("rewind", "--start", "position:"+file+":"+*event[1]).fails(1, "inside a transaction")
				break
			}
		}
		o.succeed("rewind", "--start", "position:"+last.text("source_position"))
		o.catchUp().expect(`{"id":3}`, `{"id":4}`)
		o.do("rewind", "--start", "position:"+first, "--exclude-tables", "t").fails(1, "DDL on "+d.name+".t")

		beforePrepare := d.position()
		d.exec("XA START 'x'; INSERT INTO t VALUES (5, 5); XA END 'x'; XA PREPARE 'x'; XA COMMIT 'x'")
		commit := o.catchUp().records()[0].text("source_position")
		o.do("rewind", "--start", "position:"+commit).fails(1, "XA")
		o.succeed("rewind", "--start", "position:"+beforePrepare)
		o.catchUp().expect(`{"id":5}`)

		// A result with no key would get the row twice.
		keyless := operated{database: d, flags: []string{"--state", t.TempDir(), "--tables", "t"}}
		keyless.catchUp("--columns", "v")
		keyless.succeed("rewind", "--start", "position:"+beforePrepare)
		keyless.catchUp("--columns", "v").expect(`{"op":"t"}`, `{"v":3,"op":"r"}`, `{"v":4,"op":"r"}`, `{"v":5,"op":"r"}`)
		keyless.catchUp("--columns", "v").expect()
	})
}

// TestCopiesEndEqualAfterARewind goes back to random places in random changes, which move keys, use them again,
// cascade, and lack columns.
func TestCopiesEndEqualAfterARewind(t *testing.T) {
	t.Parallel()
	eachServer(t, func(k testenv.Kind) bool { return isMySQL(k) && mainKinds(k) }, func(t *testing.T, server *testenv.Server) {
		d, rng := newDatabase(t, server), random(21)
		o := operated{database: d, flags: []string{
			"--to", newTarget(t, server).url(), "--to", t.TempDir(), "--to", "iceberg=" + t.TempDir(),
		}}
		d.exec(`CREATE TABLE whole (id INT PRIMARY KEY, v INT, w INT); CREATE TABLE partial LIKE whole;
			CREATE TABLE bag (id INT, v INT, w INT);
			CREATE TABLE child (id INT PRIMARY KEY, v INT, w INT,
				FOREIGN KEY (v) REFERENCES whole (id) ON DELETE CASCADE ON UPDATE CASCADE)`)
		o.catchUp()
		var places []string
		for round := range max(2, *rounds/8) {
			for range 5 {
				places = append(places, d.position())
				var script strings.Builder
				for range 30 {
					table, id, other := pick(rng, "whole", "whole", "partial", "bag", "child"), rng.IntN(6), rng.IntN(6)
					image := map[bool]string{false: "FULL", true: "MINIMAL"}[table == "partial"]
					fmt.Fprintf(&script, "SET binlog_row_image = %s; %s;", image, pick(rng,
						fmt.Sprintf("INSERT IGNORE INTO %s VALUES (%d, %d, %d)", table, id, other, rng.IntN(1000)),
						fmt.Sprintf("INSERT IGNORE INTO %s VALUES (%d, %d, %d)", table, other, id, rng.IntN(1000)),
						fmt.Sprintf("UPDATE IGNORE %s SET id = %d WHERE id = %d", table, id, other),
						fmt.Sprintf("UPDATE %s SET w = w + 1 WHERE id = %d", table, id),
						fmt.Sprintf("DELETE FROM %s WHERE id = %d", table, id)))
				}
				d.exec(script.String() + "SET binlog_row_image = FULL")
			}
			o.catchUp()
			said := o.succeed("rewind", "--start", "position:"+pick(rng, places[:len(places)-1]...)).stderr
			if strings.Contains(said, ".whole") || !strings.Contains(said, ".partial") || !strings.Contains(said, ".bag") {
				t.Errorf("round %d: %s", round, said)
			}
			o.catchUp()
			o.succeed("verify")
		}
	})
}

func TestOracleOnRequestAndRewound(t *testing.T) {
	d := simulatedOracle(t, simulator.Settings{}, "t|bag")
	do := func(command string, flags ...string) result {
		p := d.prepare(append(flags, "--state", d.state)...)
		p.Args[1] = command
		return p.start().wait()
	}
	d.create(`"t"`, `"id" NUMBER(9) PRIMARY KEY`)
	d.create(`"bag"`, `"id" NUMBER(9)`)
	d.catchUp().expect()
	d.exec(`INSERT INTO "t" VALUES (1)`)
	sent := d.catchUp().records()
	d.exec(`ALTER TABLE "t" ADD ("v" NUMBER(9))`, `INSERT INTO "t" VALUES (2, 2)`)
	d.switchLogs()
	d.exec(`INSERT INTO "bag" VALUES (7)`)
	d.catchUp().expect(`{"id":2}`, `{"id":7}`)

	refusal := do("rewind", "--start", "position:"+sent[0].text("source_position"))
	refusal.fails(1, "DDL on", ".t")
	do("rewind", "--start", "timestamp:"+time.Now().Add(time.Hour).Format(time.RFC3339)).fails(1, "would be lost")
	do("rewind", "--start", earliestStart.FindStringSubmatch(refusal.stderr)[1]).expect()
	if got := summary(parseStatus(do("status", "--json"))); got != "not running, last finished, bag waiting, t streaming" {
		t.Errorf("the status is %s", got)
	}
	d.catchUp().expect(`{"id":2,"op":"c"}`, `{"op":"t","source_table":"bag"}`, `{"id":7,"op":"r"}`)

	do("resnapshot", "--only", "t", "--refresh").expect()
	d.catchUp().expect(`{"id":1,"op":"r"}`, `{"id":2,"op":"r"}`)
	d.catchUp().expect()
}
