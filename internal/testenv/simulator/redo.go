package simulator

import (
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf16"
)

// entry is a row of redo. Its SQL is only written when it is mined, by that session's settings and dictionary.
type entry struct {
	xid
	operation, scn int64
	time           time.Time
	record         string
	undo, unplaced bool
	// group is set if LogMiner only shows the row once it has read all of a longer operation.
	group *group
	// foreign marks one of another PDB.
	foreign bool

	table *table
	// name and version are the table's at that time.
	name    string
	version int
	rowID   string

	set, where []assignment
	// chooses is the LOB that a SELECT names.
	chooses *column
	// aliased gives the table the alias a, in the first row of a 32K string.
	aliased bool
	// sql is the text if it is fixed, or else the part after that SELECT.
	sql, info string
}

// group is an operation of several redo records, such as one on a LOB or on a chained row.
// Here it lasts until its transaction's next.
type group struct{ first, last *entry }

func (g *group) isWithin(from, to int64) bool {
	return g == nil || g.first.scn >= from && g.last != nil && g.last.record != "" && g.last.scn <= to
}

// emptyString stands for a 32K string that follows. It is not known whether servers put it in quotes.
type emptyString struct{ quoted bool }

type assignment struct {
	column *column
	value  value
}

const (
	placeholder = "AAAAAAAAAAAAAAAAAA"
	// inRow is the longest LOB that is logged as a plain value, and the size of a larger one's pieces.
	inRow = 1000
)

func (c rowChange) entry(operation int64) *entry {
	return &entry{operation: operation, table: c.table, name: c.table.name, version: c.table.version, rowID: c.row.id}
}

// image is what supplemental logging adds, which never has a LOB.
func (c rowChange) image(values []value) (image []assignment) {
	for _, col := range c.table.columns {
		isNeeded := slices.Contains(c.table.key, col.name) || slices.Contains(c.set, col)
		if !col.isLOB() && (c.table.logsAll || c.after == nil || isNeeded) {
			image = append(image, assignment{col, col.of(values)})
		}
	}
	if c.table.archival {
		image = append(image, assignment{archiveState, "0"})
	}
	return image
}

var archiveState = &column{name: "ORA_ARCHIVE_STATE"}

// undoOf is sparse, and names the real ROWID.
func undoOf(c rowChange) *entry {
	e, columns := c.entry(3), c.set
	if c.before == nil {
		e.operation = 2
	} else if c.after == nil {
		e.operation, columns = 1, c.table.columns
	}
	for _, col := range columns {
		restored := assignment{column: col}
		if !col.isLOB() {
			restored.value = col.of(c.before)
		}
		e.set = append(e.set, restored)
	}
	e.undo = true
	return e
}

func (c *session) redoOf(change rowChange) (entries []*entry) {
	head, written := change.entry(3), change.set
	switch {
	case slices.ContainsFunc(change.table.columns, (*column).isUnsupported):
		head.operation, head.sql = 255, "Unsupported"
		return []*entry{head}
	case change.before == nil:
		head.operation, written = 1, change.table.columns
	case change.after == nil:
		head.operation = 2
	}
	if change.before != nil {
		head.where = change.image(change.before)
	}
	var early []*entry
	for _, col := range written {
		if !col.isLOB() {
			head.set = append(head.set, assignment{col, col.of(change.after)})
			continue
		}
		if col.kind == "VARCHAR2" && change.before == nil {
			if len(pieces(col.of(change.after), inRow)) <= 1 {
				head.set = append(head.set, assignment{col, col.of(change.after)})
				continue
			}
			head.set = append(head.set, assignment{col, emptyString{quoted: c.rng.IntN(2) == 0}})
		} else if change.before == nil && col.kind != "XMLTYPE" {
			head.set = append(head.set, assignment{col, either(col.kind == "BLOB", raw(""), "")})
		}
		own := c.lobRedo(change, col)
		if change.before == nil && own[0].operation == 9 && c.happens("LOB writes before their INSERT", 0.2) {
			early = append(early, slices.DeleteFunc(own, func(e *entry) bool { return e.operation != 10 })...)
		} else {
			entries = append(entries, own...)
		}
	}
	involvesLOBs := entries != nil || early != nil
	if head.set != nil || head.operation == 2 {
		entries = slices.Concat(early, []*entry{head}, entries)
	}
	if involvesLOBs && c.happens("placeholder ROWID", 0.7) {
		for _, e := range entries {
			e.rowID = placeholder
		}
	}
	return entries
}

// pieces cuts text by its code points.
func pieces(v value, size int) (parts []value) {
	switch v := v.(type) {
	case string:
		for part := range slices.Chunk([]rune(v), size) {
			parts = append(parts, string(part))
		}
	case raw:
		for part := range slices.Chunk([]byte(v), size) {
			parts = append(parts, raw(part))
		}
	}
	return parts
}

func (c *session) lobRedo(change rowChange, col *column) (entries []*entry) {
	add := func(operation int64, chooses bool, sql string) *entry {
		e := change.entry(operation)
		e.where = change.image(change.after)
		e.sql = sql
		if chooses {
			e.chooses = col
		}
		entries = append(entries, e)
		return e
	}
	v := col.of(change.after)
	if col.kind == "XMLTYPE" {
		begin := add(68, true, "")
		begin.info = "XML sql_redo not re-executable"
		if col.storedAsCLOB {
			begin.info = "XML sql_redo needs assembly"
		}
		add(70, false, fmt.Sprintf("XML_REDO := %s\n amount: 1", quote(c.text(v))))
		add(71, false, "")
		return entries
	}
	if col.kind == "VARCHAR2" && len(pieces(v, inRow)) > 1 {
		add(91, true, "").aliased = c.rng.IntN(2) == 0
		add(92, false, "buf := "+quote(c.text(v)))
		add(93, false, "")
		return entries
	}
	if len(pieces(v, inRow)) <= 1 {
		add(3, false, "").set = []assignment{{col, v}}
		return entries
	}
	old, _ := col.of(change.before).(string)
	text, _ := v.(string)
	added, appends := strings.CutPrefix(text, old)
	appends = appends && old != "" && added != ""
	offset := 1
	if appends {
		v, offset = added, 1+len(pieces(old, 1))
		c.counts["partial LOB write"]++
	}
	suffix := either(col.kind == "BLOB", "b", "c")
	eachChooses := c.happens("LOB writes that each choose", 0.5)
	add(9, !eachChooses, "")
	for _, part := range pieces(v, inRow) {
		amount := len(pieces(part, 1))
		add(10, eachChooses, fmt.Sprintf(" buf_%s := %s; \n  dbms_lob.write(loc_%[1]s, %[3]d, %d, buf_%[1]s);\nEND;",
			suffix, c.literal(assignment{col, part}), amount, offset))
		offset += amount
	}
	if !appends && c.rng.IntN(4) > 0 {
		add(11, eachChooses, fmt.Sprintf("  dbms_lob.trim(loc_%s, %d);\nEND;", suffix, offset-1))
	}
	return entries
}

func quote(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

func (c *session) literal(a assignment) string {
	switch v := a.value.(type) {
	case nil:
		return "NULL"
	case emptyString:
		if v.quoted {
			return "'LM_EMPTY_STRING'"
		}
		return "LM_EMPTY_STRING"
	case raw:
		if v == "" {
			return "EMPTY_BLOB()"
		}
		return "HEXTORAW('" + hex.EncodeToString([]byte(v)) + "')"
	case moment:
		if v.kind == date {
			return "TO_DATE(" + quote(c.text(v)) + ", " + quote(c.parameters["NLS_DATE_FORMAT"]) + ")"
		}
		if v.kind == timestamp {
			return "TO_TIMESTAMP(" + quote(c.text(v)) + ")"
		}
		return "TO_TIMESTAMP_TZ(" + quote(c.text(v)) + ")"
	case interval:
		if v.inMonths {
			return "TO_YMINTERVAL(" + quote(v.String()) + ")"
		}
		return "TO_DSINTERVAL(" + quote(v.String()) + ")"
	case string:
		switch {
		case v == "":
			return "EMPTY_CLOB()"
		case a.column.kind == "NCHAR", a.column.kind == "NVARCHAR2":
			return nationalText(v)
		case a.column.length > 4000:
			return "'" + v + "'" // its quotes are not doubled
		}
	}
	return quote(c.text(a.value))
}

// nationalText joins short calls, and may cut a surrogate pair in two.
func nationalText(text string) string {
	var calls []string
	for units := range slices.Chunk(utf16.Encode([]rune(text)), 7) {
		var escaped []byte
		for _, unit := range units {
			switch {
			case unit == '\\':
				escaped = append(escaped, `\\`...)
			case unit < 0x80:
				escaped = append(escaped, byte(unit))
			default:
				escaped = fmt.Appendf(escaped, `\%04X`, unit)
			}
		}
		calls = append(calls, "UNISTR("+quote(string(escaped))+")")
	}
	return strings.Join(calls, " || ")
}

// render writes SQL_REDO. With no dictionary for the row, it has numbers for names and storage bytes for values.
func (c *session) render(e *entry, target string, mismatch bool) string {
	alias := ""
	if e.aliased || e.operation == 68 && e.chooses.storedAsCLOB {
		target, alias = target+" a", "a."
	}
	spell := func(list []assignment, form, separator string) string {
		var items []string
		for _, a := range list {
			name, literal := a.column.name, c.literal(a)
			if mismatch {
				name, literal = fmt.Sprint("COL ", a.column.slot+1), "HEXTORAW('c102')"
			}
			switch {
			case form == "names":
				items = append(items, `"`+name+`"`)
			case form == "values":
				items = append(items, literal)
			case form == "where" && a.value == nil:
				items = append(items, alias+`"`+name+`" IS NULL`)
			default:
				items = append(items, alias+`"`+name+`" = `+literal)
			}
		}
		return strings.Join(items, separator)
	}
	where := ""
	if e.where != nil {
		where = " where " + spell(e.where, "where", " and ")
	} else if e.operation == 2 {
		where = " where ROWID = '" + e.rowID + "'"
	}
	switch {
	case e.operation == 1:
		names, values := spell(e.set, "names", ","), spell(e.set, "values", ",")
		return fmt.Sprintf("insert into %s(%s) values (%s);", target, names, values)
	case e.operation == 2:
		return "delete from " + target + where + ";"
	case e.operation == 3:
		return "update " + target + " set " + spell(e.set, "set", ", ") + where + ";"
	case e.operation == 91:
		update := fmt.Sprintf(`update %s set %s"%s" = :%[3]s%s;`, target, alias, e.chooses.name, where)
		return "DECLARE\n TempLob CLOB;\n buf_c   VARCHAR2(32767);\n Stmt    CLOB;\nBEGIN\n" +
			" DBMS_LOB.CreateTemporary(TempLob, FALSE);\n Stmt := " + quote(update) + ";\n"
	case e.operation == 68 && e.chooses.storedAsCLOB:
		return fmt.Sprintf(`update %s set a."%s" = XMLType(:1) %s;`, target, e.chooses.name, where)
	case e.operation == 68:
		return `XML DOC BEGIN:  select "` + e.chooses.name + `" from ` + target + where
	case e.chooses != nil:
		return "DECLARE \n loc_c CLOB; \n buf_c VARCHAR2(6174); \n loc_b BLOB; \n buf_b RAW(6174); \nBEGIN \n" +
			` select "` + e.chooses.name + `" into loc_c from ` + target + where + " for update;\n" + e.sql
	}
	return e.sql
}
