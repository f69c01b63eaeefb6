// Package choice describes options that take one of a few words. Parsing, help, completion
// and the JSON Schema all read the same Set.
package choice

import (
	"fmt"
	"slices"
	"strings"
)

// Set is the values that an option takes. The first is the default.
type Set[T ~string] []T

// Parse reads a value in any letter case. The empty text gives the default.
func (s Set[T]) Parse(option, text string) (T, error) {
	if text == "" {
		return s[0], nil
	}
	value := T(strings.ToLower(text))
	if !slices.Contains(s, value) {
		return "", fmt.Errorf("%s %s: use %s", option, text, strings.Join(s.Names(), " or "))
	}
	return value, nil
}

// ParseOptional is Parse for an option that has no default. The empty text gives the empty value.
func (s Set[T]) ParseOptional(option, text string) (T, error) {
	if text == "" {
		return "", nil
	}
	return s.Parse(option, text)
}

// Names returns the values as text.
func (s Set[T]) Names() []string {
	names := make([]string, len(s))
	for i, value := range s {
		names[i] = string(value)
	}
	return names
}
