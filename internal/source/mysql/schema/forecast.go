package schema

import (
	"maps"
	"slices"
)

// Forecast follows one table through later DDL, to tell what the server should show of it in the end.
// It follows copies too, since an online schema change leaves only a copy.
type Forecast struct {
	// catalog holds only the table and its copies.
	catalog Catalog
	// first is the name that the table had, and present the one that it has, which is empty once it is gone.
	first, present Name
	// Stayed says that the table has had its name all along.
	Stayed bool
}

// Forecast begins at the catalog's point of the log.
func (c Catalog) Forecast(name Name) *Forecast {
	f := &Forecast{catalog: NewCatalog(), first: name, present: name, Stayed: true}
	f.catalog.Tables[name] = c.Tables[name]
	f.catalog.Charsets[name.Database] = c.Charsets[name.Database]
	return f
}

// Apply advances over a statement, and reports whether anything is left to follow.
func (f *Forecast) Apply(s *Statement) bool {
	copies := s.Like != nil && !s.Optional && f.has(*s.Like)
	if !copies && s.Name == "" && !slices.ContainsFunc(s.Tables, f.has) {
		return true
	}
	present := f.present
	for _, effect := range f.catalog.Apply(s, func(string) bool { return true }) {
		replaced := effect.Outcome == Dropped || effect.Outcome == Arrived || s.Kind == CreateTable
		if effect.Outcome == Arrived && effect.From == f.present {
			present = effect.Table
		} else if replaced && effect.Table == f.present && present == f.present {
			present = Name{}
		}
		if s.Kind == CreateTable && !copies {
			f.catalog.Forget(effect.Table)
		}
	}
	f.present = present
	f.Stayed = f.Stayed && present == f.first
	maps.DeleteFunc(f.catalog.Tables, func(_ Name, table *Table) bool { return table == nil })
	return len(f.catalog.Tables) > 0
}

func (f *Forecast) has(name Name) bool { return f.catalog.Tables[name] != nil }

// Result is the table, or else the copy that has taken its name. The definition is nil if neither is known.
func (f *Forecast) Result() (Name, *Table) {
	if f.has(f.present) {
		return f.present, f.catalog.Tables[f.present]
	}
	return f.first, f.catalog.Tables[f.first]
}
