package test

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/plainrow/plainrow"
	"github.com/plainrow/plainrow/internal/testenv"
)

type checked struct {
	plainrow.CheckReport
	t *testing.T
}

func (d *database) check(flags ...string) checked {
	d.t.Helper()
	r, c := run(d.t, append([]string{"check", d.url(), "--state", d.state, "--json"}, flags...)...), checked{t: d.t}
	if err := json.Unmarshal([]byte(r.stdout), &c.CheckReport); err != nil || (r.status == 0) != (c.Err() == nil) || r.status > 1 {
		d.t.Fatalf("status %d: %s%s", r.status, r.stdout, r.stderr)
	}
	return c
}

func (c checked) lines(severity string) (lines []string) {
	for _, f := range c.Findings {
		if string(f.Severity) == severity {
			lines = append(lines, f.Subject+": "+f.Message+"; "+f.Fix)
		}
	}
	return lines
}

// expect wants one finding of that severity for each text, and no other but those of the server's retention.
func (c checked) expect(severity string, texts ...string) checked {
	c.t.Helper()
	lines := slices.DeleteFunc(c.lines(severity), func(line string) bool { return strings.HasPrefix(line, "max_slot_wal_keep_size") })
	for _, text := range texts {
		if len(lines) != len(texts) || !slices.ContainsFunc(lines, func(line string) bool { return strings.Contains(line, text) }) {
			c.t.Fatalf("want %q as %s, got:\n%s", texts, severity, strings.Join(lines, "\n"))
		}
	}
	if len(texts) == 0 && len(lines) > 0 {
		c.t.Fatalf("want no %s, got:\n%s", severity, strings.Join(lines, "\n"))
	}
	return c
}

// TestCheckCoversEveryType holds the formats to exactness: only Debezium's and Canal's own types may lose anything.
func TestCheckCoversEveryType(t *testing.T) {
	t.Parallel()
	eachServer(t, anyKind, func(t *testing.T, server *testenv.Server) {
		d, folder := newDatabase(t, server), t.TempDir()
		cases, before, _ := valueCases(d)
		var columns []string
		for n, parts := range cases {
			if !slices.ContainsFunc(cases[:n], func(earlier []string) bool { return earlier[0] == parts[0] }) {
				columns = append(columns, fmt.Sprintf("c%d %s", n, parts[0]))
			}
		}
		lenient, _, _ := strings.Cut(before, "CREATE")
		d.exec(lenient + "CREATE TABLE t (id INT PRIMARY KEY, " + strings.Join(columns, ", ") + ")")
		lossy := []string{`is not exact in debezium: "[\"\"]" comes back as "[]"`, `is not exact in canal: "[\"\"]" comes back as "[]"`}
		if server.Kind.IsPostgres() {
			lossy = []string{`is not exact in debezium: "P3DT4H" comes back as "PT76H"`}
		}
		for _, style := range [][]string{nil, {"--decimals", "precise", "--binary", "hex", "--omit-nulls", "--include-schema", "--include-keys", "--no-csv-guard", "--meta", "all"}} {
			c := d.check(append(toEveryFormat(folder), style...)...).expect("failure").expect("warning", lossy...)
			for _, column := range c.Tables[0].Columns {
				if len(column.Types) != len(everyFormat) || column.DatabaseType == "" || slices.Contains(slices.Collect(maps.Values(column.Types)), "") {
					t.Errorf("got %+v", column)
				}
			}
		}
		if rounded := d.check("--decimals", "double").lines("warning"); !strings.Contains(strings.Join(rounded, ""), "is not exact in flat") {
			t.Errorf("--decimals double gives %q", rounded)
		}
	})
}

func TestCheckReport(t *testing.T) {
	t.Parallel()
	eachServer(t, isMySQL, func(t *testing.T, server *testenv.Server) {
		d, folder := newDatabase(t, server), filepath.Join(t.TempDir(), "new")
		d.exec(`CREATE TABLE p (id INT PRIMARY KEY, price DECIMAL(10,2), is_new TINYINT(1), has_codes TINYINT, on_sale TINYINT COMMENT '0: no, 1: yes', op INT, email TEXT, address_id INT);
			INSERT INTO p (id, has_codes) VALUES (1, 2); CREATE TABLE bag (userPhone TEXT);
			CREATE TABLE child (id INT PRIMARY KEY, p INT, FOREIGN KEY (p) REFERENCES p (id) ON DELETE CASCADE)`)
		position := d.position()
		d.check("--to", folder).expect("failure")
		flags := []string{"--to", folder, "--to", "avro=" + folder + "2", "--unlogged-changes", "ignore"}
		c := d.check(flags...).expect("failure").expect("warning", "child: changes cascade", "bag: has no key", "userPhone: looks personal", "email: looks personal", "call __op")
		text := strings.Join(strings.Fields(c.String()), " ")
		for _, want := range []string{
			"price decimal(10,2) exact number decimal(10,2)", "is_new tinyint(1) boolean boolean flag rule: its name",
			"integer int flag rule: its rows hold more", "boolean boolean flag rule: its comment", `boolean: - 'p\.is_new' - 'p\.on_sale' not-boolean: - 'p\.has_codes'`,
		} {
			if !strings.Contains(text, want) || !strings.HasPrefix(text, "WARN") {
				t.Errorf("the report lacks %q:\n%s", want, &c)
			}
		}
		if left, _ := os.ReadDir(filepath.Dir(folder)); len(left) > 0 || d.position() != position {
			t.Errorf("check has changed something: %v", left)
		}

		// The printed decisions are a configuration that beats the rule.
		_, pinned, _ := strings.Cut(c.String(), "YAML file:\n")
		pinned, _, _ = strings.Cut(pinned, "\n\n")
		file := filepath.Join(t.TempDir(), "pinned.yaml")
		must(t, os.WriteFile(file, []byte(pinned), 0o600))
		d.exec("UPDATE p SET has_codes = 1")
		run(t, "run", d.url(), "-c", file, "--tables", "p", "--start", "snapshot").expect(`{"has_codes":1}`)

		key := filepath.Join(t.TempDir(), "key")
		must(t, plainrow.GenerateKey(key))
		d.check("--tables", "bag|p", "--mask-key", key, "--no-mask", "email").expect("warning", "no key", "__op")
		d.check("--tables", "p", "--mask-key", key, "--mask", "typo").expect("failure", "typo")
		d.check("--tables", "p", "--tables", "typo").expect("failure", "typo")
	})
}

func TestCheckOutputs(t *testing.T) {
	t.Parallel()
	eachServer(t, anyKind, func(t *testing.T, server *testenv.Server) {
		d, folder := oneRow(t, server), t.TempDir()
		d.check("--to", folder).expect("failure")
		if server.Kind.IsPostgres() && len(d.rows("SELECT 1 FROM pg_publication UNION ALL SELECT 1 FROM pg_replication_slots WHERE database = current_database()")) > 0 {
			t.Error("check has made a slot or a publication")
		}
		p := start(t, "run", d.url(), "--state", d.state, "--to", folder)
		p.awaitLog("snapshot complete")
		d.check("--to", folder).expect("failure")
		d.check("--to", folder, "--to", t.TempDir()).expect("failure", "new to this state")
		d.check("--to", folder, "--to", filepath.Join(folder, ".plainrow-owner", "below")).expect("failure", "cannot write")
		d.check("--to", folder, "--state", t.TempDir()).expect("failure", "another pipeline")
		if r := p.signal(os.Interrupt); r.status != 0 || strings.Contains(r.stderr, "lost") {
			t.Errorf("check has disturbed the run: %s", r.stderr)
		}
		if c := d.check("--to", "kafka://"+deadAddress(t)).expect("failure", "cannot reach kafka://"); len(c.Tables) != 1 {
			t.Errorf("got %s", &c)
		}
		d.state = t.TempDir()
		d.exec("CREATE TABLE u (id INT PRIMARY KEY)")
		kafka := sharedKafka(t).URL()
		if shared := d.check("--to", kafka+"?topic=all").expect("failure").lines("warning"); !strings.Contains(strings.Join(shared, ""), "shares the topic all") {
			t.Errorf("got %q", shared)
		}
		d.check("--to", "avro="+kafka, "--schema-registry", "http://"+deadAddress(t)).expect("failure", "schema registry")
	})
}

// TestCheckGivesEachFix runs the SQL of each finding until there is none, and then a run must succeed.
func TestCheckGivesEachFix(t *testing.T) {
	t.Parallel()
	eachKind(t, anyKind, func(t *testing.T, kind testenv.Kind) {
		var d *database
		var failures []string
		var admin func(string)
		if isMySQL(kind) {
			d = oneRow(t, ownServer(t, kind, "--binlog-format=MIXED", "--binlog-row-image=MINIMAL", "--loose-binlog-expire-logs-seconds=3600"))
			d.exec("REVOKE ALL PRIVILEGES, GRANT OPTION FROM cdc@'%'")
			failures, admin = []string{"binlog_format", "binlog_row_image", "REPLICATION CLIENT", "GRANT SELECT"}, d.exec
		} else {
			d = oneRow(t, ownServer(t, kind))
			d.exec("CREATE TABLE bag (v INT); REVOKE CREATE ON DATABASE " + d.name + " FROM cdc")
			admin = func(sql string) {
				db, err := d.server.OpenAs("postgres", d.name)
				must(t, err)
				_, err = db.ExecContext(t.Context(), sql)
				must(t, errors.Join(err, db.Close()))
			}
			admin("ALTER ROLE cdc NOREPLICATION")
			failures = []string{"ALTER ROLE", "GRANT CREATE", "REPLICA IDENTITY FULL"}
		}
		fix := func(c checked) {
			for _, f := range c.Findings {
				for _, match := range fixingSQL.FindAllStringSubmatch(f.Fix, -1) {
					admin(match[1])
				}
			}
		}
		fix(d.check().expect("failure", failures...))
		if isMySQL(kind) {
			admin("REVOKE REPLICATION SLAVE ON *.* FROM cdc@'%'")
			fix(d.check().expect("failure", "GRANT REPLICATION SLAVE").expect("warning"))
		} else {
			admin("SELECT pg_reload_conf()")
		}
		d.check().expect("failure")
		d.catchUp().expect(`{"id":1}`)
		if isMySQL(kind) {
			admin("FLUSH BINARY LOGS; " + map[bool]string{true: "RESET BINARY LOGS AND GTIDS", false: "RESET MASTER"}[kind == testenv.MySQL || kind == testenv.MySQL9])
		} else {
			d.awaitIdleSlots()
			admin("SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots")
		}
		d.check().expect("failure", "--resnapshot")
		if c := d.check("--resnapshot", ".*").expect("failure"); strings.Contains(strings.Join(c.lines("warning"), ""), "max_slot") {
			t.Errorf("the fix did not limit the slot: %s", &c)
		}
	})
}
