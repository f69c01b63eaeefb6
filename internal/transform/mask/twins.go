package mask

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"sync/atomic"
)

// twins finds the tables that a new one may continue, without a look at all the others.
// It is only an index: the memory has the last word, since it may forget a table.
type twins struct {
	// families holds those of the tables that have masks.
	families map[string]*family
	byTable  map[string]*family
	byColumn map[string][]*family
	// changesLeft counts down to a new index, which drops what the memory has forgotten.
	changesLeft int
	// outdated says that another process's histories were put into the memory.
	outdated atomic.Bool
}

// family is tables with the same columns, such as shards. Either all of them are voided, or none.
type family struct {
	columns []seen
	voided  bool
	// tables is sorted.
	tables []string
}

// Reload must follow when anything but the Masker has put histories into its memory. Any goroutine may call it.
func (m *Masker) Reload() { m.twins.outdated.Store(true) }

// twin returns the history of the table that a new one most likely continues: one with the
// same columns, or a voided one with at least half of them.
func (m *Masker) twin(now *history) history {
	if m.surveying {
		return history{}
	}
	if outdated := m.twins.outdated.Swap(false); outdated || m.twins.changesLeft == 0 {
		m.twins.build(m.histories())
	}
	for {
		table, found := m.twins.best(now)
		if !found {
			return history{}
		}
		var h history
		if json.Unmarshal(m.Memory.TableMasks(table), &h) == nil {
			return history{Columns: h.Columns, Methods: h.Methods, Defaults: currentDefaults}
		}
		m.twins.remove(table)
	}
}

func (t *twins) build(histories map[string]history) {
	t.families, t.byTable, t.byColumn = map[string]*family{}, map[string]*family{}, map[string][]*family{}
	for table, h := range histories {
		t.add(table, &h)
	}
	// So each change pays for a constant share of the next build.
	t.changesLeft = len(histories) + 1000
}

// update does nothing to an index that must be built before its next use.
func (t *twins) update(table string, h *history) {
	if t.changesLeft == 0 {
		return
	}
	t.changesLeft--
	t.remove(table)
	t.add(table, h)
}

func (t *twins) add(table string, h *history) {
	if len(h.Methods) == 0 {
		return
	}
	id := fmt.Sprintf("%t %#v", h.Voided, h.Columns)
	f := t.families[id]
	if f == nil {
		f = &family{columns: h.Columns, voided: h.Voided}
		t.families[id] = f
		for _, c := range h.Columns {
			t.byColumn[c.Name] = append(t.byColumn[c.Name], f)
		}
	}
	at, _ := slices.BinarySearch(f.tables, table)
	f.tables = slices.Insert(f.tables, at, table)
	t.byTable[table] = f
}

func (t *twins) remove(table string) {
	f := t.byTable[table]
	if f == nil {
		return
	}
	at, _ := slices.BinarySearch(f.tables, table)
	f.tables = slices.Delete(f.tables, at, at+1)
	delete(t.byTable, table)
}

// best prefers the table that shares most columns, and then the first by name.
func (t *twins) best(now *history) (table string, found bool) {
	most := 0
	for f := range t.candidates(now) {
		shared := f.likeness(now)
		if shared > most || shared == most && found && f.tables[0] < table {
			table, found, most = f.tables[0], true, shared
		}
	}
	return table, found
}

// candidates looks only under the rarer names. A family that has half of the columns has one of any larger half.
func (t *twins) candidates(now *history) map[*family]bool {
	columns := slices.SortedFunc(slices.Values(now.Columns), func(a, b seen) int {
		return cmp.Compare(len(t.byColumn[a.Name]), len(t.byColumn[b.Name]))
	})
	found := map[*family]bool{}
	for _, c := range columns[:len(columns)/2+1] {
		for _, f := range t.byColumn[c.Name] {
			if len(f.tables) > 0 {
				found[f] = true
			}
		}
	}
	return found
}

// likeness counts the columns that a new table shares with the family, and is 0 if it does not continue it.
func (f *family) likeness(now *history) (shared int) {
	if slices.Equal(f.columns, now.Columns) {
		return len(f.columns)
	}
	if !f.voided {
		return 0
	}
	for _, c := range f.columns {
		if now.find(c.Name) >= 0 {
			shared++
		}
	}
	if 2*shared < max(len(f.columns), len(now.Columns)) {
		return 0
	}
	return shared
}
