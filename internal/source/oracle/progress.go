package oracle

import (
	"slices"

	"github.com/plainrow/plainrow/internal/source/oracle/row"
	"github.com/plainrow/plainrow/internal/source/snapshot"
)

// progress stores a snapshot.Progress, with what ties it to the log. It never changes once it is set.
// Where a method accepts nil, that is a table past its snapshot.
type progress struct {
	OwesTruncate bool `json:"owes_truncate,omitempty"`
	Refreshes    bool `json:"refreshes,omitempty"`
	// NotBefore is the SCN from which the log is known to show all of the table's changes.
	NotBefore int64   `json:"not_before,omitempty"`
	Done      *bound  `json:"done,omitempty"`
	Reach     *bound  `json:"reach,omitempty"`
	Fences    []fence `json:"fences,omitempty"`
}

func (p *progress) Progress() snapshot.Progress[*bound] {
	return snapshot.Progress[*bound]{OwesTruncate: p.OwesTruncate, Refreshes: p.Refreshes, Done: p.Done, Reach: p.Reach}
}

// fence says that the keys above Low and up to High were read at SCN.
// It is kept while a commit up to that SCN may still reach the log.
type fence struct {
	Low  *bound `json:"low,omitempty"`
	High *bound `json:"high"`
	SCN  int64  `json:"scn"`
	// Reach is the highest key of which a crash may have left an older row, from before this read.
	Reach *bound `json:"reach,omitempty"`
}

// bound is a key. nil is below all keys, and one with no Key above.
type bound struct {
	Key row.Key `json:"key,omitempty"`
}

func (b *bound) isLast() bool { return b != nil && b.Key == nil }

// admits reports whether key is at or below b.
func (b *bound) admits(layout *row.Layout, key row.Key) bool {
	return b.isLast() || b != nil && layout.Compare(key, b.Key) <= 0
}

// isUnbegun reports whether the table is pending, and no key has been read yet.
func (p *progress) isUnbegun() bool {
	return p != nil && p.Done == nil && (p.Reach == nil || p.Refreshes)
}

// standsBefore reports whether all rows are delivered, and none of them as they were after a commit.
func (p *progress) standsBefore(commit int64) bool {
	if p == nil {
		return true
	}
	return p.Done.isLast() && !slices.ContainsFunc(p.Fences, func(f fence) bool { return f.SCN >= commit })
}

// place judges a change to a key. It is not wanted if a read of the snapshot shows it or will show it,
// but it is tentative if an at-least-once output may hold an older row of that key.
//
// A refresh wants all changes, also a late one that a read has shown: the key's later changes follow it.
func (p *progress) place(layout *row.Layout, key row.Key, commit int64) (wanted, tentative bool) {
	if p == nil || p.Refreshes {
		return true, false
	}
	if !p.Done.admits(layout, key) {
		return p.Reach.admits(layout, key), true
	}
	for _, f := range p.Fences {
		isShown := commit <= f.SCN && !f.Low.admits(layout, key) && f.High.admits(layout, key)
		if isShown {
			return f.Reach.admits(layout, key), true
		}
	}
	return true, false
}

// fencesUpTo returns the fences once the keys above Done and up to high are read as of an SCN.
func (p *progress) fencesUpTo(high *bound, scn int64) []fence {
	fences := slices.Clone(p.Fences)
	if last := len(fences) - 1; last >= 0 && fences[last].SCN == scn {
		fences[last].High = high
		if p.Reach != nil {
			fences[last].Reach = p.Reach
		}
		return fences
	}
	return append(fences, fence{Low: p.Done, High: high, SCN: scn, Reach: p.Reach})
}

// dropFences lets go of those that no later commit can be behind. A table's snapshot ends with its last.
func (t *tables) dropFences(settled int64) {
	for n, p := range t.pending.All() {
		if len(p.Fences) == 0 || p.Fences[0].SCN > settled {
			continue
		}
		next := *p
		next.Fences = slices.DeleteFunc(slices.Clone(p.Fences), func(f fence) bool { return f.SCN <= settled })
		if len(next.Fences) == 0 && next.Done.isLast() {
			t.pending.Set(n, nil)
		} else {
			t.pending.Set(n, &next)
		}
	}
}
