package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/plainrow/plainrow/internal/base/choice"
)

// These annotate a flag with what its values look like, for the YAML file, its JSON Schema and completion.
const (
	// choicesNote lists the words that the flag takes. One that takes an argument ends in a colon.
	choicesNote = "choices"
	// pairsNote marks a repeatable flag of KEY=VALUE, which YAML may also give as a mapping.
	pairsNote = "pairs"
	// perTableNote marks a flag whose choices may also follow TABLE=.
	perTableNote = "per-table"
	// fileNote and directoryNote mark flags that take paths.
	fileNote      = "file"
	directoryNote = "directory"
)

func annotate(flags *pflag.FlagSet, note string, names ...string) {
	for _, name := range names {
		setNote(flags.Lookup(name), note, nil)
	}
}

func setNote(flag *pflag.Flag, note string, values []string) {
	if flag.Annotations == nil {
		flag.Annotations = map[string][]string{}
	}
	flag.Annotations[note] = values
}

func hasNote(flag *pflag.Flag, note string) bool {
	_, has := flag.Annotations[note]
	return has
}

// choiceFlag is a flag that takes one of a few words. The library checks the word, as it does for a program.
type choiceFlag struct {
	name string
	// help has %s where the list goes.
	help string
	// words may name an argument, as in position:P.
	words      []string
	hasDefault bool
}

func withDefault[T ~string](name, help string, set choice.Set[T]) choiceFlag {
	return choiceFlag{name: name, help: help, words: set.Names(), hasDefault: true}
}

func withoutDefault[T ~string](name, help string, set choice.Set[T]) choiceFlag {
	return choiceFlag{name: name, help: help, words: set.Names()}
}

func (c choiceFlag) add(flags *pflag.FlagSet, into *string) {
	flags.StringVar(into, c.name, "", c.usage())
	c.annotate(flags)
}

// addPerTable makes the flag repeatable, and lets each value begin with TABLE=.
func (c choiceFlag) addPerTable(flags *pflag.FlagSet, into *[]string) {
	flags.StringArrayVar(into, c.name, nil, c.usage())
	c.annotate(flags)
	annotate(flags, perTableNote, c.name)
	annotate(flags, pairsNote, c.name)
}

func (c choiceFlag) usage() string {
	shown := slices.Clone(c.words)
	if c.hasDefault {
		shown[0] += " (default)"
	}
	return fmt.Sprintf(c.help, strings.Join(shown, ", "))
}

func (c choiceFlag) annotate(flags *pflag.FlagSet) {
	var choices []string
	for _, word := range c.words {
		choices = append(choices, strings.SplitAfter(word, ":")[0])
	}
	setNote(flags.Lookup(c.name), choicesNote, choices)
}
