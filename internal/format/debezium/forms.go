package debezium

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"strconv"
	"time"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/base/calendar"
	"github.com/plainrow/plainrow/internal/base/geometry"
	"github.com/plainrow/plainrow/internal/base/rawjson"
	"github.com/plainrow/plainrow/internal/external/kafkaconnect"
	"github.com/plainrow/plainrow/internal/format/jsonvalue"
)

func formAppender(t change.Type) appender {
	switch {
	case t.Form == change.Set:
		return appendSet
	case t.Form == change.Bits && t.Kind == change.Uint:
		return func(dst []byte, _ *change.Batch, v *change.Value) ([]byte, fit) {
			var bytes [8]byte
			binary.LittleEndian.PutUint64(bytes[:], uint64(v.Int))
			return appendBase64(dst, bytes[:(t.Precision+7)/8]), exact
		}
	case t.Form == change.Bits && t.Kind == change.Text:
		return bitTextAppender(t.Precision)
	case t.Form == change.Point, t.Form == change.Geometry:
		return geometryAppender(t.Form == change.Point)
	case t.Form == change.ZonedTime:
		return appendZonedTime
	case t.Form == change.Interval:
		return func(dst []byte, _ *change.Batch, v *change.Value) ([]byte, fit) {
			micros, isExact, ok := kafkaconnect.IntervalMicros(v.Bytes)
			if ok && !isExact {
				return strconv.AppendInt(dst, micros, 10), approximate
			}
			return strconv.AppendInt(dst, micros, 10), fitIf(ok)
		}
	}
	return nil
}

func appendBase64(dst, data []byte) []byte {
	return append(base64.StdEncoding.AppendEncode(append(dst, '"'), data), '"')
}

func appendSet(dst []byte, batch *change.Batch, v *change.Value) ([]byte, fit) {
	joined := jsonvalue.AppendLabels(batch.Scratch, batch, v)
	return rawjson.AppendString(dst, batch.Keep(joined)), exact
}

// bitTextAppender writes the bits as a little-endian number, which cannot show leading zeros
// unless the length is fixed.
func bitTextAppender(length int) appender {
	return func(dst []byte, _ *change.Batch, v *change.Value) ([]byte, fit) {
		if length == 1 {
			return strconv.AppendBool(dst, string(v.Bytes) == "1"), fitIf(len(v.Bytes) == 1)
		}
		number := make([]byte, (len(v.Bytes)+7)/8)
		for i := range v.Bytes {
			number[i/8] |= v.Bytes[len(v.Bytes)-1-i] & 1 << (i % 8)
		}
		dst = appendBase64(dst, bytes.TrimRight(number, "\x00"))
		if len(v.Bytes) != length && !bytes.HasPrefix(v.Bytes, []byte("1")) {
			return dst, approximate
		}
		return dst, exact
	}
}

func geometryAppender(isPoint bool) appender {
	// A point's well-known binary is a byte order, a type, and two doubles.
	const xAt, yAt, pointSize = 5, 13, 21
	appendDouble := jsonvalue.Style{}.Appender(change.Type{Kind: change.Float64})
	return func(dst []byte, _ *change.Batch, v *change.Value) ([]byte, fit) {
		srid, data := geometry.Binary(v.Bytes)
		if isPoint && len(data) != pointSize {
			return dst, unfit
		}
		dst = append(dst, '{')
		if isPoint {
			x := change.Value{Int: int64(binary.LittleEndian.Uint64(data[xAt:]))}
			y := change.Value{Int: int64(binary.LittleEndian.Uint64(data[yAt:]))}
			dst = appendDouble(append(dst, `"x":`...), nil, &x)
			dst = appendDouble(append(dst, `,"y":`...), nil, &y)
			dst = append(dst, ',')
		}
		dst = appendBase64(append(dst, `"wkb":`...), data)
		dst = append(dst, `,"srid":`...)
		if srid == 0 {
			dst = append(dst, "null"...)
		} else {
			dst = strconv.AppendInt(dst, int64(int32(srid)), 10)
		}
		if !isPoint {
			dst = append(dst, `,"extensions":null`...)
		}
		return append(dst, '}'), exact
	}
}

// appendZonedTime moves the time to UTC, which loses its offset.
func appendZonedTime(dst []byte, _ *change.Batch, v *change.Value) ([]byte, fit) {
	t, err := time.Parse("15:04:05Z07:00", string(v.Bytes))
	if err != nil {
		return dst, unfit
	}
	hour, minute, second := t.UTC().Clock()
	nanos := int64(hour*3600+minute*60+second)*1e9 + int64(t.Nanosecond())
	dst = calendar.AppendTime(append(dst, '"'), nanos, 9)
	dst = bytes.TrimSuffix(bytes.TrimRight(dst, "0"), []byte("."))
	dst = append(dst, 'Z', '"')
	if _, offset := t.Zone(); offset != 0 {
		return dst, approximate
	}
	return dst, exact
}
