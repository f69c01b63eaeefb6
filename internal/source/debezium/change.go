package debezium

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/base/rawjson"
	"github.com/plainrow/plainrow/internal/external/kafkaconnect"
)

// content returns a JSON string's text, and nothing for any other value.
func content(b *batch, value []byte) []byte {
	if len(value) == 0 || value[0] != '"' {
		return nil
	}
	text, _ := rawjson.Unescape(&b.Scratch, value[1:len(value)-1])
	return text
}

func (v *converter) readSource() (p place, origin *change.Origin) {
	o := change.Origin{Millis: change.UnknownTime}
	if v.value.handled != nil {
		o.HandledMillis, _ = strconv.ParseInt(string(v.value.handled), 10, 64) // with none, it is now
	}
	var file, offset, lsn []byte
	for _, m := range v.value.source.members {
		switch string(m.Name) {
		case "name":
			p.name = m.Value
		case "connector":
			p.connector = m.Value
		case "db":
			p.db = m.Value
		case "schema":
			p.schema = m.Value
		case "table":
			p.table = m.Value
		case "ts_ms":
			if millis, err := strconv.ParseInt(string(m.Value), 10, 64); err == nil {
				o.Millis = millis
			}
		case "file":
			file = content(&v.batch, m.Value)
		case "pos":
			offset = m.Value
		case "lsn":
			lsn = m.Value
		case "scn", "commit_lsn":
			o.Position = content(&v.batch, m.Value)
		}
	}
	if len(file) > 0 && offset != nil {
		o.Position = v.Keep(append(append(append(v.Scratch, file...), ':'), offset...))
	} else if lsn != nil {
		if n, err := strconv.ParseUint(string(lsn), 10, 64); err == nil {
			o.Position = v.Keep(fmt.Appendf(v.Scratch, "%X/%X", n>>32, uint32(n)))
		}
	}
	if v.options.Details {
		o.Details = v.readDetails()
	}
	if v.value.byTombstones {
		v.value.stated = p
		p = place{connector: p.connector}
	}
	return p, v.NewOrigin(o)
}

func (v *converter) readDetails() []change.Value {
	details := v.NewRow(len(Details))
	for i := range details {
		details[i] = change.Value{State: change.Missing}
	}
	for _, m := range v.value.source.members {
		if i, known := detailIndex[string(m.Name)]; known {
			details[i] = jsonValue(&v.batch, m.Value)
		}
	}
	if block := v.value.top.find("transaction"); block != nil {
		details[detailIndex[transactionDetail]] = jsonValue(&v.batch, block)
	}
	return details
}

// jsonValue leaves compact JSON in a value.
func jsonValue(b *batch, text []byte) change.Value {
	switch text[0] {
	case 'n':
		return change.Value{State: change.Null}
	case '{', '[':
		text = b.Keep(rawjson.AppendCompact(b.Scratch, text))
	}
	return change.Value{Bytes: text}
}

func (v *converter) addDefinition() {
	p, origin := v.readSource()
	server, database := string(content(&v.batch, p.name)), string(content(&v.batch, p.db))
	tookIt := func(r reading) bool { return r.selection.takesDatabase(server, database) }
	if !v.selection().takesDatabase(server, database) || slices.ContainsFunc(v.earlier, tookIt) {
		return
	}
	origin.Definition = &change.Definition{Event: v.value.text}
	table := change.Definitions(string(content(&v.batch, p.connector)), database)
	v.Changes = append(v.Changes, change.Change{Op: change.Define, Table: table, Origin: origin})
}

func (v *converter) addChange() (sort int, err error) {
	e := &v.value
	p, origin := v.readSource()
	v.tookName = v.tookName || v.takesName(p)
	v.lastRow = otherRow
	if v.wasDelivered(p) {
		return convertedBefore, nil
	}
	v.earlier = nil
	c := change.Change{Op: change.Op(e.op[1]), Origin: origin}
	members := e.after.members
	switch c.Op {
	case change.Delete:
		members = e.before.members
	case change.Truncate:
		members = nil
	default:
	}
	if _, err := v.settleKey(members); err != nil {
		return 0, err
	}
	l, err := v.layoutOf(p, members, c.Op == change.Truncate)
	if err != nil || !l.selected {
		return notSelected, err
	}
	if e.isAvroJSON || e.byTombstones {
		if l, members, err = v.reshape(l, members); err != nil {
			return 0, err
		}
	}
	c.Table = l.table
	if c.Op != change.Truncate {
		if c.Row, err = v.decodeRow(l, members, c.Op == change.Delete); err != nil {
			return 0, err
		}
		v.applyNotes(l, c.Row)
	}
	if c.Op == change.Update && e.before.present {
		if err := v.addBefore(l, &c); err != nil {
			return 0, err
		}
	}
	v.Changes = append(v.Changes, c)
	return rowEvent, nil
}

// reshape does for a row what had to wait for its layout.
func (v *converter) reshape(l *layout, row []rawjson.Member) (*layout, []rawjson.Member, error) {
	e := &v.value
	if e.isTombstone {
		l = v.layoutForKey(l)
		e.isAvroJSON = e.isAvroJSON || l.isAvroJSON && e.schema == nil // a key seldom has a union to show it
	} else if e.byTombstones {
		v.unitLayouts[nameOf(l.table)] = l
	}
	if e.isAvroJSON {
		if err := cmp.Or(v.openColumns(l, e.before.members), v.openColumns(l, e.after.members)); err != nil {
			return nil, nil, err
		}
	}
	if e.isTombstone {
		row = v.align(l, row)
	}
	return l, row, nil
}

func sameName(a, b rawjson.Member) bool { return bytes.Equal(a.Name, b.Name) }

// addBefore turns an update of the key into a delete and a create, or else adds the old row if it is wanted.
func (v *converter) addBefore(l *layout, c *change.Change) (err error) {
	old, now := v.value.before.members, v.value.after.members
	if len(l.table.Key) == 0 && !v.options.Before {
		return nil
	}
	sameMembers := slices.EqualFunc(old, now, sameName)
	if !sameMembers {
		old = v.align(l, old)
	}
	movesKey := slices.ContainsFunc(l.table.Key, func(i int) bool {
		isKnown := i < len(now) && c.Row[i].State != change.Missing && old[i].Value != nil && old[i].Value[0] != 'n'
		return isKnown && !bytes.Equal(old[i].Value, now[i].Value)
	})
	if movesKey {
		row, err := v.decodeRow(l, old, true)
		v.Changes = append(v.Changes, change.Change{Op: change.Delete, Table: c.Table, Row: row, Origin: c.Origin})
		c.Op = change.Create
		return err
	}
	// An old row with other members would pass for one that has lost them.
	if v.options.Before && sameMembers {
		c.Before, err = v.decodeRow(l, old, false)
	}
	return err
}

// align puts members in the order of a layout's columns. A column that they lack gets no Value.
func (v *converter) align(l *layout, members []rawjson.Member) []rawjson.Member {
	v.aligned = slices.Grow(v.aligned[:0], len(l.decoders))[:len(l.decoders)]
	clear(v.aligned)
	for _, m := range members {
		name, _ := rawjson.Unescape(&v.Scratch, m.Name)
		if i := l.column(name); i >= 0 {
			v.aligned[i] = m
		}
	}
	return v.aligned
}

func (v *converter) decodeRow(l *layout, members []rawjson.Member, deleted bool) ([]change.Value, error) {
	row := v.NewRow(len(l.decoders))
	madeUp := deleted && l.mayBeMadeUp && v.isMadeUp(l, members)
	for i := range row {
		if i >= len(members) || members[i].Value == nil || madeUp && !slices.Contains(l.table.Key, i) {
			row[i] = change.Value{State: change.Missing}
			continue
		}
		row[i] = jsonValue(&v.batch, members[i].Value)
		if row[i].State == change.Null {
			continue
		}
		if isPlaceholder(row[i].Bytes) && !v.value.hasCanalTypes() {
			row[i] = change.Value{State: change.Missing}
		} else if err := v.decode(l.decoders[i], &row[i]); err != nil {
			return nil, fmt.Errorf("column %s: %w", l.table.Columns[i].Name, err)
		}
	}
	return row, nil
}

var madeUpValues = setOf(
	"null", "0", "0.0", "false", `""`, "[]", "{}", `"{}"`, `"AA=="`, `"0"`, `{"scale":0,"value":"AA=="}`,
	`"00:00:00Z"`, `"1970-01-01Z"`,
	`"1970-01-01T00:00:00Z"`, `"1970-01-01T00:00:00.000Z"`, `"1970-01-01T00:00:00.000000Z"`,
	`"00000000-0000-0000-0000-000000000000"`, `"P0Y0M0DT0H0M0S"`,
)

func setOf(texts ...string) map[string]bool {
	set := map[string]bool{}
	for _, text := range texts {
		set[text] = true
	}
	return set
}

// isMadeUp reports whether a deleted row has nothing but its key
// and what Debezium puts where PostgreSQL sends no value.
func (v *converter) isMadeUp(l *layout, members []rawjson.Member) bool {
	if l.table.Key == nil {
		v.sayOnce("a PostgreSQL delete may hold zeros and nulls that Debezium made up; " +
			"with message keys, --catalog or --key, they become missing_columns")
		return false
	}
	for i, m := range members {
		if m.Value == nil {
			continue
		}
		text := jsonValue(&v.batch, m.Value).Bytes
		isFiller := text == nil || madeUpValues[string(text)] || bytes.Equal(text, l.defaults[i])
		if !isFiller && !slices.Contains(l.table.Key, i) {
			return false
		}
	}
	return true
}

var placeholders = func() map[string]bool {
	text, encoded := `"`+kafkaconnect.Placeholder+`"`, `"X19kZWJleml1bV91bmF2YWlsYWJsZV92YWx1ZQ=="`
	hstore := "{" + text + ":" + text + "}"
	asHex := fmt.Sprintf(`"%x"`, kafkaconnect.Placeholder)
	asNumbers := strings.ReplaceAll(fmt.Sprintf("%d", []byte(kafkaconnect.Placeholder)), " ", ",")
	const asUUIDs = `["b68a35a7-17ad-35b3-af2a-ae46edb4545a"]`
	asFloats := strings.NewReplacer(",", ".0,", "]", ".0]").Replace(asNumbers)
	return setOf(text, encoded, "["+text+"]", "["+encoded+"]", hstore, strconv.Quote(hstore),
		asHex, asNumbers, asFloats, asUUIDs)
}()

func isPlaceholder(text []byte) bool {
	const shortest, longest = len(kafkaconnect.Placeholder) + 2, 180
	return len(text) >= shortest && len(text) <= longest && placeholders[string(text)]
}

// applyNotes reads the members that plainrow's own output adds. Canal's format has a raw value in its row too.
func (v *converter) applyNotes(l *layout, row []change.Value) {
	for _, m := range v.value.top.members {
		s := rawjson.Scanner{Data: m.Value}
		switch name := string(m.Name); {
		case name == "raw_values" && m.Value[0] == '{':
			for escaped, more := s.Name(true); more; escaped, more = s.Name(false) {
				column, _ := rawjson.Unescape(&v.Scratch, escaped)
				raw := content(&v.batch, s.Value(0))
				if i := l.column(column); i >= 0 && (row[i].State == change.Null || v.value.hasCanalTypes()) {
					row[i] = change.Value{State: change.Raw, Bytes: raw}
				} else if i >= 0 && isRough(l.table.Columns[i].Type) {
					row[i] = change.Value{Bytes: raw}
				}
			}
		case (name == "missing_columns" || name == "reread_columns") && m.Value[0] == '[':
			for more := s.Item(true); more; more = s.Item(false) {
				if i := l.column(content(&v.batch, s.Value(0))); i >= 0 && name == "reread_columns" {
					row[i].Reread = true
				} else if i >= 0 {
					row[i] = change.Value{State: change.Missing}
				}
			}
		}
	}
}

// isRough picks the types that Debezium's own hold only roughly, so that the raw text is the value.
func isRough(t change.Type) bool {
	return t.Kind == change.Text && (t.Form == change.Interval || t.Form == change.ZonedTime || t.Form == change.Bits)
}
