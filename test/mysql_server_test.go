package test

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"math/big"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/plainrow/plainrow/internal/testenv"
)

var fixingSQL = regexp.MustCompile(`run: ([^;]*);`)

// TestErrorsGiveTheirFix runs the SQL of each error until the run succeeds.
func TestErrorsGiveTheirFix(t *testing.T) {
	t.Parallel()
	eachKind(t, isMySQL, func(t *testing.T, kind testenv.Kind) {
		d := oneRow(t, ownServer(t, kind, "--binlog-format=MIXED", "--binlog-row-image=MINIMAL"))
		d.exec("REVOKE ALL PRIVILEGES, GRANT OPTION FROM cdc@'%'")
		fix := func(words ...string) {
			r := d.catchUp()
			r.fails(1, words...)
			for _, match := range fixingSQL.FindAllStringSubmatch(r.stderr, -1) {
				d.exec(match[1])
			}
		}
		fix("binlog_format", "binlog_row_image", "REPLICATION CLIENT")
		d.exec("REVOKE REPLICATION SLAVE ON *.* FROM cdc@'%'")
		fix("REPLICATION SLAVE")
		fix("GRANT SELECT")
		d.catchUp().expect(`{"id":1}`)
	})
}

func TestIncompleteLogsAreRefused(t *testing.T) {
	t.Parallel()
	eachKind(t, isMySQL, func(t *testing.T, kind testenv.Kind) {
		filtered := ownServer(t, kind, "--binlog-do-db=other")
		oneRow(t, filtered).catchUp().fails(1, "binlog_do_db")
		oneRow(t, ownServer(t, kind, "--binlog-format=ROW", "--skip-log-bin", "--log-slave-updates=OFF", "--loose-gtid-mode=OFF")).catchUp().fails(1, "log_bin")

		primary, replica := ownServer(t, kind, kind.ReplicationOptions(1)...), ownServer(t, kind, append(kind.ReplicationOptions(2), "--log-slave-updates=OFF")...)
		must(t, replica.Follow(primary))
		oneRow(t, replica).catchUp().fails(1, "log_slave_updates")
	})
}

func TestStartModes(t *testing.T) {
	t.Parallel()
	eachKind(t, isMySQL, func(t *testing.T, kind testenv.Kind) {
		d := oneRow(t, ownServer(t, kind, kind.ReplicationOptions(1)...))
		from := func(mode string) result {
			return run(t, "run", d.url(), "--until", "caught-up", "--start", mode, "--meta", "all")
		}
		time.Sleep(1100 * time.Millisecond) // some servers log whole seconds
		between := time.Now()
		d.exec("INSERT INTO t VALUES (2); FLUSH BINARY LOGS; INSERT INTO t VALUES (3)")

		from("earliest").expect(`{"id":1,"op":"c"}`, `{"id":2}`, `{"id":3}`)
		from("timestamp:"+between.Format(time.RFC3339)).expect(`{"id":2}`, `{"id":3}`)
		from("latest").expect()
		second := from("earliest").records()[1]
		from("position:"+second.text("source_position")).expect(`{"id":2,"source_gtid":`+second.field("source_gtid")+`}`, `{"id":3}`)
		if !regexp.MustCompile(`^([-0-9a-f]{36}:|0-1-)\d+$`).MatchString(second.text("source_gtid")) {
			t.Errorf("the GTID is %s", second.field("source_gtid"))
		}
		from("position:binlog.000099:4").fails(1, "purged or not of this server")
		file, _, _ := strings.Cut(second.text("source_position"), ":")
		for _, event := range d.rows("SHOW BINLOG EVENTS IN '" + file + "'") {
			if *event[2] == "Table_map" {
				from("position:"+file+":"+*event[1]).fails(1, "inside a transaction")
			}
		}
		from("position:" + file + ":11").fails(1)

		run(t, "run", d.server.URL(""), "--start", "snapshot", "--tables", d.name+`\.t`).expect(`{"id":1,"source_name":"127.0.0.1"}`, `{}`, `{}`)
	})
}

func TestPositionFromAnotherServerIsRefused(t *testing.T) {
	t.Parallel()
	eachKind(t, isMySQL, func(t *testing.T, kind testenv.Kind) {
		for _, options := range [][]string{nil, kind.ReplicationOptions(1)} {
			d := oneRow(t, ownServer(t, kind, options...))
			d.catchUp().expect(`{"id":1}`)
			time.Sleep(time.Second) // MariaDB servers with one id differ only in when their logs began
			d.server = ownServer(t, kind, options...)
			must(t, d.server.CreateDatabase(d.name))
			d.exec("CREATE TABLE t (id INT PRIMARY KEY); INSERT INTO t VALUES (5); DELETE FROM t; INSERT INTO t VALUES (6)")
			d.catchUp().fails(1, "another server", "--resnapshot")
			d.catchUp("--resnapshot", "t").expect(`{"op":"t"}`, `{"id":6}`)
		}
	})
}

// purgeLogs removes all log files but the newest. The server keeps one for a moment after its reader has ended.
func (d *database) purgeLogs() {
	newest, _, _ := strings.Cut(d.position(), ":")
	eventually(d.t, func() bool {
		d.exec("PURGE BINARY LOGS TO '" + newest + "'")
		return len(d.rows("SHOW BINARY LOGS")) == 1
	})
}

func TestQuietTablesDoNotOutliveTheLog(t *testing.T) {
	t.Parallel()
	eachServer(t, isMySQL, func(t *testing.T, server *testenv.Server) {
		d := oneRow(t, server)
		p := startWithShortTimeout(func() *process { return prepare(t, "run", d.url(), "--state", d.state, "--timeout", "1s") })
		p.awaitRecords(1)
		oneRow(t, server).exec("FLUSH BINARY LOGS")
		newest, _, _ := strings.Cut(d.position(), ":")
		p.await(func() bool {
			state, _ := os.ReadFile(filepath.Join(d.state, "state.json"))
			return strings.Contains(string(state), newest)
		})
		p.signal(os.Kill)
		d.purgeLogs()
		d.exec("INSERT INTO t VALUES (2)")
		d.catchUp().expect(`{"id":2}`)
	})
}

func TestSharedServerIDIsExplained(t *testing.T) {
	t.Parallel()
	eachServer(t, isMySQL, func(t *testing.T, server *testenv.Server) {
		d := oneRow(t, server)
		first := start(t, "run", d.url(), "--start", "latest", "--server-id", "77")
		first.awaitLog("msg=started")
		second := start(t, "run", d.url(), "--start", "latest", "--server-id", "77")
		first.wait().fails(1, "server id 77")
		second.signal(os.Interrupt).expect()
	})
}

func TestARunThatConnectsAgainLeavesItsSuccessorAlone(t *testing.T) {
	t.Parallel()
	eachServer(t, isMySQL, func(t *testing.T, server *testenv.Server) {
		d, copied := oneRow(t, server), t.TempDir()
		d.catchUp().expect(`{"id":1}`)
		must(t, os.CopyFS(copied, os.DirFS(d.state)))
		proxy, err := testenv.NewProxy(server.Address)
		must(t, err)
		t.Cleanup(func() { must(t, proxy.Close()) })
		first := start(t, "run", strings.Replace(d.url(), server.Address, proxy.Address(), 1), "--state", d.state)
		first.awaitLog("msg=started")
		proxy.Stall()
		second := start(t, "run", d.url(), "--state", copied)
		second.awaitLog("msg=started")

		proxy.Cut()
		first.awaitLog("connected again")
		d.exec("INSERT INTO t VALUES (2)")
		for _, p := range []*process{first, second} {
			p.awaitRecords(1)
			p.signal(os.Interrupt).expect(`{"id":2}`)
		}
	})
}

func TestTaggedGTIDsAndGaps(t *testing.T) {
	t.Parallel()
	eachKind(t, func(k testenv.Kind) bool { return k == testenv.MySQL || k == testenv.MySQL9 }, func(t *testing.T, kind testenv.Kind) {
		const source = "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380aff"
		primary, replica := ownServer(t, kind, kind.ReplicationOptions(1)...), ownServer(t, kind, kind.ReplicationOptions(2)...)
		must(t, replica.Follow(primary))
		d := oneRow(t, primary)
		insert := func(id int, gtid string) {
			d.exec(fmt.Sprintf("SET gtid_next = '%s:%s'; INSERT INTO t VALUES (%d)", source, gtid, id))
		}
		d.catchUp("--meta", "all").expect(`{"id":1}`)
		insert(2, "blue:300")
		insert(3, "5")
		d.catchUp("--meta", "all").expect(`{"id":2,"source_gtid":"`+source+`:blue:300"}`, `{"id":3}`)
		insert(4, "blue:299")
		insert(5, "2")
		must(t, replica.Promote(primary))
		d.server = replica
		d.catchUp("--meta", "all").expect(`{"id":4}`, `{"id":5}`)
		d.catchUp("--meta", "all").expect()
	})
}

func TestGTIDsAreTurnedOnBetweenRuns(t *testing.T) {
	t.Parallel()
	eachKind(t, func(k testenv.Kind) bool { return isMySQL(k) && k != testenv.MariaDB }, func(t *testing.T, kind testenv.Kind) {
		d := oneRow(t, ownServer(t, kind, "--gtid-mode=OFF", "--enforce-gtid-consistency=ON"))
		d.catchUp().expect(`{"id":1}`)
		d.exec("SET GLOBAL gtid_mode = OFF_PERMISSIVE; SET GLOBAL gtid_mode = ON_PERMISSIVE; SET GLOBAL gtid_mode = ON; INSERT INTO t VALUES (2)")
		d.catchUp().expect(`{"id":2}`)
		executed := *d.rows("SELECT @@GLOBAL.gtid_executed")[0][0]
		if state := contents(t, filepath.Join(d.state, "state.json"))[0]; executed == "" || !strings.Contains(state, `"`+executed+`"`) {
			t.Errorf("a failover needs %s in the state: %s", executed, state)
		}
	})
}

// selfSigned returns the files of a certificate for 127.0.0.1 that is its own authority.
func selfSigned(t *testing.T) (certificate, key string) {
	private, err := rsa.GenerateKey(rand.Reader, 2048)
	must(t, err)
	template := &x509.Certificate{
		SerialNumber: big.NewInt(1), Subject: pkix.Name{CommonName: "test"}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour), IsCA: true, BasicConstraintsValid: true,
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, &private.PublicKey, private)
	must(t, err)
	return writeFile(t, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}))),
		writeFile(t, string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(private)})))
}

func TestTLS(t *testing.T) {
	t.Parallel()
	eachKind(t, isMySQL, func(t *testing.T, kind testenv.Kind) {
		certificate, key := selfSigned(t)
		untrusted, _ := selfSigned(t)
		d := oneRow(t, ownServer(t, kind, "--ssl-cert="+certificate, "--ssl-key="+key, "--ssl-ca="+certificate))
		read := func(source string) result { return run(t, "run", source, "--start", "snapshot") }
		// The first login of caching_sha2_password needs the server's public key if there is no TLS.
		read(d.url() + "?ssl-mode=disabled").expect(`{"id":1}`)
		d.exec("ALTER USER cdc@'%' REQUIRE SSL")
		read(d.url()+"?ssl-mode=disabled").fails(1, "refused the login")
		if read(d.url()).expect(`{"id":1}`); kind == testenv.MySQL57 {
			read(d.url()+"?ssl-mode=required").fails(1, "TLS") // it has only TLS 1.1
			return
		}
		for _, query := range []string{"?ssl-mode=required", "?ssl-ca=" + certificate, "?ssl-mode=VERIFY_IDENTITY&ssl-ca=" + certificate} {
			read(d.url() + query).expect(`{"id":1}`)
		}
		read(d.url()+"?ssl-ca="+untrusted).fails(1, "TLS", "unknown authority")
		read(strings.Replace(d.url(), "127.0.0.1", "localhost", 1)+"?ssl-mode=verify-identity&ssl-ca="+certificate).fails(1, "TLS", "localhost")
		d.exec("ALTER USER cdc@'%' REQUIRE X509")
		read(d.url() + "?ssl-cert=" + certificate + "&ssl-key=" + key).expect(`{"id":1}`)
	})
	eachServer(t, func(k testenv.Kind) bool { return k == testenv.MariaDB }, func(t *testing.T, server *testenv.Server) {
		run(t, "run", server.URL("")+"?ssl-mode=required").fails(1, "TLS")
	})
}

func TestTableNamesInLowerCase(t *testing.T) {
	t.Parallel()
	// MySQL takes this setting only when its data is first made.
	eachKind(t, func(k testenv.Kind) bool { return k == testenv.MariaDB }, func(t *testing.T, kind testenv.Kind) {
		d := oneRow(t, ownServer(t, kind, "--lower-case-table-names=1"))
		d.name = strings.ToUpper(d.name)
		d.catchUp().expect(`{"id":1}`)
		d.exec("ALTER TABLE " + d.name + ".T ADD a INT; INSERT INTO T VALUES (2, 3); DROP TABLE T")
		d.catchUp().expect(`{"id":2,"a":3,"source_table":"t"}`, `{"op":"t"}`)
	})
}

func TestTimesOfOldTables(t *testing.T) {
	t.Parallel()
	eachKind(t, func(k testenv.Kind) bool { return k == testenv.MariaDB }, func(t *testing.T, kind testenv.Kind) {
		d := newDatabase(t, ownServer(t, kind, "--mysql56-temporal-format=OFF"))
		d.exec("CREATE TABLE t (a TIME, b DATETIME, c TIMESTAMP NULL); CREATE TABLE fine (a TIME(3))")
		d.catchUp().expect()
		d.exec("INSERT INTO t VALUES ('-838:01:02', '2024-01-02 03:04:05', '2024-01-02 08:00:00')")
		d.catchUp().expect(`{"a":"-838:01:02","b":"2024-01-02T03:04:05","c":"2024-01-02T00:00:00Z"}`)
		d.exec("INSERT INTO fine VALUES ('01:02:03.456')")
		d.catchUp().fails(1, "fine", "does not fit")
	})
}
