package table

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// Term is a part of partition-by or order-by.
type Term struct {
	Column string `json:"column"`
	// Transform is identity, year, month, day, hour, bucket or truncate.
	Transform string `json:"transform"`
	// Width is the N of bucket and truncate, and otherwise 0.
	Width int `json:"width,omitempty"`
}

const termForms = "write a list of COLUMN, year(COLUMN), month(COLUMN), day(COLUMN), hour(COLUMN), " +
	"bucket(N, COLUMN) and truncate(N, COLUMN), such as: region, day(created_at), truncate(3, `zip code`)"

// ParseTerms reads a list such as: region, day(created_at), bucket(16, id), truncate(3, `zip code`).
// A blank text has no terms.
func ParseTerms(text string) ([]Term, error) {
	parser := termParser{rest: text}
	terms, err := parser.list()
	if err != nil {
		return nil, fmt.Errorf("%w; %s", err, termForms)
	}
	for i, term := range terms {
		if slices.ContainsFunc(terms[:i], term.repeats) {
			return nil, fmt.Errorf("the column %q is there twice in the same way, or with two units of time; keep one",
				term.Column)
		}
	}
	return terms, nil
}

// repeats reports whether one of the two is redundant, which Iceberg refuses.
func (t Term) repeats(other Term) bool {
	bothOfTime := isTimeUnit(t.Transform) && isTimeUnit(other.Transform)
	return t == other || t.Column == other.Column && bothOfTime
}

func isTimeUnit(name string) bool {
	return name == "year" || name == "month" || name == "day" || name == "hour"
}

type termParser struct{ rest string }

func (p *termParser) list() ([]Term, error) {
	var terms []Term
	for !p.isAtEnd() {
		if len(terms) > 0 && !p.take(",") {
			return nil, p.expected("a comma")
		}
		term, err := p.term()
		if err != nil {
			return nil, err
		}
		terms = append(terms, term)
	}
	return terms, nil
}

func (p *termParser) term() (Term, error) {
	name, err := p.name()
	if err != nil {
		return Term{}, err
	}
	if !p.take("(") {
		return Term{Column: name, Transform: "identity"}, nil
	}
	term, err := p.transform(strings.ToLower(name))
	if err != nil {
		return Term{}, err
	}
	if term.Column, err = p.name(); err != nil {
		return Term{}, err
	}
	if !p.take(")") {
		return Term{}, p.expected("a closing bracket")
	}
	return term, nil
}

// transform reads what comes between the bracket and the column.
func (p *termParser) transform(name string) (Term, error) {
	// Spark also spells the units as days and so on.
	if unit := strings.TrimSuffix(name, "s"); isTimeUnit(unit) {
		return Term{Transform: unit}, nil
	}
	if name == "identity" {
		return Term{Transform: name}, nil
	}
	if name != "bucket" && name != "truncate" {
		return Term{}, fmt.Errorf("there is no transform %q", name)
	}
	number, err := strconv.ParseInt(p.word(), 10, 32)
	if err != nil || number < 1 {
		return Term{}, fmt.Errorf("%s takes a number from 1 to %d first", name, math.MaxInt32)
	}
	if !p.take(",") {
		return Term{}, p.expected("a comma")
	}
	return Term{Transform: name, Width: int(number)}, nil
}

// name reads a word, or any text in backticks, where two of them stand for one.
func (p *termParser) name() (string, error) {
	if !p.take("`") {
		word := p.word()
		if word == "" {
			return "", p.expected("a column")
		}
		return word, nil
	}
	var name strings.Builder
	for {
		part, rest, isClosed := strings.Cut(p.rest, "`")
		if !isClosed {
			return "", errors.New("a backtick is not closed")
		}
		name.WriteString(part)
		var isDoubled bool
		p.rest, isDoubled = strings.CutPrefix(rest, "`")
		if !isDoubled {
			break
		}
		name.WriteByte('`')
	}
	if name.Len() == 0 {
		return "", errors.New("a column's name is empty")
	}
	return name.String(), nil
}

func (p *termParser) word() string {
	p.skipSpace()
	start := p.rest
	p.rest = strings.TrimLeftFunc(start, func(r rune) bool {
		return r == '_' || r == '$' || unicode.In(r, unicode.Letter, unicode.Digit, unicode.Mark)
	})
	return start[:len(start)-len(p.rest)]
}

func (p *termParser) take(sign string) (found bool) {
	p.skipSpace()
	p.rest, found = strings.CutPrefix(p.rest, sign)
	return found
}

func (p *termParser) isAtEnd() bool {
	p.skipSpace()
	return p.rest == ""
}

func (p *termParser) skipSpace() { p.rest = strings.TrimLeftFunc(p.rest, unicode.IsSpace) }

func (p *termParser) expected(what string) error {
	if p.isAtEnd() {
		return fmt.Errorf("%s is missing at the end", what)
	}
	return fmt.Errorf("%s is missing before %q", what, p.rest)
}
