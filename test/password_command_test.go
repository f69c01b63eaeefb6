package test

import (
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/plainrow/plainrow/internal/testenv"
	"github.com/plainrow/plainrow/internal/testenv/simulator"
)

// passwordFile is read by a command, which fails while the file is gone.
type passwordFile struct {
	t    *testing.T
	path string
}

func newPasswordFile(t *testing.T, password string) passwordFile {
	f := passwordFile{t, filepath.Join(t.TempDir(), "password")}
	f.set(password)
	return f
}

func (f passwordFile) set(password string) {
	must(f.t, os.WriteFile(f.path+".new", []byte(password+"\r\n"), 0o600))
	must(f.t, os.Rename(f.path+".new", f.path))
}

func (f passwordFile) command() string { return "cat '" + f.path + "'" }

func withoutPassword(url string) string {
	return strings.Replace(url, ":"+testenv.Password+"@", "@", 1)
}

func TestPasswordCommands(t *testing.T) {
	t.Parallel()
	eachServer(t, mainKinds, func(t *testing.T, server *testenv.Server) {
		source, target := newDatabase(t, server), newDatabase(t, server)
		source.exec("CREATE TABLE t (id INT PRIMARY KEY); INSERT INTO t VALUES (1)")
		user := "token_" + source.name
		alter := "ALTER USER " + user + " IDENTIFIED BY '%s'"
		create := "CREATE USER %[1]s; GRANT ALL ON *.* TO %[1]s"
		if server.Kind.IsPostgres() {
			alter, create = "ALTER USER "+user+" PASSWORD '%s'", "CREATE USER %s SUPERUSER"
		}
		// asAdmin may read the new user's tables too.
		asAdmin := func(database, statement string) ([][]*string, error) {
			open := server.Open
			if server.Kind.IsPostgres() {
				open = func(database string) (*sql.DB, error) { return server.OpenAs("postgres", database) }
			}
			db, err := open(database)
			must(t, err)
			rows, err := testenv.Rows(db, statement)
			return rows, errors.Join(err, db.Close())
		}
		administer := func(statement string) {
			_, err := asAdmin(source.name, statement)
			must(t, err)
		}
		administer(fmt.Sprintf(create, user))
		// Each holds the usual password, which the harness looks for in all output.
		first, second := "1/#@ "+testenv.Password, "2"+testenv.Password+strings.Repeat("x", 200)
		administer(fmt.Sprintf(alter, first))
		file := newPasswordFile(t, first)

		proxy, err := testenv.NewProxy(server.Address)
		must(t, err)
		t.Cleanup(func() { _ = proxy.Close() })
		through := strings.NewReplacer(testenv.User+":"+testenv.Password, user, server.Address, proxy.Address())
		command := func(name string, flags ...string) *process {
			p := prepare(t, append([]string{name, through.Replace(source.url()), "--to", through.Replace(target.url()),
				"--password-command", file.command(), "--to-password-command", file.command()}, flags...)...)
			p.Env = append(p.Env, "PLAINROW_PASSWORD=wrong", "PLAINROW_TO_PASSWORD=wrong")
			return p.start()
		}
		succeeds := func(r result) {
			t.Helper()
			if r.status != 0 {
				t.Fatal(r.stdout, r.stderr)
			}
		}
		succeeds(command("check").wait())
		live := command("run")
		live.awaitLog("snapshot complete")

		must(t, os.Remove(file.path))
		administer(fmt.Sprintf(alter, second))
		proxy.Cut()
		live.awaitLog("--password-command failed")
		file.set(second)
		live.awaitLog("connected again")
		source.exec("INSERT INTO t VALUES (2)")
		live.await(func() bool {
			rows, _ := asAdmin(target.name, "SELECT id FROM t") // it may not be there yet
			return len(rows) == 2
		})
		succeeds(live.signal(os.Interrupt))
		succeeds(command("verify").wait())

		leaky := "echo " + testenv.Password + "; echo no access to " + testenv.Password + " >&2; exit 3"
		command("run", "--password-command", leaky).wait().fails(1, "--password-command failed", "exit status 3", "no access")
		command("run", "--to-password-command", "true").wait().fails(1, "--to-password-command printed nothing")
		run(t, "run", source.url(), "--password-command", "true").fails(2, "has a password")
		succeeds(command("drop").wait())
	})
}

func TestPasswordCommandOfACatalog(t *testing.T) {
	t.Parallel()
	eachServer(t, mainKinds, func(t *testing.T, server *testenv.Server) {
		d := newDatabase(t, server)
		d.exec("CREATE TABLE t (born DATE)")
		p := prepare(t, "convert", "--catalog", withoutPassword(d.url()), "--password-command", newPasswordFile(t, testenv.Password).command())
		origin := `"connector":"mysql"`
		if server.Kind.IsPostgres() {
			origin = `"connector":"postgresql","schema":"public"`
		}
		p.Stdin = strings.NewReader(`{"op":"c","after":{"born":1},"source":{` + origin + `,"db":"` + d.name + `","table":"t"}}`)
		p.start().wait().expect(`{"born":"1970-01-02"}`)
	})
}

func TestJDBCURLs(t *testing.T) {
	t.Parallel()
	eachServer(t, mainKinds, func(t *testing.T, server *testenv.Server) {
		d := oneRow(t, server)
		login := "?user=" + testenv.User + "&password=" + testenv.Password
		url := "jdbc:mysql://" + server.Address + "/" + d.name + login
		usual, noted := "&useSSL=false&allowPublicKeyRetrieval=true&characterEncoding=utf8&serverTimezone=GMT%2B8", "serverTimezone"
		verified := "&useSSL=true&verifyServerCertificate=true"
		if server.Kind.IsPostgres() {
			url = "jdbc:postgresql://" + server.Address + "/" + d.name + login
			usual, noted, verified = "&ApplicationName=my+app&currentSchema=public&stringtype=unspecified", "currentSchema", "&ssl=true"
			run(t, "run", url+"&connect_timout=5").fails(1, "connect_timout", "did you mean connect_timeout")
		}
		r := run(t, "run", url+usual, "--start", "snapshot")
		r.expect(`{"id":1}`)
		if !strings.Contains(r.stderr, "parameter="+noted) {
			t.Errorf("%s is not explained: %s", noted, r.stderr)
		}
		run(t, "run", url+verified).fails(1, "no TLS connection")
		run(t, "run", url+"&sslmod=verify-full").fails(2, `"sslmod"`, "did you mean")
		run(t, "run", d.url(), "--to", url+"&sslmod=verify-full").fails(2, `"sslmod"`, "did you mean")
	})
}

func TestPasswordCommandOnOracle(t *testing.T) {
	d := simulatedOracle(t, simulator.Settings{}, "t").oneRow()
	d.url = withoutPassword(d.url)
	d.exec("INSERT INTO t VALUES (2, 'b')")
	d.catchUp("--password-command", "exit 3").fails(1, "--password-command failed")
	d.catchUp("--password-command", newPasswordFile(t, testenv.Password).command()).expect(`{"ID":2}`)
}
