package wire

import (
	"context"
	"crypto/tls"
	"database/sql"
	"database/sql/driver"
	"fmt"
	"maps"
	"net"
	"net/url"
	"strconv"
	"time"

	ora "github.com/sijms/go-ora/v2"
	"github.com/sijms/go-ora/v2/configurations"
)

// The masks of dates and times. Without the S, a year before Christ would look like one after.
const (
	DateMask      = "SYYYY-MM-DD HH24:MI:SS"
	TimestampMask = DateMask + ".FF9"
	ZonedMask     = TimestampMask + " TZH:TZM"
)

const sessionSettings = "ALTER SESSION SET NLS_CALENDAR = 'GREGORIAN'" +
	" NLS_DATE_FORMAT = '" + DateMask + "'" +
	" NLS_TIMESTAMP_FORMAT = '" + TimestampMask + "'" +
	" NLS_TIMESTAMP_TZ_FORMAT = '" + ZonedMask + "'" +
	" NLS_NUMERIC_CHARACTERS = '.,' NLS_SORT = 'BINARY' NLS_COMP = 'BINARY'"

// Login opens the driver's connection. Tests put a simulator's driver in its place.
var Login = func(
	ctx context.Context, dsn string, dialer configurations.DialerContext, secure *tls.Config,
) (driver.Conn, error) {
	connector := ora.NewConnector(dsn).(*ora.OracleConnector)
	connector.Dialer(dialer)
	connector.WithTLSConfig(secure)
	return connector.Connect(ctx)
}

// Purpose is what a connection is for.
type Purpose int

// The purposes. All but Mining are inside the PDB.
const (
	Mining Purpose = iota
	Reading
	// ReadingLOBs fetches few rows at a time, since their LOBs come with them.
	ReadingLOBs
)

type connector struct {
	Address
	purpose Purpose
	dialer  configurations.DialerContext
}

// Open returns a pool of connections to the database that holds the tables: the PDB, if the address names one.
// Their time zone is UTC and they compare text by its bytes.
func (a Address) Open(connectTimeout time.Duration) *sql.DB {
	return sql.OpenDB(connector{a, Reading, &net.Dialer{Timeout: connectTimeout}})
}

func (connector) Driver() driver.Driver { return ora.GetDefaultDriver() }

func (c connector) login(ctx context.Context, options url.Values) (driver.Conn, error) {
	dsn := url.URL{Scheme: "oracle", User: c.user, Host: c.HostPort, Path: c.Service, RawQuery: options.Encode()}
	var secure *tls.Config
	if c.roots != nil {
		secure = &tls.Config{RootCAs: c.roots, MinVersion: tls.VersionTLS12}
	}
	return Login(ctx, dsn.String(), c.dialer, secure)
}

func (c connector) Connect(ctx context.Context) (driver.Conn, error) {
	if c.command.IsSet() {
		password, err := c.command.Run(ctx)
		if err != nil {
			return nil, err
		}
		c.user = url.UserPassword(c.user.Username(), password)
	}
	options := maps.Clone(c.options)
	options.Set("PROGRAM", "plainrow")
	options.Set("PREFETCH_ROWS", strconv.Itoa([...]int{Mining: 2000, Reading: 500, ReadingLOBs: 8}[c.purpose]))
	conn, err := c.login(ctx, options)
	if err != nil && options.Has("ENCRYPTION") && refusesEncryption(err) {
		// Encryption is only preferred, and newer servers may refuse go-ora's ciphers.
		options.Del("ENCRYPTION")
		options.Del("DATA INTEGRITY")
		conn, err = c.login(ctx, options)
	}
	if err != nil {
		return nil, err
	}
	statements := []string{sessionSettings, "ALTER SESSION SET TIME_ZONE = '+00:00'"}
	if c.PDB != "" && c.purpose != Mining {
		statements = append([]string{"ALTER SESSION SET CONTAINER = " + Identifier(c.PDB)}, statements...)
	}
	for _, statement := range statements {
		if _, err := conn.(driver.ExecerContext).ExecContext(ctx, statement, nil); err != nil {
			_ = conn.Close() // the first error says more
			return nil, fmt.Errorf("%.60s: %w", statement, err)
		}
	}
	return conn, nil
}
