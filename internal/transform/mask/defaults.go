package mask

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/plainrow/plainrow/change"
)

// currentDefaults numbers the set of names that are masked with no rule. A history with a lower number
// was written when fewer were, so its table's earlier records may have such a column in the clear.
const currentDefaults = 1

// masksByDefault leaves out an integer that the user made a boolean.
func (m *Masker) masksByDefault(table *change.Table, c change.Column) bool {
	return IsPersonal(c) && (c.Type.Kind == change.Text || !m.Flags.MatchColumn(table.Namespace(), table.Name, c.Name))
}

// wroteClear reports whether earlier defaults may have left a column in the clear.
func (h *history) wroteClear(column string) bool {
	return h.Defaults < currentDefaults && h.find(column) >= 0 && h.Methods[column] == ""
}

// maskByDefault masks column i, unless that would part the records of a key from its earlier ones.
func (d *decision) maskByDefault(i int) {
	m, name := d.masker, d.table.Columns[i].Name
	if !d.before.wroteClear(name) {
		d.now.Methods[name] = Encrypt
		return
	}
	_, wasKey := d.before.KeyForms[name]
	isKey := wasKey && slices.Contains(d.table.Key, i) || m.isDeclaredKey(name)
	if isKey && !d.isReadAgain() {
		d.now.Defaults = d.before.Defaults
		m.warnOnce(d.table, name, "a personal key column stays in the clear, since earlier records have it so; "+
			"to mask it, run once with --resnapshot for the table (on convert, start new outputs); "+
			"--no-mask ends this warning")
		return
	}
	d.now.Methods[name] = Encrypt
	m.warnOnce(d.table, name, "a personal column that earlier records have in the clear is masked from here on; "+
		"--no-mask undoes that")
}

func (m *Masker) isDeclaredKey(column string) bool {
	return slices.ContainsFunc(m.DeclaredKeys, func(key string) bool { return strings.EqualFold(key, column) })
}

// NeedsResnapshot reports whether the defaults now mask a column that identified the table's rows in the clear.
// In a table with no key, every column does.
func (m *Masker) NeedsResnapshot(table *change.Table) bool {
	var before history
	if json.Unmarshal(m.Memory.TableMasks(table.String()), &before) != nil {
		return false
	}
	for i, c := range table.Columns {
		identifies := len(table.Key) == 0 || slices.Contains(table.Key, i) || m.isDeclaredKey(c.Name)
		if identifies && !m.isChosen(table, c.Name) && before.wroteClear(c.Name) && m.masksByDefault(table, c) {
			return true
		}
	}
	return false
}
