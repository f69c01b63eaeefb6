package debezium

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strconv"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/base/cursor"
	"github.com/plainrow/plainrow/internal/base/geometry"
	"github.com/plainrow/plainrow/internal/base/rawjson"
)

// isNot never quotes the value, which may be private.
func isNot(what string) error { return errors.New("its value is not " + what) }

// decodeText leaves a string with half a surrogate pair raw, as it was escaped.
func decodeText(b *batch, v *change.Value) error {
	if v.Bytes[0] != '"' {
		return isNot("a string")
	}
	escaped := v.Bytes[1 : len(v.Bytes)-1]
	var ok bool
	if v.Bytes, ok = rawjson.Unescape(&b.Scratch, escaped); !ok {
		v.State, v.Bytes = change.Raw, escaped
	}
	return nil
}

// decodeInteger also takes booleans, which MySQL's BOOLEAN may come as.
func decodeInteger(_ *batch, v *change.Value) (err error) {
	switch v.Bytes[0] {
	case 't':
		v.Int = 1
	case 'f':
	default:
		if v.Int, err = strconv.ParseInt(string(v.Bytes), 10, 64); err != nil {
			return isNot("an integer")
		}
	}
	return nil
}

func decodeBoolean(b *batch, v *change.Value) error {
	err := decodeInteger(b, v)
	if uint64(v.Int) > 1 {
		v.State = change.Raw
	}
	return err
}

func floatDecoder(bits int) decoder {
	return func(_ *batch, v *change.Value) error {
		f, err := strconv.ParseFloat(string(bytes.Trim(v.Bytes, `"`)), bits)
		v.Int = change.FloatValue(f).Int
		if err != nil {
			return isNot("a floating-point number")
		}
		return nil
	}
}

type bytesForm func(dst, text []byte) ([]byte, error)

func decodeWith(form bytesForm, b *batch, value []byte) ([]byte, bool) {
	if len(value) == 0 || value[0] != '"' {
		return nil, false
	}
	text := content(b, value)
	grown, err := form(b.Scratch, text)
	return b.Keep(grown), err == nil && text != nil
}

func fromBase64(b *batch, value []byte) ([]byte, error) {
	if data, ok := decodeWith(base64.StdEncoding.AppendDecode, b, value); ok {
		return data, nil
	}
	return nil, isNot("base64")
}

func consistsOf(text []byte, alphabet string) bool { return len(bytes.Trim(text, alphabet)) == 0 }

// otherBytesForms holds the modes in which a connector does not write plain base64.
var otherBytesForms = map[BinaryMode]bytesForm{
	"hex":             hex.AppendDecode,
	"base64-url-safe": base64.URLEncoding.AppendDecode,
}

var errHexOrBase64 = errors.New("its value may be hex or base64; name the connector's --binary-handling-mode")

func (r resolver) bytesDecoder(isBytes bool) decoder {
	form, name := bytesForm(base64.StdEncoding.AppendDecode), "base64"
	if other, isOther := otherBytesForms[r.BinaryMode]; isOther && !isBytes {
		form, name = other, string(r.BinaryMode)
	}
	mayBeHex := !isBytes && r.BinaryMode == ""
	return func(b *batch, v *change.Value) error {
		if mayBeHex && len(v.Bytes) > 2 && consistsOf(v.Bytes, `"0123456789abcdef`) {
			return notTheEvent{errHexOrBase64}
		}
		var ok bool
		if v.Bytes, ok = decodeWith(form, b, v.Bytes); !ok {
			return isNot(name)
		}
		return nil
	}
}

// decodeDocument leaves text that is not JSON raw.
func decodeDocument(b *batch, v *change.Value) error {
	if v.Bytes[0] != '"' {
		return nil
	}
	if err := decodeText(b, v); err != nil || v.State == change.Raw {
		return err
	}
	text := v.Bytes
	if encoded, isEncoded := bytes.CutPrefix(text, []byte("base64:")); isEncoded {
		if grown, err := base64.StdEncoding.AppendDecode(b.Scratch, encoded); err == nil {
			text = b.Keep(grown)
		}
	}
	if !rawjson.Valid(text) {
		v.State = change.Raw
		return nil
	}
	v.Bytes = b.Keep(rawjson.AppendCompact(b.Scratch, text))
	if string(v.Bytes) == "null" {
		v.State = change.Raw
	}
	return nil
}

func decodeSet(b *batch, v *change.Value) error {
	if err := decodeText(b, v); err != nil || v.State == change.Raw {
		return err
	}
	text := v.Bytes
	list, err := b.newList(bytes.Count(text, []byte(",")) + min(len(text), 1))
	if err != nil {
		return err
	}
	items := b.Items(&list)
	for i := range items {
		items[i].Bytes, text, _ = bytes.Cut(text, []byte(","))
	}
	*v = list
	return nil
}

func decodeBitNumber(b *batch, v *change.Value) error {
	data, err := fromBase64(b, v.Bytes)
	v.Int = int64(cursor.Little(data))
	if len(data) > 8 {
		return isNot("of at most 64 bits")
	}
	return err
}

func bitStringDecoder(length int) decoder {
	const longestFixed = 1 << 16
	if length > longestFixed {
		length = 0 // a varbit, whose leading zeros are not in the event
	}
	return func(b *batch, v *change.Value) error {
		data, err := fromBase64(b, v.Bytes)
		slices.Reverse(data)
		v.Bytes = b.Keep(fmt.Appendf(b.Scratch, "%0*b", length, new(big.Int).SetBytes(data)))
		return err
	}
}

func decodeBitText(b *batch, v *change.Value) error {
	err := decodeInteger(b, v)
	v.Bytes = b.Keep(strconv.AppendInt(b.Scratch, v.Int, 10))
	return err
}

// field returns the text of a struct's member, or nil.
func field(object []byte, name string) []byte {
	if !isObject(object) {
		return nil
	}
	s := rawjson.Scanner{Data: object}
	for member, more := s.Name(true); more; member, more = s.Name(false) {
		value := s.Value(0)
		if string(member) == name {
			return value
		}
	}
	return nil
}

func intField(object []byte, name string) int64 {
	n, _ := strconv.ParseInt(string(field(object, name)), 10, 64) // null is 0
	return n
}

func decodeGeometry(b *batch, v *change.Value) error {
	data, err := fromBase64(b, field(v.Bytes, "wkb"))
	if err != nil {
		return isNot("a geometry with wkb in base64")
	}
	// One with a third coordinate stays raw, as the whole struct.
	if grown, ok := geometry.AppendText(b.Scratch, uint32(intField(v.Bytes, "srid")), data); ok {
		v.Bytes = b.Keep(grown)
	} else {
		v.State = change.Raw
	}
	return nil
}

func decodePostgresPoint(b *batch, v *change.Value) error {
	x, xErr := strconv.ParseFloat(string(bytes.Trim(field(v.Bytes, "x"), `"`)), 64)
	y, yErr := strconv.ParseFloat(string(bytes.Trim(field(v.Bytes, "y"), `"`)), 64)
	v.Bytes = b.Keep(fmt.Appendf(b.Scratch, "(%v,%v)", x, y))
	if xErr != nil || yErr != nil {
		return isNot("a point")
	}
	return nil
}

// arrayDecoder leaves the whole array raw if an item is.
func arrayDecoder(element decoder) decoder {
	return func(b *batch, v *change.Value) error {
		if v.Bytes[0] != '[' {
			return isNot("an array")
		}
		count, s := 0, rawjson.Scanner{Data: v.Bytes}
		for more := s.Item(true); more; more = s.Item(false) {
			s.Value(0)
			count++
		}
		list, err := b.newList(count)
		if err != nil {
			return err
		}
		// A nested array may move the list's items, so each is decoded beside it.
		item := &b.NewRow(1)[0]
		s = rawjson.Scanner{Data: v.Bytes}
		for i := 0; s.Item(i == 0); i++ {
			*item = jsonValue(b, s.Value(0))
			if item.State == change.Present {
				if err := b.decode(element, item); err != nil {
					return err
				}
			}
			if item.State == change.Raw {
				v.State = change.Raw
				return nil
			}
			b.Items(&list)[i] = *item
		}
		*v = list
		return nil
	}
}
