package cli

import (
	"fmt"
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
	var shown, choices []string
	for _, word := range c.words {
		shown = append(shown, word)
		choices = append(choices, strings.SplitAfter(word, ":")[0])
	}
	if c.hasDefault {
		shown[0] += " (default)"
	}
	flags.StringVar(into, c.name, "", fmt.Sprintf(c.help, strings.Join(shown, ", ")))
	setNote(flags.Lookup(c.name), choicesNote, choices)
}
