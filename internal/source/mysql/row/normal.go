package row

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/source/mysql/binlog"
	"github.com/plainrow/plainrow/internal/source/mysql/schema"
)

// A cell in normal form has the same bytes whether it came from the log or from a query, so that it can be stored
// and compared. Text keeps the bytes of its character set. Any other value is decoded, and written as its state
// followed by its content.

// IsText reports whether a column's values are compared by a collation.
func IsText(c *schema.Column) bool {
	isString := c.Type == schema.Char || c.Type == schema.Varchar || c.Type == schema.Text
	return isString && c.Charset != schema.Binary
}

// Normalize brings some cells of a split row into normal form, in place.
func (d *Decoders) Normalize(b *change.Batch, cells []change.Value, columns []int) error {
	for _, i := range columns {
		if cells[i].State != change.Present {
			continue
		}
		if err := d.normalize(b, i, &cells[i]); err != nil {
			return fmt.Errorf("column %s of %s: %w", d.Definition.Columns[i].Name, d.Name, err)
		}
	}
	return nil
}

func (d *Decoders) normalize(b *change.Batch, i int, v *change.Value) error {
	if IsText(d.Definition.Columns[i]) {
		if slices.Contains(d.compressed, i) {
			return inflate(v)
		}
		return nil
	}
	if err := d.decoders[i](b, v); err != nil {
		return err
	}
	v.Lend(b.Keep(appendNormal(b.Scratch, b, v, &d.Table.Columns[i].Type)))
	return nil
}

func hasBytes(state change.State, t *change.Type) bool {
	return state == change.Raw ||
		t.Kind == change.Text || t.Kind == change.Binary || t.Kind == change.JSON || t.Kind == change.Decimal
}

func hasNanos(t *change.Type) bool { return t.Kind == change.DateTime || t.Kind == change.Instant }

func appendNormal(dst []byte, b *change.Batch, v *change.Value, t *change.Type) []byte {
	dst = append(dst, byte(v.State))
	switch {
	case v.State == change.List:
		items := b.Items(v)
		dst = binary.AppendVarint(dst, int64(len(items)))
		for i := range items {
			dst = appendNormal(dst, b, &items[i], t.Element)
		}
		return dst
	case hasBytes(v.State, t):
		return append(binary.AppendVarint(dst, int64(len(v.Bytes))), v.Bytes...)
	case hasNanos(t):
		return binary.AppendVarint(binary.AppendVarint(dst, v.Int), int64(v.Nanos))
	}
	return binary.AppendVarint(dst, v.Int)
}

// parseNormal is the inverse of appendNormal, whose output it trusts.
func parseNormal(b *change.Batch, data []byte, t *change.Type) (v change.Value, rest []byte) {
	state := change.State(data[0])
	number, size := binary.Varint(data[1:])
	rest = data[1+size:]
	switch {
	case state == change.List:
		list, items := b.NewList(int(number))
		for i := range items {
			items[i], rest = parseNormal(b, rest, t.Element)
		}
		return list, rest
	case hasBytes(state, t):
		return change.Value{State: state, Bytes: rest[:number:number]}, rest[number:]
	case hasNanos(t):
		nanos, size := binary.Varint(rest)
		return change.Value{Int: number, Nanos: int32(nanos)}, rest[size:]
	}
	return change.Value{Int: number}, rest
}

// normalPrefix is the size of the length before each cell of a NormalEvent.
const normalPrefix = 4

// NormalImage reads the events that NormalEvent makes.
func (l *Layout) NormalImage() *Image {
	image := &Image{Decoders: Decoders{Layout: l}}
	for i, c := range l.Definition.Columns {
		decode := func(b *change.Batch, v *change.Value) error {
			*v, _ = parseNormal(b, v.Bytes, &l.Table.Columns[i].Type)
			return nil
		}
		if IsText(c) {
			decode = l.sharedDecoder(i, 0)
		}
		image.extents = append(image.extents, extent{prefix: normalPrefix})
		image.decoders = append(image.decoders, decode)
		image.undecoded = append(image.undecoded, i)
	}
	return image
}

// NormalEvent appends the row event that the server would have logged for an update of a row in normal form,
// or with no after, for its delete.
func NormalEvent(dst []byte, before, after []change.Value) (binlog.Type, []byte) {
	action, rows := binlog.Update, [][]change.Value{before, after}
	if after == nil {
		action, rows = binlog.Delete, rows[:1]
	}
	kind, dst := binlog.BeginRows(dst, action, len(before))
	for _, cells := range rows {
		var known bitmap
		for _, cell := range cells {
			dst = known.add(dst, cell.State != change.Missing)
		}
	}
	for _, cells := range rows {
		dst = appendNormalImage(dst, cells)
	}
	return kind, dst
}

func appendNormalImage(dst []byte, cells []change.Value) []byte {
	var nulls bitmap
	for _, cell := range cells {
		if cell.State != change.Missing {
			dst = nulls.add(dst, cell.State == change.Null)
		}
	}
	for _, cell := range cells {
		if cell.State == change.Present {
			dst = append(binary.LittleEndian.AppendUint32(dst, uint32(len(cell.Bytes))), cell.Bytes...)
		}
	}
	return dst
}

// bitmap counts the bits that were appended.
type bitmap int

func (n *bitmap) add(dst []byte, set bool) []byte {
	if *n%8 == 0 {
		dst = append(dst, 0)
	}
	if set {
		dst[len(dst)-1] |= 1 << (*n % 8)
	}
	*n++
	return dst
}
