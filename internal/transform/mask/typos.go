package mask

import (
	"fmt"
	"regexp"
	"slices"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/base/pattern"
)

// WatchRules is for a source that cannot list its columns, and so has no Survey. Until a rule for columns
// has matched, Plan then fails on a layout for which it may have been meant.
func (m *Masker) WatchRules() error {
	for _, rule := range m.Columns {
		parts, err := watch(rule)
		if err != nil {
			return err
		}
		m.untriedColumns = append(m.untriedColumns, parts...)
	}
	return nil
}

// checkAlternatives fails if a choice within a rule matches none of the columns, and is near one that is in the clear.
func (m *Masker) checkAlternatives(tables []*change.Table, methods []map[string]Method, columns []pattern.Name) error {
	for _, rule := range m.Columns {
		for _, u := range untriedParts(alternatives(rule.text())) {
			u.isAlternative = true
			if u.Names.RequireMatches("--mask", "column", columns) == nil {
				continue
			}
			for i, table := range tables {
				if err := m.suspect(u, table, methods[i]); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// checkUntried fails if a rule that has never matched may be meant for a column that the methods leave in the clear.
func (m *Masker) checkUntried(table *change.Table, methods map[string]Method) error {
	m.untriedColumns = slices.DeleteFunc(m.untriedColumns, func(u *untried) bool {
		matches := func(c change.Column) bool { return u.Names.MatchColumn(table.Namespace(), table.Name, c.Name) }
		return u.matched.Load() || slices.ContainsFunc(table.Columns, matches)
	})
	for _, u := range m.untriedColumns {
		err := m.suspect(u, table, methods)
		if err == nil {
			continue
		}
		// It may have matched in an earlier run, or in another member of the group.
		if u.Names.RequireMatches("--mask", "column", m.knownColumns()) != nil {
			return err
		}
		u.matched.Store(true)
	}
	return nil
}

func (m *Masker) suspect(u *untried, table *change.Table, methods map[string]Method) error {
	if !u.isAlternative && u.namesTable(table) {
		var columns []pattern.Name
		for _, c := range table.Columns {
			columns = append(columns, pattern.Name{Owner: table.Name, Name: c.Name})
		}
		return fmt.Errorf("%w; if only later events of %s have the column, leave the table out of the rule",
			u.Names.RequireMatches("--mask", "column", columns), table)
	}
	for _, c := range table.Columns {
		if methods[c.Name] != "" || m.isExempt(table, c.Name) || !u.isNearColumn(table, c) {
			continue
		}
		return fmt.Errorf("--mask %s matches no column so far (it is a regular expression for a whole name), "+
			"and column %s of %s is near it; correct the rule, or name that column with --mask or --no-mask '%s'",
			u.text(), c.Name, table, regexp.QuoteMeta(table.String()+"."+c.Name))
	}
	return nil
}

// nearMember is a member that is left in the clear, though a rule that had not matched may be meant for it.
type nearMember struct {
	name  string
	rules []*untried
}

// tryMember notes the rules that match a member's name. It returns nil unless one is only near it.
func (m *documentMasker) tryMember(name string, mayLeak bool) *nearMember {
	var near []*untried
	for _, u := range m.untried {
		switch {
		case u.matched.Load():
		case u.Names.MatchName(name):
			m.noteMatch(u)
		case mayLeak && u.isNearMember(name):
			near = append(near, u)
		}
	}
	if near == nil {
		return nil
	}
	return &nearMember{name, near}
}

// firstUntried returns nil once all the rules have matched other members.
func (n *nearMember) firstUntried() *untried {
	for _, u := range n.rules {
		if !u.matched.Load() {
			return u
		}
	}
	return nil
}

func (n *nearMember) check() error {
	u := n.firstUntried()
	if u == nil {
		return nil
	}
	return fmt.Errorf("--mask-json %s matches no member so far (it is a regular expression for a whole name), "+
		"and the member %s is near it; correct the rule, or name that member with --mask-json or --no-mask '%s'",
		u.text(), n.name, regexp.QuoteMeta(n.name))
}
