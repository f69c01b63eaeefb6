package spec

import (
	"slices"
	"strings"

	"github.com/plainrow/plainrow/internal/sink/stdout"
)

func (o Output) hasCostlyCommits() bool { return o.Destination.Needs().CostlyCommits }

// MayHasten reports whether an output gets a checkpoint as soon as it asks for one. Only one whose commits are
// the most costly does. Tables come first, since each of their commits adds to what every reader must read.
func (s *Spec) MayHasten(o Output) bool {
	isLake := func(o Output) bool { return o.hasCostlyCommits() && o.HoldsTables() }
	if slices.ContainsFunc(s.Outputs, isLake) {
		return isLake(o)
	}
	return o.hasCostlyCommits()
}

// ReportCostlyCommits says why rows take long to show, unless the user has chosen that.
func (s *Spec) ReportCostlyCommits() {
	if !s.Needs.CostlyCommits || s.given.CommitEvery != 0 {
		return
	}
	var slowed []string
	for _, o := range s.Outputs {
		if !o.hasCostlyCommits() && !o.isImmediate() {
			slowed = append(slowed, o.Destination.String())
		}
	}
	if slowed == nil && !slices.ContainsFunc(s.Outputs, Output.HoldsTables) {
		return // files show by their size and age
	}
	if slowed == nil {
		s.Log.Info("changes show at each commit; --commit-every sets the interval", "every", s.Needs.CommitEvery)
		return
	}
	s.Log.Warn("all outputs commit together, so these wait as long as the lake; "+
		"set --commit-every, or give them a pipeline of their own",
		"outputs", strings.Join(slowed, ", "), "every", s.Needs.CommitEvery)
}

// isImmediate reports whether records show without a commit.
func (o Output) isImmediate() bool {
	_, isStdout := o.Destination.(stdout.Destination)
	return isStdout
}
