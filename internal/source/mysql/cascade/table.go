package cascade

import (
	"slices"

	"github.com/plainrow/plainrow/change"
)

// Row has a cell for each column of its table. Only State and Bytes count.
type Row = []change.Value

// Action is what a foreign key does to the children of a parent row.
type Action int

// The actions. None stands for all that leave the children alone.
const (
	None Action = iota
	Cascade
	SetNull
)

// Unused is the slot of a column that is not kept any more.
const Unused = -1

// Table is a parent, a child, or both. Columns are given by their places.
type Table struct {
	Width int
	// Key is empty if the table has none.
	Key []int
	// Kept lists the columns that the index holds: the key, those of all links, and perhaps more.
	Kept []int
	// Slots gives the column of each cell of a stored row, so that columns can come, go and move while the rows stay.
	// It has all of Kept, and Unused for any other. A row that was stored with fewer slots has NULL in the rest.
	// A table with no key has no unused slot.
	Slots []int
	// Whole says that the table's changes are of no use unless they have every column.
	Whole bool
	// Inputs are the columns from which others are computed.
	Inputs []int
	// Generation is 0 while the index does not have the table's rows.
	Generation uint32

	// Parents are the links of which it is the child, and Children those of which it is the parent.
	Parents, Children []*Link
}

// Link is a foreign key that changes its child.
type Link struct {
	Parent, Child *Table
	// ParentColumns is nil if they are not known.
	ParentColumns, Columns []int
	OnDelete, OnUpdate     Action
	// Collations is nil, or has an entry for each column. That is nil if the column compares by its bytes.
	Collations []Collation
	// These say why the child's rows cannot be found, or their new values not be told. Mostly they are empty.
	CannotMatch, CannotCopy string
}

// Collation compares text.
type Collation interface {
	// AppendWeights appends bytes that are equal just for texts that the server takes for equal.
	AppendWeights(dst, text []byte) ([]byte, error)
}

// Connect adds a link to its two tables.
func Connect(link *Link) {
	link.Parent.Children = append(link.Parent.Children, link)
	link.Child.Parents = append(link.Child.Parents, link)
}

// Spreads reports whether deletes of the table's rows, or else updates, may change a child.
func (t *Table) Spreads(deletes bool) bool {
	return slices.ContainsFunc(t.Children, func(link *Link) bool { return link.action(deletes) != None })
}

// Plan sets Kept and Slots, and finds the links whose outcome is open. All links must be connected.
func (t *Table) Plan() {
	t.Whole = t.Whole || len(t.Key) == 0
	t.Kept = slices.Clone(t.Key)
	for _, link := range t.Parents {
		t.Kept = append(t.Kept, link.Columns...)
		// A row with a new key is a new row, which needs all its values.
		t.Whole = t.Whole || link.OnUpdate == Cascade && overlap(link.Columns, t.Key)
		if t.dependsOnOrder(link) {
			link.CannotMatch = "the outcome depends on the order in which the server takes its foreign keys"
		}
	}
	for _, link := range t.Children {
		t.Kept = append(t.Kept, link.ParentColumns...)
	}
	if t.Whole && len(t.Parents) > 0 {
		for column := range t.Width {
			t.Kept = append(t.Kept, column)
		}
	}
	slices.Sort(t.Kept)
	t.Kept = slices.Compact(t.Kept)
	t.Slots = t.Kept
}

// dependsOnOrder reports whether one link can take a row out of another's reach, or change what its children see.
func (t *Table) dependsOnOrder(link *Link) bool {
	setsNull := func(l *Link) bool { return l.OnDelete == SetNull || l.OnUpdate == SetNull }
	refersToLink := func(l *Link) bool { return overlap(l.ParentColumns, link.Columns) }
	isReferenced := slices.ContainsFunc(t.Children, refersToLink)
	for _, other := range t.Parents {
		switch {
		case other == link:
		case overlap(link.Columns, other.Columns) && (setsNull(link) || setsNull(other)) && !link.actsLike(other):
			return true
		case isReferenced && link.OnDelete == SetNull && other.OnDelete == Cascade:
			return true
		}
	}
	return false
}

// Obstacle says why some cascades through the link can never be followed, or nothing.
func (l *Link) Obstacle() string {
	updatesChild := l.OnDelete == SetNull || l.OnUpdate != None
	switch {
	case l.CannotMatch != "":
		return l.CannotMatch
	case updatesChild && overlap(l.Columns, l.Child.Inputs):
		return computed
	case l.OnUpdate == Cascade:
		return l.CannotCopy
	}
	return ""
}

// actsLike holds for a foreign key that was declared twice.
func (l *Link) actsLike(other *Link) bool {
	return slices.Equal(l.Columns, other.Columns) && l.OnDelete == other.OnDelete && l.OnUpdate == other.OnUpdate
}

func overlap(a, b []int) bool {
	return slices.ContainsFunc(a, func(column int) bool { return slices.Contains(b, column) })
}

func anyIs(state change.State, row Row, columns []int) bool {
	return slices.ContainsFunc(columns, func(column int) bool { return row[column].State == state })
}
