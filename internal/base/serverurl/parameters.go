package serverurl

import (
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Parameters reads what follows a URL's question mark, and refuses names that are not known. Unlike url.URL.Query it
// drops nothing in silence, since that might be what asks for TLS. subject is such as "the Kafka URL".
func Parameters(subject, rawQuery string, known ...string) (url.Values, error) {
	query, err := url.ParseQuery(rawQuery)
	if err != nil {
		return nil, fmt.Errorf("write the parameters of %s as name=value&name=value, and percent-encode %% and ;",
			subject)
	}
	return query, CheckNames(subject, query, known...)
}

// CheckNames refuses a name that is not known, or that has two values.
// A known name that ends in .NAME stands for all that begin as it does.
func CheckNames(subject string, query url.Values, known ...string) error {
	for _, name := range slices.Sorted(maps.Keys(query)) {
		if !slices.ContainsFunc(known, func(form string) bool { return matches(form, name) }) {
			return Unknown(subject, name, known)
		}
		if len(slices.Compact(slices.Clone(query[name]))) > 1 {
			return fmt.Errorf("%s gives the parameter %s twice, with different values", subject, quote(name))
		}
	}
	return nil
}

func matches(form, name string) bool {
	if prefix, isFamily := strings.CutSuffix(form, ".NAME"); isFamily {
		rest, begins := strings.CutPrefix(name, prefix+".")
		return begins && rest != ""
	}
	return form == name
}

// Unknown is the error for a parameter that is none of the known ones.
func Unknown(subject, name string, known []string) error {
	advice := "the known ones are " + strings.Join(known, ", ")
	if nearest := Nearest(name, known); nearest != "" {
		advice = "did you mean " + nearest + "?"
	}
	return fmt.Errorf("%s has the unknown parameter %s; %s", subject, quote(name), advice)
}

// plainName keeps what may be the rest of a password out of a message.
var plainName = regexp.MustCompile(`^[A-Za-z][\w.-]{0,63}$`)

func quote(name string) string {
	if !plainName.MatchString(name) {
		return "(not shown, since it may be part of a password)"
	}
	return strconv.Quote(name)
}

var punctuation = strings.NewReplacer("-", "", "_", "", ".", "")

// Nearest returns the known name of which name may be a slip, or "".
func Nearest(name string, known []string) (nearest string) {
	const mostEdits = 2
	if !plainName.MatchString(name) {
		return ""
	}
	fold := func(name string) string { return punctuation.Replace(strings.ToLower(name)) }
	least := mostEdits + 1
	for _, candidate := range known {
		if edits := levenshtein.ComputeDistance(fold(name), fold(candidate)); edits < least {
			nearest, least = candidate, edits
		}
	}
	return nearest
}
