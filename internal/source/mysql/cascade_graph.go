package mysql

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/plainrow/plainrow/internal/source/mysql/cascade"
	"github.com/plainrow/plainrow/internal/source/mysql/row"
	"github.com/plainrow/plainrow/internal/source/mysql/schema"
)

// cascadeGraph is the tables from which a cascade can reach a captured one, as they are defined at the position.
type cascadeGraph struct {
	byName  map[schema.Name]*linkedTable
	byTable map[*cascade.Table]*linkedTable
	// tables is in the order of their names.
	tables []*linkedTable
	// unknown lists the tables whose foreign keys would count, but whose definitions are not known.
	unknown []schema.Name
	// lacksParents says that the server is yet to be asked for some of those that are not captured.
	lacksParents bool
}

// linkedTable is a parent, a child, or both.
type linkedTable struct {
	cascade.Table
	name schema.Name
	// definition is nil if the table's rows in the log cannot be read.
	definition *schema.Table
	// followed says that the output wants what cascades do to the table.
	followed bool
	// versioned says that its deletes are logged as updates.
	versioned bool
	// incomplete says that only the server can tell the rest of its foreign keys.
	incomplete bool
	// cascadedIn is the number of the last transaction in which a cascade has changed it.
	cascadedIn int
	// cascaded stands in for the table map that the log lacks. It is made when it is first needed.
	cascaded *loggedTable
}

// newCascadeGraph goes up from the followed tables. wantsWholeRows is for outputs that need every column.
func newCascadeGraph(tables *tables, isFollowed func(schema.Name) bool, wantsWholeRows bool) *cascadeGraph {
	g := &cascadeGraph{byName: map[schema.Name]*linkedTable{}, byTable: map[*cascade.Table]*linkedTable{}}
	for name := range tables.known.Captured {
		definition := tables.definition(name)
		switch {
		case definition != nil && len(definition.ForeignKeys) == 0, !isFollowed(name):
		case definition == nil:
			g.unknown = append(g.unknown, name)
		case len(cascadingKeys(definition)) > 0:
			t := g.add(tables, name)
			t.followed = true
			t.Whole = wantsWholeRows
		}
	}
	slices.SortFunc(g.tables, func(a, b *linkedTable) int { return a.name.Compare(b.name) })
	for _, t := range g.tables {
		slices.SortStableFunc(t.Children, func(a, b *cascade.Link) int {
			return g.byTable[a.Child].name.Compare(g.byTable[b.Child].name)
		})
		t.Plan()
	}
	return g
}

// add takes a table with all its ancestors.
func (g *cascadeGraph) add(tables *tables, name schema.Name) *linkedTable {
	if t := g.byName[name]; t != nil {
		return t
	}
	t := &linkedTable{name: name}
	g.byName[name], g.byTable[&t.Table] = t, t
	g.tables = append(g.tables, t)
	definition := tables.definition(name)
	if definition == nil {
		g.unknown = append(g.unknown, name)
		g.lacksParents = g.lacksParents || !tables.isCaptured(name)
		return t
	}
	t.versioned = definition.Versioned
	if !t.versioned {
		t.define(definition)
	}
	for _, key := range cascadingKeys(definition) {
		t.incomplete = t.incomplete || !key.IsComplete()
		cascade.Connect(newLink(t, g.add(tables, key.Parent), key))
	}
	return t
}

func (t *linkedTable) define(definition *schema.Table) {
	t.definition = definition
	t.Width = len(definition.Columns)
	t.Key, _ = definition.Key()
	for i, c := range definition.Columns {
		if definition.IsInput(c) {
			t.Inputs = append(t.Inputs, i)
		}
	}
}

// cascadingKeys returns the foreign keys that change a table, in an order that their names have no part in.
func cascadingKeys(definition *schema.Table) (keys []schema.ForeignKey) {
	if definition == nil || definition.Engine != "" {
		return nil // only InnoDB has foreign keys
	}
	for _, key := range definition.ForeignKeys {
		if key.OnDelete || key.OnUpdate {
			keys = append(keys, key)
		}
	}
	slices.SortStableFunc(keys, func(a, b schema.ForeignKey) int {
		return cmp.Or(strings.Compare(foldedNames(a.Columns), foldedNames(b.Columns)), a.Parent.Compare(b.Parent))
	})
	return keys
}

func foldedNames(columns []string) string { return strings.ToLower(strings.Join(columns, "\x00")) }

// cascadeAlike reports whether two definitions have the same cascades, as far as both tell.
func cascadeAlike(a, b *schema.Table) bool {
	isAlike := func(x, y schema.ForeignKey) bool {
		sameActions := x.DeleteAction == y.DeleteAction && x.UpdateAction == y.UpdateAction
		sameParentColumns := foldedNames(x.ParentColumns) == foldedNames(y.ParentColumns)
		return x.Parent == y.Parent && foldedNames(x.Columns) == foldedNames(y.Columns) &&
			x.OnDelete == y.OnDelete && x.OnUpdate == y.OnUpdate &&
			(sameActions && sameParentColumns || !x.IsComplete() || !y.IsComplete())
	}
	distinct := func(t *schema.Table) []schema.ForeignKey { return slices.CompactFunc(cascadingKeys(t), isAlike) }
	return slices.EqualFunc(distinct(a), distinct(b), isAlike)
}

func newLink(child, parent *linkedTable, key schema.ForeignKey) *cascade.Link {
	link := &cascade.Link{
		Parent: &parent.Table, ParentColumns: parent.places(key.ParentColumns),
		Child: &child.Table, Columns: child.places(key.Columns),
		OnDelete: linkAction(key.OnDelete, key.DeleteAction),
		OnUpdate: linkAction(key.OnUpdate, key.UpdateAction),
	}
	if !key.IsComplete() || link.Columns == nil || link.ParentColumns == nil {
		link.CannotMatch = "its foreign key or its parent is not known well enough"
		return link
	}
	for n, i := range link.Columns {
		from, to := parent.definition.Columns[link.ParentColumns[n]], child.definition.Columns[i]
		if !comparesAlike(from, to) {
			link.CannotMatch = "the types of its foreign key cannot be compared exactly"
		}
		if from.Type != to.Type {
			link.CannotCopy = "its foreign key joins a CHAR and a VARCHAR"
		}
	}
	return link
}

func linkAction(changes bool, action schema.Action) cascade.Action {
	switch {
	case !changes:
		return cascade.None
	case action == schema.SetNull:
		return cascade.SetNull
	}
	return cascade.Cascade
}

// comparesAlike reports whether InnoDB, which compares what it stores, agrees with a comparison of values.
func comparesAlike(a, b *schema.Column) bool {
	switch {
	case row.IsText(a):
		return row.IsText(b) && a.Charset == b.Charset
	case a.Type == schema.Float, a.Type == schema.Double:
		return false // zero has two forms
	}
	return a.Type == b.Type && a.Unsigned == b.Unsigned && a.Length == b.Length && a.Scale == b.Scale &&
		a.Charset == b.Charset && slices.Equal(a.Labels, b.Labels)
}

// places returns nil unless all the columns are known.
func (t *linkedTable) places(columns []string) (places []int) {
	if t.definition == nil {
		return nil
	}
	for _, name := range columns {
		places = append(places, t.definition.Column(name))
	}
	if slices.Contains(places, -1) {
		return nil
	}
	return places
}

// isIndexable reports whether the index is to hold the table's rows.
func (t *linkedTable) isIndexable() bool { return len(t.Parents) > 0 && t.definition != nil }

func (t *linkedTable) columns(places []int) (columns []*schema.Column) {
	for _, i := range places {
		columns = append(columns, t.definition.Columns[i])
	}
	return columns
}

// shape is the same for definitions whose rows are found alike.
func (t *linkedTable) shape() string {
	lists := [][]int{t.Key}
	for _, link := range t.Parents {
		lists = append(lists, link.Columns)
	}
	sum := sha256.New()
	for _, places := range lists {
		for _, c := range t.columns(places) {
			_, _ = fmt.Fprintf(sum, "%q ", c.Name)
		}
		_, _ = fmt.Fprintln(sum)
	}
	return fmt.Sprintf("%.8x", sum.Sum(nil))
}

// slotNames has an empty name for an unused slot.
func (t *linkedTable) slotNames() (names []string) {
	for _, i := range t.Slots {
		if i == cascade.Unused {
			names = append(names, "")
		} else {
			names = append(names, t.definition.Columns[i].Name)
		}
	}
	return names
}

// takeSlots is the inverse of slotNames. It reports false if rows with these slots are of no use.
func (t *linkedTable) takeSlots(names []string) (ok bool) {
	var slots []int
	used := 0
	for _, name := range names {
		i := t.definition.Column(name)
		if slices.Contains(t.Kept, i) {
			used++
		} else {
			i = cascade.Unused
		}
		slots = append(slots, i)
	}
	if used != len(t.Kept) || len(t.Key) == 0 && used != len(slots) {
		return false
	}
	t.Slots = slots
	return true
}

// staysStoredAlike takes a definition into which DDL has turned the table's own, with no change to a value.
func (t *linkedTable) staysStoredAlike(next *schema.Table) bool {
	for _, before := range t.columns(t.Kept) {
		i := next.Column(before.Name)
		if i < 0 || next.Columns[i] == before {
			continue
		}
		after := next.Columns[i]
		sameKind := before.Type == after.Type || before.Type.IsInteger() && after.Type.IsInteger() ||
			row.IsText(before) && row.IsText(after)
		mayCollateOtherwise := slices.Contains(t.textColumns(), before)
		if !sameKind || before.Charset != after.Charset || before.Scale != after.Scale || mayCollateOtherwise {
			return false
		}
	}
	return true
}

// textColumns returns the columns of the table's own foreign keys that have a collation.
func (t *linkedTable) textColumns() (columns []*schema.Column) {
	for _, link := range t.Parents {
		for _, c := range t.columns(link.Columns) {
			if row.IsText(c) {
				columns = append(columns, c)
			}
		}
	}
	return columns
}

// collate gives the table's own links their collations.
func (t *linkedTable) collate(collationOf func(*schema.Column) *collation) {
	for _, link := range t.Parents {
		link.Collations = make([]cascade.Collation, len(link.Columns))
		for n, c := range t.columns(link.Columns) {
			if !row.IsText(c) {
				continue
			}
			found := collationOf(c)
			link.Collations[n] = found
			countsSpaces := strings.Contains(found.name, "_0900_") || strings.Contains(found.name, "nopad")
			if countsSpaces && link.CannotCopy != "" {
				link.CannotMatch = link.CannotCopy // InnoDB pads the one and not the other
			}
		}
	}
}

// prefetch prepares the collations of the table's own links for rows in normal form, some of which may be nil.
func (t *linkedTable) prefetch(rows []cascade.Row) error {
	for _, link := range t.Parents {
		for n, each := range link.Collations {
			found, isText := each.(*collation)
			if !isText {
				continue
			}
			var texts [][]byte
			for _, cells := range rows {
				if cells != nil {
					texts = append(texts, cells[link.Columns[n]].Bytes)
				}
			}
			if err := found.prefetch(texts); err != nil {
				return err
			}
		}
	}
	return nil
}
