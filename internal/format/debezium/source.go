package debezium

import (
	"bytes"
	"strconv"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/base/rawjson"
	"github.com/plainrow/plainrow/internal/external/kafkaconnect"
	"github.com/plainrow/plainrow/internal/format/jsonvalue"
)

type sourceBlock []sourceField

// sourceField comes from the source's detail of that name if there is one, and else from otherwise.
type sourceField struct {
	key          []byte
	detail       int
	appendDetail jsonvalue.Appender
	otherwise    func(dst []byte, c *change.Change) []byte
}

func (f *Format) sourceBlock(table *change.Table) (block sourceBlock) {
	fixed := map[string]string{
		"version": "plainrow", "connector": table.System, "name": f.sourceName(table),
		"db": table.Database, "schema": table.Schema, "table": table.Name,
	}
	for _, node := range kafkaconnect.Source(table.System).Fields {
		text := []byte("null")
		if value, isFixed := fixed[node.Field]; isFixed {
			text = rawjson.Quote(value)
		} else if !node.Optional {
			text = []byte("0")
		}
		field := sourceField{
			key:       rawjson.Key(node.Field),
			detail:    f.detail(kafkaconnect.DetailName(node.Field)),
			otherwise: derived[node.Field],
		}
		if field.otherwise == nil {
			field.otherwise = func(dst []byte, _ *change.Change) []byte { return append(dst, text...) }
		}
		if field.detail >= 0 {
			field.appendDetail = f.Appender(f.Details[field.detail].Type)
		}
		block = append(block, field)
	}
	return block
}

func (b sourceBlock) append(dst []byte, batch *change.Batch, c *change.Change) []byte {
	start := len(dst)
	for _, field := range b {
		dst = append(dst, field.key...)
		if field.detail >= 0 && c.Origin.Details[field.detail].State == change.Present {
			dst = field.appendDetail(dst, batch, &c.Origin.Details[field.detail])
		} else {
			dst = field.otherwise(dst, c)
		}
	}
	dst[start] = '{'
	return append(dst, '}')
}

func timeIn(perMilli int64) func([]byte, *change.Change) []byte {
	return func(dst []byte, c *change.Change) []byte {
		return strconv.AppendInt(dst, max(c.Origin.Millis, 0)*perMilli, 10)
	}
}

var derived = map[string]func(dst []byte, c *change.Change) []byte{
	"ts_ms": timeIn(1), "ts_us": timeIn(1e3), "ts_ns": timeIn(1e6),
	"snapshot": func(dst []byte, c *change.Change) []byte {
		return append(strconv.AppendBool(append(dst, '"'), c.Op == change.Read), '"')
	},
	"file": func(dst []byte, c *change.Change) []byte {
		return rawjson.AppendString(dst, c.Origin.Position[:max(0, bytes.LastIndexByte(c.Origin.Position, ':'))])
	},
	"pos": func(dst []byte, c *change.Change) []byte {
		digits := c.Origin.Position[bytes.LastIndexByte(c.Origin.Position, ':')+1:]
		offset, _ := strconv.ParseUint(string(digits), 10, 64) // no position is 0
		return strconv.AppendUint(dst, offset, 10)
	},
	"lsn": func(dst []byte, c *change.Change) []byte {
		first, second, isLSN := bytes.Cut(c.Origin.Position, []byte("/"))
		if !isLSN {
			return append(dst, "null"...)
		}
		high, _ := strconv.ParseUint(string(first), 16, 32)
		low, _ := strconv.ParseUint(string(second), 16, 32)
		return strconv.AppendUint(dst, high<<32|low, 10)
	},
}
