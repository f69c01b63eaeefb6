package oracle

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/plainrow/plainrow/internal/source/oracle/row"
	"github.com/plainrow/plainrow/internal/source/oracle/wire"
)

// server is the settings of the database that a connection is in.
type server struct {
	identity
	User, OpenMode                                string
	IsCDB, IsUTF8, IsRDS                          bool
	Archives, ForcesLogging, LogsMinimum, LogsAll bool
}

func askServer(ctx context.Context, conn *wire.Conn) (s server, err error) {
	session, err := conn.Row(ctx, `SELECT USER, SYS_CONTEXT('USERENV', 'CON_NAME'), VALUE FROM NLS_DATABASE_PARAMETERS WHERE PARAMETER = 'NLS_CHARACTERSET'`)
	if err != nil {
		return s, err
	}
	s.User, s.Database, s.IsUTF8 = session[0], session[1], session[2] == "AL32UTF8"
	admins, err := conn.Query(ctx, "SELECT USERNAME FROM ALL_USERS WHERE USERNAME = 'RDSADMIN'")
	if err != nil {
		return s, err
	}
	s.IsRDS = len(admins) > 0
	d, err := conn.Row(ctx, `SELECT DBID, RESETLOGS_CHANGE#, CDB, LOG_MODE, FORCE_LOGGING,
		SUPPLEMENTAL_LOG_DATA_MIN, SUPPLEMENTAL_LOG_DATA_ALL, OPEN_MODE FROM V$DATABASE`)
	if wire.HasCode(err, wire.NoSuchTable) {
		return s, refusal{failure("privileges", "the user cannot read V$DATABASE", grant("SELECT_CATALOG_ROLE", s.User))}
	} else if err != nil {
		return s, err
	}
	s.DBID, s.ResetLogs, s.IsCDB = wire.Number(d[0]), wire.Number(d[1]), d[2] == "YES"
	s.Archives, s.ForcesLogging, s.LogsMinimum, s.LogsAll = d[3] == "ARCHIVELOG", d[4] != "NO", d[5] != "NO", d[6] == "YES"
	s.OpenMode = d[7]
	return s, nil
}

// catalog asks about tables as they are now.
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

// listed is a table that exists.
type listed struct {
	objects []int64
	// visible says that it is an ordinary table on which the user has some privilege.
	visible, unlogged bool
	rows              int64
}

const ownSchemas = "OWNER NOT IN (SELECT USERNAME FROM ALL_USERS WHERE ORACLE_MAINTAINED = 'Y')"

// list also has the tables that the user cannot see, so that a revoked privilege never looks like a DROP.
func (c *catalog) list(ctx context.Context) (map[name]*listed, error) {
	objects, err := c.conn.Query(ctx, `SELECT OWNER, OBJECT_NAME, OBJECT_ID FROM DBA_OBJECTS
		WHERE OBJECT_TYPE IN ('TABLE', 'TABLE PARTITION', 'TABLE SUBPARTITION') AND `+ownSchemas+" ORDER BY OBJECT_TYPE, OBJECT_ID")
	if err != nil {
		return nil, err
	}
	all := map[name]*listed{}
	for _, o := range objects {
		n := name{o[0], o[1]}
		if all[n] == nil {
			all[n] = &listed{}
		}
		all[n].objects = append(all[n].objects, wire.Number(o[2]))
	}
	rows, err := c.conn.Query(ctx, `SELECT OWNER, TABLE_NAME, LOGGING, NUM_ROWS FROM ALL_TABLES WHERE TEMPORARY = 'N' AND SECONDARY = 'N'
		AND NESTED = 'NO' AND DROPPED = 'NO' AND EXTERNAL = 'NO' AND NVL(IOT_TYPE, 'IOT') = 'IOT' AND `+ownSchemas)
	for _, r := range rows {
		if t := all[name{r[0], r[1]}]; t != nil {
			t.visible, t.unlogged, t.rows = true, r[2] == "NO", wire.Number(r[3])
		}
	}
	return all, err
}

// described is a definition with what decides whether it can be captured.
type described struct {
	table
	logsAll           bool
	virtual, identity []string
	keyName           string
}

// describe leaves out the tables that do not exist.
func (c *catalog) describe(ctx context.Context, names []name) (map[name]*described, error) {
	const namesPerQuery = 500
	all := map[name]*described{}
	for some := range slices.Chunk(names, namesPerQuery) {
		var owners, tables []string
		for _, n := range some {
			owners, tables = append(owners, n.owner), append(tables, n.table)
		}
		where := " WHERE OWNER IN " + textList(owners) + " AND TABLE_NAME IN " + textList(tables)
		for _, q := range c.questions() {
			rows, err := c.conn.Query(ctx, "SELECT OWNER, TABLE_NAME, "+q.from+where+q.rest)
			if err != nil {
				return nil, err
			}
			for _, r := range rows {
				if n := (name{r[0], r[1]}); slices.Contains(some, n) {
					if all[n] == nil {
						all[n] = &described{}
					}
					q.take(all[n], r[2:])
				}
			}
		}
	}
	maps.DeleteFunc(all, func(_ name, d *described) bool { return d.Columns == nil })
	return all, nil
}

func textList(texts []string) string {
	literals := slices.Compact(slices.Sorted(slices.Values(texts)))
	for i := range literals {
		literals[i] = wire.Text(literals[i])
	}
	return "(" + strings.Join(literals, ", ") + ")"
}

type question struct {
	from, rest string
	take       func(*described, []string)
}

func (c *catalog) questions() []question {
	return []question{
		{
			"COLUMN_NAME, DATA_TYPE, DATA_PRECISION, DATA_SCALE, DATA_LENGTH, COLLATION, USER_GENERATED, VIRTUAL_COLUMN, IDENTITY_COLUMN FROM ALL_TAB_COLS",
			" ORDER BY COLUMN_ID, INTERNAL_COLUMN_ID", c.takeColumn,
		},
		{"COLUMN_NAME, COMMENTS FROM ALL_COL_COMMENTS", " AND COMMENTS IS NOT NULL", func(d *described, r []string) {
			if i := columnNamed(d.Columns, r[0]); i >= 0 {
				d.Columns[i].Comment = r[1]
			}
		}},
		// A key that is deferred, or was never checked, may repeat.
		{
			"CONSTRAINT_NAME FROM ALL_CONSTRAINTS", " AND CONSTRAINT_TYPE = 'P' AND STATUS = 'ENABLED' AND VALIDATED = 'VALIDATED' AND DEFERRABLE = 'NOT DEFERRABLE'",
			func(d *described, r []string) { d.keyName = r[0] },
		},
		{"CONSTRAINT_NAME, COLUMN_NAME FROM ALL_CONS_COLUMNS", " AND POSITION IS NOT NULL ORDER BY POSITION", func(d *described, r []string) {
			if r[0] == d.keyName && columnNamed(d.Columns, r[1]) < 0 {
				d.Key, d.keyName = nil, "" // the log lacks a virtual column
			} else if r[0] == d.keyName {
				d.Key = append(d.Key, r[1])
			}
		}},
		{"LOG_GROUP_TYPE FROM ALL_LOG_GROUPS", " AND LOG_GROUP_TYPE = 'ALL COLUMN LOGGING'", func(d *described, _ []string) { d.logsAll = true }},
	}
}

func columnNamed(columns []row.Column, name string) int {
	return slices.IndexFunc(columns, func(c row.Column) bool { return c.Name == name })
}

func (c *catalog) takeColumn(d *described, r []string) {
	const longestText, longestRaw = 4000, 2000
	column, length, collation := row.Column{Name: r[0], Type: r[1], Precision: int(wire.Number(r[2]))}, wire.Number(r[4]), r[5]
	if r[3] != "" {
		column.Scale = new(int(wire.Number(r[3])))
	}
	column.Extended = strings.HasSuffix(column.Type, "VARCHAR2") && length > longestText || column.Type == "RAW" && length > longestRaw
	column.Bytewise = c.server.IsUTF8 && (collation == "USING_NLS_COMP" || collation == "BINARY")
	// The catalog calls an XMLTYPE virtual, since a hidden column stores it.
	switch isOwn, isVirtual := r[6] == "YES", r[7] == "YES" && column.Type != "XMLTYPE"; {
	case isOwn && isVirtual:
		d.virtual, d.Ignored = append(d.virtual, column.Name), append(d.Ignored, column.Name)
	case !isOwn:
		d.Ignored = append(d.Ignored, column.Name)
	default:
		if d.Columns = append(d.Columns, column); r[8] == "YES" {
			d.identity = append(d.identity, column.Name)
		}
	}
}
