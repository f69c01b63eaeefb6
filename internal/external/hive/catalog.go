// Package hive reads the types and comments of warehouse tables from a Hive Metastore.
package hive

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/plainrow/plainrow/change"
)

// System marks the tables of a metastore, whose types are coarser than their sources'.
const System = "hive"

// Catalog implements source.Catalog with the twins of a source's tables. It is safe for concurrent use.
type Catalog struct {
	address string
	rules   []Rule
	timeout time.Duration
	log     *slog.Logger
	said    sync.Map
}

// IsURL also takes the scheme of hive.metastore.uris.
func IsURL(text string) bool {
	scheme, _, _ := strings.Cut(strings.ToLower(text), "://")
	return scheme == "hive" || scheme == "thrift"
}

// New connects to nothing yet. Each rule is REGEX=DB.TABLE.
func New(location string, rules []string, timeout time.Duration, log *slog.Logger) (*Catalog, error) {
	u, err := url.Parse(location)
	if err != nil || u.Hostname() == "" || u.User != nil || strings.Trim(u.Path, "/") != "" || u.RawQuery != "" || strings.Contains(u.Host, ",") {
		return nil, errors.New("--catalog: name one metastore as hive://host:9083, with no user or database; --catalog-tables names its databases")
	}
	c := &Catalog{address: net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), "9083")), timeout: timeout, log: log}
	c.rules, err = ParseRules(rules)
	if err != nil {
		return nil, err
	}
	return c, nil
}

// Reach fails unless the metastore answers.
func (c *Catalog) Reach(ctx context.Context) error {
	_, err := c.lookUp(ctx, "default", "plainrow_probe")
	return err
}

// Describe implements source.Catalog. The twin's column names are in lower case.
func (c *Catalog) Describe(ctx context.Context, database, schema, table string) (*change.Table, error) {
	namespace := cmp.Or(schema, database)
	rule := sameName
	if i := slices.IndexFunc(c.rules, func(r Rule) bool { return r.Tables.Match(namespace, table) }); i >= 0 {
		rule = c.rules[i]
	}
	twinDatabase, twinTable, err := rule.Twin(database, schema, table)
	if err != nil {
		return nil, err
	}
	twinDatabase, twinTable = strings.ToLower(cmp.Or(twinDatabase, "default")), strings.ToLower(twinTable)
	twin, err := c.lookUp(ctx, twinDatabase, twinTable)
	if err != nil || twin != nil && twin.Columns != nil {
		return twin, err
	}
	if _, said := c.said.LoadOrStore([2]string{namespace, table}, true); !said {
		c.log.Warn("the metastore has no columns for this table, so the other rules decide; --catalog-tables names its twin",
			"table", namespace+"."+table, "looked_for", twinDatabase+"."+twinTable)
	}
	return nil, nil
}

// Close implements source.Catalog.
func (*Catalog) Close() {}
