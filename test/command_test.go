package test

import (
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/plainrow/plainrow/internal/testenv"
)

func oneRow(t *testing.T, server *testenv.Server) *database {
	d := newDatabase(t, server)
	d.exec("CREATE TABLE t (id INT PRIMARY KEY); INSERT INTO t VALUES (1)")
	return d
}

func writeFile(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "file")
	must(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func TestWrongUsage(t *testing.T) {
	t.Parallel()
	const source = "mysql://cdc:" + testenv.Password + "@127.0.0.1:1/shop"
	for word, arguments := range map[string][]string{
		"unknown flag":       {"run", source, "--tabels", "x"},
		"unknown command":    {source},
		"no source":          {"run"},
		"percent-encode":     {"run", "mysql://cdc:a/" + testenv.Password + "@127.0.0.1:1/shop"},
		"mysql://":           {"run", "sqlite://user@127.0.0.1:1/db"},
		"ssl-mode":           {"run", source + "?ssl-mode=maybe"},
		"--start":            {"run", source, "--start", "timestamp:yesterday"},
		"an offset":          {"run", source, "--start", "position:1234"},
		"--tables":           {"run", source, "--tables", "a)|(b"},
		"--decimals":         {"run", source, "--decimals", "float"},
		"--meta":             {"run", source, "--meta", "colour"},
		"--parallelism":      {"run", source, "--parallelism", "-1"},
		":3: tabels":         {"run", "-c", writeFile(t, "source: "+source+"\n\ntabels: [a]\n")},
		":1: parallelism":    {"run", "-c", writeFile(t, "parallelism: many\n")},
		"${NOT_THERE}":       {"run", "-c", writeFile(t, "name: ${NOT_THERE}\n")},
		"tokens":             {"run", "-c", writeFile(t, "tables: "+strings.Repeat("[", 100_000))},
		"one plain value":    {"run", "-c", writeFile(t, "name: [a, b]\n")},
		"[2:":                {"run", "-c", writeFile(t, "source: "+source+"\nname: 'open\n")},
		"no such file":       {"run", "-c", filepath.Join(t.TempDir(), "none.yaml")},
		"a directory, s3://": {"run", source, "--to", "ftp://127.0.0.1:1"},
	} {
		t.Run(word, func(t *testing.T) { run(t, arguments...).fails(2, word) })
	}
}

func TestFailuresTakeOneLine(t *testing.T) {
	t.Parallel()
	eachServer(t, anyKind, func(t *testing.T, server *testenv.Server) {
		d := oneRow(t, server)
		closed, err := testenv.FreeAddress()
		must(t, err)
		for word, source := range map[string]string{
			"password":       strings.Replace(d.url(), testenv.Password, testenv.Password+"x", 1),
			"refused":        strings.Replace(d.url(), server.Address, closed, 1),
			"does not exist": server.URL("nowhere"),
		} {
			r := run(t, "run", source)
			if r.fails(1, word); strings.Count(r.stderr, "\n") != 1 {
				t.Errorf("said %s", r.stderr)
			}
		}
	})
}

// TestPasswordAndSettingsFromElsewhere sets this process's environment, so it runs alone.
func TestPasswordAndSettingsFromElsewhere(t *testing.T) {
	eachServer(t, anyKind, func(t *testing.T, server *testenv.Server) {
		d := oneRow(t, server)
		u, err := url.Parse(d.url())
		must(t, err)
		u.User = url.User(testenv.User)
		run(t, "run", u.String(), "--start", "snapshot", "--password-file", writeFile(t, "\ufeff"+testenv.Password+"\r\n")).expect(`{"id":1}`)

		t.Setenv("SECRET", testenv.Password)
		file := writeFile(t, "\ufeff# a pipeline\r\nsource: "+u.String()+"\r\npassword: ${SECRET}\r\n\r\nStart: Snapshot\r\nname: 007\r\n"+
			"tables:\r\n  - t\r\nmeta_prefix: a_\r\nmeta: [op, source_name]\r\n")
		run(t, "run", "-c", file, "--meta-prefix", "b_").expect(`{"id":1,"b_op":"r","b_source_name":"007"}`)

		t.Setenv("PLAINROW_PASSWORD", testenv.Password)
		run(t, "run", u.String(), "--start", "snapshot").expect(`{"id":1}`)
	})
}

func TestStopsCleanly(t *testing.T) {
	t.Parallel()
	eachServer(t, anyKind, func(t *testing.T, server *testenv.Server) {
		for _, signal := range []os.Signal{os.Interrupt, syscall.SIGTERM} {
			d := oneRow(t, server)
			p := start(t, "run", d.url(), "--state", d.state)
			p.awaitRecords(1)
			d.catchUp().fails(1, "another run")
			d.exec("INSERT INTO t VALUES (2)")
			p.awaitRecords(2)
			p.signal(signal).expect(`{"id":1,"op":"r"}`, `{"id":2,"op":"c"}`)
			d.catchUp().expect()
		}
	})
}

func TestClosedPipeEndsQuietly(t *testing.T) {
	t.Parallel()
	eachServer(t, anyKind, func(t *testing.T, server *testenv.Server) {
		d := oneRow(t, server)
		reader, writer, err := os.Pipe()
		must(t, err)
		must(t, reader.Close())
		p := prepare(t, "run", d.url(), "--state", d.state)
		p.Stdout = writer
		if r := p.start().wait(); r.status != 0 || strings.Contains(r.stderr, "pipe") {
			t.Errorf("status %d: %s", r.status, r.stderr)
		}
		must(t, writer.Close())
		d.catchUp().expect(`{"id":1}`)
	})
}
