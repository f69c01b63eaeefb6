package mask

import (
	"encoding/json"
	"slices"

	"github.com/plainrow/plainrow/change"
)

// history is what is stored of one table.
type history struct {
	Columns []seen `json:"columns"`
	// IDs holds the ID of each column, and KeyIDs those of the key. Both are empty if the source gave none.
	IDs    []int `json:"ids,omitempty"`
	KeyIDs []int `json:"key_ids,omitempty"`
	// Methods also holds columns that are gone, so that they are masked if they return.
	Methods map[string]Method `json:"methods,omitempty"`
	// Voided says that a t record came last.
	Voided bool `json:"voided,omitempty"`
	// KeyForms holds, for each column of the key, a fingerprint of how its values were written.
	KeyForms map[string]string `json:"key_forms,omitempty"`
	// Defaults is the currentDefaults under which all columns were decided.
	Defaults int `json:"defaults,omitempty"`
}

type seen struct {
	Name string      `json:"name"`
	Kind change.Kind `json:"kind"`
}

func (h *history) find(name string) int {
	return slices.IndexFunc(h.Columns, func(c seen) bool { return c.Name == name })
}

// newHistory has the columns of a layout, and no masks yet.
func newHistory(table *change.Table) history {
	h := history{Methods: map[string]Method{}, KeyForms: map[string]string{}, Defaults: currentDefaults}
	for _, c := range table.Columns {
		h.Columns = append(h.Columns, seen{c.Name, c.Type.Kind})
	}
	if !slices.ContainsFunc(table.Columns, func(c change.Column) bool { return c.ID != 0 }) {
		return h
	}
	for _, c := range table.Columns {
		h.IDs = append(h.IDs, c.ID)
	}
	for _, i := range table.Key {
		h.KeyIDs = append(h.KeyIDs, table.Columns[i].ID)
	}
	return h
}

// remember stores a table's history.
func (m *Masker) remember(table string, h *history) {
	stored, _ := json.Marshal(h) // it holds only strings and numbers
	m.Memory.SetTableMasks(table, stored)
	m.predecessors.update(table, h)
}

// void notes that a table was emptied, dropped or renamed.
func (m *Masker) void(table string) {
	var h history
	if json.Unmarshal(m.Memory.TableMasks(table), &h) == nil {
		h.Voided = true
		h.IDs, h.KeyIDs = nil, nil // the next table of this name may give them to other columns
		m.remember(table, &h)
	}
}
