//go:build peers

package test

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math/big"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/plainrow/plainrow/internal/base/geometry"
	"github.com/plainrow/plainrow/internal/testenv"
)

// TestFlinkTypes has Flink read a table with a column for each line of types.txt, through the generated statements.
func TestFlinkTypes(t *testing.T) {
	eachServer(t, func(k testenv.Kind) bool { return oneMySQL(k) || k == testenv.Postgres }, func(t *testing.T, server *testenv.Server) {
		d, f := newDatabase(t, server), startFlink(t)
		cases, _, _ := valueCases(d)
		columns, values, mode := "", "", ""
		for n, c := range cases {
			columns, values = columns+fmt.Sprintf(", v%d %s", n, c[0]), values+", "+c[1]
		}
		if isMySQL(server.Kind) {
			mode = "SET sql_mode = 'ALLOW_INVALID_DATES';"
		}
		d.exec(mode + "CREATE TABLE a (id INT PRIMARY KEY, n INT" + columns + "); INSERT INTO a VALUES (1, 0" + values + "), (3, 0" + values + ")")
		to := "kafka://" + sharedKafka(t).Address
		outputs := []string{"--name", d.name, "--to", "flat=" + to + "?topic={name}.flat", "--to", "debezium=" + to + "?topic={name}.debezium"}
		d.deliver(outputs...)
		d.exec(mode + "INSERT INTO a VALUES (2, 0" + values + "); UPDATE a SET n = 1 WHERE id = 2; DELETE FROM a WHERE id = 3; INSERT INTO a VALUES (4, 0" + strings.Repeat(", NULL", len(cases)) + ")")
		d.deliver(outputs...)
		for i, format := range []string{"flat", "debezium"} {
			statements := d.schema("--for", "flink", "--name", d.name, "--to", outputs[3+2*i])
			if strings.Contains(statements, "ignore-parse-errors") {
				t.Fatal("the statements ignore errors")
			}
			f.run("CREATE DATABASE " + format + "; USE " + format + ";" + bounded(statements))
			f.checkTypes(format, cases)
		}
	})
}

// checkTypes reads each value from the rows, or from raw_values if the rows must fail on it.
func (f *flink) checkTypes(format string, cases [][]string) {
	var typed, unfit []int
	for n := range cases {
		if fitsFlink(format, cases[n]) {
			typed = append(typed, n)
		} else {
			unfit = append(unfit, n)
		}
	}
	query := "SELECT id"
	for _, n := range typed {
		query += fmt.Sprint(", v", n)
	}
	rows := f.run(query + " FROM a")
	if len(rows) != 3 || rows[1][0] != "2" || slices.ContainsFunc(rows[2][1:], func(v any) bool { return v != nil }) {
		f.t.Fatalf("%s: the rows are %v", format, rows)
	}
	for i, n := range typed {
		for _, row := range rows[:2] {
			if !isExact(format, cases[n], row[i+1]) {
				f.t.Errorf("%s: %s is %#v, want %s", format, cases[n][0], row[i+1], cases[n][2:])
			}
		}
	}
	f.checkUnfit(format, cases, unfit)
}

// checkUnfit finds each value whole in the records, and sees that the rows do not pass it for NULL.
func (f *flink) checkUnfit(format string, cases [][]string, unfit []int) {
	query, path := "SELECT 0", map[string]string{"debezium": "`after`."}[format]
	for _, n := range unfit {
		query += fmt.Sprintf(", COALESCE(raw_values['v%d'], CAST(%sv%[1]d AS STRING))", n, path)
	}
	row, tried := f.run(query + " FROM `a$records` WHERE op = 'u'")[0], map[string]bool{}
	for i, n := range unfit {
		c := cases[n]
		want := strings.Trim(c[len(c)-1], `"`)
		if format == "debezium" {
			want = cmp.Or(debeziumInfinities[c[0]+" "+want], want)
		}
		if got := fmt.Sprint(row[1+i]); strings.ReplaceAll(got, ", ", ",") != want {
			f.t.Errorf("%s: %s is %s, want %s", format, c[0], got, want)
		}
		if kind, _, _ := strings.Cut(c[0], "("); !tried[kind] {
			message := "plainrow: "
			if format == "flat" && len(c) == 3 {
				message = "For input string: '[1,2]'"
			}
			tried[kind] = true
			f.fails(fmt.Sprintf("SELECT v%d FROM a", n), message)
		}
	}
}

var debeziumInfinities = map[string]string{
	"date infinity": "2146033979", "date -infinity": "-2147472691", "timestamp infinity": "9223372036854775807", "timestamp -infinity": "-9223372036854775808",
}

// fitsFlink is false of a raw value, unless its column is text in Flink, and of an array with more dimensions.
func fitsFlink(format string, c []string) bool {
	switch {
	case len(c) > 3:
		return strings.HasPrefix(strings.ToLower(c[0]), "json") || c[0] == "numeric"
	case c[0] == "interval":
		return format == "flat" || !strings.Contains(c[2], "Y")
	}
	return !strings.HasPrefix(c[2], "[[")
}

// isExact compares with the flat value of a case, once Debezium's own spellings are undone.
func isExact(format string, c []string, got any) bool {
	declaration, want := strings.ToLower(c[0]), json.RawMessage(c[2])
	text, _ := got.(string)
	var wantText string
	_ = json.Unmarshal(want, &wantText) // only some values are strings
	switch is := func(name string) bool { return strings.HasPrefix(declaration, name) }; {
	case len(c) > 3:
		return text == c[3]
	case declaration == "jsonb[]":
		return sameDocument(want, fmt.Sprint(got))
	case is("json"), is("hstore"):
		return sameDocument(want, text)
	case format == "flat":
	case is("set"):
		got = []any{}
		for label := range strings.SplitSeq(text, ",") {
			if text != "" {
				got = append(got.([]any), label)
			}
		}
	case is("bit") && declaration != "bit(1)":
		data, _ := base64.StdEncoding.DecodeString(text)
		slices.Reverse(data)
		n := new(big.Int).SetBytes(data)
		return n.String() == c[2] || fmt.Sprintf("%0*b", len(wantText), n) == wantText
	case is("point"), is("geometry"):
		srid, data := geometry.Binary([]byte(wantText))
		return fmt.Sprint(got) == strings.Replace(fmt.Sprint([]any{base64.StdEncoding.EncodeToString(data), srid}), " 0]", " <nil>]", 1)
	case is("interval"):
		length, _ := time.ParseDuration(strings.ToLower(strings.TrimPrefix(wantText, "PT")))
		return text == fmt.Sprint(length.Microseconds())
	case declaration == "time", is("time("):
		length, _ := time.ParseDuration(strings.Replace(strings.Replace(wantText, ":", "h", 1), ":", "m", 1) + "s")
		return text == fmt.Sprint(length.Microseconds()) || declaration == "time(0)" && text == fmt.Sprint(length.Milliseconds())
	}
	return equalsFlinks(want, got)
}

// sameDocument compares numbers by their exact values.
func sameDocument(a []byte, b string) bool {
	var exact func(any) any
	exact = func(v any) any {
		switch v := v.(type) {
		case json.Number:
			n, _ := new(big.Rat).SetString(string(v))
			return [1]string{n.String()}
		case []any:
			for i := range v {
				v[i] = exact(v[i])
			}
		case map[string]any:
			for name := range v {
				v[name] = exact(v[name])
			}
		}
		return v
	}
	var documents [2]any
	for i, text := range [][]byte{a, []byte(b)} {
		decoder := json.NewDecoder(bytes.NewReader(text))
		if decoder.UseNumber(); decoder.Decode(&documents[i]) != nil {
			return false
		}
	}
	return reflect.DeepEqual(exact(documents[0]), exact(documents[1]))
}
