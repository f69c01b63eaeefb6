package simulator

import (
	"context"
	"crypto/tls"
	"database/sql/driver"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"net"
	"strconv"
	"sync/atomic"

	"github.com/sijms/go-ora/v2/configurations"
	"github.com/sijms/go-ora/v2/network"
)

// cell is a value on its way to a client.
type cell struct {
	Kind byte
	Text string
}

type request struct {
	// The first request has the user and the service, and later ones a statement.
	User, Password, Service string
	SQL                     string
	Arguments               []cell
}

type response struct {
	Columns []string
	Rows    [][]cell
	// Code fails the statement, or else the fetch after the last of the rows.
	Code    int
	Message string
}

const weakEncryption = 12269

func (r *response) err() error {
	if r.Code == 0 {
		return nil
	}
	if r.Code == weakEncryption { // go-ora gives no OracleError before the login
		return fmt.Errorf("advanced negotiation error: during receive service header: ora-%d", r.Code)
	}
	e := network.NewOracleError(r.Code)
	e.ErrMsg = fmt.Sprintf("ORA-%05d: %s\n", r.Code, r.Message)
	return e
}

type conn struct {
	socket  net.Conn
	encoder *gob.Encoder
	decoder *gob.Decoder
}

// Login is a database/sql driver's connection to a Server. go-ora itself judges the connection string.
func Login(ctx context.Context, dsn string, dialer configurations.DialerContext, _ *tls.Config) (driver.Conn, error) {
	config, err := configurations.ParseConfig(dsn)
	if err != nil {
		return nil, err
	}
	socket, err := dialer.DialContext(ctx, "tcp", config.Servers[0].NetworkAddr())
	if err != nil {
		return nil, err
	}
	c := &conn{socket, gob.NewEncoder(socket), gob.NewDecoder(socket)}
	answer, err := c.call(request{User: config.UserID, Password: config.Password, Service: config.ServiceName})
	if err == nil {
		err = answer.err()
	}
	if err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

// call hides the cause of a lost connection, as go-ora may.
func (c *conn) call(r request) (*response, error) {
	var answer response
	if c.encoder.Encode(r) != nil || c.decoder.Decode(&answer) != nil {
		return nil, driver.ErrBadConn
	}
	return &answer, nil
}

func (c *conn) QueryContext(_ context.Context, query string, arguments []driver.NamedValue) (driver.Rows, error) {
	r := request{SQL: query}
	for _, argument := range arguments {
		kind := byte('n')
		if _, isText := argument.Value.(string); isText {
			kind = 's'
		}
		r.Arguments = append(r.Arguments, cell{kind, fmt.Sprint(argument.Value)})
	}
	answer, err := c.call(r)
	if err != nil {
		return nil, err
	}
	if answer.Code != 0 && len(answer.Rows) == 0 {
		return nil, answer.err()
	}
	openCursors.Add(1)
	return &rows{answer}, nil
}

var openCursors atomic.Int64

// OpenCursors counts the queries of this process whose rows are not closed yet.
func OpenCursors() int64 { return openCursors.Load() }

func (c *conn) ExecContext(ctx context.Context, query string, arguments []driver.NamedValue) (driver.Result, error) {
	result, err := c.QueryContext(ctx, query, arguments)
	if err != nil {
		return nil, err
	}
	return driver.ResultNoRows, result.Close()
}

func (*conn) Prepare(string) (driver.Stmt, error) { return nil, errors.ErrUnsupported }

func (c *conn) Close() error { return c.socket.Close() }

// Begin turns off the commit after each statement.
func (c *conn) Begin() (driver.Tx, error) { return c, c.exec("SET TRANSACTION READ WRITE") }

func (c *conn) Commit() error { return c.exec("COMMIT") }

func (c *conn) Rollback() error { return c.exec("ROLLBACK") }

func (c *conn) exec(statement string) error {
	_, err := c.ExecContext(context.Background(), statement, nil)
	return err
}

type rows struct{ *response }

func (r *rows) Columns() []string { return r.response.Columns }

func (*rows) Close() error {
	openCursors.Add(-1)
	return nil
}

func (r *rows) Next(into []driver.Value) error {
	if len(r.Rows) == 0 {
		if err := r.err(); err != nil {
			return err
		}
		return io.EOF
	}
	for i, c := range r.Rows[0] {
		switch c.Kind {
		case 0:
			into[i] = nil
		case 'b':
			into[i] = []byte(c.Text)
		case 'f':
			f, _ := strconv.ParseFloat(c.Text, 32)
			into[i] = float32(f)
		case 'd':
			into[i], _ = strconv.ParseFloat(c.Text, 64)
		default:
			into[i] = c.Text
		}
	}
	r.Rows = r.Rows[1:]
	return nil
}
