package debezium

import (
	"bytes"
	"math/bits"
	"strconv"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/base/cursor"
	"github.com/plainrow/plainrow/internal/base/geometry"
	"github.com/plainrow/plainrow/internal/external/kafkaconnect"
)

// canalDecoder reads a value as Canal spells it, which is always as a string.
func (r resolver) canalDecoder(t change.Type) decoder {
	switch t.Kind {
	case change.Bool:
		return unquoted(decodeBoolean)
	case change.Int, change.Uint:
		return unquoted(integerDecoder(t))
	case change.Float32:
		return floatDecoder(32)
	case change.Float64:
		return floatDecoder(64)
	case change.Decimal:
		decode := r.decimalDecoder(t.Scale, false)
		if t.Precision == 0 {
			return decode
		}
		return r.withinPrecision(t, withinScale(t.Scale, decode))
	case change.Binary:
		return decodeLatin1
	case change.JSON:
		return decodeDocument
	case change.Array:
		return decodeSet
	case change.Date, change.DateTime, change.Instant, change.Time:
		return r.textTimeDecoder(t)
	default:
		if t.Form == change.Point || t.Form == change.Geometry {
			return decodeStoredGeometry
		}
		return decodeText
	}
}

func unquoted(decode decoder) decoder {
	return func(b *batch, v *change.Value) error {
		if v.Bytes[0] == '"' {
			v.Bytes = v.Bytes[1 : len(v.Bytes)-1]
		}
		if len(v.Bytes) == 0 || !isCount(v.Bytes) && string(v.Bytes) != "true" && string(v.Bytes) != "false" {
			return isNot("an integer")
		}
		return decode(b, v)
	}
}

// integerDecoder refuses a value that its type cannot hold, which shows that the message has an outdated type.
func integerDecoder(t change.Type) decoder {
	return func(_ *batch, v *change.Value) (err error) {
		if t.Kind == change.Uint {
			var unsigned uint64
			unsigned, err = strconv.ParseUint(string(v.Bytes), 10, t.Precision)
			v.Int = int64(unsigned)
		} else {
			v.Int, err = strconv.ParseInt(string(v.Bytes), 10, t.Precision)
		}
		if err != nil {
			return isNot("an integer that its type can hold")
		}
		return nil
	}
}

func decodeLatin1(b *batch, v *change.Value) error {
	if err := decodeText(b, v); err != nil {
		return err
	}
	grown, ok := kafkaconnect.AppendLatin1(b.Scratch, v.Bytes)
	if !ok || v.State == change.Raw {
		return isNot("bytes in ISO-8859-1")
	}
	v.Bytes = b.Keep(grown)
	return nil
}

// decodeUnpacked takes a UUID or an address only in its usual spelling.
func decodeUnpacked(b *batch, v *change.Value) error {
	if !consistsOf(v.Bytes, `"0123456789abcdefABCDEF-.:`) || !bytes.ContainsAny(v.Bytes, "-.:") {
		return isNot("a UUID or an address, since Canal garbles these types of MariaDB")
	}
	return decodeText(b, v)
}

// padded gives a BINARY(n) the zeros at its end, which the log leaves out.
func padded(length int, decode decoder) decoder {
	return func(b *batch, v *change.Value) error {
		err := decode(b, v)
		if err == nil && len(v.Bytes) < length {
			v.Bytes = b.Keep(append(append(b.Scratch, v.Bytes...), make([]byte, length-len(v.Bytes))...))
		}
		return err
	}
}

// decodeStoredGeometry reads MySQL's own form: the SRID, and then well-known binary.
func decodeStoredGeometry(b *batch, v *change.Value) error {
	if err := decodeLatin1(b, v); err != nil {
		return err
	}
	if len(v.Bytes) >= 4 {
		if grown, ok := geometry.AppendText(b.Scratch, uint32(cursor.Little(v.Bytes[:4])), v.Bytes[4:]); ok {
			v.Bytes = b.Keep(grown)
			return nil
		}
	}
	return isNot("a geometry as MySQL stores it")
}

// labelDecoder reads an ENUM's number, which counts from 1, or a SET's bits. It leaves any other text to asText.
func labelDecoder(t change.Type, asText decoder) decoder {
	labels := [][]byte{nil}
	for _, label := range t.Labels {
		labels = append(labels, []byte(label))
	}
	return func(b *batch, v *change.Value) error {
		digits := bytes.Trim(v.Bytes, `"`)
		if !isInteger(digits) {
			return asText(b, v)
		}
		number, err := strconv.ParseUint(string(digits), 10, 64)
		isEnum := t.Form == change.Enum
		if err != nil || isEnum && number >= uint64(len(labels)) || !isEnum && bits.Len64(number) >= len(labels) {
			return isNot("the number of one of its labels")
		}
		if isEnum {
			v.Bytes = labels[number]
			return nil
		}
		if *v, err = b.newList(bits.OnesCount64(number)); err != nil {
			return err
		}
		items := b.Items(v)
		for i := range items {
			items[i].Bytes = labels[1+bits.TrailingZeros64(number)]
			number &= number - 1
		}
		return nil
	}
}
