package readback

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"strings"
	"testing"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/base/decimal"
)

func FuzzCSVAgreesWithEncodingCSV(f *testing.F) {
	f.Add("a", "\"b,\r\n\"\"")
	f.Fuzz(func(t *testing.T, first, second string) {
		var written bytes.Buffer
		if err := csv.NewWriter(&written).WriteAll([][]string{{first, second}}); err != nil {
			t.Fatal(err)
		}
		cells, err := csvRows{Reader: bufio.NewReader(&written)}.next()
		if err != nil || len(cells) != 2 {
			t.Fatal(cells, err)
		}
		for i, want := range []string{first, second} {
			if got, _ := spelling(cells[i]); got != want {
				t.Errorf("got %q, want %q", got, want)
			}
		}
	})
}

// FuzzFile reads one value under every type. A damaged output may fail, but not panic.
func FuzzFile(f *testing.F) {
	const event = `{"before":null,"source":{},"op":"c","ts_us":1,"after":{"v":`
	const message = `{"old":null,"isDdl":false,"mysqlType":{},"sqlType":{},"pkNames":null,"type":"INSERT","data":[{"v":`
	for _, value := range []string{`1`, `"AA=="`, `[[1],null]`, `{"scale":1,"value":"AQ=="}`, `{"wkb":"AQE="}`, `"-1:02:03.5"`} {
		f.Add(`{"op":"c","v":`+value+"}\n", false)
		f.Add(event+value+"}}\n", false)
		f.Add(message+value+"}]}\n", false)
	}
	f.Add("v,op,raw_values\r\n\"'=\",c,\"{\"\"v\"\":\"\"[1]\"\"}\"\r\n", true)
	table := &change.Table{}
	for kind := change.Bool; kind < change.Array; kind++ {
		t := change.Type{Kind: kind, Precision: 8, Scale: 2}
		table.Columns = append(table.Columns, change.Column{Name: "v", Type: t}, change.Column{Name: "v", Type: change.Type{Kind: change.Array, Element: &t}})
	}
	for form := change.Enum; form <= change.Interval; form++ {
		table.Columns = append(table.Columns, change.Column{Name: "v", Type: change.Type{Kind: change.Text, Form: form}})
	}
	f.Fuzz(func(_ *testing.T, text string, isCSV bool) {
		for _, decimals := range []decimal.Form{decimal.AsNumber, decimal.AsPrecise} {
			_ = New(table, Options{Decimals: decimals, Tolerant: true}).File(map[bool]string{true: ".csv", false: ".jsonl"}[isCSV], strings.NewReader(text), "", func(*Record) error { return nil })
		}
	})
}
