package test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/plainrow/plainrow"
	"github.com/plainrow/plainrow/internal/testenv/simulator"
)

// The OPERATION_CODEs whose rows these tests garble.
const (
	oracleUpdate      = 3
	oracleChooseLOB   = 9
	oracleWriteLOB    = 10
	oracleBeginXML    = 68
	oracleBeginString = 91
)

// TestOracleLongValuesKeepTheirRows has each write followed by a change to another row, which must not take it.
func TestOracleLongValuesKeepTheirRows(t *testing.T) {
	t.Parallel()
	long := strings.Repeat("a", 5000)
	for name, c := range map[string]struct{ declaration, literal, want string }{
		"32K string":  {"VARCHAR2(32767)%s", "'" + long + "'", long},
		"binary XML":  {"XMLTYPE%s", "XMLTYPE('<a>1</a>')", "<a>1</a>"},
		"XML as CLOB": {"XMLTYPE%s XMLTYPE COLUMN v STORE AS SECUREFILE CLOB", "XMLTYPE('<a>1</a>')", "<a>1</a>"},
	} {
		t.Run(name, func(t *testing.T) {
			d := simulatedOracle(t, simulator.Settings{}, "t")
			d.exec("CREATE TABLE t (id NUMBER(9) PRIMARY KEY, n NUMBER(9), v " +
				fmt.Sprintf(c.declaration, ", SUPPLEMENTAL LOG DATA (ALL) COLUMNS)"))
			d.exec("INSERT INTO t VALUES (1, 0, NULL)", "INSERT INTO t VALUES (2, 0, NULL)")
			d.catchUp().records()
			var want []string
			for id := 3; id < 11; id++ {
				d.begin(
					"UPDATE t SET v = "+c.literal+" WHERE id = 1",
					"UPDATE t SET n = n + 1 WHERE id = 2",
					fmt.Sprintf("INSERT INTO t VALUES (%d, 0, %s)", id, c.literal),
				)()
				want = append(want, "u 1 "+c.want, "u 2 ", fmt.Sprint("c ", id, " ", c.want))
			}
			var got []string
			for _, r := range d.catchUp().records() {
				value := strings.NewReplacer(`\u003c`, "<", `\u003e`, ">").Replace(r.text("V"))
				got = append(got, r.text("op")+" "+r.field("ID")+" "+value)
			}
			if fmt.Sprint(got) != fmt.Sprint(want) {
				t.Errorf("got %.20q", got)
			}
		})
	}
}

// TestOracleWriteToUnknownRow takes the row's name out of a write, and has other rows change after it.
func TestOracleWriteToUnknownRow(t *testing.T) {
	t.Parallel()
	long := "'" + strings.Repeat("a", 2500) + "'"
	choice := regexp.MustCompile(` select "C" into .* for update;`)
	const insert, update = "INSERT INTO t (id) VALUES (3)", "UPDATE t SET n = 1 WHERE id = 2"
	for name, c := range map[string]struct {
		write, next string
		// unchosen also leaves out the row that chooses the LOB, as before the INSERT of a BasicFile.
		unchosen bool
	}{
		"string":             {"s = " + long, insert, false},
		"XML":                {"x = XMLTYPE('<a/>')", insert, false},
		"LOB":                {"c = " + long, insert, false},
		"unchosen, appended": {"c = c || " + long, insert, true},
		"unchosen, update":   {"c = " + long, update, true},
		"unchosen, the last": {"c = " + long, "SAVEPOINT s", true},
	} {
		t.Run(name, func(t *testing.T) {
			d := simulatedOracle(t, simulator.Settings{}, "t")
			d.create("t", "id NUMBER(9) PRIMARY KEY, n NUMBER(9), s VARCHAR2(32767), x XMLTYPE, c CLOB")
			d.exec("INSERT INTO t (id, c) VALUES (1, 'b')", "INSERT INTO t (id) VALUES (2)")
			d.catchUp().records()
			if c.unchosen {
				d.simulator.Hide(oracleChooseLOB)
			}
			d.simulator.Garble(func(operation int64, sql string) string {
				switch operation {
				case oracleBeginXML, oracleBeginString:
					return "a new form"
				case oracleChooseLOB, oracleWriteLOB:
					return choice.ReplaceAllString(sql, "")
				}
				return sql
			})
			d.begin("UPDATE t SET "+c.write+" WHERE id = 1", c.next)()
			d.catchUp().fails(1, "which row's LOB", "--resnapshot")
		})
	}
}

func TestOracleUndoubledQuotes(t *testing.T) {
	d := simulatedOracle(t, simulator.Settings{}, "t|u")
	d.create("t", "id NUMBER(9) PRIMARY KEY, v VARCHAR2(32767), n NUMBER(9)")
	d.create("u", "v VARCHAR2(32767), id NUMBER(9) PRIMARY KEY")
	d.catchUp().expect()
	d.exec(
		"INSERT INTO t VALUES (1, '''quoted''', 1)",
		"UPDATE t SET v = 'the boys''', n = 2",
		"UPDATE t SET v = 'boys'', girls', n = 3",
		"UPDATE t SET v = 'LM_EMPTY_STRING'",
		"INSERT INTO t VALUES (2, 'IN (''a'',''b'')', 4)",
		"INSERT INTO u VALUES ('it''s', 1)",
	)
	const reread = `,"reread_columns":["V"]}`
	d.catchUp().expect(
		`{"V":"'quoted'","N":1`+reread,
		`{"V":"the boys'","N":2`+reread,
		`{"V":"boys', girls","N":3`+reread,
		`{"V":"LM_EMPTY_STRING"`+reread,
		`{"V":"IN ('a','b')","N":4,"reread_columns":["V","N"]}`,
		`{"V":"it's","ID":1`+reread,
	)
	d.exec("INSERT INTO u VALUES ('a'',''2', 3)")
	d.catchUp().fails(1, "its key cannot be found", "--resnapshot")
}

func TestOracleEmptyRedo(t *testing.T) {
	d := simulatedOracle(t, simulator.Settings{}, "t").oneRow()
	d.simulator.Garble(func(operation int64, sql string) string {
		if operation == oracleUpdate {
			return ""
		}
		return sql
	})
	d.exec("UPDATE t SET v = 'b'")
	d.catchUp().fails(1, "no SQL_REDO", "--unlogged-changes")
	d.catchUp("--unlogged-changes", "resnapshot").expect(`{"op":"t"}`, `{"V":"b","op":"r"}`)
	d.exec("UPDATE t SET v = 'b'", "INSERT INTO t VALUES (2, 'c')")
	d.catchUp("--unlogged-changes", "ignore").expect(`{"ID":2}`)
}

// TestOracleMinesThroughADictionary has the position pass through a dictionary that spans several logs.
func TestOracleMinesThroughADictionary(t *testing.T) {
	const build = "BEGIN DBMS_LOGMNR_D.BUILD(OPTIONS => DBMS_LOGMNR_D.STORE_IN_REDO_LOGS); END;"
	d := anyOracle(t, simulator.Settings{}, "t").with("dictionary=redo")
	d.inRoot(build)
	d.oneRow()
	d.inRoot(build)
	d.exec("INSERT INTO t VALUES (2, 'b')")
	d.catchUp().expect(`{"ID":2}`)
	if d.simulator != nil { // a live server's logs hold the tables of earlier tests
		d.run("--start", "earliest", "--until", "caught-up").expect(`{"ID":1,"op":"c"}`, `{"ID":2}`)
	}
}

func TestOracleCheckMines(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		simulator.Settings
		fails bool
		words string
	}{
		"allowed":       {simulator.Settings{CDB: true}, false, "it reads the log"},
		"denied":        {simulator.Settings{CDB: true, NoMiningInPDB: true}, true, "GRANT_ADMIN_PRIVILEGE('C##CDC')"},
		"standby":       {simulator.Settings{Standby: true}, true, "connect to the primary"},
		"RDS, no logs":  {simulator.Settings{RDS: true}, false, "set_configuration('archivelog retention hours'"},
		"RDS with logs": {simulator.Settings{RDS: true, RetentionHours: 72}, false, "72"},
	} {
		t.Run(name, func(t *testing.T) {
			d := simulatedOracle(t, c.Settings, "t")
			d.create("t", "id NUMBER(9) PRIMARY KEY")
			d.url = strings.Replace(d.url, "ORCL?pdb=SHOP", "SHOP", 1)
			report, err := plainrow.Check(t.Context(), plainrow.Config{Source: d.url})
			must(t, err)
			failures := checked{*report, t}.lines("failure")
			if !strings.Contains(report.String(), c.words) || (len(failures) > 0) != c.fails {
				t.Errorf("got %s", report)
			}
			if c.fails {
				d.catchUp().fails(1, c.words)
			}
		})
	}
}
