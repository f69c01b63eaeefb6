package postgres

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/plainrow/plainrow/internal/base/secret"
	"github.com/plainrow/plainrow/internal/base/serverurl"
	"github.com/plainrow/plainrow/internal/external/postgres/wire"
	"github.com/plainrow/plainrow/internal/sink/table/database"
)

// ParseURL is a database.ParseURL for the schemes postgres and postgresql.
func ParseURL(u *url.URL) (database.Server, error) {
	if u.Scheme != "postgres" && u.Scheme != "postgresql" {
		return nil, nil
	}
	if strings.Trim(u.Path, "/") == "" {
		return nil, errors.New("the URL needs a database, as in postgres://user:password@host:5432/db")
	}
	config, err := wire.ParseURL(u)
	if err != nil {
		return nil, fmt.Errorf("the URL: %w", err)
	}
	return server{config, serverurl.PasswordCommand(u)}, nil
}

type server struct {
	config *pgconn.Config
	// command, if set, gives the password of each login.
	command secret.Command
}

func (server) System() string { return "PostgreSQL" }

func (s server) Database() string { return s.config.Database }

// settings override those of the server, the database, the role and the URL.
var settings = map[string]string{
	// These decide how values are read and spelled.
	"client_encoding":             "UTF8",
	"datestyle":                   "ISO, YMD",
	"intervalstyle":               "iso_8601",
	"timezone":                    "UTC",
	"extra_float_digits":          "3",
	"bytea_output":                "hex",
	"array_nulls":                 "on",
	"xmloption":                   "content",
	"standard_conforming_strings": "on",
	"quote_all_identifiers":       "off",
	// A policy must fail a statement, not hide rows from it.
	"row_security":                  "off",
	"default_transaction_isolation": "read committed",
	"client_min_messages":           "error",

	"statement_timeout":                   "0",
	"lock_timeout":                        "0",
	"idle_in_transaction_session_timeout": "0",
	"idle_session_timeout":                "0",
	// The server frees the locks of a machine that has vanished within about a minute.
	"tcp_keepalives_idle":     "30",
	"tcp_keepalives_interval": "10",
	"tcp_keepalives_count":    "3",

	// A plan is made once, maybe for an empty table, and must stay on the index as the table grows.
	"plan_cache_mode":                 "force_generic_plan",
	"enable_seqscan":                  "off",
	"enable_indexscan":                "on",
	"enable_tidscan":                  "on",
	"enable_nestloop":                 "on",
	"jit":                             "off",
	"max_parallel_workers_per_gather": "0",
}

// setUp makes the settings that depend on the server's own, and reads what the dialect needs.
// The user's search path stays behind pg_catalog, since triggers may rely on it.
const setUp = `SELECT pg_catalog.set_config('search_path', pg_catalog.concat_ws(', ',
		'pg_catalog', NULLIF(pg_catalog.current_setting('search_path'), ''), 'pg_temp'), false);
	SELECT set_config('transaction_timeout', '0', false) WHERE current_setting('transaction_timeout', true) <> '0';
	SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off';
	SELECT pg_backend_pid(), current_setting('server_version_num'), current_setting('server_encoding'),
		scale(0::money::numeric), substring(0::money::text FROM '0([^0])0')`

const (
	oldestVersion = 14
	loginTimeout  = 30 * time.Second
)

func (s server) Dial(ctx context.Context) (database.Conn, error) {
	config, err := wire.WithPassword(ctx, s.sessionConfig(), s.command)
	if err != nil {
		return nil, &failure{text: err.Error(), class: database.ErrLost}
	}
	pg, err := pgconn.ConnectConfig(ctx, config)
	if err != nil {
		return nil, loginFailure(s.config, err)
	}
	c := &conn{session: newSession(pg), database: s.Database(), tables: map[database.Name]openTable{}}
	if err := c.setUp(ctx); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

func (s server) sessionConfig() *pgconn.Config {
	config := s.config.Copy()
	maps.DeleteFunc(config.RuntimeParams, func(name, _ string) bool { return settings[strings.ToLower(name)] != "" })
	maps.Copy(config.RuntimeParams, settings)
	if config.RuntimeParams["application_name"] == "" {
		config.RuntimeParams["application_name"] = "plainrow"
	}
	if config.ConnectTimeout == 0 {
		config.ConnectTimeout = loginTimeout
	}
	return config
}

func loginFailure(config *pgconn.Config, err error) error {
	err = wire.LoginError(config, err)
	if wire.IsLost(err) && !wire.HasCode(err, protocolViolation) {
		return &failure{text: err.Error(), class: database.ErrLost}
	}
	if strings.Contains(err.Error(), `"idle_session_timeout"`) {
		return errTooOld // it lacks a setting that came with that version
	}
	return err
}

var errTooOld = fmt.Errorf("the destination must be PostgreSQL %d or later", oldestVersion)

// conn is a database.Conn.
type conn struct {
	*session
	dialect
	database string
	pid      int64
	// tables has one entry for each table that Open has found.
	tables map[database.Name]openTable
	// arrays and copyBuffer are the Loader's, and are kept from call to call.
	arrays     [][]byte
	copyBuffer []byte
}

func (c *conn) setUp(ctx context.Context) error {
	results, err := c.pg.Exec(ctx, setUp).ReadAll()
	if err != nil {
		return c.explain(ctx, err)
	}
	row := textRows(results[len(results)-1])[0]
	c.pid = int64(number(row[0]))
	c.version = number(row[1]) / 10000
	if c.version < oldestVersion {
		return errTooOld
	}
	c.moneyScale, c.moneyPoint = number(row[3]), row[4]
	c.encoding, err = encodingNamed(row[2])
	return err
}

// number reads an integer that the server has sent, with 0 for NULL.
func number(text string) int {
	n, _ := strconv.Atoi(text)
	return n
}
