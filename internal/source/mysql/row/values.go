package row

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"errors"
	"math"
	"unicode/utf8"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/base/calendar"
	"github.com/plainrow/plainrow/internal/base/cursor"
	"github.com/plainrow/plainrow/internal/base/geometry"
	"github.com/plainrow/plainrow/internal/base/rawjson"
	"github.com/plainrow/plainrow/internal/source/mysql/charset"
	"github.com/plainrow/plainrow/internal/source/mysql/packed"
	"github.com/plainrow/plainrow/internal/source/mysql/schema"
)

var errDamaged = errors.New("its value is damaged")

// sharedDecoder serves the types whose cells are alike in the log and in results.
func (l *Layout) sharedDecoder(i, width int) decoder {
	c, text := l.Definition.Columns[i], l.charsets[i]
	switch {
	case integerBytes[c.Type] > 0:
		return integerDecoder(width, c.Unsigned)
	case c.Type == schema.Float:
		return decodeFloat
	case c.Type == schema.Double:
		return decodeUnsigned
	case c.Type == schema.Bit:
		return func(_ *change.Batch, v *change.Value) error { v.Int = int64(cursor.Big(v.Bytes)); return nil }
	case c.Type == schema.Geometry:
		return decodeGeometry
	case c.Type == schema.Vector:
		return decodeVector
	case c.Type == schema.Set:
		return setTextDecoder(text)
	case c.HoldsJSON:
		return jsonTextDecoder(text)
	case c.Charset == schema.Binary && c.Type != schema.Enum:
		return paddingDecoder(c.Length)
	}
	return textDecoder(text)
}

func decodeUnsigned(_ *change.Batch, v *change.Value) error {
	v.Int = int64(cursor.Little(v.Bytes))
	return nil
}

func integerDecoder(width int, unsigned bool) decoder {
	switch {
	case width == 8:
		return func(_ *change.Batch, v *change.Value) error {
			v.Int = int64(binary.LittleEndian.Uint64(v.Bytes))
			return nil
		}
	case unsigned:
		return decodeUnsigned
	case width == 1:
		return func(_ *change.Batch, v *change.Value) error { v.Int = int64(int8(v.Bytes[0])); return nil }
	}
	unused := 64 - 8*width
	return func(_ *change.Batch, v *change.Value) error {
		v.Int = int64(cursor.Little(v.Bytes)<<unused) >> unused
		return nil
	}
}

func decodeFloat(_ *change.Batch, v *change.Value) error {
	*v = change.FloatValue(float64(math.Float32frombits(binary.LittleEndian.Uint32(v.Bytes))))
	return nil
}

func decodeVector(b *change.Batch, v *change.Value) error {
	if len(v.Bytes)%4 != 0 {
		return errDamaged
	}
	list, items := b.NewList(len(v.Bytes) / 4)
	for i := range items {
		items[i].Bytes = v.Bytes[4*i:]
		_ = decodeFloat(b, &items[i]) // it cannot fail
	}
	*v = list
	return nil
}

// decodeGeometry leaves bytes that are no geometry raw, in hex.
func decodeGeometry(b *change.Batch, v *change.Value) error {
	c := cursor.New(v.Bytes)
	if grown, ok := geometry.AppendText(b.Scratch, uint32(c.Little(4)), c.Rest()); ok {
		v.Bytes = b.Keep(grown)
	} else {
		setHex(b, v)
	}
	return nil
}

func setHex(b *change.Batch, v *change.Value) {
	v.State, v.Bytes = change.Raw, b.Keep(hex.AppendEncode(b.Scratch, v.Bytes))
}

// decodeText reports whether the bytes were text. If not, v is left raw.
func decodeText(b *change.Batch, v *change.Value, from *charset.Charset) bool {
	decoded, ok := from.Decode(&b.Scratch, v.Bytes)
	if !ok {
		setHex(b, v)
		return false
	}
	v.Bytes = decoded
	return true
}

func textDecoder(from *charset.Charset) decoder {
	return func(b *change.Batch, v *change.Value) error { decodeText(b, v, from); return nil }
}

// paddingDecoder restores the zeros that the log cuts from a BINARY(n).
func paddingDecoder(length int) decoder {
	return func(b *change.Batch, v *change.Value) error { pad(b, v, length); return nil }
}

func pad(b *change.Batch, v *change.Value, length int) {
	if short := length - len(v.Bytes); short > 0 {
		v.Bytes = b.Keep(append(append(b.Scratch, v.Bytes...), make([]byte, short)...))
	}
}

func setTextDecoder(from *charset.Charset) decoder {
	isComma := func(r rune) bool { return r == ',' }
	return func(b *change.Batch, v *change.Value) error {
		if !decodeText(b, v, from) {
			return nil
		}
		count := 0
		for range bytes.FieldsFuncSeq(v.Bytes, isComma) {
			count++
		}
		list, items := b.NewList(count)
		for label := range bytes.FieldsFuncSeq(v.Bytes, isComma) {
			items[0].Bytes, items = label, items[1:]
		}
		*v = list
		return nil
	}
}

// setDocument finishes every JSON value.
func setDocument(b *change.Batch, v *change.Value, text []byte) {
	v.Bytes = text
	switch {
	case !utf8.Valid(text):
		setHex(b, v)
	case string(text) == "null":
		v.State = change.Raw
	}
}

// jsonTextDecoder serves MariaDB, whose check lets through some text that is not JSON.
func jsonTextDecoder(from *charset.Charset) decoder {
	return func(b *change.Batch, v *change.Value) error {
		if !decodeText(b, v, from) {
			return nil
		}
		if json.Valid(v.Bytes) {
			setDocument(b, v, b.Keep(rawjson.AppendCompact(b.Scratch, v.Bytes)))
		} else {
			v.State = change.Raw
		}
		return nil
	}
}

func setDate(b *change.Batch, v *change.Value, m packed.Moment) {
	if calendar.Valid(m.Year, m.Month, m.Day) {
		v.Int = calendar.Days(m.Year, m.Month, m.Day)
		return
	}
	v.State, v.Bytes = change.Raw, b.Keep(m.AppendDate(b.Scratch))
}

func setDateTime(b *change.Batch, v *change.Value, m packed.Moment, scale int) {
	if calendar.Valid(m.Year, m.Month, m.Day) && m.Seconds < calendar.SecondsPerDay && m.Micros < 1e6 {
		v.Int, v.Nanos = calendar.Days(m.Year, m.Month, m.Day)*calendar.SecondsPerDay+m.Seconds, int32(m.Micros*1e3)
		return
	}
	v.State, v.Bytes = change.Raw, b.Keep(m.Append(b.Scratch, scale))
}
