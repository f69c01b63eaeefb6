// Package wire speaks MySQL's client protocol. go-mysql logs in; from there on
// packets are read here, in place, since they are the hot path.
package wire

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"time"

	"github.com/go-mysql-org/go-mysql/client"
	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/plainrow/plainrow/internal/cursor"
)

const (
	bufferSize     = 256 << 10
	longestPayload = 1<<24 - 1
)

// Conn is one connection. It is not safe for concurrent use.
type Conn struct {
	// Version is what the server announced.
	Version string
	// Timeout is how long a read may wait.
	Timeout time.Duration

	socket     net.Conn
	unwatch    func() bool
	buffer     []byte
	start, end int
}

// Dial logs in. The connection closes when ctx ends.
func Dial(ctx context.Context, a Address, timeout time.Duration) (*Conn, error) {
	c, err := dial(ctx, a, timeout)
	// go-mysql has no error type for this.
	if err != nil && a.TLSOptional && strings.Contains(err.Error(), "does not support TLS") {
		a.TLS = nil
		return dial(ctx, a, timeout)
	}
	return c, err
}

func dial(ctx context.Context, a Address, timeout time.Duration) (*Conn, error) {
	socket, err := (&net.Dialer{Timeout: timeout}).DialContext(ctx, "tcp", a.HostPort)
	if err != nil {
		return nil, Lost(fmt.Errorf("cannot reach %s: %w; check the host and port, and that the server is up", a.HostPort, innermost(err)))
	}
	c := &Conn{Timeout: timeout, socket: socket, unwatch: context.AfterFunc(ctx, func() { _ = socket.Close() })}
	_ = socket.SetDeadline(time.Now().Add(timeout)) // a closed socket fails the login anyway
	session, err := client.ConnectWithDialer(ctx, "tcp", a.HostPort, a.User, a.Password, "",
		func(context.Context, string, string) (net.Conn, error) { return socket, nil },
		func(session *client.Conn) error {
			session.UnsetCapability(mysql.CLIENT_QUERY_ATTRIBUTES)
			session.UnsetCapability(mysql.CLIENT_DEPRECATE_EOF)
			session.SetAttributes(map[string]string{"program_name": "plainrow"})
			session.SetTLSConfig(a.TLS)
			return nil
		})
	if err != nil {
		c.Close()
		return nil, loginError(a, err)
	}
	c.socket, c.Version = session.Conn.Conn, session.GetServerVersion()
	return c, nil
}

func innermost(err error) error {
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return err
}

func loginError(a Address, err error) error {
	if refusal, ok := errors.AsType[*mysql.MyError](err); ok {
		err = &Error{int(refusal.Code), refusal.Message}
		if refusal.Code == LoginDenied {
			return fmt.Errorf("%s refused the login: %w; check the user and the password", a.HostPort, err)
		}
		return fmt.Errorf("%s refused the login: %w", a.HostPort, err)
	}
	_, unverified := errors.AsType[*tls.CertificateVerificationError](err)
	_, unknownAuthority := errors.AsType[x509.UnknownAuthorityError](err)
	if unverified || unknownAuthority || strings.Contains(err.Error(), "TLS") || strings.Contains(err.Error(), "tls:") {
		return fmt.Errorf("no TLS connection to %s: %w; check ssl-mode and ssl-ca in the URL", a.HostPort, innermost(err))
	}
	return Lost(fmt.Errorf("%s did not answer as a MySQL server: %w", a.HostPort, err))
}

// Close may be called more than once, and on nil.
func (c *Conn) Close() {
	if c == nil {
		return
	}
	const quit = 1
	c.unwatch()
	c.Timeout = 10 * time.Millisecond
	_ = c.send(quit, nil) // a courtesy: without it the server counts an aborted connection
	_ = c.socket.Close()
}

func (c *Conn) send(command byte, argument []byte) error {
	payload := append([]byte{command}, argument...)
	var framed []byte
	for sequence := byte(0); ; sequence++ {
		n := min(len(payload), longestPayload)
		framed = append(append(framed, byte(n), byte(n>>8), byte(n>>16), sequence), payload[:n]...)
		if payload = payload[n:]; n < longestPayload {
			break
		}
	}
	_ = c.socket.SetWriteDeadline(time.Now().Add(c.Timeout)) // a closed socket fails the write anyway
	_, err := c.socket.Write(framed)
	return c.describe(err)
}

func (c *Conn) describe(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, os.ErrDeadlineExceeded):
		return Lost(fmt.Errorf("the server was silent for %s", c.Timeout))
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return Lost(errors.New("the server closed the connection"))
	}
	return Lost(err)
}

// Buffered reports whether a whole packet has arrived and can be read without waiting.
func (c *Conn) Buffered() bool {
	have := c.end - c.start
	return have >= 4 && have >= 4+int(cursor.Little(c.buffer[c.start:c.start+3]))
}

func (c *Conn) fill(n int) error {
	if c.end-c.start >= n {
		return nil
	}
	unread := c.buffer[c.start:c.end]
	if size := max(n, bufferSize); len(c.buffer) < size || len(c.buffer) > 4*size {
		c.buffer = make([]byte, size)
	}
	c.start, c.end = 0, copy(c.buffer, unread)
	for c.end < n {
		_ = c.socket.SetReadDeadline(time.Now().Add(c.Timeout)) // a closed socket fails the read anyway
		read, err := c.socket.Read(c.buffer[c.end:])
		if c.end += read; err != nil && c.end < n {
			return c.describe(err)
		}
	}
	return nil
}

// ReadFragment lends the next piece of a packet until the next read. Packets
// of 16 MB or more come in several.
func (c *Conn) ReadFragment() (data []byte, more bool, err error) {
	if err := c.fill(4); err != nil {
		return nil, false, err
	}
	n := int(cursor.Little(c.buffer[c.start : c.start+3]))
	if err := c.fill(4 + n); err != nil {
		return nil, false, err
	}
	data = c.buffer[c.start+4 : c.start+4+n]
	c.start += 4 + n
	return data, n == longestPayload, nil
}

// read lends a whole packet until the next read, and turns an error packet into an error.
func (c *Conn) read() ([]byte, error) {
	packet, more, err := c.ReadFragment()
	if more {
		packet = append([]byte(nil), packet...)
	}
	for more {
		var fragment []byte
		fragment, more, err = c.ReadFragment()
		packet = append(packet, fragment...)
	}
	if err == nil {
		err = packetError(packet)
	}
	return packet, err
}

func packetError(packet []byte) error {
	switch {
	case len(packet) == 0:
		return Lost(errors.New("the server sent an empty packet"))
	case packet[0] == 0xff:
		return parseError(packet)
	}
	return nil
}

func isEnd(packet []byte) bool { return packet[0] == 0xfe && len(packet) < 9 }
