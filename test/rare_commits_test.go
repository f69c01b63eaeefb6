package test

import (
	"fmt"
	"os"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/plainrow/plainrow/internal/testenv"
)

// PostgreSQL does not shut down until its readers have confirmed all that it has sent.
func TestARunDoesNotHoldUpPostgresShutdown(t *testing.T) {
	t.Parallel()
	eachKind(t, testenv.Kind.IsPostgres, func(t *testing.T, kind testenv.Kind) {
		server := ownServer(t, kind)
		d := newDatabase(t, server)
		d.exec("CREATE TABLE t (id INT PRIMARY KEY)")
		p := start(t, "run", d.url(), "--state", d.state, "--commit-every", "1h")
		p.awaitLog("snapshot complete")
		shutDown := func() {
			var isDown atomic.Bool
			go func() {
				server.Shutdown()
				isDown.Store(true)
			}()
			p.await(isDown.Load)
		}

		d.exec("INSERT INTO t VALUES (1)")
		p.awaitRecords(1)
		shutDown()

		// A new layout needs a question to a server that takes no more connections.
		must(t, server.Restart())
		d.exec("INSERT INTO t VALUES (2)")
		p.awaitRecords(2)
		must(t, p.Process.Signal(syscall.SIGSTOP))
		d.exec("ALTER TABLE t ADD v INT; INSERT INTO t VALUES (3, 3)")
		time.AfterFunc(time.Second, func() { _ = p.Process.Signal(syscall.SIGCONT) }) // sooner, it only tests less
		shutDown()

		must(t, server.Restart())
		p.awaitRecords(3)
		p.signal(os.Interrupt).expect(`{"id":1}`, `{"id":2}`, `{"id":3,"v":3}`)
	})
}

func TestVerifyTellsADeadPipelineFromASlowOne(t *testing.T) {
	t.Parallel()
	eachCopyOnOneServer(t, func(t *testing.T, source, target *database) {
		source.exec("CREATE TABLE t (id INT PRIMARY KEY)")
		for i, to := range []string{t.TempDir(), target.url()} {
			flags := []string{"--to", to, "--wait", "1ms"}
			run(t, "run", source.url(), "--to", to, "--until", "caught-up").expect()
			p := start(t, "run", source.url(), "--to", to)
			p.awaitLog("msg=started")
			p.await(func() bool {
				must(t, p.Process.Signal(syscall.SIGSTOP))
				i += 2
				source.exec(fmt.Sprintf("INSERT INTO t VALUES (%d)", i))
				report := run(t, append([]string{"verify", source.url()}, flags...)...).stdout
				if strings.Contains(report, "give it time") {
					return true
				}
				must(t, p.Process.Signal(syscall.SIGCONT)) // it had not stored its start yet
				return false
			})
			p.signal(syscall.SIGKILL)
			report := run(t, append([]string{"verify", source.url()}, flags...)...).stdout
			expectTexts(t, report, "UNSURE", "by an error or a kill")
		}
	})
}
