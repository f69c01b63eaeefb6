package debezium

import (
	"encoding/json"
	"slices"
	"strconv"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/base/rawjson"
	"github.com/plainrow/plainrow/internal/external/kafkaconnect"
)

// definitionEncoder writes schema change events. They are rare, so it builds them as values.
type definitionEncoder struct{ *Format }

type tableChange struct {
	Type  string           `json:"type"`
	ID    string           `json:"id"`
	Table *tableDefinition `json:"table"`
}

type tableDefinition struct {
	Key     []string           `json:"primaryKeyColumnNames"`
	Columns []columnDefinition `json:"columns"`
}

type columnDefinition struct {
	Name     string   `json:"name"`
	JDBCType int      `json:"jdbcType"`
	TypeName string   `json:"typeName"`
	Length   *int     `json:"length"`
	Scale    *int     `json:"scale"`
	Position int      `json:"position"`
	Comment  string   `json:"comment,omitempty"`
	Labels   []string `json:"enumValues"`
}

type jdbcType struct {
	code int
	name string
}

var (
	integerTypes = map[int]jdbcType{8: {5, "TINYINT"}, 16: {5, "SMALLINT"}, 24: {4, "MEDIUMINT"}, 32: {4, "INT"}, 64: {-5, "BIGINT"}}
	formTypes    = map[change.Form]jdbcType{
		change.Enum: {1, "ENUM"}, change.Set: {1, "SET"}, change.Year: {4, "YEAR"}, change.Bits: {-7, "BIT"}, change.UUID: {1111, "UUID"},
		change.Point: {1111, "POINT"}, change.Geometry: {1111, "GEOMETRY"}, change.Vector: {1111, "VECTOR"},
	}
	kindTypes = map[change.Kind]jdbcType{
		change.Float32: {6, "FLOAT"}, change.Float64: {8, "DOUBLE"}, change.Decimal: {3, "DECIMAL"}, change.Text: {12, "VARCHAR"}, change.Binary: {-3, "VARBINARY"},
		change.JSON: {1111, "JSON"}, change.Date: {91, "DATE"}, change.Time: {92, "TIME"}, change.DateTime: {93, "DATETIME"}, change.Instant: {2014, "TIMESTAMP"},
	}
)

func define(table *change.Table) *tableDefinition {
	if table.Columns == nil {
		return nil
	}
	d := &tableDefinition{Key: []string{}}
	for _, i := range table.Key {
		d.Key = append(d.Key, table.Columns[i].Name)
	}
	for i, c := range table.Columns {
		t, known := formTypes[c.Type.Form]
		if !known {
			t, known = kindTypes[c.Type.Kind]
		}
		if !known {
			if t = integerTypes[c.Type.Precision]; c.Type.Kind == change.Uint {
				t.name += " UNSIGNED"
			}
		}
		column := columnDefinition{Name: c.Name, JDBCType: t.code, TypeName: t.name, Position: i + 1, Comment: c.Comment, Labels: c.Type.Labels}
		if c.Type.Kind == change.Decimal {
			column.Length, column.Scale = &c.Type.Precision, &c.Type.Scale
		}
		d.Columns = append(d.Columns, column)
	}
	return d
}

func definitionSchema(system string) kafkaconnect.Node {
	array := func(field string, items kafkaconnect.Node) kafkaconnect.Node {
		return kafkaconnect.Node{Type: "array", Items: &items, Optional: true, Field: field}
	}
	column := kafkaconnect.Node{Type: "struct", Name: "io.debezium.connector.schema.Column", Version: 1, Fields: append(
		kafkaconnect.Fields("name:string jdbcType:int32 typeName:string length:int32? scale:int32? position:int32 comment:string?"), array("enumValues", kafkaconnect.Node{Type: "string"}))}
	table := kafkaconnect.Node{Type: "struct", Optional: true, Name: "io.debezium.connector.schema.Table", Version: 1, Field: "table",
		Fields: []kafkaconnect.Node{array("primaryKeyColumnNames", kafkaconnect.Node{Type: "string"}), array("columns", column)}}
	changed := kafkaconnect.Node{Type: "struct", Name: "io.debezium.connector.schema.Change", Version: 1, Fields: append(kafkaconnect.Fields("type:string id:string"), table)}
	return kafkaconnect.Node{Type: "struct", Name: "io.debezium.connector." + system + ".SchemaChangeValue", Version: 1, Fields: slices.Concat(
		[]kafkaconnect.Node{kafkaconnect.Source(system)}, kafkaconnect.Fields("ts_ms:int64 databaseName:string? schemaName:string? ddl:string?"), []kafkaconnect.Node{array("tableChanges", changed)})}
}

func (e definitionEncoder) appendKey(dst []byte, _ *change.Batch, c *change.Change) []byte {
	var schema []byte
	if e.IncludeSchema {
		schema = wrapper(kafkaconnect.Node{Type: "struct", Fields: kafkaconnect.Fields("databaseName:string"), Name: "io.debezium.connector." + c.Table.System + ".SchemaChangeKey", Version: 1})
	}
	return closeWrapper(slices.Concat(dst, schema, []byte(`{"databaseName":`), rawjson.Quote(c.Table.Database), []byte("}")), schema)
}

func (e definitionEncoder) appendValue(dst []byte, batch *change.Batch, c *change.Change) []byte {
	var valueSchema []byte
	d, database := c.Origin.Definition, rawjson.Quote(c.Table.Database)
	if e.IncludeSchema {
		valueSchema = wrapper(definitionSchema(c.Table.System))
	}
	if dst = append(dst, valueSchema...); d.Event != nil {
		return closeWrapper(rawjson.AppendCompact(dst, d.Event), valueSchema)
	}
	changes, _ := json.Marshal([]tableChange{{d.Action, strconv.Quote(d.Table.Database) + "." + strconv.Quote(d.Table.Name), define(d.Table)}}) // it cannot fail
	dst = e.sourceBlock(d.Table).append(append(dst, `{"source":`...), batch, c)
	dst = strconv.AppendInt(append(dst, `,"ts_ms":`...), batch.Handled(c), 10)
	dst = append(append(append(dst, `,"databaseName":`...), database...), `,"schemaName":null,"ddl":`...)
	dst = append(append(append(dst, rawjson.Quote(d.Statement)...), `,"tableChanges":`...), changes...)
	return closeWrapper(append(dst, '}'), valueSchema)
}
