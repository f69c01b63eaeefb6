package parquetfile

import (
	"encoding/binary"
	"math"

	"github.com/parquet-go/parquet-go/format"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/base/decimal"
)

// column takes the values of one field.
type column struct {
	// values is in the PLAIN encoding. With the levels, it is the page that is being filled.
	// A required field of no array has no definitions, and only an array has repetitions.
	values, definitions, repetitions []byte
	// depth is the number of arrays around a value, and defined the definition level of a value that is not NULL.
	depth, defined byte
	// outer is the definition level of a field that is NULL: 1 inside a struct, and else 0.
	outer    byte
	required bool
	leaf

	path  []string
	chunk chunk
	// total and size are those of the row groups that are written.
	total statistics
	size  int64
}

func (c *column) define(field Field) ([]format.SchemaElement, error) {
	valueType, depth := innermost(field.Type)
	var err error
	if c.leaf, err = leafOf(valueType); err != nil {
		return nil, err
	}
	c.depth = byte(depth)
	c.required = field.Required
	if field.Group != "" {
		c.outer = 1
		c.path = []string{field.Group}
	}
	c.defined = c.outer + 2*c.depth
	if !field.Required {
		c.defined++
	}
	if field.Part == MapKeys {
		c.defined--
	}
	elements := elementsOf(field, c.element, depth)
	for i := range elements {
		c.path = append(c.path, elements[i].Name)
	}
	return elements, nil
}

// add reports whether the column holds the value exactly.
func (c *column) add(batch *change.Batch, v *change.Value) bool {
	switch {
	case v.State == change.Present && c.depth == 0:
		if c.defined > 0 {
			c.definitions = append(c.definitions, c.defined)
		}
		return c.addPresent(v)
	case v.State == change.Null && !c.required:
		c.addNull(c.outer)
		return true
	case v.State == change.Missing && c.outer > 0:
		c.addNull(0)
		return true
	case v.State == change.List && c.depth > 0:
		return c.addList(batch, v, 1, 0)
	}
	return false
}

func (c *column) addNull(definition byte) {
	c.definitions = append(c.definitions, definition)
	if c.depth > 0 {
		c.repetitions = append(c.repetitions, 0)
	}
}

// addList adds an array at some depth, from 1. Its first entry gets the given repetition level.
func (c *column) addList(batch *change.Batch, list *change.Value, depth, repetition byte) bool {
	empty := c.outer + 2*depth - 1
	if c.required {
		empty--
	}
	items := batch.Items(list)
	if len(items) == 0 {
		c.addLevels(empty, repetition)
	}
	for i := range items {
		item := &items[i]
		fits := true
		switch {
		case item.State == change.Null && empty+1 < c.defined:
			c.addLevels(empty+1, repetition)
		case item.State == change.List && depth < c.depth:
			fits = c.addList(batch, item, depth+1, repetition)
		case item.State == change.Present && depth == c.depth:
			c.addLevels(c.defined, repetition)
			fits = c.addPresent(item)
		default:
			fits = false
		}
		if !fits {
			return false
		}
		repetition = depth
	}
	return true
}

func (c *column) addLevels(definition, repetition byte) {
	c.definitions = append(c.definitions, definition)
	c.repetitions = append(c.repetitions, repetition)
}

func (c *column) addPresent(v *change.Value) bool {
	switch c.storage {
	case asBytes:
		c.values = append(binary.LittleEndian.AppendUint32(c.values, uint32(len(v.Bytes))), v.Bytes...)
	case asInt64, asFloat64:
		c.values = binary.LittleEndian.AppendUint64(c.values, uint64(v.Int))
	case asInt32:
		c.values = binary.LittleEndian.AppendUint32(c.values, uint32(v.Int))
		return v.Int == int64(int32(v.Int))
	case asFloat32:
		c.values = binary.LittleEndian.AppendUint32(c.values, math.Float32bits(float32(v.Float())))
	case asBool:
		c.values = append(c.values, byte(v.Int&1))
	case asMicros:
		micros, fits := Micros(v)
		c.values = binary.LittleEndian.AppendUint64(c.values, uint64(micros))
		return fits
	default:
		return c.addDecimal(v.Bytes)
	}
	return true
}

// Micros returns a DateTime or an Instant as microseconds since 1970, and whether that is exact.
func Micros(v *change.Value) (micros int64, exact bool) {
	const safeSeconds = math.MaxInt64/1_000_000 - 3
	fraction := int64(v.Nanos) / 1e3
	micros = v.Int*1e6 + fraction
	exact = v.Nanos%1e3 == 0
	if v.Int > safeSeconds || v.Int < -safeSeconds {
		// An overflow this close to the limit changes the sign.
		near := v.Int <= safeSeconds+10 && v.Int >= -safeSeconds-10
		exact = exact && near && (micros < 0) == (v.Int < 0)
	}
	return micros, exact
}

func (c *column) addDecimal(text []byte) bool {
	short, fits := shortDecimal(text, c.precision, c.scale)
	high, low := uint64(short>>63), uint64(short)
	if !fits {
		if len(text) == 0 {
			return false
		}
		high, low, fits = decimal.Int128(text, c.precision, c.scale)
	}
	switch c.storage {
	case asDecimal32:
		c.values = binary.LittleEndian.AppendUint32(c.values, uint32(low))
	case asDecimal64:
		c.values = binary.LittleEndian.AppendUint64(c.values, low)
	default:
		var whole [16]byte
		binary.BigEndian.PutUint64(whole[:8], high)
		binary.BigEndian.PutUint64(whole[8:], low)
		c.values = append(c.values, whole[16-c.width:]...)
	}
	return fits
}

// shortDecimal is a quicker decimal.Int128 for the usual text, whose length shows that it fits the type and an int64.
func shortDecimal(text []byte, precision, scale int) (unscaled int64, ok bool) {
	isNegative := len(text) > 0 && text[0] == '-'
	if isNegative {
		text = text[1:]
	}
	whole, fraction := text, text[:0]
	if scale > 0 {
		point := len(text) - scale - 1
		if point < 0 || text[point] != '.' {
			return 0, false
		}
		whole, fraction = text[:point], text[point+1:]
	}
	if len(whole) == 0 || len(whole)+scale > min(precision, 18) {
		return 0, false
	}
	for _, digit := range whole {
		if digit == '.' {
			return 0, false
		}
		unscaled = unscaled*10 + int64(digit-'0')
	}
	for _, digit := range fraction {
		unscaled = unscaled*10 + int64(digit-'0')
	}
	if isNegative {
		return -unscaled, true
	}
	return unscaled, true
}

// emptyPage keeps the buffers, unless a large value has inflated them.
func (c *column) emptyPage() {
	used := len(c.values) + len(c.definitions)
	if cap(c.values)+cap(c.definitions) > min(4*used+1024, 2*mostPagesBytes) {
		c.release()
		return
	}
	c.values = c.values[:0]
	c.definitions = c.definitions[:0]
	c.repetitions = c.repetitions[:0]
}

func (c *column) release() {
	c.values, c.definitions, c.repetitions = nil, nil, nil
}

// nextBytes splits the first value from PLAIN byte arrays that are known to be whole.
func nextBytes(values []byte) (first, rest []byte) {
	end := 4 + int(binary.LittleEndian.Uint32(values))
	return values[4:end], values[end:]
}
