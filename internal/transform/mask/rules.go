package mask

import (
	"fmt"
	"slices"
	"strings"

	"github.com/plainrow/plainrow/internal/base/pattern"
)

// Rule gives a method to the names that match.
type Rule struct {
	Names  pattern.List
	Method Method
}

func (r Rule) text() string { return r.Names[0].Text }

// ParseRules reads each REGEX[=METHOD] of a flag.
func ParseRules(flag string, texts []string) (rules []Rule, err error) {
	for _, text := range texts {
		rule := Rule{Method: Encrypt}
		if at := strings.LastIndex(text, "="); at >= 0 {
			rule.Method = Method(strings.ToLower(strings.TrimSpace(text[at+1:])))
			if !slices.Contains([]Method{Encrypt, Random, Hash, Redact, Drop}, rule.Method) {
				return nil, fmt.Errorf("%s %s: after = write encrypt, random, hash, redact or drop", flag, text)
			}
			text = strings.TrimSpace(text[:at])
		}
		if rule.Names, err = pattern.Compile(flag, []string{text}); err != nil {
			return nil, err
		}
		rules = append(rules, rule)
	}
	return rules, nil
}
