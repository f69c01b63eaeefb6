package mask

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"sync/atomic"
)

// predecessors finds the tables that a new one may continue, without a look at all the others.
// It is only an index: the memory has the last word, since it may forget a table.
type predecessors struct {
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
func (m *Masker) Reload() { m.predecessors.outdated.Store(true) }

// predecessor returns the history of the table that a new one most likely continues: one with the
// same columns, or a voided one with at least half of them. Its IDs mean nothing in another table.
func (m *Masker) predecessor(now *history) history {
	if m.surveying {
		return history{}
	}
	outdated := m.predecessors.outdated.Swap(false)
	if outdated || m.predecessors.changesLeft == 0 {
		m.predecessors.build(m.histories())
	}
	for {
		table, found := m.predecessors.best(now)
		if !found {
			return history{}
		}
		var h history
		if json.Unmarshal(m.Memory.TableMasks(table), &h) == nil {
			return history{Columns: h.Columns, Methods: h.Methods, Defaults: currentDefaults}
		}
		m.predecessors.remove(table)
	}
}

func (p *predecessors) build(histories map[string]history) {
	p.families, p.byTable, p.byColumn = map[string]*family{}, map[string]*family{}, map[string][]*family{}
	for table, h := range histories {
		p.add(table, &h)
	}
	// So each change pays for a constant share of the next build.
	p.changesLeft = len(histories) + 1000
}

// update does nothing to an index that must be built before its next use.
func (p *predecessors) update(table string, h *history) {
	if p.changesLeft == 0 {
		return
	}
	p.changesLeft--
	p.remove(table)
	p.add(table, h)
}

func (p *predecessors) add(table string, h *history) {
	if len(h.Methods) == 0 {
		return
	}
	id := fmt.Sprintf("%t %#v", h.Voided, h.Columns)
	f := p.families[id]
	if f == nil {
		f = &family{columns: h.Columns, voided: h.Voided}
		p.families[id] = f
		for _, c := range h.Columns {
			p.byColumn[c.Name] = append(p.byColumn[c.Name], f)
		}
	}
	at, _ := slices.BinarySearch(f.tables, table)
	f.tables = slices.Insert(f.tables, at, table)
	p.byTable[table] = f
}

func (p *predecessors) remove(table string) {
	f := p.byTable[table]
	if f == nil {
		return
	}
	at, _ := slices.BinarySearch(f.tables, table)
	f.tables = slices.Delete(f.tables, at, at+1)
	delete(p.byTable, table)
}

// best prefers the table that shares most columns, and then the first by name.
func (p *predecessors) best(now *history) (table string, found bool) {
	most := 0
	for f := range p.candidates(now) {
		shared := f.likeness(now)
		if shared > most || shared == most && found && f.tables[0] < table {
			table, found, most = f.tables[0], true, shared
		}
	}
	return table, found
}

// candidates looks only under the rarer names. A family that has half of the columns has one of any larger half.
func (p *predecessors) candidates(now *history) map[*family]bool {
	columns := slices.SortedFunc(slices.Values(now.Columns), func(a, b seen) int {
		return cmp.Compare(len(p.byColumn[a.Name]), len(p.byColumn[b.Name]))
	})
	found := map[*family]bool{}
	for _, c := range columns[:len(columns)/2+1] {
		for _, f := range p.byColumn[c.Name] {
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
