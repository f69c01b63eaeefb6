package test

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/plainrow/plainrow/internal/testenv/simulator"
)

func oracleMoment(function, text, mask string) string {
	return fmt.Sprintf("%s('%s', 'SYYYY-MM-DD HH24:MI:SS%s')", function, text, mask)
}

// oracleTypes gives pairs of a literal and its JSON, or raw: and its entry in raw_values.
var oracleTypes = map[string][]string{
	"NUMBER": {
		"0", "0", "0.12", "0.12", "-0.5", "-0.5", "1234567890.123456789", "1234567890.123456789", strings.Repeat("9", 38), strings.Repeat("9", 38),
		"1E125", "1" + strings.Repeat("0", 125), "1E-129", "0." + strings.Repeat("0", 128) + "1", "NULL", "null",
	},
	"NUMBER(10,2)":  {"12.3", "12.30", "-42.5", "-42.50", "0", "0.00"},
	"NUMBER(3,5)":   {"0.00123", "0.00123"},
	"NUMBER(5,-2)":  {"12300", "12300"},
	"NUMBER(18)":    {"-999999999999999999", "-999999999999999999"},
	"NUMBER(19)":    {"9999999999999999999", "9999999999999999999"},
	"INTEGER":       {"1001", "1001"},
	"FLOAT":         {"3.14159", "3.14159"},
	"BINARY_FLOAT":  {"TO_BINARY_FLOAT('1.5E10')", "15000000000", "TO_BINARY_FLOAT('0.1')", "0.1", "TO_BINARY_FLOAT('NaN')", `"NaN"`},
	"BINARY_DOUBLE": {"TO_BINARY_DOUBLE('-2.5E-300')", "-2.5e-300", "TO_BINARY_DOUBLE('0.1')", "0.1", "TO_BINARY_DOUBLE('-INF')", `"-Infinity"`, "0", "0"},
	"CHAR(5)":       {"'ab'", `"ab   "`},
	"VARCHAR2(4000)": {
		"'it''s'", `"it's"`, "''", "null", "'NULL'", `"NULL"`, `'a'' and "B" = ''b'`, `"a' and \"B\" = 'b"`, "'中文😀 || x'", `"中文😀 || x"`,
		"RPAD('a', 3999, ' ') || 'z'", `"a` + strings.Repeat(" ", 3998) + `z"`,
	},
	"NVARCHAR2(40)": {`UNISTR('abcdef\D83D\DE00\005C || ''\00E1')`, `"abcdef😀\\ || 'á"`},
	"RAW(8)":        {"HEXTORAW('deadbeef00')", `"3q2+7wA="`},
	"DATE": {
		oracleMoment("TO_DATE", "1926-02-28 13:45:59", ""), `"1926-02-28T13:45:59"`, oracleMoment("TO_DATE", "0001-01-01 00:00:00", ""), `"0001-01-01T00:00:00"`,
		oracleMoment("TO_DATE", "-0044-03-15 00:00:00", ""), "raw:-0044-03-15 00:00:00",
	},
	"TIMESTAMP(3)": {oracleMoment("TO_TIMESTAMP", "2026-03-08 02:30:00.12", ".FF"), `"2026-03-08T02:30:00.120"`},
	"TIMESTAMP(9)": {oracleMoment("TO_TIMESTAMP", "9999-12-31 23:59:59.123456789", ".FF"), `"9999-12-31T23:59:59.123456789"`},
	"TIMESTAMP(6) WITH TIME ZONE": {
		oracleMoment("TO_TIMESTAMP_TZ", "2026-03-29 01:30:00.5 +05:30", ".FF TZH:TZM"), `"2026-03-28T20:00:00.500000Z"`,
		oracleMoment("TO_TIMESTAMP_TZ", "2026-03-29 01:30:00.0 -00:30", ".FF TZH:TZM"), `"2026-03-29T02:00:00.000000Z"`,
	},
	"TIMESTAMP(2) WITH LOCAL TIME ZONE": {oracleMoment("TO_TIMESTAMP_TZ", "2026-10-25 02:30:00.25 -07:00", ".FF TZH:TZM"), `"2026-10-25T09:30:00.25Z"`},
	"INTERVAL YEAR(4) TO MONTH":         {"TO_YMINTERVAL('12-03')", `"P12Y3M"`, "TO_YMINTERVAL('-1-02')", `"P-1Y-2M"`},
	"INTERVAL DAY(5) TO SECOND(9)": {
		"TO_DSINTERVAL('5 04:03:02.123456789')", `"P5DT4H3M2.123456789S"`, "TO_DSINTERVAL('-0 00:00:00.5')", `"PT-0.5S"`, "TO_DSINTERVAL('0 00:00:00')", `"PT0S"`,
	},
	"CLOB": {
		"'short'", `"short"`, "NULL", "null", "EMPTY_CLOB()", `""`,
		"TO_CLOB(RPAD('é''', 3000, 'x')) || RPAD('y', 3000, 'y')", `"é'` + strings.Repeat("x", 2998) + strings.Repeat("y", 3000) + `"`,
	},
	"NCLOB":   {`UNISTR('\2603')`, `"☃"`},
	"BLOB":    {"HEXTORAW('cafebabe')", `"yv66vg=="`, "EMPTY_BLOB()", `""`, "NULL", "null", "HEXTORAW(RPAD('0', 3996, '0'))", `"` + strings.Repeat("A", 2664) + `"`},
	"XMLTYPE": {"XMLTYPE('<a>1</a>')", `"\u003ca\u003e1\u003c/a\u003e"`},
}

// TestOracleTypes has an INSERT, an UPDATE and the snapshot each give the same spelling.
func TestOracleTypes(t *testing.T) {
	d := anyOracle(t, simulator.Settings{}, `t\d+`)
	type expectation struct{ declaration, value string }
	wanted := map[string]expectation{}
	var writes []string
	for i, declaration := range slices.Sorted(maps.Keys(oracleTypes)) {
		d.create(fmt.Sprint("t", i), "id NUMBER(9) PRIMARY KEY, v "+declaration)
		for id, pair := range slices.Collect(slices.Chunk(oracleTypes[declaration], 2)) {
			wanted[fmt.Sprint("T", i, " ", id)] = expectation{declaration, pair[1]}
			writes = append(writes, fmt.Sprintf("INSERT INTO t%d VALUES (%d, %s)", i, id, pair[0]), fmt.Sprintf("UPDATE t%d SET v = %s WHERE id = %d", i, pair[0], id))
		}
	}
	d.catchUp().expect()
	d.exec(writes...)
	records := append(d.catchUp().records(), d.run("--start", "snapshot").records()...)
	if len(records) != 3*len(wanted) {
		t.Errorf("%d records for %d values", len(records), len(wanted))
	}
	for _, r := range records {
		want := wanted[r.text("source_table")+" "+r.field("ID")]
		judge := columnType{declaration: want.declaration, judge: func(text string) (spelled, raw string) {
			if raw, isRaw := strings.CutPrefix(text, "raw:"); isRaw {
				return "null", raw
			}
			return text, ""
		}}
		if fault := judge.check(r, "V", &want.value); fault != "" {
			t.Errorf("op %s: %s", r.text("op"), fault)
		}
	}
}

func TestOracleLOBs(t *testing.T) {
	d := anyOracle(t, simulator.Settings{}, "t")
	d.create("t", "id NUMBER(9) PRIMARY KEY, n NUMBER(9), c CLOB")
	d.catchUp().expect()
	long := strings.Repeat("x", 2500)
	d.exec("INSERT INTO t VALUES (1, 0, 'a')", "UPDATE t SET n = 1", "UPDATE t SET id = 2", "UPDATE t SET c = 'b'", "DELETE FROM t")
	d.catchUp().expect(`{"op":"c","C":"a"}`, `{"op":"u","N":1,"missing_columns":["C"]}`, `{"op":"d","ID":1,"missing_columns":["C"]}`,
		`{"op":"c","ID":2,"C":"a","reread_columns":["C"]}`, `{"op":"u","N":1,"C":"b"}`, `{"op":"d","missing_columns":["C"]}`)

	d.exec("INSERT INTO t VALUES (3, 0, '"+long+"')", "UPDATE t SET c = c || 'y'")
	d.begin("SAVEPOINT s", "UPDATE t SET c = '"+long+"z'", "UPDATE t SET c = 'small'", "ROLLBACK TO s", "UPDATE t SET n = 5")()
	d.begin("UPDATE t SET c = 'kept'", "SAVEPOINT s", "UPDATE t SET n = 6, c = '"+long+"'", "ROLLBACK TO s")()
	var got []string
	for _, r := range d.catchUp().records() {
		got = append(got, r.text("op")+r.field("N")+r.text("C"))
	}
	if want := []string{"c0" + long, "u0" + long + "y", "u5", "u5kept"}; !slices.Equal(got, want) {
		t.Errorf("got %.20q", got)
	}
}

func TestOracleFlags(t *testing.T) {
	d := anyOracle(t, simulator.Settings{}, "t")
	d.create("t", "id NUMBER(1) PRIMARY KEY, is_open NUMBER(1), status NUMBER(1), qy NUMBER(1), is_odd NUMBER(1), is_wide NUMBER(2)")
	d.exec("COMMENT ON COLUMN t.qy IS '是否启用，0=否，1=是'", "INSERT INTO t VALUES (1, 1, 1, 0, -1, 1)")
	d.catchUp().expect(`{"ID":1,"IS_OPEN":true,"STATUS":1,"QY":false,"IS_ODD":-1,"IS_WIDE":1}`)
	d.exec("UPDATE t SET is_open = 2")
	d.catchUp().expect(`{"IS_OPEN":null,"IS_WIDE":1,"raw_values":{"IS_OPEN":"2"}}`)
	d.catchUp("--boolean", "is_wide", "--state", t.TempDir()).expect(`{"IS_OPEN":2,"IS_WIDE":true}`)
	d.catchUp("--boolean", "nothing", "--state", t.TempDir()).fails(1, "matches no integer column")
}

func TestOracleDebeziumFormat(t *testing.T) {
	d := anyOracle(t, simulator.Settings{CDB: true}, "t")
	d.create("t", "id NUMBER(9) PRIMARY KEY, v VARCHAR2(20)")
	d.exec("INSERT INTO t VALUES (1, 'a')")
	d.catchUp("--format", "debezium").records()
	before := time.Now().Add(-time.Minute).UnixMilli()
	d.exec("UPDATE t SET v = 'b'")
	event := d.catchUp("--format", "debezium").records()[0]
	var block struct {
		Connector, DB, Schema, Table, TxID, SCN string
		Commit                                  string `json:"commit_scn"`
		Thread                                  int    `json:"redo_thread"`
		Millis                                  int64  `json:"ts_ms"`
	}
	must(t, json.Unmarshal(event["source"], &block))
	if event.field("before")+event.field("after") != `{"ID":1,"V":"a"}{"ID":1,"V":"b"}` || block.Connector+block.Table != "oracleT" || block.DB == "" || block.Schema == "" ||
		len(block.TxID) != 16 || block.SCN == "" || block.Commit < block.SCN || block.Thread == 0 || block.Millis < before || block.Millis > before+10*60_000 {
		t.Errorf("got %s", event)
	}
}

// TestOracleManyLOBs has rows follow each other in every style of logging, so that a write may be taken for its neighbour's.
func TestOracleManyLOBs(t *testing.T) {
	const rows = 80
	d := anyOracle(t, simulator.Settings{}, "t")
	d.create("t", "id NUMBER(9) PRIMARY KEY, a CLOB, b CLOB")
	d.catchUp().expect()
	var statements, want []string
	for id := range rows {
		a, b := strings.Repeat(fmt.Sprint(id, "a"), 700), strings.Repeat(fmt.Sprint(id, "b"), 1+id%2*700)
		insert := fmt.Sprintf("INSERT INTO t VALUES (%d, '%s', '%s')", id, a, b)
		statements, want = append(statements, insert), append(want, fmt.Sprintf(`{"op":"c","A":"%s","B":"%s"}`, a, b))
		if id > rows/2 {
			statements = append(statements, "failing "+insert)
		} else if id == rows/2 {
			statements = append(statements, "COMMIT", "SET TRANSACTION READ WRITE")
		}
	}
	d.begin(statements...)()
	r := d.catchUp()
	r.stdout = regexp.MustCompile(`,"reread_columns":\[.*?\]`).ReplaceAllString(r.stdout, "")
	r.expect(want...)
}
