package javaregex

import (
	"regexp/syntax"
	"slices"
)

// Overlap reports whether some name matches both of two patterns in Go's syntax, which ignore case unless they say
// otherwise. It takes each anchor for met, and so errs towards true.
func Overlap(first, second string) bool {
	a, b := compile(first), compile(second)
	if a == nil || b == nil {
		return true
	}
	// Both automata are walked at once, over the characters that both take.
	type place struct{ a, b uint32 }
	seen := map[place]bool{}
	for pending := []place{{uint32(a.Start), uint32(b.Start)}}; len(pending) > 0; {
		at := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		if seen[at] {
			continue
		}
		seen[at] = true
		x, y := &a.Inst[at.a], &b.Inst[at.b]
		switch {
		case skips(x) != nil:
			for _, next := range skips(x) {
				pending = append(pending, place{next, at.b})
			}
		case skips(y) != nil:
			for _, next := range skips(y) {
				pending = append(pending, place{at.a, next})
			}
		case x.Op == syntax.InstMatch && y.Op == syntax.InstMatch:
			return true
		case shareCharacter(x, y):
			pending = append(pending, place{x.Out, y.Out})
		}
	}
	return false
}

func compile(text string) *syntax.Prog {
	parsed, err := syntax.Parse("(?is)"+text, syntax.Perl)
	if err != nil {
		return nil
	}
	program, _ := syntax.Compile(parsed.Simplify()) // it has no errors of its own
	return program
}

// skips lists where an instruction leads without taking a character.
func skips(i *syntax.Inst) []uint32 {
	switch i.Op {
	case syntax.InstAlt, syntax.InstAltMatch:
		return []uint32{i.Out, i.Arg}
	case syntax.InstCapture, syntax.InstEmptyWidth, syntax.InstNop:
		return []uint32{i.Out}
	}
	return nil
}

// shareCharacter tries the bounds of the ranges, since two ranges that meet have one of those in common.
func shareCharacter(x, y *syntax.Inst) bool {
	inBoth := func(r rune) bool { return x.MatchRune(r) && y.MatchRune(r) }
	return slices.ContainsFunc(x.Rune, inBoth) || slices.ContainsFunc(y.Rune, inBoth)
}
