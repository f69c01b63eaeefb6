package test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/plainrow/plainrow"
	"github.com/plainrow/plainrow/internal/testenv"
)

// operated is a pipeline to which commands are given.
type operated struct {
	*database
	flags, environment []string
}

func (o operated) prepare(command string, more ...string) *process {
	p := prepare(o.t, slices.Concat([]string{command, o.url()}, o.flags, more)...)
	p.Env = append(p.Env, o.environment...)
	return p
}

func (o operated) do(command string, more ...string) result {
	o.t.Helper()
	return o.prepare(command, more...).start().wait()
}

func (o operated) succeed(command string, more ...string) result {
	o.t.Helper()
	r := o.do(command, more...)
	if r.status != 0 {
		o.t.Fatalf("%s: exit status %d: %s%s", command, r.status, r.stdout, r.stderr)
	}
	return r
}

func (o operated) catchUp(more ...string) result {
	o.t.Helper()
	return o.succeed("run", append(more, "--until", "caught-up")...)
}

func (o operated) status() *plainrow.StatusReport {
	o.t.Helper()
	return parseStatus(o.succeed("status", "--json"))
}

func parseStatus(r result) (report *plainrow.StatusReport) {
	r.t.Helper()
	if err := json.Unmarshal([]byte(r.stdout), &report); err != nil {
		r.t.Fatalf("%v: %s%s", err, r.stdout, r.stderr)
	}
	return report
}

// summary is all of a status that depends on no clock.
func summary(r *plainrow.StatusReport) string {
	words := []string{map[bool]string{true: "running", false: "not running"}[r.Running]}
	if r.LastStop != nil {
		words = append(words, "last "+string(r.LastStop.Reason))
	}
	for _, table := range r.Tables {
		name := table.Name[strings.LastIndex(table.Name, ".")+1:]
		words = append(words, strings.TrimSpace(fmt.Sprint(name, " ", table.Phase, " ", table.Requested)))
	}
	return strings.Join(words, ", ")
}

func (o operated) expectStatus(want string) *plainrow.StatusReport {
	o.t.Helper()
	report := o.status()
	if got := summary(report); got != want {
		o.t.Fatalf("the status is %q, want %q:\n%s", got, want, report)
	}
	return report
}

func (o operated) awaitStatus(p *process, want string) (report *plainrow.StatusReport) {
	o.t.Helper()
	p.await(func() bool {
		time.Sleep(200 * time.Millisecond) // each look is a process
		r := o.do("status", "--json")
		if r.status != 0 {
			return false // there may be no state yet
		}
		report = parseStatus(r)
		return summary(report) == want
	})
	return report
}

func TestStatus(t *testing.T) {
	t.Parallel()
	eachServer(t, mainKinds, func(t *testing.T, server *testenv.Server) {
		d := newDatabase(t, server)
		o := operated{database: d, flags: []string{"--state", d.state}}
		d.exec("CREATE TABLE t (id INT PRIMARY KEY); INSERT INTO t VALUES (1)")
		run(t, "status", d.url()).fails(2, "--state")
		o.do("status").fails(1, "no state")

		p := o.prepare("run").start()
		if report := o.awaitStatus(p, "running, t streaming"); report.Process != p.Process.Pid {
			t.Errorf("the process is %d, and the status says:\n%s", p.Process.Pid, report)
		}
		d.exec("INSERT INTO t VALUES (2)")
		p.awaitRecords(2)
		p.signal(os.Interrupt)
		d.exec("INSERT INTO t VALUES " + numberedRows(1000, "%d + 3"))
		behind := o.expectStatus("not running, last stopped, t streaming")
		if behind.BacklogBytes == nil || *behind.BacklogBytes < 4000 || behind.LagSeconds == nil || *behind.LagSeconds <= 0 {
			t.Errorf("a thousand rows wait, and the status says:\n%s", behind)
		}
		o.catchUp()
		if after := o.expectStatus("not running, last finished, t streaming"); after.Position == behind.Position {
			t.Errorf("the position has not moved:\n%s", after)
		}

		p = o.prepare("run").start()
		p.await(func() bool { return o.status().Process == p.Process.Pid })
		p.signal(os.Kill)
		o.expectStatus("not running, last vanished, t streaming")
		o.do("run", "--tables", "t|typo", "--exclude-tables", "t").fails(1, "other settings")
		o.expectStatus("not running, last vanished, t streaming") // a start that is refused is no run
		o.do("run", "--resnapshot", "typo").fails(1, "matches no table")
		expectTexts(t, o.succeed("status").stdout, "running    no", "it failed: --resnapshot typo matches no table", "t  streaming")

		// The state answers for a source that is down.
		elsewhere := strings.Replace(d.url(), server.Address, startProxyToNowhere(t), 1)
		if report := parseStatus(run(t, "status", elsewhere, "--state", d.state, "--json")); report.SourceError == "" || report.Position == "" {
			t.Errorf("with no source, the status is:\n%s", report)
		}
	})
}

// startProxyToNowhere returns an address of the test's own that hangs up on everyone.
func startProxyToNowhere(t *testing.T) string {
	closed, err := testenv.NewProxy("127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { must(t, closed.Close()) })
	return closed.Address()
}

func TestStatusKeepsAMaskedErrorSealed(t *testing.T) {
	t.Parallel()
	eachServer(t, isMySQL84, func(t *testing.T, server *testenv.Server) {
		d, key := newDatabase(t, server), t.TempDir()+"/key"
		run(t, "keygen", key)
		o := operated{database: d, flags: []string{"--state", d.state, "--mask-key", key}}
		d.exec("CREATE TABLE t (id INT PRIMARY KEY, phone VARCHAR(20))")
		o.catchUp()
		o.do("run", "--resnapshot", "telltale").fails(1, "telltale")
		stored, err := os.ReadFile(d.state + "/notes/notes.json")
		must(t, err)
		if stop := o.status().LastStop; strings.Contains(string(stored), "telltale") || !strings.Contains(stop.Error, "telltale") {
			t.Errorf("the notes are %s, and the status has %+v", stored, stop)
		}
	})
}

// TestResnapshotOnRequest asks under writes. Each row's history must be unbroken, also in the tables that flow on.
func TestResnapshotOnRequest(t *testing.T) {
	t.Parallel()
	eachServer(t, mainKinds, func(t *testing.T, server *testenv.Server) {
		const rows = 300
		d, folder := newDatabase(t, server), t.TempDir()
		o := operated{database: d, flags: []string{"--to", folder}}
		all := ledgers(server.Kind)
		tables := []ledger{all[0], all[1], all[5]}
		for _, l := range tables {
			l.create(d, rows)
		}
		const streaming = "keyless streaming, sparse streaming, texts streaming"
		o.catchUp()
		o.do("resnapshot").fails(2, "--only")
		o.do("resnapshot", "--only", "txets").fails(1, "matches no table", "texts")
		o.do("resnapshot", "--only", ".*", "--refresh").fails(1, "keyless has no key")

		// The flag acts on the first run of this process, and not on those that the requests begin.
		p := o.prepare("run", "--resnapshot", "keyless", "--commit-every", "100ms").start()
		p.awaitLog("snapshot complete")
		w := startWriters(d, tables[:2], rows, 5*time.Millisecond)
		o.succeed("resnapshot", "--only", "texts")
		o.awaitStatus(p, "running, last finished, "+streaming)
		w.stop()
		p.signal(os.Interrupt).expect()
		o.catchUp()
		replayed, truncates := replay(t, parseRecords(t, readDirectory(t, folder)), true)
		replayed.mustEqual(d, tables)
		if got := fmt.Sprint(truncates); got != "map[keyless:1 texts:1]" {
			t.Errorf("the t records are %s", got)
		}

		o.succeed("resnapshot", "--only", "sparse", "--refresh")
		o.expectStatus("not running, last finished, keyless streaming, sparse streaming refresh, texts streaming")
		count := *d.rows("SELECT COUNT(*) FROM sparse")[0][0]
		expectTexts(t, o.catchUp().stderr, "records="+count+" read="+count+" took")
		expectTexts(t, o.catchUp().stderr, "records=0")
	})
}

func TestARequestLeavesAStreamInOnePiece(t *testing.T) {
	t.Parallel()
	eachServer(t, isMySQL84, func(t *testing.T, server *testenv.Server) {
		d := oneRow(t, server)
		o := operated{database: d, flags: []string{"--state", d.state, "--format", "csv", "--commit-every", "100ms"}}
		p := o.prepare("run").start()
		o.awaitStatus(p, "running, t streaming")
		o.succeed("resnapshot", "--only", "t", "--refresh")
		p.awaitRecords(3)
		if text := p.signal(os.Interrupt).stdout; strings.Count(text, "source_table") != 1 || strings.Count(text, ",r,") != 2 {
			t.Errorf("want one header and two rows:\n%s", text)
		}

		// A program's variable goes on counting.
		config := d.libraryConfig()
		config.State, config.Until, config.CommitEvery = t.TempDir(), "", 100*time.Millisecond
		ops := ""
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		go func() {
			options := plainrow.ResnapshotOptions{Only: []string{"t"}}
			for ctx.Err() == nil {
				report, err := plainrow.Status(ctx, config)
				if err == nil && summary(report) == "running, t streaming" {
					if _, err := plainrow.Resnapshot(ctx, config, options); err != nil {
						cancel()
					}
					return
				}
				time.Sleep(50 * time.Millisecond)
			}
		}()
		must(t, plainrow.Read[plainrow.Row](config).WithState(&ops).Each(ctx, func(c plainrow.Change[plainrow.Row]) error {
			ops += c.Op.String()
			if len(ops) == 3 {
				cancel()
			}
			return nil
		}))
		if ops != "rtr" {
			t.Errorf("the program has counted %q", ops)
		}
	})
}

// TestARequestEndsNoRunThatCouldNotStartAgain drops a table that --tables names.
func TestARequestEndsNoRunThatCouldNotStartAgain(t *testing.T) {
	t.Parallel()
	eachServer(t, isMySQL84, func(t *testing.T, server *testenv.Server) {
		d := newDatabase(t, server)
		o := operated{database: d, flags: []string{"--state", d.state, "--tables", "a", "--tables", "b", "--commit-every", "100ms"}}
		d.exec("CREATE TABLE a (id INT PRIMARY KEY); CREATE TABLE b (id INT PRIMARY KEY); INSERT INTO a VALUES (1)")
		p := o.prepare("run").start()
		p.awaitLog("snapshot complete")
		d.exec("DROP TABLE b")
		o.awaitStatus(p, "running, a streaming")
		o.succeed("resnapshot", "--only", "a")
		p.awaitLog("have to wait")
		d.exec("INSERT INTO a VALUES (2)")
		p.awaitRecords(3)
		p.signal(os.Interrupt).expect(`{"id":1,"op":"r"}`, `{"op":"t"}`, `{"id":2,"op":"c"}`)
		o.expectStatus("not running, last stopped, a streaming resnapshot")
	})
}

func TestARequestWaitsIfItCannotBeServedAsAsked(t *testing.T) {
	t.Parallel()
	eachServer(t, isMySQL84, func(t *testing.T, server *testenv.Server) {
		d := oneRow(t, server)
		o := operated{database: d, flags: []string{"--state", d.state}}
		o.catchUp("--format", "canal")
		o.do("resnapshot", "--only", "t", "--format", "canal").fails(1, "--truncates emit")
		o.do("resnapshot", "--only", "t").fails(1, "the run's --format")
		o.succeed("resnapshot", "--only", "t", "--format", "canal", "--truncates", "emit")
		waits := o.catchUp("--format", "canal")
		waits.expect()
		expectTexts(t, waits.stderr, "have to wait", "--truncates emit")
		expectTexts(t, o.succeed("resnapshot", "--only", "t", "--cancel").stderr, "cancelled")
		o.succeed("resnapshot", "--only", "t", "--refresh")
		o.catchUp("--format", "canal").expect(`{"type":"INSERT"}`)

		// A refresh never turns into a t record.
		filtered := operated{database: d, flags: []string{"--state", t.TempDir()}}
		filtered.catchUp("--where", "id > 0")
		filtered.do("resnapshot", "--only", "t", "--refresh").fails(1, "the run's --where")
		filtered.do("resnapshot", "--only", "t", "--refresh", "--where", "id > 0").fails(1, "is filtered")
		filtered.succeed("resnapshot", "--only", "t", "--refresh", "--columns", "id")
		filtered.catchUp("--where", "id > 0").expect()
	})
}

// TestARunThatCannotCommitCountsAsRunning blocks standard output for longer than Kafka's state counts as fresh.
func TestARunThatCannotCommitCountsAsRunning(t *testing.T) {
	t.Parallel()
	d := newDatabase(t, servers.Borrow(t, testenv.MariaDB))
	d.exec("CREATE TABLE t (id INT PRIMARY KEY, v LONGTEXT); INSERT INTO t VALUES (1, REPEAT('a', 500000))")
	o := operated{database: d, flags: []string{"--to", sharedKafka(t).URL(), "--to", "-"}}
	unread, output, err := os.Pipe()
	must(t, err)
	defer func() { must(t, errors.Join(unread.Close(), output.Close())) }()
	p := o.prepare("run")
	p.Stdout = output
	p.start().awaitLog("msg=started")
	p.await(func() bool {
		time.Sleep(5 * time.Second)
		r := o.do("status", "--json")
		return r.status == 0 && parseStatus(r).Running && time.Since(parseStatus(r).StoredAt) > 21*time.Second
	})
	o.do("drop").fails(1, "stop it first")
	p.signal(os.Kill)
}

// TestCommandsWhereverTheStateLives takes a pipeline through its life, with verify as the judge of its output.
func TestCommandsWhereverTheStateLives(t *testing.T) {
	t.Parallel()
	homes := map[string]func(d *database) (to string, environment []string){
		"kafka": func(d *database) (string, []string) { return sharedKafka(d.t).URL(), nil },
		"mysql": func(d *database) (string, []string) { return newTarget(d.t, d.server).url(), nil },
		"postgres": func(d *database) (string, []string) {
			return newTarget(d.t, servers.Borrow(d.t, testenv.Postgres)).url(), nil
		},
		"clickhouse": func(d *database) (string, []string) { return servers.ClickHouse(d.t).NewDatabase(d.t).URL, nil },
		"folder":     func(d *database) (string, []string) { return "iceberg=" + d.t.TempDir(), nil },
		"catalog": func(d *database) (string, []string) {
			l := inSharedCatalog(d.t)
			return l.address(), l.environment()
		},
		"s3": func(d *database) (string, []string) {
			store := servers.Seaweed(d.t)
			return newBucketPlace(d, store).url("out"), store.Env()
		},
	}
	eachServer(t, isMySQL84, func(t *testing.T, server *testenv.Server) {
		for name, home := range homes {
			// These differ little from postgres and folder, so they are left to runs that choose their servers.
			if (name == "mysql" || name == "catalog") && *serverList == usualServers {
				continue
			}
			t.Run(name, func(t *testing.T) {
				d := newDatabase(t, server)
				to, environment := home(d)
				liveALife(operated{d, []string{"--to", to, "--commit-every", "250ms"}, environment})
			})
		}
	})
}

func liveALife(o operated) {
	t := o.t
	o.exec(`CREATE TABLE t (id INT PRIMARY KEY, v INT); INSERT INTO t VALUES (1, 1), (2, 2), (3, 3);
		CREATE TABLE bag (v INT); INSERT INTO bag VALUES (1)`)
	const streaming = "bag streaming, t streaming"
	p := o.prepare("run").start()
	o.awaitStatus(p, "running, "+streaming)
	o.do("drop").fails(1, "stop it first")
	o.do("rewind", "--start", "earliest").fails(1, "stop it first")

	// Only a new reading can bring this change.
	o.exec("SET sql_log_bin = 0; UPDATE t SET v = 10 WHERE id = 1; SET sql_log_bin = 1")
	o.succeed("resnapshot", "--only", "t", "--refresh")
	o.awaitStatus(p, "running, "+streaming)
	expectTexts(t, o.succeed("verify").stdout, "No difference in 4 rows")

	// A request is also the way on from a stop.
	o.exec("SET binlog_format = STATEMENT; UPDATE t SET v = 11 WHERE id = 1; SET binlog_format = ROW")
	p.wait().fails(1, "logged as a statement")
	expectTexts(t, o.expectStatus("not running, last failed, "+streaming).LastStop.Error, "logged as a statement")
	o.succeed("resnapshot", "--only", ".*")
	o.succeed("check")
	o.catchUp()

	before := o.position()
	o.exec(`UPDATE t SET id = 4 WHERE id = 2; INSERT INTO t VALUES (2, 20), (5, 5); UPDATE t SET v = v + 1 WHERE id > 3;
		DELETE FROM t WHERE id = 3; INSERT INTO bag VALUES (1), (2)`)
	o.catchUp()
	expectTexts(t, o.succeed("rewind", "--start", "position:"+before).stderr, o.name+".bag")
	expectTexts(t, o.catchUp().stderr, "read=3 created=3 updated=2 deleted=2 truncated=1")
	expectTexts(t, o.succeed("verify").stdout, "No difference in 7 rows")

	expectTexts(t, o.succeed("drop").stderr, "removed the state")
	o.do("status").fails(1, "no state")
	// The data stays, so a new pipeline may not add to it.
	o.do("run", "--until", "caught-up").fails(1, "pipeline")
}

func TestDropLeavesAnotherServersPipeline(t *testing.T) {
	t.Parallel()
	eachServer(t, isMySQL84, func(t *testing.T, server *testenv.Server) {
		d, target := oneRow(t, server), newTarget(t, server)
		o := operated{database: d, flags: []string{"--to", target.url()}}
		o.catchUp()
		other := servers.Borrow(t, testenv.MariaDB)
		must(t, other.CreateDatabase(d.name))
		run(t, "drop", other.URL(d.name), "--to", target.url()).fails(1, "another server", "--name "+d.name)
		o.succeed("drop")

		// Another pipeline may have the table, once it is empty.
		o.do("run", "--name", "next").fails(1, "holds rows")
		target.exec("DELETE FROM t")
		o.catchUp("--name", "next")
		o.succeed("verify", "--name", "next")
	})
}
