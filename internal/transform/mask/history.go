package mask

import (
	"encoding/json"
	"slices"

	"github.com/plainrow/plainrow/change"
)

// history is what is stored of one table.
type history struct {
	Columns []seen `json:"columns"`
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

// formerNames returns the masked columns whose values column i of now may hold. Logs do not say which
// column became which, so it errs on the side of masking.
func (h *history) formerNames(now *history, i int) (names []string) {
	column := now.Columns[i]
	was := h.find(column.Name)
	for place, masked := range h.Columns {
		if h.Methods[masked.Name] == "" {
			continue
		}
		stands := now.find(masked.Name)
		isGone := was < 0 && stands < 0
		tookItsPlace := was < 0 && column.Kind == masked.Kind && now.predecessor(i, h) == h.predecessor(place, now) && stands > i
		traded := was >= 0 && was != i && i == place && stands == was
		if isGone && i == place && len(now.Columns) == len(h.Columns) {
			return []string{masked.Name} // of several renamed at once, each keeps its place
		} else if isGone || tookItsPlace || traded {
			names = append(names, masked.Name)
		}
	}
	return names
}

// predecessor names the nearest column before i that other has too.
func (h *history) predecessor(i int, other *history) string {
	for _, c := range slices.Backward(h.Columns[:i]) {
		if other.find(c.Name) >= 0 {
			return c.Name
		}
	}
	return ""
}

// remember stores a table's history.
func (m *Masker) remember(table string, h *history) {
	stored, _ := json.Marshal(h) // it holds only strings and numbers
	m.Memory.SetTableMasks(table, stored)
	m.twins.update(table, h)
}

// void notes that a table was emptied, dropped or renamed.
func (m *Masker) void(table string) {
	var h history
	if json.Unmarshal(m.Memory.TableMasks(table), &h) == nil {
		h.Voided = true
		m.remember(table, &h)
	}
}
