// Package wire speaks PostgreSQL's protocol. pgconn logs in; from there on
// messages are read here, in place, since they are the hot path.
package wire

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/plainrow/plainrow/internal/base/socket"
)

// Conn is one connection. It is not safe for concurrent use, but for SendStatus.
type Conn struct {
	socket.Socket
	// Parameters are what the server announced.
	Parameters map[string]string
	pace       pace
	unwatch    func() bool
}

// Dial logs in with further session settings. The connection closes when ctx ends.
func Dial(
	ctx context.Context, config *pgconn.Config, settings map[string]string, timeout time.Duration,
) (*Conn, error) {
	config = config.Copy()
	maps.Copy(config.RuntimeParams, settings)
	config.ConnectTimeout = timeout
	c := new(Conn)
	dial := config.DialFunc
	config.DialFunc = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return c.pace.wrap(conn), nil
	}
	session, err := pgconn.ConnectConfig(ctx, config)
	if err != nil {
		return nil, LoginError(config, err)
	}
	// After a slow write pgconn is still reading in the background, and would take bytes that are meant for us.
	syncing, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	if err := session.SyncConn(syncing); err != nil {
		return nil, socket.Lost(errors.Join(err, session.Close(syncing)))
	}
	taken, err := session.Hijack()
	if err != nil {
		return nil, errors.Join(err, session.Close(ctx))
	}
	c.Socket = socket.Socket{Conn: taken.Conn, Timeout: timeout}
	c.Parameters = taken.ParameterStatuses
	c.unwatch = context.AfterFunc(ctx, func() { _ = taken.Conn.Close() })
	return c, nil
}

// NoPooler is the fix for a session whose settings are refused or dropped on the way.
const NoPooler = "connect to PostgreSQL directly, not through a pooler such as PgBouncer"

// LoginError explains why pgconn could not log in. IsLost tells whether another try may help.
func LoginError(config *pgconn.Config, err error) error {
	address := net.JoinHostPort(config.Host, strconv.Itoa(int(config.Port)))
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		if strings.Contains(refusal.Message, "unsupported startup parameter") {
			return fmt.Errorf("%s refused the login: %s; %s", address, refusal.Message, NoPooler)
		}
		if strings.HasPrefix(refusal.Code, "28") {
			const fix = "check the user, the password and pg_hba.conf"
			return fmt.Errorf("%s refused the login: %w; %s", address, refusal, fix)
		}
		return fmt.Errorf("%s refused the login: %w%s", address, refusal, suggestParameter(config, refusal))
	}
	cause := socket.Innermost(err)
	if strings.Contains(cause.Error(), "TLS") || strings.Contains(cause.Error(), "x509") {
		return fmt.Errorf("no TLS connection to %s: %w; check sslmode and sslrootcert in the URL", address, cause)
	}
	return socket.Unreachable(address, err)
}

// Outlive keeps the connection open when the context of Dial ends.
func (c *Conn) Outlive() { c.unwatch() }

// Close may be called more than once, and on nil.
func (c *Conn) Close() {
	if c != nil {
		c.unwatch()
		_ = c.send('X', nil, 10*time.Millisecond) // a courtesy: without it the server logs a lost client
		_ = c.Conn.Close()
	}
}

func (c *Conn) send(kind byte, body []byte, timeout time.Duration) error {
	header := binary.BigEndian.AppendUint32([]byte{kind}, uint32(4+len(body)))
	return c.Send(append(header, body...), timeout)
}

// Buffered reports whether a whole message has arrived and can be read without waiting.
func (c *Conn) Buffered() bool {
	have := c.Unread()
	return len(have) >= 5 && len(have) > int(binary.BigEndian.Uint32(have[1:]))
}

// read lends a message until the next read.
func (c *Conn) read() (kind byte, body []byte, err error) {
	const largest = 1 << 30
	message, err := c.Peek(5)
	if err != nil {
		return 0, nil, err
	}
	size := binary.BigEndian.Uint32(message[1:])
	if size < 4 || size > largest+4 {
		return 0, nil, fmt.Errorf("the server sent a message that claims %d bytes", size)
	}
	if message, err = c.Peek(1 + int(size)); err != nil {
		return 0, nil, err
	}
	c.Skip(len(message))
	return message[0], message[5:], nil
}

func parseError(body []byte) error {
	var response pgproto3.ErrorResponse
	if err := response.Decode(body); err != nil {
		return err
	}
	return pgconn.ErrorResponseToPgError(&response)
}

// The server's error codes that callers tell apart.
const (
	NoSuchSchema   = "3F000"
	Denied         = "42501"
	NoSuchColumn   = "42703"
	NoSuchObject   = "42704"
	NoSuchOperator = "42883"
	NoSuchTable    = "42P01"
	LimitReached   = "53400"
	WrongState     = "55000"
	InUse          = "55006"
	Locked         = "55P03"
)

// HasCode reports whether err is a server's error with one of the codes, or of the classes that they begin.
func HasCode(err error, codes ...string) bool {
	e, ok := errors.AsType[*pgconn.PgError](err)
	return ok && slices.ContainsFunc(codes, func(code string) bool { return strings.HasPrefix(e.Code, code) })
}

// IsLost reports whether a new connection may cure err.
func IsLost(err error) bool {
	const connection, deadlock, tooManyConnections, intervention = "08", "40P01", "53300", "57"
	return socket.IsLost(err) || HasCode(err, connection, deadlock, tooManyConnections, intervention, InUse)
}
