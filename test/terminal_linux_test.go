package test

import (
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/plainrow/plainrow/internal/testenv"
)

// onTerminal starts p with a pseudo-terminal as its standard error, and returns a function that waits for all that it showed.
func onTerminal(p *process, withStdout bool) (finish func() string) {
	master, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	must(p.t, err)
	must(p.t, unix.IoctlSetPointerInt(int(master.Fd()), unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetInt(int(master.Fd()), unix.TIOCGPTN)
	must(p.t, err)
	terminal, err := os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
	must(p.t, err)
	if p.Env, p.Stderr = append(p.Env, "TERM=xterm"), terminal; withStdout {
		p.Stdout = terminal
	}
	p.start()
	must(p.t, terminal.Close())
	copied := make(chan struct{})
	go func() {
		_, _ = io.Copy(&p.stderr, master) // it ends with an error once the process has
		close(copied)
	}()
	return func() string {
		p.signal(os.Interrupt)
		<-copied
		must(p.t, master.Close())
		return p.stderr.String()
	}
}

// remaining plays the codes that erase, and returns the lines that stay on the screen.
func remaining(shown string) []string {
	lines := []string{""}
	for _, piece := range regexp.MustCompile(`\r\x1b\[K|\x1b\[A|\x1b\[\?7[lh]|\r\n|[^\r\x1b]+`).FindAllString(shown, -1) {
		switch piece {
		case "\r\x1b[K":
			lines[len(lines)-1] = ""
		case "\x1b[A":
			lines = lines[:len(lines)-1]
		case "\r\n":
			lines = append(lines, "")
		case "\x1b[?7l", "\x1b[?7h":
		default:
			lines[len(lines)-1] += piece
		}
	}
	return lines[:len(lines)-1]
}

func TestTerminal(t *testing.T) {
	t.Parallel()
	eachServer(t, testenv.Kind.IsPostgres, func(t *testing.T, server *testenv.Server) {
		d := newDatabase(t, server)
		d.fill("t", 1)
		p := prepare(t, "run", d.url(), "--to", t.TempDir())
		finish := onTerminal(p, true)
		p.awaitLog("streaming  1,000 records")
		p.awaitLog("lag 0s")
		// An open transaction on a new table keeps its snapshot waiting.
		db, err := server.Open(d.name)
		must(t, err)
		defer func() { must(t, db.Close()) }()
		d.exec("CREATE TABLE late (id INT PRIMARY KEY)")
		writer, err := db.BeginTx(t.Context(), nil)
		must(t, err)
		_, err = writer.ExecContext(t.Context(), "INSERT INTO late VALUES (1)")
		must(t, err)
		p.awaitLog("public.late\r\nsnapshot")
		must(t, writer.Commit())
		p.awaitLog("streaming  1,001 records")
		lines := remaining(finish())
		for _, line := range lines {
			if !strings.HasPrefix(line, "time=") || strings.Count(line, "time=") != 1 {
				t.Errorf("the screen is left with %q", line)
			}
		}
		if !strings.Contains(lines[0], "started") || !strings.Contains(lines[len(lines)-1], "records=1001") {
			t.Errorf("the screen is left with %q", lines)
		}

		for _, recordsToTerminal := range []bool{true, false} {
			p = prepare(t, "run", d.url(), "--tables", "late")
			finish = onTerminal(p, recordsToTerminal)
			p.awaitLog("snapshot complete")
			time.Sleep(400 * time.Millisecond)
			if shown := finish(); strings.Contains(shown, "\x1b") {
				t.Errorf("progress may mix with records: %q", shown)
			}
		}
	})
}
