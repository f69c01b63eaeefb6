package parquetfile

import (
	"errors"
	"fmt"
	"math"
	"math/bits"
	"slices"
	"time"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"

	"github.com/plainrow/plainrow/change"
)

// storedField is a top-level field of a file's schema.
type storedField struct {
	// elements has the field and all that is in it.
	elements []format.SchemaElement
	// leaf is the number of its first column.
	leaf int
}

// storedFields returns the fields by their IDs, and the number of columns.
func storedFields(schema []format.SchemaElement) (fields map[int]storedField, leaves int, err error) {
	if len(schema) == 0 {
		return nil, 0, damaged("it has no schema")
	}
	fields = map[int]storedField{}
	rest := schema[1:]
	for range schema[0].NumChildren.V {
		field := storedField{leaf: leaves}
		length := 0
		for open := 1; open > 0; length++ {
			if length == len(rest) || rest[length].NumChildren.V < 0 {
				return nil, 0, damaged("its schema is cut short")
			}
			children := int(rest[length].NumChildren.V)
			if children == 0 {
				leaves++
			}
			open += children - 1
		}
		field.elements, rest = rest[:length], rest[length:]
		id := int(field.elements[0].FieldID)
		if _, taken := fields[id]; taken {
			return nil, 0, damaged("two columns have one ID")
		}
		if id != 0 {
			fields[id] = field
		}
	}
	if len(fields) == 0 {
		// Every value would be read as NULL.
		return nil, 0, errors.New("the columns of the Parquet file have no field IDs")
	}
	return fields, leaves, nil
}

// decoder sets v from a PLAIN value without its length, and reports whether the field's type holds it exactly.
type decoder func(v *change.Value, plain []byte, batch *change.Batch) bool

// decoderOf returns how to read the values of a column as a type, unless that could change them.
func decoderOf(stored *format.SchemaElement, t change.Type) (decoder, error) {
	physical := stored.Type.V
	isInteger := physical == format.Int32 || physical == format.Int64
	isBytes := physical == format.ByteArray || physical == format.FixedLenByteArray
	var decode decoder
	switch logical := logicalType(stored, t).(type) {
	case nil:
		decode = plainDecoder(physical, t)
	case *format.IntType:
		if isInteger && holdsInteger(t, logical) {
			decode = decodeInteger
		}
	case *format.StringType, *format.EnumType, *format.JsonType:
		if physical == format.ByteArray && (t.Kind == change.Text || t.Kind == change.JSON) {
			decode = decodeBytes
		}
	case *format.DateType:
		if physical == format.Int32 && t.Kind == change.Date {
			decode = decodeInteger
		}
	case *format.DecimalType:
		if holdsDecimal(t, logical) && (isInteger || isBytes) {
			decode = decimalDecoder(isInteger, t)
		}
	case *format.TimestampType:
		kind := change.DateTime
		if logical.IsAdjustedToUTC {
			kind = change.Instant
		}
		if physical == format.Int64 && t.Kind == kind && logical.Unit.Value != nil {
			decode = timestampDecoder(logical.Unit.Value.Duration())
		}
	}
	if decode == nil {
		return nil, fmt.Errorf("the Parquet file has another type: %s %s", physical, &stored.LogicalType)
	}
	return decode, nil
}

func holdsInteger(t change.Type, stored *format.IntType) bool {
	return t.Kind == change.Int && stored.IsSigned && int(stored.BitWidth) <= t.Precision
}

func holdsDecimal(t change.Type, stored *format.DecimalType) bool {
	return t.Kind == change.Decimal && int(stored.Scale) == t.Scale && int(stored.Precision) <= t.Precision
}

// logicalType also understands the annotations of old writers, which did not say whether a timestamp has a zone.
func logicalType(stored *format.SchemaElement, wanted change.Type) format.LogicalTypeValue {
	converted, annotated := stored.ConvertedType.Get()
	if stored.LogicalType.Value != nil || !annotated {
		return stored.LogicalType.Value
	}
	timestamp := &format.TimestampType{IsAdjustedToUTC: wanted.Kind == change.Instant}
	switch converted {
	case deprecated.UTF8, deprecated.Enum, deprecated.Json:
		return &format.StringType{}
	case deprecated.Date:
		return &format.DateType{}
	case deprecated.Decimal:
		return &format.DecimalType{Precision: stored.Precision.V, Scale: stored.Scale.V}
	case deprecated.Int8, deprecated.Int16, deprecated.Int32, deprecated.Int64:
		return &format.IntType{BitWidth: 8 << (converted - deprecated.Int8), IsSigned: true}
	case deprecated.TimestampMillis:
		timestamp.Unit.Value = &format.MilliSeconds{}
		return timestamp
	case deprecated.TimestampMicros:
		timestamp.Unit.Value = &format.MicroSeconds{}
		return timestamp
	default:
		return &format.NullType{} // which no field can be read from
	}
}

func plainDecoder(physical format.Type, t change.Type) decoder {
	switch {
	case physical == format.Boolean && t.Kind == change.Bool:
		return decodeBool
	case physical == format.Int32 && t.Kind == change.Int,
		physical == format.Int64 && t.Kind == change.Int && t.Precision == 64:
		return decodeInteger
	case physical == format.Float && t.Kind == change.Float32,
		physical == format.Float && t.Kind == change.Float64,
		physical == format.Double && t.Kind == change.Float64:
		return decodeFloat
	case physical == format.ByteArray && t.Kind == change.Text,
		physical == format.ByteArray && t.Kind == change.Binary,
		physical == format.FixedLenByteArray && t.Kind == change.Binary:
		return decodeBytes
	case physical == format.Int96 && t.Kind == change.DateTime,
		physical == format.Int96 && t.Kind == change.Instant:
		return decodeInt96
	}
	return nil
}

func decodeBool(v *change.Value, plain []byte, _ *change.Batch) bool {
	*v = change.Value{Int: int64(plain[0])}
	return plain[0] <= 1
}

func decodeInteger(v *change.Value, plain []byte, _ *change.Batch) bool {
	*v = change.Value{Int: integerOf(plain)}
	return true
}

func decodeFloat(v *change.Value, plain []byte, _ *change.Batch) bool {
	*v = change.FloatValue(floatOf(plain))
	return true
}

func decodeBytes(v *change.Value, plain []byte, _ *change.Batch) bool {
	v.Lend(plain)
	return true
}

func timestampDecoder(unit time.Duration) decoder {
	return func(v *change.Value, plain []byte, _ *change.Batch) bool {
		*v = Moment(integerOf(plain), unit)
		_, exact := Micros(v)
		return exact
	}
}

// Moment returns the DateTime or the Instant that is count units after 1970 began.
func Moment(count int64, unit time.Duration) change.Value {
	perSecond := int64(time.Second / unit)
	seconds, rest := count/perSecond, count%perSecond
	if rest < 0 {
		seconds--
		rest += perSecond
	}
	return change.Value{Int: seconds, Nanos: int32(rest * int64(unit))}
}

// decodeInt96 reads the nanoseconds of a day, and then the Julian day.
func decodeInt96(v *change.Value, plain []byte, _ *change.Batch) bool {
	const julianEpoch, secondsPerDay = 2_440_588, 86_400
	*v = Moment(integerOf(plain[:8]), time.Nanosecond)
	v.Int += (integerOf(plain[8:12]) - julianEpoch) * secondsPerDay
	_, exact := Micros(v)
	return exact
}

func decimalDecoder(isInteger bool, t change.Type) decoder {
	return func(v *change.Value, plain []byte, batch *change.Batch) bool {
		var high, low uint64
		if isInteger {
			number := integerOf(plain)
			high, low = uint64(number>>63), uint64(number)
		} else {
			var ok bool
			if high, low, ok = int128Of(plain); !ok {
				return false
			}
		}
		text, digits := appendDecimal(batch.Scratch, high, low, t.Scale)
		v.Lend(batch.Keep(text))
		return digits <= t.Precision
	}
}

// int128Of reads a big-endian number in two's complement.
func int128Of(number []byte) (high, low uint64, ok bool) {
	if len(number) == 0 {
		return 0, 0, false
	}
	sign := uint64(int8(number[0]) >> 7)
	high, low = sign, sign
	for _, b := range number {
		high = high<<8 | low>>56
		low = low<<8 | uint64(b)
	}
	for _, b := range number[:max(len(number)-16, 0)] {
		if b != byte(sign) {
			return 0, 0, false
		}
	}
	return high, low, high>>63 == sign>>63
}

// appendDecimal appends the text of an unscaled number, and returns how many digits that number has.
func appendDecimal(dst []byte, high, low uint64, scale int) (_ []byte, digits int) {
	if high > math.MaxInt64 {
		dst = append(dst, '-')
		var borrow uint64
		low, borrow = bits.Sub64(0, low, 0)
		high, _ = bits.Sub64(0, high, borrow)
	}
	start := len(dst)
	for place := 0; place <= scale || high|low != 0; place++ {
		if place == scale && scale > 0 {
			dst = append(dst, '.')
		}
		if high|low != 0 {
			digits++
		}
		var digit uint64
		if high == 0 {
			low, digit = low/10, low%10
		} else {
			low, digit = bits.Div64(high%10, low, 10)
			high /= 10
		}
		dst = append(dst, '0'+byte(digit))
	}
	slices.Reverse(dst[start:])
	return dst, digits
}
