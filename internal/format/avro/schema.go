package avro

import (
	"encoding/json"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/format/fields"
	"github.com/plainrow/plainrow/internal/format/record"
)

type field struct {
	Name    string `json:"name"`
	Type    [2]any `json:"type"`
	Default any    `json:"default"`
	Doc     string `json:"doc,omitempty"`
	// Column is the name in the database, where Avro forbids it.
	Column string `json:"column,omitempty"`
}

func newField(name string, schema any, doc string) field {
	f := field{Name: fields.Identifier(name), Type: [2]any{"null", schema}, Doc: doc}
	if f.Name != name {
		f.Column = name
	}
	return f
}

// asKey leaves out what may change about a column, since a wider integer or a new comment must not give a key
// new bytes.
func asKey(c change.Column) change.Column {
	c.Comment = ""
	if c.Type.Kind == change.Int || c.Type.Kind == change.Uint && c.Type.Precision%64 != 0 {
		c.Type = change.Type{Kind: change.Int, Precision: 64}
	}
	return c
}

type recordType struct {
	Type string `json:"type"`
	Name string `json:"name"`
	// Namespace is empty in a nested record, which has that of the outer one.
	Namespace string  `json:"namespace,omitempty"`
	Fields    []field `json:"fields"`
}

var namesType = map[string]any{"type": "array", "items": "string"}

// oldFields declares before, which is a record of some fields, and changed_columns.
func oldFields(old *fields.Old, row []field) []field {
	rowType := recordType{Type: "record", Name: fields.OldSchemaName, Fields: row}
	return []field{newField(old.Name, rowType, ""), newField(old.Changed, namesType, "")}
}

func noteFields(l *fields.Layout) []field {
	raw := newField(l.Raw, map[string]any{"type": "map", "values": "string"}, "")
	if l.IsKey {
		return []field{raw}
	}
	return []field{raw, newField(l.Missing, namesType, ""), newField(l.Reread, namesType, "")}
}

func recordSchema(l *fields.Layout, declared []field) (*record.Schema, error) {
	namespace, name := l.SchemaName()
	text, err := json.Marshal(recordType{Type: "record", Name: name, Namespace: namespace, Fields: declared})
	return &record.Schema{Type: "AVRO", Text: string(text)}, err
}
