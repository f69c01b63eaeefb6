package debezium

// Canal's flat message holds the rows of one statement. Each of them is read as an envelope of its own.

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"

	"github.com/plainrow/plainrow/internal/base/rawjson"
)

var canalOps = map[string][]byte{
	`"INSERT"`: []byte(`"c"`), `"UPDATE"`: quotedUpdate, `"DELETE"`: quotedDelete, `"TRUNCATE"`: []byte(`"t"`),
	`"INIT"`: []byte(`"r"`), // the existing rows, from Alibaba's DTS
}

// canalNotices are the types of message that change no row and no table.
var canalNotices = setOf(`"QUERY"`, `"GTID"`, `"MHEARTBEAT"`, `"XACOMMIT"`, `"TIDB_WATERMARK"`)

// canalSource holds the field of a source block that each member of a message stands for.
var canalSource = map[string][]byte{
	"database": []byte("db"), "table": []byte("table"), "es": timeField, "gtid": []byte("gtid"),
}

var (
	errCanalNoRows = errors.New("this message of Canal's has no rows in data; " +
		"the server needs binlog_format=ROW, and Canal needs canal.instance.filter.rows=false")
	errCanalOld = errors.New("this message of Canal's has not one object in old for each in data")
	errCanalXA  = errors.New("an XA transaction was rolled back here, and Canal has already sent its rows")
)

func isArray(value []byte) bool { return len(value) > 0 && value[0] == '[' }

func isObject(value []byte) bool { return len(value) > 0 && value[0] == '{' }

func (e *event) isCanal() bool {
	kind := e.top.find("type")
	return isString(kind) && (e.has("isDdl") || canalOps[string(kind)] != nil && isArray(e.top.find("data")))
}

func (v *converter) addCanal() (sort int, err error) {
	e := &v.value
	kind := e.top.find("type")
	e.op = canalOps[string(kind)]
	switch {
	case string(kind) == `"TRUNCATE"`:
		v.readCanalHead()
		return v.addChange()
	case string(e.top.find("isDdl")) == "true":
		return schemaChange, nil
	case canalNotices[string(kind)]:
		return message, nil
	case string(kind) == `"XAROLLBACK"`:
		return 0, errCanalXA
	case e.op == nil:
		return 0, fmt.Errorf("this message of Canal's has the unknown type %.40s", kind)
	}
	v.readCanalHead()
	return v.addCanalRows()
}

// readCanalHead sets what the rows of a message share: their source, types and key.
func (v *converter) readCanalHead() {
	e := &v.value
	e.source.reset()
	e.before.reset()
	for _, m := range e.top.members {
		switch name := string(m.Name); {
		case canalSource[name] != nil && string(m.Value) != `""`:
			e.source.add(canalSource[name], m.Value)
		case name == "ts":
			e.handled = m.Value
		case name == "mysqlType" && isObject(m.Value):
			e.mysqlTypes = m.Value
		case name == "sqlType" && isObject(m.Value):
			e.sqlTypes = m.Value
		case name == "pkNames" && isArray(m.Value):
			v.readKeyNames(m.Value)
		}
	}
	// Beside mysqlType, sqlType does not count, since it depends on the values.
	if e.mysqlTypes != nil {
		e.typesHash = sha256.Sum256(e.mysqlTypes)
	} else if e.sqlTypes != nil {
		e.typesHash = sha256.Sum256(e.sqlTypes)
	}
	// Flink writes the same format for other databases, and then states no types.
	if e.has("isDdl") || e.hasCanalTypes() {
		e.source.add(connectorField, quotedMySQL)
	}
}

var quotedMySQL = []byte(`"mysql"`)

func (e *event) hasCanalTypes() bool { return e.mysqlTypes != nil || e.sqlTypes != nil }

func (v *converter) readKeyNames(names []byte) {
	v.key.reset()
	s := rawjson.Scanner{Data: names}
	for more := s.Item(true); more; more = s.Item(false) {
		if name := s.Value(0); isString(name) {
			v.key.top.add(name[1:len(name)-1], nil)
		}
	}
}

func (v *converter) addCanalRows() (sort int, err error) {
	e := &v.value
	data, old := rawjson.Scanner{Data: e.top.find("data")}, rawjson.Scanner{Data: e.top.find("old")}
	if !isArray(data.Data) || !data.Item(true) {
		return 0, errCanalNoRows
	}
	hasOld := string(e.op) == `"u"` && isArray(old.Data) && old.Item(true)
	rows, moreOld := 0, hasOld
	for more := true; more; more = data.Item(false) {
		if v.itemsLeft--; v.itemsLeft < 0 {
			return 0, errTooManyItems
		}
		if data.Peek() != '{' {
			return 0, errors.New("this message of Canal's has something in data that is no row")
		}
		if string(e.op) == `"d"` {
			e.before.read(&data)
		} else {
			e.after.read(&data)
		}
		if hasOld {
			if !moreOld || old.Peek() != '{' {
				return 0, errCanalOld
			}
			v.readOldRow(&old)
			moreOld = old.Item(false)
		}
		if sort, err = v.addChange(); sort != rowEvent || err != nil {
			return sort, err
		}
		rows++
	}
	if moreOld {
		return 0, errCanalOld
	}
	v.outcome.counts[rowEvent] += rows - 1 // the caller counts the message
	return rowEvent, nil
}

// readOldRow makes the whole old row from the new one, since old has only the columns that have changed.
func (v *converter) readOldRow(old *rawjson.Scanner) {
	e := &v.value
	e.before = image{members: append(e.before.members[:0], e.after.members...), present: true}
	row, at := e.before.members, 0
	for name, more := old.Name(true); more; name, more = old.Name(false) {
		value := old.Value(0)
		// They are usually in the row's order, so the search goes on from the last one.
		for range row {
			if bytes.Equal(row[at].Name, name) {
				row[at].Value = value
				break
			}
			at = (at + 1) % len(row)
		}
	}
}
