package mask

import (
	"encoding/json"
	"hash/maphash"
	"maps"
	"slices"
	"sync"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/plainrow/plainrow/internal/base/pattern"
)

// documentMasker masks the members of JSON documents. After recallRules, it is safe for concurrent use.
type documentMasker struct {
	keys   *Keys
	memory Memory
	exempt pattern.List
	rules  []Rule

	recalled bool
	// untried holds the rules that had matched nothing when the run began.
	untried []*untried
	// storing guards the changes to membersEntry.
	storing sync.Mutex

	// known holds the rules for the names of members, which are few in most documents.
	// Its keys are hashes, since to make a string of a long name would allocate.
	known *lru.Cache[uint64, memberRule]
	seed  maphash.Seed
}

// These bound documentMasker.known.
const mostNames, longestName = 10_000, 200

// documentMasker takes the Masker's settings as they are at its first call.
func (m *Masker) documentMasker() *documentMasker {
	if m.documents != nil {
		return m.documents
	}
	known, _ := lru.New[uint64, memberRule](mostNames) // it fails only on a size below 1
	m.documents = &documentMasker{
		keys:   m.Keys,
		memory: m.Memory,
		exempt: m.Clear,
		rules:  slices.Clone(m.Members),
		known:  known,
		seed:   maphash.MakeSeed(),
	}
	return m.documents
}

// membersEntry holds the rules for members in the memory. No table has a name without a dot.
const membersEntry = "members"

// storedMembers is the content of membersEntry.
type storedMembers struct {
	// Methods is by the text of the rule.
	Methods map[string]Method `json:"methods,omitempty"`
	// Untried lists the rules that no member has matched yet.
	Untried []string `json:"untried,omitempty"`
}

func (m *documentMasker) loadMembers() storedMembers {
	stored := storedMembers{Methods: map[string]Method{}}
	_ = json.Unmarshal(m.memory.TableMasks(membersEntry), &stored) // there may be none
	return stored
}

func (m *documentMasker) storeMembers(stored storedMembers) {
	text, _ := json.Marshal(stored) // it holds only strings
	m.memory.SetTableMasks(membersEntry, text)
}

// recallRules keeps a rule in force when a later run leaves it out. It acts before the first row is masked.
func (m *documentMasker) recallRules() error {
	if m.recalled {
		return nil
	}
	m.recalled = true
	stored, given := m.loadMembers(), m.rules
	for _, text := range slices.Sorted(maps.Keys(stored.Methods)) {
		names, err := pattern.Compile("--mask-json", []string{text})
		if err != nil {
			return err
		}
		m.rules = append(m.rules, Rule{names, stored.Methods[text]})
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
				m.untried = append(m.untried, u)
			}
		}
	}
	m.storeMembers(stored)
	return nil
}

// noteMatch lets later runs trust a rule too.
func (m *documentMasker) noteMatch(u *untried) {
	m.storing.Lock()
	defer m.storing.Unlock()
	u.matched.Store(true)
	stored := m.loadMembers()
	stored.Untried = slices.DeleteFunc(stored.Untried, func(text string) bool { return text == u.text() })
	m.storeMembers(stored)
}

// memberRule is how the members of one name are masked.
type memberRule struct {
	name   string
	method Method
	// named says that the user asked for it, so that flags are masked too.
	named bool
	// near is nil for nearly all members.
	near *nearMember
}

func (m *documentMasker) memberRule(name []byte) memberRule {
	hash := maphash.Bytes(m.seed, name)
	// Unlike Get, Peek lets all workers read at once.
	if rule, found := m.known.Peek(hash); found && rule.name == string(name) {
		return rule
	}
	rule := m.findRule(string(name))
	if len(name) <= longestName {
		m.known.Add(hash, rule)
	}
	return rule
}

func (m *documentMasker) findRule(name string) memberRule {
	rule := memberRule{name: name}
	isExempt := m.exempt.MatchName(name)
	first := slices.IndexFunc(m.rules, func(r Rule) bool { return r.Names.MatchName(name) })
	switch {
	case isExempt:
	case first >= 0:
		rule.method = m.rules[first].Method
		rule.named = true
	case isPersonalName(name):
		rule.method = Encrypt
	}
	mayLeak := !isExempt && rule.method == "" && len(name) <= longestName
	rule.near = m.tryMember(name, mayLeak)
	return rule
}
