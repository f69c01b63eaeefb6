package test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/plainrow/plainrow"
	"github.com/plainrow/plainrow/internal/testenv"
)

var everyFormat = []string{"flat", "debezium", "canal", "avro", "protobuf", "csv", "parquet"}

// toEveryFormat returns flags for a directory of each format under folder.
func toEveryFormat(folder string) (flags []string) {
	for _, format := range everyFormat {
		flags = append(flags, "--to", format+"="+filepath.Join(folder, format))
	}
	return append(flags, "--truncates", "emit")
}

// verdicts returns a line for each thing that verify says besides a table's count of rows.
func (d *database) verdicts(output string, flags ...string) (lines []string, rows int64) {
	d.t.Helper()
	r := run(d.t, append([]string{"verify", d.url(), output, "--state", d.state, "--json"}, flags...)...)
	var report plainrow.VerifyReport
	if err := json.Unmarshal([]byte(r.stdout), &report); err != nil || (r.status == 0) != (report.Err() == nil) {
		d.t.Fatalf("status %d: %s%s", r.status, r.stdout, r.stderr)
	}
	for _, table := range report.Tables {
		_, name, _ := strings.Cut(table.Name, ".")
		for _, difference := range table.Differences {
			lines = append(lines, strings.TrimSpace(fmt.Sprintln(name, difference.Kind, difference.Key, strings.Join(difference.Columns, ","))))
		}
		if table.Error+table.Doubt != "" {
			lines = append(lines, name+" "+table.Error+table.Doubt)
		}
		rows += table.Rows
	}
	return lines, rows
}

func (d *database) expectVerdicts(output string, flags []string, rows int, want ...string) {
	d.t.Helper()
	if got, counted := d.verdicts(output, flags...); !slices.Equal(got, want) || counted != int64(rows) {
		d.t.Errorf("%s: got %d rows and %q, want %d and %q", filepath.Base(output), counted, got, rows, want)
	}
}

// TestVerifyValues has each line of types.txt come from the snapshot and from the log, in each format.
func TestVerifyValues(t *testing.T) {
	t.Parallel()
	eachServer(t, anyKind, func(t *testing.T, server *testenv.Server) {
		d := newDatabase(t, server)
		cases, before, after := valueCases(d)
		d.exec(before)
		type style struct {
			tables int
			flags  []string
			folder string
		}
		styles := []style{{tables: len(cases)}}
		if server.Kind.IsPostgres() { // its first seven cases are decimals
			styles = append(styles, style{tables: 7, flags: []string{"--tables", "t[0-6]", "--decimals", "double"}}, style{tables: 7, flags: []string{"--tables", "t[0-6]", "--decimals", "string"}})
		} else if server.Kind == testenv.MariaDB {
			styles = append(styles, style{tables: len(cases), flags: []string{
				"--decimals", "precise", "--binary", "hex", "--omit-nulls", "--include-schema", "--include-keys", "--meta-prefix", "_", "--no-csv-guard",
			}})
		}
		for i := range styles {
			s := &styles[i]
			s.folder = t.TempDir()
			d.state, s.flags = filepath.Join(s.folder, "state"), append(toEveryFormat(s.folder), s.flags...)
			d.catchUp(s.flags...).expect()
		}
		d.exec(strings.ReplaceAll(after, "DELETE FROM", "SELECT 1 FROM"))
		for _, s := range styles {
			d.state = filepath.Join(s.folder, "state")
			d.catchUp(s.flags...).expect()
			for _, format := range everyFormat {
				d.expectVerdicts(filepath.Join(s.folder, format), s.flags, 2*s.tables)
			}
		}
	})
}

// TestVerifyExtremeNumbers has the most digits that PostgreSQL holds, before the point and after it.
func TestVerifyExtremeNumbers(t *testing.T) {
	t.Parallel()
	eachServer(t, testenv.Kind.IsPostgres, func(t *testing.T, server *testenv.Server) {
		d := newDatabase(t, server)
		scaled := "wide NUMERIC(3, -1000), fine NUMERIC(3, 1000)"
		if server.Kind == testenv.Postgres14 {
			scaled = "wide NUMERIC, fine NUMERIC(1000, 1000)" // its scale lies between 0 and the precision
		}
		d.exec(`CREATE TABLE t (id INT PRIMARY KEY, n NUMERIC, list NUMERIC[], doc JSONB, ` + scaled + `);
			INSERT INTO t SELECT id, n, ARRAY[n], to_jsonb(n), -999e1000, 1e-1000
			FROM unnest(ARRAY[1e131071, -9e131071, 1e-16383, -1e-16383, 0e-16383, 1e131071 + 1e-16383, 1e100001, 1e309])
			WITH ORDINALITY AS numbers (n, id)`)
		for _, decimals := range []string{"number", "string", "double", "precise"} {
			folder := t.TempDir()
			d.state = t.TempDir()
			flags := append(toEveryFormat(folder), "--decimals", decimals)
			d.catchUp(flags...).expect()
			for _, format := range everyFormat {
				d.expectVerdicts(filepath.Join(folder, format), flags, 8)
			}
			if decimals == "number" {
				d.exec("UPDATE t SET n = n + 1e-16383 WHERE id = 6")
				lines, _ := d.verdicts(filepath.Join(folder, "flat"), flags...)
				if !slices.Contains(lines, "t different id=6 n") {
					t.Errorf("a change of the last digit gives %.200q", lines)
				}
			}
		}
	})
}

// saysRunning is how verify knows to wait for a pipeline. The log says "started" earlier.
func saysRunning(state string) bool { return strings.Contains(state, `"running":true`) }

func TestVerifyCatchesDamage(t *testing.T) {
	t.Parallel()
	eachServer(t, anyKind, func(t *testing.T, server *testenv.Server) {
		d, folder := newDatabase(t, server), t.TempDir()
		d.exec(`CREATE TABLE t (id INT PRIMARY KEY, price DECIMAL(20,2), note VARCHAR(9)); CREATE TABLE bag (v INT);
			INSERT INTO t VALUES (0, 0, ''), (1, 1, 'a'), (2, 2, 'b'), (3, 123456789012345678.91, 'c'), (4, 4, 'd'), (5, 5, ''); INSERT INTO bag VALUES (7), (7), (8)`)
		if server.Kind.IsPostgres() {
			d.exec("ALTER TABLE bag REPLICA IDENTITY FULL")
		}
		d.catchUp("--to", folder).expect()
		d.exec("UPDATE t SET note = 'new' WHERE id = 2; DELETE FROM t WHERE id = 4; DELETE FROM bag WHERE v = 8")
		d.catchUp("--to", folder).expect()
		d.expectVerdicts(folder, nil, 7)

		names, err := filepath.Glob(filepath.Join(folder, "*", "part-*"))
		must(t, err)
		for _, name := range names {
			content, err := os.ReadFile(name)
			must(t, err)
			lines := slices.DeleteFunc(slices.Collect(strings.Lines(string(content))), func(line string) bool {
				return strings.HasPrefix(line, `{"id":1,`) || strings.Contains(line, `"new"`) || strings.HasPrefix(line, `{"id":4`) && strings.Contains(line, "DELETE")
			})
			if len(lines) > 0 && strings.HasPrefix(lines[0], `{"v":7`) {
				lines = lines[1:]
			}
			must(t, os.WriteFile(name, []byte(strings.NewReplacer("678.91", "678.92", `"id":0,"price":0.00`, `"id":0`, `"note":""`, `"note":null`).Replace(strings.Join(lines, ""))), 0o600))
		}
		p := start(t, "run", d.url(), "--state", d.state, "--to", folder)
		p.await(func() bool { return saysRunning(contents(t, filepath.Join(d.state, "state.json"))[0]) })
		d.expectVerdicts(folder, nil, 7, "bag missing v=7", "t missing id=1", "t extra id=4", "t different id=0 price,note",
			"t different id=2 note", "t different id=3 price", "t different id=5 note")
		if r := run(t, "verify", d.url(), folder, "--state", d.state, "--tables", "t"); r.status != 1 || !strings.Contains(r.stdout, "5 rows, 1 missing, 1 extra, 4 different") {
			t.Errorf("status %d: %s", r.status, r.stdout)
		}
		p.signal(os.Interrupt).expect()

		d.exec("INSERT INTO bag VALUES (9)")
		if r := run(t, "verify", d.url(), folder, "--state", d.state, "--tables", "bag"); r.status != 1 || !strings.Contains(r.stdout, "UNSURE") || !strings.Contains(r.stdout, "stopped") {
			t.Errorf("status %d: %s", r.status, r.stdout)
		}
		run(t, "verify", d.url(), filepath.Join(folder, "typo")).fails(1, "no output")
		run(t, "verify", d.url(), folder, "--state", d.state, "--tables", "t", "--tables", "typo").fails(1, "typo")
		run(t, "verify", d.url()).fails(2, "name the output")
	})
}

// retypeClauses returns the clauses that give columns other types. Each change is a name and a type.
func retypeClauses(kind testenv.Kind, changes ...string) string {
	var clauses []string
	for _, change := range changes {
		name, declaration, _ := strings.Cut(change, " ")
		if kind.IsPostgres() {
			clauses = append(clauses, "ALTER "+name+" TYPE "+declaration)
		} else {
			clauses = append(clauses, "MODIFY "+change)
		}
	}
	return strings.Join(clauses, ", ")
}

func TestVerifyAllowsForHarmlessChanges(t *testing.T) {
	t.Parallel()
	eachServer(t, anyKind, func(t *testing.T, server *testenv.Server) {
		d, folder := newDatabase(t, server), t.TempDir()
		flags := append(toEveryFormat(folder), "--rewrites", "ignore")
		moment, wideDecimal := "DATETIME", "DECIMAL(9,3)"
		if server.Kind.IsPostgres() {
			moment, wideDecimal = "TIMESTAMP", "DECIMAL"
			flags = append(flags, "--no-reread")
		}
		d.exec(`CREATE TABLE t (id INT PRIMARY KEY, op INT, gone INT, s VARCHAR(3), price DECIMAL(6,2), at ` + moment + `(3), clock TIME(3), big TEXT);
			CREATE TABLE bag (v INT, gone INT); CREATE TABLE emptied (id INT PRIMARY KEY);
			INSERT INTO t VALUES (1, 1, 1, 'abc', 1.23, '2024-01-02 03:04:05.678', '03:04:05.678', NULL), (2, 2, 2, '', 2.5, NULL, NULL, NULL);
			INSERT INTO bag VALUES (1, 1), (2, 2), (2, 3); INSERT INTO emptied VALUES (1)`)
		if server.Kind.IsPostgres() {
			d.exec("ALTER TABLE bag REPLICA IDENTITY FULL; ALTER TABLE t ALTER big SET STORAGE EXTERNAL")
		}
		d.catchUp(flags...).expect()
		d.exec("ALTER TABLE t DROP gone, ADD added INT, " + retypeClauses(server.Kind, "id BIGINT", "s VARCHAR(300)", "price "+wideDecimal, "at "+moment+"(6)", "clock TIME(6)"))
		d.exec(`INSERT INTO t VALUES (3, 3, 'x', 3, NULL, NULL, REPEAT('x', 9000), 3); UPDATE t SET op = 4 WHERE id = 3; UPDATE t SET id = 4 WHERE id = 3;
			ALTER TABLE bag ADD w INT, DROP gone; DELETE FROM bag WHERE v = 1; TRUNCATE emptied; INSERT INTO emptied VALUES (2)`)
		d.catchUp(flags...).expect()
		for _, format := range everyFormat {
			d.expectVerdicts(filepath.Join(folder, format), flags, 6)
		}
	})
}

func TestVerifyCatchesRewrites(t *testing.T) {
	t.Parallel()
	eachServer(t, anyKind, func(t *testing.T, server *testenv.Server) {
		d, folder := newDatabase(t, server), t.TempDir()
		flags := append(toEveryFormat(folder), "--rewrites", "ignore")
		d.exec(`CREATE TABLE t (id INT PRIMARY KEY, amount INT, again INT, price DECIMAL(6,3), clock TIME(3), n INT, f FLOAT4); CREATE TABLE bag (v INT);
			INSERT INTO t VALUES (1, 1, 1, 1.234, '03:04:05.678', 1, 1.1), (2, NULL, NULL, 2.5, '03:04:05', NULL, 1.5); INSERT INTO bag VALUES (1), (2)`)
		rename := "CHANGE amount paid INT"
		if server.Kind.IsPostgres() {
			rename = "RENAME amount TO paid"
			d.exec("ALTER TABLE bag REPLICA IDENTITY FULL")
		}
		d.catchUp(flags...).expect()
		d.exec("ALTER TABLE t " + rename + "; ALTER TABLE t DROP again; ALTER TABLE t ADD again INT, ADD added INT DEFAULT 5, " +
			retypeClauses(server.Kind, "price DECIMAL(6,2)", "clock TIME(0)", "n VARCHAR(9)", "f FLOAT8"))
		d.exec("ALTER TABLE bag ADD w INT DEFAULT 5; DELETE FROM bag WHERE v = 1")
		p := start(t, append([]string{"run", d.url(), "--state", d.state}, flags...)...)
		p.await(func() bool { return saysRunning(contents(t, filepath.Join(d.state, "state.json"))[0]) })
		for format, stale := range map[string]string{
			"flat":     "n,f",
			"debezium": "n,f",
			"avro":     "n", // it keeps a float's bits
			"protobuf": "n",
			"parquet":  "n",
			"csv":      "f", // it spells a number and its text alike
		} {
			d.expectVerdicts(filepath.Join(folder, format), flags, 3, "bag missing v=2, w=5", "bag extra v=1", "bag extra v=2",
				"t different id=1 paid,price,clock,"+stale+",again,added", "t different id=2 added")
		}
		p.signal(os.Interrupt).expect()

		d.catchUp(append(flags, "--resnapshot", ".*")...).expect()
		d.expectVerdicts(filepath.Join(folder, "flat"), flags, 3)
	})
}

func TestVerifyMasks(t *testing.T) {
	t.Parallel()
	eachServer(t, isMySQL, func(t *testing.T, server *testenv.Server) {
		d, folder, key := newDatabase(t, server), t.TempDir(), filepath.Join(t.TempDir(), "key")
		must(t, plainrow.GenerateKey(key))
		flags := append(toEveryFormat(folder), "--mask-key", key, "--mask", "a=random", "--mask", "b=hash", "--mask", "c=redact", "--mask", "d=drop", "--mask-json", "pin=random")
		d.exec(`CREATE TABLE t (phone VARCHAR(20) PRIMARY KEY, a DECIMAL(5,2), b DATETIME(3), c TEXT, d INT, doc JSON);
			INSERT INTO t VALUES ('5550101', 1, '2024-01-02', 'abcdef', 1, '{"pin": 7770101}'), ('5550102', 2, NULL, NULL, 2, '{}')`)
		d.catchUp(flags...).expect()
		for _, format := range everyFormat {
			d.expectVerdicts(filepath.Join(folder, format), flags, 2)
		}
		d.exec(`SET sql_log_bin = 0; UPDATE t SET a = 3, doc = '{"pin": 7770102}' WHERE d = 1; UPDATE t SET phone = '5550103' WHERE d = 2`)
		lines, _ := d.verdicts(filepath.Join(folder, "avro"), flags...)
		if all := strings.Join(lines, "\n"); len(lines) != 3 || strings.Count(all, "phone=enc1") != 3 || !strings.HasSuffix(all, " a,doc") || strings.Contains(all, "555010") {
			t.Errorf("got %s", all)
		}
		// With neither the key nor the state, only the output tells what is masked.
		d.exec("ALTER TABLE t DROP PRIMARY KEY")
		if r := run(t, "verify", d.url(), filepath.Join(folder, "csv")); r.status != 1 || !strings.Contains(r.stdout, "hidden") || regexp.MustCompile(`555010|777010|abcdef|2024`).MatchString(r.stdout) {
			t.Errorf("status %d: %s", r.status, r.stdout)
		}
	})
}

func TestVerifyQueriesAndRegistry(t *testing.T) {
	t.Parallel()
	eachServer(t, testenv.Kind.IsPostgres, func(t *testing.T, server *testenv.Server) {
		d, registry, kafka := newDatabase(t, server), srfake.New(), sharedKafka(t).URL()
		defer registry.Close()
		registry.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
			if r.URL.Path == "/schemas/types" { // which the fake lacks
				_, _ = io.WriteString(w, `["AVRO","PROTOBUF"]`)
			}
			return r.URL.Path == "/schemas/types"
		})
		d.exec(`CREATE TABLE t (id INT PRIMARY KEY, n INT, note TEXT); CREATE TABLE u (LIKE t INCLUDING ALL); ALTER TABLE t REPLICA IDENTITY FULL;
			INSERT INTO t SELECT i, i, 'a' FROM generate_series(1, 9) i; INSERT INTO u VALUES (1, 7, 'b')`)
		// Both tables share each topic.
		outputs := []string{kafka + "?topic=avro{name}", kafka + "?topic=protobuf{name}", kafka + "?topic=debezium{name}"}
		flags := []string{
			"--to", "avro=" + outputs[0], "--to", "protobuf=" + outputs[1], "--to", "debezium=" + outputs[2], "--schema-registry", registry.URL(),
			"--truncates", "emit", "--where", "n > 4", "--columns", "id, n * 2 AS twice, UPPER(note) AS note",
		}
		d.catchUp(flags...).expect()
		d.exec("UPDATE t SET n = 10 - n WHERE id IN (1, 8); TRUNCATE u; INSERT INTO u VALUES (2, 7, 'b')")
		d.catchUp(flags...).expect()
		for _, output := range outputs {
			d.expectVerdicts(output, flags, 6)
		}
		p := start(t, append([]string{"run", d.url()}, flags...)...)
		p.await(func() bool {
			var state string
			for _, message := range committed(t, sharedKafka(t), "_plainrow."+d.name) {
				if message.Topic == "_plainrow."+d.name && string(message.Key) == "file/state.json/0" {
					state = string(message.Value)
				}
			}
			return saysRunning(state)
		})
		d.expectVerdicts(outputs[1], append(flags, "--where", "n > 3", "--tables", "t"), 0,
			"t verify needs the flags of the run: --where was 'n > 4', and is now 'n > 3'")
		p.signal(os.Interrupt).expect()
		if report := d.check(flags...).expect("failure"); !strings.Contains(report.String(), "made by the query") {
			t.Errorf("got %s", &report)
		}
		d.check("--where", "typo > 1").expect("failure", "typo", "typo")

		d.state = t.TempDir()
		folder, keyless := t.TempDir(), []string{"--tables", "t", "--columns", "note"}
		d.catchUp(append(keyless, "--to", folder)...).expect()
		d.exec("UPDATE t SET note = 'c' WHERE id = 1")
		d.catchUp(append(keyless, "--to", folder)...).expect()
		d.expectVerdicts(folder, keyless, 9)
	})
}

// TestVerifyUnderWrites also reads unfinished files, since none is complete yet.
func TestVerifyUnderWrites(t *testing.T) {
	t.Parallel()
	eachServer(t, anyKind, func(t *testing.T, server *testenv.Server) {
		d, folder := newDatabase(t, server), t.TempDir()
		tables := ledgers(server.Kind)[4:]
		for _, l := range tables {
			l.create(d, 2000)
		}
		outputs := []string{sharedKafka(t).URL() + "?tombstones=true", "avro=" + folder}
		flags := []string{"--name", d.name + string(server.Kind), "--to", outputs[0], "--to", outputs[1]}
		p := start(t, append([]string{"run", d.url()}, flags...)...)
		p.awaitLog("snapshot complete")
		w := startWriters(d, tables, 2000, time.Millisecond)
		for _, output := range outputs {
			if lines, rows := d.verdicts(output, flags...); lines != nil || rows < 2000 {
				t.Errorf("%s: %d rows, %q", output, rows, lines)
			}
		}
		w.stop()
		if isMySQL(server.Kind) {
			d.exec("SET sql_log_bin = 0; INSERT INTO floats VALUES (-1, -1, 0, '')")
			if lines, _ := d.verdicts(outputs[0], flags...); !slices.Equal(lines, []string{"floats missing k=-1"}) {
				t.Errorf("got %q", lines)
			}
		}
		p.signal(os.Interrupt).expect()
	})
}
