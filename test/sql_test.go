package test

import (
	"cmp"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/bufbuild/protocompile"

	"github.com/plainrow/plainrow/internal/testenv"
)

// declare returns Flink CDC's statement for a table. A later option wins.
func (d *database) declare(table, columns string, options ...string) string {
	host, port, _ := net.SplitHostPort(d.server.Address)
	connector := "'mysql-cdc'"
	if d.server.Kind.IsPostgres() {
		connector = "'postgres-cdc', 'schema-name' = 'public', 'slot.name' = 'flink'"
	}
	text := fmt.Sprintf("CREATE TABLE %s (%s) WITH ('connector' = %s, 'hostname' = '%s', 'port' = '%s',\n"+
		"'username' = '%s', 'password' = '%s', 'database-name' = '%s', 'table-name' = '%[1]s'", table, columns, connector, host, port, testenv.User, testenv.Password, d.name)
	for _, option := range options {
		text += ",\n" + option
	}
	return text + ");\n"
}

func (d *database) script(text string) string {
	path := filepath.Join(d.t.TempDir(), "script.sql")
	must(d.t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// sql is catchUp for a script.
func (d *database) sql(script string) result {
	d.t.Helper()
	return run(d.t, "sql", "-f", d.script(script), "--state", d.state, "--until", "caught-up")
}

// refuses checks that a script is turned down before anything is read.
func (d *database) refuses(script string, words ...string) {
	d.t.Helper()
	d.sql(script).fails(2, words...)
}

func (d *database) logWholeRows(tables ...string) {
	for _, table := range tables {
		if d.server.Kind.IsPostgres() {
			d.exec("ALTER TABLE " + table + " REPLICA IDENTITY FULL")
		}
	}
}

// TestWhereKeepsAView replays random changes through a condition, and lets the database judge the rows.
func TestWhereKeepsAView(t *testing.T) {
	t.Parallel()
	eachServer(t, anyKind, func(t *testing.T, server *testenv.Server) {
		d, rng := newDatabase(t, server), random(11)
		d.exec("CREATE TABLE t (id INT PRIMARY KEY, price DECIMAL(6,2), kind VARCHAR(9)); INSERT INTO t VALUES (0, 9, 'a')")
		d.logWholeRows("t")
		const where = "price * 2 > 10 AND kind NOT IN ('c') OR price IS NULL"
		lists, states, records := []string{"id, price + 1 AS v", "kind AS id, price AS v"}, t.TempDir(), map[string][]record{}
		for next := 1; next < 300; {
			var changes string
			for range 100 {
				price, kind, id := pick(rng, "NULL", "5.00", "5.01", fmt.Sprint(rng.IntN(10))), pick(rng, "'a'", "'b'", "'c'", "NULL"), rng.IntN(next)
				next++
				changes += pick(rng, fmt.Sprintf("INSERT INTO t VALUES (%d, %s, %s);", next, price, kind), fmt.Sprintf("INSERT INTO t VALUES (%d, 7, 'a');", next),
					fmt.Sprintf("UPDATE t SET price = %s WHERE id %% 5 = %d;", price, id%5), fmt.Sprintf("UPDATE t SET kind = %s WHERE id %% 7 = %d;", kind, id%7),
					fmt.Sprintf("UPDATE t SET id = %d WHERE id = %d;", next, id), fmt.Sprintf("DELETE FROM t WHERE id = %d;", id))
			}
			d.exec(changes)
			for n, list := range lists {
				records[list] = append(records[list], run(t, "run", d.url(), "--until", "caught-up", "--state", filepath.Join(states, fmt.Sprint(n)),
					"--where", where, "--columns", list).records()...)
				var want []string
				for _, row := range d.rows("SELECT " + list + " FROM t WHERE " + where) {
					want = append(want, *cmp.Or(row[0], new("null"))+" "+*cmp.Or(row[1], new("null")))
				}
				if got := replayView(t, records[list], n == 0); !slices.Equal(got, slices.Sorted(slices.Values(want))) || len(got) == 0 {
					t.Fatalf("%s: replayed %q, want %q", list, got, want)
				}
			}
		}
	})
}

// replayView is strict: a row must be there to be changed or deleted, and only a key can be changed.
func replayView(t *testing.T, records []record, keyed bool) (rows []string) {
	for _, r := range records {
		row, op := r.text("id")+" "+r.text("v"), r.text("op")
		i := slices.IndexFunc(rows, func(other string) bool { return other == row || keyed && strings.HasPrefix(other, r.text("id")+" ") })
		if changes := op == "u" || op == "d"; changes && i < 0 || !changes && keyed && i >= 0 || op == "u" && !keyed {
			t.Fatalf("%s of %s does not fit %q", op, row, rows)
		} else if changes {
			rows = slices.Delete(rows, i, i+1)
		}
		if op != "d" {
			rows = append(rows, row)
		}
	}
	slices.Sort(rows)
	return rows
}

func TestWhereOnFlagsAndMetadata(t *testing.T) {
	t.Parallel()
	eachServer(t, isMySQL, func(t *testing.T, server *testenv.Server) {
		d, folder := newDatabase(t, server), t.TempDir()
		d.exec("CREATE TABLE t (id INT PRIMARY KEY, is_on TINYINT, op CHAR(1)); CREATE TABLE other (n INT PRIMARY KEY); INSERT INTO t VALUES (1, 1, 'x'), (2, 0, 'x'); INSERT INTO other VALUES (1)")
		flags := []string{"--to", "-", "--to", "debezium=" + folder, "--truncates", "emit", "--columns", "id",
			"--where", "source_table = 't' AND op = 'x' AND (is_on = 2 OR is_on AND is_on = TRUE AND is_on = 1)"}
		d.catchUp(flags...).expect(`{"id":1,"op":"r"}`)
		d.exec("TRUNCATE t; TRUNCATE other")
		d.catchUp(flags...).expect(`{"op":"t","source_table":"t"}`)
		d.exec("INSERT INTO t VALUES (3, 0, 'x'); UPDATE t SET is_on = 2; UPDATE t SET is_on = 1; UPDATE t SET is_on = 0")
		d.catchUp(flags...).expect(`{"id":3,"op":"c"}`, `{"id":3,"op":"u"}`, `{"id":3,"op":"d"}`)
		var events string
		for _, r := range parseRecords(t, readDirectory(t, folder)) {
			events += r.text("op") + r.field("before")
		}
		if want := `rnulltnullcnullu{"id":3}d{"id":3}`; events != want {
			t.Errorf("Debezium's format has %s, want %s", events, want)
		}

		d = newDatabase(t, server)
		d.exec("CREATE TABLE t (id INT PRIMARY KEY, n INT, phone VARCHAR(20)); INSERT INTO t VALUES (1, 1, '555')")
		d.catchUp("--where", "is_update").expect()
		d.exec("INSERT INTO t VALUES (2, 2, NULL); UPDATE t SET n = 3 WHERE id = 1; DELETE FROM t WHERE id = 2; TRUNCATE t")
		d.catchUp("--where", "is_update").expect(`{"id":1,"n":3,"op":"u"}`)
		d.exec("INSERT INTO t VALUES (1, 1, '555'), (2, 2, NULL)")
		key := filepath.Join(t.TempDir(), "key")
		run(t, "keygen", key)
		masked := []string{"run", d.url(), "--start", "snapshot", "--mask", "phone", "--mask-key", key, "--columns", "id, phone AS p", "--where"}
		if got := run(t, append(masked, "phone IS NOT NULL")...).records(); len(got) != 1 || len(got[0].text("p")) < 20 {
			t.Errorf("the masked column gave %s", got)
		}
		run(t, append(masked, "phone = '555'")...).fails(1, "phone is masked")
		run(t, "run", d.url(), "--where", "m > 1").fails(1, "no column m", "id, n, phone")
		run(t, "run", d.url(), "--where", "n >").fails(2, "--where", "expected a value")
		run(t, "run", d.url(), "--columns", "id, NOPE(n)").fails(2, "--columns", "NOPE")
	})
}

func TestQueryNeedsTheOldRow(t *testing.T) {
	t.Parallel()
	eachServer(t, testenv.Kind.IsPostgres, func(t *testing.T, server *testenv.Server) {
		d := newDatabase(t, server)
		d.exec("CREATE TABLE t (id INT PRIMARY KEY, n INT); INSERT INTO t VALUES (1, 1), (2, 2)")
		byKey := []string{"--where", "id > 1", "--columns", "id, n * 2 AS twice"}
		d.catchUp(byKey...).expect(`{"id":2,"twice":4}`)
		d.exec("UPDATE t SET n = 5; DELETE FROM t WHERE id = 2")
		d.catchUp(byKey...).expect(`{"id":2,"twice":10,"op":"u"}`, `{"id":2,"twice":"<absent>","op":"d","missing_columns":["twice"]}`)
		filtered := []string{"--where", "n > 1", "--state", t.TempDir()}
		keyless := []string{"--columns", "n", "--state", t.TempDir()}
		d.catchUp(filtered...).expect(`{"id":1,"n":5}`)
		d.catchUp(keyless...).expect(`{"n":5}`)
		d.exec("UPDATE t SET n = 2")
		d.catchUp(filtered...).fails(1, "column n", `ALTER TABLE "public"."t" REPLICA IDENTITY FULL`, "--resnapshot")
		d.catchUp(keyless...).fails(1, "column n", "REPLICA IDENTITY FULL")
		d.logWholeRows("t")
		d.catchUp(append(filtered, "--resnapshot", "t")...).expect(`{"op":"t"}`, `{"id":1,"n":2,"op":"r"}`)
	})
}

func TestConvertWhere(t *testing.T) {
	t.Parallel()
	convert := func(events string, flags ...string) result {
		p := prepare(t, append([]string{"convert", "--key", "id"}, flags...)...)
		p.Stdin = strings.NewReader(strings.ReplaceAll(events, `"op"`, `"source":{"connector":"mysql","db":"shop","table":"t"},"op"`))
		return p.start().wait()
	}
	const events = `{"before":null,"after":{"id":1,"price":0.10,"name":"a\"","is_on":1},"op":"c"}
		{"before":{"id":1,"price":0.10,"name":"a\"","is_on":1},"after":{"id":1,"price":0.05,"name":"a\"","is_on":1},"op":"u"}`
	convert(events, "--where", `price + 0.2 = 0.3 AND name LIKE '_"' AND is_on AND is_on = 1`, "--columns", "id, price * 3 AS p, UPPER(name) AS n").
		expect(`{"id":1,"p":0.30,"n":"A\"","op":"c"}`, `{"id":1,"p":0.30,"op":"d"}`)
	const encoded = `{"before":null,"after":{"id":1,"price":"1234","born":19000},"op":"c"}`
	convert(encoded, "--where", "price > 1").fails(1, "column price", "--types")
	convert(encoded, "--where", "born > DATE '2020-01-01'").fails(1, "column born", "--types")
	convert(encoded, "--where", "born > DATE '2020-01-01'", "--types", "born=date").expect(`{"born":"2022-01-08"}`)
}

func TestSQL(t *testing.T) {
	t.Parallel()
	eachServer(t, isMySQL, func(t *testing.T, server *testenv.Server) {
		d := newDatabase(t, server)
		d.exec(`SET sql_mode = '', time_zone = '+00:00'; CREATE TABLE orders (id INT PRIMARY KEY, price DECIMAL(10,2), status TINYINT, is_new TINYINT, weight FLOAT,
			paid TIMESTAMP(6) NULL, born DATE, attrs JSON, unused INT);
			INSERT INTO orders VALUES (1, 12.30, 1, 1, 3.14, '2024-01-02 20:00:00.000001', '0000-00-00', '{"a":1}', 0), (2, 5, 0, 0, 1, NULL, NULL, NULL, 0)`)
		table := d.declare("orders", "`id` INT NOT NULL COMMENT 'the key', PRICE DECIMAL(12, 3), status BOOLEAN, is_new INT, weight DECIMAL(5, 3), paid TIMESTAMP(3), born DATE, attrs JSON,"+
			"gross AS price * 1.2, operation_type STRING, is_update BOOLEAN, source_name STRING, tbl STRING METADATA FROM 'table_name' VIRTUAL,"+
			"op_ts TIMESTAMP_LTZ(3) METADATA VIRTUAL, WATERMARK FOR paid AS paid - INTERVAL '5' SECOND",
			"'format' = 'json'", "'json.ignore-parse-errors' = 'true'", "'debezium.converter.class' = 'x'", "'server-time-zone' = 'Asia/Shanghai'")
		script := "\ufeff-- a comment; with a semicolon\r\n" + table + "select o.*, DAYOFMONTH(paid) AS `day` from orders o where price > 10;"
		first := d.sql(script)
		first.expect(`{"id":1,"PRICE":12.300,"status":true,"is_new":1,"weight":3.140,"paid":"2024-01-02T20:00:00.000001Z","born":null,"attrs":{"a":1},"gross":14.7600,` +
			`"operation_type":"READ","__operation_type":"<absent>","is_update":false,"source_name":"` + d.name + `","tbl":"orders","op_ts":"1970-01-01T00:00:00.000Z",` +
			`"day":3,"unused":"<absent>","op":"r","raw_values":{"born":"0000-00-00"}}`)
		if want := "format, json.ignore-parse-errors, debezium.converter.class\" table=orders"; !strings.Contains(first.stderr, want) {
			t.Errorf("the log does not list %s: %s", want, first.stderr)
		}
		d.exec("UPDATE orders SET price = 17 - price, status = 2, born = NULL")
		d.sql(script).expect(`{"id":1,"op":"d","operation_type":"DELETE","raw_values":{"born":"0000-00-00"}}`,
			`{"id":2,"op":"c","operation_type":"CREATE","status":null,"raw_values":{"status":"2"}}`)

		d.state = t.TempDir()
		appendOnly := d.declare("orders", "id INT, price DECIMAL(10, 2), k STRING METADATA FROM 'row_kind'",
			"'scan.read-changelog-as-append-only.enabled' = 'true'") +
			"SELECT price, k, PROCTIME() > TIMESTAMP '2020-01-01 00:00:00' FROM orders"
		d.sql(appendOnly).records()
		d.exec("UPDATE orders SET price = 12.34 WHERE id = 2")
		d.sql(appendOnly).expect(`{"price":12.00,"k":"-U","op":"c","EXPR$2":true}`, `{"price":12.34,"k":"+U","op":"c"}`)
		d.state = t.TempDir()
		d.sql(d.declare("orders", "id INT, price DECIMAL(10, 1)")+"SELECT * FROM orders WHERE id = 2").
			fails(1, "price is declared DECIMAL(10, 1) on line 1", "DECIMAL(10, 2)")
		d.state = t.TempDir()
		d.sql(d.declare("orders", "id INT, prize DOUBLE")+"SELECT * FROM orders").fails(1, "no column prize")

		d.refuses(d.declare("orders", "id INT", "'scan.startup.mod' = 'initial'")+"SELECT * FROM orders", "script.sql, line 3", "'scan.startup.mod'", "'scan.startup.mode'")
		d.refuses(d.declare("orders", "id INT", "'debezium.column.exclude.list' = 'x'")+"SELECT * FROM orders", "line 3", "would change the rows")
		d.refuses(table+"SELECT id\nFROM orders WHERE price = 'x'", "line 8", "DECIMAL(12, 3) and STRING")
		d.refuses(table+"SELECT nope FROM orders", "declares no column nope")
		for _, query := range []string{"SELECT SUM(price) FROM orders", "SELECT a.id FROM orders a JOIN orders b ON a.id = b.id", "SELECT id FROM orders GROUP BY id",
			"SELECT * FROM TABLE(TUMBLE(TABLE orders, DESCRIPTOR(paid), INTERVAL '1' HOUR))"} {
			d.refuses(table+query, "Flink's job", "--for flink")
		}
	})
}

func TestQueriesOnMasks(t *testing.T) {
	t.Parallel()
	eachServer(t, isMySQL, func(t *testing.T, server *testenv.Server) {
		d, key := newDatabase(t, server), newKey(t)
		d.exec(`CREATE TABLE t (id INT PRIMARY KEY, name VARCHAR(9), j JSON);
			INSERT INTO t VALUES (1, 'ab', '{"phone":"138","phones":["139"],"has_phone":true,"city":"x"}')`)
		sql := func(query string, flags ...string) result {
			script := d.declare("t", "id INT, name STRING, j STRING, p AS JSON_VALUE(j, '$.phone'), PRIMARY KEY (name) NOT ENFORCED") +
				"CREATE TABLE o (k STRING PRIMARY KEY) WITH ('connector' = 'print');" + query
			return run(t, append([]string{"sql", "-f", d.script(script), "--until", "caught-up", "--mask-key", key}, flags...)...)
		}
		for _, condition := range []string{"p = '138'", "JSON_VALUE(j, '$.phone') <> '138'", "JSON_VALUE(j, '$.phones[0]') IS NULL"} {
			sql("SELECT id FROM t WHERE "+condition).fails(1, "member phone", "is masked")
		}
		sql("SELECT id FROM t WHERE p IS NOT NULL AND JSON_VALUE(j, '$.has_phone') = 'true' AND JSON_VALUE(j, '$.city') = 'x'").expect(`{"id":1}`)
		unmask(t, key, sql("SELECT p FROM t").stdout).expect(`{"p":"138"}`)
		for _, exempt := range []string{"j", "phone"} {
			sql("SELECT id FROM t WHERE p = '138'", "--no-mask", exempt).expect(`{"id":1}`)
		}
		sql("SELECT p FROM t", "--mask-json", "phone=drop").fails(1, "drops the member phone")

		sql("SELECT id, name FROM t", "--mask", "name=hash").expect(`{"id":1}`)
		sql("SELECT id, name FROM t", "--mask", "name=redact").fails(1, "column name", "encrypt or hash")
		sql("INSERT INTO o SELECT name FROM t", "--mask", "name=random").fails(1, "column k", "encrypt or hash")
		sql("INSERT INTO o SELECT p FROM t", "--mask-json", "phone=redact").fails(1, "column k", "encrypt or hash")
	})
}

func TestSchemaFiles(t *testing.T) {
	t.Parallel()
	eachServer(t, isMySQL, func(t *testing.T, server *testenv.Server) {
		d, folder := newDatabase(t, server), filepath.Join(t.TempDir(), "new")
		d.exec("CREATE TABLE a (id INT PRIMARY KEY); CREATE TABLE b (id INT PRIMARY KEY, at DATETIME)")
		if r := run(t, "schema", d.url(), "--for", "Protobuf"); r.status != 2 || r.stdout != "" || !strings.Contains(r.stderr, "--out") {
			t.Errorf("two tables give status %d and %s%s", r.status, r.stdout, r.stderr)
		}
		for consumer, extension := range map[string]string{"protobuf": ".proto", "avro": ".avsc", "flink": ".sql"} {
			run(t, "schema", d.url(), "--for", consumer, "--out", folder).records()
			written, err := os.ReadFile(filepath.Join(folder, d.name+".b"+extension))
			must(t, err)
			if printed := run(t, "schema", d.url(), "--for", consumer, "--tables", "b").stdout; printed != string(written) {
				t.Errorf("--for %s prints %s and writes %s", consumer, printed, written)
			}
			run(t, "schema", d.url(), "--for", consumer, "--tables", "nope").fails(1, "nope matches no table")
		}
		compiler := protocompile.Compiler{Resolver: protocompile.WithStandardImports(&protocompile.SourceResolver{ImportPaths: []string{folder}})}
		_, err := compiler.Compile(t.Context(), d.name+".a.proto", d.name+".b.proto")
		must(t, err)
		run(t, "schema", d.url(), "--for", "hive", "--out", folder).fails(1, "exists")
	})
}

func TestInsertInto(t *testing.T) {
	t.Parallel()
	eachServer(t, anyKind, func(t *testing.T, server *testenv.Server) {
		d, folder, broker := newDatabase(t, server), t.TempDir(), sharedKafka(t).Address
		d.exec("CREATE TABLE t_1 (id INT PRIMARY KEY, code VARCHAR(9), n INT); CREATE TABLE t_2 (id INT PRIMARY KEY, code VARCHAR(9), n INT);" +
			"INSERT INTO t_1 VALUES (1, 'a', 1); CREATE TABLE t_3x (id INT PRIMARY KEY); INSERT INTO t_3x VALUES (1)")
		d.logWholeRows("t_1", "t_2")
		script := d.declare("t", "id INT, code STRING, n INT, PRIMARY KEY (id) NOT ENFORCED", "'table-name' = 't_1|t_2'") + fmt.Sprintf(`
			SET 'execution.checkpointing.interval' = '3s';
			CREATE TABLE shown WITH ('connector' = 'print') LIKE t (EXCLUDING ALL);
			CREATE TABLE files (n BIGINT, note STRING, id INT) WITH ('connector' = 'filesystem', 'path' = 'file://%s', 'format' = 'json');
			CREATE TABLE latest (k STRING PRIMARY KEY NOT ENFORCED, v DECIMAL(12, 1)) WITH ('connector' = 'upsert-kafka', 'topic' = '%s_latest',
			  'properties.bootstrap.servers' = '%s', 'key.format' = 'json', 'value.format' = 'json');
			CREATE TABLE events (id INT) WITH ('connector' = 'kafka', 'topic' = '%[2]s_events', 'properties.bootstrap.servers' = '%[3]s', 'format' = 'debezium-json');
			EXECUTE STATEMENT SET BEGIN
			INSERT INTO shown SELECT * FROM t;
			INSERT INTO files (id, n) SELECT id, n FROM t WHERE n > 1;
			INSERT INTO latest SELECT UPPER(code), n * 0.5 FROM t;
			INSERT INTO events SELECT id FROM t WHERE is_update;
			END;`, folder, d.name, broker)
		sql := func() result {
			return run(t, "sql", "-f", d.script(script), "--until", "caught-up", "--name", d.name+"sql")
		}
		sql().expect(`{"id":1,"code":"a","op":"r"}`)
		d.exec("UPDATE t_1 SET code = 'b', n = 3; INSERT INTO t_2 VALUES (2, 'c', 1)")
		sql().expect(`{"id":1,"code":"b","op":"u"}`, `{"id":2,"source_table":"t_2"}`)
		result{t: t, stdout: readDirectory(t, folder)}.expect(`{"n":3,"note":null,"id":1,"op":"c"}`)
		var latest []string
		for _, message := range committed(t, sharedKafka(t), d.name+"_latest") {
			value, _, _ := strings.Cut(string(message.Value), `,"operation_type"`)
			latest = append(latest, string(message.Key)+value)
		}
		slices.SortStableFunc(latest, func(a, b string) int { return strings.Compare(a[:9], b[:9]) })
		if got, want := strings.Join(latest, " "), `{"k":"A"}{"k":"A","v":0.5,"op":"r" {"k":"A"}{"k":"A","v":0.5,"op":"d" {"k":"A"} `+
			`{"k":"B"}{"k":"B","v":1.5,"op":"c" {"k":"C"}{"k":"C","v":0.5,"op":"c"`; got != want {
			t.Errorf("upsert-kafka has %s, want %s", got, want)
		}
		if events := committed(t, sharedKafka(t), d.name+"_events"); len(events) != 1 || !strings.HasPrefix(string(events[0].Value), `{"before":{"id":1},"after":{"id":1}`) {
			t.Errorf("kafka has %v", events)
		}
		d.exec("TRUNCATE t_2")
		sql().fails(1, "upsert-kafka", "--truncates")
	})
}

func TestSchemaCommand(t *testing.T) {
	t.Parallel()
	eachServer(t, isMySQL, func(t *testing.T, server *testenv.Server) {
		d, folder := newDatabase(t, server), t.TempDir()
		d.exec("CREATE TABLE t (id INT PRIMARY KEY, is_on TINYINT, price DECIMAL(20,2)); INSERT INTO t VALUES (1, 1, 1)")
		run(t, "run", d.url(), "--until", "caught-up", "--to", folder).records()
		d.exec("UPDATE t SET is_on = 2")
		for want, flags := range map[string][]string{
			"CAST(`is_on` AS BOOLEAN)":            {"--for", "flink", "--to", folder}, // as the state says
			"CAST(`is_on` AS TINYINT)":            {"--for", "flink"},
			"'topic' = 'x." + d.name + ".t'":      {"--for", "FLINK", "--name", "x"},
			"`twice` DECIMAL(31, 2)":              {"--for", "hive", "--to", folder, "--decimals", "string", "--columns", "id, price * 2 AS twice"},
			"STORED AS AVRO":                      {"--for", "hive"},
			`"logicalType":"decimal","precision"`: {"--for", "avro"},
			"message Row":                         {"--for", "protobuf"},
		} {
			if r := run(t, append([]string{"schema", d.url()}, flags...)...); r.status != 0 || !strings.Contains(r.stdout, want) {
				t.Errorf("%s lacks %s:\n%s%s", flags, want, r.stdout, r.stderr)
			}
		}
		run(t, "schema", d.url()).fails(2, "--for flink")
		run(t, "schema", d.url(), "--for", "flink", "--decimals", "precise").fails(2, "--decimals number")
		run(t, "schema", d.url(), "--for", "flink", "--tables", "nope").fails(1, "nope matches no table")
		run(t, "schema", d.url(), "--for", "hive", "--to", folder).fails(1, "column price", "--decimals string")

		script := d.script(d.declare("t", "id INT, price DECIMAL(20, 2)") + "SELECT SUM(price) FROM t")
		job := []string{"sql", "-f", script, "--for", "flink", "--out", folder, "--to", "kafka://me:" + testenv.Password + "@localhost:9093"}
		run(t, append(job, "--mask", "price")...).fails(2, "pipeline file")
		run(t, job...).records()
		for name, want := range map[string]string{"script.pipeline.yaml": "kafka://me@localhost:9093", "script.flink.sql": "SASL_SSL"} {
			if text := strings.Join(readLines(t, filepath.Join(folder, name)), "\n"); strings.Contains(text, testenv.Password) || !strings.Contains(text, want) {
				t.Errorf("%s has the password or lacks %s:\n%s", name, want, text)
			}
		}
		run(t, append(job, "--name", "other")...).fails(1, "exists")
	})
}
