package mask

import (
	"encoding/json"
	"maps"
	"slices"
	"sync"

	"github.com/plainrow/plainrow/internal/base/pattern"
)

// membersEntry holds the rules for members in the memory. No table has a name without a dot.
const membersEntry = "members"

// storedMembers is the content of membersEntry.
type storedMembers struct {
	// Methods is by the text of the rule.
	Methods map[string]Method `json:"methods,omitempty"`
	// Untried lists the rules that no member has matched yet.
	Untried []string `json:"untried,omitempty"`
}

func (m *Masker) loadMembers() storedMembers {
	stored := storedMembers{Methods: map[string]Method{}}
	_ = json.Unmarshal(m.Memory.TableMasks(membersEntry), &stored) // there may be none
	return stored
}

func (m *Masker) storeMembers(stored storedMembers) {
	text, _ := json.Marshal(stored) // it holds only strings
	m.Memory.SetTableMasks(membersEntry, text)
}

// recallMembers keeps a rule in force when a later run leaves it out. It acts before the first row is masked.
func (m *Masker) recallMembers() error {
	if m.recalled {
		return nil
	}
	m.recalled = true
	stored, given := m.loadMembers(), m.Members
	for _, text := range slices.Sorted(maps.Keys(stored.Methods)) {
		names, err := pattern.Compile("--mask-json", []string{text})
		if err != nil {
			return err
		}
		m.Members = append(m.Members, Rule{names, stored.Methods[text]})
	}
	for _, rule := range slices.Backward(given) {
		parts, err := watch(rule)
		if err != nil {
			return err
		}
		isNew := stored.Methods[rule.text()] == ""
		stored.Methods[rule.text()] = rule.Method
		for _, u := range parts {
			if isNew {
				stored.Untried = append(stored.Untried, u.text())
			}
			if slices.Contains(stored.Untried, u.text()) {
				m.untriedMembers = append(m.untriedMembers, u)
			}
		}
	}
	m.storeMembers(stored)
	return nil
}

// noteMatch lets later runs trust a rule too.
func (m *Masker) noteMatch(u *untried) {
	m.members.mutex.Lock()
	defer m.members.mutex.Unlock()
	u.matched.Store(true)
	stored := m.loadMembers()
	stored.Untried = slices.DeleteFunc(stored.Untried, func(text string) bool { return text == u.text() })
	m.storeMembers(stored)
}

// memberRules remembers the method for the names of members, which are few in most documents.
type memberRules struct {
	mutex  sync.RWMutex
	byName map[string]memberRule
}

type memberRule struct {
	method Method
	// named says that the user asked for it, so that flags are masked too.
	named bool
	// near is nil for nearly all members.
	near *nearMember
}

func (m *Masker) memberRule(name []byte) memberRule {
	const mostNames, longestName = 10_000, 200
	m.members.mutex.RLock()
	rule, known := m.members.byName[string(name)]
	m.members.mutex.RUnlock()
	if known {
		return rule
	}
	text := string(name)
	isExempt := m.Clear.MatchName(text)
	switch i := slices.IndexFunc(m.Members, func(r Rule) bool { return r.Names.MatchName(text) }); {
	case isExempt:
	case i >= 0:
		rule = memberRule{method: m.Members[i].Method, named: true}
	case isPersonalName(text):
		rule.method = Encrypt
	}
	rule.near = m.tryMember(text, !isExempt && rule.method == "" && len(name) <= longestName)
	m.members.mutex.Lock()
	defer m.members.mutex.Unlock()
	if m.members.byName == nil || len(m.members.byName) >= mostNames {
		m.members.byName = map[string]memberRule{}
	}
	if len(name) <= longestName {
		m.members.byName[text] = rule
	}
	return rule
}
