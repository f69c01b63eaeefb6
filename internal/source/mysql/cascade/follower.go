package cascade

import (
	"bytes"
	"slices"

	"github.com/plainrow/plainrow/change"
)

const (
	// pageRows is how many children are listed at a time, which bounds the memory of a large cascade.
	pageRows = 1024
	// deepest is far more levels than InnoDB follows.
	deepest = 256

	notIndexed = "its rows were not in the index at the time"
	computed   = "a generated column rests on its foreign key"
)

// Losses learns what cannot be followed.
type Losses interface {
	// Missed says that a cascade may have changed rows of a table for which Changed is not called.
	Missed(t *Table, cause string)
	// Outdated says that the index may lack changes to a table. It must set the generation to 0.
	Outdated(t *Table)
}

// Observer learns what a Follower finds.
type Observer interface {
	Losses
	// Changed takes a row that a cascade has changed, or with no after, deleted. Cells that are not kept are missing.
	Changed(t *Table, before, after Row) error
}

// Follower applies the log's changes to the index, with the cascades that they set off.
type Follower struct {
	rows     rowStore
	observer Observer
}

// NewFollower takes a nil index as long as no table has a generation.
func NewFollower(index *Index, observer Observer) *Follower {
	return &Follower{rows: rowStore{index: index}, observer: observer}
}

// rowChange is a change to a parent row.
type rowChange struct {
	// after is nil for a delete.
	before, after Row
	// assigned lists the columns that an update has set. InnoDB copies only those to the children.
	assigned []int
	depth    int
}

// Apply takes a row of the log. An insert has no before, and a delete no after. In an after, a missing cell is
// unchanged. Both rows may be filled in from the index. checks is false if foreign_key_checks was off.
func (f *Follower) Apply(t *Table, before, after Row, checks bool) error {
	if t.Generation != 0 {
		if err := f.keep(t, before, after); err != nil {
			return err
		}
	}
	if before == nil || !checks || len(t.Children) == 0 {
		return nil
	}
	c := rowChange{before: before, after: after}
	if after != nil {
		c.assigned = differing(before, after, t.Kept)
	}
	return f.spread(t, c)
}

// keep applies a row of the log to its own table.
func (f *Follower) keep(t *Table, before, after Row) error {
	if before != nil {
		stored, err := f.rows.find(t, before)
		if err != nil {
			return err
		}
		if stored == nil {
			f.observer.Outdated(t)
			return nil
		}
		fillIn(before, stored.cells, t.Kept)
		fillIn(after, stored.cells, t.Kept)
		if err := f.rows.remove(t, stored); err != nil {
			return err
		}
	}
	if after == nil {
		return nil
	}
	if !canHold(t, after) {
		f.observer.Outdated(t)
		return nil
	}
	return f.rows.add(t, after)
}

// Current returns a row of the log as the index has it, or nil, and whether their foreign keys are the same.
func (f *Follower) Current(t *Table, row Row) (current Row, same bool, err error) {
	stored, err := f.rows.find(t, row)
	if stored == nil || err != nil {
		return nil, false, err
	}
	fillIn(row, stored.cells, t.Kept)
	differs := func(link *Link) bool { return differing(row, stored.cells, link.Columns) != nil }
	return stored.cells, !slices.ContainsFunc(t.Parents, differs), nil
}

// Redo takes a row of the log that the loaded rows may show already. It must have set off no cascade.
func (f *Follower) Redo(t *Table, before, after Row) error {
	for _, row := range []Row{before, after} {
		if row == nil || t.Generation == 0 {
			continue
		}
		if len(t.Key) == 0 || anyIs(change.Missing, row, t.Kept) {
			f.observer.Outdated(t)
			return nil
		}
		stored, err := f.rows.find(t, row)
		if err != nil {
			return err
		}
		if stored == nil {
			continue
		}
		if err := f.rows.remove(t, stored); err != nil {
			return err
		}
	}
	if after == nil || t.Generation == 0 {
		return nil
	}
	return f.rows.add(t, after)
}

func fillIn(row, from Row, columns []int) {
	if row == nil {
		return
	}
	for _, column := range columns {
		if row[column].State == change.Missing {
			row[column] = from[column]
		}
	}
}

func differing(before, after Row, columns []int) (found []int) {
	for _, column := range columns {
		a, b := &before[column], &after[column]
		if a.State != b.State || a.State == change.Present && !bytes.Equal(a.Bytes, b.Bytes) {
			found = append(found, column)
		}
	}
	return found
}

func (l *Link) action(deletes bool) Action {
	if deletes {
		return l.OnDelete
	}
	return l.OnUpdate
}

// spread follows each link from a row that has changed. As in InnoDB, any other bytes count as a change.
func (f *Follower) spread(t *Table, c rowChange) error {
	deletes := c.after == nil
	for _, link := range t.Children {
		columns := link.ParentColumns
		switch {
		case link.action(deletes) == None:
		case columns == nil:
			miss(f.observer, link, deletes, "the columns that it refers to are not known")
		case anyIs(change.Null, c.before, columns):
		case !deletes && differing(c.before, c.after, columns) == nil:
		default:
			if err := f.follow(link, c); err != nil {
				return err
			}
		}
	}
	return nil
}

// obstacle says why a link cannot be followed, or nothing.
func obstacle(link *Link, c rowChange) string {
	switch {
	case anyIs(change.Missing, c.before, link.ParentColumns):
		return "the log lacks the old values of its parent"
	case link.CannotMatch != "":
		return link.CannotMatch
	case link.Child.Generation == 0:
		return notIndexed
	case c.depth > deepest:
		return "the cascade has too many levels"
	}
	return ""
}

func (f *Follower) follow(link *Link, c rowChange) error {
	if cause := obstacle(link, c); cause != "" {
		miss(f.observer, link, c.after == nil, cause)
		return nil
	}
	reference, err := f.rows.reference(link, c.before, link.ParentColumns)
	if err != nil {
		return err
	}
	var last *digest
	for {
		ids, err := f.rows.referrers(link.Child, reference, last, pageRows)
		if err != nil {
			return err
		}
		for _, id := range ids {
			if err := f.followTo(link, c, reference, id); err != nil {
				return err
			}
			if link.Child.Generation == 0 {
				miss(f.observer, link, c.after == nil, notIndexed)
				return nil
			}
		}
		if len(ids) < pageRows {
			return nil
		}
		last = &ids[len(ids)-1]
	}
}

// followTo applies a link's action to one child row.
func (f *Follower) followTo(link *Link, parent rowChange, reference, id digest) error {
	t, deletes := link.Child, parent.after == nil
	stored, err := f.rows.byID(t, id)
	if err != nil {
		return err
	}
	if stored == nil || !slices.Contains(stored.references, reference) {
		return nil // another way has reached it since it was listed
	}
	c := childChange(link, parent, stored.cells)
	if c.after != nil && differing(c.before, c.after, c.assigned) == nil {
		return nil
	}
	if cause := inexact(link, parent, c); cause != "" {
		miss(f.observer, link, deletes, cause)
		return nil
	}

	if err := f.rows.remove(t, stored); err != nil {
		return err
	}
	if c.after != nil {
		if err := f.rows.add(t, c.after); err != nil {
			return err
		}
	}
	if err := f.observer.Changed(t, c.before, c.after); err != nil {
		return err
	}
	return f.spread(t, c)
}

func childChange(link *Link, parent rowChange, child Row) rowChange {
	c := rowChange{before: child, depth: parent.depth + 1}
	action := link.action(parent.after == nil)
	if parent.after == nil && action == Cascade {
		return c
	}
	c.after = slices.Clone(child)
	for n, column := range link.Columns {
		switch from := link.ParentColumns[n]; {
		case action == SetNull:
			c.after[column] = change.Value{State: change.Null}
		case slices.Contains(parent.assigned, from):
			c.after[column] = parent.after[from]
		default:
			continue
		}
		c.assigned = append(c.assigned, column)
	}
	return c
}

// inexact says why a child's change is not known well enough, or nothing.
func inexact(link *Link, parent, c rowChange) string {
	t := link.Child
	switch {
	case t.Whole && anyIs(change.Missing, c.before, t.Kept):
		return "the log has had one of its rows only in part"
	case overlap(c.assigned, t.Inputs):
		return computed
	case parent.after != nil && link.OnUpdate == Cascade:
		return link.CannotCopy
	}
	return ""
}

// Miss is for rows of a table that were deleted, or else updated, and of which nothing more is known.
func Miss(losses Losses, t *Table, deletes bool, cause string) {
	for _, link := range t.Children {
		miss(losses, link, deletes, cause)
	}
}

// miss gives up on a link's child, and on all tables that its change may reach.
func miss(losses Losses, link *Link, deletes bool, cause string) {
	type step struct {
		link    *Link
		deletes bool
	}
	steps := []step{{link, deletes}}
	for i := 0; i < len(steps); i++ {
		from := steps[i]
		action := from.link.action(from.deletes)
		if action == None {
			continue
		}
		losses.Outdated(from.link.Child)
		losses.Missed(from.link.Child, cause)
		for _, onward := range from.link.Child.Children {
			next := step{onward, from.deletes && action == Cascade}
			reaches := next.deletes || onward.ParentColumns == nil || overlap(onward.ParentColumns, from.link.Columns)
			if reaches && !slices.Contains(steps, next) {
				steps = append(steps, next)
			}
		}
	}
}
