package test

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/plainrow/plainrow/internal/testenv"
)

func glob(t *testing.T, parts ...string) []string {
	names, err := filepath.Glob(filepath.Join(parts...))
	must(t, err)
	return names
}

func expectDirectory(t *testing.T, folder string, lines ...string) {
	t.Helper()
	result{t: t, stdout: readDirectory(t, folder)}.expect(lines...)
}

func TestFilesComplete(t *testing.T) {
	t.Parallel()
	eachServer(t, anyKind, func(t *testing.T, server *testenv.Server) {
		d, folder := oneRow(t, server), t.TempDir()
		p := start(t, "run", d.url(), "--to", folder, "--file-age", "1h")
		p.await(func() bool { return len(glob(t, folder, "*.t", ".part-*")) == 1 })
		d.exec("ALTER TABLE t ADD a INT")
		d.exec("INSERT INTO t VALUES (2, 2)")
		p.await(func() bool { return len(glob(t, folder, "*.t", "part-*.jsonl")) == 1 })
		expectDirectory(t, folder, `{"id":1}`)
		p.signal(os.Interrupt).expect()
		expectDirectory(t, folder, `{"id":1}`, `{"id":2,"a":2}`)

		for n, limit := range [][]string{{"--file-age", "1ms"}, {"--file-size", "1", "--file-age", "1h"}} {
			d.exec("UPDATE t SET a = a + 1 WHERE id = 2")
			p = start(t, append([]string{"run", d.url(), "--to", "flat=" + folder}, limit...)...)
			p.await(func() bool { return len(glob(t, folder, "*.t", "part-*")) == 3+n })
			p.signal(os.Kill)
		}
	})
}

func TestAnyTableNameGivesASafePath(t *testing.T) {
	t.Parallel()
	eachServer(t, isMySQL, func(t *testing.T, server *testenv.Server) {
		d, folder := newDatabase(t, server), t.TempDir()
		for _, name := range []string{"../../up", "a.b", "a%2Eb", "a``;b", "订单"} {
			d.exec("CREATE TABLE `" + name + "` (`i``d` INT PRIMARY KEY, `is_a``` TINYINT); INSERT INTO `" + name + "` VALUES (1, 1)")
		}
		run(t, "run", d.url(), "--to", folder, "--start", "snapshot").expect()
		var found []string
		for _, path := range glob(t, folder, "*", "part-*") {
			found = append(found, strings.TrimPrefix(filepath.Base(filepath.Dir(path)), d.name+"."))
		}
		if got, want := strings.Join(found, " "), "%2E%2E%2F%2E%2E%2Fup a%252Eb a%2Eb a%60%3Bb 订单"; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	})
}

func TestOutputsBelongToOneState(t *testing.T) {
	t.Parallel()
	eachServer(t, anyKind, func(t *testing.T, server *testenv.Server) {
		d, first, second, third := oneRow(t, server), t.TempDir(), t.TempDir(), t.TempDir()
		d.catchUp("--to", first).expect()
		d.catchUp("--to", first, "--to", first+"/.").fails(1, "twice")
		d.catchUp("--to", first, "--to", second).fails(1, second, "--resnapshot", "--new-outputs")
		run(t, "run", d.url(), "--to", second, "--to", first).fails(1, "another pipeline")
		d.exec("INSERT INTO t VALUES (2)")
		d.catchUp("--to", first, "--to", second, "--new-outputs", "changes").expect()
		expectDirectory(t, second, `{"id":2,"op":"c"}`)
		d.catchUp("--to", second, "--to", third, "--resnapshot", ".*").expect()
		expectDirectory(t, third, `{"op":"t"}`, `{"id":1}`, `{"id":2}`)
		d.catchUp("--to", first, "--to", second).fails(1, first, "new to this state")

		moved := filepath.Join(t.TempDir(), "moved")
		must(t, os.Rename(third, moved))
		d.catchUp("--to", moved, "--reconfigure").expect()
		run(t, "run", d.url(), "--to", moved).fails(1, "another pipeline")
		run(t, "run", server.URL("other"), "--state", d.state).fails(1, "belongs to", d.name)
	})
}

func TestDamageIsAnError(t *testing.T) {
	t.Parallel()
	flip := func(path string) error {
		content, err := os.ReadFile(path)
		must(t, err)
		return os.WriteFile(path, bytes.Replace(content, []byte(`":{"`), []byte(`":{"x`), 2), 0o600)
	}
	empty := func(path string) error { return os.Truncate(path, 0) }
	eachServer(t, anyKind, func(t *testing.T, server *testenv.Server) {
		for _, file := range []string{"state.json", "data-*"} {
			for _, damage := range []func(string) error{flip, empty, os.Remove} {
				d := oneRow(t, server)
				d.catchUp().expect(`{"id":1}`)
				for _, path := range glob(t, d.state, file) {
					must(t, damage(path))
				}
				d.catchUp().fails(1, "damaged")
			}
		}
	})
}

func TestLostUnfinishedFileIsAnError(t *testing.T) {
	t.Parallel()
	eachServer(t, anyKind, func(t *testing.T, server *testenv.Server) {
		d, folder := oneRow(t, server), t.TempDir()
		p := start(t, "run", d.url(), "--to", folder, "--state", d.state, "--file-age", "1h")
		p.await(func() bool {
			state, _ := os.ReadFile(filepath.Join(d.state, "state.json"))
			return bytes.Contains(state, []byte("unfinished"))
		})
		p.signal(os.Kill)
		d.catchUp("--new-outputs", "changes").fails(1, "unfinished files")
		must(t, os.Remove(glob(t, folder, "*", ".part-*")[0]))
		d.catchUp("--to", folder).fails(1, "lost")
	})
}
