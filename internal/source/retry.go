package source

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/plainrow/plainrow/internal/base/retry"
	"github.com/plainrow/plainrow/internal/base/socket"
)

// Session is a source's work on one set of connections after another.
// In each method, started says that an earlier or the present Open has succeeded.
type Session interface {
	// Open connects. Until the run has started, it settles and stores where that is; later it goes on from there.
	Open(ctx context.Context, started bool) error
	// Follow reads until the run is done, it fails or ctx ends.
	Follow(ctx context.Context) error
	// End follows each Open. It closes the connections and hands on what is whole.
	// It returns cause, which is nil if the run is done, joined with any failure of its own.
	End(ctx context.Context, cause error, started bool) error
	// Recover returns the error that ends the run, or nil once it is ready for another Open.
	Recover(cause error, started bool) error
	// Position is for the log.
	Position() slog.Attr
}

// Reconnect runs a session, and opens it again after each failure that it can recover from.
func (o *Options) Reconnect(ctx context.Context, session Session) error {
	backoff := o.newBackoff()
	started := false
	for attempt := 0; ; attempt++ {
		err := session.Open(ctx, started)
		if err == nil {
			if attempt > 0 {
				o.Log.Info("connected again", session.Position())
			}
			started = true
			o.Board.Disconnected.Store(false)
			backoff.Reset()
			err = session.Follow(ctx)
		}
		err = session.End(ctx, err, started)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if err == nil {
			return nil
		}
		if fatal := session.Recover(err, started); fatal != nil {
			return fatal
		}
		o.Board.Disconnected.Store(true)
		if err := o.waitToReconnect(ctx, backoff, err); err != nil {
			return err
		}
	}
}

func (o *Options) newBackoff() *retry.Backoff { return retry.New(100*time.Millisecond, o.Timeout/2) }

func (o *Options) waitToReconnect(ctx context.Context, backoff *retry.Backoff, cause error) error {
	delay := backoff.Next()
	o.Log.Warn("connection lost", "cause", cause, "retry_in", delay.Round(time.Millisecond))
	return retry.Sleep(ctx, delay)
}

// ExtendIfSilent doubles a timeout below limit if cause is that the server was silent for so long.
// A server that is busy with one huge piece of its log would be so again.
func ExtendIfSilent(timeout, limit time.Duration, cause error) time.Duration {
	if errors.Is(cause, socket.ErrSilent) && timeout < limit {
		return 2 * timeout
	}
	return timeout
}

// QueryTimeout is for queries that may read many rows before they answer.
func (o *Options) QueryTimeout() time.Duration { return 4 * o.Timeout }

// Conn is a pointer to a connection.
type Conn interface {
	comparable
	Close()
}

// Side is a connection for questions from any goroutine. It outlives a
// source's other connections, and is opened and retried by itself.
type Side[C Conn] struct {
	Options *Options
	Dial    func(context.Context) (C, error)
	IsLost  func(error) bool
	// Stopping ends the retries. An open connection still serves the rows that are on their way.
	Stopping context.Context

	mutex sync.Mutex
	conn  C
}

// Use calls use until it has not lost its connection.
func (s *Side[C]) Use(use func(C) error) error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	// The first failure is tried again at once, since an idle connection may have ended long ago.
	if err := s.try(use); !s.IsLost(err) {
		return err
	}
	backoff := s.Options.newBackoff()
	for {
		err := s.try(use)
		if !s.IsLost(err) {
			return err
		}
		if err := s.Options.waitToReconnect(s.Stopping, backoff, err); err != nil {
			return err
		}
	}
}

// try connects if need be, and closes a connection that is lost.
func (s *Side[C]) try(use func(C) error) error {
	var none C
	if s.conn == none {
		conn, err := s.Dial(context.WithoutCancel(s.Stopping))
		if err != nil {
			return err
		}
		s.conn = conn
	}
	err := use(s.conn)
	if s.IsLost(err) {
		s.Close()
	}
	return err
}

// Close must not be called during Use.
func (s *Side[C]) Close() {
	var none C
	if s.conn != none {
		s.conn.Close()
		s.conn = none
	}
}
