package kafkaconnect

import (
	"encoding/base64"
	"encoding/binary"
	"errors"
	"math"
	"strconv"
	"unicode/utf8"

	"github.com/plainrow/plainrow/internal/base/rawjson"
)

// mostAvroGrowth bounds the JSON for each byte of Avro, since an array of nulls takes no bytes for its items.
const mostAvroGrowth = 256

var (
	errNotOfSchema  = errors.New("the Avro does not fit its schema")
	errAvroNotUTF8  = errors.New("a string in the Avro is not UTF-8")
	errAvroTooLarge = errors.New("the Avro stands for JSON of more than 256 times its size")
)

// AppendJSON appends the value that data holds, which must hold nothing else.
func (a *Avro) AppendJSON(dst, data []byte) ([]byte, error) {
	r := avroReader{rest: data, out: dst, most: len(dst) + 2*len(a.Schema) + mostAvroGrowth*len(data)}
	r.value(a.root)
	if r.err == nil && len(r.rest) > 0 {
		return dst, errNotOfSchema
	}
	return r.out, r.err
}

// avroReader reads nothing more after its first error.
type avroReader struct {
	rest, out []byte
	most      int
	err       error
}

func (r *avroReader) fail(err error) {
	if r.err == nil {
		r.err, r.rest = err, nil
	}
}

func (r *avroReader) long() int64 {
	n, size := binary.Varint(r.rest)
	if size <= 0 {
		r.fail(errNotOfSchema)
		return 0
	}
	r.rest = r.rest[size:]
	return n
}

func (r *avroReader) take(n int64) []byte {
	if n < 0 || n > int64(len(r.rest)) {
		r.fail(errNotOfSchema)
		return nil
	}
	taken := r.rest[:n]
	r.rest = r.rest[n:]
	return taken
}

// choice reads an index below count.
func (r *avroReader) choice(count int) (index int64, ok bool) {
	index = r.long()
	if index < 0 || index >= int64(count) {
		r.fail(errNotOfSchema)
	}
	return index, r.err == nil
}

func (r *avroReader) value(t *avroType) {
	if len(r.out) > r.most {
		r.fail(errAvroTooLarge)
	}
	if r.err != nil {
		return
	}
	switch t.kind {
	case "null":
		r.out = append(r.out, "null"...)
	case "boolean":
		r.boolean()
	case "int", "long":
		r.out = strconv.AppendInt(r.out, r.long(), 10)
	case "float":
		if data := r.take(4); r.err == nil {
			r.float(float64(math.Float32frombits(binary.LittleEndian.Uint32(data))), 32)
		}
	case "double":
		if data := r.take(8); r.err == nil {
			r.float(math.Float64frombits(binary.LittleEndian.Uint64(data)), 64)
		}
	case "bytes":
		r.out = AppendBase64(r.out, r.take(r.long()))
	case "fixed":
		r.out = AppendBase64(r.out, r.take(int64(t.size)))
	case "string":
		r.text()
	case "enum":
		if i, ok := r.choice(len(t.texts)); ok {
			r.out = append(r.out, t.texts[i]...)
		}
	case "union":
		if i, ok := r.choice(len(t.parts)); ok {
			r.value(t.parts[i])
		}
	case "record":
		start := len(r.out)
		for i, field := range t.parts {
			r.out = append(r.out, t.texts[i]...)
			r.value(field)
		}
		r.enclose(start, '{', '}')
	default:
		r.blocks(t)
	}
}

func (r *avroReader) boolean() {
	data := r.take(1)
	if r.err != nil || data[0] > 1 {
		r.fail(errNotOfSchema)
		return
	}
	r.out = strconv.AppendBool(r.out, data[0] == 1)
}

func (r *avroReader) float(f float64, bits int) {
	switch {
	case math.IsNaN(f):
		r.out = append(r.out, `"NaN"`...)
	case math.IsInf(f, 1):
		r.out = append(r.out, `"Infinity"`...)
	case math.IsInf(f, -1):
		r.out = append(r.out, `"-Infinity"`...)
	default:
		r.out = strconv.AppendFloat(r.out, f, 'g', -1, bits)
	}
}

func (r *avroReader) text() {
	text := r.take(r.long())
	if !utf8.Valid(text) {
		r.fail(errAvroNotUTF8)
		return
	}
	r.out = rawjson.AppendString(r.out, text)
}

// blocks reads an array or a map.
func (r *avroReader) blocks(t *avroType) {
	start, isMap := len(r.out), t.kind == "map"
	for count := r.long(); count != 0; count = r.long() {
		if count < 0 {
			count = -count
			r.long() // the block's size
		}
		for ; count > 0 && r.err == nil; count-- {
			r.out = append(r.out, ',')
			if isMap {
				r.text()
				r.out = append(r.out, ':')
			}
			r.value(t.parts[0])
		}
	}
	if isMap {
		r.enclose(start, '{', '}')
	} else {
		r.enclose(start, '[', ']')
	}
}

// enclose ends the items from start on, each of which has a comma before it.
func (r *avroReader) enclose(start int, opener, closer byte) {
	if len(r.out) == start {
		r.out = append(r.out, ',')
	}
	r.out[start] = opener
	r.out = append(r.out, closer)
}

// AppendBase64 appends bytes as the JSON converter spells them.
func AppendBase64(dst, data []byte) []byte {
	return append(base64.StdEncoding.AppendEncode(append(dst, '"'), data), '"')
}

// AppendLatin1 appends the bytes that a text stands for, one for each character, as in Avro's JSON and in Canal's.
func AppendLatin1(dst, text []byte) (_ []byte, ok bool) {
	for len(text) > 0 {
		r, size := utf8.DecodeRune(text)
		if r > math.MaxUint8 {
			return dst, false
		}
		dst, text = append(dst, byte(r)), text[size:]
	}
	return dst, true
}
