package redo

import (
	"bytes"
	"slices"
	"strings"
	"unicode/utf8"
)

// Effect is what DDL does to its table's rows.
type Effect uint8

// The effects.
const (
	// Other changes at most the definition. It includes DROP, which the catalog shows.
	Other Effect = iota
	Truncates
	// Replaces may put other rows under the name.
	Replaces
	// Unlogged adds or removes rows with no redo for them.
	Unlogged
)

// DDL is what matters of a statement.
type DDL struct {
	Effect Effect
	// Cause names the clause of an Unlogged, and Partner the table of an exchange, with its owner if that is given.
	Cause   string
	Partner []string
}

// ParseDDL looks only for keywords, since definitions come from the catalog.
func ParseDDL(text []byte) DDL {
	words := tokens(text)
	find := func(phrase ...string) int {
		for i := range words {
			if slices.Equal(words[i:min(i+len(phrase), len(words))], phrase) {
				return i
			}
		}
		return -1
	}
	switch {
	case find("TRUNCATE", "TABLE") == 0:
		return DDL{Effect: Truncates}
	case find("RENAME") == 0, find("FLASHBACK", "TABLE") == 0 && find("BEFORE", "DROP") > 0:
		return DDL{Effect: Replaces}
	case find("ALTER", "TABLE") != 0:
		return DDL{}
	case find("RENAME", "TO") > 0:
		return DDL{Effect: Replaces}
	case find("INCLUDING", "ROWS") > 0:
		return DDL{Effect: Unlogged, Cause: "INCLUDING ROWS"}
	}
	for _, verb := range []string{"TRUNCATE", "DROP", "EXCHANGE"} {
		for _, noun := range []string{"PARTITION", "PARTITIONS", "SUBPARTITION", "SUBPARTITIONS"} {
			if find(verb, noun) < 0 {
				continue
			}
			ddl := DDL{Effect: Unlogged, Cause: verb + " " + noun}
			if at := find("WITH", "TABLE"); at > 0 {
				ddl.Partner = qualified(words[at+2:])
			}
			return ddl
		}
	}
	return DDL{}
}

func qualified(words []string) (names []string) {
	for i := 0; i < len(words) && i <= 2 && (i == 0 || words[1] == "."); i += 2 {
		names = append(names, strings.TrimPrefix(words[i], `"`))
	}
	return names
}

// tokens gives words in upper case, quoted names after their opening quote, signs, and a quote for each string.
func tokens(text []byte) (words []string) {
	for s := (&scanner{text: text}); !s.ended(); {
		if word := s.word(); len(word) > 0 {
			words = append(words, strings.ToUpper(string(word)))
			if bytes.EqualFold(word, []byte("q")) || bytes.EqualFold(word, []byte("nq")) {
				s.skipDelimitedString()
			}
			continue
		}
		sign := s.rest()[:1]
		s.at++
		if sign[0] != '"' && sign[0] != '\'' {
			words = append(words, string(sign))
			continue
		}
		inside, after, _ := bytes.Cut(s.rest(), sign)
		s.at = len(text) - len(after)
		if sign[0] == '"' {
			words = append(words, `"`+string(inside))
		} else {
			words = append(words, "'")
		}
	}
	return words
}

// skipDelimitedString passes over what follows the q of a string such as q'[it's]', if it is one.
func (s *scanner) skipDelimitedString() {
	quoted, isString := bytes.CutPrefix(s.rest(), []byte("'"))
	if !isString {
		return
	}
	delimiter, size := utf8.DecodeRune(quoted)
	if i := strings.IndexRune("[{(<", delimiter); i >= 0 {
		delimiter = rune("]})>"[i])
	}
	_, after, _ := bytes.Cut(quoted[size:], []byte(string(delimiter)+"'"))
	s.at = len(s.text) - len(after)
}
