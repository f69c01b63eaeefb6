package javaregex

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Any matches every name.
var Any = Sequence{{Text: ".", Repeat: "*"}}

// Name is a pattern for namespace.table whose dot is certain. Unlike shop.* it cannot match a bare name, such as
// that of the table shopping, which plainrow's patterns are tried on too.
type Name struct{ Namespace, Table Sequence }

func (n Name) String() string { return n.Namespace.String() + `\.` + n.Table.String() }

// Names is the patterns of which any may match.
type Names []Name

// String makes one pattern of them.
func (n Names) String() string {
	var texts []string
	seen := map[string]bool{}
	for _, name := range n {
		if text := name.String(); !seen[text] {
			texts, seen[text] = append(texts, text), true
		}
	}
	return strings.Join(texts, "|")
}

// Names returns one Name for each place at which c can match the dot of namespace.table.
func (c Choice) Names() (Names, error) {
	names, err := c.halves()
	return slices.DeleteFunc(names, func(n Name) bool { return len(n.Namespace) == 0 || len(n.Table) == 0 }), err
}

// mostHalves bounds the growth, since each of them is as long as the whole pattern.
const mostHalves = 64

func (c Choice) halves() (all Names, _ error) {
	for _, branch := range c {
		names, err := branch.halves()
		if err != nil {
			return nil, err
		}
		all = append(all, names...)
	}
	return all, nil
}

func (s Sequence) halves() (all Names, _ error) {
	if dot := slices.IndexFunc(s, Term.IsDot); dot >= 0 {
		return Names{{s[:dot], s[dot+1:]}}, nil
	}
	for i, t := range s {
		inner, err := t.halves()
		if err != nil {
			return nil, err
		}
		for _, n := range inner {
			all = append(all, Name{slices.Concat(s[:i], n.Namespace), slices.Concat(n.Table, s[i+1:])})
		}
		if len(all) > mostHalves {
			return nil, unclearDot(s)
		}
	}
	return all, nil
}

func (t Term) halves() (Names, error) {
	inner, err := t.Group.halves()
	if t.Group == nil && Overlap(t.Text, `\.`) {
		inner = Names{{}}
	}
	if err != nil || len(inner) == 0 || t.Repeat == "" || t.Repeat[0] == '?' {
		return inner, err
	}
	if t.Repeat[0] == '{' {
		return nil, unclearDot(Sequence{t})
	}
	t.Repeat = "*"
	for i, n := range inner {
		inner[i] = Name{slices.Concat(Sequence{t}, n.Namespace), slices.Concat(n.Table, Sequence{t})}
	}
	return inner, nil
}

func unclearDot(s Sequence) error {
	return fmt.Errorf(`it is unclear where %.100q has the dot before the table's name; write \. there`, s)
}

// IsDot reports whether t is one dot and nothing else.
func (t Term) IsDot() bool { return t.Repeat == "" && (t.Text == `\.` || t.Text == "[.]") }

// IsAny reports whether s matches every name that has no dot.
func (s Sequence) IsAny() bool {
	return slices.ContainsFunc(s.Branches(), func(b Sequence) bool {
		return len(b) == 1 && slices.Contains([]string{".", "[^.]", `[^\.]`}, b[0].Text) &&
			strings.ContainsAny(b[0].Repeat, "*+")
	})
}

// Covers reports whether s is sure to match each name that other does, in any letter case.
func (s Sequence) Covers(other Sequence) bool {
	if _, isLiteral := other.Literal(); isLiteral {
		return Overlap(s.String(), other.String())
	}
	stem := len(s) - 1
	isStemOfOther := stem > 0 && s[stem].String() == Any.String() && len(other) >= stem &&
		s[:stem].String() == other[:stem].String()
	return s.IsAny() || isStemOfOther || s.String() == other.String()
}

// Within returns the part of n that lies in some namespaces.
func (n Names) Within(namespaces Choice) (kept Names, _ error) {
	const mostPairs = 200_000
	if len(n)*len(namespaces) > mostPairs {
		return nil, errors.New("the two lists are too long to be combined")
	}
	for _, name := range n {
		own, isLiteral := name.Namespace.Literal()
		for _, namespace := range namespaces {
			switch other, isLiteralToo := namespace.Literal(); {
			case isLiteral && isLiteralToo && !strings.EqualFold(own, other): // as for most pairs of long lists
			case namespace.Covers(name.Namespace):
				kept = append(kept, name)
			case name.Namespace.Covers(namespace):
				kept = append(kept, Name{namespace, name.Table})
			case Overlap(namespace.String(), name.Namespace.String()):
				return nil, fmt.Errorf("no one pattern says both %.100q and %.100q", namespace, name)
			}
		}
	}
	return kept, nil
}
