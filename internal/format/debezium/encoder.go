package debezium

import (
	"strconv"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/base/rawjson"
)

type encoder struct {
	columns []column
	key     []int
	source  sourceBlock
	// transaction is the index of that detail, or -1.
	transaction int
	// The schemas are nil, or else the start of a wrapper.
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

func (e *encoder) appendValue(dst []byte, batch *change.Batch, c *change.Change) []byte {
	var noted notes
	dst = append(dst, e.valueSchema...)
	dst = append(dst, `{"before":`...)
	if c.Op == change.Delete {
		dst = e.appendRow(dst, batch, c.Row, false, &noted)
		dst = append(dst, `,"after":null`...)
	} else {
		dst = e.appendRow(dst, batch, c.Before, true, new(notes))
		dst = e.appendRow(append(dst, `,"after":`...), batch, c.Row, true, &noted)
	}
	dst = e.source.append(append(dst, `,"source":`...), batch, c)
	dst = append(dst, `,"transaction":`...)
	if e.transaction >= 0 && c.Origin.Details[e.transaction].State == change.Present {
		dst = append(dst, c.Origin.Details[e.transaction].Bytes...)
	} else {
		dst = append(dst, "null"...)
	}
	dst = append(dst, `,"op":"`...)
	dst = append(dst, byte(c.Op), '"')
	millis := batch.Handled(c)
	dst = strconv.AppendInt(append(dst, `,"ts_ms":`...), millis, 10)
	dst = strconv.AppendInt(append(dst, `,"ts_us":`...), millis*1e3, 10)
	dst = strconv.AppendInt(append(dst, `,"ts_ns":`...), millis*1e6, 10)
	if noted != (notes{}) {
		dst = e.appendNotes(dst, batch, c.Row)
	}
	return closeWrapper(append(dst, '}'), e.valueSchema)
}

// appendRow writes every field with a leading comma, and then turns the first comma into the brace.
func (e *encoder) appendRow(
	dst []byte, batch *change.Batch, row []change.Value, placeholders bool, noted *notes,
) []byte {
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
	noted.reread = noted.reread || v.Reread
	switch v.State {
	case change.Present, change.List:
		grown, how := c.append(dst, batch, v)
		noted.raw = noted.raw || how != exact
		if how != unfit {
			return grown
		}
	case change.Missing:
		noted.missing = true
		if placeholders && c.placeholder != nil {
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
		c, v := &e.columns[i], &row[i]
		name := c.key[:len(c.key)-1]
		var noted notes
		c.appendField(nil, batch, v, false, &noted) // only to learn what this value needs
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
	dst = appendNote(dst, `,"raw_values":{`, raw, '}')
	dst = appendNote(dst, `,"missing_columns":[`, missing, ']')
	return appendNote(dst, `,"reread_columns":[`, reread, ']')
}

// appendNote takes members that each begin with a comma, and appends nothing if there are none.
func appendNote(dst []byte, opening string, members []byte, closing byte) []byte {
	if members == nil {
		return dst
	}
	dst = append(dst, opening...)
	dst = append(dst, members[1:]...)
	return append(dst, closing)
}
