// Package socket reads a database's messages in place, and notices silence.
package socket

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"time"
)

const bufferSize = 256 << 10

// Socket is a connection with a read buffer. One goroutine may read while another sends.
type Socket struct {
	net.Conn
	// Timeout is how long a read may wait.
	Timeout time.Duration

	buffer     []byte
	start, end int
}

// Unread lends what has arrived.
func (s *Socket) Unread() []byte { return s.buffer[s.start:s.end] }

// Peek lends the next n bytes until the next Peek.
func (s *Socket) Peek(n int) ([]byte, error) {
	if s.end-s.start < n {
		if err := s.fill(n); err != nil {
			return nil, err
		}
	}
	return s.buffer[s.start : s.start+n], nil
}

// Skip consumes bytes that Peek gave.
func (s *Socket) Skip(n int) { s.start += n }

func (s *Socket) fill(n int) error {
	unread := s.Unread()
	if size := max(n, bufferSize); len(s.buffer) < size || len(s.buffer) > 4*size {
		s.buffer = make([]byte, size)
	}
	s.start, s.end = 0, copy(s.buffer, unread)
	for s.end < n {
		_ = s.SetReadDeadline(time.Now().Add(s.Timeout)) // a closed socket fails the read anyway
		read, err := s.Read(s.buffer[s.end:])
		if s.end += read; err != nil && s.end < n {
			return describe(err, s.Timeout)
		}
	}
	return nil
}

// Send writes all of data within the timeout.
func (s *Socket) Send(data []byte, timeout time.Duration) error {
	_ = s.SetWriteDeadline(time.Now().Add(timeout)) // a closed socket fails the write anyway
	_, err := s.Write(data)
	return describe(err, timeout)
}

// ErrSilent is a connection on which nothing came in time.
var ErrSilent = errors.New("the server was silent")

func describe(err error, timeout time.Duration) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, os.ErrDeadlineExceeded):
		return Lost(fmt.Errorf("%w for %s", ErrSilent, timeout))
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return Lost(errors.New("the server closed the connection"))
	}
	return Lost(err)
}

// lostError hides its cause, so that a server's broken pipe is never taken for that of our output.
type lostError struct{ cause error }

func (e lostError) Error() string { return e.cause.Error() }

func (e lostError) Is(target error) bool { return target == ErrSilent && errors.Is(e.cause, ErrSilent) }

// Lost marks an error as one that a new connection may cure.
func Lost(err error) error { return lostError{err} }

// IsLost reports whether Lost marked err.
func IsLost(err error) bool {
	_, lost := errors.AsType[lostError](err)
	return lost
}

// Unreachable explains a failure to connect.
func Unreachable(address string, err error) error {
	return Lost(fmt.Errorf("cannot reach %s: %w; check the host and port, and that the server is up",
		address, Innermost(err)))
}

// Innermost drops the layers of context that libraries put around a cause.
func Innermost(err error) error {
	for {
		if joined, ok := err.(interface{ Unwrap() []error }); ok {
			err = joined.Unwrap()[len(joined.Unwrap())-1]
		} else if inner := errors.Unwrap(err); inner != nil {
			err = inner
		} else {
			return err
		}
	}
}
