package stdout

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"sync"
	"time"
)

const (
	// These count from the stop, or from the start of a write that comes after it.
	warnAfter   = 200 * time.Millisecond
	giveUpAfter = 5 * time.Second
	// pipePiece is the most that one write gives a pipe, so that a slow reader is told from one that takes nothing.
	pipePiece = 64 << 10
)

var errBlocked = fmt.Errorf("standard output was still blocked %s after the stop; its last line may be cut short, "+
	"and a run that has a state writes again what was not delivered", giveUpAfter)

// Stream is a writer that a stop can leave behind.
//
// Nothing interrupts a write to a blocking descriptor or to a program's own io.Writer. So another goroutine makes
// each write, and is abandoned if it stays blocked. It then keeps the bytes that it was given.
type Stream struct {
	out  io.Writer
	stop <-chan struct{}
	log  *slog.Logger

	mutex          sync.Mutex
	warned, gaveUp bool
	// send writes piece and reports to sent. It is made once, so that a write allocates nothing.
	send  func()
	piece []byte
	sent  chan error
}

// NewStream returns a writer that waits for out without limit until ctx ends, and for a bounded time from then on.
func NewStream(ctx context.Context, out io.Writer, log *slog.Logger) *Stream {
	s := &Stream{out: out, stop: ctx.Done(), log: log, sent: make(chan error, 1)}
	s.send = func() {
		_, err := s.out.Write(s.piece)
		s.sent <- err
	}
	return s
}

func (s *Stream) Write(data []byte) (int, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.gaveUp {
		return 0, errBlocked
	}
	// A program's own writer gets whole records.
	size := len(data)
	if _, isFile := s.out.(*os.File); isFile {
		size = pipePiece
	}
	for written := 0; written < len(data); written += size {
		s.piece = data[written:min(written+size, len(data))]
		go s.send()
		if err := s.wait(); err != nil {
			return written, err
		}
	}
	s.piece = nil
	return len(data), nil
}

// wait returns the result of the write that is under way.
func (s *Stream) wait() error {
	select {
	case err := <-s.sent:
		return err
	case <-s.stop:
	}
	warn, giveUp := time.After(warnAfter), time.After(giveUpAfter)
	for {
		select {
		case err := <-s.sent:
			return err
		case <-warn:
			if !s.warned {
				s.warned = true
				s.log.Warn("stopping, but standard output is blocked; waiting for its reader", "at_most", giveUpAfter)
			}
		case <-giveUp:
			s.gaveUp = true
			return errBlocked
		}
	}
}
