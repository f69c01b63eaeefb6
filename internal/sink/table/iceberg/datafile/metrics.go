package datafile

import (
	"encoding/binary"
	"math"
	"unicode/utf8"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/base/decimal"
	"github.com/plainrow/plainrow/internal/external/iceberg/catalog"
	"github.com/plainrow/plainrow/internal/format/parquetfile"
)

// Engines skip files by their metrics, so a wrong one loses rows. One that is left out only costs time.

// boundLength is the most characters or bytes in a bound, as is Iceberg's default.
const boundLength = 16

// metricsOf leaves lists out, since counts of their items say nothing of rows.
func metricsOf(fields []Field, columns []parquetfile.ColumnSummary, rows int64) []catalog.ColumnMetrics {
	all := make([]catalog.ColumnMetrics, 0, len(fields))
	for i, field := range fields {
		kind := field.Type.Kind
		if kind == change.Array {
			continue
		}
		column := &columns[i]
		metrics := catalog.ColumnMetrics{ID: field.ID, Size: column.Size, Values: rows, Nulls: column.Nulls}
		if kind == change.Float32 || kind == change.Float64 {
			metrics.NaNs = new(column.NaNs)
		}
		if column.Min.State == change.Present && column.Max.State == change.Present {
			metrics.Lower = lowerBound(&field.Type, column.Min)
			metrics.Upper = upperBound(&field.Type, column.Max)
		}
		all = append(all, metrics)
	}
	return all
}

func lowerBound(t *change.Type, least change.Value) []byte {
	switch t.Kind {
	case change.Float32, change.Float64:
		// Iceberg puts -0.0 before 0.0, and some engines take them for equal. This bound is right for both.
		if least.Float() == 0 {
			least = change.FloatValue(math.Copysign(0, -1))
		}
	case change.Text, change.Binary:
		least.Bytes = truncate(t.Kind, least.Bytes, boundLength)
	}
	return appendSingleValue([]byte{}, t, &least)
}

// upperBound returns nil if no short value is as large.
func upperBound(t *change.Type, greatest change.Value) []byte {
	switch t.Kind {
	case change.Float32, change.Float64:
		if greatest.Float() == 0 {
			greatest = change.FloatValue(0)
		}
	case change.Text, change.Binary:
		prefix := truncate(t.Kind, greatest.Bytes, boundLength)
		if len(prefix) == len(greatest.Bytes) {
			break
		}
		if t.Kind == change.Text {
			return textAfter(prefix)
		}
		return bytesAfter(prefix)
	}
	return appendSingleValue([]byte{}, t, &greatest)
}

// truncate keeps so many characters of a Text, or bytes of a Binary.
func truncate(kind change.Kind, value []byte, length int) []byte {
	if kind == change.Binary || len(value) <= length {
		return value[:min(len(value), length)]
	}
	end := 0
	for range length {
		_, size := utf8.DecodeRune(value[end:])
		end += size
	}
	return value[:end]
}

// textAfter returns a text above all that begin with a prefix, or nil.
func textAfter(prefix []byte) []byte {
	const lastBeforeSurrogates, firstAfterSurrogates = 0xd7ff, 0xe000
	if !utf8.Valid(prefix) {
		return nil
	}
	characters := []rune(string(prefix))
	for last := len(characters) - 1; last >= 0; last-- {
		switch characters[last] {
		case utf8.MaxRune:
			continue
		case lastBeforeSurrogates:
			characters[last] = firstAfterSurrogates
		default:
			characters[last]++
		}
		return []byte(string(characters[:last+1]))
	}
	return nil
}

// bytesAfter returns a value above all that begin with a prefix, or nil.
func bytesAfter(prefix []byte) []byte {
	for last := len(prefix) - 1; last >= 0; last-- {
		if prefix[last] < math.MaxUint8 {
			return append(prefix[:last:last], prefix[last]+1)
		}
	}
	return nil
}

// appendSingleValue appends the "binary single-value serialization" of Iceberg's specification.
func appendSingleValue(dst []byte, t *change.Type, value *change.Value) []byte {
	switch t.Kind {
	case change.Bool:
		return append(dst, byte(value.Int))
	case change.Int:
		if t.Precision == 32 {
			return binary.LittleEndian.AppendUint32(dst, uint32(value.Int))
		}
		return binary.LittleEndian.AppendUint64(dst, uint64(value.Int))
	case change.Date:
		return binary.LittleEndian.AppendUint32(dst, uint32(value.Int))
	case change.DateTime, change.Instant:
		micros := value.Int*1e6 + int64(value.Nanos)/1e3
		return binary.LittleEndian.AppendUint64(dst, uint64(micros))
	case change.Float32:
		return binary.LittleEndian.AppendUint32(dst, math.Float32bits(float32(value.Float())))
	case change.Float64:
		return binary.LittleEndian.AppendUint64(dst, math.Float64bits(value.Float()))
	case change.Decimal:
		high, low, _ := decimal.Int128(value.Bytes, t.Precision, t.Scale) // a Field's values fit it
		return decimal.AppendInt128(dst, high, low)
	default:
		return append(dst, value.Bytes...)
	}
}
