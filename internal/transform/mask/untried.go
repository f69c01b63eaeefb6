package mask

import (
	"slices"
	"strings"
	"sync/atomic"
	"unicode/utf8"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/base/naming"
	"github.com/plainrow/plainrow/internal/base/pattern"
)

// untried is a rule that may be mistyped, until it has matched. It tells what the user may have meant.
type untried struct {
	Rule
	matched atomic.Bool

	whole automaton
	// tails are the rule without what stands before one of its dots.
	tails []automaton
	// shortest is the length of the shortest name that matches.
	shortest int
	// isQualified says that it cannot match a column without its table.
	isQualified bool
	// isAlternative says that it is one choice within a rule, and so need not match anything.
	isAlternative bool
	// intended are its names, if it was written as a list or in quotes.
	intended []*untried
}

// watch returns what must be tried of a rule: the whole, and each of its alternatives.
func watch(rule Rule) ([]*untried, error) {
	whole, err := newUntried(rule)
	if err != nil {
		return nil, err
	}
	whole.intended = untriedParts(intendedNames(rule.text()))
	all := []*untried{whole}
	for _, u := range untriedParts(alternatives(rule.text())) {
		u.isAlternative = true
		all = append(all, u)
	}
	return all, nil
}

func untriedParts(texts []string) (parts []*untried) {
	for _, text := range texts {
		names, err := pattern.Compile("", []string{text})
		if err != nil || text == "" {
			continue
		}
		if u, err := newUntried(Rule{Names: names}); err == nil {
			parts = append(parts, u)
		}
	}
	return parts
}

func newUntried(rule Rule) (*untried, error) {
	whole, err := compileAutomaton(rule.text())
	if err != nil {
		return nil, err
	}
	u := &untried{Rule: rule, whole: whole, shortest: whole.distance("")}
	u.isQualified = !whole.endsInOneName(whole.Start)
	const mostTails = 3 // a database, a schema and a table
	parts := strings.SplitN(rule.text(), ".", mostTails+1)
	for i := 1; i < len(parts) && u.isQualified; i++ {
		// What does not compile was cut at a dot that parts no names.
		if tail, err := compileAutomaton(strings.Join(parts[i:], ".")); err == nil {
			u.tails = append(u.tails, tail)
		}
	}
	return u, nil
}

// namesTable reports whether the rule singles out a table: users.x does so for users, and .*\.x for none.
func (u *untried) namesTable(table *change.Table) bool {
	const anyOther = "zqxjkv"
	for _, owner := range []string{"", table.Namespace() + "."} {
		this, other := u.whole.read(owner+table.Name+"."), u.whole.read(owner+anyOther+".")
		for state := range this {
			if this[state] == 0 && other[state] > 0 && u.whole.endsInOneName(state) {
				return true
			}
		}
	}
	return false
}

// isNearColumn reports whether the rule, or the table or database in it, may be a slip for a column.
func (u *untried) isNearColumn(table *change.Table, c change.Column) bool {
	if slices.ContainsFunc(u.intended, func(name *untried) bool { return name.isNearColumn(table, c) }) {
		return true
	}
	qualified := table.Name + "." + c.Name
	names := []string{qualified, table.Namespace() + "." + qualified}
	if !u.isQualified {
		names = append(names, ownNames(c)...)
	}
	if u.isNear(c, names) {
		return true
	}
	if !u.tailMatches(c.Name) {
		return u.tailMatches(qualified) // the database is wrong
	}
	// The column is right. In the table's place may stand a part of its name, its database, or a member of the event.
	owners := append(wordRuns(table.Name), table.Namespace(), table.Database, "after", "before", "payload.after")
	return u.tailMatches(qualified) || slices.ContainsFunc(owners, func(owner string) bool {
		return u.whole.distance(owner+"."+c.Name) <= 1
	})
}

// isNearMember also takes a path, such as doc.email, for a slip, since only a member's own name can match.
func (u *untried) isNearMember(name string) bool {
	if slices.ContainsFunc(u.intended, func(intended *untried) bool { return intended.isNearMember(name) }) {
		return true
	}
	c := change.Column{Name: name, Type: change.Type{Kind: change.Text}}
	return u.isNear(c, ownNames(c)) || u.tailMatches(name)
}

func (u *untried) tailMatches(name string) bool {
	return slices.ContainsFunc(u.tails, func(tail automaton) bool { return tail.distance(name) == 0 })
}

func (u *untried) isNear(c change.Column, names []string) bool {
	most := u.mostEdits(c)
	return slices.ContainsFunc(names, func(name string) bool { return u.whole.distance(name) <= most })
}

// mostEdits is few for a short rule, which is near to many words.
func (u *untried) mostEdits(c change.Column) int {
	switch {
	case u.shortest >= 8, u.shortest >= 5 && LooksPersonal(c):
		return 2
	case u.shortest >= 4, u.shortest == 3 && utf8.RuneCountInString(c.Name) <= 4:
		return 1
	}
	return 0
}

// ownNames adds the parts of a name that looks personal, since the rule email does not match user_email.
func ownNames(c change.Column) []string {
	if LooksPersonal(c) {
		return append(wordRuns(c.Name), c.Name)
	}
	return []string{c.Name}
}

// wordRuns returns each sequence of neighbours among the first words of a name.
func wordRuns(name string) (runs []string) {
	const mostWords = 8
	words := strings.Fields(naming.Words(name))
	words = words[:min(len(words), mostWords)]
	for first := range words {
		for last := first; last < len(words); last++ {
			runs = append(runs, strings.Join(words[first:last+1], "_"))
		}
	}
	return runs
}
