package test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"
)

func insertEvent(system, row string) string {
	return fmt.Sprintf(`{"after":%s,"source":{"connector":%q,"db":"shop","table":"t"},"op":"c"}`+"\n", row, system)
}

func withSchema(system, field, value string) string {
	return fmt.Sprintf(`{"schema":{"type":"struct","fields":[{"type":"struct","field":"after","fields":[{"field":"v",%s}]}]},"payload":%s}`,
		field, strings.TrimSpace(insertEvent(system, `{"v":`+value+`}`)))
}

func TestConvertKeepsTheEventsMetadata(t *testing.T) {
	t.Parallel()
	event := `{"before":{"id":1},"after":{"id":2},"source":{"connector":"postgresql","name":"n","db":"d","schema":"s","table":"t","ts_ms":5,"lsn":4294967306,"txId":7},"op":"u","ts_ms":6}`
	convert(t, event, "--meta", "all").expect(`{"id":2,"op":"u","ts_ms":6,"source_ts_ms":5,"source_name":"n","source_schema":"s","source_position":"1/A","source_transaction_id":7,"source_gtid":"<absent>"}`)
	convert(t, event, "--key", "t=id", "--name", "mine").expect(`{"id":1,"op":"d","source_name":"mine"}`, `{"id":2,"op":"c"}`)
	convert(t, event, "--key", "idd").fails(1, "--key", "idd")
	convert(t, `{"before":{"a":1,"b":1},"after":{"a":1,"b":2},"op":"u"}`, "-c", writeFile(t, "key: [a, B]")).expect(`{"op":"d"}`, `{"op":"c"}`)
	unmatched := convert(t, event, "--tables", "other")
	if unmatched.expect(); !strings.Contains(unmatched.stderr, "matched nothing") {
		t.Errorf("said %s", unmatched.stderr)
	}
	convert(t, `{"after":{"id":1},"op":"c"}`).expect(`{"source_ts_ms":null,"source_position":null}`)
}

func TestConvertWithoutASchemaNeverGuesses(t *testing.T) {
	t.Parallel()
	event := insertEvent("mysql", `{"price":"BM4=","at":1704164645120,"doc":"{\"a\": 1}","pair":[{"scale":1,"value":"Dw=="},null],"is_a":"0","is_b":2,"is_c":"Y"}`)
	passed := convert(t, event+event)
	passed.expect(strings.Repeat(`{"price":"BM4=","at":1704164645120,"doc":"{\"a\": 1}","pair":[1.5,null],"is_a":false,"is_b":null,"is_c":"Y","raw_values":{"is_b":"2"}}`+"\n", 2))
	if strings.Count(passed.stderr, "--catalog") != 1 {
		t.Errorf("said %s", passed.stderr)
	}
	file := writeFile(t, "types:\n  t.price: Decimal(10, 2)\n  at: timestamp-millis\njson: [doc]\nnot-boolean: is_b\n")
	convert(t, event, "-c", file).expect(`{"price":12.30,"at":"2024-01-02T03:04:05.120","doc":{"a":1},"is_b":2}`)

	digits := insertEvent("mysql", `{"v":"1234"}`)
	convert(t, digits, "--types", "v=decimal(9,0)").fails(1, "column v", "--decimal-handling-mode")
	convert(t, digits, "--types", "v=decimal(9,0)", "--decimal-handling-mode", "string").expect(`{"v":1234}`)
	convert(t, digits, "--types", "v=decimal(9,0)", "--decimal-handling-mode", "precise").expect(`{"v":-2658824}`)
	convert(t, digits, "--types", "v=decimal(9,2)", "--dead-letter", filepath.Join(t.TempDir(), "dead")).fails(1, "--decimal-handling-mode")
	convert(t, insertEvent("mysql", `{"v":2}`), "--types", "v=boolean").expect(`{"v":null,"raw_values":{"v":"2"}}`)
	convert(t, digits, "--types", "v=bytes").fails(1, "--binary-handling-mode")
	convert(t, digits, "--types", "v=bytes", "--binary-handling-mode", "hex").expect(`{"v":"EjQ="}`)
	convert(t, digits, "--types", "v=money").fails(2, "decimal(p,s)")
	convert(t, digits, "--format", "debezium", "--include-schema").fails(1, "--catalog")
}

func TestConvertOtherDatabasesTypes(t *testing.T) {
	t.Parallel()
	for _, c := range [][4]string{
		{"sqlserver", `"type":"int64","name":"io.debezium.time.NanoTimestamp"`, "-100", `{"v":"1969-12-31T23:59:59.999999900"}`},
		{"oracle", `"type":"string","name":"io.debezium.time.ZonedTimestamp"`, `"2024-01-02T08:00:00.5+05:30"`, `{"v":"2024-01-02T02:30:00.500000000Z"}`},
		{"oracle", `"type":"string","name":"io.debezium.time.Interval"`, `"P1Y0M-3DT0H5M-6.78S"`, `{"v":"P1Y-3DT5M-6.78S"}`},
		{"oracle", `"type":"bytes","name":"org.apache.kafka.connect.data.Decimal","parameters":{"scale":"-2"}`, `"ew=="`, `{"v":12300}`},
		{"mysql", `"type":"bytes","name":"org.apache.kafka.connect.data.Decimal","parameters":{"scale":"9"}`, `1.2E-7`, `{"v":0.000000120}`},
		{"mysql", `"type":"int64","parameters":{"__debezium.source.column.type":"BIGINT UNSIGNED"}`, `-1`, `{"v":18446744073709551615}`},
		{"mysql", `"type":"int16","parameters":{"__debezium.source.column.comment":"0: off, 1: on"}`, `1`, `{"v":true}`},
		{"mysql", `"type":"string"`, `"a\ud83d"`, `{"v":null,"raw_values":{"v":"a\\ud83d"}}`},
		{"postgresql", `"type":"string","name":"io.debezium.data.Json"`, `"{broken"`, `{"v":null,"raw_values":{"v":"{broken"}}`},
		{"postgresql", `"type":"bytes"`, `"X19kZWJleml1bV91bmF2YWlsYWJsZV92YWx1ZQ=="`, `{"missing_columns":["v"]}`},
		{"postgresql", `"type":"array","items":{"type":"int32"}`, strings.ReplaceAll(fmt.Sprintf("%d", []byte("__debezium_unavailable_value")), " ", ", "), `{"missing_columns":["v"]}`},
		{"postgresql", `"type":"struct","name":"io.debezium.data.geometry.Geometry"`, `{"wkb":"AQEAACDmEAAAAAAAAAAA8D8AAAAAAAAAQA==","srid":4326}`, `{"v":"SRID=4326;POINT(1 2)"}`},
	} {
		convert(t, withSchema(c[0], c[1], c[2])).expect(c[3])
	}
}

func TestConvertMadeUpValuesOfADelete(t *testing.T) {
	t.Parallel()
	event := func(row string) string {
		return `{"before":` + row + `,"source":{"connector":"postgresql","table":"t"},"op":"d"}`
	}
	convert(t, `{"id":0}	`+event(`{"id":0,"a":0,"b":"","c":null}`)+"\n{\"id\":0}\t\n").expect(`{"id":0,"missing_columns":["a","b","c"]}`)
	convert(t, event(`{"id":1,"a":0,"b":"real"}`), "--key", "id").expect(`{"id":1,"a":0,"b":"real"}`)
}

func TestConvertBadEvents(t *testing.T) {
	t.Parallel()
	good := insertEvent("mysql", `{"v":"AQ=="}`)
	for word, bad := range map[string]string{
		"column v":       insertEvent("mysql", `{"v":"no base64!"}`),
		"closing quote":  `{"after":{"v":"cut sho` + "\n",
		"nested":         insertEvent("mysql", `{"v":`+strings.Repeat("[", 1_000_000)+`}`),
		"UTF-8":          insertEvent("mysql", "{\"v\":\"\xff\"}"),
		"twice":          insertEvent("mysql", `{"v":null,"v":null}`),
		"not a Debezium": `{"id":1,"op":"c"}` + "\n",
		"150,000 digits": insertEvent("mysql", `{"v":{"scale":2000000000,"value":"AQ=="}}`),
	} {
		input := writeFile(t, strings.Repeat(good, 9000)+bad+good)
		r := convert(t, "", input, "--types", "v=decimal(5,2)")
		if r.status != 1 || strings.Count(r.stdout, "\n") != 9000 || !strings.Contains(r.stderr, input+":9001: ") || !strings.Contains(r.stderr, word) {
			t.Errorf("%s: status %d after %d records: %s", word, r.status, strings.Count(r.stdout, "\n"), r.stderr)
		}
		letters := filepath.Join(t.TempDir(), "dead")
		records := convert(t, "", input, "--types", "v=decimal(5,2)", "--dead-letter", letters).records()
		if setAside, err := os.ReadFile(letters); err != nil || string(setAside) != bad || len(records) != 9001 {
			t.Errorf("%s: %d records, and set aside %.200q: %v", word, len(records), setAside, err)
		}
	}
}

func TestConvertDeliversEachFileOnce(t *testing.T) {
	t.Parallel()
	event := func(id int) string { return insertEvent("mysql", fmt.Sprintf(`{"id":%d}`, id)) }
	folder, input := t.TempDir(), writeFile(t, event(1)+"broken\n")
	convert(t, "", input, "--to", folder).fails(1, ":2:")
	for _, content := range []string{event(1) + event(2), event(1) + event(2), event(3)} {
		must(t, os.WriteFile(input, []byte(content), 0o600))
		convert(t, "", input, "--to", folder).expect()
	}
	letters := filepath.Join(t.TempDir(), "dead")
	convert(t, "", writeFile(t, event(3)+event(4)[:20]), "--to", folder, "--dead-letter", letters).fails(1, "ends")
	convert(t, "", writeFile(t, event(1)+event(2)), writeFile(t, event(3)+event(4)), "--to", folder).expect()
	expectDirectory(t, folder, `{"id":1}`, `{"id":2}`, `{"id":3}`, `{"id":4}`)
	convert(t, "", input, "--to", folder, "--tables", "t").fails(1, "--tables")
	convert(t, "", input, "--dead-letter", input).fails(1, "both")
}

func TestConvertGoesOnInsideAnArray(t *testing.T) {
	t.Parallel()
	array := `[{"after":{"id":1},"op":"c"}, {"after":{"id":2x},"op":"c"}, {"after":{"id":3},"op":"c"}]`
	convert(t, array, "--dead-letter", filepath.Join(t.TempDir(), "dead")).expect(`{"id":1}`, `{"id":3}`)
}

func TestConvertFollowsAPipe(t *testing.T) {
	t.Parallel()
	p := prepare(t, "convert")
	// The command holds this writer until it ends. Nothing would hold one of os.Pipe, and the garbage collector closes it.
	writer, err := p.StdinPipe()
	must(t, err)
	p.start()
	for _, unit := range utf16.Encode([]rune("\ufeff" + `{"ts_ms":1}` + "\nnull\n" + insertEvent("mysql", `{"v":"é"}`))) {
		_, err := writer.Write([]byte{byte(unit), byte(unit >> 8)})
		must(t, err)
	}
	p.awaitRecords(1)
	r := p.signal(os.Interrupt)
	if r.expect(`{"v":"é"}`); !strings.Contains(r.stderr, "rows=1 tombstones=1 heartbeats=1") {
		t.Errorf("said %s", r.stderr)
	}
}
