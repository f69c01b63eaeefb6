package debezium

import (
	"fmt"
	"slices"
	"strings"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/base/pattern"
	"github.com/plainrow/plainrow/internal/base/rawjson"
	"github.com/plainrow/plainrow/internal/external/hive"
	"github.com/plainrow/plainrow/internal/external/kafkaconnect"
)

// layout reads the rows that have one schema, one table and one list of members.
type layout struct {
	key      string
	table    *change.Table
	selected bool
	places   map[string]int
	decoders []decoder
	defaults [][]byte
}

// column returns a column's place, or -1.
func (l *layout) column(name []byte) int {
	if place, has := l.places[string(name)]; has {
		return place
	}
	return -1
}

func (v *converter) names(members []rawjson.Member) (names []string) {
	for _, m := range members {
		name, _ := rawjson.Unescape(&v.Scratch, m.Name)
		names = append(names, string(name))
	}
	return names
}

// newLayout needs the turn.
func (v *converter) newLayout(p place, row *kafkaconnect.Node, members []rawjson.Member, isTruncate bool) (*layout, error) {
	t, err := v.tableAt(p)
	if err != nil {
		return nil, err
	}
	l := &layout{table: t, selected: v.selects(t)}
	if !l.selected {
		return l, v.refuseMistypedDatabases(t)
	}
	if !isTruncate {
		if err := v.addColumns(l, p, row, members); err != nil {
			return nil, err
		}
	}
	return l, v.claimName(t)
}

// addColumns puts the event's members first, and then the fields of its schema that it lacks.
func (v *converter) addColumns(l *layout, p place, row *kafkaconnect.Node, members []rawjson.Member) error {
	var fields []kafkaconnect.Node
	if row != nil {
		fields = row.Fields
	}
	if len(members) > mostColumns || len(fields) > mostColumns {
		return errTooManyColumns
	}
	names := v.names(members)
	l.places = make(map[string]int, len(names))
	for i, name := range names {
		if _, twice := l.places[name]; twice {
			return fmt.Errorf("column %s: the row has it twice", name)
		}
		l.places[name] = i
	}
	nodes := make(map[string]*kafkaconnect.Node, len(fields))
	for i, field := range fields {
		if nodes[field.Field] == nil {
			nodes[field.Field] = &fields[i]
		}
		if _, has := l.places[field.Field]; !has {
			l.places[field.Field] = len(names)
			names = append(names, field.Field)
		}
	}
	described, err := v.describe(l.table, p)
	if err != nil {
		return err
	}
	l.table.Columns = make([]change.Column, 0, len(names))
	for _, name := range names {
		if err := v.addColumn(l, name, nodes[name], described); err != nil {
			return fmt.Errorf("column %s: %w", name, err)
		}
	}
	return v.findKey(l, described)
}

// findKey takes the key from the user, else from the message, else from the catalog.
func (v *converter) findKey(l *layout, described *change.Table) error {
	t, names := l.table, v.names(v.key.top.members)
	if names == nil && described != nil {
		for _, i := range described.Key {
			names = append(names, described.Columns[i].Name)
		}
	}
	var forAll, forThis []string
	for _, rule := range v.config.Keys {
		if rule.Tables == nil {
			forAll = append(forAll, rule.Columns...)
		} else if v.match(rule.Tables, t.Namespace(), t.Name) && forThis == nil {
			forThis = rule.Columns
		}
	}
	if forThis == nil {
		forThis = forAll
	}
	if forThis != nil {
		names = forThis
	}
	for _, name := range names {
		i := l.column([]byte(name))
		if i < 0 {
			i = slices.IndexFunc(t.Columns, func(c change.Column) bool { return strings.EqualFold(c.Name, name) })
		}
		if i < 0 && forThis != nil {
			return notTheEvent{fmt.Errorf("--key: %s has no column %s; give each table its own key as TABLE=COLUMN", t, name)}
		}
		if i < 0 {
			t.Key = nil
			return nil
		}
		if !slices.Contains(t.Key, i) {
			t.Key = append(t.Key, i)
		}
	}
	return nil
}

// addColumn takes a column's type from the user, else from the schema, else from the catalog.
func (v *converter) addColumn(l *layout, name string, node *kafkaconnect.Node, described *change.Table) (err error) {
	t, c := l.table, change.Column{Name: name}
	matches := func(p pattern.List) bool { return v.match(p, t.Name, name) || v.match(p, t.String(), name) }
	r := resolver{Config: &v.config, system: t.System, assumed: node == nil, trusted: matches(v.config.Trusted)}
	if l.defaults = append(l.defaults, nil); node != nil {
		l.defaults[len(l.defaults)-1] = rawjson.AppendCompact(nil, node.Default)
		c.Comment, c.MaybeFlag, r.hint = node.Parameters[sourceColumn+"comment"], mayBeFlag(node, t.System), hintOf(node)
	}
	// A warehouse's comments reach the flag rule by another way, and its types count only where nothing else speaks.
	isTwin := described != nil && described.System == hive.System
	for i := 0; described != nil && !isTwin && i < len(described.Columns); i++ {
		if known := described.Columns[i]; known.Name == name {
			c.Comment, c.MaybeFlag, r.hint = known.Comment, known.MaybeFlag, known.Type
		}
	}
	switch i := slices.IndexFunc(v.config.Types, func(rule TypeRule) bool { return matches(rule.Columns) }); {
	case i >= 0:
		node, r.hint, r.assumed = &v.config.Types[i].node, v.config.Types[i].hint, true
	case matches(v.config.JSON):
		node = new(kafkaconnect.Named("string", kafkaconnect.JSON))
	case node == nil && r.hint.Kind != 0:
		r.system, r.fromCatalog = described.System, true
		node = r.catalogNode(r.hint)
	case node == nil && isTwin && v.addTwinColumn(l, name, described, r.trusted):
		return nil
	}
	decode := r.untypedDecoder()
	if node == nil {
		v.sayOnce("events without a schema do not state a decimal's scale or a time's unit, so values pass as they came; "+
			"--catalog SOURCE takes the types from the database, and types: in the YAML file gives them by hand", "table", t.String())
		c.Type, c.MaybeFlag = untyped, true
	} else if c.Type, decode, err = r.resolve(node); err != nil {
		return err
	}
	c.MaybeFlag = c.MaybeFlag && (c.Type.Kind == change.Int || c.Type.Kind == change.Uint || c.Type.Form == change.Untyped)
	t.Columns, l.decoders = append(t.Columns, c), append(l.decoders, decode)
	return nil
}
