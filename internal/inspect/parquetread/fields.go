package parquetread

import (
	"fmt"
	"math/big"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"
)

// field is a field of a file, or of a struct in it.
type field struct {
	name, typeName string
	// read takes it from a row, which has the values of each column.
	read func(row [][]parquet.Value) any
}

// convert makes a plain Go value of one that is not NULL.
type convert func(parquet.Value) any

// fieldsOf takes the root, or a struct in it. outer is the definition level of a field of it that is NULL.
func fieldsOf(parent *parquet.Column, outer int) ([]field, error) {
	var fields []field
	for _, column := range parent.Columns() {
		f, err := fieldOf(column, outer)
		if err != nil {
			return nil, err
		}
		fields = append(fields, f)
	}
	return fields, nil
}

// fieldOf takes the shapes that plainrow writes, in which all but a map's key may be NULL.
func fieldOf(column *parquet.Column, outer int) (field, error) {
	if outer == 0 && len(column.Columns()) > 1 {
		return structField(column)
	}
	f := field{name: column.Name()}
	depth := 0
	for !column.Leaf() {
		if len(column.Columns()) != 1 || !column.Columns()[0].Repeated() {
			return f, errForm
		}
		inner := column.Columns()[0].Columns()
		if len(inner) == 2 && depth == 0 {
			return mapField(f.name, inner[0].Index(), inner[1].Index()), nil
		}
		if len(inner) != 1 {
			return f, errForm
		}
		column = inner[0]
		f.typeName += "list of "
		depth++
	}
	typeName, plain := valueType(column.Type())
	if plain == nil || column.MaxDefinitionLevel() != outer+2*depth+1 {
		return f, errForm
	}
	f.typeName += typeName
	index := column.Index()
	f.read = func(row [][]parquet.Value) any { return nest(row[index], outer, 0, depth, plain) }
	return f, nil
}

func structField(column *parquet.Column) (field, error) {
	fields, err := fieldsOf(column, 1)
	first := column
	for !first.Leaf() {
		first = first.Columns()[0]
	}
	read := func(row [][]parquet.Value) any {
		if row[first.Index()][0].DefinitionLevel() == 0 {
			return nil
		}
		members := map[string]any{}
		for _, f := range fields {
			members[f.name] = f.read(row)
		}
		return members
	}
	return field{name: column.Name(), typeName: "struct", read: read}, err
}

// nest builds what is inside so many lists, of depth in all, from its values and their levels.
func nest(values []parquet.Value, outer, lists, depth int, plain convert) any {
	level := values[0].DefinitionLevel() - outer
	switch {
	case level == 2*lists:
		return nil
	case lists == depth:
		return plain(values[0])
	case level == 2*lists+1:
		return []any{}
	}
	var items []any
	start := 0
	for end := 1; end <= len(values); end++ {
		if end == len(values) || values[end].RepetitionLevel() == lists+1 {
			items = append(items, nest(values[start:end], outer, lists+1, depth, plain))
			start = end
		}
	}
	return items
}

func mapField(name string, keys, values int) field {
	read := func(row [][]parquet.Value) any {
		if row[keys][0].IsNull() {
			return nil
		}
		members := map[string]any{}
		for i, key := range row[keys] {
			members[string(key.ByteArray())] = string(row[values][i].ByteArray())
		}
		return members
	}
	return field{name: name, typeName: "map", read: read}
}

// valueType returns nil for a type that plainrow does not write.
func valueType(t parquet.Type) (name string, _ convert) {
	var logical format.LogicalTypeValue
	if annotation := t.LogicalType(); annotation != nil {
		logical = annotation.Value
	}
	switch logical := logical.(type) {
	case nil:
		return physicalType(t.Kind())
	case *format.StringType:
		return "string", asString
	case *format.JsonType:
		return "JSON", asString
	case *format.IntType:
		if !logical.IsSigned {
			return "", nil
		}
		_, plain := physicalType(t.Kind())
		return fmt.Sprint("int", logical.BitWidth), plain
	case *format.DecimalType:
		return fmt.Sprintf("decimal(%d,%d)", logical.Precision, logical.Scale), asDecimal(logical.Scale)
	case *format.DateType:
		return "date", func(v parquet.Value) any { return time.Unix(int64(v.Int32())*86400, 0) }
	case *format.TimestampType:
		if logical.Unit.Value.Duration() != time.Microsecond {
			return "", nil
		}
		name = "timestamp (local)"
		if logical.IsAdjustedToUTC {
			name = "timestamp (UTC)"
		}
		return name, func(v parquet.Value) any { return time.UnixMicro(v.Int64()) }
	}
	return "", nil
}

func physicalType(kind parquet.Kind) (string, convert) {
	switch kind {
	case parquet.Boolean:
		return "boolean", func(v parquet.Value) any { return v.Boolean() }
	case parquet.Int32:
		return "int32", func(v parquet.Value) any { return v.Int32() }
	case parquet.Int64:
		return "int64", func(v parquet.Value) any { return v.Int64() }
	case parquet.Float:
		return "float", func(v parquet.Value) any { return v.Float() }
	case parquet.Double:
		return "double", func(v parquet.Value) any { return v.Double() }
	case parquet.ByteArray:
		return "binary", func(v parquet.Value) any { return v.ByteArray() }
	default:
		return "", nil
	}
}

func asString(v parquet.Value) any { return string(v.ByteArray()) }

func asDecimal(scale int32) convert {
	unit := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(min(scale, 100))), nil)
	return func(v parquet.Value) any { return new(big.Rat).SetFrac(Unscaled(v), unit) }
}

// Unscaled returns the digits of a decimal. It is stored as an integer, or as big-endian bytes in two's complement.
func Unscaled(v parquet.Value) *big.Int {
	if v.Kind() == parquet.Int32 {
		return big.NewInt(int64(v.Int32()))
	}
	if v.Kind() == parquet.Int64 {
		return big.NewInt(v.Int64())
	}
	data := v.ByteArray()
	n := new(big.Int).SetBytes(data)
	if len(data) > 0 && data[0] >= 0x80 {
		n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(data))))
	}
	return n
}
