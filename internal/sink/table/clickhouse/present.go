package clickhouse

import (
	"context"
	"fmt"
	"strings"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/sink/table/database"
)

// forCopies ends each INSERT that selects its rows.
const forCopies = " SETTINGS max_partitions_per_insert_block = 0, precise_float_parsing = 1, insert_null_as_default = 0"

// filter chooses rows. Its conditions may be empty.
type filter struct {
	// byIdentity names only columns of the identity, so it holds for all versions of a row or for none.
	byIdentity []string
	byValues   []string
}

func ofShard(shard string) (f filter) {
	if shard != "" {
		f.byIdentity = []string{quote(change.ShardColumn) + " = " + literal(shard)}
	}
	return f
}

func where(conditions ...[]string) string {
	all := []string{"true"}
	for _, some := range conditions {
		all = append(all, some...)
	}
	return " WHERE " + strings.Join(all, " AND ")
}

// presentRows is a query for a table's rows as the transaction sees them. The stage may be nil.
func presentRows(of *storage, s *stage, f filter) string {
	from := func(table string) string {
		return "SELECT " + quoteAll(of.written()) + " FROM " + quote(table) + " FINAL"
	}
	switch {
	case !s.isChanged():
		return from(of.name) + where(f.byIdentity, f.byValues)
	case s.replaces:
		return from(s.name) + where(f.byIdentity, f.byValues)
	}
	identity := "(" + quoteAll(of.identity()) + ")"
	if of.HasHashes {
		identity = "toString(tuple" + identity + ")" // a NULL would equal nothing
	}
	isUnchanged := fmt.Sprintf("%s NOT IN (SELECT %[1]s FROM %s%s)", identity, quote(s.name), where(f.byIdentity))
	return from(of.name) + where(f.byIdentity, f.byValues, []string{isUnchanged}) +
		" UNION ALL " + from(s.name) + where(f.byIdentity, f.byValues)
}

// present is presentRows as a subquery.
func (t *transaction) present(ctx context.Context, table *database.Table, f filter) (string, error) {
	found, err := t.opened(ctx, table.Name.Table)
	if err != nil {
		return "", err
	}
	return "(" + presentRows(found.storage, t.stages[found.view], f) + ")", nil
}

func (c *conn) HasValues(ctx context.Context, table *database.Table, column, shard string) (bool, error) {
	if shard != "" && table.Column(change.ShardColumn) == nil {
		return false, nil
	}
	f := ofShard(shard)
	if column != "" {
		f.byValues = []string{quote(column) + " IS NOT NULL"}
	}
	rows, err := c.transaction.present(ctx, table, f)
	if err != nil {
		return false, err
	}
	return c.hasRows(ctx, "SELECT 1 FROM "+rows)
}

func (c *conn) Converts(ctx context.Context, table *database.Table, column, toType string) (bool, error) {
	from := parseType(table.Column(column).Type)
	isChanged := "NOT " + isConverted(quote(column), from, parseType(toType))
	changed := filter{byValues: []string{quote(column) + " IS NOT NULL", isChanged}}
	rows, err := c.transaction.present(ctx, table, changed)
	if err != nil {
		return false, err
	}
	changesAny, err := c.isTrue(ctx, "SELECT toString(count()) FROM (SELECT 1 FROM "+rows+" LIMIT 1) "+
		"SETTINGS precise_float_parsing = 1")
	if err != nil && !isCurable(err) {
		return false, nil // the server has refused a value
	}
	return !changesAny && err == nil, err
}

func (c *conn) IsUnique(ctx context.Context, table *database.Table, columns []string) (bool, error) {
	rows, err := c.transaction.present(ctx, table, filter{})
	if err != nil {
		return false, err
	}
	isNull := func(column string) string { return "isNull(" + quote(column) + ")" }
	hasNull := "has([" + spellAll(columns, isNull) + "], 1)"
	hasFault, err := c.hasRows(ctx, fmt.Sprintf("SELECT 1 FROM %s GROUP BY %s HAVING count() > 1 OR %s",
		rows, quoteAll(columns), hasNull))
	return !hasFault && err == nil, err
}
