package clickhouse

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/plainrow/plainrow/internal/base/secret"
	"github.com/plainrow/plainrow/internal/base/serverurl"
	"github.com/plainrow/plainrow/internal/base/socket"
)

const (
	httpPort, httpsPort       = "8123", "8443"
	nativePort, nativeTLSPort = "9000", "9440"

	defaultPurgeAfter = 7 * 24 * time.Hour
)

var (
	tlsParameters = []string{"ssl-mode", "ssl-ca", "ssl-cert", "ssl-key"}
	parameters    = slices.Concat([]string{"tls"}, tlsParameters, []string{"purge-after"})
)

// Config is how to reach and log in to a server.
type Config struct {
	// Database is where statements look for tables. A client with none uses the user's default.
	Database string
	User     string
	// PurgeAfter is how long deleted rows are kept, or 0 for ever.
	PurgeAfter time.Duration

	address  string
	password string
	// command, if set, takes the place of password.
	command secret.Command
	// tls is nil for plain HTTP.
	tls *tls.Config
}

// ParseURL reads clickhouse://user:password@host:port/database. Its errors never quote the URL.
func ParseURL(u *url.URL) (*Config, error) {
	query, err := url.ParseQuery(u.RawQuery)
	database := strings.Trim(u.Path, "/")
	if err != nil || u.Hostname() == "" || strings.Contains(database, "/") {
		return nil, errors.New("write ClickHouse's address as clickhouse://user:password@host:8443/database")
	}
	if err := serverurl.CheckNames("the ClickHouse URL", query, parameters...); err != nil {
		return nil, err
	}
	c := &Config{Database: cmp.Or(database, "default"), User: cmp.Or(u.User.Username(), "default")}
	c.password, _ = u.User.Password()
	c.command = serverurl.PasswordCommand(u)
	if c.PurgeAfter, err = parsePurgeAfter(query); err != nil {
		return nil, err
	}
	if c.tls, err = parseTLS(query); err != nil {
		return nil, err
	}
	port := cmp.Or(u.Port(), httpsPort)
	if c.tls == nil {
		port = cmp.Or(u.Port(), httpPort)
	}
	if port == nativePort || port == nativeTLSPort {
		return nil, fmt.Errorf("port %s is for ClickHouse's native protocol; %s", port, useHTTPPort)
	}
	c.address = net.JoinHostPort(u.Hostname(), port)
	return c, nil
}

const useHTTPPort = "give the port of its HTTP interface, which is usually 8443, or 8123 with ?tls=false"

// String leaves out the password.
func (c *Config) String() string { return "clickhouse://" + c.address + "/" + c.Database }

func parsePurgeAfter(query url.Values) (time.Duration, error) {
	if !query.Has("purge-after") {
		return defaultPurgeAfter, nil
	}
	text := query.Get("purge-after")
	if text == "never" {
		return 0, nil
	}
	duration, err := time.ParseDuration(text)
	if err != nil || duration <= 0 {
		return 0, errors.New("purge-after in the ClickHouse URL must be hours above 0, such as 168h, or never")
	}
	return duration, nil
}

// parseTLS returns nil for plain HTTP.
func parseTLS(query url.Values) (*tls.Config, error) {
	encrypted, err := strconv.ParseBool(cmp.Or(query.Get("tls"), "true"))
	if err != nil {
		return nil, errors.New("tls in the ClickHouse URL must be true or false")
	}
	if !encrypted {
		if i := slices.IndexFunc(tlsParameters, query.Has); i >= 0 {
			return nil, fmt.Errorf("the ClickHouse URL has both %s and tls=false; remove one", tlsParameters[i])
		}
		return nil, nil
	}
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	switch strings.ToLower(query.Get("ssl-mode")) {
	case "", "verify-identity", "verify_identity":
	case "required":
		if query.Has("ssl-ca") {
			return nil, errors.New("ssl-mode=required checks no certificate, so it cannot go with ssl-ca")
		}
		config.InsecureSkipVerify = true
	default:
		return nil, errors.New("ssl-mode in the ClickHouse URL must be verify-identity, " +
			"or required to accept any certificate")
	}
	return config, socket.LoadCertificates(config, query)
}
