package canal

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/base/rawjson"
	"github.com/plainrow/plainrow/internal/format"
	"github.com/plainrow/plainrow/internal/format/fields"
	"github.com/plainrow/plainrow/internal/format/jsonvalue"
)

// The members that plainrow adds to a message whose row needs them.
var (
	rawKey     = rawjson.Key(fields.RawValues)
	missingKey = rawjson.Key(fields.MissingColumns)
	rereadKey  = rawjson.Key(fields.RereadColumns)
)

// encoder writes the members in the order of their names, as Canal does.
type encoder struct {
	keys     fields.JSONKeys
	values   []jsonvalue.Appender
	key      []int
	comparer format.Comparer
	// gtid is the index of that detail, or -1.
	gtid       int
	appendGTID jsonvalue.Appender
	// These are the members that a layout decides: database; isDdl and mysqlType; pkNames to table.
	database, beforeOld, afterOld []byte
}

func newEncoder(table *change.Table, details []change.Column) *encoder {
	e := &encoder{keys: fields.NewJSONKeys(table), key: table.Key, comparer: format.NewComparer(table)}
	e.gtid = slices.IndexFunc(details, func(c change.Column) bool { return c.Name == "source_gtid" })
	if e.gtid >= 0 {
		e.appendGTID = quoted(jsonvalue.Style{}.Text(details[e.gtid].Type))
	}
	var mysqlTypes, sqlTypes, keyNames []string
	for _, c := range table.Columns {
		e.values = append(e.values, appender(c))
		name, declared := rawjson.Quote(c.Name), typeOf(c, table.System)
		mysqlTypes = append(mysqlTypes, fmt.Sprintf("%s:%s", name, rawjson.Quote(declared.name)))
		sqlTypes = append(sqlTypes, fmt.Sprintf("%s:%d", name, declared.code))
	}
	for _, i := range table.Key {
		keyNames = append(keyNames, string(rawjson.Quote(table.Columns[i].Name)))
	}

	to := table.Destination()
	isTruncate, statement := table.Columns == nil, ""
	if isTruncate {
		statement = "TRUNCATE TABLE " + identifier(to.Namespace) + "." + identifier(to.Name)
	}
	e.database = fmt.Appendf(nil, `,"database":%s`, rawjson.Quote(to.Namespace))
	e.beforeOld = fmt.Appendf(nil, `,"isDdl":%t,"mysqlType":%s`, isTruncate, joinOrNull("{", mysqlTypes, "}"))
	e.afterOld = fmt.Appendf(nil, `,"pkNames":%s,"sql":%s`, joinOrNull("[", keyNames, "]"), rawjson.Quote(statement))
	e.afterOld = fmt.Appendf(e.afterOld, `,"sqlType":%s`, joinOrNull("{", sqlTypes, "}"))
	e.afterOld = fmt.Appendf(e.afterOld, `,"table":%s`, rawjson.Quote(to.Name))
	return e
}

func identifier(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }

func joinOrNull(opener string, items []string, closer string) string {
	if items == nil {
		return "null"
	}
	return opener + strings.Join(items, ",") + closer
}

// appendKey gives a t record the reserved key, which is empty.
func (e *encoder) appendKey(dst []byte, batch *change.Batch, c *change.Change) []byte {
	start := len(dst)
	for _, i := range e.key {
		dst = e.appendColumn(dst, batch, i, &c.Row[i])
	}
	return closeObject(dst, start)
}

func (e *encoder) appendMessage(dst []byte, batch *change.Batch, c *change.Change) []byte {
	dst = e.appendData(append(dst, `{"data":`...), batch, c)
	dst = append(dst, e.database...)
	dst = strconv.AppendInt(append(dst, `,"es":`...), max(c.Origin.Millis, 0), 10)
	dst = append(dst, `,"gtid":`...)
	if e.gtid >= 0 && c.Origin.Details[e.gtid].State == change.Present {
		dst = e.appendGTID(dst, batch, &c.Origin.Details[e.gtid])
	} else {
		dst = append(dst, `""`...)
	}
	dst = strconv.AppendInt(append(dst, `,"id":`...), c.Seq, 10)
	dst = append(dst, e.beforeOld...)
	dst = e.appendOld(append(dst, `,"old":`...), batch, c)
	dst = append(dst, e.afterOld...)
	dst = strconv.AppendInt(append(dst, `,"ts":`...), batch.Handled(c), 10)
	dst = append(append(dst, `,"type":`...), quotedType(c.Op)...)
	dst = e.keys.AppendNotes(dst, c.Row, rawKey, missingKey, rereadKey)
	return append(dst, '}')
}

func quotedType(op change.Op) string {
	switch op {
	case change.Update:
		return `"UPDATE"`
	case change.Delete:
		return `"DELETE"`
	case change.Truncate:
		return `"TRUNCATE"`
	default:
		return `"INSERT"`
	}
}

func (e *encoder) appendData(dst []byte, batch *change.Batch, c *change.Change) []byte {
	if c.Op == change.Truncate {
		return append(dst, "null"...)
	}
	dst = append(dst, '[')
	start := len(dst)
	for i := range c.Row {
		dst = e.appendColumn(dst, batch, i, &c.Row[i])
	}
	return append(closeObject(dst, start), ']')
}

// appendOld has the old values of the columns that an update has changed. Readers take all other columns of data
// for unchanged, so it is null unless that is known.
func (e *encoder) appendOld(dst []byte, batch *change.Batch, c *change.Change) []byte {
	if c.Before == nil {
		return append(dst, "null"...)
	}
	outer := len(dst)
	dst = append(dst, '[')
	for i := range c.Before {
		switch {
		case c.Row[i].State == change.Missing:
		case c.Before[i].State == change.Missing:
			return append(dst[:outer], "null"...)
		case e.comparer.Compare(batch, c, i) != format.Unchanged:
			dst = e.appendColumn(dst, batch, i, &c.Before[i])
		}
	}
	return append(closeObject(dst, outer+1), ']')
}

// appendColumn appends a member after a comma. It leaves out a missing value, as Canal does.
func (e *encoder) appendColumn(dst []byte, batch *change.Batch, column int, v *change.Value) []byte {
	switch v.State {
	case change.Missing:
		return dst
	case change.Null:
		return append(append(dst, e.keys[column]...), "null"...)
	case change.Raw:
		return rawjson.AppendString(append(dst, e.keys[column]...), v.Bytes)
	default:
		return e.values[column](append(dst, e.keys[column]...), batch, v)
	}
}

// closeObject makes an object of the members from start on, by turning their first comma into the brace.
func closeObject(dst []byte, start int) []byte {
	if len(dst) == start {
		return append(dst, "{}"...)
	}
	dst[start] = '{'
	return append(dst, '}')
}
