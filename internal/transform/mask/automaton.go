package mask

import (
	"regexp/syntax"
	"slices"
	"strings"
)

// automaton is a rule's regular expression as states. Unlike a regexp, it can tell how far a name is from a match.
type automaton struct{ *syntax.Prog }

// far stands for that many edits or more.
const far = 8

// edits holds, for each state, the fewest edits of a text that bring the automaton there.
type edits []int

func compileAutomaton(text string) (automaton, error) {
	parsed, err := syntax.Parse(text, syntax.Perl|syntax.FoldCase|syntax.DotNL)
	if err != nil {
		return automaton{}, err
	}
	program, err := syntax.Compile(parsed.Simplify())
	return automaton{program}, err
}

// distance counts the characters that must be added, removed, replaced or swapped with a neighbour for name to match.
// Those that only part words are free.
func (a automaton) distance(name string) int {
	match := slices.IndexFunc(a.Inst, func(state syntax.Inst) bool { return state.Op == syntax.InstMatch })
	return a.read(name)[match]
}

func (a automaton) read(text string) edits {
	now := a.nowhere()
	a.reach(now, uint32(a.Start), 0)
	before, last := a.nowhere(), rune(0)
	for _, r := range text {
		if slices.Min(now) == far {
			break
		}
		next := a.step(now, r)
		swapped := a.step(a.step(before, r), last)
		for at, state := range a.Inst {
			a.reach(next, uint32(at), now[at]+costOf(r)) // r is one too many
			a.reach(next, uint32(at), swapped[at]+1)
			if takesRune(state) {
				a.reach(next, state.Out, now[at]+1) // r stands for another
			}
		}
		before, now, last = now, next, r
	}
	return now
}

func (a automaton) nowhere() edits { return slices.Repeat(edits{far}, len(a.Inst)) }

// step reads r as it is.
func (a automaton) step(from edits, r rune) edits {
	to := a.nowhere()
	for at, state := range a.Inst {
		if from[at] < far && takesRune(state) && state.MatchRune(r) {
			a.reach(to, state.Out, from[at])
		}
	}
	return to
}

// reach notes a way to a state, and the ways on from there that read nothing.
func (a automaton) reach(best edits, at uint32, count int) {
	if count >= best[at] {
		return
	}
	best[at] = count
	switch state := a.Inst[at]; {
	case takesRune(state):
		a.reach(best, state.Out, count+costOf(onlyRune(state))) // the text lacks this character
	case branches(state):
		a.reach(best, state.Out, count)
		a.reach(best, state.Arg, count)
	case state.Op != syntax.InstMatch && state.Op != syntax.InstFail:
		a.reach(best, state.Out, count)
	}
}

// endsInOneName reports whether a match can be finished from a state with no dot that parts two names.
func (a automaton) endsInOneName(from int) bool {
	visited := make([]bool, len(a.Inst))
	var visit func(at uint32) bool
	visit = func(at uint32) bool {
		state := a.Inst[at]
		if visited[at] || state.Op == syntax.InstFail || a.isDot(state) {
			return false
		}
		visited[at] = true
		return state.Op == syntax.InstMatch || visit(state.Out) || branches(state) && visit(state.Arg)
	}
	return visit(uint32(from))
}

// isDot also takes a . that is not repeated, since few people write users\.email.
func (a automaton) isDot(state syntax.Inst) bool {
	return onlyRune(state) == '.' || state.Op == syntax.InstRuneAny && !branches(a.Inst[state.Out])
}

func takesRune(state syntax.Inst) bool {
	return state.Op == syntax.InstRune || state.Op == syntax.InstRune1 ||
		state.Op == syntax.InstRuneAny || state.Op == syntax.InstRuneAnyNotNL
}

func branches(state syntax.Inst) bool {
	return state.Op == syntax.InstAlt || state.Op == syntax.InstAltMatch
}

// onlyRune returns 0 for a state that takes no character or several.
func onlyRune(state syntax.Inst) rune {
	if len(state.Rune) != 1 {
		return 0
	}
	return state.Rune[0]
}

func costOf(r rune) int {
	if strings.ContainsRune("_- ", r) {
		return 0
	}
	return 1
}
