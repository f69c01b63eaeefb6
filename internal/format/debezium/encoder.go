package debezium

import (
	"strconv"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/base/rawjson"
)

type encoder struct {
	columns                []column
	key                    []int
	source                 sourceBlock
	transaction            int
	keySchema, valueSchema []byte
}

// notes says which of plainrow's own members a row needs.
type notes struct{ raw, missing, reread bool }

func (e *encoder) appendKey(dst []byte, batch *change.Batch, c *change.Change) []byte {
	if len(e.key) == 0 {
		return append(dst, "null"...)
	}
	dst = append(dst, e.keySchema...)
	start := len(dst)
	for _, i := range e.key {
		dst = e.columns[i].appendField(dst, batch, &c.Row[i], false, new(notes))
	}
	dst[start] = '{'
	return closeWrapper(append(dst, '}'), e.keySchema)
}

func closeWrapper(dst, schema []byte) []byte {
	if schema != nil {
		return append(dst, '}')
	}
	return dst
}

func (e *encoder) appendValue(dst []byte, batch *change.Batch, c *change.Change) []byte {
	var noted notes
	dst = append(append(dst, e.valueSchema...), `{"before":`...)
	if c.Op == change.Delete {
		dst = append(e.appendRow(dst, batch, c.Row, false, &noted), `,"after":null`...)
	} else {
		dst = append(e.appendRow(dst, batch, c.Before, true, new(notes)), `,"after":`...)
		dst = e.appendRow(dst, batch, c.Row, true, &noted)
	}
	dst = append(e.source.append(append(dst, `,"source":`...), batch, c), `,"transaction":`...)
	if e.transaction >= 0 && c.Origin.Details[e.transaction].State == change.Present {
		dst = append(dst, c.Origin.Details[e.transaction].Bytes...)
	} else {
		dst = append(dst, "null"...)
	}
	dst = append(append(append(dst, `,"op":"`...), byte(c.Op)), `","ts_ms":`...)
	millis := batch.Handled(c)
	dst = strconv.AppendInt(append(strconv.AppendInt(dst, millis, 10), `,"ts_us":`...), millis*1e3, 10)
	dst = strconv.AppendInt(append(dst, `,"ts_ns":`...), millis*1e6, 10)
	if noted != (notes{}) {
		dst = e.appendNotes(dst, batch, c.Row)
	}
	return closeWrapper(append(dst, '}'), e.valueSchema)
}

func (e *encoder) appendRow(dst []byte, batch *change.Batch, row []change.Value, placeholders bool, noted *notes) []byte {
	if row == nil {
		return append(dst, "null"...)
	}
	start := len(dst)
	for i := range row {
		dst = e.columns[i].appendField(dst, batch, &row[i], placeholders, noted)
	}
	if len(row) == 0 {
		dst = append(dst, ',')
	}
	dst[start] = '{'
	return append(dst, '}')
}

func (c *column) appendField(dst []byte, batch *change.Batch, v *change.Value, placeholders bool, noted *notes) []byte {
	dst = append(dst, c.key...)
	switch noted.reread = noted.reread || v.Reread; v.State {
	case change.Present, change.List:
		grown, how := c.append(dst, batch, v)
		if noted.raw = noted.raw || how != exact; how != unfit {
			return grown
		}
	case change.Missing:
		if noted.missing = true; placeholders && c.placeholder != nil {
			return append(dst, c.placeholder...)
		}
	case change.Raw:
		if spelled, isSpecial := c.special[string(v.Bytes)]; isSpecial {
			return append(dst, spelled...)
		}
		noted.raw = true
	case change.Null:
	}
	return append(dst, "null"...)
}

func (e *encoder) appendNotes(dst []byte, batch *change.Batch, row []change.Value) []byte {
	var raw, missing, reread []byte
	for i := range row {
		var noted notes
		c, v := &e.columns[i], &row[i]
		name := c.key[:len(c.key)-1]
		c.appendField(nil, batch, v, false, &noted)
		switch {
		case noted.raw && (v.State == change.Raw || c.isText):
			raw = rawjson.AppendString(append(raw, c.key...), v.Bytes)
		case noted.raw:
			raw = rawjson.AppendString(append(raw, c.key...), c.plain(nil, batch, v))
		case noted.missing:
			missing = append(missing, name...)
		}
		if noted.reread {
			reread = append(reread, name...)
		}
	}
	for _, note := range []struct {
		open, close string
		members     []byte
	}{{`,"raw_values":{`, "}", raw}, {`,"missing_columns":[`, "]", missing}, {`,"reread_columns":[`, "]", reread}} {
		if note.members != nil {
			dst = append(append(append(dst, note.open...), note.members[1:]...), note.close...)
		}
	}
	return dst
}
