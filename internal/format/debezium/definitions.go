package debezium

import (
	"encoding/json"
	"fmt"
	"strconv"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/base/rawjson"
)

// definitionEncoder writes schema change events. They are rare, so it builds them as values.
type definitionEncoder struct {
	*Format
	keySchema, valueSchema []byte
}

func (f *Format) definitionEncoder(system string) *definitionEncoder {
	e := &definitionEncoder{Format: f}
	if f.IncludeSchema {
		key, value := definitionSchemas(system)
		e.keySchema, e.valueSchema = wrapper(key), wrapper(value)
	}
	return e
}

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
	integerTypes = map[int]jdbcType{
		8:  {5, "TINYINT"},
		16: {5, "SMALLINT"},
		24: {4, "MEDIUMINT"},
		32: {4, "INT"},
		64: {-5, "BIGINT"},
	}
	formTypes = map[change.Form]jdbcType{
		change.Enum:     {1, "ENUM"},
		change.Set:      {1, "SET"},
		change.Year:     {4, "YEAR"},
		change.Bits:     {-7, "BIT"},
		change.UUID:     {1111, "UUID"},
		change.Point:    {1111, "POINT"},
		change.Geometry: {1111, "GEOMETRY"},
		change.Vector:   {1111, "VECTOR"},
	}
	kindTypes = map[change.Kind]jdbcType{
		change.Float32:  {6, "FLOAT"},
		change.Float64:  {8, "DOUBLE"},
		change.Decimal:  {3, "DECIMAL"},
		change.Text:     {12, "VARCHAR"},
		change.Binary:   {-3, "VARBINARY"},
		change.JSON:     {1111, "JSON"},
		change.Date:     {91, "DATE"},
		change.Time:     {92, "TIME"},
		change.DateTime: {93, "DATETIME"},
		change.Instant:  {2014, "TIMESTAMP"},
	}
)

func jdbcTypeOf(t change.Type) jdbcType {
	if jdbc, found := formTypes[t.Form]; found {
		return jdbc
	}
	if jdbc, found := kindTypes[t.Kind]; found {
		return jdbc
	}
	jdbc := integerTypes[t.Precision]
	if t.Kind == change.Uint {
		jdbc.name += " UNSIGNED"
	}
	return jdbc
}

func define(table *change.Table) *tableDefinition {
	if table.Columns == nil {
		return nil
	}
	d := &tableDefinition{Key: []string{}}
	for _, i := range table.Key {
		d.Key = append(d.Key, table.Columns[i].Name)
	}
	for i, c := range table.Columns {
		jdbc := jdbcTypeOf(c.Type)
		column := columnDefinition{
			Name: c.Name, JDBCType: jdbc.code, TypeName: jdbc.name,
			Position: i + 1, Comment: c.Comment, Labels: c.Type.Labels,
		}
		if c.Type.Kind == change.Decimal {
			column.Length, column.Scale = &c.Type.Precision, &c.Type.Scale
		}
		d.Columns = append(d.Columns, column)
	}
	return d
}

func (e *definitionEncoder) appendKey(dst []byte, _ *change.Batch, c *change.Change) []byte {
	dst = append(dst, e.keySchema...)
	dst = fmt.Appendf(dst, `{"databaseName":%s}`, rawjson.Quote(c.Table.Database))
	return closeWrapper(dst, e.keySchema)
}

func (e *definitionEncoder) appendValue(dst []byte, batch *change.Batch, c *change.Change) []byte {
	d := c.Origin.Definition
	dst = append(dst, e.valueSchema...)
	if d.Event != nil {
		return closeWrapper(rawjson.AppendCompact(dst, d.Event), e.valueSchema)
	}
	id := strconv.Quote(d.Table.Database) + "." + strconv.Quote(d.Table.Name)
	changes, _ := json.Marshal([]tableChange{{Type: d.Action, ID: id, Table: define(d.Table)}}) // it cannot fail
	source := e.sourceBlock(d.Table).append(nil, batch, c)
	dst = fmt.Appendf(dst, `{"source":%s,"ts_ms":%d,"databaseName":%s,"schemaName":null,"ddl":%s,"tableChanges":%s}`,
		source, batch.Handled(c), rawjson.Quote(c.Table.Database), rawjson.Quote(d.Statement), changes)
	return closeWrapper(dst, e.valueSchema)
}
