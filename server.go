package plainrow

import (
	"cmp"
	"net"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// System is a kind of database.
type System string

// The systems. MySQL includes MariaDB.
const (
	MySQL      System = "mysql"
	PostgreSQL System = "postgres"
	Oracle     System = "oracle"
)

// Server is the parts of Config.Source. The password goes into Config.Password.
type Server struct {
	System System
	// Host defaults to localhost, and Port to the system's usual one.
	Host string
	Port uint16
	User string
	// Database may be empty on MySQL, for all user databases. TablesIn chooses among them.
	Database string
	// Parameters are those of the URL, such as sslmode.
	Parameters url.Values
}

// URL returns the value for Config.Source, with every part escaped.
func (s Server) URL() string {
	host := cmp.Or(strings.Trim(s.Host, "[]"), "localhost")
	u := url.URL{
		Scheme:   string(s.System),
		Host:     strings.TrimSuffix(net.JoinHostPort(host, strconv.Itoa(int(s.Port))), ":0"),
		Path:     "/" + s.Database,
		RawPath:  "/" + strings.ReplaceAll(url.PathEscape(s.Database), "@", "%40"),
		RawQuery: s.Parameters.Encode(),
	}
	if s.User != "" {
		u.User = url.User(s.User)
	}
	return u.String()
}

// TablesIn returns Config.Tables for the tables that match a pattern, or for all if
// there is none, in the given databases or schemas. Those are names, not patterns.
func TablesIn(databases []string, patterns ...string) (tables []string) {
	if len(databases) == 0 {
		return patterns
	}
	if len(patterns) == 0 {
		patterns = []string{".*"}
	}
	var names []string
	for _, name := range databases {
		names = append(names, regexp.QuoteMeta(name))
	}
	for _, p := range patterns {
		tables = append(tables, `(?:`+strings.Join(names, "|")+`)\.(?:`+strings.TrimPrefix(p, "^")+`)`)
	}
	return tables
}

// The values of Config.Start that need no argument.
const (
	StartInitial  = "initial"
	StartSnapshot = "snapshot"
	StartEarliest = "earliest"
	StartLatest   = "latest"
)

// StartAtTime returns Config.Start for the first transaction at or after t.
func StartAtTime(t time.Time) string { return "timestamp:" + t.Format(time.RFC3339Nano) }

// StartAtPosition returns Config.Start for the transaction at a change's Position.
func StartAtPosition(position string) string { return "position:" + position }

// UntilCaughtUp is the value of Config.Until that ends a run once all that was committed before it is delivered.
const UntilCaughtUp = "caught-up"

// The values of Config.Decimals.
const (
	DecimalsNumber  = "number"
	DecimalsString  = "string"
	DecimalsDouble  = "double"
	DecimalsPrecise = "precise"
)
