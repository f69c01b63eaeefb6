// Package clickhouseread reads a pipeline's tables in ClickHouse as a user does: through their views.
// It shares only the HTTP client with the writer, so that verify can judge that.
package clickhouseread

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"strings"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/external/clickhouse"
)

// Database reads the tables of one server, and changes nothing.
type Database struct {
	client *clickhouse.Client
	name   string
}

// Open takes the URL of a destination. It touches nothing.
func Open(u *url.URL) (*Database, error) {
	config, err := clickhouse.ParseURL(u)
	if err != nil {
		return nil, err
	}
	return &Database{client: clickhouse.NewClient(config), name: config.Database}, nil
}

// Close ends the connections.
func (d *Database) Close() { d.client.Close() }

// Describe returns a table as the server's catalog has it, with no key. It is nil if there is none.
func (d *Database) Describe(ctx context.Context, namespace, name string) (*change.Table, error) {
	table := &change.Table{System: "clickhouse", Database: cmp.Or(namespace, d.name), Name: name}
	rows, err := d.client.Query(ctx, fmt.Sprintf(
		"SELECT name, type FROM system.columns WHERE database = %s AND table = %s ORDER BY position",
		clickhouse.Text(table.Database), clickhouse.Text(name)))
	if err != nil || len(rows) == 0 {
		return nil, err
	}
	for _, row := range rows {
		if len(row) != 2 {
			return nil, fmt.Errorf("the server describes a column of %s with %d values, not 2", table, len(row))
		}
		table.Columns = append(table.Columns, change.Column{Name: row[0], Native: row[1], Type: readerOf(row[1]).as})
	}
	return table, nil
}

// ShardRows lends some columns of a table from Describe. Unless shard is empty, it gives only that one's rows.
func (d *Database) ShardRows(
	ctx context.Context, table *change.Table, shard string, take func(*change.Batch) error,
) error {
	const batchRows, batchBytes = 500, 1 << 20
	readers := make([]reader, len(table.Columns))
	for i, column := range table.Columns {
		readers[i] = readerOf(column.Native)
	}
	var batch change.Batch
	size := 0
	err := d.client.Each(ctx, selectRows(table, readers, shard), func(cells [][]byte) error {
		row, err := parseRow(&batch, table, readers, cells)
		if err != nil {
			return err
		}
		for _, text := range cells {
			size += len(text)
		}
		batch.Changes = append(batch.Changes, change.Change{Op: change.Read, Table: table, Row: row})
		if len(batch.Changes) < batchRows && size < batchBytes {
			return nil
		}
		defer batch.Reset()
		size = 0
		return take(&batch)
	})
	if err != nil {
		return err
	}
	return take(&batch)
}

func selectRows(table *change.Table, readers []reader, shard string) string {
	var expressions []string
	for i, column := range table.Columns {
		value := fmt.Sprintf(readers[i].expression, clickhouse.Name(column.Name))
		expressions = append(expressions, "CAST("+value+" AS Nullable(String))")
	}
	query := fmt.Sprintf("SELECT %s FROM %s.%s",
		strings.Join(expressions, ", "), clickhouse.Name(table.Database), clickhouse.Name(table.Name))
	if shard != "" {
		query += " WHERE " + clickhouse.Name(change.ShardColumn) + " = " + clickhouse.Text(shard)
	}
	return query
}

func parseRow(batch *change.Batch, table *change.Table, readers []reader, cells [][]byte) ([]change.Value, error) {
	if len(cells) != len(readers) {
		return nil, fmt.Errorf("the server gives %d columns, not %d", len(cells), len(readers))
	}
	row := batch.NewRow(len(cells))
	for i, text := range cells {
		if text == nil {
			row[i] = change.Value{State: change.Null}
			continue
		}
		var ok bool
		if row[i], ok = readers[i].parse(batch, text); !ok {
			name := table.Columns[i].Name
			return nil, fmt.Errorf("a value of column %s is not of the type that plainrow takes it for", name)
		}
	}
	return row, nil
}
