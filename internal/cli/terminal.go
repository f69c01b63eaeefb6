package cli

import (
	"io"
	"log/slog"
	"os"
	"runtime"
	"slices"
	"strings"
	"time"

	"golang.org/x/term"

	"github.com/plainrow/plainrow/internal/observe/progress"
)

// attach sends all that is not a record to stderr.
func (s *settings) attach(stderr io.Writer) {
	var options slog.HandlerOptions
	if isTerminal(stderr) {
		options.ReplaceAttr = shortTime
		// Windows's older console shows the codes that move the cursor as text.
		canRedraw := os.Getenv("TERM") != "dumb" && (runtime.GOOS != "windows" || os.Getenv("WT_SESSION") != "")
		if canRedraw && !s.recordsMayShow() {
			stderr = progress.NewScreen(stderr)
			s.Terminal = stderr
		}
	}
	s.Log = slog.New(slog.NewTextHandler(stderr, &options))
}

func isTerminal(w io.Writer) bool {
	file, isFile := w.(*os.File)
	return isFile && term.IsTerminal(int(file.Fd()))
}

// recordsMayShow counts a pipe too, since a program such as jq prints them on the same terminal.
func (s *settings) recordsMayShow() bool {
	isStdout := func(to string) bool { return to == "-" || strings.HasSuffix(to, "=-") }
	if len(s.To) > 0 && !slices.ContainsFunc(s.To, isStdout) {
		return false
	}
	file, isFile := s.Stdout.(*os.File)
	if !isFile || isTerminal(file) {
		return true
	}
	info, err := file.Stat()
	return err != nil || info.Mode()&(os.ModeNamedPipe|os.ModeSocket) != 0
}

func shortTime(_ []string, a slog.Attr) slog.Attr {
	if a.Key == slog.TimeKey && a.Value.Kind() == slog.KindTime {
		return slog.String(a.Key, a.Value.Time().Format(time.TimeOnly))
	}
	return a
}
