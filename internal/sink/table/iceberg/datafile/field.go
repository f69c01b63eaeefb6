// Package datafile writes and reads the Parquet files of an Iceberg table, and says in which partition a row belongs.
package datafile

import (
	"fmt"

	"github.com/apache/iceberg-go"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/format/parquetfile"
)

// Field has one of the types that parquetfile lists for Iceberg.
type Field = parquetfile.Field

// FieldOf fails for a type that a Field cannot have.
func FieldOf(field iceberg.NestedField) (Field, error) {
	result := Field{ID: field.ID, Name: field.Name, Required: field.Required}
	var isKnown bool
	if list, isList := field.Type.(*iceberg.ListType); isList {
		var element change.Type
		element, isKnown = modelType(list.Element)
		isKnown = isKnown && !list.ElementRequired
		result.Type = change.Type{Kind: change.Array, Element: &element}
		result.ElementID = list.ElementID
	} else {
		result.Type, isKnown = modelType(field.Type)
	}
	if !isKnown {
		return Field{}, fmt.Errorf("the column %s has the type %s, which plainrow cannot write", field.Name, field.Type)
	}
	return result, nil
}

func modelType(primitive iceberg.Type) (_ change.Type, isKnown bool) {
	switch t := primitive.(type) {
	case iceberg.BooleanType:
		return change.Type{Kind: change.Bool}, true
	case iceberg.Int32Type:
		return change.Type{Kind: change.Int, Precision: 32}, true
	case iceberg.Int64Type:
		return change.Type{Kind: change.Int, Precision: 64}, true
	case iceberg.Float32Type:
		return change.Type{Kind: change.Float32}, true
	case iceberg.Float64Type:
		return change.Type{Kind: change.Float64}, true
	case iceberg.DecimalType:
		return change.Type{Kind: change.Decimal, Precision: t.Precision(), Scale: t.Scale()}, true
	case iceberg.StringType:
		return change.Type{Kind: change.Text}, true
	case iceberg.BinaryType:
		return change.Type{Kind: change.Binary}, true
	case iceberg.DateType:
		return change.Type{Kind: change.Date}, true
	case iceberg.TimestampType:
		return change.Type{Kind: change.DateTime, Scale: 6}, true
	case iceberg.TimestampTzType:
		return change.Type{Kind: change.Instant, Scale: 6}, true
	}
	return change.Type{}, false
}

// TypeOf is the reverse of FieldOf.
func TypeOf(field Field) iceberg.Type {
	switch t := field.Type; t.Kind {
	case change.Bool:
		return iceberg.BooleanType{}
	case change.Int:
		if t.Precision == 32 {
			return iceberg.Int32Type{}
		}
		return iceberg.Int64Type{}
	case change.Float32:
		return iceberg.Float32Type{}
	case change.Float64:
		return iceberg.Float64Type{}
	case change.Decimal:
		return iceberg.DecimalTypeOf(t.Precision, t.Scale)
	case change.Text:
		return iceberg.StringType{}
	case change.Binary:
		return iceberg.BinaryType{}
	case change.Date:
		return iceberg.DateType{}
	case change.DateTime:
		return iceberg.TimestampType{}
	case change.Instant:
		return iceberg.TimestampTzType{}
	case change.Array:
		return &iceberg.ListType{ElementID: field.ElementID, Element: TypeOf(Field{Type: *t.Element})}
	}
	panic(fmt.Sprintf("the field %s is of kind %d, which Iceberg does not have", field.Name, field.Type.Kind))
}
