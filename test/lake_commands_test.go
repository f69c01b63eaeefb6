package test

import (
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/plainrow/plainrow"
	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/external/iceberg/catalog"
	"github.com/plainrow/plainrow/internal/inspect/icebergread"
	"github.com/plainrow/plainrow/internal/testenv"
)

// eachSourceAndLake gives a new source, and the --to of a lake in a new folder.
func eachSourceAndLake(t *testing.T, test func(t *testing.T, source *database, lake string)) {
	eachServer(t, mainKinds, func(t *testing.T, server *testenv.Server) {
		test(t, newDatabase(t, server), "iceberg="+t.TempDir())
	})
}

// lakeFiles lists those of a table whose names match a pattern, at any depth.
func lakeFiles(t *testing.T, lake, namespace, table, pattern string) (paths []string) {
	folder := filepath.Join(strings.TrimPrefix(lake, "iceberg="), namespace, table)
	must(t, filepath.WalkDir(folder, func(path string, entry os.DirEntry, err error) error {
		if matches, _ := filepath.Match(pattern, filepath.Base(path)); err == nil && matches && !entry.IsDir() {
			paths = append(paths, path)
		}
		return err
	}))
	return paths
}

// lakeMetadata joins all versions of a table's metadata, with no white space.
func lakeMetadata(t *testing.T, lake, namespace, table string) (text string) {
	for _, path := range lakeFiles(t, lake, namespace, table, "*.metadata.json") {
		content, err := os.ReadFile(path)
		must(t, err)
		text += strings.Join(strings.Fields(string(content)), "")
	}
	return text
}

// TestVerifyValuesInALake has each line of types.txt come from the snapshot and from the log. Then the source
// loses each value, so that verify cannot agree by overlooking one.
func TestVerifyValuesInALake(t *testing.T) {
	t.Parallel()
	eachSourceAndLake(t, func(t *testing.T, source *database, lake string) {
		cases, before, after := valueCases(source)
		source.exec(before)
		if report := source.check("--to", lake).expect("failure"); report.Tables[0].Columns[0].Types["iceberg"] != "int" {
			t.Errorf("check names no type: %s", &report)
		}
		source.catchUp("--to", lake).expect()
		source.exec(strings.ReplaceAll(after, "DELETE FROM", "SELECT 1 FROM"))
		source.catchUp("--to", lake).expect()
		source.expectVerdicts(lake, nil, 2*len(cases))

		var damage strings.Builder
		var want []string
		for i, parts := range cases {
			if isRaw := len(parts) > 3; parts[2] != "null" || isRaw {
				fmt.Fprintf(&damage, "UPDATE t%d SET v = NULL WHERE id = 1;", i)
				want = append(want, fmt.Sprintf("t%d different id=1 v", i))
			}
		}
		source.exec(damage.String())
		got, _ := source.verdicts(lake)
		got = slices.DeleteFunc(got, func(line string) bool { return strings.Contains(line, "the pipeline is stopped") })
		slices.Sort(got)
		slices.Sort(want)
		if !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}

// TestVerifyValuesAsTextInALake merges the tables of types.txt, so that one column of text holds all values.
func TestVerifyValuesAsTextInALake(t *testing.T) {
	t.Parallel()
	eachSourceAndLake(t, func(_ *testing.T, source *database, lake string) {
		cases, before, _ := valueCases(source)
		source.exec(before)
		flags := []string{"--to", lake, "--merge", `t\d+=all.merged`}
		source.catchUp(flags...).expect()
		source.expectVerdicts(lake, flags, len(cases))
	})
}

func TestVerifyALakeThatIsBehind(t *testing.T) {
	t.Parallel()
	eachSourceAndLake(t, func(t *testing.T, source *database, lake string) {
		tables := ledgers(source.server.Kind)[4:]
		for _, l := range tables {
			l.create(source, 1000)
		}
		flags := []string{"--to", lake, "--commit-every", "2s"}
		p := start(t, append([]string{"run", source.url()}, flags...)...)
		p.awaitLog("snapshot complete")
		w := startWriters(source, tables, 1000, 5*time.Millisecond)
		if lines, rows := source.verdicts(lake, flags...); lines != nil || rows < 1000 {
			t.Errorf("%d rows, %q", rows, lines)
		}
		w.stop()
		p.signal(os.Interrupt).expect()
	})
}

func TestALakeCommitsRarelyAndAtTheEnd(t *testing.T) {
	t.Parallel()
	eachSourceAndLake(t, func(t *testing.T, source *database, lake string) {
		source.exec("CREATE TABLE t (id INT PRIMARY KEY); INSERT INTO t VALUES (1)")
		flags := []string{"--to", lake, "--to", t.TempDir()}
		p := start(t, append([]string{"run", source.url()}, flags...)...)
		p.awaitLog("snapshot complete")
		expectTexts(t, p.stderr.String(), "wait as long as the lake", "every=1m0s")
		report := run(t, slices.Concat([]string{"verify", source.url(), lake, "--wait", "1ms"}, flags)...)
		if strings.Contains(report.stdout, "DIFFERS") || report.status != 0 && !strings.Contains(report.stdout, "give it time") {
			t.Errorf("got %s%s", report.stdout, report.stderr)
		}
		p.signal(os.Interrupt).expect()
		source.expectVerdicts(lake, flags, 1)
	})
}

func TestCommandsOnAFilteredAndMaskedLake(t *testing.T) {
	t.Parallel()
	eachSourceAndLake(t, func(t *testing.T, source *database, lake string) {
		key := filepath.Join(t.TempDir(), "key")
		must(t, plainrow.GenerateKey(key))
		source.exec(`CREATE TABLE t (id INT PRIMARY KEY, phone VARCHAR(20), n INT, secret INT);
			INSERT INTO t VALUES (1, '5550101', 1, 1), (2, '5550102', 2, 2), (3, '5550103', 3, 3), (4, NULL, 4, 4)`)
		source.logWholeRows("t")
		masks := []string{"--to", lake, "--mask-key", key, "--mask", "secret=random", "--deletes", "keep"}
		flags := slices.Concat(masks, []string{"--where", "n > 1"})
		run(t, "verify", source.url(), lake).fails(1, "no output", "--name")
		source.catchUp(flags...).expect()
		source.exec("UPDATE t SET n = 5 - n WHERE id IN (1, 4); DELETE FROM t WHERE id = 2")
		source.catchUp(flags...).expect()
		source.expectVerdicts(lake, flags, 2)
		source.expectVerdicts(lake, masks, 0, "t verify needs the flags of the run: --where was 'n > 1', and is now not given")
		run(t, "verify", source.url(), lake).fails(1, "--mask-key")
		run(t, "verify", source.url(), strings.TrimPrefix(lake, "iceberg=")).fails(2, "name it as "+lake)
		source.check(flags...).expect("failure")
		source.check(masks...).expect("failure", "--where was")
		for _, consumer := range []string{"avro", "flink", "hive"} {
			r := run(t, slices.Concat([]string{"schema", source.url(), "--for", consumer}, flags)...)
			expectTexts(t, r.stdout, "phone")
		}

		r := run(t, append([]string{"drop", source.url()}, flags...)...)
		r.expect()
		expectTexts(t, r.stderr, "the copied tables stay", ".t", "removed the index")
		slots := "SELECT 1 FROM pg_replication_slots WHERE database = current_database()"
		if source.server.Kind.IsPostgres() && len(source.rows(slots)) > 0 {
			t.Error("the slot stays")
		}
		source.expectVerdicts(lake, flags, 2)
	})
}

func TestPartitionsOfALakeMayChange(t *testing.T) {
	t.Parallel()
	eachSourceAndLake(t, func(t *testing.T, source *database, lake string) {
		source.exec(`CREATE TABLE t (id INT PRIMARY KEY, region VARCHAR(9), day DATE);
			INSERT INTO t VALUES (1, 'a', '2024-01-02'), (2, 'b', '2024-02-03'), (3, NULL, NULL)`)
		with := func(partitioning string, more ...string) []string {
			file := filepath.Join(t.TempDir(), "pipeline.yaml")
			text := "per-table:\n  - tables: t\n    partition-by: " + partitioning + "\n  - tables: .*\n    partition-by: none\n"
			must(t, os.WriteFile(file, []byte(text), 0o600))
			return append([]string{"-c", file}, more...)
		}
		source.catchUp(with("region")...).fails(2, "entry 1", "needs an output of Iceberg or ClickHouse tables")
		source.catchUp(with("week(day)", "--to", lake)...).fails(2, "entry 1", "partition-by")
		source.check(with("regoin", "--to", lake)...).expect("failure", "regoin")

		source.catchUp(with("region", "--to", lake)...).expect()
		source.exec("UPDATE t SET region = 'b' WHERE id = 1; DELETE FROM t WHERE id = 3")
		source.catchUp(with("month(day), bucket(4, id)", "--to", lake, "--keep-snapshots", "1h")...).expect()
		source.expectVerdicts(lake, nil, 2)
		expectTexts(t, lakeMetadata(t, lake, source.ownNamespace(), "t"), `"identity"`, `"month"`, `"bucket[4]"`)
	})
}

func TestAScriptWritesToALake(t *testing.T) {
	t.Parallel()
	eachSourceAndLake(t, func(t *testing.T, source *database, lake string) {
		source.exec(`CREATE TABLE t (id INT PRIMARY KEY, region VARCHAR(9), n INT);
			INSERT INTO t VALUES (1, 'a', 1), (2, 'b', 2), (3, 'b', 3)`)
		source.logWholeRows("t")
		script := source.declare("t", "id INT, region STRING, n INT") + `
			CREATE TABLE large (id INT, region STRING, PRIMARY KEY (id) NOT ENFORCED) PARTITIONED BY (region) WITH (
				'connector' = 'iceberg', 'catalog-name' = 'c', 'catalog-type' = 'hadoop', 'catalog-database' = 'sales',
				'warehouse' = 'file://` + strings.TrimPrefix(lake, "iceberg=") + `');
			INSERT INTO large SELECT id, region FROM t WHERE n > 1`
		for _, statement := range []string{"SELECT 1", "UPDATE t SET n = 4 - n; UPDATE t SET region = 'c' WHERE id = 2"} {
			source.exec(statement)
			run(t, "sql", "-f", source.script(script), "--until", "caught-up").expect()
		}
		source.expectVerdicts(lake, []string{"--where", "n > 1", "--columns", "id, region"}, 2)
		expectTexts(t, lakeMetadata(t, lake, "sales", "large"), `"identity"`)
	})
}

func TestCommandsBehindARESTCatalog(t *testing.T) {
	t.Parallel()
	store := servers.Seaweed(t)
	eachServer(t, testenv.Kind.IsPostgres, func(t *testing.T, server *testenv.Server) {
		source := newDatabase(t, server)
		source.exec("CREATE TABLE t (id INT PRIMARY KEY, n INT); INSERT INTO t VALUES (1, 1), (2, 2), (3, 3)")
		source.logWholeRows("t")
		succeed := func(arguments ...string) result {
			t.Helper()
			p := prepare(t, append(arguments, "--name", source.name)...)
			p.Env = append(p.Env, store.Env()...)
			r := p.start().wait()
			if r.status != 0 {
				t.Fatalf("%s: %s%s", arguments[0], r.stdout, r.stderr)
			}
			return r
		}
		script := source.script(source.declare("t", "id INT, n INT") + `
			CREATE TABLE copied (id INT, n INT, PRIMARY KEY (id) NOT ENFORCED) WITH (
				'connector' = 'iceberg', 'catalog-type' = 'rest', 'catalog-database' = '` + source.name + `',
				'uri' = '` + store.CatalogURL() + `', 'warehouse' = 's3://warehouse/');
			INSERT INTO copied SELECT * FROM t`)
		succeed("sql", "-f", script, "--until", "caught-up")
		source.exec("UPDATE t SET n = 9 WHERE id = 1; DELETE FROM t WHERE id = 2")
		succeed("sql", "-f", script, "--until", "caught-up")

		lake := "iceberg=" + store.CatalogURL() + "?warehouse=s3://warehouse/"
		expectTexts(t, succeed("verify", source.url(), lake).stdout, "No difference in 2 rows")
		expectTexts(t, succeed("drop", source.url(), "--to", lake).stderr, "removed the index", source.name+".copied")
	})
}

func TestVerifyALakeWhoseStateIsInKafka(t *testing.T) {
	t.Parallel()
	eachServer(t, testenv.Kind.IsPostgres, func(t *testing.T, server *testenv.Server) {
		source, lake := newDatabase(t, server), "iceberg="+t.TempDir()
		source.exec("CREATE TABLE t (id INT PRIMARY KEY); INSERT INTO t VALUES (1)")
		flags := []string{"--to", lake, "--to", sharedKafka(t).URL(), "--commit-every", "1s"}
		p := start(t, append([]string{"run", source.url()}, flags...)...)
		p.awaitLog("snapshot complete")
		source.exec("INSERT INTO t VALUES (2)")
		source.expectVerdicts(lake, flags, 2)
		p.signal(os.Interrupt).expect()
	})
}

func TestConvertIntoALake(t *testing.T) {
	t.Parallel()
	event := func(op string, id int) string {
		side := map[bool]string{true: "before", false: "after"}[op == "d"]
		return fmt.Sprintf(`{"schema":{"type":"struct","fields":[{"field":%[1]q,"type":"struct","fields":[{"field":"id","type":"int32"}]}]},`+
			`"payload":{%[1]q:{"id":%d},"op":%q,"source":{"connector":"mysql","db":"shop","table":"t"}}}`+"\n", side, id, op)
	}
	file, lake := filepath.Join(t.TempDir(), "events.jsonl"), "iceberg="+t.TempDir()
	must(t, os.WriteFile(file, []byte(event("c", 1)+event("c", 2)+event("c", 3)+event("d", 2)), 0o600))
	for range 2 { // a second run adds nothing
		run(t, "convert", file, "--key", "t=id", "--to", lake).expect()
		if ids := lakeColumn(t, lake, "shop", "t", "id"); !slices.Equal(ids, []int64{1, 3}) {
			t.Errorf("the table has %v", ids)
		}
	}
}

// Events have no snapshot that could mend a table, so a new setting must leave its rows found, or be refused.
func TestConvertIntoALakeWithOtherSettings(t *testing.T) {
	t.Parallel()
	file := func(events ...string) string {
		var text string
		for _, event := range events {
			text += `{` + event + `,"source":{"connector":"postgresql","db":"d","schema":"s","table":"t"}}` + "\n"
		}
		path := filepath.Join(t.TempDir(), "events.jsonl")
		must(t, os.WriteFile(path, []byte(text), 0o600))
		return path
	}
	first := file(`"op":"c","after":{"id":"a","day":1}`, `"op":"c","after":{"id":"b","day":2}`)
	second := file(`"op":"u","after":{"id":"a","day":3}`, `"op":"d","before":{"id":"b","day":2}`)
	key := filepath.Join(t.TempDir(), "key")
	run(t, "keygen", key).expect()

	for _, c := range []struct {
		before, after []string
		refusal       string
	}{
		{before: nil, after: []string{"--key", "id"}},
		{before: []string{"--key", "id"}, after: []string{"--key", "id", "--types", "id=string"}},
		{[]string{"--key", "id"}, []string{"--key", "id", "--mask-key", key, "--mask", "id"}, "a mask"},
		{[]string{"--key", "day"}, []string{"--key", "day", "--types", "day=date"}, "a type"},
	} {
		folder := t.TempDir()
		run(t, append([]string{"convert", first, "--to", "iceberg=" + folder}, c.before...)...).expect()
		result := run(t, append([]string{"convert", second, "--to", "iceberg=" + folder}, c.after...)...)
		if c.refusal != "" {
			result.fails(1, c.refusal, "would miss")
			continue
		}
		result.expect()
		if rows := lakeColumn(t, "iceberg="+folder, "s", "t", "id"); len(rows) != 1 {
			t.Errorf("with %q the table has %d rows", c.after, len(rows))
		}
		run(t, "convert", first, "--to", folder).fails(1, "holds Iceberg tables")
	}
}

// TestACatalogsSecretIsNeverShown rests on the harness, which fails any process that prints it.
func TestACatalogsSecretIsNeverShown(t *testing.T) {
	t.Parallel()
	var hasToken atomic.Bool
	refusing := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") == "Bearer "+testenv.Password {
			hasToken.Store(true)
		}
		w.WriteHeader(http.StatusUnauthorized)
	}))
	defer refusing.Close()
	attempt := func(arguments ...string) result {
		p := prepare(t, arguments...)
		p.Env = append(p.Env, "PLAINROW_TO_PASSWORD="+testenv.Password, "AWS_EC2_METADATA_DISABLED=true",
			"AWS_ACCESS_KEY_ID=a", "AWS_SECRET_ACCESS_KEY=b", "AWS_ENDPOINT_URL="+refusing.URL)
		return p.start().wait()
	}
	attempt("convert", "--to", "iceberg="+refusing.URL).fails(1)
	if !hasToken.Load() {
		t.Error("the catalog did not get the token")
	}

	withLogin := strings.Replace(refusing.URL, "//", "//me:"+testenv.Password+"@", 1)
	withKeys := refusing.URL + "?s3.access-key-id=a&s3.secret-access-key=" + testenv.Password
	for _, address := range []string{withLogin, withKeys, refusing.URL + "?token=" + testenv.Password} {
		for _, prefix := range []string{"iceberg=", "", "iceburg=", "iceberg:", "avro=iceberg=", "iceberg=x"} {
			if r := attempt("convert", "--to", prefix+address); r.status == 0 {
				t.Errorf("--to takes %s", prefix+address)
			}
		}
		for _, misplaced := range [][]string{{}, {"run"}, {"convert"}, {"verify"}, {"convert", "--format"}} {
			if r := attempt(append(misplaced, "iceberg="+address)...); r.status == 0 {
				t.Errorf("%s takes %s", misplaced, address)
			}
		}
	}
}

// lakeColumn returns the integers of a column, in order.
func lakeColumn(t *testing.T, lake, namespace, table, column string) (values []int64) {
	address, err := catalog.Parse(strings.TrimPrefix(lake, "iceberg="), catalog.Options{Timeout: time.Minute})
	must(t, err)
	connected, err := address.Connect(t.Context(), slog.New(slog.DiscardHandler))
	must(t, err)
	reader := icebergread.New(connected)
	layout, err := reader.Describe(t.Context(), namespace, table)
	must(t, err)
	layout.Columns = slices.DeleteFunc(layout.Columns, func(c change.Column) bool { return c.Name != column })
	must(t, reader.ShardRows(t.Context(), layout, "", func(batch *change.Batch) error {
		for _, c := range batch.Changes {
			values = append(values, c.Row[0].Int)
		}
		return nil
	}))
	slices.Sort(values)
	return values
}
