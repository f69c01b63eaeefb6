package query

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/transform/sql/expr"
	"github.com/plainrow/plainrow/internal/transform/sql/syntax"
)

// Place is the table of a database or a lake that holds the results of a query.
type Place struct {
	// Server is the same for all places in one database or catalog.
	Server          string
	Namespace, Name string
	// PartitionedBy names columns of the results.
	PartitionedBy []string
	// IsShared says that several source tables may fill it, so that each row has change.ShardColumn.
	IsShared bool
	// OnTrustedKey, if set, is called for a source table whose own key does not prove that of the results unique.
	OnTrustedKey func()
}

func (p *Place) String() string { return p.Namespace + "." + p.Name }

// longestShard is the length of the column change.ShardColumn.
const longestShard = 255

// placed returns a copy of a table with the Target of the query's place.
func (q *Query) placed(table *change.Table) *change.Table {
	placed := *table
	placed.Target = &change.Target{Namespace: q.Place.Namespace, Name: q.Place.Name}
	if q.Place.IsShared {
		placed.Target.Shard = q.SourceName + "/" + table.String()
	}
	return &placed
}

// place leads the results into the query's place.
func (w *rewrite) place() error {
	w.output = w.placed(w.output)
	// The script names and describes the columns, so a rename or a comment in the source must not reach them.
	for i := range w.output.Columns {
		w.output.Columns[i].ID = 0
		w.output.Columns[i].Comment = ""
	}
	if err := w.requireFindableRows(); err != nil {
		return err
	}
	if w.Place.OnTrustedKey != nil && w.trustsKey() {
		w.Place.OnTrustedKey()
	}
	if !w.Place.IsShared {
		return nil
	}
	return w.addShardColumn()
}

func (w *rewrite) addShardColumn() error {
	if FindDeclaration(w.Target, change.ShardColumn) >= 0 {
		return syntax.Errorf(w.Target.Line, "table %s takes several source tables, "+
			"so plainrow adds the column %s itself; do not declare it", w.Target.Name, change.ShardColumn)
	}
	shard := w.output.Target.Shard
	if utf8.RuneCountInString(shard) > longestShard {
		return fmt.Errorf("its %s would have more than %d characters; give a shorter --name",
			change.ShardColumn, longestShard)
	}
	// The key of the target is for all its rows. That of a source table is only for that table's.
	if w.Target.Key == nil && w.output.Key != nil {
		w.output.Key = append(w.output.Key, len(w.output.Columns))
	}
	column := change.Column{Name: change.ShardColumn, Type: textType, Length: longestShard, NotNull: true}
	w.output.Columns = append(w.output.Columns, column)
	w.columns = append(w.columns, expr.Constant(textType, change.Value{Bytes: []byte(shard)}))
	return nil
}

// trustsKey reports whether two rows may have one key in the place, for all that the source's database knows.
func (w *rewrite) trustsKey() bool {
	if w.output.Key == nil || w.AppendOnly {
		return false
	}
	var inputs []int
	for _, i := range w.output.Key {
		inputs = append(inputs, w.results[i].index)
	}
	isLeftOut := func(column int) bool { return !slices.Contains(inputs, column) }
	if len(w.input.Key) == 0 || slices.ContainsFunc(w.input.Key, isLeftOut) {
		return true
	}
	// A column that the query makes, such as the table's name, is there to tell the source tables apart.
	return w.Place.IsShared && w.Target.Key != nil && !slices.Contains(inputs, -1)
}

// requireFindableRows is for results with no key. A delete finds such a row by all its values,
// so they must come out as they did when it was written.
func (w *rewrite) requireFindableRows() error {
	if w.output.Key != nil || w.AppendOnly {
		return nil
	}
	b := w.binder(w.input)
	for _, item := range w.Items {
		isVarying := b.varies(item.Value)
		if item.Value == nil {
			isVarying = slices.ContainsFunc(w.Source.Columns, b.declarationVaries)
		}
		if isVarying {
			return syntax.Errorf(w.Target.Line, "table %s needs a PRIMARY KEY, since a row that holds the time "+
				"or a change's metadata could not be found again for an update or a delete", w.Target.Name)
		}
	}
	return nil
}

// varies reports whether an expression may give another value for the same row.
func (b *binder) varies(value *syntax.Node) (varies bool) {
	value.Walk(func(n *syntax.Node) {
		switch n.Kind {
		case syntax.Call:
			varies = varies || expr.IsClock(n.Name)
		case syntax.Column:
			varies = varies || b.nameVaries(n.Name)
		}
	})
	return varies
}

func (b *binder) nameVaries(name string) bool {
	if i := FindDeclaration(b.Source, name); i >= 0 {
		return b.declarationVaries(b.Source.Columns[i])
	}
	return !isOfTable(name)
}

// declarationVaries is for a query that is bound, and so has no computed column that rests on another.
func (b *binder) declarationVaries(d syntax.Declaration) bool {
	switch {
	case d.Value != nil:
		return b.varies(d.Value)
	case d.Metadata != "":
		return flatNames[d.Metadata] == "" && !isOfTable(d.Metadata)
	}
	return FindColumn(b.table, d.Name) < 0 && !isOfTable(d.Name)
}

func isOfTable(metadata string) bool { return slices.Contains(ofTable, strings.ToLower(metadata)) }
