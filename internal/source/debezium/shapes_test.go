package debezium_test

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/plainrow/plainrow"
)

// shapeCase is lines of input, and either the records that they give or the words of the error.
type shapeCase struct {
	name        string
	input       plainrow.Input
	meta        string
	lines, want []string
	fails       string
}

func lines(texts ...string) []string { return texts }

// judge converts the input whole, and then a byte at a time, so that each event is a unit of its own.
func judge(t *testing.T, cases []shapeCase) {
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			events := strings.Join(c.lines, "\n") + "\n"
			for _, stdin := range []io.Reader{strings.NewReader(events), iotest.OneByteReader(strings.NewReader(events))} {
				c.input.Stdin = stdin
				got, err := convert(t, c.input, plainrow.Config{Meta: append([]string{"op"}, strings.Fields(c.meta)...)})
				if c.fails != "" {
					wantError(t, err, c.fails)
				} else if want := strings.Join(c.want, "\n"); err != nil || strings.TrimSpace(got) != want {
					t.Fatalf("got %v and\n%swant\n%s", err, got, want)
				}
			}
		})
	}
}

const (
	names     = "source_db source_table"
	moved     = `{"before":{"id":1,"s":"a"},"after":{"id":2,"s":"a"},"op":"u"}`
	decimalOf = `{"field":%q,"type":"bytes","name":"org.apache.kafka.connect.data.Decimal","parameters":{"scale":"2"}}`
)

// movedRecords are those of moved, if its key is known.
var movedRecords = lines(`{"id":1,"s":"a","op":"d"}`, `{"id":2,"s":"a","op":"c"}`)

func wrap(name, fields, payload string) string {
	return fmt.Sprintf(`{"schema":{"type":"struct","name":%q,"fields":[%s]},"payload":%s}`, name, fields, payload)
}

func kcat(topic, key, payload, more string) string {
	if payload != "null" {
		payload = strconv.Quote(payload)
	}
	return fmt.Sprintf(`{"topic":%q,"partition":0,"offset":1,"broker":1,%s"key":%q,"payload":%s}`, topic, more, key, payload)
}

func TestWrappersAndKeys(t *testing.T) {
	judge(t, []shapeCase{
		{name: "kcat", lines: lines(kcat("s.d.t", `{"id":2}`, moved, ""), kcat("s.d.t", `{"id":2}`, "null", "")), want: movedRecords},
		{name: "kcat's topics name tables", meta: names,
			lines: lines(kcat("s.d.a", "", `{"after":{},"op":"c"}`, ""), kcat("s.e.b", "", `{"after":{},"op":"c"}`, "")),
			want:  lines(`{"op":"c","source_db":"d","source_table":"a"}`, `{"op":"c","source_db":"e","source_table":"b"}`)},
		{name: "kcat with objects", lines: lines(`{"topic":"t","partition":0,"offset":1,"key":{"id":2},"payload":` + moved + `}`), want: movedRecords},
		{name: "kcat has failed", lines: lines(kcat("t", "", "null", `"payload_error":"x",`)), fails: "kcat could not"},
		{name: "kcat with Avro's bytes", lines: lines(`{"topic":"t","partition":0,"offset":1,"payload":"\u0000\u0000\u0000\u0000\u0001"}`), fails: "--schema-registry"},
		{name: "key and value", lines: lines(`[{"key":{"id":2},"value":` + moved + `},{"key":{"id":2},"value":null}]`), want: movedRecords},
		{name: "a row with key and value", lines: lines(`{"key":"a","value":null}`), fails: "not a Debezium"},
		{name: "strings", lines: lines(`"{\"id\":2}"`+"\t"+strconv.Quote(strconv.Quote(moved)), `"null"`), want: movedRecords},
		{name: "a string with a schema", lines: lines(`{"id":2}` + "\t" + `{"schema":{"type":"string"},"payload":` + strconv.Quote(moved) + `}`), want: movedRecords},
		{name: "another string", lines: lines(`"hello"`), fails: "holds no Debezium event"},
		{name: "an envelope beside other members", lines: lines(`{"schemaId":1,"payload":{"after":{"id":1},"op":"c"}}`), want: lines(`{"id":1,"op":"c"}`)},
		{name: "a schema beside a topic", want: lines(`{"p":12.30,"op":"c"}`), lines: lines(`{"topic":"t","partition":0,"offset":1,` +
			wrap("a.b.Value", `{"field":"after","type":"struct","fields":[`+fmt.Sprintf(decimalOf, "p")+`]}`, `{"after":{"p":"BM4="},"op":"c"}`)[1:])},
		{name: "a value under another name", lines: lines(`{"topic":"t","partition":0,"offset":1,"key":"{}","message":` + moved + `}`), fails: `"message"`},
		{name: "a key that repeats its member", lines: lines("Struct{s=a,s=a}\t" + moved), fails: "not JSON"},
		{name: "the router", lines: lines(`{"id":2,"__dbz__sourceIdentifier":"s.d.t"}` + "\t" + moved), want: movedRecords},
		{name: "StringConverter", lines: lines("Struct{id=2,__dbz__physicalTableIdentifier=s.d.t}\t"+moved, "Struct{id=2}\t"), want: movedRecords},
		{name: "StringConverter with text that looks like more", want: lines(`{"k":"}\"{,n=1","n":2,"op":"u"}`),
			lines: lines(`Struct{k=}"{,n=1}` + "\t" + `{"before":{"k":"}\"{,n=1","n":1},"after":{"k":"}\"{,n=1","n":2},"op":"u"}`)},
		{name: "StringConverter with no column", lines: lines("Struct{other=2}\t" + moved), fails: "--key"},
		{name: "StringConverter's value", lines: lines("Struct{id=2}\tStruct{after=Struct{id=2},op=c}"), fails: "StringConverter"},
	})
}

func TestFlattened(t *testing.T) {
	flattened := plainrow.Input{Flattened: true}
	price := `{"field":"id","type":"int32"},` + fmt.Sprintf(decimalOf, "price")
	key := wrap("s.d.t.Key", `{"field":"id","type":"int32"}`, `{"id":1}`) + "\t"
	row := wrap("s.d.t.Value", price, `{"id":1,"price":"BM4="}`)
	judge(t, []shapeCase{
		{name: "rewritten deletes", meta: names + " ts_ms source_ts_ms",
			lines: lines(`{"id":1}`+"\t"+`{"id":1,"__op":"r","__db":"d","__source_table":"t","__ts_ms":6,"__source_ts_ms":5,"__deleted":"false"}`,
				`{"id":1}`+"\t"+`{"id":1,"__mine":2,"__db":"d","__table":"t","__ts_ms":8,"__deleted":"true"}`, `{"id":1}`+"\t"),
			want: lines(`{"id":1,"op":"r","ts_ms":6,"source_db":"d","source_table":"t","source_ts_ms":5}`,
				`{"id":1,"__mine":2,"op":"d","ts_ms":8,"source_db":"d","source_table":"t","source_ts_ms":null}`)},
		{name: "made-up values", lines: lines(`{"id":1}` + "\t" + `{"id":1,"n":0,"s":"","__deleted":true}`), want: lines(`{"id":1,"op":"d","missing_columns":["n","s"]}`)},
		{name: "the topic completes the name", meta: "source_schema " + names,
			lines: lines(kcat("s.sales.t", "", `{"id":1,"__db":"d","__table":"t","__deleted":"false"}`, "")),
			want:  lines(`{"id":1,"op":"u","source_db":"d","source_schema":"sales","source_table":"t"}`)},
		{name: "a bad __deleted", lines: lines(`{"id":1,"__deleted":"maybe"}`), fails: "__deleted"},
		{name: "columns with the names of an envelope", lines: lines(`{"schema":null,"payload":null,"after":"x","__deleted":"false"}`, wrap("s.d.t.Value", `{"field":"after","type":"string"}`, `{"after":"y"}`)),
			want: lines(`{"schema":null,"payload":null,"after":"x","op":"u"}`, `{"after":"y","op":"u"}`)},
		{name: "keys need the flag", lines: lines(key + row), fails: "add --flattened"},
		{name: "a tombstone needs the flag", lines: lines(row, `{"ts_ms":1}`, "null"), fails: "add --flattened"},
		{name: "tombstones", input: flattened, meta: names, lines: lines(key, key+row, `{"ts_ms":1}`, key+"null"),
			want: lines(`{"id":1,"op":"d","source_db":"d","source_table":"t"}`, `{"id":1,"price":12.30,"op":"u","source_db":"d","source_table":"t"}`,
				`{"id":1,"op":"d","source_db":"d","source_table":"t","missing_columns":["price"]}`)},
		{name: "a tombstone with no key", input: flattened, lines: lines(row, "null"), fails: "has no key"},
		{name: "the op in a header", input: flattened, lines: lines(kcat("t", `{"id":1}`, `{"id":1}`, `"headers":["a",null,"__op","c"],`)), want: lines(`{"id":1,"op":"c"}`)},
		{name: "columns called key and value", input: flattened, lines: lines(`{"key":"a","value":"{}"}`), want: lines(`{"key":"a","value":"{}","op":"u"}`)},
		{name: "routed", input: flattened, meta: names, lines: lines(kcat("all", `{"id":1,"__dbz__x":"s.d.a"}`, `{"id":1}`, ""), kcat("all", `{"id":1,"__dbz__x":"s.d.b"}`, "null", "")),
			want: lines(`{"id":1,"op":"u","source_db":"d","source_table":"a"}`, `{"id":1,"op":"d","source_db":"d","source_table":"b"}`)},
		{name: "routed from nowhere", input: flattened, lines: lines(kcat("all", `{"id":1,"__dbz__x":"7"}`, `{"id":1}`, "")), fails: "--source-table"},
		{name: "a table that its tombstones would miss", input: flattened, lines: lines(kcat("all", `{"id":1}`, `{"id":1,"__table":"t"}`, "")), fails: "a tombstone has no __table"},
		{name: "a key whose type a tombstone lacks", input: flattened, lines: lines(`{"price":"BM4="}` + "\t" + row), fails: "keys have no schema"},
		{name: "StringConverter", input: flattened, lines: lines("Struct{id=-1}\t"+`{"id":-1}`, "Struct{id=-1}\t"), want: lines(`{"id":-1,"op":"u"}`, `{"id":-1,"op":"d"}`)},
		{name: "StringConverter with digits as text", input: flattened, lines: lines("Struct{id=1}\t" + `{"id":"1"}`), fails: "StringConverter"},
		{name: "two databases in one input", input: flattened, fails: "two tables",
			lines: lines(kcat("t", `{"id":1}`, `{"id":1,"__db":"a"}`, ""), kcat("t", `{"id":1}`, `{"id":1,"__db":"b"}`, ""))},
		{name: "two schemas in one input", input: flattened, fails: "two tables",
			lines: lines(`{"id":1}`+"\t"+wrap("s.d.a.Value", "", `{"id":1}`), `{"id":1}`+"\t"+wrap("s.d.b.Value", "", `{"id":1}`))},
		{name: "a key whose type its row lacks", input: flattened, fails: "only the keys have a schema",
			lines: lines(wrap("s.d.t.Key", fmt.Sprintf(decimalOf, "price"), `{"price":"BM4="}`) + "\t" + `{"price":"BM4="}`)},
		{name: "Avro's JSON that does not always show", fails: "only some rows",
			input: plainrow.Input{Flattened: true, Types: []string{"b=bytes"}, BinaryHandlingMode: "bytes"},
			lines: lines(`{"b":"abcd","n":{"string":"x"}}`, `{"b":"abcd","n":null}`)},
		{name: "a map that looks like a union", lines: lines(`{"h":{"long":"1"},"__deleted":"false"}`), want: lines(`{"h":{"long":"1"},"op":"u"}`)},
		{name: "an audit table", lines: lines(`{"op":"c","after":{"id":1},"__deleted":"true"}`), want: lines(`{"op":"c","after":{"id":1},"__op":"d"}`)},
		{name: "an envelope", input: flattened, lines: lines(moved), fails: "has its envelope"},
	})
}

func TestATombstoneThatIsAppendedLaterIsNotPassedOver(t *testing.T) {
	const row = `{"id":1,"__op":"c"}` + "\n"
	input, config := file(t, "shop.orders.jsonl", row), plainrow.Config{To: []string{t.TempDir()}}
	_, err := convert(t, input, config)
	must(t, err)
	must(t, os.WriteFile(input.Files[0], []byte(row+"null\n"), 0o600))
	_, err = convert(t, input, config)
	wantError(t, err, "--flattened")
}

func TestTheFlagIsNotAddedAfterTombstonesWerePassed(t *testing.T) {
	input := file(t, "shop.orders.jsonl", `{"id":7}`+"\tnull\n"+`{"id":1}`+"\t"+`{"id":1,"__op":"c"}`+"\n")
	config := plainrow.Config{To: []string{t.TempDir()}}
	_, err := convert(t, input, config)
	wantError(t, err, "a new state")
	input.Flattened = true
	_, err = convert(t, input, config)
	wantError(t, err, "--flattened is new")
}

func TestAFileWhoseEventsNameTheirTopicMayBeRenamed(t *testing.T) {
	events, config := kcat("s.shop.orders", "", `{"after":{"id":1},"op":"c"}`, "")+"\n", plainrow.Config{To: []string{t.TempDir()}}
	for _, name := range []string{"2024-01-02.jsonl", "other.jsonl"} {
		_, err := convert(t, file(t, name, events), config)
		must(t, err)
	}
	wantFolders(t, config.To[0], map[string]string{"shop.orders": `{"id":1}` + "\n"})
}

func TestABrokenLineAmongStringsIsSetAsideAlone(t *testing.T) {
	good := strconv.Quote(`{"after":{"id":1},"op":"c"}`) + "\n"
	got, err := convert(t, text(good[:9]+"\n"+good+good), plainrow.Config{DeadLetter: filepath.Join(t.TempDir(), "dead")})
	if must(t, err); strings.Count(got, "\n") != 2 {
		t.Errorf("got %s", got)
	}
}

func TestCloudEvents(t *testing.T) {
	event := func(op, data string) string {
		return `{"source":"/debezium/postgresql/srv","specversion":"1.0","type":"x","time":"1970-01-01T00:00:01Z",` + op +
			`"iodebeziumtable":"t","iodebeziumlsn":"255","iodebeziumtxId":"7","iodebeziumtxid":"7:1","iodebeziumtxtotalorder":"1","iodebeziumtxdatacollectionorder":"2","data":` + data + `}`
	}
	typed := wrap("Data", `{"field":"before","fields":[`+fmt.Sprintf(decimalOf, "p")+`]}`, `{"before":{"p":"BM4="},"after":null}`)
	judge(t, []shapeCase{
		{name: "with a schema", meta: "source_name source_ts_ms source_position source_transaction_id source_transaction", lines: lines(event(`"iodebeziumop":"d",`, typed)),
			want: lines(`{"p":12.30,"op":"d","source_name":"srv","source_ts_ms":1000,"source_position":"0/FF","source_transaction_id":7,"source_transaction":{"id":"7:1","total_order":1,"data_collection_order":2}}`)},
		{name: "data in a string", lines: lines(event(`"iodebeziumop":"c",`, `"{\"after\":{\"id\":1}}"`)), want: lines(`{"id":1,"op":"c"}`)},
		{name: "a truncate", lines: lines(event(`"iodebeziumop":"t",`, `{"before":null,"after":null}`)), want: lines(`{"op":"t"}`)},
		{name: "data in Avro", lines: lines(event(`"iodebeziumop":"c",`, `"AAAAAAEA"`)), fails: "--schema-registry"},
		{name: "no op", lines: lines(event("", typed)), fails: "extension.attributes.enable"},
	})
}

func TestAvroAsJSON(t *testing.T) {
	event := func(row string) string {
		return `{"before":null,"after":{"s.d.t.Value":` + row + `},"source":{"table":{"string":"t"}},"op":"c","ts_ms":{"long":5}}`
	}
	typed := plainrow.Input{Types: []string{"p.=decimal(10,2)", "b=bytes"}}
	judge(t, []shapeCase{
		{name: "unions", meta: "ts_ms source_table",
			lines: lines(event(`{"b":{"bytes":"\u0000ÿ"},"a":{"array":[{"int":1},null]},"m":{"map":{"wkb":{"string":"x"}}},"d":{"io.debezium.data.VariableScaleDecimal":{"scale":2,"value":"\u0004Î"}}}`)),
			want:  lines(`{"b":"AP8=","a":[1,null],"m":{"wkb":"x"},"d":12.30,"op":"c","ts_ms":5,"source_table":"t"}`)},
		{name: "bytes that are never null", input: typed, lines: lines(event(`{"p1":"\u0004Î","p2":{"bytes":"\u0004Î"},"b":"\u0001"}`)), want: lines(`{"p1":12.30,"p2":12.30,"b":"AQ==","op":"c"}`)},
		{name: "bytes that look like digits", input: typed, lines: lines(event(`{"p1":"12"}`)), fails: "--decimal-handling-mode"},
		{name: "bytes that look like base64", input: typed, lines: lines(event(`{"b":"AQ=="}`)), fails: "--binary-handling-mode"},
		{name: "text that is no bytes", lines: lines(event(`{"b":{"bytes":"€"}}`)), fails: "column b"},
		{name: "a truncate", meta: "source_table", lines: lines(`{"source":{"table":{"string":"t"}},"op":"t","ts_ms":{"long":5}}`), want: lines(`{"op":"t","source_table":"t"}`)},
		{name: "a tombstone", input: plainrow.Input{Flattened: true, Types: []string{"k=bytes"}, BinaryHandlingMode: "bytes"},
			lines: lines(`{"k":"abcd"}`+"\t"+`{"k":"abcd","__op":{"string":"c"}}`, `{"k":"abcd"}`+"\t"), want: lines(`{"k":"YWJjZA==","op":"c"}`, `{"k":"YWJjZA==","op":"d"}`)},
		{name: "flattened", lines: lines(`{"id":1,"s":{"string":"a"},"__deleted":{"string":"true"}}`), want: lines(`{"id":1,"s":"a","op":"d"}`)},
	})
}

func TestOtherToolsAreNamed(t *testing.T) {
	var cases []shapeCase
	for _, c := range [][2]string{
		{"MongoDB", `{"after":"{\"_id\":1}","source":{"connector":"mongodb"},"op":"c"}`},
		{"MongoDB", `{"after":null,"patch":"{}","source":{},"op":"u"}`},
		{"MongoDB", `{"_id":{},"operationType":"insert","ns":{},"fullDocument":{}}`},
		{"Cassandra", `{"after":{"id":{"value":1,"set":true}},"source":{"connector":"cassandra"},"op":"u"}`},
		{"Cassandra", `{"after":{},"source":{"connector":"cassandra"},"op":"i"}`},
		{"Maxwell", `{"database":"d","table":"t","type":"insert","ts":1,"data":{"id":1}}`},
		{"GoldenGate", `{"table":"T","op_type":"I","after":{"ID":1}}`},
		{"wal2json", `{"change":[]}`},
		{"container file", "Obj\x01\x04"},
	} {
		cases = append(cases, shapeCase{name: c[0], lines: c[1:], fails: c[0]})
	}
	judge(t, cases)
}
