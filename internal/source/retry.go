package source

import (
	"context"
	"sync"
	"time"
)

// Sleep ends early, with an error, if ctx does.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}

// BackOff waits before another attempt at a lost connection.
func (o *Options) BackOff(ctx context.Context, attempt int, cause error) error {
	delay := min(100*time.Millisecond<<min(attempt, 10), o.Timeout/2)
	o.Log.Warn("connection lost", "cause", cause, "retry_in", delay)
	return Sleep(ctx, delay)
}

// QueryTimeout is for queries that may read many rows before they answer.
func (o *Options) QueryTimeout() time.Duration { return 4 * o.Timeout }

// Side is a connection for questions from any goroutine. It outlives a
// source's other connections, and is opened and retried by itself.
type Side[Conn interface {
	comparable
	Close()
}] struct {
	Options *Options
	Dial    func(context.Context) (Conn, error)
	IsLost  func(error) bool
	// Stopping ends the retries. An open connection still serves the rows that are on their way.
	Stopping context.Context

	mutex sync.Mutex
	conn  Conn
}

// Use calls use until it has not lost its connection.
func (s *Side[Conn]) Use(use func(Conn) error) (err error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	var none Conn
	for attempt := 0; ; attempt++ {
		if s.conn == none {
			s.conn, err = s.Dial(context.WithoutCancel(s.Stopping))
		}
		if s.conn != none {
			err = use(s.conn)
		}
		if !s.IsLost(err) {
			return err
		}
		s.Close()
		if attempt == 0 {
			continue // an idle connection may have ended long ago
		}
		if err := s.Options.BackOff(s.Stopping, attempt, err); err != nil {
			return err
		}
	}
}

// Close must not be called during Use.
func (s *Side[Conn]) Close() {
	var none Conn
	if s.conn != none {
		s.conn.Close()
		s.conn = none
	}
}
