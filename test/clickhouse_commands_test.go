package test

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/plainrow/plainrow/internal/testenv"
)

func TestCheckVerifyAndDropOnClickHouse(t *testing.T) {
	t.Parallel()
	withClickHouse(t, func(t *testing.T, m clickHouseMirror) {
		m.source.exec(`CREATE TABLE t (id INT PRIMARY KEY, price DECIMAL(20,2), note VARCHAR(9), day DATE);
			INSERT INTO t VALUES (1, 1, 'a', NULL), (2, 2, 'b', NULL), (3, 123456789012345678.91, 'c', NULL),
				(4, 4, '', NULL), (5, 5, 'e', '1000-01-01');
			CREATE TABLE bag (v INT); INSERT INTO bag VALUES (7), (7), (8)`)
		m.source.logWholeRows("bag")
		report := m.source.check("--to", m.address()).expect("failure")
		expectTexts(t, fmt.Sprint(report.Tables), "Decimal(20, 2)")
		run(t, "verify", m.source.url(), m.address()).fails(1, "no output", "--name")
		m.expectLines("SHOW TABLES")

		m.sync()
		m.source.expectVerdicts(m.address(), nil, 8)
		p := m.start()
		m.exec(`DELETE FROM _plainrow_rows_t WHERE id = 1; INSERT INTO _plainrow_rows_t (id) VALUES (9);
			ALTER TABLE _plainrow_rows_t UPDATE note = if(id = 2, 'B', nullIf(note, '')), day = day + 1,
				price = price + if(id = 3, toDecimal128('0.01', 2), 0) WHERE 1 SETTINGS mutations_sync = 2;
			DELETE FROM _plainrow_rows_bag WHERE v = 7`)
		expectTexts(t, m.source.verifyWhileRunning(p, m.address()), "t: 5 rows, 1 missing, 1 extra, 4 different",
			"missing    id=1", "extra      id=9", "id=2  in note", "id=3  in price", "id=4  in note", "id=5  in day",
			"bag: 3 rows, 2 missing")
		p.signal(os.Interrupt).expect()

		r := run(t, "drop", m.source.url(), "--to", m.address())
		r.expect()
		expectTexts(t, r.stderr, "the copied tables stay", ".t")
		m.expectLines("SELECT count() FROM t", "5")
		m.requireNoStages()
	})
}

// A batch with such DDL is stored with its position first, and reaches the tables later.
func TestVerifyWaitsForASchemaChangeThatIsUnderWay(t *testing.T) {
	t.Parallel()
	withClickHouse(t, func(t *testing.T, m clickHouseMirror) {
		m.source.exec("CREATE TABLE t (id INT PRIMARY KEY, a INT, b INT); INSERT INTO t VALUES (1, 1, 1)")
		m.sync()
		released := make(chan struct{})
		trap := &testenv.Trap{Request: regexp.MustCompile("DROP COLUMN"), Release: released}
		proxy, address := m.addProxy()
		proxy.SetTrap(trap)
		m.source.exec("ALTER TABLE t DROP b; UPDATE t SET a = 2")
		p := start(t, "run", m.source.url(), "--to", address, "--until", "caught-up", "--commit-every", "1m")
		p.await(trap.HasSprung)

		report := run(t, "verify", m.source.url(), m.address(), "--wait", "1s").stdout
		close(released)
		expectTexts(t, report, "UNSURE")
		p.wait().expect()
		m.source.expectVerdicts(m.address(), nil, 1)
	})
}

func TestClickHouseRefusesTermsThatDoNotSuit(t *testing.T) {
	t.Parallel()
	withClickHouse(t, func(_ *testing.T, m clickHouseMirror) {
		m.source.exec("CREATE TABLE t (id INT PRIMARY KEY, day DATE, f DOUBLE PRECISION)")
		for setting, word := range map[string]string{
			"order-by: regoin": "regoin", "order-by: hour(day)": "hour", "partition-by: f": "Float64",
		} {
			m.flags = nil
			m.useSettings("per-table: [{tables: t, " + setting + "}]")
			m.source.check(append(m.flags, "--to", m.address())...).expect("failure", word)
			m.catchUp().fails(1, word)
		}
	})
}

func TestConvertIntoClickHouse(t *testing.T) {
	t.Parallel()
	copied := clickHouseCopy{target: servers.ClickHouse(t).NewDatabase(t)}
	file := writeFile(t, strings.Join(eventsOfShop(), "\n")+"\n")
	for range 2 { // a second run adds nothing
		run(t, "convert", file, "--to", copied.address()).expect()
		if got := strings.Join(copied.lines("SELECT * FROM t ORDER BY id"), "; "); got != "1 | 1; 3 | 3" {
			t.Errorf("the table has %s", got)
		}
	}
}

// TestAScriptWritesToClickHouseOverHTTPS also has a URL of --to trust the server, and one that must not.
func TestAScriptWritesToClickHouseOverHTTPS(t *testing.T) {
	t.Parallel()
	eachServer(t, isFirstSource, func(t *testing.T, source *testenv.Server) {
		server := testenv.StartClickHouseWithTLS(t)
		m := newClickHouseMirrorOn(oneRow(t, source), server)
		m.sync()
		untrusting, _, _ := strings.Cut(m.address(), "?")
		run(t, "run", m.source.url(), "--to", untrusting).fails(1, "certificate", "ssl-ca")

		m = newClickHouseMirrorOn(newDatabase(t, source), server)
		m.source.exec(`CREATE TABLE t (id INT PRIMARY KEY, price DECIMAL(6,2));
			INSERT INTO t VALUES (1, 9.98), (2, 1), (3, 7)`)
		m.source.logWholeRows("t")
		script := m.source.script(m.source.declare("t", "id INT, price DECIMAL(6, 2)") + fmt.Sprintf(`
			CREATE TABLE dear (id INT, gross DECIMAL(12, 3), PRIMARY KEY (id) NOT ENFORCED) WITH (
				'connector' = 'jdbc', 'url' = 'jdbc:clickhouse://%s/%s?ssl=true&sslrootcert=%s',
				'table-name' = 'dear', 'username' = 'plainrow', 'password' = '%s');
			INSERT INTO dear SELECT id, price * 1.5 FROM t WHERE price > 5`,
			server.Address, m.place(), server.Certificate, testenv.Password))
		for _, statement := range []string{"SELECT 1", "UPDATE t SET price = 11 - price WHERE id < 3"} {
			m.source.exec(statement)
			run(t, "sql", "-f", script, "--until", "caught-up").expect()
		}
		m.expectLines("SELECT * FROM dear ORDER BY id", "2 | 15", "3 | 10.5")
	})
}

// TestClickHouseExplainsAWrongAddress also rests on the harness, which fails any process that prints the password.
func TestClickHouseExplainsAWrongAddress(t *testing.T) {
	t.Parallel()
	server := servers.ClickHouse(t)
	address := server.NewDatabase(t).URL
	closed, err := testenv.FreeAddress()
	must(t, err)
	file := writeFile(t, eventsOfShop()[0]+"\n")
	for word, to := range map[string]string{
		"authentication":  strings.Replace(address, "@", "x@", 1),
		"CREATE DATABASE": server.URL("plainrow_test_absent"),
		"refused":         strings.Replace(address, server.Address, closed, 1),
	} {
		run(t, "convert", file, "--to", to).fails(1, word)
	}
	run(t, "convert", file, "--to", address+"&nonsense=1").fails(2, "nonsense")
}
