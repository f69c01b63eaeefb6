package test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/plainrow/plainrow/internal/testenv"
)

// filterColumn has values in the server's SQL, and constants in ours.
type filterColumn struct {
	name, definition  string
	values, constants []string
}

func filterColumns(kind testenv.Kind) []filterColumn {
	list := func(text string) []string { return strings.Split(text, "|") }
	texts := list(`''|' '|'a'|'A'|'a '|'ab'|'á'|'ß'|'ss'|'€'|'it''s'|'%'|'b'`)
	wide := append(slices.Clone(texts), "'😀'", "'힣'", "'｡'")
	numbers := list("0|1|-1|2|70|1970|1.5|0.999999999999999999999|255|-129|1e0|TRUE|9007199254740993|9223372036854775807|" +
		"9223372036854775808|18446744073709551615|-9223372036854775808|0.1|-0.10")
	days := list("'1970-01-01'|'2024-02-29'|'2024-03-01'|'0001-01-01'|'9999-12-31'")
	moments := list("'1970-01-01 00:00:01'|'2024-02-29 23:59:59'|'2024-03-01 00:00:00'|'2038-01-19 03:14:07'")
	fine := append(slices.Clone(moments), "'2024-02-29 23:59:59.999999'", "'2024-03-01 00:00:00.4'")
	times := slices.Concat(days, fine, list("DATE '2024-03-01'|TIMESTAMP '2024-03-01 00:00:00.0000001'|'2050-01-01 00:00:00'"))
	columns := []filterColumn{
		{"big", "BIGINT", list("0|1|-1|2|9007199254740992|9007199254740993|9223372036854775807|-9223372036854775808"), numbers},
		{"price", "DECIMAL(65,30)", list("0|1|1.5|0.1|-0.1|0.999999999999999999999999999999|99999999999999999999999999999999999"), numbers},
		{"ratio", "FLOAT", list("0|0.1|1.5|16777217"), numbers},
		{"word", "VARCHAR(9)", wide, wide},
		{"padded", "CHAR(4)", texts, append(slices.Clone(texts), "'a   '")},
	}
	if kind.IsPostgres() {
		return append(columns, []filterColumn{
			{"is_on", "BOOLEAN", list("TRUE|FALSE"), list("TRUE|FALSE|1|0|0.5")},
			{"amount", "positive", list("1|2|70"), numbers},
			{"free", "NUMERIC", list("0|1.50|0.1000|1e30"), numbers},
			{"folded", "TEXT COLLATE caseless", wide, wide},
			{"mood", "mood", list("'b'|'a'|'A'"), texts},
			{"pair", "pair", list("'(,)'|'(1,)'|'(1,2)'"), list("'(,)'|'(1,2)'")},
			{"host", "INET", list("'10.0.0.1'|'9.0.0.0/8'"), list("'10.0.0.1'|'10.0.0.1/32'|'9'")},
			{"born", "DATE", days, times},
			{"seen", "TIMESTAMP(0)", moments, times},
			{"sent", "TIMESTAMPTZ", fine, times},
		}...)
	}
	return append(columns, []filterColumn{
		{"is_on", "TINYINT(1)", list("0|1"), list("TRUE|FALSE|1|0|2|0.5")},
		{"level", "TINYINT", list("0|1|2|-128"), numbers},
		{"huge", "BIGINT UNSIGNED", list("0|1|9223372036854775808|18446744073709551615"), numbers},
		{"bits", "BIT(64)", list("0|1|70|18446744073709551615"), numbers},
		{"vintage", "YEAR", list("0|1970|2001"), numbers},
		{"west", "VARCHAR(9) CHARACTER SET latin1", texts, wide},
		{"east", "VARCHAR(9) CHARACTER SET utf16", wide, wide},
		{"mood", "ENUM('b','a','1')", list("'b'|'a'|'1'"), append(slices.Clone(texts), "'1'", "'2'")},
		{"born", "DATE", append(slices.Clone(days), "'0000-00-00'"), times},
		{"seen", "DATETIME", append(slices.Clone(moments), "'0000-00-00'"), times},
		{"sent", "TIMESTAMP(6) NULL", append(slices.Clone(fine), "0"), times},
	}...)
}

func randomFilter(rng *rand.Rand, columns []filterColumn, depth int) string {
	if depth > 0 {
		form := pick(rng, "(%s) AND (%s)", "(%s) OR (%s)", "NOT ((%s) AND (%s))", "NOT ((%s) OR (%s))", "(%s) IS NOT TRUE AND (%s)")
		return fmt.Sprintf(form, randomFilter(rng, columns, depth-1), randomFilter(rng, columns, depth-1))
	}
	c := pick(rng, columns...)
	a, b := pick(rng, c.constants...), pick(rng, c.constants...)
	op, not := pick(rng, " = ", " <> ", " < ", " <= ", " > ", " >= "), pick(rng, " ", " NOT ")
	return pick(rng, c.name+op+a, c.name+op+a, a+op+c.name, c.name+not+"IN ("+a+", "+b+")", c.name+not+"BETWEEN "+a+" AND "+b,
		pick(rng, c.name+" IS"+not+"NULL", not+"is_on", "word"+not+"LIKE 'a%'", "padded LIKE 'a _%'"))
}

func createFilterRows(d *database, rng *rand.Rand, columns []filterColumn) {
	const rows = 120
	setUp := "SET sql_mode = '', time_zone = '+00:00';"
	if d.server.Kind.IsPostgres() {
		setUp = `SET TimeZone = 'UTC'; CREATE DOMAIN positive AS INT CHECK (VALUE > 0); CREATE TYPE mood AS ENUM ('b', 'a', 'A');
			CREATE TYPE pair AS (x INT, y INT);`
		collation := "(provider = icu, locale = 'und-u-ks-level1', deterministic = false)"
		if d.server.Kind == testenv.Postgres14 {
			collation = `FROM "C"` // this build has no ICU
		}
		setUp += "CREATE COLLATION caseless " + collation + ";"
	}
	var definitions, tuples []string
	for _, c := range columns {
		definitions = append(definitions, c.name+" "+c.definition)
	}
	for id := range rows {
		values := []string{strconv.Itoa(id)}
		for _, c := range columns {
			values = append(values, pick(rng, append(slices.Clone(c.values), "NULL")...))
		}
		tuples = append(tuples, "("+strings.Join(values, ", ")+")")
	}
	d.exec(setUp + "CREATE TABLE all_rows (id INT NOT NULL, " + strings.Join(definitions, ", ") + "); INSERT INTO all_rows VALUES " + strings.Join(tuples, ", "))
}

var summedRecords = regexp.MustCompile(`msg=\w+ .*records=(\d+)`)

// rowsFromServer is the count in the last line of the log, which is taken before --where.
func rowsFromServer(r result) int {
	r.t.Helper()
	found := summedRecords.FindStringSubmatch(r.stderr)
	if found == nil {
		r.t.Fatalf("no sum in %s", r.stderr)
	}
	count, err := strconv.Atoi(found[1])
	must(r.t, err)
	return count
}

// TestPushedConditionsChangeNoResult gives each of many equal tables a condition, as it is and inside an IF, which no server gets.
func TestPushedConditionsChangeNoResult(t *testing.T) {
	t.Parallel()
	eachServer(t, anyKind, func(t *testing.T, server *testenv.Server) {
		d, rng, columns := newDatabase(t, server), random(21), filterColumns(server.Kind)
		createFilterRows(d, rng, columns)
		const tables = 40
		for n := range tables {
			key := pick(rng, " (PRIMARY KEY (id))", " (PRIMARY KEY (id))", "")
			if server.Kind.IsPostgres() {
				d.exec(fmt.Sprintf("CREATE TABLE t%d AS TABLE all_rows; ALTER TABLE t%[1]d REPLICA IDENTITY FULL", n))
				if key != "" {
					d.exec(fmt.Sprintf("ALTER TABLE t%d ADD PRIMARY KEY (id)", n))
				}
			} else {
				d.exec(fmt.Sprintf("SET sql_mode = ''; CREATE TABLE t%d%s SELECT * FROM all_rows", n, key))
			}
		}
		read := func(conditions []string, form string) (ids map[string][]string, sent int) {
			var entries []map[string]any
			for n, condition := range conditions {
				entries = append(entries, map[string]any{"tables": []string{fmt.Sprint("t", n)}, "where": fmt.Sprintf(form, condition), "columns": "id"})
			}
			text, err := json.Marshal(map[string]any{"per-table": entries})
			must(t, err)
			file := filepath.Join(t.TempDir(), "pipeline.yaml")
			must(t, os.WriteFile(file, text, 0o600))
			r := run(t, "run", d.url(), "-c", file, "--start", "snapshot", "--tables", `t\d+`, "--zero-dates", "null", "--meta", "source_table")
			ids = map[string][]string{}
			for _, row := range r.records() {
				ids[row.text("source_table")] = append(ids[row.text("source_table")], row.text("id"))
			}
			return ids, rowsFromServer(r)
		}
		for range max(1, *rounds/8) {
			var conditions []string
			for range tables {
				conditions = append(conditions, randomFilter(rng, columns, pick(rng, 0, 0, 0, 1, 2)))
			}
			pushed, fewer := read(conditions, "%s")
			ours, all := read(conditions, "IF(%s, TRUE, FALSE)")
			for n, condition := range conditions {
				if table := fmt.Sprint("t", n); !slices.Equal(pushed[table], ours[table]) {
					t.Errorf("%s gives the rows %v, and must give %v", condition, pushed[table], ours[table])
				}
			}
			if fewer >= all || len(ours) == 0 {
				t.Errorf("the server sent %d of %d rows, for %d tables with results", fewer, all, len(ours))
			}
		}
	})
}

// TestTheServerFiltersASnapshot reads a table whose first ranges have no wanted row.
func TestTheServerFiltersASnapshot(t *testing.T) {
	t.Parallel()
	eachServer(t, anyKind, func(t *testing.T, server *testenv.Server) {
		d := newDatabase(t, server)
		d.exec(`CREATE TABLE digits (n INT PRIMARY KEY); INSERT INTO digits VALUES (0), (1), (2), (3), (4), (5), (6), (7), (8), (9);
			CREATE TABLE t (id INT PRIMARY KEY, region VARCHAR(9), email VARCHAR(20), born DATE);
			INSERT INTO t SELECT a.n * 1000 + b.n * 100 + c.n * 10 + e.n, 'us', 'a@b', '2000-01-01' FROM digits a, digits b, digits c, digits e;
			UPDATE t SET region = 'eu' WHERE id IN (9000, 9999); UPDATE t SET region = 'EU' WHERE id = 9500`)
		snapshot := func(flags ...string) result {
			return run(t, append([]string{"run", d.url(), "--start", "snapshot", "--tables", "t"}, flags...)...)
		}
		expectSent := func(r result, want int) {
			t.Helper()
			r.expect(`{"id":9000}`, `{"id":9999}`)
			if sent := rowsFromServer(r); sent != want {
				t.Errorf("the server sent %d rows, want %d", sent, want)
			}
		}
		expectSent(snapshot("--where", "region = 'eu'"), 2)

		options := "'connector' = 'mysql-cdc'"
		if server.Kind.IsPostgres() {
			options = "'connector' = 'postgres-cdc', 'schema-name' = 'public'"
		}
		host, port, _ := strings.Cut(server.Address, ":")
		script := fmt.Sprintf(`CREATE TABLE t (id BIGINT, region STRING) WITH (%s, 'hostname' = '%s', 'port' = '%s', 'username' = '%s',
			'password' = '%s', 'database-name' = '%s', 'table-name' = 't');
			CREATE TABLE other (id BIGINT) WITH ('connector' = 'filesystem', 'path' = '%s', 'format' = 'json');
			SELECT id FROM t WHERE region = 'eu';`, options, host, port, testenv.User, testenv.Password, d.name, t.TempDir())
		file := filepath.Join(t.TempDir(), "script.sql")
		must(t, os.WriteFile(file, []byte(script+"INSERT INTO other SELECT id FROM t WHERE id < 5"), 0o600))
		expectSent(run(t, "sql", "--start", "snapshot", "-f", file), 7)

		// What a row would tell the user must not be hidden with that row.
		key := filepath.Join(t.TempDir(), "key")
		run(t, "keygen", key)
		expectSent(snapshot("--mask-key", key, "--where", "id IN (9000, 9999)"), 2)
		snapshot("--mask-key", key, "--mask", "born", "--where", "born > '2030-01-01'").fails(1, "masked")
		raws := []string{"0000-00-00", "2000-00-15", "2000-02-30", "0000-01-01"}
		lax := "SET sql_mode = 'ALLOW_INVALID_DATES';"
		if server.Kind.IsPostgres() {
			raws, lax = []string{"-infinity", "0044-03-15 BC"}, ""
		}
		for _, raw := range raws {
			d.exec(lax + "UPDATE t SET born = '" + raw + "' WHERE id = 5")
			snapshot("--where", "born > '2030-01-01'").fails(1, "not a DATE")
		}
	})
}

// TestARowMovesIntoTheFilterAfterItsRead changes rows between a range's query and the end of its window.
func TestARowMovesIntoTheFilterAfterItsRead(t *testing.T) {
	t.Parallel()
	eachServer(t, func(k testenv.Kind) bool { return isMySQL(k) && mainKinds(k) }, func(t *testing.T, server *testenv.Server) {
		for _, image := range []string{"FULL", "MINIMAL"} {
			d := newDatabase(t, server)
			d.exec("CREATE TABLE t (id INT PRIMARY KEY, n INT, other INT); INSERT INTO t VALUES (1, 0, 7), (2, 1, 8), (3, 0, 9)")
			proxy, err := testenv.NewProxy(server.Address)
			must(t, err)
			t.Cleanup(func() { _ = proxy.Close() })
			read, endWindow := make(chan struct{}), make(chan struct{})
			query := &testenv.Trap{Request: regexp.MustCompile("CASE WHEN .*`n`"), Release: read}
			logEnd := &testenv.Trap{Request: regexp.MustCompile("SHOW (BINARY LOG|MASTER) STATUS"), Release: endWindow}
			proxy.SetTrap(query)
			url := strings.Replace(d.url(), server.Address, proxy.Address(), 1) + "?ssl-mode=disabled"
			p := start(t, "run", url, "--until", "caught-up", "--parallelism", "1", "--where", "n = 1")
			p.await(query.HasSprung)
			proxy.SetTrap(logEnd)
			close(read)
			p.await(logEnd.HasSprung)
			d.exec("SET binlog_row_image = " + image + "; UPDATE t SET n = 1 - n WHERE id < 3")
			close(endWindow)
			p.wait().expect(`{"id":1,"n":1,"other":7,"op":"r"}`)
		}
	})
}
