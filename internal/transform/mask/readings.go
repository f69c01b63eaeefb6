package mask

import (
	"regexp"
	"strings"
)

// These find the parts of a rule's text. They only add checks, so a part that does not compile is passed over.

// mostParts bounds the work for one rule.
const mostParts = 64

var (
	choiceGroup = regexp.MustCompile(`\((?:\?:)?([^()]*\|[^()]*)\)`)
	// separators and wrappers are how people write names in other languages than regular expressions.
	separators = regexp.MustCompile(`[,;:\s，、；：]+`)
	wrappers   = regexp.MustCompile("[\"'`%“”‘’]")
)

// alternatives writes out a rule's choices: users.(a|b) gives users.a and users.b. It returns nil if there are none.
// One of them may be mistyped, though the rule as a whole has matched.
func alternatives(text string) (all []string) {
	if !strings.Contains(text, "|") {
		return nil
	}
	for pending := []string{text}; len(pending) > 0 && len(all)+len(pending) <= mostParts; pending = pending[1:] {
		next := pending[0]
		group := choiceGroup.FindStringSubmatchIndex(next)
		if group == nil {
			all = append(all, strings.Split(next, "|")...)
			continue
		}
		for choice := range strings.SplitSeq(next[group[2]:group[3]], "|") {
			pending = append(pending, next[:group[0]]+"(?:"+choice+")"+next[group[1]:])
		}
	}
	for i, each := range all {
		all[i] = plainGroup.ReplaceAllString(each, "$1$2")
	}
	return all[:min(len(all), mostParts)]
}

// plainGroup is a group that no longer holds a choice, and is not repeated.
var plainGroup = regexp.MustCompile(`\(\?:([^()]*)\)([^?*+{(]|$)`)

// intendedNames returns what a rule such as "email, name" or `users`.`email` was probably meant to name, or nil.
func intendedNames(text string) []string {
	names := separators.Split(wrappers.ReplaceAllString(text, ""), mostParts)
	if len(names) == 1 && names[0] == text {
		return nil
	}
	return names
}
