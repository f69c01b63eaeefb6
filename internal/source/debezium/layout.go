package debezium

import (
	"cmp"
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
	// mayBeMadeUp says that a delete may have values that Debezium has made up.
	mayBeMadeUp bool
	isAvroJSON  bool
}

// column returns a column's place, or -1.
func (l *layout) column(name []byte) int {
	if place, has := l.places[string(name)]; has {
		return place
	}
	return -1
}

func memberNames(members []rawjson.Member) (names []string) {
	var scratch []byte
	for _, m := range members {
		name, _ := rawjson.Unescape(&scratch, m.Name)
		names = append(names, string(name))
	}
	return names
}

// newLayout needs the turn.
func (v *converter) newLayout(p place, s *schema, members []rawjson.Member, isTruncate bool) (*layout, error) {
	t, err := v.tableAt(p)
	if err != nil {
		return nil, err
	}
	l := &layout{table: t, selected: v.selects(t), isAvroJSON: v.value.isAvroJSON}
	if !l.selected {
		return l, v.refuseMistypedDatabases(t)
	}
	if isTruncate {
		return l, v.claimName(t)
	}
	if err := refuseConnector(t.System); err != nil {
		return nil, err
	}
	b := layoutBuilder{layout: l, source: v.Source}
	if b.canal, err = parseCanalTypes(&v.value); err != nil {
		return nil, err
	}
	row := s.row
	if v.value.isFlat {
		row = s.flat
	}
	// A flattened row need not say that it is from PostgreSQL.
	l.mayBeMadeUp = t.System == "postgresql" || t.System == "" && v.value.isFlat
	if err := b.listColumns(row, members); err != nil {
		return nil, err
	}
	if b.described, err = v.describe(t, p); err != nil {
		return nil, err
	}
	if err := b.addColumns(); err != nil {
		return nil, err
	}
	if err := b.findKey(memberNames(v.key.top.members)); err != nil {
		return nil, err
	}
	if v.value.isFlat {
		if err := v.checkFlattened(&b, s); err != nil {
			return nil, err
		}
	}
	return l, v.claimName(t)
}

// layoutBuilder gives a new layout its columns, their decoders and its key.
type layoutBuilder struct {
	*layout
	source *Source
	// names are those of the columns, and nodes their schemas if the event has any.
	names []string
	nodes map[string]*kafkaconnect.Node
	canal canalTypes
	// described is the table in the catalog, or nil.
	described *change.Table
}

// listColumns puts the event's members first, and then the fields of its schema that it lacks.
func (b *layoutBuilder) listColumns(row *kafkaconnect.Node, members []rawjson.Member) error {
	var fields []kafkaconnect.Node
	if row != nil {
		fields = row.Fields
	}
	if len(members) > mostColumns || len(fields) > mostColumns {
		return errTooManyColumns
	}
	b.names = memberNames(members)
	b.places = make(map[string]int, len(b.names))
	for i, name := range b.names {
		if _, twice := b.places[name]; twice {
			return fmt.Errorf("column %s: the row has it twice", name)
		}
		b.places[name] = i
	}
	b.nodes = make(map[string]*kafkaconnect.Node, len(fields))
	for i, field := range fields {
		if b.nodes[field.Field] == nil {
			b.nodes[field.Field] = &fields[i]
		}
		if _, has := b.places[field.Field]; !has {
			b.places[field.Field] = len(b.names)
			b.names = append(b.names, field.Field)
		}
	}
	return nil
}

func (b *layoutBuilder) addColumns() error {
	b.table.Columns = make([]change.Column, 0, len(b.names))
	for _, name := range b.names {
		if err := b.addColumn(name); err != nil {
			return fmt.Errorf("column %s: %w", name, err)
		}
	}
	return nil
}

// findKey takes the key from the user, else from the names in the message's key, else from the catalog.
func (b *layoutBuilder) findKey(names []string) error {
	t := b.table
	if names == nil && b.described != nil {
		for _, i := range b.described.Key {
			names = append(names, b.described.Columns[i].Name)
		}
	}
	chosen := b.chosenKey()
	if chosen != nil {
		names = chosen
	}
	for _, name := range names {
		i := b.column([]byte(name))
		if i < 0 {
			i = slices.IndexFunc(t.Columns, func(c change.Column) bool { return strings.EqualFold(c.Name, name) })
		}
		if i < 0 && chosen != nil {
			return notTheEvent{fmt.Errorf("--key: %s has no column %s; "+
				"give each table its own key as TABLE=COLUMN", t, name)}
		}
		if i < 0 {
			b.source.sayOnce("the key has a field that is no column, so the table has no key; name it with --key",
				"table", t.String(), "field", name)
			t.Key = nil
			return nil
		}
		if !slices.Contains(t.Key, i) {
			t.Key = append(t.Key, i)
		}
	}
	return nil
}

// chosenKey returns the columns of the first --key for this table, else those of the rules for all tables.
func (b *layoutBuilder) chosenKey() []string {
	var forAll, forThis []string
	for _, rule := range b.source.config.Keys {
		if rule.Tables == nil {
			forAll = append(forAll, rule.Columns...)
		} else if b.source.match(rule.Tables, b.table.Namespace(), b.table.Name) && forThis == nil {
			forThis = rule.Columns
		}
	}
	if forThis == nil {
		return forAll
	}
	return forThis
}

func (b *layoutBuilder) matches(list pattern.List, column string) bool {
	return b.source.match(list, b.table.Name, column) || b.source.match(list, b.table.String(), column)
}

// ruleFor returns the first --types for a column, or nil.
func (b *layoutBuilder) ruleFor(column string) *TypeRule {
	rules := b.source.config.Types
	if i := slices.IndexFunc(rules, func(rule TypeRule) bool { return b.matches(rule.Columns, column) }); i >= 0 {
		return &rules[i]
	}
	return nil
}

// addColumn takes a column's type from the user, else from the schema, else from the catalog.
func (b *layoutBuilder) addColumn(name string) (err error) {
	if native := b.canal.of(name); native != "" {
		return b.addCanalColumn(name, parseMySQLType(native))
	}
	config, node := &b.source.config, b.nodes[name]
	c := change.Column{Name: name}
	r := resolver{Config: config, system: b.table.System, assumed: node == nil}
	r.trusted = b.matches(config.Trusted, name)
	var defaultValue []byte
	if node != nil {
		defaultValue = rawjson.AppendCompact(nil, node.Default)
		c.Comment = node.Parameters[sourceColumn+"comment"]
		c.MaybeFlag = mayBeFlag(node, b.table.System)
		r.hint = hintOf(node)
	}
	b.defaults = append(b.defaults, defaultValue)
	if known := b.columnInDatabase(name); known != nil {
		c.Comment = known.Comment
		c.MaybeFlag = known.MaybeFlag
		r.hint = known.Type
		r.system = cmp.Or(r.system, b.described.System)
	}
	switch rule := b.ruleFor(name); {
	case rule != nil:
		node = &rule.node
		r.hint = rule.hint
		r.assumed = true
	case b.matches(config.JSON, name):
		node = new(kafkaconnect.Named("string", kafkaconnect.JSON))
	case node == nil && r.hint.Kind != 0:
		r.system = b.described.System
		r.fromCatalog = true
		node = r.catalogNode(r.hint)
	case node == nil && b.isInWarehouse() && b.addWarehouseColumn(name, r.trusted):
		return nil
	}
	decode := r.untypedDecoder()
	if node == nil {
		b.source.sayOnce("events without a schema do not state a decimal's scale or a time's unit, "+
			"so values pass as they came; --catalog SOURCE takes the types from the database, "+
			"and types: in the YAML file gives them by hand", "table", b.table.String())
		c.Type = untyped
		c.MaybeFlag = true
	} else if c.Type, decode, err = r.resolve(node); err != nil {
		return err
	}
	mayBeInteger := c.Type.Kind == change.Int || c.Type.Kind == change.Uint || c.Type.Form == change.Untyped
	c.MaybeFlag = c.MaybeFlag && mayBeInteger
	b.add(c, decode)
	return nil
}

func (b *layoutBuilder) add(c change.Column, decode decoder) {
	b.table.Columns = append(b.table.Columns, c)
	b.decoders = append(b.decoders, decode)
}

func (b *layoutBuilder) isInWarehouse() bool {
	return b.described != nil && b.described.System == hive.System
}

// columnInDatabase returns nil unless the catalog is a database that has the column.
// A warehouse's comments reach the flag rule by another way, and its types count only where nothing else speaks.
func (b *layoutBuilder) columnInDatabase(name string) *change.Column {
	if b.described == nil || b.isInWarehouse() {
		return nil
	}
	i := slices.IndexFunc(b.described.Columns, func(c change.Column) bool { return c.Name == name })
	if i < 0 {
		return nil
	}
	return &b.described.Columns[i]
}
