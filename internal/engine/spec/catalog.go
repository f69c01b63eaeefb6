package spec

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/plainrow/plainrow/internal/external/hive"
	"github.com/plainrow/plainrow/internal/external/jdbc"
	"github.com/plainrow/plainrow/internal/source"
)

// compileMetastore returns nil if the catalog is none, or a database. It connects to nothing yet.
func compileMetastore(c Config) (*hive.Catalog, error) {
	switch {
	case hive.IsURL(c.Catalog):
		return hive.New(c.Catalog, c.CatalogTables, c.Timeout, c.Log)
	case c.Catalog == "" && len(c.CatalogTables) > 0:
		return nil, errors.New("--catalog-tables needs a metastore, as in --catalog hive://host:9083, " +
			"or on convert a database as its --catalog")
	case c.Catalog != "" && c.Source != "":
		return nil, errors.New("a database describes itself, " +
			"so its --catalog can only be a metastore, as in hive://host:9083")
	}
	return nil, nil
}

// eventCatalog returns what opens the catalog of events, which is nil if there is none.
func eventCatalog(c Config, start source.Start) (func(context.Context, source.Options) source.Catalog, error) {
	metastore, err := compileMetastore(c)
	if err != nil {
		return nil, err
	}
	if metastore != nil {
		return func(context.Context, source.Options) source.Catalog { return metastore }, nil
	}
	if c.Catalog == "" {
		return func(context.Context, source.Options) source.Catalog { return nil }, nil
	}
	c.Source = c.Catalog
	database, err := databaseSource(c, start)
	if err != nil {
		return nil, fmt.Errorf("--catalog is neither hive://host:9083 nor a source: %w", err)
	}
	return func(ctx context.Context, options source.Options) source.Catalog {
		return database.OpenDatabase(ctx, options)
	}, nil
}

// catalogSystem returns the kind of server that a catalog is.
func catalogSystem(url string) string {
	if hive.IsURL(url) {
		return hive.System
	}
	scheme, _, _ := strings.Cut(jdbc.TrimPrefix(url), "://")
	return scheme
}
