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

// Catalog implements source.Catalog with the counterparts of a source's tables in a warehouse.
// It is safe for concurrent use.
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
	if err != nil || !namesOneHost(u) {
		return nil, errors.New("--catalog: name one metastore as hive://host:9083, with no user or database; " +
			"--catalog-tables names its databases")
	}
	port := cmp.Or(u.Port(), "9083")
	c := &Catalog{address: net.JoinHostPort(u.Hostname(), port), timeout: timeout, log: log}
	c.rules, err = ParseRules(rules)
	if err != nil {
		return nil, err
	}
	return c, nil
}

// namesOneHost is false for a URL with several hosts, or with more than a host and a port.
func namesOneHost(u *url.URL) bool {
	hasMore := u.User != nil || strings.Trim(u.Path, "/") != "" || u.RawQuery != ""
	return u.Hostname() != "" && !strings.Contains(u.Host, ",") && !hasMore
}

// Reach fails unless the metastore answers.
func (c *Catalog) Reach(ctx context.Context) error {
	_, err := c.lookUp(ctx, "default", "plainrow_probe")
	return err
}

// Describe implements source.Catalog. The counterpart's column names are in lower case.
func (c *Catalog) Describe(ctx context.Context, database, schema, table string) (*change.Table, error) {
	namespace := cmp.Or(schema, database)
	rule := sameName
	if i := slices.IndexFunc(c.rules, func(r Rule) bool { return r.Tables.Match(namespace, table) }); i >= 0 {
		rule = c.rules[i]
	}
	itsDatabase, itsTable, err := rule.Counterpart(database, schema, table)
	if err != nil {
		return nil, err
	}
	itsDatabase = strings.ToLower(cmp.Or(itsDatabase, "default"))
	itsTable = strings.ToLower(itsTable)
	found, err := c.lookUp(ctx, itsDatabase, itsTable)
	if err != nil || found != nil && found.Columns != nil {
		return found, err
	}
	if _, said := c.said.LoadOrStore([2]string{namespace, table}, true); !said {
		c.log.Warn("the metastore has no columns for this table, so the other rules decide; "+
			"--catalog-tables names its twin",
			"table", namespace+"."+table, "looked_for", itsDatabase+"."+itsTable)
	}
	return nil, nil
}

// Close implements source.Catalog.
func (*Catalog) Close() {}
