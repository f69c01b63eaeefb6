package importer

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/plainrow/plainrow/internal/base/printable"
)

// entry is one key of the file.
type entry struct {
	// key is in lower case, and without what only wraps the settings. name is how messages call it.
	key, name string
	value     string
	taken     bool
}

// saltedKey is the one key that holds a secret.
var saltedKey = regexp.MustCompile(`(?is)(\.with\.salt\.).*`)

func newEntry(key, value string) *entry {
	name := printable.Text(fmt.Sprintf("%.200s", saltedKey.ReplaceAllString(key, "$1***")))
	return &entry{key: strings.ToLower(key), name: name, value: strings.TrimSpace(value)}
}

// report gathers what the user is told.
type report struct {
	problems []string
	// steps are to be done before the first run, and differences are those in the result.
	steps, differences []string
	notNeeded          []string
}

func addOnce(lines *[]string, line string) {
	if !slices.Contains(*lines, line) {
		*lines = append(*lines, line)
	}
}

func (r *report) step(text string) { addOnce(&r.steps, text) }

func (r *report) differs(text string) { addOnce(&r.differences, text) }

func (r *report) failure() error {
	if r.problems == nil {
		return nil
	}
	return errors.New("these keys cannot be imported:\n  " + strings.Join(r.problems, "\n  "))
}

// options is the entries whose keys begin with a prefix. Asking for one takes it.
type options struct {
	entries []*entry
	prefix  string
	*report
}

func (o options) under(prefix string) options {
	o.prefix += strings.ToLower(prefix)
	return o
}

// take returns the last entry of a key, since that is the one that counts, or nil.
func (o options) take(key string) (found *entry) {
	key = o.prefix + strings.ToLower(key)
	for _, e := range o.entries {
		if e.key == key {
			e.taken, found = true, e
		}
	}
	return found
}

// matching returns the entries that are not yet taken and match one of the patterns, in which * is any text.
func (o options) matching(patterns string) (found []*entry) {
	globs := strings.Fields(strings.ToLower(patterns))
	for _, e := range o.entries {
		key, isUnder := strings.CutPrefix(e.key, o.prefix)
		matches := func(glob string) bool {
			matched, _ := path.Match(glob, strings.ReplaceAll(key, "/", "_")) // the patterns are our own
			return matched
		}
		if isUnder && !e.taken && slices.ContainsFunc(globs, matches) {
			found = append(found, e)
		}
	}
	return found
}

// items returns the entries of a list one by one.
func (o options) items(key string) (all []options) {
	for i := 1; ; i++ {
		item := o.under(key + "." + strconv.Itoa(i) + ".")
		if !slices.ContainsFunc(o.entries, func(e *entry) bool { return strings.HasPrefix(e.key, item.prefix) }) {
			return all
		}
		all = append(all, item)
	}
}

// raw returns a value with its placeholders.
func (o options) raw(key string) string {
	if e := o.take(key); e != nil {
		return e.value
	}
	return ""
}

// placeholder is what Kafka Connect, Quarkus or a script fills in, and what plainrow would take for a variable.
var placeholder = regexp.MustCompile(`\$\{[^}]*\}`)

// get returns the value of the first of the keys that has one.
func (o options) get(keys ...string) (value string) {
	for _, key := range keys {
		text := o.raw(key)
		if placeholder.MatchString(text) {
			o.refuse(key, "holds a placeholder; write the value itself")
			text = ""
		}
		value = cmp.Or(value, text)
	}
	return value
}

func (o options) require(key string) string {
	if o.raw(key) == "" {
		o.refuse(key, "is missing")
	}
	return o.get(key)
}

// choose returns one of the choices, of which the first is the default.
func (o options) choose(key string, choices ...string) string {
	value := strings.ToLower(cmp.Or(o.get(key), choices[0]))
	if !slices.Contains(choices, value) {
		o.refuse(key, "this value has no equal; import takes "+strings.Join(choices, ", "))
		return choices[0]
	}
	return value
}

func (o options) flag(key string, byDefault bool) bool {
	return o.choose(key, strconv.FormatBool(byDefault), strconv.FormatBool(!byDefault)) == "true"
}

// number returns 0 for a key that is not given.
func (o options) number(key string) int64 {
	value, err := strconv.ParseInt(cmp.Or(o.get(key), "0"), 10, 64)
	if err != nil {
		o.refuse(key, "is not a whole number")
	}
	return value
}

func (o options) refuse(key, reason string) {
	name := o.prefix + key
	if e := o.take(key); e != nil {
		name = e.name
	}
	addOnce(&o.problems, name+": "+reason)
}

// refuseAll refuses those keys that have a value.
func (o options) refuseAll(patterns, reason string) {
	for _, e := range o.matching(patterns) {
		if e.taken = true; e.value != "" {
			addOnce(&o.problems, e.name+": "+reason)
		}
	}
}

// allowOnly refuses a key unless it has a value with which it changes nothing.
func (o options) allowOnly(key, harmless, reason string) {
	if given := o.matching(key); given != nil {
		value := given[len(given)-1].value
		if value != "" && !slices.Contains(strings.Fields(harmless), strings.ToLower(value)) {
			o.refuse(key, reason)
		}
		o.skip(key)
	}
}

// skip lists keys as not needed.
func (o options) skip(patterns string) {
	for _, e := range o.matching(patterns) {
		e.taken = true
		addOnce(&o.notNeeded, e.name)
	}
}

// drop takes keys that another message already speaks for, and reports whether there was one.
func (o options) drop(patterns string) bool {
	found := o.matching(patterns)
	for _, e := range found {
		e.taken = true
	}
	return found != nil
}

func (o options) refuseUnknown() {
	for _, e := range o.matching("*") {
		addOnce(&o.problems, e.name+": import does not know this key; remove it if it changes no record")
	}
}

// peek returns a value without taking its key.
func (o options) peek(key string) string {
	if found := o.matching(key); found != nil {
		return found[len(found)-1].value
	}
	return ""
}
