package schema

import (
	"slices"
	"strings"
)

// builtIn holds words that may stand before a parenthesis, and that no supported server takes for a stored function.
var builtIn = func() map[string]bool {
	words := map[string]bool{}
	for word := range strings.FieldsSeq(`all and as between by case char decimal distinct div else exists in index
		interval key like lines not on or partition regexp rlike set then union using value values when where xor
		having binary datetime time
		abs avg bit_and bit_or bit_xor cast ceil ceiling char_length coalesce concat concat_ws conv convert count crc32
		curdate current_date current_time current_timestamp curtime date date_add date_format date_sub datediff day
		extract floor from_unixtime greatest group_concat hex hour if ifnull instr isnull json_array json_extract
		json_object json_set json_unquote last_insert_id least left length locate lower lpad ltrim max md5 min minute
		mod month name_const now nullif rand repeat replace right round rpad rtrim second sha1 sha2 str_to_date substr
		substring substring_index sum sysdate timestamp timestampdiff trim unhex unix_timestamp upper utc_timestamp
		uuid year`) {
		words[word] = true
	}
	return words
}()

// Mentions is what a statement uses besides the tables that it writes. It may list too much.
type Mentions struct {
	// Reads are tables or views.
	Reads []Name
	// Functions may be stored ones.
	Functions []Name
}

// nesting is the state of a scan inside one pair of parentheses.
type nesting struct{ inQuery, inFrom, expectsTable bool }

// Mentions reads the whole of a Write, or the query of a CREATE TABLE.
func (s *Statement) Mentions() (m Mentions) {
	p := s.body
	levels := []nesting{{}}
	for !p.done() {
		level := &levels[len(levels)-1]
		switch {
		case p.accept("("):
			inner := nesting{inFrom: level.expectsTable, expectsTable: level.expectsTable}
			level.expectsTable = false
			levels = append(levels, inner)
		case p.accept(")"):
			levels = levels[:max(1, len(levels)-1)]
		case p.acceptAny("select", "delete"):
			*level = nesting{inQuery: true}
		case p.accept("table"), level.inQuery && p.accept("from"), p.accept("join"),
			level.inFrom && p.acceptAny(",", "straight_join"):
			level.inFrom, level.expectsTable = true, true
		case p.accept("for", "join"), p.accept("for", "order", "by"), p.accept("for", "group", "by"):
			p.skip() // the indexes of a hint
		case p.acceptAny("where", "having", "limit", "union", "update"), p.accept("group", "by"),
			p.accept("order", "by"):
			level.inFrom = false
		case p.atIdentifier():
			m.noteName(&p, level)
		default:
			p.advance()
		}
	}
	return m
}

func (m *Mentions) noteName(p *parser, level *nesting) {
	first := p.keyword()
	ahead := *p
	ahead.advance()
	isQualified := ahead.at(".")
	name := p.tableName()
	p.err = nil // as in t.*
	switch {
	case p.at("(") && !level.expectsTable && (isQualified || !builtIn[first]):
		m.Functions = addName(m.Functions, name)
	case level.expectsTable && first != "dual":
		m.Reads = addName(m.Reads, name)
	}
	level.expectsTable = false
}

func addName(names []Name, name Name) []Name {
	if slices.Contains(names, name) {
		return names
	}
	return append(names, name)
}
