package mysql

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/source"
	"github.com/plainrow/plainrow/internal/source/mysql/binjson"
	"github.com/plainrow/plainrow/internal/source/mysql/charset"
	"github.com/plainrow/plainrow/internal/source/mysql/row"
	"github.com/plainrow/plainrow/internal/source/mysql/schema"
	"github.com/plainrow/plainrow/internal/source/mysql/wire"
)

// lookups answers the questions of decoders, from any goroutine.
type lookups struct {
	source.Side[*wire.Conn]
	inspected atomic.Pointer[server]
	charsets  sync.Map
	labels    sync.Map
}

func newLookups(ctx context.Context, s *Source) *lookups {
	return &lookups{Side: source.Side[*wire.Conn]{
		Options: &s.options, IsLost: wire.IsLost, Stopping: ctx,
		Dial: func(ctx context.Context) (*wire.Conn, error) {
			conn, err := s.dial(ctx)
			if err == nil {
				conn.Timeout = s.options.QueryTimeout()
			}
			return conn, err
		},
	}}
}

func (l *lookups) query(sql string) (rows [][]string, err error) {
	err = l.Use(func(conn *wire.Conn) (err error) {
		rows, err = conn.Query(sql)
		return err
	})
	return rows, err
}

// JSONStyle implements row.Server.
func (l *lookups) JSONStyle() binjson.Style { return l.inspected.Load().jsonStyle }

// System implements row.Server.
func (l *lookups) System() string {
	if l.inspected.Load().MariaDB {
		return "mariadb"
	}
	return "mysql"
}

// Charset implements row.Server.
func (l *lookups) Charset(name string) (*charset.Charset, error) {
	if known, ok := l.charsets.Load(name); ok {
		return known.(*charset.Charset), nil
	}
	learnt := charset.Unicode(name)
	if learnt == nil {
		err := l.Use(func(conn *wire.Conn) error {
			text, err := conn.Value("SELECT maxlen FROM information_schema.character_sets WHERE character_set_name = " + wire.Text(name))
			longest, _ := strconv.Atoi(text)
			if err == nil && longest == 0 {
				err = fmt.Errorf("the server does not know the character set %q", name)
			}
			if err == nil {
				learnt, err = charset.Learn(conn, name, longest)
			}
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	l.charsets.Store(name, learnt)
	return learnt, nil
}

// HoldsOtherThanFlags implements source.Source. A table or column that is gone by now holds nothing.
func (l *lookups) HoldsOtherThanFlags(ctx context.Context, table *change.Table, columns []int) ([]bool, error) {
	const sampleRows = 100_000
	var names, bits []string
	for _, i := range columns {
		name := wire.Identifier(table.Columns[i].Name)
		names, bits = append(names, name), append(bits, "BIT_OR("+name+") > 1")
	}
	rows, err := l.query(fmt.Sprintf("SELECT %s FROM (SELECT %s FROM %s LIMIT %d) sample", strings.Join(bits, ", "),
		strings.Join(names, ", "), row.Quote(schema.Name{Database: table.Database, Table: table.Name}), sampleRows))
	found := make([]bool, len(columns))
	switch {
	case err == nil:
		for i := range found {
			found[i] = rows[0][i] == "1"
		}
	case wire.HasCode(err, wire.UnknownColumn) && len(columns) > 1:
		for i := range found {
			one, err := l.HoldsOtherThanFlags(ctx, table, columns[i:i+1])
			if err != nil {
				return nil, err
			}
			found[i] = one[0]
		}
	case !wire.HasCode(err, wire.UnknownColumn, wire.NoSuchTable, wire.UnknownDatabase):
		return nil, fmt.Errorf("cannot look at the flags of %s: %w", table, err)
	}
	return found, nil
}
