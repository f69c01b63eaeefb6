//go:build peers

package test

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/plainrow/plainrow/internal/testenv"
)

var recordFixtures = flag.Bool("record", false, "write testdata/*/recorded-* from the run of Debezium")

// varying matches the fields that differ between any two readers.
var varying = regexp.MustCompile(`"(version|ts_ms|ts_us|ts_ns|snapshot|sequence|pos|thread|lsn|txId|server_id)":("(\\.|[^"\\])*"|\d+|null)`)

// eventsByTable keeps all else of each key and value, with their schemas.
func eventsByTable(t *testing.T, output string) map[string][]string {
	all, table := map[string][]string{}, ""
	for line := range strings.Lines(output) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), "\t")
		var event struct {
			Schema  any
			Payload json.RawMessage
		}
		var payload struct {
			Op     string
			Source struct{ Table string }
		}
		if must(t, json.Unmarshal([]byte(value), &event)); value != "null" {
			if must(t, json.Unmarshal(event.Payload, &payload)); payload.Op == "" {
				continue
			}
			table = payload.Source.Table
		}
		schema, err := json.Marshal(event.Schema)
		must(t, err)
		rows, _, _ := strings.Cut(string(event.Payload), `,"raw_values"`)
		all[table] = append(all[table], meaning(varying.ReplaceAll([]byte(strings.TrimSuffix(rows, "}")+"}"), []byte(`"$1":0`))), meaning([]byte(key)), string(schema))
	}
	return all
}

// TestAgainstDebezium has the real Debezium and plainrow read the same changes to all types.
func TestAgainstDebezium(t *testing.T) {
	eachKind(t, func(k testenv.Kind) bool { return k == testenv.MySQL || k == testenv.Postgres }, func(t *testing.T, kind testenv.Kind) {
		d, known := newDatabase(t, ownServer(t, kind)), readDifferences(t, kind)
		cases, before, after := valueCases(d, known["crashes"]...)
		d.exec(before + "CREATE TABLE last (finished INT PRIMARY KEY)")
		outputs := map[string][]string{
			"flat": nil, "precise": {"--decimals", "precise"}, "string": {"--decimals", "string", "--binary", "hex"}, "double": {"--decimals", "double"},
		}
		ours, states := map[string]string{}, t.TempDir()
		read := func() {
			for name, flags := range outputs {
				if flags != nil {
					flags = append(flags, "--format", "debezium", "--include-schema", "--include-keys")
				}
				r := run(t, append([]string{"run", d.url(), "--state", filepath.Join(states, name), "--until", "caught-up", "--name", "shop"}, flags...)...)
				if ours[name] += r.stdout; r.status != 0 {
					t.Fatal(r.stderr)
				}
			}
		}
		read()
		theirs := debeziumEvents(d, after, nil,
			[]string{"decimal.handling.mode=string", "binary.handling.mode=hex"}, []string{"decimal.handling.mode=double"},
			[]string{"converter.schemas.enable=false", "provide.transaction.metadata=true", "heartbeat.interval.ms=100"},
			[]string{"time.precision.mode=isostring", "converter.decimal.format=NUMERIC", "binary.handling.mode=base64-url-safe"},
			[]string{"time.precision.mode=structured", "hstore.handling.mode=map"})
		read()

		known.judge(t, "out", cases, eventsByTable(t, ours["precise"]), eventsByTable(t, theirs[0]))
		for i, name := range []string{"string", "double"} {
			known.with("out", name).judge(t, "out", cases, eventsByTable(t, ours[name]), eventsByTable(t, theirs[1+i]))
		}
		flat := valuesByTable(parseRecords(t, ours["flat"]))
		for _, way := range []struct {
			name   string
			events string
			flags  []string
		}{
			{"schema", theirs[0], nil},
			{"catalog", theirs[3], []string{
				"--catalog", d.url(), "--binary-handling-mode", "bytes", "--time-precision-mode", "adaptive", "--trust-catalog", ".*",
			}},
			{"in-string", theirs[1], []string{"--catalog", d.url(), "--binary-handling-mode", "hex"}},
			{"isostring", theirs[4], []string{"--catalog", d.url(), "--binary-handling-mode", "base64-url-safe"}},
			{"structured", theirs[5], []string{"--catalog", d.url()}},
		} {
			flags := slices.Concat(way.flags, []string{"--dead-letter", filepath.Join(t.TempDir(), "dead")})
			known.with("in", way.name).judge(t, "in", cases, valuesByTable(convert(t, way.events, flags...).records()), flat)
		}
		if *recordFixtures {
			writeFixtures(t, kind, theirs[0])
		}
	})
}

// with adds the cases listed as +way to those of base, and takes those listed as -way out.
func (known differences) with(base, way string) differences {
	list := slices.DeleteFunc(slices.Clone(known[base]), func(name string) bool { return slices.Contains(known["-"+way], name) })
	return differences{base: append(list, known["+"+way]...), "way": {way}}
}

// writeFixtures keeps each table's insert, since a schema takes 2 KB.
func writeFixtures(t *testing.T, kind testenv.Kind, events string) {
	var kept strings.Builder
	for line := range strings.Lines(events) {
		if strings.Contains(line, `"op":"c"`) || strings.Contains(line, ".t0.") {
			kept.WriteString(line)
		}
	}
	records := convert(t, kept.String(), "--meta", "op,source_table,source_position,source_ts_ms,ts_ms")
	records.records()
	for name, content := range map[string]string{"recorded-events.txt": kept.String(), "recorded-records.jsonl": records.stdout} {
		must(t, os.WriteFile(filepath.Join("testdata", fmt.Sprint(kind), name), []byte(content), 0o644))
	}
}
