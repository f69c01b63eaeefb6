package mask

import (
	"bytes"
	"encoding/json"
	"fmt"
	"log/slog"
	"maps"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"
	"weak"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/base/pattern"
)

func TestAPlanDoesNotKeepItsTable(t *testing.T) {
	m := newMasker(t)
	for _, layout := range []string{"t id phone", "u id", "t"} {
		table := textTable(layout)
		if len(table.Columns) > 0 {
			table.Columns[0].Type.Kind = change.Int // it holds no document, so nothing is done to it
		}
		pointer := weak.Make(table)
		plan, err := m.Plan(table)
		must(t, err)
		runtime.GC()
		if pointer.Value() != nil {
			t.Errorf("the plan of %s keeps its table", layout)
		}
		runtime.KeepAlive(plan)
	}
}

// mapMemory counts the histories that are read.
type mapMemory struct {
	all   map[string]json.RawMessage
	reads int
}

func (m *mapMemory) Masks() map[string]json.RawMessage {
	m.reads += len(m.all)
	return maps.Clone(m.all)
}

func (m *mapMemory) TableMasks(table string) json.RawMessage {
	m.reads++
	return m.all[table]
}

func (m *mapMemory) SetTableMasks(table string, masks json.RawMessage) { m.all[table] = masks }

func withMapMemory(t *testing.T) (*Masker, *mapMemory) {
	memory := &mapMemory{all: map[string]json.RawMessage{}}
	return watching(t, memory), memory
}

func TestNewTablesCostNoMoreAsTheyGoOn(t *testing.T) {
	const tables, remembered = 5000, 100
	m, memory := withMapMemory(t)
	for n := range tables {
		for _, layout := range []string{fmt.Sprintf("t%d id phone a%[1]d b%[1]d c%[1]d", n), fmt.Sprint("t", n)} {
			_, err := m.Plan(textTable(layout))
			must(t, err)
		}
		delete(memory.all, fmt.Sprint("shop.t", n-remembered))
	}
	if memory.reads > 5*tables || len(m.predecessors.families) > tables/2 {
		t.Errorf("%d histories were read, and the index has %d families", memory.reads, len(m.predecessors.families))
	}
}

// TestPredecessorIsWhatAScanFinds also lets the memory forget tables, and learn them from another process.
func TestPredecessorIsWhatAScanFinds(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	m, memory := withMapMemory(t)
	random := func(table string) *history {
		h := &history{Voided: rng.IntN(2) == 0, Methods: map[string]Method{table: Encrypt}}
		for _, n := range rng.Perm(9)[:1+rng.IntN(5)] {
			h.Columns = append(h.Columns, seen{Name: fmt.Sprint(n)})
		}
		return h
	}
	for range 1500 {
		switch table := fmt.Sprint("d.", rng.IntN(25)); rng.IntN(20) {
		case 0:
			stored, err := json.Marshal(random(table))
			must(t, err)
			memory.all[table] = stored
			m.Reload()
		case 1, 2, 3:
			delete(memory.all, table)
		case 4, 5, 6:
			m.void(table)
		default:
			m.remember(table, random(table))
		}
		now, all := random(""), m.histories()
		var want map[string]Method
		most := 0
		for _, table := range slices.Sorted(maps.Keys(all)) {
			f := family{columns: all[table].Columns, voided: all[table].Voided}
			if shared := f.likeness(now); shared > most {
				want, most = all[table].Methods, shared
			}
		}
		if got := m.predecessor(now).Methods; !maps.Equal(got, want) {
			t.Fatalf("the predecessor of %v is %v, want %v", now.Columns, got, want)
		}
	}
}

// TestGoingOnFromFewerDefaults starts from a history of the first release, which left mobile and telephone in the clear.
func TestGoingOnFromFewerDefaults(t *testing.T) {
	const stored = `{"columns":[{"name":"mobile","kind":7},{"name":"telephone","kind":7}],"key_forms":{"mobile":""}}`
	table := textTable("users mobile telephone")
	_, memory := withMapMemory(t)
	memory.all["shop.users"] = []byte(stored)
	run := func(wantsKeyMasked bool, resnapshot ...string) string {
		t.Helper()
		var log bytes.Buffer
		m := watching(t, memory)
		m.Log = slog.New(slog.NewTextHandler(&log, nil))
		var err error
		m.Resnapshot, err = pattern.Compile("--resnapshot", resnapshot)
		must(t, err)
		must(t, m.Survey([]*change.Table{table}, true))
		plan, err := m.Plan(table)
		must(t, err)
		if columns := plan.Table.Columns; columns[0].Masked != wantsKeyMasked || !columns[1].Masked {
			t.Fatalf("the columns are %+v", columns)
		}
		if m.NeedsResnapshot(table) == wantsKeyMasked {
			t.Errorf("NeedsResnapshot is %t", wantsKeyMasked)
		}
		return log.String()
	}
	if said := run(false); strings.Count(said, "--resnapshot") != 1 || !strings.Contains(said, "column=telephone") {
		t.Errorf("the first run said %s", said)
	}
	if said := run(false); strings.Count(said, "\n") != 1 {
		t.Errorf("the second run said %s", said)
	}
	run(true, "users")
	if said := run(true); said != "" {
		t.Errorf("the last run said %s", said)
	}
}

func TestAKeyOfAScriptKeepsItsForm(t *testing.T) {
	m, memory := withMapMemory(t)
	const stored = `{"columns":[{"name":"id","kind":7},{"name":"mobile","kind":7}],"key_forms":{"id":""}}`
	memory.all["shop.users"] = []byte(stored)
	m.DeclaredKeys = []string{"MOBILE"}
	table := textTable("users id mobile")
	plan, err := m.Plan(table)
	if err != nil || plan.Table.Columns[1].Masked || !m.NeedsResnapshot(table) {
		t.Errorf("the plan is %+v: %v", plan, err)
	}
}
