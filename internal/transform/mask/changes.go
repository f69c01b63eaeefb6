package mask

import (
	"cmp"
	"encoding/json"
	"fmt"

	"github.com/plainrow/plainrow/change"
)

// Changes describes the columns of a table that the rules mask otherwise than earlier runs did.
// earlier is the memory of those runs, which is empty if they had no key.
func (m *Masker) Changes(table *change.Table, earlier Memory, hadKey bool) (changes []string) {
	var before history
	_ = json.Unmarshal(earlier.TableMasks(table.String()), &before) // there may be none
	for _, c := range table.Columns {
		if hadKey && before.find(c.Name) < 0 {
			continue // it is not written yet
		}
		was := before.Methods[c.Name]
		is := was
		switch rule := m.columnRule(table, c.Name); {
		case m.isExempt(table, c.Name):
			is = ""
		case rule >= 0:
			is = m.Columns[rule].Method
		case !hadKey && m.masksByDefault(table, c):
			is = Encrypt
		}
		if is != was {
			changes = append(changes, fmt.Sprintf("the mask of %s.%s was %s, and is now %s",
				table, c.Name, cmp.Or(was, "none"), cmp.Or(is, "none")))
		}
	}
	return changes
}
