package cli

import (
	"io"
	"strings"
	"testing"
)

// The packages take their completions from this stream.
func TestCompletionGoesToTheGivenStream(t *testing.T) {
	for _, shell := range []string{"bash", "zsh", "fish", "powershell"} {
		var script strings.Builder
		if status := Execute(t.Context(), []string{"completion", shell}, &script, io.Discard); status != 0 || !strings.Contains(script.String(), "__complete") {
			t.Errorf("%s gives the status %d and %.100q", shell, status, &script)
		}
	}
}
