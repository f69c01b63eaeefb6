package debezium

// Debezium's transform ExtractNewRecordState replaces an envelope with its row, and may add fields such as __op.
//
// In its rewrite modes a delete is the old row with __deleted, and a tombstone only repeats that. In its other
// modes the tombstone is all that is left of a delete. A tombstone does not show which it is, and may be the
// first message that a run sees. So the user says it, with --flattened.

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/base/rawjson"
	"github.com/plainrow/plainrow/internal/external/kafkaconnect"
)

// The added fields that are not from the source block.
const addedOp, addedDeleted, addedTime = "__op", "__deleted", "__ts_ms"

// addedFields holds the field of the source block that each stands for, or nothing.
var addedFields = func() map[string][]byte {
	added := map[string][]byte{}
	for _, system := range kafkaconnect.Systems {
		for _, node := range kafkaconnect.Source(system).Fields {
			added["__"+node.Field] = []byte(node.Field)
			added["__source_"+node.Field] = []byte(node.Field)
		}
	}
	for _, name := range []string{addedOp, addedDeleted, addedTime, "__ts_us", "__ts_ns"} {
		added[name] = nil
	}
	return added
}()

var (
	errNeedsFlag = errors.New("these events are flattened by ExtractNewRecordState and have no __deleted, " +
		"so their deletes are tombstones; add --flattened, and begin with a new state and empty outputs")
	errHasEnvelope = errors.New("--flattened is given, but this event has its envelope; " +
		"convert flattened events and the others in separate runs")
	errKeylessTombstone = errors.New("this tombstone deletes a flattened row, but has no key that names its columns; " +
		"give convert the keys too, as kcat -J prints them")
	errUnknownShard = errors.New("the topic router has merged this flattened event with those of other tables, " +
		"and its key does not hold the whole name of its first topic; name the table with --source-table DB.TABLE")
)

var quotedUpdate, quotedDelete = []byte(`"u"`), []byte(`"d"`)

// rowKind is what the last row of an input was.
type rowKind uint8

const (
	noRow rowKind = iota
	otherRow
	// bareRow is a flattened row that a tombstone would delete, but with no --flattened.
	bareRow
)

func (e *event) hasMarkers() bool { return e.has(addedDeleted) || e.has(addedOp) }

// showsFlattened reports whether the value says by itself that it is a flattened row.
func (v *converter) showsFlattened() bool {
	if v.value.hasMarkers() {
		return true
	}
	s, err := v.schemaOf(v.value.schema)
	return err == nil && !v.value.isNull && s.endsWith(".Value")
}

// addFlattened gives the row its envelope again.
func (v *converter) addFlattened() (sort int, err error) {
	e := &v.value
	e.isFlat, e.isAvroJSON = true, e.rowHasUnions()
	deleted, err := v.takeAddedFields()
	if err != nil {
		return 0, err
	}
	isBare := deleted == nil && !v.config.Flattened
	if isBare && (v.key.exists() || v.config.Topics != nil) {
		return 0, notTheEvent{errNeedsFlag}
	}
	e.byTombstones = v.config.Flattened && v.key.exists()
	if deleted == nil && !v.key.exists() {
		v.warn("flattened events with neither __deleted nor a key show no deletes")
	} else if deleted != nil && v.config.Flattened {
		v.warn("events with __deleted need no --flattened; with it, a delete that a tombstone follows comes twice")
	}
	if err := v.nameFlattened(e.after.members); err != nil {
		return 0, err
	}
	if string(e.op) == `"d"` {
		e.before, e.after = e.after, e.before
	}
	if sort, err = e.classifyChange(); sort != rowEvent || err != nil {
		return sort, err
	}
	if sort, err = v.addChange(); isBare {
		v.lastRow = bareRow
	}
	return sort, err
}

// takeAddedFields parts the value's members into after, source, handled and op. It returns the value of __deleted.
func (v *converter) takeAddedFields() (deleted []byte, err error) {
	e := &v.value
	all := e.top.members
	e.top.members, e.op, e.handled = all[:0], nil, nil
	e.before.reset()
	e.source.reset()
	e.after = image{members: e.after.members[:0], present: true}
	for _, m := range all {
		field, isAdded := addedFields[string(m.Name)]
		if !isAdded {
			e.after.add(m.Name, m.Value)
			continue
		}
		value, _ := openUnion(m.Value)
		switch name := string(m.Name); {
		case field != nil:
			e.source.add(field, value)
		case name == addedTime:
			e.handled = value
		case name == addedDeleted:
			deleted = bytes.Trim(value, `"`)
		case name == addedOp && isString(value):
			e.op = value
		}
	}
	if op := bytes.Trim(v.headerOp, `"`); e.op == nil && len(op) == 1 {
		e.op = v.Keep(rawjson.AppendString(v.Scratch, op))
	}
	switch {
	case string(deleted) == "true":
		e.op = quotedDelete
	case deleted != nil && string(deleted) != "false":
		return nil, errors.New("the flattened event's __deleted is neither true nor false")
	case e.op == nil:
		v.warn("flattened events with no __op do not tell inserts from updates, so both get the op u")
		e.op = quotedUpdate
	}
	return deleted, nil
}

// nameFlattened finds the topic that Debezium meant the message for, which names the table.
// Where tombstones delete, it goes only by what a tombstone has too.
func (v *converter) nameFlattened(row []rawjson.Member) error {
	routedFrom, err := v.settleKey(row)
	if err != nil {
		return err
	}
	if bytes.Count(routedFrom, []byte(".")) >= 2 {
		v.ownName = routedFrom
		return nil
	}
	namesItself := !v.value.byTombstones && v.value.source.find("table") != nil
	if routedFrom != nil && !namesItself && v.config.SourceTable == "" {
		return notTheEvent{errUnknownShard}
	}
	text, ending := v.value.schema, ".Value"
	if v.value.byTombstones {
		text, ending = v.key.schema, ".Key"
	}
	s, err := v.schemaOf(text)
	if err != nil || !s.endsWith(ending) {
		return err
	}
	// A topic keeps some characters that the name of a schema loses.
	name := s.name[:len(s.name)-len(ending)]
	if !areAlike(name, v.ownName) && (v.ownName != nil || !areAlike(name, v.inputName)) {
		v.ownName = name
	}
	return nil
}

// areAlike reports whether two names are the same but where one has an underscore for another character.
func areAlike[A, B string | []byte](a A, b B) bool {
	if len(a) != len(b) {
		return false
	}
	for i := range len(a) {
		if a[i] != b[i] && a[i] != '_' && b[i] != '_' {
			return false
		}
	}
	return true
}

// addTombstone makes a delete of a tombstone if the events are flattened.
func (v *converter) addTombstone() (sort int, err error) {
	if !v.config.Flattened {
		if v.followsBareRow() {
			return 0, notTheEvent{errNeedsFlag}
		}
		return tombstone, nil
	}
	e := &v.value
	e.reset()
	e.isFlat, e.byTombstones, e.isTombstone = true, true, true
	if err := v.nameFlattened(nil); err != nil {
		return 0, err
	}
	if len(v.key.top.members) == 0 {
		return 0, errKeylessTombstone
	}
	e.op, e.schema, e.isAvroJSON = quotedDelete, v.key.schema, v.key.rowHasUnions()
	e.before = image{members: append(e.before.members, v.key.top.members...), present: true}
	return v.addChange()
}

// followsBareRow looks at the last row of a file. On a topic, a bare row has stopped the run.
func (v *converter) followsBareRow() bool {
	if v.lastRow != noRow || v.input == nil {
		return v.lastRow == bareRow
	}
	v.outcome.turn.wait()
	return v.input.endsBare
}

// layoutForKey gives a tombstone the layout of its table's last row, so that a delete changes no columns.
// If this run has seen no such row, the delete has only the columns of the key.
func (v *converter) layoutForKey(ofKey *layout) *layout {
	name := nameOf(ofKey.table)
	last := v.unitLayouts[name]
	if last == nil {
		v.outcome.turn.wait()
		last = v.rowLayouts[name]
	}
	isSame := func(a, b int) bool { return last.table.Columns[a].Name == ofKey.table.Columns[b].Name }
	if last == nil || ownerOf(last.table) != ownerOf(ofKey.table) ||
		!slices.EqualFunc(last.table.Key, ofKey.table.Key, isSame) {
		return ofKey
	}
	return last
}

func nameOf(t *change.Table) [2]string { return [2]string{t.Namespace(), t.Name} }

// checkTombstones fails if a tombstone could not delete the rows of this layout. stated is their __table.
func (b *layoutBuilder) checkTombstones(stated string, key *schema) error {
	t, config := b.table, &b.source.config
	if stated != "" && config.SourceTable == "" && !areAlike(stated, t.Name) {
		return notTheEvent{fmt.Errorf("this flattened row is of the table %s, but a tombstone has no __table, "+
			"and would delete from %s; convert one table at a time, and name it with --source-table DB.TABLE",
			stated, t)}
	}
	for _, i := range t.Key {
		c := t.Columns[i]
		if b.ruleFor(c.Name) != nil || b.columnInDatabase(c.Name) != nil {
			continue
		}
		needsSchema := b.nodes[c.Name] != nil && c.Type.Kind != change.Int && c.Type.Kind != change.Text
		if needsSchema && key.flat == nil {
			return notTheEvent{fmt.Errorf("column %s: the keys have no schema, so a tombstone would not show "+
				"this type; give it with --types or --catalog", c.Name)}
		}
		if b.nodes[c.Name] == nil && key.flat != nil && isEncoded(key.flat.Child(c.Name)) {
			return notTheEvent{fmt.Errorf("column %s: only the keys have a schema, so a row would not show "+
				"the type that its tombstone has; give it with --types or --catalog", c.Name)}
		}
	}
	return nil
}

// isEncoded reports whether a value reads otherwise with its schema than without.
func isEncoded(n *kafkaconnect.Node) bool { return n != nil && (n.Name != "" || n.Type == "bytes") }

// flatTable is what the flattened rows of a table have shown so far.
type flatTable struct {
	// origin is all by which a row tells its table.
	origin     string
	isAvroJSON bool
}

// checkFlattened fails if the rows of a new layout contradict the earlier ones of their table, or their tombstones.
func (v *converter) checkFlattened(b *layoutBuilder, s *schema) error {
	e, t := &v.value, b.table
	if e.byTombstones {
		keySchema, err := v.schemaOf(v.key.schema)
		if err != nil {
			return err
		}
		if err := b.checkTombstones(string(content(&v.batch, e.stated.table)), keySchema); err != nil {
			return err
		}
	}
	if e.isTombstone {
		return nil
	}
	now := flatTable{isAvroJSON: e.isAvroJSON}
	if e.byTombstones && v.config.SourceTable == "" && !v.config.MergeDatabases {
		now.origin = strings.Join(strings.Fields(fmt.Sprintf("%s %s %s %s",
			s.name, e.stated.db, e.stated.schema, e.stated.table)), ", ")
	}
	earlier, known := v.flatTables[nameOf(t)]
	v.flatTables[nameOf(t)] = now
	hasBytes := func(c change.Column) bool { return c.Type.Kind == change.Binary || c.Type.Kind == change.Decimal }
	switch {
	case known && earlier.origin != now.origin && earlier.origin != "" && now.origin != "":
		return notTheEvent{fmt.Errorf("these flattened rows are of two tables (%s; %s), but their tombstones "+
			"cannot be told apart, so both would go to %s; convert one table at a time", earlier.origin, now.origin, t)}
	case known && earlier.isAvroJSON != now.isAvroJSON && slices.ContainsFunc(t.Columns, hasBytes):
		return notTheEvent{fmt.Errorf("only some rows of %s show that they are Avro's JSON, so bytes in the others "+
			"may be misread; read the topic itself with --schema-registry", t)}
	}
	return nil
}

// withoutAddedFields returns the schema of a flattened row's columns, or of a key's.
func withoutAddedFields(whole kafkaconnect.Node) *kafkaconnect.Node {
	whole.Fields = slices.DeleteFunc(whole.Fields, func(n kafkaconnect.Node) bool {
		_, isAdded := addedFields[n.Field]
		return isAdded || strings.HasPrefix(n.Field, string(routerPrefix))
	})
	return &whole
}

// completeName adds to a flattened row's __table what its topic says and its other fields do not.
func completeName(t *change.Table, given givenName) {
	if t.SourceName == "" {
		t.SourceName = given.server
	}
	isOwnTopic := given.server != "" && areAlike(given.table, t.Name)
	switch {
	case t.Schema != "":
	case t.Database == "":
		t.Database = given.database
	case isOwnTopic && !kafkaconnect.IsMySQL(t.System) && !areAlike(given.database, t.Database):
		t.Schema = given.database
	}
}
