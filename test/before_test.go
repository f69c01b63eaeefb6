package test

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/plainrow/plainrow/internal/testenv"
)

// oldFieldsOf spells before and changed_columns alike, whichever reader has given the record.
func oldFieldsOf(t *testing.T, r record) string {
	var before map[string]any
	var changed []string
	for name, into := range map[string]any{"before": &before, "changed_columns": &changed} {
		text := r.field(name)
		_ = json.Unmarshal(r[name], &text) // CSV has JSON in a string
		if r[name] != nil {
			must(t, json.Unmarshal([]byte(text), into))
		}
	}
	for name, value := range before {
		if value == nil {
			delete(before, name)
		}
	}
	return fmt.Sprint(before, changed)
}

func TestOldRowsInEveryFormat(t *testing.T) {
	t.Parallel()
	eachServer(t, mainKinds, func(t *testing.T, server *testenv.Server) {
		d, folder := newDatabase(t, server), t.TempDir()
		d.exec(`CREATE TABLE t (id INT PRIMARY KEY, name TEXT, born DATE, n INT); CREATE TABLE partial (id INT PRIMARY KEY, a INT, b INT);
			INSERT INTO t VALUES (1, '张 "a"', '2024-02-29', NULL); INSERT INTO partial VALUES (1, 1, 1)`)
		d.logWholeRows("t")
		flags := []string{"--include-before", "--include-transactions", "--truncates", "emit"}
		formats := []string{"flat", "avro", "protobuf", "csv", "parquet", "canal"}
		for _, name := range formats {
			flags = append(flags, "--to", name+"="+filepath.Join(folder, name))
		}
		d.catchUp(flags...).expect()

		minimal, odd, partial := "", "infinity", "map[] []"
		if isMySQL(server.Kind) {
			minimal, odd, partial = "SET binlog_row_image = MINIMAL;", "0000-00-00", "map[id:1 missing_columns:[a b]] [a]"
			d.exec("SET sql_mode = ''; UPDATE t SET born = '0000-00-00', n = 5")
		} else {
			d.exec("UPDATE t SET born = 'infinity', n = 5")
		}
		for _, statement := range []string{"UPDATE t SET born = NULL", "UPDATE t SET id = 2", "TRUNCATE t", minimal + "UPDATE partial SET a = 2"} {
			d.exec(statement)
		}
		if r := d.catchUp(flags...); r.status != 0 || !strings.Contains(r.stderr, "the log lacks old values") {
			t.Fatalf("status %d: %s", r.status, r.stderr)
		}

		want := []string{
			"r null null map[] []", "u 1 true " + partial,
			"r null null map[] []",
			`u 1 true map[born:2024-02-29 id:1 name:张 "a"] [born n]`,
			`u 1 true map[id:1 n:5 name:张 "a" raw_values:map[born:` + odd + "]] [born]",
			"d 1 false map[] []", "c 2 true map[] []", "t 1 true map[] []",
		}
		for _, name := range formats[:5] {
			var got []string
			for _, r := range readAddedFields(t, name, filepath.Join(folder, name)) {
				place := r.text("source_transaction_row") + " " + r.text("source_transaction_last")
				if place == " " {
					place = "null null" // Protobuf leaves them out
				}
				got = append(got, r.text("op")+" "+place+" "+oldFieldsOf(t, r))
			}
			if !slices.Equal(got, want) {
				t.Errorf("%s has\n%s\nwant\n%s", name, strings.Join(got, "\n"), strings.Join(want, "\n"))
			}
		}

		checked := d.check(flags...)
		must(t, checked.Err())
		for _, name := range formats {
			d.expectVerdicts(filepath.Join(folder, name), nil, 1)
		}
		d.expectVerdicts(filepath.Join(folder, "flat"), flags[:2], 1)
		d.catchUp(flags[1:]...).fails(1, "--include-before was 'true'")
	})
}

// TestOldRowsThatTheLogLeavesOut has MySQL cascade an update, and PostgreSQL keep a large value out of the new row.
func TestOldRowsThatTheLogLeavesOut(t *testing.T) {
	t.Parallel()
	eachServer(t, mainKinds, func(t *testing.T, server *testenv.Server) {
		d, large := newDatabase(t, server), strings.Repeat("x", 10_000)
		d.exec(`CREATE TABLE p (id INT PRIMARY KEY); INSERT INTO p VALUES (1);
			CREATE TABLE c (id INT PRIMARY KEY, p INT, v TEXT, FOREIGN KEY (p) REFERENCES p (id) ON UPDATE CASCADE)`)
		if server.Kind.IsPostgres() {
			d.exec("ALTER TABLE c ALTER v SET STORAGE EXTERNAL, REPLICA IDENTITY FULL")
		}
		d.exec("INSERT INTO c VALUES (1, 1, '" + large + "')")
		flags := []string{"--include-before", "--tables", "c"}
		d.catchUp(flags...).expect(`{"op":"r","before":"<absent>","changed_columns":"<absent>"}`)
		d.exec("UPDATE p SET id = 2")
		d.catchUp(flags...).expect(`{"p":2,"before":{"id":1,"p":1,"v":"` + large + `"},"changed_columns":["p"]}`)
	})
}

func readAddedFields(t *testing.T, format, folder string) []record {
	if format == "flat" {
		return parseRecords(t, readDirectory(t, folder))
	}
	return readWithPython(t, format, folder)
}

// TestChangedColumnsThroughMasksAndQueries has a column for each method, whose masked values mislead in either way.
func TestChangedColumnsThroughMasksAndQueries(t *testing.T) {
	t.Parallel()
	key := newKey(t)
	const first = `"id":1,"n":1,"enc":"secret1","rnd":"secret1","hsh":"secret1","red":"secret1-tail","gone":"secret1",` +
		`"doc":{"r":"secret1","x":"secret1"},"p":"one","q":"other"`
	changed := func(old, now string, flags ...string) string {
		p := prepare(t, append([]string{"convert", "--include-before", "--key", "t=id", "--mask-key", key, "--mask", "enc",
			"--mask", "rnd=random", "--mask", "hsh=hash", "--mask", "red=redact", "--mask", "gone=drop"}, flags...)...)
		p.Stdin = strings.NewReader(`{"op":"u","source":{"db":"d","table":"t"},"before":{` + first + `},"after":{` +
			strings.Replace(first, old, now, 1) + "}}\n")
		r := p.start().wait()
		records := r.records()
		if len(records) != 1 || strings.Contains(r.stdout, "secret") || strings.Contains(r.stdout, "gone") {
			t.Fatalf("got %s", r.stdout)
		}
		return records[0].field("changed_columns")
	}
	members := []string{"--mask-json", "r=random", "--mask-json", "x=drop"}
	for _, c := range [][3]string{
		{`"n":1`, `"n":2`, `["n"]`},
		{`"enc":"secret1`, `"enc":"secret2`, `["enc"]`},
		{`"rnd":"secret1`, `"rnd":"secret2`, `["rnd"]`},
		{`"hsh":"secret1`, `"hsh":"secret2`, `["hsh"]`},
		{`"red":"secret1`, `"red":"secret2`, `["red"]`},
		{`"gone":"secret1`, `"gone":"secret2`, `[]`},
		{`"r":"secret1`, `"r":"secret2`, `["doc"]`},
	} {
		if got := changed(c[0], c[1], members...); got != c[2] {
			t.Errorf("%s: got %s, want %s", c[1], got, c[2])
		}
	}
	if got := changed(`"x":"secret1`, `"x":"secret2`, "--mask-json", "r", "--mask-json", "x=drop"); got != "[]" {
		t.Errorf("a dropped member: got %s", got)
	}
	query := slices.Concat(members, []string{"--types", "n=integer", "--types", "p|q=string", "--merge", "t=all.t",
		"--columns", "id, rnd AS a, red AS b, CASE WHEN n = 1 THEN p ELSE q END AS c"})
	if got := changed(`"red":"secret1`, `"red":"secret2`, query...); got != `["b"]` {
		t.Errorf("a query of a redacted column: got %s", got)
	}
	if got := changed(`"n":1`, `"n":2`, query...); got != `["c"]` {
		t.Errorf("a choice between unchanged columns: got %s", got)
	}
}

func TestAddedFieldsAreRefusedWhereTheyCannotBe(t *testing.T) {
	t.Parallel()
	const source = "mysql://nobody@127.0.0.1:1/shop" // it is never reached
	run(t, "convert", "--include-transactions").fails(2, "--include-transactions needs a database")
	run(t, "run", source, "--include-transactions", "--format", "canal").fails(2, "needs an output of records")
	run(t, "run", source, "--include-before", "--to", "postgres://nobody@127.0.0.1:1/copy").fails(2, "needs an output of records")
	run(t, "run", source, "--meta", "source_transaction_row").fails(2, "comes with --include-transactions")
}
