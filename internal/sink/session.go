package sink

import (
	"log/slog"
	"reflect"
	"slices"

	"github.com/plainrow/plainrow/internal/observe/deadletter"
)

// Session is what the connections of one command have in common. Only one goroutine uses it.
type Session struct {
	Log *slog.Logger
	// DeadLetters is nil if what cannot be delivered stops the run.
	DeadLetters *deadletter.File

	shared  map[reflect.Type]any
	closers []func()
}

// Shared returns the session's one T, through which the outputs of a kind share their servers.
func Shared[T any](s *Session) *T {
	key := reflect.TypeFor[T]()
	if s.shared == nil {
		s.shared = map[reflect.Type]any{}
	}
	if s.shared[key] == nil {
		s.shared[key] = new(T)
	}
	return s.shared[key].(*T)
}

// OnClose has Close call a function.
func (s *Session) OnClose(closer func()) { s.closers = append(s.closers, closer) }

// Close ends the connections and the locks, the newest first.
func (s *Session) Close() {
	for _, closer := range slices.Backward(s.closers) {
		closer()
	}
	s.closers, s.shared = nil, nil
}
