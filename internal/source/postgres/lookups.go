package postgres

import (
	"context"
	"errors"
	"strconv"
	"strings"

	"github.com/plainrow/plainrow/internal/source"
	"github.com/plainrow/plainrow/internal/source/postgres/row"
	"github.com/plainrow/plainrow/internal/source/postgres/wire"
)

// lookups answers questions that must not fail with a lost connection. Only the reader asks for types.
type lookups struct {
	source.Side[*wire.Conn]
	types typeCatalog
	money *row.Money
}

func newLookups(ctx context.Context, s *Source) *lookups {
	return &lookups{
		Side:  source.Side[*wire.Conn]{Options: &s.options, Dial: s.dial, IsLost: wire.IsLost, Stopping: ctx},
		types: typeCatalog{cached: map[uint32]row.Type{}},
	}
}

func (l *lookups) query(sql string) (rows [][]string, err error) {
	err = l.Use(func(conn *wire.Conn) (err error) {
		rows, err = conn.Query(sql)
		return err
	})
	return rows, err
}

// parseOID reads a number that the server sent, where NULL counts as 0.
func parseOID(text string) uint32 {
	n, _ := strconv.ParseInt(text, 10, 64)
	return uint32(n)
}

// Money implements row.Server.
func (l *lookups) Money() (row.Money, error) {
	if l.money == nil {
		rows, err := l.query("SELECT scale(1::money::numeric), 1::money, (-1)::money")
		if err != nil {
			return row.Money{}, err
		}
		l.money = &row.Money{Scale: int(parseOID(rows[0][0]))}
		for _, r := range rows[0][2] {
			if strings.ContainsRune("-−(", r) && !strings.ContainsRune(rows[0][1], r) {
				l.money.Negative += string(r)
			}
		}
	}
	if l.money.Negative == "" {
		return row.Money{}, errors.New("the database's lc_monetary has an unknown form of negative amounts")
	}
	return *l.money, nil
}
