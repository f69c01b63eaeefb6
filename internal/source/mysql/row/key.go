package row

import (
	"encoding/hex"
	"fmt"
	"strconv"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/base/calendar"
	"github.com/plainrow/plainrow/internal/source/mysql/schema"
)

// AppendKey appends the key of a split row as SQL literals with commas between
// them and none inside. The log and a query give the same text for the same key.
func (d *Decoders) AppendKey(dst []byte, b *change.Batch, cells []change.Value) ([]byte, error) {
	for n, i := range d.Table.Key {
		if n > 0 {
			dst = append(dst, ',')
		}
		c, v := d.Definition.Columns[i], &b.NewRow(1)[0]
		*v = cells[i]
		if v.State != change.Present {
			return nil, fmt.Errorf("the log lacks the key column %s of %s; "+
				"keep binlog_row_image FULL in all sessions during a snapshot", c.Name, d.Name)
		}
		if c.Charset != "" && c.Charset != schema.Binary && c.Labels == nil {
			// The stored bytes, since a round trip through UTF-8 may give others.
			dst = appendHex(append(append(dst, '_'), c.Charset...), v.Bytes)
			continue
		}
		if err := d.decoders[i](b, v); err != nil {
			return nil, fmt.Errorf("column %s of %s: %w", c.Name, d.Name, err)
		}
		dst = appendLiteral(dst, b, v, d.Table.Columns[i].Type)
	}
	return dst, nil
}

func appendHex(dst, data []byte) []byte {
	return append(hex.AppendEncode(append(dst, " x'"...), data), '\'')
}

func appendLiteral(dst []byte, b *change.Batch, v *change.Value, t change.Type) []byte {
	if v.State == change.Raw {
		return append(append(append(dst, '\''), v.Bytes...), '\'')
	}
	switch t.Kind {
	case change.Uint:
		return strconv.AppendUint(dst, uint64(v.Int), 10)
	case change.Decimal:
		return append(dst, v.Bytes...)
	case change.Date:
		return append(calendar.AppendDate(append(dst, '\''), v.Int), '\'')
	case change.DateTime, change.Instant:
		return append(calendar.AppendDateTime(append(dst, '\''), v.Int, v.Nanos, t.Scale, ' '), '\'')
	case change.Text, change.Binary, change.JSON:
		return appendHex(append(dst, "_binary"...), v.Bytes)
	case change.Array:
		for _, item := range b.Items(v) {
			dst = appendLiteral(dst, b, &item, *t.Element)
		}
		return dst
	default:
		return strconv.AppendInt(dst, v.Int, 10)
	}
}
