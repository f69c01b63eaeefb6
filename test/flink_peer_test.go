//go:build peers

package test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/plainrow/plainrow/internal/testenv"
	"github.com/plainrow/plainrow/internal/transform/sql/syntax"
)

// flink is a session of the real Flink, which runs each job on a cluster in its own process.
type flink struct {
	t       *testing.T
	input   io.Writer
	answers chan flinkAnswer
	stderr  lockedBuffer
}

// flinkAnswer is a row, or else the end of a statement.
type flinkAnswer struct {
	Kind    string
	Values  []any
	Failure string
}

func startFlink(t *testing.T) *flink {
	jars, err := testenv.Jars("flink/pom.xml")
	must(t, err)
	f := &flink{t: t, answers: make(chan flinkAnswer, 1<<16)}
	java := exec.CommandContext(t.Context(), "java", "-XX:TieredStopAtLevel=1", "-Duser.timezone=Asia/Kathmandu", "-Duser.language=en",
		"-Djava.io.tmpdir="+t.TempDir(), "-cp", jars, "flink/Peer.java")
	java.Stderr = &f.stderr
	f.input, err = java.StdinPipe()
	must(t, err)
	output, err := java.StdoutPipe()
	must(t, err)
	must(t, java.Start())
	t.Cleanup(func() { _ = java.Wait() }) // the test's context kills it
	go func() {
		defer close(f.answers)
		for lines := json.NewDecoder(bufio.NewReader(output)); ; {
			var answer flinkAnswer
			if err := lines.Decode(&answer); err != nil {
				_, _ = fmt.Fprintln(&f.stderr, "reading its output:", err)
				return
			}
			f.answers <- answer
		}
	}()
	return f
}

func (f *flink) send(statement string) {
	must(f.t, json.NewEncoder(f.input).Encode(statement))
}

// flinkRows is the rows of a changelog, in no order.
type flinkRows [][]any

func (rows flinkRows) sorted() flinkRows {
	slices.SortFunc(rows, func(a, b []any) int { return strings.Compare(fmt.Sprint(a), fmt.Sprint(b)) })
	return rows
}

// next applies one answer, and reports whether it ends the statement.
func (f *flink) next(rows *flinkRows) (failure string, ended bool) {
	f.t.Helper()
	select {
	case answer, open := <-f.answers:
		switch {
		case !open:
			f.t.Fatalf("Flink ended: %s", f.stderr.String())
		case answer.Kind == "":
			return answer.Failure, true
		case answer.Kind[0] == '+':
			*rows = append(*rows, answer.Values)
		default:
			i := slices.IndexFunc(*rows, func(row []any) bool { return fmt.Sprint(row) == fmt.Sprint(answer.Values) })
			if i < 0 {
				f.t.Fatalf("Flink took back %v, which it had not given", answer.Values)
			}
			*rows = slices.Delete(*rows, i, i+1)
		}
	case <-time.After(2 * time.Minute):
		f.t.Fatalf("waited in vain for Flink, which has given %.2000s", fmt.Sprint(*rows))
	}
	return "", false
}

func (f *flink) try(statement string) (rows flinkRows, failure string) {
	f.t.Helper()
	f.send(statement)
	for ended := false; !ended; {
		failure, ended = f.next(&rows)
	}
	return rows.sorted(), failure
}

func splitScript(t *testing.T, script string) (texts []string) {
	statements, err := syntax.ParseScript(script)
	must(t, err)
	for _, statement := range statements {
		texts = append(texts, statement.Source)
	}
	return texts
}

// run returns the rows of a script's last statement, sorted.
func (f *flink) run(script string) (rows flinkRows) {
	f.t.Helper()
	for _, statement := range splitScript(f.t, script) {
		var failure string
		if rows, failure = f.try(statement); failure != "" {
			f.t.Fatalf("%.300s\n%.5000s", statement, failure)
		}
	}
	return rows
}

func (f *flink) expect(script, want string) {
	f.t.Helper()
	if got := fmt.Sprint(f.run(script)); got != want {
		f.t.Errorf("%.300s gave %s, want %s", script, got, want)
	}
}

func (f *flink) fails(statement, words string) {
	f.t.Helper()
	if rows, failure := f.try(statement); !strings.Contains(failure, words) {
		f.t.Errorf("%s gave %v and no failure with %q: %.3000s", statement, rows, words, failure)
	}
}

// bounded makes generated statements end with what their topics or folders hold.
var bounded = strings.NewReplacer(
	"'scan.startup.mode' =", "'scan.bounded.mode' = 'latest-offset', 'scan.startup.mode' =", "'source.monitor-interval' = '10s',", "",
).Replace
