// Package parquetfile writes and reads Parquet files of the model's values.
//
// It takes the metadata, encodings and codecs from parquet-go, and lays out the pages itself. The library's
// rows cost an allocation or an interface call for each value, and its buffers are too large for wide tables.
package parquetfile

import (
	"fmt"
	"math"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/plainrow/plainrow/change"
)

const magic = "PAR1"

// dictionaryEncoding is the name that the first version of the format has for it. Spark writes that one too.
const dictionaryEncoding = format.PlainDictionary //nolint:staticcheck // every reader knows it

// Field is a column of a file. Iceberg uses these types, and a Present value must fit its own:
//
//	Bool, Float32, Float64, Text, Binary, Date
//	Int                  with Precision 32 or 64
//	Decimal              with a Precision from 1 to 38; Bytes has exactly Scale digits after the point
//	DateTime, Instant    with Scale 6; the microseconds fit an int64
//	Array                of one of those, whose items may be NULL
//
// A Writer also takes JSON, arrays of arrays, and Int with Precision 8 or 16.
type Field struct {
	// ID and ElementID are left out of the file if they are 0.
	ID, ElementID int
	Name          string
	Type          change.Type
	Required      bool
	// Part and Group are for a Writer only.
	Part MapPart
	// Group puts the field into a struct of that name, with its neighbours that have the same.
	// Where the struct is NULL, all their values are Missing.
	Group string
}

// MapPart makes a MAP of two neighbouring fields with one name: an Array of keys, and one of as many values.
type MapPart uint8

// The parts of a MAP. A key cannot be NULL.
const (
	MapKeys MapPart = iota + 1
	MapValues
)

// storage is how a value is laid out in a page, and how it sorts.
type storage uint8

const (
	asBool storage = iota + 1
	asInt32
	asInt64
	asFloat32
	asFloat64
	asMicros
	asDecimal32
	asDecimal64
	asDecimalFixed
	asBytes
)

// leaf is the part of a field that has values: the field itself, or the items of its innermost array.
type leaf struct {
	kind             change.Kind
	precision, scale int
	storage          storage
	// width is the bytes of a value, or 0 if each value has its length in front. A boolean takes a byte in memory.
	width   int
	element format.SchemaElement
}

func leafOf(t change.Type) (leaf, error) {
	l := leaf{kind: t.Kind, precision: t.Precision, scale: t.Scale}
	switch t.Kind {
	case change.Bool:
		l.store(asBool, format.Boolean, 1)
	case change.Int:
		return l, l.storeInteger()
	case change.Float32:
		l.store(asFloat32, format.Float, 4)
	case change.Float64:
		l.store(asFloat64, format.Double, 8)
	case change.Decimal:
		return l, l.storeDecimal()
	case change.Text:
		l.store(asBytes, format.ByteArray, 0)
		l.annotate(&format.StringType{}, deprecated.UTF8)
	case change.JSON:
		l.store(asBytes, format.ByteArray, 0)
		l.annotate(&format.JsonType{}, deprecated.Json)
	case change.Binary:
		l.store(asBytes, format.ByteArray, 0)
	case change.Date:
		l.store(asInt32, format.Int32, 4)
		l.annotate(&format.DateType{}, deprecated.Date)
	case change.DateTime, change.Instant:
		l.store(asMicros, format.Int64, 8)
		unit := format.TimeUnit{Value: &format.MicroSeconds{}}
		timestamp := &format.TimestampType{IsAdjustedToUTC: t.Kind == change.Instant, Unit: unit}
		l.annotate(timestamp, deprecated.TimestampMicros)
	default:
		return l, fmt.Errorf("values of kind %d have no Parquet type", t.Kind)
	}
	return l, nil
}

func (l *leaf) store(as storage, physical format.Type, width int) {
	l.storage = as
	l.width = width
	l.element.Type.Set(physical)
}

// annotate gives the type both ways, because old readers know only the second.
func (l *leaf) annotate(logical format.LogicalTypeValue, converted deprecated.ConvertedType) {
	l.element.LogicalType.Value = logical
	l.element.ConvertedType.Set(converted)
}

func (l *leaf) storeInteger() error {
	switch l.precision {
	case 64:
		l.store(asInt64, format.Int64, 8)
	case 32:
		l.store(asInt32, format.Int32, 4)
	case 16:
		l.store(asInt32, format.Int32, 4)
		l.annotate(&format.IntType{BitWidth: 16, IsSigned: true}, deprecated.Int16)
	case 8:
		l.store(asInt32, format.Int32, 4)
		l.annotate(&format.IntType{BitWidth: 8, IsSigned: true}, deprecated.Int8)
	default:
		return fmt.Errorf("integers of %d bits have no Parquet type", l.precision)
	}
	return nil
}

// storeDecimal chooses the physical type as the Iceberg specification does.
func (l *leaf) storeDecimal() error {
	switch {
	case !isStorableDecimal(l.precision, l.scale):
		return fmt.Errorf("decimal(%d,%d) has no Parquet type", l.precision, l.scale)
	case l.precision <= 9:
		l.store(asDecimal32, format.Int32, 4)
	case l.precision <= 18:
		l.store(asDecimal64, format.Int64, 8)
	default:
		signedBits := float64(l.precision)*math.Log2(10) + 1
		l.store(asDecimalFixed, format.FixedLenByteArray, int(math.Ceil(signedBits/8)))
		l.element.TypeLength.Set(int32(l.width))
	}
	l.element.Precision.Set(int32(l.precision))
	l.element.Scale.Set(int32(l.scale))
	l.annotate(&format.DecimalType{Precision: int32(l.precision), Scale: int32(l.scale)}, deprecated.Decimal)
	return nil
}

// innermost returns the type of the values, and how many arrays are around them.
func innermost(t change.Type) (_ change.Type, depth int) {
	for t.Kind == change.Array && t.Element != nil {
		t = *t.Element
		depth++
	}
	return t, depth
}

// elementsOf returns the schema of a field, from the outside in. An array has the three levels of a LIST.
func elementsOf(field Field, values format.SchemaElement, depth int) []format.SchemaElement {
	var elements []format.SchemaElement
	for range depth {
		list := format.SchemaElement{
			Name:           "element",
			RepetitionType: thrift.New(format.Optional),
			NumChildren:    thrift.New[int32](1),
			ConvertedType:  thrift.New(deprecated.List),
			LogicalType:    format.LogicalType{Value: &format.ListType{}},
		}
		repeated := format.SchemaElement{
			Name:           "list",
			RepetitionType: thrift.New(format.Repeated),
			NumChildren:    thrift.New[int32](1),
		}
		elements = append(elements, list, repeated)
	}
	values.Name = "element"
	values.FieldID = int32(field.ElementID)
	values.RepetitionType.Set(format.Optional)
	elements = append(elements, values)

	if field.Part != 0 {
		makeMap(elements, field.Part)
	}
	outer := &elements[0]
	outer.Name = field.Name
	outer.FieldID = int32(field.ID)
	if field.Required {
		outer.RepetitionType.Set(format.Required)
	}
	return elements
}

// groupElement begins the struct of a Field.Group.
func groupElement(name string) format.SchemaElement {
	return format.SchemaElement{
		Name:           name,
		RepetitionType: thrift.New(format.Optional),
		NumChildren:    thrift.New[int32](0),
	}
}

// makeMap turns the three levels of a LIST into those of one part of a MAP.
func makeMap(elements []format.SchemaElement, part MapPart) {
	outer, pair, values := &elements[0], &elements[1], &elements[2]
	outer.ConvertedType.Set(deprecated.Map)
	outer.LogicalType.Value = &format.MapType{}
	pair.Name = "key_value"
	pair.NumChildren.Set(2)
	values.Name = "value"
	if part == MapKeys {
		values.Name = "key"
		values.RepetitionType.Set(format.Required)
	}
}

// checkMaps fails unless each part of a MAP is beside the other.
func checkMaps(fields []Field) error {
	for i, field := range fields {
		other, wanted := i+1, MapValues
		switch field.Part {
		case MapKeys:
		case MapValues:
			other, wanted = i-1, MapKeys
		default:
			continue
		}
		_, depth := innermost(field.Type)
		isPaired := other >= 0 && other < len(fields) && fields[other].Part == wanted
		if depth != 1 || !isPaired || fields[other].Name != field.Name || fields[other].Required != field.Required {
			return fmt.Errorf("column %s is not a whole map", field.Name)
		}
	}
	return nil
}
