package test

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math/big"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/plainrow/plainrow/internal/testenv"
)

func outputOf(t *testing.T, command *exec.Cmd) string {
	t.Helper()
	var said bytes.Buffer
	command.Stderr = &said
	output, err := command.Output()
	if err != nil {
		t.Fatalf("%v: %s", err, said.Bytes()[max(0, said.Len()-4000):])
	}
	return string(output)
}

// readWithPython uses the csv module, fastavro, PyArrow, or code that protoc generates.
func readWithPython(t *testing.T, kind, folder string) []record {
	t.Helper()
	testenv.SkipIfShort(t)
	python, err := testenv.CondaProgram("python", "python=3.13", "protobuf", "libprotobuf", "fastavro", "pyarrow-core", "libparquet")
	must(t, err)
	return parseRecords(t, outputOf(t, exec.Command(python, "readers/read.py", kind, folder)))
}

var floatType = regexp.MustCompile(`(?i)^(?:(float|real|vector)|double)`)

// sameValue compares flat JSON with what a reader made of another format, where it may be a string.
func sameValue(columnType string, want, got json.RawMessage) bool {
	var wantText, gotText string
	var wantItems, gotItems []json.RawMessage
	if json.Unmarshal(got, &gotText) != nil || got[0] != '"' {
		gotText = string(got)
	}
	if json.Unmarshal(want, &wantText) != nil || want[0] != '"' {
		wantText = string(want)
	}
	switch float := floatType.FindStringSubmatch(columnType); {
	case string(want) == "null" || string(got) == "null":
		return string(want) == string(got)
	case gotText == wantText, gotText == string(want) && strings.Contains(strings.ToLower(columnType), "json"):
		return true
	case got[0] == '[':
		return json.Unmarshal(want, &wantItems) == nil && json.Unmarshal(got, &gotItems) == nil &&
			slices.EqualFunc(wantItems, gotItems, func(a, b json.RawMessage) bool { return sameValue(columnType, a, b) })
	case float != nil:
		bits := map[bool]int{true: 32, false: 64}[float[1] != ""]
		a, errA := strconv.ParseFloat(wantText, bits)
		b, errB := strconv.ParseFloat(gotText, 64)
		return errA == nil && errB == nil && (a == b || bits == 32 && a == float64(float32(b)))
	case got[0] != '"' && want[0] != '"': // Spark gives some decimals an exponent
		a, _ := new(big.Rat).SetString(wantText)
		b, _ := new(big.Rat).SetString(gotText)
		return a != nil && b != nil && a.Cmp(b) == 0
	}
	return slices.ContainsFunc([]string{time.RFC3339Nano, "2006-01-02T15:04:05.999999999"}, func(layout string) bool {
		a, errA := time.Parse(layout, wantText)
		b, errB := time.Parse(layout, gotText)
		return errA == nil && errB == nil && a.Equal(b)
	})
}

// judgeValues wants each line of types.txt four times.
func judgeValues(t *testing.T, reader string, cases [][]string, records []record) {
	t.Helper()
	byTable := map[string][]record{}
	for _, r := range records {
		byTable[r.text("source_table")] = append(byTable[r.text("source_table")], r)
	}
	for n, parts := range cases {
		want, wantRaw, ops := []byte(parts[2]), map[string]string{}, []string{}
		if len(parts) > 3 {
			wantRaw["v"] = parts[3]
		} else if strings.HasPrefix(parts[2], "[[") && (strings.Contains(reader, "avro") || strings.Contains(reader, "parquet")) {
			want, wantRaw["v"] = []byte("null"), parts[2]
		}
		for _, r := range byTable[fmt.Sprint("t", n)] {
			got, raw := r["v"], map[string]string{}
			if got == nil {
				got = []byte("null")
			}
			if r["raw_values"] != nil {
				must(t, json.Unmarshal(r["raw_values"], &raw))
			}
			if ops = append(ops, r.text("op")); !sameValue(parts[0], want, got) || !maps.Equal(raw, wantRaw) {
				t.Errorf("%s: %s %s, op %s: got %s and %v, want %s and %v", reader, parts[0], parts[1], r.text("op"), got, raw, want, wantRaw)
			}
		}
		if slices.Sort(ops); strings.Join(ops, "") != "cdru" {
			t.Errorf("%s: %s %s: ops are %s", reader, parts[0], parts[1], ops)
		}
	}
}

// writeAllTypes runs the snapshot and the changes of types.txt with some flags.
func writeAllTypes(t *testing.T, server *testenv.Server, flagSets ...[]string) (d *database, cases [][]string) {
	d = newDatabase(t, server)
	cases, before, after := valueCases(d)
	for _, statements := range []string{before, after} {
		d.exec(statements)
		for _, flags := range flagSets {
			run(t, append([]string{"run", d.url(), "--until", "caught-up"}, flags...)...).expect()
		}
	}
	return d, cases
}

func TestOthersReadEveryFormat(t *testing.T) {
	t.Parallel()
	eachServer(t, mainKinds, func(t *testing.T, server *testenv.Server) {
		folder, broker := t.TempDir(), sharedKafka(t)
		d, cases := writeAllTypes(t, server,
			[]string{"--to", "avro=" + folder + "/avro", "--to", "protobuf=" + folder + "/protobuf", "--to", "csv=" + folder + "/csv", "--to", "parquet=" + folder + "/parquet", "--to", broker.URL() + "?partitions=2"},
			[]string{"--to", folder + "/unguarded", "--format", "csv", "--no-csv-guard"})
		for _, kind := range []string{"avro", "protobuf", "csv", "unguarded", "parquet"} {
			judgeValues(t, kind, cases, readWithPython(t, kind, filepath.Join(folder, kind)))
		}
		consumer := exec.Command("java", "-XX:TieredStopAtLevel=1", "-cp", broker.ClassPath, "readers/Consume.java", broker.Address, d.name+".")
		judgeValues(t, "Kafka's consumer", cases, parseRecords(t, outputOf(t, consumer)))
	})
}

func isMariaDB(kind testenv.Kind) bool { return kind == testenv.MariaDB }

func contents(t *testing.T, pattern string) (all []string) {
	names, err := filepath.Glob(pattern)
	must(t, err)
	for _, name := range names {
		content, err := os.ReadFile(name)
		must(t, err)
		all = append(all, string(content))
	}
	return all
}

func TestSchemasThroughChangesAndRestarts(t *testing.T) {
	t.Parallel()
	eachServer(t, isMariaDB, func(t *testing.T, server *testenv.Server) {
		d, folder := newDatabase(t, server), t.TempDir()
		for _, statements := range []string{
			"CREATE TABLE `订单` (id INT PRIMARY KEY, `unit price` INT, `=中` TEXT, unit_x0020_price INT, gone INT); INSERT INTO `订单` VALUES (1, 0, '=1+1', NULL, 5)",
			"ALTER TABLE `订单` DROP gone, ADD added INT FIRST; INSERT INTO `订单` VALUES (-7, 2, NULL, '', 3)",
			"TRUNCATE `订单`",
		} {
			d.exec(statements)
			d.catchUp("--meta", "op", "--to", "avro="+folder+"/avro", "--to", "protobuf="+folder+"/protobuf", "--to", "csv="+folder+"/csv").expect()
		}
		for _, kind := range []string{"avro", "protobuf"} {
			var got []string
			for _, r := range readWithPython(t, kind, filepath.Join(folder, kind)) {
				for _, name := range []string{"op", "id", "unit_x0020_price", "_x003D__x4E2D_", "unit_x005F_x0020_price", "gone", "added"} {
					got = append(got, cmp.Or(string(r[name]), "null"))
				}
			}
			if want := `"r" 1 0 "=1+1" null 5 null "c" 2 null "" 3 null -7 "t" null null null null null null`; strings.Join(got, " ") != want {
				t.Errorf("%s has\n%s, want\n%s", kind, got, want)
			}
		}
		schemas := contents(t, folder+"/protobuf/*/*.proto")
		// Generated code holds these numbers, so they must never change.
		for _, line := range []string{"optional sint64 id = 135054536;", "optional string op = 1;", "map<string, string> raw_values = 14;"} {
			if len(schemas) != 3 || slices.ContainsFunc(schemas, func(s string) bool { return !strings.Contains(s, line) }) {
				t.Errorf("not all have %s: %s", line, schemas)
			}
		}
		const header = `id,unit price,"'=中",unit_x0020_price,`
		const notes = "op,raw_values,missing_columns,reread_columns\r\n"
		want := []string{header + "gone," + notes + "1,0,\"'=1+1\",,5,r,,,\r\n", "added," + header + notes + "-7,2,,\"\",3,c,,,\r\n", "added," + header + notes + ",,,,,t,,,\r\n"}
		if got := contents(t, folder+"/csv/*/*.csv"); !slices.Equal(got, want) {
			t.Errorf("the CSV files are\n%q, want\n%q", got, want)
		}
	})
}

func TestStandardOutputTakesOneTableOfCSV(t *testing.T) {
	t.Parallel()
	convert := func(tables ...string) result {
		p, events := prepare(t, "convert", "--format", "csv", "--meta", "none"), ""
		for _, table := range tables {
			events += `{"op":"c","after":{"a":-1,"b":" -x","c":"'q\"\n"},"source":{"table":"` + table + `"}}` + "\n"
		}
		p.Stdin = strings.NewReader(events)
		return p.start().wait()
	}
	const row = "-1,\"' -x\",\"''q\"\"\n\",,,\r\n"
	if r := convert("t", "t"); r.stdout != "a,b,c,raw_values,missing_columns,reread_columns\r\n"+row+row {
		t.Errorf("got %q: %s", r.stdout, r.stderr)
	}
	if r := convert("t", "u"); r.status != 1 || !strings.Contains(r.stderr, "--tables") {
		t.Errorf("status %d: %s", r.status, r.stderr)
	}
}
