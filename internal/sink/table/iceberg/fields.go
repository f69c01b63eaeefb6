package iceberg

import (
	"fmt"
	"slices"
	"strings"

	"github.com/apache/iceberg-go"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/external/iceberg/catalog"
	"github.com/plainrow/plainrow/internal/sink/table"
	"github.com/plainrow/plainrow/internal/sink/table/iceberg/datafile"
	"github.com/plainrow/plainrow/internal/sink/table/iceberg/schema"
)

func fileFields(fields []schema.Field) (all []datafile.Field) {
	for _, f := range fields {
		all = append(all, datafile.Field{ID: f.ID, ElementID: f.ElementID, Name: f.Name, Type: f.Type})
	}
	return all
}

func rawField(id int) schema.Field {
	return schema.Field{ID: id, Name: table.RawColumn, Type: change.Type{Kind: change.Text}}
}

func ownFields(t *schema.Table) []schema.Field {
	if t.RawID == 0 {
		return t.Fields
	}
	return append(slices.Clip(t.Fields), rawField(t.RawID))
}

// icebergSchema returns a table's whole schema. Unless it is new, it keeps the fields that others have added to
// present, which are those that before lacks.
func icebergSchema(t, before *schema.Table, present *iceberg.Schema) *iceberg.Schema {
	own := ownFields(t)
	var fields []iceberg.NestedField
	for i, field := range fileFields(own) {
		fields = append(fields, iceberg.NestedField{
			ID: field.ID, Name: field.Name, Type: datafile.TypeOf(field), Doc: own[i].Comment,
			Required: slices.Contains(t.Identifier, field.ID),
		})
	}
	if present == nil {
		return iceberg.NewSchemaWithIdentifiers(0, t.Identifier, fields...)
	}
	known := before.OwnIDs()
	for _, field := range present.Fields() {
		if !slices.Contains(known, field.ID) {
			fields = append(fields, field)
		}
		// Spark has a column of this name itself, so its users rename ours.
		if field.ID == t.DeletedID {
			fields[slices.Index(t.OwnIDs(), field.ID)].Name = field.Name
		}
	}
	return iceberg.NewSchemaWithIdentifiers(0, t.Identifier, fields...)
}

// requireNamesFree fails if a field that others have added to whole has the name of one of t's.
func requireNamesFree(whole *iceberg.Schema, t *schema.Table) error {
	fields, count := whole.Fields(), len(t.OwnIDs())
	for _, added := range fields[count:] {
		hasName := func(own iceberg.NestedField) bool { return strings.EqualFold(own.Name, added.Name) }
		if slices.ContainsFunc(fields[:count], hasName) {
			return schema.NameTaken(added.Name)
		}
	}
	return nil
}

// adoptedSchema has those of a table's fields that plainrow has made, or whose names it or a layout needs.
func adoptedSchema(remote *catalog.Table, layout *change.Table) *schema.Table {
	list, isListed := remote.Properties[fieldsProperty]
	_, isOwned := remote.Properties[pipelineProperty]
	adopted := &schema.Table{LastID: remote.LastColumnID}
	for _, held := range remote.Schema.Fields() {
		// A table that plainrow has made has no list until its first commit.
		isOwn := listsField(list, held.ID) || isOwned && !isListed
		hasName := func(c change.Column) bool { return strings.EqualFold(c.Name, held.Name) }
		isReserved := strings.EqualFold(held.Name, table.RawColumn) || strings.EqualFold(held.Name, table.DeletedColumn)
		if !isOwn && !isReserved && !slices.ContainsFunc(layout.Columns, hasName) {
			continue
		}
		found, _ := datafile.FieldOf(held) // one of another type has none here, and so is replaced
		switch {
		case held.Name == table.RawColumn && found.Type.Kind == change.Text:
			adopted.RawID = held.ID
			continue
		case held.Name == table.DeletedColumn && found.Type.Kind == change.Bool:
			adopted.DeletedID = held.ID
		}
		adopted.Fields = append(adopted.Fields, schema.Field{
			ID: held.ID, ElementID: found.ElementID, Name: held.Name, Type: found.Type, Comment: held.Doc,
		})
	}
	return adopted
}

// usersFields returns those that others have added. Their values go with a row when it is written again.
func usersFields(remote *catalog.Table, t *schema.Table) (fields []datafile.Field, _ error) {
	own := t.OwnIDs()
	for _, held := range remote.Schema.Fields() {
		if slices.Contains(own, held.ID) {
			continue
		}
		field, err := datafile.FieldOf(held)
		if err != nil {
			return nil, fmt.Errorf("plainrow cannot keep the values of its column %s: %w; "+
				"drop that column", held.Name, err)
		}
		if held.Required {
			return nil, fmt.Errorf("its column %s is required, and the source has no values for it; "+
				"make it optional", held.Name)
		}
		fields = append(fields, field)
	}
	return fields, nil
}
