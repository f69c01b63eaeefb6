package wire

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net"
	"os"
	"strconv"
	"sync"
	"time"

	"github.com/plainrow/plainrow/internal/base/socket"
)

// line is a connection's socket.
// go-ora neither cancels a fetch nor says when an error was the network's, so both are done here.
type line struct {
	mutex   sync.Mutex
	socket  net.Conn
	timeout time.Duration
	failure error
}

type watchedSocket struct {
	net.Conn
	line *line
}

func (l *line) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := (&net.Dialer{Timeout: l.timeout}).DialContext(ctx, network, address)
	l.mutex.Lock()
	defer l.mutex.Unlock()
	// A listener may redirect, so only the last socket counts.
	l.socket, l.failure = conn, nil
	if err != nil {
		l.failure = socket.Unreachable(address, err)
		return nil, err
	}
	return watchedSocket{conn, l}, nil
}

func (s watchedSocket) Read(into []byte) (int, error) {
	_ = s.SetReadDeadline(time.Now().Add(s.line.timeout)) // a closed socket fails the read anyway
	n, err := s.Conn.Read(into)
	return n, s.line.note(err)
}

func (s watchedSocket) Write(data []byte) (int, error) {
	_ = s.SetWriteDeadline(time.Now().Add(s.line.timeout)) // a closed socket fails the write anyway
	n, err := s.Conn.Write(data)
	return n, s.line.note(err)
}

func (l *line) note(err error) error {
	if err == nil {
		return nil
	}
	l.mutex.Lock()
	if l.failure == nil && errors.Is(err, os.ErrDeadlineExceeded) {
		l.failure = socket.Lost(fmt.Errorf("%w for %s", socket.ErrSilent, l.timeout))
	} else if l.failure == nil {
		l.failure = socket.Lost(fmt.Errorf("the connection to the server broke: %w", socket.Innermost(err)))
	}
	l.mutex.Unlock()
	l.cut()
	return err
}

func (l *line) cut() {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.socket != nil {
		_ = l.socket.Close() // it may be closed already
	}
}

// use runs work, which the end of ctx interrupts.
func (l *line) use(ctx context.Context, work func(context.Context) error) (err error) {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	defer context.AfterFunc(ctx, l.cut)()
	if err = work(context.WithoutCancel(ctx)); err == nil {
		return nil
	}
	l.mutex.Lock()
	defer l.mutex.Unlock()
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case l.failure != nil && Code(err) == 0:
		return l.failure
	}
	return tidy(err)
}

// Conn is one session.
type Conn struct {
	line *line
	db   *sql.DB
	conn *sql.Conn
}

// Dial logs in within timeout. After that the server may be silent for as long as queryTimeout.
func Dial(ctx context.Context, a Address, purpose Purpose, timeout, queryTimeout time.Duration) (*Conn, error) {
	c := &Conn{line: &line{timeout: timeout}}
	c.db = sql.OpenDB(connector{a, purpose, c.line})
	err := c.line.use(ctx, func(context.Context) (err error) {
		c.conn, err = c.db.Conn(ctx)
		return err
	})
	if err != nil {
		c.Close()
		if c.line.socket != nil && socket.IsLost(err) {
			return nil, fmt.Errorf("cannot log in to %s: %w; check that the port is an Oracle listener's, "+
				"and that ssl-mode asks for TLS only on a TCPS port", a.HostPort, err)
		}
		return nil, explainLogin(a, err)
	}
	c.line.timeout = queryTimeout
	return c, nil
}

// Close accepts nil.
func (c *Conn) Close() {
	if c == nil {
		return
	}
	const logoff = time.Second
	defer time.AfterFunc(logoff, c.line.cut).Stop()
	if c.conn != nil {
		_ = c.conn.Close() // nothing was written
	}
	_ = c.db.Close()
	c.line.cut()
}

// Exec runs a statement that gives no rows.
func (c *Conn) Exec(ctx context.Context, statement string, arguments ...any) error {
	return c.line.use(ctx, func(ctx context.Context) error {
		_, err := c.conn.ExecContext(ctx, statement, arguments...)
		return err
	})
}

// Next lends a row as text, with nil for NULL, and returns nil after the last.
// Floats have the shortest text that gives them back.
type Next func() ([][]byte, error)

// Read hands the rows of a query to take.
func (c *Conn) Read(ctx context.Context, take func(Next) error, query string, arguments ...any) error {
	return c.line.use(ctx, func(ctx context.Context) error {
		rows, err := c.conn.QueryContext(ctx, query, arguments...)
		if err != nil {
			return err
		}
		defer func() { _ = rows.Close() }() // rows.Err has the error
		names, err := rows.Columns()
		if err != nil {
			return err
		}
		row, targets := make([][]byte, len(names)), make([]any, len(names))
		for i := range row {
			targets[i] = &row[i]
		}
		return take(func() ([][]byte, error) {
			if !rows.Next() {
				return nil, rows.Err()
			}
			return row, rows.Scan(targets...)
		})
	})
}

// Each lends every row of a query to take.
func (c *Conn) Each(ctx context.Context, take func(row [][]byte) error, query string, arguments ...any) error {
	return c.Read(ctx, func(next Next) error {
		for {
			row, err := next()
			if row == nil || err != nil {
				return err
			}
			if err := take(row); err != nil {
				return err
			}
		}
	}, query, arguments...)
}

// Query returns all rows, with an empty string for NULL.
func (c *Conn) Query(ctx context.Context, query string, arguments ...any) (rows [][]string, err error) {
	err = c.Each(ctx, func(row [][]byte) error {
		texts := make([]string, len(row))
		for i := range row {
			texts[i] = string(row[i])
		}
		rows = append(rows, texts)
		return nil
	}, query, arguments...)
	return rows, err
}

// Row returns the first row of a query that must have one.
func (c *Conn) Row(ctx context.Context, query string, arguments ...any) ([]string, error) {
	rows, err := c.Query(ctx, query, arguments...)
	if err != nil {
		return nil, err
	}
	if len(rows) == 0 {
		return nil, fmt.Errorf("the server has no answer to: %s", query)
	}
	return rows[0], nil
}

// Number reads a whole number that the server sent, where NULL counts as 0.
func Number[Text string | []byte](text Text) int64 {
	// The SCN that stands for no end is too large, and gives the largest number.
	n, _ := strconv.ParseInt(string(text), 10, 64)
	return n
}
