package plainrow

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/external/hive"
	"github.com/plainrow/plainrow/internal/source"
)

// metastore returns nil if the catalog is none, or a database.
func (c *Config) metastore() (*hive.Catalog, error) {
	if hive.IsURL(c.Catalog) {
		return hive.New(c.Catalog, c.CatalogTables, c.Timeout, c.Log)
	}
	if len(c.CatalogTables) > 0 && c.Catalog == "" {
		return nil, errors.New("--catalog-tables needs a metastore, as in --catalog hive://host:9083, " +
			"or on convert a database as its --catalog")
	}
	return nil, nil
}

// eventCatalog returns what opens the catalog of Convert, which is nil if there is none.
func (c *Config) eventCatalog(options source.Options) (func(context.Context, source.Options) source.Catalog, error) {
	if metastore, err := c.metastore(); metastore != nil || err != nil {
		return func(context.Context, source.Options) source.Catalog { return metastore }, err
	}
	if c.Catalog == "" {
		return func(context.Context, source.Options) source.Catalog { return nil }, nil
	}
	withSource := *c
	withSource.Source = c.Catalog
	kind, err := withSource.database(options)
	if err != nil {
		err = fmt.Errorf("--catalog is neither hive://host:9083 nor a source: %w", err)
	}
	return func(ctx context.Context, options source.Options) source.Catalog {
		return kind.open(ctx, options).(source.Catalog)
	}, err
}

// catalogSystem returns the kind of server that the catalog is.
func (c *Config) catalogSystem() string {
	if hive.IsURL(c.Catalog) {
		return hive.System
	}
	scheme, _, _ := strings.Cut(c.Catalog, "://")
	return scheme
}

// addCatalog lets a metastore's comments feed the flag rule.
func (r *prepared) addCatalog() error {
	metastore, err := r.config.metastore()
	switch {
	case err != nil:
		return err
	case metastore != nil:
		r.pipeline.Shaper.Describe = func(ctx context.Context, t *change.Table) (*change.Table, error) {
			return metastore.Describe(ctx, t.Database, t.Schema, t.Name)
		}
	case r.config.Catalog != "" && r.config.Source != "":
		return errors.New("a database describes itself, so its --catalog can only be a metastore, as in hive://host:9083")
	}
	return nil
}

// reachCatalog fails at the start, and not at the first table that needs the metastore.
func (r *prepared) reachCatalog(ctx context.Context) error {
	metastore, err := r.config.metastore()
	if metastore == nil {
		return err
	}
	return metastore.Reach(ctx)
}
