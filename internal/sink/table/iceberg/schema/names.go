package schema

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/plainrow/plainrow/internal/sink/table"
)

// reservedNames has plainrow's own, and those of the columns that engines add to every Iceberg table.
var reservedNames = []string{
	table.RawColumn, table.DeletedColumn,
	"_file", "_pos", "_spec_id", "_partition", "_row_id", "_last_updated_sequence_number",
}

// fold is needed because most engines ignore letter case, and refuse a table with two such names.
func fold(name string) string { return strings.ToLower(name) }

// nameSet holds folded names.
type nameSet map[string]bool

// take returns a name that the set lacks, and adds it. That is the name itself if it will do.
func (s nameSet) take(name string) string {
	for s[fold(name)] {
		sum := sha256.Sum256([]byte(name))
		name = fmt.Sprintf("%s_%x", name, sum[:4])
	}
	s[fold(name)] = true
	return name
}

// nameFields leaves a field the name that it has, unless the source has renamed it, or needs it for a present column.
func (p *plan) nameFields() error {
	taken := nameSet{}
	for _, name := range reservedNames {
		taken.take(name)
	}
	var unnamed, kept []*Field
	for i := range p.After.Fields {
		field := &p.After.Fields[i]
		column, old := p.replica.ColumnIn(field.ID), p.held.ColumnIn(p.Origin(field.ID))
		switch {
		case column == nil, p.isShared(field.ID):
			taken[fold(field.Name)] = true
		case column.IsKept:
			kept = append(kept, field)
		case old != nil && old.From.Name == column.From.Name:
			taken[fold(field.Name)] = true
		default:
			unnamed = append(unnamed, field)
		}
	}
	for _, field := range unnamed {
		p.rename(field, taken.take(p.replica.ColumnIn(field.ID).From.Name))
		isSame := func(name string) bool { return fold(name) == fold(field.Name) }
		if slices.ContainsFunc(p.situation.UsersColumns, isSame) {
			return NameTaken(field.Name)
		}
	}
	for _, field := range kept {
		p.rename(field, taken.take(field.Name))
	}
	return nil
}

func (p *plan) rename(field *Field, name string) {
	if field.Name != "" && field.Name != name && p.Before.RawID != 0 {
		p.widen(AllRows) // raw values go by name
	}
	field.Name = name
}

// NameTaken is the error for a new column whose name is that of a user's.
func NameTaken(name string) error {
	return fmt.Errorf("the column %s is new, and another program has added one of that name; "+
		"rename or drop that one", name)
}
