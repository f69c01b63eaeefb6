package test

import (
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/url"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/plainrow/plainrow/internal/pipeline/state"
	"github.com/plainrow/plainrow/internal/source"
	"github.com/plainrow/plainrow/internal/source/oracle"
	"github.com/plainrow/plainrow/internal/source/oracle/wire"
	"github.com/plainrow/plainrow/internal/testenv"
	"github.com/plainrow/plainrow/internal/testenv/simulator"
)

// The tests here break the server, so they always use the simulator.

func TestOraclePreflight(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		simulator.Settings
		columns string
		words   []string
	}{
		"settings": {simulator.Settings{NoArchiving: true, NoMinimalLogging: true}, "", []string{"ALTER DATABASE ARCHIVELOG;", "ALTER DATABASE ADD SUPPLEMENTAL LOG DATA;"}},
		"grants": {
			simulator.Settings{Lacks: []string{"LOGMINING", "V$ARCHIVED_LOG", "DBMS_LOGMNR"}}, "",
			[]string{`GRANT LOGMINING TO "C##CDC" CONTAINER=ALL;`, "GRANT SELECT ON SYS.V_$ARCHIVED_LOG TO", "GRANT EXECUTE ON SYS.DBMS_LOGMNR TO"},
		},
		"rds": {
			simulator.Settings{RDS: true, NoArchiving: true, NoMinimalLogging: true, Lacks: []string{"V$LOG"}}, "",
			[]string{"automated backups", "alter_supplemental_logging('ADD')", "grant_sys_object('V_$LOG', 'C##CDC', 'SELECT')"},
		},
		"urowid":    {columns: ", r UROWID", words: []string{"column R of type UROWID"}},
		"role":      {simulator.Settings{Lacks: []string{"V$DATABASE"}}, "", []string{"GRANT SELECT_CATALOG_ROLE"}},
		"flashback": {simulator.Settings{Lacks: []string{"FLASHBACK"}}, "", []string{`GRANT SELECT, FLASHBACK ON "C##CDC"."T" TO "C##CDC";`}},
		"type":      {columns: ", b BOOLEAN", words: []string{"column B of type BOOLEAN", `--exclude-tables 'C##CDC\.T'`}},
		"name":      {columns: ", " + strings.Repeat("a", 31) + " DATE", words: []string{"longer than 30"}},
		"lob":       {columns: ", c CLOB", words: []string{"no primary key"}},
	} {
		t.Run(name, func(t *testing.T) {
			d := simulatedOracle(t, c.Settings, "t")
			d.create("t", "id NUMBER"+c.columns)
			d.catchUp().fails(1, c.words...)
		})
	}
}

func TestOracleRequiredEncryption(t *testing.T) {
	d := simulatedOracle(t, simulator.Settings{RequiresEncryption: true}, "t")
	d.run().fails(1, "ora-12269", "TCPS port", "ssl-mode=")
}

func TestOracleInspect(t *testing.T) {
	d := simulatedOracle(t, simulator.Settings{NoForcedLogging: true}, "t").oneRow()
	d.exec("CREATE TABLE u (id NUMBER)")
	u, err := url.Parse(d.url)
	must(t, err)
	address, err := wire.ParseURL(u)
	must(t, err)
	server := oracle.New(t.Context(), address, source.Options{Timeout: time.Minute, Log: slog.New(slog.DiscardHandler)})
	defer server.Close()
	stored, _, err := (&state.Store{Files: state.Folder{Path: d.state}}).Load("Oracle's ORCL")
	must(t, err)
	saved := &source.Saved{Position: stored.Position, Schemas: stored.Schemas}
	d.simulator.Lose(simulator.Deleted)

	findings, err := server.Inspect(t.Context(), saved)
	must(t, err)
	var problems []string
	for _, f := range findings {
		if f.Severity != source.Fine {
			problems = append(problems, fmt.Sprint(f.Severity, " ", f.Subject, " ", f.Fix))
		}
	}
	if want := []string{
		"warning force_logging ALTER DATABASE FORCE LOGGING;", "failure position ", `failure C##CDC.U ALTER TABLE "C##CDC"."U" ADD SUPPLEMENTAL LOG DATA (ALL) COLUMNS;`,
	}; !slices.Equal(problems, want) {
		t.Errorf("found %q", problems)
	}
	tables, err := server.Tables(t.Context())
	one, describeErr := server.Describe(t.Context(), "", "C##CDC", "T")
	if must(t, errors.Join(err, describeErr)); len(tables) != 2 || !reflect.DeepEqual(tables[0], one) || len(one.Columns) != 2 || len(one.Key) != 1 {
		t.Errorf("the tables are %v, and one is %+v", tables, one)
	}
	for _, want := range []bool{true, false} {
		if same, err := server.Recognizes(t.Context(), saved); same != want || err != nil {
			t.Errorf("recognized: %t, %v", same, err)
		}
		d.simulator.ResetLogs()
	}
}

func TestOracleContainers(t *testing.T) {
	d := simulatedOracle(t, simulator.Settings{CDB: true}, "t").oneRow()
	at := func(from, to string) *oracleDatabase {
		other := *d
		other.url = strings.Replace(d.url, from, to, 1)
		return &other
	}
	d.exec("INSERT INTO t VALUES (2, 'b')")
	at("ORCL?pdb=SHOP", "shop").catchUp().expect(`{"ID":2,"source_db":"SHOP","source_schema":"C##CDC"}`)
	at("C%23%23", "c##").catchUp().expect()
	at("ORCL?pdb=SHOP", "shop?dictionary=redo").catchUp().fails(1, "only be read from the root")
	at("?pdb=SHOP", "").run().fails(1, "?pdb=NAME")
	at("=SHOP", "=NONE").run().fails(1, "ORA-65011", "v$pdbs")
	at("ORCL", "NONE").run().fails(1, "ORA-12514", "service")
	at(testenv.Password, testenv.Password+"x").run().fails(1, "ORA-01017", "password")
	at("pdb=", "pbd=").run().fails(2, "unknown parameter")
	at("pdb=", "dictionary=both&pdb=").run().fails(2, "online or redo")
	at("pdb=", "ssl-mode=maybe&pdb=").run().fails(2, "ssl-mode must be")
}

func TestOracleLostLogs(t *testing.T) {
	t.Parallel()
	for name, lose := range map[string]func(*simulator.Server){
		"has been deleted": func(s *simulator.Server) { s.Lose(simulator.Deleted) },
		"ORA-01284":        func(s *simulator.Server) { s.Lose(simulator.Removed) },
		"gap in the logs":  func(s *simulator.Server) { s.Lose(simulator.Forgotten) },
		"redo is missing":  (*simulator.Server).MissRedo,
		"RESETLOGS":        (*simulator.Server).ResetLogs,
	} {
		t.Run(name, func(t *testing.T) {
			d := simulatedOracle(t, simulator.Settings{}, "t").oneRow()
			d.switchLogs()
			d.exec("INSERT INTO t VALUES (2, 'b')")
			lose(d.simulator)
			d.catchUp("--timeout", "500ms").fails(1, name, "--resnapshot '.*'")
			d.catchUp("--timeout", "500ms").fails(1, "--resnapshot '.*'")
			d.catchUp("--resnapshot", ".*").expect(`{"op":"t"}`, `{"ID":1,"op":"r"}`, `{"ID":2,"op":"r"}`)
		})
	}
}

func TestOracleUnsupportedRow(t *testing.T) {
	d := simulatedOracle(t, simulator.Settings{}, "t").oneRow()
	d.create("other", "id NUMBER, b BOOLEAN")
	d.exec("INSERT INTO other VALUES (1, NULL)", "INSERT INTO t VALUES (2, 'b')")
	d.catchUp().expect(`{"ID":2}`)
	d.simulator.Unsupported("T")
	d.catchUp().fails(1, "C##CDC.T at SCN", "does not support", "--resnapshot")
	d.catchUp("--resnapshot", "t").expect(`{"op":"t"}`, `{"ID":1}`, `{"ID":2}`)
	d.exec("ALTER TABLE t ADD (b BOOLEAN)")
	d.catchUp().fails(1, "unfit", "BOOLEAN")
}

func TestOracleReconnects(t *testing.T) {
	d := simulatedOracle(t, simulator.Settings{}, "t").oneRow()
	proxy, err := testenv.NewProxy(d.simulator.Address())
	must(t, err)
	defer func() { must(t, proxy.Close()) }()
	through := *d
	through.url = strings.Replace(d.url, d.simulator.Address(), proxy.Address(), 1)
	p := through.begun("--state", d.state, "--timeout", "500ms")
	p.awaitLog("msg=started")
	for n, fault := range []func(){proxy.Cut, proxy.Stall, d.simulator.Restart} {
		fault()
		d.connect().exec(fmt.Sprintf("INSERT INTO t VALUES (%d, 'b')", n+2))
		p.awaitRecords(n + 1)
	}
	proxy.Stall()
	p.signal(os.Interrupt).expect(`{"ID":2}`, `{"ID":3}`, `{"ID":4}`)
	d.catchUp().expect()
}

// TestOracleDriver is all that can be asked of go-ora itself here.
func TestOracleDriver(t *testing.T) {
	t.Parallel()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", deadAddress(t))
	must(t, err)
	address := "oracle://u:" + testenv.Password + "@" + listener.Addr().String() + "/service"
	run(t, "run", address, "--timeout", "2s").fails(1, "cannot log in to "+listener.Addr().String()+": the server was silent")
	run(t, "run", address+"?ssl-mode=required", "--timeout", "2s").fails(1, "cannot log in to "+listener.Addr().String()+": the server was silent")
	must(t, listener.Close())
	run(t, "run", address).fails(1, "cannot reach")
	run(t, "run", address+"?wallet="+t.TempDir()).fails(2, "auto-login wallet")
}

// TestOracleLateCommits has commits that are visible long before they reach the log, behind later ones.
func TestOracleLateCommits(t *testing.T) {
	d := simulatedOracle(t, simulator.Settings{}, "t|u").oneRow()
	d.create("u", "id NUMBER(9) PRIMARY KEY")
	d.exec("INSERT INTO u VALUES (1)")
	d.catchUp().expect(`{"op":"r"}`)
	d.begin("UPDATE t SET v = 'late'")("COMMIT WRITE BATCH NOWAIT")
	d.exec("UPDATE u SET id = 1")
	d.catchUp().expect(`{"source_table":"U"}`)
	d.switchLogs()
	d.catchUp().expect(`{"V":"late","op":"u"}`)

	d.begin("UPDATE t SET v = 'read'")("COMMIT WRITE BATCH NOWAIT")
	d.catchUp("--resnapshot", "t").expect(`{"op":"t"}`, `{"V":"read","op":"r"}`)
	d.switchLogs()
	d.catchUp().expect()
}

func TestOracleLogsReusedInMidQuery(t *testing.T) {
	d := simulatedOracle(t, simulator.Settings{FailureRate: 0.2}, "t").oneRow()
	for n := range 25 {
		d.exec(fmt.Sprintf("UPDATE t SET v = '%d'", n))
		d.catchUp().expect(fmt.Sprintf(`{"V":"%d"}`, n))
	}
}

// TestOracleOperationCutByTheRange has a row that LogMiner only shows once the position has long passed it.
func TestOracleOperationCutByTheRange(t *testing.T) {
	d := simulatedOracle(t, simulator.Settings{Chained: true}, "t").oneRow()
	p := d.prepare("--state", d.state).start()
	commit := d.begin("INSERT INTO t VALUES (2, 'cut')")
	for n := range 3 {
		d.switchLogs()
		d.exec("UPDATE t SET v = 'b' WHERE id = 1")
		p.awaitRecords(n + 1)
	}
	commit()
	d.exec("DELETE FROM t WHERE id = 1")
	p.await(func() bool { return strings.Contains(p.stdout.String(), `"op":"d"`) })
	p.signal(os.Interrupt).expect(`{"ID":1}`, `{"ID":1}`, `{"ID":1}`, `{"V":"cut"}`, `{"op":"d"}`)
}

// TestOracleExtendedStrings would need a server with MAX_STRING_SIZE = EXTENDED.
func TestOracleExtendedStrings(t *testing.T) {
	d := simulatedOracle(t, simulator.Settings{}, "t")
	d.create("t", "id NUMBER(9) PRIMARY KEY, v VARCHAR2(32767)")
	d.catchUp().expect()
	d.exec("INSERT INTO t VALUES (1, 'plain')", "UPDATE t SET v = 'it''s'", "UPDATE t SET v = 'two''''quotes'", "UPDATE t SET v = RPAD('a', 5000, 'a')")
	d.catchUp().expect(`{"V":"plain"}`, `{"V":"it's","reread_columns":["V"]}`, `{"V":"two''quotes","reread_columns":["V"]}`,
		`{"V":"`+strings.Repeat("a", 5000)+`","reread_columns":["V"]}`)
}

// TestOracleGapBehindOpenTransaction has the gap in the middle of a query's logs, where LogMiner passes over it.
func TestOracleGapBehindOpenTransaction(t *testing.T) {
	d := simulatedOracle(t, simulator.Settings{}, "t").oneRow()
	commit := d.begin("UPDATE t SET v = 'open'")
	d.switchLogs()
	d.exec("INSERT INTO t VALUES (2, 'b')")
	d.simulator.Lose(simulator.Forgotten)
	d.catchUp("--timeout", "500ms").fails(1, "log 2 of thread 1", "is missing")
	d.catchUp("--timeout", "500ms", "--resnapshot", ".*").fails(1, "is missing", "open transaction")
	commit()
	d.catchUp("--resnapshot", ".*").expect(`{"op":"t"}`, `{"V":"open"}`, `{"ID":2}`)
}
