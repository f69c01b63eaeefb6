package plainrow

import (
	"context"
	"fmt"
	"net/url"
	"strings"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/source"
	"github.com/plainrow/plainrow/internal/source/mysql"
	"github.com/plainrow/plainrow/internal/source/mysql/wire"
)

// database is a kind of source, configured but not connected.
type database struct {
	// identity is what a state remembers of its source.
	identity string
	details  []change.Column
	open     func(context.Context, source.Options) source.Source
}

func databaseName(u *url.URL) string { return strings.Trim(u.Path, "/") }

func (c *Config) database(u *url.URL, start source.Start) (database, error) {
	if u.Scheme == "mysql" || u.Scheme == "mariadb" {
		return c.mysql(u, start)
	}
	return database{}, fmt.Errorf("the source must begin with mysql://, not %s://", u.Scheme)
}

func (c *Config) mysql(u *url.URL, start source.Start) (database, error) {
	address, err := wire.ParseURL(u)
	if err == nil && start.Mode == source.StartPosition {
		err = mysql.CheckPosition(start.Position)
	}
	config := mysql.Config{Address: address, Database: databaseName(u), ServerID: c.ServerID}
	return database{
		identity: "mysql:/" + config.Database, details: mysql.Details,
		open: func(ctx context.Context, options source.Options) source.Source {
			return mysql.New(ctx, config, options)
		},
	}, err
}
