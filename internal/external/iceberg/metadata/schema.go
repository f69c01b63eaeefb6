package metadata

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/apache/iceberg-go"
)

// Schema stays text until it is needed, since a table may have many.
type Schema struct {
	ID  int
	raw []byte
}

// NewSchema gives a schema an ID.
func NewSchema(id int, schema *iceberg.Schema) (Schema, error) {
	raw, err := json.Marshal(iceberg.NewSchemaWithIdentifiers(id, schema.IdentifierFieldIDs, schema.Fields()...))
	return Schema{ID: id, raw: raw}, err
}

// UnmarshalJSON keeps the text.
func (s *Schema) UnmarshalJSON(data []byte) error {
	var head struct {
		ID int `json:"schema-id"`
	}
	err := json.Unmarshal(data, &head)
	*s = Schema{ID: head.ID, raw: slices.Clone(data)}
	return err
}

// MarshalJSON returns the text.
func (s *Schema) MarshalJSON() ([]byte, error) { return s.raw, nil }

// Parse reads the text.
func (s *Schema) Parse() (*iceberg.Schema, error) {
	parsed := new(iceberg.Schema)
	if err := json.Unmarshal(s.raw, parsed); err != nil {
		return nil, fmt.Errorf("schema %d: %w", s.ID, err)
	}
	return parsed, nil
}

// Schema returns the schema with an ID.
func (t *Table) Schema(id int) (*iceberg.Schema, error) {
	for _, schema := range t.Schemas {
		if schema.ID == id {
			return schema.Parse()
		}
	}
	return nil, fmt.Errorf("schema %d is missing", id)
}

// FindSchema returns the ID of an equal schema, or else the ID that a new one gets.
func (t *Table) FindSchema(wanted *iceberg.Schema) (id int, found bool) {
	for _, schema := range t.Schemas {
		parsed, err := schema.Parse()
		if err == nil && sameSchema(parsed, wanted) {
			return schema.ID, true
		}
		id = max(id, schema.ID+1)
	}
	return id, false
}

// sameSchema takes the key's columns as a set, as Java does.
func sameSchema(a, b *iceberg.Schema) bool {
	keyA := slices.Sorted(slices.Values(a.IdentifierFieldIDs))
	keyB := slices.Sorted(slices.Values(b.IdentifierFieldIDs))
	sameField := func(x, y iceberg.NestedField) bool { return x.Equals(y) }
	return slices.Equal(keyA, keyB) && slices.EqualFunc(a.Fields(), b.Fields(), sameField)
}

// SortOrder is kept for other writers.
type SortOrder struct {
	ID     int         `json:"order-id"`
	Fields []SortField `json:"fields"`
}

// SortField is a part of a sort order.
type SortField struct {
	SourceID  int    `json:"source-id"`
	Transform string `json:"transform"`
	Direction string `json:"direction"`
	NullOrder string `json:"null-order"`
}

// Unsorted is the order of a table that has none.
func Unsorted() SortOrder { return SortOrder{Fields: []SortField{}} }

// sortsByOtherThan says whether the table's sort order has a column that a schema lacks.
func (t *Table) sortsByOtherThan(schema *iceberg.Schema) bool {
	isMissing := func(field SortField) bool {
		_, found := schema.FindFieldByID(field.SourceID)
		return !found
	}
	return slices.ContainsFunc(t.SortOrders, func(order SortOrder) bool {
		return order.ID == t.SortOrderID && slices.ContainsFunc(order.Fields, isMissing)
	})
}
