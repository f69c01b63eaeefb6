package metadata

import (
	"fmt"
	"slices"
	"strings"

	"github.com/apache/iceberg-go"
)

// noPartitionID is the last partition field ID of a table that never had such a field.
const noPartitionID = 999

// Spec says how a table is partitioned.
type Spec struct {
	ID     int         `json:"spec-id"`
	Fields []SpecField `json:"fields"`
}

// SpecField is a part of a Spec.
type SpecField struct {
	SourceID  int    `json:"source-id"`
	ID        int    `json:"field-id"`
	Name      string `json:"name"`
	Transform string `json:"transform"`
}

// SameAs compares the source and the transform.
func (f SpecField) SameAs(other SpecField) bool {
	return f.SourceID == other.SourceID && f.Transform == other.Transform
}

// Spec returns the spec with an ID.
func (t *Table) Spec(id int) (Spec, error) {
	for _, spec := range t.Specs {
		if spec.ID == id {
			return spec, nil
		}
	}
	return Spec{}, fmt.Errorf("partition spec %d is missing", id)
}

// findSpec returns a spec with these sources and transforms: one that the table has, or else a new one.
func (t *Table) findSpec(fields []SpecField, schema *iceberg.Schema) (spec Spec, found bool) {
	present, err := t.Spec(t.SpecID)
	if err == nil && slices.EqualFunc(present.Fields, fields, SpecField.SameAs) {
		return present, true
	}
	var earlier []SpecField
	lastID := max(t.LastPartitionID, noPartitionID)
	for _, old := range t.Specs {
		if slices.EqualFunc(old.Fields, fields, SpecField.SameAs) {
			return old, true
		}
		spec.ID = max(spec.ID, old.ID+1)
		earlier = append(earlier, old.Fields...)
	}
	spec.Fields = make([]SpecField, 0, len(fields))
	for _, field := range fields {
		if i := slices.IndexFunc(earlier, field.SameAs); i >= 0 {
			field = earlier[i]
		} else {
			lastID++
			field.ID = lastID
			field.Name = fieldName(field, schema)
		}
		spec.Fields = append(spec.Fields, field)
	}
	return spec, false
}

// fieldName ends with the field's ID. Java cannot open a table in which a partition field has the name of another
// column, and the source may add or rename columns at any time.
func fieldName(field SpecField, schema *iceberg.Schema) string {
	name, _ := schema.FindColumnName(field.SourceID)
	if transform, _, _ := strings.Cut(field.Transform, "["); transform != "identity" {
		name += "_" + transform
	}
	name = fmt.Sprintf("%s_%d", AvroName(name), field.ID)
	for {
		if _, isTaken := schema.FindFieldByNameCaseInsensitive(name); !isTaken {
			return name
		}
		name += "_"
	}
}

// AvroName spells a name as Iceberg does in Avro's schemas, which allow only ASCII letters, digits and _.
func AvroName(name string) string {
	var out strings.Builder
	for i, r := range name {
		isDigit := r >= '0' && r <= '9'
		switch {
		case isDigit && i == 0:
			out.WriteString("_" + string(r))
		case isDigit, r == '_', r >= 'a' && r <= 'z', r >= 'A' && r <= 'Z':
			out.WriteRune(r)
		default:
			fmt.Fprintf(&out, "_x%X", r)
		}
	}
	return out.String()
}

// check refuses a spec that readers could not apply to a schema.
func (s Spec) check(schema *iceberg.Schema) error {
	for i, field := range s.Fields {
		transform, err := iceberg.ParseTransform(field.Transform)
		if err != nil {
			return err
		}
		if field.Transform == "void" {
			continue
		}
		source, found := schema.FindFieldByID(field.SourceID)
		if !found {
			return fmt.Errorf("it is partitioned by the column with the ID %d, which it does not have", field.SourceID)
		}
		if !transform.CanTransform(source.Type) {
			return fmt.Errorf("it cannot be partitioned by %s of the %s column %s",
				field.Transform, source.Type, source.Name)
		}
		if slices.ContainsFunc(s.Fields[:i], field.SameAs) {
			return fmt.Errorf("it cannot be partitioned twice by %s of %s", field.Transform, source.Name)
		}
	}
	return nil
}

// SchemaFor returns a schema that gives the types of a spec's values: the current one, or else the latest from
// before a source column was dropped.
func (t *Table) SchemaFor(spec Spec) (*iceberg.Schema, error) {
	current, err := t.Schema(t.SchemaID)
	if err != nil || spec.hasSourcesIn(current) {
		return current, err
	}
	for _, schema := range slices.Backward(t.Schemas) {
		parsed, err := schema.Parse()
		if err == nil && spec.hasSourcesIn(parsed) {
			return parsed, nil
		}
	}
	return current, nil
}

func (s Spec) hasSourcesIn(schema *iceberg.Schema) bool {
	for _, field := range s.Fields {
		if _, found := schema.FindFieldByID(field.SourceID); !found {
			return false
		}
	}
	return true
}
