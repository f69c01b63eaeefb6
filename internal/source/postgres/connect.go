package postgres

import (
	"context"
	"fmt"
	"strconv"
	"sync/atomic"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/plainrow/plainrow/internal/base/secret"
	"github.com/plainrow/plainrow/internal/external/postgres/wire"
	"github.com/plainrow/plainrow/internal/source"
)

// dialer opens connections. It is safe for concurrent use.
type dialer struct {
	config *pgconn.Config
	// command, if set, gives the password of each login.
	command secret.Command
	options *source.Options
	// passesBytes says that the database's encoding is SQL_ASCII, so that the server must not check text.
	passesBytes atomic.Bool
}

// settings make every value's text the same, whatever the database's and the role's defaults are.
func (d *dialer) settings() map[string]string {
	encoding := "UTF8"
	if d.passesBytes.Load() {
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

func (d *dialer) logIn(ctx context.Context, settings map[string]string) (*wire.Conn, error) {
	config, err := wire.WithPassword(ctx, d.config, d.command)
	if err != nil {
		return nil, err
	}
	return wire.Dial(ctx, config, settings, d.options.Timeout)
}

func (d *dialer) dial(ctx context.Context) (*wire.Conn, error) {
	conn, err := d.logIn(ctx, d.settings())
	if err != nil {
		return nil, err
	}
	if conn.Parameters["server_encoding"] == "SQL_ASCII" && conn.Parameters["client_encoding"] != "SQL_ASCII" {
		d.passesBytes.Store(true)
		conn.Close()
		return d.dial(ctx)
	}
	conn.Timeout = d.options.QueryTimeout()
	return conn, nil
}

// dialReplication words its advice for host.
func (d *dialer) dialReplication(ctx context.Context, host service) (*wire.Conn, wire.System, error) {
	settings := d.settings()
	settings["replication"] = "database"
	settings["lock_timeout"] = "0"
	settings["wal_sender_timeout"] = strconv.FormatInt(d.options.Timeout.Milliseconds(), 10)
	conn, err := d.logIn(ctx, settings)
	if wire.HasCode(err, wire.Denied) {
		err = fmt.Errorf("the role may not read the log; %s", host.grantReplication(d.config.User))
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
