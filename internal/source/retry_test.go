package source

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/plainrow/plainrow/internal/base/socket"
	"github.com/plainrow/plainrow/internal/observe/status"
)

var (
	errLost  = errors.New("lost")
	errFatal = errors.New("fatal")
)

// scriptedSession takes the result of each Open and Follow from a script.
type scriptedSession struct {
	board  *status.Board
	script []error
	calls  []string
	opened []time.Time
}

func (s *scriptedSession) next(call string) error {
	s.calls = append(s.calls, fmt.Sprint(call, " disconnected=", s.board.Disconnected.Load()))
	err := s.script[0]
	s.script = s.script[1:]
	return err
}

func (s *scriptedSession) Open(_ context.Context, started bool) error {
	s.opened = append(s.opened, time.Now())
	return s.next(fmt.Sprint("open started=", started))
}

func (s *scriptedSession) Follow(context.Context) error { return s.next("follow") }

func (s *scriptedSession) End(_ context.Context, cause error, _ bool) error {
	s.calls = append(s.calls, "end")
	return cause
}

func (*scriptedSession) Recover(cause error, started bool) error {
	if started && errors.Is(cause, errLost) {
		return nil
	}
	return cause
}

func (*scriptedSession) Position() slog.Attr { return slog.Int("position", 7) }

func reconnect(ctx context.Context, script ...error) (session *scriptedSession, log string, err error) {
	var text strings.Builder
	options := Options{Timeout: 2 * time.Second, Board: new(status.Board), Log: slog.New(slog.NewTextHandler(&text, nil))}
	session = &scriptedSession{board: options.Board, script: script}
	err = options.Reconnect(ctx, session)
	return session, text.String(), err
}

func TestReconnectGoesOnAfterALoss(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		session, log, err := reconnect(t.Context(), nil, errLost, errLost, nil, nil)
		want := []string{
			"open started=false disconnected=false", "follow disconnected=false", "end",
			"open started=true disconnected=true", "end",
			"open started=true disconnected=true", "follow disconnected=false", "end",
		}
		if err != nil || !slices.Equal(session.calls, want) {
			t.Errorf("got %v after %q", err, session.calls)
		}
		if strings.Count(log, "connection lost") != 2 || strings.Count(log, `"connected again" position=7`) != 1 {
			t.Errorf("the log is:\n%s", log)
		}
	})
}

func TestReconnectWaitsLongerUntilItIsBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		script := slices.Concat([]error{nil}, slices.Repeat([]error{errLost}, 8), []error{nil, errLost, nil, nil})
		session, _, _ := reconnect(t.Context(), script...)
		for i, millis := range []time.Duration{100, 200, 400, 800, 1000, 1000, 1000, 1000, 100} {
			limit := millis * time.Millisecond
			if waited := session.opened[i+1].Sub(session.opened[i]); waited > limit || waited < limit/2 {
				t.Errorf("wait %d took %v, want nearly %v", i, waited, limit)
			}
		}
	})
}

func TestReconnectEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		if _, _, err := reconnect(t.Context(), errLost); !errors.Is(err, errLost) {
			t.Errorf("before the start: %v", err)
		}
		if _, _, err := reconnect(t.Context(), nil, errFatal); !errors.Is(err, errFatal) {
			t.Errorf("after a fatal error: %v", err)
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
		defer cancel()
		if _, _, err := reconnect(ctx, nil, errLost); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("during a wait: %v", err)
		}
	})
}

func TestOnlySilenceExtendsATimeout(t *testing.T) {
	got := []time.Duration{
		ExtendIfSilent(2, 4, socket.ErrSilent), ExtendIfSilent(4, 4, socket.ErrSilent), ExtendIfSilent(2, 4, errLost),
	}
	if !slices.Equal(got, []time.Duration{4, 4, 2}) {
		t.Errorf("got %v", got)
	}
}

type fakeConn struct{ closed bool }

func (c *fakeConn) Close() { c.closed = true }

func TestSideReplacesALostConnection(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var conns []*fakeConn
		side := Side[*fakeConn]{
			Options:  &Options{Timeout: time.Minute, Log: slog.New(slog.DiscardHandler)},
			IsLost:   func(err error) bool { return errors.Is(err, errLost) },
			Stopping: t.Context(),
			Dial: func(context.Context) (*fakeConn, error) {
				conns = append(conns, new(fakeConn))
				return conns[len(conns)-1], nil
			},
		}
		began := time.Now()
		var waited []bool
		err := side.Use(func(*fakeConn) error {
			waited = append(waited, time.Since(began) > 0)
			return []error{errLost, errLost, errFatal}[len(waited)-1]
		})
		if !errors.Is(err, errFatal) || !slices.Equal(waited, []bool{false, false, true}) {
			t.Errorf("got %v, with waits %v", err, waited)
		}
		if !conns[0].closed || !conns[1].closed || conns[2].closed {
			t.Error("only the lost connections should be closed")
		}
	})
}
