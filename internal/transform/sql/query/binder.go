package query

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/format/fields"
	"github.com/plainrow/plainrow/internal/transform/mask"
	"github.com/plainrow/plainrow/internal/transform/sql/expr"
	"github.com/plainrow/plainrow/internal/transform/sql/syntax"
)

// field is a column of the source or of the result.
type field struct {
	*expr.Expr
	name string
	line int
	// declared is the name in the CREATE TABLE. index is that in the real table, or -1.
	declared string
	index    int
	// isConverted says that a declaration has given the values another type.
	isConverted bool
}

// binder finds what names mean in one layout.
type binder struct {
	*Query
	table  *change.Table
	fields []fields.Field
	// computing says that a computed column is being compiled, which may not use another.
	computing bool
}

func (q *Query) binder(table *change.Table) *binder {
	return &binder{Query: q, table: table, fields: flatFields(q.SourceName, *table)}
}

func (b *binder) scope() expr.Scope {
	s := expr.Scope{Zone: b.Zone, Column: func(n *syntax.Node) (*expr.Expr, error) {
		f, err := b.column(n)
		return f.Expr, err
	}}
	if b.Masker != nil {
		s.MemberMethod = func(column, member string) mask.Method {
			return b.Masker.MemberMethod(b.table, column, member)
		}
	}
	return s
}

// at returns the real column at an index.
func (b *binder) at(i int) field {
	c := b.table.Columns[i]
	e := expr.Column(i, c)
	if c.Masked && b.Masker != nil {
		e.Method = b.Masker.ColumnMethod(b.table, c.Name)
	}
	return field{Expr: e, name: c.Name, line: 1, index: i}
}

// Find returns the index of the one with that name, or else of the only one with it in other letter case, or -1.
func Find[T any](all []T, nameOf func(T) string, name string) int {
	if i := slices.IndexFunc(all, func(each T) bool { return nameOf(each) == name }); i >= 0 {
		return i
	}
	isLike := func(each T) bool { return strings.EqualFold(nameOf(each), name) }
	if i := slices.IndexFunc(all, isLike); i >= 0 && !slices.ContainsFunc(all[i+1:], isLike) {
		return i
	}
	return -1
}

// FindColumn is Find for a real table.
func FindColumn(table *change.Table, name string) int {
	return Find(table.Columns, func(c change.Column) string { return c.Name }, name)
}

// FindDeclaration is Find for a CREATE TABLE.
func FindDeclaration(table *syntax.Table, name string) int {
	return Find(table.Columns, func(d syntax.Declaration) string { return d.Name }, name)
}

func (b *binder) column(n *syntax.Node) (field, error) {
	called := cmp.Or(b.Alias, b.From, b.table.Name)
	if n.Table != "" && !strings.EqualFold(n.Table, called) {
		return field{}, syntax.Errorf(n.Line, "%s: the table is called %s here", n.Source, called)
	}
	if b.Source == nil {
		const fix = "; choose the tables that have it with --tables, or begin with a condition on source_table; " +
			"if it was renamed, give its new name and --reconfigure"
		return b.real(n.Name, n.Line, fix)
	}
	if i := FindDeclaration(b.Source, n.Name); i >= 0 {
		return b.declared(b.Source.Columns[i])
	}
	if e := b.metadata(n.Name); e != nil {
		return field{Expr: e, name: strings.ToLower(n.Name), index: -1}, nil
	}
	return field{}, syntax.Errorf(n.Line, "table %s declares no column %s", b.Source.Name, n.Name)
}

// real finds a column of the database, or else a metadata field.
func (b *binder) real(name string, line int, fix string) (field, error) {
	i := FindColumn(b.table, name)
	e := b.metadata(name)
	folded := strings.ToLower(name)
	if i >= 0 && e != nil {
		if err := b.useAsColumn(folded); err != nil {
			return field{}, err
		}
	}
	if i >= 0 {
		return b.at(i), nil
	}
	if e == nil || !b.useAsMetadata(folded) {
		return field{}, NoColumn(b.table, name, line, fix)
	}
	return field{Expr: e, name: folded, index: -1}, nil
}

// NoColumn is the error for a name that a real table does not have.
func NoColumn(table *change.Table, name string, line int, fix string) error {
	var names []string
	for _, c := range table.Columns {
		names = append(names, c.Name)
	}
	return syntax.Errorf(line, "%s has no column %s, but only %s%s", table, name, strings.Join(names, ", "), fix)
}

func (b *binder) declared(d syntax.Declaration) (f field, err error) {
	f.index = -1
	switch {
	case d.Value != nil && b.computing:
		err = syntax.Errorf(d.Line, "a computed column cannot use %s, which is computed too", d.Name)
	case d.Value != nil:
		b.computing = true
		f.Expr, err = b.scope().Compile(d.Value)
		b.computing = false
	case d.Metadata != "":
		f.Expr = b.flinkMetadata(d.Metadata)
		if f.Expr == nil {
			f.Expr = b.metadata(d.Metadata)
		}
		if f.Expr == nil {
			err = NoMetadata(d)
		}
	default:
		f, err = b.real(d.Name, d.Line, "")
	}
	if err == nil && d.Type != nil {
		err = b.declare(&f, d)
	}
	f.name, f.declared, f.line = d.Name, d.Name, d.Line
	return f, err
}

// declare gives a field the type of its declaration.
func (b *binder) declare(f *field, d syntax.Declaration) error {
	t, err := expr.Resolve(d.Type, d.Line)
	if err != nil {
		return err
	}
	declared, err := b.scope().Declare(f.Expr, d.Name, d.Line, t)
	if err != nil {
		return err
	}
	if declared != f.Expr {
		f.Expr = declared
		f.isConverted = true
	}
	return nil
}

func (b *binder) results() (all []field, err error) {
	for _, item := range b.Items {
		var f field
		switch n := item.Value; {
		case n == nil:
			if all, err = b.appendEveryColumn(all); err != nil {
				return nil, err
			}
			continue
		case n.Kind == syntax.Column:
			f, err = b.column(n)
		default:
			f = field{name: fmt.Sprint("EXPR$", len(all)), index: -1}
			f.Expr, err = b.scope().Compile(n)
		}
		if err != nil {
			return nil, err
		}
		f.name = cmp.Or(item.Alias, f.name)
		f.line = item.Value.Line
		all = append(all, f)
	}
	return all, nil
}

func (b *binder) appendEveryColumn(all []field) ([]field, error) {
	if b.Source == nil {
		for i := range b.table.Columns {
			all = append(all, b.at(i))
		}
		return all, nil
	}
	for _, d := range b.Source.Columns {
		f, err := b.declared(d)
		if err != nil {
			return nil, err
		}
		all = append(all, f)
	}
	return all, nil
}

// assign fills the target's columns in order, or as the INSERT lists them.
func (b *binder) assign(results []field) (assigned []field, err error) {
	names := b.IntoColumns
	columns := slices.DeleteFunc(slices.Clone(b.Target.Columns), func(d syntax.Declaration) bool {
		return d.Value != nil || d.Virtual
	})
	for _, d := range columns {
		if b.IntoColumns == nil {
			names = append(names, d.Name)
		}
		if d.Metadata != "" {
			message := "writing the metadata column " + d.Name + " is Flink's job"
			return nil, &syntax.Error{Line: d.Line, Message: message, NeedsFlink: true}
		}
	}
	if len(names) != len(results) {
		return nil, syntax.Errorf(results[0].line, "the query has %d columns, but %s takes %d",
			len(results), b.Target.Name, len(names))
	}
	for _, d := range columns {
		f := field{Expr: expr.Constant(change.Type{}, change.Value{State: change.Null}), index: -1}
		if i := Find(names, func(name string) string { return name }, d.Name); i >= 0 {
			f = results[i]
			names = slices.Concat(names[:i], names[i+1:])
			results = slices.Concat(results[:i], results[i+1:])
		}
		if err := b.declare(&f, d); err != nil {
			return nil, err
		}
		f.name = d.Name
		assigned = append(assigned, f)
	}
	if len(names) > 0 {
		return nil, syntax.Errorf(results[0].line, "%s has no column %s to fill", b.Target.Name, names[0])
	}
	return assigned, nil
}
