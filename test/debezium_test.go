package test

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/big"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/plainrow/plainrow/internal/testenv"
)

// differences is testdata/*/debezium.txt: for each way of comparing, the cases that are known to differ.
type differences map[string][]string

func readDifferences(t *testing.T, kind testenv.Kind) differences {
	known := differences{}
	for line := range strings.Lines(readCases(t, kind, "debezium.txt")) {
		if parts := strings.Split(strings.TrimSpace(line), " | "); len(parts) == 4 && line[0] != '#' {
			for way := range strings.FieldsSeq(parts[0]) {
				known[way] = append(known[way], parts[1]+" | "+parts[2])
			}
		}
	}
	return known
}

// judge fails on a case that differs and is not listed, and on one that is listed and does not differ.
func (known differences) judge(t *testing.T, way string, cases [][]string, got, want map[string][]string) {
	t.Helper()
	for n, parts := range cases {
		table, name := fmt.Sprint("t", n), parts[0]+" | "+parts[1]
		if same := slices.Equal(got[table], want[table]); same == slices.Contains(known[way], name) || len(want[table]) == 0 {
			t.Errorf("%s %s | %s | listed as differing: %t%s", way, known["way"], name, same, firstDifference(got[table], want[table]))
		}
	}
}

// meaning spells JSON so that only its content counts: numbers by value, and JSON inside strings likewise.
func meaning(text []byte) string {
	var out strings.Builder
	decoder := json.NewDecoder(strings.NewReader(string(text)))
	decoder.UseNumber()
	for token, err := decoder.Token(); err == nil; token, err = decoder.Token() {
		switch v := token.(type) {
		case json.Number:
			exact, _ := new(big.Rat).SetString(string(v))
			out.WriteString(exact.RatString() + " ")
		case string:
			if strings.IndexAny(v, "[{") == 0 && json.Valid([]byte(v)) {
				v = meaning([]byte(v))
			}
			fmt.Fprintf(&out, "%q ", v)
		default:
			fmt.Fprint(&out, v, " ")
		}
	}
	return out.String()
}

// valuesByTable reduces flat records to their column v.
func valuesByTable(records []record) map[string][]string {
	all := map[string][]string{}
	for _, r := range records {
		all[r.text("source_table")] = append(all[r.text("source_table")], meaning(r["v"])+meaning(r["raw_values"]))
	}
	return all
}

func convert(t *testing.T, input string, flags ...string) result {
	t.Helper()
	p := prepare(t, append([]string{"convert"}, flags...)...)
	p.Stdin = strings.NewReader(input)
	return p.start().wait()
}

// TestOwnDebeziumOutputConvertsBack sends every type out as Debezium's events and Canal's messages, and back in.
func TestOwnDebeziumOutputConvertsBack(t *testing.T) {
	t.Parallel()
	eachServer(t, func(k testenv.Kind) bool { return k == testenv.MySQL || k == testenv.Postgres }, func(t *testing.T, server *testenv.Server) {
		d, folder, canal := newDatabase(t, server), t.TempDir(), t.TempDir()
		cases, before, after := valueCases(d)
		var records []record
		for _, statements := range []string{before, after} {
			d.exec(statements)
			records = append(records, d.catchUp("--to", "-", "--to", "debezium="+folder, "--to", "canal="+canal,
				"--include-schema", "--include-keys").records()...)
		}
		back := convert(t, readDirectory(t, folder), "--catalog", d.url()).records()
		readDifferences(t, server.Kind).judge(t, "back", cases, valuesByTable(back), valuesByTable(records))

		if server.Kind.IsPostgres() {
			return // Canal's messages have only MySQL's types
		}
		got := valuesByTable(convert(t, readDirectory(t, canal), "--time-zone", "UTC").records())
		for n, parts := range cases {
			table := fmt.Sprint("t", n)
			if want := valuesByTable(records)[table]; fmt.Sprint(got[table]) != fmt.Sprint(want) {
				t.Errorf("%s | %s comes back from Canal's format as %.300v, want %.300v", parts[0], parts[1], got[table], want)
			}
		}
	})
}

// TestRecordedEvents converts what the real Debezium wrote, in the layouts that people save it in.
func TestRecordedEvents(t *testing.T) {
	t.Parallel()
	for _, family := range []string{"mysql", "postgres"} {
		events, err := os.ReadFile(filepath.Join("testdata", family, "recorded-events.txt"))
		must(t, err)
		expected, err := os.ReadFile(filepath.Join("testdata", family, "recorded-records.jsonl"))
		must(t, err)
		var values, indented []string
		for line := range strings.Lines(string(events)) {
			_, value, _ := strings.Cut(strings.TrimSpace(line), "\t")
			pretty, err := json.MarshalIndent(json.RawMessage(value), "", "\t")
			must(t, err)
			values, indented = append(values, value), append(indented, string(pretty))
		}
		for name, input := range map[string]string{
			"keys": string(events), "lines": strings.Join(values, "\n"), "joined": strings.Join(values, ""),
			"Windows": "\ufeff" + strings.Join(values, "\r\n\r\n"), "indented": strings.Join(indented, "\n"), "array": "[" + strings.Join(indented, ",\n") + "]",
		} {
			got, want := convert(t, input).records(), parseRecords(t, string(expected))
			if !slices.EqualFunc(got, want, func(a, b record) bool {
				return !slices.ContainsFunc(slices.Collect(maps.Keys(b)), func(name string) bool { return canonical(a.field(name)) != canonical(b.field(name)) })
			}) {
				t.Errorf("%s as %s: the %d records differ from the %d recorded", family, name, len(got), len(want))
			}
		}
	}
}

func TestDebeziumEnvelope(t *testing.T) {
	t.Parallel()
	eachServer(t, isMySQL, func(t *testing.T, server *testenv.Server) {
		d := newDatabase(t, server)
		d.exec(`CREATE TABLE t (id INT PRIMARY KEY, is_open TINYINT, is_paid TINYINT, price DECIMAL(5,2), day DATE);
			INSERT INTO t VALUES (1, 1, 1, 1.50, NULL)`)
		flags := []string{"--format", "debezium", "--include-schema-changes", "--boolean", "is_paid"}
		const row = `{"id":1,"is_open":1,"is_paid":true,"price":1.50,"day":null}`
		d.catchUp(flags...).expect(`{"before":null,"after":` + row + `,"op":"r"}`)
		d.exec("SET sql_mode = ''; UPDATE t SET day = '0000-00-00'; ALTER TABLE t DROP price")
		d.catchUp(flags...).expect(
			`{"before":`+row+`,"after":`+row+`,"raw_values":{"day":"0000-00-00"}}`,
			`{"databaseName":"`+d.name+`","ddl":"ALTER TABLE t DROP price"}`)
		d.exec("TRUNCATE t")
		d.catchUp(flags...).fails(1, "--truncates")
		d.catchUp(append(flags, "--truncates", "emit")...).expect(`{"op":"t","before":null,"after":null}`)

		d.state = t.TempDir()
		flags = []string{"--format", "debezium", "--truncates", "skip", "--include-keys"}
		d.catchUp(flags...).expect()
		d.exec("TRUNCATE t; INSERT INTO t VALUES (2, 0, 0, NULL); DELETE FROM t")
		lines := strings.Split(d.catchUp(flags...).stdout, "\n")
		if len(lines) != 4 || !strings.HasPrefix(lines[1], `{"id":2}	{"before":{"id":2,`) || lines[2] != `{"id":2}	null` {
			t.Errorf("got %q", lines)
		}
	})
}

func firstDifference(got, want []string) string {
	a, b := strings.Join(got, "\n"), strings.Join(want, "\n")
	at := 0
	for at < min(len(a), len(b)) && a[at] == b[at] {
		at++
	}
	at = max(0, at-20)
	return fmt.Sprintf("; got %.90q, want %.90q", a[at:], b[at:])
}
