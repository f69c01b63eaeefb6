package postgres

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/plainrow/plainrow/internal/source"
	"github.com/plainrow/plainrow/internal/source/postgres/wire"
)

// querier returns the rows of all its statements as text, with NULL as the empty string.
type querier interface {
	query(sql string) ([][]string, error)
}

// lookups answers questions that must not fail with a lost connection: those of the decoders,
// and those that arise in the middle of a transaction. It is safe for concurrent use.
type lookups struct{ side *source.Side[*wire.Conn] }

func (l lookups) query(sql string) (rows [][]string, err error) {
	err = l.side.Use(func(conn *wire.Conn) (err error) {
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

// parseModifier reads a type's modifier, which may be negative.
func parseModifier(text string) int32 { return int32(parseOID(text)) }

// oidArray is a literal of type oid[].
func oidArray(oids []uint32) string {
	var items []string
	for _, oid := range oids {
		items = append(items, fmt.Sprint(oid))
	}
	return "'{" + strings.Join(items, ",") + "}'::oid[]"
}
