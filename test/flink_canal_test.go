//go:build peers

package test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/plainrow/plainrow/internal/testenv"
)

// TestFlinkReadsCanal has Flink read a table with a column for each line of types.txt: with its own canal-json,
// and through the generated statements.
func TestFlinkReadsCanal(t *testing.T) {
	eachServer(t, func(k testenv.Kind) bool { return oneMySQL(k) || k == testenv.Postgres }, func(t *testing.T, server *testenv.Server) {
		d, f, broker := newDatabase(t, server), startFlink(t), sharedKafka(t).Address
		cases, _, _ := valueCases(d)
		columns, values, mode := "", "", ""
		for n, c := range cases {
			columns, values = columns+fmt.Sprintf(", v%d %s", n, c[0]), values+", "+c[1]
		}
		if isMySQL(server.Kind) {
			mode = "SET sql_mode = 'ALLOW_INVALID_DATES';"
		}
		d.exec(mode + "CREATE TABLE a (id INT PRIMARY KEY, n INT" + columns + "); INSERT INTO a VALUES (1, 0" + values + "), (3, 0" + values + ")")
		d.logWholeRows("a")
		flags := []string{"--name", d.name, "--format", "canal", "--to", "kafka://" + broker + "?topic={name}.canal&tombstones=true"}
		d.deliver(flags...)
		d.exec(mode + "INSERT INTO a VALUES (2, NULL" + values + "); UPDATE a SET n = 1 WHERE id = 2; UPDATE a SET n = NULL WHERE id = 1;" +
			"DELETE FROM a WHERE id = 3; INSERT INTO a VALUES (5, 0" + strings.Repeat(", NULL", len(cases)) + "); UPDATE a SET id = 4 WHERE id = 5")
		d.deliver(flags...)
		f.run(bounded(d.schema(append(flags, "--for", "flink")...)))

		var selected, typesOf []string
		for n, c := range cases {
			selected = append(selected, fmt.Sprint("v", n))
			if len(c) > 3 {
				selected[n] = "0" // a query of a raw value fails
			}
		}
		for _, column := range selected {
			typesOf = append(typesOf, "TYPEOF("+column+")")
		}
		types := f.run("SELECT " + strings.Join(typesOf, ", ") + " FROM a")[0]
		declared, native := "id INT, n INT", "id, n"
		for n, c := range cases {
			name := fmt.Sprint("v", n)
			kind, value := inCanalJSON(name, types[n].(string), c)
			declared, native = declared+", "+name+" "+kind, native+", "+value
		}
		f.run(fmt.Sprintf("SET 'table.local-time-zone' = 'UTC'; CREATE TABLE native (%s) WITH ('connector' = 'kafka', 'topic' = '%s.canal', "+
			"'properties.bootstrap.servers' = '%s', 'scan.startup.mode' = 'earliest-offset', 'scan.bounded.mode' = 'latest-offset', "+
			"'format' = 'canal-json')", declared, d.name, broker))
		checkCanalRows(t, "canal-json", cases, f.run("SELECT "+native+" FROM native"))
		f.run("SET 'table.local-time-zone' = 'America/New_York'")
		checkCanalRows(t, "generated", cases, f.run("SELECT id, n, "+strings.Join(selected, ", ")+" FROM a"))
	})
}

// inCanalJSON declares a column of some type as docs/canal.md says, and gives what makes that type of it.
func inCanalJSON(name, kind string, c []string) (declared, value string) {
	switch {
	case len(c) > 3:
		return "STRING", name
	case kind == "BYTES":
		return "STRING", "ENCODE(" + name + ", 'ISO-8859-1')"
	case strings.HasPrefix(kind, "TIMESTAMP_LTZ"):
		return strings.Replace(kind, "_LTZ", "", 1), "CAST(" + name + " AS " + kind + ")"
	case kind == "BOOLEAN" && strings.HasPrefix(strings.ToLower(c[0]), "bit"):
		return "TINYINT", name + " = 1"
	}
	return kind, name
}

func checkCanalRows(t *testing.T, reader string, cases [][]string, rows flinkRows) {
	var heads []string
	for _, row := range rows {
		heads = append(heads, fmt.Sprint(row[:2]))
	}
	if !slices.Equal(heads, []string{"[1 <nil>]", "[2 1]", "[4 0]"}) {
		t.Fatalf("%s: the rows are %v", reader, heads)
	}
	for n, c := range cases {
		if len(c) > 3 && reader == "generated" {
			continue
		}
		if got := rows[2][2+n]; got != nil {
			t.Errorf("%s: NULL of %s is %#v", reader, c[0], got)
		}
		for _, row := range rows[:2] {
			if !isExactInCanal(c, row[2+n]) {
				t.Errorf("%s: %s is %#v, want %s", reader, c[0], row[2+n], c[2:])
			}
		}
	}
}

// isExactInCanal allows for the arrays that are text.
func isExactInCanal(c []string, got any) bool {
	text, _ := got.(string)
	switch {
	case len(c) > 3:
		return text == c[3]
	case strings.HasPrefix(strings.ToLower(c[0]), "set"):
		var labels []string
		return json.Unmarshal([]byte(c[2]), &labels) == nil && text == strings.Join(labels, ",")
	case strings.HasPrefix(c[2], "["):
		return sameDocument([]byte(c[2]), text)
	}
	return isExact("flat", c, got)
}
