// Package redo parses LogMiner's SQL_REDO. What it returns borrows from the text.
package redo

import "bytes"

// Form is how a value was written. Only its column's type says more.
type Form uint8

// The forms.
const (
	Null     Form = iota + 1
	Text          // a string or a number
	Bytes         // HEXTORAW, decoded
	Moment        // the argument of TO_DATE, TO_TIMESTAMP or TO_TIMESTAMP_TZ
	Interval      // the argument of TO_YMINTERVAL or TO_DSINTERVAL
	Empty         // a LOB of no length
	// Unavailable is a value that LogMiner could not write.
	Unavailable
	// Ambiguous is a value whose text cannot be trusted, so that it must be read from the table.
	Ambiguous
)

// Value is a literal.
type Value struct {
	Form Form
	Text []byte
}

// Pair is a column with its value.
type Pair struct {
	Column []byte
	Value
}

// Statement is an INSERT, UPDATE or DELETE. A column that it lacks is unknown, not NULL.
type Statement struct {
	// Set holds the values of an INSERT too.
	Set, Where []Pair
}

// Parse reads the text of an INSERT, UPDATE or DELETE.
func Parse(text []byte, unescaped Unescaped) (st Statement, err error) {
	s := &scanner{text: text, unescaped: unescaped}
	switch {
	case s.take("insert"):
		s.expect("into")
		s.name()
		st.Set = s.inserted()
	case s.take("update"):
		s.tableAndSet()
		for more := true; more; more = s.take(",") {
			column := s.name()
			s.expect("=")
			st.Set = append(st.Set, Pair{column, s.valueOf(column, afterNamedValue)})
		}
		st.Where = s.where()
	case s.take("delete"):
		s.expect("from")
		st.Where = s.tableAndWhere()
	default:
		s.fail("insert, update or delete")
	}
	s.take(";")
	if !s.ended() {
		s.fail("the end")
	}
	return st, s.err
}

func (s *scanner) inserted() (pairs []Pair) {
	s.expect("(")
	for more := true; more; more = s.take(",") {
		pairs = append(pairs, Pair{Column: s.name()})
	}
	s.expect(")", "values", "(")
	s.insertedValues(pairs)
	return pairs
}

func (s *scanner) tableAndSet() {
	s.name()
	if !s.take("set") {
		s.word() // an alias
		s.expect("set")
	}
}

func (s *scanner) tableAndWhere() []Pair {
	s.name()
	start := s.at
	if bytes.EqualFold(s.word(), []byte("where")) {
		s.at = start // it was no alias
	}
	return s.where()
}

func (s *scanner) where() (pairs []Pair) {
	for more := s.take("where"); more; more = s.take("and") {
		pair := Pair{Column: s.name(), Value: Value{Form: Null}}
		isRowID := s.err == nil && string(pair.Column) == "ROWID"
		if s.take("IS") {
			s.expect("NULL")
		} else {
			s.expect("=")
			pair.Value = s.valueOf(pair.Column, afterNamedValue)
		}
		if !isRowID {
			pairs = append(pairs, pair)
		}
	}
	return pairs
}

// LOB is a row that chooses a LOB, changes the chosen one, or does both.
type LOB struct {
	// Column is nil unless the row chooses a LOB.
	Column []byte
	Where  []Pair
	Edits  []Edit
}

// Edit is a write or a trim. Counts are in characters or bytes, and offsets start at 1.
// One that is neither has an unknown effect.
type Edit struct {
	Writes, Trims  bool
	Data           Value
	Amount, Offset int
}

// ParseLOB reads the PL/SQL of a LOB's row, or the beginning of an XML document or of a long string.
func ParseLOB(text []byte, unescaped Unescaped) (lob LOB, err error) {
	s := &scanner{text: text, unescaped: unescaped}
	if s.take("update") { // XML that is stored as a CLOB
		return s.boundUpdate()
	}
	var buffer Value
	for !s.ended() {
		switch {
		case s.take("select"):
			lob.Column = s.name()
			if s.take("into") {
				s.word()
			}
			s.expect("from")
			lob.Where = s.tableAndWhere()
		case s.take("Stmt") && s.take(":="): // a 32K string
			inner := &scanner{text: s.quoted(), unescaped: unescaped}
			s.expect(";")
			if s.err != nil {
				return lob, s.err
			}
			inner.expect("update")
			return inner.boundUpdate()
		case s.take(":="):
			buffer = s.value()
		case s.take("dbms_lob."):
			lob.Edits = append(lob.Edits, s.edit(buffer))
		case len(s.word()) == 0:
			s.at++ // declarations and the like say nothing
		}
	}
	return lob, s.err
}

// boundUpdate reads the rest of an UPDATE that sets one column to a bind variable, whose value follows in other rows.
func (s *scanner) boundUpdate() (lob LOB, err error) {
	s.tableAndSet()
	lob.Column = s.name()
	s.expect("=")
	isXML := s.take("XMLType")
	if isXML {
		s.expect("(")
	}
	s.expect(":")
	s.name()
	if isXML {
		s.expect(")")
	}
	lob.Where = s.where()
	s.take(";")
	if !s.ended() {
		s.fail("the end")
	}
	return lob, s.err
}

func (s *scanner) edit(buffer Value) (e Edit) {
	e.Writes = s.take("write")
	e.Trims = s.take("trim")
	if !e.Writes && !e.Trims {
		return e
	}
	s.expect("(")
	s.word()
	s.expect(",")
	e.Amount = s.integer()
	if e.Writes {
		s.expect(",")
		e.Offset, e.Data = s.integer(), buffer
	}
	return e
}
