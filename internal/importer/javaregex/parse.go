// Package javaregex turns the regular expressions with which Debezium and Flink CDC choose tables into Go's.
// It refuses whatever Go lacks or would read in another way.
package javaregex

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	longest = 2000
	deepest = 10
)

// Term is one character or class, or else a group, with its repeat.
type Term struct {
	// Text is empty for a group.
	Text     string
	Group    Choice
	Captures bool
	Repeat   string
}

// Sequence is terms that follow each other.
type Sequence []Term

// Choice is the branches of an alternation.
type Choice []Sequence

func (t Term) String() string {
	switch {
	case t.Group == nil:
		return t.Text + t.Repeat
	case t.Captures:
		return "(" + t.Group.String() + ")" + t.Repeat
	}
	return "(?:" + t.Group.String() + ")" + t.Repeat
}

func (s Sequence) String() string { return join(s, "") }

func (c Choice) String() string { return join(c, "|") }

func join[T fmt.Stringer](parts []T, separator string) string {
	texts := make([]string, len(parts))
	for i, part := range parts {
		texts[i] = part.String()
	}
	return strings.Join(texts, separator)
}

// Parse reads a pattern that must match a whole name, and so drops the anchors at its ends.
func Parse(text string) (Choice, error) {
	choice, err := parse(strings.TrimPrefix(text, "(?i)"))
	if err == nil && !choice.dropAnchors(true, true) {
		return nil, fmt.Errorf("the pattern %.100q has ^ or $ in its middle", text)
	}
	return choice, err
}

// dropAnchors takes whether c is at the start and at the end of the pattern. It reports whether no anchor is left.
func (c Choice) dropAnchors(atStart, atEnd bool) bool {
	for i, branch := range c {
		if atStart && len(branch) > 0 && branch[0].String() == "^" {
			branch = branch[1:]
		}
		if last := len(branch) - 1; atEnd && last >= 0 && branch[last].String() == "$" {
			branch = branch[:last]
		}
		c[i] = branch
		for place, t := range branch {
			once := t.Repeat == ""
			if t.Text == "^" || t.Text == "$" ||
				!t.Group.dropAnchors(once && atStart && place == 0, once && atEnd && place == len(branch)-1) {
				return false
			}
		}
	}
	return true
}

// Translate returns Go's spelling of a pattern that is searched for.
func Translate(text string) (string, error) {
	rest, ignoresCase := strings.CutPrefix(text, "(?i)")
	choice, err := parse(rest)
	if ignoresCase {
		return "(?i)" + choice.String(), err
	}
	return choice.String(), err
}

func parse(text string) (Choice, error) {
	if len(text) > longest {
		return nil, fmt.Errorf("a pattern has more than %d characters", longest)
	}
	p := parser{rest: text}
	choice, err := p.choice(0)
	if err == nil && p.rest != "" {
		err = errors.New("a parenthesis is never opened")
	}
	if err == nil {
		_, err = syntax.Parse(choice.String(), syntax.Perl)
	}
	if err != nil {
		return nil, fmt.Errorf("the pattern %.100q: %w", text, err)
	}
	return choice, nil
}

type parser struct{ rest string }

var (
	repeatForm = regexp.MustCompile(`^(?:[*+?]|\{\d+(?:,\d*)?\})\??`)
	groupForm  = regexp.MustCompile(`^\((?:\?:|\?<[a-zA-Z][a-zA-Z0-9]*>)?`)
	// Both languages give these escapes the same meaning.
	escapeForm = regexp.MustCompile(`^\\(?:[dDsSwWbtnr]|x[0-9a-fA-F]{2}|[pP]\{[LNP][a-z]?\}|[ -/:-@\[-` + "`" + `{-~])`)
)

func (p *parser) take(form *regexp.Regexp) string {
	found := form.FindString(p.rest)
	p.rest = p.rest[len(found):]
	return found
}

func (p *parser) accept(prefix string) (found bool) {
	p.rest, found = strings.CutPrefix(p.rest, prefix)
	return found
}

func (p *parser) choice(depth int) (Choice, error) {
	if depth > deepest {
		return nil, fmt.Errorf("it has more than %d levels of parentheses", deepest)
	}
	choice := Choice{nil}
	for p.rest != "" && p.rest[0] != ')' {
		if p.accept("|") {
			choice = append(choice, nil)
			continue
		}
		terms, err := p.terms(depth)
		if err != nil {
			return nil, err
		}
		if len(terms) > 0 {
			terms[len(terms)-1].Repeat = p.take(repeatForm)
		}
		choice[len(choice)-1] = append(choice[len(choice)-1], terms...)
	}
	return choice, nil
}

// terms reads one term, or all of a quotation.
func (p *parser) terms(depth int) (Sequence, error) {
	switch {
	case p.accept(`\Q`):
		var quoted string
		quoted, p.rest, _ = strings.Cut(p.rest, `\E`)
		return Quote(quoted), nil
	case p.rest[0] == '(':
		group, err := p.group(depth)
		return Sequence{group}, err
	case p.rest[0] == '[':
		class, err := p.class()
		return Sequence{{Text: class}}, err
	case strings.ContainsRune("*+?{", rune(p.rest[0])):
		return nil, fmt.Errorf("%c repeats nothing, or is possessive", p.rest[0])
	}
	character, err := p.character()
	return Sequence{{Text: character}}, err
}

func (p *parser) character() (string, error) {
	if escape := p.take(escapeForm); escape != "" {
		return escape, nil
	}
	if p.rest[0] == '\\' {
		return "", fmt.Errorf("the escape %.2s has no equal in Go", p.rest)
	}
	_, size := utf8.DecodeRuneInString(p.rest)
	character := p.rest[:size]
	p.rest = p.rest[size:]
	return character, nil
}

func (p *parser) group(depth int) (Term, error) {
	opener := p.take(groupForm)
	if strings.HasPrefix(p.rest, "?") {
		return Term{}, errors.New("lookarounds, atomic groups and flags have no equal in Go")
	}
	choice, err := p.choice(depth + 1)
	if err == nil && !p.accept(")") {
		err = errors.New("a parenthesis is never closed")
	}
	return Term{Group: choice, Captures: opener != "(?:"}, err
}

func (p *parser) class() (string, error) {
	whole := p.rest
	p.accept("[")
	p.accept("^")
	p.accept("]") // in the first place it stands for itself
	for !p.accept("]") {
		if p.rest == "" {
			return "", errors.New("a bracket is never closed")
		}
		if p.rest[0] == '[' || strings.HasPrefix(p.rest, "&&") {
			return "", errors.New("classes inside classes have no equal in Go")
		}
		if _, err := p.character(); err != nil {
			return "", err
		}
	}
	return whole[:len(whole)-len(p.rest)], nil
}

// Quote returns the pattern for one text.
func Quote(text string) (terms Sequence) {
	for _, r := range text {
		terms = append(terms, Term{Text: regexp.QuoteMeta(string(r))})
	}
	return terms
}

// Literal returns the only text that s matches, if there is just one.
func (s Sequence) Literal() (text string, isLiteral bool) {
	for _, t := range s {
		escaped, isEscaped := strings.CutPrefix(t.Text, `\`)
		switch {
		case t.Repeat != "", len(t.Group) > 1:
			return "", false
		case t.Group != nil:
			inner, isLiteral := t.Group[0].Literal()
			if !isLiteral {
				return "", false
			}
			text += inner
		case t.Text == "[.]":
			text += "."
		case isEscaped && !unicode.IsLetter(rune(escaped[0])):
			text += escaped
		case isEscaped, strings.ContainsAny(t.Text, ".["):
			return "", false
		default:
			text += t.Text
		}
	}
	return text, true
}

// Sequence puts parentheses around several branches.
func (c Choice) Sequence() Sequence {
	if len(c) == 1 {
		return c[0]
	}
	return Sequence{{Group: c}}
}

// Branches undoes the parentheses around a whole pattern.
func (s Sequence) Branches() (all Choice) {
	if len(s) != 1 || s[0].Group == nil || s[0].Repeat != "" {
		return Choice{s}
	}
	for _, branch := range s[0].Group {
		all = append(all, branch.Branches()...)
	}
	return all
}

// Captures counts the groups that a replacement can name.
func (s Sequence) Captures() (count int) {
	for _, t := range s {
		if t.Captures {
			count++
		}
		for _, branch := range t.Group {
			count += branch.Captures()
		}
	}
	return count
}

// SplitList cuts a list of patterns at its commas. A backslash keeps a comma inside its pattern.
func SplitList(text string) []string { return Split(text, ',') }

// Split cuts text at a separator, and trims the parts. It takes the backslash from a separator that has one.
func Split(text string, separator byte) []string {
	var parts []string
	var part []byte
	for i := 0; i < len(text); i++ {
		switch {
		case text[i] == separator:
			parts, part = append(parts, strings.TrimSpace(string(part))), nil
		case text[i] != '\\' || i+1 == len(text):
			part = append(part, text[i])
		case text[i+1] == separator:
			part = append(part, separator)
			i++
		default:
			part = append(part, text[i], text[i+1])
			i++
		}
	}
	parts = append(parts, strings.TrimSpace(string(part)))
	return slices.DeleteFunc(parts, func(part string) bool { return part == "" })
}
