// Package progress shows a run's board on a terminal.
package progress

import (
	"bytes"
	"io"
	"strings"
	"sync"
)

// Screen is a terminal whose last lines are redrawn. What is written to it appears above them.
type Screen struct {
	mutex    sync.Mutex
	terminal io.Writer
	lines    []string
}

// NewScreen returns terminal itself if that is a Screen, so that logs and progress can share one.
func NewScreen(terminal io.Writer) *Screen {
	if screen, ok := terminal.(*Screen); ok {
		return screen
	}
	return &Screen{terminal: terminal}
}

// Write takes whole lines.
func (s *Screen) Write(text []byte) (int, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return len(text), s.redraw(text, s.lines)
}

func (s *Screen) show(lines []string) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	_ = s.redraw(nil, lines) // a terminal that is gone must not stop the run
}

// redraw has the terminal cut long lines, since a wrapped one could not be counted and erased.
func (s *Screen) redraw(above []byte, lines []string) error {
	const eraseLine, up, wrapOff, wrapOn = "\r\x1b[K", "\x1b[A", "\x1b[?7l", "\x1b[?7h"
	var out bytes.Buffer
	if len(s.lines) > 0 {
		out.WriteString(strings.Repeat(eraseLine+up, len(s.lines)-1) + eraseLine)
	}
	out.Write(above)
	if len(lines) > 0 {
		out.WriteString(wrapOff + strings.Join(lines, "\n") + wrapOn)
	}
	s.lines = lines
	_, err := out.WriteTo(s.terminal)
	return err
}
