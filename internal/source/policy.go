package source

import (
	"fmt"
	"strings"

	"github.com/plainrow/plainrow/internal/base/choice"
	"github.com/plainrow/plainrow/internal/base/pattern"
)

// Policy is a choice that may differ from table to table.
type Policy[T ~string] struct {
	// Usual holds for the tables that no rule names.
	Usual T
	rules []policyRule[T]
}

type policyRule[T ~string] struct {
	tables pattern.List
	choice T
}

// ParsePolicy reads the values of a flag, each of which is CHOICE or TABLE=CHOICE. Of several that
// name no table, the last counts.
func ParsePolicy[T ~string](flag string, texts []string, choices choice.Set[T]) (Policy[T], error) {
	policy := Policy[T]{Usual: choices[0]}
	for _, text := range texts {
		// A pattern may hold =, and a choice never does.
		cut := strings.LastIndex(text, "=")
		if cut == 0 || cut > 0 && cut == len(text)-1 {
			return policy, fmt.Errorf("%s %s: write TABLE=%s", flag, text, strings.Join(choices.Names(), "|"))
		}
		chosen, err := choices.Parse(flag, text[cut+1:])
		if err != nil {
			return policy, err
		}
		if cut < 0 {
			policy.Usual = chosen
			continue
		}
		tables, err := pattern.Compile(flag, []string{text[:cut]})
		if err != nil {
			return policy, err
		}
		policy.rules = append(policy.rules, policyRule[T]{tables, chosen})
	}
	return policy, nil
}

// For returns the choice of the first rule that matches a table, or else the usual one.
func (p Policy[T]) For(table pattern.Name) T {
	for _, rule := range p.rules {
		if rule.tables.Match(table.Owner, table.Name) {
			return rule.choice
		}
	}
	return p.Usual
}

func (p Policy[T]) patterns() (all pattern.List) {
	for _, rule := range p.rules {
		all = append(all, rule.tables...)
	}
	return all
}
