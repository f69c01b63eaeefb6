package oracle

import (
	"context"
	"slices"
	"strings"

	"github.com/plainrow/plainrow/internal/source"
	"github.com/plainrow/plainrow/internal/source/oracle/wire"
)

// catalog asks about the database and its tables as they are now.
type catalog struct {
	conn   *wire.Conn
	server server
}

func (c *catalog) currentSCN(ctx context.Context) (int64, error) {
	now, err := c.conn.Row(ctx, "SELECT CURRENT_SCN FROM V$DATABASE")
	if err != nil {
		return 0, err
	}
	return wire.Number(now[0]), nil
}

// present is the position after all commits so far. A transaction that commits
// later either begins after the first SCN here, or is open all through the query between the two.
func (c *catalog) present(ctx context.Context) (position, error) {
	from, err := c.currentSCN(ctx)
	if err != nil {
		return position{}, err
	}
	rows, err := c.conn.Query(ctx, "SELECT START_SCN FROM GV$TRANSACTION WHERE START_SCN > 0")
	if err != nil {
		return position{}, err
	}
	for _, row := range rows {
		from = min(from, wire.Number(row[0]))
	}
	now, err := c.currentSCN(ctx)
	if err != nil {
		return position{}, err
	}
	p := position{From: from, Settled: now, identity: c.server.identity}
	p.SCN = now
	return p, nil
}

// listing is the tables that exist. It has those that the user cannot see too,
// so that a revoked privilege never looks like a DROP.
type listing struct {
	tables map[name]*listed
	// scn is from just after they were listed.
	scn int64
}

// listed is a table that exists.
type listed struct {
	objects []int64
	// visible says that it is an ordinary table on which the user has some privilege.
	visible, unlogged bool
	rows              int64
}

const (
	oracleUsers = "SELECT USERNAME FROM ALL_USERS WHERE ORACLE_MAINTAINED = 'Y'"
	ownSchemas  = "OWNER NOT IN (" + oracleUsers + ")"

	objectsQuery = `SELECT OWNER, OBJECT_NAME, OBJECT_ID FROM DBA_OBJECTS
		WHERE OBJECT_TYPE IN ('TABLE', 'TABLE PARTITION', 'TABLE SUBPARTITION') AND ` + ownSchemas +
		" ORDER BY OBJECT_TYPE, OBJECT_ID"
	visibleQuery = `SELECT OWNER, TABLE_NAME, LOGGING, NUM_ROWS FROM ALL_TABLES
		WHERE TEMPORARY = 'N' AND SECONDARY = 'N' AND NESTED = 'NO' AND DROPPED = 'NO' AND EXTERNAL = 'NO'
		AND NVL(IOT_TYPE, 'IOT') = 'IOT' AND ` + ownSchemas
)

func (c *catalog) list(ctx context.Context) (listing, error) {
	objects, err := c.conn.Query(ctx, objectsQuery)
	if err != nil {
		return listing{}, err
	}
	all := map[name]*listed{}
	for _, o := range objects {
		n := name{o[0], o[1]}
		if all[n] == nil {
			all[n] = &listed{}
		}
		all[n].objects = append(all[n].objects, wire.Number(o[2]))
	}
	visible, err := c.conn.Query(ctx, visibleQuery)
	if err != nil {
		return listing{}, err
	}
	for _, r := range visible {
		if t := all[name{r[0], r[1]}]; t != nil {
			t.visible = true
			t.unlogged = r[2] == "NO"
			t.rows = wire.Number(r[3])
		}
	}
	scn, err := c.currentSCN(ctx)
	return listing{tables: all, scn: scn}, err
}

func (l listing) selected(options *source.Options) []name {
	isLeftOut := func(n name) bool { return !l.tables[n].visible || !selects(options, n) }
	return slices.DeleteFunc(sortedNames(l.tables), isLeftOut)
}

func (l listing) estimates() map[string]int64 {
	rows := map[string]int64{}
	for n, t := range l.tables {
		rows[n.String()] = t.rows
	}
	return rows
}

// textList is the right side of an IN.
func textList(texts []string) string {
	literals := sortedUnion(texts)
	for i := range literals {
		literals[i] = wire.Text(literals[i])
	}
	return "(" + strings.Join(literals, ", ") + ")"
}
