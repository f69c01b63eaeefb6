package oracle

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/plainrow/plainrow/internal/source/oracle/row"
	"github.com/plainrow/plainrow/internal/source/oracle/wire"
)

// described is a definition with what decides whether it can be captured.
type described struct {
	table
	logsAll           bool
	virtual, identity []string
	keyName           string
}

// question is a query for a part of many definitions. Its WHERE, which names the tables, goes between the two texts.
type question struct {
	from, rest string
	take       func(*described, []string)
}

func (c *catalog) questions() []question {
	return []question{
		{
			from: "COLUMN_NAME, DATA_TYPE, DATA_PRECISION, DATA_SCALE, DATA_LENGTH, COLLATION, USER_GENERATED, " +
				"VIRTUAL_COLUMN, IDENTITY_COLUMN, NULLABLE, CHAR_LENGTH, CHAR_USED FROM ALL_TAB_COLS",
			rest: " ORDER BY COLUMN_ID, INTERNAL_COLUMN_ID",
			take: func(d *described, r []string) { d.addColumn(newCatalogColumn(r), c.server) },
		},
		{
			from: "COLUMN_NAME, COMMENTS FROM ALL_COL_COMMENTS",
			rest: " AND COMMENTS IS NOT NULL",
			take: func(d *described, r []string) { d.addComment(r[0], r[1]) },
		},
		{
			// A key that is deferred, or was never checked, may repeat.
			from: "CONSTRAINT_NAME FROM ALL_CONSTRAINTS",
			rest: " AND CONSTRAINT_TYPE = 'P' AND STATUS = 'ENABLED' AND VALIDATED = 'VALIDATED'" +
				" AND DEFERRABLE = 'NOT DEFERRABLE'",
			take: func(d *described, r []string) { d.keyName = r[0] },
		},
		{
			from: "CONSTRAINT_NAME, COLUMN_NAME FROM ALL_CONS_COLUMNS",
			rest: " AND POSITION IS NOT NULL ORDER BY POSITION",
			take: func(d *described, r []string) { d.addConstrained(r[0], r[1]) },
		},
		{
			from: "LOG_GROUP_TYPE FROM ALL_LOG_GROUPS",
			rest: " AND LOG_GROUP_TYPE = 'ALL COLUMN LOGGING'",
			take: func(d *described, _ []string) { d.logsAll = true },
		},
	}
}

// describe leaves out the tables that do not exist.
func (c *catalog) describe(ctx context.Context, names []name) (map[name]*described, error) {
	const namesPerQuery = 500
	all := map[name]*described{}
	for some := range slices.Chunk(names, namesPerQuery) {
		if err := c.describeInto(ctx, all, some); err != nil {
			return nil, err
		}
	}
	maps.DeleteFunc(all, func(_ name, d *described) bool { return d.Columns == nil })
	return all, nil
}

func (c *catalog) describeInto(ctx context.Context, all map[name]*described, names []name) error {
	var owners, tables []string
	for _, n := range names {
		all[n] = &described{}
		owners = append(owners, n.owner)
		tables = append(tables, n.table)
	}
	where := " WHERE OWNER IN " + textList(owners) + " AND TABLE_NAME IN " + textList(tables)
	for _, q := range c.questions() {
		rows, err := c.conn.Query(ctx, "SELECT OWNER, TABLE_NAME, "+q.from+where+q.rest)
		if err != nil {
			return err
		}
		for _, r := range rows {
			// The two lists also match one table's name under another's owner.
			if n := (name{r[0], r[1]}); slices.Contains(names, n) {
				q.take(all[n], r[2:])
			}
		}
	}
	return nil
}

func columnNamed(columns []row.Column, name string) int {
	return slices.IndexFunc(columns, func(c row.Column) bool { return c.Name == name })
}

func (d *described) addColumn(c catalogColumn, s server) {
	switch {
	case !c.isUsers:
		d.Ignored = append(d.Ignored, c.name)
	case c.isVirtual && c.dataType != "XMLTYPE": // the catalog calls that virtual, since a hidden column stores it
		d.virtual = append(d.virtual, c.name)
		d.Ignored = append(d.Ignored, c.name)
	default:
		d.Columns = append(d.Columns, c.definition(s))
		if c.isIdentity {
			d.identity = append(d.identity, c.name)
		}
	}
}

func (d *described) addComment(column, comment string) {
	if i := columnNamed(d.Columns, column); i >= 0 {
		d.Columns[i].Comment = comment
	}
}

// addConstrained takes the next column of a constraint.
func (d *described) addConstrained(constraint, column string) {
	switch {
	case constraint != d.keyName:
	case d.hasColumn(column):
		d.Key = append(d.Key, column)
	default:
		d.Key, d.keyName = nil, "" // the log lacks a virtual column
	}
}

// catalogColumn is a row of ALL_TAB_COLS.
type catalogColumn struct {
	name, dataType, collation string
	precision                 int
	scale                     *int
	// The declared length of a string is characters, which counts bytes unless inCharacters is set.
	bytes, characters int
	inCharacters      bool

	isUsers, isVirtual, isIdentity, notNull bool
}

func newCatalogColumn(r []string) catalogColumn {
	c := catalogColumn{
		name:         r[0],
		dataType:     r[1],
		precision:    int(wire.Number(r[2])),
		bytes:        int(wire.Number(r[4])),
		collation:    r[5],
		isUsers:      r[6] == "YES",
		isVirtual:    r[7] == "YES",
		isIdentity:   r[8] == "YES",
		notNull:      r[9] == "N",
		characters:   int(wire.Number(r[10])),
		inCharacters: r[11] == "C",
	}
	if r[3] != "" {
		c.scale = new(int(wire.Number(r[3])))
	}
	return c
}

func (c catalogColumn) definition(s server) row.Column {
	const longestText, longestRaw = 4000, 2000
	isLongText := strings.HasSuffix(c.dataType, "VARCHAR2") && c.bytes > longestText
	isLongRaw := c.dataType == "RAW" && c.bytes > longestRaw
	return row.Column{
		Name:      c.name,
		Type:      c.dataType,
		Precision: c.precision,
		Scale:     c.scale,
		Extended:  isLongText || isLongRaw,
		Bytewise:  s.IsUTF8 && (c.collation == "USING_NLS_COMP" || c.collation == "BINARY"),
		NotNull:   c.notNull,
		Length:    c.length(),
		Native:    c.native(),
	}
}

// length is the most characters of a string, or bytes of a RAW. A limit in bytes is one in characters too.
func (c catalogColumn) length() int {
	switch c.dataType {
	case "CHAR", "VARCHAR2", "NCHAR", "NVARCHAR2":
		return c.characters
	case "RAW":
		return c.bytes
	}
	return 0
}

// native spells the type as DDL does. The catalog has the parameters of times and intervals in their names.
func (c catalogColumn) native() string {
	isNumber := c.dataType == "NUMBER" && c.scale != nil
	switch {
	case (c.dataType == "CHAR" || c.dataType == "VARCHAR2") && c.inCharacters:
		return fmt.Sprintf("%s(%d CHAR)", c.dataType, c.length())
	case c.length() > 0:
		return fmt.Sprintf("%s(%d)", c.dataType, c.length())
	case isNumber && c.precision == 0:
		return fmt.Sprintf("NUMBER(*,%d)", *c.scale)
	case isNumber && *c.scale != 0:
		return fmt.Sprintf("NUMBER(%d,%d)", c.precision, *c.scale)
	case isNumber, c.dataType == "FLOAT":
		return fmt.Sprintf("%s(%d)", c.dataType, c.precision)
	}
	return c.dataType
}
