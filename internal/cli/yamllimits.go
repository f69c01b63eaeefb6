package cli

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/token"
)

const (
	// The parser gives each node a copy of all the keys above it, so its memory is the product of these three.
	mostTokens = 20_000
	longestKey = 1024
	mostLevels = 8
	// In a quoted value, the lexer looks from each tab to the end of the blanks around it.
	mostBlanks = 1024
	// mostSubstituted bounds the bytes that all ${VAR} bring in.
	mostSubstituted = 1 << 20
)

// tokenize refuses a file that would cost the parser far more than its size. Its errors begin with the path.
func tokenize(path, text string) (token.Tokens, error) {
	for blanks := range strings.FieldsFuncSeq(text, func(r rune) bool { return r != ' ' && r != '\t' }) {
		if len(blanks) > mostBlanks {
			return nil, fmt.Errorf("%s has more than %d spaces and tabs in a row", path, mostBlanks)
		}
	}
	// The lexer takes some CRLFs for two lines.
	tokens := lexer.Tokenize(strings.ReplaceAll(text, "\r\n", "\n"))
	if len(tokens) > mostTokens {
		return nil, fmt.Errorf("%s has more than %d tokens", path, mostTokens)
	}
	var levels nesting
	substituted := 0
	previous := &token.Token{Position: new(token.Position)}
	for _, t := range tokens {
		if t.Type == token.CommentType {
			continue
		}
		levels.read(previous, t)
		substituted += substitutedBytes(t.Value)
		problem := ""
		switch {
		case t.Type == token.AnchorType, t.Type == token.AliasType, t.Type == token.TagType:
			problem = "anchors, aliases and tags are not read; put a value that begins with &, * or ! in quotes"
		case t.Type == token.MappingValueType && len(previous.Value) > longestKey,
			previous.Type == token.MappingKeyType && len(t.Value) > longestKey:
			problem = fmt.Sprintf("a key has more than %d bytes", longestKey)
		case len(levels) > mostLevels:
			problem = fmt.Sprintf("there are more than %d levels of nesting", mostLevels)
		case substituted > mostSubstituted:
			problem = "the variables bring in more than 1 MiB"
		}
		if problem != "" {
			return nil, fmt.Errorf("%s:%d: %s", path, t.Position.Line, problem)
		}
		previous = t
	}
	return tokens, nil
}

func substitutedBytes(value string) (total int) {
	for _, reference := range variable.FindAllStringSubmatch(value, -1) {
		total += len(os.Getenv(reference[1]))
	}
	return total
}

// nesting holds what a token stands under: the column of each key and dash, and bracket for each [ and {.
type nesting []int

const bracket = -1

func (n *nesting) read(previous, t *token.Token) {
	switch t.Type {
	case token.SequenceStartType, token.MappingStartType:
		*n = append(*n, bracket)
	case token.SequenceEndType, token.MappingEndType:
		n.closeFrom(0)
		*n = (*n)[:max(len(*n)-1, 0)]
	case token.CollectEntryType:
		n.closeFrom(0)
	case token.SequenceEntryType, token.MappingKeyType:
		n.open(t.Position.Column)
	case token.MappingValueType:
		n.open(previous.Position.Column)
	default:
	}
}

// open notes a key or a dash. It ends its elder sibling, except inside brackets, where only a comma does.
func (n *nesting) open(column int) {
	if !slices.Contains(*n, bracket) {
		n.closeFrom(column)
	}
	*n = append(*n, max(column, 0))
}

// closeFrom ends the levels that begin at a column or to its right, up to the nearest bracket.
func (n *nesting) closeFrom(column int) {
	for len(*n) > 0 && (*n)[len(*n)-1] >= max(column, 0) {
		*n = (*n)[:len(*n)-1]
	}
}
