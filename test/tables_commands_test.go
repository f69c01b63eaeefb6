package test

import (
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/plainrow/plainrow"
	"github.com/plainrow/plainrow/internal/testenv"
	"github.com/plainrow/plainrow/internal/testenv/simulator"
)

// newCopyTarget is a new database in which the pipeline's user may keep tables.
func newCopyTarget(t *testing.T, server *testenv.Server) *database {
	d := newDatabase(t, server)
	if isMySQL(server.Kind) {
		d.exec("GRANT ALL ON " + d.name + ".* TO " + testenv.User)
	}
	return d
}

// eachCopyOnOneServer gives a new source and a new destination beside it.
func eachCopyOnOneServer(t *testing.T, test func(t *testing.T, source, target *database)) {
	eachServer(t, anyKind, func(t *testing.T, server *testenv.Server) {
		test(t, newDatabase(t, server), newCopyTarget(t, server))
	})
}

// eachCopiedPair also goes from MySQL to PostgreSQL and back.
func eachCopiedPair(t *testing.T, test func(t *testing.T, source, target *database)) {
	eachServer(t, anyKind, func(t *testing.T, server *testenv.Server) {
		applies := func(kind testenv.Kind) bool { return (kind == testenv.MariaDB) == (server.Kind == testenv.MariaDB) }
		eachKind(t, applies, func(t *testing.T, kind testenv.Kind) {
			target := server
			if kind != server.Kind {
				target = servers.Borrow(t, kind)
			}
			test(t, newDatabase(t, server), newCopyTarget(t, target))
		})
	})
}

// readOnlyURL is that of a new user, who may only SELECT.
func (d *database) readOnlyURL() string {
	user := d.name + "_reader"
	statements := "CREATE USER %s IDENTIFIED BY '%s'; GRANT SELECT ON " + d.name + ".* TO %[1]s"
	if d.server.Kind.IsPostgres() {
		statements = "CREATE USER %s PASSWORD '%s'; GRANT pg_read_all_data TO %[1]s"
	}
	must(d.t, d.server.Exec("", fmt.Sprintf(statements, user, testenv.Password)))
	return strings.Replace(d.url(), "//"+testenv.User+":", "//"+user+":", 1)
}

// execOnCopy runs statements in a destination, where the tables of a namespace need no prefix.
func (d *database) execOnCopy(namespace, statements string) {
	d.t.Helper()
	if d.server.Kind.IsPostgres() {
		statements = "SET search_path = " + namespace + "; " + statements
	}
	d.exec(statements)
}

func (d *database) ownNamespace() string {
	if d.server.Kind.IsPostgres() {
		return "public"
	}
	return d.name
}

// verifyWhileRunning returns the text of a report, once the state says that the pipeline runs.
func (d *database) verifyWhileRunning(p *process, flags ...string) (report string) {
	d.t.Helper()
	p.await(func() bool {
		report = run(d.t, append([]string{"verify", d.url()}, flags...)...).stdout
		return !strings.Contains(report, "the pipeline is stopped")
	})
	return report
}

func expectTexts(t *testing.T, got string, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if !strings.Contains(got, text) {
			t.Errorf("%q is not in:\n%s", text, got)
		}
	}
}

// TestVerifyCopiedValues has each line of types.txt come from the snapshot and from the log. Then it takes
// each value away, so that verify cannot agree by overlooking one.
func TestVerifyCopiedValues(t *testing.T) {
	t.Parallel()
	eachCopiedPair(t, func(t *testing.T, source, target *database) {
		cases, before, after := valueCases(source)
		source.exec(before)
		if report := source.check("--to", target.url()).expect("failure"); len(report.Tables[0].Columns[0].Types) != 1 {
			t.Errorf("check names no type: %s", &report)
		}
		source.catchUp("--to", target.url()).expect()
		source.exec(strings.ReplaceAll(after, "DELETE FROM", "SELECT 1 FROM"))
		source.catchUp("--to", target.url()).expect()
		source.expectVerdicts(target.url(), nil, 2*len(cases))

		var damage strings.Builder
		var want []string
		for i, parts := range cases {
			isRaw := len(parts) > 3
			if parts[2] != "null" || isRaw {
				fmt.Fprintf(&damage, "DELETE FROM t%d WHERE id = 1; INSERT INTO t%[1]d (id, n) VALUES (1, 0);", i)
				want = append(want, fmt.Sprintf("t%d different id=1 v", i))
			}
		}
		target.execOnCopy(source.ownNamespace(), damage.String())
		got, _ := source.verdicts(target.url())
		got = slices.DeleteFunc(got, func(line string) bool { return strings.Contains(line, "the pipeline is stopped") })
		slices.Sort(got)
		slices.Sort(want)
		if !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}

// TestVerifyValuesAsText merges the tables of types.txt, so that one column of text holds all values.
func TestVerifyValuesAsText(t *testing.T) {
	t.Parallel()
	eachCopiedPair(t, func(_ *testing.T, source, target *database) {
		cases, before, _ := valueCases(source)
		source.exec(before)
		flags := []string{"--to", target.url(), "--merge", `t\d+=` + target.name + ".merged"}
		source.catchUp(flags...).expect()
		source.expectVerdicts(target.url(), flags, len(cases))
	})
}

func TestVerifyCatchesDamageToACopy(t *testing.T) {
	t.Parallel()
	eachCopyOnOneServer(t, func(t *testing.T, source, target *database) {
		long := strings.Repeat("n", 61)
		source.exec(`CREATE TABLE t (id INT PRIMARY KEY, price DECIMAL(20,2), note VARCHAR(9), ` + long + ` INT);
			CREATE TABLE bag (v INT); CREATE TABLE narrow (id INT PRIMARY KEY, v INT); CREATE TABLE gone (id INT PRIMARY KEY);
			INSERT INTO t VALUES (1, 1, 'a', 1), (2, 2, 'b', 2), (3, 123456789012345678.91, 'c', 3), (4, 4, '', 4);
			INSERT INTO bag VALUES (7), (7), (8), (8)`)
		source.logWholeRows("bag")
		to := []string{"--to", target.url()}
		run(t, "verify", source.url(), target.url()).fails(1, "no output", "--name")
		source.catchUp(to...).expect()
		widen := "ALTER TABLE t " + retypeClauses(target.server.Kind, "price DECIMAL(30,4)")
		target.execOnCopy(source.ownNamespace(), "ALTER TABLE t ADD mine INT DEFAULT 5; "+widen)
		source.expectVerdicts(target.readOnlyURL(), nil, 8)

		p := start(t, "run", source.url(), "--to", target.url(), "--metrics", "127.0.0.1:0")
		p.awaitLog("msg=started")
		target.execOnCopy(source.ownNamespace(), `DELETE FROM t WHERE id = 1; INSERT INTO t (id) VALUES (9);
			UPDATE t SET note = 'B' WHERE id = 2; UPDATE t SET price = price + 0.0001 WHERE id = 3; UPDATE t SET note = NULL WHERE id = 4;
			DELETE FROM bag WHERE v = 7; ALTER TABLE narrow DROP v; DROP TABLE gone`)
		report := source.verifyWhileRunning(p, target.url())
		expectTexts(t, report, "t: 4 rows, 1 missing, 1 extra, 3 different", "missing    id=1", "extra      id=9",
			"id=2  in note", "id=3  in price", "id=4  in note", "bag: 4 rows, 2 missing",
			"narrow: the copy lacks the column v", "gone: the destination lacks the table")
		if strings.Count(report, "DIFFERS") != 4 {
			t.Errorf("got %s", report)
		}

		response, err := http.Get(regexp.MustCompile(`http://\S+/metrics`).FindString(p.stderr.String()))
		must(t, err)
		metrics, err := io.ReadAll(response.Body)
		must(t, err)
		must(t, response.Body.Close())
		if !strings.Contains(string(metrics), "plainrow_ready") || strings.Contains(string(metrics), testenv.Password) {
			t.Errorf("the metrics are %s", metrics)
		}
		p.signal(os.Interrupt).expect()
	})
}

func TestVerifyRawValuesAndOtherNames(t *testing.T) {
	t.Parallel()
	eachCopiedPair(t, func(t *testing.T, source, target *database) {
		text, odd := "VARCHAR(9)", `'a\0b', '0000-00-00'`
		if source.server.Kind.IsPostgres() {
			text, odd = "TEXT", `'a', 'infinity'`
		} else {
			source.exec("CREATE TABLE flags (id INT PRIMARY KEY, is_on TINYINT(1))")
			expectTexts(t, new(source.check("--to", target.url())).String(), "flag rule: its name")
		}
		statements := `CREATE TABLE t (k ` + text + `, day DATE, _raw_values INT, _deleted INT, PRIMARY KEY (k, day));
			CREATE TABLE bag (k ` + text + `, day DATE);
			INSERT INTO t VALUES (` + odd + `, 1, 1), ('c', '2024-01-02', 2, 0); INSERT INTO bag VALUES (` + odd + `), (` + odd + `)`
		if isMySQL(source.server.Kind) {
			statements = "SET sql_mode = '';" + statements
		}
		source.exec(statements)
		source.logWholeRows("bag")
		source.catchUp("--to", target.url()).expect()
		source.expectVerdicts(target.url(), nil, 4)
	})
}

func TestVerifyACopyUnderWrites(t *testing.T) {
	t.Parallel()
	eachCopyOnOneServer(t, func(t *testing.T, source, target *database) {
		tables := ledgers(source.server.Kind)[4:]
		for _, l := range tables {
			l.create(source, 1000)
		}
		p := start(t, "run", source.url(), "--to", target.url())
		p.awaitLog("snapshot complete")
		w := startWriters(source, tables, 1000, time.Millisecond)
		if lines, rows := source.verdicts(target.url()); lines != nil || rows < 1000 {
			t.Errorf("%d rows, %q", rows, lines)
		}
		w.stop()
		p.signal(os.Interrupt).expect()
	})
}

func TestCommandsOnAFilteredAndMaskedCopy(t *testing.T) {
	t.Parallel()
	eachCopyOnOneServer(t, func(t *testing.T, source, target *database) {
		key := filepath.Join(t.TempDir(), "key")
		must(t, plainrow.GenerateKey(key))
		source.exec(`CREATE TABLE t (id INT PRIMARY KEY, phone VARCHAR(20), n INT, secret INT);
			INSERT INTO t VALUES (1, '5550101', 1, 1), (2, '5550102', 2, 2), (3, '5550103', 3, 3), (4, NULL, 4, 4)`)
		source.logWholeRows("t")
		masks := []string{"--to", target.url(), "--mask-key", key, "--mask", "secret=random", "--deletes", "keep"}
		flags := slices.Concat(masks, []string{"--where", "n > 1"})
		source.catchUp(flags...).expect()
		source.exec("UPDATE t SET n = 5 - n WHERE id IN (1, 4); DELETE FROM t WHERE id = 2")
		source.catchUp(flags...).expect()
		source.expectVerdicts(target.url(), flags, 2)
		source.expectVerdicts(target.url(), masks, 0,
			"t verify needs the flags of the run: --where was 'n > 1', and is now not given")
		run(t, "verify", source.url(), target.url()).fails(1, "--mask-key")
		source.check(flags...).expect("failure")
		source.check(masks...).expect("failure", "--where was")

		for _, consumer := range []string{"avro", "flink", "hive"} {
			r := run(t, slices.Concat([]string{"schema", source.url(), "--for", consumer}, flags)...)
			expectTexts(t, r.stdout, "phone")
		}

		r := run(t, append([]string{"drop", source.url()}, flags...)...)
		r.expect()
		expectTexts(t, r.stderr, "the copied tables stay", ".t")
		slots := "SELECT 1 FROM pg_replication_slots WHERE database = current_database()"
		if source.server.Kind.IsPostgres() && len(source.rows(slots)) > 0 {
			t.Error("the slot stays")
		}
		copied := "t"
		if target.server.Kind.IsPostgres() {
			copied = source.ownNamespace() + ".t"
		}
		if rows := target.rows("SELECT id FROM " + copied + " WHERE phone LIKE 'enc1%'"); len(rows) != 3 {
			t.Errorf("%d masked rows stay", len(rows))
		}
	})
}

func TestVerifyRoutesAndShards(t *testing.T) {
	t.Parallel()
	eachCopyOnOneServer(t, func(t *testing.T, source, target *database) {
		source.exec(`CREATE TABLE part_1 (id INT PRIMARY KEY, v INT); CREATE TABLE part_2 (id BIGINT PRIMARY KEY, v VARCHAR(9), more INT);
			CREATE TABLE old (id INT PRIMARY KEY); INSERT INTO old VALUES (1);
			INSERT INTO part_1 VALUES (1, 1), (2, 2); INSERT INTO part_2 VALUES (1, 'a', 1), (3, 'b', NULL)`)
		folder := t.TempDir()
		outputs := []string{target.url(), folder}
		routes := []string{"--merge", `part_\d=` + target.name + ".parts", "--route", "old=" + target.name + ".renamed"}
		if target.server.Kind == testenv.MySQL {
			outputs = append(outputs, sharedKafka(t).URL())
		}
		to := []string{"--name", target.name}
		for _, output := range outputs {
			to = append(to, "--to", output)
		}
		flags := slices.Concat(to, routes)
		report := source.check(flags...).expect("failure").expect("warning")
		expectTexts(t, report.String(), "part_1 -> "+target.name+".parts")
		source.check("--to", target.url(), "--route", `part_\d=a.b`).expect("failure", "--merge")

		source.catchUp(flags...).expect()
		run(t, slices.Concat([]string{"run", source.url(), "--to", target.url(), "--until", "caught-up", "--name", "other",
			"--tables", "part_1"}, routes[:2])...).expect()
		source.exec("TRUNCATE part_1; INSERT INTO part_1 VALUES (3, 3); UPDATE part_2 SET v = 'c' WHERE id = 1")
		source.catchUp(flags...).expect()
		for _, output := range outputs {
			source.expectVerdicts(output, flags, 4)
		}
		lines, _ := source.verdicts(folder, to...)
		expectTexts(t, strings.Join(lines, "\n"), "part_1 verify needs the flags of the run", "the route of")

		target.execOnCopy(target.name, "UPDATE parts SET more = 9 WHERE v = '3'")
		source.exec("DELETE FROM part_2 WHERE id = 3")
		for _, output := range outputs {
			lines, _ := source.verdicts(output, flags...)
			all := strings.Join(lines, "\n")
			expectTexts(t, all, "part_2 extra id=3")
			if strings.Contains(all, "part_1 different id=3") != (output == target.url()) {
				t.Errorf("%s: %s", output, all)
			}
		}
		if source.server.Kind.IsPostgres() {
			run(t, "drop", source.url(), "--to", target.url(), "--name", "other").expect()
		}
	})
}

func TestOracleIntoTables(t *testing.T) {
	source := anyOracle(t, simulator.Settings{}, `t\d+`)
	var rows int64
	for i, declaration := range slices.Sorted(maps.Keys(oracleTypes)) {
		source.create(fmt.Sprint("t", i), "id NUMBER(9) PRIMARY KEY, v "+declaration)
		for pair := range slices.Chunk(oracleTypes[declaration], 2) {
			rows++
			source.exec(fmt.Sprintf("INSERT INTO t%d VALUES (%d, %s)", i, rows, pair[0]))
		}
	}
	eachServer(t, anyKind, func(t *testing.T, server *testenv.Server) {
		target := newCopyTarget(t, server)
		config := plainrow.Config{Source: source.url, Tables: []string{source.tables}, To: []string{target.url()}}
		report, err := plainrow.Check(t.Context(), config)
		must(t, err)
		checked{*report, t}.expect("failure")
		source.catchUp("--to", target.url()).expect()
		verified, err := plainrow.Verify(t.Context(), config, plainrow.VerifyOptions{})
		must(t, err)
		if want := fmt.Sprintf("No difference in %d rows", rows); !strings.Contains(verified.String(), want) {
			t.Errorf("got %s", verified)
		}
	})
}

// eventsOfShop leave the table shop.t with the rows (1, 1) and (3, 3).
func eventsOfShop() []string {
	event := func(op string, id, v int) string {
		side := map[bool]string{true: "before", false: "after"}[op == "d"]
		return fmt.Sprintf(`{"schema":{"type":"struct","fields":[{"field":%[1]q,"type":"struct","fields":[`+
			`{"field":"id","type":"int32"},{"field":"v","type":"int32","optional":true}]}]},`+
			`"payload":{%[1]q:{"id":%d,"v":%d},"op":%q,"source":{"connector":"mysql","db":"shop","table":"t"}}}`, side, id, v, op)
	}
	return []string{event("c", 1, 1), event("c", 2, 2), event("c", 3, 3), event("d", 2, 2)}
}

func TestConvertIntoTables(t *testing.T) {
	t.Parallel()
	eachServer(t, anyKind, func(t *testing.T, server *testenv.Server) {
		events := eventsOfShop()
		text := strings.Join(events, "\n") + "\n"
		file := filepath.Join(t.TempDir(), "events.jsonl")
		must(t, os.WriteFile(file, []byte(text), 0o600))
		topic := "events-" + newDatabase(t, server).name
		for _, event := range events {
			produce(t, sharedKafka(t), topic, "{}\t"+event) // one key keeps them in one partition
		}

		for _, input := range [][]string{{file}, {"-"}, {sharedKafka(t).URL() + "/" + topic, "--until", "caught-up"}} {
			target := newCopyTarget(t, server)
			for _, stdin := range []string{text, ""} { // a second run adds nothing
				p := prepare(t, append([]string{"convert", "--to", target.url(), "--name", target.name}, input...)...)
				p.Stdin = strings.NewReader(stdin)
				p.start().wait().expect()
			}
			copied := "t"
			if server.Kind.IsPostgres() {
				copied = "shop.t"
			}
			if sums := target.rows("SELECT COUNT(*), SUM(v) FROM " + copied)[0]; *sums[0] != "2" || *sums[1] != "4" {
				t.Errorf("%s: %s rows with the sum %s", input[0], *sums[0], *sums[1])
			}
		}
	})
}

// TestADestinationsPasswordIsNeverShown rests on the harness, which fails any process that prints it.
func TestADestinationsPasswordIsNeverShown(t *testing.T) {
	t.Parallel()
	eachServer(t, anyKind, func(t *testing.T, server *testenv.Server) {
		source, target := newDatabase(t, server), newCopyTarget(t, server)
		source.exec("CREATE TABLE t (id INT PRIMARY KEY)")
		mistyped := []string{
			target.url() + "_gone", target.url() + "?nonsense=1", "x" + target.url(), "jdbc:x" + target.url(),
			"avro=" + target.url(), strings.Replace(target.url(), "@", "x@", 1), strings.Replace(target.url(), "@", "/@", 1),
		}
		for _, to := range mistyped {
			for _, command := range []string{"run", "check", "verify", "drop"} {
				p := prepare(t, command, source.url(), "--to", to, "--until", "caught-up")
				p.Dir = t.TempDir()
				if r := p.start().wait(); r.status == 0 {
					t.Errorf("%s takes %s", command, to)
				}
			}
		}

		source.catchUp("--to", target.url()).expect()
		ledger := "_plainrow_state"
		if server.Kind.IsPostgres() {
			ledger = "_plainrow.state"
		}
		for _, row := range target.rows("SELECT * FROM " + ledger) {
			for _, cell := range row {
				if strings.Contains(*cell, testenv.Password) || strings.Contains(*cell, fmt.Sprintf("%x", testenv.Password)) {
					t.Errorf("the state has the password: %s", *cell)
				}
			}
		}
	})
}
