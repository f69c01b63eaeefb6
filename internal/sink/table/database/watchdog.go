package database

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/plainrow/plainrow/internal/base/retry"
)

// watchdog tells a destination that is slow or locked, which is waited for, from one that has fallen silent.
// A statement may rightly take hours, so it asks the server through another connection.
type watchdog struct {
	name    string
	server  Server
	timeout time.Duration
	// runsCommand says that a login begins with a command that prints the password.
	runsCommand bool
	log         *slog.Logger
	// silences counts those since the last commit. Each doubles the wait, in case the link is only very slow.
	silences int
}

var errSilent = fmt.Errorf("%w: the server was silent", ErrLost)

func (w *watchdog) dial(ctx context.Context) (Conn, error) {
	limited, cancel := context.WithTimeout(ctx, w.timeout)
	defer cancel()
	conn, err := w.server.Dial(limited)
	if err != nil && limited.Err() != nil && ctx.Err() == nil {
		if w.runsCommand {
			return nil, fmt.Errorf("%w, or --to-password-command has not ended within --timeout", errSilent)
		}
		return nil, errSilent
	}
	return conn, err
}

func (w *watchdog) watch(ctx context.Context, conn Conn, calls func(context.Context) error) error {
	const mostDoublings = 4
	period := w.timeout << min(w.silences, mostDoublings)
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	session, wasAnswered := conn.Session(), answersOf(conn)
	timer := time.AfterFunc(period, func() {
		if w.fallsSilent(ctx, session, period, wasAnswered) {
			cancel(errSilent)
		}
	})
	defer timer.Stop()

	err := calls(ctx)
	if err != nil && errors.Is(context.Cause(ctx), errSilent) {
		w.silences++
		return errSilent
	}
	return err
}

// answersOf returns a test of whether the connection is known to have had an answer since the last test.
func answersOf(conn Conn) func() bool {
	counted, isCounted := conn.(Counted)
	if !isCounted {
		return func() bool { return false }
	}
	last := counted.Answers()
	return func() bool {
		before := last
		last = counted.Answers()
		return last != before
	}
}

// fallsSilent reports whether the session is twice in a row found not to work, before ctx ends.
func (w *watchdog) fallsSilent(ctx context.Context, session int64, period time.Duration, wasAnswered func() bool) bool {
	for wasWorking := true; ; {
		goesOn := wasAnswered()
		isWorking := goesOn || w.isWorking(ctx, session)
		switch {
		case ctx.Err() != nil:
			return false
		case goesOn:
		case isWorking:
			w.log.Warn("the destination is slow, or a lock holds it up; the run waits", "output", w.name)
		case !wasWorking:
			return true
		}
		wasWorking = isWorking
		if retry.Sleep(ctx, period) != nil {
			return false
		}
	}
}

func (w *watchdog) isWorking(ctx context.Context, session int64) bool {
	ctx, cancel := context.WithTimeout(ctx, w.timeout)
	defer cancel()
	conn, err := w.server.Dial(ctx)
	if err != nil {
		return false
	}
	defer conn.Close()
	isWorking, err := conn.IsWorking(ctx, session)
	return isWorking && err == nil
}
