package mask

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/naming"
	"github.com/plainrow/plainrow/internal/pattern"
)

// Rule gives a method to the names that match.
type Rule struct {
	Names  pattern.List
	Method Method
}

// ParseRules reads each REGEX[=METHOD] of a flag.
func ParseRules(flag string, texts []string) (rules []Rule, err error) {
	for _, text := range texts {
		rule := Rule{Method: Encrypt}
		if at := strings.LastIndex(text, "="); at >= 0 {
			if rule.Method = Method(strings.ToLower(strings.TrimSpace(text[at+1:]))); !slices.Contains([]Method{Encrypt, Random, Hash, Redact, Drop}, rule.Method) {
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

var (
	personalWords = regexp.MustCompile(` (phone|id ?card)s? `)
	flagWords     = regexp.MustCompile(`^ (is|has) `)
)

// IsPersonal reports whether a column is masked with no rule of the user's.
func IsPersonal(c change.Column) bool {
	t, words := c.Type, naming.Words(c.Name)
	for t.Kind == change.Array {
		t = *t.Element
	}
	switch t.Kind {
	case change.Int, change.Uint:
		return personalWords.MatchString(words) && !c.MaybeFlag && !flagWords.MatchString(words)
	case change.Text, change.JSON, change.Decimal, change.Float32, change.Float64:
		return personalWords.MatchString(words)
	default:
		return false
	}
}
