package plainrow

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/source"
	"github.com/plainrow/plainrow/internal/source/mysql"
	"github.com/plainrow/plainrow/internal/source/mysql/wire"
	"github.com/plainrow/plainrow/internal/source/oracle"
	oraclewire "github.com/plainrow/plainrow/internal/source/oracle/wire"
	"github.com/plainrow/plainrow/internal/source/postgres"
)

// sourceKind is a source, configured but not connected.
type sourceKind struct {
	// identity is what a state remembers of its source.
	identity string
	details  []change.Column
	// eventRules holds the flags that say how Debezium's events are read.
	eventRules map[string][]string
	open       func(context.Context, source.Options) source.Source
}

func databaseName(u *url.URL) string { return strings.Trim(u.Path, "/") }

// database also gives the pipeline its default name.
func (c *Config) database(options source.Options) (sourceKind, error) {
	u, err := c.sourceURL()
	if err != nil {
		return sourceKind{}, err
	}
	c.Name = cmp.Or(c.Name, u.Query().Get("pdb"), databaseName(u), u.Query().Get("sid"), u.Hostname())
	switch u.Scheme {
	case "mysql", "mariadb":
		return c.mysql(u, options.Start)
	case "postgres", "postgresql":
		return c.postgres(u, options.Start)
	case "oracle":
		return c.oracle(u, options.Start)
	}
	return sourceKind{}, fmt.Errorf("the source must begin with mysql://, postgres:// or oracle://, not %s://", u.Scheme)
}

func (c *Config) mysql(u *url.URL, start source.Start) (sourceKind, error) {
	if c.Slot != "" || c.Publication != "" || c.NoReread {
		return sourceKind{}, errors.New("--slot, --publication and --no-reread are for PostgreSQL")
	}
	address, err := wire.ParseURL(u)
	if err == nil && start.Mode == source.StartPosition {
		err = mysql.CheckPosition(start.Position)
	}
	config := mysql.Config{Address: address, Database: databaseName(u), ServerID: c.ServerID}
	return sourceKind{
		identity: "MySQL's " + cmp.Or(config.Database, "*"), details: mysql.Details,
		open: func(ctx context.Context, options source.Options) source.Source {
			return mysql.New(ctx, config, options)
		},
	}, err
}

func (c *Config) postgres(u *url.URL, start source.Start) (d sourceKind, err error) {
	switch {
	case databaseName(u) == "":
		err = errors.New("the source needs a database, as in postgres://user:password@host:5432/db")
	case c.ServerID != 0:
		err = errors.New("--server-id is for MySQL")
	case c.Slot != "" && c.Publication == "":
		err = errors.New("--slot needs a --publication that was made before the slot")
	case start.Mode == source.StartTimestamp:
		err = errors.New("PostgreSQL cannot start at a time; use --start initial, snapshot or latest")
	case c.Slot == "" && (start.Mode == source.StartEarliest || start.Mode == source.StartPosition):
		err = fmt.Errorf("PostgreSQL keeps earlier changes only in a slot, so --start %s needs --slot; otherwise use initial, snapshot or latest", start.Mode)
	case start.Mode == source.StartPosition:
		err = postgres.CheckPosition(start.Position)
	}
	if err != nil {
		return d, err
	}
	config := postgres.Config{Slot: c.Slot, Publication: c.Publication, NoReread: c.NoReread}
	if config.Connection, err = pgconn.ParseConfig(u.String()); err != nil {
		// Its message quotes the URL between backticks, which a URL cannot hold.
		return d, fmt.Errorf("the source URL%s", err.Error()[strings.LastIndex(err.Error(), "`")+1:])
	}
	return sourceKind{
		identity: "PostgreSQL's " + config.Connection.Database, details: postgres.Details,
		open: func(ctx context.Context, options source.Options) source.Source {
			return postgres.New(ctx, config, options)
		},
	}, nil
}

func (c *Config) oracle(u *url.URL, start source.Start) (sourceKind, error) {
	if c.Slot != "" || c.Publication != "" || c.NoReread || c.ServerID != 0 {
		return sourceKind{}, errors.New("--slot, --publication and --no-reread are for PostgreSQL, and --server-id is for MySQL")
	}
	address, err := oraclewire.ParseURL(u)
	if err == nil && start.Mode == source.StartPosition {
		err = oracle.CheckPosition(start.Position)
	}
	return sourceKind{
		identity: "Oracle's " + cmp.Or(address.PDB, strings.ToUpper(address.Service)), details: oracle.Details,
		open: func(ctx context.Context, options source.Options) source.Source {
			return oracle.New(ctx, address, options)
		},
	}, err
}
