// Package clickhouse is a small client of ClickHouse's HTTP interface.
//
// It never repeats a statement that has got past the login.
// After an error that IsLost, the statement may have run, or may still be running.
package clickhouse

import (
	"context"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/plainrow/plainrow/internal/base/socket"
)

const (
	connectTimeout = 20 * time.Second
	// idleTimeout is below the server's keep_alive_timeout, whose lowest default in any version is 3 seconds.
	idleTimeout = 2 * time.Second
)

// Client sends statements to one server. It may be used from several goroutines.
type Client struct {
	config Config
	// transport is used without an http.Client, which would follow redirects. It repeats no POST that it has sent.
	transport *http.Transport
	id        int64
	requests  atomic.Int64
	// server is the name that the first answer gave.
	server atomic.Pointer[string]
	// printed is the password that the config's command has given, until the server refuses it.
	printed atomic.Pointer[string]
}

// NewClient connects only when it has something to send.
func NewClient(c *Config) *Client {
	dialer := &net.Dialer{Timeout: connectTimeout, KeepAliveConfig: net.KeepAliveConfig{Enable: true}}
	return &Client{
		config: *c,
		id:     1 + rand.Int64N(math.MaxInt64),
		transport: &http.Transport{
			Proxy:               http.ProxyFromEnvironment,
			DialContext:         dialer.DialContext,
			TLSClientConfig:     c.tls,
			TLSHandshakeTimeout: connectTimeout,
			IdleConnTimeout:     idleTimeout,
			MaxIdleConnsPerHost: 16,
			DisableCompression:  true,
		},
	}
}

// Close closes the connections that are idle. A statement that is under way ends with its context.
func (c *Client) Close() { c.transport.CloseIdleConnections() }

// ID is random and positive.
func (c *Client) ID() int64 { return c.id }

// QueryPrefix begins the query_id of every statement of the client with that ID.
func QueryPrefix(id int64) string { return fmt.Sprintf("plainrow-%d-", id) }

// Exec runs a statement that has no result.
func (c *Client) Exec(ctx context.Context, sql string) error {
	return c.send(ctx, sqlRequest(sql, waitForEnd), expectNothing)
}

// Insert runs a statement that ends in FORMAT Native. The caller may reuse data as soon as it returns.
func (c *Client) Insert(ctx context.Context, statement string, data []byte) error {
	insert := request{
		parameters: waitForEnd + "&query=" + url.QueryEscape(statement),
		encoding:   "lz4",
		open: func() (io.ReadCloser, int, error) {
			body, err := compress(data)
			if err != nil {
				return nil, 0, err
			}
			return body, body.Len(), nil
		},
	}
	return c.send(ctx, insert, expectNothing)
}

// Query returns a small result whole. Every column must be a String, or a UInt8, which comes as its digits.
func (c *Client) Query(ctx context.Context, sql string) ([][]string, error) {
	var rows [][]string
	take := func(row [][]byte) error {
		texts := make([]string, len(row))
		for i, value := range row {
			if value == nil {
				return fmt.Errorf("column %d of ClickHouse's answer is NULL", i+1)
			}
			texts[i] = string(value)
		}
		rows = append(rows, texts)
		return nil
	}
	err := c.send(ctx, sqlRequest(sql, waitForEnd), func(a *answer) error { return a.eachRow(take) })
	if err != nil {
		return nil, err
	}
	return rows, nil
}

// Each streams a result whose columns are String or Nullable(String). A row is lent for the call, and nil is NULL.
// If Each fails, the rows that it gave are not to be trusted.
func (c *Client) Each(ctx context.Context, sql string, take func(row [][]byte) error) error {
	return c.send(ctx, sqlRequest(sql, smallBlocks), func(a *answer) error { return a.eachRow(take) })
}

const (
	// waitForEnd holds the answer back until the statement is done, so that its status tells of a failure.
	waitForEnd = "wait_end_of_query=1"
	// smallBlocks bounds the memory of a reader, which holds one block at a time.
	smallBlocks = "max_block_size=8192"
)

type request struct {
	parameters string
	encoding   string
	// open gives the body and its length.
	open func() (io.ReadCloser, int, error)
}

func sqlRequest(sql, parameters string) request {
	open := func() (io.ReadCloser, int, error) { return io.NopCloser(strings.NewReader(sql)), len(sql), nil }
	return request{parameters: parameters, open: open}
}

// send gives read the body of an answer whose head tells of no failure.
// HTTP logs in with each statement, so a command's password serves until the server refuses it.
func (c *Client) send(ctx context.Context, r request, read func(*answer) error) error {
	if earlier := c.printed.Load(); earlier != nil {
		err := c.sendWith(ctx, *earlier, r, read)
		if !HasCode(err, wrongPassword, authenticationFailed) {
			return err
		}
	}
	password, err := c.config.command.Or(ctx, c.config.password)
	if err != nil {
		return err
	}
	if c.config.command.IsSet() {
		c.printed.Store(new(password))
	}
	return c.sendWith(ctx, password, r, read)
}

func (c *Client) sendWith(ctx context.Context, password string, r request, read func(*answer) error) error {
	body, length, err := r.open()
	if err != nil {
		return err
	}
	request := c.httpRequest(r, body, length)
	c.config.logIn(request, password)
	err = c.exchange(request.WithContext(ctx), read)
	if IsLost(err) && ctx.Err() != nil {
		return ctx.Err()
	}
	return err
}

func (c *Client) exchange(request *http.Request, read func(*answer) error) error {
	response, err := c.transport.RoundTrip(request)
	if err != nil {
		return c.explainUnreachable(err)
	}
	defer func() { _ = response.Body.Close() }()
	if err := c.checkServer(response.Header.Get(serverHeader)); err != nil {
		return err
	}
	a := &answer{response: response}
	if response.StatusCode != http.StatusOK || response.Header.Get(codeHeader) != "" {
		return a.refusal()
	}
	return read(a)
}

func (c *Client) httpRequest(r request, body io.ReadCloser, length int) *http.Request {
	own := url.Values{"query_id": {QueryPrefix(c.id) + strconv.FormatInt(c.requests.Add(1), 10)}}
	if c.config.Database != "" {
		own.Set("database", c.config.Database)
	}
	target := &url.URL{Scheme: "https", Host: c.config.address, Path: "/"}
	if c.config.tls == nil {
		target.Scheme = "http"
	}
	target.RawQuery = own.Encode() + "&" + settings + "&" + r.parameters
	request := &http.Request{
		Method:        http.MethodPost,
		URL:           target,
		Header:        http.Header{"User-Agent": {"plainrow"}},
		Body:          body,
		ContentLength: int64(length),
	}
	if r.encoding != "" {
		request.Header.Set("Content-Encoding", r.encoding)
	}
	return request
}

// logIn prefers basic authentication, which carries any password and which proxies know to keep out of logs.
func (c *Config) logIn(request *http.Request, password string) {
	switch {
	case password == "" && c.tls != nil && len(c.tls.Certificates) > 0:
		request.Header.Set("X-ClickHouse-User", c.User)
		request.Header.Set("X-ClickHouse-SSL-Certificate-Auth", "on")
	case strings.Contains(c.User, ":"):
		request.Header.Set("X-ClickHouse-User", c.User)
		request.Header.Set("X-ClickHouse-Key", password)
	default:
		request.SetBasicAuth(c.User, password)
	}
}

const serverHeader = "X-ClickHouse-Server-Display-Name"

// checkServer notices a load balancer that has moved us to a server which may lack what we wrote.
func (c *Client) checkServer(name string) error {
	if name == "" {
		return nil
	}
	c.server.CompareAndSwap(nil, &name)
	if first := *c.server.Load(); first != name {
		return socket.Lost(fmt.Errorf("%s answered as the server %q, and now as %q; "+
			"give the address of one server, not of a load balancer", c.config.address, first, name))
	}
	return nil
}
