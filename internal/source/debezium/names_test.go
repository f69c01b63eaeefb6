package debezium_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/plainrow/plainrow"
)

func TestTwoTablesDoNotMeetInOneName(t *testing.T) {
	for name, c := range map[string]struct{ first, second, folder, pattern string }{
		"databases": {
			`"db":"a","schema":"public","table":"orders"`, `"db":"b","schema":"public","table":"orders"`, "public.orders", "a",
		},
		"servers": {`"name":"east",` + shopOrders, `"name":"west",` + shopOrders, "shop.orders", `east\..*`},
	} {
		t.Run(name, func(t *testing.T) {
			// The second table comes in a later chunk, and yet never gets the name first.
			const rows = 10_000
			one, two := insert(`{"n":1}`, c.first), insert(`{"n":2}`, c.second)
			input := file(t, "events", strings.Repeat(one, rows)+strings.Repeat(two, rows)+one)
			directory := t.TempDir()
			config := plainrow.Config{To: []string{directory}, DeadLetter: filepath.Join(t.TempDir(), "dead")}
			for range 2 {
				_, err := convert(t, input, config)
				wantError(t, err, ":10001:", "would be mixed", "--databases '"+c.pattern+"'", "--merge-databases")
			}
			_, err := convert(t, text(`{"op":"t","source":{`+c.second+`}}`), config)
			wantError(t, err, "would be mixed")

			input.Databases = []string{c.pattern}
			_, err = convert(t, input, config)
			must(t, err)
			firstRows := strings.Repeat(`{"n":1}`+"\n", rows+1)
			wantFolders(t, directory, map[string]string{c.folder: firstRows})

			merged := text(two)
			merged.MergeDatabases = true
			_, err = convert(t, merged, config)
			must(t, err)
			wantFolders(t, directory, map[string]string{c.folder: firstRows + `{"n":2}` + "\n"})
		})
	}
}

func TestTwoDatabasesMayShareOnlyASchema(t *testing.T) {
	directory := t.TempDir()
	events := insert(`{"n":1}`, `"db":"a","schema":"public","table":"x"`) + insert(`{"n":2}`, `"db":"b","schema":"public","table":"y"`)
	_, err := convert(t, text(events), plainrow.Config{To: []string{directory}})
	must(t, err)
	wantFolders(t, directory, map[string]string{"public.x": `{"n":1}` + "\n", "public.y": `{"n":2}` + "\n"})
}

func TestEventsThatNameNoTable(t *testing.T) {
	const bare, record = `{"op":"c","after":{"n":1}}` + "\n", `{"n":1}` + "\n"
	for _, c := range []struct{ file, flag, event, folder string }{
		{"orders.jsonl", "", bare, "default.orders"},
		{"shop.orders", "", bare, "shop.orders"},
		{"server.shop.orders.JSON.2", "", bare, "shop.orders"},
		{"orders.jsonl", "", insert(`{"n":1}`, `"db":"shop","table":null`), "shop.orders"},
		{"orders.2024-01-02.jsonl", "", bare, "default.orders"},
		{"shop.orders-2024-01-02T10.001.json", "", bare, "shop.orders"},
		{"shop.orders.jsonl-20240102", "", bare, "shop.orders"},
		{"shop.orders.jsonl.bak", "", bare, "shop.orders"},
		{"shop.log.txt.1", "", bare, "shop.log"},
		{"shop.orders_2024.jsonl", "", bare, "shop.orders_2024"},
		{".jsonl", "shop.orders", bare, "shop.orders"},
		{"events.jsonl", "shop.orders", bare, "shop.orders"},
		{"events.jsonl", "other.name", insert(`{"n":1}`, shopOrders), "shop.orders"},
	} {
		input, directory := file(t, c.file, c.event), t.TempDir()
		input.SourceTable = c.flag
		_, err := convert(t, input, plainrow.Config{To: []string{directory}})
		must(t, err)
		wantFolders(t, directory, map[string]string{c.folder: record})
	}

	both, directory := file(t, "a.jsonl", bare), t.TempDir()
	both.Files = append(both.Files, file(t, "b.jsonl", " "+bare).Files...)
	_, err := convert(t, both, plainrow.Config{To: []string{directory}})
	must(t, err)
	wantFolders(t, directory, map[string]string{"default.a": record, "default.b": record})

	for _, name := range []string{".jsonl", "2024-01-02.jsonl", "2024-01-02.orders.jsonl"} {
		_, err = convert(t, file(t, name, bare), plainrow.Config{To: []string{t.TempDir()}})
		wantError(t, err, name+":1", "--source-table")
	}
	_, err = convert(t, file(t, ".jsonl", bare), plainrow.Config{})
	wantError(t, err, "--source-table")
	_, err = convert(t, text(bare), plainrow.Config{To: []string{t.TempDir()}})
	wantError(t, err, "standard input:1", "--source-table")
	_, err = convert(t, plainrow.Input{SourceTable: "shop."}, plainrow.Config{})
	wantError(t, err, "DB.TABLE")
}
