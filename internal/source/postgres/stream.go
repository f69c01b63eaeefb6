package postgres

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/plainrow/plainrow/internal/source/postgres/wire"
)

// stream is the replication connection. It sends its status apart from the
// reader, so that a slow output never looks like a dead client. Its methods accept nil.
type stream struct {
	*wire.Conn
	received  atomic.Uint64
	confirmed *atomic.Uint64
	timeout   time.Duration
	stop      func()
	stopped   chan struct{}
}

// newStream wakes the reader when ctx ends, but stays open, so that a transaction can be finished.
func newStream(ctx context.Context, conn *wire.Conn, confirmed *atomic.Uint64, timeout time.Duration) *stream {
	conn.Outlive()
	open, stop := context.WithCancel(context.Background())
	s := &stream{Conn: conn, confirmed: confirmed, timeout: timeout, stop: stop, stopped: make(chan struct{})}
	go func() {
		defer close(s.stopped)
		ticker := time.NewTicker(min(time.Second, timeout/4))
		defer ticker.Stop()
		for stopping := ctx.Done(); ; s.sendStatus() {
			select {
			case <-open.Done():
				return
			case <-stopping:
				stopping = nil
			case <-ticker.C:
			}
		}
	}()
	return s
}

func (s *stream) sendStatus() {
	confirmed := s.confirmed.Load()
	// A failure shows when the reader next reads.
	_ = s.SendStatus(wire.LSN(max(s.received.Load(), confirmed)), wire.LSN(confirmed), s.timeout)
}

func (s *stream) close() {
	if s != nil {
		s.stop()
		_ = s.Conn.Conn.Close() // which also ends a send that hangs
		<-s.stopped
	}
}

// finish confirms the last stored position before it closes.
func (s *stream) finish() {
	if s != nil {
		s.stop()
		<-s.stopped
		s.sendStatus()
		s.Finish()
	}
}
