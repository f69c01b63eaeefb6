package postgres

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/plainrow/plainrow/internal/external/postgres/wire"
	"github.com/plainrow/plainrow/internal/source"
)

// stream is the replication connection. It sends its status apart from the
// reader, so that a slow output never looks like a dead client.
type stream struct {
	conn *wire.Conn
	// received is the reader's position.
	received atomic.Uint64
	// confirmed is the newest stored position that came from this stream. Those of
	// an earlier stream may be from another history, and must not move this slot.
	confirmed *atomic.Uint64

	sendTimeout time.Duration
	stop        func()
	stopped     chan struct{}
}

// newStream wakes the reader when ctx ends, but stays open, so that a transaction can be finished.
func newStream(ctx context.Context, conn *wire.Conn, sendTimeout time.Duration) *stream {
	conn.Outlive()
	open, stop := context.WithCancel(context.Background())
	s := &stream{
		conn: conn, confirmed: new(atomic.Uint64),
		sendTimeout: sendTimeout, stop: stop, stopped: make(chan struct{}),
	}
	go s.report(open.Done(), ctx.Done())
	return s
}

// report sends the status until closed is. The server answers each one, which wakes a reader that waits.
func (s *stream) report(closed, stopping <-chan struct{}) {
	defer close(s.stopped)
	ticker := time.NewTicker(min(time.Second, s.sendTimeout/4))
	defer ticker.Stop()
	for {
		select {
		case <-closed:
			return
		case <-stopping:
			stopping = nil
		case <-ticker.C:
		}
		s.sendStatus()
	}
}

func (s *stream) sendStatus() {
	confirmed := s.confirmed.Load()
	// A failure shows when the reader next reads.
	_ = s.conn.SendStatus(wire.LSN(max(s.received.Load(), confirmed)), wire.LSN(confirmed), s.sendTimeout)
}

// hangUp may be called from any goroutine. It also ends a send that hangs. The reader finds the connection lost.
func (s *stream) hangUp() { _ = s.conn.Conn.Close() }

// close accepts nil.
func (s *stream) close() {
	if s != nil {
		s.stop()
		s.hangUp()
		<-s.stopped
	}
}

// finish confirms the last stored position before it closes. It accepts nil.
func (s *stream) finish() {
	if s != nil {
		s.stop()
		<-s.stopped
		s.sendStatus()
		s.conn.Finish()
	}
}

// streamTimeout is how long a new stream may be silent. It grows while streams end in silence, until the next commit.
type streamTimeout struct{ usual, current time.Duration }

func (t *streamTimeout) longest() time.Duration { return 16 * t.usual }

func (t *streamTimeout) extendIfSilent(cause error) {
	t.current = source.ExtendIfSilent(t.current, t.longest(), cause)
}

func (t *streamTimeout) reset() { t.current = t.usual }
