package testenv

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

//go:embed clickhouse_front.py
var clickHouseFront []byte

// ClickHouse is ClickHouse's engine behind our own HTTP front, or else a live server.
type ClickHouse struct {
	Address string
	// Certificate is the file that a client must trust, if the front speaks HTTPS.
	Certificate string

	// base is plainrow's URL of the server, without a database.
	base   url.URL
	client *http.Client

	// A live server has none of these.
	folder  string
	python  string
	running *Daemon
}

// ClickHouse returns the one server, which tests use at the same time, each in a database of its own.
// It is the live one whose URL is in PLAINROW_TEST_CLICKHOUSE, if that is set.
func (p *Pool) ClickHouse(t testing.TB) *ClickHouse {
	t.Helper()
	SkipIfShort(t)
	p.startClickHouse.Do(func() {
		if live := os.Getenv("PLAINROW_TEST_CLICKHOUSE"); live != "" {
			p.clickHouse, p.clickHouseErr = liveClickHouse(live)
		} else {
			p.clickHouse, p.clickHouseErr = NewClickHouse(false)
		}
	})
	must(t, p.clickHouseErr)
	return p.clickHouse
}

// StartClickHouse starts a front for one test, which may crash it or have it fail.
func StartClickHouse(t testing.TB) *ClickHouse { return startClickHouse(t, false) }

// StartClickHouseWithTLS starts a front that speaks HTTPS.
func StartClickHouseWithTLS(t testing.TB) *ClickHouse { return startClickHouse(t, true) }

func startClickHouse(t testing.TB, withTLS bool) *ClickHouse {
	t.Helper()
	SkipIfShort(t)
	server, err := NewClickHouse(withTLS)
	must(t, err)
	t.Cleanup(func() { must(t, server.Close()) })
	return server
}

func liveClickHouse(address string) (*ClickHouse, error) {
	base, err := url.Parse(address)
	if err != nil || base.Scheme != "clickhouse" || base.Port() == "" {
		return nil, errors.New("write PLAINROW_TEST_CLICKHOUSE as clickhouse://user:password@host:port?tls=false")
	}
	c := &ClickHouse{Address: base.Host, Certificate: base.Query().Get("ssl-ca"), base: *base}
	return c, c.makeClient()
}

// NewClickHouse starts a front. PLAINROW_TEST_CHDB may name the PyPI package of another engine.
func NewClickHouse(withTLS bool) (_ *ClickHouse, err error) {
	c := &ClickHouse{}
	if c.python, err = Python(cmp.Or(os.Getenv("PLAINROW_TEST_CHDB"), "chdb-core==26.12.*")); err != nil {
		return nil, err
	}
	if c.Address, err = FreeAddress(); err != nil {
		return nil, err
	}
	if c.folder, err = os.MkdirTemp("", "plainrow-clickhouse-"); err != nil {
		return nil, err
	}
	if err := c.create(withTLS); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

func (c *ClickHouse) create(withTLS bool) error {
	parameters := url.Values{"tls": {"false"}}
	if withTLS {
		c.Certificate = filepath.Join(c.folder, "certificate.pem")
		parameters = url.Values{"ssl-ca": {c.Certificate}}
		err := runProgram("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=clickhouse",
			"-addext", "subjectAltName=IP:127.0.0.1",
			"-keyout", filepath.Join(c.folder, "key.pem"), "-out", c.Certificate)
		if err != nil {
			return err
		}
	}
	login := url.UserPassword("plainrow", Password)
	c.base = url.URL{Scheme: "clickhouse", User: login, Host: c.Address, RawQuery: parameters.Encode()}
	if err := c.makeClient(); err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(c.folder, "front.py"), clickHouseFront, 0o644); err != nil {
		return err
	}
	return c.Restart()
}

func (c *ClickHouse) makeClient() error {
	transport := &http.Transport{DisableKeepAlives: true} // a kept connection would not outlive a crash
	c.client = &http.Client{Transport: transport}
	if c.Certificate == "" {
		return nil
	}
	certificate, err := os.ReadFile(c.Certificate)
	if err != nil {
		return err
	}
	transport.TLSClientConfig = &tls.Config{RootCAs: x509.NewCertPool()}
	transport.TLSClientConfig.RootCAs.AppendCertsFromPEM(certificate)
	return nil
}

// Restart starts the front again after Kill, on the same port and with the same data.
func (c *ClickHouse) Restart() (err error) {
	_, port, _ := net.SplitHostPort(c.Address)
	arguments := []string{
		"front.py", filepath.Join(c.folder, "data"),
		"--port", port, "--user", c.base.User.Username(), "--password", Password,
	}
	if c.Certificate != "" {
		arguments = append(arguments, "--certificate", c.Certificate, "--key", "key.pem")
	}
	front := exec.CommandContext(context.Background(), c.python, arguments...)
	front.Dir = c.folder
	front.Env = []string{
		"HOME=" + c.folder,
		"TMPDIR=" + c.folder,
		"TZ=Asia/Kathmandu", // so that what relies on the server's time zone shows
		"AWS_EC2_METADATA_DISABLED=true",
	}
	c.running, err = StartDaemon(front, c.folder, func() bool {
		_, err := c.Query("", "SELECT 1")
		return err == nil
	})
	return err
}

// Kill ends the front as a crash would.
func (c *ClickHouse) Kill() { c.running.End(os.Kill) }

// Close ends the front and removes its data.
func (c *ClickHouse) Close() error {
	c.Kill()
	return os.RemoveAll(c.folder)
}

// URL is what --to takes. It has a query, so more parameters follow an "&".
func (c *ClickHouse) URL(database string) string {
	address := c.base
	address.Path = "/" + database
	if address.RawQuery == "" {
		address.RawQuery = "tls=true"
	}
	return address.String()
}

// Query runs one statement, and returns the lines of its result as TabSeparated. The database may be empty.
func (c *ClickHouse) Query(database, sql string) ([]string, error) {
	parameters := url.Values{"wait_end_of_query": {"1"}}
	if database != "" {
		parameters.Set("database", database)
	}
	result, err := c.post("/?"+parameters.Encode(), sql)
	if err != nil || result == "" {
		return nil, err
	}
	return strings.Split(strings.TrimSuffix(result, "\n"), "\n"), nil
}

// FailLate has the front answer one statement with a status of 200, the rows that it selects, and then
// MEMORY_LIMIT_EXCEEDED. If it is no query, it does not run. It is the next one for which "database: statement"
// matches the regular expression.
func (c *ClickHouse) FailLate(t testing.TB, pattern string) {
	t.Helper()
	_, err := c.post("/fail-late", pattern)
	must(t, err)
}

func (c *ClickHouse) post(target, body string) (string, error) {
	origin := "https://" + c.Address
	if c.base.Query().Get("tls") == "false" {
		origin = "http://" + c.Address
	}
	request, err := http.NewRequestWithContext(
		context.Background(), http.MethodPost, origin+target, strings.NewReader(body))
	if err != nil {
		return "", err
	}
	if c.base.User != nil {
		password, _ := c.base.User.Password()
		request.SetBasicAuth(c.base.User.Username(), password)
	}
	response, err := c.client.Do(request)
	if err != nil {
		return "", err
	}
	answer, err := io.ReadAll(response.Body)
	if err := errors.Join(err, response.Body.Close()); err != nil {
		return "", err
	}
	if response.StatusCode != http.StatusOK {
		return "", fmt.Errorf("%s: %s", response.Status, answer)
	}
	return string(answer), nil
}
