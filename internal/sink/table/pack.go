package table

import (
	"encoding/binary"

	"github.com/plainrow/plainrow/change"
)

// A packed value is its State in a byte, and then what its type uses of a change.Value:
//
//	Present   a varint for Int; another for Nanos, in a time with a date; or else a length and Bytes
//	Raw       a length and Bytes
//	List      a count, and the items
//
// So equal values have equal bytes. Batches that wait in a destination hold this form, and it must not change.

func hasBytes(kind change.Kind) bool { return kind >= change.Decimal && kind <= change.JSON }

func hasNanos(kind change.Kind) bool { return kind == change.DateTime || kind == change.Instant }

// ItemType is that of a list's items. An array may nest more deeply than its type says.
func ItemType(t *change.Type) *change.Type {
	if t.Element == nil {
		return t
	}
	return t.Element
}

func appendValue(dst []byte, t *change.Type, batch *change.Batch, v *change.Value) []byte {
	dst = append(dst, byte(v.State))
	switch {
	case v.State == change.Null || v.State == change.Missing:
		return dst
	case v.State == change.List:
		items := batch.Items(v)
		dst = binary.AppendUvarint(dst, uint64(len(items)))
		for i := range items {
			dst = appendValue(dst, ItemType(t), batch, &items[i])
		}
		return dst
	case v.State == change.Raw || hasBytes(t.Kind):
		dst = binary.AppendUvarint(dst, uint64(len(v.Bytes)))
		return append(dst, v.Bytes...)
	}
	dst = binary.AppendVarint(dst, v.Int)
	if hasNanos(t.Kind) {
		dst = binary.AppendVarint(dst, int64(v.Nanos))
	}
	return dst
}

// unpackValue returns what follows the value. It trusts data, which only appendValue writes.
func unpackValue(v *change.Value, t *change.Type, batch *change.Batch, data []byte) []byte {
	v.Lend(nil)
	v.State = change.State(data[0])
	data = data[1:]
	switch {
	case v.State == change.Null || v.State == change.Missing:
		return data
	case v.State == change.List:
		return unpackList(v, t, batch, data)
	case v.State == change.Raw || hasBytes(t.Kind):
		length, n := binary.Uvarint(data)
		end := n + int(length)
		v.Bytes = data[n:end:end]
		return data[end:]
	}
	number, n := binary.Varint(data)
	v.Int = number
	data = data[n:]
	if !hasNanos(t.Kind) {
		return data
	}
	nanos, n := binary.Varint(data)
	v.Nanos = int32(nanos)
	return data[n:]
}

func unpackList(v *change.Value, t *change.Type, batch *change.Batch, data []byte) []byte {
	count, n := binary.Uvarint(data)
	data = data[n:]
	list, _ := batch.NewList(int(count))
	for i := range int(count) {
		var item change.Value
		data = unpackValue(&item, ItemType(t), batch, data)
		batch.Items(&list)[i] = item // a nested list may have moved the items
	}
	*v = list
	return data
}

// Numbers from 0 to below smallNumbers have a varint of one byte, which is twice the number.
// Flags and codes are so common that they get a way of their own.
const smallNumbers = 64

// AppendRow packs a value for each column.
func (l *Layout) AppendRow(dst []byte, batch *change.Batch, row []change.Value) []byte {
	for i, isNumber := range l.isNumber {
		v := &row[i]
		if isNumber && v.State == change.Present && uint64(v.Int) < smallNumbers {
			dst = append(dst, byte(change.Present), byte(v.Int)<<1)
			continue
		}
		dst = appendValue(dst, &l.Columns[i].Type, batch, v)
	}
	return dst
}

func (l *Layout) appendKey(dst []byte, batch *change.Batch, row []change.Value) []byte {
	for _, i := range l.Key {
		dst = appendValue(dst, &l.Columns[i].Type, batch, &row[i])
	}
	return dst
}

// UnpackRow sets a value for each column. They borrow from packed, and from batch.
func (l *Layout) UnpackRow(row []change.Value, batch *change.Batch, packed []byte) {
	for i, isNumber := range l.isNumber {
		v := &row[i]
		if isNumber && packed[0] == byte(change.Present) && packed[1]&0x81 == 0 {
			v.Lend(nil)
			v.Int = int64(packed[1] >> 1)
			packed = packed[2:]
			continue
		}
		packed = unpackValue(v, &l.Columns[i].Type, batch, packed)
	}
}

// UnpackKey sets only the values of the key's columns, in their places in the row.
func (l *Layout) UnpackKey(row []change.Value, batch *change.Batch, packed []byte) {
	for _, i := range l.Key {
		packed = unpackValue(&row[i], &l.Columns[i].Type, batch, packed)
	}
}
