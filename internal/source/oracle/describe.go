package oracle

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/source"
	"github.com/plainrow/plainrow/internal/source/oracle/row"
	"github.com/plainrow/plainrow/internal/source/oracle/wire"
)

// ask gives use a connection of its own, since one that fails at first is not worth retrying.
func (s *Source) ask(ctx context.Context, use func(*reader) error) (err error) {
	r := s.newReader()
	defer r.close()
	if r.conn, err = s.dial(ctx, wire.Reading); err != nil {
		return err
	}
	if r.server, err = askServer(ctx, r.conn); err != nil {
		return err
	}
	return use(r)
}

func (c *catalog) models(ctx context.Context, names []name) (tables []*change.Table, err error) {
	all, err := c.describe(ctx, names)
	for _, n := range names {
		if d := all[n]; d != nil {
			tables = append(tables, row.NewLayout(n.columnless(c.server.Database), d.Columns, d.Key).Table)
		}
	}
	return tables, err
}

// Describe implements source.Catalog.
func (s *Source) Describe(ctx context.Context, database, schema, table string) (found *change.Table, err error) {
	err = s.ask(ctx, func(r *reader) error {
		if database != "" && !strings.EqualFold(database, r.server.Database) {
			return source.OtherDatabaseError{Own: r.server.Database}
		}
		tables, err := r.models(ctx, []name{{cmp.Or(schema, r.server.User), table}})
		if len(tables) > 0 {
			found = tables[0]
		}
		return err
	})
	return found, err
}

// Tables implements source.Database.
func (s *Source) Tables(ctx context.Context) (tables []*change.Table, err error) {
	err = s.ask(ctx, func(r *reader) (err error) {
		if err = r.look(ctx); err == nil {
			tables, err = r.models(ctx, r.selected())
		}
		return err
	})
	return tables, err
}

// Recognizes implements source.Database.
func (s *Source) Recognizes(ctx context.Context, saved *source.Saved) (same bool, err error) {
	err = s.ask(ctx, func(r *reader) error {
		err := r.restore(saved)
		same = err == nil && r.at.checkServer(r.server) == nil
		return err
	})
	return same, err
}

// HoldsOtherThanFlags implements source.Source. A table or column that is gone by now holds nothing.
func (s *Source) HoldsOtherThanFlags(ctx context.Context, table *change.Table, columns []int) ([]bool, error) {
	const sampleRows = 100_000
	var names, largest []string
	for _, i := range columns {
		name := wire.Identifier(table.Columns[i].Name)
		names, largest = append(names, name), append(largest, "MIN("+name+"), MAX("+name+")")
	}
	var extremes []string
	err := s.side.Use(func(conn *wire.Conn) (err error) {
		extremes, err = conn.Row(ctx, fmt.Sprintf("SELECT %s FROM (SELECT %s FROM %s FETCH NEXT %d ROWS ONLY)",
			strings.Join(largest, ", "), strings.Join(names, ", "), name{table.Schema, table.Name}.quoted(), sampleRows))
		return err
	})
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
