package debezium_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/plainrow/plainrow"
)

func canal(kind, members string) string {
	return fmt.Sprintf(`{"database":"d","table":"t","isDdl":false,"type":%q,%s}`, kind, members)
}

func TestCanalsMessages(t *testing.T) {
	const typed = `"pkNames":["id"],"mysqlType":{"id":"int","s":"text"},`
	judge(t, []shapeCase{
		{name: "metadata", meta: names + " ts_ms source_ts_ms source_gtid", lines: lines(canal("DELETE", typed+`"es":5,"ts":6,"gtid":"g","data":[{"id":"1","s":""}]`)),
			want: lines(`{"id":1,"s":"","op":"d","ts_ms":6,"source_db":"d","source_table":"t","source_ts_ms":5,"source_gtid":"g"}`)},
		{name: "updates", lines: lines(canal("UPDATE", typed+`"data":[{"id":"1","s":"a"},{"id":"3","s":"b"},{"id":"4","s":"c"}],"old":[{"s":null},{"s":"x","id":"2"},{}]`)),
			want: lines(`{"id":1,"s":"a","op":"u"}`, `{"id":2,"s":"x","op":"d"}`, `{"id":3,"s":"b","op":"c"}`, `{"id":4,"s":"c","op":"u"}`)},
		{name: "too few old rows", lines: lines(canal("UPDATE", `"data":[{},{}],"old":[{}]`)), fails: "old"},
		{name: "too many old rows", lines: lines(canal("UPDATE", `"data":[{}],"old":[{},{}]`)), fails: "old"},
		{name: "statements", want: lines(`{"op":"t"}`), lines: lines(canal("QUERY", `"sql":"x"`),
			`{"isDdl":true,"type":"ALTER","data":null}`, `{"database":"d","table":"t","isDdl":true,"type":"TRUNCATE","data":null}`)},
		{name: "a statement in place of rows", lines: lines(canal("INSERT", `"data":null,"sql":"INSERT"`)), fails: "binlog_format"},
		{name: "a rollback", lines: lines(canal("XAROLLBACK", `"data":null`)), fails: "rolled back"},
		{name: "only sqlType", lines: lines(canal("INSERT", `"sqlType":{"n":4,"b":2004,"s":12},"data":[{"n":"1","b":"ÿ","s":"1"}]`)), want: lines(`{"n":1,"b":"/w==","s":"1","op":"c"}`)},
		{name: "labels from another writer", lines: lines(canal("INSERT", `"mysqlType":{"e":"enum('2','1')"},"sqlType":{"e":12},"data":[{"e":"1"}]`)), want: lines(`{"e":"1","op":"c"}`)},
		{name: "the user's types", input: plainrow.Input{Types: []string{"n=integer"}, JSON: []string{"j"}},
			lines: lines(canal("INSERT", `"mysqlType":{"n":"char(2)","j":"longtext"},"data":[{"n":"07","j":"[1, 2]"}]`)), want: lines(`{"n":7,"j":[1,2],"op":"c"}`)},
		{name: "from Flink", input: plainrow.Input{Types: []string{"p=decimal(5,2)", "at=timestamp-millis"}},
			lines: lines(`{"data":[{"id":1,"p":1E+1,"at":"2024-01-02 03:04:05.1"}],"type":"DELETE"}`), want: lines(`{"id":1,"p":10.00,"at":"2024-01-02T03:04:05.100","op":"d"}`)},
	})
}

// valueCase has the JSON of the column v, the raw text of its value, or else an error that names it.
func valueCase(name string, input plainrow.Input, event, want string) shapeCase {
	c := shapeCase{name: name, input: input, lines: lines(event), want: lines(`{"v":` + want + `,"op":"c"}`)}
	if want == "" {
		c.fails = "column v"
	} else if raw, isRaw := strings.CutPrefix(want, "raw"); isRaw {
		c.want = lines(`{"v":null,"op":"c","raw_values":{"v":` + raw + `}}`)
	}
	return c
}

func TestCanalsValues(t *testing.T) {
	var cases []shapeCase
	for _, c := range [][3]string{
		{"bigint(20) unsigned zerofill", `"18446744073709551615"`, "18446744073709551615"},
		{"tinyint(4)", `"128"`, ""},
		{"INT UNSIGNED", `"-1"`, ""},
		{"int", `"five"`, ""},
		{"year(4)", `"0000"`, "0"},
		{"bit(1)", `"1"`, "true"},
		{"bit(64)", `"9223372036854775808"`, "9223372036854775808"},
		{"float", `"1.0E-5"`, "0.00001"},
		{"decimal(4, 2)", `"-1.5"`, "-1.50"},
		{"decimal(4,2)", `"1.234"`, ""},
		{"decimal", `"1.230"`, "1.230"},
		{"binary(3)", `"ÿ"`, `"/wAA"`},
		{"blob", `"€"`, ""},
		{`enum('a','it''s, (b)','c\')`, `"2"`, `"it's, (b)"`},
		{"enum('a')", `"0"`, `""`},
		{"enum('a')", `"2"`, ""},
		{"set('a','b','c')", `"5"`, `["a","c"]`},
		{"set('a')", `"2"`, ""},
		{"inet4", `"\n"`, ""},
		{"inet4", `"10.0.0.0"`, `"10.0.0.0"`},
		{"json", `"{\"a\": 1.10}"`, `{"a":1.10}`},
		{"point", `"æ\u0010\u0000\u0000\u0001\u0001\u0000\u0000\u0000\u0000\u0000\u0000\u0000\u0000\u0000ð?\u0000\u0000\u0000\u0000\u0000\u0000\u0000@"`, `"SRID=4326;POINT(1 2)"`},
		{"date", `"2020-00-15"`, `raw"2020-00-15"`},
		{"datetime(3)", `"0000-00-00 00:00:00.000"`, `raw"0000-00-00 00:00:00.000"`},
		{"time(1)", `"-838:59:59.5"`, `"-838:59:59.5"`},
		{"timestamp", `"2024-01-02 03:04:05"`, `"2024-01-02T03:04:05"`},
	} {
		event := canal("INSERT", fmt.Sprintf(`"mysqlType":{"v":%q},"data":[{"v":%s}]`, c[0], c[1]))
		cases = append(cases, valueCase(c[0], plainrow.Input{}, event, c[2]))
	}
	event := canal("INSERT", `"mysqlType":{"v":"timestamp(1)"},"data":[{"v":"2024-01-02 03:04:05.1"}]`)
	judge(t, append(cases, valueCase("a zone", plainrow.Input{TimeZone: "+08:00"}, event, `"2024-01-01T19:04:05.1Z"`)))
}

func TestTimesAsText(t *testing.T) {
	var cases []shapeCase
	for _, c := range [][4]string{
		{"date", "", `"2024-02-29"`, `"2024-02-29"`},
		{"date", "", `"2024-02-29 00:00:00"`, `"2024-02-29"`},
		{"date", "", `"2024-02-29T01:00:00Z"`, ""},
		{"date", "", `"29/02/2024"`, ""},
		{"time-millis", "", `"03:04"`, `"03:04:00.000"`},
		{"time-millis", "", `"03:04:05+01:00"`, ""},
		{"timestamp-millis", "", `"2024-01-02T03:04"`, `"2024-01-02T03:04:00.000"`},
		{"timestamp-millis", "", `"2024-01-02 03:04:05.1234"`, `raw"2024-01-02 03:04:05.1234"`},
		{"timestamp-millis", "", `"2024-01-02 24:00:00"`, ""},
		{"timestamp-millis", "", `"2024-01-02 03:04:05+08:00"`, ""},
		{"zoned-timestamp", "", `"2024-01-02 03:04:05"`, ""},
		{"zoned-timestamp", "Europe/Berlin", `"2024-01-02 03:04:05+0530"`, `"2024-01-01T21:34:05.000000Z"`},
		{"zoned-timestamp", "Europe/Berlin", `"2024-10-27 01:59:59"`, `"2024-10-26T23:59:59.000000Z"`},
		{"zoned-timestamp", "Europe/Berlin", `"2024-10-27 02:30:00"`, `raw"2024-10-27 02:30:00"`},
		{"zoned-timestamp", "Europe/Berlin", `"2024-10-27 03:00:00"`, `"2024-10-27T02:00:00.000000Z"`},
		{"zoned-timestamp", "Europe/Berlin", `"2024-03-31 02:30:00"`, `raw"2024-03-31 02:30:00"`},
	} {
		input := plainrow.Input{Types: []string{"v=" + c[0]}, TimeZone: c[1]}
		event := wrap("Envelope", `{"field":"after","fields":[{"field":"v","type":"string"}]}`, `{"after":{"v":`+c[2]+`},"op":"c"}`)
		cases = append(cases, valueCase(c[0]+c[2], input, event, c[3]))
	}
	judge(t, append(cases, shapeCase{name: "no such zone", input: plainrow.Input{TimeZone: "Mars"}, fails: "--time-zone"}))
}
