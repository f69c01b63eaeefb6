package test

import (
	"bufio"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/plainrow/plainrow/internal/testenv"
)

// session returns a function that runs statements on one connection, which lasts as long as the test.
func (d *database) session() func(statements string) {
	db, err := d.server.Open(d.name)
	must(d.t, err)
	conn, err := db.Conn(d.t.Context())
	must(d.t, err)
	d.t.Cleanup(func() { _, _ = conn.Close(), db.Close() }) // the server may be gone
	return func(statements string) {
		d.t.Helper()
		_, err := conn.ExecContext(d.t.Context(), statements)
		must(d.t, err)
	}
}

const largeValues = `CREATE TABLE t (id int PRIMARY KEY, n int, body text);
	ALTER TABLE t ALTER body SET STORAGE EXTERNAL;`

// TestBlockedOutputHoldsNoLock reads one record, and then none until the application has altered the table.
func TestBlockedOutputHoldsNoLock(t *testing.T) {
	t.Parallel()
	// Far more than the pipeline and the sockets hold.
	const rows, fill = 600, "INSERT INTO t SELECT n, 0, repeat(md5(n::text), 2000) FROM generate_series(1, 600) n"
	cases := map[string]struct{ before, after string }{
		"a re-read":   {before: fill, after: "UPDATE t SET n = 1"},
		"a snapshot":  {before: fill},
		"with no key": {before: "ALTER TABLE t DROP CONSTRAINT t_pkey, REPLICA IDENTITY FULL;" + fill},
	}
	eachServer(t, isPostgres, func(t *testing.T, server *testenv.Server) {
		for name, c := range cases {
			t.Run(name, func(t *testing.T) {
				d := newDatabase(t, server)
				d.exec(largeValues + c.before)
				if c.after != "" {
					d.catchUp("--start", "latest").expect()
					d.exec(c.after)
				}
				output, input, err := os.Pipe()
				must(t, err)
				defer func() { must(t, output.Close()) }()
				p := prepare(t, "run", d.url(), "--state", d.state, "--until", "caught-up")
				p.Stdout = input
				p.start()
				must(t, input.Close())
				lines := bufio.NewReader(output)
				first, err := lines.ReadString('\n')
				must(t, err)
				d.exec("SET lock_timeout = '30s'; ALTER TABLE t ADD note text")
				rest, err := io.ReadAll(lines)
				must(t, err)
				p.wait().records()
				whole := map[string]bool{}
				records := parseRecords(t, first+string(rest))
				for _, r := range records {
					if len(r.text("body")) == 64_000 {
						whole[r.field("id")] = true
					}
				}
				if len(records) != rows || len(whole) != rows {
					t.Errorf("got %d records, with %d whole rows", len(records), len(whole))
				}
			})
		}
	})
}

func TestRereadMeetsALock(t *testing.T) {
	t.Parallel()
	body := `"body":"` + strings.Repeat("x", 3000) + `"`
	eachServer(t, isPostgres, func(t *testing.T, server *testenv.Server) {
		d := newDatabase(t, server)
		d.exec(largeValues + `CREATE TABLE other (LIKE t INCLUDING ALL); CREATE PUBLICATION theirs FOR TABLE t, other;
			INSERT INTO t VALUES (1, 0, repeat('x', 3000)), (2, 0, repeat('x', 3000));
			INSERT INTO other SELECT * FROM t WHERE id = 1`)
		flags := []string{"run", d.url(), "--state", d.state, "--publication", "theirs", "--until", "caught-up"}
		run(t, append(flags, "--start", "latest")...).expect()
		locker := d.session()

		d.exec("UPDATE t SET n = 1 WHERE id = 1")
		locker("BEGIN; LOCK t")
		p := start(t, flags...)
		p.awaitLog("while their table is locked")
		locker("COMMIT")
		// The value is read once the lock is gone, unless this machine took longer than plainrow waits.
		if r := p.wait(); !strings.Contains(r.stderr, "still locked") {
			r.expect(`{"n":1,` + body + `,"reread_columns":["body"]}`)
		}

		d.exec("UPDATE t SET n = 2 WHERE id = 1; UPDATE other SET n = 2; UPDATE t SET id = 3 WHERE id = 2")
		locker("BEGIN; LOCK t")
		p = start(t, flags...)
		p.awaitRecords(4)
		p.signal(os.Interrupt).expect(
			`{"source_table":"t","n":2,"missing_columns":["body"]}`,
			`{"source_table":"other",`+body+`,"reread_columns":["body"]}`,
			`{"op":"d","id":2,"missing_columns":["n","body"]}`,
			`{"op":"c","id":3,"missing_columns":["body"]}`)
		locker("COMMIT")
		run(t, flags...).expect(`{"op":"t"}`, `{"op":"r","id":1,`+body+`}`, `{"op":"r","id":3,`+body+`}`)
	})
}

func TestLockedNewTableIsHeldBack(t *testing.T) {
	t.Parallel()
	eachServer(t, isPostgres, func(t *testing.T, server *testenv.Server) {
		d := oneRow(t, server)
		d.catchUp().expect(`{"id":1}`)
		d.exec("CREATE TABLE late (id int PRIMARY KEY); INSERT INTO late VALUES (7)")
		locker := d.session()
		locker("BEGIN; LOCK late IN SHARE MODE")
		d.catchUp().fails(1, "public.late", "locked")
		locker("COMMIT")
		d.catchUp().expect(`{"id":7}`)
	})
}
