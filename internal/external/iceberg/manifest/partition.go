package manifest

import (
	"encoding/hex"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/apache/iceberg-go"
	"github.com/google/uuid"
)

// null is the text of a partition value that is NULL.
const null = "null"

// unreadable is the text of a value of any other type. Values and parseValue refuse it.
const unreadable = "?"

// FormatValues spells the values of a partition, with commas between. The text is stored. It stays the same when
// an int becomes a long, a float a double, or a decimal gets more digits.
func FormatValues(values []any) string {
	texts := make([]string, len(values))
	for i, value := range values {
		texts[i] = formatValue(value)
	}
	return strings.Join(texts, ",")
}

func formatValue(value any) string {
	switch v := value.(type) {
	case nil:
		return null
	case iceberg.Decimal:
		unscaled, _ := iceberg.DecimalLiteral(v).MarshalBinary()
		return formatValue(unscaled)
	case iceberg.Literal:
		return formatValue(v.Any())
	case bool:
		return strconv.FormatBool(v)
	case int32:
		return formatValue(int64(v))
	case iceberg.Date:
		return formatValue(int64(v))
	case iceberg.Time:
		return formatValue(int64(v))
	case iceberg.Timestamp:
		return formatValue(int64(v))
	case time.Time:
		return formatValue(v.UnixMicro())
	case int64:
		return strconv.FormatInt(v, 10)
	case float32:
		return formatValue(float64(v))
	case float64:
		return strconv.FormatFloat(v, 'g', -1, 64)
	case string:
		return formatValue([]byte(v))
	case uuid.UUID:
		return formatValue(v[:])
	case [16]byte:
		return formatValue(v[:])
	case []byte:
		return "x" + hex.EncodeToString(v)
	}
	return unreadable
}

// parseValues returns the values by the IDs of the partition's fields.
func parseValues(text string, fields []iceberg.NestedField) (map[int]any, error) {
	var texts []string
	if text != "" {
		texts = strings.Split(text, ",")
	}
	if len(texts) != len(fields) {
		return nil, fmt.Errorf("a partition has %d values for %d fields", len(texts), len(fields))
	}
	values := make(map[int]any, len(fields))
	for i, field := range fields {
		value, isValid := parseValue(texts[i], field.Type)
		if !isValid {
			return nil, fmt.Errorf("a value of the partition field %s is not of the type %s", field.Name, field.Type)
		}
		values[field.ID] = value
	}
	return values, nil
}

func parseValue(text string, kind iceberg.Type) (value any, isValid bool) {
	if text == null {
		return nil, true
	}
	switch kind.(type) {
	case iceberg.BooleanType:
		return text == "true", text == "true" || text == "false"
	case iceberg.Int32Type, iceberg.DateType:
		n, err := strconv.ParseInt(text, 10, 32)
		return int32(n), err == nil
	case iceberg.Int64Type, iceberg.TimeType, iceberg.TimestampType, iceberg.TimestampTzType:
		n, err := strconv.ParseInt(text, 10, 64)
		return n, err == nil
	case iceberg.Float32Type:
		f, err := strconv.ParseFloat(text, 64)
		return float32(f), err == nil && (float64(float32(f)) == f || math.IsNaN(f))
	case iceberg.Float64Type:
		f, err := strconv.ParseFloat(text, 64)
		return f, err == nil
	}
	digits, isBytes := strings.CutPrefix(text, "x")
	data, err := hex.DecodeString(digits)
	if !isBytes || err != nil {
		return nil, false
	}
	return parseBytes(data, kind)
}

func parseBytes(data []byte, kind iceberg.Type) (value any, isValid bool) {
	switch kind := kind.(type) {
	case iceberg.StringType:
		return string(data), true
	case iceberg.BinaryType:
		return data, true
	case iceberg.FixedType:
		return data, len(data) == kind.Len()
	case iceberg.UUIDType:
		id, err := uuid.FromBytes(data)
		return id, err == nil
	case iceberg.DecimalType:
		if len(data) > 16 || len(data) == 16 && data[0] == 0x80 {
			return nil, false // more than 38 digits
		}
		number := iceberg.DecimalLiteral{Scale: kind.Scale()}
		err := number.UnmarshalBinary(data)
		return number, err == nil
	}
	return nil, false
}
