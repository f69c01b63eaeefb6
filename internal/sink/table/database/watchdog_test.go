package database

import (
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

// elusive is a server and a session that is never found working.
type elusive struct {
	Server
	Conn
	answers atomic.Int64
}

func (e *elusive) Dial(context.Context) (Conn, error)           { return e, nil }
func (*elusive) IsWorking(context.Context, int64) (bool, error) { return false, nil }
func (*elusive) Session() int64                                 { return 1 }
func (*elusive) Close()                                         {}
func (e *elusive) Answers() int64                               { return e.answers.Load() }

func TestASessionIsSilentOnlyOnceItsAnswersEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const statements = 100
		e := &elusive{}
		w := &watchdog{server: e, timeout: 10 * time.Second, log: slog.New(slog.DiscardHandler)}
		err := w.watch(t.Context(), e, func(ctx context.Context) error {
			for e.answers.Load() < statements && ctx.Err() == nil {
				time.Sleep(time.Second)
				e.answers.Add(1)
			}
			<-ctx.Done()
			return ctx.Err()
		})
		if !errors.Is(err, errSilent) || e.Answers() != statements {
			t.Errorf("got %v after %d answers", err, e.Answers())
		}
	})
}
