package mask

import (
	"encoding/json"

	"github.com/plainrow/plainrow/change"
)

// ColumnMethod returns the mask of a column in the table's latest Plan, or "".
func (m *Masker) ColumnMethod(table *change.Table, column string) Method {
	var now history
	_ = json.Unmarshal(m.Memory.TableMasks(table.String()), &now) // Plan wrote it
	return now.Methods[column]
}

// MemberMethod returns the mask of the members of that name in a column's documents, or "".
func (m *Masker) MemberMethod(table *change.Table, column, member string) Method {
	if m.isExempt(table, column) {
		return ""
	}
	return m.documentMasker().memberRule([]byte(member)).method
}
