package test

import (
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"
	"testing"
)

// TestStopWhileStandardOutputIsBlocked wants an end, and no record lost between that run and the next.
func TestStopWhileStandardOutputIsBlocked(t *testing.T) {
	t.Parallel()
	const rows = 5000
	var text strings.Builder
	for id := range rows {
		fmt.Fprintf(&text, `{"op":"c","after":{"id":%d,"pad":"%0500d"},"source":{"db":"d","table":"t"}}`+"\n", id, 0)
	}
	events := writeFile(t, text.String())
	for name, sharesPipe := range map[string]bool{"alone": false, "with the log": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			reader, writer, err := os.Pipe()
			must(t, err)
			arguments := []string{"convert", events, "--state", t.TempDir()}
			p := prepare(t, arguments...)
			p.Stdout = writer
			if sharesPipe {
				p.Stderr = writer
			}
			p.start()
			must(t, writer.Close())
			// A write larger than the pipe is under way once this much has come.
			first := make([]byte, 4096)
			_, err = io.ReadFull(reader, first)
			must(t, err)

			stopped := p.signal(syscall.SIGTERM)
			if stopped.status != 1 || !sharesPipe && !strings.Contains(stopped.stderr, "stopping, but standard output is blocked") {
				t.Errorf("status %d: %s", stopped.status, stopped.stderr)
			}
			rest, err := io.ReadAll(reader)
			must(t, err)
			must(t, reader.Close())
			delivered := strings.Count(string(first)+string(rest), "}\n")
			if again := len(run(t, arguments...).records()); delivered+again < rows {
				t.Errorf("%d records before the stop and %d after it, of %d", delivered, again, rows)
			}
		})
	}
}
