package test

import (
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/plainrow/plainrow/internal/testenv"
)

const (
	expressionRows = `SET time_zone = '+00:00';
CREATE TABLE e (id INT PRIMARY KEY, tiny TINYINT, i INT, j INT, b BIGINT, u BIGINT UNSIGNED, d DECIMAL(10,2), e DECIMAL(6,4), wide DECIMAL(38,18),
  x FLOAT, y DOUBLE, flag TINYINT, s VARCHAR(20), t VARCHAR(20), digits VARCHAR(20), doc TEXT, labels SET('a','b','c'),
  born DATE, seen DATETIME(6), paid TIMESTAMP(3) NULL, opens TIME) CHARACTER SET utf8mb4;
INSERT INTO e VALUES
 (1, 80, 17, 5, 9007199254740993, 18446744073709551615, 12.35, 0.0350, 12345678.123456789012345678, 1.1, 2.25, 1, 'Teapot', ' a,b 50% ', '12.345',
  '{"name":"A\\"b","sizes":[1,2.5],"inner":{"on":true}}', 'a,b', '2024-01-31', '2024-01-31 23:59:59.999999', '2024-03-09 07:30:00.120', '09:05:07'),
 (2, -7, -25, -3, -4000000000, 0, -7.50, -99.9999, -0.000000000000000005, -0.5, -1234.5678, 0, 'Straße 😀', 'a.bc', ' -7 ',
  '{"name":null,"sizes":[]}', '', '1969-12-31', '2024-11-03 01:30:00.500000', '2024-11-02 03:30:00.000', '23:59:59'),
 (3, 0, 0, 3, 0, 7, 0, 0.0001, 3, 0, 0.001, 1, '', '', '0', 'no JSON', 'c', '2000-02-29', '2024-03-10 02:30:00', '2024-02-01 03:00:00.000', '00:00:00');
INSERT INTO e (id) VALUES (4)`
	expressionColumns = `id INT, tiny TINYINT, i INT, j INT, b BIGINT, u DECIMAL(20, 0), d DECIMAL(10, 2), e DECIMAL(6, 4), wide DECIMAL(38, 18),
  x FLOAT, y DOUBLE, flag BOOLEAN, s STRING, t STRING, digits STRING, doc STRING, labels ARRAY<STRING>,
  born DATE, seen TIMESTAMP(6), paid TIMESTAMP_LTZ(3), opens TIME`
	expressionZone = "SET 'table.local-time-zone' = 'America/New_York'"
	// flinkResults has a line for each expression: it, a tab, and what Flink gave for each row.
	flinkResults = "testdata/sql/recorded-results.txt"
)

func readLines(t *testing.T, path string) []string {
	text, err := os.ReadFile(path)
	must(t, err)
	return strings.Split(strings.TrimSpace(string(text)), "\n")
}

func selectExpressions(expressions []string) string {
	query := "SELECT id"
	for n, expression := range expressions {
		query += fmt.Sprintf(",\n%s AS v%d", expression, n)
	}
	return query + " FROM e"
}

var zerosOfFraction = regexp.MustCompile(`(:\d\d)\.0*(Z?)$|(:\d\d\.\d*[1-9])0*(Z?)$`)

// equalsFlinks compares a value of a flat record with one that test/flink/Peer.java has printed.
func equalsFlinks(ours json.RawMessage, flinks any) bool {
	switch flinks := flinks.(type) {
	case float64:
		f, err := strconv.ParseFloat(string(ours), 64)
		return err == nil && f == flinks
	case []any:
		var items []json.RawMessage
		return json.Unmarshal(ours, &items) == nil && items != nil && slices.EqualFunc(items, flinks, equalsFlinks)
	case string:
		text := string(ours)
		if _ = json.Unmarshal(ours, &text); text == flinks { // what is not a string stays as it is spelt
			return string(ours) != "null"
		}
		trimmed := func(text string) string { return zerosOfFraction.ReplaceAllString(text, "$1$2$3$4") }
		return len(text) > 10 && text[10] == 'T' && trimmed(text) == trimmed(flinks)
	}
	return string(ours) == "null"
}

// TestExpressions expects the results that TestFlinkExpressions has from the real Flink.
func TestExpressions(t *testing.T) {
	t.Parallel()
	eachServer(t, isMySQL, func(t *testing.T, server *testenv.Server) {
		d, expressions, recorded := newDatabase(t, server), readLines(t, "testdata/sql/expressions.txt"), readLines(t, flinkResults)
		d.exec(expressionRows)
		records := d.sql(expressionZone + ";" + d.declare("e", expressionColumns) + selectExpressions(expressions)).records()
		if len(recorded) != len(expressions) || len(expressions) < 100 || len(records) != 4 {
			t.Fatalf("%d expressions, %d recorded results, %d rows", len(expressions), len(recorded), len(records))
		}
		for n, expression := range expressions {
			var want []any
			must(t, json.Unmarshal([]byte(strings.TrimPrefix(recorded[n], expression+"\t")), &want))
			for row, r := range records {
				if got := r[fmt.Sprint("v", n)]; !equalsFlinks(got, want[row]) {
					t.Errorf("%s in row %d is %s, but %#v in Flink", expression, row+1, got, want[row])
				}
			}
		}
	})
}
