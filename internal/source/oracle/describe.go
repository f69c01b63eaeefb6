package oracle

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/base/pattern"
	"github.com/plainrow/plainrow/internal/source"
	"github.com/plainrow/plainrow/internal/source/oracle/row"
	"github.com/plainrow/plainrow/internal/source/oracle/wire"
)

// openCatalog makes a connection for the caller to close. One that fails at first is not worth retrying.
func (s *Source) openCatalog(ctx context.Context) (*catalog, error) {
	conn, err := s.dial(ctx)
	if err != nil {
		return nil, err
	}
	server, err := askServer(ctx, conn)
	if err != nil {
		conn.Close()
		return nil, err
	}
	return &catalog{conn, server}, nil
}

func (c *catalog) models(ctx context.Context, names []name) (tables []*change.Table, err error) {
	all, err := c.describe(ctx, names)
	if err != nil {
		return nil, err
	}
	for _, n := range names {
		if d := all[n]; d != nil {
			tables = append(tables, row.NewLayout(n.columnless(c.server.Database), d.Columns, d.Key).Table)
		}
	}
	return tables, nil
}

// Describe implements source.Catalog.
func (s *Source) Describe(ctx context.Context, database, schema, table string) (*change.Table, error) {
	c, err := s.openCatalog(ctx)
	if err != nil {
		return nil, err
	}
	defer c.conn.Close()
	if database != "" && !strings.EqualFold(database, c.server.Database) {
		return nil, source.OtherDatabaseError{Own: c.server.Database}
	}
	tables, err := c.models(ctx, []name{{cmp.Or(schema, c.server.User), table}})
	if len(tables) == 0 {
		return nil, err
	}
	return tables[0], nil
}

// Tables implements source.Database.
func (s *Source) Tables(ctx context.Context) ([]*change.Table, error) {
	c, err := s.openCatalog(ctx)
	if err != nil {
		return nil, err
	}
	defer c.conn.Close()
	found, err := c.list(ctx)
	if err != nil {
		return nil, err
	}
	return c.models(ctx, found.selected(&s.options))
}

// Captured implements source.Database.
func (*Source) Captured(saved *source.Saved) (names []pattern.Name, err error) {
	var known knownTables
	err = json.Unmarshal(saved.Schemas, &known)
	for n := range known.Captured {
		names = append(names, n.pattern())
	}
	return names, err
}

// Recognizes implements source.Database.
func (s *Source) Recognizes(ctx context.Context, saved *source.Saved) (bool, error) {
	c, err := s.openCatalog(ctx)
	if err != nil {
		return false, err
	}
	defer c.conn.Close()
	stored := newState()
	if err := stored.restore(saved); err != nil {
		return false, err
	}
	return stored.at.checkServer(c.server) == nil, nil
}

// Mark implements source.Marker.
func (s *Source) Mark(ctx context.Context, owner, table string) (func(*source.Saved) (bool, error), error) {
	c, err := s.openCatalog(ctx)
	if err != nil {
		return nil, err
	}
	defer c.conn.Close()
	scn, err := c.currentSCN(ctx)
	if err != nil {
		return nil, err
	}
	return func(saved *source.Saved) (bool, error) {
		stored := newState()
		if err := stored.restore(saved); err != nil {
			return false, err
		}
		p := stored.tables.pending.Get(name{owner, table})
		return stored.at.SCN >= scn && (p == nil || p.Done.isLast()), nil
	}, nil
}

// HoldsOtherThanFlags implements source.FlagSampler. A table or column that is gone by now holds nothing.
func (s *Source) HoldsOtherThanFlags(ctx context.Context, table *change.Table, columns []int) ([]bool, error) {
	extremes, err := s.sampleExtremes(ctx, table, columns)
	found := make([]bool, len(columns))
	for i := range found {
		switch {
		case err == nil:
			found[i] = wire.Number(extremes[2*i]) < 0 || wire.Number(extremes[2*i+1]) > 1
		case wire.HasCode(err, wire.NoSuchColumn) && len(columns) > 1:
			one, err := s.HoldsOtherThanFlags(ctx, table, columns[i:i+1])
			if err != nil {
				return nil, err
			}
			found[i] = one[0]
		case !wire.HasCode(err, wire.NoSuchColumn, wire.NoSuchTable):
			return nil, fmt.Errorf("cannot look at the flags of %s: %w", table, err)
		}
	}
	return found, nil
}

// sampleExtremes returns the lowest and the highest value of each column in some of a table's rows.
func (s *Source) sampleExtremes(ctx context.Context, table *change.Table, columns []int) (found []string, err error) {
	const sampleRows = 100_000
	var names, extremes []string
	for _, i := range columns {
		column := wire.Identifier(table.Columns[i].Name)
		names = append(names, column)
		extremes = append(extremes, "MIN("+column+"), MAX("+column+")")
	}
	query := fmt.Sprintf("SELECT %s FROM (SELECT %s FROM %s FETCH NEXT %d ROWS ONLY)",
		strings.Join(extremes, ", "), strings.Join(names, ", "), name{table.Schema, table.Name}.quoted(), sampleRows)
	err = s.side.Use(func(conn *wire.Conn) (err error) {
		found, err = conn.Row(ctx, query)
		return err
	})
	return found, err
}
