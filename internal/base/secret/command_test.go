//go:build unix

package secret

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/plainrow/plainrow/internal/base/socket"
)

func TestWhatACommandGives(t *testing.T) {
	for text, want := range map[string]string{
		`echo ' a b '`:                            " a b ",
		`printf '\357\273\277a\r\n\r\n'`:          "a",
		`printf '\377\376a\0\r\0\n\0'`:            "a",
		`echo warning >&2; echo a`:                "a",
		`head -c 20000 /dev/zero | tr '\0' x`:     strings.Repeat("x", 20000),
		`read line; echo "no input$line"`:         "no input",
		`echo expired >&2`:                        "--it printed nothing: expired",
		`echo hunter2; echo hunter2`:              "--it printed more than one line of text; make it print the secret alone",
		`yes hunter2 | head -c 99999`:             "--it printed more than 64 KiB",
		`echo hunter2; exit 3`:                    "--it failed (exit status 3)",
		`echo hunter2; echo + hunter2 >&2; false`: "--it failed (exit status 1): + ***",
	} {
		got, err := Command{"--it", text}.Run(t.Context())
		if err != nil {
			got = err.Error()
		}
		if got != want || err != nil && !socket.IsLost(err) {
			t.Errorf("%s gives %.99q, want %.99q", text, got, want)
		}
	}
}

func TestACommandThatHangsIsStopped(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	got, err := Command{"--it", "echo hunter2; sleep 1000 | cat"}.Run(ctx)
	if said := fmt.Sprint(got, err); !strings.Contains(said, "--it was stopped") || strings.Contains(said, "hunter2") {
		t.Error(said)
	}
}
