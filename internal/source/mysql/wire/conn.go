// Package wire speaks MySQL's client protocol. go-mysql logs in; from there on
// packets are read here, in place, since they are the hot path.
package wire

import (
	"bufio"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"strings"
	"time"

	"github.com/go-mysql-org/go-mysql/client"
	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/plainrow/plainrow/internal/base/cursor"
	"github.com/plainrow/plainrow/internal/base/socket"
)

const longestPayload = 1<<24 - 1

// Conn is one connection. It is not safe for concurrent use.
type Conn struct {
	socket.Socket
	// Version is what the server announced.
	Version string
	plain   net.Conn
	unwatch func() bool
}

// Dial logs in. The connection closes when ctx ends.
func Dial(ctx context.Context, a Address, timeout time.Duration) (*Conn, error) {
	c, err := dial(ctx, a, timeout)
	if err == nil || !a.TLSOptional {
		return c, err
	}
	// go-mysql has no error types for these.
	switch text := err.Error(); {
	case strings.Contains(text, "does not support TLS"):
		a.TLS = nil
		return dial(ctx, a, timeout)
	case strings.Contains(text, "tls:"):
		if old, oldErr := dial(ctx, a.WithOldTLS(), timeout); oldErr == nil || !strings.Contains(oldErr.Error(), "tls:") {
			return old, oldErr
		}
	}
	return c, err
}

func dial(ctx context.Context, a Address, timeout time.Duration) (*Conn, error) {
	plain, err := (&net.Dialer{Timeout: timeout}).DialContext(ctx, "tcp", a.HostPort)
	if err != nil {
		return nil, socket.Unreachable(a.HostPort, err)
	}
	c := &Conn{Socket: socket.Socket{Conn: plain, Timeout: timeout}, plain: plain}
	c.unwatch = context.AfterFunc(ctx, c.Interrupt)
	_ = plain.SetDeadline(time.Now().Add(timeout)) // a closed socket fails the login anyway
	session, err := client.ConnectWithDialer(ctx, "tcp", a.HostPort, a.User, a.Password, "",
		func(context.Context, string, string) (net.Conn, error) { return underTLS(plain, a.TLS), nil },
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
	c.Conn, c.Version = session.Conn.Conn, session.GetServerVersion()
	return c, nil
}

// readAhead serves TLS, which would ask the system for each record of 16 KB.
type readAhead struct {
	net.Conn
	buffer *bufio.Reader
}

func (r readAhead) Read(p []byte) (int, error) { return r.buffer.Read(p) }

func underTLS(conn net.Conn, config *tls.Config) net.Conn {
	if config == nil {
		return conn
	}
	return readAhead{conn, bufio.NewReaderSize(conn, 256<<10)}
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
		return fmt.Errorf("no TLS connection to %s: %w; check ssl-mode and ssl-ca in the URL", a.HostPort, socket.Innermost(err))
	}
	return socket.Lost(fmt.Errorf("%s did not answer as a MySQL server: %w", a.HostPort, err))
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
	_ = c.Conn.Close()
}

// Interrupt breaks the connection, from any goroutine. Close must still be called.
func (c *Conn) Interrupt() { _ = c.plain.Close() }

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
	return c.Send(framed, c.Timeout)
}

// Buffered reports whether another packet has arrived or begun to. Under TLS a read gives 16 KB at most,
// so a backlog would otherwise seem to run dry at each.
func (c *Conn) Buffered() bool { return len(c.Unread()) > 0 }

// ReadFragment lends the next piece of a packet until the next read. Packets
// of 16 MB or more come in several.
func (c *Conn) ReadFragment() (data []byte, more bool, err error) {
	if data, err = c.Peek(4); err == nil {
		data, err = c.Peek(4 + int(cursor.Little(data[:3])))
	}
	if err != nil {
		return nil, false, err
	}
	c.Skip(len(data))
	return data[4:], len(data)-4 == longestPayload, nil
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
		return socket.Lost(errors.New("the server sent an empty packet"))
	case packet[0] == 0xff:
		return parseError(packet)
	}
	return nil
}

func isEnd(packet []byte) bool { return packet[0] == 0xfe && len(packet) < 9 }
