package postgres

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/plainrow/plainrow/internal/base/socket"
	"github.com/plainrow/plainrow/internal/source/postgres/wire"
)

// settings make every value's text the same, whatever the database's and the role's defaults are.
func (s *Source) settings() map[string]string {
	encoding := "UTF8"
	if s.passesBytes.Load() {
		encoding = "SQL_ASCII"
	}
	return map[string]string{
		"application_name":                    "plainrow",
		"client_encoding":                     encoding,
		"DateStyle":                           "ISO",
		"IntervalStyle":                       "iso_8601",
		"TimeZone":                            "UTC",
		"extra_float_digits":                  "3",
		"bytea_output":                        "hex",
		"row_security":                        "off",
		"jit":                                 "off",
		"synchronous_commit":                  "local",
		"statement_timeout":                   "0",
		"lock_timeout":                        "2s",
		"idle_in_transaction_session_timeout": "0",
		"idle_session_timeout":                "0",
		"default_transaction_read_only":       "off",
		"default_transaction_isolation":       "read committed",
	}
}

// valueSettings are those of settings without which a value could be wrong, or a row be missing.
var valueSettings = []string{
	"client_encoding", "DateStyle", "IntervalStyle", "TimeZone", "extra_float_digits", "bytea_output", "row_security",
}

func (s *Source) dial(ctx context.Context) (*wire.Conn, error) {
	conn, err := wire.Dial(ctx, s.config.Connection, s.settings(), s.options.Timeout)
	if err != nil {
		return nil, err
	}
	if conn.Parameters["server_encoding"] == "SQL_ASCII" && conn.Parameters["client_encoding"] != "SQL_ASCII" {
		s.passesBytes.Store(true)
		conn.Close()
		return s.dial(ctx)
	}
	conn.Timeout = s.options.QueryTimeout()
	return conn, nil
}

// connect opens the control connection, and checks that the server can be read.
func (r *reader) connect(ctx context.Context) (err error) {
	if r.control, err = r.dial(ctx); err != nil {
		return err
	}
	names := slices.Concat([]string{"server_version_num", "wal_level", "in_hot_standby"},
		valueSettings, slices.Collect(maps.Keys(services)))
	actual, err := readSettings(r.control, names)
	if err != nil {
		return err
	}
	asked := r.settings()
	for _, name := range valueSettings {
		// The server adds the order of day and month to DateStyle.
		if !strings.HasPrefix(actual[name], asked[name]) {
			return fmt.Errorf("the session has %s = %s instead of %s; %s",
				name, actual[name], asked[name], wire.NoPooler)
		}
	}
	r.version = int(parseOID(actual["server_version_num"]))
	r.service = serviceOf(actual)
	if actual["wal_level"] != "logical" {
		return fmt.Errorf("wal_level is %s; %s", actual["wal_level"], r.service.enableLog())
	}
	if actual["in_hot_standby"] != "on" {
		return nil
	}
	err = fmt.Errorf("%s is a standby; read from the primary", r.config.Connection.Host)
	if r.connected {
		return socket.Lost(err) // in a failover, the address may move before the standby is promoted
	}
	return err
}

// readSettings gives the empty string for a setting that the server lacks.
func readSettings(conn *wire.Conn, names []string) (map[string]string, error) {
	var columns []string
	for _, name := range names {
		columns = append(columns, "current_setting("+wire.Text(name)+", true)")
	}
	rows, err := conn.Query("SELECT " + strings.Join(columns, ", "))
	if err != nil {
		return nil, err
	}
	values := map[string]string{}
	for i, name := range names {
		values[name] = rows[0][i]
	}
	return values, nil
}

func (r *reader) dialReplication(ctx context.Context) (*wire.Conn, wire.System, error) {
	settings := r.settings()
	settings["replication"] = "database"
	settings["lock_timeout"] = "0"
	settings["wal_sender_timeout"] = strconv.FormatInt(r.options.Timeout.Milliseconds(), 10)
	conn, err := wire.Dial(ctx, r.config.Connection, settings, r.options.Timeout)
	if wire.HasCode(err, wire.Denied) {
		err = fmt.Errorf("the role may not read the log; %s", r.service.grantReplication(r.config.Connection.User))
	}
	if err != nil {
		return nil, wire.System{}, err
	}
	server, err := conn.Identify()
	if err != nil {
		conn.Close()
		return nil, wire.System{}, err
	}
	return conn, server, nil
}
