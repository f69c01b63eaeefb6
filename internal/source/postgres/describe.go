package postgres

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/source"
	"github.com/plainrow/plainrow/internal/source/postgres/pgoutput"
	"github.com/plainrow/plainrow/internal/source/postgres/row"
	"github.com/plainrow/plainrow/internal/source/postgres/wire"
)

// Describe implements source.Catalog.
func (s *Source) Describe(ctx context.Context, database, schema, table string) (*change.Table, error) {
	if own := s.config.Connection.Database; database != "" && database != own {
		return nil, source.OtherDatabaseError{Own: own}
	}
	// A connection of its own, since one that fails at first is not worth retrying.
	conn, err := s.dial(ctx)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	return s.describe(conn, name{cmp.Or(schema, "public"), table}, nil)
}

func (s *Source) describe(conn *wire.Conn, n name, leftOut []string) (*change.Table, error) {
	rows, err := conn.Query(fmt.Sprintf(`SELECT attname, atttypid, atttypmod, array_position((indkey::int2[])[:indnkeyatts - 1], attnum)
		FROM pg_attribute JOIN pg_class c ON c.oid = attrelid JOIN pg_namespace n ON n.oid = relnamespace
		LEFT JOIN pg_index ON indrelid = c.oid AND CASE relreplident WHEN 'i' THEN indisreplident ELSE indisprimary END
		WHERE nspname = %s AND relname = %s AND attnum > 0 AND NOT attisdropped ORDER BY attnum`, wire.Text(n.Schema), wire.Text(n.Table)))
	if len(rows) == 0 {
		return nil, err
	}
	var columns []pgoutput.Column
	for _, r := range rows {
		if !slices.Contains(leftOut, r[0]) {
			columns = append(columns, pgoutput.Column{Name: r[0], Type: parseOID(r[1]), Modifier: int32(parseOID(r[2]))})
		}
	}
	var key []string
	slices.SortFunc(rows, func(a, b []string) int { return cmp.Compare(parseOID(a[3]), parseOID(b[3])) })
	for _, r := range rows {
		if r[3] != "" {
			key = append(key, r[0])
		}
	}
	layout, err := row.NewLayout(s.columnless(n), columns, nil, key, s.lookups)
	if err != nil {
		return nil, err
	}
	return layout.Table, nil
}

// Tables implements source.Database.
func (s *Source) Tables(ctx context.Context) (tables []*change.Table, err error) {
	r := &reader{Source: s}
	if r.control, err = s.dial(ctx); err != nil {
		return nil, err
	}
	defer r.control.Close()
	version, err := r.control.Value("SHOW server_version_num")
	if err != nil {
		return nil, err
	}
	r.version, r.at.Publication = int(parseOID(version)), cmp.Or(r.config.Publication, r.objectName())
	all, err := r.listForPublication()
	if err != nil {
		return nil, err
	}
	for _, t := range slices.DeleteFunc(all, func(t *listed) bool { return !r.selects(t) }) {
		if table, err := s.describe(r.control, t.name, r.unsentColumns(t)); err != nil {
			return nil, err
		} else if table != nil {
			tables = append(tables, table)
		}
	}
	return tables, nil
}

// Recognizes implements source.Database.
func (s *Source) Recognizes(ctx context.Context, saved *source.Saved) (bool, error) {
	r := &reader{Source: s}
	if err := r.restore(saved); err != nil {
		return false, err
	}
	conn, server, err := r.dialReplication(ctx)
	conn.Close()
	return server.ID == r.at.System, err
}
