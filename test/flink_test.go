//go:build peers

package test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/plainrow/plainrow/internal/testenv"
)

// oneMySQL picks the first of the chosen servers of that family, for a test in which the server matters little.
func oneMySQL(kind testenv.Kind) bool {
	names := strings.Split(*serverList, ",")
	return slices.IndexFunc(names, func(name string) bool { return isMySQL(testenv.Kind(name)) }) == slices.Index(names, string(kind))
}

// TestFlinkExpressions checks the results that TestExpressions expects of plainrow sql.
func TestFlinkExpressions(t *testing.T) {
	eachServer(t, oneMySQL, func(t *testing.T, server *testenv.Server) {
		d, f, folder, expressions := newDatabase(t, server), startFlink(t), t.TempDir(), readLines(t, "testdata/sql/expressions.txt")
		d.exec(expressionRows)
		d.catchUp("--to", folder, "--boolean", "flag").records()
		rows := f.run(fmt.Sprintf("%s; CREATE TABLE e (%s) WITH ('connector' = 'filesystem', 'path' = '%s/%s.e', 'format' = 'json', "+
			"'json.timestamp-format.standard' = 'ISO-8601'); %s", expressionZone, expressionColumns, folder, d.name, selectExpressions(expressions)))
		var lines []string
		for n, expression := range expressions {
			var results []any
			for _, row := range rows {
				results = append(results, row[n+1])
			}
			text, err := json.Marshal(results)
			must(t, err)
			lines = append(lines, expression+"\t"+string(text))
		}
		if *recordFixtures {
			must(t, os.WriteFile(flinkResults, []byte(strings.Join(lines, "\n")+"\n"), 0o666))
		}
		for n, recorded := range readLines(t, flinkResults) {
			if lines[n] != recorded {
				t.Errorf("Flink gave %s, but %s is recorded", lines[n], recorded)
			}
		}
	})
}

func (d *database) schema(flags ...string) string {
	d.t.Helper()
	r := run(d.t, append([]string{"schema", d.url()}, flags...)...)
	if r.status != 0 {
		d.t.Fatal(r.stderr)
	}
	return r.stdout
}

// deliver is catchUp for a pipeline whose state is in its output.
func (d *database) deliver(flags ...string) {
	d.t.Helper()
	run(d.t, append([]string{"run", d.url(), "--until", "caught-up"}, flags...)...).records()
}

// TestFlinkFollowsEverything has Flink rebuild tables from all that an output can hold.
func TestFlinkFollowsEverything(t *testing.T) {
	eachServer(t, func(k testenv.Kind) bool { return oneMySQL(k) || k == testenv.Postgres }, func(t *testing.T, server *testenv.Server) {
		d, f, kafka := newDatabase(t, server), startFlink(t), "kafka://"+sharedKafka(t).Address
		odd, bytes := "`it's ``odd`", "BLOB"
		if server.Kind.IsPostgres() {
			odd, bytes = `"it's `+"`"+`odd"`, "BYTEA"
		}
		d.exec("CREATE TABLE t (id INT PRIMARY KEY, op VARCHAR(9), " + odd + " DECIMAL(5,2)); CREATE TABLE bag (n INT);" +
			"CREATE TABLE files (id INT PRIMARY KEY, content " + bytes + "); INSERT INTO files VALUES (1, 'abc');" +
			"INSERT INTO t VALUES (1, 'gone', 1), (2, 'gone', 2), (3, 'gone', 3), (7, 'gone', 7); INSERT INTO bag VALUES (1), (9)")
		if server.Kind.IsPostgres() {
			d.exec("ALTER TABLE bag REPLICA IDENTITY FULL")
		}
		outputs := [][]string{
			{"--name", d.name + "a", "--to", kafka + "?tombstones=true", "--omit-nulls"},
			{"--name", d.name + "b", "--to", kafka + "?tombstones=true", "--format", "debezium", "--truncates", "emit", "--include-schema"},
			{"--name", d.name + "c", "--to", kafka + "?tombstones=true", "--format", "canal", "--truncates", "emit"},
			{"--to", t.TempDir(), "--decimals", "string", "--meta-prefix", "_", "--binary", "hex", "--include-before", "--include-transactions"},
		}
		deliver := func() {
			for _, flags := range outputs {
				d.deliver(flags...)
			}
		}
		deliver()
		d.exec("TRUNCATE t; TRUNCATE bag; INSERT INTO t VALUES (1, 'a', 1), (2, 'b', 2), (3, 'c', 3), (4, 'd', 4); UPDATE t SET op = NULL WHERE id = 1;" +
			"DELETE FROM t WHERE id = 2; UPDATE t SET id = 5 WHERE id = 3; DELETE FROM t WHERE id = 4; INSERT INTO t VALUES (4, 'again', 4.5);" +
			"INSERT INTO bag VALUES (1), (1), (2), (3), (NULL); UPDATE bag SET n = 1 WHERE n = 2; DELETE FROM bag WHERE n = 3")
		deliver()
		sendRecord(t, d.name+"a."+d.namespace()+".t", `{"id":99,"__op":"c","source_seq":9000000000000000}`, kgo.TryAbort)
		f.run("SET 'parallelism.default' = '2'")
		for n, flags := range outputs {
			f.run(fmt.Sprintf("CREATE DATABASE d%d; USE d%[1]d;", n) + bounded(d.schema(append(flags, "--for", "flink")...)))
			f.expect("SELECT * FROM t", "[[1 <nil> 1.00] [4 again 4.50] [5 c 3.00]]")
			f.expect("SELECT * FROM bag", "[[1] [1] [1] [<nil>]]")
		}
		f.expect("SELECT * FROM files", "[[1 YWJj]]")
		if isMySQL(server.Kind) {
			f.expect("SELECT `_before`.op, _changed_columns, _source_transaction_row FROM `t$records` WHERE _op = 'u'", "[[a [op] 1]]")
		}
		sendRecord(t, d.name+"a."+d.namespace()+".files", `{"id":1,"op":"u","source_seq":9000000000000000,"missing_columns":["content"]}`, kgo.TryCommit)
		f.fails("SELECT * FROM d0.files", "lacks columns")
		// The statements are older than these types.
		if server.Kind.IsPostgres() {
			d.exec("ALTER TABLE t ALTER " + odd + " TYPE DECIMAL(9,3); ALTER TABLE bag ALTER n TYPE DECIMAL(9,1)")
		} else {
			d.exec("ALTER TABLE t MODIFY " + odd + " DECIMAL(9,3); ALTER TABLE bag MODIFY n DECIMAL(9,1)")
		}
		d.exec("INSERT INTO t VALUES (6, 'wider', 0.125); INSERT INTO bag VALUES (0.5)")
		deliver()
		f.fails("SELECT * FROM t", "odd has a value that does not fit DECIMAL(5, 2)")
		f.fails("SELECT * FROM bag", "bag.n has a value with a fraction")
	})
}

func (d *database) namespace() string {
	if d.server.Kind.IsPostgres() {
		return "public"
	}
	return d.name
}

func sendRecord(t *testing.T, topic, value string, outcome kgo.TransactionEndTry) {
	client := kafkaClient(t, sharedKafka(t), kgo.TransactionalID("other "+topic))
	must(t, client.BeginTransaction())
	must(t, client.ProduceSync(t.Context(), &kgo.Record{Topic: topic, Value: []byte(value)}).FirstErr())
	must(t, client.EndTransaction(t.Context(), outcome))
}

// startJob has plainrow sql --for flink split a script, and starts both parts. The script's last statement is left running.
func (d *database) startJob(f *flink, script string) *process {
	folder := d.t.TempDir()
	run(d.t, "sql", "-f", d.script(script), "--for", "flink", "--name", d.name, "--to", "kafka://"+sharedKafka(d.t).Address, "--out", folder).records()
	pipeline := func(flags ...string) *process {
		p := prepare(d.t, append([]string{"run", "-c", filepath.Join(folder, "script.pipeline.yaml")}, flags...)...)
		p.Env = append(p.Env, "PLAINROW_PASSWORD="+testenv.Password)
		return p.start()
	}
	pipeline("--until", "caught-up").wait().records() // Flink fails on a topic that does not exist yet
	statements := splitScript(d.t, strings.Join(readLines(d.t, filepath.Join(folder, "script.flink.sql")), "\n"))
	f.run(strings.Join(statements[:len(statements)-1], ";\n"))
	f.send(statements[len(statements)-1])
	return pipeline()
}

// await follows the running statement until its rows are those wanted.
func (f *flink) await(rows *flinkRows, want string) {
	f.t.Helper()
	for fmt.Sprint(rows.sorted()) != want {
		if failure, ended := f.next(rows); ended {
			f.t.Fatalf("the job ended with %v, want %s: %s", *rows, want, failure)
		}
	}
}

// TestFlinkJoin runs a generated job beside random changes, and lets the database judge its result.
func TestFlinkJoin(t *testing.T) {
	eachServer(t, func(k testenv.Kind) bool { return oneMySQL(k) || k == testenv.Postgres }, func(t *testing.T, server *testenv.Server) {
		const query = "SELECT c.region, SUM(o.price * o.quantity), COUNT(*) FROM orders AS o JOIN customers AS c ON o.customer = c.id WHERE o.is_paid GROUP BY c.region"
		d, f, rng, flag := newDatabase(t, server), startFlink(t), random(7), "TINYINT"
		if server.Kind.IsPostgres() {
			flag = "BOOLEAN"
		}
		d.exec("CREATE TABLE customers (id INT PRIMARY KEY, region VARCHAR(9)); INSERT INTO customers VALUES (0, 'north'), (1, 'south'), (2, 'north');" +
			"CREATE TABLE orders (id BIGINT PRIMARY KEY, customer INT, price DECIMAL(20,2), quantity INT, is_paid " + flag + ");" +
			"INSERT INTO orders VALUES (0, 0, 123456789012345678.91, 3, TRUE)")
		p := d.startJob(f, "SET 'parallelism.default' = '2';"+d.declare("customers", "id INT, region STRING, PRIMARY KEY (id) NOT ENFORCED")+
			d.declare("orders", "id INT, customer BIGINT, price DECIMAL(20, 2), quantity INT, is_paid BOOLEAN, at_time AS PROCTIME()")+query)
		var rows flinkRows
		for round, next := 0, 3; round < 3; round++ {
			var changes strings.Builder
			for range 200 {
				next++
				order, customer, region := rng.IntN(next), rng.IntN(8), pick(rng, "north", "south", "east", "west")
				insert := fmt.Sprintf("INSERT INTO orders VALUES (%d, %d, %s.%s, %d, %t);", next, customer, randomDigits(rng, 17), randomDigits(rng, 2), rng.IntN(9), rng.IntN(4) > 0)
				changes.WriteString(pick(rng, insert, insert, insert, insert,
					fmt.Sprintf("UPDATE orders SET price = price + 0.01, customer = %d WHERE id %% 7 = %d;", customer, order%7),
					fmt.Sprintf("UPDATE orders SET is_paid = NOT is_paid WHERE id = %d;", order),
					fmt.Sprintf("UPDATE orders SET id = %d WHERE id = %d;", next, order),
					fmt.Sprintf("DELETE FROM orders WHERE id = %d;", order),
					fmt.Sprintf("UPDATE customers SET region = '%s' WHERE id = %d;", region, customer),
					fmt.Sprintf("DELETE FROM customers WHERE id IN (%d, %d); INSERT INTO customers VALUES (%[1]d, '%[3]s');", customer, rng.IntN(20), region)))
			}
			d.exec(changes.String())
			var want flinkRows
			for _, row := range d.rows(query) {
				want = append(want, []any{*row[0], *row[1], *row[2]})
			}
			if len(want) < 2 {
				t.Fatalf("the workload leaves only %v", want)
			}
			f.await(&rows, fmt.Sprint(want.sorted()))
		}
		p.signal(os.Interrupt).records()
	})
}

// TestFlinkWindow has a generated job keep a watermark, metadata and computed columns over two tables.
func TestFlinkWindow(t *testing.T) {
	eachServer(t, func(k testenv.Kind) bool { return k == testenv.Postgres }, func(t *testing.T, server *testenv.Server) {
		d, f := newDatabase(t, server), startFlink(t)
		d.exec(`CREATE TABLE sales (id INT PRIMARY KEY, amount numeric, sold timestamp, rate real, opens time);
			INSERT INTO sales VALUES (1, 1.5, '2024-01-01 10:00:01', 3.14, '08:00'), (2, 2, '2024-01-01 10:00:02', 1, '09:00'), (3, 4, '2024-01-01 10:00:03', 1, '10:00');
			CREATE TABLE sales_old (LIKE sales INCLUDING ALL); INSERT INTO sales_old VALUES (1, 10, '2024-01-01 10:00:04', 1, '07:00')`)
		p := d.startJob(f, d.declare("sales", `id INT, amount DECIMAL(5, 2), sold TIMESTAMP(3), rate DECIMAL(4, 3), opens TIME,
			twice AS amount * 2, tbl STRING METADATA FROM 'table_name' VIRTUAL, op_ts TIMESTAMP_LTZ(3) METADATA VIRTUAL, operation_type STRING,
			WATERMARK FOR sold AS sold - INTERVAL '5' SECOND`, "'table-name' = 'sales.*'")+
			`SELECT window_start, SUM(twice), MAX(rate), MAX(opens), MAX(tbl), MIN(op_ts), MAX(operation_type)
			FROM TABLE(TUMBLE(TABLE sales, DESCRIPTOR(sold), INTERVAL '1' MINUTE)) GROUP BY window_start, window_end`)
		d.exec("DELETE FROM sales WHERE id = 3; UPDATE sales SET amount = 3 WHERE id = 2;" +
			"INSERT INTO sales SELECT n, 1, '2024-01-01 10:02:00' FROM generate_series(10, 30) n; INSERT INTO sales_old SELECT * FROM sales WHERE id >= 10")
		var rows flinkRows
		f.await(&rows, "[[2024-01-01T10:00:00 29.00 3.140 09:00:00 sales_old 1970-01-01T00:00:00Z UPDATE]]")
		d.exec("TRUNCATE sales")
		if failure, _ := f.next(&rows); !strings.Contains(failure, "was truncated") {
			t.Errorf("after TRUNCATE, Flink has %v and says %s", rows, failure)
		}
		p.signal(os.Interrupt).records()
	})
}
