package redo

import (
	"bytes"
	"regexp"
)

// Unescaped reports whether LogMiner may fail to double the quotes in a column's strings, as it does for 32K strings.
// It may be nil if there is no such column.
type Unescaped func(column []byte) bool

// emptyString stands in for a 32K string that follows in rows of its own.
const emptyString = "LM_EMPTY_STRING"

// Without doubled quotes, only what follows a quote can show that it ends a string.
var (
	afterInsertedValue = regexp.MustCompile(`^(?:\);?\s*$|, ?(?:'|(?:NULL|` + emptyString + `|Unsupported(?: Type)?|` +
		`[-+]?\.?[0-9][-+.0-9E]*)[,)]|(?:TO_[A-Z_]+|HEXTORAW|UNISTR|EMPTY_[BC]LOB)\())`)
	afterNamedValue = regexp.MustCompile(`^(?:;?\s*$|\s+for update;|` +
		`(?:,|\s+where|\s+and)\s+(?:\w+\.)?(?:"[^"]+"|ROWID) (?:=|IS NULL))`)
)

// hasUnescapedString reports whether the next value is a string whose quotes may not be doubled.
func (s *scanner) hasUnescapedString(column []byte) bool {
	s.skipSpace()
	return s.unescaped != nil && bytes.HasPrefix(s.rest(), []byte("'")) && s.unescaped(column)
}

// valueOf reads a column's value, which must be followed by text that matches next.
func (s *scanner) valueOf(column []byte, next *regexp.Regexp) Value {
	if !s.hasUnescapedString(column) {
		return s.value()
	}
	s.expect("'")
	start := s.at
	for {
		quote := bytes.IndexByte(s.rest(), '\'')
		if quote < 0 {
			s.fail("the end of a string")
			return Value{}
		}
		end := s.at + quote
		s.at = end + 1
		if next.Match(s.rest()) {
			return unescapedValue(s.text[start:end:end])
		}
	}
}

// insertedValues reads the rest of an INSERT, whose values are known only by their places.
func (s *scanner) insertedValues(pairs []Pair) {
	first, last := -1, -1    // the places of unescaped strings
	firstQuote := len(pairs) // the place of the first string from there on that holds a quote
	for i := range pairs {
		if i > 0 {
			s.expect(",")
		}
		if s.hasUnescapedString(pairs[i].Column) {
			last = i
			if first < 0 {
				first = i
			}
		}
		s.skipSpace()
		start := s.at
		pairs[i].Value = s.valueOf(pairs[i].Column, afterInsertedValue)
		if first >= 0 && holdsQuote(s.text[start:s.at]) {
			firstQuote = min(firstQuote, i)
		}
	}
	s.expect(")")
	s.take(";")
	switch {
	case first < 0:
	case s.err != nil || !s.ended():
		// A string holds what looks like its own end, so none of the values from there on has a sure place.
		markAmbiguous(pairs[first:])
		s.at, s.err = len(s.text), nil
	case firstQuote <= last:
		// Some quote may belong to another value than it seems to.
		markAmbiguous(pairs[first : last+1])
	}
}

// holdsQuote reports whether a literal is a string with a quote between its first and its last.
func holdsQuote(literal []byte) bool {
	return bytes.HasPrefix(literal, []byte("'")) && bytes.Count(literal, []byte("'")) > 2
}

func markAmbiguous(pairs []Pair) {
	for i := range pairs {
		pairs[i].Value = Value{Form: Ambiguous}
	}
}

// unescapedValue does not trust text with quotes, since two of them may stand for one or for two.
func unescapedValue(text []byte) Value {
	if bytes.IndexByte(text, '\'') >= 0 || string(text) == emptyString {
		return Value{Form: Ambiguous}
	}
	return Value{Form: Text, Text: text}
}
